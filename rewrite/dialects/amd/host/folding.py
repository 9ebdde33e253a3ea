"""Functions that compute opcodes and facts on constants, from the definitions that were proved."""

from __future__ import annotations

from collections import defaultdict

from rewrite.core.folding import HardwareGraph
from rewrite.core.graph import Node, ordered
from rewrite.core.lower import Lowering, NoMeaning, Value
from rewrite.core.modes import Mode
from rewrite.core.primitives import APPROXIMATE
from rewrite.dialects.amd.encoding import encodings
from rewrite.emit.text import identifier
from rewrite.lang.terms import Op
from rewrite.match import code, formula_code
from rewrite.match.code import Binary, Name, Number
from rewrite.match.emitter import Emitter

_WIDE, _OTHERS = frozenset({32}), frozenset({16, 64})


def _sizes(wide: int, others: int) -> frozenset[int]:
    return (_WIDE if wide else frozenset()) | (_OTHERS if others else frozenset())


# Indexed by the runtime's `Site::mode`.
_MODES = [Mode(_sizes(n & 1, n & 4), _sizes(n & 2, n & 8)) for n in range(16)]
_PARAMETERS = (("c", "words"), ("mode", "index"))


class Folders:
    """Each function has the runtime's type `Folder`."""

    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._graph = HardwareGraph()
        self.names: dict[tuple[Node, ...], str] = {}
        self.of_instructions: dict[str, str] = {}
        for form in encodings().values():
            op = form.op
            # Float opcodes are long, and NIR has folded them. Only those that rules build are kept.
            if op.result.bits > 1 and not (op.is_float or form.packed or form.is_address):
                self.add_instruction(op)

    def add_instruction(self, op: Op) -> None:
        sizes = tuple(source.bits for source in op.sources)
        if all(sizes) and (name := self.name(op, sizes, op.result.bits)):
            self.of_instructions[op.name] = name

    def name(self, op: Op, sizes: tuple[int, ...], bits: int) -> str | None:
        """None if the opcode has no value, or one that depends on something uninterpreted.

        A fact may not depend on the bits of a NaN either.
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
        if nodes not in self.names:
            self.names[nodes] = self._define(identifier(op.name), nodes)
        return self.names[nodes]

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

    def _define(self, hint: str, nodes: tuple[Node, ...]) -> str:
        """`nodes` are the value and whether it is undefined, for each mode in turn."""
        modes: dict[tuple[Node, Node], int] = defaultdict(int)
        for mode, case in enumerate(zip(nodes[::2], nodes[1::2], strict=True)):
            modes[case] |= 1 << mode
        body: list[code.Statement] = []
        for number, ((value, undefined), mask) in enumerate(modes.items(), 1):
            block = formula_code.statements(value)
            if undefined is not self._graph.false:
                test = formula_code.statements(undefined)
                name = self._emitter.define(f"undefined_{hint}", _PARAMETERS[:1], "word", test)
                failure = [code.Return(Name("std::nullopt"))]
                block.insert(0, code.If(code.Call(name, (Name("c"),)), failure))
            applies = Binary("&", Binary(">>", Number(mask, "word"), Name("mode")), Number(1))
            body += [code.If(applies, block)] if number < len(modes) else block
        return self._emitter.define(f"fold_{hint}", _PARAMETERS, "optional", body)
