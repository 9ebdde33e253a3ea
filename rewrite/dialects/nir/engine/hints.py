"""Hints, by name: Mesa's, and our own. They say when a rule pays, not if it is right."""

from collections.abc import Callable
from itertools import islice

from rewrite.dialects.nir.engine.code import Instr, Kind, Source


def _is_if(user: Instr) -> bool:
    return bool(user.verbatim and not user.name and user.verbatim.pieces[0].strip() == "if")


def _behind_fneg(value: Instr) -> str | None:
    while value.opcode == "fneg":
        value = value.sources[0][0]
    return value.opcode


def _only_used_by(value: Instr, opcode: str, through: tuple[str, ...] = ()) -> bool:
    stack = [value]
    while stack:
        for user in stack.pop().users:
            if user.opcode in through:
                stack.append(user)
            elif user.opcode != opcode:
                return False
    return True


def _has_no_zero(source: Source) -> bool:
    """For a float, -0 is a zero too."""
    value, lanes = source
    unsigned = (1 << (value.bits - 1)) - 1 or 1
    return value.kind is not Kind.CONST or all(value.value[lane] & unsigned for lane in lanes)


def _is_read_nearby(source: Source) -> bool:
    """Lines stand for instructions. A new one has the line of the one that it replaces."""
    value = source[0]
    return all(u.block is value.block and u.line - value.line <= _LIMIT for u in value.users)


def _in_two_chains(opcodes: tuple[str, ...], a: Source, b: Source) -> bool:
    """Two chains each have both among their terms. Only its next link reads a link of a chain."""

    def is_link(value: Instr) -> bool:
        return value.opcode in opcodes and value.uses == 1

    if is_link(a[0]) or is_link(b[0]):
        return False
    if a[0].kind is Kind.CONST:
        a, b = b, a
    chains = set()
    for chain in islice((user for user in a[0].users if a in user.sources), _LIMIT):
        if chain.opcode not in opcodes:
            continue
        for _ in range(_LIMIT):
            if not is_link(chain) or (user := next(iter(chain.users))).opcode not in opcodes:
                break
            chain = user
        terms = list(chain.sources)
        for value, _ in islice(terms, 2 * _LIMIT):
            terms += value.sources if is_link(value) else ()
        if terms.count(b) > (a == b):
            chains.add(chain)
    return len(chains) > 1


_LIMIT = 32  # of the readers and links that are searched, which keeps a pass linear
_SIGNS = ("fneg", "fabs")
_PRODUCTS = ("fmul", "fmulz")

HINTS: dict[str, Callable[[Source], bool]] = {
    "is_undef": lambda s: s[0].kind is Kind.UNDEF,
    "is_not_const": lambda s: s[0].kind is not Kind.CONST,
    "is_not_const_zero": _has_no_zero,
    "is_fsign": lambda s: _behind_fneg(s[0]) == "fsign",
    "is_not_const_and_not_fsign": lambda s: (
        s[0].opcode != "const" and _behind_fneg(s[0]) != "fsign"
    ),
    "is_fmul": lambda s: _behind_fneg(s[0]) in _PRODUCTS,
    "is_not_fmul": lambda s: _behind_fneg(s[0]) not in _PRODUCTS,
    "has_multiple_uses": lambda s: s[0].uses > 1,
    "is_used_by_if": lambda s: any(map(_is_if, s[0].users)),
    "is_not_used_by_if": lambda s: not any(map(_is_if, s[0].users)),
    "is_only_used_by_if": lambda s: all(map(_is_if, s[0].users)),
    "is_used_by_non_fsat": lambda s: not _only_used_by(s[0], "fsat"),
    "is_used_by_non_ldc_nv": lambda s: True,
    "is_only_used_by_fadd": lambda s: _only_used_by(s[0], "fadd", _SIGNS),
    "is_not_only_used_by_fadd": lambda s: not _only_used_by(s[0], "fadd", _SIGNS),
    "is_only_used_by_iadd": lambda s: _only_used_by(s[0], "iadd"),
    "is_only_used_by_iand": lambda s: _only_used_by(s[0], "iand"),
    "is_only_used_by_ior": lambda s: _only_used_by(s[0], "ior"),
}

# Mesa has no helpers for these. `host/runtime/hints.h` answers them in C.
OWN_HINTS = {"is_read_nearby": _is_read_nearby}
HINTS |= OWN_HINTS
PAIR_HINTS: dict[str, Callable[[Source, Source], bool]] = {
    "are_multiplied_elsewhere": lambda a, b: (
        _in_two_chains(("fmul", "fdiv"), a, b) or _in_two_chains(("imul",), a, b)
    ),
    "are_added_elsewhere": lambda a, b: (
        _in_two_chains(("fadd", "fsub"), a, b) or _in_two_chains(("iadd", "isub"), a, b)
    ),
}
