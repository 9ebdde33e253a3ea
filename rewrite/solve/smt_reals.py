"""A graph as SMT-LIB text in which a float is a real number, an infinity or NaN.

Rounding is an unknown function that keeps signs and order, and a float's bits are unknown. So the
query allows more than can happen, and only `unsat` means anything.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

from rewrite.core.graph import EXACT, Node
from rewrite.core.primitives import APPROXIMATE, FORMATS, READS_FLOAT, ROUNDING, UnknownPrimitive
from rewrite.lang.literals import as_float
from rewrite.solve import smt
from rewrite.solve.smt_text import number, sort

TRUE, FALSE = "true", "false"
_ON_EXPONENTS = {"ieee_mul": "(+ {} {})", "ieee_div": "(- {} {})", "ieee_sqrt": "(* 0.5 {})"}


class Real(NamedTuple):
    """`value` means something only if `nan` and `infinite` are false."""

    nan: str
    infinite: str
    minus: str  # the sign bit
    value: str


def both(*parts: str) -> str:
    kept = [part for part in parts if part != TRUE]
    return FALSE if FALSE in kept else f"(and {' '.join(kept)})" if kept[1:] else (*kept, TRUE)[0]


def either(*parts: str) -> str:
    kept = [part for part in parts if part != FALSE]
    return TRUE if TRUE in kept else f"(or {' '.join(kept)})" if kept[1:] else (*kept, FALSE)[0]


def no(part: str) -> str:
    return FALSE if part == TRUE else TRUE if part == FALSE else f"(not {part})"


def choose(condition: str, a: str, b: str) -> str:
    return (
        a
        if condition == TRUE or a == b
        else b
        if condition == FALSE
        else f"(ite {condition} {a} {b})"
    )


def real(value: Fraction | int) -> str:
    text = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {text})" if value < 0 else text


def constant(value: float) -> Real:
    flags = (math.isnan(value), math.isinf(value), math.copysign(1, value) < 0)
    nan, infinite, minus = (TRUE if flag else FALSE for flag in flags)
    return Real(nan, infinite, minus, real(Fraction(value) if math.isfinite(value) else 0))


def finite(x: Real) -> str:
    return both(no(x.nan), no(x.infinite))


def zero(x: Real) -> str:
    return both(finite(x), f"(= {x.value} 0.0)")


def below_zero(x: Real) -> str:
    return both(x.minus, no(zero(x)))


def less(a: Real, b: Real) -> str:
    with_infinity = choose(a.infinite, both(a.minus, no(both(b.infinite, b.minus))), no(b.minus))
    test = choose(either(a.infinite, b.infinite), with_infinity, f"(< {a.value} {b.value})")
    return both(no(a.nan), no(b.nan), test)


def equal(a: Real, b: Real) -> str:
    infinities = both(a.infinite, b.infinite, f"(= {a.minus} {b.minus})")
    test = choose(either(a.infinite, b.infinite), infinities, f"(= {a.value} {b.value})")
    return both(no(a.nan), no(b.nan), test)


def identical(a: Real, b: Real) -> str:
    return either(both(a.nan, b.nan), both(equal(a, b), f"(= {a.minus} {b.minus})"))


def absolute(x: Real) -> Real:
    return Real(x.nan, x.infinite, FALSE, f"(ite (< {x.value} 0.0) (- {x.value}) {x.value})")


class RealEncoder(smt.Encoder):
    def __init__(self, finite_inputs: Sequence[Node] = (), by_exponents: bool = False) -> None:
        """`by_exponents` knows roots and quotients only of powers, and keeps the query linear."""
        super().__init__()
        self.by_exponents = by_exponents
        self.logic = "ALL"
        self.finite_inputs = finite_inputs  # inputs that the goal requires to be finite
        self.reals: dict[Node, Real] = {}
        self.float_inputs: dict[Node, Real] = {}
        self._unknown: dict[object, list[tuple[list[Real], Real]]] = {}
        self._made: dict[tuple[object, ...], Real] = {}
        # Pairs (t, 2^t), from which the laws of exponents are written out.
        self._powers: list[tuple[str, str]] = []
        self._exponents: dict[Real, tuple[str, str]] = {}  # where a value is 2^t, and t
        self._steps: dict[Node, Real] = {}  # products, quotients and roots, before rounding
        self._before_rounding: dict[Node, Real] = {}

    def add(self, nodes: Sequence[Node]) -> None:
        """Bit-vectors are declared only when read, so that a query about reals stays one."""
        self._needed = {nodes[-1]}
        for node in reversed(nodes):
            if node in self._needed:
                floats = smt.compared_floats(node) if node.op == "ieq" else None
                if node.op != "to_float":
                    self._needed.update(floats or node.args)
        for node in nodes:
            if node not in self._needed:
                continue
            if node.is_float:
                self.reals[node] = Real(*map(self.bind, self._real(node)))
            else:
                self.names[node] = self.encode(node)

    def query(self, goal: Node) -> smt.Query:
        if self._powers:
            if self.by_exponents:
                self._follow_exponents()
            self._exponent_laws()
            if self._before_rounding:
                self._rounding_laws()
        return super().query(goal)

    @property
    def rounds_powers(self) -> bool:
        return bool(self._powers and self._before_rounding)

    def _nonlinear(self, constraint: str) -> None:
        if not self.by_exponents:
            self.constraints.append(constraint)

    def same(self, a: Node, b: Node) -> str:
        other = self.reals.get(b) or constant(as_float(b.value, b.bits))
        return identical(self.reals[a], other)

    def encode(self, node: Node) -> str:
        op = node.op
        if op == "to_bits":
            return self.fresh(sort(node.bits))
        if op == "ieq" and (floats := smt.compared_floats(node)):
            return self.bind(self.same(*floats))
        if op not in READS_FLOAT:
            return super().encode(node)
        a, b = self.reals[node.args[0]], self.reals[node.args[-1]]
        if op in ("ieee_to_int", "ieee_to_uint"):
            return self._truncated(node, a)
        tests = {
            "ieee_lt": less(a, b),
            "ieee_eq": equal(a, b),
            "ieee_le": both(no(a.nan), no(b.nan), no(less(b, a))),
            "ieee_is_nan": a.nan,
            "ieee_is_negative": both(no(a.nan), a.minus),
        }
        return self.bind(tests[op])

    def _any_value(self, is_finite: bool = False) -> Real:
        nan, infinite = (FALSE if is_finite else self.fresh("Bool") for _ in range(2))
        return self._signed(nan, infinite, self.fresh("Bool"), self.fresh("Real"))

    def _signed(self, nan: str, infinite: str, minus: str, value: str) -> Real:
        self.constraints.append(choose(minus, f"(<= {value} 0.0)", f"(>= {value} 0.0)"))
        return Real(nan, infinite, minus, value)

    def _real(self, node: Node) -> Real:
        op = node.op
        if op == "const":
            return constant(as_float(node.value, node.bits))
        if op == "to_float":
            value = self._any_value(node.args[0] in self.finite_inputs)
            if node.args[0].op == "input":
                self.float_inputs[node.args[0]] = value
            return value
        if op == "bcsel":
            return _select(self.names[node.args[0]], *(self.reals[arm] for arm in node.args[1:]))
        if op in ("ieee_from_int", "ieee_from_uint"):
            whole = self.bind(
                self._integer_value(
                    self.vector(node.args[0]), node.args[0].bits, op == "ieee_from_int"
                )
            )
            result = Real(FALSE, FALSE, f"(< {whole} 0)", f"(to_real {whole})")
            if node.args[0].bits <= FORMATS[node.bits].fraction:
                return result
        elif op not in READS_FLOAT:
            raise UnknownPrimitive(op)
        elif op in APPROXIMATE and node.detail != EXACT:
            floats = [self.reals[arg] for arg in node.args if arg.is_float]
            others = [arg for arg in node.args if not arg.is_float]
            return self._function((op, node.bits, node.detail, *others), floats)
        else:
            args = [self.reals[arg] for arg in node.args]
            key = (op, node.detail if op == "ieee_round" else op == "flush" and node.bits, *args)
            if key not in self._made:  # Over the reals, one operation at two sizes is the same.
                self._made[key] = Real(*map(self.bind, self._operation(node, *args)))
                if op in _ON_EXPONENTS:
                    self._steps[node] = self._made[key]
            result = self._made[key]
        if op not in ROUNDING or node.detail == EXACT:
            return result
        if op == "ieee_convert" and node.args[0].bits < node.bits and not _unrounded(node.args[0]):
            return result
        self._before_rounding[node] = Real(*map(self.bind, result))
        return self._rounded(node, self._before_rounding[node])

    @staticmethod
    def _integer_value(vector: str, bits: int, signed: bool) -> str:
        whole = f"(bv2nat {vector})"
        if not signed:
            return whole
        return f"(ite (bvslt {vector} {number(0, bits)}) (- {whole} {1 << bits}) {whole})"

    def _truncated(self, node: Node, x: Real) -> str:
        bits, signed = node.bits, node.op == "ieee_to_int"
        whole = self.bind(f"(ite (< {x.value} 0.0) (- (to_int (- {x.value}))) (to_int {x.value}))")
        low, high = (f"(- {1 << bits - 1})", 1 << bits - 1) if signed else ("0", 1 << bits)
        fits = both(finite(x), f"(<= {low} {whole})", f"(< {whole} {high})")
        return self.from_vector(f"((_ int2bv {bits}) (ite {fits} {whole} 0))", bits)

    def _function(self, key: object, args: list[Real]) -> Real:
        result = self._any_value()
        for others, other in self._unknown.setdefault(key, []):
            same_args = both(*map(identical, args, others))
            self.constraints.append(either(no(same_args), identical(result, other)))
        self._unknown[key].append((args, result))
        return result

    def _rounded(self, node: Node, x: Real) -> Real:
        if node.detail in ("ru", "rd"):  # Toward minus infinity, x - x is -0.
            return self._any_value()
        result = self._signed(x.nan, self.fresh("Bool"), x.minus, self.fresh("Real"))
        self.constraints.append(either(no(x.infinite), result.infinite))
        self.constraints.append(either(no(zero(x)), zero(result)))
        key, size, rounded = (node.bits, node.detail), absolute(x), absolute(result)
        # A float rounds to itself.
        floats = [
            absolute(v)
            for n, v in self.reals.items()
            if n.op in ("to_float", "const") and n.bits <= node.bits
        ]
        for (other_size,), other in [
            *self._unknown.setdefault(key, []),
            *(([v], v) for v in floats),
        ]:
            self.constraints.append(either(no(less(rounded, other)), less(size, other_size)))
            self.constraints.append(either(no(less(other, rounded)), less(other_size, size)))
        self._unknown[key].append(([size], rounded))
        return result

    def _operation(self, node: Node, a: Real, *rest: Real) -> Real:
        b = rest[0] if rest else a
        match node.op:
            case "ieee_add":
                return self._add(a, b)
            case "ieee_mul":
                return _multiply(a, b)
            case "ieee_fma":
                return self._add(Real(*map(self.bind, _multiply(a, b))), rest[1])
            case "ieee_div":
                return self._divide(a, b)
            case "ieee_sqrt":
                root = self.fresh("Real")
                self.constraints.append(f"(>= {root} 0.0)")
                self.constraints.append(
                    f"(or (< {a.value} 0.0) (= (= {root} 0.0) (= {a.value} 0.0)))"
                )
                self._nonlinear(f"(or (< {a.value} 0.0) (= (* {root} {root}) {a.value}))")
                return Real(either(a.nan, below_zero(a)), a.infinite, a.minus, root)
            case "ieee_neg":
                return Real(a.nan, a.infinite, no(a.minus), f"(- {a.value})")
            case "ieee_abs":
                return absolute(a)
            case "ieee_convert":
                return a
            case "flush":
                least = _least(node.bits)
                return a._replace(value=f"(ite (< {absolute(a).value} {least}) 0.0 {a.value})")
            case "ieee_round":
                return a._replace(value=_integral(a.value, str(node.detail)))
            case "ieee_min" | "ieee_max":
                first, second = (a, b) if node.op == "ieee_min" else (b, a)
                before = either(less(first, second), both(equal(a, b), first.minus))
                return _select(self.bind(either(b.nan, before)), a, b)
            case "ieee_exp2":
                return self._exp2(a)
            case "ieee_log2":
                return self._log2(a)
            case "ieee_pow":
                return self._power(a, b)
            case "ieee_sin" | "ieee_cos" | "ieee_sin_turns" | "ieee_cos_turns":
                return self._wave(node.op, a)
            case "ieee_tan":
                return self._divide(self._wave("ieee_sin", a), self._wave("ieee_cos", a))
            case "ieee_exp":
                return self._exp2(a._replace(value=self.bind(f"(* {self._log2_e} {a.value})")))
            case "ieee_log":
                binary, natural = self._log2(a), self.fresh("Real")
                self.constraints.append(f"(= (* {self._log2_e} {natural}) {binary.value})")
                return binary._replace(value=natural)
            case "ieee_sinh" | "ieee_cosh" | "ieee_tanh":
                return self._hyperbolic(node.op, a)
            case "ieee_asin" | "ieee_acos" | "ieee_atan" | "ieee_atan2":
                return self._angle(node.op, a, *rest)
        raise UnknownPrimitive(node.op)

    def _add(self, a: Real, b: Real) -> Real:
        total = self.bind(f"(+ {a.value} {b.value})")
        nan = either(a.nan, b.nan, both(a.infinite, b.infinite, f"(xor {a.minus} {b.minus})"))
        minus = either(f"(< {total} 0.0)", both(a.minus, b.minus))
        minus = choose(a.infinite, a.minus, choose(b.infinite, b.minus, minus))
        return Real(nan, either(a.infinite, b.infinite), minus, total)

    def _divide(self, a: Real, b: Real) -> Real:
        inverse = self.fresh("Real")
        inverts = either(b.nan, f"(= (* {inverse} {b.value}) 1.0)")
        unused = either(b.infinite, zero(b))
        self.constraints.append(either(no(unused), f"(= {inverse} 0.0)"))
        self._nonlinear(either(unused, inverts))
        return _multiply(a, Real(b.nan, self.bind(zero(b)), b.minus, inverse))

    @cached_property
    def _log2_e(self) -> str:
        """It is irrational, so the solver gets only bounds."""
        value = self.fresh("Real")
        self.constraints.append(f"(< 1.442695 {value} 1.442696)")
        return value

    def _exp2(self, x: Real) -> Real:
        power = self.fresh("Real")
        self._powers.append((x.value, power))
        value = choose(x.infinite, "0.0", power)
        result = Real(*map(self.bind, (x.nan, both(x.infinite, no(x.minus)), FALSE, value)))
        self._exponents[result] = finite(x), x.value
        return result

    def _log2(self, x: Real) -> Real:
        log = self.fresh("Real")
        self._powers.append((log, self.bind(f"(ite (> {x.value} 0.0) {x.value} 1.0)")))
        self._exponents.setdefault(x, (both(finite(x), f"(> {x.value} 0.0)"), log))
        minus = both(no(x.infinite), f"(< {x.value} 1.0)")
        return Real(either(x.nan, below_zero(x)), either(x.infinite, zero(x)), minus, log)

    def _power(self, a: Real, b: Real) -> Real:
        """As C's `pow`: a negative base has a power only if the exponent is whole."""
        size = Real(*map(self.bind, absolute(a)))
        exponent = Real(*map(self.bind, _multiply(Real(*map(self.bind, self._log2(size))), b)))
        power = self._exp2(exponent)
        whole = f"(= {b.value} {_integral(b.value, 'rd')})"
        half = f"(* 0.5 {b.value})"
        odd = both(finite(b), whole, f"(not (= {half} {_integral(half, 'rd')}))")
        minus = self.bind(both(a.minus, odd))
        nan = either(power.nan, both(finite(a), below_zero(a), finite(b), no(whole)))
        result = Real(nan, power.infinite, minus, choose(minus, f"(- {power.value})", power.value))
        one = constant(1.0)
        is_one = either(zero(b), equal(a, one), both(equal(size, one), no(b.nan), b.infinite))
        return _select(self.bind(is_one), one, result)

    def _wave(self, op: str, x: Real) -> Real:
        """Sine or cosine, as an uninterpreted function into [-1, 1]."""
        result = self._function((op, EXACT), [x])
        self.constraints.append(f"(= {result.nan} {no(finite(x))})")
        self.constraints.append(both(no(result.infinite), f"(<= (- 1.0) {result.value} 1.0)"))
        return result

    def _hyperbolic(self, op: str, x: Real) -> Real:
        up, down = self.fresh("Real"), self.fresh("Real")  # e^x and e^-x
        self._powers.append((self.bind(f"(* {self._log2_e} {x.value})"), up))
        self.constraints.append(f"(= (* {up} {down}) 1.0)")
        if op == "ieee_sinh":
            return x._replace(value=f"(* 0.5 (- {up} {down}))")
        if op == "ieee_cosh":
            return Real(x.nan, x.infinite, FALSE, f"(* 0.5 (+ {up} {down}))")
        ratio = self.fresh("Real")
        self.constraints.append(f"(= (* {ratio} (+ {up} {down})) (- {up} {down}))")
        limit = choose(x.minus, "(- 1.0)", "1.0")
        return Real(x.nan, FALSE, x.minus, choose(x.infinite, limit, ratio))

    def _angle(self, op: str, a: Real, *rest: Real) -> Real:
        """An uninterpreted function with the right domain, sign and range."""
        result = self._function((op, EXACT), [a, *rest])
        nan = either(a.nan, *(x.nan for x in rest))
        if op in ("ieee_asin", "ieee_acos"):
            nan = either(nan, less(constant(1.0), absolute(a)))
        minus = FALSE if op == "ieee_acos" else a.minus
        most = "1.570797" if op in ("ieee_asin", "ieee_atan") else "3.141593"
        self.constraints += [
            f"(= {result.nan} {nan})",
            no(result.infinite),
            either(nan, f"(= {result.minus} {minus})"),
            f"(< (- {most}) {result.value} {most})",
        ]
        return result

    def _follow_exponents(self) -> None:
        """A product, quotient or root of powers of 2 is one too."""
        for node, result in self._steps.items():
            known = [each for arg in node.args if (each := self._exponent(arg))]
            if len(known) == len(node.args):
                where, exponents = zip(*known, strict=True)
                exponent, power = _ON_EXPONENTS[node.op].format(*exponents), self.fresh("Real")
                self._exponents[result] = both(*where), exponent
                self._powers.append((exponent, power))
                self.constraints.append(f"(=> {both(*where)} (= {result.value} {power}))")

    def _exponent(self, node: Node) -> tuple[str, str] | None:
        if node.op != "const":
            return self._exponents.get(self.reals[node])
        fraction, exponent = math.frexp(as_float(node.value, node.bits))
        return (TRUE, real(exponent - 1)) if fraction == 0.5 else None

    def _exponent_laws(self) -> None:
        pairs = [*self._powers[:6], ("0.0", "1.0"), ("1.0", "2.0")]
        self.constraints += [f"(> {power} 0.0)" for _, power in self._powers]
        for (s, x), (t, y) in combinations(pairs, 2):
            self.constraints += [f"(= (< {s} {t}) (< {x} {y}))", f"(= (= {s} {t}) (= {x} {y}))"]
        for (s, x), (t, y) in combinations_with_replacement(pairs, 2):
            for u, z in pairs:
                if "0.0" not in (s, t) and u not in (s, t):
                    self._nonlinear(f"(= (= (+ {s} {t}) {u}) (= (* {x} {y}) {z}))")

    def _rounding_laws(self) -> None:
        """Laws of exponents survive a scaling by 2^k, which rounds only at the ends of the range.

        There the power is 0, 1 or infinite, and a logarithm never gets there.
        """
        say, sizes = self.constraints.append, set()
        for node, x in self._before_rounding.items():
            if node.detail in ("rne", "rtz"):
                sizes.add(node.bits)
                self._at_the_ends(node, x)
                if node.op == "ieee_mul" and node.args[1].op == "const":
                    self._scaling(node, x)
        for node, x in self.float_inputs.items():
            unit, size = Fraction(1, 2 << FORMATS[node.bits].fraction), absolute(x).value
            tiniest = real(Fraction(as_float(1, node.bits)))
            say(f"(or (= {size} 0.0) (<= {tiniest} {size} {real(_largest(node.bits))}))")
            say(f"(or (= {size} 1.0) (not (< {real(1 - unit)} {size} {real(1 + 2 * unit)})))")
        for t, power in self._powers:
            # Between its tangent at 0 and its chords to -1 and 1.
            say(f"(>= {power} (+ 1.0 (ite (< {t} 0.0) {t} (* 0.5 {t}))))")
            say(f"(=> (<= (- 1.0) {t} 1.0) (<= {power} (+ 1.0 (ite (< {t} 0.0) (* 0.5 {t}) {t}))))")
            for bits in sorted(sizes):
                far = 2 * (FORMATS[bits].bias + FORMATS[bits].fraction)  # even for its root
                say(f"(= (< {t} {real(far)}) (< {power} {real(1 << far)}))")
                say(f"(= (< {t} {real(-far)}) (< {power} {real(Fraction(1, 1 << far))}))")

    def _at_the_ends(self, node: Node, x: Real) -> None:
        format_, result, size = FORMATS[node.bits], self.reals[node], absolute(x).value
        unit, largest = Fraction(1, 2 << format_.fraction), _largest(node.bits)
        least, rounded = _least(node.bits), absolute(result).value
        laws = [
            (f"(<= {size} {real(largest)})", no(result.infinite)),
            (
                f"(>= {size} {real(largest)})",
                either(result.infinite, f"(= {rounded} {real(largest)})"),
            ),
            (f"(<= {size} {least})", f"(<= {rounded} {least})"),
            (f"(<= {size} {real(2 * unit / 2**format_.bias)})", zero(result)),
        ]
        if node.detail == "rne":
            laws += [
                (f"(>= {size} {real(2 << format_.bias)})", result.infinite),
                (
                    f"(<= {real(1 - unit / 2)} {size} {real(1 + unit)})",
                    f"(= {rounded} 1.0)",
                ),
            ]
        self.constraints += [f"(=> {both(finite(x), where)} {law})" for where, law in laws]

    def _scaling(self, node: Node, product: Real) -> None:
        """Among normal numbers, a scaling by 2^k is exact and commutes with rounding."""
        operand, factor = node.args[0], as_float(node.args[1].value, node.bits)
        if abs(math.frexp(factor)[0]) != 0.5 or _unrounded(operand):
            return
        least = _least(node.bits)
        largest = real(_largest(node.bits))
        fits = both(finite(product), f"(<= {least} {absolute(product).value} {largest})")
        is_exact = identical(self.reals[node], product)
        self.constraints.append(f"(=> {fits} {is_exact})")
        if (x := self._before_rounding.get(operand)) and operand.detail == node.detail:
            scaled = Real(*map(self.bind, _multiply(x, constant(factor))))
            normal = (f"(<= {least} {absolute(each).value} {largest})" for each in (x, scaled))
            same = both(identical(self._rounded(node, scaled), product), is_exact)
            self.constraints.append(f"(=> {both(finite(x), *normal)} {same})")


def _least(bits: int) -> str:
    """The least normal number."""
    return real(Fraction(2) ** (1 - FORMATS[bits].bias))


def _largest(bits: int) -> Fraction:
    return Fraction(as_float(FORMATS[bits].infinity - 1, bits))


def _unrounded(node: Node) -> bool:
    if node.op in ROUNDING or node.op in APPROXIMATE:
        return node.detail == EXACT
    return any(_unrounded(arg) for arg in node.args if arg.is_float)


def _select(condition: str, a: Real, b: Real) -> Real:
    return Real(*(choose(condition, x, y) for x, y in zip(a, b, strict=True)))


def _multiply(a: Real, b: Real) -> Real:
    nan = either(a.nan, b.nan, both(a.infinite, zero(b)), both(zero(a), b.infinite))
    minus = f"(xor {a.minus} {b.minus})"
    return Real(nan, either(a.infinite, b.infinite), minus, f"(* {a.value} {b.value})")


def _integral(x: str, way: str) -> str:
    down, up = f"(to_real (to_int {x}))", f"(- (to_real (to_int (- {x}))))"
    if way == "rne":
        nearest = f"(to_int (+ {x} 0.5))"
        tie_to_odd = f"(and (= (to_real {nearest}) (+ {x} 0.5)) (= (mod {nearest} 2) 1))"
        return f"(to_real (ite {tie_to_odd} (- {nearest} 1) {nearest}))"
    return down if way == "rd" else up if way == "ru" else f"(ite (< {x} 0.0) {up} {down})"
