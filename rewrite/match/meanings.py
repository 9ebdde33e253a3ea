"""A backend knows an opcode by its name alone, and two files may each declare that name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rewrite.errors import Diagnostic
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Op, walk


def same_meaning(a: Op, b: Op) -> bool:
    # The same text can mean two things, where it calls opcodes that each file declares anew.
    return a is b or (a.text == b.text and _callees(a) == _callees(b))


def _callees(op: Op) -> list[object]:
    calls = [t.op for t in walk(op.body.term) if isinstance(t, Call)] if op.body else []
    return [callee if callee.finder else (callee.text, _callees(callee)) for callee in calls]


def conflicts(forms: Iterable[Form]) -> Iterator[Diagnostic]:
    """At least one of two meanings is not the backend's, so its proofs would say nothing."""
    terms = (t for form in forms for side in (form.pattern, form.replacement) for t in walk(side))
    first: dict[str, Op] = {}
    for op in dict.fromkeys(term.op for term in terms if isinstance(term, Call)):
        other = first.setdefault(op.name, op)
        if not same_meaning(op, other):
            own, rival = (other, op) if op.finder else (op, other)
            where = "built in" if rival.finder else f"at {rival.span}"
            message = f"these rules use two meanings of `{op.name}`; the other is {where}"
            yield Diagnostic(message, own.span, "rename one, or import one declaration everywhere")
