"""`syntax` expressions to typed terms. Errors are collected, so that one run reports them all."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum

from rewrite.errors import Diagnostic, InputError, Span, did_you_mean
from rewrite.lang import limits, literals
from rewrite.lang import syntax as s
from rewrite.lang.printer import expr_text
from rewrite.lang.rules import Scope
from rewrite.lang.sizes import SizeClasses, sizes_text
from rewrite.lang.terms import (
    ALL_SIZES,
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
)

ONE_BIT = frozenset({1})
OMOD_FACTORS = (1.0, 2.0, 4.0, 0.5)  # in the order of their encoding
_LANE_INDEX = {name: i for names in (LANE_NAMES, "abcd") for i, name in enumerate(names)}
_NEW_FLAGS = ("exact", "preserve_sz", "preserve_inf", "preserve_nan", "nuw", "nsw", "clamp")
_ROUNDING_FLAGS = ("rne", "rtz", "ru", "rd", "always")
_BODY_FLAGS = (*_ROUNDING_FLAGS, "clamp")
_LOGIC = {"and": "iand", "or": "ior", "not": "inot"}
# Each comparison as an opcode, and whether its operands swap.
_COMPARISONS = {
    "<": ("ult", False),
    ">": ("ult", True),
    ">=": ("uge", False),
    "<=": ("uge", True),
    "==": ("ieq", False),
    "!=": ("ine", False),
}


class Place(Enum):
    PATTERN = "pattern"
    REPLACEMENT = "replacement"
    GUARD = "guard"
    BODY = "definition"


class Typer:
    """Builds the terms of one rule or definition. Their sizes are classes of `self.classes`."""

    def __init__(
        self,
        scope: Scope,
        layer: str = "nir",
        hardware: Mapping[int, Op] | None = None,
        every_size: bool = False,
    ) -> None:
        self.scope = scope
        self.layer = layer
        self.hardware = hardware or {}  # what to use for a NIR opcode, by its index in `calls`
        self.every_size = every_size  # A free size is any that NIR allows, not only a usual one.
        self.place = Place.PATTERN
        self.classes = SizeClasses()
        self.problems: list[Diagnostic] = []
        self.terms: list[Term] = []
        self.calls: list[Call] = []
        self.variables: dict[str, int] = {}  # the size class of each
        self.constants: set[str] = set()
        self.named: dict[str, Call] = {}
        self.conditions: list[tuple[Call, s.Attribute]] = []  # from brackets in the pattern
        self.lane_by_lane = True
        self.result: int | None = None  # in a definition, the class of `bits(result)`

    def complain(self, message: str, span: Span, hint: str = "") -> None:
        self.problems.append(Diagnostic(message, span, hint))
        if len(self.problems) > limits.ERRORS:
            self.raise_problems()

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(*self.problems)

    def term(self, expr: s.Expr, reads_float: bool = False) -> Term:
        term: Term
        if isinstance(expr, s.Name):
            term = self._name(expr)
        elif isinstance(expr, s.Apply):
            term = self._apply(expr)
        elif isinstance(expr, s.Number):
            term = self._literal(expr, reads_float)
        elif isinstance(expr, s.Named):
            return self._named(expr)
        elif isinstance(expr, s.Member):
            return self._swizzle(expr)
        else:
            return self._operator(expr)
        if expr.bits:
            if expr.bits not in ALL_SIZES:
                hint = "the sizes are 1, 8, 16, 32 and 64"
                self.complain(f"`@{expr.bits}` is not a size", expr.span, hint)
            else:
                self.require(term, frozenset({int(expr.bits)}), f"`@{expr.bits}`")
        return term

    def require(
        self, term: Term, sizes: frozenset[int], by: str, usual: frozenset[int] = ALL_SIZES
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
                self.require(arg, source.sizes, by, self._usual_sizes(op, source))
                if len(source.sizes) > 1:
                    groups[source.group] = arg.size
        result = op.result
        if len(result.sizes) > 1 and result.group in groups:
            size = groups[result.group]
        else:
            usual = ALL_SIZES if result.base == "bool" else self._usual_sizes(op, result)
            size = self.classes.new(result.sizes, usual)
        if result.lanes:
            self.lane_by_lane = False
        call = Call(op, tuple(args), size, 0, span)
        if self.place in (Place.PATTERN, Place.REPLACEMENT) and op.finder and op.name[-1].isdigit():
            # `u2u32` and `u2u` at 32 bits are one instruction, so matchers must see one opcode.
            inner = op.body and op.body.term
            if isinstance(inner, Call) and inner.op.sized_name(result.bits) == op.name:
                call.op, call.spelled = inner.op, op.name
        self.terms.append(call)
        return call

    def _usual_sizes(self, op: Op, type_: Type) -> frozenset[int]:
        if not self.every_size:
            boolean = "boolean" in op.attributes
            return ONE_BIT if type_.base == "bool" else ALL_SIZES if boolean else INT_SIZES
        # Mesa's unsized conversions do not match those with a 1-bit result, such as `b2i1`.
        converted = type_ is op.result and "convert" in op.attributes
        return INT_SIZES if converted and self.place is Place.PATTERN else ALL_SIZES

    def _keep(self, term: Term) -> Term:
        self.terms.append(term)
        return term

    def _broken(self, span: Span) -> Term:
        """Stands in for a term that has been reported."""
        return Literal(0, "", self.classes.new(), 0, span)

    def _name(self, expr: s.Name) -> Term:
        name, span = expr.text, expr.span
        if name in self.named and self.place is not Place.PATTERN:  # There, `sharing` links them.
            if self.place is Place.GUARD:
                self._run_time(name, span)
            call = self.named[name]
            return self._keep(Ref(call, call.size, 0, span))
        if name == "..." or "{" in name:
            self.complain(f"`{name}` has no meaning here", span)
            return self._broken(span)
        if self.place is Place.PATTERN:
            if name not in self.variables:
                self.variables[name] = self.classes.new()
            if expr.const:
                self.constants.add(name)
        elif name not in self.variables:
            where = "a parameter" if self.place is Place.BODY else "bound by the pattern"
            hint = did_you_mean(name, [*self.variables, *self.named])
            hint = hint or f"the variables are {', '.join(self.variables) or 'none'}"
            self.complain(f"`{name}` is not {where}", span, hint)
            return self._broken(span)
        elif name not in self.constants and self.place is Place.GUARD:
            self._run_time(name, span)
        elif name not in self.constants and expr.const and self.place is Place.REPLACEMENT:
            self.complain(f"`{name}` is not a constant", span, f"write `#{name}` in the pattern")
        return self._keep(Var(name, False, self.variables[name], 0, span))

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
            size = self.classes.new(ALL_SIZES, ONE_BIT)
        else:
            size = self.classes.new()
            if reads_float and "x" not in expr.text.lower():
                hint = f"write `{expr.text}.0`, or a bit pattern in hex"
                self.complain(f"`{expr.text}` is an integer, but a float is read", expr.span, hint)
        return self._keep(Literal(value, expr.text, size, 0, expr.span))

    def _named(self, expr: s.Named) -> Term:
        term = inner = self.term(expr.value)
        while isinstance(inner, Swizzle) or (
            isinstance(inner, Call) and "modifier" in inner.op.attributes
        ):
            inner = inner.value if isinstance(inner, Swizzle) else inner.args[0]
        if self.place is not Place.PATTERN:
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

    def _swizzle(self, expr: s.Member) -> Term:
        return self.swizzle(self.term(expr.value), expr)

    def swizzle(self, value: Term, expr: s.Member) -> Term:
        if not all(c in _LANE_INDEX for c in expr.name) or len(expr.name) > len(LANE_NAMES):
            hint = "lanes are x, y, z and w, then e to p"
            self.complain(f"`.{expr.name}` is not a swizzle", expr.span, hint)
            return value
        self.lane_by_lane = False
        indices = tuple(_LANE_INDEX[c] for c in expr.name)
        return self._keep(Swizzle(value, indices, value.size, 0, expr.span))

    def _operator(self, expr: s.Operator) -> Term:
        symbol, span = expr.symbol, expr.span
        if symbol in ("-", "|"):
            name = "neg" if symbol == "-" else "abs"
            if self.layer != "vop3" and self.place is not Place.BODY:
                hint = f"write `f{name}(...)` or `i{name}(...)`, or put `layer vop3` above"
                self.complain("input modifiers exist only on the vop3 layer", span, hint)
            return self.call(self.scope.ops[name], [self.term(expr.args[0], True)], span)
        if self.place in (Place.PATTERN, Place.REPLACEMENT):
            self.complain(f"`{symbol}` is for guards", span, "use an opcode")
            return self._broken(span)
        args = [self.term(arg) for arg in expr.args]
        if symbol in _LOGIC:
            for arg in args:
                self.require(arg, ONE_BIT, f"`{symbol}`")
            op = self.scope.ops[_LOGIC[symbol]]
            if symbol == "not":
                return self.call(op, args, span)
            while len(args) > 1:  # A balanced tree stays shallow.
                pairs = [args[i : i + 2] for i in range(0, len(args), 2)]
                args = [self.call(op, pair, span) if len(pair) > 1 else pair[0] for pair in pairs]
            return args[0]
        if not any(isinstance(arg, SizeOf) for arg in args):
            hint = "compare values with an opcode that says how: `ilt`, `ult`, `flt`, `ieq`, ..."
            self.complain(f"`{symbol}` compares only `bits(...)` and `gfx`", span, hint)
            return self._broken(span)
        name, swap = _COMPARISONS[symbol]
        return self.call(self.scope.ops[name], args[::-1] if swap else args, span)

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
        if expr.name == "bits" and self.place is not Place.PATTERN:
            size = self.classes.new(INT_SIZES)
            return self._keep(SizeOf(self.size_of(expr), size, 0, span))
        op = self.find_op(expr)
        if op is None:
            for arg in expr.args:
                # In a guard it may be a fact, which would take a run-time value.
                is_value = isinstance(arg, s.Name) and arg.text in (*self.variables, *self.named)
                if not (is_value and self.place is Place.GUARD):
                    self.term(arg)
            return self._broken(span)
        self._check_place(op, span)
        pairs = zip(expr.args, op.sources, strict=True)
        args = [self.term(arg, source.base == "float") for arg, source in pairs]
        if len(self.calls) in self.hardware:
            op = self.hardware[len(self.calls)]
            if "reversed" in op.attributes:
                args.reverse()
        call = self.call(op, args, span)
        self.calls.append(call)
        if self.place is Place.PATTERN:
            self.conditions += [(call, attribute) for attribute in expr.attributes]
        elif expr.attributes:
            self._set_flags(call, expr.attributes)
        return call

    def find_op(self, expr: s.Apply) -> Op | None:
        """None, after a complaint, for an unknown name or the wrong number of operands."""
        op = self.scope.ops.get(expr.name)
        span = expr.span
        if op is None:
            known = [n for n, o in self.scope.ops.items() if "internal" not in o.attributes]
            if self.place is Place.GUARD:
                known += ["used_once", "is_const", "bits"]
            hint = did_you_mean(expr.name, known)
            if self.place is Place.GUARD:
                advice = 'declare it with `pred` or `fact`, or `import "predicates.rw"`'
                hint = f"{hint} If not, {advice}" if hint else advice
            word = span._replace(end_line=span.line, end_column=span.column + len(expr.name))
            self.complain(f"unknown opcode `{expr.name}`", word, hint)
        elif len(expr.args) != len(op.sources):
            message = f"`{op.name}` takes {len(op.sources)} operand(s), not {len(expr.args)}"
            self.complain(message, span, f"it is `{op.name}({', '.join(op.params)})`")
            return None
        return op

    def _check_place(self, op: Op, span: Span) -> None:
        if self.place is Place.BODY:
            return
        if self.place is Place.GUARD:
            if op.kind in ("fact", "use"):
                hint = "join it to the rest with `and` or `or`"
                self.complain(f"the {op.kind} `{op.name}` cannot be an operand", span, hint)
        elif op.kind != "op" or op.attributes.keys() & {"internal", "reading"}:
            self.complain(
                f"`{op.name}` is not an instruction", span, "use it in a guard or an `op`"
            )
        elif op.layer == "vop3" and self.layer != "vop3":
            hint = "put `layer vop3` above the rule"
            self.complain(f"`{op.name}` does not exist on the {self.layer} layer", span, hint)

    def _set_flags(self, call: Call, attributes: tuple[s.Attribute, ...]) -> None:
        allowed = _NEW_FLAGS if self.place is Place.REPLACEMENT else _BODY_FLAGS
        for attribute in attributes:
            name = attribute.name
            if name == "omod":
                factor = self.omod_factor(attribute)
                call.flags |= {f"omod={factor}"} - {"omod=1.0"}
            elif name in allowed and not attribute.value:
                call.flags |= {name}
                if name in _ROUNDING_FLAGS and not _heeds(call.op, name):
                    hint = "directions go on primitives, as in `ieee_add[rtz]`; `always` on `flush`"
                    self.complain(f"`{call.op.name}` cannot take `{name}`", attribute.span, hint)
            else:
                hint = did_you_mean(name, allowed) or f"the flags are {', '.join(allowed)}, omod"
                self.complain(
                    f"`{name}` cannot be set in a {self.place.value}", attribute.span, hint
                )
            self.check_has(call, attribute)

    def check_has(self, call: Call, attribute: s.Attribute) -> None:
        """Complain about a modifier or no-wrap flag that the opcode does not have."""
        name, op = attribute.name, call.op
        stands_for_hardware = self.layer == "vop3" and op.layer != "vop3"
        lacks = name in ("clamp", "omod", "nuw", "nsw") and name not in op.attributes
        if lacks and not stands_for_hardware:
            self.complain(f"`{op.name}` has no `{name}`", attribute.span)

    def omod_factor(self, attribute: s.Attribute) -> float:
        for factor in OMOD_FACTORS:
            if attribute.value in (str(factor), f"{factor:g}"):
                return factor
        hint = "write `omod=0.5`, `omod=2.0` or `omod=4.0`; `omod=1.0` is none"
        self.complain("this is not a factor that `omod` has", attribute.span, hint)
        return 1.0

    def tie_halves(self) -> None:
        """`concat` doubles a size, which union-find cannot say."""
        waiting = [call for call in self.calls if call.op.name == "concat"]
        for _ in range(len(waiting)):
            for call in waiting:
                halves = self.classes.possible(call.args[0].size)
                self.require(call, frozenset(2 * n for n in halves), "`concat`")
                wholes = self.classes.possible(call.size)
                self.require(call.args[0], frozenset(n // 2 for n in wholes), "`concat`")
        for call in waiting:
            if len(self.classes.possible(call.size)) > 1:
                self.complain("`concat` needs a fixed size", call.span, "write `concat@32(...)`")


def _heeds(op: Op, flag: str) -> bool:
    return op.name == "flush" if flag == "always" else "rounds" in op.attributes


def describe(expr: s.Expr) -> str:
    return f"`{expr_text(expr)[:60]}`"
