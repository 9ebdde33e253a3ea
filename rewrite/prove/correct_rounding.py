"""Whether a bit-exact proof needs a division or a root to be correctly rounded.

Their definitions are, and most GPUs are not. No step here has a time limit that decides the
answer, so a busy machine gives the same warnings.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Node, OpenNans
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Literal, Ref, Swizzle, Term, Var, instructions, walk
from rewrite.prove import classify
from rewrite.prove.erring import OPCODES, ErringClaim
from rewrite.prove.judge import Judge
from rewrite.prove.replay import inputs_text, replay
from rewrite.solve import tactics
from rewrite.solve.samples import Point
from rewrite.solve.search import UNSAT, Budget, Outcome, Search
from rewrite.spec.instances import Instance

_COMPLETE = (tactics.every_ordering, tactics.every_small_input)
_MOVES = ("fneg", "fabs", "bcsel", "mov", "vec2", "vec3", "vec4")


class Need(NamedTuple):
    opcodes: tuple[str, ...]
    example: str = ""  # If there is none, it was only not shown that errors do no harm.

    @property
    def warning(self) -> str:
        names = " and ".join(f"`{name}`" for name in self.opcodes)
        if self.example:
            return f"it needs {names} to be correctly rounded: {self.example}"
        return f"it may need {names} to be correctly rounded"


def approximated(form: Form) -> list[Call]:
    """The new instructions that hardware may get wrong. The matcher computes those on constants."""
    calls = filter(_may_err, instructions(form.replacement))
    return [c for c in calls if not _is_constant(c, form) and not _is_stated_correct(c, form)]


def _is_stated_correct(call: Call, form: Form) -> bool:
    """The file has a `limit` of half an ulp for it, at each size."""
    sizes = {sizing[call.size] for sizing in form.sizings}
    for limit in form.limits:
        root, accuracy = limit.form.pattern, limit.form.accuracy
        if root.op is call.op and accuracy and not (limit.inherits or accuracy.domain):
            sizes -= {
                sizing[root.size]
                for sizing in limit.form.sizings
                if all(
                    isinstance(size, Literal) and size.value <= 0.5 and unit == "ulp"
                    for size, unit in accuracy.bounds
                )
            }
    return not sizes


def _may_err(call: Call) -> bool:
    return call.op.is_builtin and call.op.name in OPCODES


def _is_constant(call: Call, form: Form) -> bool:
    constants = {t.name for t in walk(form.pattern) if isinstance(t, Var) and t.const}
    return not any(
        isinstance(term, Ref) or (isinstance(term, Var) and term.name not in constants)
        for term in walk(call)
    )


def needs(proved: Sequence[Judge], tick: Callable[[], None]) -> list[Need]:
    """`proved` are instances that hold bit for bit."""
    opcodes = sorted({call.op.name for judge in proved for call in approximated(judge.claim.form)})
    found = [need for name in opcodes if (need := _need(proved, (name,), tick))]
    if not found and len(opcodes) > 1:  # Errors that do no harm alone may add up.
        found = [need] if (need := _need(proved, tuple(opcodes), tick)) else []
    return found


def _need(
    proved: Sequence[Judge], opcodes: tuple[str, ...], tick: Callable[[], None]
) -> Need | None:
    doubt = None
    for each in proved:
        calls = [call for call in approximated(each.claim.form) if call.op.name in opcodes]
        if not calls or _errs_alike(each.claim.instance, calls):
            continue
        tick()
        plain = OpenNans(each.claim.form.ir.has_signalling_nans)
        claim = ErringClaim(plain, each.claim.instance, each.graph, calls)
        judge = Judge(each.graph, claim)
        outcome = _search(judge, may_clear=doubt is None)
        if outcome.point is not None and (example := _example(judge, claim, outcome.point)):
            return Need(opcodes, example)
        if not outcome.unsat:
            doubt = Need(opcodes)
    return doubt


def _errs_alike(instance: Instance, calls: Sequence[Call]) -> bool:
    """Each side only hands on such results, which are equal. So the pattern's may be as far off."""
    form = instance.form
    handed_on = _handed_on(form.replacement)
    return all(call in handed_on for call in calls) and all(
        isinstance(term, Call) and _may_err(term) and term not in instance.retained
        for term in _handed_on(form.pattern)
    )


def _handed_on(term: Term) -> list[Term]:
    """The terms whose value, up to sign, a lane of this one may be."""
    if isinstance(term, Swizzle):
        return _handed_on(term.value)
    if isinstance(term, Call) and term.op.is_builtin and term.op.name in _MOVES:
        arms = term.args[1:] if term.op.name == "bcsel" else term.args
        return [each for arm in arms for each in _handed_on(arm)]
    return [term]


def _search(judge: Judge, may_clear: bool) -> Outcome:
    """Unless the rule may yet be cleared, only an example is worth any time."""
    if finding := judge.quickly():
        return UNSAT if finding.proof else Outcome(point=finding.point)
    search = Search(judge.graph, judge.exact.goal, Budget(math.inf))
    outcome = search.run([tactics.many_samples])
    if may_clear and not outcome:
        outcome = search.about(_without_undefined(judge)).run(_COMPLETE)
    return outcome if outcome.point is None or judge.refutes(outcome.point) else Outcome()


def _without_undefined(judge: Judge) -> Node:
    """A weaker goal with fewer inputs to try: any undefined step of the replacement meets it."""
    graph, claim, goal = judge.graph, judge.claim, judge.exact.goal
    zeros = {graph.simplified(x): graph.const(0, x.bits) for x in claim.new.arbitrary}
    undefined = claim.graph.all(claim.precondition, claim.graph.any(*claim.new.undefined.values()))
    return graph.any(graph.rebuilt([goal], zeros)[goal], graph.simplified(undefined))


def _example(judge: Judge, claim: ErringClaim, point: Point) -> str:
    point = classify.shrink(judge, point, judge.refutes)
    example = replay(judge.exact, point, 0)
    if example is None:
        return ""
    causes = []
    for opcode, *bits in claim.errors.values():
        is_off, is_high, is_two = map(run_scalar(bits, point).get, bits)
        if is_off:
            causes.append(f"`{opcode}` is {2 if is_two else 1} ulp {'high' if is_high else 'low'}")
    before, after = example.pattern.text, example.replacement.text
    cause = " and ".join(dict.fromkeys(causes))
    return f"at {inputs_text(example)} it gives {after}, not {before}, if {cause}"
