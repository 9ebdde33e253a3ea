"""Lays a pattern out over places: what to load, and which tests make its shape match."""

from __future__ import annotations

from collections import defaultdict

from rewrite.errors import error
from rewrite.lang import guards, literals
from rewrite.lang.rules import Form
from rewrite.lang.terms import (
    ALL_SIZES,
    Call,
    Literal,
    Ref,
    Swizzle,
    Term,
    Var,
    swizzle_text,
    unswizzled,
    walk,
)
from rewrite.match import swaps
from rewrite.match.checks import (
    CONSTANT,
    ROOT,
    Equals,
    HasLanes,
    IsKind,
    Place,
    Reads,
    Same,
    Test,
)
from rewrite.match.plan import Check, Load, OrderBit, Pick

# Swaps that no opcode, literal or repeated variable settles. Each can double the candidates.
MAX_OPEN_SWAPS = 20
MAX_ORDER_BITS = 64
MAX_INSTRUCTIONS = 1024
# A pattern's first swaps count towards the order of its matches, even if opcodes settle them.
_ORDERED_SWAPS = 8


class Layout:
    """`opcodes` finds the instructions. `shape` then tests constants, lanes and repeats."""

    def __init__(self, form: Form, may_decline: bool) -> None:
        self.form = form
        self.opcodes: list[Load | Pick | Check] = []
        self.shape: list[Load | Pick | Check] = []
        self.where: dict[Term, Place] = {}
        self.calls: dict[Call, Place] = {}  # with the instruction's own lanes, in order
        self.variables: dict[str, Place] = {}
        self.widths: dict[str, int] = {}
        self.order: list[OrderBit] = []
        self._uses: dict[str, list[tuple[Place, Var, tuple[int, ...] | None]]] = defaultdict(list)
        self._loaded = {ROOT}

        pattern = form.pattern
        if sum(isinstance(term, Call) for term in walk(pattern)) > MAX_INSTRUCTIONS:
            raise error(f"the pattern has more than {MAX_INSTRUCTIONS} instructions", pattern.span)
        live = swaps.live_swaps(form, may_decline)
        self._live = set(live)
        self._counted = _counted_swaps(pattern, live)
        self._visit(pattern, ROOT, "the root")
        self._bind_variables()

    def derive(self, place: Place, steps: list[Load | Pick | Check]) -> Place:
        """Loads a `select` or `whole` place, unless an earlier step has."""
        if place not in self._loaded:
            self._loaded.add(place)
            steps.append(Load(place))
        return place

    def _visit(self, term: Term, place: Place, role: str) -> None:
        self.where[term] = place
        indices = None
        while isinstance(term, Swizzle):
            picked: tuple[int, ...] = term.indices
            indices = picked if indices is None else tuple(picked[i] for i in indices)
            term = term.value
            self.where[term] = place
        if isinstance(term, Call):
            self._visit_call(term, place, indices, role)
        elif isinstance(term, Ref):
            call = term.call
            lanes = tuple(range(term.lanes)) if indices is None else indices
            self._repeats(place, self.calls[call], call.lanes, lanes, call.name)
        elif isinstance(term, Var):
            self._uses[term.name].append((place, term, indices))
            if term.const and place.step != "field":
                self._test(IsKind(place, CONSTANT), f"`{term.name}` is a constant")
        else:
            assert isinstance(term, Literal)
            if place.step != "field":
                self._test(IsKind(place, CONSTANT), f"{role} is the constant {term.text}")
            self._test(self._equals(term, place), f"{role} is {term.text}")

    def _visit_call(
        self, call: Call, place: Place, indices: tuple[int, ...] | None, role: str
    ) -> None:
        op = call.op
        self.opcodes.append(Check(IsKind(place, op), f"{role} is `{op.name}`", True))
        self.calls[call] = place
        if place == ROOT:
            if call.lanes and not op.result.lanes:
                lanes = HasLanes(place, call.lanes)
                self.opcodes.append(Check(lanes, f"the root has {call.lanes} lanes", True))
        elif indices is not None or op.result.lanes:
            wanted = tuple(range(call.lanes)) if indices is None else indices
            self._test(Reads(place, wanted), f"`{op.name}` is read as `.{swizzle_text(wanted)}`")
            if indices is not None and op.result.lanes:
                self.calls[call] = self.derive(place.whole(call.lanes), self.shape)
            elif indices is not None:
                wide = HasLanes(place, call.lanes, or_more=True)
                self.opcodes.append(Check(wide, f"`{op.name}` has {call.lanes} lanes", True))
                self.calls[call] = place = self.derive(place.whole(call.lanes), self.opcodes)

        # A fixed order for commutative operands lets more rules share tests.
        swapped = call in self._live and not op.sources[0].enumeration
        inverted = swapped and _rank(call.args[1]) < _rank(call.args[0])
        if swapped and call in self._counted:
            self.order.append(OrderBit(place, inverted))
        elif swapped:
            first = unswizzled(call.args[inverted])
            assert isinstance(first, Call)
            self.opcodes.append(Pick(place, first.op))
        for index, (arg, source) in enumerate(zip(call.args, op.sources, strict=True)):
            either = swapped and index < 2
            operand = place.operand(index ^ inverted if either else index, either)
            operand = place.enumerated(index) if source.enumeration else operand
            self.opcodes.append(Load(operand, source.lanes, op))
            which = "an operand" if either else f"operand {index + 1}"
            self._visit(arg, operand, f"{which} of `{op.name}`")

    def _bind_variables(self) -> None:
        needs = _lanes_needed(self.form)
        for name, uses in self._uses.items():
            uses.sort(key=lambda use: (len(use[0].name), use[0].name))
            width = needs[name]
            if uses[0][0].step == "field":  # It is one value for all lanes.
                self.variables[name], self.widths[name] = uses[0][0], width
                for place, _, _ in uses[1:]:
                    self._test(Same(place, uses[0][0]), f"each `{name}` is the same value")
                continue
            full = [place for place, var, lanes in uses if lanes is None and var.lanes == width]
            home = full[0] if full else uses[0][0]
            if not full:
                self._test(HasLanes(home, width, or_more=True), f"`{name}` has {width} lanes")
            bound = home if full else self.derive(home.whole(width), self.shape)
            self.variables[name], self.widths[name] = bound, width
            for place, var, indices in uses:
                lanes = tuple(range(var.lanes)) if indices is None else indices
                if place != home:
                    self._repeats(place, bound, width, lanes, name)
                elif not full:
                    self._test(Reads(place, lanes), f"`{name}` is read as `.{swizzle_text(lanes)}`")

    def _repeats(
        self, place: Place, first: Place, width: int, lanes: tuple[int, ...], name: str
    ) -> None:
        """Tests that `place` is these lanes of `first`, which has `width` of them."""
        if lanes != tuple(range(width)):
            first = self.derive(first.select(lanes), self.shape)
        self._test(Same(place, first), f"each `{name}` is the same value")

    def _test(self, test: Test, text: str) -> None:
        derived = isinstance(test, Same) and test.other.step not in ("operand", "field")
        self.shape.append(Check(test, text, in_tree=not derived))

    def _equals(self, literal: Literal, place: Place) -> Equals:
        sizes = {bits for bits in ALL_SIZES if literals.fits(literal.value, bits)}
        sizes.update(sizing[literal.size] for sizing in self.form.sizings)
        values = tuple((bits, literals.encode(literal.value, bits)) for bits in sorted(sizes))
        return Equals(place, values, literal.text, literal.value)


def _counted_swaps(pattern: Call, live: list[Call]) -> set[Call]:
    """The swaps that get a bit in `order`. For the others, an operand's opcode shows the way."""
    counted = set(live[:_ORDERED_SWAPS])
    counted.update(call for call in live if not swaps.kinds_differ(*call.args[:2]))
    hint = "split the rule, or make the operands differ in an opcode or a literal"
    if len(counted) > MAX_ORDER_BITS:
        limit = f"{MAX_ORDER_BITS} commutative instructions whose operands look alike"
        raise error(f"the pattern has more than {limit}", pattern.span, hint)
    if len(counted) > MAX_OPEN_SWAPS:
        count = sum(call in counted for call in swaps.unsettled(pattern))
        if count > MAX_OPEN_SWAPS:
            message = (
                f"the pattern has {count} commutative instructions that can match both ways "
                f"round at once; the limit is {MAX_OPEN_SWAPS}"
            )
            raise error(message, pattern.span, hint)
    return counted


def _rank(term: Term) -> tuple[int, str]:
    term = unswizzled(term)
    if isinstance(term, Call):
        return 0, term.op.name
    return (1 if isinstance(term, Literal) else 2 if swaps.is_constant(term) else 3), ""


def _lanes_needed(form: Form) -> dict[str, int]:
    """How many lanes of each variable the rule reads anywhere."""
    needs: dict[str, int] = defaultdict(int)
    for root in (form.pattern, form.replacement, *guards.terms(form.guard)):
        read: dict[Term, int] = {}
        for term in walk(root):
            if isinstance(term, Swizzle):
                read[term.value] = max(term.indices) + 1
            elif isinstance(term, Var):
                needs[term.name] = max(needs[term.name], read.get(term, term.lanes))
    return needs
