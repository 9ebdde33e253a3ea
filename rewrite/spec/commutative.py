"""What `[commutative]` on a declared opcode claims, as a rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product

from rewrite.lang import guards as g
from rewrite.lang import syntax as s
from rewrite.lang.rules import Form, Rule, RuleSet
from rewrite.lang.terms import Call, Op, Type, Var
from rewrite.spec.relaxations import below


@cache
def swap_rule(op: Op) -> Rule:
    """`op(a, b) => op(b, a)` at every size of its types, also those that a rule must ask for."""
    types = (*op.sources, op.result)
    classes = list(dict.fromkeys(map(_size_class, types)))
    sizes = [classes.index(_size_class(type_)) for type_ in types]
    lanes = [type_.lanes or int(any(each.lanes for each in types)) for type_ in types]
    args = [Var(*each, op.span) for each in zip(op.params, [False] * len(types), sizes, lanes)]  # noqa: B905
    kept = frozenset(modifier.keep for modifier in op.modifiers)
    pattern = Call(op, tuple(args), sizes[-1], lanes[-1], op.span)
    every = product(*(sorted(sizes) for sizes, _ in classes))
    sizings = tuple(
        each
        for each in every
        if not op.signatures or tuple(each[i] for i in sizes) in op.signatures
    )

    def form(flags: Sequence[str]) -> Form:
        swapped = replace(pattern, args=(args[1], args[0], *args[2:]), flags=kept.union(flags))
        guard = g.all_of(g.Flag(pattern, name) for name in flags)
        return Form(op.ir, pattern, swapped, guard, sizings, approximate=False)

    # What each flag promises must be the same either way round too.
    forms = (form([]), *(form([each.name]) for each in op.clauses if each.name and each.term))
    names = [s.Name(name, op.span) for name in op.params]
    sides = (s.Apply(op.name, (*order, *names[2:]), op.span) for order in (names[:2], names[1::-1]))
    decl = s.RuleDecl("commutative", next(sides), next(sides), None, False, op.span)
    rule = Rule(decl.name, op.span, "main", (op.layer,), forms, decl, bindings=(op.name,))
    return replace(rule, is_declaration=True)


def _size_class(type_: Type) -> tuple[frozenset[int], int]:
    return type_.sizes, 0 if type_.bits else type_.group


def is_declared(op: Op) -> bool:
    """Tests prove the built-in ones."""
    return op.commutative and op.kind == "op" and not op.finder


def swap_rules(rule_set: RuleSet) -> list[Rule]:
    """One for each declaration. Value numbering relies on it even if no rule does."""
    ops = dict.fromkeys(op for scope in rule_set.scopes.values() for op in scope.ops.values())
    return [swap_rule(op) for op in ops if is_declared(op)]


def declared_in(rule: Rule) -> list[Op]:
    """A matcher swaps these in a pattern, and value numbering does once they are built."""
    sides = [side for form in rule.forms for side in (form.pattern, form.replacement)]
    return [op for op in dict.fromkeys(call.op for call in below(*sides)) if is_declared(op)]
