"""Guards as the prover and the matchers both read them.

Negation is pushed down to the atoms, and shorthands are spelled out: `nsz` is a `Flag` on every
float instruction, and `ftz` is a `ModeIs` for every float size in the rule. Instructions are the
pattern's own `Call` objects.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from rewrite.errors import Span
from rewrite.lang.terms import Call, Op, Sizing, Term, Var

RELAXATIONS = ("contract", "inexact")  # the licences that free roundings
LICENCES = ("nsz", "nnan", "ninf", *RELAXATIONS)


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple[Guard, ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple[Guard, ...]


@dataclass(frozen=True, slots=True)
class Holds:
    """A 1-bit term over constants is defined and true in every lane, in the current float mode."""

    term: Term


@dataclass(frozen=True, slots=True)
class Flag:
    """The instruction has a licence, a flag or an output modifier: `omod=2.0`, or any `omod`."""

    call: Call
    name: str
    negated: bool = False


@dataclass(frozen=True, slots=True)
class UsedOnce:
    call: Call
    negated: bool = False


@dataclass(frozen=True, slots=True)
class IsConst:
    var: Var
    negated: bool = False


@dataclass(frozen=True, slots=True)
class ModeIs:
    """Floats of size class `size` are flushed (`ftz`) or rounded toward zero (`rtz`)."""

    name: str
    size: int
    negated: bool = False


@dataclass(frozen=True, slots=True)
class SizeIn:
    size: int
    allowed: frozenset[int]


@dataclass(frozen=True, slots=True)
class GfxIs:
    """`gfx >= 10.3` is `GfxIs(">=", 103)`."""

    comparison: str  # <, <=, ==, !=, >= or >
    version: int


@dataclass(frozen=True, slots=True)
class Option:
    """A switch that the backend sets. `condition` is how C spells it, if not `options->name`."""

    name: str
    condition: str
    span: Span


@dataclass(frozen=True, slots=True)
class OptionIs:
    option: Option
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Asks:
    """The backend's analysis vouches for a `fact` in every lane, or for a `use` of an instruction.

    An argument is a `Var` or a `Ref`, perhaps swizzled. Beside one that is not a constant, it may
    also be any term over constants. "No" only means "not known".
    """

    op: Op
    args: tuple[Term, ...]
    negated: bool = False


Atom = Holds | Flag | UsedOnce | IsConst | ModeIs | SizeIn | GfxIs | OptionIs | Asks
Guard = AllOf | AnyOf | Atom

ALWAYS = AllOf(())
NEVER = AnyOf(())


def all_of(guards: Iterable[Guard]) -> Guard:
    parts = [p for g in guards for p in (g.parts if isinstance(g, AllOf) else (g,))]
    if NEVER in parts:
        return NEVER
    unique = tuple(dict.fromkeys(parts))
    return unique[0] if len(unique) == 1 else AllOf(unique)


def any_of(guards: Iterable[Guard]) -> Guard:
    parts = [p for g in guards for p in (g.parts if isinstance(g, AnyOf) else (g,))]
    if ALWAYS in parts:
        return ALWAYS
    unique = tuple(dict.fromkeys(parts))
    return unique[0] if len(unique) == 1 else AnyOf(unique)


def conjuncts(guard: Guard) -> tuple[Guard, ...]:
    return guard.parts if isinstance(guard, AllOf) else (guard,)


def atoms(guard: Guard) -> Iterator[Atom]:
    if isinstance(guard, AllOf | AnyOf):
        for part in guard.parts:
            yield from atoms(part)
    else:
        yield guard


def terms(guard: Guard) -> Iterator[Term]:
    """What it computes, and what it asks facts about."""
    for atom in atoms(guard):
        if isinstance(atom, Holds):
            yield atom.term
        elif isinstance(atom, Asks):
            yield from atom.args


def undefined_terms(guard: Guard) -> list[Term]:
    """Those that a fact says are undefined, however the guard holds."""
    asked = (part for part in conjuncts(guard) if isinstance(part, Asks) and not part.negated)
    return [part.args[0] for part in asked if "undefined" in part.op.attributes]


def map_atoms(guard: Guard, change: Callable[[Atom], Guard]) -> Guard:
    if isinstance(guard, AllOf | AnyOf):
        join = all_of if isinstance(guard, AllOf) else any_of
        return join([map_atoms(part, change) for part in guard.parts])
    return change(guard)


def at_sizing(guard: Guard, sizing: Sizing) -> Guard:
    """The guard with its tests of sizes decided."""

    def decide(atom: Atom) -> Guard:
        if isinstance(atom, SizeIn):
            return ALWAYS if sizing[atom.size] in atom.allowed else NEVER
        return atom

    return map_atoms(guard, decide)
