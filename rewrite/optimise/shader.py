"""What a dialect's reader implements, so that the driver and the verifier can use its shaders."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

from rewrite.core.modes import Mode
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Op
from rewrite.optimise.flow import Flow
from rewrite.optimise.problems import Caveat

Release = tuple[int, int]  # of the compiler that printed a dump, such as (25, 0)
PRESERVABLE = frozenset({"sz", "inf", "nan"})


@dataclass(frozen=True)
class Target:
    """What a dump may leave out."""

    options: frozenset[str] = frozenset()
    gfx: int | None = None  # ten times the hardware generation's number
    mode: Mode | None = None  # None: what the dump says, or else the layer's default
    ops: Mapping[str, Op] = field(default_factory=dict)  # opcodes that the user's rules declare
    mesa: Release | None = None  # what printed the dump
    preserve: frozenset[str] | None = None  # of PRESERVABLE, beyond what the dump shows


class Firing(Protocol):
    """One use of a rule. It is asked only during `Run.fired`, and only if the answer is needed."""

    def line(self) -> int:
        """The line of the dump that the matched root came from."""

    def texts(self) -> tuple[str, str]:
        """The matched instructions and their replacement, each on one line."""

    def describe(self, flow: Flow) -> tuple[Sequence[int], Sequence[int]]:
        """Add the matched and the new instructions to `flow`, and return both results.

        Other values are inputs, or constants. If the rule relied on a `use` of the result,
        that goes into `flow.uses`.
        """


class Run(Protocol):
    """The driver, as a program sees it during one pass."""

    @property
    def matcher(self) -> Callable[[Any, Any], str | None]:
        """Tries the rules on a `Backend` and a root. Gives the label of the one that fired."""

    @property
    def rules(self) -> Mapping[str, Rule]:
        """The rules, by label."""

    @property
    def asked(self) -> Mapping[str, Op]:
        """The facts and uses, by the name that the matcher asks for."""

    @property
    def ops(self) -> Mapping[str, Op]:
        """The opcodes that the rules name."""

    def fired(self, label: str, firing: Firing) -> None:
        """Call this for every rewrite. It counts, traces and verifies, and raises on a loop."""

    def undone(self, label: str) -> None:
        """Uncounts a rewrite that was rolled back because it saved nothing."""


class Shader(ABC):
    """One shader of a dump."""

    layer: ClassVar[str]
    name: ClassVar[str]  # of the IR, for messages
    printer: ClassVar[str]  # the function that writes its dumps
    # Other texts that people take for its dumps: a pattern, what the text is, and what to do.
    lookalikes: ClassVar[Sequence[tuple[str, str, str]]] = ()
    unit: ClassVar[str]  # what `cost` counts, such as "VALU instructions"
    # What starts a line, so that a logger's prefix can be told from it: of a header, and of code.
    header: ClassVar[re.Pattern[str]]
    definition: ClassVar[re.Pattern[str]]
    mode: Mode
    target: Target
    caveats: Sequence[Caveat] = ()

    @staticmethod
    @abstractmethod
    def starts(lines: Sequence[str], index: int) -> bool:
        """Whether a shader of this kind starts at `lines[index]`."""

    @staticmethod
    @abstractmethod
    def is_code(line: str) -> bool:
        """Whether an excerpt of this kind can start with the line."""

    @classmethod
    @abstractmethod
    def read(cls, lines: Sequence[str], start: int, file: str, target: Target) -> tuple[Self, int]:
        """The shader or excerpt that starts at `lines[start]`, and the index of the line after it.

        Lines have no line ends or colour codes. A damaged or cut-off shader raises `InputError`.
        """

    @abstractmethod
    def write(self) -> list[str]:
        """The shader's lines, in the format that was read."""

    @abstractmethod
    def size(self) -> int:
        """The number of instructions of all kinds. It bounds how often rules may fire."""

    @abstractmethod
    def cost(self) -> int:
        """What reports count, before and after."""

    @abstractmethod
    def sweep(self, run: Run) -> bool:
        """Rewrite, fold and remove dead code. The driver repeats this while it returns True."""

    @abstractmethod
    def describe(self, flow: Flow) -> None:
        """Add the whole shader. Inputs are named by what stays the same in the written text."""

    def locate(self, root: Any) -> tuple[int, str]:
        """For `--why`: the line that a matcher's root came from, and its text."""
        return 0, ""

    def merged(self) -> dict[str, str]:
        """Inputs and observed operands that value numbering removed, and what stands for each."""
        return {}
