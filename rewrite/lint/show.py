"""Programs and values in a finding, as a rule would write them."""

from __future__ import annotations

from collections.abc import Iterable

from rewrite.core import display
from rewrite.lang.guards import LICENCES
from rewrite.lang.terms import swizzle_text
from rewrite.lint.program import Switch, Value, whole

_LONGEST = 160


def value_text(value: Value) -> str:
    """Cut short if it is long: as a tree, a program can be exponentially large."""
    room = _LONGEST

    def text(value: Value, is_float: bool) -> str:
        nonlocal room
        definition = value.definition
        if definition.constant:
            lanes = definition.constant[: 1 if len(set(definition.constant)) == 1 else None]
            return display.value_text(lanes, definition.bits, "float" if is_float else "int")
        result = definition.name
        if op := definition.op:
            room -= len(op.name) + 4
            if room < 0:
                return "..."
            pairs = zip(definition.operands, op.sources, strict=True)
            args = ", ".join(text(operand, source.base == "float") for operand, source in pairs)
            flags = sorted(definition.flags - set(LICENCES))
            flags += [f"omod={definition.omod}"] * (definition.omod != 1.0)
            size = f"@{definition.bits}" if definition.bits != 32 and not op.result.bits else ""
            head = op.name + size + (f"[{', '.join(flags)}]" if flags else "")
            result = {"neg": f"-{args}", "abs": f"|{args}|"}.get(head, f"{head}({args})")
        if value != whole(definition):
            result += "." + swizzle_text(value.lanes)
        return result

    return text(value, False)


def switches_text(switches: Iterable[Switch]) -> str:
    words = []
    for kind, name, *values in switches:
        if kind == "fact":
            words.append(
                f"{name}({', '.join(value_text(v) for v in values if isinstance(v, Value))})"
            )
        elif kind == "shared":
            words.append("another use of an inner result")
        else:
            words.append(
                {"option": f"option.{name}", "flag": f"{name}"}.get(str(kind), f"{kind}{name}")
            )
    return ", ".join(sorted(set(words)))
