"""Simple conditions on a rule's constants, the widest first.

None of them pins a constant to one value: that would be another rule, not a repair of this one.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from rewrite.lang.rules import Rule
from rewrite.lang.terms import Call, Var, walk
from rewrite.prove.verdict import Counterexample, Shown

# `{bits}` is the size of the rule's first operand, and `{mask}` is one less.
_INTEGER = (
    "ine(iand({0}, {mask}), 0)",
    "ilt(1, iabs({0}))",
    "ige({0}, 0)",
    "ilt(0, {0})",
    "ilt({0}, 0)",
    "ieq(iand({0}, 1), 1)",
    "ult({0}, {bits})",
    "ieq(bit_count({0}), 1)",
    "ilt(0, {0}) and ieq(bit_count({0}), 1)",
    "ieq(iand({0}, iadd({0}, 1)), 0)",
)
_INTEGER_PAIR = (
    "ult(iadd(iand({0}, {mask}), iand({1}, {mask})), {bits})",
    "uge({0}, {1})",
    "uge({1}, {0})",
    "ige({0}, {1})",
    "ige({1}, {0})",
    "ieq(iand({0}, {1}), 0)",
    "ieq(ior({0}, {1}), -1)",
    "ieq(iand({0}, {1}), {0})",
    "ieq(iand({0}, {1}), {1})",
    "ieq({0}, {1})",
)
# On a user's layer, where a shift need not wrap its count.
_OWN_INTEGER = (
    "{0} < {bits}",
    "ige({0}, 0)",
    "ilt(0, {0})",
    "ilt({0}, 0)",
    "({0} & 1) == 1",
    "bit_count({0}) == 1",
    "ilt(0, {0}) and bit_count({0}) == 1",
    "({0} & ({0} + 1)) == 0",
)
_OWN_INTEGER_PAIR = (
    "not iadd_wraps({0}, {1})",
    "not uadd_wraps({0}, {1})",
    "{0} < {bits} and {1} < {bits} - {0}",
    "{0} >= {1}",
    "{0} <= {1}",
    "ige({0}, {1})",
    "ige({1}, {0})",
    "({0} & {1}) == 0",
    "({0} | {1}) == -1",
    "({0} & {1}) == {0}",
    "({0} & {1}) == {1}",
    "{0} == {1}",
)
_FLOAT = (
    "feq({0}, {0})",
    "flt(fabs({0}), inf)",
    "fneu({0}, 0.0)",
    "flt(0.0, {0})",
    "flt({0}, 0.0)",
    "flt(0.0, {0}) and flt({0}, inf)",
)
_FLOAT_PAIR = ("fge({0}, {1})", "fge({1}, {0})", "flt({0}, {1})", "flt({1}, {0})")


class _Constant(NamedTuple):
    name: str
    is_float: bool
    sizes: frozenset[int]


def constant_conditions(
    example: Counterexample, rule: Rule, calls: list[Call]
) -> Iterator[tuple[str, str]]:
    """(topic, condition). Two conditions on one topic could leave a single value between them."""
    constants = _constants(rule)
    operands = (t.name for t in walk(calls[0]) if isinstance(t, Var) and not t.const)
    operand = next((name for name in operands if name[0] != "?"), None)
    is_builtin = calls[0].op.ir.is_builtin
    single, pair = (_INTEGER, _INTEGER_PAIR) if is_builtin else (_OWN_INTEGER, _OWN_INTEGER_PAIR)
    sizes = {sizing[form.pattern.size] for form in rule.forms for sizing in form.sizings}
    size = {"bits": str(example.bits), "mask": str(example.bits - 1)}
    if operand and len(sizes) > 1:
        size = {"bits": f"bits({operand})", "mask": f"isub(bits({operand}), 1)"}

    inputs = {shown.label: shown for shown in example.inputs}
    for name, is_float, own_sizes in constants:
        if not is_float and name in inputs and (value := _edge(inputs[name], own_sizes)):
            yield (
                f"{name} != {value}",
                f"ine({name}, {value})" if is_builtin else f"{name} != {value}",
            )
    for name, is_float, _ in constants:
        for template in _FLOAT if is_float else single:
            yield name, template.format(name, **size)
    for first, second in combinations(constants, 2):
        if first.is_float == second.is_float:
            for template in _FLOAT_PAIR if first.is_float else pair:
                yield (
                    f"{first.name},{second.name}",
                    template.format(first.name, second.name, **size),
                )


def _constants(rule: Rule) -> list[_Constant]:
    found: dict[str, _Constant] = {}
    for form in rule.forms:
        for call in (term for term in walk(form.pattern) if isinstance(term, Call)):
            for arg, type_ in zip(call.args, call.op.sources, strict=True):
                if isinstance(arg, Var) and arg.const and type_.base != "bool":
                    if type_.enumeration or arg.name[0] == "?":
                        continue
                    sizes = frozenset(sizing[arg.size] for sizing in form.sizings)
                    found.setdefault(arg.name, _Constant(arg.name, type_.base == "float", sizes))
    return [found[name] for name in sorted(found)]


def _edge(value: Shown, sizes: frozenset[int]) -> str:
    """How to write an integer at which arithmetic often breaks. Empty for any other."""
    digits = value.hex.split(",")[0].removeprefix("0x")
    number, bits = int(digits, 16), value.bits
    if number == 1 << (bits - 1) and sizes == {bits}:  # A literal would drop the other sizes.
        return f"0x{digits}"
    return {0: "0", 1: "1", (1 << bits) - 1: "-1"}.get(number, "")
