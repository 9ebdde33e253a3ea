"""A version of the whole tool, for results that any part of it may change."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


@cache
def tool_version() -> str:
    """Every file of the package, Python's version, and whatever else is installed."""
    extras = [bool(find_spec(name)) for name in ("llvmlite", "bitwuzla")]
    digest = sha256(repr((sys.version, _PACKAGE, extras, sorted(_distributions()))).encode())
    for path in sorted(_package_files(_PACKAGE)):
        with open(path, "rb", buffering=0) as file:
            digest.update(b"\0%b\0%b" % (os.fsencode(path), file.read()))
    return digest.hexdigest()


def _package_files(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.is_file():
            yield entry.path
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _package_files(entry.path)


def _distributions() -> Iterator[tuple[str, int]]:
    """Their records, and when each was written. `importlib.metadata` takes 20 ms to load."""
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")):
                    path = os.path.join(folder, name)
                    yield path, os.stat(path).st_mtime_ns
