"""The matcher generated from examples/llvm/rules.rw, beside the same rules in LLVM's PatternMatch.

    MESA_SRC=~/mesa python -m benchmarks.llvm [FILE.bc...]

"ratio" is for the matchers alone, on IR that nothing was tuned on: the files, or else Mesa's
src/compiler. timer.cpp gives the method, and fails unless both matchers make the same changes.
"""

from __future__ import annotations

import argparse
import json
import os
from pathlib import Path

import mesa_build
from mesa_build.llvm_ir import cmake, folder_as_bitcode

HERE = Path(__file__).parent
TUNED_ON, UNSEEN = "src/util", "src/compiler"


def measure(timer: Path, name: str, files: list[Path], rounds: int) -> dict[str, float]:
    found = json.loads(mesa_build.run([timer, rounds, *files]))
    count, fired = found["instructions"], found["firings"]
    fired.pop("(folded)", None)
    print(f"{name}: {count:,} instructions; {sum(fired.values()):,} firings of {len(fired)} rules")
    ratios = {}
    for what in ("matching", "sweeping"):
        ours, theirs = (total / count for total in found[f"{what}_ns"])
        print(f"  {what}: {ours:.2f} ns an instruction generated, {theirs:.2f} by hand", flush=True)
        ratios[what] = round(theirs / ours, 2)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", type=Path, help="LLVM IR, as .bc or .ll")
    parser.add_argument("--rounds", type=int, default=16)
    arguments = parser.parse_args()
    folder = HERE.parents[1] / "build/bench-llvm"
    cmake(HERE, folder, "timer")
    build = mesa_build.checked(os.environ["MESA_SRC"])
    inputs = {
        f"{TUNED_ON} (tuned on)": folder_as_bitcode(build, TUNED_ON, generated=True),
        "the files" if arguments.files else UNSEEN: arguments.files
        or folder_as_bitcode(build, UNSEEN),
    }
    tuned, unseen = (measure(folder / "timer", *each, arguments.rounds) for each in inputs.items())
    figures = {
        "ratio": unseen["matching"],
        "ratio_whole_pass": unseen["sweeping"],
        "ratio_tuned_on": tuned["matching"],
        "ratio_whole_pass_tuned_on": tuned["sweeping"],
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
