"""The primitives on floats.

Not every CPU has 16-bit floats, so one is held as the 32-bit float of the same value. Arithmetic
on it is done in a wider format, where rounding twice gives what rounding once would.
"""

from __future__ import annotations

import math

from rewrite.core.primitives import FORMATS, UnknownPrimitive
from rewrite.jit.builder import FLOAT_BITS, Builder, Vector, constant, mangled, vector_type

ELEMENTS = {16: "float", 32: "float", 64: "double"}
_INTEGRAL = {"rne": "roundeven", "rtz": "trunc", "ru": "ceil", "rd": "floor"}
_ROUNDING_MODES = {"rtz": 0, "rne": 1, "ru": 2, "rd": 3}  # as `llvm.set.rounding` numbers them
_COMPARES = {"ieee_lt": "olt", "ieee_le": "ole", "ieee_eq": "oeq", "ieee_is_nan": "uno"}
_ARITHMETIC = {
    "ieee_add": "fadd",
    "ieee_mul": "fmul",
    "ieee_div": "fdiv",
    "ieee_fma": "fma",
    "ieee_sqrt": "sqrt",
}
_LIBRARY = {
    "ieee_exp2": "exp2",
    "ieee_log2": "log2",
    "ieee_sin": "sin",
    "ieee_cos": "cos",
    "ieee_sin_turns": "sin",
    "ieee_cos_turns": "cos",
    "ieee_pow": "pow",
    "ieee_asin": "asin",
    "ieee_acos": "acos",
    "ieee_atan": "atan",
    "ieee_atan2": "atan2",
    "ieee_tan": "tan",
    "ieee_sinh": "sinh",
    "ieee_cosh": "cosh",
    "ieee_tanh": "tanh",
    "ieee_exp": "exp",
    "ieee_log": "log",
}
_LARGEST_HALF = 65504.0
_HALF_REBIAS = (127 - 15) << 23


def primitive(
    out: Builder, op: str, bits: int, source_bits: int, args: list[Vector], direction: str
) -> Vector:
    a, b = args[0], args[-1]
    if op in _COMPARES:
        return out.compare(_COMPARES[op], a, b)
    if op in _ARITHMETIC:
        return _arithmetic(out, _ARITHMETIC[op], bits, args, direction)
    if op in _LIBRARY:
        wide = [out.cast("fpext", arg, "double") for arg in args]
        if op == "ieee_pow":  # pow(NaN, 0) is 1 only for a quiet NaN.
            wide = [out.select(out.compare("uno", x, x), math.nan, x) for x in wide]
        elif op.endswith("_turns"):
            wide = [out.binary("fmul", out.binary("frem", wide[0], 1.0), math.tau)]
        return _narrow(out, out.intrinsic(_LIBRARY[op], *wide), bits, "rne")
    match op:
        case "to_float":
            return from_bits(out, a)
        case "to_bits":
            return out.select(out.compare("uno", a, a), b, to_bits(out, a, bits))
        case "roughly":
            return a
        case "ieee_neg":
            return out.emit(a.element, f"fneg {a}")
        case "ieee_abs":
            return out.intrinsic("fabs", a)
        case "flush":
            tiny = out.compare("olt", out.intrinsic("fabs", a), 2.0 ** (1 - FORMATS[bits].bias))
            return out.select(tiny, out.intrinsic("copysign", constant(0.0, a.element), a), a)
        case "ieee_is_negative":
            return out.binary("and", _sign(out, a), out.compare("ord", a, a))
        case "ieee_min" | "ieee_max":
            return _min_max(out, a, b, op == "ieee_min")
        case "ieee_round":
            return out.intrinsic(_INTEGRAL[direction], a)
        case "ieee_convert" if bits >= source_bits:
            return out.cast("fpext", a, ELEMENTS[bits])
        case "ieee_convert":
            return _narrow(out, a, bits, direction)
        case "ieee_to_int" | "ieee_to_uint":
            return _to_integer(out, a, bits, op == "ieee_to_int")
        case "ieee_from_int" | "ieee_from_uint":
            return _from_integer(out, a, bits, op == "ieee_from_int", direction)
    raise UnknownPrimitive(op)


def from_bits(out: Builder, a: Vector) -> Vector:
    if a.bits != 16:
        return out.cast("bitcast", a, ELEMENTS[a.bits])
    size = out.resize(out.binary("and", a, 0x7FFF), 32)
    moved = out.binary("shl", size, 13)
    special = out.compare("uge", size, 0x7C00)
    large = out.select(
        special, out.binary("or", moved, 0x7F800000), out.binary("add", moved, _HALF_REBIAS)
    )
    small = out.as_integer(out.binary("fmul", out.cast("sitofp", size, "float"), 2.0**-24))
    magnitude = out.select(out.compare("ult", size, 0x400), small, large)
    sign = out.binary("and", out.resize(a, 32, signed=True), 1 << 31)
    return out.cast("bitcast", out.binary("or", magnitude, sign), "float")


def to_bits(out: Builder, a: Vector, bits: int) -> Vector:
    """The bits of a NaN are left to the caller."""
    if bits != 16:
        return out.as_integer(a)
    size = out.intrinsic("fabs", a)
    moved = out.binary("lshr", out.binary("sub", out.as_integer(size), _HALF_REBIAS), 13)
    large = out.intrinsic("umin", moved, constant(0x7C00, "i32"))
    small = out.cast("fptosi", out.binary("fmul", size, 2.0**24), "i32")
    magnitude = out.select(out.compare("olt", size, 2.0**-14), small, large)
    sign = out.binary("and", out.binary("lshr", out.as_integer(a), 16), 0x8000)
    return out.resize(out.binary("or", magnitude, sign), 16)


def _sign(out: Builder, a: Vector) -> Vector:
    return out.compare("slt", out.as_integer(a), 0)


def _min_max(out: Builder, a: Vector, b: Vector, is_min: bool) -> Vector:
    first = out.binary(
        "or", out.compare("olt" if is_min else "ogt", a, b), out.compare("uno", b, b)
    )
    tie = out.binary("or" if is_min else "and", out.as_integer(a), out.as_integer(b))
    zero_or_equal = out.cast("bitcast", tie, a.element)
    return out.select(out.compare("oeq", a, b), zero_or_equal, out.select(first, a, b))


def _arithmetic(out: Builder, op: str, bits: int, args: list[Vector], direction: str) -> Vector:
    if direction != "rne" and bits == 64:
        return _in_hardware_mode(out, op, args, direction)
    # In twice the precision a product is exact, and a quotient or root only seems so if it is.
    sums = op in ("fadd", "fma")
    if (direction != "rne" and (sums or bits == 32)) or (bits, op) == (16, "fma"):
        args = [out.cast("fpext", arg, "double") for arg in args]
    if direction != "rne" and sums:
        first = out.binary("fmul", *args[:2]) if op == "fma" else args[0]
        result = _sum_to_odd(out, first, args[-1], direction)
    else:
        result = out.intrinsic(op, *args) if op in ("fma", "sqrt") else out.binary(op, *args)
    return _narrow(out, result, bits, direction)


def _sum_to_odd(out: Builder, a: Vector, b: Vector, direction: str) -> Vector:
    """A sum whose last bit is set if it is inexact, so that it can be rounded again."""
    total = out.binary("fadd", a, b)
    part = out.binary("fsub", total, a)
    lost_of_a = out.binary("fsub", a, out.binary("fsub", total, part))
    lost = out.binary("fadd", lost_of_a, out.binary("fsub", b, part))
    too_large = out.binary("xor", _sign(out, total), _sign(out, lost))
    truncated = out.binary("sub", out.as_integer(total), out.resize(too_large, 64))
    odd = out.cast("bitcast", out.binary("or", truncated, 1), "double")
    if direction == "rd":  # An exact zero is negative, unless both addends are +0.
        negative = out.binary("or", _sign(out, a), _sign(out, b))
        total = out.select(out.binary("and", out.compare("oeq", total, 0.0), negative), -0.0, total)
    return out.select(out.compare("one", lost, 0.0), odd, total)


def _in_hardware_mode(out: Builder, op: str, args: list[Vector], direction: str) -> Vector:
    """Doubles have no wider format. A function of its own keeps other code out of the mode."""
    result = vector_type("double")
    function = f"@{op}.{direction}"
    intrinsic = f"{result} @llvm.experimental.constrained.{op}.{mangled('double')}"
    parameters = ", ".join(f"{result} %a{index}" for index in range(len(args)))
    needed = [
        "declare void @llvm.set.rounding(i32)",
        f"declare {intrinsic}({', '.join([result] * len(args))}, metadata, metadata)",
        f"define internal {result} {function}({parameters}) noinline strictfp {{\n"
        f"  call void @llvm.set.rounding(i32 {_ROUNDING_MODES[direction]}) strictfp\n"
        f"  %r = call {intrinsic}({parameters},\n"
        '    metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp\n'
        f"  call void @llvm.set.rounding(i32 {_ROUNDING_MODES['rne']}) strictfp\n"
        f"  ret {result} %r\n"
        "}",
    ]
    out.declarations.update(dict.fromkeys(needed))
    return out.emit("double", f"call {result} {function}({', '.join(map(str, args))})")


def _narrow(out: Builder, a: Vector, bits: int, direction: str) -> Vector:
    if bits == 16:
        return out.cast("fptrunc", _round_to_half(out, a, direction), "float")
    nearest = out.cast("fptrunc", a, ELEMENTS[bits])
    if a.bits == bits or direction == "rne":
        return nearest
    got, wanted = (out.intrinsic("fabs", x) for x in (out.cast("fpext", nearest, "double"), a))
    away = _away(out, _sign(out, a), direction)
    up = out.binary("and", out.compare("olt", got, wanted), away)
    down = out.binary("and", out.compare("ogt", got, wanted), out.binary("xor", away, 1))
    step = out.binary("sub", out.resize(up, 32), out.resize(down, 32))
    return out.cast("bitcast", out.binary("add", out.as_integer(nearest), step), "float")


def _round_to_half(out: Builder, a: Vector, direction: str) -> Vector:
    """Scales the last place of a half to 1, rounds to an integer, and scales back."""
    form = FORMATS[a.bits]
    integer = f"i{a.bits}"

    def power(exponent: int) -> Vector:
        return constant((form.bias + exponent) << form.fraction, integer)

    binade = out.binary("and", out.as_integer(a), form.infinity)
    binade = out.intrinsic("smin", out.intrinsic("smax", binade, power(-14)), power(16))
    step = out.binary("sub", binade, 10 << form.fraction)
    inverse = out.binary("sub", constant(2 * form.one, integer), step)
    scaled = out.binary("fmul", a, out.cast("bitcast", inverse, a.element))
    whole = out.intrinsic(_INTEGRAL[direction], scaled)
    result = out.binary("fmul", whole, out.cast("bitcast", step, a.element))

    limit = constant(math.inf, a.element)
    if direction != "rne":
        away = out.binary("or", _away(out, _sign(out, a), direction), _is_infinite(out, a))
        limit = out.select(away, limit, _LARGEST_HALF)
    overflows = out.compare("ogt", out.intrinsic("fabs", result), _LARGEST_HALF)
    return out.select(overflows, out.intrinsic("copysign", limit, a), result)


def _is_infinite(out: Builder, a: Vector) -> Vector:
    return out.compare("oeq", out.intrinsic("fabs", a), math.inf)


def _away(out: Builder, negative: Vector, direction: str) -> Vector:
    """Whether a directed rounding moves away from zero."""
    if direction == "rtz":
        return constant(0, "i1")
    return negative if direction == "rd" else out.binary("xor", negative, 1)


def _to_integer(out: Builder, a: Vector, bits: int, signed: bool) -> Vector:
    whole = out.intrinsic("trunc", a)
    lowest = -(2.0 ** (bits - 1)) if signed else 0.0
    low, high = out.compare("oge", whole, lowest), out.compare("olt", whole, lowest + 2.0**bits)
    safe = out.select(out.binary("and", low, high), whole, 0.0)
    return out.cast("fptosi" if signed else "fptoui", safe, f"i{bits}")


def _from_integer(out: Builder, a: Vector, bits: int, signed: bool, direction: str) -> Vector:
    # For a half, an integer that a float cannot hold overflows whichever way it was rounded.
    element = ELEMENTS[bits]
    precision = FORMATS[FLOAT_BITS[element]].fraction + 1
    if direction == "rne" or bits == 16 or a.bits <= precision:
        result = out.cast("sitofp" if signed else "uitofp", a, element)
        return _narrow(out, result, bits, direction)
    # Convert the leading bits, which is exact. Then step away from zero if the rest calls for it.
    negative = out.compare("slt", a, 0) if signed else constant(0, "i1")
    size = out.intrinsic("abs", a, flag=True) if signed else a
    zeros = out.intrinsic("ctlz", out.binary("or", size, 1), flag=True)
    lost = out.binary(
        "and", size, out.binary("lshr", constant(-1 % 2**a.bits >> precision, a.element), zeros)
    )
    kept = out.as_integer(out.cast("uitofp", out.binary("sub", size, lost), element))
    step = out.binary("and", out.compare("ne", lost, 0), _away(out, negative, direction))
    sign = out.binary("shl", out.resize(negative, bits), bits - 1)
    result = out.binary("or", out.binary("add", kept, out.resize(step, bits)), sign)
    return out.cast("bitcast", result, element)
