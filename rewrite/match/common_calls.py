"""Asks a host each question once: a call that is repeated gets a variable.

A compiler cannot do this itself unless it sees that the host's method is pure. A call is moved only
to the statement that would have made it anyway. Sizes are the exception: every value has one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass, replace
from typing import Any

from rewrite.match import code
from rewrite.match.code import Expression, HostCall, Name

# The questions about one value, with the types of their answers.
_PURE = {"opcode": "Op", "bits": "index", "constant": "word", "used_once": "bool"}


def share(block: code.Block, known: Mapping[Expression, Name] | None = None) -> code.Block:
    known = dict(known or {})
    counts = [Counter(_calls(statement)) for statement in block]
    remaining = sum(counts, Counter())
    result: list[code.Statement] = []
    for statement, own in zip(block, counts, strict=True):
        for call in _certain(statement):
            if remaining[call] > 1 and call not in known:
                assert isinstance(call.args[0], Name)
                known[call] = Name(f"{call.args[0].text}_{call.method}")
                result.append(code.Let(known[call].text, _PURE[call.method], call))
        remaining -= own
        result.append(_substituted(statement, known))
    return result


def _is_pure(node: object) -> bool:
    return isinstance(node, HostCall) and node.method in _PURE and isinstance(node.args[0], Name)


def _calls(statement: code.Statement) -> Iterator[object]:
    for part in code.walk(statement):
        # A printer may spell out the index of a `OneOf` for each value.
        call = part.index if isinstance(part, code.OneOf) else part
        if _is_pure(call):
            yield call


def _certain(node: object) -> Iterator[HostCall]:
    """The pure calls that a statement makes whatever it finds, and the sizes that it tests."""
    match node:
        case HostCall() if _is_pure(node):
            yield node
        case code.If(condition):
            sizes = (part.index for part in code.walk(condition) if isinstance(part, code.OneOf))
            yield from (call for each in (condition, *sizes) for call in _certain(each))
        case code.Switch(first) | code.Select(first) | code.OneOf(first):
            yield from _certain(first)
        case code.Not(first) | code.And((first, *_)) | code.Or((first, *_)):
            yield from _certain(first)
        case code.Binary(_, left, right):
            yield from (*_certain(left), *_certain(right))
        case code.Let(value=first):
            yield from _certain(first)
        case HostCall(_, args) | code.Call(_, args) | code.Primitive(_, args):
            yield from (call for arg in args for call in _certain(arg))


def _substituted(node: Any, known: Mapping[Expression, Name]) -> Any:
    if _is_pure(node):
        return known.get(node, node)
    if isinstance(node, list):  # a block
        return share(node, known)
    if isinstance(node, code.Switch):
        cases = [(case, share(body, known)) for case, body in node.cases]
        return code.Switch(_substituted(node.subject, known), cases)
    if isinstance(node, tuple):
        return tuple(_substituted(each, known) for each in node)
    if is_dataclass(node) and not isinstance(node, type):
        fields = node.__dataclass_fields__
        return replace(node, **{name: _substituted(getattr(node, name), known) for name in fields})
    return node
