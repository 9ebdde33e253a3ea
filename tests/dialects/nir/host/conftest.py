import pytest

import mesa_build


@pytest.fixture(scope="session")
def build(mesa_src):
    return mesa_build.checked(mesa_src)


@pytest.fixture(scope="session")
def spirv(corpus):
    paths = sorted(corpus.glob("spv/*.spv"))
    assert paths
    return paths
