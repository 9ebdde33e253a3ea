"""Integer arithmetic as polynomials modulo 2^n, which solvers are slow to compare."""

from __future__ import annotations

from rewrite.core.graph import Graph, Node

# Coefficients by monomial. A monomial is the sorted numbers of the nodes that it multiplies.
Polynomial = dict[tuple[int, ...], int]

_ARITHMETIC = frozenset({"iadd", "isub", "imul", "inot", "ishl"})
_MOST_TERMS = 64


class Polynomials:
    def __init__(self) -> None:
        self._of: dict[Node, Polynomial] = {}
        self._first: dict[tuple[int, frozenset[tuple[tuple[int, ...], int]]], Node] = {}
        self._atoms: dict[int, Node] = {}

    def of(self, node: Node) -> Polynomial:
        found = self._of.get(node)
        if found is None:
            if node.op == "const":
                found = {(): node.value} if node.value else {}
            else:
                found = {(node.number,): 1}
                self._atoms[node.number] = node
            self._of[node] = found
        return found

    def first_equal(self, graph: Graph, node: Node) -> Node:
        """The first node that was made with the same polynomial."""
        if node.op not in _ARITHMETIC or node.bits == 1:
            return node
        made = self._compute(graph, node)
        if made is None or len(made) > _MOST_TERMS:
            return node
        if not made.keys() - {()}:
            return graph.const(made.get((), 0), node.bits)
        if len(made) == 1:
            ((monomial, coefficient),) = made.items()
            if len(monomial) == 1 and coefficient == 1:
                return self._atoms[monomial[0]]
        self._of[node] = made
        return self._first.setdefault((node.bits, frozenset(made.items())), node)

    def difference(self, a: Node, b: Node) -> Polynomial:
        return _sum(self.of(a), self.of(b), -1, a.bits)

    def _compute(self, graph: Graph, node: Node) -> Polynomial | None:
        a, bits = self.of(node.args[0]), node.bits
        if node.op == "inot":
            return _sum({(): (1 << bits) - 1}, a, -1, bits)
        other = node.args[1]
        if node.op == "ishl":
            if other.op == "const":
                return _sum({}, a, 1 << other.value % bits, bits)
            power = graph.intern("ishl", bits, False, (graph.const(1, bits), other), "")
            return None if power is node else _product(a, self.of(power), bits)
        b = self.of(other)
        if node.op == "imul":
            return _product(a, b, bits) if len(a) * len(b) <= 4 * _MOST_TERMS else None
        return _sum(a, b, 1 if node.op == "iadd" else -1, bits)


def _sum(a: Polynomial, b: Polynomial, factor: int, bits: int) -> Polynomial:
    total = dict(a)
    for monomial, coefficient in b.items():
        total[monomial] = (total.get(monomial, 0) + factor * coefficient) % (1 << bits)
        if not total[monomial]:
            del total[monomial]
    return total


def _product(a: Polynomial, b: Polynomial, bits: int) -> Polynomial | None:
    total: Polynomial = {}
    for left, factor in a.items():
        row = {tuple(sorted(left + right)): coefficient for right, coefficient in b.items()}
        total = _sum(total, row, factor, bits)
    return None if any(len(monomial) > _MOST_TERMS for monomial in total) else total
