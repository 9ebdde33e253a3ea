"""Prefix and infix operators, as the built-in opcodes that they stand for."""

from __future__ import annotations

import re

from rewrite.errors import Span
from rewrite.lang import enumerators, literals
from rewrite.lang import syntax as s
from rewrite.lang.builder import ONE_BIT, Part, TermBuilder
from rewrite.lang.printer import expr_text
from rewrite.lang.terms import ANY_SIZE, Literal, Op, SizeOf, Term

_LOGIC = {"and": "iand", "or": "ior", "not": "inot"}
_INPUT_MODIFIERS = {"-": "neg", "|": "abs"}
# On integers and on floats.
_PREFIX = {"-": ("ineg", "fneg"), "|": ("iabs", "fabs"), "~": ("inot", "")}
_INFIX = {
    "+": ("iadd", "fadd"),
    "-": ("isub", "fsub"),
    "*": ("imul", "fmul"),
    "/": ("udiv", "fdiv"),
    "%": ("umod", ""),
    "&": ("iand", ""),
    "|": ("ior", ""),
    "^": ("ixor", ""),
    "<<": ("ishl", ""),
    ">>": ("ushr", ""),
    "==": ("ieq", "feq"),
    "!=": ("ine", "fneu"),
    "<": ("ult", "flt"),
    ">=": ("uge", "fge"),
}
_MIRRORED = {">": "<", "<=": ">="}
_MOVES = re.compile(r"bcsel|mov|undefined_if|vec\d+")  # They give what they are given.
_COUNT = frozenset({32})


def term(builder: TermBuilder, expr: s.Operator, reads_float: bool) -> Term:
    symbol, span = expr.symbol, expr.span
    if modifier := _input_modifier(builder, expr):
        return builder.call(modifier, [builder.term(expr.args[0], True)], span)
    if symbol == "not" and builder.in_rule and builder.find(symbol):
        return builder.term(s.Apply(symbol, expr.args, span))
    if symbol == ",":
        hint = "only the body of an opcode with several results is a list"
        builder.complain("one term is needed here", span, hint)
    elif builder.part is Part.PATTERN:
        _refuse(builder, expr)
        for arg in expr.args:  # Its variables are bound, so that no further error follows.
            builder.term(arg)
    else:
        found = (
            _logic(builder, expr) if symbol in _LOGIC else _arithmetic(builder, expr, reads_float)
        )
        if builder.part is not Part.REPLACEMENT or builder.is_constant(found):
            return found
        _refuse(builder, expr)
    return builder.stand_in(span)


def _input_modifier(builder: TermBuilder, expr: s.Operator) -> Op | None:
    layer = builder.layer
    op = builder.find(_INPUT_MODIFIERS.get(expr.symbol, "")) if len(expr.args) == 1 else None
    if not op or "modifier" not in op.attributes or builder.in_arithmetic:
        return None
    if layer.is_builtin:
        return op if op.layer == layer.name or builder.part is Part.BODY else None
    return op if op.layer == layer.name and builder.in_rule else None


def _refuse(builder: TermBuilder, expr: s.Operator) -> None:
    name = _INPUT_MODIFIERS.get(expr.symbol) if len(expr.args) == 1 else None
    if name and builder.layer.is_builtin:
        home = builder.scope.builtin(name).layer
        hint = f"write `f{name}(...)` or `i{name}(...)`, or put `layer {home}` above"
        builder.complain(f"input modifiers exist only on the {home} layer", expr.span, hint)
    else:
        message = f"`{expr.symbol}` is for guards, and for constants in a replacement"
        builder.complain(message, expr.span, "use an opcode")


def _logic(builder: TermBuilder, expr: s.Operator) -> Term:
    args = [builder.term(arg) for arg in expr.args]
    for arg in args:
        builder.require(arg, ONE_BIT, f"`{expr.symbol}`")
    op = builder.scope.builtin(_LOGIC[expr.symbol])
    if expr.symbol == "not":
        return builder.call(op, args, expr.span)
    while len(args) > 1:  # A balanced tree stays shallow.
        pairs = [args[i : i + 2] for i in range(0, len(args), 2)]
        args = [builder.call(op, pair, expr.span) if pair[1:] else pair[0] for pair in pairs]
    return args[0]


def _arithmetic(builder: TermBuilder, expr: s.Operator, reads_float: bool) -> Term:
    symbol, operands, span = _MIRRORED.get(expr.symbol, expr.symbol), expr.args, expr.span
    operands = operands[::-1] if expr.symbol in _MIRRORED else operands
    names = _INFIX[symbol] if operands[1:] else _PREFIX[symbol]
    is_test = symbol in ("==", "!=", "<", ">=")
    on_floats = bool(names[1]) and (
        (reads_float and not is_test) or any(_is_float(builder, each) for each in operands)
    )
    outer, builder.in_arithmetic = (
        builder.in_arithmetic,
        builder.in_arithmetic or bool(operands[1:]),
    )
    args = enumerators.compared(builder, operands, symbol) or [
        builder.term(each, on_floats) for each in operands
    ]
    builder.in_arithmetic = outer
    if symbol in ("<<", ">>"):
        args[1] = _count(builder, args[0], args[1], span)
    elif symbol in ("<", ">=", "/", "%") and not on_floats:
        _check_unsigned(builder, expr, args, symbol in ("<", ">="))
    call = builder.call(builder.scope.builtin(names[on_floats]), args, span)
    call.written = expr_text(expr)
    return call


def _count(builder: TermBuilder, value: Term, count: Term, span: Span) -> Term:
    """The built-in shifts take 32 bits of a count, and at 1 bit they take it modulo 8."""
    classes, layer = builder.classes, builder.layer
    sizes = frozenset() if layer.is_builtin else classes.possible(value.size)

    def reduced(term: Term) -> Term:
        size = builder.keep(SizeOf(value.size, classes.new(), 0, span, "bits"))
        return builder.call(builder.scope.builtin("umod"), [term, size], span)

    if isinstance(count, Literal):
        is_wide = count.value >= 1 << 32 and classes.limit(count.size, frozenset({max(ANY_SIZE)}))
    else:
        is_wide = max(classes.possible(count.size)) > 32
    if is_wide and any(n.bit_count() > 1 for n in sizes):
        count = reduced(count)
    if (is_wide or not isinstance(count, Literal)) and classes.possible(count.size) != _COUNT:
        count = builder.call(builder.scope.builtin("u2u"), [count], span)
    builder.require(count, _COUNT, "a shift")
    return reduced(count) if 1 in sizes else count


def _check_unsigned(builder: TermBuilder, expr: s.Operator, args: list[Term], tests: bool) -> None:
    """Whoever writes `c < 0` or `c > -8` means the signed comparison."""
    numbers = [arg.value if isinstance(arg, Literal) else 1 for arg in args]
    if min(numbers) < 0 or (tests and numbers[1] == 0):
        hint = "the signed opcodes are `ilt`, `ige`, `idiv` and `irem`"
        builder.complain(f"`{expr.symbol}` reads integers as unsigned", expr.span, hint)


def _is_float(builder: TermBuilder, expr: s.Expr) -> bool:
    if isinstance(expr, s.Number):
        return isinstance(literals.parse(expr.text), float)
    if isinstance(expr, s.Name):
        return expr.text in builder.floats
    if isinstance(expr, s.Apply):
        op = builder.find(expr.name)
        if op and op.is_builtin and _MOVES.fullmatch(op.name):
            return any(_is_float(builder, arg) for arg in expr.args)
        return op is not None and op.result.base == "float"
    if isinstance(expr, s.Operator):
        is_absolute = expr.symbol == "|" and len(expr.args) == 1
        keeps_type = expr.symbol in ("+", "-", "*", "/") or is_absolute
        return keeps_type and any(_is_float(builder, arg) for arg in expr.args)
    call = expr.value if isinstance(expr.value, s.Apply) else None
    if call and isinstance(expr, s.Member) and (op := builder.find(f"{call.name}.{expr.name}")):
        return op.result.base == "float"
    return getattr(expr, "name", "") != "poison" and _is_float(builder, expr.value)
