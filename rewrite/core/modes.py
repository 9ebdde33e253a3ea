"""Float modes. Hardware sets flushing and rounding for each float size, or for a group of them."""

from __future__ import annotations

import re
from typing import NamedTuple

from rewrite.errors import error
from rewrite.lang.layers import Layer
from rewrite.lang.terms import FLOAT_SIZES


class Mode(NamedTuple):
    ftz: frozenset[int] = frozenset()  # the sizes whose denormals are flushed
    rtz: frozenset[int] = frozenset()  # the sizes that round toward zero

    def __str__(self) -> str:
        parts: list[str] = []
        for name, sizes in (("ftz", self.ftz), ("rtz", self.rtz)):
            parts += [name] if sizes == FLOAT_SIZES else [f"{name}{n}" for n in sorted(sizes)]
        return "+".join(parts) or "ieee"

    def on(self, layer: Layer) -> Mode:
        """Where sizes share a mode, setting it for one sets it for the others."""
        shared = layer.shared_mode
        return Mode(*(sizes | shared if sizes & shared else sizes for sizes in self))

    @staticmethod
    def parse(text: str) -> Mode:
        """`ieee`, `ftz`, `rtz`, `ftz+rtz`, or single sizes such as `ftz32+rtz16`."""
        sizes: dict[str, set[int]] = {"ftz": set(), "rtz": set()}
        for part in [] if text == "ieee" else text.split("+"):
            found = re.fullmatch(r"(ftz|rtz)(16|32|64)?", part)
            if not found:
                hint = "the modes are ieee, ftz, rtz and ftz+rtz; ftz32 is ftz for one size"
                raise error(f"`{text}` is not a float mode", hint=hint)
            sizes[found[1]] |= {int(found[2])} if found[2] else FLOAT_SIZES
        return Mode(frozenset(sizes["ftz"]), frozenset(sizes["rtz"]))


IEEE = Mode()
