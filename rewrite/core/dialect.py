"""What the rest of the package may ask of a built-in IR, without importing it.

A dialect is a package in `rewrite.dialects` whose module `dialect` holds a `DIALECT`. A layer that
a user declares has none, and gets the defaults below: no limits, and no files of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import ClassVar, NamedTuple

from rewrite.lang.rules import Form, Matching, RuleSet
from rewrite.lang.terms import Call

FOLDER = Path(__file__).parent.parent / "dialects"


class Withheld(NamedTuple):
    """The licences that the instructions of a replacement must not inherit."""

    flags: Mapping[Call, frozenset[str]] = {}  # for new instructions, besides those written on them
    # These keep `ninf` only if they inherit `nnan` too: an infinity may turn into a NaN on its way.
    need_nnan: frozenset[Call] = frozenset()


class Dialect:
    layer = ""
    # For the opcodes whose names match a pattern, the only float flags that they can carry.
    float_flags: Sequence[tuple[str, int]] = ()
    library: Sequence[Path] = ()  # more folders for `import` to look in
    pass_aliases: ClassVar[Mapping[str, str]] = {}  # what its own rule files call `main` and `late`
    matchings: ClassVar[Mapping[str, Matching]] = {}  # what `matching NAME` can select
    has_vectors = True
    may_decline = False  # Its engines may be unable to encode a replacement.

    def generations(self) -> Sequence[int]:
        """Those of its hardware, each ten times its number."""
        return ()

    def withheld(self, form: Form) -> Withheld:
        """If its engines hand licences on to new instructions, those that they must not."""
        return Withheld()

    def malformed(self, form: Form) -> str:
        """Why its engines could not even try the form."""
        return ""

    def obstacles(self, form: Form, generations: Sequence[int]) -> Iterator[str]:
        """The limits of its engines that keep the form from firing on these generations."""
        return iter(())

    def absent_from_dumps(self, form: Form) -> str:
        """Why no dump can hold the pattern."""
        return ""

    def read_rules(self, path: Path, text: str | None = None) -> RuleSet | None:
        """The rules of a file in the IR's own format, or of `text` in its place. Else None."""
        return None

    def files_read(self, path: Path) -> list[Path]:
        """The other files that `read_rules` reads for this one."""
        return []

    def folders_read(self, path: Path) -> list[Path]:
        """Folders and files that hold all that it may read, in any revision."""
        return []


@cache
def dialects() -> dict[str, Dialect]:
    """By their layers."""
    names = sorted(path.parent.name for path in FOLDER.glob("*/dialect.py"))
    found = (import_module(f"rewrite.dialects.{name}.dialect").DIALECT for name in names)
    return {dialect.layer: dialect for dialect in found}


def dialect_of(layer: str) -> Dialect:
    return dialects().get(layer) or Dialect()


def known_generations() -> list[int]:
    """Those of all dialects, in order."""
    return sorted({gfx for each in dialects().values() for gfx in each.generations()})
