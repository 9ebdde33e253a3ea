"""The two sides of a rule. The pattern picks among its freedoms; the replacement's are inputs."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from rewrite.core.graph import Graph, Node, OpenNans
from rewrite.core.lower import Lanes, NoMeaning, Value, Variables, identity
from rewrite.lang.terms import Call, Op, Ref, Swizzle, Term, Var, instructions, walk
from rewrite.spec import templates
from rewrite.spec.effects import Effects
from rewrite.spec.floats import holds_floats
from rewrite.spec.infinities import SpelledOut
from rewrite.spec.instances import Instance
from rewrite.spec.instruction import PROMISES, RESULT, Flags
from rewrite.spec.lanes import fetched, reads_another_lane
from rewrite.spec.relaxations import only_given, producer
from rewrite.spec.roundings import Roundings, has_rounding


class Slot(NamedTuple):
    """One float or integer that an instruction reads or gives."""

    call: Call
    operand: int  # or `RESULT`
    lane: int
    half: int = 0
    step: int = 0  # counts the undefined results in a declared opcode; below 0, variables


class Choice(NamedTuple):
    """One way for the pattern to use its freedoms. What the rule does not allow has no effect."""

    flipped: Collection[Slot] = ()  # the zeros that change sign
    values: Mapping[Slot, Node] = {}  # what undefined results are, if not the usual


USUAL = Choice()


def variables_of(graph: Graph, instance: Instance) -> dict[str, Lanes]:
    """An input for each lane of each variable."""
    variables: dict[str, Lanes] = {}
    for term in walk(instance.form.pattern):
        if isinstance(term, Var) and len(variables.get(term.name, ())) < (term.lanes or 1):
            names = [f"{term.name}.{lane}" for lane in range(term.lanes or 1)]
            nodes = [graph.input(name, instance.sizing[term.size]) for name in names]
            variables[term.name] = [Value(node, graph.false) for node in nodes]
    return variables


class Side(Roundings):
    """Without a `choice`, every freedom is an input: the side must be right however it falls."""

    def __init__(
        self,
        graph: Graph,
        instance: Instance,
        variables: Variables,
        choice: Choice | None = None,
        inherits: bool = False,
    ) -> None:
        super().__init__(graph, instance.mode)
        self.instance, self.variables, self.choice = instance, variables, choice
        self.inherits = inherits  # Whatever is computed from an undefined value is undefined.
        self.applied = graph.applied[instance.mode, inherits]
        self.exact: Collection[Call] = ()  # What these read of `real` is first rounded to a float.
        self.given: Mapping[tuple[Term, int], Node] = {}  # lanes whose value the caller sets
        self.values: dict[Call, Lanes] = {}  # operands first
        self.undefined: dict[Slot, Node] = {}  # where each result is undefined, if it can be
        self.arbitrary: dict[Node, Slot] = {}  # the inputs that stand for undefined results
        self.open_flags: dict[Node, tuple[Call, str]] = {}
        self.opaque: list[Op] = []
        self.swaps_zeros = False  # A zero result changes its sign, though it has no `nsz`.
        self.widths: dict[Slot, int] = {}  # the size of each of those
        # On a user's layer. On a built-in one, all that an instruction does is in its value.
        less_poison = instance.form.refines_poison and choice is None
        self.effects = (
            None if instance.form.ir.is_builtin else Effects(graph, instance, less_poison)
        )
        self._declared = False  # A user's definition is being written out.
        self._picked: dict[Node, Node | None] = {}
        self.spelled_out = SpelledOut(graph)

    def lanes(self, term: Term) -> Lanes:
        sizing = self.instance.sizing
        if isinstance(term, Ref):
            lanes = self.lanes(term.call)[: term.lanes or 1]
        elif isinstance(term, Swizzle):
            whole = self.lanes(term.value)
            lanes = [whole[index] for index in term.indices]
        elif not isinstance(term, Call):
            lanes = self.term(term, sizing, self.variables)
            if isinstance(term, Var) and term.name in self.instance.undefined_variables:
                lanes = [self._undefined_variable(term, i, v) for i, v in enumerate(lanes)]
        elif not (lanes := self.values.get(term, ())):
            operands = [self.lanes(arg) for arg in term.args]
            if reads_another_lane(term):
                lanes = [fetched(self, self.instance, self.variables, term, operands[0][0])]
                # What an instruction gives elsewhere is left open, so a difference may be unreal.
                self.opaque += [term.op] * (not isinstance(term.args[0], Var))
            else:
                lanes = self._instruction(term, operands, sizing[term.size])
            self.values[term] = lanes
        if not self.given:
            return lanes
        given = (self.given.get((term, lane)) for lane in range(len(lanes)))
        return [self.defined(x) if x else own for x, own in zip(given, lanes, strict=True)]

    def _undefined_variable(self, var: Var, lane: int, value: Value) -> Value:
        """The pattern picks one value for it. In the replacement it stays any value."""
        if self.choice is None or self.inherits or self.effects or self.must_be_real:
            return value
        step = -1 - self.instance.undefined_variables.index(var.name)
        slot = Slot(self.instance.form.pattern, RESULT, lane, step=step)
        self.undefined[slot], self.widths[slot] = self.graph.true, value.node.bits
        return self.defined(self.choice.values.get(slot, value.node))

    def _instruction(self, call: Call, operands: Sequence[Lanes], bits: int) -> Lanes:
        op, flags = call.op, self._flags(call)
        must_be_real = self.must_be_real and call in self.real
        if must_be_real:
            operands = [self._real_operand(call, i, lanes) for i, lanes in enumerate(operands)]
        elif call in self.exact:
            operands = [*map(self._float_operand, call.args, operands)]
        elif self.real and call not in self.real and has_rounding(op):
            operands = [[*map(self._stored_operand, lanes)] for lanes in operands]
        # Equal operations may round differently, so then none is taken for another.
        self.inside, self.remembers = call, not self.is_relaxed(call)
        shared, self.applied = self.applied, self.applied if op.is_builtin else {}
        try:
            inherits = self.inherits or must_be_real
            lanes = self.instruction(op, operands, bits, flags, call.lanes, inherits)
        except NoMeaning as missing:
            if "opaque" not in missing.op.attributes:
                raise
            self.opaque.append(missing.op)
            slots = (Slot(call, RESULT, lane) for lane in range(call.lanes or 1))
            lanes = [self.defined(self._unknown("opaque", call, s, operands, bits)) for s in slots]
        finally:
            self.inside, self.applied = None, shared
        is_packed = "packed" in op.attributes
        if self.effects:
            lanes = self.effects.add(call, operands, lanes, partial(self._has, call))
        results = []
        for lane, value in enumerate(lanes):
            if value.undefined is self.graph.false and not (must_be_real or is_packed):
                results.append(value)  # There is nothing to settle.
                continue
            floats = self.floats(op, op.result, value) if "modifier" not in op.attributes else ()
            if must_be_real:
                floats = [*map(self._real_or_bound, floats)]
            slots = (Slot(call, RESULT, lane, half) for half in range(len(floats) or 1))
            pairs = zip(slots, floats or [value], strict=True)
            parts = [self._settled(call, slot, part, operands) for slot, part in pairs]
            results.append(self.joined(parts))
        return results

    def write_out(
        self, op: Op, operands: Sequence[Lanes], bits: int, modifiers: frozenset[str]
    ) -> Lanes:
        is_plain = type(self) is Side and type(self.graph) is OpenNans and self.remembers
        is_whole = op.is_builtin and "internal" not in op.attributes  # It owns its approximations.
        if (
            is_plain
            and is_whole
            and (copy := templates.copied(self, op, operands, bits, modifiers))
        ):
            return copy
        outer, self._declared = self._declared, not op.is_builtin
        try:
            return super().write_out(op, operands, bits, modifiers)
        finally:
            self._declared = outer

    def call(self, call: Call, operands: Sequence[Lanes], bits: int) -> Lanes:
        """In a user's definition, an instruction's undefined result is any value, as in a rule."""
        lanes, owner, graph = super().call(call, operands, bits), self.inside, self.graph
        if not self._declared or not owner or self.inherits:
            return lanes
        is_real = self.must_be_real and owner in self.real and call.op.gives_float
        if is_real or call.op.attributes.keys() & {"primitive", "internal"}:
            return lanes
        spreads = graph.any(*(value.undefined for each in operands for value in each))
        slot = Slot(owner, RESULT, 0, step=len(self.undefined) + 1)
        return [
            self._settled(call, slot._replace(lane=lane), value, operands)._replace(
                undefined=graph.all(value.undefined, spreads)
            )
            for lane, value in enumerate(lanes)
        ]

    def _real_operand(self, call: Call, index: int, lanes: Lanes) -> Lanes:
        op, type_ = call.op, call.op.sources[index]
        if not holds_floats(op, type_):
            spreads = self.inherits or producer(call.args[index]) in self.real
            return (
                lanes
                if spreads
                else [value._replace(undefined=self.graph.false) for value in lanes]
            )
        return [self.joined([*map(self._real_or_bound, self.floats(op, type_, v))]) for v in lanes]

    def _real_or_bound(self, value: Value) -> Value:
        graph, unreal = self.graph, self.only_if_real(self.defined(value.node)).undefined
        unreal = graph.all(unreal, graph.negate(self.spelled_out.where_infinite(value.node)))
        return value._replace(undefined=graph.any(value.undefined, unreal))

    def _float_operand(self, arg: Term, lanes: Lanes) -> Lanes:
        source = producer(arg)
        if not source or source in self.exact:
            return lanes
        parts = [v.parts.values if v.parts and v.parts.kind == "halves" else [v] for v in lanes]
        return [self.joined([self.rounded(x) if x.node.is_float else x for x in p]) for p in parts]

    def _stored_operand(self, value: Value) -> Value:
        """A definition whose roundings stay was written for floats, so it is given none else."""
        node = self.stored(value.node)
        return value if node is value.node else Value(node, value.undefined)

    def _settled(self, call: Call, slot: Slot, value: Value, operands: Sequence[Lanes]) -> Value:
        """Say what the result is where it is undefined."""
        if value.undefined is self.graph.false:
            return value
        self.undefined[slot], self.widths[slot] = value.undefined, value.node.bits
        if self.inherits:
            return value
        arbitrary = self._unknown("undefined", call, slot, operands, value.node.bits)
        if self.choice is None or slot.call in self.instance.frozen:
            self.arbitrary[arbitrary] = slot
            return self.instead(value, self._typed(call, arbitrary))._replace(
                undefined=self.graph.false
            )
        # The usual pick is what the same instruction gives in the replacement, if it has one.
        usual = arbitrary if arbitrary in self.arbitrary else None
        picked = self._picked.setdefault(arbitrary, self.choice.values.get(slot, usual))
        value = self.instead(value, self._typed(call, picked)) if picked else value
        # A value that is read twice cannot be whatever suits each reader.
        is_pinned = call in self.instance.shared and call not in self.real
        return value._replace(undefined=self.graph.false) if is_pinned else value

    def _typed(self, call: Call, node: Node) -> Node:
        """Even an undefined boolean is 0 or all ones."""
        if call.op.result.base != "bool" or node.bits == 1:
            return node
        return self.graph.apply("i2i", node.bits, self.graph.apply("u2u", 1, node))

    def _unknown(
        self, kind: str, call: Call, slot: Slot, operands: Sequence[Lanes], bits: int
    ) -> Node:
        """An input that is the same for one opcode on the very same operands, and for no other."""
        numbers = [[value.node.number for value in lanes] for lanes in operands]
        instruction = f"{identity(call.op)}{sorted(self.instance.modifiers(call))}{numbers}"
        return self.graph.input(f"{kind}:{instruction} {bits} {slot.lane}.{slot.half}", bits)

    def _flags(self, call: Call) -> Flags:
        graph, choice, granted = self.graph, self.choice, self.instance.case.granted
        modifiers = self.instance.modifiers(call)
        is_open = call in self.instance.retained or call in self.instance.frozen
        if call in self.instance.vouched_for:  # A fact is about the zero that it really gave.
            is_open |= self.inherits or (call, "nsz") not in granted
        if not (granted or call.flags or is_open or self.real):
            return Flags({}, None, modifiers)

        has = partial(self._has, call)

        def flips(operand: int, lane: int, half: int) -> Node:
            if choice is None or (is_open and call not in self.real):
                if has("nsz") is graph.false:
                    return graph.false
                return self._open_flag(call, "nsz", f"{operand}.{lane}.{half}")
            if Slot(call, operand, lane, half) not in choice.flipped:
                return graph.false
            # Over the reals the two zeros are one result, but what reads one may tell them apart.
            is_result = operand == RESULT and call in only_given(self.instance.form.pattern)
            if (call, "nsz") in granted:
                return graph.true
            self.swaps_zeros |= is_result and call in self.real
            return graph.const(is_result and call in self.real, 1)

        names = [n for n in PROMISES if n in call.op.attributes or call.op.is_float]
        names = [] if self.effects else names
        promises = {name: node for name in names if (node := has(name)) is not graph.false}
        return Flags(promises, flips if call.op.is_float else None, modifiers)

    def _has(self, call: Call, name: str) -> Node:
        """A flag that the guard leaves open is an input, unless having it can only help."""
        instance = self.instance
        if (call, name) in instance.case.granted or name in call.flags:
            return self.graph.true
        is_open = call in instance.retained or call in instance.vouched_for
        is_open |= instance.tells_values_apart and call in instructions(instance.form.pattern)
        is_possible = not self.effects or name in call.op.flags
        if not (is_open and is_possible) or (call, name) in instance.case.denied:
            return self.graph.false
        return self._open_flag(call, name, "")

    def _open_flag(self, call: Call, name: str, detail: str) -> Node:
        form = self.instance.form
        place = [*instructions(form.pattern), *instructions(form.replacement)].index(call)
        node = self.graph.input(f"flag:{place} {name} {detail}", 1)
        self.open_flags[node] = call, name
        return node
