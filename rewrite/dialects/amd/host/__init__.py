"""The ACO target: one C++ file with passes over `aco::Program`.

The runtime in `runtime/` is the twin of `engine`. The two must accept and refuse
the same rewrites, which `tests/dialects/amd/host` checks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from rewrite.dialects.amd.host import opcodes
from rewrite.dialects.amd.host.passes import PassCode
from rewrite.dialects.amd.host.spelling import Speller
from rewrite.dialects.amd.obstacles import only_folded
from rewrite.dialects.templates import render_file
from rewrite.emit.text import identifier, is_c_name
from rewrite.errors import error
from rewrite.lang.rules import Rule
from rewrite.match.planner import deep_recursion, make_plans

_USUAL_PASSES = ("main", "late")
# The file uses these names inside `namespace aco`.
_OWN_NAMES = ("rw", "std", "Program", "Instruction")


def render(rules: Sequence[Rule], name: str) -> str:
    """`aco::NAME` runs the passes `main` and `late`, and `aco::NAME_PASS` runs one pass."""
    speller = Speller()
    with deep_recursion():
        passes = [PassCode(plan, n, speller) for n, plan in enumerate(make_plans(rules, "vop3"))]
    by_name = {code.plan.pass_name: code for code in passes}
    functions = {name: [by_name[each] for each in _USUAL_PASSES if each in by_name]}
    for pass_name, code in by_name.items():
        function = f"{name}_{identifier(pass_name)}"
        if functions.setdefault(function, [code]) != [code] or function == f"{name}_knows":
            raise error(f"two functions would be called `{function}`", hint="rename the pass")
    for function in functions:
        if function in _OWN_NAMES or not is_c_name(function):
            raise error(
                f"`{function}` cannot name a C++ function here", hint="choose one with --name"
            )
    return render_file(
        Path(__file__).parent,
        name=name,
        opcodes=opcodes,
        speller=speller,
        passes=passes,
        functions=functions,
    )


def warnings(rules: Sequence[Rule]) -> Iterator[str]:
    """Where the pass does less than the rules say."""
    for rule in rules:
        calls = (call for form in rule.forms if form.layer == "vop3" for call in only_folded(form))
        if call := next(calls, None):
            yield (
                f"{rule.span}: ACO has no instruction `{call.op.name}`, "
                "so the rule fires only where its operands are constants"
            )
