"""Enumerated operands, such as condition codes. Each is typed as a constant: its value's index."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite.errors import Span, did_you_mean
from rewrite.lang import syntax as s
from rewrite.lang.builder import Part, TermBuilder
from rewrite.lang.layers import ENUMERATION_BITS, Enumeration
from rewrite.lang.terms import Call, Literal, Ref, Term, Var, walk


def type_of(builder: TermBuilder, term: Term) -> Enumeration | None:
    if isinstance(term, Var):
        return builder.enumerated.get(term.name)
    return term.op.result.enumeration if isinstance(term, Call) else None


def enumerated_variables(pattern: Call) -> dict[str, Enumeration]:
    return {
        arg.name: source.enumeration
        for call in walk(pattern)
        if isinstance(call, Call)
        for arg, source in zip(call.args, call.op.sources, strict=True)
        if isinstance(arg, Var) and source.enumeration
    }


def operand(builder: TermBuilder, expr: s.Expr, wanted: Enumeration) -> Term:
    """A bare name is a value, so that a slip of the pen is not taken for a variable."""
    if isinstance(expr, s.Name) and not expr.const and expr.text not in (*builder.variables, "?"):
        return _value(builder, wanted, expr.text, expr.span)
    if isinstance(expr, s.Member) and getattr(expr.value, "text", "") == wanted.name:
        return _value(builder, wanted, expr.name, expr.span)
    is_bound = isinstance(expr, s.Name) and expr.text in builder.variables
    is_new = builder.part is Part.PATTERN and isinstance(expr, s.Name) and not is_bound
    term = builder.term(expr._replace(const=True) if is_new and isinstance(expr, s.Name) else expr)
    if is_new and isinstance(term, Var):
        builder.enumerated[term.name] = wanted
    found = type_of(builder, term) or _written_type(builder, expr)
    # It may be a select between values.
    is_computed = not builder.in_rule and not found and not isinstance(term, Var | Ref)
    if found != wanted and not is_computed and not builder.problems:
        hint = f"its values are {', '.join(wanted.values)}"
        builder.complain(f"a value of `{wanted.name}` is needed here", expr.span, hint)
    return term


def compared(builder: TermBuilder, operands: Sequence[s.Expr], symbol: str) -> list[Term]:
    """In `cc == eq` and `eq == f(cc)`, the other side says whose `eq` it is. Else empty."""
    owner = next(filter(None, (_written_type(builder, each) for each in operands)), None)
    if not owner or not is_numeric(owner):
        return [operand(builder, each, owner) for each in operands] if owner else []
    numbers = [each for each in operands if isinstance(each, s.Number)]
    if symbol not in ("==", "!=") or not numbers:
        return []
    text = numbers[0].text
    text = next((value for value in owner.values if value.removesuffix(".0") == text), text)
    variable = Var(owner.name, False, builder.variables[owner.name], 0, numbers[0].span)
    return [builder.keep(variable), _value(builder, owner, text, numbers[0].span)]


def is_numeric(modifier: Enumeration) -> bool:
    """Its values look like numbers, which their indices could be taken for."""
    return not all(value.isidentifier() for value in modifier.values)


def _written_type(builder: TermBuilder, expr: s.Expr) -> Enumeration | None:
    if isinstance(expr, s.Apply):
        op = builder.find(expr.name)
        return op.result.enumeration if op else None
    if isinstance(expr, s.Member) and isinstance(expr.value, s.Name):
        owner = builder.scope.choices.get(builder.layer.key(expr.value.text))
        is_hidden = expr.value.text in builder.variables
        return owner if isinstance(owner, Enumeration) and not is_hidden else None
    return builder.enumerated.get(expr.text) if isinstance(expr, s.Name) else None


def by_name(builder: TermBuilder, expr: s.Name, preferred: Enumeration | None) -> Term | None:
    """Where no operand's type says which enumeration is meant."""
    declared = builder.scope.declared(Enumeration, builder.layer).values()
    owners = [each for each in declared if expr.text in each.values]
    if preferred and preferred in owners:
        owners = [preferred]
    if len(owners) > 1:
        hint = "write " + " or ".join(f"`{each.name}.{expr.text}`" for each in owners)
        builder.complain(f"`{expr.text}` is a value of several enumerations", expr.span, hint)
    return _value(builder, owners[0], expr.text, expr.span) if owners else None


def qualified(builder: TermBuilder, expr: s.Member) -> Term | None:
    """`cond.eq`."""
    owner = _written_type(builder, expr)
    return _value(builder, owner, expr.name, expr.span) if owner else None


def _value(builder: TermBuilder, owner: Enumeration, name: str, span: Span) -> Term:
    if name not in owner.values:
        hint = did_you_mean(name, owner.values) or f"its values are {', '.join(owner.values)}"
        hint += f"; a variable is written `#{name}`" * (builder.part is Part.PATTERN)
        builder.complain(f"`{name}` is not a value of `{owner.name}`", span, hint)
        return builder.stand_in(span)
    size = builder.classes.new(frozenset({ENUMERATION_BITS}))
    return builder.keep(Literal(owner.values.index(name), name, size, 0, span))
