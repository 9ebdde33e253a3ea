"""A named instruction that its own pattern uses again, as in `fmul(fadd(a, b) as m, m)`.

The typer takes each such use for a variable, since it may come before the `as`. Here the first
mention in operand order becomes the `Call`, and every later one a `Ref` to it. So whatever walks
a pattern meets each instruction once, and before any `Ref` to it.
"""

from __future__ import annotations

from rewrite.errors import error
from rewrite.lang import limits
from rewrite.lang.terms import Call, Ref, Swizzle, Term, Var
from rewrite.lang.typer import Typer


def share_instructions(typer: Typer, pattern: Call) -> None:
    """Changes the pattern in place. `typer` has built it, and nothing else yet."""
    shared = {name: call for name, call in typer.named.items() if name in typer.variables}
    for name, call in shared.items():
        if name in typer.constants:
            message = f"`{name}` names an instruction, so it cannot be the constant `#{name}`"
            typer.complain(message, call.span, "use another name")
        typer.unify(call, typer.variables.pop(name), f"the other use of `{name}`")
    if shared and not typer.problems:
        _Sharing(typer, shared).visit(pattern, 0)


class _Sharing:
    def __init__(self, typer: Typer, shared: dict[str, Call]) -> None:
        self._typer = typer
        self._shared = shared
        self._entered: set[Call] = set()
        # Readers follow a `Ref`, so the limits apply to the pattern with each one written out.
        self._extent: dict[Term, tuple[int, int]] = {}  # the terms and the levels

    def visit(self, term: Term, depth: int) -> Term:
        span = term.span
        if isinstance(term, Var):
            term = self._shared.get(term.name, term)
        if isinstance(term, Call) and term in self._entered:
            if term not in self._extent:
                message = f"`{term.name}` would be an operand of itself"
                raise error(message, span, "use another name for this value")
            ref = Ref(term, term.size, 0, span)
            self._typer.terms.append(ref)
            self._extent[ref] = self._extent[term]
            return ref
        if depth > limits.NESTING:
            raise limits.too_large(span)
        below: tuple[Term, ...] = ()
        if isinstance(term, Call):
            self._entered.add(term)
            below = term.args = tuple(self.visit(arg, depth + 1) for arg in term.args)
        elif isinstance(term, Swizzle):
            term.value = self.visit(term.value, depth + 1)
            below = (term.value,)
        count = 1 + sum(self._extent[each][0] for each in below)
        levels = 1 + max((self._extent[each][1] for each in below), default=0)
        if count > limits.TERM_NODES or levels > limits.NESTING:
            raise limits.too_large(span)
        self._extent[term] = count, levels
        return term
