"""Repaired rules that are proved, but that nobody would want."""

from __future__ import annotations

from collections.abc import Collection

from rewrite.core.modes import IEEE
from rewrite.lang import guards as g
from rewrite.lang.rules import Form, Rule
from rewrite.lang.show import term_text
from rewrite.lang.terms import Var, instructions, walk
from rewrite.repair.changes import Change
from rewrite.solve import tactics
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, cases
from rewrite.spec.modes import in_mode

_SECONDS = 0.1  # to show that a constant has one value left; after that, it is taken to have more


def is_pointless(rule: Rule, changes: Collection[Change]) -> bool:
    names = {name for c in changes if c.is_on_constants for name in c.topic[1:].split(",")}
    constants = {name.partition(" ")[0] for name in names}
    own = [form for form in rule.forms if not form.ir.is_builtin and form.sizings]
    if constants and any(map(_has_one_bit_constant, rule.forms)):
        return True
    return any(_is_idle(form) or any(_pins(form, name) for name in constants) for form in own)


def _has_one_bit_constant(form: Form) -> bool:
    """Any condition on it leaves it one value."""
    constants = (term for term in walk(form.pattern) if isinstance(term, Var) and term.const)
    return any(all(sizing[term.size] == 1 for sizing in form.sizings) for term in constants)


def _is_idle(form: Form) -> bool:
    """It builds what it matched, with no new flag, and so does nothing or fires for ever."""
    old, new = (term_text(side, lambda _: []) for side in (form.pattern, form.replacement))
    required = g.conjuncts(form.guard)
    pairs = zip(instructions(form.pattern), instructions(form.replacement), strict=True)
    return old == new and all(
        g.Flag(matched, name) in required
        for matched, built in pairs
        for name in built.op.flags
        if name in built.flags
    )


def _pins(form: Form, constant: str) -> bool:
    """At the widest sizes, the guard and the pattern leave the constant just one value."""
    sizing = max(form.sizings, key=sum)
    case = next(cases(form, in_mode(form.guard, sizing, IEEE)), None)
    if case is None:
        return False
    graph = NormalGraph()
    claim = Claim(graph, Instance(form, sizing, IEEE, case))
    goal, node = claim.has_value()[None], claim.variables[constant][0].node
    point = Search(graph, goal, Budget(_SECONDS)).run(tactics.FULL).point
    if point is None:
        return False
    is_first = graph.apply("ieq", 1, node, graph.const(point.get(str(node.detail), 0), node.bits))
    another = graph.all(goal, graph.negate(is_first))
    return Search(graph, another, Budget(_SECONDS)).run(tactics.FULL).unsat
