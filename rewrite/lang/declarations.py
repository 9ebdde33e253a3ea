"""What a user's `op`, `pred`, `fact` or `use` may have on its layer, before it is typed."""

from __future__ import annotations

from rewrite.errors import did_you_mean, error
from rewrite.lang import syntax as s
from rewrite.lang.guards import LICENCES, RELAXATIONS
from rewrite.lang.layer_declarations import (
    ENCODING_ATTRIBUTES,
    OP_ATTRIBUTES,
    OWN_OP_ATTRIBUTES,
    check_flag_name,
)
from rewrite.lang.layers import Layer, Modifier
from rewrite.lang.rules import Scope

_OWN_LAYER = "declare one above it, as in `layer mine sizes 8, 16, 32`"


def check_declaration(decl: s.Definition, scope: Scope, layer: Layer) -> None:
    for attribute in decl.attributes:
        _check_attribute(attribute, scope, layer)
    attributes = {attribute.name for attribute in decl.attributes}
    encoded = [each.name for each in decl.attributes if each.name in ENCODING_ATTRIBUTES]
    if layer.is_builtin and encoded and ("format" not in encoded or len({*encoded}) < len(encoded)):
        raise error("an encoding has a `format`, and each attribute once", decl.span)
    names = [param.name for param in decl.params]
    if not layer.is_builtin:
        names += [
            *attributes & scope.declared(Modifier, layer).keys(),
            *["result"] * bool(decl.clauses),
        ]
    if len(set(names)) < len(names):
        raise error(f"`{decl.name}` has two parameters of one name", decl.span)
    if decl.kind == "use" and len(decl.params) != 1:
        raise error("a `use` is about one instruction", decl.span, f"write `use {decl.name}(r)`")
    if "undefined" in attributes and (decl.kind != "fact" or decl.body or len(decl.params) != 1):
        raise error("only a `fact` with one operand and no body can be `undefined`", decl.span)
    if "modifier" in attributes and len(decl.params) != 1:
        raise error("an input modifier has one operand", decl.span)
    if "modifier" in attributes and attributes & scope.declared(Modifier, layer).keys():
        raise error("an input modifier has no output modifiers", decl.span)
    if decl.clauses or decl.results:
        subject = "clauses" if decl.clauses else "several results"
        if layer.is_builtin:
            raise error(f"{subject} need a layer of your own", decl.span, _OWN_LAYER)
        if decl.kind != "op" or attributes & {"internal", "modifier"} or not decl.body:
            raise error(f"only an instruction with a body has {subject}", decl.span)
    if decl.results:
        _check_results(decl)
    flags: list[str] = []
    for clause in decl.clauses:
        if clause.kind == "poison":
            _require_poison("`poison if`", clause, layer)
        elif clause.kind == "flag":
            _check_flag(clause, (*flags, *scope.declared(Modifier, layer)))
            flags.append(clause.name)


def _check_attribute(attribute: s.Attribute, scope: Scope, layer: Layer) -> None:
    name, value, span = attribute
    modifiers = scope.declared(Modifier, layer)
    allowed = [*OWN_OP_ATTRIBUTES, *modifiers]
    if layer.is_builtin:
        lowered = [each.lowers for each in scope.layers.values() if each.lowers]
        allowed = [*OP_ATTRIBUTES, "legacy", "reading", *modifiers, *lowered, "reversed", "helper"]
        allowed += ["undefined", *ENCODING_ATTRIBUTES * bool(layer.lowers)]
        home = next((op.layer for op in scope.ops.values() if op.modifiers), "")
        if name in modifiers and layer.name != home:
            message = f"only {home.upper()} opcodes have `{name}`"
            raise error(message, span, f"put `layer {home}` above")
    if name == "cost" and not (value.isdigit() and len(value) < 7):
        raise error("a cost is a whole number below a million", span, "write `cost=3`")
    if name in allowed:
        if name in ("nonstrict", "freeze"):
            _require_poison(f"`{name}`", attribute, layer)
        return
    choices = f"a declaration can have {', '.join(allowed)}"
    if not layer.is_builtin and name in ("nsw", "nuw", "exact", *LICENCES):
        raise error(f"`{name}` is a flag", span, f"write `flag {name} promises ...` after the body")
    if any(op.is_builtin and name in op.attributes for op in scope.ops.values()):
        message = f"only built-in opcodes take the attribute `{name}`"
        raise error(message, span, f"remove it; {choices}")
    raise error(f"unknown attribute `{name}`", span, did_you_mean(name, allowed) or choices)


def _require_poison(subject: str, at: s.Clause | s.Attribute, layer: Layer) -> None:
    """Otherwise a variable would not cover what such an instruction gives."""
    if not layer.has_poison:
        hint = f"add `[poison]` to the declaration of `{layer.name}`"
        raise error(f"{subject} needs a layer whose values can be poison", at.span, hint)


def _check_results(decl: s.Definition) -> None:
    body, count = decl.body, len(decl.results)
    if not isinstance(body, s.Operator) or body.symbol != "," or len(body.args) != count:
        hint = "write a term for each, as in `= (a + b, uadd_wraps(a, b))`"
        raise error(f"`{decl.name}` has {count} results", decl.span, hint)
    if len({result.name for result in decl.results}) < count:
        raise error(f"`{decl.name}` has two results of one name", decl.span)


def _check_flag(clause: s.Clause, taken: tuple[str, ...]) -> None:
    name = clause.name
    if name in taken:
        raise error(f"`{name}` is declared twice", clause.span)
    if clause.condition:
        check_flag_name(name, clause, ("nsz", *RELAXATIONS))
    elif name not in LICENCES:
        hint = f"write `flag {name} promises CONDITION`; only {', '.join(LICENCES)} are built in"
        raise error(f"the flag `{name}` has no meaning", clause.span, hint)
