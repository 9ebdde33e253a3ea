"""The error of a lowering at one input, worked out with none of the prover's code.

Mesa's constant folder computes each step, and mpmath the exact values. Vulkan's limits are written
out again here, for 16 and 32 bits.
"""

import math
from functools import partial

import mpmath as mp
import numpy as np

from benchmarks.error_lowerings import Step, folded

_EXACT = {
    **{f"f{name}": getattr(mp, name) for name in "sqrt exp log sin cos tan atan2".split()},  # noqa: SIM905
    **{f"f{name}": getattr(mp, name) for name in "asin acos atan sinh cosh tanh".split()},  # noqa: SIM905
    "fdiv": lambda a, b: a / b,
    "frcp": lambda a: 1 / a,
    "frsq": lambda a: 1 / mp.sqrt(a),
    "fexp2": lambda a: 2**a,
    "flog2": lambda a: mp.log(a, 2),
    "fpow": mp.power,
}


def times_the_limit(harness, lowering, inputs, is_correctly_rounded):
    """It is infinite for a NaN, or if a step leaves the range in which Vulkan limits its error."""
    pattern, bits = lowering.pattern, lowering.result.bits
    with mp.workprec(200):
        operands = [_number(each, bits) for each in inputs]
        exact = _EXACT[pattern.op](*operands)

        def distance(results):
            gaps = (abs(_number(each, bits) - exact) for each in results)
            return max(mp.inf if mp.isnan(gap) else gap for gap in gaps)

        if is_correctly_rounded:
            error = distance([folded(harness, lowering.result, inputs)])
        else:
            error = _at_extremes(harness, lowering.result, inputs, distance)
        if pattern.op in _FORMULAS:
            allowed = _at_extremes(harness, pattern, inputs, distance)
        else:
            allowed = _allowed(pattern.op, operands, exact, bits)
        return float(error / allowed) if allowed else math.inf if error else 0.0


def _at_extremes(harness, root, inputs, distance):
    """With each approximate step at either end of what its limit allows."""
    root, choices = _written_out(root), [{}]
    for step in (each for each in _in_order(root) if each.op in _EXACT):
        earlier, choices = choices, []
        for given in earlier:
            operands = [_number(folded(harness, x, inputs, given), x.bits) for x in step.args]
            if step.op in ("frcp", "frsq") and (operands[0] == 0 or mp.isinf(operands[0])):
                ends = [float(operands[0] == 0 and math.inf)]
            else:
                exact = _EXACT[step.op](*operands)
                room = _allowed(step.op, operands, exact, step.bits)
                if room == math.inf:
                    return room
                ends = [_float_within(exact + side * room, -side, step.bits) for side in (-1, 1)]
            choices += [given | {step: _bits(end, step.bits)} for end in ends]
    return distance(folded(harness, root, inputs, given) for given in choices)


def _allowed(op, operands, exact, bits):
    a, b, form, is_half = operands[0], operands[-1], np.finfo(f"float{bits}"), bits == 16
    size = min(max(abs(exact), 2 * float(form.tiny)), float(form.max))
    ulp = 2 ** (mp.ceil(mp.log(size, 2)) - 1 - form.nmant)
    match op:
        case "fdiv" | "frcp":
            return 2.5 * ulp if float(form.tiny) <= abs(b) <= 1 / float(form.tiny) else math.inf
        case "frsq":
            return 2 * ulp
        case "fexp" | "fexp2":
            return ((1 if is_half else 3) + 2 * abs(a)) * ulp
        case "flog" | "flog2":
            return 2.0 ** (-7 if is_half else -21) if 0.5 <= a <= 2 else 3 * ulp
        case "fsin" | "fcos":
            return 2.0 ** (-7 if is_half else -11) if abs(a) <= mp.pi else math.inf
    assert op in ("fatan", "fatan2"), op
    return (5 if is_half else 4096) * ulp


def _root(do, a):
    return do("fsqrt", do("fsub", 1.0, do("fmul", a, a)))


def _hyperbolic(op, do, a):
    return do("fmul", do(op, do("fexp", a), do("fexp", do("fneg", a))), 0.5)


# What Vulkan says that each inherits its error from.
_FORMULAS = {
    "fsqrt": lambda do, a: do("frcp", do("frsq", a)),
    "fpow": lambda do, a, b: do("fexp2", do("fmul", b, do("flog2", a))),
    "ftan": lambda do, a: do("fdiv", do("fsin", a), do("fcos", a)),
    "fasin": lambda do, a: do("fatan2", a, _root(do, a)),
    "facos": lambda do, a: do("fatan2", _root(do, a), a),
    "fsinh": partial(_hyperbolic, "fsub"),
    "fcosh": partial(_hyperbolic, "fadd"),
    "ftanh": lambda do, a: do("fdiv", do("fsinh", a), do("fcosh", a)),
}


def _written_out(step):
    """Steps of different formulas get different values, so that they err apart."""
    args = tuple(map(_written_out, step.args))
    if step.op not in _FORMULAS:
        return step._replace(args=args)

    def do(op, *operands):
        steps = (
            x if isinstance(x, Step) else Step("const", step.bits, (), _bits(x, step.bits))
            for x in operands
        )
        return Step(op, step.bits, tuple(steps), [*_FORMULAS].index(step.op) + 1)

    return _written_out(_FORMULAS[step.op](do, *args))


def _in_order(step):
    return [*dict.fromkeys([*(each for arg in step.args for each in _in_order(arg)), step])]


def _float_within(end, inward, bits):
    kind = np.dtype(f"float{bits}").type
    nearest = kind(float(end))
    is_outside = (mp.mpf(float(nearest)) - end) * inward < 0
    return np.nextafter(nearest, kind(inward * math.inf)) if is_outside else nearest


def _bits(number, bits):
    return int(np.array(number, f"float{bits}").view(f"uint{bits}"))


def _number(pattern, bits):
    return mp.mpf(float(np.array(pattern, f"uint{bits}").view(f"float{bits}")))
