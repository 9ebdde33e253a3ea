"""The examples in the tutorial and the guides to checking, formatting, primitives and accuracy."""

import pytest

from tests.conftest import ROOT
from tests.docs.examples import run_examples


@pytest.mark.parametrize("page", ["tutorial.md", "check.md", "editors.md", "primitives.md"])
def test_examples(page, tmp_path):
    assert run_examples(ROOT / "docs" / page, tmp_path) >= 3


def test_accuracy(tmp_path):
    assert run_examples(ROOT / "docs/accuracy.md", tmp_path) == 2


def test_aco_engine(tmp_path):
    assert run_examples(ROOT / "docs/aco-engine.md", tmp_path) == 2
