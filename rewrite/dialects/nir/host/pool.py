"""What the rules of one file share: code, literals, compiled guards and answers to facts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from rewrite.dialects.nir.host.facts import Answer, find_answer
from rewrite.emit import c_formulas
from rewrite.emit.text import comment
from rewrite.lang.literals import encode
from rewrite.lang.terms import Op
from rewrite.match.checks import Formula

_WIDTH = 72
_MODE_TESTS = {"ftz": "nir_is_denorm_flush_to_zero", "rtz": "nir_is_rounding_mode_rtz"}


def mode_test(name: str, size: str | int) -> str:
    return f"{_MODE_TESTS[name]}(m->float_mode, {size})"


def wrap_words(words: Iterable[object]) -> list[str]:
    """Lines for the inside of an initialiser."""
    lines = [""]
    for word in words:
        if len(lines[-1]) > _WIDTH:
            lines.append("")
        lines[-1] += f"{word}, "
    return [line.rstrip() for line in lines]


class Definition(NamedTuple):
    name: str
    lines: list[str]
    is_new: bool  # no earlier rule has the same


class Pool:
    def __init__(self) -> None:
        self.literals: dict[tuple[int, ...], int] = {(0, 0, 0): 0}
        self.functions: list[str] = []
        self.stack_depth = 1
        self.max_values = 1
        self.operand_counts: set[int] = set()
        self._names: dict[tuple[str, ...], str] = {}
        self._guards: dict[Formula, str] = {}
        self._values: dict[Formula, str] = {}
        self._answers: dict[Op, Answer] = {}

    def define(self, kind: str, lines: list[str]) -> Definition:
        """Rules that differ only in a size or an option often share their code."""
        key = (kind, *lines)
        is_new = key not in self._names
        return Definition(
            self._names.setdefault(key, f"rw_{kind}{len(self._names)}"), lines, is_new
        )

    def literal(self, value: int | float) -> int:
        """Its index in `rw_literals`."""
        bits = tuple(encode(value, size) for size in (16, 32, 64))
        return self.literals.setdefault(bits, len(self.literals))

    def answer(self, op: Op) -> Answer:
        if op not in self._answers:
            self._answers[op] = find_answer(op)
        return self._answers[op]

    def guard(self, formula: Formula) -> str:
        """The name of `bool f(m, sizes..., constants...)`, which tests every lane."""
        if formula not in self._guards:
            name = self._guards[formula] = f"rw_guard{len(self._guards)}"
            self.functions += [_one_lane(formula, name), _all_lanes(formula, name)]
        return self._guards[formula]

    def value(self, formula: Formula) -> str:
        """The name of `uint64_t *f(m, sizes..., constants..., lanes, first, count)`.

        It computes `count` of the lanes, from `first` on, and returns `lanes`.
        """
        if formula not in self._values:
            name = self._values[formula] = f"rw_computed{len(self._values)}"
            self.functions += [_one_lane(formula, name), _each_lane(formula, name)]
        return self._values[formula]


def _one_lane(formula: Formula, name: str) -> str:
    return f"// {comment(formula.text)}\n{c_formulas.formula_function(formula, f'{name}_lane')}"


def _signature(formula: Formula, name: str) -> tuple[str, list[str], str]:
    """The parameters that all its functions have, its constants, and its call for lane `i`."""
    sizes = [f"size{i}" for i in range(len(formula.cases[0][0]))]
    constants = [f"c{i}" for i in range(formula.constants)]
    parameters = ["UNUSED const rw_matcher *m", *(f"unsigned {x}" for x in sizes + constants)]
    arguments = [
        *sizes,
        *(mode_test(*mode) for mode in formula.modes),
        *(f"rw_constant({constant}_lanes, i)" for constant in constants),
    ]
    return ", ".join(parameters), constants, f"{name}_lane({', '.join(arguments)})"


def _load(constant: str) -> str:
    return f"   rw_value {constant}_lanes = rw_distinct_lanes(m, {constant});\n"


def _all_lanes(formula: Formula, name: str) -> str:
    parameters, constants, call = _signature(formula, name)
    loads = "".join(f"{_load(c)}   count = MAX2(count, {c}_lanes.count);\n" for c in constants)
    return f"""\
RW_SHARED bool
{name}({parameters})
{{
   unsigned count = 1;
{loads}   for (unsigned i = 0; i < count; i++) {{
      if (!{call})
         return false;
   }}
   return true;
}}
"""


def _each_lane(formula: Formula, name: str) -> str:
    parameters, constants, call = _signature(formula, name)
    return f"""\
RW_SHARED uint64_t *
{name}({parameters}, uint64_t *lanes, unsigned first, unsigned count)
{{
{"".join(map(_load, constants))}   for (unsigned i = 0; i < count; i++)
      lanes[first + i] = {call};
   return lanes;
}}
"""
