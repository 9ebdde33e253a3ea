"""Lowers a plan to the functions of `code`: the tree, an entry's rule, and what those call.

A target subclasses `Emitter`. It may override any method, and a host with its own dispatch may call
only those that it needs. Its printer spells these host calls:

| Host call                                  | Gives                                               |
|--------------------------------------------|-----------------------------------------------------|
| `opcode(v)`                                | An `Op`                                             |
| `operand(v, i)`, `field(v, i)`             | A value; the word of an enumerated operand          |
| `swizzle(v, indices)`, `whole(v)`          | A value                                             |
| `bits(v)`, `width(v)`                      | The size of a lane; the lanes of `v`'s definition   |
| `same(a, b)`, `reads(v, indices)`          | A bool                                              |
| `flag(v, Flag)`, `used_once(v)`            | A bool                                              |
| `is_defined(v)`                            | A bool                                              |
| `mode(Mode, bits)`, `option(Option)`       | A bool                                              |
| `generation()`                             | An index                                            |
| `constant(v)`                              | The `lanes` of a constant, `k`                      |
| `lane_count(k)`, `lane(k, i)`              | An index; a word                                    |
| `equals(v, word)`                          | Whether every lane of a constant is the word        |
| `uniform(v)`                               | Whether all lanes of a constant are equal           |
| `found(entry, order)`                      | Nothing: it notes a candidate                       |
| `result(v, Op, bits)`                      | Another result of the new instruction `v`           |
| `replace(root, new, matched)`              | Whether the host has accepted the replacement       |
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import reduce

from rewrite.lang.guards import GfxIs, OptionIs
from rewrite.lang.literals import encode
from rewrite.lang.terms import (
    FLOAT_SIZES,
    Call,
    Literal,
    Op,
    Ref,
    Swizzle,
    Term,
    Type,
    Var,
    unswizzled,
)
from rewrite.match import checks, code, formula_code, plan
from rewrite.match.checks import ROOT, Computed, Computes, Formula, Kind, Place, Size, Test
from rewrite.match.code import Binary, Expression, Items, Let, Name, Number, Statement, Symbol
from rewrite.match.plan import Check, Entry, Folding, Load, Pick, needed_steps
from rewrite.match.swaps import term_key
from rewrite.spec.equivalence import are_interchangeable

# Python allows 20 nested loops. A deeper block becomes a function.
_MAX_DEPTH = 16
# Inside this many loops, it pays to ask whether a swap would change anything.
_PLAIN_LOOPS = 8
_ZERO = Number(0, "word")
RULE_PARAMETERS = (("host", "host"), (ROOT.name, "value"), ("order", "order"))


def value(place: Place) -> Name:
    return Name(place.name)


def type_of(place: Place) -> str:
    return "word" if place.step == "field" else "value"


def indices(numbers: Sequence[int]) -> Items:
    return Items(tuple(map(Number, numbers)))


class MatchEmitter(ABC):
    """The half that tests. A host that builds replacements from tables needs no more."""

    prefix = ""  # of each function's name
    most_specialised = 8  # see `formula_code.function`
    tree_context: code.Parameters = (("host", "host"), ("found", "found"))

    def __init__(self) -> None:
        self.functions: list[code.Function] = []  # each before those that call it
        self.formulas: dict[Formula, str] = {}
        self.facts: dict[str, Op] = {}  # by the names that `fact_name` has given them
        self._fact_names: dict[Op, str] = {}
        self._built: list[Statement] = []
        self._guards: dict[tuple[Formula, tuple[str, ...]], str] = {}

    def host(self, method: str, *args: Expression) -> Expression:
        return code.HostCall(method, args)

    def define(
        self,
        hint: str,
        parameters: code.Parameters,
        result: str,
        body: code.Block,
        comments: Sequence[str] = (),
    ) -> str:
        """Adds a function, and gives its name. The hint must be an identifier."""
        name = f"{self.prefix}{hint}_{len(self.functions)}"
        self.functions.append(code.Function(name, parameters, result, body, comments))
        return name

    # The tree

    def trees(self, tree: plan.Switch, hint: Callable[[Op], str]) -> dict[Op, str]:
        """For each opcode at the root, a function `(*tree_context, root)`."""
        scope = (*self.tree_context, (ROOT.name, "value"))
        return {
            op: self.define(hint(op), scope, "", self._block(block, scope, 0))
            for op, block in tree.cases
            if op
        }

    def _block(self, block: plan.Block, scope: code.Parameters, depth: int) -> list[Statement]:
        if depth >= _MAX_DEPTH:
            rest = self.define("find_rest", scope, "", self._block(block, scope, 0))
            return [code.Do(code.Call(rest, tuple(Name(name) for name, _ in scope)))]
        result: list[Statement] = []
        for step in block:
            match step:
                case Load(place):
                    result.append(Let(place.name, type_of(place), self.load(step)))
                    scope = (*scope, (place.name, type_of(place)))
                case plan.Found(entry):
                    note = self.host("found", Number(entry.number), _order(entry))
                    result.append(code.Do(note, entry.label))
                case plan.If(test, body):
                    result.append(code.If(self.test(test), self._block(body, scope, depth + 1)))
                case plan.EitherWay(place, body):
                    ways: Expression = Number(2)
                    if sum(kind == "index" for _, kind in scope) >= _PLAIN_LOOPS:
                        pair = (self.host("operand", value(place), Number(i)) for i in (0, 1))
                        ways = code.Select(self.host("same", *pair), Number(1), ways)
                    inner = self._block(body, (*scope, (place.swap, "index")), depth + 1)
                    result.append(code.For(place.swap, ways, inner))
                case plan.Switch(place, cases):
                    blocks = [(self.kind(k), self._block(b, scope, depth + 1)) for k, b in cases]
                    result.append(code.Switch(self.host("opcode", value(place)), blocks))
        return result

    # An entry

    def steps(self, entry: Entry, failure: Callable[[Check], Expression]) -> Iterator[Statement]:
        """Loads the places, and makes the tests that the tree has not made."""
        steps = needed_steps(entry)
        swapped = {s.place.parent for s in steps if isinstance(s, Load) and s.place.swapped}
        one = Number(1, "order")
        for index, bit in enumerate(entry.order):
            if bit.place in swapped:
                swap = Binary("&", Binary(">>", Name("order"), Number(index)), one)
                swap = Binary("^", swap, one) if bit.inverted else swap
                yield Let(bit.place.swap, "index", code.Cast("index", swap))
        for step in steps:
            if isinstance(step, Load):
                yield Let(step.place.name, type_of(step.place), self.load(step))
            elif isinstance(step, Pick):
                first = self.host("opcode", self.host("operand", value(step.place), Number(0)))
                leads = Binary("==", first, self.kind(step.kind))
                yield Let(step.place.swap, "index", code.Select(leads, Number(0), Number(1)))
            else:
                yield code.If(code.negate(self.test(step.test)), [code.Return(failure(step))])

    def load(self, step: Load) -> Expression:
        place, parent = step.place, step.place.parent
        assert parent
        if place.step in ("select", "whole"):
            source = self.host("whole", value(parent)) if place.step == "whole" else value(parent)
            return self.host("swizzle", source, indices(place.indices))
        if place.swapped:
            swap = Name(parent.swap)
            index = Binary("-", Number(1), swap) if place.index else swap
            return self.host("operand", value(parent), index)
        return self.host(place.step, value(parent), Number(place.index))

    def kind(self, kind: Kind) -> Symbol:
        return Symbol("Op", kind.name if kind else "const")

    def size(self, size: Size) -> Expression:
        return self.host("bits", value(size)) if isinstance(size, Place) else Number(size)

    def bits_of(self, number: int | float, size: Size) -> Expression:
        """A literal's word. A float's is right only at the sizes that floats have."""
        if isinstance(size, int):
            return Number(encode(number, size), "word")
        bits = self.size(size)
        if isinstance(number, int):
            word = Number(number, "word")
            return word if number in (0, 1) else code.Primitive("u2u", (word,), bits, bits)
        *others, widest = sorted(FLOAT_SIZES)
        result = self.bits_of(number, widest)
        for n in others:
            if (narrow := self.bits_of(number, n)) != result:
                result = code.Select(Binary("==", bits, Number(n)), narrow, result)
        return result

    # Tests

    def test(self, test: Test) -> Expression:
        if isinstance(test, checks.And | checks.Or):
            join = code.all_of if isinstance(test, checks.And) else code.any_of
            return join(*map(self.test, test.parts))
        result = self.positive(test)
        return code.negate(result) if getattr(test, "negated", False) else result

    def positive(self, test: Test) -> Expression:
        """A test that is no `And` or `Or`, as if it were not negated."""
        match test:
            case checks.IsKind(place, kind):
                return Binary("==", self.host("opcode", value(place)), self.kind(kind))
            case checks.Equals(place) if place.step == "field":
                return Binary("==", value(place), Number(int(test.value), "word"))
            case checks.Equals(place):
                return self.host("equals", value(place), self.bits_of(test.value, place))
            case checks.Same(place, other) if "field" in (place.step, other.step):
                return Binary("==", self.word(place), self.word(other))
            case checks.Same(place, other):
                return self.host("same", value(place), value(other))
            case checks.Reads(place, lanes):
                return self.host("reads", value(place), indices(lanes))
            case checks.HasLanes(place, count, or_more):
                width = self.host("width", value(place))
                return Binary(">=" if or_more else "==", width, Number(count))
            case checks.BitsIn(place, allowed):
                return code.one_of(self.size(place), allowed)
            case checks.SizesIn(places, rows):
                return formula_code.sizes_test([*map(self.size, places)], rows)
            case checks.HasFlag(place, name, _, modifier):
                names = modifier.flags if modifier and modifier.name == name else [name]
                flags = (self.host("flag", value(place), Symbol("Flag", n)) for n in names)
                return code.any_of(*flags)
            case checks.IsDefined(place):
                return self.host("is_defined", value(place))
            case checks.SingleUse(place):
                return self.host("used_once", value(place))
            case checks.InMode(name, size):
                return self.host("mode", Symbol("Mode", name), self.size(size))
            case checks.Setting(inner):
                return self.test(inner)
            case OptionIs(option):
                return self.host("option", Symbol("Option", option.name))
            case GfxIs(comparison, version):
                return Binary(comparison, self.host("generation"), Number(version))
            case checks.Fact():
                return self.fact(test)
        assert isinstance(test, Computes)
        return self.guard(test)

    def word(self, place: Place) -> Expression:
        """Of an enumerated operand, or of the first lane of a constant."""
        if place.step == "field":
            return value(place)
        return self.host("lane", self.host("constant", value(place)), Number(0))

    @abstractmethod
    def fact(self, test: checks.Fact) -> Expression: ...

    def fact_name(self, op: Op) -> str:
        """Two files may give one name two meanings, and the host has to tell them apart."""
        if op not in self._fact_names:
            name, number = op.name, 1
            while not are_interchangeable(self.facts.setdefault(name, op), op):
                number += 1
                name = f"{op.name}#{number}"
            self._fact_names[op] = name
        return self._fact_names[op]

    # Formulas

    def formula(self, formula: Formula) -> str:
        """The name of its function for one lane: see `formula_code.function`."""
        if formula not in self.formulas:
            self.formulas[formula] = name = f"{self.prefix}formula_{len(self.functions)}"
            self.functions.append(formula_code.function(formula, name, self.most_specialised))
        return self.formulas[formula]

    def evaluate(
        self, formula: Formula, sizes: Sequence[Expression], words: Sequence[Expression]
    ) -> Expression:
        """The formula's word for one lane, in the program's float mode."""
        modes = (self.host("mode", Symbol("Mode", name), Number(n)) for name, n in formula.modes)
        arguments = (*sizes, *(code.Cast("word", mode) for mode in modes), *words)
        return code.Call(self.formula(formula), arguments)

    def each_lane(
        self, part: Computes
    ) -> tuple[code.Parameters, list[Statement], Expression, Callable[[Expression], Expression]]:
        """For a function that takes `arguments(part)` and goes through the lanes.

        Gives its parameters, its first statements, the number of lanes, and the word of a lane.
        """
        sizes = [(f"size{i}", "index") for i in range(len(part.sizes))]
        constants = [(f"c{i}", type_of(place)) for i, place in enumerate(part.constants)]
        vectors = [name for name, kind in constants if kind == "value"]
        start: list[Statement] = [
            Let(f"{name}_lanes", "lanes", self.host("constant", Name(name))) for name in vectors
        ]

        def word(lane: Expression) -> Expression:
            words = [
                self.host("lane", Name(f"{name}_lanes"), lane) if name in vectors else Name(name)
                for name, _ in constants
            ]
            return self.evaluate(part.formula, [Name(name) for name, _ in sizes], words)

        count = self.lane_count([Name(f"{name}_lanes") for name in vectors])
        return [("host", "host"), *sizes, *constants], start, count, word

    def lane_count(self, constants: Sequence[Expression]) -> Expression:
        return self.host("lane_count", constants[0]) if constants else Number(1)

    def arguments(self, part: Computes) -> tuple[Expression, ...]:
        return code.HOST, *map(self.size, part.sizes), *map(value, part.constants)

    def guard(self, test: Computes) -> Expression:
        """The formula is true in every lane."""
        key = test.formula, tuple(map(type_of, test.constants))
        if key not in self._guards:
            parameters, start, count, word = self.each_lane(test)
            fails = code.If(Binary("==", word(Name("i")), _ZERO), [code.Return(code.FALSE)])
            body = [*start, code.For("i", count, [fails]), code.Return(code.TRUE)]
            self._guards[key] = self.define("guard", parameters, "bool", body)
        return code.Call(self._guards[key], self.arguments(test))


class Emitter(MatchEmitter):
    """Adds the building of replacements."""

    def rule(self, entry: Entry, hint: str, comments: Sequence[str]) -> str:
        """A function `(host, root, order)` that finishes the match and offers the replacement."""
        body = [*self.steps(entry, lambda check: code.FALSE), *self.replacement(entry)]
        return self.define(hint, RULE_PARAMETERS, "bool", body, comments)

    def replacement(self, entry: Entry) -> Iterator[Statement]:
        for folding in entry.foldings:
            # An enumerated operand has one value for all lanes.
            fields = (k for call, k in folding.constants.items() if call.op.result.enumeration)
            tests = self.can_fold(folding), self.test(folding.test), *map(self.is_uniform, fields)
            condition = code.all_of(*tests)
            if condition == code.TRUE:
                yield from self.offer(entry, folding)
                return
            yield code.If(condition, self.offer(entry, folding))
        yield code.Return(code.FALSE)

    def can_fold(self, folding: Folding) -> Expression:
        """Whether the host can take these constants."""
        return code.TRUE

    def first_word(self, part: Computes) -> Expression:
        """The formula's word for the first lane."""
        sizes, words = map(self.size, part.sizes), map(self.word, part.constants)
        return self.evaluate(part.formula, [*sizes], [*words])

    def is_uniform(self, constant: Computed) -> Expression:
        """True only if all its lanes are equal."""
        first, *others = constant.parts
        vectors = [] if others else [p for p in first.constants if p.step != "field"]
        return code.all_of(
            *(self.host("uniform", value(place)) for place in vectors),
            *(Binary("==", self.first_word(first), self.first_word(part)) for part in others),
        )

    def offer(self, entry: Entry, folding: Folding) -> list[Statement]:
        """Builds the replacement from the inside out, and returns whether the host accepts it."""
        self._built, bind = [], self.bind
        several: dict[Hashable, Expression] = {}  # new instructions with more than one result

        def operand(term: Term, wanted: Type, all_lanes: bool = False) -> Expression:
            bits = entry.sizes[term.size]
            term = unswizzled(term) if wanted.enumeration else term
            if isinstance(term, Var | Ref):
                place, width = entry.source(term)
                if wanted.enumeration:
                    return self.word(place)
                if place.step == "field":
                    return bind(self.literal(value(place), term, wanted, bits))
                if all_lanes or term.lanes == width:
                    return value(place)
                return bind(self.swizzle(value(place), range(term.lanes)))
            if isinstance(term, Swizzle):
                source = operand(term.value, wanted, all_lanes=True)
                return bind(self.swizzle(source, term.indices))
            if not isinstance(term, Call):
                if isinstance(term, Literal):
                    word = self.bits_of(term.value, bits)
                else:
                    word = self._size_as_word(entry.sizes[term.of], bits)
                return word if wanted.enumeration else bind(self.literal(word, term, wanted, bits))
            if constant := folding.constants.get(term):
                if wanted.enumeration:
                    return self.first_word(constant.parts[0])
                return bind(self.constant(constant, term, wanted))
            key = None if term.op.result_index is None else _instruction_key(term)
            if key in several:
                return bind(self.result(entry, term, several[key]))
            operands = list(map(operand, term.args, term.op.sources))
            new = bind(self.build(entry, term, operands))
            return several.setdefault(key, new) if key else new

        new = operand(entry.form.replacement, entry.form.pattern.op.result)
        matched = Items(tuple(map(value, entry.matched)))
        return [*self._built, code.Return(self.host("replace", value(ROOT), new, matched))]

    def bind(self, new: Expression) -> Expression:
        """Within `offer`: a variable for a new value."""
        self._built.append(Let(name := f"new{len(self._built)}", "value", new))
        return Name(name)

    def _size_as_word(self, size: Size, bits: Size) -> Expression:
        if isinstance(size, int):
            return self.bits_of(size, bits)
        n = self.size(bits)
        return code.Primitive("u2u", (code.Cast("word", self.size(size)),), n, n)

    def flags(self, entry: Entry, call: Call) -> dict[str, Expression]:
        """The flags of a new instruction, each with the condition under which it is set."""
        flags: dict[str, Expression] = dict.fromkeys(sorted(entry.flags(call)), code.TRUE)
        for modifier in call.op.modifiers:
            if modifier.keep in flags and not self.host_keeps_modifiers(entry):
                del flags[modifier.keep]
                for name in modifier.flags:
                    flags.setdefault(name, self.host("flag", value(ROOT), Symbol("Flag", name)))
        if places := entry.need_nnan(call):
            inherits = code.all_of(*(self.has_licence(place, "nnan") for place in places))
            flags.setdefault("preserve_inf", code.negate(inherits))
        return flags

    def host_keeps_modifiers(self, entry: Entry) -> bool:
        """It takes `Modifier.keep` as a flag, and copies the root's setting itself."""
        return False

    def swizzle(self, source: Expression, lanes: Sequence[int]) -> Expression:
        """Lanes of an old or a new value, for the replacement."""
        return self.host("swizzle", source, indices(lanes))

    def result(self, entry: Entry, call: Call, sibling: Expression) -> Expression:
        """Another result of the new instruction that gives `sibling`."""
        return self.host("result", sibling, self.kind(call.op), self.size(entry.sizes[call.size]))

    def has_licence(self, place: Place, name: str) -> Expression:
        return self.host("flag", value(place), Symbol("Flag", name))

    @abstractmethod
    def literal(self, word: Expression, term: Term, wanted: Type, bits: Size) -> Expression:
        """A new constant with the word in every lane. `wanted` is what its reader declares."""

    @abstractmethod
    def constant(self, constant: Computed, term: Call, wanted: Type) -> Expression:
        """A new constant that a term has been folded to."""

    @abstractmethod
    def build(self, entry: Entry, call: Call, operands: Sequence[Expression]) -> Expression:
        """A new instruction. Its enumerated operands are words."""


def _instruction_key(call: Call) -> Hashable:
    """Equal for the results of one instruction."""
    size = call.size if "convert" in call.op.attributes else None  # Else the operands decide it.
    operands = (term_key(arg, {}) for arg in call.args)
    return call.op.instruction, call.flags, call.lanes, size, *operands


def _order(entry: Entry) -> Expression:
    bits: list[Expression] = []
    for index, bit in enumerate(entry.order):
        swap = Name(bit.place.swap)
        term = code.Cast("order", Binary("-", Number(1), swap) if bit.inverted else swap)
        bits.append(Binary("<<", term, Number(index)) if index else term)
    return reduce(lambda a, b: Binary("|", a, b), bits) if bits else Number(0, "order")
