"""The facts and uses that the ACO engines can vouch for. A rule file may call them anything."""

from functools import cache

from rewrite.lang.terms import Op
from rewrite.sources import load_text
from rewrite.spec.equivalence import means

_DECLARATIONS = """
fact is_canonical(a) = ieq(fcanonicalize(a), a) or fneu(a, a)
use read_flushed(r) = fcanonicalize(r)
"""


@cache
def known_as(asked: Op) -> str | None:
    """The name of the one with this meaning."""
    ops = load_text(_DECLARATIONS, "<facts>").scopes["<facts>"].ops
    return next((n for n in ("is_canonical", "read_flushed") if means(asked, ops[n])), None)
