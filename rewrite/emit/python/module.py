"""Gathers the parts of a generated module for `templates/python.mako`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count

from rewrite.core import formats, primitives, softfloat
from rewrite.emit import protocol
from rewrite.emit.python import runtime
from rewrite.emit.python.embed_source import embed_source
from rewrite.emit.python.emitter import PythonEmitter
from rewrite.emit.python.printer import PythonPrinter, string
from rewrite.emit.text import identifier, quote, render_template
from rewrite.lang import literals
from rewrite.lang.rules import Rule
from rewrite.match import code
from rewrite.match.checks import IsKind
from rewrite.match.emitter import RULE_PARAMETERS
from rewrite.match.plan import Check, Entry, Plan
from rewrite.match.planner import deep_recursion, layers_of, make_plans, plan_of

# Guards compute floats with the evaluator's own code, so the two cannot drift apart.
_EMBEDDED = (protocol, literals, formats, softfloat, primitives, runtime)
_COMMENT = re.compile(r"(?m)^#.*")
_READ = re.compile(r"(?<![\w.\"])[A-Za-z_]\w*(?=[(\[.])")


@dataclass(frozen=True)
class Tables:
    name: str
    key: str  # what the module knows them by, as a literal
    trees: dict[str, str]  # for each opcode, as a literal, its function
    entries: list[tuple[str, str]]  # likewise for each label


def printed(functions: Sequence[code.Function], *names: str) -> tuple[list[str], list[str]]:
    """The imports and the definitions of a module with these functions, and these of ours."""
    texts = list(map(PythonPrinter().function, functions))
    read = _READ.findall(_COMMENT.sub("", "\n".join(texts)))
    imports, definitions = embed_source({*names, *read}, _EMBEDDED)
    return imports, definitions + texts


class Module:
    def __init__(self, rules: Sequence[Rule], explain: bool | Collection[str]) -> None:
        self.emitter = PythonEmitter()
        self._names: set[str] = set()
        plans = [plan for layer in layers_of(rules) for plan in make_plans(rules, layer)]
        explained: dict[str, list[Entry]] = defaultdict(list)
        for entry in (entry for plan in plans for entry in plan.entries):
            if explain is True or (explain and entry.label in explain):
                explained[entry.label].append(entry)
        with deep_recursion():
            self._passes = [self._pass(plan) for plan in plans]
            self._explainers = [self._explainer(*item) for item in explained.items()]
        self._explains = bool(explain)

    def source(self) -> str:
        with deep_recursion():
            imports, definitions = printed(self.emitter.functions, "Backend", "_candidates")
        return render_template(
            "python.mako",
            imports=imports,
            definitions=definitions,
            passes=self._passes,
            explains=self._explains,
            explainers=self._explainers,
        )

    def _pass(self, plan: Plan) -> Tables:
        def rule(entry: Entry) -> str:
            return self.emitter.rule(entry, f"rule_{identifier(entry.label)}", quote(entry.rule))

        key = f"({string(plan.layer)}, {string(plan.pass_name)})"
        return self._tables(f"{plan.layer}_{plan.pass_name}", key, plan, rule)

    def _explainer(self, label: str, entries: list[Entry]) -> Tables:
        def why(entry: Entry) -> str:
            """It returns how many tests pass and the one that fails, or None."""
            passed = count()
            steps = self.emitter.steps(
                entry, lambda check: code.Name(f"{next(passed)}, {string(check.text)}")
            )
            body = [*steps, code.Return(code.Name("None"))]
            return self.emitter.define("why", RULE_PARAMETERS, "", body, quote(entry.rule))

        plan = plan_of("", "", [_opcodes_only(entry, n) for n, entry in enumerate(entries)])
        return self._tables(f"why_{label}", string(label), plan, why)

    def _tables(self, title: str, key: str, plan: Plan, rule: Callable[[Entry], str]) -> Tables:
        name = identifier(title).lower()
        while (
            name in self._names or any(hasattr(m, name) for m in _EMBEDDED) or name == "near_miss"
        ):
            name += "_"
        self._names.add(name)
        trees = self.emitter.trees(plan.tree, lambda op: f"find_{identifier(op.name)}")
        entries = [(string(entry.label), rule(entry)) for entry in plan.entries]
        by_opcode = {string(self.emitter.kind(op).name): tree for op, tree in trees.items()}
        return Tables(name, key, by_opcode, entries)


def _opcodes_only(entry: Entry, number: int) -> Entry:
    """The entry with a tree that finds its instructions and tests nothing else."""
    last = max(
        index
        for index, step in enumerate(entry.steps)
        if isinstance(step, Check) and isinstance(step.test, IsKind) and step.test.kind
    )
    rest = [replace(s, in_tree=False) if isinstance(s, Check) else s for s in entry.steps]
    return replace(entry, number=number, steps=(*entry.steps[: last + 1], *rest[last + 1 :]))
