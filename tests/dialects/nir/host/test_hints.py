"""The runtime's own hints, in real Mesa, on the cases of the Python engine."""

import pytest

from mesa_build.assembler import Shader
from tests.dialects.nir.engine.test_hints import CASES, GAPS, NEARBY, RULES, steps
from tests.dialects.nir.host.support import c_text, harness_for

pytestmark = pytest.mark.mesa


def test_values_that_meet_in_another_chain(build):
    commands = []
    for case, _ in CASES:
        rows, stored = steps(case)
        shader = Shader()
        vector = shader.input(32, 4)
        values = {name: shader.input(32, 1) for name in "st"}
        values |= {name: vector.pick(lane) for lane, name in enumerate("xyz")}
        for number, (opcode, a, b) in enumerate(rows):
            values[str(number)] = shader.alu(opcode, values[a], values[b])
        for number in stored:
            shader.output(values[str(number)])
        commands += [*shader.commands, "run rules"]
    answers = harness_for(build, c_text(RULES)).run(commands).answers
    assert [
        (case, answer == "1") for (case, _), answer in zip(CASES, answers, strict=True)
    ] == CASES


def test_a_reader_is_nearby(build):
    commands = []
    for gap in GAPS:
        shader = Shader()
        last, other = shader.input(32, 1), shader.input(32, 1)
        product = shader.alu("fmul", last, other)
        for _ in range(gap):
            last = shader.alu("fsin", last)
        shader.output(shader.alu("fadd", product, last))
        commands += [*shader.commands, "run rules"]
    answers = harness_for(build, c_text(NEARBY)).run(commands).answers
    assert [answer == "1" for answer in answers] == [*GAPS.values()]
