"""Which float modes a rule is proved in, and keeping a matcher to those.

Hardware sets the mode of each float size on its own. So each size that a rule touches takes each
checked mode, in every combination with the other sizes. Sizes that share a mode on the rule's
layer count as one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import product

from rewrite.core.graph import Graph
from rewrite.core.lower import Lowering, NoMeaning
from rewrite.core.modes import IEEE, Mode
from rewrite.lang import guards as g
from rewrite.lang.rules import MODES, Form, Rule
from rewrite.lang.terms import Call, Op, Sizing, walk

State = frozenset[str]  # of one size: which of "ftz" and "rtz" are on
_STATES: dict[str, State] = {name: frozenset(name.split("+")) - {"ieee"} for name in MODES}


def checked_states(rule: Rule, modes: Collection[str] | None) -> list[State]:
    """The modes that were asked for; and if the guard holds in none, those that it demands."""
    if rule.forms and not any(form.ir.has_modes for form in rule.forms):
        return [_STATES["ieee"]]
    modes = MODES if rule.is_declaration else modes or rule.modes
    asked = [_STATES[name] for name in MODES if name in modes]
    if len(asked) < len(MODES) and any(_mode_atoms(form) for form in rule.forms):
        for extra in ((), ("ftz",), ("rtz",)):
            states = [*dict.fromkeys([*asked, *(state ^ {*extra} for state in asked)])]
            if any(_can_hold(form, states) for form in rule.forms):
                return states
        return list(_STATES.values())
    return asked


def _mode_atoms(form: Form) -> list[g.ModeIs]:
    return [atom for atom in g.atoms(form.guard) if isinstance(atom, g.ModeIs)]


def tested(form: Form, sizing: Sizing) -> set[tuple[str, int]]:
    """The parts of the mode that the guard asks about."""
    return {(atom.name, sizing[atom.size]) for atom in _mode_atoms(form)}


def _can_hold(form: Form, states: list[State]) -> bool:
    return any(
        in_mode(form.guard, sizing, mode) != g.NEVER
        for sizing in form.sizings
        for mode in combinations(tested(form, sizing), states, form.ir.shared_mode)
    )


def in_mode(guard: g.Guard, sizing: Sizing, mode: Mode) -> g.Guard:
    """The guard with its tests of sizes and of the mode decided."""

    def decide(atom: g.Atom) -> g.Guard:
        if isinstance(atom, g.ModeIs):
            on = sizing[atom.size] in getattr(mode, atom.name)
            return g.ALWAYS if on != atom.negated else g.NEVER
        return g.at_sizing(atom, sizing)

    return g.map_atoms(guard, decide)


def combinations(
    matters: Iterable[tuple[str, int]], states: list[State], shared: frozenset[int] = frozenset()
) -> Iterator[Mode]:
    """The modes that differ in what matters, those in which all sizes agree first."""
    names: dict[frozenset[int], set[str]] = {}
    for name, bits in sorted(matters):
        names.setdefault(shared if bits in shared else frozenset({bits}), set()).add(name)
    seen = set()
    uniform = [(state,) * len(names) for state in states]
    for index, choice in enumerate([*uniform, *product(states, repeat=len(names))]):
        key = tuple(state & names[sizes] for sizes, state in zip(names, choice, strict=True))
        if key in seen:
            continue
        seen.add(key)
        if index < len(uniform):
            yield Mode.parse("+".join(sorted(states[index])) or "ieee")
        else:
            pairs = [(b, s) for sizes, s in zip(names, choice, strict=True) for b in sizes]
            yield Mode(*(frozenset(b for b, s in pairs if n in s) for n in ("ftz", "rtz")))


def every(matters: Collection[tuple[str, int]]) -> Iterator[Mode]:
    """Each setting of these parts of the mode, with the other parts off."""
    ftz, rtz = ({bits for name, bits in matters if name == part} for part in ("ftz", "rtz"))
    for mode in combinations(matters, list(_STATES.values())):
        yield Mode(mode.ftz & ftz, mode.rtz & rtz)


def restrict(rule: Rule, modes: Collection[str] | None) -> Rule:
    """The rule, guarded so that it fires only in the modes that it is proved in."""
    states = checked_states(rule, modes)
    if len(states) == len(MODES):
        return rule
    return replace(rule, forms=tuple(_restricted(form, states) for form in rule.forms))


def _restricted(form: Form, states: list[State]) -> Form:
    if not form.sizings or not form.ir.has_modes:
        return form
    sizings = form.sizings
    needs = [consulted(form, sizing) | tested(form, sizing) for sizing in sizings]
    names = sorted({name for need in needs for name, _ in need})
    wanted = [{bits for _, bits in need} for need in needs]
    classes = [
        size
        for size in range(len(sizings[0]))
        if all(sizing[size] in bits for sizing, bits in zip(sizings, wanted, strict=True))
    ]
    covered = [{sizing[size] for size in classes} for sizing in sizings]
    fixed = sorted({n for bits, has in zip(wanted, covered, strict=True) for n in bits - has})
    classes += range(len(sizings[0]), len(sizings[0]) + len(fixed))
    limits = [
        g.any_of(g.all_of(g.ModeIs(n, size, n not in state) for n in names) for state in states)
        for size in classes
    ]
    guard = g.all_of([form.guard, *limits])
    return replace(form, guard=guard, sizings=tuple((*sizing, *fixed) for sizing in sizings))


def consulted(form: Form, sizing: Sizing) -> set[tuple[str, int]]:
    """The parts of the mode that the opcodes of the form depend on."""
    roots = [form.pattern, form.replacement]
    uses = []
    for atom in g.atoms(form.guard):
        if isinstance(atom, g.Holds):
            roots.append(atom.term)
        elif isinstance(atom, g.Asks):
            uses.append((atom.op, atom.args, atom.op.result.bits or sizing[atom.args[0].size]))
    uses += [
        (term.op, term.args, sizing[term.size])
        for root in roots
        for term in walk(root)
        if isinstance(term, Call)
    ]
    return {
        part
        for op, args, bits in uses
        for part in _consulted_by(op, tuple((sizing[a.size], a.lanes or 1) for a in args), bits)
    }


@lru_cache(maxsize=4096)
def _consulted_by(
    op: Op, shape: tuple[tuple[int, int], ...], bits: int
) -> frozenset[tuple[str, int]]:
    graph = Graph()
    lowering = Lowering(graph, IEEE)
    operands = [[lowering.defined(graph.input("x", n))] * lanes for n, lanes in shape]
    with suppress(NoMeaning):
        result = lowering.apply(op, operands, bits)
        for clause in op.clauses:
            if clause.term:
                lowering.part_of(op, clause.term, operands, bits, frozenset(), {"result": result})
    return frozenset(lowering.consulted)
