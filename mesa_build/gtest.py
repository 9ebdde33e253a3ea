"""Builds a table's passes with Mesa's own generator, and runs tests against them."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from mesa_build.build import run

_NIR = "src/compiler/nir"


def compile_table(build, table, *flags):
    """Linked before libnir, the object takes the place of Mesa's own passes of the same names.

    Without `flags` that find them, a driver's headers are left out.
    """
    nir, source = build.src / _NIR, table.read_text()
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, f"{table.stem}.c")
        arguments = ["--import-path", nir] * ("--import-path" in source)
        if option := re.search(r"add_argument\(.*'(--out(put)?|output)'", source):
            arguments += [option[1]] * option[1].startswith("-") + [output]
        text = run([sys.executable, table, *arguments], env={"PYTHONPATH": str(nir)})
        text = output.read_text() if option else text
        output.write_text(text if flags else text[text.index('#include "nir.h"') :])
        return build.compile(output, "-O0", "-w", *flags)


def run_tests(build, source, objects=(), flags=()):
    """Compiles a file as Mesa's `nir_tests` would. Gives each test's result and its output."""
    gtest = build.src / "src/gtest"
    includes = ["-std=c++20", "-O0", f"-I{gtest}/include", f"-I{gtest}"]
    objects = [
        build.compile(source, *includes, f"-I{build.src / _NIR}/tests", *flags),
        *(build.compile(gtest / "src" / n, *includes) for n in ("gtest-all.cc", "gtest_main.cc")),
        *objects,
    ]
    program = build.link("nir_tests", objects)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [program, f"--gtest_output=json:{report}"]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert report.exists(), f"the tests crashed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
        suites = json.loads(report.read_text())["testsuites"]
    return {test["name"]: _result(test) for suite in suites for test in suite["testsuite"]}


def _result(test):
    if "failures" in test:
        return "failed", "\n".join(each["failure"] for each in test["failures"])
    return ("skipped" if test["result"] == "SKIPPED" else "passed"), ""
