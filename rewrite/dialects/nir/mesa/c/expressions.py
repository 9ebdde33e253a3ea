"""Evaluates C's expressions on symbolic values. Where a test is open, both sides run."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from rewrite.core.graph import Node
from rewrite.dialects.nir.mesa.c import memory as m
from rewrite.dialects.nir.mesa.c.arithmetic import COMPARISONS, Arithmetic, common, promoted
from rewrite.dialects.nir.mesa.c.memory import Address, Cell, Either, Object, Pointer, Value
from rewrite.dialects.nir.mesa.c.syntax import INT, LONG, Field, Syntax, Type, Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms

_PLACES = ("variable", "global", "member", "index", "literal", "string")
_MOST_ELEMENTS = 256  # of an array that an open index picks from


def number(value: Value) -> Node:
    if not isinstance(value, Node):
        raise Unreadable("it uses a pointer as a number")
    return value


def pointer(value: Value) -> Pointer:
    if not isinstance(value, Pointer):
        raise Unreadable("it uses a number as a pointer")
    return value


class Expressions(Arithmetic):
    def __init__(self, graph: Terms) -> None:
        super().__init__(graph)
        self.memory: m.Memory = {}
        self.variables: dict[object, Address] = {}  # of the function that is running
        self._unknowns = itertools.count()
        self.globals: dict[str, Address] = {}
        # For an array, its stride and an input: the element that the input picks, whichever it is.
        self.picks: dict[tuple[Pointer, int, Node], Address] = {}

    # Memory

    def new(self, bits: int, given: str = "") -> Address:
        made = Object(bits, given)
        self.memory = {**self.memory, made: {}}
        return Address(made)

    def _object(self, at: Address, bits: int) -> Object | None:
        """None, and undefined behaviour, if the access is out of bounds."""
        found = at.object
        if found and found in self.memory and 0 <= at.offset <= found.bits - bits:
            return found
        if found and (found.given or found not in self.memory):
            raise Unreadable(f"it reads around {found.given or 'an object that is gone'}")
        self.undefined_if(self.graph.true)
        return None

    def load(self, at: Pointer, type_: Type, bits: int = 0) -> Value:
        """`bits` is the width of a bit-field."""
        if isinstance(at, Either):
            then, otherwise = at.then, at.otherwise
            return self.either(
                at.condition,
                lambda: self.load(then, type_, bits),
                lambda: self.load(otherwise, type_, bits),
            )
        bits = bits or type_.bits
        found = self._object(at, bits)
        cells = m.window(self.graph, self.memory[found], at.offset, bits) if found else {}
        is_partial = sum(cell.bits for cell in cells.values()) < bits
        if type_.is_aggregate:
            if found and found.given and is_partial:  # What is unknown stays so in a copy.
                unknown = self.graph.input(f"unknown {next(self._unknowns)}", bits)
                whole = {0: Cell(bits, unknown, self.graph.false)}
                for offset, cell in cells.items():
                    whole = m.overwritten(self.graph, whole, offset, cell.bits, {0: cell})
                return whole
            return cells
        if found and found.given and is_partial:
            raise Unreadable(f"it reads more of {found.given} than has a model")
        _, value, unset = m.joined(self.graph, cells, bits)
        self.undefined_if(unset)
        if type_.kind == "pointer":
            return m.NULL if value is self.graph.const(0, bits) else pointer(value)
        return self.graph.resized(number(value), type_.bits, type_.signed)

    def store(self, at: Pointer, value: Value, bits: int) -> None:
        if isinstance(at, Either):
            then, otherwise = at.then, at.otherwise
            self.either(
                at.condition,
                lambda: self.store(then, value, bits),
                lambda: self.store(otherwise, value, bits),
            )
        elif found := self._object(at, bits):
            if value is None or not bits:
                raise Unreadable("it stores a value of no known size")
            if not isinstance(value, dict):
                kept = self.graph.resized(value, bits) if isinstance(value, Node) else value
                value = {0: Cell(bits, kept, self.graph.false)}
            cells = m.overwritten(self.graph, self.memory[found], at.offset, bits, value)
            self.memory = {**self.memory, found: cells}

    def either(
        self, condition: Node, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        graph, path, before = self.graph, self.path, self.memory
        if condition.op == "const":
            return then() if condition.value else otherwise()
        self.path = graph.all(path, condition)
        first, after = then(), self.memory
        self.path, self.memory = graph.all(path, graph.negate(condition)), before
        second = otherwise()
        self.path, self.memory = path, m.select_memory(graph, condition, after, self.memory)
        return m.select(graph, condition, first, second)

    def initialise(self, at: Pointer, type_: Type, source: Syntax, bits: int = 0) -> None:
        if source.kind != "list":
            self.store(at, self.converted(source, type_), bits or type_.bits)
            return
        self.store(at, self.zeros(type_.bits), type_.bits)
        fields = type_.fields or (Field("", type_, 0, bits),)
        if type_.element:
            offsets = range(0, type_.bits, type_.stride)
            fields = tuple(Field("", type_.element, offset, 0) for offset in offsets)
        index = 0
        for part in source.parts:
            if part.kind == "designated":
                index = next((i for i, f in enumerate(fields) if f.name == part.detail), -1)
                part = part.parts[0]
            elif index and type_.kind == "union":
                index = -1
            if not 0 <= index < len(fields) or (type_.fields and not fields[index].name):
                raise Unreadable("it has an initialiser that is not plain")
            _, inner, offset, width = fields[index]
            self.initialise(m.moved(at, offset), inner, part, width)
            index += 1

    def zeros(self, bits: int) -> m.Cells:
        sizes = {offset: min(64, bits - offset) for offset in range(0, bits, 64)}
        return {at: Cell(n, self.graph.const(0, n), self.graph.false) for at, n in sizes.items()}

    # Places

    def place(self, expr: Syntax) -> Pointer:
        if expr.kind == "variable":
            if expr.detail not in self.variables:
                raise Unreadable("it jumps past a declaration")
            return self.variables[expr.detail]
        if expr.kind == "global":
            if expr.detail not in self.globals:
                raise Unreadable(f"it reads the variable `{expr.detail}`")
            return self.globals[expr.detail]
        if expr.kind == "member":
            return m.moved(self.place(expr.parts[0]), expr.detail.offset)
        if expr.kind == "index":
            base, index = sorted(expr.parts, key=lambda part: part.type.kind != "pointer")
            return self._offset(base, self.value(base), self.converted(index, LONG), inside=True)
        made = self.new(expr.type.bits, "a string" * (expr.kind == "string"))
        if expr.kind != "string":
            self.initialise(made, expr.type, expr.parts[0] if expr.kind == "literal" else expr)
        return made

    def _offset(self, base: Syntax, start: Value, index: Value, inside: bool = False) -> Pointer:
        """With `inside`, the element must exist, so it is not the one past the end."""
        graph, start, index = self.graph, pointer(start), number(index)
        stride = base.type.stride if base.type.kind == "pointer" else 8
        if not stride:
            raise Unreadable("it steps over a type of no known size")
        plain = index.args[0] if index.op in ("u2u", "i2i") else index
        if picked := self.picks.get((start, stride, plain)):
            return picked
        array = base.parts[0].type if base.kind == "cast" else base.type
        count = array.bits // stride if array.kind == "array" else 0
        if index.op == "const":
            steps = index.value - (index.value >> 63 << 64)
            if count and not 0 <= steps < count + (not inside):
                self.undefined_if(graph.true)
            return m.moved(start, steps * stride)
        if not count or count > _MOST_ELEMENTS:
            raise Unreadable("it has an index that is not constant, and no short array")
        self.undefined_if(graph.apply("ult", 1, graph.const(count - 1, 64), index))
        return self._element(start, index, stride, range(count))

    def _element(self, start: Pointer, index: Node, stride: int, among: range) -> Pointer:
        if len(among) == 1:
            return m.moved(start, among[0] * stride)
        low, high = among[: len(among) // 2], among[len(among) // 2 :]
        is_low = self.graph.apply("ult", 1, index, self.graph.const(high[0], 64))
        return Either(is_low, *(self._element(start, index, stride, half) for half in (low, high)))

    # Values

    def value(self, expr: Syntax) -> Value:
        if expr.kind in _PLACES:
            if expr.type.kind == "array":
                return self.place(expr)
            return self.load(self.place(expr), expr.type, _width(expr))
        evaluate: Callable[[Syntax], Value] | None = getattr(self, f"_{expr.kind}", None)
        if evaluate is None:
            raise Unreadable(f"it has a `{expr.kind}` where a value is expected")
        return evaluate(expr)

    def converted(self, expr: Syntax, target: Type) -> Value:
        value, source = self.value(expr), expr.type
        if target.kind == "void":
            return None
        if target.is_aggregate:
            if source != target or not isinstance(value, dict):
                raise Unreadable("it has an initialiser that is not plain")
            return value
        if isinstance(value, Pointer) and target.kind == "bool":
            return self.graph.resized(self._truth(value, source), target.bits)
        if isinstance(value, Pointer) and (target.kind, target.bits) == ("int", 64):
            return value  # `container_of` steps back in a `uintptr_t`.
        if target.kind == "pointer":
            is_zero = isinstance(value, Node) and value.op == "const" and not value.value
            return m.NULL if is_zero else pointer(value)
        return self.convert(number(value), source, target)

    def test(self, expr: Syntax) -> Node:
        return self._truth(self.value(expr), expr.type)

    def _truth(self, value: Value, type_: Type) -> Node:
        if isinstance(value, Pointer):
            return self.graph.negate(self._same(value, m.NULL))
        return self.is_nonzero(number(value), type_)

    def _same(self, a: Pointer, b: Pointer) -> Node:
        a, b = (b, a) if isinstance(b, Either) else (a, b)
        if isinstance(a, Either):
            return self.graph.select(a.condition, self._same(a.then, b), self._same(a.otherwise, b))
        return self.graph.const(a == b, 1)

    def _unreadable(self, expr: Syntax) -> Value:
        raise Unreadable(expr.detail)

    def _number(self, expr: Syntax) -> Value:
        return self.number(expr.detail, expr.type)

    def _cast(self, expr: Syntax) -> Value:
        return self.converted(expr.parts[0], expr.type)

    def _conditional(self, expr: Syntax) -> Value:
        condition, a, b = expr.parts
        return self.either(
            self.test(condition),
            lambda: self.converted(a, expr.type),
            lambda: self.converted(b, expr.type),
        )

    def _unary(self, expr: Syntax) -> Value:
        (operand,), symbol, graph = expr.parts, expr.detail, self.graph
        if symbol == "&":
            return self.place(operand)
        if symbol == "!":
            return graph.resized(graph.negate(self.test(operand)), INT.bits)
        if symbol[-2:] in ("++", "--"):
            old, new = self._update(operand, symbol[-1], Syntax("number", INT, detail=1))
            return old if symbol[0] == "x" else new
        value = self.converted(operand, expr.type)
        if symbol == "-":
            return self.negated(number(value), expr.type)
        if symbol == "~":
            return graph.apply("inot", expr.type.bits, number(value))
        if symbol != "+":
            raise Unreadable("it has an operator on complex numbers")
        return value

    def _binary(self, expr: Syntax) -> Value:
        (left, right), symbol, graph = expr.parts, expr.detail, self.graph
        if symbol == ",":
            self.value(left)
            return self.value(right)
        if symbol in ("&&", "||"):
            arms = [lambda: self.test(right), lambda: graph.const(symbol == "||", 1)]
            truth = self.either(self.test(left), *(arms if symbol == "&&" else arms[::-1]))
            return graph.resized(number(truth), INT.bits)
        return self._operate(symbol, left, self.value(left), right)[0]

    def _operate(self, symbol: str, left: Syntax, a: Value, right: Syntax) -> tuple[Value, Type]:
        graph = self.graph
        if isinstance(a, Pointer) and symbol in ("==", "!="):
            same = self._same(a, pointer(self.converted(right, left.type)))
            return graph.resized(same if symbol == "==" else graph.negate(same), INT.bits), INT
        if isinstance(a, Pointer) and symbol in ("+", "-"):
            steps = number(self.converted(right, LONG))
            steps = self.negated(steps, LONG) if symbol == "-" else steps
            return self._offset(left, a, steps), left.type
        is_shift = symbol in ("<<", ">>")
        type_ = promoted(left.type) if is_shift else common(left.type, right.type)
        a = self.convert(number(a), left.type, type_)
        b = number(self.converted(right, promoted(right.type) if is_shift else type_))
        if symbol in COMPARISONS:
            return graph.resized(self.compare(symbol, a, b, type_), INT.bits), INT
        return self.binary(symbol, a, b, type_), type_

    def _assign(self, expr: Syntax) -> Value:
        target, source = expr.parts
        if expr.detail != "=":
            return self._update(target, expr.detail[:-1], source)[1]
        value, at = self.converted(source, target.type), self.place(target)
        self.store(at, value, _width(target))
        return self.load(at, target.type, _width(target))

    def _update(self, target: Syntax, symbol: str, source: Syntax) -> tuple[Value, Value]:
        """The value before and after."""
        at, bits = self.place(target), _width(target)
        if bits != target.type.bits:
            raise Unreadable("it updates a bit-field")
        old = self.load(at, target.type)
        new, type_ = self._operate(symbol, target, old, source)
        new = self.convert(new, type_, target.type) if isinstance(new, Node) else new
        self.store(at, new, bits)
        return old, new


def _width(place: Syntax) -> int:
    return int(place.detail.bits if place.kind == "member" else place.type.bits)
