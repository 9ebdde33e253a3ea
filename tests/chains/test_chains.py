"""Proved rules, applied in chains, change no result beyond what the shader's own flags allow.

`FUZZ_ROUNDS=20` runs more seeds.
"""

import os
import random
from functools import cache, partial

import pytest

import mesa_build
from mesa_build import assembler
from rewrite import sources
from rewrite.apply import Optimiser, read_dump
from rewrite.core import licences
from rewrite.dialects.float_flags import inheritance
from rewrite.dialects.nir.engine import flags as flag_text
from rewrite.dialects.nir.engine.code import Kind
from rewrite.match import entries
from rewrite.optimise.shader import Target
from tests.chains import outcomes
from tests.chains.outcomes import Shader, Step, is_among
from tests.chains.random_rules import INPUTS, proved_rules, random_shader
from tests.dialects.nir.engine.shaders import function
from tests.dialects.nir.host.support import c_text, harness_for

USUAL_SEEDS = range(2)  # On these the rules must fire often. On another they may by chance not.
SEEDS = range(len(USUAL_SEEDS) * int(os.environ.get("FUZZ_ROUNDS", "1")))
RULES, SHADERS, RUNS = 24, 120, 24
PASSES = [f"chain{number}" for number in range(RULES)]
FLUSHES_32 = 1 << 4  # in `float_controls_execution_mode`


@cache
def case(seed):
    rng, mode = random.Random(seed), ("ieee", "ftz")[seed % 2]
    pairs, rules = proved_rules(rng, mode, RULES)
    patterns = [old for old, _ in pairs]
    return rules, [random_shader(rng, patterns, mode) for _ in range(SHADERS)]


def in_python(rules, shaders):
    loaded = sources.load_text(rules)
    optimiser = Optimiser(loaded, passes=PASSES, mode=shaders[0].mode, mesa="26.1", check=False)
    results = [optimiser.apply(as_text(shader)) for shader in shaders]
    return [result.text for result in results], sum(r.fired.total() for r in results)


def in_c(build, rules, shaders):
    commands = ["options none"]
    for shader in shaders:
        commands += [*as_commands(shader), *(f"run rules_{name}" for name in PASSES), "print"]
    answers, trace = harness_for(build, c_text(rules)).run(commands)
    return answers[RULES :: RULES + 1], len(trace.splitlines())


def faults(shaders, texts):
    rng = random.Random(0)
    for before, text in zip(shaders, texts, strict=True):
        after = read(text, before.mode)
        for inputs in (rng.choices(INPUTS, k=3) for _ in range(RUNS)):
            pairs = zip(
                outcomes.one_run(after, inputs, rng), outcomes.allowed(before, inputs), strict=True
            )
            if wrong := [(n, hex(a), b) for n, (a, b) in enumerate(pairs) if not is_among(a, b)]:
                yield f"{as_text(before)}\n{text}\nfor {[*map(hex, inputs)]}: {wrong}"
                break


@pytest.mark.parametrize("seed", SEEDS)
def test_the_python_matcher_keeps_within_the_licences(seed):
    rules, shaders = case(seed)
    texts, fired = in_python(rules, shaders)
    assert fired > SHADERS or seed not in USUAL_SEEDS
    for fault in faults(shaders, texts):
        pytest.fail(f"{rules}\n{fault}")


@pytest.mark.mesa
@pytest.mark.parametrize("seed", SEEDS)
def test_the_c_matcher_keeps_within_the_licences(seed, mesa_src):
    rules, shaders = case(seed)
    texts, fired = in_c(mesa_build.checked(mesa_src), rules, shaders)
    assert fired > SHADERS or seed not in USUAL_SEEDS
    for fault in faults(shaders, texts):
        pytest.fail(f"{rules}\n{fault}")


# Ways to invent a licence: what to replace, and with what.
FAULTS = {
    "flags are only copied": [(inheritance, "withheld", lambda form: inheritance.Withheld())],
    "inexact overrides preserve": [
        (entries, "implied_by", lambda op, licence: (licence,)),
        (licences, "implied_by", lambda op, licence: (licence,)),
    ],
}


@pytest.mark.parametrize("engine", ["python", pytest.param("c", marks=pytest.mark.mesa)])
@pytest.mark.parametrize("fault", FAULTS)
def test_an_engine_that_invents_a_licence_is_caught(fault, engine, monkeypatch, request):
    run = in_python
    if engine == "c":
        run = partial(in_c, mesa_build.checked(request.getfixturevalue("mesa_src")))
    for change in FAULTS[fault]:
        monkeypatch.setattr(*change)
    licences.licences.cache_clear()
    request.addfinalizer(licences.licences.cache_clear)
    cases = map(case, range(4))
    assert any(any(faults(shaders, run(rules, shaders)[0])) for rules, shaders in cases)


def as_text(shader):
    lines = ["block b0: // preds:"]
    for number, step in enumerate(shader.steps):
        body = f"{step.opcode} {', '.join(f'%{n}' for n in step.operands)}"
        if step.opcode == "input":
            body = f"@load_preamble (base={step.value})"
        elif step.opcode == "const":
            body = f"load_const ({step.value:#010x})"
        note = f" // {flag_text.text(step.flags)}" if step.flags else ""
        lines.append(f"{step.bits} %{number} = {body}{note}")
    lines += [f"@store_preamble (%{number}) (base=0)" for number in shader.outputs]
    return function("\n".join([*lines, "// succs: b1", "block b1:"]))


def as_commands(shader):
    built, values = assembler.Shader(), []
    for step in shader.steps:
        if step.operands:
            operands = (values[index] for index in step.operands)
            values.append(built.alu(step.opcode, *operands, bits=step.bits, fp=step.flags))
        else:
            values.append(built.input() if step.opcode == "input" else built.const(32, step.value))
    for index in shader.outputs:
        built.output(values[index])
    return [*built.commands, f"mode {FLUSHES_32 * (shader.mode == 'ftz')}"]


def read(text, mode):
    (program,) = read_dump(text, "<result>", Target(mesa=(26, 1))).shaders
    steps, outputs, places = [], [], {}
    for instr in program.instructions():
        operands = tuple(places[value] for value, _ in instr.sources)
        if instr.kind is Kind.CONST:
            steps.append(Step("const", instr.bits, value=instr.value[0]))
        elif instr.op:
            steps.append(Step(instr.op.sized_name(instr.bits), instr.bits, operands, instr.flags))
        elif operands:
            outputs += operands
        else:
            base = "".join(instr.verbatim.pieces).partition("base=")[2]
            steps.append(Step("input", 32, value=int(base[0])))
        places[instr] = len(steps) - 1
    return Shader(steps, outputs, mode)
