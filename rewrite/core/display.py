"""Values as people read them. An undefined lane is None."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from rewrite.core.primitives import FORMATS
from rewrite.lang.layers import Enumeration
from rewrite.lang.literals import as_float, as_signed, encode
from rewrite.lang.terms import Call, Literal, Ref, Swizzle, Term, Var


def value_text(
    lanes: Sequence[int | None],
    bits: int,
    base: str,
    poison: Sequence[int] = (),
    enumeration: Enumeration | None = None,
) -> str:
    """`poison` has a bit for each lane, or is empty."""
    names: dict[int | None, str] = dict(enumerate(enumeration.values)) if enumeration else {}
    texts = [names[n] if n in names else _lane_text(n, bits, base) for n in lanes]
    return f"({', '.join(_poisoned(texts, poison))})" if texts[1:] else _poisoned(texts, poison)[0]


def hex_text(lanes: Sequence[int | None], bits: int, poison: Sequence[int] = ()) -> str:
    digits = (bits + 3) // 4
    texts = ["undefined" if value is None else f"0x{value:0{digits}x}" for value in lanes]
    return ",".join(_poisoned(texts, poison))


def _poisoned(texts: list[str], poison: Sequence[int]) -> list[str]:
    return ["poison" if bit else text for text, bit in zip_longest(texts, poison)]


def _lane_text(value: int | None, bits: int, base: str) -> str:
    if value is None:
        return "undefined"
    if bits == 1 or (base == "bool" and value in (0, (1 << bits) - 1)):
        return "true" if value else "false"
    if base == "float" and bits in FORMATS:
        return float_text(value, bits)
    return str(as_signed(value, bits) if base == "int" else value)


def float_text(pattern: int, bits: int) -> str:
    """The shortest decimal that reads back as the same float."""
    value = as_float(pattern, bits)
    if not math.isfinite(value) or (value.is_integer() and abs(value) < 1e10):
        return repr(value)
    candidates = (float(f"{value:.{digits}e}") for digits in range(17))
    return repr(next(each for each in candidates if encode(each, bits) == pattern))


def variable_readings(*roots: Term) -> dict[str, str]:
    """How each variable is read. `uint` is also what selects and logic read, so it comes last."""
    readings: dict[str, str] = {}

    def visit(term: Term, base: str) -> None:
        if isinstance(term, Swizzle):
            visit(term.value, base)
        elif isinstance(term, Var) and readings.get(term.name, "uint") == "uint":
            readings[term.name] = base
        elif isinstance(term, Call):
            for arg, source in zip(term.args, term.op.sources, strict=True):
                is_moved = _only_moves(term) and source.base == "uint"
                is_moved |= base == "float" and arg in _moved_operands(term)
                visit(arg, base if is_moved else source.base)

    for root in roots:
        visit(root, "uint")
    return readings


def reading_of(term: Term, variables: dict[str, str]) -> str:
    """Whether a term's value is best shown as `float`, `int`, `uint` or `bool`."""
    if isinstance(term, Swizzle | Ref):
        return reading_of(term.value if isinstance(term, Swizzle) else term.call, variables)
    if isinstance(term, Var):
        return variables.get(term.name, "uint")
    if not isinstance(term, Call):
        return "float" if isinstance(term, Literal) and isinstance(term.value, float) else "uint"
    if not _only_moves(term):
        moves_float = any(reading_of(arg, variables) == "float" for arg in _moved_operands(term))
        return "float" if moves_float else term.op.result.base
    found = {reading_of(arg, variables) for arg in term.args}
    return next((base for base in ("float", "int") if base in found), "uint")


def _only_moves(call: Call) -> bool:
    return call.op.ir.is_builtin and call.op.name.startswith(("bcsel", "vec", "mov", "v_cndmask"))


def _moved_operands(call: Call) -> list[Term]:
    """Those that a user's select or freeze gives unchanged, and so may be floats."""
    op = call.op
    if op.ir.is_builtin or not op.body:
        return []
    body = op.body.term
    arms = body.args[1:] if isinstance(body, Call) and body.op.name == "bcsel" else [body]
    names = {arm.name for arm in arms if isinstance(arm, Var)}
    return [arg for name, arg in zip(op.params, call.args, strict=True) if name in names]
