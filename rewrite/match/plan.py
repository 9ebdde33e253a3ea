"""The plan for one pass on one layer. `emitter` lowers it to statements.

A matcher works in two stages.

1. One decision tree, shared by all rules, makes the cheap tests. It changes nothing and never
   stops early: it visits every branch that fits, and notes each `(entry, order)` that it reaches.
   Commutative operands are loops in the tree, so each rule is in it once, however many it has.
2. The noted candidates, usually none, are tried in ascending order of `(entry.number, order)`.
   Each makes its remaining tests and offers its replacement. The first to be accepted wins.

Sorting is what lets the tree share tests between any two rules and still keep "first rule wins".
Bit i of `order` says whether the pattern's i-th commutative instruction is matched swapped.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rewrite.core.dialect import Withheld
from rewrite.core.licences import can_refuse
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import Call, Op, Ref, SizeOf, Term, Var, instructions, walk
from rewrite.match.checks import Computed, Kind, Place, Size, Test, inputs, places


@dataclass(frozen=True, slots=True)
class Load:
    """Gives `place` its value, for the rest of the block.

    For an operand, `lanes` is 0 if the opcode reads it lane by lane: then it is seen through the
    lanes of its parent. Otherwise it is the number of lanes that the opcode always reads.
    """

    place: Place
    lanes: int = 0
    op: Op | None = None  # for an operand, the parent's opcode


@dataclass(frozen=True, slots=True)
class Pick:
    """Sets `place.swap` where only one order can match: 0 if operand 0 is of `kind`, else 1."""

    place: Place
    kind: Kind


@dataclass(frozen=True, slots=True)
class Check:
    """The entry fails unless the test holds."""

    test: Test
    text: str  # what it asks, in the rule's own words
    in_tree: bool  # the tree has made this test, so there is no need to repeat it


@dataclass(frozen=True, slots=True)
class OrderBit:
    """Bit i of an entry's `order`, for its i-th `OrderBit`, is `place.swap ^ inverted`."""

    place: Place
    inverted: bool


@dataclass(frozen=True, slots=True)
class Folding:
    """A way to build the replacement: where the test holds, these terms of it are constants."""

    test: Test
    constants: Mapping[Call, Computed]
    is_optional: bool  # Some of them are instructions, which could be built instead.


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """One form of a rule, at some or all of its sizes.

    Given the root and an `order`, `steps` is the whole match as straight-line code. So a target
    may weaken a test in the tree, say to one lane, if it repeats that test here.
    """

    number: int  # its index in `Plan.entries`
    label: str  # the rule's name, made unique; a rule may have several entries
    rule: Rule
    form: Form  # build `form.replacement`, with the tables below
    order: tuple[OrderBit, ...]  # at most 64
    steps: tuple[Load | Pick | Check, ...]
    variables: Mapping[str, Place]
    widths: Mapping[str, int]  # each variable's lanes; a use with fewer reads the first ones
    calls: Mapping[Call, Place]  # for a `Ref`
    where: Mapping[Term, Place]  # for each term of the pattern
    sizes: tuple[Size, ...]  # for each size class
    matched: tuple[Place, ...]  # the instructions, root first; new ones inherit their float flags
    foldings: tuple[Folding, ...]  # Take the first that holds. If none does, the entry fails.
    withheld: Withheld
    is_drop_in: (
        bool  # It replaces an IR's own matcher, and treats flags and constants as that does.
    )

    def source(self, term: Var | Ref) -> tuple[Place, int]:
        """Where a name of the rule is, and how many lanes it has there."""
        if isinstance(term, Var):
            return self.variables[term.name], self.widths[term.name]
        return self.calls[term.call], term.call.lanes

    def flags(self, call: Call) -> frozenset[str]:
        """What to set on an instruction of the replacement."""
        return call.flags | self.withheld.flags.get(call, frozenset())

    def need_nnan(self, call: Call) -> list[Place]:
        """The new instruction gets `preserve_inf` too, unless all of these have `nnan`."""
        if call not in self.withheld.need_nnan:
            return []
        matched = zip(self.matched, instructions(self.form.pattern), strict=True)
        return [place for place, old in matched if can_refuse(old.op, "nnan")]


@dataclass(frozen=True, slots=True)
class Switch:
    """Runs the block for the value's kind, if there is one, and then goes on."""

    place: Place
    cases: tuple[tuple[Kind, Block], ...]


@dataclass(frozen=True, slots=True)
class If:
    test: Test  # never holds a `Computes` or a `Fact`
    body: Block


@dataclass(frozen=True, slots=True)
class EitherWay:
    """Runs the body twice, with `place.swap` 0 and 1."""

    place: Place
    body: Block


@dataclass(frozen=True, slots=True)
class Found:
    """Notes a candidate. The loops around it give its order: see `OrderBit`."""

    entry: Entry


Step = Load | Switch | If | EitherWay | Found
Block = tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Plan:
    layer: str
    pass_name: str
    entries: tuple[Entry, ...]
    make_tree: Callable[[Sequence[Entry]], Switch] = field(repr=False)

    @cached_property
    def tree(self) -> Switch:
        """It switches on the root."""
        return self.make_tree(self.entries)


def needed_steps(
    entry: Entry, repeat: Callable[[Test], bool] = lambda test: False
) -> list[Load | Pick | Check]:
    """An entry's steps without the tests that the tree made, unless `repeat` asks for one.

    A load stays if a remaining test, the replacement or `entry.matched` needs it.
    """
    wanted = set(entry.matched)
    for folding in entry.foldings:
        wanted.update(places(folding.test), *map(inputs, folding.constants.values()))
    for term in walk(entry.form.replacement):
        if isinstance(size := entry.sizes[term.size], Place):
            wanted.add(size)
        if isinstance(term, Var):
            wanted.add(entry.variables[term.name])
        elif isinstance(term, Ref):
            wanted.add(entry.calls[term.call])
        elif isinstance(term, SizeOf) and isinstance(size := entry.sizes[term.of], Place):
            wanted.add(size)
    swaps: set[Place] = set()
    kept: list[Load | Pick | Check] = []
    for step in reversed(entry.steps):
        if isinstance(step, Check):
            if step.in_tree and not repeat(step.test):
                continue
            wanted.update(places(step.test))
        elif step.place not in (swaps if isinstance(step, Pick) else wanted):
            continue
        elif isinstance(step, Load) and step.place.parent:
            wanted.add(step.place.parent)
            if step.place.swapped:
                swaps.add(step.place.parent)
        kept.append(step)
    return kept[::-1]
