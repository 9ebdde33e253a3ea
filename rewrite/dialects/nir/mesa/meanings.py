"""Finds what a name means in one tree, by the cheapest way that is certain.

1. The files that it can depend on are a release's.
2. Its C, with all that this uses, is a release's. From here on clang is needed: see `derive`.
3. Its C is read, and compared with our definitions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rewrite.dialects.nir.mesa import digests, releases
from rewrite.dialects.nir.mesa.memo import Memo
from rewrite.dialects.nir.mesa.releases import NEWEST, Meaning
from rewrite.dialects.nir.mesa.script import Recording

if TYPE_CHECKING:
    from rewrite.dialects.nir.mesa.derive.reader import Reader

_NOT_WHOLE = "this is not a whole Mesa tree"
_TYPE_TEST = "is_typed_"  # stands for `a@bool`, which the matcher tests without a helper
_DEFINING = ("nir_opcodes.py", digests.HELPERS)


class Meanings:
    """Without a tree's header of helpers, they are those of the release `default`."""

    def __init__(self, recording: Recording, table: Path, default: str) -> None:
        folder = self._folder = recording.folder
        self._opcodes, self._default = recording.opcodes, default
        self._printed = "".join(part for part in recording.output if isinstance(part, str))
        self._beside = table.resolve().parent
        self._files = digests.Files(folder or self._beside)
        self._is_whole = bool(folder) and all(map(self._files.exists, ("nir.h", "../../util")))
        self._released: dict[str, bool] = {}
        self._answers: dict[tuple[str, str, bool], Meaning] = {}

    def opcode(self, name: str, members: Sequence[str]) -> Meaning:
        """The members are the tree's opcodes that the name stands for."""
        own = [digests.opcode_digest(self._opcodes[each]) for each in members]
        found = list(map(digests.release_of, members, own))
        if all(found) and (not members or self._is_released("opcodes")):
            return Meaning(next(filter(None, found), NEWEST))
        if not self._is_whole:
            return Meaning(problem=_NOT_WHOLE)
        return self._read("opcodes", (name, own), lambda reader: reader.opcode(name, members))

    def helper(self, name: str, base: str = "", is_constant: bool = False) -> Meaning:
        """`base` is the type that its operand is read as, and empty for an instruction."""
        if (key := (name, base, is_constant)) not in self._answers:
            self._answers[key] = self._helper(*key)
        return self._answers[key]

    def _helper(self, name: str, base: str, is_constant: bool) -> Meaning:
        own, header = self._helpers.digest(name), None
        if releases.is_hint(name, is_constant):
            return Meaning(NEWEST)
        if name.startswith(_TYPE_TEST):
            return Meaning(self._default)
        if digests.defines(self._printed, name):
            return Meaning(problem="the table prints it: move it to a header beside the table")
        if name not in self._helpers.names() and self._beside != self._folder:
            found = digests.files_with(name, self._beside)
            if len(found) > 1:
                return Meaning(problem=f"both {found[0].name} and {found[1].name} define it")
            if found:
                header = found[0]
                own = digests.Helpers(header).digest(name) or "not a release's"
        if own:
            release = digests.release_of(name, own)
        else:  # If a tree's header lacks it, it is somewhere else, and may be anything.
            release = (
                None if self._folder and self._files.exists(digests.HELPERS) else self._default
            )
        if not base or releases.is_about_structure(name):
            return Meaning(release or "", problem="it looks at instructions, and not at a value")
        if release and not header and self._is_released("helpers"):
            return Meaning(release)
        if not own and self._is_released("helpers"):
            return Meaning()
        if not self._is_whole:
            return Meaning(problem=_NOT_WHOLE)
        question = name, base, is_constant, header
        return self._read("helpers", (*question, own), lambda reader: reader.helper(*question))

    @cached_property
    def _helpers(self) -> digests.Helpers:
        return digests.Helpers(self._folder and self._folder / digests.HELPERS)

    def _is_released(self, kind: str) -> bool:
        """Of a part of a tree, the files that it has count, and each name's own text does."""
        if kind not in self._released:
            self._released[kind] = not self._folder or any(
                all(
                    self._files.digest(name) == digest
                    for name, digest in files.items()
                    if self._is_whole or (name not in _DEFINING and self._files.exists(name))
                )
                for files in digests.dependencies().files[kind].values()
            )
        return self._released[kind]

    def _read(self, kind: str, question: object, ask: Callable[[Reader], Meaning]) -> Meaning:
        """An answer is kept until a file changes that was read for it."""
        usual = [self._files.digest(name) for name in digests.dependencies().files[kind][NEWEST]]
        memo = Memo(repr((question, usual)))
        meaning, files = memo.get()
        if meaning is None or any(self._files.digest(n) != each for n, each in files.items()):
            meaning = ask(self._reader)
            if not meaning.problem:  # Its cause may be a time limit, or a file that is missing.
                memo.put(meaning, self._files.digests(self._reader.source.program.files))
        return meaning

    @cached_property
    def _reader(self) -> Reader:
        from rewrite.dialects.nir.mesa.derive.reader import Reader

        assert self._folder
        return Reader(self._folder, self._opcodes)
