"""`rewrite check` with an empty cache. Times are CPU seconds of all processes.

table    Mesa's main table, beside a released commit
library  the rules that `rules/` has in common with that commit, beside it
plain    the table's rules, beside plain z3 and plain Bitwuzla
edits    the table after an edit, and with `--since`
scaling  the table, and ten times as many rules
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.plain import beside_plain_solvers
from rewrite.core.cpus import core_count
from rewrite.lang import syntax as s
from rewrite.lang.parser import parse, parse_term
from rewrite.lang.printer import statement_text
from rewrite.sources import load

ROOT = Path(__file__).parent.parent
PARTS = ("table", "library", "plain", "edits", "scaling")
SCALES = (1, 10)
# Rules that run out of time cost the same in every copy, so the copies get little of it.
SCALING_TIMEOUT = "0.1"


class Run(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process
    verdicts: Counter[str]

    @property
    def figures(self) -> dict[str, float]:
        return {"seconds": round(self.seconds, 2), "peak_mb": round(self.peak_mb), **self.verdicts}


class Version:
    """A copy of the package, compiled to bytecode as an installed one is."""

    def __init__(self, folder: Path, jobs: int, commit: str = "") -> None:
        self.folder, self.jobs = folder, jobs
        if commit:
            folder.mkdir()
            command = ["git", "-C", str(ROOT), "archive", commit, "rewrite", "rules"]
            archive = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            subprocess.run(["tar", "-xC", str(folder)], input=archive, check=True)
        else:
            for part in ("rewrite", "rules"):  # Any rule file may import from the library.
                shutil.copytree(ROOT / part, folder / part)
        compileall.compile_dir(folder / "rewrite", quiet=1)

    def check(self, path: Path, cache: str, *flags: str) -> Run:
        command = [sys.executable, "-m", "rewrite", "check", str(path), "--format", "json"]
        command += ["-j", str(self.jobs), *flags]
        environment = {**os.environ, "REWRITE_CACHE_DIR": str(self.folder / "caches" / cache)}
        with tempfile.TemporaryFile() as report:
            process = subprocess.Popen(command, stdout=report, env=environment, cwd=self.folder)
            usage = os.wait4(process.pid, 0)[2]
            report.seek(0)
            verdicts = Counter(rule["verdict"] for rule in json.load(report)["rules"])
        run = Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, verdicts)
        print(f"{self.folder.name}, {path.name}: {run.figures}", flush=True)
        return run


def beside_release(ours: Run, released: Run) -> dict[str, Any]:
    assert ours.verdicts.total() == released.verdicts.total(), "they checked different rules"
    ratio = round(released.seconds / ours.seconds, 2)
    return {"rewrite": ours.figures, "release": released.figures, "ratio": ratio}


def common_library(released: Path) -> Path:
    """Takes out of the release's library each rule that has since been changed or dropped."""

    def statements(file: Path) -> Sequence[s.Statement]:
        return parse(file.read_text(), str(file))[0] if file.exists() else ()

    def kept(old: Sequence[s.Statement], new: Sequence[s.Statement]) -> Iterator[s.Statement]:
        texts = {*map(statement_text, new)}
        for each in old:
            if isinstance(each, s.Loop):
                alike = (n for n in new if isinstance(n, s.Loop) and head(n) == head(each))
                if body := tuple(kept(each.body, [inner for n in alike for inner in n.body])):
                    yield each._replace(body=body)
            elif not isinstance(each, s.RuleDecl) or statement_text(each) in texts:
                yield each

    def head(loop: s.Loop) -> str:
        return statement_text(loop._replace(body=()))

    for file in released.rglob("*.rw"):
        common = kept(statements(file), statements(ROOT / "rules" / file.relative_to(released)))
        file.write_text("\n".join(map(statement_text, common)))
    return released


def copy_with_one_rule_edited(table: Path, folder: Path) -> Path:
    for file in (*table.parent.glob("*.py"), *table.parent.glob("nir_search*.[ch]")):
        shutil.copy(file, folder)
    text, edits = re.subn(
        r"\(\('iadd', a, 0\), a\)", "(('iadd', a, 0), ('ior', a, a))", table.read_text(), count=1
    )
    assert edits, "the rule to edit is gone from the table"
    (folder / table.name).write_text(text)
    return folder / table.name


def checkout_with_ten_new_rules(table: Path, folder: Path) -> Path:
    """The last commit lacks ten of the table's own rules, evenly spread over it."""
    source = table.parents[2]
    for part in ("compiler", "util"):
        shutil.copytree(source / part, folder / "src" / part)
    copy = folder / "src" / table.relative_to(source)
    lines = table.read_text().split("\n")
    counts = Counter(rule.span.line for rule in load(table).rules)
    whole = [n for n, c in counts.items() if c == 1 and re.fullmatch(r" +\(.*\),", lines[n - 1])]
    whole = [n for n in whole if lines[n - 1].count("(") == lines[n - 1].count(")")]
    new = whole[len(whole) // 20 :: len(whole) // 10][:10]
    copy.write_text("\n".join(line for n, line in enumerate(lines, 1) if n not in new))
    git = ["git", "-C", str(folder), "-c", "user.name=bench", "-c", "user.email=bench@invalid"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Before"]):
        subprocess.run([*git, *arguments], check=True)
    shutil.copy(table, copy)
    return copy


def distinct_copies(table: Path, folder: Path, count: int) -> Path:
    """The table `count` times over, each copy with a constant of its own in every rule."""
    folder.mkdir()
    for copy in range(count):
        target = folder / str(copy)
        subprocess.run(
            [sys.executable, "-m", "rewrite", "import", table, "-o", target],
            check=True,
            capture_output=True,
        )
        for file in target.glob("*.rw"):
            lines = []
            for statement in parse(file.read_text(), str(file))[0]:
                if isinstance(statement, s.RuleDecl):
                    # A select on a new variable reaches the solver, where a new name would not.
                    test, other = parse_term(f"ieq(salt@8, {copy + 1})"), parse_term("other")
                    sides = [
                        s.Apply("bcsel", (test, side, other), side.span) for side in statement[1:3]
                    ]
                    statement = statement._replace(pattern=sides[0], replacement=sides[1])
                lines.append(statement_text(statement))
            file.write_text("\n".join(lines))
    return folder


def after_edits(version: Version, table: Path, cold: Run, scratch: Path) -> dict[str, float]:
    warm = version.check(copy_with_one_rule_edited(table, scratch), "table")
    assert warm.verdicts == cold.verdicts, warm.verdicts
    checkout = checkout_with_ten_new_rules(table, scratch / "checkout")
    since = version.check(checkout, "since", "--since", "HEAD")
    assert since.verdicts.total() == 10, since.verdicts
    runs = {"cold": cold, "one_rule_edited": warm, "since": since}
    return {name: round(run.seconds, 2) for name, run in runs.items()}


def scaling(version: Version, table: Path, scratch: Path) -> dict[int, dict[str, float]]:
    figures = {}
    for scale in SCALES:
        rules = distinct_copies(table, scratch / f"x{scale}", scale)
        run = version.check(rules, rules.name, "--timeout", SCALING_TIMEOUT, "--no-repairs")
        count = run.verdicts.total()
        figures[count] = run.figures | {"ms_per_rule": round(1000 * run.seconds / count, 2)}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, metavar="PART")
    parser.add_argument(
        "--sample",
        type=int,
        metavar="N",
        help="give the plain solvers every Nth rule, and leave out `edits` and `scaling`",
    )
    parser.add_argument("--release", default="06f51aa", metavar="COMMIT")
    parser.add_argument("--jobs", type=int, default=core_count())
    arguments = parser.parse_args()
    parts = arguments.only or (PARTS[:3] if arguments.sample else PARTS)
    table = Path(os.environ["MESA_SRC"], "src/compiler/nir/nir_opt_algebraic.py").resolve()
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as name:
        scratch, jobs = Path(name), arguments.jobs
        ours = Version(scratch / "today", jobs)
        if "table" in parts or "library" in parts:
            release = Version(scratch / "release", jobs, arguments.release)
        if "table" in parts or "edits" in parts:
            cold = ours.check(table, "table")
        if "table" in parts:
            figures["table"] = beside_release(cold, release.check(table, "table"))
        if "library" in parts:
            rules = common_library(release.folder / "rules")
            figures["library"] = beside_release(*(v.check(rules, "rules") for v in (ours, release)))
        if "plain" in parts:
            figures["plain"] = beside_plain_solvers(load(table).rules[:: arguments.sample], jobs)
        if "edits" in parts:
            figures["edits"] = after_edits(ours, table, cold, scratch)
        if "scaling" in parts:
            figures["scaling"] = scaling(ours, table, scratch)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
