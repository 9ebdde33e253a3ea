"""Digests that tell whether a tree defines an opcode or a helper as one of the releases does.

A name alone proves nothing: Mesa changes what its opcodes compute. `derive/record.py` writes them.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from rewrite.dialects.nir.mesa.script import Opcode

DEFS = Path(__file__).with_name("defs")
HELPERS = "nir_search_helpers.h"

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_TOKEN = re.compile(r"\w+|[^\s\\]")
_FUNCTION = re.compile(r"^(?:\w[\w *]*?[ *])?(\w+)(\([^(){};]*\))\s*(\{.*?^\})", re.M | re.S)
_MACRO = re.compile(r"^#define (\w+)((?:.*\\\n)*.*)", re.M)
_EXPANSION = re.compile(r"^([A-Z_]+\((\w+).*)", re.M)
_DISPATCH = re.compile(r"\bnir_eval_const_opcode\(.*?^\}", re.M | re.S)


class Dependencies(NamedTuple):
    # For `opcodes` and `helpers`, and each release: the digest of each file that is read for them.
    files: dict[str, dict[str, dict[str, str]]]
    releases: dict[str, str]  # by the digest of a name's C with all that it uses
    summaries: frozenset[str]  # the same digests, of functions that are read as one IEEE operation
    instances: frozenset[str]  # of what the newest release's C computes, at one size in one mode
    unread: frozenset[str]  # of each release's `unread_code`
    poisoned: frozenset[str]  # the opcodes that the newest release marks as undefined somewhere


@cache
def dependencies() -> Dependencies:
    found = json.loads((DEFS / "dependencies.json").read_bytes())
    releases = {each: name for name, listed in found["releases"].items() for each in listed}
    sets = (frozenset(found[name]) for name in ("summaries", "instances", "unread", "poisoned"))
    return Dependencies(found["files"], releases, *sets)


@cache
def known() -> dict[str, dict[str, str]]:
    """For each release, the digest of each name's own text."""
    releases: dict[str, dict[str, str]] = {}
    digests: dict[str, str] = {}
    for release, changes in json.loads((DEFS / "digests.json").read_bytes()).items():
        digests = releases[release] = {**digests, **changes}
    return releases


def release_of(name: str, digest: str) -> str | None:
    return next((r for r, digests in known().items() if digests.get(name) == digest), None)


def short(text: str | bytes) -> str:
    return sha256(text.encode() if isinstance(text, str) else text).hexdigest()[:12]


def _digest(tokens: list[str]) -> str:
    return short(" ".join(tokens))


def _contents(path: Path | None) -> bytes:
    """Empty for what cannot be read. A checkout may end its lines as Windows does."""
    try:
        return path.read_bytes().replace(b"\r\n", b"\n") if path and path.is_file() else b""
    except OSError:
        return b""


class Files:
    """A tree's files, by their paths from one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digests: dict[str, str] = {}

    def exists(self, name: str) -> bool:
        return os.path.exists(self._folder / name)

    def digest(self, name: str) -> str:
        if name not in self._digests:
            self._digests[name] = short(_contents(self._folder / name))
        return self._digests[name]

    def digests(self, paths: Iterable[Path]) -> dict[str, str]:
        names = (Path(os.path.relpath(path, self._folder)).as_posix() for path in paths)
        return {name: self.digest(name) for name in sorted(names)}


def unread_code(folder: Path) -> dict[str, str]:
    """The digest of each part of a tree that a proof depends on, but takes as a release has it."""

    def text(name: str) -> str:
        return _contents(folder / name).decode(errors="replace")

    constant_folder = _COMMENT.sub("", text("nir_constant_expressions.py"))
    parts = {
        "nir_search.c": _COMMENT.sub("", text("nir_search.c")),
        "nir_algebraic.py": text("nir_algebraic.py"),
        "nir_eval_const_opcode": "".join(_DISPATCH.findall(constant_folder)) or constant_folder,
    }
    return {name: _digest(_TOKEN.findall(code)) for name, code in parts.items() if code}


def defines(code: str, helper: str) -> bool:
    head = rf"\bbool\s+{re.escape(helper)}\s*\([^;{{]*\{{"
    return helper in code and bool(re.search(head, _COMMENT.sub("", code)))


def files_with(helper: str, folder: Path) -> list[Path]:
    """A driver defines its own helpers beside its table."""
    paths = (*sorted(folder.glob("*.h")), *sorted(folder.glob("*.c")))
    return [path for path in paths if defines(_contents(path).decode(errors="replace"), helper)]


def opcode_digest(opcode: Opcode) -> str:
    code = _TOKEN.findall(_COMMENT.sub("", opcode.folder_code))
    return _digest([repr(opcode[:3]), *code])


class Helpers:
    """The functions of one header."""

    def __init__(self, header: Path | None) -> None:
        text = _COMMENT.sub("", _contents(header).decode(errors="replace"))
        self._bodies: dict[str, str] = {}
        self._parameters: dict[str, str] = {}
        macros = ((name, "", body) for name, body in _MACRO.findall(text))
        # An `#if` may choose among several definitions, so all of them count.
        for name, parameters, body in (*_FUNCTION.findall(text), *macros):
            self._bodies[name] = f"{self._bodies.get(name, '')} {body}"
            self._parameters[name] = self._parameters.get(name, "") + parameters
        self._expansions: list[tuple[str, str]] = _EXPANSION.findall(text)

    def digest(self, name: str) -> str | None:
        """Covers what it calls in the header. None if the header does not define it."""
        if name in self._bodies:
            tokens = [name]
        else:  # A macro pastes its first argument to the end of the name.
            lines = [line for line, suffix in self._expansions if name.endswith(f"_{suffix}")]
            tokens = _TOKEN.findall(" ".join(lines))
        # Its own parameters are the matcher's, whose types differ between releases.
        unseen = {n: self._parameters[n] * (n != name) + body for n, body in self._bodies.items()}
        for token in tokens:  # The list grows.
            tokens += _TOKEN.findall(unseen.pop(token, ""))
        return _digest(tokens) if tokens else None

    def names(self) -> list[str]:
        """Every name that the header may define."""
        prefixes = ("is_", "is_a_number_", "is_unsigned_multiple_of_")
        pasted = [p + s for _, s in self._expansions for p in prefixes[2 * s.isdigit() :][:2]]
        return [*filter(str.islower, self._bodies), *pasted]
