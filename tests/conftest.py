import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from rewrite.cli.main import main

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests share verdicts with each other, and never with the user or an earlier run."""
    base = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        base = base.parent
    os.environ["REWRITE_CACHE_DIR"] = str(base / "verdicts")


@pytest.fixture(scope="session")
def shared():
    return _folder("SHARED", ROOT.parent / "shared")


@pytest.fixture(scope="session")
def corpus(shared):
    return _folder("CORPUS", shared / "corpus")


@pytest.fixture(scope="session")
def mesa_src():
    return _folder("MESA_SRC", None)


@pytest.fixture
def cli():
    """Runs the command line in this process: `cli("check", path).exit_code`."""
    return lambda *args: CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)


def _folder(variable, default):
    path = os.environ.get(variable) or default
    if not path or not Path(path).is_dir():
        pytest.skip(f"set {variable}")
    return Path(path).resolve()
