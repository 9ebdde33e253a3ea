import pytest

from rewrite.radv import build


@pytest.fixture(scope="session")
def radv(mesa_src):
    """A build takes 6 CPU minutes, so a test uses one only if `rewrite dump` has made it."""
    if not (build.folder_for(mesa_src) / build.DRIVER).exists():
        pytest.skip("RADV is not built: run `rewrite dump` once")
    return build.build(mesa_src)
