"""What a whole run printed, kept with all that it read.

Finding a rule's verdict in the cache takes parsing and typing the rule and the built-in opcodes.
A run whose inputs are all as they were needs none of that.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rewrite import files
from rewrite.check.cache import Cache
from rewrite.check.version import tool_version
from rewrite.errors import InputError
from rewrite.sources import LIBRARY, rule_files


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
        return repr((tool_version(), os.getcwd(), str(LIBRARY), listed, request))
    except (InputError, OSError):  # The run reports it.
        return ""
