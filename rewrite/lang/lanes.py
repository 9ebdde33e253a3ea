"""Lane inference: how many components each term has."""

from __future__ import annotations

from rewrite.errors import error
from rewrite.lang.terms import Call, Ref, Swizzle, Term, Var


class Lanes:
    def __init__(self, variables: dict[str, int] | None = None) -> None:
        self.variables = variables or {}
        self.binding = False  # In a pattern, a use widens its variable.
        self.added: list[Term] = []
        self._read: dict[Call, int] = {}  # how many lanes a pattern's `Ref`s need of each

    def natural(self, term: Term) -> int:
        """The width that the term has by itself; 0 if it takes any."""
        if isinstance(term, Var):
            return 0 if self.binding else self.variables.get(term.name, 0)
        if isinstance(term, Swizzle):
            return len(term.indices)
        if isinstance(term, Ref):
            return self.natural(term.call) if self.binding else term.call.lanes
        if not isinstance(term, Call):
            return 0
        pairs = zip(term.args, term.op.sources, strict=True)
        return term.op.result.lanes or max(
            (self.natural(arg) for arg, source in pairs if not source.lanes), default=0
        )

    def available(self, term: Term) -> int:
        """How many lanes a swizzle may pick from; 0 if any."""
        return self.natural(term)

    def sides(self, pattern: Call, replacement: Term) -> Term:
        """Give a rule its one width, and return the replacement."""
        self.binding = True
        width = self.natural(pattern) or self.natural(replacement) or 1
        self.assign(pattern, width)
        self.binding = False
        return self.assign(replacement, width)

    def assign(self, term: Term, wanted: int) -> Term:
        """Give the term `wanted` lanes. A single lane is repeated as needed."""
        has = wanted
        if isinstance(term, Var):
            if self.binding:
                self.variables[term.name] = max(wanted, self.variables.get(term.name, 0))
            has = min(wanted, self.variables.get(term.name, wanted))
        elif isinstance(term, Ref) and self.binding:
            self._read[term.call] = max(wanted, self._read.get(term.call, 0))
            has = min(wanted, term.call.op.result.lanes or wanted)
        elif isinstance(term, Ref):
            has = min(wanted, term.call.lanes)
        elif isinstance(term, Swizzle):
            if len(term.indices) == 1:
                term.indices *= wanted
            term.indices = term.indices[:wanted]
            has = len(term.indices)
            needed = max(term.indices) + 1
            inner = self.available(term.value) or needed
            if inner < needed:
                raise error(f"this reads lane {needed} of a value with {inner}", term.span)
            term.value = self.assign(term.value, inner)
        elif isinstance(term, Call):
            has = term.op.result.lanes or max(wanted, self._read.get(term, 0))
            # In a pattern, last operand first: an instruction then follows each `Ref` to it.
            step = -1 if self.binding else 1
            pairs = [*zip(term.args, term.op.sources, strict=True)][::step]
            term.args = tuple(self.assign(arg, kind.lanes or has) for arg, kind in pairs)[::step]
        term.lanes = has
        if has == wanted:
            return term
        if has == 1 or (isinstance(term, Call) and not term.op.result.lanes):
            indices = (0,) * wanted if has == 1 else tuple(range(wanted))
            self.added.append(Swizzle(term, indices, term.size, wanted, term.span))
            return self.added[-1]
        hint = "pick lanes with a swizzle, such as `.x`"
        raise error(f"this has {has} lanes, where {wanted} are needed", term.span, hint)
