"""What an opcode of a rule file must be like, for the engines to encode it as it says."""

from __future__ import annotations

from typing import NamedTuple

from rewrite.core.table import find
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.errors import error
from rewrite.lang.terms import Op


class _Format(NamedTuple):
    operands: tuple[str, ...]  # each list that it can have: `n` for a number, `b` for a bool1
    attributes: frozenset[str]  # of those that only some formats have


_VECTOR = frozenset({"clamp", "omod", "opsel", "one_scalar", "no_dpp"})
_FORMATS = {
    "vop1": _Format(("n",), _VECTOR),
    "vop2": _Format(("nn", "nnb"), _VECTOR | {"carry"}),
    "vopc": _Format(("nn",), _VECTOR - {"clamp", "omod"}),
    "vop3": _Format(("n", "nn", "nnn", "nnb"), _VECTOR | {"carry"}),
    "vop3p": _Format(("nn", "nnn"), frozenset({"clamp", "packed"})),
    "sop1": _Format(("n",), frozenset({"scc"})),
    "sop2": _Format(("nn", "nnb"), frozenset({"scc"})),
    "sopc": _Format(("nn",), frozenset()),
}
_LIMITED = frozenset().union(*(each.attributes for each in _FORMATS.values()))
_LAST_GENERATION = 254  # The C++ pass keeps one in a byte.


def check_declared(op: Op) -> None:
    """Raises `InputError` at the declaration."""
    attributes, name = op.attributes, op.attributes["format"]
    if (hidden := find(op.name)) and not hidden.is_weak:
        raise error(f"`{op.name}` already has an encoding", op.span, "remove this declaration")
    if name not in _FORMATS:
        raise error(f"`{name}` is not a format", op.span, f"they are {', '.join(_FORMATS)}")
    types = (*op.sources, op.result)
    if any(each.bits not in (1, 16, 32, 64) or each.lanes for each in types):
        hint = "declare each as `bool1`, or with 16, 32 or 64 bits, as in `uint32`"
        raise error("an instruction's operands and result have one size each", op.span, hint)
    if "".join("nb"[each.bits == 1] for each in op.sources) not in _FORMATS[name].operands:
        words = {"n": "number", "b": "bool1"}
        lists = (f"({', '.join(words[c] for c in each)})" for each in _FORMATS[name].operands)
        message = f"no `{name}` instruction has these operands"
        raise error(message, op.span, f"it can have {' or '.join(lists)}")
    if (op.result.bits == 1) != name.endswith("c"):
        raise error("the formats `vopc` and `sopc`, and no others, give `bool1`", op.span)
    if extra := attributes.keys() & _LIMITED - _FORMATS[name].attributes:
        raise error(f"no `{name}` instruction has `{min(extra)}`", op.span)
    if "packed" in attributes and (
        attributes["packed"] not in ("int", "float")
        or any(each.bits != 32 or each.base == "float" for each in types)
    ):
        raise error("write `packed=int` or `packed=float`, on `uint32` values", op.span)
    since, until, _ = (_generation(op, each) for each in ("since", "until", "opsel"))
    if since and until and until <= since:
        raise error("`until` must be a later generation than `since`", op.span)


def _generation(op: Op, name: str) -> int | None:
    if name not in op.attributes:
        return None
    text = op.attributes[name]
    if not (text.isdecimal() and min(GENERATIONS) <= int(text[:9]) <= _LAST_GENERATION):
        hint = f"it is ten times the number, as in `{name}=103` for gfx10.3"
        raise error(f"`{name}` needs a generation", op.span, hint)
    return int(text)
