"""`rewrite check` on Mesa's main table, beside plain z3. Times are CPU seconds of all processes.

The peer gets the same opcode definitions with no simplifying, sampling or lemmas, and asks z3's
default solver one query for each instance, with a cap of 2 CPU seconds.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import z3

from rewrite.core.graph import Node, OpenNans, ordered
from rewrite.core.lower import NoMeaning
from rewrite.lang import syntax as s
from rewrite.lang.parser import parse, parse_term
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule
from rewrite.prove.relaxations import contractions
from rewrite.solve import smt
from rewrite.solve.exact import leaves_out_rounding
from rewrite.solve.smt_reals import RealEncoder
from rewrite.solve.solvers import interrupt_after
from rewrite.sources import load
from rewrite.spec import modes
from rewrite.spec.claim import Claim
from rewrite.spec.instances import Instance, cases
from rewrite.spec.relaxations import OverReals, Relaxation

PEER_CAP = 2.0
SCALES = (1, 10)
# Rules that run out of time cost the same in every copy, so the copies get little of it.
SCALING_TIMEOUT = "0.1"


class Run(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process
    verdicts: Counter[str]

    @property
    def decided(self) -> int:
        return self.verdicts.total() - self.verdicts["unknown"]


def check(path: Path, cache: Path, *flags: str) -> Run:
    command = [sys.executable, "-m", "rewrite", "check", str(path), "--format", "json", "--no-llvm"]
    environment = {**os.environ, "REWRITE_CACHE_DIR": str(cache)}
    with tempfile.TemporaryFile() as report:
        process = subprocess.Popen([*command, *flags], stdout=report, env=environment)
        usage = os.wait4(process.pid, 0)[2]
        report.seek(0)
        verdicts = Counter(rule["verdict"] for rule in json.load(report)["rules"])
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, verdicts)


def plain_z3(rule: Rule) -> tuple[bool, int, float]:
    """Whether z3 decided the rule, in how many queries, and the time that it took."""
    start, answers = time.process_time(), []
    try:
        for goal, over_reals in _plain_goals(rule):
            encoder = RealEncoder() if over_reals else smt.Encoder()
            encoder.add(ordered([goal]))
            solver = z3.Solver()
            solver.from_string(encoder.query(goal).text)
            with interrupt_after(solver, PEER_CAP):
                answers.append(solver.check())
    except NoMeaning:
        answers = [z3.unknown]
    # Every `sat` counts for the peer, though some rest on an approximation and would not replay.
    decided = not rule.problem and (z3.sat in answers or z3.unknown not in answers)
    return decided, len(answers), time.process_time() - start


def beside_plain_z3(table: Path, ours: Run) -> dict[str, float]:
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(plain_z3, load(table).rules, chunksize=8))
    decided, queries, seconds = map(sum, zip(*results, strict=True))
    print(f"plain z3: {seconds:.1f} s, {queries} queries, {decided} decided", flush=True)
    return {
        "ratio": round(seconds / ours.seconds, 2),
        "peer_seconds": round(seconds, 1),
        "peer_decided": decided,
    }


def _loosest_reading(claim: Claim) -> Relaxation:
    """The peer is given one reading of a licence: the one that leaves out the most roundings."""
    if claim.instance.licensed("inexact"):
        return OverReals()
    if not claim.instance.licensed("contract"):
        return None
    root = claim.form.pattern
    ways = [w for w in contractions(claim)[0] if all(call is not root for call, _ in w.omitted)]
    return max(ways, key=lambda way: len(way.omitted), default=None)


def _plain_goals(rule: Rule) -> list[tuple[Node, bool]]:
    goals = []
    states = modes.checked_states(rule, None)
    for form in rule.forms:
        for sizing in form.sizings:
            for mode in modes.combinations(modes.tested(form, sizing), states):
                for case in cases(form, modes.in_mode(form.guard, sizing, mode)):
                    instance = Instance(form, sizing, mode, case)
                    claim = Claim(OpenNans(), instance)
                    goal = claim.violation(way=_loosest_reading(claim))
                    goals.append((goal, leaves_out_rounding(goal)))
    return goals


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-scaling", action="store_true", help="skip the larger tables")
    parser.add_argument("--no-peer", action="store_true", help="skip plain z3")
    arguments = parser.parse_args()
    table = Path(os.environ["MESA_SRC"]) / "src/compiler/nir/nir_opt_algebraic.py"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cold = check(table, scratch / "cache")
        print(
            f"cold: {cold.seconds:.1f} s, {cold.peak_mb:.0f} MB, {dict(cold.verdicts)}", flush=True
        )
        warm = check(copy_with_one_rule_edited(table, scratch), scratch / "cache")
        assert warm.verdicts == cold.verdicts, warm.verdicts
        print(
            f"one rule edited: {warm.seconds:.2f} s, {warm.seconds / cold.seconds:.1%}", flush=True
        )

        checkout = checkout_with_ten_new_rules(table, scratch / "checkout")
        since = check(checkout, scratch / "empty", "--since", "HEAD")
        assert since.verdicts.total() == 10, since.verdicts
        share = since.seconds / cold.seconds
        print(f"ten rules, --since: {since.seconds:.2f} s, {share:.1%}", flush=True)

        peer = {} if arguments.no_peer else beside_plain_z3(table, cold)

        per_rule = {}
        for scale in () if arguments.no_scaling else SCALES:
            rules = distinct_copies(table, scratch / f"x{scale}", scale)
            run = check(
                rules, scratch / f"cache{scale}", "--timeout", SCALING_TIMEOUT, "--no-repairs"
            )
            count = run.verdicts.total()
            per_rule[count] = round(1000 * run.seconds / count, 2)
            print(f"{count} rules: {run.seconds:.1f} s, {run.peak_mb:.0f} MB", flush=True)
    figures = {
        **peer,
        "seconds": round(cold.seconds, 1),
        "rules": cold.verdicts.total(),
        "decided": cold.decided,
        "recheck_share": round(warm.seconds / cold.seconds, 3),
        "since_share": round(share, 3),
        "peak_mb": round(cold.peak_mb),
        "ms_per_rule": per_rule,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
