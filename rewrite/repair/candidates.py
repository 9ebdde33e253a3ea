"""The changes to a rule that could answer a counterexample.

These are only guesses. The search proves a change before anyone sees it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from rewrite.lang import guards as g
from rewrite.lang import syntax as s
from rewrite.lang.enumerators import enumerated_variables
from rewrite.lang.layers import Layer
from rewrite.lang.rules import Form, Rule, Scope
from rewrite.lang.terms import Call, Op, Var, instructions, variables_in, walk
from rewrite.prove.verdict import Counterexample
from rewrite.repair.changes import Change, Edit, written_at
from rewrite.repair.constants import constant_conditions

# What a change takes away from the rule. The search tries the cheapest totals first.
_DROP = 1
_MODIFIER = _CANONICALIZE = _SIZE = 2
_FREEZE = _ENUMERATOR = 3
_LICENCE = _USED_ONCE = 4
_MODE = _CONSTANT = 5
_FACT = 6
_NO_WRAP = 7
_INEXACT = 11


def changes_against(
    example: Counterexample, rule: Rule, tried: Rule, made: Mapping[str, Change], scope: Scope
) -> Iterator[Change]:
    """Changes to `rule` that might rule out a counterexample to `tried`, which has some `made`."""
    form = tried.forms[example.form]
    calls = instructions(form.pattern)
    further = [*_modifiers(example, rule, calls)]
    if form.ir.is_builtin:
        if any(call.op.is_float for call in calls):
            further += _float_changes(example, calls[0])
        further += _no_wrap(rule, calls)
    else:
        further += [*_own_flags(rule, form), *_on_values(example, rule, form, scope)]
        further += _mode_changes(example) if form.ir.has_modes else ()
    if sum(change.is_on_constants for change in made.values()) < 2:
        further += [
            Change(f"#{topic}", _CONSTANT, condition)
            for topic, condition in constant_conditions(example, rule, calls)
        ]
    yield from _size_limits(example, rule, tried)
    yield from _enumerator_limits(example, form, made)
    yield from (change for change in further if change.topic not in made)


def helpers(scope: Scope, layer: Layer) -> list[Op]:
    """What a repair may add to a rule on a user's layer: a plain freeze, or a fact of one value."""
    own = () if layer.is_builtin else scope.visible(layer).values()
    return [
        op
        for op in dict.fromkeys(own)
        if op.layer == layer.name and len(op.sources) == 1 and op.body
        if op.kind in ("fact", "pred") or ("freeze" in op.attributes and not op.clauses)
    ]


def _own_flags(rule: Rule, form: Form) -> Iterator[Change]:
    """A flag less on a new instruction, or one more on a matched one."""
    for call in instructions(form.replacement):
        if written_at(rule.decl.replacement, call.span):
            for name in (name for name in call.op.flags if name in call.flags):
                yield Change(f"{call.span} {name}", _DROP, edit=Edit("drop", name, call.span))
    required = g.conjuncts(form.guard)
    for call in instructions(form.pattern):
        if len(written_at(rule.decl.pattern, call.span)) == 1:
            for name in (name for name in call.op.flags if g.Flag(call, name) not in required):
                cost = _INEXACT if name == "inexact" else _LICENCE
                yield Change(f"{call.span} {name}", cost, edit=Edit("require", name, call.span))


def _on_values(example: Counterexample, rule: Rule, form: Form, scope: Scope) -> Iterator[Change]:
    """Freeze a variable, ask about it, or make a matched freeze the rule's own."""
    variables = {t.name: t for t in walk(form.pattern) if isinstance(t, Var) and t.name[0] != "?"}
    poisoned = {shown.label for shown in example.inputs if "poison" in shown.text}
    poisoned &= variables_in(form.replacement)
    types = enumerated_variables(form.pattern)
    for op in helpers(scope, form.ir):
        for name, var in variables.items():
            if op.kind == "op" and name in poisoned:
                yield Change(f"freeze {name}", _FREEZE, edit=Edit("wrap", op.name, name))
            elif op.kind == "fact" and not var.const:
                yield Change(f"{op.name} {name}", _FACT, f"{op.name}({name})")
            elif op.kind == "pred" and var.const and op.sources[0].enumeration == types.get(name):
                yield Change(f"#{name}", _CONSTANT, f"{op.name}({name})")
    for call in instructions(form.pattern)[1:]:
        if "freeze" in call.op.attributes and (named := _name(rule, call)):
            yield Change(f"used_once {named[0]}", _USED_ONCE, f"used_once({named[0]})", named[1])


def _enumerator_limits(
    example: Counterexample, form: Form, made: Mapping[str, Change]
) -> Iterator[Change]:
    """Give up one more value. The change replaces an earlier limit on the same variable."""
    enumerations = enumerated_variables(form.pattern)
    for shown in (each for each in example.inputs if each.label in enumerations):
        name, values = shown.label, enumerations[shown.label].values
        topic = f"enumerator {name}"
        kept = [v for v in (made[topic].kept if topic in made else values) if v != shown.text]
        lost = [value for value in values if value not in kept]
        if len(kept) < len(lost):
            condition = " or ".join(f"{name} == {value}" for value in kept)
            condition = f"({condition})" if kept[1:] else condition
        else:
            condition = " and ".join(f"{name} != {value}" for value in lost)
        if kept and name[0] != "?":
            yield Change(topic, _ENUMERATOR, condition, kept=tuple(kept))


def _modifiers(example: Counterexample, rule: Rule, calls: list[Call]) -> Iterator[Change]:
    for index, setting in example.modifiers:
        if flag := _flag(rule, calls[index], setting.partition("=")[0], _MODIFIER):
            yield flag._replace(condition=f"not {flag.condition}")


def _no_wrap(rule: Rule, calls: list[Call]) -> Iterator[Change]:
    for call in calls:
        for name in ("nuw", "nsw"):
            if name in call.op.attributes and (flag := _flag(rule, call, name, _NO_WRAP)):
                yield flag


def _flag(rule: Rule, call: Call, flag: str, cost: int) -> Change | None:
    named = _name(rule, call)
    return named and Change(f"{named[0]}.{flag}", cost, f"{named[0]}.{flag}", named[1])


def _name(rule: Rule, call: Call) -> tuple[str, Edit | None] | None:
    """The instruction's name, or a fresh one with the edit that gives it."""
    nodes = s.nodes(rule.decl.pattern)
    written = {node.name for node in nodes if isinstance(node, s.Named)}
    if call.name in written:
        return call.name, None
    # Imported rules have one span for all their parts.
    if len(written_at(rule.decl.pattern, call.span)) != 1:
        return None
    index = [node.span[:3] for node in nodes if isinstance(node, s.Apply)].index(call.span[:3])
    taken = written | {node.text for node in nodes if isinstance(node, s.Name)}
    name = f"m{index}" if index else "root"
    while name in taken:
        name += "_"
    return name, Edit("name", name, call.span)


def _float_changes(example: Counterexample, root: Call) -> Iterator[Change]:
    shown = (*example.inputs, *example.steps, example.pattern, example.replacement)
    values = " ".join(value.text for value in shown)
    if root.op.result.base == "float" and "ftz" in example.mode:
        yield Change("canonicalize", _CANONICALIZE, edit=Edit("wrap", "fcanonicalize"))
    yield Change("nsz", _LICENCE, "nsz")
    for special in ("nan", "inf"):
        if special in values:
            yield Change(f"n{special}", _LICENCE, f"n{special}")
    yield Change("contract", _LICENCE, "contract")
    yield from _mode_changes(example)
    yield Change("inexact", _INEXACT, "inexact")


def _mode_changes(example: Counterexample) -> Iterator[Change]:
    yield Change("ftz", _MODE, "not ftz" if "ftz" in example.mode else "ftz")
    if "rtz" in example.mode:
        yield Change("rtz", _MODE, "not rtz")


def _size_limits(example: Counterexample, rule: Rule, tried: Rule) -> Iterator[Change]:
    """Give up one more size. The change replaces an earlier limit on the same variable."""
    limited = set()
    for shown in example.inputs:
        every, left = _sizes(rule, shown.label), _sizes(tried, shown.label)
        kept = [bits for bits in left if bits != shown.bits]
        classes = tuple(_size_classes(rule, shown.label))
        is_trivial = kept == [1] and not tried.forms[example.form].ir.is_builtin
        if not kept or kept == left or is_trivial or classes in limited or shown.label[0] == "?":
            continue
        limited.add(classes)
        size = f"bits({shown.label})"
        if len(kept) == 1:
            condition = f"{size} == {kept[0]}"
        else:
            parts = [f"{size} >= {kept[0]}"] if kept[0] != every[0] else []
            parts += [f"{size} <= {kept[-1]}"] if kept[-1] != every[-1] else []
            parts += [f"{size} != {n}" for n in every if kept[0] < n < kept[-1] and n not in kept]
            condition = " and ".join(parts)
        yield Change(size, _SIZE * (len(every) - len(kept)), condition)


def _size_classes(rule: Rule, variable: str) -> Iterator[int]:
    for form in rule.forms:
        uses = (t for t in walk(form.pattern) if isinstance(t, Var) and t.name == variable)
        yield next((use.size for use in uses), -1)


def _sizes(rule: Rule, variable: str) -> list[int]:
    pairs = zip(rule.forms, _size_classes(rule, variable), strict=True)
    return sorted({sizing[size] for form, size in pairs if size >= 0 for sizing in form.sizings})
