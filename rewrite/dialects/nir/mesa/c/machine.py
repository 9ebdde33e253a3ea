"""Runs C's statements and calls on symbolic values. Loops are unrolled, and calls inlined."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from rewrite.core.graph import Node
from rewrite.dialects.nir.mesa.c import memory as m
from rewrite.dialects.nir.mesa.c.expressions import Expressions, number
from rewrite.dialects.nir.mesa.c.memory import Value
from rewrite.dialects.nir.mesa.c.syntax import Function, Syntax, Type, Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms, satisfy

# Stands in for a function. It is given the arguments and the type of the result.
Model = Callable[["Machine", Sequence[Value], Type], Value]
Models = Callable[[str, Function | None], Model | None]  # by its name and its C, if it has any

_MOST_STATEMENTS = 20_000
_MOST_CALLS = 24  # within each other
_OPEN_TURNS = (33, 65, 129)  # after which the solver is asked whether a loop can go on
_SECONDS = 10.0
_ON, _RESULT = "on", "result"


class Exit(NamedTuple):
    condition: Node  # given that the statement began
    memory: m.Memory


Exits = dict[str, Exit]  # by the way out: `_ON`, break, continue or return


class Machine(Expressions):
    def __init__(self, graph: Terms, models: Models) -> None:
        super().__init__(graph)
        self._models = models
        self._running: list[Function] = []
        self._count = 0

    def call(self, function: Function, args: Sequence[Value]) -> Value:
        if len(self._running) == _MOST_CALLS:
            raise Unreadable(f"`{function.name}` recurses too deeply")
        if len(args) != len(function.params):
            raise Unreadable(f"`{function.name}` does not take {len(args)} arguments")
        outer, before, path = self.variables, self.memory, self.path
        self.variables = {_RESULT: self.new(function.result.bits)}
        for param, value in zip(function.params, args, strict=True):
            self.variables[param.detail] = self.new(param.type.bits)
            self.store(self.variables[param.detail], value, param.type.bits)
        self._running.append(function)
        self.memory = self._as_on(self._run(function.body), "return")[_ON].memory
        self._running.pop()
        self.path, result = path, None
        if function.result.kind != "void":
            result = self.load(self.variables[_RESULT], function.result)
        self.variables, self.memory = outer, {key: self.memory[key] for key in before}
        return result

    def _call(self, expr: Syntax) -> Value:
        name, find = expr.detail
        args = [self.value(part) for part in expr.parts]
        function = find(name)
        if model := self._models(name, function):
            return model(self, args, expr.type)
        if function is None:
            raise Unreadable(f"it calls `{name}`, which has no model")
        return self.call(function, args)

    def _statements(self, expr: Syntax) -> Value:
        """GNU's `({ ... })`."""
        parts = expr.parts[0].parts
        is_void = expr.type.kind == "void"
        exits = self._sequence(self._each(parts if is_void else parts[:-1]))
        if exits.keys() != {_ON}:
            raise Unreadable("it jumps out of an expression")
        self.memory = exits[_ON].memory
        return None if is_void else self.converted(parts[-1], expr.type)

    def _run(self, statement: Syntax) -> Exits:
        self._count += 1
        if self._count > _MOST_STATEMENTS:
            raise Unreadable(f"it runs for more than {_MOST_STATEMENTS} statements")
        kind, parts = statement.kind, statement.parts
        if kind == "block":
            return self._sequence(self._each(parts))
        if kind == "if":
            return self._fork(self.test(parts[0]), parts[1:2], parts[2:])
        if kind == "switch":
            return self._as_on(self._switch(*parts), "break")
        if kind == "loop":
            return self._as_on(self._sequence(self._turns(statement)), "break")
        if kind == "declare":
            at = self.variables[parts[0].detail] = self.new(parts[0].type.bits)
            if parts[1:]:
                self.initialise(at, parts[0].type, parts[1])
        elif kind == "return" and parts:
            result = self._running[-1].result
            if (value := self.converted(parts[0], result)) is not None:
                self.store(self.variables[_RESULT], value, result.bits)
        elif kind not in ("break", "continue", "return"):
            self.value(statement)
        return self._here(kind if kind in ("break", "continue", "return") else _ON)

    def _here(self, way: str) -> Exits:
        return {way: Exit(self.graph.true, self.memory)}

    def _each(self, statements: Iterable[Syntax]) -> Iterator[Exits]:
        return map(self._run, statements)

    def _sequence(self, steps: Iterator[Exits]) -> Exits:
        """Each step runs where the one before it went on."""
        path, left = self.path, []
        rest = None
        for exits in steps:
            if _ON not in exits:
                rest = exits
                break
            condition, self.memory = exits.pop(_ON)
            if exits:
                left.append((condition, exits))
                self.path = self.graph.all(self.path, condition)
        rest = rest or self._here(_ON)
        # From the last backwards, so that early exits become one chain of selects.
        for condition, exits in reversed(left):
            rest = self._merged(condition, rest, exits)
        self.path = path
        return rest

    def _fork(self, condition: Node, then: Sequence[Syntax], otherwise: Sequence[Syntax]) -> Exits:
        return self._branch(
            condition,
            lambda: self._sequence(self._each(then)),
            lambda: self._sequence(self._each(otherwise)),
        )

    def _branch(
        self, condition: Node, then: Callable[[], Exits], otherwise: Callable[[], Exits]
    ) -> Exits:
        graph, path, before = self.graph, self.path, self.memory
        if condition.op == "const":
            return then() if condition.value else otherwise()
        self.path = graph.all(path, condition)
        first = then()
        self.path, self.memory = graph.all(path, graph.negate(condition)), before
        second = otherwise()
        self.path = path
        return self._merged(condition, first, second)

    def _merged(self, condition: Node, a: Exits, b: Exits) -> Exits:
        graph, exits = self.graph, a | b
        for way, some in exits.items():
            x, y = (each.get(way, Exit(graph.false, some.memory)) for each in (a, b))
            taken = graph.select(condition, x.condition, y.condition) if len(exits) > 1 else None
            exits[way] = Exit(
                taken or graph.true, m.select_memory(graph, condition, x.memory, y.memory)
            )
        return exits

    def _as_on(self, exits: Exits, way: str) -> Exits:
        """Where a jump of this kind lands."""
        if jump := exits.pop(way, None):
            condition, memory = jump
            if on := exits.get(_ON):
                memory = m.select_memory(self.graph, condition, memory, on.memory)
                condition = self.graph.any(condition, on.condition)
            exits[_ON] = Exit(condition if exits.keys() - {_ON} else self.graph.true, memory)
        return exits

    def _switch(self, subject: Syntax, body: Syntax) -> Exits:
        value = number(self.value(subject))
        statements: list[Syntax] = []
        cases: list[tuple[Node, int]] = []
        default = None
        for statement in body.parts if body.kind == "block" else (body,):
            while statement.kind in ("case", "default"):
                *labels, statement = statement.parts
                if len(labels) > 1:
                    raise Unreadable("it has a range of cases")
                if labels:
                    label = number(self.converted(labels[0], subject.type))
                    cases.append((self.graph.equals(value, label.value), len(statements)))
                else:
                    default = len(statements)
            if _has_label(statement):
                raise Unreadable("it has a `case` inside another statement")
            statements.append(statement)
        cases = [case for case in cases if case[0] is not self.graph.false]

        def start_at(index: int | None) -> Exits:
            return self._sequence(self._each(() if index is None else statements[index:]))

        def pick(among: list[tuple[Node, int]]) -> Exits:
            if not among:
                return start_at(default)
            return self._branch(among[0][0], lambda: start_at(among[0][1]), lambda: pick(among[1:]))

        return pick(cases)

    def _turns(self, loop: Syntax) -> Iterator[Exits]:
        """Every turn that can be reached. The last one breaks."""
        (start, test, step, body), skips_test = loop.parts, loop.detail
        yield self._run(start)
        open_turns = 0
        while True:
            path = self.path
            if not skips_test:
                yield self._fork(self.test(test), (), (Syntax("break"),))
            skips_test = False
            yield self._as_on(self._run(body), "continue")
            yield self._run(step)
            open_turns += self.path is not path
            if self.path is not path and open_turns in _OPEN_TURNS:
                if satisfy(self.path, _SECONDS).unsat:
                    yield self._here("break")
                if open_turns == _OPEN_TURNS[-1]:
                    raise Unreadable(f"a loop in it may run more than {open_turns - 1} times")


def _has_label(statement: Syntax) -> bool:
    if statement.kind in ("case", "default"):
        return True
    return statement.kind != "switch" and any(map(_has_label, statement.parts))
