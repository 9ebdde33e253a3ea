"""Results on disk, one small file each.

An entry is a checksum of its key and its text, then the text. Whatever is torn, edited or misfiled
fails the checksum and counts as absent, so runs share the folder without locks. Nothing here
raises: without its cache a run is only slower.
"""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress
from hashlib import sha256
from typing import Any

_KEEP_SECONDS = 30 * 24 * 3600


def cache_folder() -> str:
    if chosen := os.environ.get("REWRITE_CACHE_DIR"):
        return chosen
    from platformdirs import user_cache_dir

    return user_cache_dir("rewrite", appauthor=False)


class Cache:
    """Maps strings to JSON objects."""

    def __init__(self, section: str) -> None:
        self._folder = os.path.join(cache_folder(), section)

    def get(self, key: str) -> dict[str, Any] | None:
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                checksum, _, text = file.read().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(key, text):
            return None
        value: dict[str, Any] = json.loads(text)
        return value

    def put(self, key: str, value: dict[str, Any]) -> None:
        path = self._path(key)
        text = json.dumps(value, default=vars).encode()
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(_checksum(key, text) + b"\n" + text)
            if path.endswith("00"):  # Now and then, so that the folder does not grow for ever.
                _remove_old_entries(os.path.dirname(path))

    def _path(self, key: str) -> str:
        name = sha256(key.encode()).hexdigest()
        return os.path.join(self._folder, name[0], name)


def _checksum(key: str, text: bytes) -> bytes:
    return sha256(key.encode() + b"\n" + text).hexdigest().encode()


def _remove_old_entries(folder: str) -> None:
    oldest = time.time() - _KEEP_SECONDS
    for entry in os.scandir(folder):
        if re.fullmatch("[0-9a-f]{64}", entry.name) and entry.stat().st_mtime < oldest:
            os.unlink(entry)
