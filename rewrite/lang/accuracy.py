"""`within` and `limit`: typing error bounds, which are expressions over the reals."""

from __future__ import annotations

from rewrite.errors import Span
from rewrite.lang import literals
from rewrite.lang import syntax as s
from rewrite.lang.builder import ONE_BIT, Part
from rewrite.lang.printer import accuracy_text
from rewrite.lang.rules import Accuracy, Bound
from rewrite.lang.terms import Call, Literal, Op, Ref, Swizzle, Term, Var, unswizzled, walk
from rewrite.lang.typer import Typer

UNITS = ("ulp", "abs")

# Nothing in a bound is rounded. Its terms have this size so that its literals lose the least.
_WIDEST = frozenset({64})
_PREFIX = {"-": "fneg", "|": "fabs", "not": "inot"}
_INFIX = {
    **{"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv", "and": "iand", "or": "ior"},
    **{"<": "flt", ">=": "fge", "==": "feq", "!=": "fneu"},
}
_MIRRORED = {">": "<", "<=": ">="}


def type_accuracy(written: s.Accuracy, pattern: Call, typer: Typer) -> Accuracy:
    typer.part = Part.BODY
    if not typer.problems and not gives_floats(pattern):
        what = "no float" if _outcomes(pattern) == [pattern] else "a value that may be no float"
        message = f"`{pattern.op.name}` gives {what}, so it has no error to bound"
        typer.complain(message, written.span, "remove `within`")
    bounds = []
    for size, unit, span in written.bounds:
        if unit not in UNITS:
            typer.complain(f"`{unit}` is not a unit", span, "a bound ends with `ulp` or `abs`")
        if isinstance(size, s.Number) and size.text.startswith("-"):
            typer.complain("a bound cannot be negative", span)
        bounds.append(Bound(_number(size, _WIDEST, typer), unit))
    domain = _condition(written.domain, typer) if written.domain else None
    return Accuracy(tuple(bounds), domain, accuracy_text(written))


def gives_floats(pattern: Call) -> bool:
    """It computes a float, and whatever else it selects or puts in a vector is one too."""
    calls = (term for term in walk(pattern) if isinstance(term, Call))
    reads = (pair for call in calls for pair in zip(call.args, call.op.sources, strict=True))
    read = (unswizzled(arg) for arg, source in reads if source.base == "float")
    floats, outcomes = {each.name for each in read if isinstance(each, Var)}, _outcomes(pattern)
    return any(isinstance(each, Call) for each in outcomes) and all(
        each.name in floats if isinstance(each, Var) else _is_float(each) for each in outcomes
    )


def _outcomes(term: Term) -> list[Term]:
    """The term, or the arms and lanes that it only hands on."""
    if isinstance(term, Swizzle | Ref):
        return _outcomes(term.value if isinstance(term, Swizzle) else term.call)
    if isinstance(term, Call) and "primitive" in term.op.attributes:
        moved = term.args[1:] if term.op.name == "bcsel" else term.args * bool(term.op.result.lanes)
        return [each for arg in moved for each in _outcomes(arg)] or [term]
    return [term]


def _is_float(term: Term) -> bool:
    return any(
        each.op.gives_float
        if isinstance(each, Call)
        else isinstance(each, Literal) and isinstance(each.value, float)
        for each in _outcomes(term)
    )


def _number(expr: s.Expr, sizes: frozenset[int], typer: Typer) -> Term:
    term = _term(expr, typer)
    variable = term.value if isinstance(term, Swizzle) else term
    is_float = variable.name in typer.floats if isinstance(variable, Var) else _is_float(term)
    if not is_float:
        if not typer.problems:
            hint = "convert an integer with `i2f64` or `u2f64`"
            typer.complain("a bound computes with floats, and this is none", expr.span, hint)
        return _literal(0.0, "0.0", expr.span, typer)
    if typer.classes.possible(term.size) == sizes:
        return term
    converted = typer.call(typer.scope.builtin("f2f"), [term], expr.span)
    typer.require(converted, sizes, "a bound")
    return converted


def _condition(expr: s.Expr, typer: Typer) -> Term:
    term = _term(expr, typer)
    typer.require(term, ONE_BIT, "a condition")
    return term


def _literal(value: float, text: str, span: Span, typer: Typer) -> Term:
    return typer.keep(Literal(value, text, typer.classes.new(_WIDEST), 0, span))


def _term(expr: s.Expr, typer: Typer) -> Term:
    if isinstance(expr, s.Number) and expr.text not in ("true", "false"):
        value = literals.parse(expr.text)
        value = literals.parse(f"{value}.0") if isinstance(value, int) else value
        if isinstance(value, literals.OutOfRange) or not abs(value) < float("inf"):
            hint = "`where` says at which inputs a bound holds"
            typer.complain(f"`{expr.text[:40]}` is not a finite number", expr.span, hint)
        return _literal(value, expr.text, expr.span, typer)
    if isinstance(expr, s.Apply) and expr.name == "abs" and len(expr.args) == 1:
        expr = s.Operator("|", expr.args, expr.span)
    if isinstance(expr, s.Operator):
        return _operator(expr, typer)
    if not isinstance(expr, s.Apply) or expr.name == "bits":
        return typer.term(expr)
    if expr.attributes or expr.bits:
        typer.complain("nothing in a bound is rounded, so it takes no flags or size", expr.span)
    op = typer.find_op(expr)
    return _call(op, expr, typer) if op else typer.stand_in(expr.span)


def _operator(expr: s.Operator, typer: Typer) -> Term:
    if expr.symbol in _MIRRORED:
        expr = s.Operator(_MIRRORED[expr.symbol], expr.args[::-1], expr.span)
    if len(expr.args) > 2 and expr.symbol in ("and", "or"):
        middle = len(expr.args) // 2  # A balanced tree stays shallow.
        halves = expr.args[:middle], expr.args[middle:]
        expr = expr._replace(args=tuple(expr._replace(args=h) if h[1:] else h[0] for h in halves))
    if name := (_INFIX if expr.args[1:] else _PREFIX).get(expr.symbol):
        return _call(typer.scope.builtin(name), expr, typer)
    hint = "it has `+ - * /`, `|x|`, comparisons and opcodes; write 2^-11 as `fexp2(-11)`"
    typer.complain(f"a bound cannot use `{expr.symbol}`", expr.span, hint)
    return typer.stand_in(expr.span)


def _call(op: Op, expr: s.Apply | s.Operator, typer: Typer) -> Term:
    selects = op.is_builtin and op.name == "bcsel"
    args = []
    for index, (arg, source) in enumerate(zip(expr.args, op.sources, strict=True)):
        if source.base == "float" or (selects and index):
            args.append(_number(arg, frozenset({max(source.sizes)}), typer))
        elif source.base == "bool" or isinstance(expr, s.Operator):
            args.append(_condition(arg, typer))
        else:
            args.append(typer.term(arg))
    return typer.call(op, args, expr.span)
