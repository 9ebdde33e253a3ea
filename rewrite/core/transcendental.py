"""The evaluators' values for transcendental primitives: numpy's, on doubles or arrays of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


def _radians(turns: Any) -> Any:
    return np.fmod(turns, 1.0) * (2 * np.pi)


def _power(a: Any, b: Any) -> Doubles:
    # numpy takes short cuts for a scalar exponent, which differ at -0 and -infinity.
    x, y = (np.array(v, np.float64, ndmin=1) for v in np.broadcast_arrays(a, b))
    x[x != x], y[y != y] = np.nan, np.nan  # pow(NaN, 0) is 1 only for a quiet NaN.
    return np.power(x, y).reshape(np.broadcast(a, b).shape)


_FUNCTIONS: dict[str, Callable[..., Doubles]] = {
    "ieee_exp2": np.exp2,
    "ieee_log2": np.log2,
    "ieee_sin": np.sin,
    "ieee_cos": np.cos,
    "ieee_sin_turns": lambda a: np.sin(_radians(a)),
    "ieee_cos_turns": lambda a: np.cos(_radians(a)),
    "ieee_pow": _power,
    "ieee_asin": np.arcsin,
    "ieee_acos": np.arccos,
    "ieee_atan": np.arctan,
    "ieee_atan2": np.arctan2,
    "ieee_tan": np.tan,
    "ieee_sinh": np.sinh,
    "ieee_cosh": np.cosh,
    "ieee_tanh": np.tanh,
    "ieee_exp": np.exp,
    "ieee_log": np.log,
}


def transcendental(op: str, *operands: Any) -> Doubles:
    with np.errstate(all="ignore"):
        return _FUNCTIONS[op](*operands)
