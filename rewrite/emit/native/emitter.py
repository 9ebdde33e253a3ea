"""Lowers a plan to calls of a host that is a C++ class or a Rust trait.

Each host call that it makes is in `methods`, or else makes a value of a generated type:
`values`, `indices`, `type`, `immediate`, `no_flags`, `with_flag`, `found` and `found_far`.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from rewrite.emit.native.methods import FIXED, Method, type_name
from rewrite.emit.text import identifier, is_c_name
from rewrite.lang.guards import OptionIs
from rewrite.lang.layers import Enumeration
from rewrite.lang.terms import Call, Term, Type
from rewrite.match import checks, code
from rewrite.match.checks import ROOT, Computed, Computes, Kind, Place, Size, Test
from rewrite.match.code import HOST, Binary, Expression, HostCall, Items, Name, Number, Symbol
from rewrite.match.emitter import Emitter, type_of, value
from rewrite.match.plan import Entry, Load

CONSTANT = Symbol("Op", "")  # No opcode has this name.
_ROOT = value(ROOT)
_LANE = Name("i")


class NativeEmitter(Emitter):
    most_specialised = 1  # A branch on a size is mispredicted, and costs more than it saves.

    def __init__(self, vector_constants: bool) -> None:
        super().__init__()
        self.methods = dict(FIXED)
        self.enumerations: dict[str, Enumeration] = {}  # by `type_name`
        # For each entry of the current pass: the number of its first candidate among those of its
        # root, and whether the root has too many for one mask.
        self.slots: dict[int, tuple[int, bool]] = {}
        self._vector_constants = vector_constants
        self._helpers: dict[Hashable, str] = {}
        self._names: dict[Hashable, str] = {}

    def host(self, method: str, *args: Expression) -> Expression:
        """A constant's `lanes` are its one word, or with vector constants the value itself."""
        if method == "found":
            entry, order = args
            assert isinstance(entry, Number)
            first, is_far = self.slots[entry.value]
            slot = Number(first, "order")
            note = slot if isinstance(order, Number) else Binary("+", slot, order)
            return HostCall("found_far" if is_far else "found", (note,))
        match method, self._vector_constants:
            case ("constant", True) | ("lane", False):
                return args[0]
            case "equals", True:
                return code.Call(self._all_lanes_equal(), (HOST, *args))
            case "equals", False:
                return Binary("==", self.host("constant", args[0]), args[1])
            case "uniform", True:
                return self.host("equals", args[0], self.host("lane", args[0], Number(0)))
            case "uniform", False:
                return code.TRUE
        if method in FIXED:
            kinds = (kind for _, kind in FIXED[method].parameters)
            pairs = zip(args, kinds, strict=True)
            args = tuple(HostCall(k, a.items) if isinstance(a, Items) else a for a, k in pairs)
        return HostCall(method, args)

    def _call(self, meaning: Hashable, method: Method, *args: Expression) -> Expression:
        """Of a method that is named after something in the rules."""
        key = meaning, method.name, *(kind for _, kind in method.parameters), method.result
        if key not in self._names:
            name = identifier(method.name)
            while name in self.methods or not is_c_name(name):
                name += "_"
            self._names[key], self.methods[name] = name, method._replace(name=name)
        return HostCall(self._names[key], args)

    def _type_name(self, type_: Type) -> str:
        if not type_.enumeration:
            return "value"
        self.enumerations[name := type_name(type_.enumeration)] = type_.enumeration
        return name

    def _argument(self, type_: Type, operand: Expression) -> Expression:
        """An enumerated operand is a word until it reaches the host."""
        if not type_.enumeration:
            return operand
        if isinstance(operand, Number):
            return Symbol(self._type_name(type_), type_.enumeration.values[operand.value])
        return code.Cast(self._type_name(type_), operand)

    # Tests

    def kind(self, kind: Kind) -> Symbol:
        return Symbol("Op", kind.name) if kind else CONSTANT

    def load(self, step: Load) -> Expression:
        place, op = step.place, step.op
        if not op or not place.parent or place.swapped:
            return super().load(step)
        if place.step == "operand":
            index = sum(not source.enumeration for source in op.sources[: place.index])
            return self.host("operand", value(place.parent), Number(index))
        name, result = op.params[place.index], self._type_name(op.sources[place.index])
        doc = f"The operand `{name}` of `{op.instruction}`."
        method = Method(f"{op.instruction}_{name}", (("value", "value"),), result, doc)
        return code.Cast("word", self._call(op.instruction, method, value(place.parent)))

    def positive(self, test: Test) -> Expression:
        if not isinstance(test, OptionIs):
            return super().positive(test)
        name = test.option.name
        return self._call("option", Method(f"option_{name}", (), "bool", f"The option `{name}`."))

    def fact(self, test: checks.Fact) -> Expression:
        """An argument that the rule computes is no value of the host's, so it changes the name."""
        op, name = test.op, self.fact_name(test.op)
        parameters, args, tests = [], [], []
        for param, type_, arg in zip(op.params, op.sources, test.args, strict=True):
            kind = self._type_name(type_)
            if isinstance(arg, Place):
                operand: Expression = value(arg)
            else:
                operand = self.first_word(arg.parts[0])
                tests.append(self.is_uniform(arg))
                if not type_.enumeration:
                    operand = HostCall("immediate", (self.size(arg.bits), operand))
                    kind, name = "Immediate", f"{name}_with_{param}"
            parameters.append((param, kind))
            args.append(self._argument(type_, operand))
        doc = f"True only if this is known: {' '.join(op.text.split())}"
        method = Method(f"fact_{name}", tuple(parameters), "bool", doc)
        return code.all_of(*tests, self._call(self.fact_name(op), method, *args))

    def guard(self, test: Computes) -> Expression:
        if self._has_lanes(test):
            return super().guard(test)
        return Binary("!=", self.first_word(test), Number(0, "word"))

    def _has_lanes(self, part: Computes) -> bool:
        return self._vector_constants and "value" in map(type_of, part.constants)

    def _all_lanes_equal(self) -> str:
        if "equals" not in self._helpers:
            differs = Binary("!=", self.host("lane", Name("k"), _LANE), Name("word"))
            check = code.If(differs, [code.Return(code.FALSE)])
            loop = code.For("i", self.lane_count([Name("k")]), [check])
            body: code.Block = [loop, code.Return(code.TRUE)]
            parameters = ("host", "host"), ("k", "value"), ("word", "word")
            self._helpers["equals"] = self.define("equals", parameters, "bool", body)
        return self._helpers["equals"]

    # The replacement

    def _type(self, bits: Size, lanes: int, declared: Type) -> Expression:
        is_float = code.TRUE if declared.base == "float" else code.FALSE
        return HostCall("type", (self.size(bits), Number(lanes), is_float))

    def literal(self, word: Expression, term: Term, wanted: Type, bits: Size) -> Expression:
        return self.host("literal", _ROOT, self._type(bits, term.lanes, wanted), word)

    def constant(self, constant: Computed, term: Call, wanted: Type) -> Expression:
        first, *others = constant.parts
        if not others and self._has_lanes(first):
            type_ = self._type(constant.bits, term.lanes, wanted)
            return code.Call(self._fold(first), (*self.arguments(first), _ROOT, type_))
        new = self.literal(self.first_word(first), term, wanted, constant.bits)
        for lane, part in enumerate(others, 1):
            if part != first:
                new = self.bind(new)
                new = self.host("with_lane", new, Number(lane), self.first_word(part))
        return new

    def _fold(self, part: Computes) -> str:
        """A function that makes a constant lane by lane, so that no buffer is needed."""
        key = part.formula, *map(type_of, part.constants)
        if key not in self._helpers:
            parameters, body, count, word = self.each_lane(part)
            first, own, k = Name("first"), Name("word"), Name("k")
            change = code.Assign("k", self.host("with_lane", k, _LANE, own))
            step: code.Block = [
                code.Let("word", "word", word(_LANE)),
                code.If(Binary("!=", own, first), [change]),
            ]
            body += [
                code.Let("first", "word", word(Number(0))),
                code.Let("k", "value", self.host("literal", _ROOT, Name("of"), first), True),
                code.For("i", count, step),
                code.Return(k),
            ]
            parameters = [*parameters, (ROOT.name, "value"), ("of", "Type")]
            self._helpers[key] = self.define("fold", parameters, "value", body)
        return self._helpers[key]

    def build(self, entry: Entry, call: Call, operands: Sequence[Expression]) -> Expression:
        op, type_ = call.op, self._type(entry.sizes[call.size], call.lanes, call.op.result)
        flags = HostCall("no_flags", ())
        for name, condition in self.flags(entry, call).items():
            flags = HostCall("with_flag", (flags, Symbol("Flag", name), condition))
        if not any(source.enumeration for source in op.sources):
            return self.host("build", _ROOT, self.kind(op), type_, flags, Items(tuple(operands)))
        own = zip(op.params, map(self._type_name, op.sources), strict=True)
        parameters = ("root", "value"), ("of", "Type"), ("flags", "Flags"), *own
        method = Method(f"build_{op.name}", parameters, "value", f"A new `{op.name}`.", True)
        args = map(self._argument, op.sources, operands)
        return self._call(op.name, method, _ROOT, type_, flags, *args)

    def swizzle(self, source: Expression, lanes: Sequence[int]) -> Expression:
        return self.host("build_swizzle", _ROOT, source, Items(tuple(map(Number, lanes))))

    def result(self, entry: Entry, call: Call, sibling: Expression) -> Expression:
        type_ = self._type(entry.sizes[call.size], call.lanes, call.op.result)
        return self.host("result", sibling, self.kind(call.op), type_)
