"""Builds and runs generated C++ and Rust, with every warning an error."""

import os
import shutil
import subprocess

import pytest

CXX = (os.environ.get("CXX", "c++"), "-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
RUSTC = ("rustc", "--edition=2021", "-Dwarnings", "-Funsafe_code")
NO_RUSTC = pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
TARGETS = ["cpp", pytest.param("rust", marks=NO_RUSTC)]
MAIN = {"cpp": "main.cpp", "rust": "main.rs"}
MATCHER = {"cpp": "matcher.h", "rust": "matcher.rs"}


def build(target, folder, source, *options, **environment):
    """The compiler's result. The program is `folder/main`."""
    (folder / MAIN[target]).write_text(source)
    command = [*(CXX if target == "cpp" else RUSTC), *options, MAIN[target], "-o", "main"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )


def run(target, folder, source, *options, text="", **environment):
    built = build(target, folder, source, *options, **environment)
    assert (built.returncode, built.stderr) == (0, ""), built.stderr[:4000]
    ran = subprocess.run([folder / "main"], input=text, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[:4000]
    return ran
