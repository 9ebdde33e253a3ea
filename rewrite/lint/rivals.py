"""Finds the earlier patterns that may match wherever a given one does, without trying them all.

A discrimination tree: each pattern is a path of its opcodes and literals, parents first. It
ignores repeated variables and guards, so `subsume` and the solver decide.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from rewrite.core.dialect import dialect_of
from rewrite.lang import guards as g
from rewrite.lang.literals import encode
from rewrite.lang.rules import Form, Rule
from rewrite.lang.show import guard_text
from rewrite.lang.terms import Call, Literal, Ref, Sizing, Swizzle, Term, Var, instructions, walk

# Of more rivals than twice this, only this many of the first and of the last are compared.
NEAREST = 32
_MOST_STEPS = 20_000  # of one search; commutative operands can double them at each level
_ANY = "any"


class Rival(NamedTuple):
    position: int
    rule: Rule
    form: Form


@dataclass(eq=False)
class _Node:
    next: dict[Hashable, _Node] = field(default_factory=lambda: defaultdict(_Node))
    literals: dict[Hashable, _Node] = field(default_factory=lambda: defaultdict(_Node))
    rivals: list[Rival] = field(default_factory=list)  # whose paths end here
    by_guard: dict[str, Rival] = field(default_factory=dict)  # the first of them with each guard


class Rivals:
    """The forms of one pass on one layer."""

    def __init__(self) -> None:
        self._root = _Node()
        self._count = 0

    def add(self, rule: Rule, form: Form) -> None:
        rival = Rival(self._count, rule, form)
        self._count += 1
        for sizing in _literal_sizings(form):
            node = self._root
            for term in walk(form.pattern):
                node = (node.literals if isinstance(term, Literal) else node.next)[
                    _key(term, sizing)
                ]
            node.rivals.append(rival)
            node.by_guard.setdefault(guard_text(form.guard, form.pattern), rival)

    def of(self, form: Form) -> list[Rival]:
        """In order. A rival with no guard, or with the same one, is never left out."""
        ends = {node for sizing in _literal_sizings(form) for node in self._ends(form, sizing)}
        found = sorted({rival for node in ends for rival in _nearest(node.rivals)})
        guards = [guard_text(guard, form.pattern) for guard in (g.ALWAYS, form.guard)]
        likely = {node.by_guard[text] for node in ends for text in guards if text in node.by_guard}
        return sorted({*_nearest(found), *likely})

    def _ends(self, form: Form, sizing: Sizing) -> Iterator[_Node]:
        asked = {atom.var.name for atom in g.atoms(form.guard) if isinstance(atom, g.IsConst)}
        stack: list[tuple[_Node, tuple[Term, ...]]] = [(self._root, (form.pattern,))]
        for _ in range(_MOST_STEPS):
            if not stack:
                return
            node, waiting = stack.pop()
            if not waiting:
                yield node
                continue
            term, rest = waiting[0], waiting[1:]
            term = term.call if isinstance(term, Ref) else term
            key = _key(term, sizing)
            if _ANY in node.next:
                stack.append((node.next[_ANY], rest))
            if isinstance(term, Var):
                # Rules for single values may between them cover a constant.
                if term.const or term.name in asked:
                    stack += [(each, rest) for each in islice(node.literals.values(), 2 * NEAREST)]
            elif key in node.literals:
                stack.append((node.literals[key], rest))
            elif key in node.next:
                stack += [(node.next[key], (*below, *rest)) for below in _operand_orders(term)]


def comes_first(rival: Rule, form: Form) -> list[Form]:
    """The forms of an earlier rule that its matcher tries on an instruction of this form."""
    return [
        each
        for each in rival.forms
        if each.layer == form.layer and each.pattern.op is form.pattern.op and each.sizings
        if (each.fires or rival.from_table) and not is_fallback(form, each)
    ]


def is_fallback(form: Form, rival: Form) -> bool:
    """A backend may be unable to encode an opcode, and then a later rule gets its turn."""
    if not dialect_of(form.layer).may_decline:
        return False
    known = {call.op for term in (form.pattern, form.replacement) for call in instructions(term)}
    return any(call.op not in known for call in instructions(rival.replacement))


def _nearest(rivals: list[Rival]) -> list[Rival]:
    return rivals if len(rivals) <= 2 * NEAREST else rivals[:NEAREST] + rivals[-NEAREST:]


def _literal_sizings(form: Form) -> list[Sizing]:
    """One for each way to size the pattern's literals."""
    sizes = {term.size for term in walk(form.pattern) if isinstance(term, Literal)}
    return list({tuple(each[size] for size in sizes): each for each in form.sizings}.values())


def _key(term: Term, sizing: Sizing) -> Hashable:
    if isinstance(term, Literal):
        return sizing[term.size], encode(term.value, sizing[term.size])
    if isinstance(term, Swizzle):
        return "swizzle", term.indices
    return term.op if isinstance(term, Call) else _ANY


def _operand_orders(term: Term) -> list[tuple[Term, ...]]:
    if isinstance(term, Swizzle):
        return [(term.value,)]
    assert isinstance(term, Call)
    args = term.args
    return [args, (args[1], args[0], *args[2:])] if term.op.commutative else [args]
