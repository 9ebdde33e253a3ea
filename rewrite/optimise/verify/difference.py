"""Inputs on which two sides differ, put into words."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from rewrite.core.evaluate import DEFAULT_GENERATION, run_scalar
from rewrite.core.graph import Node, ordered
from rewrite.core.lower import GENERATION, READING, Value
from rewrite.lang.literals import as_float
from rewrite.optimise.verify.samples import Inputs

_MAX_INPUTS = 8


def settle(inputs: Inputs, gfx: int | None) -> Inputs:
    """Adds the generation and the other hardware inputs, with the evaluator's defaults."""
    for name in inputs:
        if name == GENERATION or name.startswith(READING):
            value = (gfx or DEFAULT_GENERATION) if name == GENERATION else 0
            inputs[name] = np.array([value], np.uint64)
    return inputs


def explain(
    old: Value, new: Value, inputs: Inputs, sample: int, names: Mapping[str, str]
) -> list[str]:
    """One line for each input in `names`, then one for each side."""
    given = {name: int(column[sample % len(column)]) for name, column in inputs.items()}
    values = run_scalar((*old.nodes, *new.nodes), given)
    nodes = ordered((*old.nodes, *new.nodes))
    floats = {node.args[0] for node in nodes if node.op == "to_float"}
    shown = [node for node in nodes if node.op == "input" and node.detail in names]
    lines = [
        f"{names[str(node.detail)]} = {_text(node, values[node], node in floats)}"
        for node in shown[:_MAX_INPUTS]
    ]
    if len(shown) > _MAX_INPUTS:
        lines.append(f"and {len(shown) - _MAX_INPUTS} more inputs")
    is_float = old.node.is_float or new.node.is_float
    for side, (node, undefined) in (("before", old.nodes), ("after ", new.nodes)):
        text = "undefined" if values[undefined] else _text(node, values[node], is_float)
        lines.append(f"{side} = {text}")
    return lines


def name_text(name: object) -> str:
    """Layers name an input with a string, or with a string and a lane."""
    if isinstance(name, tuple) and len(name) == 2:
        return f"{name[0]}, lane {name[1]}" if name[1] else str(name[0])
    return str(name)


def _text(node: Node, value: int, is_float: bool) -> str:
    if node.bits == 1:
        return "true" if value else "false"
    number = float(f"{as_float(value, node.bits):.9g}") if is_float else value
    return f"{number} (0x{value:0{node.bits // 4}x})"
