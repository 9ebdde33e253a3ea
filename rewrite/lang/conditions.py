"""`syntax` guards to `guards`."""

from __future__ import annotations

from functools import cache

from rewrite.errors import Span, did_you_mean
from rewrite.lang import enumerators, flags
from rewrite.lang import guards as g
from rewrite.lang import syntax as s
from rewrite.lang.builder import ONE_BIT
from rewrite.lang.constraints import COMPARE
from rewrite.lang.terms import (
    FLOAT_SIZES,
    Call,
    Literal,
    Op,
    Ref,
    Term,
    Type,
    Var,
    instructions,
    reused,
    walk,
)
from rewrite.lang.typer import Typer, describe

_OPPOSITE = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}
_MIRRORED = {"<": ">", "<=": ">=", "==": "==", "!=": "!=", ">=": "<=", ">": "<"}
_MODE_WORDS = {f"{m}{n or ''}": (m, n) for m in ("ftz", "rtz") for n in (0, *sorted(FLOAT_SIZES))}


class Conditions:
    """Builds a rule's guard, once `typer` has built its pattern and replacement."""

    def __init__(self, typer: Typer, pattern: Call) -> None:
        self.typer = typer
        self.pattern = pattern
        self.rule_calls = list(typer.calls)

    def bracket(self, call: Call, attribute: s.Attribute) -> g.Guard:
        """A condition in square brackets on an instruction of the pattern."""
        typer, name = self.typer, attribute.name
        flags.check_carries(typer, call, attribute)
        modifier = flags.modifiers(typer).get(name)
        if modifier and modifier.values and attribute.value:
            flag = flags.setting(typer, modifier, attribute)
            return g.Flag(call, flag) if flag else self.flag(call, name, True, attribute.span)
        if attribute.value:
            typer.complain(f"`{name}` takes no value", attribute.span)
        return self.flag(call, name, False, attribute.span)

    def flag(self, call: Call, name: str, negated: bool, span: Span) -> g.Guard:
        if name not in (known := flags.testable(self.typer)):
            hint = did_you_mean(name, known) or f"the flags are {', '.join(known) or 'none'}"
            self.typer.complain(f"`{name}` is not a flag that can be tested", span, hint)
            return g.ALWAYS
        if not flags.carries(call.op, name) and not (name in g.LICENCES and call.op.ir.is_builtin):
            return g.ALWAYS if negated else g.NEVER
        calls = [call]
        if name in g.RELAXATIONS:  # They hold for the instructions below it too.
            calls = [each for top in (call, *reused(call)) for each in instructions(top)]
        return _licence(calls, name, negated)

    def guard(self, expr: s.Expr, negated: bool = False) -> g.Guard:
        found: g.Guard | None = None
        if isinstance(expr, s.Operator):
            if expr.symbol == "not":
                return self.guard(expr.args[0], not negated)
            if expr.symbol in ("and", "or"):
                join = g.all_of if (expr.symbol == "and") != negated else g.any_of
                return join([self.guard(arg, negated) for arg in expr.args])
            found = self._comparison(expr, negated)
        elif isinstance(expr, s.Name):
            found = self._word(expr, negated)
        elif isinstance(expr, s.Member):
            found = self._member(expr, negated)
        elif isinstance(expr, s.Apply):
            found = self._question(expr, negated)
        elif isinstance(expr, s.Number) and expr.text in ("true", "false"):
            found = g.ALWAYS if (expr.text == "true") != negated else g.NEVER
        if found is not None:
            return found
        return self._holds(self.typer.term(expr), negated, expr.span)

    def _holds(self, term: Term, negated: bool, span: Span) -> g.Guard:
        self.typer.require(term, ONE_BIT, "a guard")
        if negated:
            term = self.typer.call(self.typer.scope.ops["inot"], [term], span)
        return g.Holds(term)

    def _word(self, expr: s.Name, negated: bool) -> g.Guard | None:
        typer, word = self.typer, expr.text
        if word in g.LICENCES:
            return _licence(instructions(self.pattern), word, negated)
        if word in _MODE_WORDS:
            if not typer.layer.has_modes:
                return g.ALWAYS if negated else g.NEVER
            name, bits = _MODE_WORDS[word]
            sizes = [self._fixed(bits)] if bits else self._float_sizes()
            # `not ftz` says that no size flushes, not that some size does not.
            return g.all_of(g.ModeIs(name, size, negated) for size in sizes)
        if word in typer.variables or word in typer.named:
            return None
        hint = did_you_mean(word, [*g.LICENCES, *_MODE_WORDS, *typer.variables])
        if word in typer.scope.options:
            hint = f"did you mean `option.{word}`?"
        typer.complain(
            f"`{word}` is not a condition, and the pattern does not bind it", expr.span, hint
        )
        return g.ALWAYS

    def _fixed(self, bits: int) -> int:
        return self.typer.classes.new(frozenset({bits}))

    def _float_sizes(self) -> list[int]:
        sizes = [size for call in self.rule_calls for size in _float_classes(call)]
        hidden = {bits for call in self.rule_calls for bits in _inner_float_sizes(call.op)}
        return sizes + [self._fixed(bits) for bits in sorted(hidden)] or [self._fixed(32)]

    def _member(self, expr: s.Member, negated: bool) -> g.Guard | None:
        typer = self.typer
        owner = expr.value.text if isinstance(expr.value, s.Name) else ""
        if owner == "option":
            option = typer.scope.options.get(expr.name)
            if option:
                return g.OptionIs(option, negated)
            hint = did_you_mean(expr.name, typer.scope.options) or f"write `option {expr.name}`"
            typer.complain(f"the option `{expr.name}` is not declared", expr.span, hint)
            return g.ALWAYS
        if owner in typer.named:
            return self.flag(typer.named[owner], expr.name, negated, expr.span)
        if expr.name in flags.testable(typer) and owner not in typer.enumerated:
            self._instruction(expr.value)
            return g.ALWAYS
        return None

    def _instruction(self, expr: s.Expr) -> Call | None:
        name = expr.text if isinstance(expr, s.Name) else ""
        if name not in self.typer.named:
            hint = did_you_mean(name, self.typer.named) or "name one with `as`: `fmul(a, b) as m`"
            self.typer.complain(f"{describe(expr)} is not a named instruction", expr.span, hint)
        return self.typer.named.get(name)

    def _comparison(self, expr: s.Operator, negated: bool) -> g.Guard | None:
        if expr.symbol not in COMPARE:
            return None
        (left, right), symbol = expr.args, _OPPOSITE[expr.symbol] if negated else expr.symbol
        if isinstance(left, s.Number):
            left, right, symbol = right, left, _MIRRORED[symbol]
        if not isinstance(right, s.Number) or not right.text.replace(".", "").isdigit():
            return None
        number = float(right.text)
        if isinstance(left, s.Apply) and left.name == "bits":
            allowed = frozenset(
                n for n in self.typer.classes.universe if COMPARE[symbol](n, number)
            )
            return g.SizeIn(self.typer.size_of(left), allowed)
        if isinstance(left, s.Name) and left.text == "gfx" and self.typer.layer.is_builtin:
            if not 1 <= number <= 25 or round(number, 1) != number:
                hint = "write it as 9, 10.3 or 11"
                self.typer.complain(f"{right.text} is not a generation", right.span, hint)
                return g.ALWAYS
            return g.GfxIs(symbol, round(number * 10))
        return None

    def _question(self, expr: s.Apply, negated: bool) -> g.Guard | None:
        typer = self.typer
        if expr.name in ("used_once", "is_const"):
            if len(expr.args) != 1:
                typer.complain(f"`{expr.name}` takes 1 operand, not {len(expr.args)}", expr.span)
            elif expr.name == "used_once":
                if call := self._instruction(expr.args[0]):
                    return g.UsedOnce(call, negated)
            elif isinstance(value := self._value(expr.args[0]), Var):
                return g.IsConst(value, negated)
            elif value:
                typer.complain("`is_const` takes a variable", expr.span)
            return g.ALWAYS
        op = typer.find(expr.name)
        if op is None or op.kind not in ("fact", "use"):
            return None
        if typer.find_op(expr) is None or (
            op.kind == "use" and not self._instruction(expr.args[0])
        ):
            return g.ALWAYS
        args = [
            value
            for arg, source in zip(expr.args, op.sources, strict=True)
            if (value := self._argument(arg, source, op))
        ]
        if len(args) < len(expr.args):
            return g.ALWAYS
        call = typer.call(op, args, expr.span)
        names = {arg.name for arg in walk(call) if isinstance(arg, Var)}
        is_plain = all(map(_is_name, expr.args)) and not any(isinstance(a, Literal) for a in args)
        if is_plain or reused(call) or not names <= typer.constants:
            return g.Asks(op, call.args, negated)
        # With a computed constant and no run-time value, there is nothing to ask a backend.
        return self._holds(call, negated, expr.span)

    def _argument(self, expr: s.Expr, source: Type, op: Op) -> Term | None:
        is_value = _is_name(expr) and not source.enumeration
        term = self._value(expr) if is_value else self.typer.operand(expr, source, op)
        if term and not source.enumeration and (found := enumerators.type_of(self.typer, term)):
            hint = f"declare that parameter of `{op.name}` as `{found.name}`"
            self.typer.complain(f"this is a `{found.name}`, but a value is read", expr.span, hint)
        return term

    def _value(self, expr: s.Expr) -> Term | None:
        """A matched value, which need not be a constant."""
        typer = self.typer
        if isinstance(expr, s.Member):
            value = self._value(expr.value)
            return value and typer.swizzle(value, expr)
        name = expr.text if isinstance(expr, s.Name) else ""
        term: Term
        if name in typer.named:
            term = Ref(typer.named[name], typer.named[name].size, 0, expr.span)
        elif name in typer.variables:
            term = Var(name, False, typer.variables[name], 0, expr.span)
        else:
            hint = did_you_mean(name, [*typer.variables, *typer.named])
            message = f"{describe(expr)} is not a variable or a named instruction of the pattern"
            typer.complain(message, expr.span, hint)
            return None
        typer.terms.append(term)
        return term


def _is_name(expr: s.Expr) -> bool:
    """Perhaps with a swizzle."""
    return _is_name(expr.value) if isinstance(expr, s.Member) else isinstance(expr, s.Name)


def _licence(calls: list[Call], name: str, negated: bool) -> g.Guard:
    tests = [g.Flag(call, name, negated) for call in calls if flags.carries(call.op, name)]
    return g.any_of(tests) if negated else g.all_of(tests)


def _float_classes(call: Call) -> list[int]:
    pairs = zip((*call.args, call), (*call.op.sources, call.op.result), strict=True)
    return [term.size for term, type_ in pairs if type_.base == "float"]


@cache
def _inner_float_sizes(op: Op) -> frozenset[int]:
    """Float sizes that the definition uses, such as the 16 of `pack_half_2x16`."""
    if op.body is None:
        return frozenset()
    sizes: set[int] = set()
    for call in walk(op.body.term):
        if isinstance(call, Call) and not (call.op.is_builtin and call.op.name.startswith("ieee_")):
            sizes |= _inner_float_sizes(call.op)
            sizes |= {op.body.classes[size] for size in _float_classes(call)}
    return frozenset(sizes & FLOAT_SIZES)
