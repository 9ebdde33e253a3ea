"""Seeded random graphs of primitives, built the same way in any kind of graph."""

import random

from rewrite.core.primitives import FORMATS
from rewrite.solve.samples import simple_values

INTEGER = [
    "iadd",
    "isub",
    "imul",
    "iand",
    "ior",
    "ixor",
    "udiv",
    "umod",
    "idiv",
    "irem",
    "umul_high",
    "imul_high",
]
DIRECTIONS = ("rne", "rne", "rne", "rtz", "ru", "rd")


ODD_SIZES = (2, 3, 4, 5, 7, 12, 24, 31, 33, 48, 63, 65, 100, 127, 128)


def build(graph, seed, depth=4, exact=False, only=None, odd=False):
    """`only` limits it to one family of primitives, which makes their rewrites meet more often.

    With `odd`, integers have sizes that no GPU has.
    """
    return _Builder(graph, random.Random(seed), exact, only, odd).root(depth)


class _Builder:
    def __init__(self, graph, rng, exact, only, odd):
        self.graph, self.rng, self.exact = graph, rng, exact
        self.only = only or rng.choice(["int", "all"] if odd else ["int", "float", "order", "all"])
        self.sizes = rng.sample([16, 32, 64] + [8] * (self.only == "int"), 2)
        self.float_sizes = self.sizes
        if odd:
            self.float_sizes = rng.sample(sorted(FORMATS), 2)
            self.sizes = [rng.choice(ODD_SIZES), rng.choice([*ODD_SIZES, *self.float_sizes])]
        self.made = {}

    def root(self, depth):
        kinds = {"int": [self.bits], "float": [self.float], "order": [self.float]}
        make = self.rng.choice([*kinds.get(self.only, [self.bits, self.float]), None])
        sizes = self.float_sizes if make == self.float else self.sizes
        return make(sizes[0], depth) if make else self.test(depth)

    def _remembered(self, key, make):
        earlier = self.made.setdefault(key, [])
        if earlier and self.rng.random() < 0.25:
            return self.rng.choice(earlier)
        earlier.append(node := make())
        return node

    def _leaf(self, size, is_float):
        rng = self.rng
        if rng.random() < 0.35:
            values = simple_values(size, is_float)
            signs = [1 << size - 1, (1 << size - 1) - 1, size // 2, -4]
            value = rng.choice(rng.choice([values, values[:5], values if is_float else signs]))
            return self.graph.const(value, size, is_float)
        node = self.graph.input(f"{rng.choice('abc')}{size}", size)
        return self.graph.to_float(node) if is_float else node

    def test(self, depth):
        rng, apply, size = self.rng, self.graph.apply, self.rng.choice(self.sizes)
        if depth <= 0:
            return self.graph.input(rng.choice("pq"), 1)
        kind = rng.choice({"int": "il", "all": "iffl"}.get(self.only, "fffl"))
        if kind == "l":
            op = rng.choice(["iand", "ior", "ixor", "ieq", "inot", "bcsel"])
            return apply(
                op, 1, *[self.test(depth - 1) for _ in range({"inot": 1, "bcsel": 3}.get(op, 2))]
            )
        if kind == "i":
            return apply(
                rng.choice(["ieq", "ult", "ilt"]), 1, *[self.bits(size, depth - 1) for _ in "ab"]
            )
        size = size if size in FORMATS else self.float_sizes[0]
        op = rng.choice(["ieee_lt", "ieee_le", "ieee_eq", "ieee_is_nan", "ieee_is_negative"])
        return apply(op, 1, *[self.float(size, depth - 1) for _ in range(1 if "is_" in op else 2)])

    def bits(self, size, depth):
        return self._remembered(("bits", size), lambda: self._bits(size, depth - 1))

    def float(self, size, depth):
        return self._remembered(("float", size), lambda: self._float(size, depth - 1))

    def _bits(self, size, depth):
        rng, apply, other = self.rng, self.graph.apply, self.rng.choice(self.sizes)
        if depth < 0 or rng.random() < 0.1:
            return self._leaf(size, False)
        floats = self.only != "int"
        kind = rng.choice("aaaassrrcbnuk" + "fft" * floats)
        if kind == "a":
            op = rng.choice(INTEGER if rng.random() < 0.4 else INTEGER[:6])
            if rng.random() < 0.3:  # Many rewrites need an operand that occurs twice.
                shared, inner = self.bits(size, depth - 1), rng.choice(INTEGER)
                first = apply(inner, size, self.bits(size, depth - 1), shared)
                return apply(rng.choice(INTEGER), size, first, shared)
            return apply(op, size, self.bits(size, depth), self.bits(size, depth))
        if kind == "s":
            op = rng.choice(["ishl", "ishr", "ushr"])
            return apply(op, size, self.bits(size, depth), self.bits(32, rng.choice([0, 0, depth])))
        if kind == "r":
            source = self.test(depth) if rng.random() < 0.2 else self.bits(other, depth)
            return apply(rng.choice(["u2u", "i2i"]), size, source)
        if kind == "c" and size != 8 and size % 2 == 0:
            return apply("concat", size, self.bits(size // 2, depth), self.bits(size // 2, depth))
        if kind == "b":
            return apply(
                "bcsel", size, self.test(depth), self.bits(size, depth), self.bits(size, depth)
            )
        if kind == "k" and size == 32:
            return apply(
                rng.choice(["bit_count", "ufind_msb", "find_lsb"]), 32, self.bits(other, depth)
            )
        if kind == "f" and size in FORMATS:
            return self.graph.to_bits(self.float(size, depth))
        if kind in "ft":
            other = other if other in FORMATS else self.float_sizes[1]
            return apply(
                rng.choice(["ieee_to_int", "ieee_to_uint"]), size, self.float(other, depth)
            )
        return apply(rng.choice(["inot", "inot", "bitfield_reverse"]), size, self.bits(size, depth))

    def _float(self, size, depth):
        rng, apply, other = self.rng, self.graph.apply, self.rng.choice(self.sizes)
        if depth < 0 or rng.random() < 0.1:
            return self._leaf(size, True)
        integer_size, other = other, other if other in FORMATS else self.float_sizes[1]
        way = "exact" if self.exact and rng.random() < 0.6 else rng.choice(DIRECTIONS)
        kind = rng.choice(
            "uuumb" + "aaaaccri" * (self.only != "order") + "xx" * (self.only == "all")
        )
        if kind == "u":
            return apply(
                rng.choice(["ieee_neg", "ieee_abs", "flush"]), size, self.float(size, depth)
            )
        if kind == "m":
            return apply(
                rng.choice(["ieee_min", "ieee_max"]), size, *[self.float(size, depth) for _ in "ab"]
            )
        if kind == "b":
            return apply("bcsel", size, self.test(depth), *[self.float(size, depth) for _ in "ab"])
        if kind == "a":
            op, count = rng.choice(
                [
                    ("add", 2),
                    ("add", 2),
                    ("mul", 2),
                    ("mul", 2),
                    ("div", 2),
                    ("fma", 3),
                    ("sqrt", 1),
                ]
            )
            return apply(
                f"ieee_{op}", size, *[self.float(size, depth) for _ in range(count)], detail=way
            )
        if kind == "c" and other > size and rng.random() < 0.5:
            wide = [apply("ieee_convert", other, self.float(size, 0), detail="rne") for _ in "ab"]
            op = rng.choice(["ieee_add", "ieee_mul", "ieee_div"])
            return apply("ieee_convert", size, apply(op, other, *wide, detail=way), detail=way)
        if kind == "c":
            return apply("ieee_convert", size, self.float(other, depth), detail=way)
        if kind == "r":
            return apply("ieee_round", size, self.float(size, depth), detail=rng.choice(DIRECTIONS))
        if kind == "i":
            return apply(
                rng.choice(["ieee_from_int", "ieee_from_uint"]),
                size,
                self.bits(integer_size, depth),
                detail=way,
            )
        return self.graph.to_float(self.bits(size, depth))
