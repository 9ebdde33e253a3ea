"""Tells which release's meaning an opcode or a predicate has in the user's tree.

A name alone proves nothing: Mesa changes what its opcodes compute. `defs/digests.json` holds a
hash of each definition in the releases that `defs/` describes. To write it anew, in its order:

    python -m rewrite.dialects.nir.mesa.digests MESA_SRC...
"""

from __future__ import annotations

import json
import re
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path

from rewrite.dialects.nir.mesa.script import SIZE_LIMIT, Opcode, run_table
from rewrite.files import read_text, write_text

DEFS = Path(__file__).with_name("defs")

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_TOKEN = re.compile(r"\w+|[^\s\\]")
_FUNCTION = re.compile(r"^(?:static [\w *]*?)?(\w+)\([^(){};]*\)\s*(\{.*?^\})", re.M | re.S)
_MACRO = re.compile(r"^#define (\w+)((?:.*\\\n)*.*)", re.M)
_EXPANSION = re.compile(r"^([A-Z_]+\((\w+).*)", re.M)


@cache
def known() -> dict[str, dict[str, str]]:
    """For each release, the digest of each name."""
    releases: dict[str, dict[str, str]] = {}
    digests: dict[str, str] = {}
    for release, changes in json.loads((DEFS / "digests.json").read_bytes()).items():
        digests = releases[release] = {**digests, **changes}
    return releases


def release_of(name: str, digest: str) -> str | None:
    return next((r for r, digests in known().items() if digests.get(name) == digest), None)


def _digest(tokens: list[str]) -> str:
    return sha256(" ".join(tokens).encode()).hexdigest()[:12]


def opcode_digest(opcode: Opcode) -> str:
    code = _TOKEN.findall(_COMMENT.sub("", opcode.folder_code))
    return _digest([repr(opcode[:3]), *code])


class Helpers:
    """The predicates in a tree's `nir_search_helpers.h`."""

    def __init__(self, folder: Path | None) -> None:
        header = folder and folder / "nir_search_helpers.h"
        text = read_text(header, SIZE_LIMIT) if header and header.is_file() else ""
        text = _COMMENT.sub("", text)
        self._bodies = dict(_FUNCTION.findall(text) + _MACRO.findall(text))
        self._expansions: list[tuple[str, str]] = _EXPANSION.findall(text)

    def digest(self, name: str) -> str | None:
        """Covers what it calls in the header. None if the header does not define it."""
        if name in self._bodies:
            tokens = [name]
        else:  # A macro pastes its first argument to the end of the name.
            lines = [line for line, suffix in self._expansions if name.endswith(f"_{suffix}")]
            tokens = _TOKEN.findall(" ".join(lines))
        unseen = dict(self._bodies)
        for token in tokens:  # The list grows.
            tokens += _TOKEN.findall(unseen.pop(token, ""))
        return _digest(tokens) if tokens else None

    def names(self) -> list[str]:
        """Every name that the header may define."""
        prefixes = ("is_", "is_a_number_", "is_unsigned_multiple_of_")
        pasted = [p + s for _, s in self._expansions for p in prefixes[2 * s.isdigit() :][:2]]
        return [*filter(str.islower, self._bodies), *pasted]


def digests_of(tree: Path) -> dict[str, str]:
    recording = run_table(tree / "src/compiler/nir/nir_opt_algebraic.py")
    helpers = Helpers(recording.folder)
    return {
        **{name: opcode_digest(opcode) for name, opcode in recording.opcodes.items()},
        **{name: helpers.digest(name) or "" for name in helpers.names()},
    }


def _write(trees: list[Path]) -> None:
    """Each release lists only what differs from the releases above it."""
    seen: dict[str, str] = {}
    releases = {}
    for tree in trees:
        changes = dict(sorted(digests_of(tree).items() - seen.items()))
        releases[(tree / "VERSION").read_text().strip()] = changes
        seen |= changes
    write_text(DEFS / "digests.json", json.dumps(releases, indent=0) + "\n")


if __name__ == "__main__":
    _write([Path(argument) for argument in sys.argv[1:]])
