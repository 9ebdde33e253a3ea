"""Places in the code being matched, and the questions that a matcher asks about them.

A *value* is what an instruction reads: a definition, the lanes picked from it and any
input modifiers. A modifier looks like an instruction with one operand. `-|hi(x)|` has the opcode
`neg`, its operand has the opcode `abs`, and so on, so a variable takes its modifiers along.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from rewrite.core.graph import Node
from rewrite.lang.guards import GfxIs, OptionIs
from rewrite.lang.layers import Modifier
from rewrite.lang.terms import Op, Sizing, swizzle_text


@dataclass(frozen=True, slots=True)
class Place:
    """A value, known by the way to it from the root. `name` is an identifier in every target.

    | `step`    | The value                                                                      |
    |-----------|--------------------------------------------------------------------------------|
    | `root`    | The result of the instruction being visited, with all its lanes in order.      |
    | `operand` | Operand `index` of `parent`; with `swapped`, operand `index ^ parent's swap`.  |
    | `field`   | Operand `index` of `parent`, which is enumerated: a word, and not a value.     |
    | `select`  | Lane i is lane `indices[i]` of `parent`.                                       |
    | `whole`   | Lanes `indices`, always 0, 1, ..., of the definition that `parent` reads.      |
    """

    name: str
    step: str = field(default="root", compare=False)
    parent: Place | None = field(default=None, compare=False, repr=False)
    index: int = field(default=0, compare=False)
    swapped: bool = field(default=False, compare=False)
    indices: tuple[int, ...] = field(default=(), compare=False)

    @property
    def swap(self) -> str:
        """The name of the variable, 0 or 1, that says whether its operands are swapped."""
        return f"swap_{self.name}"

    def operand(self, index: int, swapped: bool = False) -> Place:
        suffix = "lr"[index] if swapped else _digit(index)
        return Place(self.name + suffix, "operand", self, index, swapped)

    def enumerated(self, index: int) -> Place:
        return Place(f"{self.name}{_digit(index)}_e", "field", self, index)

    def select(self, indices: tuple[int, ...]) -> Place:
        return Place(f"{self.name}_{swizzle_text(indices)}_", "select", self, indices=indices)

    def whole(self, lanes: int) -> Place:
        return Place(f"{self.name}_all{lanes}_", "whole", self, indices=tuple(range(lanes)))


def _digit(index: int) -> str:
    """Places are told apart by name, so operand 16 must not look like operand 0 of operand 1."""
    return f"{index:x}" if index < 16 else f"_at{index}_"


ROOT = Place("x")
UNKNOWN_GENERATION = 0  # No test of the generation passes if that is the backend's answer.

# A number of bits, or the place that has it.
Size = int | Place

# What a value is: the result of an opcode, or a constant. A `convert` opcode stands for every size.
CONSTANT = None
Kind = Op | None


@dataclass(frozen=True, slots=True)
class IsKind:
    place: Place
    kind: Kind
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Equals:
    """Every lane of a value, already known to be constant, has the bits given for its size."""

    place: Place
    values: tuple[tuple[int, int], ...]  # (size, bits); at any other size the test fails
    text: str = field(compare=False)
    value: int | float = field(compare=False)  # `literals.encode` of it gives `values`


@dataclass(frozen=True, slots=True)
class Same:
    """Both read the same lanes of one definition, with the same modifiers."""

    place: Place
    other: Place


@dataclass(frozen=True, slots=True)
class Reads:
    """The value is exactly these lanes of its definition."""

    place: Place
    indices: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class HasLanes:
    """The value's definition has this many lanes, or with `or_more` at least this many."""

    place: Place
    lanes: int
    or_more: bool = False


@dataclass(frozen=True, slots=True)
class BitsIn:
    place: Place
    allowed: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class SizesIn:
    """The sizes of the places are together one of the rows."""

    places: tuple[Place, ...]
    rows: tuple[Sizing, ...]


@dataclass(frozen=True, slots=True)
class HasFlag:
    """The instruction has a licence, a flag, or an output modifier: `name=value`, or any value."""

    place: Place
    name: str
    negated: bool = False
    modifier: Modifier | None = None  # the one that `name` is about, if that has values
    is_builtin: bool = True  # A user's layer may give its own flag the name of a built-in one.


@dataclass(frozen=True, slots=True)
class IsDefined:
    """The value is known not to be undef."""

    place: Place


@dataclass(frozen=True, slots=True)
class SingleUse:
    place: Place
    negated: bool = False


@dataclass(frozen=True, slots=True)
class InMode:
    name: str  # ftz or rtz
    size: Size
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Setting:
    """A test of options and the generation alone, which a target may work out once for a run."""

    test: Test  # And, Or, OptionIs or GfxIs. The last two appear nowhere else.


@dataclass(frozen=True, slots=True)
class Formula:
    """A guard over constants as graphs of primitives: a node for each tuple of sizes.

    Inputs named `c0`, `c1`, ... are the constants' bits, zero-extended. The 1-bit inputs listed
    in `modes`, such as `ftz32`, are the float mode. Equal formulas can share one function.
    """

    constants: int
    modes: tuple[tuple[str, int], ...]  # ("ftz", 32) is the input `ftz32`
    cases: tuple[tuple[tuple[int, ...], Node], ...]
    text: str = field(compare=False)  # as one of the rules wrote it


@dataclass(frozen=True, slots=True)
class Computes:
    """The formula is true in every lane. The places are already known to be constant."""

    formula: Formula
    constants: tuple[Place, ...]  # for c0, c1, ...; all have the same number of lanes
    sizes: tuple[Place, ...]  # their sizes pick the case; with no such case the test fails


@dataclass(frozen=True, slots=True)
class Computed:
    """A constant that is not in the program: a fact's argument, or a folded term.

    Each part's formula gives bits rather than a truth. There is a part for each lane, or one for
    all lanes if the rule works lane by lane.
    """

    parts: tuple[Computes, ...]
    bits: Size
    like: Place | None  # if the rule works lane by lane, a value with as many lanes


@dataclass(frozen=True, slots=True)
class Fact:
    """The backend vouches for a `fact` in every lane, or for a `use` of an instruction."""

    op: Op
    args: tuple[Place | Computed, ...]  # at least one is a place
    negated: bool = False


@dataclass(frozen=True, slots=True)
class And:
    """All parts hold. Test them in order: a later one may rely on an earlier one."""

    parts: tuple[Test, ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Test, ...]


Test = (
    IsKind
    | Equals
    | Same
    | Reads
    | HasLanes
    | BitsIn
    | SizesIn
    | HasFlag
    | IsDefined
    | SingleUse
    | InMode
    | Setting
    | OptionIs
    | GfxIs
    | Computes
    | Fact
    | And
    | Or
)


def leaves(test: Test) -> Iterator[Test]:
    """The tests inside `And`, `Or` and `Setting`."""
    if isinstance(test, And | Or):
        for part in test.parts:
            yield from leaves(part)
    elif isinstance(test, Setting):
        yield from leaves(test.test)
    else:
        yield test


def places(test: Test) -> Iterator[Place]:
    """The places that a test reads."""
    for leaf in leaves(test):
        match leaf:
            case Same():
                yield from (leaf.place, leaf.other)
            case SizesIn():
                yield from leaf.places
            case Computes():
                yield from (*leaf.constants, *leaf.sizes)
            case Fact():
                for arg in leaf.args:
                    yield from [arg] if isinstance(arg, Place) else inputs(arg)
            case InMode(size=Place() as place):
                yield place
            case InMode() | OptionIs() | GfxIs() | Setting() | And() | Or():
                pass
            case _:
                yield leaf.place


def inputs(value: Computed) -> Iterator[Place]:
    """The places that a computed constant reads."""
    yield from places(And(value.parts))
    yield from (place for place in (value.bits, value.like) if isinstance(place, Place))
