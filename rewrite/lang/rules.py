"""Rules, ready to prove and to match."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from typing import NamedTuple, TypeVar

from rewrite.errors import Span
from rewrite.lang.guards import Guard, Option
from rewrite.lang.layers import Enumeration, Layer, Modifier
from rewrite.lang.syntax import Choice, RuleDecl
from rewrite.lang.terms import Call, Literal, Op, Sizing, Term

_Choice = TypeVar("_Choice", Enumeration, Modifier)

# What `matching NAME` selects: from a rule, its scope, `literals wrap` and the sizes that are gone.
Matching = Callable[[RuleDecl, "Scope", bool, frozenset[int]], "list[Form]"]

MODES = ("ieee", "ftz", "rtz", "ftz+rtz")


def is_table(file: str | PathLike[str]) -> bool:
    """Whether the name is that of a table: a Python program that lists rules."""
    return str(file).lower().endswith(".py")


class Misfit(NamedTuple):
    """A literal that fits none of the sizes that are open to it."""

    literal: Literal
    sizes: frozenset[int]


class HelperUse(NamedTuple):
    """Where a table's pattern asks a function of its IR."""

    name: str
    path: tuple[int, ...]  # the operands that lead there from the root
    on_instruction: bool  # and not on an operand
    declarations: frozenset[str]  # what the guard has in its place
    is_known: bool  # They are this package's, and not the user's or read from the function.


class Bound(NamedTuple):
    size: Term  # read over the reals, for each lane of the result
    unit: str  # `ulp` or `abs`


class Accuracy(NamedTuple):
    """Where `domain` holds, the error is within one of the bounds."""

    bounds: tuple[Bound, ...]
    domain: Term | None
    text: str  # `within 2 ulp`


class Limit(NamedTuple):
    """How far hardware may be from the exact value of the form's pattern, which is one opcode."""

    form: Form
    inherits: bool  # It has the error of the form's replacement, which is then at least the bound.
    text: str
    span: Span


@dataclass(frozen=True, eq=False, slots=True)
class Form:
    """A rule on one layer, in that layer's own opcodes. This is what is proved and matched.

    A matcher that finds the pattern at one of `sizings`, with `guard` true, may fire. Nothing
    else is implied: conditions in brackets, and root modifiers that the replacement cannot carry,
    are already part of the guard.
    """

    ir: Layer
    pattern: Call
    replacement: Term
    guard: Guard
    sizings: tuple[Sizing, ...]
    approximate: bool
    fires: bool = True  # False where only the IR's own matcher would fire, so it is only proved
    defect: str = ""  # why the code that it would build is invalid; the replacement is undefined
    misfit: Misfit | None = None  # the literal that leaves it no sizing
    refines_poison: bool = False  # The replacement sees any value, or poison, in a poison variable.
    accuracy: Accuracy | None = None  # `within`
    limits: tuple[Limit, ...] = ()  # those that its file states, in place of Vulkan's

    @property
    def layer(self) -> str:
        return self.ir.name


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
    marks: frozenset[str] = frozenset()  # from a table: `XFAIL`, `UNSUPPORTED`
    has_test: bool = False  # from a table that generates a test for each rule
    helpers: tuple[HelperUse, ...] = ()  # from a table
    wrap_literals: bool = False  # `literals wrap`
    matching: Matching | None = None  # None for `matching plain`
    gone: frozenset[int] = frozenset()  # `without sizes`
    is_declaration: bool = False  # It is about one opcode, and must hold in every mode.

    @property
    def from_table(self) -> bool:
        """It was read from a `.py` table."""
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
    layers: dict[str, Layer] = field(default_factory=dict)  # The first is the default.
    choices: dict[str, Enumeration | Modifier] = field(default_factory=dict)  # by `Layer.key`
    choice_declarations: dict[str, Choice] = field(default_factory=dict)  # those of users' files
    shadowed: dict[str, Op] = field(default_factory=dict)  # built-in ones whose name a file took
    matchings: dict[str, Matching] = field(default_factory=dict)  # of the default layer
    limits: dict[tuple[Op, int], Limit] = field(default_factory=dict)  # by opcode and size

    def copy(self) -> Scope:
        return Scope(**{name: table.copy() for name, table in vars(self).items()})

    def declare(self, key: str, op: Op) -> None:
        if key in self.ops and self.ops[key].is_builtin:
            self.shadowed.setdefault(key, self.ops[key])
            if self.ops[key].is_weak:  # Its place would change the order of `ops(...)`.
                del self.ops[key]
        self.ops[key] = op

    def builtin(self, name: str) -> Op:
        """What an operator stands for, whatever the file has declared."""
        return self.shadowed.get(name) or self.ops[name]

    def layer(self, name: str = "") -> Layer:
        return self.layers[name] if name else next(iter(self.layers.values()))

    def find(self, name: str, layer: Layer, in_rule: bool = True) -> Op | None:
        """A layer's instruction hides a built-in opcode only in patterns and replacements.

        It hides a weak one everywhere.
        """
        own, shared = self.ops.get(layer.key(name)), self.ops.get(name)
        if own and shared and shared.is_weak:
            return own
        return shared if not own or (shared and own.is_instruction and not in_rule) else own

    def results(self, name: str, layer: Layer) -> list[str]:
        """The names of an instruction's results, if it has several."""
        prefix = layer.key(f"{name}.")
        keys = () if layer.is_builtin else self.ops
        return [key.removeprefix(prefix) for key in keys if key.startswith(prefix)]

    def visible(self, layer: Layer, in_rule: bool = True) -> dict[str, Op]:
        """What `find` finds, by name. An instruction with several results gives its first."""
        found = {name: op for name, op in self.ops.items() if "." not in name}
        for key, op in () if layer.is_builtin else self.ops.items():
            owner, _, name = key.partition(".")
            if name and owner == layer.name and not ("." in name and op.result_index):
                found[name.partition(".")[0]] = self.find(name, layer, in_rule) or op
        return found

    def declared(self, kind: type[_Choice], layer: Layer) -> dict[str, _Choice]:
        """The layer's enumerations or modifiers, in order. Built-in layers share theirs."""
        pairs = self.choices.items()
        return {c.name: c for key, c in pairs if isinstance(c, kind) and key == layer.key(c.name)}


@dataclass(eq=False)
class RuleSet:
    """What a list of paths holds."""

    rules: list[Rule] = field(default_factory=list)  # in matching order
    scopes: dict[str, Scope] = field(default_factory=dict)  # for every file read, imports too
    # From a table: the C type and name of each extra parameter of a pass.
    pass_params: dict[str, tuple[tuple[str, str], ...]] = field(default_factory=dict)
    # And the options that a pass's context fixes, by name.
    pass_options: dict[str, dict[str, bool]] = field(default_factory=dict)
    origins: dict[Rule, object] = field(default_factory=dict)  # how a dialect's own file has each
    tables: dict[str, object] = field(default_factory=dict)  # and all that each such file holds
    notes: list[str] = field(default_factory=list)  # what a command says once about the input
