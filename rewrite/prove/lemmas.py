"""Queries in which costly primitives are unknown functions that obey the lemmas of `lemmas.rw`.

Such a query allows more than the real one, so only `unsat` means anything.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path

from rewrite.lang.load import Loader
from rewrite.lang.terms import Op
from rewrite.ops.graph import Graph, Node, ordered
from rewrite.ops.lower import Lowering
from rewrite.ops.modes import IEEE
from rewrite.ops.primitives import APPROXIMATE, COMMUTATIVE, ROUNDING
from rewrite.ops.table import builtins
from rewrite.prove import smt

FLOAT_ARITHMETIC = frozenset({"ieee_add", "ieee_mul", "ieee_fma", "ieee_div", "ieee_sqrt"})
_INTEGER = frozenset({"imul", "umul_high", "imul_high", "udiv", "umod", "idiv", "irem"})
_MOST_PAIRS = 200

Use = tuple[str, tuple[Node, ...]]  # a lemma, and what it is said of


def costly(nodes: Sequence[Node]) -> list[Node]:
    return [
        node
        for node in nodes
        if node.op in FLOAT_ARITHMETIC
        or (
            node.op in _INTEGER
            and node.bits > 8
            and (node.op, node.args[1].op) != ("imul", "const")
        )
    ]


def query(nodes: Sequence[Node], abstract: Collection[Node] = (), lemmas: bool = True) -> smt.Query:
    """Whether the last of the ordered nodes can be true, with those in `abstract` left open."""
    encoder = smt.Encoder({*abstract})
    encoder.add(nodes)
    opened = [n for n in nodes if n in encoder.abstract or n.op in APPROXIMATE]
    defined: set[str] = set()
    for name, args in uses(opened) if lemmas else ():
        function, definition = _definition(name, args[0].bits)
        if function not in defined:
            defined.add(function)
            encoder.preamble.append(definition)
        encoder.constraints.append(f"({function} {' '.join(encoder.names[a] for a in args)})")
    # A solver is slow to see that two copies of a circuit agree, so it is told.
    functions = [n for n in nodes if n.op in ROUNDING or n.op == "ieee_round" or n in opened]
    for a, b in _pairs(functions):
        if not lemmas or a not in opened or not _symmetric(a) or f"{a.op}_two" not in table():
            encoder.constraints.append(_congruence(encoder, a, b))
    return encoder.query(nodes[-1])


def uses(nodes: Sequence[Node]) -> Iterator[Use]:
    nodes = [node for node in nodes if _symmetric(node)]
    for node in nodes:
        if f"{node.op}_one" in table():
            yield f"{node.op}_one", (*node.args, node)
    for a, b in _pairs(nodes):
        if f"{a.op}_two" in table():
            yield f"{a.op}_two", (*a.args, a, *b.args, b)
        if f"{a.op}_shared" in table():
            for i, j in ((0, 0), (0, 1), (1, 0), (1, 1)):
                if a.args[i] is b.args[j]:
                    yield f"{a.op}_shared", (a.args[1 - i], a, b.args[1 - j], b)
    for fused in (node for node in nodes if node.op == "ieee_fma"):
        for other in nodes:
            if (other.op, other.bits, other.detail) == ("ieee_mul", fused.bits, fused.detail):
                yield "fma_and_mul", (*fused.args, fused, *other.args, other)


def _symmetric(node: Node) -> bool:
    return node.detail not in ("ru", "rd")


def _pairs(nodes: Sequence[Node]) -> list[tuple[Node, Node]]:
    alike: dict[tuple[object, ...], list[Node]] = {}
    for node in nodes:
        alike.setdefault((node.op, node.bits, node.args[0].bits, node.detail), []).append(node)
    return [pair for group in alike.values() for pair in combinations(group, 2)][:_MOST_PAIRS]


def _congruence(encoder: smt.Encoder, a: Node, b: Node) -> str:
    def equal(x: Node, y: Node) -> str:
        return encoder.same(x, y) if x.is_float else f"(= {encoder.names[x]} {encoder.names[y]})"

    orders = [b.args, (b.args[1], b.args[0], *b.args[2:])] if a.op in COMMUTATIVE else [b.args]
    ways = [f"(and true {' '.join(map(equal, a.args, order))})" for order in orders]
    return f"(=> (or false {' '.join(ways)}) {equal(a, b)})"


@cache
def table() -> dict[str, Op]:
    path = Path(__file__).with_name("lemmas.rw")
    loader = Loader(builtins(), lambda file: file.read_text(encoding="utf-8"))
    loader.read_file(path)
    loader.raise_problems()
    return {name: op for name, op in loader.scopes[str(path)].ops.items() if op.finder is None}


def statement(graph: Graph, name: str, args: Sequence[Node]) -> Node:
    lowering = Lowering(graph, IEEE)
    return lowering.apply(table()[name], [[lowering.defined(arg)] for arg in args], 1)[0].node


@cache
def _definition(name: str, bits: int) -> tuple[str, str]:
    graph, encoder = Graph(), smt.Encoder()
    params = [graph.input(f"p{i}", bits) for i in range(len(table()[name].params))]
    encoder.names = {param: str(param.detail) for param in params}
    root = statement(graph, name, params)
    encoder.add(ordered([root]))
    assert not encoder.preamble, "a lemma must not use what it abstracts"
    listed = " ".join(f"({param.detail} {smt.sort(bits)})" for param in params)
    function = f"{name}_{bits}"
    return (
        function,
        f"(define-fun {function} ({listed}) Bool {encoder.body([encoder.names[root]])})",
    )
