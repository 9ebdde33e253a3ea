"""What a shader may give under its own flags. Only the opcodes' values come from `rewrite`.

A shader is a list of `Step`s on scalars of 32 bits or 1. `allowed` errs on the generous side, and
`one_run` takes only freedoms that are certain, so a run that is not allowed shows a real fault.
"""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

from mesa_build.assembler import (
    EXACT,
    NO_CONTRACT,
    PRESERVE_INF,
    PRESERVE_NAN,
    PRESERVE_SZ,
    STRICT,
)
from rewrite.core.evaluate import fold_op
from rewrite.core.modes import Mode
from rewrite.core.table import named
from rewrite.lang.literals import as_float

SIGN, INFINITY, QUIET_NAN = 1 << 31, 0xFF << 23, 0x7FC00000
ANY, ANY_NAN = "any value", "any NaN"
_JUNK = (0x42280000, 0xC0E00000, 0x00000001)

# The flags that NIR lets these carry. Other float opcodes carry all.
_CARRIED = {"b2f32": PRESERVE_SZ}
_CARRIED |= dict.fromkeys(["flt", "fge", "feq", "fneu"], PRESERVE_INF | PRESERVE_NAN)
_CARRIED |= dict.fromkeys(["fmin", "fmax"], STRICT & ~EXACT)


class Step(NamedTuple):
    opcode: str  # or `input` or `const`
    bits: int
    operands: tuple[int, ...] = ()  # earlier steps
    flags: int = 0
    value: int = 0  # a constant's bits, or an input's number


class Shader(NamedTuple):
    steps: list[Step]
    outputs: list[int]
    mode: str


def carried(opcode):
    return _CARRIED.get(opcode, STRICT if named(opcode).is_float else 0)


def allowed(shader, inputs):
    """For each output, a set of values. Each reader of a result may get another of its values."""
    sets = []
    for step in shader.steps:
        if not step.operands:
            sets.append({inputs[step.value] if step.opcode == "input" else step.value})
        elif step.opcode == "bcsel":
            condition, *arms = (sets[index] for index in step.operands)
            sets.append(set().union(*(arms[1 - truth] for truth in condition)))
        else:
            choices = product(*(sets[index] for index in step.operands))
            values = set().union(*(_may_give(shader, step, each) for each in choices))
            sets.append(values if ANY not in values else {0, 1} if step.bits == 1 else {ANY})
    return [sets[index] for index in shader.outputs]


def is_among(value, values):
    return value in values or ANY in values or (ANY_NAN in values and _is_nan(value))


def _may_give(shader, step, operands):
    if ANY in operands or (ANY_NAN in operands and not carried(step.opcode)):
        return {ANY}
    operands = tuple(QUIET_NAN if value == ANY_NAN else value for value in operands)
    result = _computed(shader, step, operands)
    floats = _floats(step, operands, result)
    if _breaks_promise(step, floats):
        return {ANY}
    # An opcode that cannot be marked exact says so with its other flags.
    inexact = floats and not step.flags & (EXACT if carried(step.opcode) & EXACT else STRICT)
    if inexact and not all(map(_is_tame, floats)):
        return {ANY}
    if carried(step.opcode) & ~step.flags & NO_CONTRACT and _may_round(shader, step, operands):
        return {ANY}
    results = {result}
    if inexact or _has_nsz(step):
        reads = zip(operands, named(step.opcode).sources, strict=True)
        signs = [_zeros(value) if kind.base == "float" else [value] for value, kind in reads]
        results = {_computed(shader, step, each) for each in product(*signs)}
        results = {zero for value in results for zero in _zeros(value, step.bits)}
    return {ANY_NAN if floats and _is_nan(value) else value for value in results}


def one_run(shader, inputs, rng):
    """The outputs, with each freedom taken at random."""
    values = []
    for step in shader.steps:
        if not step.operands:
            values.append(inputs[step.value] if step.opcode == "input" else step.value)
            continue
        operands = tuple(values[index] for index in step.operands)
        if _has_nsz(step):
            operands = tuple(
                rng.choice(_zeros(value, shader.steps[index].bits))
                for value, index in zip(operands, step.operands, strict=True)
            )
        result = _computed(shader, step, operands)
        floats = _floats(step, operands, result)
        if _breaks_promise(step, floats):
            result = rng.choice(_JUNK) if step.bits > 1 else rng.getrandbits(1)
        elif floats and _is_nan(result):
            result = rng.choice([QUIET_NAN, 0xFFC00001])
        elif carried(step.opcode) & EXACT and not step.flags & EXACT:
            truncated = _computed(shader, step, operands, "rtz")
            result ^= truncated != _computed(shader, step, operands, "ieee") and result % SIGN > 1
        values.append(rng.choice(_zeros(result, step.bits)) if _has_nsz(step) else result)
    return [values[index] for index in shader.outputs]


def _computed(shader, step, operands, rounding=""):
    sizes = tuple(shader.steps[index].bits for index in step.operands)
    return _fold(step.opcode, operands, sizes, step.bits, rounding or shader.mode)


@cache
def _fold(opcode, operands, sizes, bits, mode):
    return fold_op(named(opcode), [[value] for value in operands], sizes, bits, Mode.parse(mode))[0]


def _floats(step, operands, result):
    op = named(step.opcode)
    typed = zip((*operands, result), (*op.sources, op.result), strict=True)
    return [as_float(value, 32) for value, kind in typed if kind.base == "float"]


def _breaks_promise(step, floats):
    promises = carried(step.opcode) & ~step.flags
    tests = ((PRESERVE_NAN, math.isnan), (PRESERVE_INF, math.isinf))
    return any(promises & flag and any(map(test, floats)) for flag, test in tests)


def _may_round(shader, step, operands):
    """Sums and products of tame numbers are exact."""
    floats = _floats(step, operands, _computed(shader, step, operands))
    is_arithmetic = step.opcode in ("fadd", "fsub", "fmul", "ffma")
    return is_arithmetic and not all(map(_is_tame, floats))


def _is_tame(number):
    return abs(number) <= 16 and (number * 4).is_integer()


def _has_nsz(step):
    return bool(carried(step.opcode) & ~step.flags & PRESERVE_SZ)


def _zeros(value, bits=32):
    return [0, SIGN] if bits == 32 and value in (0, SIGN) else [value]


def _is_nan(value):
    return value % SIGN > INFINITY
