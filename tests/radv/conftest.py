import pytest

from rewrite.radv import build


@pytest.fixture(scope="session")
def radv(mesa_src):
    """A build takes 6 CPU minutes, so a test uses one only if it has been made already."""
    if missing := build.missing_prerequisites():
        pytest.skip(f"RADV needs {', '.join(missing)}")
    if not (build.folder_for(mesa_src) / build.DRIVER).exists():
        pytest.skip("RADV is not built: run `make radv`")
    return build.build(mesa_src)
