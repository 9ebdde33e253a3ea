"""Reads every opcode and helper of a Mesa tree from its C, with no digest to say what it means.

Each is then compared with our definition, at every size and in every mode. Arguments limit the
run to those names.
"""

import json
import os
import sys
import time
from collections import Counter
from pathlib import Path

from rewrite.core.evaluate import run_scalar
from rewrite.dialects.nir.mesa import digests, releases
from rewrite.dialects.nir.mesa.c.syntax import Unreadable
from rewrite.dialects.nir.mesa.derive import comparison, spelling
from rewrite.dialects.nir.mesa.derive.reader import Reader, declared_by, helper_difference
from rewrite.dialects.nir.mesa.derive.summaries import SUMMARIES, is_proved
from rewrite.dialects.nir.mesa.releases import NEWEST
from rewrite.dialects.nir.mesa.script import run_table
from rewrite.errors import InputError
from tests.dialects.nir.defs.differences import DIFFERENCES

SECONDS = 20.0  # for one size in one mode
EQUAL, IN_IEEE = "proved equal", "proved equal in ieee, known difference in another mode"


def opcode_outcome(reader, name, opcode):
    """The group that it counts in, and the details."""
    try:
        cases = reader.cases(name)
        declared_by(spelling.opcode_text(f"{name}_", opcode, cases, is_family=False))
    except (Unreadable, InputError) as problem:
        return "not derived", str(problem)
    op = releases.builtin_opcode(name)
    instances = [each for case in cases for each in comparison.opcode_instances(name, op, case)]
    in_ieee = comparison.first_difference((i for i in instances if not any(i.mode)), (), SECONDS)
    found = in_ieee or comparison.first_difference(
        (each for each in instances if any(each.mode)), (), SECONDS
    )
    if not found:
        return EQUAL, ""
    if found.point is None:
        return "undecided", str(found)
    titles = "; ".join(dict.fromkeys(each.title for each in DIFFERENCES if each.covers(name)))
    if is_undefined_in_c(cases, found):
        titles = "Undefined in C"
    if not titles:
        return "unexplained difference", str(found)
    return "known difference" if in_ieee else IN_IEEE, f"{found} ({titles})"


def is_undefined_in_c(cases, found):
    sizes, mode = found.instance[:2]
    (case,) = (each for each in cases if each.sizes == sizes)
    settings = {f"{kind}{bits}": 1 for kind in mode._fields for bits in getattr(mode, kind)}
    undefined = case.graph.any(*case.undefined)
    return run_scalar([undefined], found.point | settings)[undefined]


def helper_outcome(reader, name):
    """For the types that its definition is about."""
    is_constant = name == "is_not_const_zero"  # Otherwise it is a hint.
    parts = releases.parts(NEWEST, name, "", is_constant)
    bases = ["float"] if parts[0].definition.params[0].type == "float" else ["int", "uint"]
    for base in [*bases, *["float"] * is_constant]:
        try:
            reading = reader.reading(name, base, is_constant)
            for tests in reading.tests.values():
                declared_by(spelling.test_text("fact", name, tests))
        except (Unreadable, InputError) as problem:
            return "not derived", str(problem)
        if note := helper_difference(NEWEST, name, base, is_constant, reading):
            return "different", f"as {base}: {note}"
    return EQUAL, ""


def summary_outcome(function):
    """One that is not proved is taken to be its IEEE operation, in a release's C."""
    try:
        return (EQUAL, "") if is_proved(function) else ("taken", "not proved")
    except Unreadable as problem:
        return "taken", str(problem)


def value_helpers(reader):
    unit = reader.source.helpers()
    return [
        name
        for name in dict.fromkeys(digests.Helpers(reader.source.folder / digests.HELPERS).names())
        if unit.defines(name) and releases.parts(NEWEST, name, "", True)
        if not (releases.is_hint(name, True) or releases.is_about_structure(name))
    ]


def counted(names, outcome):
    counts = Counter()
    for name in (each for each in names if not sys.argv[1:] or each in sys.argv):
        start = time.process_time()
        group, details = outcome(name)
        counts[group] += 1
        if group != EQUAL:
            print(f"{name}: {group}: {details} [{time.process_time() - start:.0f} s]", flush=True)
    return counts


def main():
    recording = run_table(Path(os.environ["MESA_SRC"], "src/compiler/nir/nir_opt_algebraic.py"))
    reader, tree = Reader(recording.folder, recording.opcodes), recording.opcodes
    opcodes = counted(tree, lambda name: opcode_outcome(reader, name, tree[name]))
    helpers = counted(value_helpers(reader), lambda name: helper_outcome(reader, name))
    unit = reader.source.constant_folder()
    summaries = counted(SUMMARIES, lambda name: summary_outcome(unit.function(name)))
    share = 1 - opcodes["not derived"] / max(opcodes.total(), 1)
    figures = {"derived": round(share, 4), "opcodes": opcodes, "helpers": helpers}
    print(json.dumps({**figures, "summaries": summaries, "seconds": round(time.process_time())}))


if __name__ == "__main__":
    main()
