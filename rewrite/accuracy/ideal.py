"""What each float of a problem would be if nothing rounded, as a graph of real operations.

A select keeps the condition that was really computed, so the ideal value takes the same arm. A
value that does not vary smoothly, such as a floor, is a leaf, and is its own ideal value.
Ideal nodes that are the same rational function of their leaves are one node.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from rewrite.accuracy.elementary import ENCLOSURES
from rewrite.accuracy.problem import Problem, is_unknown
from rewrite.core.graph import EXACT, Graph, Node
from rewrite.core.primitives import COMMUTATIVE
from rewrite.lang.literals import as_float
from rewrite.spec.tolerance import APPROXIMATION, Tolerance

SWITCHES = frozenset({"bcsel", "ieee_abs", "ieee_min", "ieee_max"})  # They give an operand, or -a.
_ARITHMETIC = frozenset({"ieee_add", "ieee_mul", "ieee_div"})
_OPERATIONS = SWITCHES | _ARITHMETIC | {"ieee_neg", *ENCLOSURES}
_MOST_TERMS, _HIGHEST_DEGREE = 64, 48  # A larger polynomial is left as it is written.


class Ideal:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.of: dict[Node, Node] = {}
        self.nodes: list[Node] = []  # operands first. A leaf is the problem's own node.
        self.products: dict[Node, Node] = {}  # inside each fused multiply-add
        self.leaves: set[Node] = set()
        self.new_at: dict[Node, list[Node]] = defaultdict(list)  # those that each float adds
        self._graph, self._keys = Graph(), _Keys(problem)
        self._by_key: dict[int, Node] = {}
        self._key_of: dict[Node, int] = {}
        for node in problem.nodes:
            if node.is_float:
                start = len(self.nodes)
                self.of[node] = self._ideal(node)
                self.new_at[node] = self.nodes[start:]
        self.result, self.exact = self.of[problem.result], self.of[problem.tolerance.exact]
        self.compared = self.below([self.result, self.exact])
        self.switches = [n for n in self.compared if n.op in SWITCHES and n not in self.leaves]
        self.cuts = self._cuts()
        # The functions in the exact value that the result does without.
        missing = ENCLOSURES.keys() - {node.op for node in self.below([self.result])}
        self.imitated = [n for n in self.compared if n.op in missing and n not in self.leaves]
        self._equal: dict[tuple[int, ...], bool] = {}

    def operands(self, node: Node) -> tuple[Node, ...]:
        return () if node in self.leaves else node.args[node.op == "bcsel" :]

    def below(self, roots: Iterable[Node]) -> list[Node]:
        wanted = set(roots)
        for node in reversed(self.nodes):
            wanted.update(self.operands(node) if node in wanted else ())
        return [node for node in self.nodes if node in wanted]

    def is_constant(self, leaf: Node) -> bool:
        return leaf.op == "const" or leaf in self.problem.constants

    def _ideal(self, node: Node) -> Node:
        op, args = node.op, [self.of.get(arg, arg) for arg in node.args]
        if op == APPROXIMATION:
            return self.of[Tolerance.of(node).exact]
        # Arithmetic on constants is kept, since only one side rounds it.
        if op in (*_ARITHMETIC, "ieee_neg") or not (self.is_constant(node) or is_unknown(node)):
            if op == "ieee_convert" or (op == "flush" and node.args[0].op != "to_float"):
                return args[0]
            if op == "ieee_fma":
                self.products[node] = self._node("ieee_mul", *args[:2])
                return self._node("ieee_add", self.products[node], args[2])
            if op in _OPERATIONS:
                return self._node(op, *args)
        return self._leaf(node)

    def _leaf(self, node: Node) -> Node:
        self.leaves.add(node)
        return self._shared(node, self._keys.leaf(node))

    def _node(self, op: str, *args: Node) -> Node:
        if op == "bcsel" and args[1] is args[2]:
            return args[1]
        node = self._graph.intern(op, 64, True, args, EXACT)
        return self._shared(node, self._keys.operation(node, self._key_of))

    def _shared(self, node: Node, key: int) -> Node:
        if key not in self._by_key:
            self._by_key[key], self._key_of[node] = node, key
            self.nodes.append(node)
        return self._by_key[key]

    def _cuts(self) -> list[Node]:
        """The topmost functions of several variables that the result shares with the goal.

        A search that splits the range of one of these need not split each variable.
        """
        variables: dict[Node, frozenset[Node]] = {}
        for node in self.nodes:
            own = [node] * (node in self.leaves and not self.is_constant(node))
            variables[node] = frozenset(own).union(*map(variables.__getitem__, self.operands(node)))
        shared = {
            node
            for node in self.below([self.result])
            if len(variables[node]) > 1 and node.op not in SWITCHES and node.op != "ieee_neg"
        }
        pending = [self.of[node] for node in self.problem.tolerance.nodes if node.is_float]
        tests = [self.problem.tolerance.applies]
        for test in tests:
            pending += [self.of[arg] for arg in test.args if arg.is_float]
            tests += [arg for arg in test.args if not arg.is_float and arg not in tests]
        for node in pending:
            pending += [x for x in self.operands(node) if node not in shared and x not in pending]
        return [node for node in self.nodes if node in shared and node in pending]

    def is_exact(self, decisions: tuple[int, ...]) -> bool:
        """Whether the result's ideal value is the exact one, wherever both are defined.

        For each of `switches`: 1 if it gives its first operand, 2 if the other, 0 if that is open.
        """
        if self.result is self.exact:
            return True
        if self.imitated:
            return False
        if decisions not in self._equal:
            decided = dict(zip(self.switches, decisions, strict=True))
            keys, key_of = _Keys(self.problem), dict[Node, int]()
            for node in self.compared:
                operands, side = self.operands(node), decided.get(node, 0)
                if node in self.leaves:
                    key_of[node] = keys.leaf(node)
                elif side == 2 and node.op == "ieee_abs":
                    key_of[node] = keys.negated(key_of[operands[0]])
                else:
                    key_of[node] = (
                        key_of[operands[side - 1]] if side else keys.operation(node, key_of)
                    )
            self._equal[decisions] = key_of[self.result] == key_of[self.exact]
        return self._equal[decisions]


class _Keys:
    """Numbers rational functions in lowest terms. Any other operation is a variable of theirs."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._ring = fmpq_mpoly_ctx.get(("x", 2 * sum(node.is_float for node in problem.nodes)))
        self._one = self._ring.constant(1)
        self._atoms: dict[object, int] = {}
        self._numbers: dict[str, int] = {}
        self._fractions: list[tuple[Any, Any]] = []

    def leaf(self, node: Node) -> int:
        value = as_float(node.value, node.bits) if node.op == "const" else float("nan")
        lo, hi = self._problem.constants.get(node, (value, value))
        if lo != hi or abs(lo) == float("inf"):
            return self._atom(node)
        return self._number(self._ring.constant(fmpq(*lo.as_integer_ratio())), self._one)

    def negated(self, key: int) -> int:
        top, bottom = self._fractions[key]
        return self._number(-top, bottom)

    def operation(self, node: Node, key_of: Mapping[Node, int]) -> int:
        op, keys = node.op, [key_of[arg] for arg in node.args[node.op == "bcsel" :]]
        if op == "ieee_neg":
            return self.negated(keys[0])
        (a, b), (c, d) = self._fractions[keys[0]], self._fractions[keys[-1]]
        is_small = all(
            len(x) <= _MOST_TERMS and x.total_degree() <= _HIGHEST_DEGREE for x in (a, b, c, d)
        )
        if op in _ARITHMETIC and is_small and not (op == "ieee_div" and c.is_zero()):
            if op == "ieee_add":
                return self._number(a * d + c * b, b * d)
            return self._number(a * c, b * d) if op == "ieee_mul" else self._number(a * d, b * c)
        is_unordered = op in COMMUTATIVE
        return self._atom(
            (op, op == "bcsel" and node.args[0], *(sorted(keys) if is_unordered else keys))
        )

    def difference(self, first: int, second: int) -> tuple[Any, Any]:
        """Its numerator and denominator."""
        (a, b), (c, d) = self._fractions[first], self._fractions[second]
        return self._fractions[self._number(a * d - c * b, b * d)]

    def variable(self, index: int) -> int:
        return self._number(self._ring.gen(index), self._one)

    def _atom(self, name: object) -> int:
        return self.variable(self._atoms.setdefault(name, len(self._atoms)))

    def _number(self, top: Any, bottom: Any) -> int:
        common = top.gcd(bottom)
        top, bottom = top / common, bottom / common
        scale = bottom.leading_coefficient()
        top, bottom = top / scale, bottom / scale
        # Printing coefficients of thousands of digits is slow, and Python refuses to.
        name = repr(
            [(x.monoms(), [(hex(c.p), hex(c.q)) for c in x.coeffs()]) for x in (top, bottom)]
        )
        if name not in self._numbers:
            self._numbers[name] = len(self._fractions)
            self._fractions.append((top, bottom))
        return self._numbers[name]
