"""The LLVM path beside the numpy evaluator, on the same graphs and inputs.

`arrays` computes a rule's two sides on random inputs. `search` tries all 2^32 inputs for a
counterexample, as the prover does. Its time, which gives "ratio", includes compiling.
"""

import json
import statistics
import time
from functools import partial

import numpy as np

from rewrite import jit
from rewrite.core import vector
from rewrite.core.graph import Graph, ordered
from rewrite.core.lower import Lowering
from rewrite.core.modes import Mode
from rewrite.lang.terms import Var, walk
from rewrite.sources import load_text

# Each has 32 bits of input, and is true.
RULES = [
    ("ieee", "iadd@16(iand(a, b), ior(a, b)) => iadd(a, b)"),
    ("ieee", "umod@16(isub(a, umod(a, b)), b) => 0"),
    ("ieee", "udiv@32(a, 3) => ushr(umul_high(a, 0xaaaaaaab), 1)"),
    ("ieee", "bit_count(bitfield_reverse(a@32)) => bit_count(a)"),
    ("ieee", "fmul@16(fneg(a), b) => fneg(fmul(a, b))"),
    ("ftz", "ffma@16(a, 1.0, b) => fadd(a, b)"),
    ("ieee", "fdiv@32(a, 4.0) => fmul(a, 0.25)"),
    ("ftz", "fsat@32(fabs(fsat(a))) => fsat(a)"),
    ("rtz", "fmul@32(a, 2.0) => fadd(a, a)"),
    ("ftz+rtz", "f2f16(fneg(a@32)) => fneg(f2f16(a))"),
]
SAMPLE = 1 << 21
BLOCKS = (1 << 13, 1 << 15, 1 << 17)  # Each side gets the length of array that suits it best.


def goal_of(rule, mode):
    graph, form = Graph(), load_text(rule).rules[0].forms[0]
    lowering, sizing = Lowering(graph, Mode.parse(mode)), form.sizings[0]
    inputs = {
        term.name: graph.input(term.name, sizing[term.size])
        for term in walk(form.pattern)
        if isinstance(term, Var)
    }
    variables = {name: [lowering.defined(node)] for name, node in inputs.items()}
    old, new = (
        lowering.term(t, sizing, variables)[0].node for t in (form.pattern, form.replacement)
    )
    return graph.negate(graph.apply("ieq", 1, old, new)), inputs


def seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def measure(mode, rule):
    goal, inputs = goal_of(rule, mode)
    nodes, rng = ordered([goal]), np.random.default_rng(0)
    data = {name: rng.integers(0, 1 << n.bits, SAMPLE, np.uint64) for name, n in inputs.items()}

    def best(run):
        def in_blocks(size):
            for start in range(0, SAMPLE, size):
                run({name: array[start : start + size] for name, array in data.items()})

        return min(seconds(partial(in_blocks, size))[0] for size in BLOCKS)

    compiling, program = seconds(lambda: jit.Program([goal]))
    numpy, arrays = best(lambda block: vector.run_ordered(nodes, block, {})), best(program)
    search, found = seconds(lambda: jit.find_input(goal, 600))
    assert found is None, (rule, found)
    return numpy / SAMPLE * 1e9, arrays / SAMPLE * 1e9, search / 2**32 * 1e9, compiling * 1e3


def main():
    print("ns of CPU for each input\n   numpy  arrays  search  compile")
    rows = []
    for mode, rule in RULES:
        rows.append(row := measure(mode, rule))
        print("{:8.2f}{:8.2f}{:8.2f}{:6.0f} ms".format(*row), f" {mode:8}{rule}", flush=True)
    on_arrays, in_search = ([row[0] / row[column] for row in rows] for column in (1, 2))
    figures = {
        "ratio": statistics.geometric_mean(in_search),
        "least_ratio": min(in_search),
        "ratio_on_arrays": statistics.geometric_mean(on_arrays),
        "least_ratio_on_arrays": min(on_arrays),
    }
    print(json.dumps({name: round(value, 1) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
