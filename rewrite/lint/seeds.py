"""Small programs on which rules fire one after another, to start the search for loops from.

The rules are applied to a program with unknowns, which gathers what they ask of it. Its constants
are chosen last, so that every guard on the way holds.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice, product
from typing import NamedTuple

from rewrite.core.dialect import known_generations
from rewrite.core.evaluate import DEFAULT_GENERATION
from rewrite.core.table import named
from rewrite.lang import guards as g
from rewrite.lang.constraints import COMPARE
from rewrite.lang.literals import encode
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Literal, Op, Ref, SizeOf, Sizing, Swizzle, Term, Var, walk
from rewrite.lint import constants
from rewrite.lint.program import SOME_CONSTANT, Definition, Pool, Switch, Value, is_implicit
from rewrite.lint.unify import Unifier, unifiers

_WAYS_THROUGH_A_GUARD = 2
_OPERAND_ORDERS = 8


class Seed(NamedTuple):
    term: Value
    switches: frozenset[Switch]
    generation: int


class Chain(NamedTuple):
    """Some rules have made `term` of `program`, if the rest holds."""

    program: Value
    term: Value
    conditions: tuple[Value, ...] = ()  # one bit each, over constants
    switches: frozenset[Switch] = frozenset()
    gfx: tuple[g.GfxIs, ...] = ()
    length: int = 0


@dataclass(eq=False, slots=True)
class _Fit:
    """One way in which a form's pattern can match an instruction."""

    form: Form
    sizing: Sizing
    found: Unifier


class Seeds:
    def __init__(self, pool: Pool, fact_names: Mapping[str, Op]) -> None:
        self._pool = pool
        self._facts = {op.text: name for name, op in fact_names.items()}
        # Rules name their variables alike, so chain after chain has the same instructions.
        self._fits = cache(_fits)
        self._effect = cache(self._effect_of)

    def starts(self, form: Form) -> Iterator[Chain]:
        """The form, applied to its own pattern. A loop at an unusual size has another start."""
        sizing = _usual(form.sizings)
        for atoms in _ways_at(form, sizing):
            build = self._builder(form, sizing, atoms, {}, 0)
            yield self._applied(build(form.pattern), form, atoms, sizing, build)

    def steps(
        self, chain: Chain, place: Definition, form: Form, narrows: bool = True
    ) -> Iterator[Chain]:
        """The ways to apply a form at an instruction. With `narrows`, unknowns may be filled in."""
        for fit in self._fits(form, place):
            if narrows or not fit.found.unknowns:
                longer = self._step(chain, place, fit)
                if longer and all(all(each.definition.constant) for each in longer.conditions):
                    yield longer

    def of(self, chain: Chain) -> Iterator[Seed]:
        """The chain's program, with some choices of its constants."""
        for choice in constants.choices(chain.program, chain.conditions):
            known = {d: self._pool.constant(d.bits, [n] * d.width) for d, n in choice.items()}
            filled = self._filled(chain, known)
            yield Seed(filled.program, filled.switches, _generation(chain.gfx))

    def _step(self, chain: Chain, place: Definition, fit: _Fit) -> Chain | None:
        if not (effect := self._effect(fit, place, chain.length)):
            return None
        step, unknowns = effect
        longer = Chain(
            chain.program,
            self._substitute(chain.term, {place: step.term}),
            chain.conditions + step.conditions,
            chain.switches | step.switches,
            chain.gfx + step.gfx,
            chain.length + 1,
        )
        return self._filled(longer, dict(unknowns))

    def _effect_of(
        self, fit: _Fit, place: Definition, length: int
    ) -> tuple[Chain, Mapping[Definition, Value]] | None:
        """The one step from the instruction, and what the unknowns have to become."""
        form, sizing, found = fit.form, fit.sizing, fit.found
        atoms = next(_ways_at(form, sizing), None)
        if atoms is None:
            return None
        build = self._builder(form, sizing, atoms, found.variables, length)
        equalities = [
            self._pool.instruction(named("ieq"), 1, 1, (self._lane(a), self._lane(build(term))))
            for a, term in found.equal
        ]
        step = self._applied(place.whole, form, atoms, sizing, build)
        step = step._replace(conditions=(*equalities, *step.conditions))
        return step, {unknown: build(term) for unknown, term in found.unknowns.items()}

    def _lane(self, value: Value) -> Value:
        return self._pool.swizzle(value, [0])

    def _applied(
        self,
        program: Value,
        form: Form,
        atoms: list[g.Atom],
        sizing: Sizing,
        build: Callable[[Term], Value],
    ) -> Chain:
        return Chain(
            program,
            build(form.replacement),
            tuple(build(atom.term) for atom in atoms if isinstance(atom, g.Holds)),
            frozenset(filter(None, (self._switch(atom, sizing, build) for atom in atoms))),
            tuple(atom for atom in atoms if isinstance(atom, g.GfxIs)),
            length=1,
        )

    def _filled(self, chain: Chain, values: dict[Definition, Value]) -> Chain:
        def fill(part: Hashable) -> Hashable:
            if isinstance(part, Definition):
                return self._substitute(part.whole, values).definition
            return self._substitute(part, values) if isinstance(part, Value) else part

        if not values:
            return chain
        return Chain(
            self._substitute(chain.program, values),
            self._substitute(chain.term, values),
            tuple(self._substitute(each, values) for each in chain.conditions),
            frozenset(tuple(map(fill, switch)) for switch in chain.switches),
            chain.gfx,
            chain.length,
        )

    def _substitute(self, value: Value, filled: dict[Definition, Value]) -> Value:
        definition = value.definition
        if (new := filled.get(definition)) is None:
            if not definition.op:
                return value
            operands = tuple([self._substitute(each, filled) for each in definition.operands])
            new = filled[definition] = self._pool.with_operands(definition, operands)
        return self._pool.swizzle(new, value.lanes)

    def _builder(
        self, form: Form, sizing: Sizing, atoms: list[g.Atom], given: Mapping[str, Value], step: int
    ) -> Callable[[Term], Value]:
        """It makes values of the form's terms, with a new unknown for each variable not given."""
        asked = {
            atom.var.name for atom in atoms if isinstance(atom, g.IsConst) and not atom.negated
        }
        values = {}
        variables = (term for term in walk(form.pattern) if isinstance(term, Var))
        for var in sorted(variables, key=lambda var: var.lanes):
            name = SOME_CONSTANT * (var.const or var.name in asked) + var.name + "_" * step
            values[var.name] = self._pool.unknown(name, sizing[var.size], var.lanes or 1)
        return partial(self._instance, sizing, {**values, **given}, atoms)

    def _instance(
        self, sizing: Sizing, values: Mapping[str, Value], atoms: list[g.Atom], term: Term
    ) -> Value:
        build = partial(self._instance, sizing, values, atoms)
        pool, bits, width = self._pool, sizing[term.size], term.lanes or 1
        match term:
            case Var():
                return pool.swizzle(values[term.name], range(width))
            case Ref():
                return pool.swizzle(build(term.call), range(width))
            case Literal():
                return pool.constant(bits, [encode(term.value, bits)] * width)
            case SizeOf():
                return pool.constant(bits, [sizing[term.of]] * width)
            case Swizzle():
                return pool.swizzle(build(term.value), term.indices)
        assert isinstance(term, Call)
        args = tuple(map(build, term.args))
        return pool.instruction(term.op, bits, width, args, _flags(term, atoms))

    def _switch(
        self, atom: g.Atom, sizing: Sizing, build: Callable[[Term], Value]
    ) -> Switch | None:
        match atom:
            case g.OptionIs(option, negated=False):
                return "option", option.name
            case g.Flag(call, name, negated=False) if is_implicit(call.op, name):
                return "flag", name
            case g.ModeIs(name, size, negated=False):
                return name, sizing[size]
            case g.UsedOnce(call, negated=True):
                return "shared", build(call).definition
            case g.Asks(op, args, negated=False):
                return "fact", self._facts.get(op.text), *map(build, args)
        return None


def _fits(form: Form, place: Definition) -> list[_Fit]:
    fits = []
    for found in islice(unifiers(form.pattern, place.whole), _OPERAND_ORDERS):
        sizings = form.sizings
        for size, bits in set(found.sizes):
            sizings = tuple(each for each in sizings if each[size] == bits)
        if sizings:
            fits.append(_Fit(form, _usual(sizings), found))
    return fits


def _flags(call: Call, atoms: list[g.Atom]) -> frozenset[str]:
    """What the guard asks of a matched instruction, or what a user's layer sets on a new one."""
    op = call.op
    tests = (atom for atom in atoms if isinstance(atom, g.Flag) and atom.call is call)
    flags = {test.name for test in tests if test.negated == is_implicit(op, test.name)}
    if not op.ir.is_builtin:
        flags |= call.flags - {modifier.keep for modifier in op.modifiers}
    for modifier in op.modifiers:
        if modifier.values and modifier.name in flags:  # Any value will do.
            flags.remove(modifier.name)
            flags.add(modifier.flags[max(modifier.code(flags) - 1, 0)])
    return frozenset(flags)


def _usual(sizings: Sequence[Sizing]) -> Sizing:
    if len(sizings) == 1:
        return sizings[0]
    return min(sizings, key=lambda sizing: sum(abs(bits - 32) for bits in sizing))


def _generation(tests: Sequence[g.GfxIs]) -> int:
    near = (test.version + step for test in tests for step in (0, 1, -1))
    candidates = (DEFAULT_GENERATION, *reversed(known_generations()), *near)
    return max(candidates, key=lambda n: all(COMPARE[t.comparison](n, t.version) for t in tests))


def _ways_at(form: Form, sizing: Sizing) -> Iterator[list[g.Atom]]:
    return islice(_ways(g.at_sizing(form.guard, sizing)), _WAYS_THROUGH_A_GUARD)


def _ways(guard: g.Guard) -> Iterator[list[g.Atom]]:
    """Lists of atoms that are enough to make the guard true."""
    if isinstance(guard, g.AnyOf):
        for part in guard.parts:
            yield from _ways(part)
    elif isinstance(guard, g.AllOf):
        choices = [islice(_ways(part), _WAYS_THROUGH_A_GUARD) for part in guard.parts]
        for choice in product(*choices):
            yield [atom for atoms in choice for atom in atoms]
    else:
        yield [guard]
