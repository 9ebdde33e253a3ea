"""The steps of docs/embedding.md, and the Rust example."""

import os
from pathlib import Path

import pytest

from mesa_build import run
from tests.conftest import ROOT
from tests.docs.examples import run_examples

pytestmark = pytest.mark.rust

# Debian's toolchain is much older than rustup's, so each that is installed is tried.
TOOLCHAINS = {Path(f).resolve() for f in os.get_exec_path() if Path(f, "cargo").exists()}


@pytest.fixture(params=sorted(map(str, TOOLCHAINS)) or ["none"])
def toolchain(request, monkeypatch, tmp_path):
    monkeypatch.setenv("RUSTC", f"{request.param}/rustc")
    monkeypatch.setenv("PATH", request.param, prepend=os.pathsep)
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "target"))
    monkeypatch.setenv("RUSTFLAGS", "-D warnings")
    monkeypatch.setenv("CXXFLAGS", "-Wall -Wextra -Werror")


def test_the_page(toolchain, tmp_path):
    assert run_examples(ROOT / "docs/embedding.md", tmp_path) >= 9


def test_the_rust_example(toolchain):
    def cargo(command):
        return run(["cargo", command, "--locked", "--offline"], cwd=ROOT / "examples/rust")

    assert "= and(add(v0, 5), 16777215)\n" in cargo("run")
    assert "1 passed" in cargo("test")
