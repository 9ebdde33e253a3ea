"""Rules, ready to prove and to match."""

from __future__ import annotations

from dataclasses import dataclass, field
from os import PathLike
from typing import NamedTuple

from rewrite.errors import Span
from rewrite.lang.guards import Guard, Option
from rewrite.lang.syntax import RuleDecl
from rewrite.lang.terms import Call, Literal, Op, Sizing, Term

LAYERS = ("nir", "vop3")
MODES = ("ieee", "ftz", "rtz", "ftz+rtz")


def is_table(file: str | PathLike[str]) -> bool:
    """Whether the name is that of one of Mesa's tables, which are Python programs."""
    return str(file).lower().endswith(".py")


class Misfit(NamedTuple):
    """A literal that fits none of the sizes that are open to it."""

    literal: Literal
    sizes: frozenset[int]


@dataclass(frozen=True, eq=False, slots=True)
class Form:
    """A rule on one layer, in that layer's own opcodes. This is what is proved and matched.

    A matcher that finds the pattern at one of `sizings`, with `guard` true, may fire. Nothing
    else is implied: conditions in brackets, and root modifiers that the replacement cannot carry,
    are already part of the guard.
    """

    layer: str
    pattern: Call
    replacement: Term
    guard: Guard
    sizings: tuple[Sizing, ...]
    approximate: bool
    fires: bool = True  # False where only Mesa's own matcher would fire, so it is only proved
    defect: str = ""  # why the NIR that Mesa would build is invalid; the replacement is undefined
    misfit: Misfit | None = None  # the literal that leaves it no sizing


@dataclass(frozen=True, eq=False, slots=True)
class Rule:
    """One rule, after loops are expanded."""

    name: str  # as written; empty if it has none
    span: Span
    pass_name: str
    layers: tuple[str, ...]
    forms: tuple[Form, ...]
    decl: RuleDecl  # with loop variables filled in
    modes: tuple[str, ...] = MODES  # what to prove it in, unless the user names the modes
    bindings: tuple[str, ...] = ()  # the loop values that made it
    source_line: str = ""
    problem: str = ""  # why an imported rule has no forms; its verdict is `unknown`
    marks: frozenset[str] = frozenset()  # from a Mesa table: `XFAIL`, `UNSUPPORTED`
    wrap_literals: bool = False  # `literals wrap`
    mesa_matching: bool = False  # `matching mesa`
    is_declaration: bool = False  # It states a `[commutative]`, which must hold in every mode.

    @property
    def from_table(self) -> bool:
        """It was read from one of Mesa's `.py` tables."""
        return is_table(self.span.file)

    @property
    def label(self) -> str:
        """How reports know it: `fuse`, `invert[ilt,ige]` or `float.rw:12`."""
        base = self.name or f"{self.span.file.rpartition('/')[2]}:{self.span.line}"
        return f"{base}[{','.join(self.bindings)}]" if self.bindings else base


@dataclass(eq=False)
class Scope:
    """The names that a file can use."""

    ops: dict[str, Op] = field(default_factory=dict)  # with aliases, preds, facts and uses
    options: dict[str, Option] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)  # declared with errors: see `echoes`


@dataclass(eq=False)
class RuleSet:
    """What a list of paths holds."""

    rules: list[Rule] = field(default_factory=list)  # in matching order
    scopes: dict[str, Scope] = field(default_factory=dict)  # for every file read, imports too
    # From a Mesa table: the C type and name of each extra parameter of a pass.
    pass_params: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)
