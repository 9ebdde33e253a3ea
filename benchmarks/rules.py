"""ALU lanes that the rule library removes from a corpus, beside Mesa's table in the same engine.

Moves, `vecN`, `fneg`, `fabs` and `fsat` are not counted. The baseline is value numbering, folding,
copy propagation and dead-code removal with no rules. Both sides are counted after their main pass,
and again after their late one. A shader's engine is its file name up to the first underscore.
"""

import argparse
import hashlib
import json
import os
import time
from collections import Counter
from functools import cache
from pathlib import Path

from rewrite import sources
from rewrite.apply import Optimiser, read_dump
from rewrite.dialects.nir.engine.shader import FREE
from rewrite.optimise.driver import chosen_passes
from rewrite.optimise.problems import RulesLoop
from rewrite.optimise.shader import Target

ROOT = Path(__file__).parents[1]
CACHE = ROOT / "build" / "rules"
STAGES = ("main", "late")
# A backend with fused multiply-add, and with the opcodes that the corpus already holds. Each side
# gets those of these options that it declares. Nothing is lowered that need not be.
OPTIONS = """
    fuse_ffma16 fuse_ffma32 fuse_ffma64 has_fsub has_isub has_sdot_4x8 has_udot_4x8 has_sudot_4x8
"""


def lanes_by_opcode(text):
    lanes = Counter()
    for shader in read_dump(text, "<result>", Target()).shaders:
        for instr in shader.instructions():
            if instr.op and instr.opcode not in FREE:
                lanes[instr.opcode] += instr.lanes
    return lanes


def digest(paths, *words):
    found = hashlib.sha256(repr(words).encode())
    for path in sorted(paths):
        found.update(path.read_bytes())
    return found.hexdigest()[:24]


class Side:
    """Rules, or with none the baseline."""

    def __init__(self, title, rules, arguments, verify=False):
        self.title, self.rules, self.arguments, self.verify = title, rules, arguments, verify

    def optimisers(self):
        """One for each stage."""
        rules = sources.load(self.rules) if self.rules else sources.load_text("")
        given = self.arguments
        if given.driver and self.title == "library":  # Mesa leaves `flrp` to another pass.
            rules.rules = [rule for rule in rules.rules if rule.name != "flrp"]
        declared = {name for scope in rules.scopes.values() for name in scope.options}
        options = [name for name in given.options.split() if name in declared]
        passes = chosen_passes(rules.rules, ())
        settings = {"options": options, "driver": given.driver, "check": False}
        return [Optimiser(rules, passes=name, **settings) for name in passes or [()]]

    def run(self, paths, key=None):
        """The lanes that are left, by stage, file and opcode. Results are cached under `key`."""
        start, optimisers = time.process_time(), cache(self.optimisers)
        left, cached = {stage: {} for stage in STAGES}, 0
        for path in paths:
            saved = CACHE / f"{digest([path], self.title, key)}.json"
            if key and saved.exists():
                results, cached = json.loads(saved.read_text()), cached + 1
            else:
                results = self.results(path, optimisers())
                if key:
                    CACHE.mkdir(parents=True, exist_ok=True)
                    saved.with_suffix(".part").write_text(json.dumps(results))
                    saved.with_suffix(".part").replace(saved)
            for stage, (text, lanes) in zip(STAGES, results[:1] + results[-1:], strict=False):
                left[stage][path.stem] = Counter(lanes)
                if self.arguments.keep:
                    folder = self.arguments.keep / self.title / stage
                    folder.mkdir(parents=True, exist_ok=True)
                    (folder / path.name).write_text(text)
        notes = ", verified" * self.verify + f", {cached} shaders from the cache" * bool(cached)
        print(f"{self.title}: {time.process_time() - start:.1f} s of CPU{notes}")
        return left

    def results(self, path, optimisers):
        """The text and its lanes after each pass. There are none if Mesa's table never stops."""
        found, dump = [], path
        for optimiser in optimisers:
            try:
                dump = optimiser.apply(dump, verify=self.verify, clean_up=True).text
            except RulesLoop:
                if self.title != "mesa":
                    raise
                return []
            found.append((dump, lanes_by_opcode(dump)))
        return found


def engine_of(shader):
    return shader.partition("_")[0]


def figures(left, shaders):
    """For one stage. What each side removes is counted from what the baseline leaves."""
    lanes = {side: sum(files[name].total() for name in shaders) for side, files in left.items()}
    removed = {side: lanes["baseline"] - lanes[side] for side in ("library", "mesa")}
    ratio = round(removed["library"] / removed["mesa"], 3) if removed["mesa"] > 0 else None
    return {"lanes": lanes["baseline"], **removed, "ratio": ratio}


def print_gaps(title, ours, theirs):
    """Where the two sides differ most, starting where Mesa's table is ahead."""
    gaps = sorted(ours.keys() | theirs.keys(), key=lambda key: (theirs[key] - ours[key], key))
    gaps = [key for key in gaps if ours[key] != theirs[key]]
    print(f"\n{title:<56}{'library':>9}{'Mesa':>9}{'gap':>7}")
    for key in dict.fromkeys(gaps[:15] + gaps[-8:]):
        print(f"{key:<56}{ours[key]:>9}{theirs[key]:>9}{ours[key] - theirs[key]:>+7}")


def print_engines(by_engine):
    print(f"\n{'lanes removed':<26}{'main':>25}{'main and late':>25}")
    print(f"{'':<10}{'shaders':>8}{'lanes':>8}" + f"{'library':>9}{'Mesa':>8}{'ratio':>8}" * 2)
    for engine, row in by_engine.items():
        cells = "".join(
            f"{row[stage]['library']:>9}{row[stage]['mesa']:>8}{row[stage]['ratio'] or '-':>8}"
            for stage in STAGES
        )
        print(f"{engine:<10}{row['shaders']:>8}{row['main']['lanes']:>8}{cells}")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=os.environ.get("CORPUS"))
    parser.add_argument("--mesa-src", type=Path, default=os.environ.get("MESA_SRC"))
    parser.add_argument("--rules", nargs="+", help="builtin:algebraic; for a driver, and lower")
    parser.add_argument("--options", help="separated by spaces")
    parser.add_argument("--driver", help="use its options, as `rewrite apply` does")
    parser.add_argument("--engines", nargs="+", metavar="NAME", help="the default is all")
    parser.add_argument("--files", default="*", help="a pattern for the names of the shaders")
    parser.add_argument("--gaps", choices=STAGES, help="list where the sides differ after a pass")
    parser.add_argument("--no-verify", action="store_true")
    parser.add_argument("--no-cache", action="store_true", help="run Mesa's table again")
    parser.add_argument("--keep", type=Path, help="a folder for each side's results")
    arguments = parser.parse_args()
    if not arguments.corpus or not arguments.mesa_src:
        parser.error("set CORPUS and MESA_SRC")
    if arguments.options is None:
        arguments.options = "" if arguments.driver else OPTIONS
    # A driver's options make Mesa's table lower opcodes, so ours must too.
    arguments.rules = arguments.rules or [
        "builtin:algebraic",
        *["builtin:lower"] * bool(arguments.driver),
    ]
    folder = arguments.corpus / "nir"
    paths = sorted(folder.glob(f"{arguments.files}.nir"))
    if not paths:
        parser.error(f"there are no shaders in {folder}")
    present = {engine_of(path.stem) for path in paths}
    for name in set(arguments.engines or ()) - present:
        parser.error(f"there is no engine `{name}`; {folder} has {', '.join(sorted(present))}")
    return arguments, [p for p in paths if engine_of(p.stem) in (arguments.engines or present)]


def main():
    arguments, paths = parse_arguments()
    table = arguments.mesa_src / "src/compiler/nir/nir_opt_algebraic.py"
    # The peers' results depend on the engine, the table and what that reads, but not on `rules/`.
    code = [path for kind in ("py", "rw", "mako") for path in ROOT.glob(f"rewrite/**/*.{kind}")]
    code += [Path(__file__), *table.parent.glob("*.py"), *table.parent.glob("*.h")]
    key = None if arguments.no_cache else digest(code, arguments.options.split(), arguments.driver)
    sides = {
        "baseline": Side("baseline", None, arguments).run(paths, key),
        "library": Side("library", arguments.rules, arguments, not arguments.no_verify).run(paths),
        "mesa": Side("mesa", table, arguments).run(paths, key),
    }
    # Mesa's own pass visits readers first, and some pairs of its rules rely on that to stop.
    for path in [path for path in paths if path.stem not in sides["mesa"]["main"]]:
        print(f"{path.stem} is left out: Mesa's table loops on it in this engine")
        paths.remove(path)
    left = {
        stage: {side: {p.stem: sides[side][stage][p.stem] for p in paths} for side in sides}
        for stage in STAGES
    }
    if arguments.gaps:
        both = [left[arguments.gaps][side] for side in ("library", "mesa")]
        print_gaps("lanes left, by opcode", *(sum(files.values(), Counter()) for files in both))
        totals = (Counter({name: n.total() for name, n in files.items()}) for files in both)
        print_gaps("lanes left, by shader", *totals)

    engines = {}
    for path in paths:
        engines.setdefault(engine_of(path.stem), []).append(path.stem)
    engines["all"] = [path.stem for path in paths]
    by_engine = {
        engine: {"shaders": len(names), **{s: figures(left[s], names) for s in STAGES}}
        for engine, names in engines.items()
    }
    print_engines(by_engine)

    before = sum(lanes_by_opcode(path.read_text()).total() for path in paths)
    removed = {
        side: before - sum(map(Counter.total, f.values())) for side, f in left["late"].items()
    }
    whole = by_engine.pop("all")
    summary = {
        "ratio": whole["late"]["ratio"],
        "ratio_main": whole["main"]["ratio"],
        "ratio_with_baseline": round(removed["library"] / max(removed["mesa"], 1), 3),
        "lanes": before,
        "removed": removed,
        "engines": by_engine,
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
