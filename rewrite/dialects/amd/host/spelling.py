"""C++ expressions for places, tests and replacements.

In all of them `m` is the runtime's `Matcher`, and each place is a `Value` of the same name.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product

from rewrite.core.licences import BY_NAME, FORBIDDEN_BY, NO_CONTRACT
from rewrite.dialects.amd.encoding import OMOD, encoding
from rewrite.dialects.amd.facts import known_as
from rewrite.dialects.amd.host import opcodes
from rewrite.dialects.amd.host.folding import Folders
from rewrite.emit import c_formulas
from rewrite.emit.text import identifier
from rewrite.errors import Span, error
from rewrite.lang import literals
from rewrite.lang.guards import GfxIs, OptionIs
from rewrite.lang.terms import Call, Literal, Op, Ref, SizeOf, Term, Var
from rewrite.match import checks
from rewrite.match.checks import Formula, Kind, Place, Size, Test
from rewrite.match.plan import Entry
from rewrite.spec.equivalence import signatures

_FLAG_NAMES = {bits: name for name, bits in BY_NAME.items()} | {NO_CONTRACT: "no_contract"}
_MODE_TESTS = {"ftz": "flushes", "rtz": "rounds_to_zero"}


def kind_name(kind: Kind) -> str:
    return f"Op::{kind.name}" if kind else "Op::constant"


def load(place: Place) -> str:
    assert place.parent
    index = f"{'1 - ' * place.index}{place.parent.swap}" if place.swapped else place.index
    return f"const Value {place.name} = m.operand({place.parent.name}, {index});"


def _size(of: Size) -> str:
    return f"{of.name}.bits()" if isinstance(of, Place) else str(of)


def _mode(name: str, bits: Size) -> str:
    return f"m.site.{_MODE_TESTS[name]}({_size(bits)})"


def _number(value: int) -> str:
    return str(value) if value <= 64 else f"{value:#x}"


class Speller:
    """It notes the functions and options that its expressions need."""

    def __init__(self) -> None:
        self.folders = Folders()
        self.options: list[str] = []
        self._formulas: dict[Formula, str] = {}
        self._facts: dict[Op, tuple[str, str]] = {}

    def prelude(self) -> str:
        return c_formulas.prelude([*self._formulas, *self.folders.formulas()])

    def functions(self) -> list[str]:
        guards = [c_formulas.formula_function(*item) for item in self._formulas.items()]
        return [*self.folders.functions(), *guards, *(text for _, text in self._facts.values())]

    def test(self, test: Test, nested: bool = False) -> str:
        if isinstance(test, checks.Setting):
            return self.test(test.test, nested)
        if isinstance(test, checks.And | checks.Or):
            word, empty = (" && ", "true") if isinstance(test, checks.And) else (" || ", "false")
            text = word.join(self.test(part, nested=True) for part in test.parts) or empty
            return f"({text})" if nested else text
        text = self._question(test)
        return f"!{text}" if getattr(test, "negated", False) else text

    def _question(self, test: Test) -> str:
        match test:
            case checks.IsKind():
                return f"{test.place.name}.is({kind_name(test.kind)})"
            case checks.Equals(place, values):
                cases = [f"{place.name}.equals({_number(n)}, {bits})" for bits, n in values]
                return _any(cases)
            case checks.Same():
                return f"{test.place.name}.is({test.other.name})"
            case checks.BitsIn():
                return _any([f"({_size(test.place)} == {bits})" for bits in test.allowed])
            case checks.HasFlag(place, "omod"):
                return f"{place.name}.omod()"
            case checks.HasFlag(_, "nsw"):
                return "false"
            case checks.HasFlag(place, name) if name in FORBIDDEN_BY:
                return f"{place.name}.is_free_of({_FLAG_NAMES[FORBIDDEN_BY[name]]})"
            case checks.HasFlag(place, name) if name in OMOD.flags:
                return f"({place.name}.omod() == {OMOD.code([name])})"
            case checks.HasFlag():
                return f"{test.place.name}.has({test.name})"
            case checks.SingleUse():
                return f"m.used_once({test.place.name})"
            case checks.InMode():
                return _mode(test.name, test.size)
            case GfxIs():
                return f"(m.cx.gfx {test.comparison} {test.version})"
            case OptionIs():
                if test.option.name not in self.options:
                    self.options.append(test.option.name)
                return f"m.options[{self.options.index(test.option.name)}]"
            case checks.Fact():
                return f"{self._fact(test.op)}({', '.join(['m', *map(self._argument, test.args)])})"
        assert isinstance(test, checks.Computes), "rules with lanes have been refused"
        return self._formula(test)

    def _argument(self, arg: Place | checks.Computed) -> str:
        if isinstance(arg, Place):
            return arg.name
        return f"m.immediate({self._formula(arg.parts[0])}, {_size(arg.bits)})"

    def _formula(self, test: checks.Computes) -> str:
        function = self._formulas.setdefault(test.formula, f"guard_{len(self._formulas)}")
        arguments = [
            *map(_size, test.sizes),
            *(_mode(*mode) for mode in test.formula.modes),
            *(f"{place.name}.seen.value" for place in test.constants),
        ]
        return f"{function}({', '.join(arguments)})"

    def _fact(self, op: Op) -> str:
        """On constants a fact is computed. Otherwise the runtime has to know its meaning."""
        if op not in self._facts:
            name = f"fact_{len(self._facts)}_{identifier(op.name)}"
            values = [f"a{i}" for i in range(len(op.sources))]
            lines = []
            for *sizes, _ in signatures(op) if op.kind == "fact" else ():
                if folder := self.folders.name(op, tuple(sizes), 1):
                    pairs = zip(values, sizes, strict=True)
                    tests = [f"{a}.is(Op::constant) && {a}.bits() == {n}" for a, n in pairs]
                    constants = ", ".join(f"{a}.seen.value" for a in values)
                    lines += [
                        f"   if ({' && '.join(tests) or 'true'})",
                        f"      return m.computes({folder}, {{{constants}}});",
                    ]
            answer = known_as(op)
            lines.append(f"   return {f'm.{answer}(a0)' if answer else 'false'};")
            parameters = ["UNUSED Matcher& m", *(f"UNUSED const Value& {a}" for a in values)]
            text = "\n".join(["bool", f"{name}({', '.join(parameters)})", "{", *lines, "}\n"])
            self._facts[op] = name, text
        return self._facts[op][0]

    def replacement(self, entry: Entry) -> str:
        """An expression that offers the replacement to `w`, the runtime's `Rewrite`."""
        term = entry.form.replacement
        if isinstance(term, Call) and term.op.finder and "destination" in term.op.attributes:
            field = term.op.name.removeprefix("into_")
            return f"w.replace_into(Op::{field}, {self._source(term.args[0], entry)})"
        if isinstance(term, Call) and encoding(term.op):
            return f"w.replace({self._node(term, entry)})"
        return f"w.replace({self._source(term, entry)})"

    def _node(self, call: Call, entry: Entry) -> str:
        arguments = [opcodes.enumerator(call.op, call.span), self._sources(call.args, entry)]
        flags = sorted(entry.flags(call) - {"nsw", *OMOD.flags})
        flags += ["inf_unless_nnan"] * bool(entry.need_nnan(call))
        omod = OMOD.code(call.flags)
        if flags or omod:
            arguments.append(" | ".join(flags) or "0")
        if omod:
            arguments.append(str(omod))
        return f"w.node({', '.join(arguments)})"

    def _sources(self, terms: Sequence[Term], entry: Entry) -> str:
        return f"{{{', '.join(self._source(term, entry) for term in terms)}}}"

    def _source(self, term: Term, entry: Entry) -> str:
        bits = entry.sizes[term.size]
        match term:
            case Var():
                return f"{entry.variables[term.name].name}.source"
            case Ref():
                return f"w.named({entry.calls[term.call].name}.source)"
            case SizeOf():
                return f"constant({_size(entry.sizes[term.of])}, {_size(bits)})"
            case Literal(value):
                pattern = _by_size(entry, [term], lambda n: _number(literals.encode(value, n[0])))
                return f"constant({pattern}, {_size(bits)})"
        assert isinstance(term, Call), "rules with lanes have been refused"
        if opcodes.is_modifier(term.op):
            return f"modified({self._source(term.args[0], entry)}, Op::{term.op.name})"
        if encoding(term.op):
            self.folders.add_instruction(term.op)
            return f"w.inner({self._node(term, entry)})"
        folder = _by_size(entry, [*term.args, term], lambda n: self._folder(term.op, n, term.span))
        return f"w.computed({folder}, {self._sources(term.args, entry)}, {_size(bits)})"

    def _folder(self, op: Op, sizes: tuple[int, ...], span: Span) -> str:
        if name := self.folders.name(op, sizes[:-1], sizes[-1]):
            return name
        raise error(f"ACO has no instruction `{op.name}`, and it cannot be computed", span)


def _any(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' || '.join(tests) or 'false'})"


def _by_size(entry: Entry, terms: Sequence[Term], spell: Callable[[tuple[int, ...]], str]) -> str:
    """An expression that picks, as the rule fires, the spelling for the sizes of the terms."""
    sizes = [entry.sizes[term.size] for term in terms]
    possible = [
        sorted({s[term.size] for s in entry.form.sizings}) if isinstance(size, Place) else [size]
        for term, size in zip(terms, sizes, strict=True)
    ]
    proved = {tuple(s[term.size] for term in terms) for s in entry.form.sizings}
    *others, last = (row for row in product(*possible) if row in proved)
    text = spell(last)
    for row in others:
        pairs = dict(zip(sizes, row, strict=True)).items()
        tests = [f"{_size(size)} == {n}" for size, n in pairs if isinstance(size, Place)]
        text = f"({' && '.join(tests)} ? {spell(row)} : {text})"
    return text
