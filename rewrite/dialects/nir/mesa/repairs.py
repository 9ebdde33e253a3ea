"""Repairs in a table's own syntax. Each try is an edited tuple, read like any other."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from rewrite.dialects.nir.mesa.script import SIZE_LIMIT
from rewrite.dialects.nir.mesa.table import TableRow
from rewrite.dialects.nir.mesa.translate import NOT_PREDICATES, read_head, read_variable
from rewrite.errors import error
from rewrite.files import read_text
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Var, walk
from rewrite.prove.verdict import Counterexample
from rewrite.repair.changes import Change, Edit
from rewrite.repair.repair import Repair
from rewrite.repair.reviser import Reviser
from rewrite.repair.text_edits import TextEdit

Position = tuple[int, ...]  # of a string in a rule's tuple, as indices

# What a change takes away from the rule, on the scale of `repair.candidates`.
_CANONICALIZE, _SIZE, _LICENCE, _ON_CONSTANT, _ON_RANGE, _NO_WRAP, _INEXACT = 2, 2, 4, 5, 6, 7, 11
_WRAPS = {"nsw": "no_signed_wrap", "nuw": "no_unsigned_wrap"}
# Mesa's helpers that rule out the usual edge cases.
_ON_INTEGER_CONSTANTS = "is_not_const_zero is_5lsb_not_zero is_ult_32 is_odd is_pos_power_of_two"
_ON_FLOATS = "is_a_number is_finite is_not_zero is_not_negative is_gt_zero is_finite_not_zero"
_WRAP = "fcanonicalize"
_STRING = re.compile(r"([~!#]*\w+)(@\w+)?(?:\((.*)\))?(\.\w+)?")


@dataclass
class TableReviser(Reviser):
    rule: Rule
    row: TableRow

    def key(self) -> str:
        words = (*_ON_INTEGER_CONSTANTS.split(), *_ON_FLOATS.split(), *NOT_PREDICATES)
        return f"{_version()} {self.row.parts} {sorted(filter(self._exists, words))}"

    def changes(
        self, example: Counterexample, tried: Rule, made: Mapping[str, Change]
    ) -> Iterator[Change]:
        found = (*self._on_instructions(example), *self._on_variables(example))
        return (change for change in found if change.topic not in made)

    def changed(self, changes: Collection[Change]) -> tuple[Rule, Repair]:
        edits = [(c.edit.word, str(c.edit.place)) for c in changes if c.edit]
        parts = _edited(self.row.parts, edits)
        if (rule := self.row.read(parts)) is None:
            raise error("the pass's context rules it out")
        steps = [f"write `{new}` for `{old}`" for _, old, new in _strings(self.row.parts, edits)]
        steps += [f"wrap the replacement in `('{_WRAP}', ...)`"] * ((_WRAP, "") in edits)
        advice = " and ".join(steps)
        return rule, Repair(advice, statement_text(rule.decl), repr(parts[:2]), edits)

    def read(self, repair: Repair) -> Rule | None:
        return self.row.read(_edited(self.row.parts, repair.edits))

    def text_edits(self, repair: Repair, text: str) -> list[TextEdit]:
        span, lines = self.rule.span, text.split("\n")

        def column(line: int, offset: int) -> int:
            return len(lines[line - 1].encode()[:offset].decode()) + 1

        here = (n for n in _tuples(text).get(span.line, ()) if len(n.elts) >= 2)
        written = next((n for n in here if column(n.lineno, n.col_offset) == span.column), None)
        if written is None:
            return []
        edits = []
        for position, old, new in _strings(self.row.parts, repair.edits):
            node = _node_at(written, position)
            is_plain = isinstance(node, ast.Name) or getattr(node, "value", None) == old
            if not node or not is_plain or node.end_lineno != node.lineno:
                return []
            start, end = (
                column(node.lineno, n or 0) for n in (node.col_offset, node.end_col_offset)
            )
            quote = '"' if lines[node.lineno - 1][start - 1] == '"' else "'"
            edits.append(TextEdit(node.lineno, start, end, f"{quote}{new}{quote}"))
        if any(word == _WRAP for word, _ in repair.edits):
            new_side, last = written.elts[1], written.elts[1].end_lineno or 0
            start = column(new_side.lineno, new_side.col_offset)
            end = column(last, new_side.end_col_offset or 0)
            edits.append(TextEdit(new_side.lineno, start, start, f"('{_WRAP}', "))
            edits.append(TextEdit(last, end, end, ")"))
        return edits

    def _exists(self, word: str) -> bool:
        """Older trees lack some flags and helpers."""
        file = "nir_algebraic.py" if word in NOT_PREDICATES else "nir_search_helpers.h"
        path = self.row.folder and self.row.folder / file
        wanted = f"'{word}'" if word in NOT_PREDICATES else word
        return not path or not path.is_file() or wanted in _words(path)

    def _on_instructions(self, example: Counterexample) -> Iterator[Change]:
        heads = [(at, read_head(text)) for at, text in _leaves(self.row.parts[0]) if not at[-1]]
        ops = {at: (self.row.scope.ops[head.opcode], head) for at, head in heads if head}
        floats = {at: head for at, (op, head) in ops.items() if op.is_float}
        for flag in filter(self._exists, ("nsz", "nnan", "ninf", "contract")):
            lacking = [at for at, head in floats.items() if flag not in head.conditions]
            lacking = lacking[:1] if flag == "contract" else lacking  # It holds below, too.
            yield from (_change(f"{at} {flag}", _LICENCE, flag, at) for at in lacking)
            if lacking[2:]:
                yield _change(flag, 2 * _LICENCE, flag, *lacking)
        if floats and not ops[0, 0][1].inexact:
            yield _change("~", _INEXACT, "~", (0, 0))
        if "ftz" in example.mode and ops[0, 0][0].result.base == "float":
            yield Change(_WRAP, _CANONICALIZE, edit=Edit("wrap", _WRAP))
        for at, (op, head) in ops.items():
            for flag, helper in _WRAPS.items():  # An instruction takes one helper at most.
                if flag in op.attributes and NOT_PREDICATES.issuperset(head.conditions):
                    yield _change(f"{at} helper", _NO_WRAP, helper, at)

    def _on_variables(self, example: Counterexample) -> Iterator[Change]:
        """Each at its first occurrence, which is the only one that older releases test."""
        failing, seen = {shown.label: shown.bits for shown in example.inputs}, set()
        search = self.row.parts[0]
        for at, text in _leaves(search):
            variable = read_variable(text) if at[-1] else None
            if not variable or variable.name in seen:
                continue
            seen.add(variable.name)
            sizes = _sizes(self.rule, variable.name)
            if not variable.type and not variable.bits:
                for bits in sorted(sizes - {failing.get(variable.name), 1}):
                    cost = _SIZE * (len(sizes) - 1) + (bits != 32)
                    yield _change(f"{at} size", cost, f"@{bits}", at)
            reader = read_head(_item(self.row.parts, (*at[:-1], 0)))
            assert reader
            base = self.row.scope.ops[reader.opcode].sources[at[-1] - 1].base
            helpers = _ON_FLOATS if base == "float" else _ON_INTEGER_CONSTANTS * variable.const
            for helper in () if variable.predicate else filter(self._exists, helpers.split()):
                topic = "#" * variable.const + variable.name
                yield _change(topic, _ON_CONSTANT if variable.const else _ON_RANGE, helper, at)


def _change(topic: str, cost: int, word: str, *positions: Position) -> Change:
    place = " ".join(".".join(map(str, position)) for position in positions)
    return Change(topic, cost, edit=Edit("require", word, place))


def _leaves(term: Any, at: Position = (0,)) -> Iterator[tuple[Position, str]]:
    if isinstance(term, str):
        yield at, term
    for index, item in enumerate(term) if isinstance(term, tuple | list) else ():
        yield from _leaves(item, (*at, index))


def _item(parts: Any, position: Position) -> Any:
    return _item(parts[position[0]], position[1:]) if position else parts


def _strings(parts: Any, edits: Iterable[Sequence[str]]) -> list[tuple[Position, str, str]]:
    """Each string that the edits change: where it is, what it was, and what it becomes."""
    new: dict[Position, str] = {}
    for word, places in edits:
        for at in (tuple(map(int, place.split("."))) for place in places.split()):
            new[at] = _with(new.get(at, _item(parts, at)), word)
    return [(at, _item(parts, at), text) for at, text in sorted(new.items())]


def _with(text: str, word: str) -> str:
    found = _STRING.fullmatch(text)
    assert found
    name, size, conditions, swizzle = found.groups("")
    if word == "~":
        return word + text
    if word[0] == "@":
        size = word
    elif word not in conditions.split(","):
        conditions += "," * bool(conditions) + word
    return f"{name}{size}{conditions and f'({conditions})'}{swizzle}"


def _edited(parts: Any, edits: Sequence[Sequence[str]]) -> tuple[Any, ...]:
    new = {at: text for at, _, text in _strings(parts, edits)}

    def copy(item: Any, at: Position) -> Any:
        if not isinstance(item, tuple | list):
            return new.get(at, item)
        return type(item)(copy(each, (*at, index)) for index, each in enumerate(item))

    search, replacement, *rest = copy(parts, ())
    wraps = any(word == _WRAP for word, _ in edits)
    return search, (_WRAP, replacement) if wraps else replacement, *rest


def _sizes(rule: Rule, name: str) -> set[int]:
    return {
        sizing[term.size]
        for form in rule.forms
        for term in walk(form.pattern)
        if isinstance(term, Var) and term.name == name
        for sizing in form.sizings
    }


def _node_at(node: ast.expr, position: Position) -> ast.expr | None:
    for index in position:
        if not isinstance(node, ast.Tuple | ast.List) or index >= len(node.elts):
            return None
        node = node.elts[index]
    return node


@lru_cache(maxsize=1)
def _tuples(text: str) -> dict[int, list[ast.Tuple | ast.List]]:
    """By the line on which they start."""
    found: dict[int, list[ast.Tuple | ast.List]] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Tuple | ast.List):
            found.setdefault(node.lineno, []).append(node)
    return found


@cache
def _words(path: Path) -> frozenset[str]:
    return frozenset(re.findall(r"'\w+'|\w+", read_text(path, SIZE_LIMIT)))


@cache
def _version() -> str:
    return sha256(Path(__file__).read_bytes()).hexdigest()
