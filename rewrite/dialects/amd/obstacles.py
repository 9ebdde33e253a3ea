"""From a rule on layer `vop3` to the reasons why the ACO engines can never fire it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite.dialects.amd import dpp
from rewrite.dialects.amd.encoding import instruction_of
from rewrite.dialects.amd.generations import gfx_name
from rewrite.lang import guards as g
from rewrite.lang.constraints import COMPARE
from rewrite.lang.rules import Form, Rule
from rewrite.lang.terms import Call, Literal, Ref, Term, Var, instructions, walk

# An operand has at most one `neg` and one `abs`, in that order.
_MERGED_MODIFIERS = {("neg", "neg"): "--x", ("abs", "neg"): "|-x|", ("abs", "abs"): "||x||"}


def obstacles(form: Form, generations: Sequence[int]) -> Iterator[str]:
    yield from _unmatched(form.pattern)
    yield from _unbuilt(form)
    terms = (*walk(form.pattern), *walk(form.replacement))
    controls = (t.args[1] for t in terms if isinstance(t, Call) and "lane" in t.op.attributes)
    for number in (each.value for each in controls if isinstance(each, Literal)):
        if isinstance(number, int) and not any(dpp.exists(number, gfx) for gfx in generations):
            yield f"DPP's control {number:#x} is not modelled on {_listed(generations, 'or')}"
    yield from _missing_generations(form, generations)


def unbuildable(rule: Rule) -> str:
    """Why ACO's engine could never build the replacement of a pattern that it can match."""
    forms = [f for f in rule.forms if f.layer == "vop3" and not any(_unmatched(f.pattern))]
    reasons = [next(_unbuilt(form), "") for form in forms]
    return reasons[0] if reasons and all(reasons) else ""


def only_folded(form: Form) -> list[Call]:
    """Calls on run-time values of opcodes that are no instructions, and so can only be folded."""
    roles = {"modifier", "destination"}
    return [
        c
        for c in _built(form)
        if _varies(c, form) and not (instruction_of(c.op) or roles & {*c.op.attributes})
    ]


def _unmatched(pattern: Call) -> Iterator[str]:
    for call in (term for term in walk(pattern) if isinstance(term, Call) and term.op.is_builtin):
        if "destination" in call.op.attributes:
            yield f"`{call.op.name}` is only built, never matched"
        if call is not pattern and _is_address(call):
            yield f"`{call.op.name}` is read only by its memory instruction"
        inner = call.args[0] if call.args else None
        if isinstance(inner, Call) and (
            text := _MERGED_MODIFIERS.get((call.op.name, inner.op.name))
        ):
            yield f"no operand is `{text}`, since input modifiers are merged"


def _is_address(call: Call) -> bool:
    found = instruction_of(call.op)
    return found is not None and found.is_address


def _unbuilt(form: Form) -> Iterator[str]:
    old, new = form.pattern, form.replacement
    if _is_address(old) and not (isinstance(new, Call) and new.op is old.op):
        yield f"only another `{old.op.name}` can take the place of one"
    for call in _built(form):
        if "destination" in call.op.attributes and call is not form.replacement:
            yield f"`{call.op.name}` can only be outermost in a replacement"


def _built(form: Form) -> list[Call]:
    """The replacement's instructions, less the inner ones that fold to a constant."""
    calls = instructions(form.replacement)
    return [call for call in calls if call is form.replacement or _varies(call, form)]


def _varies(call: Call, form: Form) -> bool:
    asked = {a.var.name for a in g.atoms(form.guard) if isinstance(a, g.IsConst) and not a.negated}

    def is_free(term: Term) -> bool:
        return isinstance(term, Var) and not term.const and term.name not in asked

    return any(is_free(term) or isinstance(term, Ref) for term in walk(call))


def _missing_generations(form: Form, generations: Sequence[int]) -> Iterator[str]:
    left = [gfx for gfx in generations if _admits(form.guard, gfx)]
    if not left:
        yield f"its `gfx` tests fail on {_listed(generations)}"
    for call in (*instructions(form.pattern), *_built(form)):
        if left and (found := instruction_of(call.op)):
            admitted, left = left, [gfx for gfx in left if gfx in found.generations]
            if not left:
                others = ", and the rest of the rule needs that" * (admitted != [*generations])
                yield f"`{call.op.name}` does not exist on {_listed(admitted, 'or')}{others}"


def _admits(guard: g.Guard, gfx: int) -> bool:
    def decide(atom: g.Atom) -> g.Guard:
        fails = isinstance(atom, g.GfxIs) and not COMPARE[atom.comparison](gfx, atom.version)
        return g.NEVER if fails else atom

    return g.map_atoms(guard, decide) != g.NEVER


def _listed(generations: Sequence[int], word: str = "and") -> str:
    *most, last = map(gfx_name, generations)
    return f"{', '.join(most)} {word} {last}" if most else last
