"""Which names a C file can use, given the headers of a Mesa tree that it includes.

The tree need not be built, and its include paths are not known. So a header is found by its name,
both sides of each `#if` count, and declarations are recognised by their shape.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)', re.MULTILINE)
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)\(([^)]*)\)(.*)", re.MULTILINE)
_EXPANSION = re.compile(r"(?:^|(?<=\)))[ \t]*([A-Z]\w*)\(((?:[^()]|\([^()]*\))*)\)", re.MULTILINE)
_ENUMERATION = re.compile(r"\benum\b[^;{}]*\{([^}]*)\}")
_DECLARED = (
    re.compile(r"\b(\w++)\s*\("),
    re.compile(r"define[ \t]+(\w+)"),
    re.compile(r"^(?:\w[^(){};=\n]*[ *]|\} *)(\w++)\s*[=;\[]", re.MULTILINE),
)
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_MACRO_DEPTH = 4
_SOURCES = (".h", ".c", ".cpp", ".py", ".xml", ".json", ".in", ".build")


class Headers:
    """Those that `text` leads to, from a file in `home`. `root` is the tree's top folder."""

    def __init__(self, text: str, home: Path, root: Path | None) -> None:
        self._root = root
        self.files: list[Path] = []
        self.missing: list[str] = []  # of the headers that `text` itself names in quotes
        waiting = [(_plain(text), home)]
        for source, folder in waiting:  # The list grows.
            for quote, name in _INCLUDE.findall(source):
                path = self._find(name, folder)
                if path and path not in self.files:
                    self.files.append(path)
                    waiting.append((_plain(_read(path)), path.parent))
                elif not path and quote == '"' and source is waiting[0][0]:
                    self.missing.append(name)
        self._text = _expanded("\n".join(source for source, _ in waiting))
        self.words = frozenset(_WORD.findall(self._text))

    @cached_property
    def declared(self) -> frozenset[str]:
        """The functions, macros, enumerators and global variables."""
        return _declared(self._text)

    def parameter_count(self, function: str) -> int | None:
        """Of a function that returns `bool`, or that a macro gives another name."""
        for _ in range(_MACRO_DEPTH):
            if found := re.search(rf"bool\s+{function}\s*\(([^()]*)\)", self._text):
                return found[1].count(",") + 1
            if not (alias := re.search(rf"define[ \t]+{function}[ \t]+(\w+)", self._text)):
                break
            function = alias[1]
        return None

    def members(self, structure: str) -> frozenset[str]:
        found = re.search(rf"struct {structure}\s*\{{(.*?)^\}}", self._text, re.M | re.S)
        members = re.findall(r"\(\*(\w+)\)|(\w+)\s*(?:\[[^;]*|:[^;]*)?;", found[1] if found else "")
        return frozenset(map("".join, members))

    def is_generated(self, name: str) -> bool:
        """The tree uses the name and no header declares it, so Mesa's build must write one."""
        word, is_used = re.compile(rf"\b{re.escape(name)}\b"), False
        for path in (p for paths in self._by_name.values() for p in paths if p.endswith(_SOURCES)):
            text = _read(Path(path))
            if name in text and word.search(text) and "AlgebraicPass(" not in text:
                if path.endswith(".h") and name in _declared(_plain(text)):
                    return False
                is_used = True
        return is_used

    def _find(self, name: str, folder: Path) -> Path | None:
        """Beside the file that names it, or else the nearest of that name in the tree."""
        if os.path.isfile(beside := folder / name):
            return Path(os.path.normpath(beside))
        ending = os.path.normpath(f"/{name}")
        found = (p for p in self._by_name.get(os.path.basename(name), ()) if p.endswith(ending))
        nearest = max(found, key=lambda p: len(os.path.commonpath([p, folder])), default="")
        return Path(nearest) if nearest else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for top in [self._root / "include", self._root / "src"] if self._root else ():
            for folder, _, names in sorted(os.walk(top)):
                for name in names:
                    paths[name].append(os.path.join(folder, name))
        return paths


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def _plain(text: str) -> str:
    """Without comments, and with each macro on one line."""
    return _COMMENT.sub(lambda found: found[1] or " ", text.replace("\\\n", " "))


def _declared(text: str) -> frozenset[str]:
    enumerators = _WORD.findall(" ".join(_ENUMERATION.findall(text)))
    return frozenset([*enumerators, *(name for each in _DECLARED for name in each.findall(text))])


def _expanded(text: str) -> str:
    """The text, and then what its macros at the top level write: they paste names together."""
    macros = {name: (_WORD.findall(params), body) for name, params, body in _MACRO.findall(text)}
    added = "\n".join(line for line in text.split("\n") if line[:1].isupper())
    for _ in range(_MACRO_DEPTH):
        added = "\n".join(_expansions(added, macros))
        text += f"\n{added}"
    return text


def _expansions(text: str, macros: dict[str, tuple[list[str], str]]) -> Iterator[str]:
    for name, arguments in _EXPANSION.findall(text):
        params, body = macros.get(name, ([], ""))
        values = dict(zip(params, map(str.strip, arguments.split(",")), strict=False))
        filled = "".join(values.get(piece, piece) for piece in re.split(r"(\w+)", body))
        yield re.sub(r"\s*##\s*", "", filled)
