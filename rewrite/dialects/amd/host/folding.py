"""Functions that compute opcodes and facts on constants, from the definitions that were proved."""

from __future__ import annotations

from collections import defaultdict

from rewrite.core.folding import HardwareGraph
from rewrite.core.graph import Node, ordered
from rewrite.core.lower import Lowering, NoMeaning, Value
from rewrite.core.modes import Mode
from rewrite.core.primitives import APPROXIMATE
from rewrite.dialects.amd.encoding import encodings
from rewrite.emit import c_formulas
from rewrite.lang.terms import Op
from rewrite.match.checks import Formula

_WIDE, _OTHERS = frozenset({32}), frozenset({16, 64})


def _sizes(wide: int, others: int) -> frozenset[int]:
    return (_WIDE if wide else frozenset()) | (_OTHERS if others else frozenset())


# Indexed by the runtime's `Site::mode`.
_MODES = [Mode(_sizes(n & 1, n & 4), _sizes(n & 2, n & 8)) for n in range(16)]


class Folders:
    """Each function has the runtime's type `Folder`."""

    def __init__(self) -> None:
        self._graph = HardwareGraph()
        self._names: dict[tuple[Node, ...], str] = {}
        self.of_instructions: dict[str, str] = {}
        for form in encodings().values():
            op = form.op
            # Float opcodes are long, and NIR has folded them. Only those that rules build are kept.
            if op.result.bits > 1 and not (op.is_float or form.packed):
                self.add_instruction(op)

    def add_instruction(self, op: Op) -> None:
        sizes = tuple(source.bits for source in op.sources)
        if all(sizes) and (name := self.name(op, sizes, op.result.bits)):
            self.of_instructions[op.name] = name

    def name(self, op: Op, sizes: tuple[int, ...], bits: int) -> str | None:
        """None if the opcode has no value, or one that rests on something left open.

        A fact may not rest on the bits of a NaN either.
        """
        values = self._lowered(op, sizes, bits)
        if values is None:
            return None
        graph = self._graph
        nodes = tuple(node for v in values for node in (graph.to_bits(v.node), v.undefined))
        for node in ordered(nodes):
            is_open = node.op == "input" and not str(node.detail).startswith("c[")
            if is_open or node.op in APPROXIMATE or (node.op == "to_bits" and op.kind == "fact"):
                return None
        return self._names.setdefault(nodes, f"fold_{len(self._names)}_{op.name}")

    def _lowered(self, op: Op, sizes: tuple[int, ...], bits: int) -> list[Value] | None:
        """The result in each mode."""
        if op.result.lanes or any(source.lanes for source in op.sources):
            return None
        values: list[Value] = []
        for mode in _MODES:
            lowering = Lowering(self._graph, mode)
            inputs = (self._graph.input(f"c[{i}]", size) for i, size in enumerate(sizes))
            try:
                values += lowering.apply(op, [[lowering.defined(each)] for each in inputs], bits)
            except NoMeaning:
                return None
            if not lowering.consulted:
                return values * len(_MODES)
        return values

    def formulas(self) -> list[Formula]:
        """Every node, in the form that `c_formulas.prelude` takes."""
        return [Formula(0, (), tuple(((), node) for node in nodes), "") for nodes in self._names]

    def functions(self) -> list[str]:
        return [self._function(name, nodes) for nodes, name in self._names.items()]

    def _function(self, name: str, nodes: tuple[Node, ...]) -> str:
        modes: dict[tuple[Node, Node], int] = defaultdict(int)
        for mode, case in enumerate(zip(nodes[::2], nodes[1::2], strict=True)):
            modes[case] |= 1 << mode
        lines = []
        for number, ((value, undefined), mask) in enumerate(modes.items(), 1):
            body = c_formulas.statements(value)
            if undefined is not self._graph.false:
                test = " ".join(c_formulas.statements(undefined))
                body = [f"if ([&] {{ {test} }}())", "   return std::nullopt;", *body]
            if number < len(modes):
                body = [f"if ({mask:#06x} >> mode & 1) {{", *(f"   {line}" for line in body), "}"]
            lines += body
        header = f"std::optional<uint64_t>\n{name}(UNUSED const uint64_t* c, UNUSED unsigned mode)"
        return "\n".join([header, "{", *(f"   {line}" for line in lines), "}\n"])
