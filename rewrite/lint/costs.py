"""Rules whose replacement costs more than all that they match, by the opcodes' `[cost=N]`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from rewrite.lang import guards as g
from rewrite.lang.rules import Form, Rule, Scope
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Ref, Var, reused, walk
from rewrite.lint.findings import Finding


def costlier(rules: Sequence[Rule], scopes: Mapping[str, Scope]) -> Iterator[Finding]:
    priced = {
        op.layer
        for scope in scopes.values()
        for op in scope.ops.values()
        if "cost" in op.attributes and not op.ir.is_builtin
    }
    for rule in rules:
        for form in (form for form in rule.forms if form.sizings and not _is_lowering(form)):
            old, new = _removed(form), _built(form)
            has_costs = form.layer in priced or any("cost" in c.op.attributes for c in old + new)
            if has_costs and _total(new) > _total(old):
                message = f"`{rule.label}` builds a cost of {_total(new)} to save {_total(old)}"
                notes = f"it builds {_listed(new)}", f"it removes at most {_listed(old)}"
                yield Finding("cost", message, rule.span, (rule,), notes)
                break


def _is_lowering(form: Form) -> bool:
    """An option says that the target wants the rule, whatever it costs."""
    return any(isinstance(atom, g.OptionIs) for atom in g.atoms(form.guard))


def _removed(form: Form) -> list[Call]:
    """The matched instructions that the replacement does not go on using."""
    kept = {term for call in reused(form.replacement) for term in walk(call)}
    return _distinct(t for t in walk(form.pattern) if isinstance(t, Call) and t not in kept)


def _built(form: Form) -> list[Call]:
    """Terms over constants alone are folded, and cost nothing."""
    return _distinct(
        call
        for call in walk(form.replacement)
        if isinstance(call, Call)
        if any(isinstance(t, Ref) or (isinstance(t, Var) and not t.const) for t in walk(call))
    )


def _distinct(calls: Iterable[Call]) -> list[Call]:
    """Equal terms are one instruction, and so are the results of one."""

    def key(call: Call) -> Hashable:
        size = call.size if call.op.result_index is None else None
        return call.op.instruction, size, call.flags, *map(term_text, call.args)

    return list({key(call): call for call in calls}.values())


def _total(calls: Sequence[Call]) -> int:
    return sum(call.op.cost for call in calls)


def _listed(calls: Sequence[Call]) -> str:
    return ", ".join(f"`{call.op.instruction}` ({call.op.cost})" for call in calls) or "nothing"
