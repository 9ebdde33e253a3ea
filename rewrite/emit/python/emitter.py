"""Lowers a plan to calls of a `Backend`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from rewrite.emit.protocol import Backend
from rewrite.lang.layers import ENUMERATION_BITS
from rewrite.lang.terms import Call, Term, Type
from rewrite.match import checks, code
from rewrite.match.checks import Computed, Computes, Place, Size, Test
from rewrite.match.code import HOST, Binary, Expression, Items, Name, Number, Symbol
from rewrite.match.emitter import Emitter, type_of, value
from rewrite.match.plan import Entry, Folding


class PythonEmitter(Emitter):
    prefix = "_"

    def __init__(self) -> None:
        super().__init__()
        self._lists: dict[tuple[checks.Formula, tuple[str, ...]], str] = {}

    def positive(self, test: Test) -> Expression:
        """A built-in modifier with values has a method of its own."""
        if isinstance(test, checks.HasFlag) and test.modifier and _is_method(test.modifier.name):
            name, _, setting = test.name.partition("=")
            actual = self.host(name, value(test.place))
            return Binary(
                "==" if setting else "!=", actual, Name(setting or test.modifier.values[0])
            )
        return super().positive(test)

    def fact(self, test: checks.Fact) -> Expression:
        name = Symbol("Fact", self.fact_name(test.op))
        return self.host("fact", name, *map(self._argument, test.args))

    def _argument(self, arg: Place | Computed) -> Expression:
        if isinstance(arg, Place) and arg.step == "field":
            return self.host("immediate", Number(ENUMERATION_BITS), Items((value(arg),)))
        if isinstance(arg, Place):
            return value(arg)
        bits, lanes = self.size(arg.bits), self._lanes(arg)
        if arg.like:
            return code.Call("_immediate", (HOST, bits, lanes, value(arg.like)))
        return self.host("immediate", bits, lanes)

    def _lanes(self, constant: Computed) -> Expression:
        """A list of its words."""
        return reduce(lambda a, b: Binary("+", a, b), map(self._list, constant.parts))

    def _list(self, part: Computes) -> Expression:
        key = part.formula, tuple(map(type_of, part.constants))
        if key not in self._lists:
            parameters, body, count, word = self.each_lane(part)
            append = code.Do(code.Call("words.append", (code.Call("int", (word(Name("i")),)),)))
            body += [code.Let("words", "", Name("[]")), code.For("i", count, [append])]
            body.append(code.Return(Name("words")))
            self._lists[key] = self.define("lanes", parameters, "", body)
        return code.Call(self._lists[key], self.arguments(part))

    def can_fold(self, folding: Folding) -> Expression:
        """A backend needs only the methods that the rules call for as they are written."""
        if not folding.constants:
            return code.TRUE
        parts = [part for constant in folding.constants.values() for part in constant.parts]
        places = dict.fromkeys(p for part in parts for p in part.constants if p.step != "field")
        uniform = code.all_of(*(code.Call("_is_uniform", (HOST, value(p))) for p in places))
        is_lanewise = len(parts) == len(folding.constants)
        formulas = [*parts, *(t for t in checks.leaves(folding.test) if isinstance(t, Computes))]
        return code.all_of(
            _has("literal"),
            _has("constant") if places else code.TRUE,
            _has("mode") if any(each.formula.modes for each in formulas) else code.TRUE,
            code.any_of(_has("vector"), uniform if is_lanewise else code.FALSE),
        )

    def literal(self, word: Expression, term: Term, wanted: Type, bits: Size) -> Expression:
        return self.host("literal", self.size(bits), word)

    def constant(self, constant: Computed, term: Call, wanted: Type) -> Expression:
        return code.Call("_constant", (HOST, self.size(constant.bits), self._lanes(constant)))

    def build(self, entry: Entry, call: Call, operands: Sequence[Expression]) -> Expression:
        args = [
            self.host("literal", Number(ENUMERATION_BITS), code.Call("int", (arg,)))
            if source.enumeration
            else arg
            for arg, source in zip(operands, call.op.sources, strict=True)
        ]
        keywords: dict[str, Expression] = {"lanes": Number(call.lanes)} if call.lanes else {}
        names = []
        for flag in sorted(entry.flags(call)):
            name, _, setting = flag.partition("=")
            if setting and _is_method(name):
                keywords[name] = Name(setting)
            else:
                names.append(flag)
        if names or entry.need_nnan(call):
            keywords["flags"] = self.flags(entry, call, names)
        args += [self.host("keyword", Name(name), each) for name, each in keywords.items()]
        return self.host("build", self.kind(call.op), self.size(entry.sizes[call.size]), *args)

    def has_licence(self, place: Place, name: str) -> Expression:
        return code.Call("_has_licence", (HOST, value(place), Symbol("Flag", name)))


def _has(method: str) -> Expression:
    return code.Call("hasattr", (HOST, Symbol("Method", method)))


def _is_method(modifier: str) -> bool:
    """`Backend` reads it with a method, and sets it with a keyword of `build`."""
    return modifier in (Backend.build.__kwdefaults__ or ()) and hasattr(Backend, modifier)
