import shutil

import pytest

# Older releases cannot name the halves of a register on gfx11 and later.
LLVM = 22


@pytest.fixture(scope="session")
def llvm_program():
    def path(name):
        return shutil.which(f"{name}-{LLVM}") or pytest.skip(f"install {name}-{LLVM}")

    return path
