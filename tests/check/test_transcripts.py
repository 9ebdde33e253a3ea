"""A run is repeated from the cache only if nothing that it read has changed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rewrite
from rewrite import files
from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Resources
from rewrite.check.parsed import caching_syntax
from rewrite.lang.parser import parse
from rewrite.sources import LIBRARY
from tests.check.faults import Faulty

pytestmark = pytest.mark.usefixtures("cache_dir")

SAME, OTHER = "op mine(a) = iadd(a, 0)\n", "op mine(a) = iadd(a, 1)\n"
WRONG = "shift: ishl(a, -32) => a\n"
HEAVY = {"numpy", "z3", "sympy", "flint", "llvmlite", "psutil", "rich", "rewrite.prove.prover"}
LANGUAGE = {"lark", "rewrite.lang.terms"}


def run(*arguments, **options):
    """The finished process, and the modules that it imported."""
    command = [sys.executable, "-X", "importtime", "-m", "rewrite", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    imported = set(re.findall(r"\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "click" in imported
    return done, imported


def outcome(result):
    return result.exit_code, result.stdout, result.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["check", "--help"]])
def test_help_loads_no_language(arguments):
    done, imported = run(*arguments)
    assert "Prove rules" in done.stdout
    assert not imported & (HEAVY | LANGUAGE)


def test_a_cached_run_loads_only_what_it_needs(cli, write):
    cold = cli("check", write("a.rw", WRONG))
    done, imported = run("check", "a.rw")
    assert (done.returncode, done.stdout) == (1, cold.stdout)
    assert not imported & (HEAVY | LANGUAGE)
    done, imported = run("check", write("a.rw", "// The rule moves.\n" + WRONG))
    assert "a.rw:2" in done.stdout
    assert not imported & HEAVY


def _same_size_and_time(write):
    before = os.stat("ops.rw")
    os.utime(write("ops.rw", OTHER), ns=(before.st_atime_ns, before.st_mtime_ns))


def _relink(write):
    os.remove("ops.rw")
    os.symlink(write("other.rw", OTHER), "ops.rw")


CHANGES = {
    "an import": _same_size_and_time,
    "a link": _relink,
    "a lost import": lambda write: os.remove("ops.rw"),
    "a nearer import": lambda write: write("predicates.rw", "bad"),
    "a new file": lambda write: write("rules/more/c.rw", "new: iadd(a, 1) => a"),
    "a lost file": lambda write: os.remove("rules/b.rw"),
    "a renamed file": lambda write: os.rename("rules/b.rw", "rules/c.rw"),
    "the baseline": lambda write: write("known.json", '{"rewrite-baseline": 1, "findings": []}'),
    "the settings": lambda write: write("pyproject.toml", '[tool.rewrite]\nmodes = ["ieee"]'),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_any_input_is_seen(cli, write, change):
    write("ops.rw", SAME)
    write("uses.rw", 'import "predicates.rw"')
    write("rules/a.rw", 'import "../ops.rw"\nimport "../uses.rw"\nsame: mine(a) => a')
    write("rules/b.rw", "one: fmul(a@32, 1.0) => a")
    arguments = "check", "rules", "--baseline", "known.json", "--no-repairs"
    cli(*arguments, "--update-baseline")
    before = outcome(cli(*arguments))
    assert before[0] == 0
    assert before == outcome(cli(*arguments))
    CHANGES[change](write)
    assert before != outcome(cli(*arguments)) == outcome(cli(*arguments, "--no-cache"))


def test_each_option_has_its_own_transcript(cli, write):
    write("a.rw", "one: fmul(a@32, 1.0) => a\nzero: iadd(a, 0) => a")
    options = [[], ["--modes=ieee"], ["-k", "one"], ["--format=json"], ["--no-repairs"]]
    first, again = ([outcome(cli("check", "a.rw", *each)) for each in options] for _ in range(2))
    assert first == again
    assert len(set(first)) == len(options)


def test_notes_are_repeated_and_reports_are_written_again(cli, write):
    cli("check", write("a.rw", WRONG), "--baseline=known.json", "--update-baseline")
    write("a.rw", "zero: iadd(a, 0) => a")
    for _ in range(2):
        assert "are gone" in cli("check", "a.rw", "--baseline=known.json").stderr
        cli("check", "a.rw", "-o", "report.txt")
        os.remove("report.txt")


def test_a_pipe_is_read_every_time():
    texts = "iadd(a, 0) => a", "iadd(a, 1) => a"
    runs = [run("check", "/dev/stdin", "--no-repairs", input=text)[0] for text in texts]
    assert [done.returncode for done in runs] == [0, 1]


def test_a_crash_is_not_repeated():
    for job, is_complete in (("fine", True), ("killed", False)):
        with files.watching() as inputs:
            run_task(Faulty(), [job], Resources(jobs=1))
        assert inputs.are_complete == is_complete


def test_cached_syntax_is_what_the_parser_gives():
    package = Path(rewrite.__file__).parent
    for path in [
        *package.rglob("*.rw"),
        *LIBRARY.rglob("*.rw"),
        *package.parent.glob("examples/**/*.rw"),
    ]:
        with caching_syntax():
            parsed, cached = (repr(parse(path.read_text(), str(path))) for _ in range(2))
        assert parsed == cached


def test_a_change_to_the_tool_is_seen(write):
    """`-m` finds the copy in the current folder."""
    package = Path(shutil.copytree(Path(rewrite.__file__).parent, "rewrite"))
    write("a.rw", "same: ior(a, a) => a")
    assert run("check", "a.rw")[0].returncode == 0
    (package / "dialects/nir/defs/extra.rw").write_text("// A proof may read any definition.")
    assert "z3" in run("check", "a.rw")[1]
    definitions = package / "dialects" / "builtin.rw"
    definitions.write_text(definitions.read_text() + "\nbroken(")
    assert run("check", "a.rw")[0].returncode == 2
