"""`builtin:extra` in one loop with Mesa's own passes. Rules that they undo would hang a driver."""

import random

import pytest

from mesa_build.assembler import Shader
from rewrite import sources
from rewrite.dialects.nir import host as nir_c
from rewrite.lang.literals import encode
from tests.dialects.nir.host.support import harness_for
from tests.dialects.nir.host.test_library import TIDY, instances

pytestmark = pytest.mark.mesa

LOOPS = (f"settle algebraic {TIDY}", f"settle algebraic_late extra_late {TIDY}")
BACKENDS = {
    "radv": ["options radv"],
    "radv before gfx10.3": ["options radv", "option lower_ffma32 1"],
    "fusing": ["options none", "option fuse_ffma32 1", "option has_fsub 1", "option has_isub 1"],
    "plain": ["options none"],
}
OPCODES = {
    "fadd fmul " * 5 + "ffma ffma fsub fneg fneg frcp fsqrt fexp2 fsat fabs fmin": [
        encode(number, 32) for number in (1.0, -1.0, 0.5, 2.0, 3.0, -0.3)
    ],
    "iadd iadd iadd isub imul ishl ushr ishr iand": [0, 1, 2, 5, 255, 2**32 - 1],
}
OPERANDS = {"ffma": 3} | dict.fromkeys(["fneg", "frcp", "fsqrt", "fexp2", "fsat", "fabs"], 1)


@pytest.fixture(scope="module")
def rules():
    return sources.load("builtin:extra").rules


@pytest.fixture(scope="module")
def harness(build, rules):
    return harness_for(build, nir_c.render(rules, "extra"))


def random_shader(rng):
    """Three lanes of one expression, whose leaves are the lane's own, shared or constant."""
    opcodes, constants = rng.choices(list(OPCODES.items()), (4, 1))[0]
    shader = Shader()
    own, shared = [shader.input(32, 3) for _ in range(2)], [shader.input(32, 1) for _ in range(3)]

    def term(depth):
        if depth and rng.random() < 0.8:
            opcode = rng.choice(opcodes.split())
            operands = [term(depth - 1) for _ in range(OPERANDS.get(opcode, 2))]
            return [shader.alu(opcode, *lane) for lane in zip(*operands, strict=True)]
        vector, constant = rng.choice(own), shader.const(32, rng.choice(constants))
        return rng.choice([[*map(vector.pick, range(3))], [rng.choice(shared)] * 3, [constant] * 3])

    for value in term(4):
        shader.output(value)
    return shader.commands


@pytest.mark.parametrize("backend", BACKENDS)
def test_it_settles_with_mesas_passes(harness, rules, backend):
    """The harness fails after 500 rounds, and on invalid NIR."""
    rng = random.Random(backend)
    patterns = [made.commands for rule in rules for made in instances(rule, 2)]
    shaders = [*patterns, *(random_shader(rng) for _ in range(1000))]
    commands = [
        line
        for shader in shaders
        for line in (*shader, *BACKENDS[backend], "run scalarize", *LOOPS)
    ]
    fired = {label.partition("[")[0] for label in harness.run(commands).log.splitlines()}
    assert len(fired) > 30
