"""The situations that a form's guard admits: each is one `Instance` to prove."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import product

from rewrite.core.lower import Unmodelled
from rewrite.core.modes import Mode
from rewrite.lang import guards as g
from rewrite.lang.rules import Form
from rewrite.lang.show import term_text
from rewrite.lang.terms import (
    Call,
    Literal,
    Op,
    Ref,
    Sizing,
    Term,
    Var,
    below,
    instructions,
    reused,
    walk,
)
from rewrite.spec import caps

MOST_CASES = 256
MOST_SETTINGS = 1 << 15

Modifiers = dict[Call, frozenset[str]]  # the output modifiers, where any is set


class TooManyCases(Unmodelled):
    pass


@dataclass(frozen=True, slots=True)
class Case:
    """One way for the guard to hold."""

    modifiers: Modifiers
    granted: frozenset[tuple[Call, str]]  # licences and no-wrap flags
    denied: frozenset[tuple[Call, str]]  # those that the guard rules out
    uses: tuple[g.Asks, ...]  # what is known about how the root is read
    rest: g.Guard  # all that says something about values, or nothing at all

    @staticmethod
    def plain() -> Case:
        return Case({}, frozenset(), frozenset(), (), g.ALWAYS)


@dataclass(frozen=True)
class Instance:
    form: Form
    sizing: Sizing
    mode: Mode
    case: Case

    def licensed(self, licence: str) -> frozenset[Call]:
        """The pattern's instructions that have `contract` or `inexact`, if a proof may use it."""
        return frozenset() if self.capped(licence) else self._granted(licence)

    def capped(self, licence: str) -> list[Call]:
        """The calls that keep a proof from using a licence that the rule has."""
        sides = (self.form.pattern, self.form.replacement) if self._granted(licence) else ()
        return [
            call
            for side in sides
            for call in self._reaching_cap[side]
            if licence != "contract" or not caps.is_rounded_in_time(call, side)
        ]

    @cached_property
    def _reaching_cap(self) -> dict[Term, list[Call]]:
        sides = self.form.pattern, self.form.replacement
        return {side: caps.reaching_cap(side) for side in sides}

    def _granted(self, licence: str) -> frozenset[Call]:
        if not (self.case.granted or self.form.approximate) or self.tells_values_apart:
            return frozenset()
        if self.form.approximate and licence == "inexact":
            return frozenset(c for c in instructions(self.form.pattern) if c.op.is_float)
        return frozenset(call for call, name in self.case.granted if name == licence)

    @cached_property
    def calls(self) -> list[Call]:
        """Those of both sides."""
        return below(self.form.pattern, self.form.replacement)

    @cached_property
    def tells_values_apart(self) -> bool:
        """It can trap or freeze, so a less defined pattern is not simply easier to refine."""
        return not self.form.ir.is_builtin and any(
            "freeze" in call.op.attributes or any(c.kind == "trap" for c in call.op.clauses)
            for call in self.calls
        )

    @cached_property
    def private(self) -> frozenset[Call]:
        """The matched instructions that nothing reads once the root is gone."""
        parts = g.conjuncts(self.case.rest)
        once = {part.call for part in parts if isinstance(part, g.UsedOnce) and not part.negated}
        found = [self.form.pattern]
        for call in found:
            if call.op.instruction == call.op.name:  # Else another result may keep it alive.
                found += [c for arg in call.args for c in instructions(arg)[:1] if c in once]
        whole = (call for call in found if call.op.instruction == call.op.name)
        return frozenset(whole) - self.retained

    @cached_property
    def frozen(self) -> frozenset[Call]:
        """A freeze that others read has one value for all, so nothing up to it can be picked."""
        if not self.tells_values_apart:
            return frozenset()
        freezes = (c for c in instructions(self.form.pattern) if "freeze" in c.op.attributes)
        return frozenset(below(*(call for call in freezes if call not in self.private)))

    @cached_property
    def undefined_variables(self) -> list[str]:
        args = g.undefined_terms(self.case.rest)
        return [arg.name for arg in args if isinstance(arg, Var) and not arg.const]

    @cached_property
    def vouched_for(self) -> frozenset[Call]:
        """What a fact is about, or is computed from. The backend saw all the flags of these."""
        atoms = (a for a in g.atoms(self.case.rest) if isinstance(a, g.Asks) and not a.negated)
        facts = (a for a in atoms if a.op.kind == "fact" and a.op.body)
        telling = (a for a in facts if a.op.body and not isinstance(a.op.body.term, Literal))
        return frozenset(below(*(call for a in telling for x in a.args for call in reused(x))))

    @cached_property
    def retained(self) -> frozenset[Call]:
        """The matched instructions that the replacement goes on using."""
        return _retained(self.form.replacement)

    @cached_property
    def shared(self) -> frozenset[Call]:
        """The instructions that the pattern reads twice, by name or by writing them again."""
        terms = (t.call if isinstance(t, Ref) else t for t in walk(self.form.pattern))
        texts = [(term, term_text(term)) for term in terms if isinstance(term, Call)]
        counts = Counter(text for _, text in texts)
        return frozenset(call for call, text in texts if counts[text] > 1)

    def modifiers(self, call: Call) -> frozenset[str]:
        """Its output modifiers. A new root keeps those of the old one that it is marked to."""
        if not call.flags:
            return self.case.modifiers.get(call, call.flags)
        root = self.case.modifiers.get(self.form.pattern, frozenset())
        return frozenset(
            flag
            for each in call.op.modifiers
            for flag in each.flags
            if flag in call.flags or (each.keep in call.flags and flag in root)
        )


@lru_cache(maxsize=16)
def _retained(replacement: Term) -> frozenset[Call]:
    return frozenset(below(*reused(replacement)))


def cases(form: Form, guard: g.Guard) -> Iterator[Case]:
    """`guard` is the form's, with sizes and modes decided."""
    has_modifiers = any(call.op.modifiers for call in instructions(form.pattern))
    for modifiers in _open_settings(form, guard) if has_modifiers else [{}]:
        decided = _with_modifiers(guard, modifiers) if has_modifiers else guard
        for parts in _split(decided, form.pattern):
            flags = {part for part in parts if isinstance(part, g.Flag)}
            if any(g.Flag(flag.call, flag.name, not flag.negated) in flags for flag in flags):
                continue
            granted = frozenset((flag.call, flag.name) for flag in flags if not flag.negated)
            denied = frozenset((flag.call, flag.name) for flag in flags if flag.negated)
            uses = tuple(p for p in parts if isinstance(p, g.Asks) and _narrows(p, form.pattern))
            rest = g.all_of(part for part in parts if not isinstance(part, g.Flag))
            yield Case(modifiers, granted, denied, uses, rest)


@cache
def modifier_settings(op: Op) -> list[frozenset[str]]:
    """Every way to set the opcode's output modifiers."""
    ways = product(*(("", *modifier.flags) for modifier in op.modifiers))
    return [frozenset(filter(None, way)) for way in ways]


def _open_settings(form: Form, guard: g.Guard) -> list[Modifiers]:
    """Every setting of the open modifiers, those with the fewest set first."""
    calls = instructions(form.pattern)
    choices = [
        [s for s in modifier_settings(c.op) if _with_modifiers(guard, {c: s}, c) != g.NEVER]
        for c in calls
    ]
    if math.prod(map(len, choices)) > MOST_SETTINGS:
        raise TooManyCases(f"more than {MOST_SETTINGS} settings of modifiers are open")
    settings = [
        {call: each for call, each in zip(calls, choice, strict=True) if each}
        for choice in product(*choices)
    ]
    return sorted(settings, key=lambda setting: sum(map(len, setting.values())))


def _with_modifiers(guard: g.Guard, modifiers: Modifiers, only: Call | None = None) -> g.Guard:
    def decide(atom: g.Atom) -> g.Guard:
        if not isinstance(atom, g.Flag) or only not in (None, atom.call):
            return atom
        flags = modifiers.get(atom.call, ())
        for modifier in atom.call.op.modifiers:
            if atom.name == modifier.name or atom.name in modifier.flags:
                holds = (
                    bool(modifier.code(flags)) if atom.name == modifier.name else atom.name in flags
                )
                return g.ALWAYS if holds != atom.negated else g.NEVER
        return atom

    return g.map_atoms(guard, decide)


def _narrows(atom: g.Atom, root: Call) -> bool:
    if not isinstance(atom, g.Asks) or atom.op.kind != "use" or atom.negated:
        return False
    return getattr(atom.args[0], "call", None) is root


def _split(guard: g.Guard, root: Call) -> list[tuple[g.Guard, ...]]:
    """A disjunction of conjunctions, as far as licences and uses need it: they change the claim."""
    if guard == g.NEVER:
        return []
    if not isinstance(guard, g.AllOf | g.AnyOf) or not any(
        isinstance(atom, g.Flag) or _narrows(atom, root) for atom in g.atoms(guard)
    ):
        return [(guard,)]
    found: list[tuple[g.Guard, ...]] = [()] if isinstance(guard, g.AllOf) else []
    for part in guard.parts:
        ways = _split(part, root)
        found = [a + b for a in found for b in ways] if isinstance(guard, g.AllOf) else found + ways
        if len(found) > MOST_CASES:
            raise TooManyCases(f"the guard combines licences in more than {MOST_CASES} ways")
    return found
