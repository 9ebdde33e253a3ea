"""Size inference: classes of terms that must have the same number of bits."""

from __future__ import annotations

from itertools import groupby

from rewrite.lang.terms import ALL_SIZES, ANY_SIZE


def sizes_text(sizes: frozenset[int]) -> str:
    words: list[str] = []
    for _, run in groupby(enumerate(sorted(sizes)), lambda pair: pair[1] - pair[0]):
        first, *rest = (str(size) for _, size in run)
        words += [f"{first} to {rest[-1]}"] if len(rest) > 1 else [first, *rest]
    *most, last = words
    return (f"{', '.join(most)} or {last}" if most else last) + (" bit" if last == "1" else " bits")


class SizeClasses:
    """Union-find. Each class has the sizes that are possible, and those that are usual.

    A class with a free size takes only the usual ones: `iadd` works on one bit if a rule says
    `@1`, but not unasked.
    """

    def __init__(self, universe: frozenset[int] = ALL_SIZES) -> None:
        self.universe = universe
        self._parent: list[int] = []
        self._possible: list[frozenset[int]] = []
        self._usual: list[frozenset[int]] = []

    def __len__(self) -> int:
        return len(self._parent)

    def new(self, possible: frozenset[int] = ANY_SIZE, usual: frozenset[int] = ANY_SIZE) -> int:
        self._parent.append(len(self._parent))
        self._possible.append(self.universe if possible is ANY_SIZE else possible)
        self._usual.append(usual)
        return len(self._parent) - 1

    def find(self, size: int) -> int:
        parent = self._parent
        while parent[size] != size:
            parent[size] = parent[parent[size]]
            size = parent[size]
        return size

    def possible(self, size: int) -> frozenset[int]:
        return self._possible[self.find(size)]

    def free(self, size: int) -> frozenset[int]:
        root = self.find(size)
        return self._possible[root] & self._usual[root] or self._possible[root]

    def limit(self, size: int, possible: frozenset[int], usual: frozenset[int] = ANY_SIZE) -> bool:
        """False, with nothing changed, if no size would be left."""
        root = self.find(size)
        left = self._possible[root] & possible
        if left:
            self._possible[root] = left
            self._usual[root] &= usual
        return bool(left)

    def join(self, a: int, b: int) -> bool:
        a, b = self.find(a), self.find(b)
        if a != b:
            if not self.limit(a, self._possible[b], self._usual[b]):
                return False
            self._parent[b] = a
        return True


def default_size(sizes: frozenset[int]) -> int:
    """For a class that nothing decides, such as the `b2i` in a new `ieq(b2i(a), 0)`."""
    return 32 if 32 in sizes else max(sizes)
