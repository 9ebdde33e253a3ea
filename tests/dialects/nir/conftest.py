import json
import subprocess
import textwrap
from functools import cache

import pytest

HEAD = "import nir_algebraic\nfrom nir_algebraic import *\na, b, c = 'abc'\n"


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Writes a table whose `body` fills `rules`. The body's first line is line 4."""
    monkeypatch.delenv("MESA_SRC", raising=False)

    def write(body, name="table.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        body = textwrap.dedent(body).strip("\n")
        tail = "\nprint(AlgebraicPass('opt', rules).render())\n"
        path.write_text(HEAD + body + ("\n" if "AlgebraicPass" in body else tail))
        return path

    return write


@pytest.fixture
def check(cli):
    """The entries of a JSON report."""

    def run(*args):
        result = cli("check", "--format", "json", "-j", "1", *args)
        assert result.exit_code in (0, 1), result.output
        return json.loads(result.stdout)["rules"]

    return run


@pytest.fixture(scope="session")
def release(shared, mesa_src):
    """The source tree of a Mesa release."""

    @cache
    def find(version):
        if (mesa_src / "VERSION").read_text().strip() == version:
            return mesa_src
        printed = subprocess.check_output([shared / "mesa-source", version], text=True)
        return type(mesa_src)(printed.strip())

    return find
