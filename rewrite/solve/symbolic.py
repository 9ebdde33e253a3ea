"""Identities of the reals that z3 cannot see, such as those of powers and angles, by sympy.

sympy is asked only whether two expressions are equal where both have a real value. Its symbols
are declared positive only in a case that makes them so, because it takes assumptions on trust.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from fractions import Fraction
from importlib import import_module
from inspect import CO_GENERATOR
from itertools import count, islice, product, takewhile
from traceback import walk_stack
from types import FrameType
from typing import Any

from rewrite.core.graph import EXACT, Node, ordered
from rewrite.core.primitives import FORMATS, ROUNDING, TRANSCENDENTAL
from rewrite.lang.literals import as_float
from rewrite.solve import clock

_MOST_CASES = 27
_SIGN_MATTERS = ("ieee_sqrt", "ieee_log2", "ieee_log", "ieee_pow", "ieee_abs", "ieee_atan2")
_EXPONENTIALS = ("ieee_exp2", "ieee_pow", "ieee_exp", "ieee_sinh", "ieee_cosh", "ieee_tanh")
_MOST_NODES = 60
_LARGEST_EXPONENT = 1 << 16

Signs = tuple[int | None, ...]


def leaves(a: Node, b: Node) -> list[Node] | None:
    """The free values of the two nodes, if sympy could help with them."""
    found: list[Node] = []
    stack, inner = [a, b], set()
    while stack:
        node = stack.pop()
        if _is_inner(node):
            if node not in inner:
                inner.add(node)
                stack += node.args
        elif node.op != "const":
            found.append(node)
        elif node.value & FORMATS[node.bits].infinity == FORMATS[node.bits].infinity:
            return None
    found = list(dict.fromkeys(found))
    # One step of sympy's can raise to a constant power, and no step can be interrupted.
    powers = (node.args[-1] for node in inner if node.op in _EXPONENTIALS)
    constants = (node for node in ordered(powers) if node.op == "const" and node.is_float)
    if math.prod(max(1, abs(as_float(n.value, n.bits))) for n in constants) > _LARGEST_EXPONENT:
        return None
    helps = any(node.op in TRANSCENDENTAL or node.op == "ieee_sqrt" for node in inner)
    return found if helps and len(inner) <= _MOST_NODES else None


def _is_inner(node: Node) -> bool:
    if node.op in ROUNDING or node.op in TRANSCENDENTAL:
        return node.detail == EXACT and node.args[0].is_float
    return node.op in ("ieee_neg", "ieee_abs")


def inner_nodes(a: Node, b: Node, free: Sequence[Node]) -> list[Node]:
    below = {*ordered(free)}
    return [
        node for node in ordered([a, b]) if node in free or node not in below or _is_inner(node)
    ]


def sign_cases(a: Node, b: Node, free: Sequence[Node]) -> list[Signs]:
    """A sign matters only under a root, logarithm, power, angle or `abs`. None is any sign."""
    nodes = ordered([a, b])
    logged = {node.args[0] for node in nodes if node.op in ("ieee_log2", "ieee_log")}
    firsts = [n.args[0] for n in nodes if n.op in _SIGN_MATTERS]
    under = ordered([*firsts, *(n.args[1] for n in nodes if n.op == "ieee_atan2")])
    signs = [(1,) if n in logged else (1, -1, 0) if n in under else (None,) for n in free]
    return list(islice(product(*signs), _MOST_CASES))


class _OutOfTime(BaseException):
    """Not an `Exception`, which sympy would catch."""


def equal(a: Node, b: Node, free: Sequence[Node], signs: Signs, seconds: float) -> bool:
    """Whether a and b are shown equal, in time, when each of `free` has the given sign."""
    sympy = import_module("sympy")  # An import that is cut short would leave it broken.
    if clock.is_counting():  # The calls are counted, so earlier work must not change their number.
        sympy.simplify(sympy.sin(sympy.Dummy()) + 1)  # It imports more on first use.
        sympy.core.cache.clear_cache()
    deadline, calls, before = clock.now() + seconds, count(), sys.gettrace()

    # sympy has no time limit. Unlike a signal, this hook works on any thread.
    def watch(frame: FrameType, event: str, _: object) -> None:
        if not next(calls) % 1024 and clock.now() > deadline and _can_stop(frame):
            raise _OutOfTime

    sys.settrace(watch)
    try:
        return _equal(a, b, free, signs)
    except _OutOfTime:
        return False
    finally:
        sys.settrace(before)


def _can_stop(frame: FrameType) -> bool:
    """Not while sympy loads a part of itself, nor in a finaliser, which would swallow the error."""
    inner = takewhile(lambda each: each[0].f_code is not _equal.__code__, walk_stack(frame))
    is_generator = frame.f_code.co_flags & CO_GENERATOR
    return not is_generator and not any(
        f.f_code.co_name in ("<module>", "__del__") for f, _ in inner
    )


def _equal(a: Node, b: Node, free: Sequence[Node], signs: Signs) -> bool:
    import sympy

    functions: dict[str, Any] = {
        "ieee_add": lambda x, y: x + y,
        "ieee_mul": lambda x, y: x * y,
        "ieee_div": lambda x, y: x / y,
        "ieee_fma": lambda x, y, z: x * y + z,
        "ieee_sqrt": sympy.sqrt,
        "ieee_convert": lambda x: x,
        "ieee_neg": lambda x: -x,
        "ieee_abs": sympy.Abs,
        "ieee_exp2": lambda x: sympy.exp(x * sympy.log(2)),
        "ieee_log2": lambda x: sympy.log(x) / sympy.log(2),
        "ieee_pow": sympy.Pow,
        "ieee_sin": sympy.sin,
        "ieee_cos": sympy.cos,
        "ieee_sin_turns": lambda x: sympy.sin(2 * sympy.pi * x),
        "ieee_cos_turns": lambda x: sympy.cos(2 * sympy.pi * x),
        "ieee_asin": sympy.asin,
        "ieee_acos": sympy.acos,
        "ieee_atan": sympy.atan,
        "ieee_atan2": sympy.atan2,
        "ieee_tan": sympy.tan,
        "ieee_sinh": sympy.sinh,
        "ieee_cosh": sympy.cosh,
        "ieee_tanh": sympy.tanh,
        "ieee_exp": sympy.exp,
        "ieee_log": sympy.log,
    }
    known = {
        node: sympy.Symbol(f"x{i}", real=True)
        if sign is None
        else sign * sympy.Symbol(f"x{i}", positive=True)
        for i, (node, sign) in enumerate(zip(free, signs, strict=True))
    }

    def expression(node: Node) -> Any:
        if node not in known:
            if node.op == "const":
                known[node] = sympy.Rational(Fraction(as_float(node.value, node.bits)))
            else:
                known[node] = functions[node.op](*map(expression, node.args))
        return known[node]

    difference = expression(a) - expression(b)
    if any(each.has(sympy.nan, sympy.zoo, sympy.oo) for each in known.values()):
        return False
    return bool(sympy.expand(difference) == 0 or sympy.simplify(difference) == 0)
