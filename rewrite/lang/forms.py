"""One rule on one layer: typing it, and listing its sizes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from rewrite.lang import guards as g
from rewrite.lang import syntax as s
from rewrite.lang.accuracy import type_accuracy
from rewrite.lang.builder import Part
from rewrite.lang.conditions import Conditions
from rewrite.lang.lanes import Lanes
from rewrite.lang.rules import Accuracy, Form, Scope
from rewrite.lang.sharing import share_instructions
from rewrite.lang.sizings import list_sizings
from rewrite.lang.terms import Call, Op, Term, Var, named_in
from rewrite.lang.typer import Typer


def make_form(
    decl: s.RuleDecl, scope: Scope, layer: str, wrap: bool, hardware: Mapping[int, Op] | None = None
) -> tuple[Form, list[Call]]:
    """The form, and the calls of its two sides in the order that `hardware` counts them."""
    typed = type_rule(decl, Typer(scope, layer, hardware))
    return finish_form(decl, typed, Lanes(), wrap), typed.calls


class TypedRule(NamedTuple):
    typer: Typer
    pattern: Call
    replacement: Term
    guard: g.Guard
    matched: int  # how many of the typer's terms are the pattern's
    calls: list[Call]
    bytes_match: list[int]  # the pattern's terms that it alone would let have 8 bits, by index
    accuracy: Accuracy | None = None


def type_rule(decl: s.RuleDecl, typer: Typer) -> TypedRule:
    scope = typer.scope
    pattern = typer.term(decl.pattern)
    if not isinstance(pattern, Call) or "modifier" in pattern.op.attributes:
        if not typer.problems:
            hint = "start it with an opcode, as in `iadd(a, 0)`"
            typer.complain("a pattern must be an instruction", decl.pattern.span, hint)
        pattern = Call(scope.ops["iadd"], (), typer.classes.new(), 0, decl.pattern.span)
    share_instructions(typer, pattern)
    matched = len(typer.terms)
    bytes_match = [i for i, t in enumerate(typer.terms) if 8 in typer.classes.possible(t.size)]

    typer.part = Part.REPLACEMENT
    replacement = typer.term(decl.replacement, pattern.op.result.base == "float")
    typer.unify(replacement, pattern.size, "the pattern")

    typer.part = Part.GUARD
    conditions = Conditions(typer, pattern)
    parts = [conditions.bracket(call, attribute) for call, attribute in typer.conditions]
    if decl.guard:
        parts.append(conditions.guard(decl.guard))
    if pattern.op.modifiers:
        new = decl.replacement.value if isinstance(decl.replacement, s.Member) else decl.replacement
        written = () if typer.layer.is_builtin else getattr(new, "attributes", ())
        named = {attribute.name for attribute in written if attribute.value}
        parts += _carry_modifiers(pattern, replacement, g.all_of(parts), named)
    if typer.layer.is_builtin:
        parts += _contain_licences(pattern, replacement, g.all_of(parts))
    guard = g.all_of(parts)
    accuracy = decl.accuracy and type_accuracy(decl.accuracy, pattern, typer)
    if decl.accuracy and not decl.approximate:
        hint = "write `~>`; `=>` promises the same bits"
        typer.complain("`within` is for approximate rules", decl.accuracy.span, hint)
    typer.tie_halves()
    typer.raise_problems()

    if typer.constants:
        for term in typer.terms:
            if isinstance(term, Var):
                term.const = term.name in typer.constants
    return TypedRule(
        typer, pattern, replacement, guard, matched, conditions.rule_calls, bytes_match, accuracy
    )


def finish_form(decl: s.RuleDecl, typed: TypedRule, lanes: Lanes, wrap: bool) -> Form:
    typer, pattern, replacement, guard, matched, *_ = typed
    accuracy = typed.accuracy
    if not typer.lane_by_lane:
        replacement = lanes.sides(pattern, replacement)
        guard = _guard_lanes(guard, lanes)
        accuracy = accuracy and _accuracy_lanes(accuracy, lanes, pattern.lanes)
        typer.terms += lanes.added
    guard, sizings, misfit = list_sizings(typer, matched, guard, wrap, decl)
    sides = typer.layer, pattern, replacement, guard, sizings, decl.approximate
    limits = tuple(dict.fromkeys(typer.scope.limits.values()))
    return Form(*sides, misfit=misfit, accuracy=accuracy, limits=limits)


def _accuracy_lanes(accuracy: Accuracy, lanes: Lanes, width: int) -> Accuracy:
    bounds = tuple(each._replace(size=lanes.assign(each.size, width)) for each in accuracy.bounds)
    return Accuracy(bounds, accuracy.domain and lanes.assign(accuracy.domain, width), accuracy.text)


def _carry_modifiers(
    root: Call, replacement: Term, guard: g.Guard, set_: set[str]
) -> list[g.Guard]:
    """Move the root's modifiers to the new root. Where they cannot go, require them to be off.

    `set_` names those that the new root is given a value for, even the one that means "not set".
    """
    new = replacement if isinstance(replacement, Call) else None
    tests = [p for p in g.conjuncts(guard) if isinstance(p, g.Flag) and p.call is root]
    spelled_out = {test.name.partition("=")[0] for test in tests if not test.negated}
    pinned = [modifier for modifier in root.op.modifiers if modifier.name in spelled_out]
    needed: list[g.Guard] = []
    for index, modifier in enumerate(root.op.modifiers):
        off = g.Flag(root, modifier.name, negated=True)
        if off in tests:
            continue
        # An instruction has one value for each modifier, and applies them in one order.
        rivals = [
            *[modifier] * bool(modifier.values),
            *root.op.modifiers[index + 1 :] * (not pinned),
        ]
        has_room = new and modifier in new.op.modifiers and modifier.name not in set_
        if new and has_room and not any(m.code(new.flags) for m in rivals):
            new.flags |= {modifier.keep}
        elif modifier not in pinned:  # A rule that spells the modifier out also accounts for it.
            needed.append(off)
    return needed


def _can_matter(call: Call, licence: str) -> bool:
    """No integer converts to a NaN, and no boolean to an infinity."""
    source = call.op.sources[0].base if "convert" in call.op.attributes else "float"
    return source == "float" or licence == "nsz" or (licence == "ninf" and source != "bool")


def _contain_licences(root: Call, replacement: Term, guard: g.Guard) -> list[g.Guard]:
    """A reused instruction keeps its flags, so its licences must not reach a root without them."""
    spelled_out = {*g.atoms(guard)}
    names = ["nsz"] * root.op.gives_float + ["nnan", "ninf"] * root.op.is_float
    return [
        g.any_of([g.Flag(call, name, negated=True), g.Flag(root, name)])
        for call in named_in(replacement)
        if call.op.gives_float and call is not root
        for name in names
        if _can_matter(call, name)
        if g.Flag(call, name) not in spelled_out
    ]


def _guard_lanes(guard: g.Guard, lanes: Lanes) -> g.Guard:
    def assign(atom: g.Atom) -> g.Guard:
        if isinstance(atom, g.Holds):
            return g.Holds(lanes.assign(atom.term, lanes.natural(atom.term) or 1))
        if isinstance(atom, g.Asks):
            common = max(map(lanes.natural, atom.args), default=1)
            pairs = zip(atom.args, atom.op.sources, strict=True)
            return replace(atom, args=tuple(lanes.assign(a, t.lanes or common) for a, t in pairs))
        if isinstance(atom, g.IsConst):
            atom.var.lanes = lanes.natural(atom.var)
        return atom

    return g.map_atoms(guard, assign)
