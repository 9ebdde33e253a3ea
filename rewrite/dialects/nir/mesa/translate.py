"""One of Mesa's `(search, replace, condition)` tuples, as a rule that matches the same."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from rewrite.dialects.nir.mesa.conditions import join
from rewrite.dialects.nir.mesa.predicates import Operand, instruction_guard, variable_guard
from rewrite.dialects.nir.mesa.releases import NEWEST, Meaning, definitions
from rewrite.dialects.nir.mesa.vocabulary import Known, Vocabulary
from rewrite.errors import Span, error
from rewrite.lang import limits
from rewrite.lang.rules import HelperUse
from rewrite.lang.syntax import (
    Apply,
    Attribute,
    Expr,
    Member,
    Name,
    Named,
    Number,
    Operator,
    RuleDecl,
)
from rewrite.lang.terms import LANE_NAMES

_TAIL = r"(?:\(([^)]+)\))?(?:\.([a-pw-z]+))?"
_HEAD = re.compile(rf"(~?)(!?)([A-Za-z_]\w*)(?:@(\d+))?{_TAIL}", re.ASCII)
_VARIABLE = re.compile(rf"(#?)([A-Za-z]+)(?:@(int|uint|bool|float)?(\d+)?)?{_TAIL}")
_LANES = str.maketrans("abcd", "xyzw")
_VALUE_LICENCES = ("nsz", "nnan", "ninf")
_KEPT = {
    "preserve_sz": ("preserve_sz",),
    "preserve_nan_inf": ("preserve_inf", "preserve_nan"),
    "preserve_nan_inf_sz": ("preserve_sz", "preserve_inf", "preserve_nan"),
}
NOT_PREDICATES = {*_VALUE_LICENCES, *_KEPT, "contract", "many-comm-expr"}
# Words of the rule language that Mesa would take as variables.
_RESERVED = re.compile(
    "and|as|contract|false|ftz|gfx|if|in|inexact|inf|nan|ninf|nnan|not|nsz|or"
    "|rtz|true|alias|fact|for|layer|literals|modes|op|option|pass|pred|use"
)


class Head(NamedTuple):
    """The first item of a term: `~fadd@32(nsz,is_used_once).x`."""

    opcode: str
    inexact: bool
    exact: bool
    bits: int
    conditions: tuple[str, ...]
    swizzle: str


class Variable(NamedTuple):
    """`#a@32(is_odd)` or `a.xy`."""

    name: str
    const: bool
    type: str
    bits: int
    predicate: str
    swizzle: str


@cache
def read_head(text: str) -> Head | None:
    if not (found := _HEAD.fullmatch(text)):
        return None
    inexact, exact, opcode, bits, listed, swizzle = found.groups("")
    conditions = tuple(filter(None, map(str.strip, listed.split(","))))
    lanes = swizzle.translate(_LANES)
    return Head(opcode, bool(inexact), bool(exact), int(bits or 0), conditions, lanes)


@cache
def read_variable(text: str) -> Variable | None:
    if not (found := _VARIABLE.fullmatch(text)):
        return None
    const, name, base, bits, predicate, swizzle = found.groups("")
    name += "_" if _RESERVED.fullmatch(name) else ""
    size = int(bits or base == "bool")
    return Variable(name, bool(const), base, size, predicate.strip(), swizzle.translate(_LANES))


class Translation:
    """Translates one rule. Every term gets the span of the whole tuple, and errors get none."""

    def __init__(self, vocabulary: Vocabulary, span: Span) -> None:
        self._vocabulary = vocabulary
        self._reading = vocabulary.search
        self._span = span
        self._guards: list[Expr] = []
        self._search: Any = ()
        self._seen: set[str] = set()
        self._fresh = 0
        self._inexact = False
        self._path: list[int] = []  # to the term of the pattern that is being read
        self.helpers: list[HelperUse] = []

    def rule(self, search: Any, replace: Any, condition: Expr) -> RuleDecl:
        if not isinstance(search, tuple | list):
            raise error("a rule's pattern must be a tuple, such as ('iadd', 'a', 0)")
        # Before Mesa 26, one `~` anywhere asks that no matched instruction be exact.
        self._inexact = not self._reading.inexact_is_local and _has_tilde(search)
        self._search = search
        pattern = self._instruction(search, 0, 0, 1)
        replacement = self._replacement(replace, False, 0, 1)
        if not (isinstance(condition, Number) and condition.text == "true"):
            self._guards.append(condition)
        guard = join("and", [*dict.fromkeys(self._guards)], self._span) if self._guards else None
        return RuleDecl("", pattern, replacement, guard, False, self._span)

    def _open(self, term: Any, depth: int) -> tuple[Head, Known]:
        if depth >= limits.NESTING:
            raise error(f"this is nested more than {limits.NESTING} deep, which is the limit")
        head = read_head(term[0]) if term and isinstance(term[0], str) else None
        if head is None:
            raise error(f"cannot read the opcode of {term!r:.80}")
        known = self._vocabulary.opcode(head.opcode, len(term) - 1)
        if len(term) - 1 != (count := len(known.op.sources)):
            message = f"`{head.opcode}` takes {count} operands, not {len(term) - 1}"
            raise error(message)
        return head, known

    def _instruction(self, term: Any, bits: int, lanes: int, depth: int) -> Expr:
        """`lanes` is how many of its lanes are read; 0 is as many as the root has."""
        span = self._span
        head, (opcode, op, sizes) = self._open(term, depth)
        flags = ["inexact"] if head.inexact or self._inexact else []
        self._inexact = False
        types = self._vocabulary.types(head.opcode, op)
        if head.conditions:
            # Only float instructions carry flags, so on others Mesa's test always passes.
            is_float = op.is_float and any(each.base == "float" for each in types)
            tested = ("contract", *_VALUE_LICENCES) if is_float else ("contract",)
            flags += [flag for flag in tested if flag in head.conditions]
        name = ""

        def this() -> Name:
            nonlocal name
            name = name or self._fresh_name("m")
            return Name(name, span)

        args: list[Expr] = []
        for source, kind, size in zip(term[1:], types, sizes, strict=False):
            read = kind.lanes or lanes
            self._path.append(len(args))
            if isinstance(source, tuple | list):
                args.append(self._instruction(source, size, read, depth + 1))
            elif isinstance(source, str):
                args.append(self._operand(source, size, read, Operand(kind, this)))
            elif type(source) is float and source == 0 and not self._reading.zero_has_sign:
                args.append(self._either_zero(size))
            else:
                args.append(self._literal(source, kind.base == "float", size))
            self._path.pop()
        for condition in head.conditions:
            if condition not in NOT_PREDICATES:
                self._ask(condition, instruction_guard(self._vocabulary, condition, this()))
        # The recorder makes a list of `ignore_exact(...)`. It may be exact, and so have no licence.
        is_old = not self._reading.inexact_is_local
        if is_old and isinstance(term, list) and _has_tilde(self._search):
            test = self._vocabulary.unknown_helper("ignore_exact_with_tilde", Meaning())
            self._guards.append(Apply(test.name, (this(),), span))
        attributes = tuple(Attribute(flag, "", span) for flag in flags)
        size = head.bits or sizes[-1] or bits
        expr: Expr = Apply(opcode, tuple(args), span, size, attributes)
        if name:
            expr = Named(expr, name, span)
        swizzle = _heeded(head.swizzle, self._reading.pattern_lanes)
        return Member(expr, swizzle, span) if swizzle else expr

    def _operand(self, text: str, bits: int, lanes: int, operand: Operand) -> Expr:
        """Mesa ignores a swizzle on a variable of the pattern."""
        variable = self._read_variable(text)
        name = variable.name
        if name in self._seen and not self._reading.tests_every_occurrence:
            return Name(name, self._span, False, variable.bits or bits)
        self._seen.add(name)
        const = variable.const
        for predicate in (variable.type and f"is_typed_{variable.type}", variable.predicate):
            if predicate:
                # It sees only the lanes that are read here, though the variable may have more.
                partly = lanes and {*self._lanes_read(name, self._search, 0, 1)} != {lanes}
                here = operand._replace(swizzle=LANE_NAMES[:lanes] if partly else "")
                value = Name(name, self._span, variable.const)
                guard, on_constant = variable_guard(self._vocabulary, predicate, value, here)
                self._ask(predicate, guard, on_instruction=False)
                const |= on_constant
        return Name(name, self._span, const, variable.bits or bits)

    def _ask(self, helper: str, guard: Expr, on_instruction: bool = True) -> None:
        self._guards.append(guard)
        vocabulary = self._vocabulary
        names = frozenset(name for name in _applied(guard) if name in vocabulary.scope.ops)
        if names:  # The others are questions that the language has itself.
            is_known = all(map(vocabulary.is_known, names))
            self.helpers.append(HelperUse(helper, (*self._path,), on_instruction, names, is_known))

    def _lanes_read(self, name: str, term: Any, lanes: int, depth: int) -> Iterator[int]:
        """For each occurrence of a variable."""
        if isinstance(term, tuple | list):
            _, known = self._open(term, depth)
            for source, kind in zip(term[1:], known.op.sources, strict=True):
                yield from self._lanes_read(name, source, kind.lanes or lanes, depth + 1)
        elif isinstance(term, str) and self._read_variable(term).name == name:
            yield lanes

    def _either_zero(self, bits: int) -> Expr:
        zero = Name(self._fresh_name("zero"), self._span)
        test = self._vocabulary.declare(definitions(NEWEST)["is_either_zero"])
        self._guards.append(Apply(test.name, (zero,), self._span))
        return zero._replace(const=True, bits=bits)

    def _replacement(self, term: Any, as_float: bool, bits: int, depth: int) -> Expr:
        span = self._span
        expr: Expr
        if isinstance(term, str):
            variable = self._read_variable(term)
            expr, swizzle = Name(variable.name, span, bits=variable.bits or bits), variable.swizzle
        elif isinstance(term, tuple | list):
            head, (opcode, op, sizes) = self._open(term, depth)
            args = [
                self._replacement(source, kind.base == "float", size, depth + 1)
                for source, kind, size in zip(term[1:], op.sources, sizes, strict=False)
            ]
            flags = ["exact"] if head.exact else []
            flags += [flag for name in head.conditions for flag in _KEPT.get(name, ())]
            attributes = tuple(Attribute(flag, "", span) for flag in flags if op.is_float)
            expr = Apply(opcode, tuple(args), span, head.bits or sizes[-1] or bits, attributes)
            swizzle = _heeded(head.swizzle, self._reading.replacement_lanes)
        else:
            return self._literal(term, as_float, bits)
        return Member(expr, swizzle, span) if swizzle else expr

    def _read_variable(self, text: str) -> Variable:
        if variable := read_variable(text):
            return variable
        raise error(f"cannot read the variable {text!r:.80}")

    def _literal(self, value: Any, as_float: bool, bits: int) -> Number:
        if isinstance(value, bool):
            return Number(str(value).lower(), self._span, 1)
        if isinstance(value, int):
            if not -(1 << 63) <= value < 1 << 64:
                value &= (1 << 64) - 1
            # Where a float is read, an integer is a bit pattern, which hex spells.
            text = hex(value) if as_float or abs(value) > 128 else str(value)
            return Number(text, self._span, bits)
        if isinstance(value, float):
            return Number(repr(value), self._span, bits)
        raise error("an operand must be a tuple, a string or a number")

    def _fresh_name(self, stem: str) -> str:
        """Mesa's variables have no digits."""
        self._fresh += 1
        return f"{stem}{self._fresh}"


def _applied(guard: Expr) -> Iterator[str]:
    if isinstance(guard, Apply):
        yield guard.name
    elif isinstance(guard, Operator):
        for arg in guard.args:
            yield from _applied(arg)


def _heeded(swizzle: str, lanes: str) -> str:
    """Older releases silently ignore some swizzles on instructions."""
    return swizzle if swizzle and swizzle[0] in lanes else ""


def _has_tilde(term: Any) -> bool:
    if not isinstance(term, tuple | list) or not term:
        return False
    return str(term[0]).startswith("~") or any(map(_has_tilde, term[1:]))
