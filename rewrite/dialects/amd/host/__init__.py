"""The ACO target: one C++ file with passes over `aco::Program`.

The runtime in `runtime/` does in C++ what `engine` does in Python. The two must accept and refuse
the same rewrites, which `tests/dialects/amd/host` checks.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rewrite.check.reach import malformed
from rewrite.dialects.amd.encoding import declared_among, encoding, instruction_of
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.dialects.amd.host import opcodes
from rewrite.dialects.amd.host.emitter import AcoEmitter
from rewrite.dialects.amd.host.printer import AcoPrinter
from rewrite.dialects.amd.obstacles import only_folded
from rewrite.dialects.templates import render_file
from rewrite.emit.text import identifier, is_c_name
from rewrite.errors import error
from rewrite.lang.rules import Rule, Scope
from rewrite.lang.terms import Call, Op, Swizzle, walk
from rewrite.match.meanings import declared_instructions
from rewrite.match.plan import Entry, Plan
from rewrite.match.planner import deep_recursion, make_plans

_USUAL_PASSES = ("main", "late")
# The file uses these names inside `namespace aco`.
_OWN_NAMES = ("rw", "std", "Program", "Instruction")


class _Pass(NamedTuple):
    namespace: str
    rules: list[tuple[str, int, str]]  # each entry's label, generations and function
    trees: dict[Op, str]


def render(rules: Sequence[Rule], name: str, scopes: Iterable[Scope] = ()) -> str:
    """`aco::NAME` runs the passes `main` and `late`, and `aco::NAME_PASS` runs one pass."""
    emitter, printer = AcoEmitter(), AcoPrinter()
    with deep_recursion():
        plans = enumerate(make_plans(rules, "vop3"))
        by_name = {plan.pass_name: _pass(plan, number, emitter) for number, plan in plans}
        definitions = [*map(printer.function, emitter.functions)]
    nodes = [node for formula in emitter.formulas for _, node in formula.cases]
    nodes += [node for each in emitter.folders.names for node in each]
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
        table=opcodes.Table(declared_among(_opcodes(rules)), declared_instructions(scopes)),
        emitter=emitter,
        prelude=printer.prelude(nodes),
        definitions=definitions,
        passes=by_name.values(),
        functions=functions,
    )


def _opcodes(rules: Sequence[Rule]) -> Iterator[Op]:
    forms = (form for rule in rules for form in rule.forms if form.layer == "vop3")
    terms = (term for form in forms for term in (*walk(form.pattern), *walk(form.replacement)))
    return (term.op for term in terms if isinstance(term, Call))


def _pass(plan: Plan, number: int, emitter: AcoEmitter) -> _Pass:
    rules = []
    for entry in plan.entries:
        _require_instructions(entry)
        rules.append((entry.label, _generations(entry), emitter.entry(entry)))
    trees = emitter.trees(plan.tree, lambda op: f"find_{identifier(op.name)}")
    return _Pass(f"pass_{number}_{identifier(plan.pass_name)}", rules, trees)


def _generations(entry: Entry) -> int:
    """A bit for each generation that has the replacement's outermost opcode."""
    new = entry.form.replacement
    form = encoding(new.op) if isinstance(new, Call) else None
    return sum(1 << n for n, gfx in enumerate(GENERATIONS) if not form or gfx in form.generations)


def _require_instructions(entry: Entry) -> None:
    form = entry.form
    for term in (*walk(form.pattern), *walk(form.replacement)):
        if term.lanes or isinstance(term, Swizzle):
            raise error("ACO's instructions have no vectors or swizzles", term.span)
    if reason := malformed(form):
        raise error(f"`{entry.label}` cannot be built: {reason}", entry.rule.span)
    for term in walk(form.pattern):
        if isinstance(term, Call) and not (instruction_of(term.op) or opcodes.is_modifier(term.op)):
            hint = "if it has, give its declaration a `format`"
            raise error(f"ACO has no instruction `{term.op.name}`", term.span, hint)


def warnings(rules: Sequence[Rule]) -> Iterator[str]:
    """Where the pass does less than the rules say."""
    for rule in rules:
        calls = (call for form in rule.forms if form.layer == "vop3" for call in only_folded(form))
        if call := next(calls, None):
            yield (
                f"{rule.span}: ACO has no instruction `{call.op.name}`, "
                "so the rule fires only where its operands are constants"
            )
