"""What a matcher must ask before it fires on a layer with `undef`.

A proof gives each variable one value, but each read of an undef value may see another. If the
replacement reads a variable once, the pattern could have seen that value at all of its reads, so
the proof holds. It fails if the pattern froze what the replacement leaves undef, or freezes anew.
It also fails if two reads lie below inner freezes: those stay, and need not have seen one value.
"""

from __future__ import annotations

from collections import Counter

from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Ref, Swizzle, Term, Var, instructions


def must_be_defined(form: Form) -> list[str]:
    """The variables for which the proof does not cover undef."""
    if not form.ir.has_undef:
        return []
    freezes = {call for call in instructions(form.pattern) if "freeze" in call.op.attributes}
    only_root = freezes == {form.pattern}
    reads: Counter[str] = Counter()

    def visit(term: Term, times: int, is_settled: bool) -> None:
        match term:
            case Var(name, const=False):
                reads[name] += times if is_settled else 2
            case Ref(call):
                visit(call, times, is_settled)
            case Swizzle(value, indices):
                visit(value, times if len(set(indices)) == len(indices) else 2, is_settled)
            case Call(op, args):
                # Others may read an inner freeze, so a new one cannot take its place.
                settles = "freeze" in op.attributes and (term in freezes or only_root)
                for arg in args:
                    visit(arg, times, is_settled or settles)

    visit(form.replacement, 1, not freezes)
    inner = (call for call in instructions(form.pattern) if call in freezes - {form.pattern})
    frozen = Counter(name for call in inner for arg in call.args for name in _open_reads(arg))
    return [name for name, count in (reads | frozen).items() if count > 1]


def _open_reads(term: Term) -> list[str]:
    """A variable for each read that no freeze within the term has settled."""
    match term:
        case Var(name, const=False):
            return [name]
        case Ref(call):
            return _open_reads(call)
        case Swizzle(value, indices):
            return _open_reads(value) * (1 if len(set(indices)) == len(indices) else 2)
        case Call(op, args) if "freeze" not in op.attributes:
            return [name for arg in args for name in _open_reads(arg)]
    return []
