"""Hints that Mesa's tables ask for, by name. They say when a rule pays, not if it is right."""

from collections.abc import Callable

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
