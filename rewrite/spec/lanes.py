"""Operands that are read in another lane of the wave, such as with DPP.

A rule is proved for one lane, which may be any, with any other lanes inactive. Of a register's
contents elsewhere nothing is known, except that two reads of one lane give one value. That holds
for inactive lanes too, where an instruction leaves whatever was there.
"""

from __future__ import annotations

from collections.abc import Hashable

from rewrite.core.graph import Node
from rewrite.core.lower import LANE, Lowering, NoMeaning, Value, Variables
from rewrite.core.table import named
from rewrite.lang.terms import Call, Literal, Ref, Term, Var, walk
from rewrite.spec.instances import Instance

WAVE = 64
INACTIVE = "inactive lanes:"  # the name of an input


def reads_another_lane(term: Term) -> bool:
    """The attribute `lane` names the opcode that says which lane.

    That gives `WAVE` where the operand is 0, and more where it is not known what is read.
    """
    return isinstance(term, Call) and "lane" in term.op.attributes


def fetched(
    side: Lowering, instance: Instance, variables: Variables, call: Call, own: Value
) -> Value:
    """What the call gives, if `own` is its operand in this lane."""
    graph, bits = side.graph, own.node.bits
    lane = graph.apply("u2u", 32, graph.input(LANE, 8))
    lane = graph.apply("iand", 32, lane, graph.const(WAVE - 1, 32))
    others = graph.apply("inot", WAVE, graph.apply("ishl", WAVE, graph.const(1, WAVE), lane))
    inactive = graph.apply("iand", WAVE, graph.input(INACTIVE, WAVE), others)

    def control(read: Call) -> Node:
        if not isinstance(read.args[1], Var | Literal):
            raise NoMeaning(read.op, "needs a variable or a number as its control")
        return side.term(read.args[1], instance.sizing, variables)[0].node

    def source(read: Call) -> Node:
        operands = [[side.defined(node)] for node in (control(read), lane, inactive)]
        return side.apply(named(read.op.attributes["lane"]), operands, 32)[0].node

    terms = (*walk(instance.form.pattern), *walk(instance.form.replacement))
    reads = [term for term in terms if isinstance(term, Call) and reads_another_lane(term)]
    if call not in reads:
        raise NoMeaning(call.op, "is modelled only in a pattern or a replacement")
    wanted, value = source(call), graph.const(0, bits)
    is_lane = graph.apply("ult", 1, wanted, graph.const(WAVE, 32))
    for number, read in reversed([*enumerate(reads)]):  # The first read of a lane gives its value.
        if _register(read) == _register(call):
            there = graph.input(f"other lane:{number}", bits)
            same_lane = graph.all(is_lane, graph.apply("ieq", 1, wanted, source(read)))
            is_same = graph.any(same_lane, graph.apply("ieq", 1, control(call), control(read)))
            value = graph.apply("bcsel", bits, is_same, there, value)
    is_none = graph.apply("ieq", 1, wanted, graph.const(WAVE, 32))
    value = graph.apply("bcsel", bits, is_none, graph.const(0, bits), value)
    is_own = graph.apply("ieq", 1, wanted, lane)
    value = graph.apply("bcsel", bits, is_own, graph.to_bits(own.node), value)
    return Value(value, graph.all(is_own, own.undefined))


def _register(read: Call) -> Hashable:
    """Equal values need not be equal in inactive lanes, so only a name shows one register."""
    term = read.args[0]
    return term.name if isinstance(term, Var) else term.call if isinstance(term, Ref) else term
