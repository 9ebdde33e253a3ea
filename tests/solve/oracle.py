"""Compares a term with what the simplifier makes of it, by evaluating both."""

from functools import cache

import numpy as np

from rewrite.core import vector
from rewrite.core.graph import ordered
from rewrite.core.vector_float import is_nan
from rewrite.solve import exact, samples
from rewrite.solve.simplify import NormalGraph
from tests.solve.terms import COUNTS, GRAPH, SHIFTS, TESTS, terms_of

SAMPLES = 1024
EXACT_SAMPLES = 48  # Fractions are slow.
_CONVERSIONS = (
    "u2u",
    "i2i",
    "ieee_convert",
    "ieee_from_int",
    "ieee_from_uint",
    "ieee_to_int",
    "ieee_to_uint",
)


def simplified(term, graph=None):
    """As a node of the term's own graph, so that it is the term itself if nothing changed."""
    root, copies = (graph or NormalGraph()).simplified(term), {}
    for node in ordered([root]):
        args = tuple(copies[arg] for arg in node.args)
        copies[node] = GRAPH.intern(node.op, node.bits, node.is_float, args, node.detail)
    return copies[root]


@cache
def _columns(family):
    nodes = ordered(terms_of(family))
    if family != "division":
        return samples.columns(nodes, SAMPLES)
    # A rewrite of a quotient can be wrong at just a few pairs of bytes, so try them all.
    high, low = np.divmod(np.arange(1 << 16, dtype=np.uint64), np.uint64(256))
    return samples.columns(nodes, 1 << 16) | {"a8": high, "b8": low}


def _is_well_sized(node):
    """The evaluators would not mind an operand of the wrong size, but a solver would."""
    sizes = [arg.bits for arg in node.args]
    if node.op in TESTS:
        return node.bits == 1 and len({*sizes}) == 1
    if node.op in COUNTS or node.op in _CONVERSIONS or not sizes:
        return 1 <= node.bits <= 128
    n = node.bits
    special = {"bcsel": [1, n, n], "concat": [n // 2] * 2, **{name: [n, 32] for name in SHIFTS}}
    return sizes == special.get(node.op, [n] * len(sizes))


def differs(family, term, new):
    """Whether some input tells the two apart, or the new one is malformed."""
    if new is term:
        return False
    if (new.bits, new.is_float) != (term.bits, term.is_float):
        return True
    if not all(map(_is_well_sized, ordered([new]))):
        return True
    if exact.leaves_out_rounding(term) or exact.leaves_out_rounding(new):
        pairs = zip(_exact_values(family, term), _exact_values(family, new), strict=True)
        return any(a != b and None not in (a, b) for a, b in pairs)
    values = vector.run([term, new], _columns(family))
    a, b = values[term], values[new]
    nans = term.is_float and is_nan(a, term.bits) & is_nan(b, term.bits)
    return not np.all((a == b) | nans)


@cache
def _exact_values(family, root):
    nodes, values = ordered([root]), []
    for row in range(EXACT_SAMPLES):
        point = {name: int(column[row]) for name, column in _columns(family).items()}
        try:
            values.append(repr(exact.value(nodes, point)))
        except exact.Unclear:
            values.append(None)
    return values
