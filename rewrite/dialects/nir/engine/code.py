"""NIR in memory: functions, blocks, and instructions that know their users."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from rewrite.dialects.nir.engine.syntax import CURRENT, Syntax
from rewrite.lang.terms import Op

MAX_LANES = 16
LANE_COUNTS = frozenset({1, 2, 3, 4, 5, 8, 16})
IN_ORDER = [tuple(range(count)) for count in range(MAX_LANES + 1)]


class Kind(Enum):
    ALU = auto()
    CONST = auto()
    PHI = auto()
    PURE = auto()  # a function of its text and operands: it may be merged or removed
    UNDEF = auto()
    INPUT = auto()  # an excerpt reads it and does not define it
    FIXED = auto()  # has effects, or is not understood; an `if` line is one too


class Instr:
    """An instruction, and the value that it defines."""

    __slots__ = (
        "bits",
        "block",
        "divergence",
        "flags",
        "is_float",
        "kind",
        "lanes",
        "line",
        "name",
        "note",
        "op",
        "opcode",
        "removed",
        "sources",
        "successor",
        "text",
        "users",
        "uses",
        "value",
        "verbatim",
    )

    def __init__(self, kind: Kind, block: Block, name: str, bits: int, lanes: int) -> None:
        self.kind = kind
        self.block = block
        self.name = name  # such as `%12`; empty if it defines nothing
        self.bits = bits
        self.lanes = lanes
        self.sources: list[Source] = []
        self.users: dict[Instr, int] = {}  # how often each one reads this value
        self.uses = 0
        self.removed = False
        self.successor: Instr | None = None  # what took its place

        self.op: Op | None = None
        self.opcode: str | None = None  # as matchers know it
        self.flags = 0
        self.value: tuple[int, ...] = ()  # of a constant
        self.is_float = False  # a constant is best shown as a float

        self.line = 0
        self.text: str | None = None  # the line that was read, until something in it changes
        self.verbatim: Verbatim | None = None  # if it is neither ALU nor constant
        self.divergence = ""
        self.note = ""

    @property
    def whole(self) -> Source:
        return self, IN_ORDER[self.lanes]

    def make_alu(self, op: Op, flags: int) -> None:
        self.kind, self.op, self.opcode, self.flags = Kind.ALU, op, op.name, flags

    def make_constant(self, value: Iterable[int], is_float: bool) -> None:
        self.kind, self.op, self.opcode, self.flags = Kind.CONST, None, "const", 0
        self.value, self.is_float = tuple(value), is_float

    def read(self, source: Source) -> None:
        """Add an operand."""
        self.sources.append(source)
        value = source[0]
        value.users[self] = value.users.get(self, 0) + 1
        value.uses += 1

    def set_sources(self, sources: Iterable[Source]) -> None:
        """Read these in place of the present operands, and remove what nothing reads any more."""
        old, self.sources, self.text = self.sources, [], None
        for source in sources:
            self.read(source)
        _release(self, old)

    def replace_by(self, other: Instr) -> None:
        """Make every user read `other`, which has the same size and lanes, and remove this."""
        for user, count in self.users.items():
            user.sources = [(other, s[1]) if s[0] is self else s for s in user.sources]
            user.text = None
            other.users[user] = other.users.get(user, 0) + count
        other.uses += self.uses
        self.users, self.uses, self.successor = {}, 0, other
        self.remove()

    def remove(self) -> None:
        """It keeps its list of operands, so that a rewrite can still be described afterwards."""
        if not self.removed:
            self.removed = True
            _release(self, self.sources)

    def latest(self) -> Instr:
        """This instruction, or whatever has taken its place."""
        instr = self
        while instr.successor:
            instr = instr.successor
        return instr


# An operand: a value, and the lanes picked from it. This is also what matchers hold.
Source = tuple[Instr, tuple[int, ...]]


def _release(reader: Instr, sources: list[Source]) -> None:
    stack = [(reader, sources)]
    while stack:
        reader, sources = stack.pop()
        for value, _ in sources:
            value.uses -= 1
            if value.users[reader] == 1:
                del value.users[reader]
            else:
                value.users[reader] -= 1
            if not value.uses and value.kind is not Kind.FIXED and not value.removed:
                value.removed = True
                stack.append((value, value.sources))


@dataclass(slots=True)
class Verbatim:
    """The text of an instruction that is not modelled, around its operands."""

    pieces: tuple[str, ...]  # one more than there are operands
    shown: list[str]  # for each operand, the value that was printed after a constant's name
    comment: str = ""
    # A deref's comment spells its whole chain. These are the values named there.
    mentions: dict[str, Instr] | None = None

    @property
    def blocks(self) -> list[str]:
        """For a phi, the block that each operand comes from."""
        return [piece.removeprefix("phi").strip(" ,:") for piece in self.pieces[:-1]]

    @property
    def has_index(self) -> bool:
        """An array deref. Its second operand is printed as a bare number if it is constant."""
        return len(self.pieces) == 3 and self.pieces[0].startswith(ARRAY_DEREFS)


ARRAY_DEREFS = ("deref_array ", "deref_ptr_as_array ")


@dataclass(eq=False)
class Block:
    name: str
    indent: str
    header: str  # the `block` line; an excerpt may have none
    predecessors: tuple[str, ...] | None = None  # None if the dump does not say
    instrs: list[Instr] = field(default_factory=list)  # may hold removed ones
    footer: str | None = None  # the `// succs:` line
    # Its place in a walk of the dominator tree, and that of its last descendant.
    entry: int = 0
    exit: int = 0

    def dominates(self, other: Block) -> bool:
        return self.entry <= other.entry <= self.exit


@dataclass(eq=False)
class Function:
    """One `impl`."""

    name: str
    layout: list[str | Block | Instr] = field(default_factory=list)  # an Instr is an `if` line
    blocks: list[Block] = field(default_factory=list)  # dominators first
    next_number: int = 0
    digits: int = 1  # the width that value numbers are aligned to
    syntax: Syntax = CURRENT
    marks_exact: bool = False  # with `!`, as Mesa did until 26.0
    # By size, the float flags that instructions have although their lines do not show them.
    implied: Mapping[int, int] = field(default_factory=dict)
    live_in: Block | None = None  # of an excerpt: its free inputs
    unsized: set[Instr] = field(default_factory=set)  # those of them whose size nothing shows

    def implied_flags(self, instr: Instr) -> int:
        flags = self.implied.get(instr.bits, 0)
        for value, _ in instr.sources:
            flags |= self.implied.get(value.bits, 0)
        return flags

    def instructions(self) -> Iterator[Instr]:
        """In the order of the text."""
        for part in self.layout:
            if isinstance(part, Block):
                yield from (instr for instr in part.instrs if not instr.removed)
            elif isinstance(part, Instr):
                yield part

    def new_name(self) -> str:
        self.next_number += 1
        return f"{self.syntax.prefix}{self.next_number - 1}"
