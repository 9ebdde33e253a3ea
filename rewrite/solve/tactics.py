"""The steps that decide a goal, and the order in which they are tried: the cheapest first."""

from __future__ import annotations

from collections.abc import Sequence

from rewrite import jit
from rewrite.core.conditions import same_value
from rewrite.core.graph import NAN_INPUT, ordered
from rewrite.solve import aim, exhaustive, lemmas, samples, sat_sweep, solvers, splits
from rewrite.solve.integers import over_integers
from rewrite.solve.order import Orderings
from rewrite.solve.search import UNKNOWN, UNSAT, Outcome, Search, Step, conjuncts, implied, untimed

QUICK_SAMPLES = 256
_MORE_SAMPLES = 8192
_MOST_ORDERINGS = 400_000
_MANY_OPERATIONS = 8  # past which lemmas about pairs swamp a query
_QUOTIENTS = {"umod": "udiv", "irem": "idiv"}
_MOST_MERGES = 16


def few_samples(search: Search) -> Outcome:
    return search.confirmed(next(samples.sample(search.nodes, QUICK_SAMPLES), None))


def many_samples(search: Search) -> Outcome:
    return search.confirmed(next(samples.sample(search.nodes, _MORE_SAMPLES), None))


def aimed_briefly(search: Search) -> Outcome:
    return search.confirmed(aim.find(search, 3)) if lemmas.costly(search.nodes) else UNKNOWN


@untimed
def aimed(search: Search) -> Outcome:
    """Its 393,216 uniform inputs miss one failure in 23,000 less than once in 10 million goals."""
    return search.confirmed(aim.find(search, 24))


@untimed
def aimed_at_length(search: Search) -> Outcome:
    """If the solvers ran out of time, this takes about a fifth as long as they had."""
    if search.budget.left() > search.budget.seconds / 10:
        return UNKNOWN
    return search.confirmed(aim.find(search, int(25 * min(search.budget.seconds, 60))))


def every_ordering(search: Search) -> Outcome:
    orderings = Orderings(search.goal)
    if orderings.count > _MOST_ORDERINGS:
        return UNKNOWN
    point = orderings.first_hit()
    if point is None or orderings.complete:
        return UNSAT if point is None else search.confirmed(point)
    facts = lemmas.statements(search.graph, lemmas.abstractable(search.nodes))
    if not facts:
        return UNKNOWN
    orderings = Orderings(search.graph.all(search.goal, *facts))
    fits = orderings.count <= _MOST_ORDERINGS
    return UNSAT if fits and orderings.first_hit() is None else UNKNOWN


def without_nan_bits(search: Search) -> Outcome:
    """Drops the conjuncts that read a NaN's payload. If the rest is unsat, so is the goal."""
    graph = search.graph
    payloads = {n for n in search.nodes if n.op == "input" and str(n.detail).startswith(NAN_INPUT)}
    parts = implied(graph, search.goal) if payloads else []
    kept = [part for part in parts if payloads.isdisjoint(ordered([part]))]
    weaker = search.about(graph.all(*kept))
    is_worth_it = 2 * len(weaker.nodes) > len(search.nodes)
    return UNSAT if kept and is_worth_it and every_ordering(weaker).unsat else UNKNOWN


def without_computed_selects(search: Search) -> Outcome:
    """A select among costly results, as an early flush is, is often just a term of both sides."""
    graph, costly = search.graph, {*lemmas.costly(search.nodes)}
    free = {}
    for node in search.nodes:
        if node.op == "bcsel" and node.is_float and not costly.isdisjoint(ordered([node])):
            value = graph.to_float(graph.input(f"select:{node.number}", node.bits))
            is_flushed = graph.apply("flush", node.bits, node) is node
            free[node] = graph.apply("flush", node.bits, value) if is_flushed else value
    return UNSAT if free and every_ordering(search.about(search.replaced(free))).unsat else UNKNOWN


def every_tiny_input(search: Search) -> Outcome:
    if search.input_bits > (16 if lemmas.abstractable(search.nodes) else 13):
        return UNKNOWN
    point = samples.try_all(search.nodes, search.demanded)
    return UNSAT if point is None and not search.approximate else search.confirmed(point)


@untimed
def every_small_input(search: Search) -> Outcome:
    most = exhaustive.MOST_IN_NUMPY if search.budget.left() > 0.5 else exhaustive.ALWAYS_TRIED
    return exhaustive.decide(search, (*CHEAP, *LEAF, whole_query), most)


def every_admitted_input(search: Search) -> Outcome:
    """A guard can leave few enough values to inputs that are too wide for `find_input`."""
    is_wide = sum(node.bits for node in search.demanded) > jit.MAX_INPUT_BITS
    if not is_wide or not search.budget.llvm or search.approximate:
        return UNKNOWN
    if not jit.can_run(search.nodes):
        return UNKNOWN
    half = Search(search.graph, search.goal, search.budget.part(0.5))
    return exhaustive.decide(half, (*CHEAP, *LEAF, whole_query), 1 << 24)


def every_input_compiled(search: Search) -> Outcome:
    """Running every input takes seconds, so a short solver query goes first."""
    budget, bits = search.budget, sum(node.bits for node in search.demanded)
    if not budget.llvm or bits > jit.MAX_INPUT_BITS or search.approximate:
        return UNKNOWN
    if not jit.can_run(search.nodes):
        return UNKNOWN
    seconds = budget.left(0.25 if lemmas.costly(search.nodes) else 1.0, 0.2)
    if outcome := search.ask(lemmas.query(search.nodes), seconds):
        return outcome
    try:
        point = jit.find_input(search.goal, budget.left())
    except jit.OutOfTime:
        return UNKNOWN
    return UNSAT if point is None else search.confirmed(point)


def with_lemmas(search: Search) -> Outcome:
    """Every abstractable operation is uninterpreted. With none, this is the whole query."""
    uninterpreted = lemmas.abstractable(search.nodes)
    if len(uninterpreted) > _MANY_OPERATIONS:
        alone = lemmas.query(search.nodes, uninterpreted, pairs=False)
        if outcome := search.ask(alone, search.budget.left(0.25)):
            return outcome
    return search.ask(lemmas.query(search.nodes, uninterpreted), search.budget.left(0.06))


def with_lemmas_longer(search: Search) -> Outcome:
    """Only costly arithmetic is uninterpreted: conversions are cheap enough to encode in full."""
    costly = lemmas.costly(search.nodes)
    if not costly:
        return UNKNOWN
    return search.ask(lemmas.query(search.nodes, costly), search.budget.left(share=0.5))


def whole_query_briefly(search: Search) -> Outcome:
    if lemmas.costly(search.nodes):
        return UNKNOWN
    return search.ask(lemmas.query(search.nodes), search.budget.left(0.25))


def whole_query(search: Search) -> Outcome:
    share = 0.5 if search.budget.bitwuzla else 1.0
    return search.ask(lemmas.query(search.nodes), search.budget.left(share=share))


def with_bitwuzla(search: Search) -> Outcome:
    if not search.budget.bitwuzla:
        return UNKNOWN
    query = lemmas.query(search.nodes)
    return search.answered(query, solvers.ask_bitwuzla(query, search.budget.left()))


def with_sat_sweep(search: Search) -> Outcome:
    """Merges inner nodes that are proved equal under the goal's other conjuncts, then retries."""
    graph, start = search.graph, search.goal
    for _ in range(_MOST_MERGES):
        premise = graph.all(*sorted(conjuncts(search.goal), key=lambda node: node.number)[:-1])
        for newer, older in sat_sweep.candidates(search, premise)[:_MOST_MERGES]:
            differ = graph.all(premise, graph.negate(same_value(graph, newer, older)))
            if search.about(differ).run(LEAF).unsat:
                search = search.about(graph.all(premise, search.replaced({newer: older})))
                break
        else:
            break
    return UNSAT if search.goal is not start and search.run(LEAF).unsat else UNKNOWN


def without_remainders(search: Search) -> Outcome:
    """Writes each remainder as `a - b * (a / b)`, so that it can cancel against a quotient."""
    graph, spelled = search.graph, {}
    for node in search.nodes:
        if node.op in _QUOTIENTS:
            (a, b), bits, zero = node.args, node.bits, graph.const(0, node.bits)
            product = graph.apply("imul", bits, b, graph.apply(_QUOTIENTS[node.op], bits, a, b))
            # The identity fails for a divisor of 0, and of -1 if it overflows. Both give 0.
            odd = [
                graph.apply("ieq", 1, b, graph.const(n, bits)) for n in (0, -(node.op == "irem"))
            ]
            spelled[node] = graph.apply(
                "bcsel", bits, graph.any(*odd), zero, graph.apply("isub", bits, a, product)
            )
    return UNSAT if spelled and search.about(search.replaced(spelled)).run(LEAF).unsat else UNKNOWN


def each_admitted_value(search: Search) -> Outcome:
    return _each_case(search, splits.by_admitted_values(search), PART)


def each_shift_count(search: Search) -> Outcome:
    # With nothing to leave open, `with_lemmas` would only start the whole query and give it up.
    leaf = [step for step in LEAF if step is not with_lemmas or lemmas.abstractable(search.nodes)]
    steps = (_next_count_by_rewriting, *leaf, whole_query)
    return _each_case(search, splits.by_few_bits(search), steps, 0.8)


def _next_count_by_rewriting(search: Search) -> Outcome:
    """Splits on a second count. That gives thousands of cases, so only the simplifier runs."""
    return _each_case(search, splits.by_few_bits(search), ())


def each_arm_by_rewriting(search: Search) -> Outcome:
    return _each_case(search, splits.by_condition(search), ())


def each_arm(search: Search) -> Outcome:
    return _each_case(search, splits.by_condition(search), (*LEAF, each_arm), 0.3)


def each_zero(search: Search) -> Outcome:
    cases = splits.by_zero(search) if lemmas.costly(search.nodes) else None
    return _each_case(search, cases, (each_zero, *LEAF, with_lemmas_longer))


def each_disjunct(search: Search) -> Outcome:
    """Splits a disjunction, if each part has at most half of the abstractable operations."""
    parts = [search.about(goal) for goal in splits.by_disjunct(search) or ()]
    whole = len(lemmas.abstractable(search.nodes))
    if not whole or not parts or any(2 * len(lemmas.abstractable(p.nodes)) > whole for p in parts):
        return UNKNOWN
    for part in parts:
        outcome = part.run(PART)
        if not outcome.unsat:
            return search.confirmed(outcome.point)
    return UNSAT


def _each_case(
    search: Search, cases: Sequence[splits.Case] | None, steps: Sequence[Step], share: float = 1.0
) -> Outcome:
    if cases is None:
        return UNKNOWN
    graph, budget = search.graph, search.budget.part(share)
    for case in cases:
        inputs = {str(node.detail): value.value for node, value in case.items() if not node.args}
        said = [same_value(graph, node, value) for node, value in case.items() if node.args]
        outcome = Search(graph, graph.all(search.replaced(case), *said), budget).run(steps)
        if outcome.point is not None:
            return search.confirmed(outcome.point | inputs)
        if not outcome.unsat:
            return UNKNOWN
    return UNSAT


CHEAP: tuple[Step, ...] = (few_samples,)
LEAF: tuple[Step, ...] = (
    each_arm_by_rewriting,
    without_computed_selects,
    every_ordering,
    without_nan_bits,
    every_tiny_input,
    with_lemmas,
)
BRIEF: tuple[Step, ...] = (*LEAF, many_samples)
PART: tuple[Step, ...] = (
    *LEAF,
    few_samples,
    over_integers,
    each_admitted_value,
    with_lemmas_longer,
    whole_query,
)
THOROUGH: tuple[Step, ...] = (
    each_zero,
    each_disjunct,
    over_integers,
    with_sat_sweep,
    every_small_input,
    aimed_briefly,
    each_arm,
    each_admitted_value,
    without_remainders,
    whole_query_briefly,
    with_lemmas_longer,
    each_shift_count,
    aimed,
    every_admitted_input,
    every_input_compiled,
    whole_query,
    with_bitwuzla,
    aimed_at_length,
)
FULL: tuple[Step, ...] = (*CHEAP, *BRIEF, *THOROUGH)
