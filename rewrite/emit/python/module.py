"""Gathers the parts of a generated module for `templates/python.mako`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from rewrite.core import formats, primitives, softfloat
from rewrite.emit import protocol
from rewrite.emit.python import guards, runtime, spelling
from rewrite.emit.python.borrow import borrow
from rewrite.emit.python.spelling import Speller, string, tuple_of
from rewrite.emit.python.tree import TreeCode
from rewrite.emit.text import comment, identifier, quote, render_template
from rewrite.lang import literals
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Var, walk
from rewrite.match.checks import IsKind
from rewrite.match.plan import Check, Entry, Load, Pick, Plan, needed_steps
from rewrite.match.planner import deep_recursion, make_plans, plan_of

# Guards compute floats with the evaluator's own code, so the two cannot drift apart.
LENDERS = (protocol, literals, formats, softfloat, primitives, runtime)


@dataclass(frozen=True)
class EntryCode:
    function: str
    label: str  # as a string literal
    quote: list[str]
    lines: list[str]


@dataclass(frozen=True)
class PlanCode:
    name: str
    key: str  # what the module's tables know it by, as a literal
    title: str
    tree: TreeCode
    entries: list[EntryCode]


class Module:
    def __init__(self, rules: Sequence[Rule], explain: bool | Collection[str]) -> None:
        self.speller = Speller()
        self._names: set[str] = set()
        layers = sorted({layer for rule in rules for layer in rule.layers})
        plans = [plan for layer in layers for plan in make_plans(rules, layer)]
        explained: dict[str, list[Entry]] = defaultdict(list)
        for entry in (entry for plan in plans for entry in plan.entries):
            if explain is True or (explain and entry.label in explain):
                explained[entry.label].append(entry)
        with deep_recursion():
            self._passes = [self._pass(plan) for plan in plans]
            self._explainers = [self._explainer(*item) for item in explained.items()]
        self._explains = bool(explain)

    def source(self) -> str:
        formulas = [guards.function(called, it) for it, called in self.speller.formulas.items()]
        wanted = {"Backend", "_candidates", *self.speller.helpers}
        wanted.update(*map(guards.names_used, formulas))
        imports, definitions = borrow(wanted, LENDERS)
        return render_template(
            "python.mako",
            imports=imports,
            definitions=definitions + formulas,
            passes=self._passes,
            explains=self._explains,
            explainers=self._explainers,
        )

    def _unique(self, text: str) -> str:
        name = identifier(text).lower()
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def _pass(self, plan: Plan) -> PlanCode:
        name = self._unique(f"{plan.layer}_{plan.pass_name}")
        key = tuple_of([string(plan.layer), string(plan.pass_name)])
        title = comment(f"Pass {plan.pass_name} on {plan.layer}")
        entries = [self._entry(name, entry, self._firing(entry)) for entry in plan.entries]
        return PlanCode(
            name, key, title, TreeCode(plan.tree, f"_tree_{name}", self.speller), entries
        )

    def _explainer(self, label: str, entries: list[Entry]) -> PlanCode:
        name = self._unique(f"why_{label}")
        plan = plan_of("", "", [_opcodes_only(entry, n) for n, entry in enumerate(entries)])
        tree = TreeCode(plan.tree, f"_tree_{name}", self.speller)
        code = [self._entry(name, entry, self._explaining(entry)) for entry in plan.entries]
        return PlanCode(name, string(label), comment(f"Near misses of {label}"), tree, code)

    def _entry(self, prefix: str, entry: Entry, lines: Iterator[str]) -> EntryCode:
        name = f"_{identifier(entry.rule.name)}" if entry.rule.name else ""
        function = f"_rule_{prefix}_{entry.number}{name}"
        return EntryCode(function, string(entry.label), quote(entry.rule), list(lines))

    def _firing(self, entry: Entry) -> Iterator[str]:
        yield from self._steps(entry, needed_steps(entry), explain=False)
        names = spelling.local_names(entry)
        used = {term.name for term in walk(entry.form.replacement) if isinstance(term, Var)}
        if bound := [name for name in entry.variables if name in used]:
            values = ", ".join(entry.variables[name].name for name in bound)
            yield f"{', '.join(names[name] for name in bound)} = {values}"
        yield f"new = {self.speller.replacement(entry, names)}"
        yield f"return ir.replace(x, new, {tuple_of([place.name for place in entry.matched])})"

    def _explaining(self, entry: Entry) -> Iterator[str]:
        yield from self._steps(entry, needed_steps(entry), explain=True)
        yield "return None"

    def _steps(
        self, entry: Entry, steps: list[Load | Pick | Check], explain: bool
    ) -> Iterator[str]:
        swapped = {s.place.parent for s in steps if isinstance(s, Load) and s.place.swapped}
        for index, bit in enumerate(entry.order):
            if bit.place in swapped:
                shift = f" >> {index}" if index else ""
                yield f"{bit.place.swap} = {'~' * bit.inverted}order{shift} & 1"
        passed = 0
        for step in steps:
            if isinstance(step, Load):
                yield spelling.load(step.place)
            elif isinstance(step, Pick):
                opcode = f"ir.opcode(ir.operand({step.place.name}, 0))"
                yield f"{step.place.swap} = 0 if {opcode} == {spelling.kind_name(step.kind)} else 1"
            else:
                yield f"if {self.speller.test(step.test, negate=True)}:"
                yield f"    return {passed}, {string(step.text)}" if explain else "    return False"
                passed += 1


def _opcodes_only(entry: Entry, number: int) -> Entry:
    """The entry with a tree that finds its instructions and tests nothing else."""
    last = max(
        index
        for index, step in enumerate(entry.steps)
        if isinstance(step, Check) and isinstance(step.test, IsKind) and step.test.kind
    )
    rest = [replace(s, in_tree=False) if isinstance(s, Check) else s for s in entry.steps]
    return replace(entry, number=number, steps=(*entry.steps[: last + 1], *rest[last + 1 :]))
