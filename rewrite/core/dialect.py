"""What the rest of the package may ask of a built-in IR, without importing it.

A dialect is a package in `rewrite.dialects` whose module `dialect` holds a `DIALECT`. A layer that
a user declares has none, and gets the defaults below: no limits, and no files of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from rewrite.lang.rules import Form, Matching, Rule, RuleSet
from rewrite.lang.terms import Call, Op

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
    rule_format = ""  # the name of what `write_rule` writes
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

    def write_rule(self, rule: Rule) -> tuple[str, Rule] | None:
        """The rule in the IR's own format, if that can say it, and that text read back."""
        return None

    def files_read(self, path: Path) -> list[Path]:
        """The other files that `read_rules` reads for this one."""
        return []

    def folders_read(self, path: Path) -> list[Path]:
        """Folders and files that hold all that it may read, in any revision."""
        return []


class Ring(NamedTuple):
    """The opcodes of one kind of arithmetic, and the hints that say when a new order pays."""

    add: str
    subtract: str
    negate: str
    multiply: str
    multiply_add: str = ""  # A backend makes it by itself if the rules do not.
    divide: str = ""
    invert: str = ""
    is_no_product: str = ""
    are_added_elsewhere: str = ""
    are_multiplied_elsewhere: str = ""

    @property
    def opcodes(self) -> tuple[str, ...]:
        return tuple(filter(None, self[:7]))


class Vocabulary:
    """What `discover` may write on a layer, and what it costs. A module `vocabulary` holds it."""

    basic: Sequence[str] = ()  # opcodes that every target has
    common: Sequence[str] = ()  # those of them that are worth trying anywhere in a replacement
    optional: Sequence[str] = ()  # opcodes that some targets have
    # Each stands for two instructions, and a backend makes it by itself if the rules do not.
    fused: Sequence[str] = ()
    indexed: Sequence[str] = ()  # Backends need their last operand to be a constant.
    # How a replacement writes an operation on constants, if the layer has no opcode of its name.
    spellings: ClassVar[Mapping[str, str]] = {}
    # Rule files, each with the names of its facts and uses that the engine can answer.
    declared: Sequence[tuple[Path, str]] = ()
    rings: Sequence[Ring] = ()

    def ring_of(self, opcode: str) -> Ring | None:
        return next((ring for ring in self.rings if opcode in ring.opcodes), None)

    def cost(self, op: Op) -> int:
        """In simple instructions. 0 for those that a shader's `cost` leaves out."""
        return op.cost

    def has_only_reads(self, ir: Any, value: Any, times: int) -> bool:
        """Whether an instruction, as a matcher's backend holds it, is read just so many times."""
        return times > 1 or bool(ir.used_once(value))


@cache
def vocabulary_of(layer: str) -> Vocabulary:
    package = type(dialects()[layer]).__module__.rpartition(".")[0]
    vocabulary: Vocabulary = import_module(f"{package}.vocabulary").VOCABULARY
    return vocabulary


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
