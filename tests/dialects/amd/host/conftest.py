import pytest

from rewrite.sources import load
from tests.conftest import ROOT
from tests.dialects.amd.host.engines import Engines

AMD_RULES = ROOT / "rules/amd"


@pytest.fixture(scope="session")
def amd(mesa_src, tmp_path_factory):
    """The shipped rules. Other tests prove them."""
    return Engines(mesa_src, tmp_path_factory.mktemp("amd"), load([str(AMD_RULES)]).rules)
