"""Small terms that meet each rewrite of the simplifier, and that just miss it.

An expression here is a set of terms: `op("iand ior")(a, b | K)` is every choice of one opcode and
one operand from each set. A number takes the size of the operands beside it.
"""

import math
from functools import cache
from itertools import product

from rewrite.core.graph import EXACT, Node, OpenNans
from rewrite.core.primitives import DIRECTED, PRIMITIVES
from rewrite.lang.literals import encode


class Verbatim(OpenNans):
    """It does not even fold constants."""

    def node(self, op, bits, is_float, args, detail):
        return self.intern(op, bits, is_float, args, detail)


GRAPH = Verbatim()
TESTS = ("ieq", "ilt", "ult", "ieee_lt", "ieee_le", "ieee_eq", "ieee_is_nan", "ieee_is_negative")
SHIFTS = ("ishl", "ishr", "ushr")
COUNTS = ("bit_count", "ufind_msb", "find_lsb")


class Terms(tuple):
    def __or__(self, other):
        return Terms((*self, *other))


def numbers(*values):
    return Terms(values)


def const(bits, *values):
    return Terms(_node(value, bits) for value in values)


def ints(bits, names="abc"):
    return [Terms([GRAPH.input(f"{name}{bits}", bits)]) for name in names]


def floats(bits, names="xyz"):
    return [Terms(map(GRAPH.to_float, each)) for each in ints(bits, names)]


def _node(term, bits):
    if isinstance(term, Node):
        return term
    return GRAPH.const(encode(term, bits), bits, isinstance(term, float))


def op(names, ways="rne", bits=0):
    """`ways` are the directions of those that round. `bits` is a conversion's new size."""

    def terms(*operands):
        return Terms(
            _apply(name, way, bits, args)
            for name in names.split()
            for way in (ways.split() if name in DIRECTED else [""])
            for args in product(*operands)
        )

    return terms


def _apply(name, way, bits, args):
    sized = args[1:] if name == "bcsel" else args[:1] if name in SHIFTS else args
    size = next((arg.bits for arg in sized if isinstance(arg, Node)), bits)
    nodes = [_node(arg, 32 if name in SHIFTS and i else size) for i, arg in enumerate(args)]
    fixed = 1 if name in TESTS else 32 if name in COUNTS else 2 * size * (name == "concat")
    return GRAPH.apply(name, fixed or bits or size, *nodes, detail=way)


inot, select, concat = op("inot"), op("bcsel"), op("concat")
logic, ring, shift = op("iand ior ixor"), op("iadd isub imul"), op(" ".join(SHIFTS))
divide, compare = op("udiv umod idiv irem"), op("ieq ilt ult")
neg, fabs, flush, sign = op("ieee_neg"), op("ieee_abs"), op("flush"), op("ieee_neg ieee_abs")
extreme, order = op("ieee_min ieee_max"), op("ieee_lt ieee_le ieee_eq")
p, q, r = ints(1, "pqr")
WAYS = "rne rtz ru rd"
ALL_WAYS = f"rne rtz rd {EXACT}"
FLOATS = numbers(0.0, -0.0, 1.0, -1.0, 2.0, -0.5, 3.0, math.inf, math.nan)


def resize(bits):
    return op("u2u i2i", bits=bits)


def convert(bits, ways="rne"):
    return op("ieee_convert", ways, bits)


def from_int(bits, ways="rne"):
    return op("ieee_from_int ieee_from_uint", ways, bits)


def to_int(bits):
    return op("ieee_to_int ieee_to_uint", bits=bits)


def every_pair_of_primitives():
    """So a rewrite of a primitive that has none today is tried as well."""
    leaves = {"bits": ints(32), "float": floats(32)}

    def fits(name):
        return name not in ("bcsel", "concat", "roughly") and not PRIMITIVES[name].approximate

    records = [record for name, record in PRIMITIVES.items() if fits(name)]
    inner = {"bits": Terms(), "float": Terms()}
    for record in records:
        args = [leaves[sort][i] for i, sort in enumerate(record.reads)]
        inner[record.gives] |= [t for t in op(record.name)(*args) if t.bits == 32]
    for record in records:
        first, *rest = record.reads
        yield op(record.name)(inner[first], *[leaves[sort][1] for sort in rest])


def bitwise():
    (a, b, _), (low, high, _) = ints(16), ints(8)
    masks = numbers(0, 1, -1, 0xFF, 0x5A3C, 0x8000)
    yield logic(a | inot(a | b), a | b | inot(a | b) | masks)
    yield logic(logic(a, b | masks) | concat(low, high) | op("iadd")(a, numbers(5)), masks)
    yield logic(masks, a) | inot(inot(a) | logic(a, b)) | logic(op("isub")(a, b), a | b)
    yield logic(p | inot(p), p | q | inot(p) | numbers(0, 1))


def selects():
    (a, b, c), (x, y, z) = ints(8), floats(16)
    conditions = p | inot(p) | op("iand")(p, q) | const(1, 0, 1)
    for one, two, three in ((a, b, c), (x, y, z)):
        arms = one | two | select(p | q, two, three)
        yield select(conditions, arms, arms | select(p, three, one))
    yield select(p, q | const(1, 0, 1), q | inot(q) | const(1, 0, 1))
    tests = p | q | select(q, p | r, p | r)
    yield select(p, tests, tests)
    known = select(p, const(8, 3), const(8, 200) | select(q, const(8, 0), const(8, 7) | b))
    for outer in (ring, divide, logic, compare):
        yield outer(known, a | numbers(9)) | outer(a | numbers(9), known)
    yield resize(32)(known) | shift(known, numbers(1))
    steps = select(p, const(16, 1.0), const(16, 0.0))
    yield op("ieee_mul ieee_div ieee_add")(x, steps) | op("ieee_fma")(x, steps | y, steps)


def comparisons():
    (a, b, c), (wide, _, _), (x, y, _) = ints(8), ints(16), floats(16)
    values = a | b | numbers(0, 1, -1)
    yield compare(a | inot(a) | ring(a, b | numbers(1, 2)), values | ring(b | numbers(1), a))
    yield compare(numbers(0, 1), a) | compare(p | inot(p), p | q | inot(p | q) | numbers(0, 1))
    halves = concat(a | b, b | c)
    yield compare(halves | op("iadd")(wide, wide), halves | wide)
    chosen = select(p | q, a | b, b | c)
    yield compare(chosen, chosen | a)
    bits = Terms(map(GRAPH.to_bits, op("ieee_add")(x, y) | x))
    yield compare(bits, wide | numbers(0, 0x8000, 0x3C00, 0x7C00, 0x7E00, 0xFE00, 0x7E01))


def shifts():
    (a, b, _), (low, high, _), (count, other, _) = ints(16), ints(8), ints(32)
    counts = numbers(*range(18), 24, -1)
    yield shift(a | const(16, 0, 1) | concat(low, high), counts | count)
    yield shift(a, logic(count, other | numbers(7, 14, 15, 16, 17, 31, 0x1F0, -1)))
    yield shift(logic(a, b | numbers(0x33)) | ring(a, b), count | numbers(3))
    yield shift(shift(a, numbers(1, 7, 8, 15) | count), numbers(1, 7, 8, 9, 15))


def resizes():
    sizes = (1, 8, 16, 32)
    for first, second, third in product(sizes, repeat=3):
        yield resize(third)(resize(second)(ints(first)[0]))
    (a, b, _), (low, high, _), (count, _, _) = ints(32), ints(16), ints(32, "nmk")
    inner = ring(a, b) | logic(a, b) | divide(a, b) | inot(a) | select(p, a, b) | concat(low, high)
    inner |= shift(a | const(32, 0x105), count | numbers(1, 7, 8, 9, 16, 17, 33))
    for bits in (8, 16, 64):
        yield resize(bits)(inner)
    upper = shift(a | b, numbers(8, 15, 16))
    yield concat(resize(16)(a) | inot(low), resize(16)(upper | a) | inot(high))
    yield concat(resize(8)(a), resize(8)(upper))
    whole = ints(64)[0]
    yield concat(op("bit_count")(whole) | resize(32)(whole), resize(32)(shift(whole, numbers(32))))
    yield concat(resize(16)(ints(8)[0]), resize(16)(upper))


def division():
    for bits in (8, 32):
        (a, b, c), top = ints(bits), 1 << bits - 1
        constants = numbers(0, 1, 2, 3, 4, 6, top // 2, top, top + 1, -1, -2, -3, -4, -top // 2)
        yield divide(a, a | b | constants) | op("imul")(a, constants) | divide(numbers(0, 1), a)
        yield divide(ring(a, b | a), a | b | c)
    yield op("imul udiv umod idiv irem")(p | numbers(0), q) | divide(p, numbers(0, 1))
    yield op("imul iadd isub")(p, p | numbers(0, 1))


def odd_sizes():
    """A count is taken modulo the size, which a mask does only for a power of two."""
    (count, _, _), (x, _, _) = ints(32, "nmk"), floats(32)
    for bits in (2, 3, 7, 24, 33, 65, 128):
        (a, b, _), top = ints(bits), 1 << bits - 1
        counts = numbers(1, bits - 1, bits, bits + 1, -1)
        masked = op("iand")(count, numbers(bits - 1, (1 << bits.bit_length()) - 1, 0x7FFFFFFF))
        yield shift(a, counts | masked) | shift(shift(a, counts), numbers(1, bits - 1))
        yield shift(concat(a, b), numbers(bits, 2 * bits, 3 * bits)) if bits <= 64 else Terms()
        yield divide(a, numbers(1, 2, top, -1, -2)) | op("imul")(a, numbers(2, top, -1, -2))
        yield divide(op("imul")(a, b), b) | op("isub")(op("ishl")(a, counts), op("iadd")(a, a))
        for other in (1, 5, 32, 100):
            yield resize(other)(resize(bits)(ints(12)[0]) | op("ishl")(a, counts) | ring(a, b))
        yield from_int(32, "rne rtz")(to_int(bits)(x)) | to_int(bits)(from_int(32)(a))


def polynomials():
    (a, b, _), (count, _, _) = ints(8), ints(32)
    small = ring(a, a | b | numbers(1, 3, 128)) | inot(a) | op("isub")(numbers(0, 1), a)
    small |= op("isub")(a, op("iadd")(a, a))
    small |= op("ishl")(a | const(8, 1, 3), count) | op("ishl")(a, numbers(1, 7, 9))
    yield op("iadd isub imul ixor ieq")(small, small | a | b)
    square = op("imul")(op("iadd")(a, b), op("iadd isub")(a, b))
    yield op("isub ixor")(square, ring(op("imul")(a, a), op("imul")(b, a | b)))
    scaled = op("imul")(a, op("ishl")(const(8, 1), count))
    yield op("ieq")(op("ishl")(a, count), op("iadd")(scaled, numbers(0, 1)))
    yield inot(small) | op("ishl")(small, count | numbers(2))
    # Past 64 terms or factors, a polynomial is not kept.
    power, total = a, op("iadd")(op("iadd")(a, b), numbers(1))
    for _ in range(7):
        power, total = op("imul")(power, power), op("imul")(total, total)
        yield op("ixor")(power | total, a)


def casts():
    (a, b, _), (x, y, _) = ints(16), floats(16)
    bits = Terms(map(GRAPH.to_bits, op("ieee_add")(x, y) | const(16, 1.0, -0.0, math.nan)))
    held = logic(a | bits, b | numbers(0, -1, 0x8000, 0x7FFF, 0x7FFE, 0x4000))
    yield bits | Terms(map(GRAPH.to_float, held | select(p, a | bits, b) | inot(a)))


def _unary(x, y, ways):
    """One of each kind of float, for the rewrites that ask what made their operand."""
    (wide, _, _), (count, _, _) = floats(64), ints(32)
    size = x[0].bits
    made = x | sign(x) | flush(x) | extreme(x, y) | select(p, x, y) | op("ieee_round", WAYS)(x)
    made |= from_int(size, ways)(count) | convert(size, ways)(wide | floats(16)[0])
    return made | op("ieee_add ieee_mul ieee_div", ways)(x, x | y) | op("ieee_sqrt", ways)(x)


def signs():
    x, y, _ = floats(32)
    tiny = const(32, 1e-40, -1e-40, 1.0, -2.0)
    made = _unary(x, y, "rne rd")
    yield op("ieee_neg ieee_abs flush ieee_is_nan ieee_is_negative")(made | neg(made) | tiny)
    yield fabs(op("ieee_mul ieee_div ieee_add", WAYS)(x | sign(x), y | sign(y) | fabs(x)))
    clean = flush(x) | sign(flush(x)) | x
    yield flush(extreme(clean, flush(y) | y | tiny) | select(p, clean, flush(y) | tiny))
    yield flush(extreme(made | select(p, flush(x), flush(y) | y), flush(y)))
    yield op("ieee_round", WAYS)(made)
    yield select(p, x | sign(x), y | sign(y))


def arithmetic():
    x, y, z = floats(16)
    signed = x | sign(x)
    operands = y | sign(y) | x | FLOATS | numbers(2.0**15, 2.0**-24, -(2.0**-15))
    yield op("ieee_add ieee_mul ieee_div", WAYS)(signed, operands)
    yield op("ieee_div ieee_mul", "rne ru")(FLOATS, signed)
    yield op("ieee_mul ieee_div")(fabs(x), op("ieee_mul")(y, y | z) | from_int(16)(ints(8)[0]))
    factors, addends = y | neg(y) | numbers(1.0, -1.0, 2.0, -3.0), z | numbers(0.0, -0.0, -1.0)
    yield op("ieee_fma", WAYS)(signed, factors, addends)
    yield op("ieee_fma")(const(16, 1.0, -1.0, -3.0), factors, z)
    yield op("ieee_fma")(select(p, y, x) | factors, neg(x), addends)
    yield extreme(signed, x | y | sign(y) | FLOATS)


def conversions():
    for source, middle, result in product((16, 32, 64), repeat=3):
        yield convert(result, WAYS)(convert(middle, "rne rtz")(floats(source)[0]))
    (x, y, _), (u, v, w) = floats(32), floats(16, "uvw")
    yield convert(16, WAYS)(_unary(x, y, "rne")) | convert(64, "rne ru")(_unary(x, y, "rne"))
    for narrow, wide in ((16, 32), (32, 64), (16, 64)):
        a, b, c = (convert(wide)(each) for each in floats(narrow))
        others = b | sign(b) | floats(wide)[1]
        made = op("ieee_add ieee_mul ieee_div", WAYS)(a, others) | op("ieee_sqrt", WAYS)(a)
        yield convert(narrow, WAYS)(made | op("ieee_fma", "rne rtz")(a, b, c))
    yield convert(32)(op("ieee_mul ieee_add")(convert(64)(u), convert(64)(v | x)))
    yield convert(16)(op("ieee_mul ieee_add")(convert(64)(w | x), convert(64)(y)))
    # Values that need fewer bits than their size has, and some that need one too many.
    for wide in (32, 64):
        a, b, c = (convert(wide)(each) for each in (u, v, w))
        whole = from_int(wide)(ints(8)[0] | ints(16)[0]) | op("ieee_round", WAYS)(a)
        scaled = op("ieee_mul", "rne rtz")(a, b | numbers(3.0, 0.1, 2.0**120, 2.0**-120))
        short = whole | scaled | extreme(a, b) | op("ieee_add ieee_div")(a, b)
        yield convert(16, "rne rtz")(
            short | op("ieee_div ieee_add")(short, c | numbers(3.0, 2049.0))
        )
        yield flush(short | op("ieee_sqrt")(a)) | op("ieee_add", "rne rtz")(short | sign(scaled), c)


def integers_and_floats():
    for source, middle, result in product((8, 16, 32), (8, 16, 32, 64), (16, 32)):
        a = ints(source)[0]
        yield from_int(result, WAYS)(resize(middle)(a))
        yield to_int(middle)(from_int(result, "rne rtz")(a))
    for source, middle, result in product((16, 32), (8, 16, 32, 64), (16, 32)):
        yield from_int(result, "rne ru")(to_int(middle)(floats(source)[0]))
    for bits in (16, 32):  # Samples gather at constants, and these are the ends of the ranges.
        yield const(bits, *(s * 2.0**n for n in (7, 8, 15, 16, 31, 32, 63, 64) for s in (1, -1)))
    x, y, _ = floats(32)
    yield to_int(8)(_unary(x, y, "rne")) | to_int(32)(_unary(x, y, "rne"))


def float_comparisons():
    x, y, _ = floats(32)
    values = x | sign(x | y) | y
    yield order(values, values | FLOATS) | order(FLOATS, values)
    (u, v, _), (s, _, _) = floats(16, "uvw"), floats(64)
    wide = convert(64)(u | x)
    bounds = numbers(1.0, 1.0001, -0.99999, 1e-9, 65505.0, -1e10, math.inf, math.nan)
    yield order(wide | sign(wide), wide | convert(64)(v | y) | s | bounds) | order(bounds, wide)
    yield order(convert(32)(s), convert(32)(v) | numbers(1.0))


def roundings_left_out():
    (x, y, z), (u, v, _), (a, _, _) = floats(16), floats(32, "uvw"), ints(32)
    unrounded = op("ieee_mul ieee_add ieee_div", EXACT)(x, y)
    exactly = op("ieee_mul", EXACT)(x, y)
    constants = const(16, 3.0, 0.1, -0.0, math.inf)
    yield op("ieee_add ieee_mul ieee_div", EXACT)(constants, constants)
    yield op("ieee_sqrt", EXACT)(const(16, 4.0, 2.0, -1.0))
    yield op("ieee_div", ALL_WAYS)(numbers(1.0, 3.0), op("ieee_sqrt", EXACT)(x | exactly))
    yield op("ieee_add ieee_mul ieee_div", EXACT)(x | sign(x), x | neg(y) | FLOATS)
    yield op("ieee_fma", EXACT)(x | neg(x), y | numbers(1.0), z | numbers(-0.0))
    products = unrounded | sign(exactly) | neg(fabs(exactly)) | flush(exactly)
    yield op("ieee_add", ALL_WAYS)(products, z | numbers(-0.0))
    yield op("ieee_add")(op("ieee_sqrt")(z), products) | op("ieee_add")(z, exactly)
    yield op("ieee_mul ieee_div", ALL_WAYS)(unrounded, numbers(1.0, 2.0, 3.0))
    moved = unrounded | sign(exactly) | extreme(exactly, z) | select(p, exactly, z) | flush(exactly)
    moved |= op("ieee_round")(exactly) | op("ieee_sqrt", EXACT)(op("ieee_mul", EXACT)(x, x))
    moved |= from_int(16, EXACT)(a) | convert(16, EXACT)(u)
    wider = op("ieee_mul ieee_add", EXACT)(u, v)
    yield convert(16, ALL_WAYS)(moved | wider) | convert(32, ALL_WAYS)(moved)
    widened = convert(32, f"rne {EXACT}")(exactly | flush(exactly) | op("ieee_round")(exactly))
    yield flush(widened) | convert(16)(widened) | to_int(32)(widened) | order(widened, numbers(0.1))
    yield op("ieee_add")(op("ieee_mul")(x, y), op("ieee_add", EXACT)(y, z))
    # Widening still rounds these, and may give a denormal.
    tiny, beside = x, op("ieee_add", EXACT)(x, numbers(2.0**-24))
    for _ in range(5):
        tiny = op("ieee_mul", EXACT)(tiny, numbers(2.0**-24))
    yield flush(convert(32, "rd")(tiny)) | order(
        convert(32, "rd")(beside), convert(32)(x) | numbers(1.0)
    )
    large = op("ieee_add", EXACT)(x, numbers(4096.0))
    yield from_int(16)(to_int(32)(exactly | large)) | to_int(16)(
        from_int(16, EXACT)(a | ints(16)[0])
    )
    yield to_int(32)(from_int(16, EXACT)(a)) | from_int(16, EXACT)(a | ints(8)[0])


FAMILIES = {
    family.__name__: family
    for family in (
        *(every_pair_of_primitives, bitwise, selects, comparisons, shifts, resizes, division),
        *(polynomials, casts, signs, arithmetic, conversions, integers_and_floats),
        *(float_comparisons, roundings_left_out, odd_sizes),
    )
}


@cache
def terms_of(family):
    return list(dict.fromkeys(term for terms in FAMILIES[family]() for term in terms))
