"""Statements and expressions, in no particular language. `emitter` makes them from a plan.

Whatever depends on the IR being matched is a `HostCall`. A printer in `rewrite.emit` prints the
rest. Expressions have no side effects, except host calls that note or build something.

| Type     | Holds                                                          |
|----------|----------------------------------------------------------------|
| `value`  | An operand, as the host represents it                          |
| `lanes`  | A constant, ready for the host calls `lane_count` and `lane`   |
| `word`   | The bits of one lane, zero-extended                            |
| `index`  | A size in bits, or the number of a lane, an operand or a rule  |
| `order`  | 64 bits that say which commutative operands are swapped        |
| `bool`   |                                                                |
| `host`   | The host itself                                                |
| `found`  | The candidates that the tree has noted                         |
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from typing import cast


@dataclass(frozen=True, slots=True)
class Name:
    """A variable, or any text that a host wants printed as it is."""

    text: str


@dataclass(frozen=True, slots=True)
class Number:
    value: int  # A negative word has ones in all its upper bits.
    type: str = "index"


@dataclass(frozen=True, slots=True)
class Symbol:
    """A member of `Op`, `Flag`, `Mode` or `Option`. The `Op` of a constant is `const`."""

    enumeration: str
    name: str


@dataclass(frozen=True, slots=True)
class Items:
    """A short list that is passed as one argument."""

    items: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class HostCall:
    method: str
    args: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Call:
    """Of a generated function, or of one in the target's runtime."""

    function: str
    args: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Primitive:
    """A primitive of `core.primitives`, or `to_bits`, from words to a word."""

    name: str
    args: tuple[Expression, ...]
    bits: Expression
    source_bits: Expression  # of the first operand
    direction: str = ""


@dataclass(frozen=True, slots=True)
class Binary:
    """A comparison; or `+`, `-`, `&`, `|`, `^`, `<<` or `>>`, which never overflows."""

    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True, slots=True)
class OneOf:
    index: Expression
    values: tuple[int, ...]  # ascending


@dataclass(frozen=True, slots=True)
class Not:
    operand: Expression


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Select:
    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(frozen=True, slots=True)
class Cast:
    type: str
    operand: Expression


Expression = (
    Name
    | Number
    | Symbol
    | Items
    | HostCall
    | Call
    | Primitive
    | Binary
    | OneOf
    | Not
    | And
    | Or
    | Select
    | Cast
)

TRUE, FALSE = And(()), Or(())
HOST, FOUND = Name("host"), Name("found")
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


@dataclass(frozen=True, slots=True)
class Let:
    name: str
    type: str
    value: Expression
    is_mutable: bool = False


@dataclass(frozen=True, slots=True)
class Assign:
    name: str
    value: Expression


@dataclass(frozen=True, slots=True)
class If:
    condition: Expression
    body: Block


@dataclass(frozen=True, slots=True)
class Switch:
    """Runs the case that is equal to the subject, if there is one."""

    subject: Expression
    cases: Sequence[tuple[Symbol | Number, Block]]


@dataclass(frozen=True, slots=True)
class For:
    """Counts an index from 0 to `count - 1`."""

    name: str
    count: Expression
    body: Block


@dataclass(frozen=True, slots=True)
class Do:
    call: Expression
    comment: str = ""


@dataclass(frozen=True, slots=True)
class Return:
    value: Expression


Statement = Let | Assign | If | Switch | For | Do | Return
Block = Sequence[Statement]
Parameters = Sequence[tuple[str, str]]  # names and types


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    parameters: Parameters
    result: str  # a type, or empty
    body: Block
    comments: Sequence[str] = ()  # users' text, which a printer must make harmless


def walk(node: object) -> Iterator[Expression | Statement]:
    """All statements and expressions in a block, a statement or an expression, outermost first."""
    stack = [node]
    while stack:
        node = stack.pop()
        if isinstance(node, tuple | list):
            stack += reversed(node)
        elif is_dataclass(node):
            yield cast(Expression | Statement, node)
            stack += [getattr(node, name) for name in reversed(node.__dataclass_fields__)]


def negate(test: Expression) -> Expression:
    if isinstance(test, Binary) and test.operator in OPPOSITES:
        return Binary(OPPOSITES[test.operator], test.left, test.right)
    if test in (TRUE, FALSE):
        return FALSE if test == TRUE else TRUE
    return test.operand if isinstance(test, Not) else Not(test)


def all_of(*parts: Expression) -> Expression:
    flat = tuple(p for part in parts for p in (part.parts if isinstance(part, And) else [part]))
    return FALSE if FALSE in flat else flat[0] if len(flat) == 1 else And(flat)


def any_of(*parts: Expression) -> Expression:
    flat = tuple(p for part in parts for p in (part.parts if isinstance(part, Or) else [part]))
    return TRUE if TRUE in flat else flat[0] if len(flat) == 1 else Or(flat)


def one_of(index: Expression, values: Sequence[int]) -> Expression:
    if len(values) == 1:
        return Binary("==", index, Number(values[0]))
    return OneOf(index, tuple(values))
