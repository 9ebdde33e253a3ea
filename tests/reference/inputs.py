"""Values to try: all of them where there are few, and otherwise special and ordinary ones."""

import itertools
import math

from tests.reference import floats


def _floats(size):
    def bits(numbers):
        return [floats.encode(floats.number(x, zero=x), size) for x in numbers]

    sign, infinity, normal = floats.sign_bit(size), floats.infinity(size), 1 << size * 13 // 16 - 3
    corners = bits([math.nan, 0.0, -0.0, 1.0, -1.0, math.inf, -math.inf])
    edges = [1, sign | 1, normal - 1, normal, infinity - 1, sign | infinity - 1, (1 << size) - 1]
    ordinary = bits([2.0, 0.5, -0.75, 3.0, -2.5, 1 / 3, 0.1, 1.001, 17.3, 127.5, -300.0, 2050.0])
    return corners + edges + ordinary


SPECIAL = {
    1: [0, 1],
    8: [0, 1, 0xFF, 0x80, 0x7F, 2, 3, 4, 7, 8, 15, 16, 0x40, 0x55, 0x81, 0xF0, 0xFE],
    16: [*_floats(16), 2, 0xFF, 0x0801],
    32: [*_floats(32), 2, 4, 7, 8, 15, 16, 32, 0x0801, 0x3C003C00, 0x80008000, 0x7E003C00],
}
CORNERS = 7  # the first so many of each list are tried more often


def points(sizes, literals, count, rng):
    """`count` tuples with one value of each size, or all that there are.

    `literals` has pairs of bits and size, which are tried too, with their neighbours.
    """
    if 1 << sum(sizes) <= count:
        return list(itertools.product(*(range(1 << size) for size in sizes)))

    def domain(size):
        near = [(bits + d) % (1 << n) for bits, n in literals if n == size for d in (0, 1, -1)]
        return list(dict.fromkeys(SPECIAL[size] + near))

    def draw(size, values):
        luck = rng.random()
        if size == 32 and luck < 0.2:
            return draw(16, SPECIAL[16]) << 16 | draw(16, SPECIAL[16])
        if luck > 0.8:
            return rng.getrandbits(size)
        return rng.choice(values[:CORNERS] if luck > 0.55 else values)

    domains = [domain(size) for size in sizes]
    found = list(itertools.product(*domains)) if math.prod(map(len, domains)) <= count else []
    found += [tuple(map(draw, sizes, domains)) for _ in range(count - len(found))]
    return list(dict.fromkeys(found))
