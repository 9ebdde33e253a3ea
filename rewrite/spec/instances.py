"""The situations that a form's guard admits: each is one `Instance` to prove."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from rewrite.lang import guards as g
from rewrite.lang.rules import Form
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Ref, Sizing, instructions, reused, walk
from rewrite.lang.typer import OMOD_FACTORS
from rewrite.ops.modes import Mode
from rewrite.spec.relaxations import below

MOST_CASES = 256
MOST_SETTINGS = 1 << 15

Modifiers = dict[Call, tuple[bool, float]]  # clamp and omod, where either is set


class TooManyCases(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Case:
    """One way for the guard to hold."""

    modifiers: Modifiers
    granted: frozenset[tuple[Call, str]]  # licences and no-wrap flags
    denied: frozenset[tuple[Call, str]]  # those that the guard rules out
    uses: tuple[g.Asks, ...]  # what is known about how the root is read
    rest: g.Guard  # all that says something about values, or nothing at all


@dataclass(frozen=True)
class Instance:
    form: Form
    sizing: Sizing
    mode: Mode
    case: Case

    def licensed(self, licence: str) -> frozenset[Call]:
        """The pattern's instructions that have `contract` or `inexact`."""
        if self.form.approximate and licence == "inexact":
            return frozenset(c for c in instructions(self.form.pattern) if c.op.is_float)
        return frozenset(call for call, name in self.case.granted if name == licence)

    @cached_property
    def retained(self) -> frozenset[Call]:
        """The matched instructions that the replacement goes on using."""
        return frozenset(below(*reused(self.form.replacement)))

    @cached_property
    def shared(self) -> frozenset[Call]:
        """The instructions that the pattern reads twice, by name or by writing them again."""
        terms = (t.call if isinstance(t, Ref) else t for t in walk(self.form.pattern))
        texts = [(term, term_text(term)) for term in terms if isinstance(term, Call)]
        counts = Counter(text for _, text in texts)
        return frozenset(call for call, text in texts if counts[text] > 1)

    def modifiers(self, call: Call) -> tuple[bool, float]:
        """Its clamp and omod. A new root keeps those of the old one that it is marked to."""
        if not call.flags:
            return self.case.modifiers.get(call, (False, call.omod))
        clamp, omod = self.case.modifiers.get(self.form.pattern, (False, 1.0))
        clamp = "clamp" in call.flags or ("keep_clamp" in call.flags and clamp)
        return clamp, omod if "keep_omod" in call.flags else call.omod


def cases(form: Form, guard: g.Guard) -> Iterator[Case]:
    """`guard` is the form's, with sizes and modes decided."""
    for modifiers in _modifier_settings(form, guard):
        decided = _with_modifiers(guard, modifiers) if form.layer == "vop3" else guard
        for parts in _split(decided, form.pattern):
            flags = {part for part in parts if isinstance(part, g.Flag)}
            if any(g.Flag(flag.call, flag.name, not flag.negated) in flags for flag in flags):
                continue
            granted = frozenset((flag.call, flag.name) for flag in flags if not flag.negated)
            denied = frozenset((flag.call, flag.name) for flag in flags if flag.negated)
            uses = tuple(p for p in parts if isinstance(p, g.Asks) and _narrows(p, form.pattern))
            rest = g.all_of(part for part in parts if not isinstance(part, g.Flag))
            yield Case(modifiers, granted, denied, uses, rest)


def _modifier_settings(form: Form, guard: g.Guard) -> list[Modifiers]:
    """Every setting of the open modifiers, those with the fewest set first."""
    if form.layer != "vop3":
        return [{}]
    calls = instructions(form.pattern)
    choices: list[list[tuple[bool, float]]] = []
    count = 1
    for call in calls:
        clamps = (False, True) if "clamp" in call.op.attributes else (False,)
        factors = OMOD_FACTORS if "omod" in call.op.attributes else (1.0,)
        own = [(clamp, factor) for factor in factors for clamp in clamps]
        choices.append([s for s in own if _with_modifiers(guard, {call: s}, call) != g.NEVER])
        count *= len(choices[-1])
    if count > MOST_SETTINGS:
        raise TooManyCases(f"more than {MOST_SETTINGS} settings of modifiers are open")
    settings = [
        {call: each for call, each in zip(calls, choice, strict=True) if each != (False, 1.0)}
        for choice in product(*choices)
    ]
    return sorted(settings, key=lambda s: sum(clamp + (omod != 1.0) for clamp, omod in s.values()))


def _with_modifiers(guard: g.Guard, modifiers: Modifiers, only: Call | None = None) -> g.Guard:
    def decide(atom: g.Atom) -> g.Guard:
        if not isinstance(atom, g.Flag | g.OmodIs) or only not in (None, atom.call):
            return atom
        clamp, omod = modifiers.get(atom.call, (False, 1.0))
        if isinstance(atom, g.OmodIs):
            holds = omod == atom.factor
        elif atom.name in ("clamp", "omod"):
            holds = (clamp if atom.name == "clamp" else omod != 1.0) != atom.negated
        else:
            return atom
        return g.ALWAYS if holds else g.NEVER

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
