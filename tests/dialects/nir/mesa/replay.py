"""Replays a counterexample through Mesa's own constant folder, or its pass."""

import math
import random
from dataclasses import replace

import numpy as np

from mesa_build.build import BuildError
from rewrite.core.modes import Mode
from rewrite.lang.literals import as_float, encode
from rewrite.lang.terms import Literal, Swizzle, Var, walk
from tests.dialects.nir.host.instances import make_instance


def folder_results(folder, rule, example):
    """The two sides, at each sizing that the inputs have. A poison lane is None."""
    form = rule.forms[example.form]
    spelled = {shown.label: shown.hex.replace(" ", "").split(",") for shown in example.inputs}
    inputs = {name: [int(lane, 16) for lane in lanes] for name, lanes in spelled.items()}
    variables = [term for term in walk(form.pattern) if isinstance(term, Var)]
    digits = [(v.size, len(spelled[v.name][0]) - 2) for v in variables]
    mode = Mode.parse(example.mode)
    for sizing in form.sizings:
        if all(math.ceil(sizing[size] / 4) == count for size, count in digits):
            sides = (form.pattern, form.replacement)
            yield (
                sizing[form.pattern.size],
                *(_fold(folder, t, sizing, inputs, mode) for t in sides),
            )


def confirms(folder, rule, example):
    """Mesa's folder too gives the pattern a value that the replacement does not have."""
    if example.pattern.text == example.replacement.text == "nan":
        # It relies on a NaN's bits changing. The folder changes only those of a signalling NaN.
        inputs = [replace(i, hex=i.hex.replace("0x7fc0", "0x7fa0")) for i in example.inputs]
        example = replace(example, inputs=inputs)
    floats = rule.forms[example.form].pattern.op.result.base == "float"
    for bits, before, after in folder_results(folder, rule, example):
        for old, new in zip(before, after, strict=True):
            nans = floats and None not in (old, new)
            nans = nans and all(math.isnan(as_float(x, bits)) for x in (old, new))
            if old is not None and old != new and not nans:
                return True
    return False


def breaks_mesa(harness, form):
    """Mesa's validator accepts a shader with the pattern, but not what Mesa's pass makes of it."""
    commands = make_instance(form, random.Random(0)).commands
    harness.run([*commands, "print"])
    try:
        harness.run([*commands, "run algebraic"])
    except BuildError as failure:
        return "validation failed" in str(failure) or "swizzle" in str(failure)
    return False


def _fold(folder, term, sizing, inputs, mode):
    bits, width = sizing[term.size], term.lanes or 1
    if isinstance(term, Var):
        return inputs[term.name][:width]
    if isinstance(term, Literal):
        return [encode(term.value, bits)] * width
    if isinstance(term, Swizzle):
        value = _fold(folder, term.value, sizing, inputs, mode)
        return [value[index] for index in term.indices]
    name = term.op.sized_name(bits)
    opcode = folder.opcodes[name]
    args = [_fold(folder, arg, sizing, inputs, mode) for arg in term.args]
    typed = zip((*term.args, term), (*opcode.input_types, opcode.output_type), strict=True)
    free = next((sizing[t.size] for t, type_ in typed if not type_[-1].isdigit()), 32)

    def run(operands):
        arrays = [[np.array([lane or 0], np.uint64) for lane in operand] for operand in operands]
        values, poison = folder.run(name, arrays, free, mode)
        if name == "bcsel" and operands[0][0] is not None:
            operands = [operands[1 if operands[0][0] else 2]]
        tainted = any(None in operand for operand in operands)
        return [None if tainted or p[0] else int(v[0]) for v, p in zip(values, poison, strict=True)]

    if opcode.output_size:
        return run(args)
    whole = opcode.input_sizes
    return [
        run([arg if size else [arg[lane]] for arg, size in zip(args, whole, strict=True)])[0]
        for lane in range(width)
    ]
