"""Compiles one entry of a plan: a C function that matches it in one order, and its replacement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rewrite.dialects.nir.host import traits
from rewrite.dialects.nir.host.emitter import NirEmitter, packed
from rewrite.dialects.nir.host.pool import Definition
from rewrite.dialects.nir.host.printer import wrap_words
from rewrite.dialects.nir.host.replacement import choose_folding, opcode, replacement_lines
from rewrite.emit.text import c_string, quote
from rewrite.lang.guards import Asks, atoms
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, instructions, unswizzled
from rewrite.match import checks
from rewrite.match.checks import CONSTANT, ROOT, IsKind, Place
from rewrite.match.code import Expression, Name, Number
from rewrite.match.emitter import value
from rewrite.match.plan import Check, Entry, Load, Pick, needed_steps

_Step = Load | Pick | Check


@dataclass(frozen=True)
class CompiledRule:
    name: str  # a C string
    quote: list[str]
    test: Definition
    replacement: Definition
    setting: int
    keeps_values: bool


def compile_rule(entry: Entry, emitter: NirEmitter) -> CompiledRule:
    folding = choose_folding(entry, emitter.tree)
    entry = replace(entry, foldings=(folding,))
    pool, emitter.is_drop_in = emitter.pool, entry.is_drop_in
    steps: list[_Step] = []
    conditions = emitter.conditions = []
    for step in needed_steps(entry, repeat=lambda test: True):
        if isinstance(step, Check) and isinstance(step.test, checks.Setting):
            conditions.append(step.test.test)
        elif not isinstance(step, Check) or traits.exact(step.test) is None:
            steps.append(step)
    if folding.test != checks.And(()):
        steps.append(Check(folding.test, "its constants are defined", in_tree=False))
    chain = _Chain(entry, _early(steps), emitter)
    lines = chain.lines()
    pool.max_values = max(pool.max_values, chain.slot_count)
    pool.operand_counts |= {len(call.args) for call in instructions(entry.form.pattern)}
    return CompiledRule(
        name=c_string(entry.label),
        quote=quote(entry.rule),
        test=pool.define("match", lines),
        replacement=pool.define("build", replacement_lines(entry, chain.slots, emitter)),
        setting=emitter.setting(checks.And(tuple(conditions))),
        keeps_values=_keeps_values(entry.form),
    )


def _keeps_values(form: Form) -> bool:
    """No value in the program changes. A licence or a guard about uses may allow that."""
    asked = (atom.op for atom in atoms(form.guard) if isinstance(atom, Asks))
    return not any(call.op.is_float for call in instructions(form.pattern)) and not any(
        op.kind == "use" or op.body is None for op in asked
    )


def _early(steps: list[_Step]) -> list[_Step]:
    """Moves each cheap test up to where its places are known, so that it prunes more orders."""
    known = {ROOT: -1}
    after: dict[int, list[_Step]] = defaultdict(list)
    for position, step in enumerate(steps):
        if isinstance(step, Load):
            known[step.place] = position
        elif isinstance(step, Check) and not any(
            isinstance(leaf, checks.Computes | checks.Fact) for leaf in checks.leaves(step.test)
        ):
            position = max((known[place] for place in checks.places(step.test)), default=-1)
        after[position].append(step)
    return [step for position in sorted(after) for step in after[position]]


class _Chain:
    """The steps as one chain of `&&`. An instruction's operands are loaded all at once."""

    def __init__(self, entry: Entry, steps: list[_Step], emitter: NirEmitter) -> None:
        self.slots = {ROOT: 0}
        self.slot_count = 1
        self._entry = entry
        self._steps = steps
        self._emitter = emitter
        self._calls = dict(zip(entry.matched, instructions(entry.form.pattern), strict=True))
        self._calls.update({place: call for call, place in entry.calls.items()})
        self._bits = {bit.place: (index, bit.inverted) for index, bit in enumerate(entry.order)}
        self._picks = {step.place: step for step in steps if isinstance(step, Pick)}
        self._operands: dict[Place, list[Place]] = defaultdict(list)
        for step in steps:
            if isinstance(step, Load) and step.place.parent and step.place.step == "operand":
                self._operands[step.place.parent].append(step.place)

    def lines(self) -> list[str]:
        first, *rest = [*map(self._emitter.printer.operand, self._links())] or ["true"]
        enum = wrap_words(f"{place.name} = {slot}" for place, slot in self.slots.items())
        lines = [f"enum {{ {enum[0]}", *(f"       {line}" for line in enum[1:])]
        lines[-1] += " };"
        lines += [f"return {first}", *(f"    && {link}" for link in rest)]
        lines[-1] += ";"
        return lines

    def _links(self) -> Iterator[Expression]:
        tests = [step.test for step in self._steps if isinstance(step, Check)]
        literals = {IsKind(t.place, CONSTANT) for t in tests if isinstance(t, checks.Equals)}
        for step in self._steps:
            if isinstance(step, Load) and step.place not in self.slots:
                yield self._load(step.place)
            elif not isinstance(step, Check):
                continue
            elif not isinstance(step.test, IsKind):
                yield self._emitter.test(step.test)
            elif step.test.kind is not CONSTANT:
                yield from self._instruction(step.test.place)
            elif step.test not in literals:  # The test of a literal includes this one.
                yield self._emitter.test(step.test)

    def _instruction(self, place: Place) -> Iterator[Expression]:
        call, host = self._calls[place], self._emitter.host
        op = self._opcode(call)
        # The automaton has tested the root's opcode, and a trait the size of a conversion.
        if place == ROOT:
            return
        if place in self._operands and place not in self._picks:
            yield host(f"is{len(call.args)}", value(place), op, *self._read(place))
        else:
            yield host("is", value(place), op)

    def _opcode(self, call: Call) -> Expression:
        return Name(f"nir_op_{opcode(self._entry, call, self._emitter.tree)}")

    def _load(self, place: Place) -> Expression:
        parent, host = place.parent, self._emitter.host
        assert parent
        if place.step == "operand":
            count = len(self._calls[parent].args)
            return host(f"operands{count}", value(parent), *self._read(parent))
        self.slots[place] = self._reserve(1)
        picks = [Number(packed(place.indices), "word")] if place.step == "select" else []
        return host(place.step, value(parent), value(place), *picks, Number(len(place.indices)))

    def _read(self, parent: Place) -> tuple[Expression, Expression]:
        """Gives the operands their slots. Returns the first slot, and whether they are swapped."""
        call = self._calls[parent]
        first = self._reserve(len(call.args))
        way: Expression = Name("RW_STRAIGHT")
        inverted = False
        if parent in self._bits:
            bit, inverted = self._bits[parent]
            way = Name(f"RW_SWAP({bit})")
        elif parent in self._picks:
            calls = (arg for arg in map(unswizzled, call.args) if isinstance(arg, Call))
            leader = next(arg for arg in calls if arg.op is self._picks[parent].kind)
            way = self._emitter.host("leading", value(parent), self._opcode(leader))
        for place in self._operands[parent]:
            self.slots[place] = first + (place.index ^ (inverted and place.swapped))
        return Number(first), way

    def _reserve(self, count: int) -> int:
        self.slot_count += count
        return self.slot_count - count
