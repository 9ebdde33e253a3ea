"""Which lanes of the pattern are reached by something that no shader does."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.core.lower import Lanes, Value
from rewrite.lang.terms import Call, Op
from rewrite.spec.instruction import Flags
from rewrite.spec.sides import USUAL, Side

_DECISIVE = {"iand": 0, "ior": -1}  # an operand that makes the other irrelevant


class Invalidity(Side):
    """The pattern, where `Value.undefined` says that something invalid reaches the value."""

    def __init__(self, pattern: Side) -> None:
        super().__init__(pattern.graph, pattern.instance, pattern.variables, USUAL, True)
        self._pattern, self.applied = pattern, {}

    def _instruction(self, call: Call, operands: Sequence[Lanes], bits: int) -> Lanes:
        pairs = zip(
            self._pattern.lanes(call), super()._instruction(call, operands, bits), strict=True
        )
        return [Value(picked.node, reached.undefined) for picked, reached in pairs]

    def instruction(
        self,
        op: Op,
        operands: Sequence[Lanes],
        bits: int,
        flags: Flags,
        lanes: int = 0,
        inherits: bool = False,
    ) -> Lanes:
        results = super().instruction(op, operands, bits, flags, lanes, True)
        if op.attributes.keys() & {"assumes_domain", "nuw", "nsw"}:
            return results
        valid = [[self.defined(value.node) for value in each] for each in operands]
        alone = super().instruction(op, valid, bits, flags, lanes, True)
        return [
            Value(each.node, self.graph.all(each.undefined, self.graph.negate(own.undefined)))
            for each, own in zip(results, alone, strict=True)
        ]

    def primitive_lane(
        self, name: str, args: Sequence[Value], bits: int, flags: frozenset[str]
    ) -> Value:
        """Proved rules turn a select into these, so they shield as it does."""
        value, graph = super().primitive_lane(name, args, bits, flags), self.graph
        if name not in _DECISIVE or value.undefined is graph.false:
            return value
        decisive = graph.const(_DECISIVE[name], bits)
        shields = (
            graph.all(graph.negate(arg.undefined), graph.apply("ieq", 1, arg.node, decisive))
            for arg in args
        )
        return value._replace(
            undefined=graph.all(value.undefined, graph.negate(graph.any(*shields)))
        )
