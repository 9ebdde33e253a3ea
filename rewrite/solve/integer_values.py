"""A graph's nodes as integer polynomials.

A node's `residue` is equal to it modulo 2^bits, so sums and products need no wrapping. Only what
reads it as a number reduces it, and not even then if its bounds show that it fits.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from rewrite.core.graph import Node
from rewrite.solve.integer_ring import Poly, Ring

_LOGIC = {"iand": "and", "ior": "or"}
_MOST_RUNS = 4  # of ones in a mask


class Values:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.ring = Ring()
        ops = {node.op for node in nodes}
        # An input is the number that the products read, which keeps those to one monomial.
        is_signed = bool(ops & {"imul_high", "idiv", "irem"}) and "umul_high" not in ops
        extended = {n.args[0] for n in nodes if n.op == "u2u" and n.bits > n.args[0].bits}
        self.inputs: dict[Node, Poly] = {}
        self._residues: dict[Node, Poly] = {}
        for node in nodes:
            if node.op == "input":
                has_sign = is_signed and node.bits > 1 and node not in extended
                low = -(has_sign << node.bits - 1)
                self.inputs[node] = self.ring.unknown(low, low + (1 << node.bits) - 1)

    def assume(self, conditions: Sequence[Node]) -> None:
        """Each is read in the light of those before it."""
        for condition in conditions:
            self.ring.assume(self.unsigned(condition), 1)
            self._residues.clear()
            self.residue(condition)  # Now that a test's answer is known, it bounds the operands.
            self._residues.clear()

    def unsigned(self, node: Node) -> Poly:
        return self.ring.remainder(self.residue(node), 1 << node.bits)

    def signed(self, node: Node) -> Poly:
        x, half = self.residue(node), 1 << node.bits - 1
        if -half <= x.bounds[0] and x.bounds[1] < half:
            return x
        return (self.unsigned(node) - self._sign(node) * (2 * half)).within(-half, half - 1)

    def _sign(self, node: Node) -> Poly:
        return self.ring.floor(self.unsigned(node), 1 << node.bits - 1)

    def residue(self, node: Node) -> Poly:
        if node not in self._residues:
            found = None if node.is_float else self._arithmetic(node, *node.args)
            x = self._residues[node] = found or self._unknown(node)
            if x.bounds[0] >= 0 and x.bounds[1] < 1 << node.bits:
                self.unsigned(node)  # Notes that it does not wrap, which its terms may not show.
        return self._residues[node]

    def _unknown(self, node: Node) -> Poly:
        if node.op == "const":
            return self.ring.constant(node.value)
        function = node.op, node.bits, node.detail, *(arg.bits for arg in node.args)
        return self.ring.call(function, [*map(self.unsigned, node.args)], 0, (1 << node.bits) - 1)

    def _arithmetic(self, node: Node, *args: Node) -> Poly | None:
        ring, op, size = self.ring, node.op, 1 << node.bits
        residue, unsigned, signed = self.residue, self.unsigned, self.signed
        if op == "const":
            return ring.constant(node.value - size * (2 * node.value > size))
        if op == "input":
            return ring.current(self.inputs[node])
        a, b = args[0], args[-1]
        match op:
            case "iadd":
                return residue(a) + residue(b)
            case "isub":
                return residue(a) - residue(b)
            case "imul":
                return residue(a) * residue(b)
            case "inot":
                return -1 - residue(a)
            case "umul_high":
                return ring.floor(unsigned(a) * unsigned(b), size)
            case "imul_high":
                return ring.floor(signed(a) * signed(b), size)
            case "udiv":
                return ring.quotient(unsigned(a), unsigned(b))
            case "umod":
                return self._modulo(unsigned(a), unsigned(b))
            case "idiv":
                size_of = ring.quotient(self._magnitude(a), self._magnitude(b))
                result = self._negated_if(self._sign(a), self._negated_if(self._sign(b), size_of))
                overflows = ring.floor(result + size // 2, size)
                return (result - overflows * (size // 2)).within(-size // 2, size // 2 - 1)
            case "irem":
                return self._negated_if(self._sign(a), self._magnitude(node))
            case "ishl" if node.bits > 1:
                return residue(a) * self._power(b, node.bits)
            case "ushr" | "ishr" if node.bits > 1:
                x = unsigned(a) if op == "ushr" else signed(a)
                return ring.quotient(x, self._power(b, node.bits))
            case "u2u" | "i2i":
                return (residue if node.bits <= a.bits else unsigned if op == "u2u" else signed)(a)
            case "concat":
                return unsigned(a) + residue(b) * (1 << a.bits)
            case "ult" | "ilt":
                read = unsigned if op == "ult" else signed
                return ring.floor(read(a) - read(b), 1 << a.bits) * -1
            case "ieq":
                return self._equal(a, b)
            case "ufind_msb":
                x = unsigned(a)
                index = ring.call(op, [x], *(each.bit_length() - 1 for each in x.bounds))
                ring.facts += [f"(= (>= {index} {n}) (>= {x} {1 << n}))" for n in range(a.bits)]
                return index
            case "bcsel":
                condition = unsigned(a)
                if not condition.terms:
                    return residue(args[1] if condition.offset else b)
                return self._select(condition, residue(args[1]), residue(b))
            case "iand" | "ior" if node.bits == 1:
                x, y = sorted((unsigned(a), unsigned(b)), key=lambda each: bool(each.terms))
                if not x.terms:
                    return y if x.offset == (op == "iand") else x
                return ring.bit(f"({_LOGIC[op]} {ring.truth(x)} {ring.truth(y)})")
            case "iand":
                return self._common_bits(a, b)
            case "ior" | "ixor":
                common = self._common_bits(a, b) * (1 if op == "ior" else 2)
                return (unsigned(a) + unsigned(b) - common).within(0, size - 1)
        return None

    def _equal(self, a: Node, b: Node) -> Poly:
        ring, size = self.ring, 1 << a.bits
        difference = self.residue(a) - self.residue(b)
        low, high = difference.bounds
        fits = -size < low and high < size
        return ring.is_zero(difference if fits else ring.remainder(difference, size))

    def _select(self, condition: Poly, x: Poly, y: Poly) -> Poly:
        ends = (*x.bounds, *y.bounds)
        return (y + condition * (x - y)).within(min(ends), max(ends))

    def _negated_if(self, condition: Poly, x: Poly) -> Poly:
        return self._select(condition, x * -1, x)

    def _magnitude(self, node: Node) -> Poly:
        if node.op == "irem":
            return self._modulo(*map(self._magnitude, node.args))
        return self._negated_if(self._sign(node), self.signed(node)).within(0, 1 << node.bits - 1)

    def _modulo(self, x: Poly, y: Poly) -> Poly:
        ring = self.ring
        rest = self._select(ring.is_zero(y), ring.constant(0), x - ring.quotient(x, y) * y)
        return rest.within(0, min(x.bounds[1], max(y.bounds[1] - 1, 0)))

    def _power(self, count: Node, bits: int) -> Poly:
        ring = self.ring
        exponent = ring.remainder(self.unsigned(count), bits)
        low, high = exponent.bounds
        if low == high:
            return ring.constant(1 << low)
        power = ring.call("power", [exponent], 1 << low, 1 << high)
        ring.facts += [f"(= (<= {exponent} {n}) (<= {power} {1 << n}))" for n in range(low, high)]
        ring.facts += [f"(= (> {exponent} {n}) (>= {power} {2 << n}))" for n in range(low, high)]
        return power

    def _common_bits(self, a: Node, b: Node) -> Poly:
        ring, size = self.ring, 1 << a.bits
        x, y = self.unsigned(a), self.unsigned(b)
        if not _possible_bits(x) & _possible_bits(y):
            return ring.constant(0)
        for value, mask in ((x, y), (y, x)):
            runs = [run.span() for run in re.finditer("1+", f"{mask.offset:b}"[::-1])]
            if not mask.terms and len(runs) <= _MOST_RUNS:
                fields = (
                    ring.remainder(ring.floor(value, 1 << start), 1 << end - start) * (1 << start)
                    for start, end in runs
                )
                return sum(fields, ring.constant(0))
            if mask.bounds[1] <= 1:
                return mask * ring.remainder(value, 2)
        for value, other in ((x, b), (y, a)):
            low, high = self.residue(other).bounds
            if (low, high) == (-1, 0):  # no bits or all
                return self.residue(other) * -1 * value
        half = size // 2
        x, y = sorted((ring.remainder(each, half) for each in (x, y)), key=str)
        below = ring.call("and", (x, y), 0, half - 1).within(0, min(x.bounds[1], y.bounds[1]))
        ring.facts.append(f"(and (<= {below} {x}) (<= {below} {y}) (< {x + y - below} {half}))")
        return below + self._sign(a) * self._sign(b) * half


def _possible_bits(x: Poly) -> int:
    """A mask of the bits that x, which is not negative, may have set."""
    if not x.terms:
        return x.offset
    lowest = min(c & -c for _, c in x.items() if c)
    return (1 << x.bounds[1].bit_length()) - 1 & -lowest
