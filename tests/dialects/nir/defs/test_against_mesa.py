"""Every opcode of Mesa against Mesa's own table and constant folder."""

import numpy as np
import pytest

from rewrite.core.modes import Mode
from rewrite.core.table import builtins, find
from rewrite.lang.rules import MODES
from tests.dialects.nir.defs.differences import DIFFERENCES, Case
from tests.dialects.nir.defs.folder import Folder, mesa_opcodes
from tests.dialects.nir.defs.inputs import operands_for, sizes_of

pytestmark = pytest.mark.mesa

INPUTS = 4000
# Mesa lets these swap their operands, but their result then changes for +0 and -0.
NOT_COMMUTATIVE = {"fmin_agx", "fmax_agx"}


def spelled(type_):
    return f"{type_.base}{type_.bits or ''}", type_.lanes


def test_signatures_are_mesas(mesa_src):
    theirs, ours = {}, {}
    for name, opcode in mesa_opcodes(mesa_src).items():
        theirs[name] = (
            list(zip(opcode.input_types, opcode.input_sizes, strict=True)),
            (opcode.output_type, opcode.output_size),
            "commutative" in opcode.algebraic_properties and name not in NOT_COMMUTATIVE,
        )
        if op := find(name):
            ours[name] = ([*map(spelled, op.sources)], spelled(op.result), op.commutative)
    assert ours == theirs


def test_what_mesa_lacks_is_marked(mesa_src):
    marks = {"internal", "legacy", "convert", "weak"}
    unmarked = {
        op.name
        for op in builtins().ops.values()
        if op.layer == "nir" and not marks & op.attributes.keys() and "tgsi_" not in op.name
    }
    assert unmarked == mesa_opcodes(mesa_src).keys()


def cases(folder, name):
    op = find(name)
    for size in sizes_of(op):
        operands = operands_for(op, size, INPUTS)
        # Some opcodes hide floats in integers, so none is assumed to ignore the mode.
        for mode in (*MODES, "ftz32", "ftz16+ftz64") if op.is_float else MODES[::3]:
            yield Case(folder, op, size, Mode.parse(mode), operands)


def describe(case, wrong):
    lane, index = np.argwhere(wrong)[0]
    operands = [[hex(values[index]) for values in lanes] for lanes in case.operands]
    ours = "undefined" if case.undefined[lane, index] else hex(case.ours[lane, index])
    theirs = "poison" if case.poison[lane, index] else hex(case.theirs[lane, index])
    where = f"{case.op.name}@{case.size} {case.mode} {operands}"
    return f"{where} lane {lane}: {ours}, Mesa {theirs} ({wrong.sum()} such)"


@pytest.fixture(scope="module")
def comparison(mesa_src):
    """The results that nothing explains, and the differences that explained something."""
    folder = Folder(mesa_src)
    unexplained, seen = [], set()
    with np.errstate(all="ignore"):
        for name in folder.opcodes:
            for case in cases(folder, name):
                wrong = ~case.agrees()
                for difference in DIFFERENCES:
                    if wrong.any() and difference.covers(name):
                        explained = wrong & difference.explains(case)
                        seen |= {difference} if explained.any() else set()
                        wrong &= ~explained
                if wrong.any():
                    unexplained.append(describe(case, wrong))
    return unexplained, seen


def test_values_are_mesas(comparison):
    unexplained, _ = comparison
    assert not unexplained, "\n".join(unexplained)


def test_every_listed_difference_occurs(comparison):
    _, seen = comparison
    assert [difference.title for difference in DIFFERENCES if difference not in seen] == []
