"""What a whole run printed, kept with all that it read.

Finding a rule's verdict in the cache takes parsing and typing the rule and the built-in opcodes.
A run whose inputs are all as they were needs none of that.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from typing import NamedTuple

from rewrite import files
from rewrite.check.cache import Cache
from rewrite.errors import InputError
from rewrite.sources import LIBRARY, rule_files

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


class Transcript(NamedTuple):
    printed: Sequence[tuple[str, bool]]  # each text, and whether it went to standard error
    status: int


def run_or_repeat(
    paths: Sequence[str],
    request: object,
    run: Callable[[], Transcript],
    echo: Callable[[str, bool], None],
) -> Transcript:
    """Runs, or else prints again what an equal run did.

    The `repr` of `request` must hold every choice that can change the output. `run` must look at
    users' files through `files`.
    """
    store, key = Cache("runs"), _key(paths, request)
    if key and (entry := store.get(key)) and all(files.is_unchanged(*f) for f in entry["files"]):
        transcript = Transcript(*entry["transcript"])
        for text, is_error in transcript.printed:
            echo(text, is_error)
        return transcript
    with files.watching() as inputs:
        transcript = run()
    # A folder may have lost a file before the run listed it.
    if key and inputs.are_complete and key == _key(paths, request):
        store.put(key, {"files": list(inputs.seen), "transcript": transcript})
    return transcript


def _key(paths: Sequence[str], request: object) -> str:
    try:
        listed = [(str(file), os.path.realpath(file)) for file in rule_files(paths)]
        return repr((_tool_version(), os.getcwd(), str(LIBRARY), listed, request))
    except (InputError, OSError):  # The run reports it.
        return ""


@cache
def _tool_version() -> str:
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
