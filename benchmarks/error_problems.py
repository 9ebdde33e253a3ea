"""Standard round-off problems, each written once and spelled for both tools.

They are the ones that papers on Rosa and FPTaylor compare. Steps are Python: a name is an input
or an earlier step, and the last step is the result. Constants and ends of ranges are first rounded.
"""

import ast
from typing import NamedTuple

import numpy as np

_OPERATORS = {
    ast.Add: ("fadd", "+"),
    ast.Sub: ("fsub", "-"),
    ast.Mult: ("fmul", "*"),
    ast.Div: ("fdiv", "/"),
}
_BETWEEN = "fact between(a: float, lo: float, hi: float) = fge(a, lo) and fge(hi, a)"


class Formula(NamedTuple):
    steps: str
    ranges: dict[str, tuple[float, float]]

    def rule(self, bits):
        def number(value):
            return repr(rounded(value, bits))

        term = self._spelled(number, "fneg({})", "{name}({a}, {b})")
        pattern = term.replace("(", f"@{bits}(", 1)
        guard = " and ".join(
            f"between({x}, {number(lo)}, {number(hi)})" for x, (lo, hi) in self.ranges.items()
        )
        limit = f"limit fdiv(a@{bits}, b) within 0.5 ulp"
        return f"modes ieee\n{limit}\n{_BETWEEN}\n{pattern} ~> {term} if {guard}\n"

    def gappa(self, bits, goal="in ?", hint=""):
        def number(value):
            top, bottom = rounded(value, bits).as_integer_ratio()
            return f"{top}b{1 - bottom.bit_length()}"

        term = self._spelled(number, "(-{})", "({a} {sign} {b})")
        ranges = (f"{x} in [{number(lo)}, {number(hi)}]" for x, (lo, hi) in self.ranges.items())
        given = " /\\ ".join(ranges)
        lines = [f"@rnd = float<ieee_{bits}, ne>;", *(f"{x} = rnd({x}_);" for x in self.ranges)]
        lines += [f"computed rnd= {term};", f"exact = {term};", "error = computed - exact;"]
        return "\n".join([*lines, f"{{ {given} -> |error| {goal} }}", hint, ""])

    def _spelled(self, number, negation, operation):
        names = {name: name for name in self.ranges}

        def spell(node):
            match node:
                case ast.Name():
                    return names[node.id]
                case ast.Constant():
                    return number(node.value)
                case ast.UnaryOp(op=ast.USub()):
                    return negation.format(spell(node.operand))
            name, sign = _OPERATORS[type(node.op)]
            return operation.format(name=name, sign=sign, a=spell(node.left), b=spell(node.right))

        *steps, result = ast.parse(self.steps).body
        for step in steps:
            names[step.targets[0].id] = spell(step.value)
        return spell(result.value)


def rounded(value, bits):
    return float(np.dtype(f"float{bits}").type(value))


def _all(names, lo, hi):
    return dict.fromkeys(names.split(), (lo, hi))


_DOPPLER = "s = 331.4 + 0.6*t; -s*v / ((s + u) * (s + u))"
_TURBINE = {"v": (-4.5, -0.3), "w": (0.4, 0.9), "r": (3.8, 7.8)}

PROBLEMS = {
    "doppler1": Formula(_DOPPLER, {"u": (-100, 100), "v": (20, 20000), "t": (-30, 50)}),
    "doppler2": Formula(_DOPPLER, {"u": (-125, 125), "v": (15, 25000), "t": (-40, 60)}),
    "doppler3": Formula(_DOPPLER, {"u": (-30, 120), "v": (320, 20300), "t": (-50, 30)}),
    "rigidBody1": Formula("-(x*y) - 2*y*z - x - z", _all("x y z", -15, 15)),
    "rigidBody2": Formula("2*x*y*z + 3*z*z - y*x*y*z + 3*z*z - y", _all("x y z", -15, 15)),
    "turbine1": Formula("3 + 2/(r*r) - 0.125*(3 - 2*v)*(w*w*r*r)/(1 - v) - 4.5", _TURBINE),
    "turbine2": Formula("6*v - 0.5*v*(w*w*r*r)/(1 - v) - 2.5", _TURBINE),
    "turbine3": Formula("3 - 2/(r*r) - 0.125*(1 + 2*v)*(w*w*r*r)/(1 - v) - 0.5", _TURBINE),
    "verhulst": Formula("4*x / (1 + x/1.11)", {"x": (0.1, 0.3)}),
    "predatorPrey": Formula("4*x*x / (1 + (x/1.11)*(x/1.11))", {"x": (0.1, 0.3)}),
    "carbonGas": Formula(
        "(3.5e7 + 0.401*(1000/v)*(1000/v)) * (v - 1000*42.7e-6) - 1.3806503e-23*1000*300",
        {"v": (0.1, 0.5)},
    ),
    "sine": Formula(
        "x - x*x*x/6 + x*x*x*x*x/120 - x*x*x*x*x*x*x/5040", {"x": (-1.57079632679, 1.57079632679)}
    ),
    "sineOrder3": Formula("0.954929658551372*x - 0.12900613773279798*(x*x*x)", {"x": (-2, 2)}),
    "sqroot": Formula("1 + 0.5*x - 0.125*x*x + 0.0625*x*x*x - 0.0390625*x*x*x*x", {"x": (0, 1)}),
    "bspline3": Formula("-(u*u*u) / 6", {"u": (0, 1)}),
    "kepler0": Formula(
        "b*e + c*f - b*c - e*f + a*(-a + b + c - d + e + f)", _all("a b c d e f", 4, 6.36)
    ),
    "kepler1": Formula(
        "a*d*(-a + b + c - d) + b*(a - b + c + d) + c*(a + b - c + d) - b*c*d - a*c - a*b - d",
        _all("a b c d", 4, 6.36),
    ),
    "kepler2": Formula(
        "a*d*(-a + b + c - d + e + f) + b*e*(a - b + c + d - e + f) + c*f*(a + b - c + d + e - f)"
        " - b*c*d - a*c*e - a*b*f - d*e*f",
        _all("a b c d e f", 4, 6.36),
    ),
    "himmilbeau": Formula("p = x*x + y - 11; q = x + y*y - 7; p*p + q*q", _all("x y", -5, 5)),
    "jetEngine": Formula(
        "d = x*x + 1; s = (3*x*x + 2*y - x) / d; t = (3*x*x - 2*y - x) / d;"
        "x + ((2*x*s*(s - 3) + x*x*(4*s - 6))*d + 3*x*x*s + x*x*x + x + 3*t)",
        {"x": (-5, 5), "y": (-20, 5)},
    ),
}
