"""Small programs on which a rule fires, to start the search for loops from."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

from rewrite.lang import guards as g
from rewrite.lang.conditions import COMPARE
from rewrite.lang.literals import encode
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Literal, Op, Ref, SizeOf, Sizing, Swizzle, Term, Var, walk
from rewrite.lint.program import Definition, Pool, Switch, Value
from rewrite.ops.evaluate import run_scalar
from rewrite.ops.graph import Graph, Node
from rewrite.ops.lower import Lowering, NoMeaning
from rewrite.ops.modes import IEEE

_INTEGERS = (3, 4, 8, 5, 16, 2, 1, 0, -1, -4, 7, 24, 31, 32, 255, 0xFFFF, 0xFF00, 0xFFFF0000)
_FLOATS = (3.0, 0.25, 2.0, 0.5, -2.0, 1.0, -1.0, 0.0, -0.0, float("inf"), float("nan"))
_GENERATIONS = (103, 110, 90)
_TRIES = 150
_CHOICES_OF_CONSTANTS = 3
_WAYS_THROUGH_A_GUARD = 2


@dataclass(frozen=True)
class Seed:
    term: Value
    switches: frozenset[Switch]
    generation: int


class Seeds:
    def __init__(self, pool: Pool, fact_names: Mapping[str, Op]) -> None:
        self._pool = pool
        self._facts = {op.text: name for name, op in fact_names.items()}

    def of(self, form: Form, sizing: Sizing) -> Iterator[Seed]:
        """The pattern as a program, in a setting where its guard holds."""
        return (seed for seed, _ in self._instances(form, sizing, {}, ""))

    def narrowed(self, seed: Seed, after: Value, form: Form) -> Seed | None:
        """The seed, with its unknowns filled in so that `form` matches what it becomes."""
        given, unknowns = _unify(form.pattern, after) or ({}, {})
        sizes = {(term.size, unknown.bits) for unknown, term in unknowns.items()}
        sizes.add((form.pattern.size, after.definition.bits))
        sizes.update(
            (v.size, given[v.name].definition.bits)
            for v in _variables(form.pattern)
            if v.name in given
        )
        sizing = next((s for s in form.sizings if all(s[i] == bits for i, bits in sizes)), None)
        if not unknowns or not sizing:
            return None
        for other, build in self._instances(form, sizing, given, "_"):
            filled = {unknown: build(term) for unknown, term in unknowns.items()}
            term = self._substitute(seed.term, filled)
            return Seed(term, seed.switches | other.switches, seed.generation)
        return None

    def _substitute(self, value: Value, filled: dict[Definition, Value]) -> Value:
        definition = value.definition
        if definition.op and definition not in filled:
            operands = tuple(self._substitute(operand, filled) for operand in definition.operands)
            filled[definition] = self._pool.with_operands(definition, operands)
        return (
            self._pool.swizzle(filled[definition], value.lanes) if definition in filled else value
        )

    def _instances(
        self, form: Form, sizing: Sizing, given: Mapping[str, Value], suffix: str
    ) -> Iterator[tuple[Seed, Callable[[Term], Value]]]:
        for atoms in islice(_ways(g.at_sizing(form.guard, sizing)), _WAYS_THROUGH_A_GUARD):
            for constants in islice(_constants(form, sizing, atoms), _CHOICES_OF_CONSTANTS):
                values = {**self._variables(form, sizing, constants, suffix), **given}
                build = partial(self._instance, sizing, values, atoms)
                switches = (self._switch(atom, sizing, build) for atom in atoms)
                on = frozenset(filter(None, switches))
                yield Seed(build(form.pattern), on, _generation(atoms)), build

    def _variables(
        self, form: Form, sizing: Sizing, constants: Mapping[str, int], suffix: str
    ) -> dict[str, Value]:
        values = {}
        for var in sorted(_variables(form.pattern), key=lambda var: var.lanes):
            bits, width = sizing[var.size], var.lanes or 1
            if var.name in constants:
                values[var.name] = self._pool.constant(bits, [constants[var.name]] * width)
            else:
                values[var.name] = self._pool.unknown(var.name + suffix, bits, width)
        return values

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
        flags, omod = set(), 1.0
        for atom in atoms:
            if isinstance(atom, g.OmodIs) and atom.call is term:
                omod = atom.factor
            elif isinstance(atom, g.Flag) and atom.call is term:
                if atom.name == "omod":
                    omod = omod if atom.negated else 2.0
                elif atom.negated == (atom.name in g.LICENCES):
                    flags.add(atom.name)
        args = tuple(map(build, term.args))
        return pool.instruction(term.op, bits, width, args, frozenset(flags), omod)

    def _switch(
        self, atom: g.Atom, sizing: Sizing, build: Callable[[Term], Value]
    ) -> Switch | None:
        match atom:
            case g.OptionIs(option, negated=False):
                return "option", option.name
            case g.Flag(_, name, negated=False) if name in g.LICENCES:
                return "flag", name
            case g.ModeIs(name, size, negated=False):
                return name, sizing[size]
            case g.UsedOnce(call, negated=True):
                return "shared", build(call).definition
            case g.Asks(op, args, negated=False):
                return "fact", self._facts.get(op.text), *map(build, args)
        return None


def _variables(term: Term) -> list[Var]:
    return [each for each in walk(term) if isinstance(each, Var)]


def _generation(atoms: list[g.Atom]) -> int:
    tests = [atom for atom in atoms if isinstance(atom, g.GfxIs)]
    candidates = (*_GENERATIONS, *(test.version + step for test in tests for step in (0, 1, -1)))
    return max(candidates, key=lambda n: all(COMPARE[t.comparison](n, t.version) for t in tests))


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


def _constants(form: Form, sizing: Sizing, atoms: list[g.Atom]) -> Iterator[dict[str, int]]:
    """Values for the constants that satisfy the guard, plain ones first."""
    terms = [atom.term for atom in atoms if isinstance(atom, g.Holds)]
    wanted = [var for var in _variables(form.pattern) if var.const]
    wanted += [var for term in terms for var in _variables(term)]
    wanted += [atom.var for atom in atoms if isinstance(atom, g.IsConst) and not atom.negated]
    sizes = {var.name: sizing[var.size] for var in wanted}
    if not sizes:
        yield {}
        return
    try:
        goal = _all_hold(terms, sizing, sizes)
    except NoMeaning:
        return
    floats = {
        arg.name
        for call in walk(form.pattern)
        if isinstance(call, Call)
        for arg, source in zip(call.args, call.op.sources, strict=True)
        if isinstance(arg, Var) and source.base == "float"
    }
    written = [t.value for term in terms for t in walk(term) if isinstance(t, Literal)]
    options = {}
    for name, bits in sizes.items():
        usual = [encode(n, bits) for n in (_FLOATS if name in floats else _INTEGERS)]
        near = [encode(n, bits) for n in written if isinstance(n, int) or bits >= 16]
        options[name] = usual + [(n + step) % (1 << bits) for n in near for step in (0, 1, -1)]
    rng, seen = random.Random(0), []
    for attempt in range(_TRIES):
        choice = {
            name: each[(attempt + i) % len(each)] if attempt < len(each) else rng.choice(each)
            for i, (name, each) in enumerate(options.items())
        }
        if choice not in seen and run_scalar([goal], choice)[goal]:
            seen.append(choice)
            yield choice


def _all_hold(terms: list[Term], sizing: Sizing, sizes: Mapping[str, int]) -> Node:
    graph = Graph()
    lowering = Lowering(graph, IEEE)
    lanes = {name: [lowering.defined(graph.input(name, n))] * 16 for name, n in sizes.items()}
    return graph.all(*(v.node for term in terms for v in lowering.term(term, sizing, lanes)))


def _unify(pattern: Term, value: Value) -> tuple[dict[str, Value], dict[Definition, Term]] | None:
    """What a pattern's variables match in a value, and what the value's unknowns have to be."""
    variables: dict[str, Value] = {}
    unknowns: dict[Definition, Term] = {}

    def fits(term: Term, value: Value) -> bool:
        definition = value.definition
        if definition.name and not (isinstance(term, Var) and not term.const):
            return definition.width == 1 and unknowns.setdefault(definition, term) is term
        if isinstance(term, Var):
            variables.setdefault(term.name, value)
            return not term.const or bool(definition.constant)
        if isinstance(term, Call):
            return term.op is definition.op and all(map(fits, term.args, definition.operands))
        return isinstance(term, Literal) and bool(definition.constant)

    return (variables, unknowns) if fits(pattern, value) else None
