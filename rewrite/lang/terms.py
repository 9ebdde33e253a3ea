"""Opcodes and typed terms.

A term's `size` is not a number of bits but an index into a *sizing*: a tuple that gives the bits
of every size class of a rule. `sizing[term.size]` is the term's bit size in that instance.

A term's `lanes` is its number of components. 0 means "as many as the matched root has": such a
rule works lane by lane, on vectors of any width. In one rule either all terms have 0, or none has.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from rewrite.errors import Span
from rewrite.lang.layers import Enumeration, Layer, Modifier

Sizing = tuple[int, ...]

INT_SIZES = frozenset({8, 16, 32, 64})
FLOAT_SIZES = frozenset({16, 32, 64})
BOOL_SIZES = frozenset({1, 8, 16, 32})
ALL_SIZES = INT_SIZES | {1}
ANY_SIZE = frozenset(range(1, 129))  # what a user's layer may have
LANE_NAMES = "xyzwefghijklmnop"


class Type(NamedTuple):
    """An operand or result of an opcode."""

    base: str  # int, uint, float or bool
    sizes: frozenset[int]
    group: int = 0  # Types of one opcode with several sizes and the same group share a size.
    lanes: int = 0  # 0: the opcode works lane by lane
    enumeration: Enumeration | None = None

    @property
    def bits(self) -> int:
        """The size if there is only one, else 0."""
        return next(iter(self.sizes)) if len(self.sizes) == 1 else 0

    @property
    def text(self) -> str:
        """As a declaration writes it."""
        if self.enumeration:
            return self.enumeration.name
        return f"{self.base}{self.bits or ''}{f'x{self.lanes}' if self.lanes else ''}"


class Clause(NamedTuple):
    """One bit, computed like the body. It may also read `result`, and `a.poison` of an operand."""

    kind: str  # `poison`, `trap` or `invalid` if it is true; `flag` for a promise
    name: str  # a flag's
    term: Term | None  # None for a licence with its built-in meaning


class Body(NamedTuple):
    """What an opcode computes. Its variables are the parameters and the output modifiers."""

    term: Term
    # For each size class: its bits if positive, else `~i` for the size of operand i, where the
    # result counts as the last operand.
    classes: tuple[int, ...]
    clauses: tuple[Clause, ...] = ()


@dataclass(eq=False)
class Op:
    """An opcode, or a `pred`, `fact` or `use`. `docs/language.md` lists the attributes."""

    name: str
    kind: str  # op, pred, fact or use
    params: tuple[str, ...]
    sources: tuple[Type, ...]
    result: Type
    attributes: Mapping[str, str]
    ir: Layer
    span: Span
    doc: str
    # Both are callbacks so that start-up pays only for the opcodes that a run uses.
    make_text: Callable[[], str] = field(repr=False)
    make_body: Callable[[], Body | None] = field(repr=False)
    # Set for built-in opcodes, which reach other processes by name.
    finder: Callable[[str], Op] | None = field(default=None, repr=False)
    modifiers: tuple[Modifier, ...] = ()  # its output modifiers, in the order that they apply
    # If `where` limits them: the sizes that it comes in, each operand's and then the result's.
    signatures: frozenset[tuple[int, ...]] | None = None
    result_index: int | None = None  # If its instruction has several results, which this is.

    @property
    def layer(self) -> str:
        return self.ir.name

    @property
    def is_weak(self) -> bool:
        """A built-in opcode that is newer than some files, and must not change what they mean."""
        return self.is_builtin and "weak" in self.attributes

    @property
    def is_builtin(self) -> bool:
        return self.finder is not None

    @property
    def is_instruction(self) -> bool:
        """Or an input modifier: it can stand in a pattern."""
        return self.kind == "op" and not self.attributes.keys() & {"internal", "reading"}

    @property
    def instruction(self) -> str:
        """`uaddo`, for `uaddo.carry`."""
        return self.name.partition(".")[0]

    @property
    def cost(self) -> int:
        return int(self.attributes.get("cost") or "modifier" not in self.attributes)

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return self.body.clauses if not self.ir.is_builtin and self.body else ()

    @property
    def flags(self) -> tuple[str, ...]:
        """Those that its declaration gives it."""
        return tuple(clause.name for clause in self.clauses if clause.kind == "flag")

    @property
    def has_effects(self) -> bool:
        """Even without flags, and on operands that are not poison, it may not give its value."""
        return any(clause.kind != "flag" for clause in self.clauses)

    @cached_property
    def text(self) -> str:
        """The declaration, in the rule language."""
        return self.make_text()

    @cached_property
    def body(self) -> Body | None:
        """None for a primitive, an opaque opcode, or a name with no meaning."""
        return self.make_body()

    @property
    def commutative(self) -> bool:
        """The first two operands may be swapped."""
        return "commutative" in self.attributes

    @cached_property
    def gives_float(self) -> bool:
        """A float, or two packed ones."""
        return self.result.base == "float" or self.attributes.get("packed") == "float"

    @cached_property
    def is_float(self) -> bool:
        """It reads or gives a float, so float licences apply to it."""
        return self.gives_float or any(source.base == "float" for source in self.sources)

    def sized_name(self, bits: int) -> str:
        """The instruction's name for a result size: `u2u` at 16 bits is `u2u16`."""
        return f"{self.name}{bits}" if "convert" in self.attributes else self.name

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.finder:
            return self.finder, (self.name,)
        state = {**vars(self), "text": self.text, "body": self.body}
        return object.__new__, (Op,), {**state, "make_text": None, "make_body": None}


@dataclass(eq=False, slots=True)
class Var:
    """One use of a variable. A use with fewer lanes than the variable reads its first lanes."""

    name: str
    const: bool  # the same on every use
    size: int
    lanes: int
    span: Span


@dataclass(eq=False, slots=True)
class Literal:
    """The same value in every lane. `literals.encode(value, bits)` gives its bits.

    In a pattern it matches exactly those bits.
    """

    value: int | float  # `true` is -1
    text: str
    size: int
    lanes: int
    span: Span


@dataclass(eq=False, slots=True)
class Call:
    """An instruction, or an input modifier: an opcode with the attribute `modifier`.

    In a pattern `flags` is empty, because conditions in brackets are moved to the guard.
    In a replacement it holds what to set on the new instruction: flags such as `exact` and `nsw`,
    its output modifiers, and on the root each `Modifier.keep`.
    """

    op: Op
    args: tuple[Term, ...]
    size: int
    lanes: int
    span: Span
    name: str = ""  # from `as`
    flags: frozenset[str] = frozenset()
    spelled: str = ""  # `u2u32`, where `op` is `u2u` at that size
    written: str = ""  # `c + 1`, where `op` is what the operator stands for


@dataclass(eq=False, slots=True)
class Swizzle:
    """Lane i is lane `indices[i]` of `value`. There are `lanes` indices."""

    value: Term
    indices: tuple[int, ...]
    size: int
    lanes: int
    span: Span


@dataclass(eq=False, slots=True)
class Ref:
    """The result of a matched instruction, used by name.

    In a pattern it matches the same value as `call`, which comes before it in operand order.
    """

    call: Call
    size: int
    lanes: int
    span: Span


@dataclass(eq=False, slots=True)
class SizeOf:
    """`bits(a)` as an integer constant: `sizing[of]`."""

    of: int
    size: int
    lanes: int
    span: Span
    text: str  # as written


Term = Var | Literal | Call | Swizzle | Ref | SizeOf


def walk(term: Term) -> Iterator[Term]:
    """The term and all below it, parents first. It does not follow a `Ref`."""
    stack = [term]
    while stack:
        term = stack.pop()
        yield term
        if isinstance(term, Call):
            stack.extend(reversed(term.args))
        elif isinstance(term, Swizzle):
            stack.append(term.value)


def variables_in(term: Term) -> set[str]:
    return {each.name for each in walk(term) if isinstance(each, Var)}


def swizzle_text(indices: Sequence[int]) -> str:
    """`zyx`, or by number where a lane has no name: `s31_0`."""
    if max(len(indices) - 1, *indices) < len(LANE_NAMES):
        return "".join(LANE_NAMES[index] for index in indices)
    return "s" + "_".join(map(str, indices))


def poison_of(name: str) -> str:
    """The variable that says whether a parameter is poison."""
    return f"{name}.poison"


def named_in(term: Term) -> list[Call]:
    """The matched instructions that a term reads by name."""
    return list(dict.fromkeys(each.call for each in walk(term) if isinstance(each, Ref)))


def reused(replacement: Term) -> list[Call]:
    """The matched instructions that a replacement reads by name, or that one of those does."""
    found = named_in(replacement)
    for call in found:
        found += [inner for inner in named_in(call) if inner not in found]
    return found


def below(*roots: Term) -> list[Call]:
    """The instructions and modifiers that the terms are computed by, parents first."""
    found: dict[Call, None] = {}
    pending = list(roots)
    for root in pending:
        for term in walk(root):
            if isinstance(term, Call):
                found[term] = None
            elif isinstance(term, Ref) and term.call not in pending:
                pending.append(term.call)
    return list(found)


def unswizzled(term: Term) -> Term:
    while isinstance(term, Swizzle):
        term = term.value
    return term


def instructions(term: Term) -> list[Call]:
    """The instructions in a term, parents first. Input modifiers are not instructions."""
    return [t for t in walk(term) if isinstance(t, Call) and "modifier" not in t.op.attributes]
