"""Whether `rewrite discover` finds again the rules that are taken out of Mesa's table.

Rules are drawn from those that fire on CORPUS. Each is switched off, and `discover` runs on the
smallest shaders that cost more without it. It is *recalled* if, with the findings added, those
shaders cost no more without the rule than with it. Findings about other things so count on both
sides. A rule whose loss costs nothing, such as a lowering, is *trivial*, and nothing is run.

`ratio` is the share of rules that are recalled or trivial, over the target of 70%.
"""

import argparse
import json
import os
import random
from collections import Counter, defaultdict
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import discover_scaling
from benchmarks.rules import OPTIONS
from rewrite import sources
from rewrite.apply import Optimiser, read_dump
from rewrite.check.jobs import Resources
from rewrite.discover.findings import rules_text
from rewrite.discover.runner import Discovery
from rewrite.discover.shaders import Added, Existing, Source, option_without, with_switch
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import RuleSet
from rewrite.match.planner import labels
from rewrite.prove.verdict import Settings

TARGET = 0.7


class Switched:
    """An optimiser with one more option. Generating a matcher for each would take seconds."""

    def __init__(self, optimiser, option):
        self.driver = copy(optimiser.driver)
        target = self.driver.target
        self.driver.target = replace(target, options=target.options | {option})

    def read(self, text, file):
        return read_dump(text, file, self.driver.target)


def cost(existing, shaders, findings=()):
    added = [Added(each.name, rules_text([each])) for each in findings]
    measures = [existing.run(shader, added) for shader in shaders]
    return None if any(m.problem for m in measures) else sum(sum(m.costs) for m in measures)


def recall(label, fired_on, optimiser, arguments):
    whole, without = (
        Existing(
            lambda option=option: Switched(optimiser, option), f"{arguments.mesa_src} {option}"
        )
        for option in ("", option_without(label))
    )
    shaders = []
    for shader in fired_on[: arguments.compared]:
        if (cost(without, [shader]) or 0) > cost(whole, [shader]):
            shaders.append(shader)
        if len(shaders) == arguments.shaders:
            break
    if not shaders:
        return "trivial", ""
    resources = Resources(jobs=arguments.jobs)
    discovery = Discovery(shaders, without, Settings(), lambda doing: nullcontext(resources))
    discovery.run(arguments.budget)
    found = discovery.findings.listed
    before, lost, after = (
        cost(whole, shaders),
        cost(without, shaders),
        cost(without, shaders, found),
    )
    both = min(before, cost(whole, shaders, found) or before)
    outcome = "recalled" if after <= both else "offset" if after <= before else "missed"
    names = " ".join(shader.name for shader in shaders)
    return (
        outcome,
        f"{before} -> {lost} without it, {after} with findings, {both} with both: {names}",
    )


def measure_recall(arguments):
    table = sources.load(arguments.mesa_src / "src/compiler/nir/nir_opt_algebraic.py")
    declared = {name for scope in table.scopes.values() for name in scope.options}
    settings = {"options": [name for name in OPTIONS.split() if name in declared], "check": False}
    optimiser = Optimiser(table, **settings)
    paths = sorted((arguments.corpus / "nir").glob("*.nir"), key=lambda p: (p.stat().st_size, p))
    fired_on = defaultdict(list)
    for path in paths:
        shader = Source(path.name, path.read_text())
        for label in optimiser.apply(shader.text).fired:
            fired_on[label].append(shader)
    drawn = random.Random(arguments.seed).sample(
        sorted(fired_on), min(arguments.rules, len(fired_on))
    )
    known = optimiser.driver.matcher.rules
    rules = [with_switch(rule, label) if label in drawn else rule for label, rule in known.items()]
    optimiser = Optimiser(RuleSet(rules, table.scopes), **settings)
    assert list(labels(rules).values()) == list(known)

    outcomes = Counter()
    for label in drawn:
        outcome, detail = recall(label, fired_on[label], optimiser, arguments)
        outcomes[outcome] += 1
        print(f"{outcome:<9}{label}: {statement_text(known[label].decl)}", flush=True)
        if detail:
            print(f"{'':<9}{detail}", flush=True)
    share = (outcomes["recalled"] + outcomes["trivial"]) / len(drawn)
    counts = {name: outcomes[name] for name in ("recalled", "trivial", "offset", "missed")}
    return {"ratio": round(share / TARGET, 3), "rules_that_fire": len(fired_on), **counts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=os.environ.get("CORPUS"))
    parser.add_argument("--mesa-src", type=Path, default=os.environ.get("MESA_SRC"))
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--rules", type=int, default=100, help="how many to draw")
    parser.add_argument("--compared", type=int, default=12, help="shaders, with and without a rule")
    parser.add_argument("--shaders", type=int, default=2, help="that are searched for a rule")
    parser.add_argument("--budget", type=int, default=1500, help="for each rule")
    parser.add_argument("--jobs", type=int, default=0)
    parser.add_argument("--no-scaling", action="store_true", help="leave out time and memory")
    arguments = parser.parse_args()
    if not arguments.corpus or not arguments.mesa_src:
        parser.error("set CORPUS and MESA_SRC")
    if not any((arguments.corpus / "nir").glob("*.nir")):
        parser.error(f"there are no shaders in {arguments.corpus / 'nir'}")
    with TemporaryDirectory() as folder:
        os.environ["REWRITE_CACHE_DIR"] = folder
        figures = measure_recall(arguments)
    if not arguments.no_scaling:
        figures |= discover_scaling.measure(arguments.corpus, arguments.mesa_src, arguments.jobs)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
