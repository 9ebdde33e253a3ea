"""Programs and values in a finding, as a rule would write them."""

from __future__ import annotations

from collections.abc import Iterable

from rewrite.core import display
from rewrite.lang.terms import Type, swizzle_text
from rewrite.lint.program import Switch, Value, is_implicit

_LONGEST = 160


def value_text(value: Value) -> str:
    """Cut short if it is long: as a tree, a program can be exponentially large."""
    room = _LONGEST

    def text(value: Value, type_: Type | None) -> str:
        nonlocal room
        definition = value.definition
        if definition.constant:
            lanes = definition.constant[: 1 if len(set(definition.constant)) == 1 else None]
            base = "float" if type_ and type_.base == "float" else "int"
            names = type_.enumeration if type_ else None
            return display.value_text(lanes, definition.bits, base, enumeration=names)
        result = definition.name
        if op := definition.op:
            room -= len(op.name) + 4
            if room < 0:
                return "..."
            args = ", ".join(map(text, definition.operands, op.sources))
            flags = sorted(flag for flag in definition.flags if not is_implicit(op, flag))
            size = f"@{definition.bits}" if definition.bits != 32 and not op.result.bits else ""
            name, dot, picked = op.name.partition(".")
            head = name + size + (f"[{', '.join(flags)}]" if flags else "")
            signs = {"neg": f"-{args}", "abs": f"|{args}|"} if "modifier" in op.attributes else {}
            result = signs.get(head, f"{head}({args}){dot}{picked}")
        if value != definition.whole:
            result += "." + swizzle_text(value.lanes)
        return result

    return text(value, None)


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
