"""SMT queries in which costly operations are uninterpreted, but obey the lemmas of `lemmas.rw`.

Such a query over-approximates the goal: unsat proves the goal unsat; sat may be spurious.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from itertools import permutations, product
from pathlib import Path

from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import Lowering
from rewrite.core.modes import IEEE
from rewrite.core.primitives import APPROXIMATE, COMMUTATIVE, COSTLY, DIRECTED
from rewrite.core.table import builtins
from rewrite.lang.literals import as_float
from rewrite.lang.load import Loader
from rewrite.lang.terms import Op
from rewrite.solve import smt, smt_ranks
from rewrite.solve.smt_text import number

_ABSTRACTABLE = COSTLY | DIRECTED | APPROXIMATE
_MOST_PAIRS = 200
_WITH_CONSTANT = {("ieee_add", 1.0): "successor", ("ieee_mul", 0.5): "halved"}

Use = tuple[str, tuple[Node, ...]]  # a lemma, and the nodes that it is applied to


def abstractable(nodes: Sequence[Node]) -> list[Node]:
    """Not a product with a constant: it is cheap for a solver, and its value is usually needed."""
    return [
        n for n in nodes if n.op in _ABSTRACTABLE and (n.op, n.args[-1].op) != ("imul", "const")
    ]


def costly(nodes: Sequence[Node]) -> list[Node]:
    return [node for node in abstractable(nodes) if node.op in COSTLY]


def query(nodes: Sequence[Node], abstract: Collection[Node] = (), pairs: bool = True) -> smt.Query:
    """Whether the last of the ordered nodes can be true, with `abstract` uninterpreted."""
    abstract, functions = {*abstract}, abstractable(nodes)
    uninterpreted = [node for node in functions if node in abstract or node.op in APPROXIMATE]
    used = [
        ((name, tuple(a.bits for a in args)), args) for name, args in uses(uninterpreted, pairs)
    ]
    names = {lemma: f"f{i}" for i, lemma in enumerate(dict.fromkeys(lemma for lemma, _ in used))}
    said = (node for lemma in names for node in _written_out(*lemma)[1])
    scales = smt_ranks.scales(nodes, abstract, said)
    encoder = smt_ranks.RankEncoder(scales, abstract)
    encoder.add(nodes)
    for lemma, name in names.items():
        encoder.preamble.append(f"(define-fun {name} {_definition(*lemma, scales)})")
    for lemma, args in used:
        encoder.constraints.append(f"({names[lemma]} {' '.join(encoder.names[a] for a in args)})")
    for node in uninterpreted:
        if node.op == "imul" and (most := _upper_bound(node)) < (1 << node.bits) - 1:
            encoder.constraints.append(f"(bvule {encoder.names[node]} {number(most, node.bits)})")
    # Congruence is stated outright: bit-blasting is slow to find that two equal circuits agree.
    for a, b in _pairs(functions) if pairs else ():
        if a not in uninterpreted or not _lemma(a, "two"):
            encoder.constraints.append(_congruence(encoder, a, b))
    return encoder.query(nodes[-1])


def statements(graph: Graph, nodes: Sequence[Node]) -> list[Node]:
    """The lemmas about the nodes, as 1-bit nodes. None if there are too many to be of use."""
    return [statement(graph, *use) for use in uses(nodes)] if len(nodes) <= 2 else []


def uses(nodes: Sequence[Node], pairs: bool = True) -> Iterator[Use]:
    for node in nodes:
        if name := _lemma(node, "one"):
            yield name, (*node.args, node)
            yield from _beside_rounding(node)
    if not pairs:
        return
    for a, b in _pairs(nodes):
        if name := _lemma(a, "two"):
            yield name, (*a.args, a, *b.args, b)
        if name := _lemma(a, "shared"):
            for i, j in ((0, 0), (0, 1), (1, 0), (1, 1)):
                if a.args[i] is b.args[j]:
                    yield name, (a.args[1 - i], a, b.args[1 - j], b)
        if a.op == "ieee_add" and a.detail in ("rne", "rtz"):
            for (x, y), (z, w) in product(permutations(a.args), permutations(b.args)):
                if _unsigned(z) is a and _unsigned(w) is _unsigned(x):
                    yield f"undone_{a.detail}", (x, y, a, z, w, b)
    for fused in (node for node in nodes if node.op == "ieee_fma" and _lemma(node, "one")):
        for other in nodes:
            if (other.op, other.bits, other.detail) == ("ieee_mul", fused.bits, fused.detail):
                yield "fma_and_mul", (*fused.args, fused, *other.args, other)


def _beside_rounding(node: Node) -> Iterator[Use]:
    for a, b in permutations(node.args) if node.op in ("ieee_add", "ieee_mul") else ():
        if _unsigned(b).op != "ieee_round":
            continue
        if node.op == "ieee_add" and _unsigned(_unsigned(b).args[0]) is _unsigned(a):
            yield "fraction", (a, b, node)
        elif a.op == "const" and (name := _WITH_CONSTANT.get((node.op, as_float(a.value, a.bits)))):
            yield name, (b, node)


def _unsigned(node: Node) -> Node:
    return _unsigned(node.args[0]) if node.op in ("ieee_neg", "flush") else node


def _lemma(node: Node, kind: str) -> str:
    name = f"{node.op}_{kind}"
    if node.op == "ieee_round":
        name = f"{name}_{node.detail}" if kind == "one" else name
    elif node.detail in ("ru", "rd") or min(node.bits, node.args[0].bits) == 1:
        return ""
    elif node.op == "ieee_convert" and node.args[0].bits < node.bits:
        name = f"widen_{kind}"
    return name if name in table() else ""


def _upper_bound(node: Node, depth: int = 6) -> int:
    """An unsigned bound on its value. Products of bytes, as in a dot product, stay small."""
    most = (1 << node.bits) - 1
    if node.op == "const" or not depth:
        return node.value if node.op == "const" else most
    if node.op == "ushr" and node.args[1].op == "const":
        return most >> node.args[1].value % node.bits
    if node.op not in ("u2u", "iand", "imul"):
        return most
    bounds = [_upper_bound(arg, depth - 1) for arg in node.args]
    return min(most, math.prod(bounds) if node.op == "imul" else min(bounds))


def _pairs(nodes: Sequence[Node]) -> list[tuple[Node, Node]]:
    return smt.alike_pairs(nodes)[:_MOST_PAIRS]


def _congruence(encoder: smt.Encoder, a: Node, b: Node) -> str:
    orders = [b.args, (b.args[1], b.args[0], *b.args[2:])] if a.op in COMMUTATIVE else [b.args]
    return encoder.congruent(a, b, orders)


@cache
def table() -> dict[str, Op]:
    path = Path(__file__).with_name("lemmas.rw")
    loader = Loader(builtins(), lambda file: file.read_text(encoding="utf-8"))
    loader.read_file(path)
    loader.raise_problems()
    return {name: op for name, op in loader.scopes[str(path)].ops.items() if not op.is_builtin}


def statement(graph: Graph, name: str, args: Sequence[Node]) -> Node:
    lowering = Lowering(graph, IEEE)
    return lowering.apply(table()[name], [[lowering.defined(arg)] for arg in args], 1)[0].node


@cache
def _written_out(name: str, sizes: tuple[int, ...]) -> tuple[list[Node], list[Node]]:
    """The lemma's parameters, and its ordered nodes."""
    graph = Graph()
    params = [graph.input(f"p{i}", bits) for i, bits in enumerate(sizes)]
    return params, ordered([statement(graph, name, params)])


@lru_cache(maxsize=1024)
def _definition(name: str, sizes: tuple[int, ...], scales: tuple[smt_ranks.Scale, ...]) -> str:
    (params, nodes), encoder = _written_out(name, sizes), smt_ranks.RankEncoder(scales)
    encoder.names = {param: str(param.detail) for param in params}
    encoder.add(nodes)
    assert not encoder.preamble, "a lemma must not use an uninterpreted operation"
    listed = " ".join(f"({param.detail} {encoder.sort(param.bits)})" for param in params)
    return f"({listed}) Bool {encoder.body([encoder.names[nodes[-1]]])}"
