import re
from pathlib import Path

import pytest

import rewrite
from tests.docs.examples import run_examples

ROOT = Path(__file__).parent.parent.parent


@pytest.mark.parametrize(
    ("page", "commands"), [("README.md", 3), ("docs/language.md", 1), ("docs/layers.md", 2)]
)
def test_examples(page, commands, tmp_path):
    assert run_examples(ROOT / page, tmp_path) >= commands


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = sorted((ROOT / "docs").glob("*.md"))
    for page in (ROOT / "README.md", *pages):
        prose = re.sub(r"`+[^`]*`+", "", page.read_text())
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", prose):
            assert (page.parent / target).exists(), (page.name, target)
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []


def test_the_public_names_exist_and_are_documented():
    manual = (ROOT / "docs" / "api.md").read_text()
    for name in rewrite.__all__:
        assert getattr(rewrite, name).__name__ == name
        assert f"`{name}" in manual
