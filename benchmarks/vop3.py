"""VALU instructions that rules/amd removes from a corpus of ACO dumps, beside ACO's optimiser.

ACO's figure is the difference between each `before` dump and its `after` dump, counted in the same
way. Every rewrite is verified. `rewrite dump` makes the dumps of any generation.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from benchmarks import aco_corpus
from benchmarks.aco_corpus import ALL
from rewrite import sources
from rewrite.apply import Optimiser
from rewrite.check.runner import require_proved
from rewrite.radv.run import GPUS

_VALU = re.compile(r"^\t(?:.* = )?(?:p_)?v_", re.MULTILINE)
# These become VALU instructions later. Turning a counted instruction into one would be no gain.
_VGPR_MOVE = re.compile(r"\bv\d+b?: \S+ = p_(parallelcopy|extract|insert) ")


def measure(optimiser: Optimiser, path: Path, verify: bool) -> Counter[str]:
    before = path.read_text("utf-8")
    after = path.with_name(path.name.replace(".before.", ".after.")).read_text("utf-8")
    result = optimiser.apply(path, verify=verify).text
    valu, aco, ours = (len(_VALU.findall(text)) for text in (before, after, result))
    return Counter(
        shaders=1,
        valu=valu,
        aco=valu - aco,
        ours=valu - ours,
        better=ours < aco,
        worse=ours > aco,
        moves_before=len(_VGPR_MOVE.findall(before)),
        moves_after=len(_VGPR_MOVE.findall(result)),
    )


def summarise(title: str, rows: list[Counter[str]]) -> dict[str, float]:
    totals = {name: sum(row[name] for row in rows) for name in rows[0]}
    ratio = round(totals["ours"] / (totals["aco"] or 1), 3)
    print(
        f"{title}: {totals['shaders']} shaders, {totals['valu']} VALU instructions\n"
        f"  removed: {totals['ours']} by the rules, {totals['aco']} by ACO ({ratio:.1%}); "
        f"{totals['better']} shaders better, {totals['worse']} worse\n"
        f"  VGPR moves: {totals['moves_before']} -> {totals['moves_after']}",
        flush=True,
    )
    return {**totals, "ratio": ratio}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    aco_corpus.add_options(parser)
    parser.add_argument("--no-verify", action="store_true", help="do not check each rewrite")
    arguments = parser.parse_args()
    dumps = {
        gfx: paths
        for gfx in (name.replace(".", "_") for name in arguments.gfx or GPUS)
        if (paths := aco_corpus.files(arguments, f"aco/*.{gfx}.before.aco"))
    }
    if not dumps:
        parser.error("name a corpus with aco/*.GENERATION.before.aco of these engines")
    rules = sources.load("builtin:amd")
    if not arguments.no_check:
        rules.rules = require_proved(rules.rules)

    results = {}
    for gfx, paths in dumps.items():
        optimiser = Optimiser(rules, gfx=gfx, check=False)
        rows = {path: measure(optimiser, path, not arguments.no_verify) for path in paths}
        results[gfx] = {
            engine: summarise(f"{gfx}, {engine}", [rows[path] for path in own])
            for engine, own in aco_corpus.by_engine(paths).items()
        }
    print(json.dumps({**results, "ratio": min(each[ALL]["ratio"] for each in results.values())}))


if __name__ == "__main__":
    main()
