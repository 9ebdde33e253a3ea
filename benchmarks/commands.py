"""Start-up, cached checks and `lint`, beside a released commit, in CPU time.

The two versions take turns on the same files, each with its own cache and with compiled bytecode.
Those are kept in `build/commands`, since filling the caches takes minutes.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import click

ROOT = Path(__file__).parent.parent
WORK = ROOT / "build" / "commands"
TABLE = "src/compiler/nir/nir_opt_algebraic.py"
# The arguments, and a file that gets a new comment before each run. `rules` is the release's.
CASES = {
    "help": (["--help"], None),
    "check-help": (["check", "--help"], None),
    "one": (["check", "one.rw"], None),
    "one-edited": (["check", "one.rw"], "one.rw"),
    "rules": (["check", "rules", "-j1"], None),
    "rules-edited": (["check", "rules", "-j1"], "rules/algebraic/integer.rw"),
}


def unpacked(commit):
    tree = WORK / commit
    if not tree.exists():
        archive = subprocess.check_output(["git", "archive", commit, "rewrite", "rules"], cwd=ROOT)
        tree.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
    return tree


def run(tree, arguments, folder):
    """The CPU seconds, with the workers', and the output. Findings exit with 1."""

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    environment = os.environ | {
        "PYTHONPATH": str(tree),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(WORK / "bytecode"),
        "REWRITE_CACHE_DIR": str(WORK / "caches" / tree.name),
    }
    # `-P` keeps the current folder's package, which is the release's, off the path.
    command = [sys.executable, "-P", "-m", "rewrite", *arguments]
    before = used()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(f"{' '.join(arguments)} failed in {tree}:\n{done.stderr}")
    return used() - before, done.stdout


def warm(release, arguments, edited, repeats):
    """The median for each version, after a run that fills its cache."""
    times = {release: [], ROOT: []}
    for _ in range(1 + repeats):
        if edited:
            text = (release / edited).read_text().partition("// Edited")[0]
            (release / edited).write_text(f"{text}// Edited at {time.time_ns()}\n")
        for tree, seconds in times.items():
            seconds.append(run(tree, arguments, release)[0])
    return figures(*(median(seconds[1:]) for seconds in times.values()))


def cold_lint(release):
    table = str(Path(os.environ["MESA_SRC"], TABLE).resolve())
    arguments = ["lint", table, "--no-cache", "-j1", "--format=json"]
    times, outputs = zip(*(run(tree, arguments, release) for tree in (release, ROOT)), strict=True)
    old, new = ({(f["kind"], f["line"]) for f in json.loads(each)["findings"]} for each in outputs)
    shared_kinds = {kind for kind, _ in old}
    return figures(*times) | {
        "findings_in_both": len(old & new),
        "only_before": sorted(old - new),
        "only_now": sorted(each for each in new - old if each[0] in shared_kinds),
        "of_new_kinds": sum(kind not in shared_kinds for kind, _ in new),
    }


def figures(before, now):
    return {"before": round(before, 3), "now": round(now, 3), "ratio": round(before / now, 1)}


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice([*CASES, "lint"]))
@click.option("--release", "commit", default="06f51aa", show_default=True)
@click.option("--repeats", type=click.IntRange(min=1), default=7, show_default=True)
def main(cases, commit, repeats):
    release = unpacked(commit)
    (release / "one.rw").write_text("zero: iadd(a, 0) => a\n")
    for case in cases or [*CASES, "lint"]:
        found = cold_lint(release) if case == "lint" else warm(release, *CASES[case], repeats)
        print(json.dumps({"case": case, **found}), flush=True)


if __name__ == "__main__":
    main()
