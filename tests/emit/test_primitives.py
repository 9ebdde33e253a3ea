"""Each language's primitives give what the evaluator gives."""

import random
from functools import cache

import pytest

from rewrite.core.evaluate import run_scalar
from rewrite.core.graph import Graph
from rewrite.core.primitives import TRANSCENDENTAL
from rewrite.emit.cpp import CppPrinter
from rewrite.emit.python.module import printed
from rewrite.emit.rust import RustPrinter
from rewrite.match import formula_code
from rewrite.match.checks import Formula
from tests.emit import compilers
from tests.match.primitives import primitive_nodes, samples

SIZES = {64: (1, 8, 16, 32, 33, 64), 128: (7, 64, 65, 100, 128)}
CPP = """
#include <cstdio>
#include <math.h>
#include <stdint.h>
#include <string.h>
%s
rw_word (*const functions[])(rw_word, rw_word, rw_word) = {%s};
rw_word next() {
    unsigned long long high, low;
    return scanf("%%llu %%llu", &high, &low) == 2 ? rw_word(high) << 32 << 32 | low : 0;
}
int main() {
    for (unsigned index; scanf("%%u", &index) == 1;) {
        rw_word a = next(), b = next(), c = next(), result = functions[index](a, b, c);
        unsigned long long high = result >> 32 >> 32, low = result;
        printf("%%llx%%016llx\\n", high, low);
    }
}
"""
RUST = """
#![allow(dead_code, unused_variables)]
%s
const FUNCTIONS: &[fn(Word, Word, Word) -> Word] = &[%s];
fn main() {
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let numbers: Vec<u128> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        let word = |i: usize| (numbers[i] << 64 | numbers[i + 1]) as Word;
        println!("{:x}", FUNCTIONS[numbers[0] as usize](word(1), word(3), word(5)));
    }
}
"""


@cache
def cases(word_bits):
    """A function for each primitive and size, and rows of (index, node, operands, result)."""
    graph, rng, functions, rows = Graph(), random.Random(1), [], []
    for index, (node, inputs) in enumerate(primitive_nodes(graph, SIZES[word_bits])):
        result = graph.to_bits(node)
        functions.append(formula_code.function(Formula(3, (), (((), result),), ""), f"f{index}"))
        for row in zip(*(samples(rng, each.bits, 60) for each in inputs), strict=True):
            expected = run_scalar([result], {f"c{i}": value for i, value in enumerate(row)})[result]
            rows.append((index, node, (*row, 0, 0)[:3], expected))
    return functions, rows


def computed(target, word_bits, folder):
    functions, rows = cases(word_bits)
    if target == "python":
        imports, definitions = printed(functions)
        names = {"__name__": "primitives"}
        exec("\n".join(imports + definitions), names)
        return [names[f"f{index}"](*operands) for index, _, operands, _ in rows]
    if target == "cpp":
        printer, main = CppPrinter(), CPP
        prelude = printer.prelude([row[1] for row in rows], word_bits)
    else:
        printer, main = RustPrinter(word_bits), RUST
        prelude = f"type Word = u{word_bits};\n{printer.prelude(has_floats=True)}"
    code = "\n".join([prelude, *map(printer.function, functions)])
    source = main % (code, ", ".join(function.name for function in functions))
    lines = ([row[0], *(half for n in row[2] for half in divmod(n, 1 << 64))] for row in rows)
    text = "\n".join(" ".join(map(str, line)) for line in lines)
    return [
        int(word, 16) for word in compilers.run(target, folder, source, text=text).stdout.split()
    ]


@pytest.mark.parametrize("target", ["python", *compilers.TARGETS])
@pytest.mark.parametrize("word_bits", SIZES)
def test_every_primitive(target, word_bits, tmp_path):
    results = computed(target, word_bits, tmp_path)
    for (_, node, operands, expected), result in zip(cases(word_bits)[1], results, strict=True):
        # Two maths libraries may differ in the last place.
        slack = node.op in TRANSCENDENTAL and node.bits == 64
        assert abs(result - expected) <= slack, (node.op, node.bits, node.detail, operands)
