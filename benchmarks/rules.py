"""ALU lanes that the rule library removes from a corpus, beside Mesa's table in the same engine.

Moves, `vecN`, `fneg`, `fabs` and `fsat` are not counted. The baseline is value numbering, folding,
copy propagation and dead-code removal with no rules. Both sides run `main`, then `late`.
"""

import argparse
import json
import os
import time
from collections import Counter
from pathlib import Path

from rewrite import sources
from rewrite.apply import Optimiser, read_dump
from rewrite.dialects.nir.engine.shader import FREE
from rewrite.optimise.shader import Target

# A backend with fused multiply-add, and with the opcodes that the corpus already holds. Each side
# gets those of these options that it declares. Nothing is lowered that need not be.
OPTIONS = """
    fuse_ffma16 fuse_ffma32 fuse_ffma64 has_fsub has_isub has_sdot_4x8 has_udot_4x8 has_sudot_4x8
"""


def lanes_by_opcode(text: str) -> Counter[str]:
    lanes: Counter[str] = Counter()
    for shader in read_dump(text, "<result>", Target()).shaders:
        for instr in shader.instructions():
            if instr.op and instr.opcode not in FREE:
                lanes[instr.opcode] += instr.lanes
    return lanes


def run(title, rules, paths, arguments, verify=False):
    """The lanes that are left in each file, by opcode."""
    start = time.process_time()
    declared = {name for scope in rules.scopes.values() for name in scope.options}
    options = [name for name in arguments.options.split() if name in declared]
    optimiser = Optimiser(rules, options=options, check=False)
    left = {}
    for path in paths:
        text = optimiser.apply(path, verify=verify, clean_up=True).text
        left[path.name] = lanes_by_opcode(text)
        if arguments.keep:
            (arguments.keep / title).mkdir(parents=True, exist_ok=True)
            (arguments.keep / title / path.name).write_text(text)
    seconds = time.process_time() - start
    print(f"{title}: {seconds:.1f} s of CPU{', verified' * verify}; options: {options or 'none'}")
    return left


def print_gaps(title, ours, theirs):
    """Where the two sides differ most, starting where Mesa's table is ahead."""
    gaps = sorted(ours.keys() | theirs.keys(), key=lambda key: (theirs[key] - ours[key], key))
    gaps = [key for key in gaps if ours[key] != theirs[key]]
    print(f"\n{title:<44}{'library':>9}{'Mesa':>9}{'gap':>7}")
    for key in dict.fromkeys(gaps[:15] + gaps[-8:]):
        print(f"{key:<44}{ours[key]:>9}{theirs[key]:>9}{ours[key] - theirs[key]:>+7}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=os.environ.get("CORPUS"))
    parser.add_argument("--mesa-src", type=Path, default=os.environ.get("MESA_SRC"))
    parser.add_argument("--rules", default="builtin:algebraic")
    parser.add_argument("--options", default=OPTIONS, help="separated by spaces")
    parser.add_argument("--files", default="*", help="a pattern for the names of the shaders")
    parser.add_argument("--no-verify", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder for each side's results")
    arguments = parser.parse_args()
    if not arguments.corpus or not arguments.mesa_src:
        parser.error("set CORPUS and MESA_SRC")
    paths = sorted((arguments.corpus / "nir").glob(f"{arguments.files}.nir"))
    if not paths:
        parser.error(f"there are no shaders in {arguments.corpus / 'nir'}")

    table = arguments.mesa_src / "src/compiler/nir/nir_opt_algebraic.py"
    sides = {
        "baseline": run("baseline", sources.load_text(""), paths, arguments),
        "library": run(
            "library", sources.load(arguments.rules), paths, arguments, not arguments.no_verify
        ),
        "mesa": run("mesa", sources.load(table), paths, arguments),
    }
    by_opcode = {title: sum(left.values(), Counter()) for title, left in sides.items()}
    by_file = {t: Counter({n: c.total() for n, c in left.items()}) for t, left in sides.items()}
    print_gaps("lanes left, by opcode", by_opcode["library"], by_opcode["mesa"])
    print_gaps("lanes left, by shader", by_file["library"], by_file["mesa"])

    before = sum(lanes_by_opcode(path.read_text()).total() for path in paths)
    removed = {title: before - lanes.total() for title, lanes in by_opcode.items()}
    beyond = {title: lanes - removed["baseline"] for title, lanes in removed.items()}
    print(f"\n{len(paths)} shaders, {before} lanes")
    for title, lanes in removed.items():
        print(f"{title:<10} removes {lanes:>6} ({beyond[title]} beyond the baseline)")
    figures = {
        "ratio": round(beyond["library"] / max(beyond["mesa"], 1), 3),
        "ratio_with_baseline": round(removed["library"] / max(removed["mesa"], 1), 3),
        "lanes": before,
        "removed": removed,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
