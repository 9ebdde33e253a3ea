"""Real dumps. ACO's own output is the reference for what can be encoded."""

import csv
import re

import pytest

from rewrite.apply import read_dump
from rewrite.dialects.amd.engine.writer import line
from rewrite.optimise.shader import Target
from tests.dialects.amd.engine.shaders import rewrite_text

pytestmark = pytest.mark.shared
GENERATIONS = {"gfx9": 90, "gfx10_3": 103, "gfx11": 110}


def sample(corpus, gfx, step):
    with (corpus / "ACO_COUNTS.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["gfx"] == gfx]
    return [row for row in rows if int(row["all_before"]) < 1500][::step]


def dump_text(corpus, row, stage):
    return (corpus / "aco" / f"{row['name']}.{row['gfx']}.{stage}.aco").read_text()


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_what_aco_wrote_is_kept_and_can_be_encoded_again(corpus, gfx):
    nodes = 0
    for row in sample(corpus, gfx, 2):
        text = dump_text(corpus, row, "after")
        dump = read_dump(text, row["name"], Target(gfx=GENERATIONS[gfx]))
        assert dump.text() == text
        [program] = dump.shaders
        for instruction in program.listing.instructions:
            # Never written: SDWA with VCC, and two halves in one literal.
            beyond_us = re.search(r"vcc|\(0x", instruction.text)
            if instruction.node and not beyond_us:
                instruction.text = None
                assert line(instruction, program.legaliser, frozenset())[0].startswith("\t")
                nodes += 1
    assert nodes > 1000


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_rules_remove_nearly_as_much_as_aco(corpus, gfx):
    ours = theirs = 0
    for row in sample(corpus, gfx, 10 if gfx == "gfx10_3" else 4):
        text, [outcome] = rewrite_text(dump_text(corpus, row, "before"), GENERATIONS[gfx])
        ours += outcome.before - outcome.after
        theirs += int(row["valu_before"]) - int(row["valu_after"])
        _, [again] = rewrite_text(text, GENERATIONS[gfx], verify=False)
        assert again.before == outcome.after
    assert ours >= 0.9 * theirs
