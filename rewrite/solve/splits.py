"""Ways to cut a goal into easier ones. Each gives cases that between them cover all inputs."""

from __future__ import annotations

from itertools import combinations

from rewrite.core.graph import Node, ordered
from rewrite.solve import demand, lemmas, samples, solvers
from rewrite.solve.search import Search, conjuncts, model_point

Case = dict[Node, Node]  # the constant that each node is assumed to equal

_MOST_VALUES = 130
_MOST_BITS = 6
_MOST_PARTS = 32


def by_admitted_values(search: Search) -> list[Case] | None:
    """A case for each value of an input that the guard limits to few, such as powers of two."""
    graph = search.graph
    about: dict[Node, list[Node]] = {}
    for part in conjuncts(search.goal):
        nodes = ordered([part])
        inputs = [node for node in nodes if node.op == "input"]
        if len(inputs) == 1 and inputs[0].bits > 1 and not lemmas.abstractable(nodes):
            about.setdefault(inputs[0], []).append(part)
    for node, parts in about.items():
        values = _with_few_bits_set(node, parts) or _solutions(search, graph.all(*parts), node)
        if values is not None:
            return [{node: graph.const(value, node.bits)} for value in values]
    return None


def _with_few_bits_set(node: Node, parts: list[Node]) -> list[int] | None:
    for part in parts:
        if part.op == "ieq" and part.args[0].op == "bit_count" and part.args[0].args[0] is node:
            count = part.args[1]
            if count.op == "const" and count.value in (1, 2):
                places = combinations(range(node.bits), count.value)
                return [sum(1 << place for place in each) for each in places]
    return None


def _solutions(search: Search, condition: Node, node: Node) -> list[int] | None:
    graph, name = search.graph, str(node.detail)
    values: set[int] = set()
    for point in samples.sample(ordered([condition]), 4096) if condition.op != "const" else ():
        values.add(point.get(name, 0))
        if len(values) > _MOST_VALUES:
            return None
    for _ in range(16):
        known = [graph.apply("ieq", 1, node, graph.const(v, node.bits)) for v in sorted(values)]
        query = lemmas.query(ordered([graph.all(condition, graph.negate(graph.any(*known)))]))
        answer = solvers.ask_z3(query, search.budget.left(0.1))
        if answer.status != "sat":
            return sorted(values) if answer.status == "unsat" else None
        values.add(model_point(query, answer).get(name, 0))
    return None


def by_few_bits(search: Search) -> list[Case] | None:
    """A case for each value of an input of which few bits are read, such as a shift count."""
    counts = {
        n
        for node in search.nodes
        if node.op in ("ishl", "ishr", "ushr")
        for n in ordered(node.args[1:])
    }
    for node, mask in search.demanded.items():
        if node in counts and 0 < mask.bit_count() <= _MOST_BITS:
            values = (demand.spread(index, mask) for index in range(1 << mask.bit_count()))
            return [{node: search.graph.const(value, node.bits)} for value in values]
    return None


def by_condition(search: Search) -> list[Case] | None:
    """A case for each arm of a select that feeds a costly operation."""
    operands = [arg for node in lemmas.abstractable(search.nodes) for arg in node.args]
    for node in reversed(ordered(operands)):
        if node.op == "bcsel" and node.bits > 1:
            return [{node.args[0]: value} for value in (search.graph.true, search.graph.false)]
    return None


def by_zero(search: Search) -> list[Case] | None:
    """Either zero, or neither, for the first float on which a select asks that.

    Such selects come from `nsz` and legacy products. Without them, the sides often become one.
    """
    graph = search.graph
    asked = {node.args[0] for node in search.nodes if node.op == "bcsel" and node.bits > 1}
    for node in reversed(search.nodes):
        if node in asked and node.op in ("iand", "ior", "inot"):
            asked.update(node.args)
    for test in search.nodes:
        if test in asked and test.op == "ieee_eq":
            value, other = test.args
            if other.op == "const" and not other.value:
                zeros = (graph.const(sign, value.bits, True) for sign in (0, 1 << value.bits - 1))
                return [{test: graph.false}, *({value: zero} for zero in zeros)]
    return None


def by_disjunct(search: Search) -> list[Node] | None:
    """Goals of which one must be true: for a vector or a packed result, one for each lane."""
    graph = search.graph
    *premises, last = sorted(conjuncts(search.goal), key=lambda node: node.number)
    parts, stack = [], [last]
    while stack:
        node = stack.pop()
        if node.op == "ior":
            stack += node.args
        elif node.op == "inot" and node.args[0].op == "iand":
            stack += map(graph.negate, node.args[0].args)
        else:
            parts.append(node)
    return [graph.all(*premises, part) for part in parts] if 1 < len(parts) <= _MOST_PARTS else None
