"""What the opcodes and predicates of one Mesa tree mean."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from rewrite.core.table import builtins
from rewrite.dialects.nir.mesa import digests
from rewrite.dialects.nir.mesa.context import TableContext
from rewrite.dialects.nir.mesa.script import Opcode, Recording
from rewrite.dialects.nir.mesa.search import search_of
from rewrite.errors import InputError, Span, did_you_mean, error
from rewrite.lang.definitions import users_ops
from rewrite.lang.parser import parse
from rewrite.lang.syntax import Definition, Number, Param
from rewrite.lang.terms import Op

NEWEST = "26.1.6"
_BEFORE_FLAGS = "25.0.7"
_CONVERSION = re.compile(r"[ifub]2[ifub]")  # In a table, these stand for every size.


class Known(NamedTuple):
    """An opcode of the tree."""

    name: str  # in the rule language
    op: Op
    sizes: tuple[int, ...]  # for each operand and the result: bits that only the tree fixes, or 0


@cache
def _definitions(release: str) -> dict[str, Definition]:
    """A release's declarations, with those that it shares with the newer ones."""
    releases = list(digests.known())
    index = releases.index(release)
    path = digests.DEFS / f"{release if index else 'predicates'}.rw"
    statements, problems = parse(path.read_text(encoding="utf-8"), str(path))
    if problems:
        raise InputError(*problems)
    own = {s.name: s for s in statements if isinstance(s, Definition)}
    return {**(_definitions(releases[index - 1]) if index else {}), **own}


class Vocabulary:
    """Declares names in `scope` as rules use them.

    A name without a meaning is declared without a body, and each use adds to `problems`.
    """

    def __init__(self, recording: Recording, file: str, context: TableContext) -> None:
        self.scope = builtins().copy()
        self.pass_name = ""  # whose rules are being read
        self._context = context
        for name, op in context.ops.items():
            self.scope.declare(name, op)
        self.declared: dict[str, Definition] = {}
        self.problems: list[str] = []
        folder = recording.folder
        self.search = search_of(folder)
        self._release = NEWEST if self.search.inexact_is_local else _BEFORE_FLAGS
        self._span = Span(file)
        self._tree = recording.opcodes
        self._helpers = digests.Helpers(folder)
        self._helper_releases: dict[str, str | None] = {}
        self._opcodes: dict[str, Known] = {}
        self._reasons: dict[Op, str] = {}

    def stated(self, name: str) -> Op | None:
        """What `rewrite.rw` declares by that name. It comes before what the tree says."""
        op = self._context.ops.get(name)
        if op and name not in self._context.passes[self.pass_name].names:
            message = f"`{name}` is declared for another pass of this table, at {op.span}"
            raise error(message, hint="a table has one meaning for it: declare it above any `pass`")
        return op

    def opcode(self, name: str, arity: int) -> Known:
        if op := self.stated(name):
            return Known(name, op, (0,) * (len(op.sources) + 1))
        if name not in self._opcodes:
            self._opcodes[name] = self._find_opcode(name, arity)
        known = self._opcodes[name]
        if known.op in self._reasons:
            self.problems.append(self._reasons[known.op])
        return known

    def _find_opcode(self, name: str, arity: int) -> Known:
        signature = self._tree.get(name)
        sized = [name] if signature else []
        if _CONVERSION.fullmatch(name):
            sized = [n for bits in (1, 8, 16, 32, 64) if (n := f"{name}{bits}") in self._tree]
        releases = [digests.release_of(n, digests.opcode_digest(self._tree[n])) for n in sized]
        own = _definitions(releases[0]).get(name) if releases and releases[0] else None
        op = builtins().ops.get(name)
        if self._tree and not sized:
            hint = did_you_mean(name, self._tree)
            reason = f"this Mesa has no opcode `{name}`" + (hint and f"; {hint}")
        elif op is None or op.layer != "nir" or "internal" in op.attributes:
            reason = f"the opcode `{name}` has no meaning"
        elif None in releases:
            reason = f"this Mesa defines the opcode `{name}` in a way that has no known meaning"
        else:
            op = self._declare(own) if own else op
            return Known(name, op, _fixed_sizes(op, signature))
        types = list(map(_type_text, *signature[:2])) if signature else [""] * (arity + 1)
        op = self._meaningless("op", name, types, reason)
        return Known(op.name, op, (0,) * len(types))

    def helper_release(self, name: str) -> str | None:
        """The release that defines a predicate as this tree does, if any."""
        if name not in self._helper_releases:
            digest = self._helpers.digest(name)
            release = digests.release_of(name, digest) if digest else self._release
            self._helper_releases[name] = release
        return self._helper_releases[name]

    def declares(self, name: str, helper: str) -> bool:
        release = self.helper_release(helper)
        return release is not None and name in _definitions(release)

    def predicate(self, name: str, helper: str = "") -> Op:
        """`helper` is Mesa's function, where `name` is only a part of what that tests."""
        helper = helper or name
        release = self.helper_release(helper)
        found = _definitions(release or self._release).get(name)
        if found and found.kind != "op" and (release or isinstance(found.body, Number)):
            return self._declare(found)  # A hint promises nothing, however Mesa computes it.
        reason = f"the predicate `{helper}` has no meaning"
        if not release and helper in digests.known()[NEWEST]:
            reason = (
                f"this Mesa defines the predicate `{helper}` in a way that has no known meaning"
            )
        self.problems.append(reason)
        return self._meaningless("fact", helper, ["", ""], reason)

    def _declare(self, definition: Definition) -> Op:
        """In a tree between two releases, two meanings of one name may both be needed."""
        while (
            definition.name in self._context.ops
            or self.declared.setdefault(definition.name, definition)[1:6] != definition[1:6]
        ):
            definition = definition._replace(name=f"{definition.name}_")
        op = self.scope.ops.get(definition.name)
        if op is None or op.is_builtin:
            (op,) = users_ops(definition, builtins(), builtins().layer("nir"))
            self.scope.declare(definition.name, op)
        return op

    def _meaningless(self, kind: str, name: str, types: list[str], reason: str) -> Op:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise error(f"cannot read the predicate {name!r:.80}")
        if name in builtins().ops or name in _definitions(NEWEST):
            name += "_unknown"
        span = self._span
        params = tuple(Param(f"src{i}", False, t, span) for i, t in enumerate(types[:-1]))
        doc = reason[0].upper() + reason[1:]
        op = self._declare(Definition(kind, name, params, types[-1], (), None, span, doc))
        self._reasons[op] = reason
        return op


def _type_text(base: str, lanes: int) -> str:
    return f"{base}x{lanes}" if lanes else base


def _fixed_sizes(op: Op, signature: Opcode | None) -> tuple[int, ...]:
    """Older releases have some opcodes at one size only."""
    ours = (*op.sources, op.result)
    if signature is None:
        return (0,) * len(ours)
    theirs = (int(re.sub(r"\D", "", name) or 0) for name in signature.types)
    return tuple(0 if mine.bits else bits for mine, bits in zip(ours, theirs, strict=True))
