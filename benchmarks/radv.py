"""The finished code of stock RADV, against that of RADV with our NIR and ACO passes.

    MESA_SRC=~/mesa python -m benchmarks.radv CORPUS... --engine godot --gfx gfx11

Every shader in CORPUS/spv is compiled for each generation, with NIR's and ACO's validators on. Then
`--verify` runs both sets of rules on dumps. Exits with 1 if that finds a difference.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks import aco, aco_corpus
from benchmarks.aco_corpus import ALL
from rewrite import InputError, Mismatch, Optimiser, RulesLoop, sources
from rewrite.radv import build
from rewrite.radv.build import BuildError, Radv
from rewrite.radv.dump import ACO_OPTIMIZE
from rewrite.radv.run import GPUS, compile_shaders

HERE = Path(__file__).parent
NIR_RULES, ACO_RULES = HERE.parent / "rules/extra", HERE.parent / "rules/amd"
VERIFIED = "gfx10.3"
# The settings of the two probes. The driver as Mesa builds it is the other side.
SIDES = {
    "nir": {"BENCH_NIR": "1", "BENCH_OPTIMISER": "a"},
    "aco": {"BENCH_OPTIMISER": "r"},
    "ours": {"BENCH_NIR": "1", "BENCH_OPTIMISER": "r"},
}
VALIDATE = {"BENCH_VALIDATE": "1", "ACO_DEBUG": "validateir,validatera"}

Row = dict[str, int]  # one shader's statistics
Rows = dict[str, list[Row]]  # by side


def nir_objects(radv: Radv, check: bool) -> list[Path]:
    """The generated pass, which names each rule that fires, and the probe that calls it."""
    generate = [sys.executable, "-m", "rewrite", "gen", str(NIR_RULES), "--target", "nir-c"]
    passes = build.run([*generate, "--name", "nir_opt_extra", *([] if check else ["--no-check"])])
    return [
        radv.cached_object("nir_opt_algebraic.c", f"#define REWRITE_TRACE\n{passes}"),
        radv.cached_object("nir_validate.c", (HERE / "radv_probe.c").read_text("utf-8")),
    ]


def measure(radv: Radv, driver: Path, gpu: str, shaders: list[Path]) -> tuple[Rows, Counter[str]]:
    """Each side's statistics, and the lines that the driver printed with both of our passes."""
    runs = {"stock": compile_shaders(radv, radv.driver, gpu, shaders)}
    for side, settings in SIDES.items():
        runs[side] = compile_shaders(radv, driver, gpu, shaders, env=settings | VALIDATE)
        # Without assertions, ACO reports invalid code and goes on.
        if report := runs[side].log.partition("ACO ERROR")[2]:
            raise BuildError(f"invalid code from `{side}` on {gpu}{report[:2000]}")
    rows = {
        side: [r | {"Spills": r["Spilled SGPRs"] + r["Spilled VGPRs"]} for r in run.statistics]
        for side, run in runs.items()
    }
    return rows, Counter(line.partition("[")[0] for line in runs["ours"].log.splitlines())


def compare(parts: list[Rows]) -> dict[str, dict[str, int]]:
    """For each statistic: every side's total, and how many of our compiles are better or worse."""
    comparison = {}
    for name in aco.STATISTICS:
        values = {side: [row[name] for rows in parts for row in rows[side]] for side in parts[0]}
        pairs = list(zip(values["stock"], values["ours"], strict=True))
        comparison[name] = {side: sum(each) for side, each in values.items()} | {
            "better": sum(ours < stock for stock, ours in pairs),
            "worse": sum(ours > stock for stock, ours in pairs),
        }
    return comparison


def show(title: str, comparison: dict[str, dict[str, int]]) -> None:
    print(
        f"{title:30}{'stock':>10}{'ours':>10}{'NIR alone':>11}{'ACO alone':>11}{'both':>9}", end=""
    )
    print(f"{'better':>8}{'worse':>7}")
    for name, row in comparison.items():
        nir, aco_, both = (
            f"{row[s] / row['stock'] - 1:+.2%}" if row["stock"] else "" for s in SIDES
        )
        print(f"  {name:28}{row['stock']:>10}{row['ours']:>10}{nir:>11}{aco_:>11}{both:>9}", end="")
        print(f"{row['better']:>8}{row['worse']:>7}", flush=True)


def show_rules(fired: dict[str, Counter[str]]) -> int:
    """Lists the NIR rules, and returns how many fired in two engines. A loop's rules count once."""
    names = dict.fromkeys(rule.label.partition("[")[0] for rule in sources.load(NIR_RULES).rules)
    engines = {name: [engine for engine in fired if fired[engine][name]] for name in names}
    print(f"\n{'NIR rule':30}{'firings':>10}  engines")
    for name in names:
        times = sum(counts[name] for counts in fired.values())
        print(f"  {name:28}{times:>10}  {' '.join(engines[name])}")
    common = sum(len(each) > 1 for each in engines.values())
    print(f"{common} of {len(names)} rules fired in two or more engines, after Mesa's table\n")
    return common


def verify(radv: Radv, driver: Path, shaders: list[Path], aco_dumps: list[Path]) -> dict[str, int]:
    """How many rewrites `--verify` checked. The NIR is what Mesa's own passes leave."""
    # `gen` has proved the rules already, unless that was declined.
    nir = Optimiser(NIR_RULES, driver="radv", gfx=VERIFIED, check=False)
    env = {"BENCH_PRINT_NIR": "1", "BENCH_OPTIMISER": "a"}
    logs = (compile_shaders(radv, driver, GPUS[VERIFIED], [path], env=env).log for path in shaders)
    rewrites = {"nir": sum(nir.apply(log, verify=True).fired.total() for log in logs)}
    vop3 = Optimiser(ACO_RULES, gfx=VERIFIED, check=False)
    rewrites["aco"] = sum(vop3.apply(path, verify=True).fired.total() for path in aco_dumps)
    print(f"verified {rewrites['nir']} rewrites in {len(shaders)} NIR shaders,", end=" ")
    print(f"and {rewrites['aco']} in {len(aco_dumps)} ACO dumps")
    return rewrites


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    aco_corpus.add_options(parser)
    parser.add_argument("--no-verify", action="store_true")
    arguments = parser.parse_args()
    shaders = aco_corpus.files(arguments, "spv/*.spv")
    if not shaders:
        parser.error("name a corpus with spv/*.spv of these engines")
    engines = aco_corpus.by_engine(shaders)
    del engines[ALL]
    generations = list(dict.fromkeys(arguments.gfx or GPUS))

    radv = build.from_environment()
    check = not arguments.no_check
    objects = [*nir_objects(radv, check), *aco.objects(radv, ACO_RULES, check)]
    driver = radv.variant(objects, ["nir_opt_algebraic_late", ACO_OPTIMIZE])
    parts: dict[str, list[Rows]] = defaultdict(list)
    fired: dict[str, Counter[str]] = defaultdict(Counter)
    for gfx in generations:
        for engine, paths in engines.items():
            rows, lines = measure(radv, driver, GPUS[gfx], paths)
            fired[engine] += lines
            for group in (gfx, engine, ALL):
                parts[group].append(rows)

    results = {group: compare(parts[group]) for group in (*generations, *engines, ALL)}
    for group, comparison in results.items():
        show(f"{group}: {sum(len(rows['ours']) for rows in parts[group])} compiles", comparison)

    def ratio(name: str, group: str = ALL, side: str = "ours") -> float:
        return round(results[group][name]["stock"] / results[group][name][side], 4)

    summary = {
        "ratio": ratio("Instructions"),
        "nir_ratio": ratio("Instructions", side="nir"),
        "aco_ratio": ratio("Instructions", side="aco"),
        "code_size_ratio": ratio("Code size"),
        "vgpr_ratio": ratio("VGPRs"),
        "shaders": len(shaders),
        "rules_in_two_engines": show_rules(fired),
        "engines": {engine: ratio("Instructions", engine) for engine in engines},
        "generations": {gfx: ratio("Instructions", gfx) for gfx in generations},
        "totals": results[ALL],
    }
    if not arguments.no_verify:
        dumps = aco_corpus.files(arguments, f"aco/*.{VERIFIED.replace('.', '_')}.before.aco")
        summary["verified"] = verify(radv, driver, shaders, dumps)
    print(json.dumps(summary))
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (InputError, Mismatch, RulesLoop) as problem:
        print(problem, file=sys.stderr)
        sys.exit(2 if isinstance(problem, InputError) else 1)
