"""Lowers a plan to calls of a `Backend`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from rewrite.emit.protocol import Backend
from rewrite.errors import error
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
        if isinstance(test, checks.HasFlag) and test.is_builtin and test.modifier:
            name, _, setting = test.name.partition("=")
            if _is_method(name):
                actual, unset = self.host(name, value(test.place)), test.modifier.values[0]
                return Binary("==" if setting else "!=", actual, Name(setting or unset))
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
        return _joined([*map(self._list, constant.parts)])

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
        values = [k for call, k in folding.constants.items() if not call.op.result.enumeration]
        fits = code.any_of(_has("vector"), code.all_of(*map(self.is_uniform, values)))
        if not folding.is_optional:
            return fits
        parts = [part for constant in folding.constants.values() for part in constant.parts]
        formulas = [*parts, *(t for t in checks.leaves(folding.test) if isinstance(t, Computes))]
        return code.all_of(
            _has("literal"),
            _has("constant") if any(part.constants for part in parts) else code.TRUE,
            _has("mode") if any(each.formula.modes for each in formulas) else code.TRUE,
            fits,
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
        always: list[Expression] = []
        sometimes: list[Expression] = []
        for flag, condition in self.flags(entry, call).items():
            name, _, setting = flag.partition("=")
            if setting and entry.form.ir.is_builtin and _is_method(name):
                keywords[name] = Name(setting)
            elif condition == code.TRUE:
                always.append(Symbol("Flag", flag))
            else:
                sometimes.append(code.Select(condition, Items((Symbol("Flag", flag),)), Items(())))
        if always or sometimes:
            keywords["flags"] = _joined([Items(tuple(always)), *sometimes])
        args += [self.host("keyword", Name(name), each) for name, each in keywords.items()]
        return self.host("build", self.kind(call.op), self.size(entry.sizes[call.size]), *args)

    def host_keeps_modifiers(self, entry: Entry) -> bool:
        return entry.form.ir.is_builtin

    def kind(self, kind: checks.Kind) -> Symbol:
        if kind and kind.name == "const":
            message = "a Python backend cannot tell the opcode `const` from a constant"
            raise error(message, kind.span, "give the opcode another name")
        return super().kind(kind)

    def has_licence(self, place: Place, name: str) -> Expression:
        return code.Call("_has_licence", (HOST, value(place), Symbol("Flag", name)))


def _joined(lists: Sequence[Expression]) -> Expression:
    return reduce(lambda a, b: Binary("+", a, b), lists)


def _has(method: str) -> Expression:
    return code.Call("hasattr", (HOST, Symbol("Method", method)))


def _is_method(modifier: str) -> bool:
    """`Backend` reads it with a method, and sets it with a keyword of `build`."""
    return modifier in (Backend.build.__kwdefaults__ or ()) and hasattr(Backend, modifier)
