"""Turns one form of a rule into straight-line steps, cheapest first."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from rewrite.core.dialect import Withheld, dialect_of, known_generations
from rewrite.core.licences import implied_by
from rewrite.lang import guards
from rewrite.lang.constraints import COMPARE
from rewrite.lang.guards import Guard
from rewrite.lang.rules import Rule
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Ref, Swizzle, Term, Var, instructions, unswizzled
from rewrite.match import checks, folding
from rewrite.match.checks import CONSTANT, UNKNOWN_GENERATION, And, IsKind, Or, Place, Test
from rewrite.match.formulas import Compiled, Formulas, reads_generation
from rewrite.match.layout import Layout
from rewrite.match.plan import Check, Entry, Folding, Load, Pick
from rewrite.match.sizes import SizeChoice, size_choices
from rewrite.match.undef import must_be_defined

_TRUE, _FALSE = And(()), Or(())
# The tree makes no test that costs more than 0.
_COSTS: dict[type, int] = {checks.Computes: 1, checks.Fact: 2}


def make_entries(
    rule: Rule,
    layout: Layout,
    label: str,
    numbers: count[int],
    formulas: Formulas,
    is_drop_in: bool,
) -> Iterator[Entry]:
    form = layout.form
    if not form.sizings:
        return
    withheld = Withheld() if is_drop_in else dialect_of(form.layer).withheld(form)
    for choice in size_choices(form, layout.where):
        guard = _Guard(layout, choice, formulas, is_drop_in)
        steps = guard.steps()
        if steps is not None:
            foldings = guard.foldings()
            yield Entry(
                number=next(numbers),
                label=label,
                rule=rule,
                form=form,
                order=tuple(layout.order),
                steps=(*layout.opcodes, *layout.shape, *_size_checks(layout, choice), *steps),
                variables=layout.variables,
                widths=layout.widths,
                calls=layout.calls,
                where=layout.where,
                sizes=choice.sizes,
                matched=tuple(layout.where[call] for call in instructions(form.pattern)),
                foldings=foldings,
                withheld=withheld,
                is_drop_in=is_drop_in,
            )


def _size_checks(layout: Layout, choice: SizeChoice) -> Iterator[Check]:
    names = {place: term for term, place in layout.where.items()}
    declared = {
        term
        for call in layout.calls
        for term, type_ in zip((call, *call.args), (call.op.result, *call.op.sources), strict=True)
        if type_.bits
    }
    for place, allowed in choice.allowed.items():
        term = names[place]
        name = term.op.name if isinstance(term, Call) else term_text(term)
        text = f"`{name}` has {' or '.join(map(str, allowed))} bits"
        # A test that almost never fails waits until the rest fits.
        in_tree = len(allowed) < 3 and term not in declared
        if in_tree or not choice.rows:
            yield Check(checks.BitsIn(place, allowed), text, in_tree)
    if choice.rows:
        yield Check(checks.SizesIn(tuple(choice.allowed), choice.rows), "the sizes fit", False)


class _Guard:
    """Translates a guard from the rule's names to places."""

    def __init__(
        self, layout: Layout, choice: SizeChoice, formulas: Formulas, is_drop_in: bool
    ) -> None:
        self._is_drop_in = is_drop_in
        self._layout = layout
        self._choice = choice
        self._formulas = formulas
        self._steps: list[Load | Pick | Check] = []
        self._loaded = {step.place for step in layout.shape if isinstance(step, Load)}

    def steps(self) -> list[Load | Pick | Check] | None:
        """None if the guard cannot hold at these sizes."""
        parts = guards.conjuncts(self._layout.form.guard)
        settings = [part for part in parts if _is_setting(part)]
        ordered = [guards.all_of(settings), *(part for part in parts if part not in settings)]
        tests = [(self._test(part), part) for part in ordered]
        if any(test == _FALSE for test, _ in tests):
            return None
        for test, part in sorted(tests, key=lambda pair: _cost(pair[0])):
            if test != _TRUE:
                plain = all(place.step not in ("select", "whole") for place in checks.places(test))
                self._steps.append(Check(test, f"`{_words(part)}`", plain and not _cost(test)))
        for name in must_be_defined(self._layout.form):
            if (place := self._layout.variables[name]).step != "field":
                self._steps.append(Check(checks.IsDefined(place), f"`{name}` is not undef", False))
        return self._steps

    def foldings(self) -> tuple[Folding, ...]:
        """With all constant terms folded; and then with only those that cannot be built."""
        most, least = folding.choices(self._layout.form, is_optional=not self._is_drop_in)
        ways = []
        for calls in [most] if most == least else [most, least]:
            parts = {
                call: self._computed(call, UNKNOWN_GENERATION, is_folded=True) for call in calls
            }
            test = _join(And, [defined for defined, _ in parts.values()])
            if test != _FALSE:
                values = {call: value for call, (_, value) in parts.items()}
                ways.append(Folding(test, values, is_optional=calls != least))
        return tuple(ways)

    def _test(self, guard: Guard, in_setting: bool = False) -> Test:
        if not in_setting and _is_setting(guard):
            test = self._test(guard, in_setting=True)
            return test if test in (_TRUE, _FALSE) else checks.Setting(test)
        where = self._layout.where
        match guard:
            case guards.AllOf():
                return _join(And, [self._test(part, in_setting) for part in guard.parts])
            case guards.AnyOf():
                return _join(Or, [self._test(part, in_setting) for part in guard.parts])
            case guards.Holds() | guards.Asks():
                return self._on_values(guard)
            case guards.Flag():
                return self._flag(guard)
            case guards.GfxIs() if COMPARE[guard.comparison](UNKNOWN_GENERATION, guard.version):
                return And((guards.GfxIs("!=", UNKNOWN_GENERATION), guard))
            case guards.UsedOnce():
                return checks.SingleUse(where[guard.call], guard.negated)
            case guards.IsConst():
                return _is_constant(self._layout.variables[guard.var.name], guard.negated)
            case guards.ModeIs() if not self._layout.form.ir.has_modes:
                return _TRUE if guard.negated else _FALSE
            case guards.ModeIs():
                return checks.InMode(guard.name, self._choice.sizes[guard.size], guard.negated)
            case guards.SizeIn():
                return self._size_in(guard)
        return guard

    def _on_values(self, guard: guards.Holds | guards.Asks) -> Test:
        """A term that reads the generation is compiled for each one, and holds on no other."""

        def on(generation: int) -> Test:
            if isinstance(guard, guards.Asks):
                return self._fact(guard, generation)
            return self._holds(
                self._formulas.truth(guard.term, self._choice, self._layout, generation)
            )

        if not any(map(reads_generation, guards.terms(guard))):
            return on(UNKNOWN_GENERATION)
        ways = (
            [checks.Setting(guards.GfxIs("==", generation)), on(generation)]
            for generation in known_generations()
        )
        return _join(Or, [_join(And, [*way]) for way in ways])

    def _flag(self, guard: guards.Flag) -> Test:
        place = self._layout.where[guard.call]
        is_builtin = self._layout.form.ir.is_builtin
        implies = is_builtin and not self._is_drop_in
        names = implied_by(guard.call.op, guard.name) if implies else [guard.name]
        valued = {
            modifier.name: modifier for modifier in guard.call.op.modifiers if modifier.values
        }
        modifier = valued.get(guard.name.partition("=")[0])
        tests: list[Test] = [
            checks.HasFlag(place, n, guard.negated, modifier, is_builtin) for n in names
        ]
        return _join(Or if guard.negated else And, tests)

    def _size_in(self, guard: guards.SizeIn) -> Test:
        size = self._choice.sizes[guard.size]
        possible = self._choice.allowed[size] if isinstance(size, Place) else (size,)
        allowed = tuple(bits for bits in possible if bits in guard.allowed)
        if isinstance(size, Place) and 0 < len(allowed) < len(possible):
            return checks.BitsIn(size, allowed)
        return _TRUE if allowed else _FALSE

    def _holds(self, compiled: Compiled) -> Test:
        if not compiled.formula.cases:
            return _FALSE
        computes, variables = self._computes(compiled), self._layout.variables
        unmarked = dict.fromkeys(variables[v.name] for v, _ in compiled.constants if not v.const)
        return _join(And, [*map(_is_constant, unmarked), computes])

    def _computes(self, compiled: Compiled) -> checks.Computes:
        formula, inputs, sizes = compiled
        variables, widths = self._layout.variables, self._layout.widths
        constants = tuple(
            self._select(variables[var.name], widths[var.name], lanes) for var, lanes in inputs
        )
        return checks.Computes(formula, constants, sizes)

    def _fact(self, asks: guards.Asks, generation: int) -> Test:
        """A computed argument must be defined, as the terms of any guard must."""
        matched = [arg for arg in asks.args if isinstance(unswizzled(arg), Var | Ref)]
        args: list[Place | checks.Computed] = []
        tests: list[Test] = []
        for arg in asks.args:
            if arg in matched:
                args.append(self._value(arg))
                continue
            defined, value = self._computed(
                arg, generation, None if arg.lanes else self._value(matched[0])
            )
            tests.append(defined)
            args.append(value)
        return _join(And, [*tests, checks.Fact(asks.op, tuple(args), asks.negated)])

    def _computed(
        self, term: Term, generation: int, like: Place | None = None, is_folded: bool = False
    ) -> tuple[Test, checks.Computed]:
        """Whether a term over constants is defined, and its value."""
        defined, lanes = self._formulas.value(
            term, self._choice, self._layout, generation, is_folded
        )
        parts = tuple(map(self._computes, lanes))
        value = checks.Computed(parts, self._choice.sizes[term.size], like)
        return self._holds(defined) if defined else _TRUE, value

    def _value(self, term: Term) -> Place:
        lanes = tuple(range(term.lanes))
        while isinstance(term, Swizzle):
            lanes = tuple(term.indices[i] for i in lanes)
            term = term.value
        if isinstance(term, Ref):
            return self._select(self._layout.calls[term.call], term.call.lanes, lanes)
        assert isinstance(term, Var)
        return self._select(
            self._layout.variables[term.name], self._layout.widths[term.name], lanes
        )

    def _select(self, place: Place, width: int, lanes: tuple[int, ...]) -> Place:
        if lanes == tuple(range(width)) or place.step == "field":
            return place
        place = place.select(lanes)
        if place not in self._loaded:
            self._loaded.add(place)
            self._steps.append(Load(place))
        return place


def _is_constant(place: Place, negated: bool = False) -> Test:
    if place.step == "field":
        return _FALSE if negated else _TRUE
    return IsKind(place, CONSTANT, negated)


def _is_setting(guard: Guard) -> bool:
    return all(isinstance(atom, guards.OptionIs | guards.GfxIs) for atom in guards.atoms(guard))


def _cost(test: Test) -> int:
    return max((_COSTS.get(type(leaf), 0) for leaf in checks.leaves(test)), default=0)


def _join(kind: type[And] | type[Or], parts: list[Test]) -> Test:
    neutral, decisive = (_TRUE, _FALSE) if kind is And else (_FALSE, _TRUE)
    if decisive in parts:
        return decisive
    parts = sorted((part for part in parts if part != neutral), key=_cost)
    return parts[0] if len(parts) == 1 else kind(tuple(parts))


def _words(guard: Guard, nested: bool = False) -> str:
    """A guard, close to how a rule would write it."""
    match guard:
        case guards.AllOf() | guards.AnyOf():
            word = " and " if isinstance(guard, guards.AllOf) else " or "
            text = word.join(_words(part, nested=True) for part in guard.parts)
            return f"({text})" if nested else text
        case guards.Holds():
            return term_text(guard.term)
        case guards.SizeIn():
            return f"bits in {sorted(guard.allowed)}"
        case guards.GfxIs():
            return f"gfx {guard.comparison} {guard.version / 10:g}"
        case guards.Flag():
            text = f"{guard.call.name or guard.call.op.name}.{guard.name}"
        case guards.UsedOnce():
            text = f"used_once({guard.call.name or guard.call.op.name})"
        case guards.IsConst():
            text = f"is_const({guard.var.name})"
        case guards.ModeIs():
            text = guard.name
        case guards.OptionIs():
            text = f"option.{guard.option.name}"
        case guards.Asks():
            text = f"{guard.op.name}({', '.join(map(term_text, guard.args))})"
    return f"not {text}" if guard.negated else text
