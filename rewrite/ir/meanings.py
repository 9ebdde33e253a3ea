"""Questions about what a declaration means. Its name is never taken as evidence."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import product

from rewrite.lang.rules import MODES
from rewrite.lang.terms import Call, Literal, Op, walk
from rewrite.ops.graph import Graph, Node, ordered
from rewrite.ops.lower import Lowering
from rewrite.ops.modes import Mode
from rewrite.solve import samples

_ALL_MODES = tuple(map(Mode.parse, MODES))
_SAMPLES = 256
_SECONDS = 0.1  # So short a try is measured in the solver's steps, not by the clock.


@cache
def has_value(op: Op) -> bool:
    """It can be evaluated: nothing in its definition is opaque or undeclared."""
    if op.body is None:
        return "primitive" in op.attributes or "reading" in op.attributes
    return all(has_value(term.op) for term in walk(op.body.term) if isinstance(term, Call))


@cache
def is_hint(op: Op) -> bool:
    """A fact whose body is `true`. No proof depends on the answer."""
    term = op.body.term if op.body and op.kind == "fact" else None
    return isinstance(term, Literal) and bool(term.value)


def result_bits(op: Op, operand_bits: int) -> int:
    return op.result.bits or (operand_bits if operand_bits in op.result.sizes else 1)


@cache
def same_meaning(a: Op, b: Op, modes: Sequence[Mode] = _ALL_MODES) -> bool:
    """Whether two facts or uses come to the same primitives, at every size that both have."""
    if a.kind != b.kind or len(a.sources) != len(b.sources) or not has_value(a) or not has_value(b):
        return False
    types = (*a.sources, *b.sources)
    sizes = frozenset.intersection(*(kind.sizes for kind in types)) if types else frozenset()
    if any(kind.lanes for kind in types) or not sizes or a.sources[0].sizes - sizes:
        return False
    for bits, mode in product(sizes, modes):
        lowering = Lowering(Graph(), mode)
        operands = [[lowering.defined(lowering.graph.input(name, bits))] for name in a.params]
        one, other = (lowering.apply(op, operands, result_bits(op, bits)) for op in (a, b))
        if list(one) != list(other):
            return False
    return True


def always(graph: Graph, condition: Node) -> bool:
    """Whether a 1-bit node is proved true for all inputs. It gives up quickly, and repeatably."""
    if condition.op == "const":
        return bool(condition.value)
    nodes = ordered([graph.negate(condition)])
    if next(samples.sample(nodes, _SAMPLES), None) is not None:
        return False
    from rewrite.solve import smt, solvers  # z3 takes a while to load.

    encoder = smt.Encoder()
    encoder.add(nodes)
    return solvers.ask_z3(encoder.query(nodes[-1]), _SECONDS).status == "unsat"
