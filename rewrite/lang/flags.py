"""What may stand in square brackets on an instruction: flags, licences and output modifiers."""

from __future__ import annotations

from rewrite.errors import did_you_mean
from rewrite.lang import syntax as s
from rewrite.lang.builder import Part, TermBuilder
from rewrite.lang.guards import LICENCES, RELAXATIONS
from rewrite.lang.layers import Modifier
from rewrite.lang.terms import Call, Op

# On the built-in layers.
_NO_WRAP = ("nuw", "nsw")
_NEW_FLAGS = ("exact", "preserve_sz", "preserve_inf", "preserve_nan", *_NO_WRAP)
_ROUNDING_FLAGS = ("rne", "rtz", "ru", "rd", "odd", "early", "always")
_FLUSH_EARLY = ("ieee_add", "ieee_mul", "ieee_fma", "ieee_convert")


def modifiers(builder: TermBuilder) -> dict[str, Modifier]:
    return builder.scope.declared(Modifier, builder.layer)


def testable(builder: TermBuilder) -> list[str]:
    """The names that a pattern or a guard can ask about."""
    layer = builder.layer
    if layer.is_builtin:
        return [*LICENCES, *_NO_WRAP, *modifiers(builder)]
    ops = (op for op in builder.scope.ops.values() if op.layer == layer.name)
    return [*dict.fromkeys(name for op in ops for name in op.flags), *modifiers(builder)]


def carries(op: Op, name: str) -> bool:
    """Whether an instruction with the opcode can have the flag, licence or modifier."""
    if op.ir.is_builtin:
        return op.is_float if name in LICENCES else name in op.attributes
    return name in op.flags or any(modifier.name == name for modifier in op.modifiers)


def check_carries(builder: TermBuilder, call: Call, attribute: s.Attribute) -> None:
    name, op, layer = attribute.name, call.op, builder.layer
    if layer.is_builtin and (op.layer == layer.lowers or name in LICENCES):
        return  # It is checked on the opcodes that stand for this one, or it says nothing.
    if name in testable(builder) and not carries(op, name):
        builder.complain(f"`{op.name}` has no `{name}`", attribute.span)


def setting(builder: TermBuilder, modifier: Modifier, attribute: s.Attribute) -> str:
    """The flag that `name=value` stands for. Empty for the value that means "not set"."""
    for value, flag in zip(modifier.values, ("", *modifier.flags), strict=True):
        if attribute.value in (value, value.removesuffix(".0")):
            return flag
    *most, last = (f"`{flag}`" for flag in sorted(modifier.flags))
    hint = f"write {', '.join(most)}{' or ' * bool(most)}{last}; "
    hint += f"`{modifier.name}={modifier.values[0]}` is none"
    builder.complain(f"this is not a value that `{modifier.name}` has", attribute.span, hint)
    return ""


def set_all(builder: TermBuilder, call: Call, attributes: tuple[s.Attribute, ...]) -> None:
    """On an instruction of a replacement or of a definition."""
    known = modifiers(builder)
    if builder.part is not Part.REPLACEMENT:
        allowed = [*_ROUNDING_FLAGS, *known]
    elif builder.layer.is_builtin:
        allowed = [*_NEW_FLAGS, *known]
    else:  # No proof says how far a new instruction may stray from its rounded value.
        allowed = [name for name in testable(builder) if name not in RELAXATIONS]
    for attribute in attributes:
        name = attribute.name
        if name in known and known[name].values:
            call.flags -= {*known[name].flags}
            call.flags |= {setting(builder, known[name], attribute)} - {""}
        elif name in allowed and not attribute.value:
            call.flags |= {name}
            is_direction = builder.part is not Part.REPLACEMENT and name not in known
            if is_direction and not _heeds(call.op, name):
                hint = "directions go on primitives, as in `ieee_add[rtz]`; `always` on `flush`"
                builder.complain(f"`{call.op.name}` cannot take `{name}`", attribute.span, hint)
        else:
            hint = did_you_mean(name, allowed) or f"the flags are {', '.join(allowed) or 'none'}"
            message = f"`{name}` cannot be set in a {builder.part.value}"
            builder.complain(message, attribute.span, hint)
            continue
        check_carries(builder, call, attribute)
    if "odd" in call.flags and len(call.flags.intersection(_ROUNDING_FLAGS)) > 1:
        builder.complain("`odd` goes with no other way to round", call.span)


def _heeds(op: Op, flag: str) -> bool:
    if flag in ("always", "early"):
        return op.is_builtin and op.name in (_FLUSH_EARLY if flag == "early" else ("flush",))
    return "rounds" in op.attributes
