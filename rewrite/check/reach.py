"""Why a rule can never fire on a layer, however sound it is.

Each reason is a limit of that layer's engines, which a proof knows nothing of. Finding none does
not show that the rule can fire.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite.core.dialect import dialect_of
from rewrite.lang import guards as g
from rewrite.lang.rules import Form, Rule
from rewrite.lang.sizes import sizes_text
from rewrite.lang.terms import Call, Ref, Term, instructions, named_in, unswizzled, walk


def obstacle(rule: Rule, layer: str, generations: Sequence[int] = ()) -> str:
    """What stops every form of the rule on the layer, or nothing if one may fire.

    Without `generations`, all of the layer's are considered.
    """
    forms = [form for form in rule.forms if form.layer == layer]
    if not forms:
        return "no hardware opcode has its sizes and modifiers"
    generations = generations or dialect_of(layer).generations()
    reasons = [next(_obstacles(form, generations), "") for form in forms]
    return reasons[0] if all(reasons) else ""


def unfit_replacement(rule: Rule, layers: Sequence[str]) -> str:
    """Why a pattern that has sizes is left with none by its replacement."""
    forms = [form for form in rule.forms if form.layer in layers]
    misfits = [f.misfit for f in forms if f.misfit and f.misfit.literal in walk(f.replacement)]
    if not forms or len(misfits) < len(forms):
        return ""
    return f"`{misfits[0].literal.text}` does not fit in {sizes_text(misfits[0].sizes)}"


def malformed(form: Form) -> str:
    """Why no engine could even try it."""
    if form.pattern in named_in(form.replacement):
        return "its replacement reads the instruction that it replaces"
    return dialect_of(form.layer).malformed(form)


def tests_missing_generation(form: Form) -> bool:
    """Its guard tests `gfx`, and its layer has no generations."""
    tests = any(isinstance(atom, g.GfxIs) for atom in g.atoms(form.guard))
    return tests and not dialect_of(form.layer).generations()


def _obstacles(form: Form, generations: Sequence[int]) -> Iterator[str]:
    if not form.sizings:
        calls = [*instructions(form.pattern), *instructions(form.replacement)]
        where = "the `where` of its opcodes, " * any(call.op.signatures for call in calls)
        yield f"no size fits {where}its literals and its guard"
    if form.guard == g.NEVER:
        yield "its guard is never true there"
    if reason := malformed(form):
        yield reason
    for part in g.conjuncts(form.guard):
        if isinstance(part, g.UsedOnce) and not part.negated and _is_read_twice(part.call, form):
            yield f"its pattern uses `{part.call.name}` twice, so `used_once` is false"
    yield from dialect_of(form.layer).obstacles(form, generations)


def _is_read_twice(call: Call, form: Form) -> bool:
    """Two readers that have one opcode and read it in one position may be one instruction."""
    reads = [
        (reader, 0 if reader.op.commutative and index < 2 else index)
        for reader in instructions(form.pattern)
        for index, arg in enumerate(reader.args)
        if _read_by(arg) is call
    ]
    repeats = len({reader for reader, _ in reads}) < len(reads)
    return repeats or len({(reader.op, index) for reader, index in reads}) > 1


def _read_by(operand: Term) -> Term:
    term = unswizzled(operand)
    if isinstance(term, Call) and "modifier" in term.op.attributes:
        return _read_by(term.args[0])
    return term.call if isinstance(term, Ref) else term
