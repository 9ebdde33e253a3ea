"""What each opcode, fact and use computes, before any rounding or freedom."""

import math
import operator
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from tests.reference import floats
from tests.reference.floats import add, divide, maximum, minimum, multiply, number


@dataclass(frozen=True, eq=False)
class Opcode:
    """A type is a letter and perhaps a size. Types without one share theirs.

    The letters are `u`nsigned, `s`igned, `f`loat, and `m` for what is moved without being read.
    `meaning` takes the shared size and the operands, and gives None where it is undefined.
    """

    operands: tuple[str, ...]
    result: str
    meaning: Callable | None
    wraps: bool = False  # takes `nuw` and `nsw`
    assumes_domain: bool = False
    exactly: Callable | None = None  # of an approximate opcode: what a guard computes for it
    halves: str = ""  # of a packed float opcode: what it does to each half
    declaration: str = ""  # of what a rule file has to declare

    @cached_property
    def is_float(self):
        return any(kind[0] == "f" for kind in (*self.operands, self.result))


OPCODES = {}


def define(name, signature, meaning=None, **more):
    *operands, _, result = signature.split()
    OPCODES[name] = Opcode(tuple(operands), result, meaning, **more)


def any_size(function):
    return lambda n, *operands: function(*operands)


def bit_field(n, a, offset, width):
    if width and offset + width > n:
        return None
    return (a >> offset) % (1 << width) if width else 0


def to_integer(low, high):
    return lambda n, x: math.trunc(x) if low <= x < high else None


def unknown_function(name, admits=lambda x, y: y):
    """One function of the many that an approximate opcode may be, unlike that of any other."""

    def meaning(n, x):
        bits = zlib.crc32(f"{name} {x}".encode()) % (1 << n)
        return admits(x, floats.decode(bits, n))

    return meaning


def like_exp2(x, y):
    """The little that is trusted about `exp2`."""
    return x if x != x else number(1) if x == 0 or y != y else abs(y)


def quotient(n, a, b):
    return int(a / b) if b and a / b < 1 << n - 1 else 0


def in_doubles(function):
    return lambda n, x: number(function(x), x) if abs(x) < 1000 else math.nan


for name, function in [("iadd", operator.add), ("isub", operator.sub), ("imul", operator.mul)]:
    define(name, "u u -> u", any_size(function), wraps=True)
define("ishl", "u u32 -> u", lambda n, a, count: a << count % n, wraps=True)
define("ushr", "u u32 -> u", lambda n, a, count: a >> count % n)
define("ishr", "s u32 -> s", lambda n, a, count: a >> count % n)
define("udiv", "u u -> u", lambda n, a, b: a // b if b else 0)
define("umod", "u u -> u", lambda n, a, b: a % b if b else 0)
define("idiv", "s s -> s", quotient)
define("irem", "s s -> s", lambda n, a, b: a - b * int(a / b) if b else 0)
define("umul_high", "u u -> u", lambda n, a, b: a * b >> n)
define("imul_high", "s s -> s", lambda n, a, b: a * b >> n)
define("urol", "u u32 -> u", lambda n, a, count: a << count % n | a >> n - count % n)
define("ubitfield_extract", "u u32 u32 -> u", bit_field)
define(
    "extract_u8", "u u -> u", lambda n, a, index: bit_field(n, a, 8 * index, 8), assumes_domain=True
)
define("bit_count", "u -> u32", any_size(int.bit_count))
define("find_lsb", "u -> u32", lambda n, a: (a & -a).bit_length() - 1)
for signature, functions in {
    "s -> s": {"inot": operator.invert, "ineg": operator.neg, "iabs": abs},
    "u u -> u": {"iand": operator.and_, "ior": operator.or_, "ixor": operator.xor},
    "s s -> s": {"imin": min, "imax": max},
    "u u -> u1": {"ieq": operator.eq, "ine": operator.ne, "ult": operator.lt, "uge": operator.ge},
    "s s -> u1": {"ilt": operator.lt, "ige": operator.ge},
    "f f -> u1": {"flt": operator.lt, "fge": operator.ge, "feq": operator.eq, "fneu": operator.ne},
    "f f -> f": {"fmin": minimum, "fmax": maximum},
    "f -> f": {
        "fneg": operator.neg,
        "fabs": abs,
        "fsat": floats.saturate,
        "fcanonicalize": lambda x: x,
        "ffloor": floats.to_whole(math.floor),
        "fceil": floats.to_whole(math.ceil),
        "ftrunc": floats.to_whole(math.trunc),
    },
}.items():
    for name, function in functions.items():
        define(name, signature, any_size(function))
define("umin", "u u -> u", any_size(min))
define("umax", "u u -> u", any_size(max))

define("fadd", "f f -> f", any_size(add))
define("fsub", "f f -> f", lambda n, x, y: add(x, -y))
define("fmul", "f f -> f", any_size(multiply))
define("fdiv", "f f -> f", any_size(divide))
define("frcp", "f -> f", lambda n, x: divide(number(1), x))
define("ffma", "f f f -> f", lambda n, x, y, z: add(multiply(x, y), z))
define("fsin", "f -> f", unknown_function("sin"), exactly=in_doubles(math.sin))
define("fcos", "f -> f", unknown_function("cos"), exactly=in_doubles(math.cos))
define("fexp2", "f -> f", unknown_function("exp2", like_exp2), exactly=in_doubles(math.exp2))

for n in 8, 16, 32:
    define(f"u2u{n}", f"u -> u{n}", lambda _, a: a)
    define(f"i2i{n}", f"s -> s{n}", lambda _, a: a)
    define(f"b2i{n}", f"u1 -> u{n}", lambda _, a: a)
    define(f"f2u{n}", f"f -> u{n}", to_integer(0, 1 << n))
    define(f"f2i{n}", f"f -> s{n}", to_integer(-(1 << n - 1), 1 << n - 1))
for n in 16, 32:
    define(f"b2f{n}", f"u1 -> f{n}", any_size(number))
    define(f"u2f{n}", f"u -> f{n}", any_size(number))
    define(f"i2f{n}", f"s -> f{n}", any_size(number))
    define(f"f2f{n}", f"f -> f{n}", lambda _, x: x)

# `Side.moved` has the meanings of these.
PACK, LOW, HIGH = "pack_32_2x16_split", "unpack_32_2x16_split_x", "unpack_32_2x16_split_y"
define("bcsel", "u1 m m -> m")
define("vec2", "m m -> m")
define(PACK, "m16 m16 -> m32")
define(LOW, "m32 -> m16")
define(HIGH, "m32 -> m16")

# VOP3. Its output modifiers are left off.
MODIFIERS = {"neg", "pk_neg", "pk_yx"}
define("neg", "m16 -> m16")
define("pk_neg", "m32 -> m32")
define("pk_yx", "m32 -> m32")
for name in "add", "mul", "min", "max", "fma":
    scalar = OPCODES[f"v_{name}_f16"] = OPCODES[f"f{name}"]
    define(f"v_pk_{name}_f16", "f32 " * len(scalar.operands) + "-> f32", halves=f"f{name}")
for name, function in [("rcp", lambda x: 1 / x), ("fract", lambda x: x % 1), ("sqrt", math.sqrt)]:
    define(f"v_{name}_f16", "f16 -> f16", unknown_function(name), exactly=in_doubles(function))


def declare(text, signature, meaning):
    define(text.split()[1].split("(")[0], signature, meaning, declaration=text)


declare("fact finite(v: float) = flt(fabs(v), inf)", "f -> u1", lambda n, x: floats.is_real(x))
declare("fact a_number(v: float) = feq(v, v)", "f -> u1", lambda n, x: x == x)
declare("fact positive(v: float) = flt(0.0, v)", "f -> u1", lambda n, x: x > 0)
declare("fact not_negative(v: float) = not flt(v, 0.0)", "f -> u1", lambda n, x: not x < 0)
declare("fact below_16(v) = ult(v, 16)", "u -> u1", lambda n, a: a < 16)
declare("fact natural(v) = ige(v, 0)", "s -> u1", lambda n, a: a >= 0)
declare("fact disjoint(v, w) = ieq(iand(v, w), 0)", "u u -> u1", lambda n, a, b: not a & b)
declare(
    "fact tiny(v: float) = ult(f2u8(v), 4)",
    "f -> u1",
    lambda n, x: x < 4 if 0 <= x < 256 else None,
)

declare("use low_4(r) = iand(r, 15)", "u -> u", lambda n, a: a & 15)
declare("use is_zero(r) = ieq(r, 0)", "u -> u1", lambda n, a: a == 0)
declare(
    "use low_12(r) = ubitfield_extract(r, 0, 12)", "u -> u", lambda n, a: bit_field(n, a, 0, 12)
)
declare("use same_bits(r: float): float = r", "u -> u", lambda n, a: a)
declare("use as_index(r: float) = f2u8(r)", "f -> u8", OPCODES["f2u8"].meaning)
declare("use below_zero(r: float) = flt(r, 0.0)", "f -> u1", lambda n, x: x < 0)
declare("use magnitude(r: float) = fabs(r)", "f -> f", OPCODES["fabs"].meaning)
declare("use rounded_up(r: float) = fceil(r)", "f -> f", OPCODES["fceil"].meaning)
declare("use canonical(r: float) = fcanonicalize(r)", "f -> f", lambda n, x: x)

# Only the first two are commutative. `add_byte` is at 8 bits, and `first_unless_less` is except
# for the zeros and NaN.
for name, kind, body, meaning in [
    ("distance", "uint", "isub(umax(a, b), umin(a, b))", lambda n, a, b: abs(a - b)),
    ("nand", "uint", "inot(iand(a, b))", lambda n, a, b: ~(a & b)),
    ("and_not", "uint", "iand(a, inot(b))", lambda n, a, b: a & ~b),
    ("add_byte", "uint", "iadd(a, iand(b, 0xff))", lambda n, a, b: a + (b & 0xFF)),
    (
        "first_unless_less",
        "float",
        "fcanonicalize(bcsel(flt(b, a), b, a))",
        lambda n, x, y: y if y < x else x,
    ),
]:
    text = f"op {name}(a: {kind}, b: {kind}): {kind} [commutative] = {body}"
    declare(text, "{0} {0} -> {0}".format(kind[0]), meaning)


def declared_as(kind):
    return [name for name, op in OPCODES.items() if op.declaration.startswith(kind)]


USES, FACTS, COMMUTATIVE = declared_as("use"), declared_as("fact"), declared_as("op")
