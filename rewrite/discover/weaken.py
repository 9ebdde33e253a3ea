"""Proves a draft, then takes from it every condition and size that the proof can do without."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

from rewrite import sources
from rewrite.core.dialect import dialect_of
from rewrite.core.table import named
from rewrite.discover.expression import (
    ONCE,
    SHARED,
    Draft,
    Expr,
    built,
    calls,
    is_hinted,
    nodes,
    removed,
    reused,
)
from rewrite.discover.language import Language
from rewrite.discover.text import MODES, Sizes, file_text, is_nameable, names_of, rule_text
from rewrite.errors import InputError
from rewrite.lang.guards import LICENCES, RELAXATIONS
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Var, walk
from rewrite.lint.overflow import overflows
from rewrite.lint.trials import Trial, is_clean
from rewrite.prove.verdict import Settings, Verdict

# The first that can go, goes: a licence is more often there than a fact, and a mode nearly always.
_LAST_TO_GO = ("contract", "nuw", "nsw", "ninf", "nnan", "nsz", *MODES)
_SPECIAL = ("ninf", "nnan", "nsz")
_UNDECIDED = 2  # tries, after which a draft is given up
_KEPT = ((), ("preserve_inf",), ("preserve_nan",), ("preserve_inf", "preserve_nan"))
# Of counted work for each instance: to prove a draft, and to try it with less.
_SECONDS, _BRIEFLY = 1.0, 0.25


@dataclass(frozen=True)
class Proved:
    text: str = ""  # empty if there is no proof
    draft: Draft | None = None
    can_overflow: bool = False  # A new step can, where the old ones did not.


def with_uses(draft: Draft, language: Language) -> Draft:
    """Asks for `used_once` until the rule can never add to the cost."""
    draft = draft.keeping(SHARED.__ne__)
    inner = calls(draft.pattern)[:-1]
    reads = Counter(arg for node in calls(draft.pattern) for arg in node.args)
    staying = [*reused(draft), *(node for node in inner if named(node.op).result.lanes)]
    once = [node for node in removed(draft.pattern, staying)[:-1] if reads[node] == 1]
    for node in list(once):
        if language.cost(removed(draft.pattern, [*staying, node])) >= language.cost(built(draft)):
            staying.append(node)
            once.remove(node)
    new: dict[Expr, Expr] = {}
    for node in (*inner, draft.pattern):
        flags = node.flags + (ONCE,) * (node in once and is_nameable(node))
        new[node] = node._replace(args=tuple(new.get(a, a) for a in node.args), flags=flags)
    return draft.substituted(new)


def conditions(draft: Draft) -> frozenset[tuple[int, str]]:
    """Each flag, with the place of its node."""
    places = enumerate(nodes(draft.pattern))
    return frozenset((i, flag) for i, n in places for flag in n.flags if not is_hinted(flag))


def weakest(draft: Draft, language: Language, pays: bool, tick: Callable[[], None]) -> Proved:
    """A hard proof about floats is worth its time only if the draft `pays` well."""
    is_patient = pays or not any(named(node.op).is_float for node in calls(draft.pattern))
    try:
        return _Weakening(language, tick, is_patient).run(draft)
    except _TooHard:
        return Proved()


class _TooHard(Exception):
    pass


@lru_cache(maxsize=512)
def _loaded(text: str) -> Rule | None:
    try:
        return sources.load_text(text).rules[0]
    except InputError:
        return None


@dataclass
class _Weakening:
    language: Language
    tick: Callable[[], None]
    is_patient: bool
    undecided: int = 0

    def _rule(self, draft: Draft, sizes: Sizes, kept: tuple[str, ...] = ()) -> Rule | None:
        text = rule_text(draft, sizes, self.language, kept)
        return _loaded(file_text([(self.language, "main", text)]))

    def _holds(self, draft: Draft, sizes: Sizes | None = None, seconds: float = _BRIEFLY) -> bool:
        return is_clean(self._verdict(draft, sizes, seconds))

    def _verdict(self, draft: Draft, sizes: Sizes | None, seconds: float) -> Verdict:
        rule = self._rule(draft, sizes or Sizes(self._deciding(draft)))
        trial = Trial(Settings(["all"], seconds, llvm=False))
        if rule is None:
            return Verdict("unknown")
        verdict = trial.run(rule, self.tick)
        self.undecided += verdict.gave_up
        if self.undecided > _UNDECIDED and not self.is_patient:
            raise _TooHard
        return verdict

    def run(self, draft: Draft) -> Proved:
        seconds = _SECONDS if self.is_patient else _BRIEFLY
        bare = draft.keeping(lambda flag: flag == ONCE)
        if self._holds(bare, seconds=seconds):
            draft = bare
        else:
            ranges = tuple(_ranges(draft))
            draft = draft._replace(tests=draft.tests + ranges)
            if draft == bare:
                return Proved()
            if not is_clean(verdict := self._verdict(draft, None, seconds)):
                return self._overflowing(draft, seconds) if verdict.basis == "reals" else Proved()
            draft = self._without_conditions(draft, ranges)
        for test in draft.tests:
            fewer = draft._replace(tests=tuple(each for each in draft.tests if each != test))
            draft = fewer if self._holds(fewer) else draft
        return self._written(draft, self._widest(draft), Sizes(self._deciding(draft)))

    def _overflowing(self, draft: Draft, seconds: float) -> Proved:
        """Nearly every new order can overflow at some input. That takes a root which has given up
        all special values, and floats with some room: halves overflow too soon.
        """
        root = draft.pattern
        if not {*_SPECIAL} <= {*root.flags} or any(n.is_float and n.bits < 32 for n in nodes(root)):
            return Proved()
        draft = draft.keeping(("inexact", ONCE).__contains__)
        root = draft.pattern
        draft = draft._replace(pattern=root._replace(flags=(*root.flags, *_SPECIAL)))
        verdict = self._verdict(draft, None, seconds)
        if verdict.basis != "reals" or verdict.assumes_correct_rounding:
            return Proved()
        return replace(self._written(draft, Sizes(self._deciding(draft))), can_overflow=True)

    def _written(self, draft: Draft, *choices: Sizes) -> Proved:
        for sizes, kept in product(choices, _KEPT):
            rule = self._rule(draft, sizes, kept)
            if rule and not any(overflows([rule])) and self._can_be_written(rule):
                return Proved(rule_text(draft, sizes, self.language, kept), draft)
        return Proved()

    def _can_be_written(self, rule: Rule) -> bool:
        if not self.language.is_native:
            return True
        written = dialect_of(self.language.layer).write_rule(rule)
        trial = Trial(Settings(["all"], _SECONDS, llvm=False))
        return written is not None and trial.run(written[1], self.tick).status == "proved"

    def _without_conditions(self, draft: Draft, ranges: tuple[Expr, ...]) -> Draft:
        def order(flag: str) -> tuple[int, str]:
            return _LAST_TO_GO.index(flag) if flag in _LAST_TO_GO else -1 - (
                flag == "inexact"
            ), flag

        def attempt(fewer: Draft) -> Draft:
            return fewer if fewer != draft and self._holds(fewer) else draft

        # A proof takes far longer than a refutation, so the usual outcomes are tried whole.
        exact = draft.keeping(lambda flag: flag not in RELAXATIONS)
        draft = attempt(exact._replace(tests=tuple(t for t in draft.tests if t not in ranges)))
        if any(flag == "inexact" for _, flag in conditions(draft)) and not _may_contract(draft):
            draft = draft.keeping("contract".__ne__)
        draft = attempt(draft.keeping((*LICENCES, ONCE).__contains__))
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


def _may_contract(draft: Draft) -> bool:
    """Whether to try without `inexact`. Ruling out every choice of roundings is slow."""
    floats = [node for node in calls(draft.pattern) if named(node.op).is_float]
    return len(floats) <= 3 and not any(_ranges(draft))


def _matched(rule: Rule) -> set[tuple[int, ...]]:
    forms = rule.forms
    return {tuple(s[term.size] for term in walk(f.pattern)) for f in forms for s in f.sizings}


def _ranges(draft: Draft) -> Iterator[Expr]:
    """A folded float may overflow or vanish where the instructions that it stands for did not."""
    for node in built(draft) or [Expr("", 0, False, (draft.replacement,))]:
        for arg in (arg for arg in node.args if arg.is_float and arg.args and arg.is_constant):
            if arg.op in ("fneg", "fabs") and not arg.args[0].args:
                continue
            scales = arg.op in ("fmul", "fdiv", "frcp")
            yield Expr("fisnormal" if scales else "fisfinite", 1, False, (arg,))
