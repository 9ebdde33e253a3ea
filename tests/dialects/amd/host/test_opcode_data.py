"""Our data on which opcodes and modifiers each generation has, against ACO's own tables."""

import json
import subprocess

import pytest

from rewrite.dialects.amd.encoding import encodings
from rewrite.dialects.amd.generations import GENERATIONS

pytestmark = pytest.mark.mesa

# ACO has one table for gfx10 and gfx10.3, but the hardware of gfx10.3 lacks these.
ONLY_ON_GFX10 = {"v_mad_f32", "v_mad_legacy_f32", "v_madak_f32", "v_madmk_f32"}


@pytest.fixture(scope="module")
def table(amd):
    text = subprocess.run(
        [amd.harness, "tables"], capture_output=True, text=True, check=True
    ).stdout
    return {row["name"]: row for row in map(json.loads, text.splitlines())}


def hardware_forms():
    return [form for form in encodings().values() if form.format != "pseudo"]


def present(gfx, table):
    """Each opcode that we say a generation has, with ACO's rows for it."""
    for form in hardware_forms():
        if gfx in form.generations:
            row = table[form.name(gfx)]
            yield form, row, row["generations"][str(gfx)]


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_generations(table, gfx):
    def exists(name):
        lacking = gfx == 103 and name in ONLY_ON_GFX10
        # ACO turns its pseudo-opcodes into real ones later.
        real = name.removeprefix("p_").removesuffix("_rtz")
        return bool(table[real]["generations"][str(gfx)]["exists"]) and not lacking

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
        if form.is_scalar and op.result.bits == 1:
            ours = [64] * len(op.sources), [64]
        ours[1].extend({"carry": [1], "scc": [32], "": []}[form.second])
        if (form.format_in(gfx), *ours) != (row["format"], row["operands"], row["definitions"]):
            wrong.append((form.name(gfx), row["format"], row["operands"], row["definitions"]))
    assert wrong == []


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_modifiers(table, gfx):
    wrong = []
    for form, row, generation in present(gfx, table):
        name, op = form.name(gfx), form.op
        if sum(takes << i for i, takes in enumerate(form.signs)) != row["input_modifiers"]:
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
    pairs = [(form.swapped, table[name]["swapped"]) for name, form in encodings().items()]
    both = [(ours, theirs) for ours, theirs in pairs if ours and theirs]
    assert len(both) > 150
    assert [pair for pair in both if pair[0] != pair[1]] == []
