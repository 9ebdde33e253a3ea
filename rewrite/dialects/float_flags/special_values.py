"""How NaN, infinity and the sign of zero travel through an opcode, read from its definition.

Each answer errs on the safe side: a primitive that is not listed may do anything.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import NamedTuple, TypeVar

from rewrite.core.graph import Graph, Node, ordered
from rewrite.core.lower import Lowering, NoMeaning
from rewrite.core.modes import IEEE, Mode
from rewrite.core.primitives import APPROXIMATE, CASTS, FORMATS, ROUNDING
from rewrite.core.table import named
from rewrite.lang.literals import as_float
from rewrite.lang.terms import Op

# For each licence, the floats that it rules out.
IS_SPECIAL: dict[str, Callable[[float], bool]] = {
    "nnan": math.isnan,
    "ninf": math.isinf,
    "nsz": lambda value: value == 0,
    "not finite": lambda value: not math.isfinite(value),  # `nnan` and `ninf` together
}

# These keep a NaN, an infinity or a zero what it is, and make no NaN or infinity.
_KEEP = CASTS | {"ieee_neg", "ieee_abs", "flush", "ieee_round"}
_CHOOSE = frozenset({"ieee_min", "ieee_max", "bcsel"})
_FROM_INTEGER = frozenset({"ieee_from_int", "ieee_from_uint"})
_KEEP_NAN = _KEEP | (ROUNDING - _FROM_INTEGER) | (APPROXIMATE - {"ieee_pow"})
_KEEP_NOT_FINITE = _KEEP | {"ieee_add", "ieee_mul", "ieee_fma", "ieee_convert", "ieee_sqrt"}
_KEEP_ZERO_SIGN = _KEEP_NOT_FINITE | _CHOOSE | {"ieee_div"}
_IGNORE_ZERO_SIGN = frozenset(
    {"ieee_lt", "ieee_le", "ieee_eq", "ieee_is_nan", "ieee_to_int", "ieee_to_uint", "ieee_exp2"}
)
_Answer = TypeVar("_Answer")


class Effect(IntEnum):
    """What may happen to a result if a zero operand changes its sign."""

    NONE = 0
    ZERO_SIGN = 1
    ANY = 2


class Signature(NamedTuple):
    op: Op
    sizes: tuple[int, ...]  # of the operands, and last the result


@cache
def spreads(signature: Signature, operand: int, special: str) -> bool:
    """Whether the result is special if the operand is. `special` is a licence, or `not finite`."""
    keeping = {"nnan": _KEEP_NAN, "ninf": _KEEP, "not finite": _KEEP_NOT_FINITE}[special]

    def step(node: Node, args: list[bool]) -> bool:
        if node.op == "bcsel":
            return all(args[1:])
        if _changes_sign(node) or node.op in keeping:
            return any(args)
        return _operand(node) == operand

    return all(_results(signature, step, False))


@cache
def origins(signature: Signature, licence: str) -> frozenset[int] | None:
    """The result is NaN, or infinite, only if one of these operands is. None: it can make one."""

    def step(node: Node, args: list[frozenset[int] | None]) -> frozenset[int] | None:
        if (index := _operand(node)) is not None:
            return frozenset({index})
        if node.op == "const":
            ordinary = node.bits in FORMATS and not IS_SPECIAL[licence](_number(node))
            return frozenset() if ordinary else None
        if node.op in _FROM_INTEGER:
            return frozenset() if licence == "nnan" or node.bits > 16 else None
        converts = node.op == "ieee_convert" and (
            licence == "nnan" or node.bits > node.args[0].bits
        )
        if node.op == "to_bits" or _changes_sign(node):
            return args[0]
        if converts or node.op in _KEEP | _CHOOSE:
            return _union(args[node.op == "bcsel" :])
        return None

    return _union(_results(signature, step, None))


@cache
def zero_sign_effect(signature: Signature, operand: int) -> Effect:
    def step(node: Node, args: list[Effect]) -> Effect:
        worst = max(args, default=Effect(_operand(node) == operand))
        if worst is not Effect.ZERO_SIGN or not args:
            return worst
        drops_sign = node.op == "u2u" and node.bits < node.args[0].bits
        if node.op in _IGNORE_ZERO_SIGN or drops_sign:
            return Effect.NONE
        decides = {"bcsel": args[0], "ieee_div": args[-1]}.get(node.op)
        keeps = node.op in _KEEP_ZERO_SIGN or _changes_sign(node)
        return worst if keeps and not decides else Effect.ANY

    return max(_results(signature, step, Effect.ANY))


@cache
def rounds(signature: Signature) -> bool:
    inexact = ROUNDING | APPROXIMATE
    return any(_results(signature, lambda node, args: node.op in inexact or any(args), True))


def _results(
    signature: Signature, step: Callable[[Node, list[_Answer]], _Answer], unknown: _Answer
) -> list[_Answer]:
    """An answer for each lane of the result, without and with flushing."""
    op, sizes = signature
    if op.is_builtin and op.attributes.get("packed") == "float":  # Each half is on its own.
        op, sizes = named(op.name.replace("_pk_", "_")), (16,) * len(sizes)
    elif op.is_builtin and op.name in ("pk_neg", "neg_lo", "neg_hi"):
        op, sizes = named("neg"), (16, 16)
    graph, results = Graph(), []
    for mode in (IEEE, Mode.parse("ftz")):
        lowering = Lowering(graph, mode)
        operands = [
            [lowering.defined(graph.input(f"{i}.{lane}", sizes[i])) for lane in range(t.lanes or 1)]
            for i, t in enumerate(op.sources)
        ]
        try:
            results += [lane.node for lane in lowering.apply(op, operands, sizes[-1])]
        except NoMeaning:
            return [unknown]
    answers: dict[Node, _Answer] = {}
    for node in ordered(results):
        answers[node] = step(node, [answers[arg] for arg in node.args])
    return [answers[node] for node in results]


def _operand(node: Node) -> int | None:
    index = str(node.detail).partition(".")[0]
    return int(index) if node.op == "input" and index.isdigit() else None


def _number(constant: Node) -> float:
    return as_float(constant.value, constant.bits)


def _changes_sign(node: Node) -> bool:
    """As the input modifiers do, on bits."""
    sign = 1 << node.bits - 1
    mask = {"ixor": sign, "iand": sign - 1}.get(node.op)
    return bool(mask) and node.args[1].op == "const" and node.args[1].value == mask


def _union(sets: list[frozenset[int] | None]) -> frozenset[int] | None:
    known = [each for each in sets if each is not None]
    return frozenset().union(*known) if len(known) == len(sets) else None
