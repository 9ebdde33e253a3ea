"""What the opcodes and predicates of one Mesa tree mean."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from rewrite.core.table import builtins
from rewrite.dialects.nir.mesa import digests, releases
from rewrite.dialects.nir.mesa.context import FILE_NAME, TableContext, commutative
from rewrite.dialects.nir.mesa.meanings import Meanings
from rewrite.dialects.nir.mesa.releases import NEWEST, Meaning
from rewrite.dialects.nir.mesa.script import Opcode, Recording
from rewrite.dialects.nir.mesa.search import search_of
from rewrite.errors import Span, did_you_mean, error
from rewrite.lang.definitions import users_ops
from rewrite.lang.rules import Scope
from rewrite.lang.syntax import Definition, Param
from rewrite.lang.terms import ALL_SIZES, Op, Type

_BEFORE_FLAGS = "25.0.7"
_DERIVED = "<derived>"
_CONVERSION = re.compile(r"[ifub]2[ifub]")  # In a table, these stand for every size.
_SIZED_CONVERSION = re.compile(rf"({_CONVERSION.pattern})(\d*)")


class Known(NamedTuple):
    """An opcode of the tree."""

    name: str  # in the rule language
    op: Op
    sizes: tuple[int, ...]  # for each operand and the result: bits that only the tree fixes, or 0


class Vocabulary:
    """Declares names in `scope` as rules use them.

    A name without a meaning is declared without a body, and each use adds to `problems`.
    """

    def __init__(self, recording: Recording, file: str, context: TableContext) -> None:
        self.scope = builtins().copy()
        self.pass_name = ""  # whose rules are being read
        self.needs_meanings = True  # With none, nothing can prove that an opcode is commutative.
        self._context = context
        for name, op in context.ops.items():
            self.scope.declare(name, op)
        self.declared: dict[str, Definition] = {}
        self.problems: list[str] = []
        self.notes: dict[str, str] = {}  # by name: why its meaning is read from the tree's C
        folder = recording.folder
        self.search = search_of(folder)
        release = NEWEST if self.search.inexact_is_local else _BEFORE_FLAGS
        self._span = Span(file)
        self._tree = recording.opcodes
        self.meanings = Meanings(recording, Path(file), release)
        self._derived: dict[str, dict[str, Op]] = {}  # by the text that declares them
        self._opcodes: dict[str, Known] = {}
        self._reasons: dict[Op, str] = {}

    def stated(self, name: str) -> Op | None:
        """What `rewrite.rw` declares by that name. It comes before what the tree says."""
        op = self._context.ops.get(name)
        if op and name not in self._context.passes[self.pass_name].names:
            message = f"`{name}` is declared for another pass of this table, at {op.span}"
            raise error(message, hint="a table has one meaning for it: declare it above any `pass`")
        return op

    def is_known(self, name: str) -> bool:
        """Whether a declaration of the scope is a release's."""
        return Path(self.scope.ops[name].span.file).parent == digests.DEFS

    def opcode(self, name: str, arity: int) -> Known:
        if op := self.stated(name):
            signature = self._tree.get(name)
            fits = signature and len(signature.types) == len(op.sources) + 1
            return Known(name, op, _fixed_sizes(op, signature if fits else None))
        if self.needs_meanings and (other := self._stated_relative(name)):
            self.problems.append(f"`{name}` may be `{other}`, which {FILE_NAME} declares apart")
            op = self._meaningless("op", name, [""] * (arity + 1), self.problems[-1])
            return Known(op.name, op, (0,) * (arity + 1))
        if name not in self._opcodes:
            self._opcodes[name] = self._find_opcode(name, arity)
        known = self._opcodes[name]
        if known.op in self._reasons:
            self.problems.append(self._reasons[known.op])
            if not self.needs_meanings and name in self._tree and self._tree[name].commutative:
                op = self.declare(commutative(self.declared[known.name]))
                return Known(op.name, op, known.sizes)
        return known

    def types(self, name: str, op: Op) -> tuple[Type, ...]:
        """Of the operands and the result, with the bases that Mesa's matcher and helpers see."""
        ours = (*op.sources, op.result)
        if name not in self._context.ops:
            return ours
        if signature := self._tree.get(name):
            bases = [each.rstrip("0123456789") for each in signature.types]
        else:
            known = releases.builtin_opcode(name) or op
            bases = [each.base for each in (*known.sources, known.result)]
        if len(bases) != len(ours):
            return ours
        return tuple(each._replace(base=base) for each, base in zip(ours, bases, strict=True))

    def _stated_relative(self, name: str) -> str:
        """A conversion has two names, such as `f2f` and `f2f16`, and a declaration is of one."""
        if not (found := _SIZED_CONVERSION.fullmatch(name)):
            return ""
        others = [found[1]] if found[2] else [f"{name}{bits}" for bits in sorted(ALL_SIZES)]
        return next(filter(self._context.passes[self.pass_name].names.__contains__, others), "")

    def _find_opcode(self, name: str, arity: int) -> Known:
        signature = self._tree.get(name)
        sized = [name] if signature else []
        if _CONVERSION.fullmatch(name):
            sized = [n for bits in (1, 8, 16, 32, 64) if (n := f"{name}{bits}") in self._tree]
        meaning = self.meanings.opcode(name, sized)
        op = releases.builtin_opcode(name)
        if self._tree and not sized:
            hint = did_you_mean(name, self._tree)
            reason = f"this Mesa has no opcode `{name}`" + (hint and f"; {hint}")
        elif meaning.text:
            *_, op = self.derived(name, meaning).values()
            return Known(op.name, op, (0,) * (len(op.sources) + 1))
        elif meaning.release and op:
            own = releases.definitions(meaning.release).get(name)
            op = self.declare(own) if own else op
            return Known(op.name if own else name, op, _fixed_sizes(op, signature))
        else:
            reason = _reason("opcode", name, meaning)
        types = list(map(_type_text, *signature[:2])) if signature else [""] * (arity + 1)
        op = self._meaningless("op", name, types, reason)
        return Known(op.name, op, (0,) * len(types))

    def derived(self, name: str, meaning: Meaning) -> dict[str, Op]:
        """Declares what the tree's C gives. The keys are the names in the meaning's text."""
        self.notes.setdefault(name, meaning.note)
        if meaning.text not in self._derived:
            scope = builtins().copy()  # `rewrite.rw` may declare a name that the text has.
            ops = self._derived[meaning.text] = {}
            for each in releases.parsed(meaning.text, _DERIVED):
                ops[each.name] = scope.ops[each.name] = self.declare(each, scope)
        return self._derived[meaning.text]

    def unknown_helper(self, name: str, meaning: Meaning) -> Op:
        reason = _reason("predicate", name, meaning)
        self.problems.append(reason)
        return self._meaningless("fact", name, ["", ""], reason)

    def declare(self, definition: Definition, scope: Scope | None = None) -> Op:
        """In a tree between two releases, two meanings of one name may both be needed."""
        while (
            definition.name in self._context.ops
            or self.declared.setdefault(definition.name, definition)[1:6] != definition[1:6]
        ):
            definition = definition._replace(name=f"{definition.name}_")
        op = self.scope.ops.get(definition.name)
        if op is None or op.is_builtin:
            (op,) = users_ops(definition, scope or builtins(), builtins().layer("nir"))
            self.scope.declare(definition.name, op)
        return op

    def _meaningless(self, kind: str, name: str, types: list[str], reason: str) -> Op:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise error(f"cannot read the predicate {name!r:.80}")
        if releases.is_taken(name) or name in releases.definitions(NEWEST):
            name += "_unknown"
        span = self._span
        params = tuple(Param(f"src{i}", False, t, span) for i, t in enumerate(types[:-1]))
        doc = reason[0].upper() + reason[1:]
        op = self.declare(Definition(kind, name, params, types[-1], (), None, span, doc))
        self._reasons[op] = reason
        return op


def _reason(kind: str, name: str, meaning: Meaning) -> str:
    if meaning.release or not meaning.problem:
        return f"the {kind} `{name}` has no meaning"
    return f"the C of the {kind} `{name}` is not a release's, and cannot be read: {meaning.problem}"


def _type_text(base: str, lanes: int) -> str:
    return f"{base}x{lanes}" if lanes else base


def _fixed_sizes(op: Op, signature: Opcode | None) -> tuple[int, ...]:
    """Older releases have some opcodes at one size only."""
    ours = (*op.sources, op.result)
    if signature is None:
        return (0,) * len(ours)
    theirs = (int(re.sub(r"\D", "", name) or 0) for name in signature.types)
    return tuple(0 if mine.bits else bits for mine, bits in zip(ours, theirs, strict=True))
