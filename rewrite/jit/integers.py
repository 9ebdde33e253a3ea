"""The primitives on bit-vectors."""

from __future__ import annotations

from rewrite.core.primitives import UnknownPrimitive
from rewrite.jit.builder import Builder, Vector

_BINARY = {"iadd": "add", "isub": "sub", "imul": "mul", "iand": "and", "ior": "or", "ixor": "xor"}
_SHIFTS = {"ishl": "shl", "ishr": "ashr", "ushr": "lshr"}
_COMPARES = {"ieq": "eq", "ilt": "slt", "ult": "ult"}


def primitive(out: Builder, op: str, bits: int, args: list[Vector]) -> Vector:
    a, b = args[0], args[-1]
    if op in _BINARY:
        return out.binary(_BINARY[op], a, b)
    if op in _COMPARES:
        return out.compare(_COMPARES[op], a, b)
    if op in _SHIFTS:
        count = out.binary("urem", b, bits) if bits & bits - 1 else out.binary("and", b, bits - 1)
        return out.binary(_SHIFTS[op], a, out.resize(count, bits))
    match op:
        case "inot":
            return out.binary("xor", a, -1)
        case "bcsel":
            return out.select(*args)
        case "u2u" | "i2i":
            return out.resize(a, bits, signed=op == "i2i")
        case "concat":
            high = out.binary("shl", out.resize(b, bits), a.bits)
            return out.binary("or", high, out.resize(a, bits))
        case "umul_high" | "imul_high":
            product = out.binary("mul", *(out.resize(x, 2 * bits, op == "imul_high") for x in args))
            return out.resize(out.binary("lshr", product, bits), bits)
        case "udiv" | "umod" | "idiv" | "irem":
            return _divide(out, a, b, signed=op[0] == "i", remainder=op in ("umod", "irem"))
        case "bit_count":
            return out.resize(out.intrinsic("ctpop", a), bits)
        case "ufind_msb":
            zeros = out.resize(out.intrinsic("ctlz", a, flag=True), bits)
            return out.binary("add", out.binary("xor", zeros, -1), a.bits)
        case "find_lsb":
            zeros = out.resize(out.intrinsic("cttz", a, flag=True), bits)
            return out.select(out.compare("eq", a, 0), -1, zeros)
        case "bitfield_reverse":
            return out.intrinsic("bitreverse", a)
    raise UnknownPrimitive(op)


def _divide(out: Builder, a: Vector, b: Vector, signed: bool, remainder: bool) -> Vector:
    invalid = out.compare("eq", b, 0)
    if signed:
        lowest = out.compare("eq", a, 1 << (a.bits - 1))
        invalid = out.binary("or", invalid, out.binary("and", lowest, out.compare("eq", b, -1)))
    by_constant = b.name.startswith("splat")  # LLVM turns that into a multiplication.
    b = out.select(invalid, 1, b)
    sign = "s" if signed else "u"
    if a.bits > 32 or by_constant:
        result = out.binary(f"{sign}div", a, b)
    else:
        # CPUs divide vectors of floats, not of integers. With bits to spare, truncating is exact.
        element = "double" if a.bits > 16 else "float"
        quotient = out.binary("fdiv", *(out.cast(f"{sign}itofp", x, element) for x in (a, b)))
        result = out.cast(f"fpto{sign}i", quotient, a.element)
    if remainder:
        result = out.binary("sub", a, out.binary("mul", result, b))
    return out.select(invalid, 0, result)
