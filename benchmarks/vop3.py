"""VALU instructions that rules/amd removes from a corpus of ACO dumps, beside ACO's optimiser.

ACO's figure is the difference between each `before` dump and its `after` dump, counted in the same
way. Every rewrite is verified. The rules then run on the `after` dumps, to see what ACO left.
"""

import argparse
import json
import re
import time
from collections import Counter
from pathlib import Path

from rewrite import sources
from rewrite.apply import Optimiser
from rewrite.check.runner import require_proved
from rewrite.dialects.amd.generations import GENERATIONS, gfx_name
from rewrite.lang.rules import RuleSet

# These become VALU instructions later. Turning a counted instruction into one would be no gain.
_VGPR_MOVE = re.compile(r"\bv\d+b?: \S+ = p_(parallelcopy|extract|insert) ")


def measure(rules: RuleSet, corpus: Path, gfx: str) -> dict:
    start = time.process_time()
    optimiser = Optimiser(rules, gfx=gfx, check=False)
    totals: Counter[str] = Counter()
    fired: Counter[str] = Counter()
    for path in sorted(corpus.glob(f"*.{gfx}.before.aco")):
        ours = optimiser.apply(path, verify=True)
        again = optimiser.apply(
            path.with_name(path.name.replace(".before.", ".after.")), verify=True
        )
        totals.update(
            shaders=1,
            valu=ours.before,
            ours=ours.before - ours.after,
            aco=ours.before - again.before,
            after_aco=again.before - again.after,
            moves_before=len(_VGPR_MOVE.findall(path.read_text())),
            moves_after=len(_VGPR_MOVE.findall(ours.text)),
        )
        for label, count in again.fired.items():
            fired[label.partition("[")[0]] += count
    ratio = round(totals["ours"] / totals["aco"], 3)
    print(
        f"{gfx}: {totals['shaders']} shaders, {totals['valu']} VALU instructions, "
        f"{time.process_time() - start:.0f} s of CPU\n"
        f"  removed: {totals['ours']} by the rules, {totals['aco']} by ACO ({ratio:.1%})\n"
        f"  VGPR moves: {totals['moves_before']} -> {totals['moves_after']}\n"
        f"  removed after ACO: {totals['after_aco']}, firing "
        + ", ".join(f"{name} {count}" for name, count in fired.most_common())
    )
    return {**totals, "ratio": ratio}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder whose aco/ holds the dumps")
    parser.add_argument("--no-check", action="store_true", help="do not prove the rules first")
    arguments = parser.parse_args()
    rules = sources.load("builtin:amd")
    if not arguments.no_check:
        rules.rules = require_proved(rules.rules)
    folder = arguments.corpus / "aco"
    names = (gfx_name(gfx).replace(".", "_") for gfx in GENERATIONS)
    present = [gfx for gfx in names if any(folder.glob(f"*.{gfx}.before.aco"))]
    if not present:
        parser.error(f"no *.GENERATION.before.aco in {folder}")
    results = {gfx: measure(rules, folder, gfx) for gfx in present}
    print(json.dumps({**results, "ratio": min(each["ratio"] for each in results.values())}))


if __name__ == "__main__":
    main()
