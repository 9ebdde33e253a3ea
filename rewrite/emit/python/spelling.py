"""Python expressions for places, tests and replacements."""

from __future__ import annotations

import json
import keyword
import math
import re
from collections.abc import Mapping

from rewrite.emit.text import identifier
from rewrite.lang import literals
from rewrite.lang.guards import GfxIs, OptionIs
from rewrite.lang.terms import Call, Literal, Op, Ref, SizeOf, Swizzle, Term, Var
from rewrite.match import checks
from rewrite.match.checks import Formula, Kind, Place, Size, Test
from rewrite.match.plan import Entry
from rewrite.spec.equivalence import are_interchangeable

# Names that a rule's variable must not hide: parameters, places and their swaps.
_TAKEN = re.compile(r"ir|order|new|float|encode|x.*|swap_.*")


def string(text: str) -> str:
    """A string literal in printable ASCII."""
    return json.dumps(text) if text.isascii() else ascii(text)


def kind_name(kind: Kind) -> str:
    return string(kind.name if kind else "const")


def tuple_of(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def load(place: Place) -> str:
    assert place.parent
    parent = place.parent
    if place.step == "select":
        value = f"ir.swizzle({parent.name}, {place.indices})"
    elif place.step == "whole":
        value = f"ir.swizzle(ir.whole({parent.name}), {place.indices})"
    elif place.swapped:
        value = f"ir.operand({parent.name}, {'1 - ' * place.index}{parent.swap})"
    else:
        value = f"ir.operand({parent.name}, {place.index})"
    return f"{place.name} = {value}"


def size(of: Size) -> str:
    return f"ir.bits({of.name})" if isinstance(of, Place) else str(of)


def local_names(entry: Entry) -> dict[str, str]:
    """A Python name for each of the rule's variables: its own, where that is possible."""
    names: dict[str, str] = {}
    for variable in entry.variables:
        name = identifier(variable)
        if keyword.iskeyword(name) or _TAKEN.fullmatch(name):
            name = f"the_{name}"
        while name in names.values():
            name += "_"
        names[variable] = name
    return names


class Speller:
    """It notes the helpers, formulas and facts that its expressions call."""

    def __init__(self) -> None:
        self.helpers: set[str] = set()
        self.formulas: dict[Formula, str] = {}
        self.facts: dict[str, Op] = {}
        self._fact_names: dict[Op, str] = {}

    def helper(self, name: str, *args: object) -> str:
        self.helpers.add(name)
        return f"{name}({', '.join(map(str, args))})"

    def test(self, test: Test, negate: bool = False, nested: bool = False) -> str:
        """An expression that is true if the test holds, or with `negate` if it fails."""
        if isinstance(test, checks.Setting):
            return self.test(test.test, negate, nested)
        if isinstance(test, checks.Both | checks.Either):
            word = " and " if isinstance(test, checks.Both) else " or "
            text = word.join(self.test(part, nested=True) for part in test.parts)
            return f"not ({text})" if negate else f"({text})" if nested else text
        negate ^= getattr(test, "negated", False)
        equal = "!=" if negate else "=="
        match test:
            case checks.IsKind():
                return f"ir.opcode({test.place.name}) {equal} {kind_name(test.kind)}"
            case checks.Reads():
                return f"ir.lanes({test.place.name}) {equal} {test.indices}"
            case checks.HasLanes():
                comparison = ("<" if negate else ">=") if test.or_more else equal
                return f"{self.helper('_width', 'ir', test.place.name)} {comparison} {test.lanes}"
            case checks.BitsIn(allowed=(bits,)):
                return f"{size(test.place)} {equal} {bits}"
            case checks.BitsIn():
                return f"{size(test.place)} {'not ' * negate}in {test.allowed}"
            case checks.HasFlag(name="omod"):
                return f"ir.omod({test.place.name}) {'==' if negate else '!='} 1.0"
            case checks.HasFlag() if test.name.startswith("omod="):
                return f"ir.omod({test.place.name}) {equal} {test.name[5:]}"
        return f"{'not ' * negate}{self._question(test)}"

    def _question(self, test: Test) -> str:
        match test:
            case checks.Equals():
                name = "_is_int" if isinstance(test.value, int) else "_is_float"
                return self.helper(name, "ir", test.place.name, _number(test.value, test.text))
            case checks.Same():
                return f"ir.same({test.place.name}, {test.other.name})"
            case checks.HasFlag():
                return f"ir.flag({test.place.name}, {string(test.name)})"
            case checks.SingleUse():
                return f"ir.used_once({test.place.name})"
            case checks.InMode():
                return f"ir.mode({string(test.name)}, {size(test.size)})"
            case OptionIs():
                return f"ir.option({string(test.option.name)})"
            case GfxIs():
                return f"ir.gfx() {test.comparison} {test.version}"
            case checks.Fact():
                values = "".join(f", {self._argument(arg)}" for arg in test.args)
                return f"ir.fact({string(self._fact_name(test.op))}{values})"
        assert isinstance(test, checks.Computes)
        return self.helper("_every_lane", "ir", *self._formula(test))

    def _argument(self, arg: Place | checks.Computed) -> str:
        if isinstance(arg, Place):
            return arg.name
        like = arg.like and arg.like.name
        lanes = (self.helper("_each_lane", "ir", like, *self._formula(part)) for part in arg.parts)
        return f"ir.immediate({size(arg.bits)}, {' + '.join(lanes)})"

    def _formula(self, test: checks.Computes) -> list[str]:
        """Its function, the sizes and modes to call it with, and its constants."""
        formula = test.formula
        function = self.formulas.setdefault(formula, f"_guard_{len(self.formulas)}")
        context = [size(place) for place in test.sizes]
        context += [f"ir.mode({string(name)}, {bits})" for name, bits in formula.modes]
        return [function, tuple_of(context), *(place.name for place in test.constants)]

    def _fact_name(self, op: Op) -> str:
        """Two files may give one name two meanings, and the backend has to tell them apart."""
        if op not in self._fact_names:
            name, number = op.name, 1
            while not are_interchangeable(self.facts.setdefault(name, op), op):
                number += 1
                name = f"{op.name}#{number}"
            self._fact_names[op] = name
        return self._fact_names[op]

    def replacement(self, entry: Entry, names: Mapping[str, str]) -> str:
        def spell(term: Term, all_lanes: bool = False) -> str:
            bits = entry.sizes[term.size]
            match term:
                case Var():
                    value, width = names[term.name], entry.widths[term.name]
                case Ref():
                    value, width = entry.calls[term.call].name, term.call.lanes
                case Swizzle():
                    return f"ir.swizzle({spell(term.value, all_lanes=True)}, {term.indices})"
                case SizeOf():
                    return f"ir.literal({size(bits)}, {size(entry.sizes[term.of])})"
                case Literal():
                    return f"ir.literal({size(bits)}, {self._literal(term, bits)})"
                case Call():
                    args = [string(term.op.name), size(bits), *map(spell, term.args)]
                    return f"ir.build({', '.join(args + self._keywords(term, entry))})"
            if all_lanes or term.lanes == width:
                return value
            return f"ir.swizzle({value}, {tuple(range(term.lanes))})"

        return spell(entry.form.replacement)

    def _keywords(self, call: Call, entry: Entry) -> list[str]:
        keywords = [f"lanes={call.lanes}"] if call.lanes else []
        omod = sorted(flag for flag in call.flags if flag.startswith("omod="))
        names = sorted(entry.flags(call).difference(omod))
        flags = [tuple_of([string(name) for name in names])] if names else []
        if places := entry.need_nnan(call):
            flags.append(self.helper("_inf_unless_nnan", "ir", *(place.name for place in places)))
        if flags:
            keywords.append(f"flags={' + '.join(flags)}")
        return keywords + omod

    def _literal(self, literal: Literal, bits: Size) -> str:
        value = literal.value
        if isinstance(bits, int):
            pattern = literals.encode(value, bits)
            return hex(pattern) if pattern > 64 else str(pattern)
        if isinstance(value, float):
            return self.helper("encode", _number(value, literal.text), size(bits))
        if value in (0, 1):
            return str(value)
        return f"{_number(value, literal.text)} % (1 << {size(bits)})"


def _number(value: int | float, text: str) -> str:
    if isinstance(value, int):
        return hex(value) if "x" in text else str(value)
    return repr(value) if math.isfinite(value) else f'float("{value}")'
