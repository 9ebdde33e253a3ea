"""The graph of primitives that every reader of opcodes works on.

A node is a bit-vector or a float. A float has only one NaN: its payload appears only where
`to_bits` reads it. Besides the primitives of `primitives.rw` there are four kinds of node:

| `op`       | Operands    | Meaning                                                        |
|------------|-------------|----------------------------------------------------------------|
| `const`    |             | `detail` holds the bits, for a float too.                      |
| `input`    |             | A bit-vector named `detail`.                                   |
| `to_float` | bits        | The float with these bits.                                     |
| `to_bits`  | float, bits | The float's bits, or the second operand if the float is a NaN. |

Primitives that round hold the direction in `detail`: `rne`, `rtz`, `ru` or `rd`; or `EXACT`,
which does not round, so that the result is a real number. Its bits are unknown, but it can be moved
and negated as bits. An approximate primitive holds the name of its unknown function, and `roughly`
has that function's further operands after its first. A `flush` node always flushes. `bcsel` selects
between floats too. Lowering resolves the tests of the mode, `undefined_if` and `generation`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from rewrite.core import primitives, scalar
from rewrite.lang.literals import QUIET_NAN

EXACT = "exact"
NAN_INPUT = "nan:"  # what the inputs for the bits of a NaN start with


class Node:
    """Nodes of one graph are shared, so `is` compares structure."""

    __slots__ = ("args", "bits", "detail", "is_float", "number", "op")

    def __init__(
        self, op: str, bits: int, is_float: bool, args: tuple[Node, ...], detail: int | str
    ) -> None:
        self.op = op
        self.bits = bits
        self.is_float = is_float
        self.args = args
        self.detail = detail
        self.number = 0  # the order of creation: operands come before their users

    @property
    def value(self) -> int:
        """A constant's bits."""
        assert isinstance(self.detail, int)
        return self.detail

    def __repr__(self) -> str:
        if not self.args:
            return f"{self.detail:#x}" if self.op == "const" else str(self.detail)
        detail = f"[{self.detail}]" if self.detail else ""
        return f"{self.op}@{self.bits}{detail}({', '.join(map(repr, self.args))})"


class Graph:
    """Makes nodes. It folds known constants and drops casts that cancel, and nothing else."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        # A cache of lowered opcodes, shared by the lowerings that have the same settings.
        self.applied: dict[object, dict[tuple[object, ...], Any]] = defaultdict(dict)
        self.true = self.const(1, 1)
        self.false = self.const(0, 1)

    def const(self, value: int, bits: int, is_float: bool = False) -> Node:
        value &= (1 << bits) - 1
        if is_float and primitives.is_nan(value, bits):
            value = QUIET_NAN[bits]
        return self.intern("const", bits, is_float, (), value)

    def input(self, name: str, bits: int) -> Node:
        return self.intern("input", bits, False, (), name)

    def nan_bits(self, bits: int) -> Node:
        """The bits of a NaN that arithmetic gives."""
        return self.const(QUIET_NAN[bits], bits)

    def to_float(self, node: Node) -> Node:
        if node.is_float:
            return node
        if node.op == "to_bits":
            return node.args[0]
        return self.node("to_float", node.bits, True, (node,), "")

    def to_bits(self, node: Node) -> Node:
        if not node.is_float:
            return node
        return self.node("to_bits", node.bits, False, (node, self.nan_bits(node.bits)), "")

    def apply(self, op: str, bits: int, *args: Node, detail: int | str = "") -> Node:
        """A primitive with a result of `bits` bits. Operands are cast to the sort that it reads."""
        if op == "bcsel":
            condition, a, b = args
            # An arm that is plain bits keeps its NaN payload, so only two floats select as floats.
            if a.is_float and b.is_float:
                return self.node(op, bits, True, args, "")
            return self.node(op, bits, False, (condition, self.to_bits(a), self.to_bits(b)), "")
        reads_float = op in primitives.READS_FLOAT
        for arg in args:
            if arg.is_float != reads_float:
                args = tuple(map(self.to_float if reads_float else self.to_bits, args))
                break
        return self.node(op, bits, op in primitives.GIVES_FLOAT, args, detail)

    def node(
        self, op: str, bits: int, is_float: bool, args: tuple[Node, ...], detail: int | str
    ) -> Node:
        """A node whose operands already have the right sorts."""
        if op == "bcsel" and args[0].op == "const":
            return args[1] if args[0].detail else args[2]
        for arg in args:
            if arg.op != "const":
                return self.intern(op, bits, is_float, args, detail)
        if detail == EXACT or op in primitives.APPROXIMATE:
            return self.intern(op, bits, is_float, args, detail)
        values = tuple([arg.value for arg in args])
        return self.const(scalar.remembered(op, bits, args[0].bits, values, detail), bits, is_float)

    def intern(
        self, op: str, bits: int, is_float: bool, args: tuple[Node, ...], detail: int | str
    ) -> Node:
        key = (op, bits, is_float, args, detail)
        node = self._nodes.get(key)
        if node is None:
            node = self._nodes[key] = Node(op, bits, is_float, args, detail)
            node.number = len(self._nodes)
        return node

    def rebuilt(self, roots: Iterable[Node], replacements: Mapping[Node, Node]) -> dict[Node, Node]:
        """What each node becomes when some are replaced."""
        new: dict[Node, Node] = {}
        for node in ordered(roots):
            if node in replacements or not node.args:
                new[node] = replacements.get(node, node)
            elif (args := tuple([new[arg] for arg in node.args])) == node.args:
                new[node] = node
            else:
                new[node] = self.node(node.op, node.bits, node.is_float, args, node.detail)
        return new

    def all(self, *conditions: Node) -> Node:
        return self._join("iand", self.true, self.false, conditions)

    def any(self, *conditions: Node) -> Node:
        return self._join("ior", self.false, self.true, conditions)

    def negate(self, condition: Node) -> Node:
        return self.node("inot", 1, False, (condition,), "")

    def _join(self, op: str, neutral: Node, decisive: Node, conditions: Iterable[Node]) -> Node:
        result = neutral
        for condition in conditions:
            if condition is decisive:
                return decisive
            if result is neutral:
                result = condition
            elif condition is not neutral and condition is not result:
                result = self.node(op, 1, False, (result, condition), "")
        return result


class OpenNans(Graph):
    """Hardware chooses the sign and payload of the NaNs that it makes, so they are an input."""

    def __init__(self, may_signal: bool = False) -> None:
        super().__init__()
        self.may_signal = may_signal  # Otherwise they are quiet.

    def nan_bits(self, bits: int) -> Node:
        chosen, quiet = self.input(f"{NAN_INPUT}{bits}", bits), self.const(QUIET_NAN[bits], bits)
        if self.may_signal:
            return self.apply("bcsel", bits, self.apply("ieee_is_nan", 1, chosen), chosen, quiet)
        return self.intern("ior", bits, False, (chosen, quiet), "")


def ordered(roots: Iterable[Node]) -> list[Node]:
    """Every node that the roots need, operands first."""
    seen = set(roots)
    stack = list(seen)
    while stack:
        for arg in stack.pop().args:
            if arg not in seen:
                seen.add(arg)
                stack.append(arg)
    return sorted(seen, key=attrgetter("number"))
