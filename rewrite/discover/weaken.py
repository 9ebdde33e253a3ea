"""Proves a draft, then takes from it every condition and size that the proof can do without."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from rewrite import sources
from rewrite.core.table import named
from rewrite.discover.expression import (
    ONCE,
    SHARED,
    Draft,
    Expr,
    built,
    calls,
    nodes,
    removed,
    reused,
)
from rewrite.discover.language import Language
from rewrite.discover.text import MODES, Sizes, file_text, names_of, rule_text
from rewrite.errors import InputError
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Var, walk
from rewrite.lint.overflow import overflows
from rewrite.lint.trials import Trial, is_clean
from rewrite.prove.verdict import Settings

# The first that can go, goes: a licence is more often there than a fact, and a mode nearly always.
_LAST_TO_GO = ("contract", "nuw", "nsw", "ninf", "nnan", "nsz", *MODES)
_KEPT = ((), ("preserve_inf",), ("preserve_nan",), ("preserve_inf", "preserve_nan"))
_SECONDS = 0.5  # of counted work, for each instance


@dataclass(frozen=True)
class Proved:
    text: str = ""  # empty if there is no proof
    draft: Draft | None = None


def with_uses(draft: Draft, language: Language) -> Draft:
    """Asks for `used_once` until the rule can never add to the cost."""
    draft = draft.keeping(lambda flag: flag != SHARED)
    inner = calls(draft.pattern)[:-1]
    reads = Counter(arg for node in calls(draft.pattern) for arg in node.args)
    staying = [*reused(draft)]
    once = [node for node in removed(draft.pattern, staying)[:-1] if reads[node] == 1]
    for node in list(once):
        if language.cost(removed(draft.pattern, [*staying, node])) >= language.cost(built(draft)):
            staying.append(node)
            once.remove(node)
    new: dict[Expr, Expr] = {}
    for node in (*inner, draft.pattern):
        flags = node.flags + (ONCE,) * (
            node in once and "modifier" not in named(node.op).attributes
        )
        new[node] = node._replace(args=tuple(new.get(a, a) for a in node.args), flags=flags)
    return draft.substituted(new)


def conditions(draft: Draft) -> frozenset[tuple[int, str]]:
    """Each flag, with the place of its node."""
    return frozenset((i, flag) for i, n in enumerate(nodes(draft.pattern)) for flag in n.flags)


def weakest(draft: Draft, language: Language, modes: Settings, tick: Callable[[], None]) -> Proved:
    return _Weakening(language, Trial(Settings(modes.modes, _SECONDS, llvm=False)), tick).run(draft)


@lru_cache(maxsize=512)
def _loaded(text: str) -> Rule | None:
    try:
        return sources.load_text(text).rules[0]
    except InputError:
        return None


@dataclass
class _Weakening:
    language: Language
    trial: Trial
    tick: Callable[[], None]

    def _rule(self, draft: Draft, sizes: Sizes, kept: tuple[str, ...] = ()) -> Rule | None:
        text = rule_text(draft, sizes, self.language, kept)
        return _loaded(file_text([(self.language, "main", text)]))

    def _holds(self, draft: Draft, sizes: Sizes) -> bool:
        rule = self._rule(draft, sizes)
        return rule is not None and is_clean(self.trial.run(rule, self.tick))

    def run(self, draft: Draft) -> Proved:
        sizes = Sizes(self._deciding(draft))
        bare = draft.keeping(lambda flag: flag == ONCE)
        if self._holds(bare, Sizes(self._deciding(bare))):
            draft = bare
        else:
            ranges = tuple(_ranges(draft))
            draft = draft._replace(tests=draft.tests + ranges)
            if draft == bare or not self._holds(draft, sizes):
                return Proved()
            draft = self._without_conditions(draft, ranges)
        for test in draft.tests:
            fewer = draft._replace(tests=tuple(each for each in draft.tests if each != test))
            draft = fewer if self._holds(fewer, Sizes(self._deciding(fewer))) else draft
        sizes = self._widest(draft)
        for kept in _KEPT:
            if (rule := self._rule(draft, sizes, kept)) and not any(overflows([rule])):
                return Proved(rule_text(draft, sizes, self.language, kept), draft)
        return Proved()

    def _without_conditions(self, draft: Draft, ranges: tuple[Expr, ...]) -> Draft:
        def order(flag: str) -> tuple[int, str]:
            return _LAST_TO_GO.index(flag) if flag in _LAST_TO_GO else -1 - (
                flag == "inexact"
            ), flag

        def attempt(fewer: Draft) -> Draft:
            return fewer if self._holds(fewer, Sizes(self._deciding(fewer))) else draft

        for name in sorted({flag for _, flag in conditions(draft)} - {ONCE}, key=order):
            draft = attempt(draft.keeping(name.__ne__))
            # A licence stays on all instructions or on none. Anything else is about one value.
            places = [i for i, flag in sorted(conditions(draft)) if flag == name]
            for place in places if len(places) > 1 and order(name)[0] == -1 else ():
                node = nodes(draft.pattern)[place]
                new = {node: node._replace(flags=tuple(f for f in node.flags if f != name))}
                draft = attempt(draft.substituted(new))
        return draft

    def _deciding(self, draft: Draft) -> list[Expr]:
        """One leaf of each size class that is free."""
        rule, names = self._rule(draft, Sizes()), names_of(draft.pattern)
        if not rule or not rule.forms:
            return list(names)
        form, leaves = rule.forms[0], {name: leaf for leaf, name in names.items()}
        first: dict[int, Expr] = {}
        for term in walk(form.pattern):
            if isinstance(term, Var) and len({each[term.size] for each in form.sizings}) > 1:
                first.setdefault(term.size, leaves[term.name])
        return list(first.values())

    def _widest(self, draft: Draft) -> Sizes:
        """An opcode that the target may have at one size only keeps the rule to that size."""
        sizes = Sizes(self._deciding(draft))
        new = {node.op for node in built(draft)} - {node.op for node in calls(draft.pattern)}
        if new & {*self.language.vocabulary.optional}:
            return sizes
        for leaf in (*sizes.pinned, None):
            wider = Sizes([each for each in sizes.pinned if each != leaf], leaf is None)
            old, tried = (self._rule(draft, each) for each in (sizes, wider))
            if old and tried and _matched(old) < _matched(tried) and self._holds(draft, wider):
                sizes = wider
        return sizes


def _matched(rule: Rule) -> set[tuple[int, ...]]:
    forms = rule.forms
    return {tuple(s[term.size] for term in walk(f.pattern)) for f in forms for s in f.sizings}


def _ranges(draft: Draft) -> Iterator[Expr]:
    """A folded float may overflow or vanish where the instructions that it stands for did not."""
    for node in built(draft) or [Expr("", 0, False, (draft.replacement,))]:
        for arg in (arg for arg in node.args if arg.is_float and arg.args and arg.is_constant):
            scales = arg.op in ("fmul", "fdiv", "frcp")
            yield Expr("fisnormal" if scales else "fisfinite", 1, False, (arg,))
