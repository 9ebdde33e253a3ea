"""The table of opcodes that the C++ runtime works from."""

from __future__ import annotations

from rewrite.core.licences import can_refuse
from rewrite.dialects.amd.encoding import NEVER, Encoding, encodings
from rewrite.dialects.amd.generations import GENERATIONS, gfx_name
from rewrite.lang.terms import Op

# The runtime counts on this order, and keeps a modifier in five bits.
MODIFIERS = (
    *("neg", "abs", "lo", "hi", "pk_xx", "pk_yx", "pk_yy", "neg_lo", "neg_hi", "pk_neg"),
    *(f"{sign}byte{n}" for sign in "us" for n in range(4)),
    *(f"{sign}word{n}" for sign in "us" for n in range(2)),
)
TRAITS = (
    *("has_clamp", "has_omod", "has_second", "has_sdwa", "has_one_scalar"),
    *("is_scalar", "is_packed", "is_mixed", "is_unflushed"),
    *("uses_floats", "gives_float", "widens", "can_be_exact"),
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


def instructions() -> list[str]:
    return list(encodings())


def is_modifier(op: Op) -> bool:
    return op.is_builtin and op.name in MODIFIERS


def rows() -> list[str]:
    """An initialiser of `OpInfo` for each instruction."""
    return [_row(each) for each in encodings().values()]


def _row(form: Encoding) -> str:
    op, attributes = form.op, form.op.attributes
    floats = [form.packed == "float" or source.base == "float" for source in op.sources]
    spellings = [
        op.name,
        f"{op.name}_e64" if form.e64 else "",
        *(attributes.get(name, "") for name in ("addk", "mulk", "wave32")),
    ]
    e64 = form.e64 or range(NEVER, NEVER)
    fields = [
        " | ".join(_traits(form)) or 0,
        op.result.bits,
        len(op.sources),
        f"{{{', '.join(str(source.bits) for source in op.sources)}}}",
        *(sum(on << i for i, on in enumerate(mask)) for mask in (floats, form.signs)),
        *(form.generations.start, form.generations.stop, e64.start, e64.stop),
        *(form.opsel_since, attributes.get("k_since", 0)),
        f"Format::{form.format.upper()}",
        f"Op::{form.swapped or 'none'}",
        *(f"aco_opcode::{name}" if name else "no_opcode" for name in spellings),
    ]
    return f"{{{', '.join(map(str, fields))}}}"


def _traits(form: Encoding) -> list[str]:
    op, attributes = form.op, form.op.attributes
    # SDWA would pin a lane mask or a carry to VCC.
    sizes = {source.bits for source in op.sources}
    has_sdwa = not form.second and op.result.bits != 64 and sizes.isdisjoint({1, 64})
    values = (
        *("clamp" in attributes, "omod" in attributes, form.second, has_sdwa),
        *("one_scalar" in attributes, form.is_scalar, form.packed, form.mixed),
        *("unflushed" in attributes, op.is_float, op.result.base == "float"),
        *("widens" in attributes, can_refuse(op, "inexact")),
    )
    return [name for name, value in zip(TRAITS, values, strict=True) if value]
