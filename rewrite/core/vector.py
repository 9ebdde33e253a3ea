"""The graph on numpy arrays. Every value, a float too, is an array of its bits.

The elements are `uint64`, or Python integers for a value of more than 64 bits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from rewrite.core import vector_float, vector_wide
from rewrite.core.graph import Node, ordered
from rewrite.core.vector_float import Array, signed
from rewrite.core.vector_wide import MACHINE_BITS, element_type

_U = np.uint64
_LOW_HALF = _U(0xFFFFFFFF)


def array(values: Sequence[int], bits: int) -> Array:
    return np.array(values, element_type(bits))


def run(roots: Iterable[Node], inputs: Mapping[str, Array]) -> dict[Node, Array]:
    """The value of every node that the roots need. One that reads no input has length 1."""
    return run_ordered(ordered(roots), inputs, {})


def run_ordered(
    nodes: Sequence[Node], inputs: Mapping[str, Array], values: dict[Node, Array]
) -> dict[Node, Array]:
    """Adds to `values` those of `nodes`, which come operands first, that it lacks."""
    with np.errstate(all="ignore"):
        for node in nodes:
            if node not in values:
                values[node] = _value(node, inputs, values)
    return values


def run_last(
    nodes: Sequence[Node], inputs: Mapping[str, Array], values: dict[Node, Array]
) -> Array:
    """The value of the last node. Each array is freed once it is dead, as new pages are slow."""
    last_reader = {arg: node for node in nodes for arg in node.args}
    with np.errstate(all="ignore"):
        for node in nodes:
            if node not in values:
                values[node] = _value(node, inputs, values)
            for arg in node.args:
                if last_reader[arg] is node:
                    values.pop(arg, None)
    return values[nodes[-1]]


def _value(node: Node, inputs: Mapping[str, Array], values: Mapping[Node, Array]) -> Array:
    if node.args:
        return primitive(node, [values[arg] for arg in node.args])
    return array([node.value], node.bits) if node.op == "const" else inputs[str(node.detail)]


def primitive(node: Node, args: list[Array]) -> Array:
    op, size = node.op, node.args[0].bits
    if size > MACHINE_BITS or node.bits > MACHINE_BITS:
        return vector_wide.run(node, args)
    if op in _WITHIN_SIZE:
        return np.asarray(_WITHIN_SIZE[op](size, *args), _U)
    if op in _TO_MASK:
        result: Array = _TO_MASK[op](size, *args).astype(_U, copy=False)
        return result if node.bits == 64 else result & _U((1 << node.bits) - 1)
    return vector_float.run(op, node.bits, size, args, str(node.detail))


def _count(n: int, count: Array) -> Array:
    """A shift count modulo the size. Masking is faster, but needs a power of two."""
    return count % _U(n) if n & n - 1 else count & _U(n - 1)


def _umul_high(n: int, a: Array, b: Array) -> Array:
    if n <= 32:
        high: Array = a * b >> _U(n)
        return high
    if n < 64:
        a = a << _U(64 - n)  # The wanted bits are then the top 64 of the product.
    a0, a1, b0, b1 = a & _LOW_HALF, a >> _U(32), b & _LOW_HALF, b >> _U(32)
    middle = a1 * b0 + (a0 * b0 >> _U(32))
    carry: Array = a0 * b1 + (middle & _LOW_HALF) >> _U(32)
    high = a1 * b1 + (middle >> _U(32)) + carry
    return np.asarray(high, _U)


def _imul_high(n: int, a: Array, b: Array) -> Array:
    top = _U(n - 1)
    return _umul_high(n, a, b) - (a >> top) * b - (b >> top) * a


def _magnitude(n: int, a: Array) -> Array:
    return np.abs(signed(a, n)).view(_U)


def _idiv(n: int, a: Array, b: Array) -> Array:
    quotient = _magnitude(n, a) // _magnitude(n, b)
    overflows = quotient >> _U(n - 1) != 0
    return np.where((a ^ b) >> _U(n - 1), -quotient, np.where(overflows, _U(0), quotient))


def _irem(n: int, a: Array, b: Array) -> Array:
    rest = _magnitude(n, a) % _magnitude(n, b)
    return np.where(a >> _U(n - 1), -rest, rest)


def _ufind_msb(n: int, a: Array) -> Array:
    for step in (1, 2, 4, 8, 16, 32):
        a = a | a >> _U(step)
    return np.bitwise_count(a).astype(_U) - _U(1)


def _reverse(n: int, a: Array) -> Array:
    for step, mask in ((1, 0x55), (2, 0x33), (4, 0x0F)):
        every_byte = _U(mask * 0x0101010101010101)
        a = np.bitwise_or((a & every_byte) << _U(step), (a >> _U(step)) & every_byte)
    return a.byteswap() >> _U(64 - n)


# Each takes the size of its first operand, then the operands. numpy divides by zero to 0.
_WITHIN_SIZE: dict[str, Callable[..., Any]] = {
    "iand": lambda n, a, b: a & b,
    "ior": lambda n, a, b: a | b,
    "ixor": lambda n, a, b: a ^ b,
    "inot": lambda n, a: a ^ _U((1 << n) - 1),
    "ushr": lambda n, a, b: a >> _count(n, b),
    "udiv": lambda n, a, b: a // b,
    "umod": lambda n, a, b: a % b,
    "umul_high": _umul_high,
    "ieq": lambda n, a, b: a == b,
    "ult": lambda n, a, b: a < b,
    "ilt": lambda n, a, b: signed(a, n) < signed(b, n),
    "bcsel": lambda n, condition, a, b: np.where(condition != 0, a, b),
    "concat": lambda n, low, high: high << _U(n) | low,
    "bit_count": lambda n, a: np.bitwise_count(a),
    "bitfield_reverse": _reverse,
    "to_float": lambda n, a: a,
}
_TO_MASK: dict[str, Callable[..., np.ndarray[Any, Any]]] = {
    "iadd": lambda n, a, b: a + b,
    "isub": lambda n, a, b: a - b,
    "imul": lambda n, a, b: a * b,
    "imul_high": _imul_high,
    "idiv": _idiv,
    "irem": _irem,
    "ishl": lambda n, a, b: a << _count(n, b),
    "ishr": lambda n, a, b: signed(a, n) >> _count(n, b).view(np.int64),
    "u2u": lambda n, a: a,
    "i2i": lambda n, a: signed(a, n),
    "ufind_msb": _ufind_msb,
    "find_lsb": lambda n, a: _ufind_msb(n, a & -a),
}
