"""Our reading of each predicate against Mesa's C, on constants, where its analysis is exact."""

import ctypes
import math
from pathlib import Path

import numpy as np
import pytest

import mesa_build
from rewrite.core.evaluate import run_op
from rewrite.core.modes import Mode
from rewrite.lang import guards as g
from rewrite.lang.literals import encode
from rewrite.sources import load

pytestmark = pytest.mark.mesa

RANGES = "lt_zero gt_zero not_zero not_negative not_positive zero_to_one gt_0_and_lt_1 le_pos_one"
FLOAT = [f"{is_}_{r}" for r in [*RANGES.split(), "ge_pos_one"] for is_ in ("is", "is_a_number")]
FLOAT += ["is_a_number", "is_finite", "is_finite_not_zero", "is_integral", "is_nan"]
INTEGER = [
    *("is_pos_power_of_two", "is_neg_power_of_two", "is_bitcount2", "is_odd", "is_ult_32"),
    *("is_ult_0xfffc07fc", "is_first_5_bits_uge_2", "is_5lsb_not_zero", "is_not_uint_zero"),
    *("is_not_uint_max", "is_const_bitmask", "is_const_bfm"),
    *("is_16_bits", "is_2x_16_bits", "is_neg2x_16_bits"),
    *(f"is_{half}_half_{of}" for half in ("upper", "lower") for of in ("zero", "negative_one")),
    *(f"is_unsigned_multiple_of_{1 << n}" for n in range(1, 7)),
]
CASES = [(name, "fadd") for name in FLOAT] + [(n, op) for n in INTEGER for op in ("imin", "umin")]


def constants(bits, floats):
    if floats:
        centres = [encode(s * x, bits) for x in (0.0, 0.5, 1.0, 3.0, math.inf) for s in (1, -1)]
    else:
        runs = [(1 << high) - (1 << low) for high in range(0, 65, 4) for low in range(0, high, 8)]
        centres = [*runs, *(s << n for n in range(bits) for s in (1, -1)), 0xFFFC07FC]
    return np.array(sorted({(c + d) % (1 << bits) for c in centres for d in (-1, 0, 1)}), np.uint64)


def answers(guard, values, bits):
    if isinstance(guard, g.AllOf | g.AnyOf):
        combine = np.all if isinstance(guard, g.AllOf) else np.any
        return combine([answers(part, values, bits) for part in guard.parts], axis=0)
    if isinstance(guard, g.Flag):  # The reading instruction has no licence.
        return np.zeros(len(values), bool)
    op = guard.op if isinstance(guard, g.Asks) else guard.term.op
    # Mesa allows for flushing whatever the mode is.
    return run_op(op, [[values]], [bits], 1, Mode.parse("ftz"))[0][0].astype(bool)


def mesas_helpers(mesa_src):
    """A function that asks one, as the operand of an opcode, about each of some constants."""
    names = FLOAT + INTEGER
    flags = ("-shared", "-fPIC", "-fvisibility=default", f"-DHELPERS={','.join(names)}")
    source = Path(__file__).with_name("helpers.c")
    ask = ctypes.CDLL(str(mesa_build.checked(mesa_src).link("helpers.so", [source], *flags))).ask

    def answers_of(name, reader, bits, values):
        theirs = np.zeros(len(values), bool)
        ask(names.index(name), reader.encode(), bits, len(values), values.ctypes, theirs.ctypes)
        return theirs

    return answers_of


def test_predicates_agree_with_mesa(mesa_src, table):
    ask = mesas_helpers(mesa_src)
    rules = load(table(f"rules = [((op, f'a({{n}})', b), b) for n, op in {CASES}]")).rules
    differences = []
    for (name, reader), rule in zip(CASES, rules, strict=True):
        (form,) = rule.forms
        for sizing in form.sizings:
            bits = sizing[form.pattern.size]
            values = constants(bits, reader == "fadd")
            theirs = ask(name, reader, bits, values)
            wrong = values[theirs != answers(g.at_sizing(form.guard, sizing), values, bits)]
            differences += [(name, reader, bits, hex(value)) for value in wrong[:1]]
    assert not differences, str(differences)
