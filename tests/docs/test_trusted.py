"""`docs/proving.md` says how large each trusted part is."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def rows():
    section = (
        (ROOT / "docs/proving.md").read_text().split("## What is trusted")[1].split("\n## ")[0]
    )
    for part, globs, size in re.findall(r"^\| (.+?) \| (`.+?`) \| ([\d,]+) \|", section, re.M):
        files = {f for glob in re.findall("`(.+?)`", globs) for f in (ROOT / "rewrite").glob(glob)}
        yield part, files, int(size.replace(",", ""))


def lines(files):
    return sum(len(file.read_text().splitlines()) for file in files)


def test_the_sizes_are_right_to_a_tenth():
    found = {part: (stated, lines(files)) for part, files, stated in rows()}
    assert len(found) > 8
    assert not {part: pair for part, pair in found.items() if abs(pair[0] / pair[1] - 1) > 0.1}


def test_every_step_of_the_solver_is_listed():
    # These only keep time, or propose: what they find is proved or replayed.
    untrusted = {"__init__.py", "aim.py", "clock.py", "sat_sweep.py"}
    listed = {file for _, files, _ in rows() for file in files}
    assert {file.name for file in {*(ROOT / "rewrite/solve").glob("*.py")} - listed} == untrusted
