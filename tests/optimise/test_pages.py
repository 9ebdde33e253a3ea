from pathlib import Path

import pytest

from tests.docs.examples import run_examples


@pytest.mark.parametrize("page", ["apply.md", "api.md"])
def test_the_examples_are_true(page, tmp_path):
    assert run_examples(Path(__file__).parents[2] / "docs" / page, tmp_path) > 1
