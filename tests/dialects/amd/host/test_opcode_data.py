"""Our data on which opcodes and modifiers each generation has, against ACO's own tables."""

import json
import re
import subprocess

import pytest

from rewrite.dialects.amd.encoding import encodings
from rewrite.dialects.amd.generations import GENERATIONS
from tests.dialects.amd.model.names import is_alu

pytestmark = pytest.mark.mesa

# ACO's tables have one column for gfx10.1 and 10.3, and one for gfx11 and 11.5. They also list
# what only some chips of a generation have. `model/test_assembler.py` tells these apart.
LISTED_BUT_LACKING = {
    90: r"v_dot.*",
    101: r"v_dot.*|v_fma_legacy_f32",
    103: r"v_mad(_legacy|ak|mk)?_f32",
    110: r"s_.*f(16|32).*",
}
# ACO's sizes, where they are not ours. An alignment reads five bits of its count at most.
OTHER_SIZES = {
    "v_alignbit_b32": [32, 32, 16],
    "v_alignbyte_b32": [32, 32, 16],
    "v_add_i16": [32, 32],
    "v_sub_i16": [32, 32],
}


@pytest.fixture(scope="module")
def table(amd):
    text = subprocess.run(
        [amd.harness, "tables"], capture_output=True, text=True, check=True
    ).stdout
    return {row["name"]: row for row in map(json.loads, text.splitlines())}


def hardware_forms():
    return [form for form in encodings().values() if is_alu(form)]


def present(gfx, table):
    """Each opcode that we say a generation has, with ACO's rows for it."""
    for form in hardware_forms():
        if gfx in form.generations:
            row = table[form.name(gfx)]
            yield form, row, row["generations"][str(gfx)]


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_generations(table, gfx):
    def exists(name):
        lacking = re.fullmatch(LISTED_BUT_LACKING.get(gfx, ""), name)
        # ACO turns its pseudo-opcodes into real ones later.
        real = name.removeprefix("p_").removesuffix("_rtz")
        return (
            real in table and bool(table[real]["generations"][str(gfx)]["exists"]) and not lacking
        )

    wrong = []
    for form in hardware_forms():
        claimed = gfx in form.generations
        if claimed != exists(form.name(gfx)):
            wrong.append(form.name(gfx))
        names = (form.literal_form(kind, gfx) for kind in ("addk", "mulk"))
        wrong += [name for name in names if claimed and name and not exists(name)]
    assert wrong == []


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_formats_and_sizes(table, gfx):
    wrong = []
    for form, row, _ in present(gfx, table):
        op = form.op
        ours = [source.bits or 32 for source in op.sources], [op.result.bits]
        if form.is_scalar:
            bit = 64 if form.on_masks else 32
            ours = tuple([bit if bits == 1 else bits for bits in sizes] for sizes in ours)
        ours = OTHER_SIZES.get(op.name, ours[0]), ours[1]
        ours[1].extend({"carry": [1], "scc": [32], "": []}[form.second])
        if (form.format_in(gfx), *ours) != (row["format"], row["operands"], row["definitions"]):
            wrong.append((form.name(gfx), row["format"], row["operands"], row["definitions"]))
    assert wrong == []


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_modifiers(table, gfx):
    wrong = []
    for form, row, generation in present(gfx, table):
        name, op = form.name(gfx), form.op
        signs = sum(takes << i for i, takes in enumerate(form.signs))
        if signs != row["input_modifiers"] and not form.holds_pair(0):  # Those are not modelled.
            wrong.append((name, "neg and abs"))
        # ACO has one bit for both, and keeps omod off VOP3P in code.
        if "omod" in op.attributes and not row["output_modifiers"]:
            wrong.append((name, "omod"))
        gives_float = op.result.base == "float" or form.packed == "float"
        if gives_float and ("clamp" in op.attributes) != bool(row["output_modifiers"]):
            wrong.append((name, "clamp"))
        halves = sum((source.bits == 16) << i for i, source in enumerate(op.sources))
        if (halves if gfx >= form.opsel_since else 0) != generation["opsel"] & halves:
            wrong.append((name, "opsel"))
    assert wrong == []


def test_swapped_operands(table):
    """ACO lists only the swaps that it has a use for."""
    forms = {form.op.name: form for form in hardware_forms()}
    pairs = [
        (form.swapped, table[name]["swapped"]) for name, form in forms.items() if name in table
    ]
    both = [(ours, theirs) for ours, theirs in pairs if ours and theirs]
    assert len(both) > 150
    assert [pair for pair in both if pair[0] != pair[1]] == []
