"""The facts and uses that the ACO engines can vouch for. A rule file may call them anything."""

from functools import cache

from rewrite.lang.terms import Op
from rewrite.sources import load_text
from rewrite.spec.equivalence import is_hint, means

_DECLARATIONS = """
fact is_canonical(a) = ieq(fcanonicalize(a), a) or fneu(a, a)
fact is_24bit(a: uint32) = ult(a, 0x1000000)
use read_flushed(r) = fcanonicalize(r)
"""
_HINTS = {"pays_if_shared": 1, "is_narrow_load": 1, "is_near": 1, "comes_after": 2}  # operands


@cache
def known_as(asked: Op) -> str | None:
    """The name of the one with this meaning. A hint has none, so it goes by its name."""
    if is_hint(asked):
        return asked.name if _HINTS.get(asked.name) == len(asked.sources) else None
    ops = load_text(_DECLARATIONS, "<facts>").scopes["<facts>"].ops
    names = ("is_canonical", "is_24bit", "read_flushed")
    return next((name for name in names if means(asked, ops[name])), None)
