"""C++ that makes a table's conditions come out as a test needs them."""

from __future__ import annotations

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from rewrite.core.modes import Mode
from rewrite.emit.text import c_string

Params = Sequence[tuple[str, str]]  # the C type and name of each extra parameter of a pass

_PLACE = r"(\w+(?:->\w+)?)"
_COMPARISON = re.compile(rf"{_PLACE} ?(==|!=|<=|>=|<|>) ?(\d+)")
_MASK = re.compile(r"\(?(options->\w+) & \(?(\w+(?: \| \w+)*)\)?\)?(?: != 0| == (\w+))?")
_STAGE = re.compile(r"info->stage (==|!=) (\w+)")
_CONTROL = re.compile(r"nir_is_(denorm_preserve|rounding_mode_rtne)\(info->\w+, ?(\d+)\)")
_CONTROLS = {
    "ftz": "DENORM_FLUSH_TO_ZERO",
    "rtz": "ROUNDING_MODE_RTZ",
    "denorm_preserve": "DENORM_PRESERVE",
    "rounding_mode_rtne": "ROUNDING_MODE_RTE",
}
_TESTS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}


class NoTest(Exception):
    """Why a finding gets no test."""


def arguments(params: Params) -> list[str]:
    return [f"{'&' * ('*' in type_)}{name}" for type_, name in params]


def set_up(conditions: Mapping[str, bool], mode: Mode, params: Params) -> Iterator[str]:
    """Options and parameters start as zero. `conditions` are C, each with the value it needs."""
    for type_, name in params:
        yield f"{re.sub(r'const |[*]', '', type_).strip()} {name} = {{}};"
    pointers = {name for type_, name in params if "*" in type_}
    controls = [(name, bits) for name in ("ftz", "rtz") for bits in sorted(getattr(mode, name))]
    limits: dict[str, list[tuple[str, int, bool]]] = defaultdict(list)
    masks: dict[str, list[str]] = defaultdict(list)
    unsolved: dict[str, bool] = {}
    cleared = {
        flag
        for text, wanted in conditions.items()
        if not wanted and (found := _MASK.fullmatch(text)) and not found[3]
        for flag in found[2].split(" | ")
    }
    for text, wanted in conditions.items():
        if text in pointers and wanted:
            continue
        if re.fullmatch(_PLACE, text) and text not in pointers:
            limits[text].append(("!=", 0, wanted))
        elif found := _COMPARISON.fullmatch(text):
            limits[found[1]].append((found[2], int(found[3]), wanted))
        elif found := _CONTROL.fullmatch(text):
            controls += [(found[1], int(found[2]))] * wanted
        elif found := _STAGE.fullmatch(text):
            if wanted == (found[1] == "=="):
                yield f"b->shader->info.stage = {found[2]};"
        elif found := _MASK.fullmatch(text):
            free = [flag for flag in found[2].split(" | ") if flag not in cleared]
            masks[found[1]] += ([found[3]] if found[3] else free[:1]) * wanted
            unsolved |= {text: wanted} if found[3] or (wanted and not free) else {}
        elif any(re.search(rf"\b{re.escape(name)}\b", text) for _, name in params):
            raise NoTest(f"it needs `{text}` to be {str(wanted).lower()}")
        else:
            unsolved[text] = wanted

    for place, tests in limits.items():
        if value := _least(place, tests):
            yield f"{_in_test(place)} = {value};"
    for place, flags in masks.items():
        if flags:
            field = _in_test(place)
            yield f"{field} = decltype({field})({' | '.join(dict.fromkeys(flags))});"
    if controls:
        names = (f"FLOAT_CONTROLS_{_CONTROLS[name]}_FP{bits}" for name, bits in controls)
        yield f"b->shader->info.float_controls_execution_mode = {' | '.join(names)};"
    for text, wanted in unsolved.items():
        yield f"if ({'!' * wanted}({_in_test(text)}))"
        yield f"   GTEST_SKIP() << {c_string(f'Make {text} {str(wanted).lower()}.')};"


def _least(place: str, tests: list[tuple[str, int, bool]]) -> int:
    for value in sorted({0, *(number + step for _, number, _ in tests for step in (0, 1))}):
        if all(_TESTS[test](value, number) == wanted for test, number, wanted in tests):
            return value
    raise NoTest(f"no value of `{place}` gets past the earlier rules")


def _in_test(text: str) -> str:
    """A test holds the structures that a pass is given pointers to."""
    return re.sub(r"\binfo\.", "b->shader->info.", text.replace("->", "."))
