"""The terms of one rule or definition while they are typed, with their size classes and errors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum

from rewrite.errors import Diagnostic, InputError, Span
from rewrite.lang import limits
from rewrite.lang import syntax as s
from rewrite.lang.layers import Enumeration, Layer
from rewrite.lang.rules import Scope
from rewrite.lang.sizes import SizeClasses, sizes_text
from rewrite.lang.terms import (
    ALL_SIZES,
    ANY_SIZE,
    INT_SIZES,
    Call,
    Literal,
    Op,
    Ref,
    Term,
    Type,
    variables_in,
    walk,
)

ONE_BIT = frozenset({1})


class Part(Enum):
    PATTERN = "pattern"
    REPLACEMENT = "replacement"
    GUARD = "guard"
    BODY = "definition"


class TermBuilder(ABC):
    """Errors are collected, so that one run reports them all."""

    def __init__(self, scope: Scope, layer: Layer, every_size: bool) -> None:
        self.scope = scope
        self.layer = layer
        self.every_size = every_size  # A free size is any that is possible, not only a usual one.
        self.part = Part.PATTERN
        self.classes = SizeClasses(ALL_SIZES if layer.is_builtin else ANY_SIZE)
        self.problems: list[Diagnostic] = []
        self.terms: list[Term] = []
        self.variables: dict[str, int] = {}  # the size class of each
        self.constants: set[str] = set()
        self.floats: set[str] = set()  # the variables that are read as floats
        self.enumerated: dict[str, Enumeration] = {}  # by variable
        self.named: dict[str, Call] = {}
        self.lane_by_lane = True
        self.in_arithmetic = False  # Under an infix operator, `-a` and `|a|` are no modifiers.

    @abstractmethod
    def term(self, expr: s.Expr, reads_float: bool = False) -> Term: ...

    @property
    def in_rule(self) -> bool:
        return self.part in (Part.PATTERN, Part.REPLACEMENT)

    def find(self, name: str) -> Op | None:
        return self.scope.find(name, self.layer, self.in_rule)

    def is_constant(self, term: Term) -> bool:
        """A matcher knows its value."""
        has_result = any(isinstance(each, Ref) for each in walk(term))
        return not has_result and variables_in(term) <= self.constants

    def complain(self, message: str, span: Span, hint: str = "") -> None:
        self.problems.append(Diagnostic(message, span, hint))
        if len(self.problems) > limits.ERRORS:
            self.raise_problems()

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(*self.problems)

    def require(
        self, term: Term, sizes: frozenset[int], by: str, usual: frozenset[int] = ANY_SIZE
    ) -> None:
        if not self.classes.limit(term.size, sizes, usual):
            self._conflict(term, sizes, by)

    def unify(self, term: Term, size: int, by: str) -> None:
        if not self.classes.join(size, term.size):
            self._conflict(term, self.classes.possible(size), by)

    def _conflict(self, term: Term, wanted: frozenset[int], by: str) -> None:
        has = sizes_text(self.classes.possible(term.size))
        message = f"size conflict: this has {has}, but {by} needs {sizes_text(wanted)}"
        self.complain(
            message, term.span, "convert it (`u2u32`, `f2f32`, `b2i32`), or change a size"
        )

    def call(self, op: Op, args: list[Term], span: Span) -> Call:
        groups: dict[int, int] = {}
        for arg, source in zip(args, op.sources, strict=True):
            by = f"`{op.name}`"
            if source.lanes:
                self.lane_by_lane = False
            if len(source.sizes) > 1 and source.group in groups:
                self.unify(arg, groups[source.group], by)
            else:
                self.require(arg, self._sizes(op, source), by, self._usual_sizes(op, source))
                if len(source.sizes) > 1:
                    groups[source.group] = arg.size
        result = op.result
        if len(result.sizes) > 1 and result.group in groups:
            size = groups[result.group]
        else:
            usual = ANY_SIZE if result.base == "bool" else self._usual_sizes(op, result)
            size = self.classes.new(self._sizes(op, result), usual)
        if result.lanes:
            self.lane_by_lane = False
        call = Call(op, tuple(args), size, 0, span)
        if self.in_rule and op.is_builtin and op.name[-1].isdigit():
            # `u2u32` and `u2u` at 32 bits are one instruction, so matchers must see one opcode.
            inner = op.body and op.body.term
            if isinstance(inner, Call) and inner.op.sized_name(result.bits) == op.name:
                call.op, call.spelled = inner.op, op.name
        self.terms.append(call)
        return call

    def _sizes(self, op: Op, type_: Type) -> frozenset[int]:
        """A built-in opcode on integers of any size takes those of a user's layer too."""
        return self.classes.universe if op.is_builtin and type_.sizes == ALL_SIZES else type_.sizes

    def _usual_sizes(self, op: Op, type_: Type) -> frozenset[int]:
        if not self.layer.is_builtin:
            return ANY_SIZE
        if not self.every_size:
            boolean = "boolean" in op.attributes
            return ONE_BIT if type_.base == "bool" else ALL_SIZES if boolean else INT_SIZES
        # An unsized conversion does not match one with a 1-bit result, such as `b2i1`.
        converted = type_ is op.result and "convert" in op.attributes
        return INT_SIZES if converted and self.part is Part.PATTERN else ALL_SIZES

    def keep(self, term: Term) -> Term:
        self.terms.append(term)
        return term

    def stand_in(self, span: Span) -> Term:
        """Stands in for a term that has been reported."""
        return Literal(0, "", self.classes.new(), 0, span)
