"""The table of opcodes that the C++ runtime works from."""

from __future__ import annotations

from collections.abc import Iterable

from rewrite.core.licences import can_refuse
from rewrite.dialects.amd.encoding import NEVER, Encoding, encodings, second_result
from rewrite.dialects.amd.generations import GENERATIONS, gfx_name
from rewrite.emit.text import identifier
from rewrite.lang.terms import Op

# The runtime counts on this order, and keeps a modifier in five bits.
MODIFIERS = (
    *("neg", "abs", "lo", "hi", "pk_xx", "pk_yx", "pk_yy", "neg_lo", "neg_hi", "pk_neg"),
    *(f"{sign}byte{n}" for sign in "us" for n in range(4)),
    *(f"{sign}word{n}" for sign in "us" for n in range(2)),
    "dpp",
)
TRAITS = (
    *("has_clamp", "has_omod", "has_second", "has_sdwa", "has_one_scalar"),
    *("is_scalar", "is_packed", "is_mixed", "is_unflushed"),
    *("uses_floats", "flushes_result", "widens", "can_be_exact"),
    *("in_sgprs", "has_scc", "is_tied", "is_second", "is_address", "has_pairs"),
)


def generations() -> list[str]:
    """An initialiser of `Generation` for each."""
    rows = []
    for gfx, (_, *hardware) in GENERATIONS.items():
        level = gfx_name(gfx).upper().replace(".", "_").removesuffix("_1")
        has_mad = gfx in encodings()["v_mad_f32"].generations
        fields = (level, gfx, *map(int, (has_mad, *hardware)))
        rows.append(f"{{{', '.join(map(str, fields))}}}")
    return rows


def is_modifier(op: Op) -> bool:
    return op.is_builtin and op.name in MODIFIERS


class Table:
    """The built-in instructions and the declared ones that rules use, and their second results.

    No built-in one is spelled with a name that is `taken` by a declaration, used or not.
    """

    def __init__(self, used: frozenset[Op], taken: Iterable[str]) -> None:
        self._taken = frozenset({*taken, *(op.name for op in used)})
        self._other: dict[Encoding, Encoding | None] = {}
        for first in (encodings() | encodings(used)).values():
            self._other[first] = second = second_result(first)
            self._other |= {second: first} if second else {}

    def names(self) -> list[str]:
        return [identifier(form.op.name) for form in self._other]

    def rows(self) -> list[str]:
        """An initialiser of `OpInfo` for each."""
        return [
            _row(form, other, self._taken if form.op.is_builtin else frozenset())
            for form, other in self._other.items()
        ]


def _spellings(form: Encoding, taken: frozenset[str]) -> list[str]:
    """ACO's name for each of its forms, or "". Neg bits tell a signed dot product's apart."""
    op, attributes = form.op, form.op.attributes
    own = (gfx for gfx in GENERATIONS if gfx in form.generations)
    by_name = [
        "" if form.signed(min(own, default=min(GENERATIONS))) else op.name,
        f"{op.name}_e64" if form.e64 else "",
        *(attributes.get(name, "") for name in ("addk", "mulk", "wave32")),
    ]
    names = [name * (name not in taken) for name in by_name]
    names.append(attributes["iu"] if form.signed_operands else "")
    has_none = form.is_address or op.instruction != op.name or op.name in taken
    return [""] * len(names) if has_none else names


def _row(form: Encoding, other: Encoding | None, taken: frozenset[str]) -> str:
    op, attributes = form.op, form.op.attributes
    floats = [form.packed == "float" or source.base == "float" for source in op.sources]
    swapped = "" if form.swapped in taken else form.swapped
    e64 = form.e64 or range(NEVER, NEVER)
    fields = [
        " | ".join(_traits(form)) or 0,
        op.result.bits,
        len(op.sources),
        f"{{{', '.join(str(source.bits) for source in op.sources)}}}",
        *(sum(on << i for i, on in enumerate(mask)) for mask in (floats, form.signs)),
        (1 << form.signed_operands) - 1,
        *(form.generations.start, form.generations.stop, e64.start, e64.stop),
        *(form.opsel_since, attributes.get("k_since", 0)),
        sum(form.has_dpp(gfx) << index for index, gfx in enumerate(GENERATIONS)),
        f"Format::{form.format.upper()}",
        f"Op::{identifier(other.op.name) if other else 'none'}",
        f"Op::{swapped or 'none'}",
        *(f"aco_opcode::{name}" if name else "no_opcode" for name in _spellings(form, taken)),
    ]
    return f"{{{', '.join(map(str, fields))}}}"


def _traits(form: Encoding) -> list[str]:
    op, attributes = form.op, form.op.attributes
    # SDWA would pin a lane mask or a carry to VCC.
    sizes = {source.bits for source in op.sources}
    has_sdwa = not form.second and op.result.bits != 64 and sizes.isdisjoint({1, 64})
    values = (
        *(form.has_clamp, "omod" in attributes, form.second, has_sdwa),
        *("one_scalar" in attributes, form.is_scalar, form.packed, form.mixed),
        *("unflushed" in attributes or not op.is_builtin, op.is_float),
        form.flushes_result,
        *("widens" in attributes, can_refuse(op, "inexact")),
        *(form.in_sgprs, form.has_scc, "tied" in attributes, op.instruction != op.name),
        *(form.is_address, form.holds_pair(0)),
    )
    return [name for name, value in zip(TRAITS, values, strict=True) if value]
