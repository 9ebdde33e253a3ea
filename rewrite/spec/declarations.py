"""What proofs and matchers take for granted of a declared opcode, as rules to be proved.

`commutative`: its first two operands may be swapped. `nonstrict`: any value may take the place of
a poison operand, as it will when a rule rewrites that operand.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product

from rewrite.lang import guards as g
from rewrite.lang import syntax as s
from rewrite.lang.rules import Form, Rule, RuleSet
from rewrite.lang.terms import Call, Op, Type, Var, below, poison_of, variables_in

DOUBTS = {
    "commutative": "is declared commutative, but that could not be proved",
    "nonstrict": "may do something else when a poison operand is given a value",
}


def declaration_rules(rule_set: RuleSet) -> list[Rule]:
    """For every opcode. Value numbering relies on them even if no rule does."""
    ops = dict.fromkeys(op for scope in rule_set.scopes.values() for op in scope.ops.values())
    return [rule for op in ops for rule in _rules_of(op)]


def relied_on(rule: Rule) -> list[Rule]:
    """For the opcodes of both sides: value numbering swaps the new instructions' operands too."""
    sides = [side for form in rule.forms for side in (form.pattern, form.replacement)]
    ops = dict.fromkeys(call.op for call in below(*sides))
    return [each for op in ops for each in _rules_of(op)]


@cache
def _rules_of(op: Op) -> list[Rule]:
    """Tests prove the built-in ones."""
    if op.is_builtin or op.kind != "op":
        return []
    asked = {name for each in op.clauses if each.term for name in variables_in(each.term)}
    sees_poison = "nonstrict" in op.attributes or not asked.isdisjoint(map(poison_of, op.params))
    claims = ["commutative"] * op.commutative + ["nonstrict"] * sees_poison
    return [_rule(op, name) for name in claims]


def _rule(op: Op, name: str) -> Rule:
    """`op(a, b) => op(b, a)`, or `op(a, b) => op(a, b)` with any value for what is poison.

    It holds at every size of the opcode's types, also those that a rule must ask for.
    """
    swaps = name == "commutative"
    order = [1, 0, *range(2, len(op.sources))] if swaps else range(len(op.sources))
    types = (*op.sources, op.result)
    classes = list(dict.fromkeys(map(_size_class, types)))
    sizes = [classes.index(_size_class(type_)) for type_ in types]
    lanes = [type_.lanes or int(any(each.lanes for each in types)) for type_ in types]
    args = [Var(param, False, sizes[i], lanes[i], op.span) for i, param in enumerate(op.params)]
    kept = frozenset(modifier.keep for modifier in op.modifiers)
    pattern = Call(op, tuple(args), sizes[-1], lanes[-1], op.span)
    every = product(*(sorted(sizes) for sizes, _ in classes))
    sizings = tuple(
        each
        for each in every
        if not op.signatures or tuple(each[i] for i in sizes) in op.signatures
    )

    def form(flags: Sequence[str]) -> Form:
        new = replace(pattern, args=tuple(args[i] for i in order), flags=kept.union(flags))
        guard = g.all_of(g.Flag(pattern, flag) for flag in flags)
        return Form(op.ir, pattern, new, guard, sizings, False, refines_poison=not swaps)

    # It must hold of what each flag promises, too.
    forms = (form([]), *(form([each.name]) for each in op.clauses if each.name and each.term))
    names = [s.Name(param, op.span) for param in op.params]
    old, new = (s.Apply(op.name, (*each,), op.span) for each in (names, [names[i] for i in order]))
    decl = s.RuleDecl(name, old, new, None, False, op.span)
    rule = Rule(name, op.span, "main", (op.layer,), forms, decl, bindings=(op.name,))
    return replace(rule, is_declaration=True)


def _size_class(type_: Type) -> tuple[frozenset[int], int]:
    return type_.sizes, 0 if type_.bits else type_.group
