"""Whether what `rewrite.rw` states leaves a rule's proof every size at which the rule fires.

Mesa's matcher knows nothing of that file, so a declaration's types must not narrow the proof.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from rewrite.check.masking import masked_literals
from rewrite.dialects.nir.mesa import releases
from rewrite.dialects.nir.mesa.context import FILE_NAME
from rewrite.dialects.nir.mesa.script import Opcode
from rewrite.errors import InputError
from rewrite.lang import syntax as s
from rewrite.lang.elaborate import Context, make_rule
from rewrite.lang.rules import Form, Scope
from rewrite.lang.sizes import sizes_text
from rewrite.lang.terms import ALL_SIZES, BOOL_SIZES, FLOAT_SIZES, Op, Sizing, Type, walk

UNCOVERED = f"{FILE_NAME} does not cover it"
_SIZES = {"float": FLOAT_SIZES, "bool": BOOL_SIZES}


class Coverage:
    """`stated` is what the file declares, and `tree` has Mesa's opcodes."""

    def __init__(self, stated: Mapping[str, Op], tree: Mapping[str, Opcode]) -> None:
        self._stated = stated
        self._mesas = {name: _as_in_mesa(op, tree.get(name)) for name, op in stated.items()}

    def gap(self, decl: s.RuleDecl, scope: Scope, context: Context) -> str:
        """Why a proof would say too little, and what to do. Empty if it would not."""
        roots = filter(None, (decl.pattern, decl.replacement, decl.guard))
        applied = (n.name for root in roots for n in s.nodes(root) if isinstance(n, s.Apply))
        reason = ""
        if self._stated and (names := sorted(self._stated.keys() & applied)):
            reason = self._lanes(names) or self._sizes(names, decl, scope, context)
        if context.gone and not reason:
            reason = _builds_gone(decl, scope, context)
        return reason and f"{UNCOVERED}: {reason}"

    def _lanes(self, names: list[str]) -> str:
        for name in names:
            ours, theirs = _types(self._stated[name]), _types(self._mesas[name])
            if [each.lanes for each in ours] != [each.lanes for each in theirs]:
                types = ", ".join(each.text for each in theirs)
                return f"declare `{name}` with Mesa's types, which are {types} with the result last"
        return ""

    def _sizes(self, names: list[str], decl: s.RuleDecl, scope: Scope, context: Context) -> str:
        def forms(widened: Iterable[str]) -> tuple[Form, ...]:
            ops = scope.ops | {name: self._mesas[name] for name in widened}
            return _forms(decl, replace(scope, ops=ops), context)

        proved, fired = forms(()), forms(names)
        if proved and not fired:
            return "the rule has no meaning with Mesa's types; give it a size, as in `a@32`"
        if missing := _instances(fired) - _instances(proved):
            narrow = [name for name in names if _instances(forms([name])) & missing] or names
            return _advice(narrow, missing, _instances(proved))
        masked = (each for form in proved for each in masked_literals(form))
        if own := [each for each in masked if self._stated.get(each.owner.name) is each.owner]:
            text, owner, bits = own[-1]
            return (
                f"`{text}` in `{owner.name}` does not fit in {sizes_text(frozenset({bits}))}; "
                "compute at 64 bits, as in `u2u64(a) < 1024`"
            )
        return ""


def _forms(decl: s.RuleDecl, scope: Scope, context: Context) -> tuple[Form, ...]:
    try:
        return make_rule(decl, scope, context).forms
    except InputError:
        return ()


def _builds_gone(decl: s.RuleDecl, scope: Scope, context: Context) -> str:
    """The pass goes on to match what it has built, with rules that are not proved at that size."""
    built = context.gone & {
        sizing[term.size]
        for form in _forms(decl, scope, context)
        for term in walk(form.replacement)
        for sizing in form.sizings
    }
    if not built:
        return ""
    return (
        f"it builds a value of {sizes_text(built)}, which `without sizes` rules out; "
        "allow that size, or fix an option that turns the rule off"
    )


def _advice(names: list[str], missing: set[Sizing], proved: set[Sizing]) -> str:
    columns = zip(zip(*missing, strict=True), zip(*proved, strict=True), strict=False)
    sizes = frozenset(n for fired, covered in columns for n in {*fired} - {*covered})
    sizes = sizes if proved else frozenset(n for each in missing for n in each)
    where = sizes_text(sizes) if sizes else "other sizes"
    # Booleans have 1 bit, so that size is never gone.
    gone = ", ".join(map(str, sorted(sizes - {1}))) * bool(proved)
    return (
        f"Mesa also matches at {where}, which the types of `{'` and `'.join(names)}` leave out; "
        "declare types without a size, as in `a: uint`, or give the rule one, as in `a@32`"
    ) + (f", or state `without sizes {gone}`" if gone else "")


def _instances(forms: Iterable[Form]) -> set[Sizing]:
    """The size of each term of the two sides, for each way to size the rule."""
    return {
        tuple(sizing[term.size] for side in (form.pattern, form.replacement) for term in walk(side))
        for form in forms
        for sizing in form.sizings
    }


def _types(op: Op) -> tuple[Type, ...]:
    return (*op.sources, op.result)


def _as_in_mesa(op: Op, signature: Opcode | None) -> Op:
    """Only for typing. Mesa asks a helper at any size."""
    attributes = {name: value for name, value in op.attributes.items() if name != "convert"}
    if op.kind != "op":
        types = [each._replace(sizes=ALL_SIZES, group=0) for each in op.sources]
        types.append(op.result._replace(sizes=frozenset({1})))
    elif signature:
        types = list(map(_mesa_type, signature.types, signature.lanes))
    elif known := releases.builtin_opcode(op.name):
        types = list(_types(known))
        attributes |= {"convert": ""} if "convert" in known.attributes else {}
    else:
        return op
    # The bases stay, since they decide how the rule's literals and flags are spelled.
    types[: len(op.sources) + 1] = [
        theirs._replace(base=ours.base) for theirs, ours in zip(types, _types(op), strict=False)
    ]
    return replace(op, sources=tuple(types[:-1]), result=types[-1], attributes=attributes)


def _mesa_type(text: str, lanes: int) -> Type:
    base = text.rstrip("0123456789")
    bits = text.removeprefix(base)
    return Type(base, frozenset({int(bits)}) if bits else _SIZES.get(base, ALL_SIZES), 0, lanes)
