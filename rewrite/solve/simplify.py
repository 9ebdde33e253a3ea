"""A graph that simplifies as it is built. Most true rules end here, as one node on both sides.

Every rewrite keeps the value exactly. `tests/solve/test_rewrites.py` fails for one that no test
term reaches, or whose result could be wrong unnoticed.
"""

from __future__ import annotations

from rewrite.core.graph import EXACT, Node
from rewrite.core.primitives import COMMUTATIVE, COSTLY, ON_FLOATS, PASSES_ON
from rewrite.solve import simplify_float, simplify_int
from rewrite.solve.simplify_base import AnalysedGraph


class NormalGraph(AnalysedGraph):
    def __init__(self) -> None:
        super().__init__()
        self._simplified: dict[tuple[object, ...], Node] = {}
        self._imported: dict[Node, Node] = {}

    def node(
        self, op: str, bits: int, is_float: bool, args: tuple[Node, ...], detail: int | str
    ) -> Node:
        key = (op, bits, args, detail)
        node = self._simplified.get(key)
        if node is None:
            node = self._simplified[key] = self._simplify(op, bits, is_float, args, detail)
        return node

    def _simplify(
        self, op: str, bits: int, is_float: bool, args: tuple[Node, ...], detail: int | str
    ) -> Node:
        constants = 0
        for arg in args:
            constants += arg.op == "const"
        if constants == len(args):
            if detail != EXACT:
                return super().node(op, bits, is_float, args, detail)
            folded = simplify_float.fold_exactly(self, op, bits, args)
            if folded:
                return folded
        if op in COMMUTATIVE and comes_later(args[0], args[1]):
            args = (args[1], args[0], *args[2:])
        # Selects between constants are split so that `fmul(b2f(a), x)` needs no multiplier.
        if op != "bcsel" and (constants == len(args) - 1 or op in COSTLY):
            for i, arg in enumerate(args):
                if arg.op == "bcsel" and _constant_arms(arg, 3):
                    arms = [(*args[:i], arm, *args[i + 1 :]) for arm in arg.args[1:]]
                    made = [self.node(op, bits, is_float, each, detail) for each in arms]
                    return self.apply("bcsel", bits, arg.args[0], *made)
        if op in ON_FLOATS:
            simpler = simplify_float.simplify(self, op, bits, args, str(detail))
        else:
            simpler = simplify_int.simplify(self, op, bits, args)
        if simpler:
            return simpler
        node = self.intern(op, bits, is_float, args, detail)
        if detail == EXACT or (
            self.unrounded
            and (op in PASSES_ON or op == "to_bits")
            and not self.unrounded.isdisjoint(args)
        ):
            self.unrounded.add(node)
        return self.polynomials.first_equal(self, node)

    def simplified(self, plain: Node) -> Node:
        """The node of this graph that equals one of a plain graph."""
        known, stack = self._imported, [plain]
        while stack:
            node = stack[-1]
            for arg in node.args:
                if arg not in known:
                    stack.append(arg)
                    break
            else:
                if stack.pop() not in known:
                    make = self.node if node.args else self.intern
                    args = tuple(map(known.__getitem__, node.args))
                    known[node] = make(node.op, node.bits, node.is_float, args, node.detail)
        return known[plain]


def comes_later(a: Node, b: Node) -> bool:
    """The order of commutative operands: oldest first, constants last."""
    return (a.op == "const", a.number) > (b.op == "const", b.number)


def _constant_arms(node: Node, depth: int) -> bool:
    if node.op != "bcsel" or not depth:
        return node.op == "const"
    return _constant_arms(node.args[1], depth - 1) and _constant_arms(node.args[2], depth - 1)
