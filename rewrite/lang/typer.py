"""`syntax` expressions to typed terms. Their sizes are classes of `Typer.classes`."""

from __future__ import annotations

import re
from collections.abc import Mapping

from rewrite.errors import Span, did_you_mean
from rewrite.lang import enumerators, flags, limits, literals, operators
from rewrite.lang import syntax as s
from rewrite.lang.builder import ONE_BIT, Part, TermBuilder
from rewrite.lang.layers import Enumeration
from rewrite.lang.printer import expr_text
from rewrite.lang.rules import Scope
from rewrite.lang.sizes import sizes_text
from rewrite.lang.terms import (
    ANY_SIZE,
    FLOAT_SIZES,
    INT_SIZES,
    LANE_NAMES,
    Call,
    Literal,
    Op,
    Ref,
    SizeOf,
    Swizzle,
    Term,
    Type,
    Var,
    poison_of,
    variables_in,
)

_LANE_INDEX = {name: i for names in (LANE_NAMES, "abcd") for i, name in enumerate(names)}
_NUMBERED_LANES = re.compile(r"s[0-9]{1,3}(_[0-9]{1,3})*")


class Typer(TermBuilder):
    def __init__(
        self,
        scope: Scope,
        layer: str = "",
        hardware: Mapping[int, Op] | None = None,
        every_size: bool = False,
    ) -> None:
        super().__init__(scope, scope.layer(layer), every_size)
        self.hardware = hardware or {}  # what to use for a lowered opcode, by its index in `calls`
        self.calls: list[Call] = []
        self.conditions: list[tuple[Call, s.Attribute]] = []  # from brackets in the pattern
        self.result: int | None = None  # in a definition, the class of `bits(result)`
        self.gives: Enumeration | None = None  # in a definition, the type of the result

    def term(self, expr: s.Expr, reads_float: bool = False) -> Term:
        term: Term
        if isinstance(expr, s.Name):
            term = self._name(expr, reads_float)
        elif isinstance(expr, s.Apply):
            term = self._apply(expr)
        elif isinstance(expr, s.Number):
            term = self._literal(expr, reads_float)
        elif isinstance(expr, s.Named):
            return self._named(expr)
        elif isinstance(expr, s.Member):
            return self._member(expr)
        else:
            return operators.term(self, expr, reads_float)
        if expr.bits:
            if expr.bits not in self.classes.universe:
                hint = f"a size is {sizes_text(self.classes.universe)}"
                self.complain(f"`@{expr.bits}` is not a size", expr.span, hint)
            else:
                self.require(term, frozenset({int(expr.bits)}), f"`@{expr.bits}`")
        return term

    def _name(self, expr: s.Name, reads_float: bool) -> Term:
        name, span = expr.text, expr.span
        if name == "?" and self.part is Part.PATTERN:
            name += str(1 + sum(each.startswith("?") for each in self.variables))
        if name in self.named and self.part is not Part.PATTERN:  # There, `sharing` links them.
            if self.part is Part.GUARD:
                self._run_time(name, span)
            call = self.named[name]
            return self.keep(Ref(call, call.size, 0, span))
        if name in ("...", "?") or "{" in name:
            self.complain(f"`{name}` has no meaning here", span)
            return self.stand_in(span)
        if self.part is Part.PATTERN:
            if name not in self.variables:
                self.variables[name] = self.classes.new()
            if expr.const:
                self.constants.add(name)
            if reads_float:
                self.floats.add(name)
        elif name not in self.variables:
            if not self.in_rule and (value := enumerators.by_name(self, expr, self.gives)):
                return value
            where = "a parameter" if self.part is Part.BODY else "bound by the pattern"
            hint = did_you_mean(name, [*self.variables, *self.named])
            hint = hint or f"the variables are {', '.join(self.variables) or 'none'}"
            self.complain(f"`{name}` is not {where}", span, hint)
            return self.stand_in(span)
        elif name in self.enumerated and enumerators.is_numeric(self.enumerated[name]):
            hint = f"compare it with a value, as in `{name} == {self.enumerated[name].values[1]}`"
            self.complain(f"the modifier `{name}` is not a number", span, hint)
        elif name not in self.constants and self.part is Part.GUARD:
            self._run_time(name, span)
        elif name not in self.constants and expr.const and self.part is Part.REPLACEMENT:
            self.complain(f"`{name}` is not a constant", span, f"write `#{name}` in the pattern")
        return self.keep(Var(name, False, self.variables[name], 0, span))

    def _run_time(self, name: str, span: Span) -> None:
        hint = "ask a `fact` about it"
        if name in self.variables:
            hint = f"write `#{name}` in the pattern, or {hint}"
        self.complain(f"a guard cannot compute with `{name}`, a run-time value", span, hint)

    def _literal(self, expr: s.Number, reads_float: bool) -> Term:
        value = literals.parse(expr.text)
        if isinstance(value, float):
            size = self.classes.new(FLOAT_SIZES)
        elif expr.text in ("true", "false"):
            size = self.classes.new(usual=ONE_BIT)
        else:
            size = self.classes.new()
            if reads_float and "x" not in expr.text.lower():
                hint = f"write `{expr.text}.0`, or a bit pattern in hex"
                self.complain(f"`{expr.text}` is an integer, but a float is read", expr.span, hint)
        return self.keep(Literal(value, expr.text, size, 0, expr.span))

    def _named(self, expr: s.Named) -> Term:
        term = inner = self.term(expr.value)
        while isinstance(inner, Swizzle) or (
            isinstance(inner, Call) and "modifier" in inner.op.attributes
        ):
            inner = inner.value if isinstance(inner, Swizzle) else inner.args[0]
        if self.part is not Part.PATTERN:
            self.complain("`as` is for patterns only", expr.span)
        elif expr.name in self.named:
            self.complain(f"`{expr.name}` is already in use", expr.span, "use another name")
        elif isinstance(inner, Call) and not inner.name:
            inner.name = expr.name
            self.named[expr.name] = inner
        elif not self.problems:
            self.complain("`as` gives an instruction its one name", expr.span)
        else:  # The instruction has been reported. Its name must not cause more errors.
            self.named[expr.name] = Call(self.scope.ops["iadd"], (), inner.size, 0, expr.span)
        return term

    def _member(self, expr: s.Member) -> Term:
        """One result of an instruction, a value of an enumeration, `a.poison`, or a swizzle."""
        value = expr.value
        if isinstance(value, s.Apply) and (op := self.find(name := f"{value.name}.{expr.name}")):
            first = self.find(value.name)
            if op.is_builtin and first and not (first.is_builtin and first.name == op.instruction):
                message = f"only the built-in `{value.name}` has `.{expr.name}`"
                self.complain(message, expr.span, "give your own opcode another name")
                return self.stand_in(expr.span)
            return self.term(value._replace(name=name, span=expr.span))
        if isinstance(value, s.Name) and expr.name == "poison" and not self.layer.is_builtin:
            if (name := poison_of(value.text)) in self.variables:
                return self.term(s.Name(name, expr.span))
            hint = "on a layer with `[poison]`, a clause or a `fact` can ask that of a parameter"
            self.complain(f"`{name}` cannot be read here", expr.span, hint)
            return self.stand_in(expr.span)
        if enumerator := enumerators.qualified(self, expr):
            return enumerator
        term = self.term(value)
        is_unknown = isinstance(value, s.Apply) and not self.find(value.name)
        return term if is_unknown else self.swizzle(term, expr)

    def swizzle(self, value: Term, expr: s.Member) -> Term:
        if not self.layer.is_builtin and _NUMBERED_LANES.fullmatch(expr.name):
            indices, most = tuple(map(int, expr.name[1:].split("_"))), limits.LANES
        else:
            most = len(LANE_NAMES)
            indices = tuple(_LANE_INDEX.get(c, most) for c in expr.name)
        if max(len(indices) - 1, *indices) >= most:
            hint = "lanes are x, y, z and w, then e to p"
            hint += f"; or s0 to s{limits.LANES - 1}, as in `.s31_0`" * (not self.layer.is_builtin)
            self.complain(f"`.{expr.name}` is not a swizzle", expr.span, hint)
            return value
        self.lane_by_lane = False
        return self.keep(Swizzle(value, indices, value.size, 0, expr.span))

    def size_of(self, expr: s.Apply) -> int:
        """The size class that `bits(x)` asks about."""
        name = expr.args[0].text if len(expr.args) == 1 and isinstance(expr.args[0], s.Name) else ""
        if name in self.named:
            return self.named[name].size
        if name == "result" and self.result is not None:
            return self.variables.get(name, self.result)
        if name not in self.variables:
            hint = did_you_mean(name, [*self.variables, *self.named])
            self.complain("`bits` takes one variable or named instruction", expr.span, hint)
            return self.classes.new()
        return self.variables[name]

    def _apply(self, expr: s.Apply) -> Term:
        span = expr.span
        if expr.name == "bits" and self.part is not Part.PATTERN:
            size = self.classes.new(INT_SIZES if self.layer.is_builtin else ANY_SIZE)
            return self.keep(SizeOf(self.size_of(expr), size, 0, span, expr_text(expr)))
        op = self.find_op(expr)
        if op is None:
            for arg in expr.args:
                # In a guard it may be a fact, which would take a run-time value.
                is_value = isinstance(arg, s.Name) and arg.text in (*self.variables, *self.named)
                if not (is_value and self.part is Part.GUARD):
                    self.term(arg)
            return self.stand_in(span)
        pairs = zip(expr.args, op.sources, strict=True)
        args = [self.operand(arg, source, op) for arg, source in pairs]
        self.check_part(op, args, span)
        if len(self.calls) in self.hardware:
            op = self.hardware[len(self.calls)]
            if "reversed" in op.attributes:
                args.reverse()
        call = self.call(op, args, span)
        self.calls.append(call)
        if self.part is Part.PATTERN:
            self.conditions += [(call, attribute) for attribute in expr.attributes]
        elif expr.attributes:
            flags.set_all(self, call, expr.attributes)
        return call

    def operand(self, expr: s.Expr, source: Type, reader: Op) -> Term:
        if source.enumeration:
            return enumerators.operand(self, expr, source.enumeration)
        term = self.term(expr, source.base == "float")
        if self.in_rule and reader.ir is self.layer and (found := enumerators.type_of(self, term)):
            self.complain(f"this is a `{found.name}`, but a value is read", expr.span)
        return term

    def find_op(self, expr: s.Apply) -> Op | None:
        """None, after a complaint, for an unknown name or the wrong number of operands."""
        op = self.find(expr.name)
        span = expr.span
        if op is None:
            prefix = self.layer.key("")
            own = {
                n.removeprefix(prefix): o for n, o in self.scope.ops.items() if n.startswith(prefix)
            }
            if results := [n[len(expr.name) :] for n in own if n.startswith(f"{expr.name}.")]:
                hint = f"pick one: {' or '.join(f'`{expr.name}(...){r}`' for r in results)}"
                self.complain(f"`{expr.name}` has {len(results)} results", span, hint)
                return None
            visible = own if self.in_rule else self.scope.ops | own
            known = [n for n, o in visible.items() if "internal" not in o.attributes]
            if self.part is Part.GUARD:
                known += ["used_once", "is_const", "bits"]
            hint = did_you_mean(expr.name, known)
            if self.part is Part.GUARD:
                advice = 'declare it with `pred` or `fact`, or `import "predicates.rw"`'
                hint = f"{hint} If not, {advice}" if hint else advice
            word = span._replace(end_line=span.line, end_column=span.column + len(expr.name))
            self.complain(f"unknown opcode `{expr.name}`", word, hint)
        elif len(expr.args) != len(op.sources):
            message = f"`{op.name}` takes {len(op.sources)} operand(s), not {len(expr.args)}"
            self.complain(message, span, f"it is `{op.name}({', '.join(op.params)})`")
            return None
        return op

    def check_part(self, op: Op, args: list[Term], span: Span) -> None:
        """Whether the opcode may stand here."""
        layer = self.layer
        if not self.in_rule:
            if op.kind in ("fact", "use") and self.part is Part.GUARD:
                hint = "join it to the rest with `and` or `or`"
                self.complain(f"the {op.kind} `{op.name}` cannot be an operand", span, hint)
            elif op.has_effects or "freeze" in op.attributes or _reads_poison(op):
                hint = "move what it computes to an `[internal]` opcode, and call that"
                self.complain(
                    f"`{op.name}` is more than a value, which this would lose", span, hint
                )
        elif layer.is_builtin:
            if not op.is_instruction:
                hint = "use it in a guard or an `op`"
                self.complain(f"`{op.name}` is not an instruction", span, hint)
            elif op.ir.lowers == layer.name:
                hint = f"put `layer {op.layer}` above the rule"
                self.complain(f"`{op.name}` does not exist on the {layer.name} layer", span, hint)
        elif not op.is_instruction or op.layer != layer.name:
            is_folded = self.part is Part.REPLACEMENT and all(map(self.is_constant, args))
            if not is_folded or op.kind in ("fact", "use"):
                message = f"`{op.name}` is not an instruction of the {layer.name} layer"
                self.complain(message, span, "a replacement may use it on constants alone")

    def tie_halves(self) -> None:
        """`concat` doubles a size, which union-find cannot say."""
        waiting = [call for call in self.calls if call.op is self.scope.ops.get("concat")]
        for _ in range(len(waiting)):
            for call in waiting:
                halves = self.classes.possible(call.args[0].size)
                self.require(call, frozenset(2 * n for n in halves), "`concat`")
                wholes = self.classes.possible(call.size)
                self.require(call.args[0], frozenset(n // 2 for n in wholes), "`concat`")
        for call in waiting:
            if len(self.classes.possible(call.size)) > 1:
                self.complain("`concat` needs a fixed size", call.span, "write `concat@32(...)`")


def _reads_poison(op: Op) -> bool:
    body = None if op.ir.is_builtin else op.body
    return bool(body and variables_in(body.term) & {*map(poison_of, op.params)})


def describe(expr: s.Expr) -> str:
    return f"`{expr_text(expr)[:60]}`"
