"""How far hardware may be from the exact value of an opcode."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from rewrite.core.table import builtins
from rewrite.lang.load import Loader
from rewrite.lang.rules import Limit
from rewrite.lang.terms import Op

Limits = Mapping[tuple[Op, int], Limit]  # by opcode and the size of its result


@cache
def vulkan() -> Limits:
    path = Path(__file__).with_name("vulkan.rw")
    loader = Loader(builtins(), lambda each: each.read_text(encoding="utf-8"))
    loader.read_file(path)
    loader.raise_problems()
    return loader.scopes[str(path)].limits


def with_stated(stated: Iterable[Limit]) -> Limits:
    """Vulkan's, except where a rule file has its own."""
    own = {
        (limit.form.pattern.op, sizing[limit.form.pattern.size]): limit
        for limit in stated
        for sizing in limit.form.sizings
    }
    return {**vulkan(), **own}
