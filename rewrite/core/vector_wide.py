"""Primitives that read or give more than 64 bits, on numpy arrays.

No numpy integer holds such a value, so its array holds Python integers, and each element is
computed by the primitive's reference definition.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from rewrite.core import scalar
from rewrite.core.graph import Node
from rewrite.core.primitives import ON_FLOATS, PRIMITIVES, Site
from rewrite.core.vector_float import Array

MACHINE_BITS = 64


def element_type(bits: int) -> Any:
    return np.uint64 if bits <= MACHINE_BITS else object


def run(node: Node, args: list[Array]) -> Array:
    op, bits, source_bits = node.op, node.bits, node.args[0].bits

    def conversion(value: int) -> int:
        return scalar.run(op, bits, source_bits, [value], node.detail)

    on_integers = partial(PRIMITIVES[op].value, Site(bits, source_bits, ""))
    each = np.frompyfunc(conversion if op in ON_FLOATS else on_integers, len(args), 1)
    result = each(*(arg.astype(object, copy=False) for arg in args)) & (1 << bits) - 1
    return np.asarray(result, element_type(bits))
