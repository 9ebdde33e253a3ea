"""Writes the digests in `defs/` anew, from the releases' trees in the order of `digests.json`:

python -m rewrite.dialects.nir.mesa.derive.record MESA_SRC...
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rewrite.dialects.nir.mesa import digests, releases
from rewrite.dialects.nir.mesa.c.syntax import Unreadable
from rewrite.dialects.nir.mesa.derive.comparison import opcode_instances
from rewrite.dialects.nir.mesa.derive.reader import Reader, poisoned
from rewrite.dialects.nir.mesa.derive.summaries import SUMMARIES
from rewrite.dialects.nir.mesa.script import run_table
from rewrite.files import write_text
from rewrite.solve.simplify import NormalGraph


class Release:
    def __init__(self, tree: Path) -> None:
        self.name = (tree / "VERSION").read_text().strip()
        self._tree, self.folder = tree, (tree / "src/compiler/nir").resolve()
        self.opcodes = run_table(self.folder / "nir_opt_algebraic.py").opcodes
        self._helpers = digests.Helpers(self.folder / digests.HELPERS)
        # Each kind has a reader of its own, which then knows the files of that kind.
        self.readers = {kind: Reader(self.folder, self.opcodes) for kind in ("opcodes", "helpers")}

    def own(self) -> dict[str, str]:
        """The digest of each name's own text."""
        found = {name: self._helpers.digest(name) for name in self._helpers.names()}
        folders = {table.parent for table in self._tree.glob("src/**/*algebraic*.py")}
        for name in filter(releases.is_about_structure, releases.definitions(releases.NEWEST)):
            headers = (path for each in sorted(folders) for path in digests.files_with(name, each))
            if name not in found and (header := next(headers, None)):
                found[name] = digests.Helpers(header).digest(name)
        found |= {name: digests.opcode_digest(opcode) for name, opcode in self.opcodes.items()}
        return {name: digest or "" for name, digest in found.items()}

    def deep(self) -> dict[str, str]:
        """The digest of each name with all that it uses."""
        found = {name: self.readers["opcodes"].opcode_digest(name) for name in self.opcodes}
        unit = self.readers["helpers"].source.helpers()
        for name in filter(unit.defines, self._helpers.names()):
            is_read = not (releases.is_hint(name, True) or releases.is_about_structure(name))
            if is_read and any(releases.parts(each, name, "", True) for each in digests.known()):
                found[name] = self.readers["helpers"].helper_digest(name)
        return found

    def files(self, kind: str) -> dict[str, str]:
        """After `deep`."""
        return digests.Files(self.folder).digests(self.readers[kind].source.program.files)

    def summaries(self) -> Iterator[str]:
        for name in SUMMARIES:
            with suppress(Unreadable):
                yield digests.short(self.readers["opcodes"].source.constant_folder().digest(name))

    def instances(self, name: str) -> Iterator[str]:
        """Where the opcode's C is not plainly our definition, but stands for it."""
        op = releases.builtin_opcode(name)
        assert op
        for case in self.readers["opcodes"].cases(name):
            graph = NormalGraph()
            for instance in opcode_instances(name, op, case, name in poisoned(self.opcodes)):
                if graph.simplified(instance.differs) is not graph.false:
                    yield instance.digest


def _write(trees: list[Release]) -> None:
    seen: dict[str, str] = {}
    own, changes = {tree: tree.own() for tree in trees}, {}
    for tree in trees:  # Each lists only what differs from the releases above it.
        changes[tree.name] = dict(sorted(own[tree].items() - seen.items()))
        seen |= changes[tree.name]
    _save("digests.json", changes)
    meanings = {
        digest: digests.release_of(name, own[tree][name])
        for tree in reversed(trees)
        for name, digest in tree.deep().items()
    }
    found = {
        "files": {kind: {t.name: t.files(kind) for t in trees} for kind in trees[0].readers},
        "releases": {t.name: sorted(d for d in meanings if meanings[d] == t.name) for t in trees},
        "summaries": sorted({digest for tree in trees for digest in tree.summaries()}),
        "instances": [],
        "unread": sorted({each for t in trees for each in digests.unread_code(t.folder).values()}),
        "poisoned": poisoned(trees[0].opcodes),
    }
    _save("dependencies.json", found)  # Reading an opcode needs the summaries.
    instances = sorted({each for name in trees[0].opcodes for each in trees[0].instances(name)})
    _save("dependencies.json", found | {"instances": instances})


def _save(name: str, data: object) -> None:
    write_text(digests.DEFS / name, json.dumps(data, indent=0) + "\n")
    digests.known.cache_clear()
    digests.dependencies.cache_clear()


if __name__ == "__main__":
    _write([Release(Path(argument)) for argument in sys.argv[1:]])
