"""A rule as written to a `Rule`, with one form for each layer and choice of hardware opcodes."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from rewrite.errors import InputError, error
from rewrite.lang import limits
from rewrite.lang import syntax as s
from rewrite.lang.forms import make_form
from rewrite.lang.layers import Layer
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import MODES, Form, Limit, Matching, Rule, Scope
from rewrite.lang.terms import Call, Op, Sizing, instructions

_RESULT = "the result"  # no variable can have this name


class Context(NamedTuple):
    """What the settings above a statement have set."""

    layers: tuple[str, ...] = ("",)  # "" is the scope's default
    pass_name: str = "main"
    modes: tuple[str, ...] = MODES
    wrap_literals: bool = False
    matching: Matching | None = None
    gone: frozenset[int] = frozenset()  # `without sizes`


def make_rule(
    decl: s.RuleDecl,
    scope: Scope,
    context: Context = Context(),  # noqa: B008 (it is immutable)
    bindings: tuple[str, ...] = (),
    source_line: str = "",
) -> Rule:
    """Raises `InputError` with every problem of the rule."""
    layers = [scope.layer(name) for name in context.layers]
    if layers != [scope.layer()] or bindings:
        decl = _spell_out_operands(decl, scope, layers[-1])
    forms: list[Form] = []
    for layer in layers:
        if layer is scope.layer() and context.matching:
            forms += context.matching(decl, scope, context.wrap_literals, context.gone)
            continue
        form, calls = make_form(decl, scope, layer.name, context.wrap_literals)
        if any(call.op.layer == layer.lowers for call in calls):
            forms += _hardware_forms(decl, scope, context, form, calls)
        else:
            forms.append(form)
    if context.gone:
        forms = [_without(form, context.gone) for form in forms]
    return Rule(
        decl.name,
        decl.span,
        context.pass_name,
        tuple(layer.name for layer in layers),
        tuple(forms),
        decl,
        context.modes,
        bindings,
        source_line,
        wrap_literals=context.wrap_literals,
        matching=context.matching,
        gone=context.gone,
    )


def revise(rule: Rule, decl: s.RuleDecl, scope: Scope) -> Rule:
    """Another rule in the place of `rule`."""
    settings = rule.pass_name, rule.modes, rule.wrap_literals, rule.matching, rule.gone
    return make_rule(decl, scope, Context(rule.layers, *settings), rule.bindings, rule.source_line)


def make_limit(decl: s.LimitDecl, scope: Scope, layer: str) -> dict[tuple[Op, int], Limit]:
    """The limit, by its opcode and each size of the result that it is for."""
    pattern, formula, accuracy, span = decl
    args = pattern.args if isinstance(pattern, s.Apply) and not pattern.attributes else ()
    names = {arg.text for arg in args if isinstance(arg, s.Name) and not arg.const}
    if not args or len(names) < len(args) or not (formula or accuracy):
        hint = "write `limit frcp(a@32) within 1 ulp`, or `limit fsqrt(a) = frcp(frsq(a))`"
        raise error("a limit has one opcode on distinct variables, then its error", span, hint)
    rule = s.RuleDecl("", s.Named(pattern, _RESULT, span), formula or pattern, None, True, span)
    if not formula:
        rule = rule._replace(replacement=s.Name(_RESULT, span))
    form = make_form(rule._replace(accuracy=accuracy), scope, layer, wrap=False)[0]
    op = form.pattern.op
    if op.result.base != "float" or form.pattern.lanes:
        raise error("a limit is for an opcode that gives one float in each lane", span)
    limit = Limit(replace(form, limits=()), bool(formula), statement_text(decl), span)
    return {(op, sizing[form.pattern.size]): limit for sizing in form.sizings}


def _without(form: Form, gone: frozenset[int]) -> Form:
    """An enumerated operand has a size only to be computed with, so it is never gone."""
    calls = instructions(form.pattern)
    pairs = (pair for call in calls for pair in zip(call.args, call.op.sources, strict=True))
    matched = {form.pattern.size, *(arg.size for arg, type_ in pairs if not type_.enumeration)}
    kept = (each for each in form.sizings if gone.isdisjoint(each[size] for size in matched))
    return replace(form, sizings=tuple(kept))


def _hardware_forms(
    decl: s.RuleDecl, scope: Scope, context: Context, generic: Form, calls: list[Call]
) -> list[Form]:
    """Every hardware opcode for a lowered one of the pattern, and the first in the replacement."""
    layer = generic.ir
    matched = set(instructions(generic.pattern))
    candidates = {
        index: _standing_for(call, scope, layer)
        for index, call in enumerate(calls)
        if call.op.layer == layer.lowers
    }
    choices: dict[tuple[Op, ...], None] = {}
    for sizing in generic.sizings:
        fitting = [
            [op for op in ops if _fits(op, calls[i], sizing)][: None if calls[i] in matched else 1]
            for i, ops in candidates.items()
        ]
        if math.prod(map(len, fitting)) + len(choices) > limits.SIZINGS:
            message = f"this stands for more than {limits.SIZINGS} hardware rules, the limit"
            raise error(message, decl.span, "name some hardware opcodes")
        choices.update(dict.fromkeys(product(*fitting)))
    forms: list[Form] = []
    failure = error("no hardware opcodes have the sizes of this rule", decl.span)
    for choice in choices:
        hardware = dict(zip(candidates, choice, strict=True))
        try:
            forms.append(make_form(decl, scope, layer.name, context.wrap_literals, hardware)[0])
        except InputError as problem:  # This choice lacks a modifier that the rule uses.
            failure = problem
    if not forms and generic.sizings and context.layers == (layer.name,):
        raise failure
    return forms


def _standing_for(call: Call, scope: Scope, layer: Layer) -> list[Op]:
    name = call.op.name
    names = {name, *(call.op.sized_name(bits) for bits in call.op.result.sizes)}
    ops = [
        op for op in dict.fromkeys(scope.ops.values()) if op.attributes.get(layer.lowers) in names
    ]
    if not ops:
        hint = "name a hardware opcode; `rewrite ops` lists them"
        raise error(f"no {layer.name.upper()} opcode stands for `{name}`", call.span, hint)
    return ops


def _fits(op: Op, call: Call, sizing: Sizing) -> bool:
    args = call.args[::-1] if "reversed" in op.attributes else call.args
    if len(args) != len(op.sources):
        return False
    pairs = zip((*args, call), (*op.sources, op.result), strict=True)
    return all(sizing[term.size] in type_.sizes for term, type_ in pairs)


def _spell_out_operands(decl: s.RuleDecl, scope: Scope, layer: Layer) -> s.RuleDecl:
    """`op(...)` becomes `op(src0, src1)`."""

    def spell(expr: s.Expr) -> s.Expr:
        if isinstance(expr, s.Member | s.Named):
            return expr._replace(value=spell(expr.value))
        if not isinstance(expr, s.Apply | s.Operator):
            return expr
        args: list[s.Expr] = []
        for arg in expr.args:
            op = scope.find(expr.name, layer) if isinstance(expr, s.Apply) else None
            if op and isinstance(arg, s.Name) and arg.text == "...":
                count = len(op.sources) - len(expr.args) + 1
                args += [s.Name(f"src{i}", arg.span) for i in range(count)]
            else:
                args.append(spell(arg))
        return expr._replace(args=tuple(args))

    return decl._replace(pattern=spell(decl.pattern), replacement=spell(decl.replacement))
