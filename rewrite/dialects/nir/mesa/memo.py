"""Meanings in the cache on disk."""

from __future__ import annotations

from functools import cache
from hashlib import sha256
from pathlib import Path

from rewrite.check.cache import Cache
from rewrite.dialects.nir.mesa.releases import Meaning
from rewrite.prove.fingerprint import prover_version


@cache
def _version() -> str:
    """As for verdicts, it is the source: of this dialect's reader, and of its definitions."""
    here = Path(__file__).parent
    files = [*here.rglob("*.*"), *here.with_name("defs").glob("*.rw")]
    texts = (file.read_bytes() for file in sorted(files) if file.suffix != ".pyc")
    return prover_version() + sha256(b"\0".join(texts)).hexdigest()


class Memo:
    def __init__(self, key: str) -> None:
        self._cache, self._key = Cache("meanings"), _version() + key

    def get(self) -> tuple[Meaning | None, dict[str, str]]:
        """With the digest of each file that it was read from."""
        if (entry := self._cache.get(self._key)) is None:
            return None, {}
        meaning = Meaning(*entry["meaning"])
        tests = tuple((name, tuple(licences)) for name, licences in meaning.tests)
        return meaning._replace(tests=tests), entry["files"]

    def put(self, meaning: Meaning, files: dict[str, str]) -> None:
        self._cache.put(self._key, {"meaning": meaning, "files": files})
