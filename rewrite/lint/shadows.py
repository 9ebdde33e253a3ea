"""Rules that never fire, because earlier rules of their pass match wherever they do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rewrite.core.lower import Lowering, NoMeaning
from rewrite.core.modes import Mode
from rewrite.lang.rules import MODES, Form, Rule
from rewrite.lint.conditions import Situation
from rewrite.lint.findings import Finding, names
from rewrite.lint.rivals import Rival, Rivals, is_fallback
from rewrite.lint.subsume import Embedding, embeddings, shape
from rewrite.solve import tactics
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph

_MOST_EMBEDDINGS = 64
_SECONDS = 0.5  # for the solver to compare guards; after that, nothing is reported


class _Cover(NamedTuple):
    """One way in which an earlier rule's pattern fits a form's."""

    rule: Rule
    form: Form
    embedding: Embedding


_Covers = dict[Form, list[_Cover]]


def shadows(rules: Sequence[Rule]) -> Iterator[Finding]:
    earlier: dict[tuple[str, str], Rivals] = defaultdict(Rivals)
    for rule in rules:
        forms = [form for form in rule.forms if form.sizings]
        rivals = {form: earlier[rule.pass_name, form.layer] for form in forms}
        covers = {form: _covers(form, rivals[form].of(form)) for form in forms}
        if forms and _always_covered(covers):
            # A rule that no guard lets fire is the prover's finding, not ours.
            if culprits := _fewest(covers):
                yield _finding(rule, culprits, covers)
        else:
            for form in forms:
                rivals[form].add(rule, form)


def _covers(form: Form, rivals: Sequence[Rival]) -> list[_Cover]:
    return [
        _Cover(rule, rival, embedding)
        for _, rule, rival in rivals
        for embedding in islice(embeddings(rival.pattern, form.pattern), _MOST_EMBEDDINGS)
        if not is_fallback(form, rival)
    ]


def _always_covered(covers: _Covers) -> bool:
    try:
        return all(covers.values()) and all(_covered(*item) for item in covers.items())
    except NoMeaning:
        return False


def _covered(form: Form, covers: list[_Cover]) -> bool:
    graph = NormalGraph()
    for sizing in form.sizings:
        for mode in MODES if form.ir.has_modes else MODES[:1]:
            lowering = Lowering(graph, Mode.parse(mode))
            here = Situation(form, sizing, lowering)
            caught = graph.any(*(here.fires(cover.form, cover.embedding) for cover in covers))
            escapes = graph.all(here.own_guard, graph.negate(caught))
            search = Search(graph, escapes, Budget(_SECONDS))
            if not search.run((*tactics.CHEAP, *tactics.FULL)).unsat:
                return False
            if not lowering.consulted:
                break
    return True


def _fewest(covers: _Covers) -> list[Rule]:
    """The first rule that does it alone, or else rules of which none can be spared."""

    def suffice(rules: list[Rule]) -> bool:
        return all(_covered(f, [c for c in each if c.rule in rules]) for f, each in covers.items())

    if suffice([]):
        return []
    rules = list(dict.fromkeys(cover.rule for each in covers.values() for cover in each))
    if alone := next((rule for rule in rules if suffice([rule])), None):
        return [alone]
    for rule in rules[::-1]:
        if suffice(rest := [other for other in rules if other is not rule]):
            rules = rest
    return rules


def _finding(rule: Rule, culprits: list[Rule], covers: _Covers) -> Finding:
    involved = (rule, *culprits)
    if len(culprits) == 1 and _is_duplicate(rule, culprits[0], covers):
        return Finding(
            "duplicate", f"`{rule.label}` repeats {names(culprits)}", rule.span, involved
        )
    verb = "matches" if len(culprits) == 1 else "between them match"
    message = f"`{rule.label}` never fires: {names(culprits)} {verb} first, wherever it would"
    return Finding("shadowed", message, rule.span, involved)


def _is_duplicate(rule: Rule, first: Rule, covers: _Covers) -> bool:
    alike = all(
        any(
            shape(cover.form.replacement, cover.embedding) == shape(form.replacement)
            for cover in each
            if cover.rule is first
        )
        for form, each in covers.items()
    )
    rivals = [Rival(0, rule, form) for form in rule.forms]
    return alike and _always_covered({form: _covers(form, rivals) for form in first.forms})
