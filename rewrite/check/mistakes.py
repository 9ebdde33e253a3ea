"""Likely mistakes that a rule's text shows without a proof.

They are warnings in `check` and in editors, and findings in `lint`. None changes a verdict.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rewrite.check.masking import masked_literals
from rewrite.check.reach import obstacle, tests_missing_generation
from rewrite.core.dialect import dialects
from rewrite.lang import guards as g
from rewrite.lang import literals
from rewrite.lang import syntax as s
from rewrite.lang.rules import Rule
from rewrite.lang.sizes import sizes_text
from rewrite.lang.terms import Call, Literal, Op, SizeOf, Term, walk

KINDS = ("dead", "wildcard", "literal")


class Mistake(NamedTuple):
    kind: str
    message: str  # it reads on from the rule's name


def mistakes(rule: Rule) -> list[Mistake]:
    if rule.problem:
        return []
    found = (_dead(rule), _wildcards(rule), _literals(rule))
    return [Mistake(kind, text) for kind, each in zip(KINDS, found, strict=True) for text in each]


def _dead(rule: Rule) -> Iterator[str]:
    for layer in rule.layers:
        if reason := obstacle(rule, layer):
            yield f"never fires on {layer}: {reason}"
        elif any(tests_missing_generation(form) for form in rule.forms if form.layer == layer):
            other = next(name for name, dialect in dialects().items() if dialect.generations())
            advice = f"test an `option`, or keep the rule to `layer {other}`"
            yield f"tests `gfx` on {layer}, which has no generation; {advice}"


def _wildcards(rule: Rule) -> Iterator[str]:
    names = [node.text for node in s.nodes(rule.decl.pattern) if isinstance(node, s.Name)]
    if (count := names.count("_")) > 1:
        yield (
            f"has `_` {count} times, and it is one variable: all must match the same value; "
            "write `?` for any value, or a name if they must be the same"
        )


def _literals(rule: Rule) -> Iterator[str]:
    lost: dict[str, str] = {}
    for form in rule.forms:
        for term in (form.pattern, form.replacement, *g.terms(form.guard)):
            lost |= _out_of_range(term)
        for atom in g.atoms(form.guard):
            lost |= _out_of_range_in(atom.op) if isinstance(atom, g.Asks) else {}
    for text, owner in lost.items():
        place = f" (in `{owner}`)" if owner else ""
        rounded = float(literals.parse(text))
        yield f"has `{text}`{place}, which no float holds: it would round to {rounded}"
    # Under `literals wrap` a float must be exact, and Mesa's tables count on that to pick sizes.
    misfits = [form.misfit for form in rule.forms if form.misfit]
    if len(misfits) == len(rule.forms) > 0 and not (lost or rule.wrap_literals):
        sizes = frozenset().union(*(each.sizes for each in misfits))
        yield f"has `{misfits[0].literal.text}`, which does not fit in {sizes_text(sizes)}"
    if not (lost or rule.from_table):
        yield from _masked(rule)


def _masked(rule: Rule) -> Iterator[str]:
    sizes: dict[tuple[str, str], set[int]] = {}
    for text, owner, bits in (each for form in rule.forms for each in masked_literals(form)):
        if not _tests_size(owner):
            sizes.setdefault((text, owner.name), set()).add(bits)
    for (text, name), small in sizes.items():
        yield (
            f"has `{text}` (in `{name}`), which does not fit in {sizes_text(frozenset(small))} and "
            "is another number there; compute at a wider size, or leave those sizes out"
        )


def _tests_size(op: Op) -> bool:
    """Its body may keep a literal from the sizes that it does not fit, as `bits(a) > 8` does."""
    calls = (term for term in walk(op.body.term) if isinstance(term, Call)) if op.body else ()
    kinds = ({*map(type, call.args)} for call in calls if call.op.result.base == "bool")
    return {SizeOf, Literal} in kinds


def _out_of_range(root: Term, owner: str = "") -> dict[str, str]:
    """Each such literal, and the declaration that has it."""
    found = {}
    for term in walk(root):
        if isinstance(term, Literal) and isinstance(term.value, literals.OutOfRange):
            found[term.text] = owner
        elif isinstance(term, Call):
            found |= _out_of_range_in(term.op)
    return found


@cache
def _out_of_range_in(op: Op) -> dict[str, str]:
    if op.is_builtin or op.body is None:
        return {}
    terms = (op.body.term, *(clause.term for clause in op.clauses if clause.term))
    return {text: at for term in terms for text, at in _out_of_range(term, op.name).items()}
