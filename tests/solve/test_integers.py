"""The steps over the integers against the evaluator, at sizes where every input can be tried."""

import os
import random
from collections import Counter

import pytest
import z3

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph, ordered
from rewrite.solve import integer_query, integers, positions, samples
from rewrite.solve.integer_values import Values
from rewrite.solve.search import Budget, Search
from rewrite.solve.simplify import NormalGraph

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1))
MOVES = "iand ior ixor inot bcsel ishl ushr ishr ishl ushr bitfield_reverse u2u concat"
ARITHMETIC = (
    f"{MOVES} i2i ufind_msb " + "iadd isub imul umul_high imul_high udiv umod idiv irem " * 2
)


class Terms:
    def __init__(self, graph, seed, ops, sizes):
        self.graph, self.rng, self.ops = graph, random.Random(seed), ops.split()
        self.size = self.rng.choice(sizes)
        self.inputs = [graph.input(name, self.size) for name in "abc"[: 12 // self.size or 2]]
        self.inputs += [graph.input("n", 3)] * (len(self.inputs) == 1)
        self.made = []

    def resized(self, node, bits, op="u2u"):
        return node if node.bits == bits else self.graph.apply(op, bits, node)

    def value(self, bits, depth):
        rng = self.rng
        if depth > 0 and rng.random() < 0.85:
            self.made.append(self._operation(rng.choice(self.ops), bits, depth - 1))
            return self.made[-1]
        if rng.random() < 0.3:
            half = 1 << bits - 1
            values = [0, 1, -1, 3, half, half - 1, rng.getrandbits(bits), 1 << rng.randrange(bits)]
            return self.graph.const(rng.choice(values), bits)
        known = rng.choice(rng.choice([self.inputs, self.inputs + self.made]))
        return self.resized(known, bits, rng.choice(["u2u", "u2u", "i2i"]))

    def _operation(self, op, bits, depth):
        rng, apply, a = self.rng, self.graph.apply, self.value(bits, depth)
        if op in ("inot", "bitfield_reverse"):
            return apply(op, bits, a)
        if op == "ufind_msb":
            return self.resized(apply(op, 32, a), bits)
        if op == "bcsel":
            return apply(op, bits, self.test(depth), a, self.value(bits, depth))
        if op in ("ishl", "ushr", "ishr"):
            return apply(op, bits, a, self.resized(self.value(self.size, rng.randrange(2)), 32))
        if op in ("u2u", "i2i"):
            return self.resized(self.value(rng.choice([1, 2, 2 * self.size]), depth), bits, op)
        if op == "concat":
            halves = (self.value(bits // 2, depth) for _ in range(2))
            return a if bits % 2 else apply(op, bits, *halves)
        return apply(op, bits, a, self.value(bits, rng.randint(0, depth)))

    def test(self, depth, ops=("ieq", "ult", "ilt")):
        sides = (self.value(self.size, each) for each in (depth, self.rng.randint(0, depth)))
        return self.graph.apply(self.rng.choice(ops), 1, *sides)

    def point(self):
        return {node.detail: self.rng.getrandbits(node.bits) for node in self.inputs}

    def as_at(self, point, tests):
        values = run_scalar(tests, point)
        return [test if values[test] else self.graph.negate(test) for test in tests]


@pytest.mark.parametrize("batch", range(ROUNDS))
def test_each_node_can_have_its_value_whatever_is_assumed(batch):
    for seed in range(batch * 100, (batch + 1) * 100):
        terms = Terms(Graph(), seed, ARITHMETIC, [2, 3, 4, 5, 6, 8, 32])
        point, root = terms.point(), terms.value(terms.size, 3)
        premises = terms.as_at(point, [terms.test(1) for _ in range(seed % 4)])
        nodes, right = ordered([root, *premises]), run_scalar([root, *premises], point)
        values = Values(nodes)
        ends = {node: x.bounds[1] for node, x in values.inputs.items()}
        values.assume(premises)
        read = [(values.unsigned(node), right[node]) for node in nodes]
        read += [(values.signed(n) + (right[n] >> n.bits - 1 << n.bits), right[n]) for n in nodes]
        assert all(x.bounds[0] <= value <= x.bounds[1] for x, value in read), seed
        values.ring.facts += [f"(= {x} {value})" for x, value in read]
        for node, x in values.inputs.items():
            values.ring.facts.append(
                f"(= {x} (- {right[node]} {(right[node] > ends[node]) << node.bits}))"
            )
        solver = z3.SimpleSolver()
        solver.from_string(integer_query.query(values.ring, {}, True, attempt=seed).text)
        assert solver.check() == z3.sat, seed


@pytest.mark.parametrize("batch", range(ROUNDS))
@pytest.mark.parametrize(
    ("step", "ops", "sizes", "tests"),
    [
        (integers.by_algebra, ARITHMETIC, [3, 4, 5, 6], ("ieq", "ult", "ilt")),
        (positions.at_one_position, MOVES, [4, 4, 8], ("ieq",)),
    ],
    ids=["algebra", "positions"],
)
def test_only_what_no_input_makes_true_is_unsat(batch, step, ops, sizes, tests):
    counts = Counter()
    for seed in range(batch * 100, (batch + 1) * 100):
        graph = NormalGraph()
        terms = Terms(graph, seed, ops, sizes)
        parts = terms.as_at(terms.point(), [terms.test(2, tests) for _ in range(3)])
        # Turning one part round leaves few points, or none.
        search = Search(graph, graph.all(graph.negate(parts[0]), *parts[1:]), Budget(0.15))
        if search.goal.op != "const":
            outcome = step(search)
            counts[outcome.unsat, bool(outcome)] += 1
            assert not outcome.unsat or samples.try_all(search.nodes, search.demanded) is None, seed
    assert min(counts[True, True], counts[False, True]) >= 1, counts
