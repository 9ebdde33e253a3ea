"""How far `contract` and `inexact` reach, and the readings of a rule that they allow."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from rewrite.core.graph import Node, ordered
from rewrite.core.primitives import APPROXIMATE, GIVES_FLOAT, READS_FLOAT, ROUNDING
from rewrite.lang.terms import (
    FLOAT_SIZES,
    Call,
    Literal,
    Ref,
    Swizzle,
    Term,
    Var,
    below,
    unswizzled,
    walk,
)
from rewrite.spec.floats import holds_floats
from rewrite.spec.roundings import Rounding


class Contraction(NamedTuple):
    omitted: frozenset[Rounding] = frozenset()
    ideal: bool = False  # Approximate opcodes are read as correctly rounded.


class Cut(NamedTuple):
    """A lane of the replacement that stands for a licensed float or comparison of the pattern."""

    new: Term
    new_lane: int
    old: Call
    old_lane: int
    negated: bool = False


class OverReals(NamedTuple):
    """Licensed instructions do not round."""

    cuts: tuple[Cut, ...] = ()
    flushes: bool = False  # They still flush those operands that are floats.
    # Under `ftz`: both sides round as they are written, and only a zero result may change its sign.
    signs_only: bool = False


Relaxation = Contraction | OverReals | None  # None: both sides round as they are written.


def producer(term: Term) -> Call | None:
    while isinstance(term, Swizzle):
        term = term.value
    return term.call if isinstance(term, Ref) else term if isinstance(term, Call) else None


def is_comparison(call: Call) -> bool:
    return call.op.is_float and call.op.result.base == "bool"


def is_licensed_float(term: Term, licensed: frozenset[Call]) -> bool:
    """A licensed float, or a select or vector of nothing else."""
    call = producer(term)
    if call is None or call in licensed or "primitive" not in call.op.attributes:
        return call is not None and call in licensed and call.op.gives_float
    moved = _moved(call)
    return bool(moved) and all(is_licensed_float(arg, licensed) for arg in moved)


def is_licensed_test(call: Call, licensed: frozenset[Call]) -> bool:
    """A comparison that is licensed, or that reads a licensed float."""
    reads_one = any(is_licensed_float(arg, licensed) for arg in call.args)
    return is_comparison(call) and (call in licensed or reads_one)


def only_given(root: Call) -> set[Call]:
    """The root, and what it selects or puts in a vector, unless something also computes on that."""
    given, read = [root], list[Term]()
    for call in given:
        given += filter(None, map(producer, _moved(call)))
        read += call.args[: len(call.args) - len(_moved(call))]
    return {*given} - {*below(*read)}


def _moved(call: Call) -> tuple[Term, ...]:
    """The operands that it only hands on: a select's arms, a vector's lanes, a modifier's value."""
    if "primitive" in call.op.attributes and call.op.name == "bcsel":
        return call.args[1:]
    is_vector = "primitive" in call.op.attributes and call.op.result.lanes
    return call.args if is_vector or "modifier" in call.op.attributes else ()


def exact_readers(pattern: Call, licensed: frozenset[Call]) -> list[Call]:
    """The instructions above and beside the licensed ones."""
    under = {term for call in licensed for term in walk(call)}
    return [call for call in below(pattern) if call not in under]


def variables(term: Term) -> set[str]:
    terms = (term, *(arg for call in below(term) for arg in call.args))
    return {each.name for term in terms for each in walk(term) if isinstance(each, Var)}


def read_exactly(term: Term, licensed: Collection[Call], rounded: bool = True) -> Iterator[str]:
    """The variables that something reads other than as a number that may be rounded."""
    if isinstance(term, Var) and not rounded:
        yield term.name
    elif isinstance(term, Swizzle):
        yield from read_exactly(term.value, licensed, rounded)
    elif isinstance(term, Call):
        for arg, type_ in zip(term.args, term.op.sources, strict=True):
            is_number = holds_floats(term.op, type_) or "convert" in term.op.attributes
            may_round = rounded if arg in _moved(term) else term in licensed and is_number
            yield from read_exactly(arg, licensed, may_round)


def unrounded(
    new: Term, old: Call, licensed: Collection[Call], copies: Collection[Call]
) -> set[Call]:
    """What need not round in `new`, which stands for the licensed float `old`.

    That is all but what would bring a rounding to a value that had none: a test or integer on a
    variable that `old` reads exactly, and anything on variables that no licensed instruction reads.
    `copies` compute just what a licensed instruction does.
    """
    exact = set(read_exactly(old, licensed))
    freed = {name for call in below(old) if call in licensed for name in variables(call)}
    found: set[Call] = set()
    pending = [new]
    for term in pending:
        if not (call := producer(term)):
            continue
        names = variables(call)
        is_float = call.op.gives_float or bool(_moved(call))
        stays = (
            bool(names) and not names & freed if is_float else not names & freed or names & exact
        )
        if call in copies or not stays:
            found.add(call)
        if call in found or not call.op.is_float:
            pending += call.args
    return found


def ideal(new: Term, pattern: Call, licensed: frozenset[Call]) -> list[Call]:
    """The instructions of `new` that compute only on what licensed instructions alone read."""
    read = (arg for call in exact_readers(pattern, licensed) for arg in call.args)
    exact = {
        name for arg in read if not isinstance(unswizzled(arg), Call) for name in variables(arg)
    }
    return [call for call in below(new) if (names := variables(call)) and not names & exact]


def crossing(new: Term, old: Call, licensed: Collection[Call]) -> list[Call]:
    """What need not round in a comparison that stands for `old`.

    A term may cross it: a step that has a variable or literal of a licensed instruction. The new
    comparison must take no more steps than the old one, or just one.
    """

    def steps(term: Term) -> int:
        calls = (c for c in below(term) if c.op.gives_float and "modifier" not in c.op.attributes)
        return sum(max(len(c.args) - 1, c.op.name not in ("fneg", "fabs")) for c in calls)

    def terms(call: Call) -> set[str | float]:
        args = (arg for each in below(call) for arg in each.args)
        return {*variables(call), *(abs(arg.value) for arg in args if isinstance(arg, Literal))}

    freed = {term for call in below(old) if call in licensed for term in terms(call)}
    calls = below(new) if steps(new) <= max(steps(old), 1) else ()
    return [call for call in calls if len(call.args) > 1 and terms(call) & freed]


def narrowed(value: Node, bits: int) -> set[tuple[Node, int]]:
    """Each input that is rounded to fewer bits on its way to the value, with each such size."""
    return {
        (source, size)
        for node in ordered([value])
        if node.op in ROUNDING or node.op in APPROXIMATE
        if node.op != "ieee_convert" or node.bits < node.args[0].bits
        for size in FLOAT_SIZES
        if node.bits <= size < bits
        for source in ordered([node])
        if source.op == "input"
    }


def decisions(values: Iterable[Node]) -> set[Node]:
    """Where floats become tests, integers or whole numbers, which a small error can tip over."""
    nodes = ordered(values)
    return {n for n in nodes if n.op == "ieee_round" or (n.op in READS_FLOAT and not n.is_float)}


def converted(nodes: Iterable[Node]) -> set[Node]:
    """The inputs, and the bits of floats, that some step below converts as integers."""
    return _origins(n for n in ordered(nodes) if n.op in GIVES_FLOAT and n.op not in READS_FLOAT)


def read_as_floats(nodes: Iterable[Node]) -> set[Node]:
    """The inputs, and the bits of floats, that some step below takes for a float."""
    return _origins(n for n in ordered(nodes) if n.op == "to_float")


def _origins(readers: Iterable[Node]) -> set[Node]:
    """Where the bits that these read come from. A test, or a float's value, hands on no bits."""
    pending = [reader.args[0] for reader in readers]
    seen: set[Node] = set()
    while pending:
        node = pending.pop()
        if node not in seen and node.bits > 1 and not node.is_float:
            seen.add(node)
            pending += node.args if node.op != "to_bits" else ()
    return {node for node in seen if node.op in ("input", "to_bits")}
