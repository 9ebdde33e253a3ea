"""What Mesa's names mean in the releases that `defs/` describes."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from rewrite.core.table import builtins
from rewrite.dialects.nir.mesa import digests
from rewrite.errors import InputError
from rewrite.lang.parser import parse
from rewrite.lang.syntax import Definition, Number
from rewrite.lang.terms import Op

NEWEST = "26.1.6"
WRAPS = {"no_signed_wrap": "nsw", "no_unsigned_wrap": "nuw"}
ANY_LANE = {"is_any_comp_nan": "is_nan"}
_NUMBER = "is_a_number"
_PARTS = {
    "is_finite": (_NUMBER, "is_not_inf"),
    "is_finite_not_zero": (_NUMBER, "is_not_inf", "is_not_zero"),
    **{name: (part,) for name, part in ANY_LANE.items()},
}
# Mesa 26 does not ask its analysis about a value that the reading instruction need not handle.
_WAIVED_BY = {_NUMBER: "nnan", "is_not_inf": "ninf"}
# Mesa 26 counts a value's low zero bits, and never finds more than it has.
_NOT_ONE_BIT = {f"is_unsigned_multiple_of_{1 << n}" for n in range(2, 7)}


class Meaning(NamedTuple):
    """Of a name in one tree: a release's, or declarations that its C gives, or else none."""

    release: str = ""
    text: str = ""
    note: str = ""  # why it is not a release's
    problem: str = ""  # why it has none
    # Of a helper: each declaration in `text` that it may vouch for, and the licences that it needs.
    tests: tuple[tuple[str, tuple[str, ...]], ...] = ()
    any_lane: bool = False


class Part(NamedTuple):
    """One of the things that a helper tests."""

    definition: Definition
    waiver: str  # a licence on the reader that stands in for it


@cache
def definitions(release: str) -> dict[str, Definition]:
    """A release's declarations, with those that it shares with the newer ones."""
    releases = list(digests.known())
    index = releases.index(release)
    path = digests.DEFS / f"{release if index else 'predicates'}.rw"
    own = {each.name: each for each in parsed(path.read_text(encoding="utf-8"), str(path))}
    return {**(definitions(releases[index - 1]) if index else {}), **own}


def parsed(text: str, file: str) -> list[Definition]:
    statements, problems = parse(text, file)
    if problems:
        raise InputError(*problems)
    return [each for each in statements if isinstance(each, Definition)]


def is_taken(name: str) -> bool:
    """By a built-in opcode. A weak one gives way, should a tree have an opcode of its name."""
    op = builtins().ops.get(name)
    return op is not None and not op.is_weak


def builtin_opcode(name: str) -> Op | None:
    op = builtins().ops.get(name)
    is_mesas = op and op.layer == "nir" and "internal" not in op.attributes and not op.is_weak
    return op if is_mesas else None


def parts(release: str, helper: str, base: str, is_constant: bool) -> list[Part]:
    """For an operand that is read as `base`. Empty if the release has no such helper."""
    declared = definitions(release)
    names = _PARTS.get(helper, (helper,))
    if is_constant and helper == "is_not_const_zero":
        names = ("is_nonzero_constant",)
    elif helper.startswith(f"{_NUMBER}_"):
        names = _NUMBER, helper.replace(_NUMBER, "is")
    if not all(name in declared and declared[name].kind != "op" for name in names):
        return []
    waivers = _WAIVED_BY if release == NEWEST and base == "float" else {}
    return [Part(declared.get(f"{n}_{base}", declared[n]), waivers.get(n, "")) for n in names]


def least_bits(release: str, helper: str) -> int:
    return 8 if release == NEWEST and helper in _NOT_ONE_BIT else 1


def is_hint(helper: str, is_constant: bool) -> bool:
    """It promises nothing, however Mesa computes it."""
    return [type(p.definition.body) for p in parts(NEWEST, helper, "", is_constant)] == [Number]


def is_about_structure(helper: str) -> bool:
    """It looks at the instructions around a value, so its C has no reading as a test."""
    if not (found := definitions(NEWEST).get(helper)):
        return helper in WRAPS
    is_asked = any(attribute.name == "helper" for attribute in found.attributes)
    return found.kind == "use" or found.body is None or is_asked
