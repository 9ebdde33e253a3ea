from pathlib import Path

import pytest

from rewrite.sources import load
from tests.aco_cpp.twins import Twins

AMD_RULES = Path(__file__).parents[2] / "rules/amd"


@pytest.fixture(scope="session")
def amd(mesa_src, tmp_path_factory):
    """The shipped rules. Other tests prove them."""
    return Twins(mesa_src, tmp_path_factory.mktemp("amd"), load([str(AMD_RULES)]).rules)
