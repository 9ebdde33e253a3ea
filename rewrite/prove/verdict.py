"""What the prover says about a rule. All of it is plain data, to be cached and sent around."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from rewrite.errors import InputError, error

Status = Literal["proved", "refuted", "vacuous", "unknown"]
AuditStatus = Literal["confirmed", "unconfirmed", "contradicted"]
Kind = Literal["value", "rounding", "special", "undefined", "poison", "trap", "invalid", "bound"]

MAX_TIMEOUT = 1e6  # seconds; z3 counts milliseconds in 32 bits


@dataclass(frozen=True)
class Settings:
    """What to prove, and how hard to try. Raises `InputError` for a value that makes no sense.

    The command line, `pyproject.toml` and the API are all validated here.
    """

    # Given as for `--modes`, and kept as a tuple of `MODES`. None: each rule's own.
    modes: Sequence[str] | None = None
    timeout: float = 5.0  # CPU seconds of solving for each instance of a rule
    bitwuzla: bool = False  # also ask Bitwuzla when z3 gives up
    llvm: bool = True  # with llvmlite installed, try every input of a goal with up to 32 bits
    explain: bool = True  # False: any counterexample will do, and warnings are not looked for

    def __post_init__(self) -> None:
        # Each value gets one spelling, since it is part of the cache's key.
        object.__setattr__(self, "modes", _modes(self.modes))
        object.__setattr__(self, "timeout", _timeout(self.timeout))
        for name in ("bitwuzla", "llvm", "explain"):
            if getattr(self, name) not in (True, False):
                raise error(f"`{name}` must be true or false")
            object.__setattr__(self, name, bool(getattr(self, name)))


def _modes(given: Iterable[str] | None) -> tuple[str, ...] | None:
    """Never empty: a rule that is checked in no mode would come out proved."""
    if given is None:
        return None
    from rewrite.lang.rules import MODES  # A run that the cache answers loads no language.

    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    items: list[Any] = list(given) if is_list else [given]
    if not all(isinstance(item, str) for item in items):
        raise error('`modes` must be a list of float modes, such as ["ieee", "ftz"]')
    names = [name.strip() for item in items for name in item.split(",")]
    chosen = {mode for name in names for mode in (MODES if name == "all" else [_mode(name)])}
    return tuple(mode for mode in MODES if mode in chosen) or None


def _mode(name: str) -> str:
    from rewrite.core.modes import Mode
    from rewrite.lang.rules import MODES

    hint = f"the modes are {', '.join(MODES)} and all; each is tried at every float size"
    try:
        mode = str(Mode.parse(name))
    except InputError:
        raise error(f"`{name}` is not a float mode", hint=hint) from None
    if mode not in MODES:
        raise error(f"`{name}` is the mode of one size, and proofs cover all sizes", hint=hint)
    return mode


def _timeout(given: float) -> float:
    if isinstance(given, bool) or not isinstance(given, Real) or not 0 < given <= MAX_TIMEOUT:
        raise error("`timeout` must be a positive number of seconds, at most a million")
    return float(given)


@dataclass(frozen=True)
class Shown:
    """A value in a counterexample."""

    label: str  # a variable, or an inner term such as `v_mul_f32[clamp](a, b)`
    text: str  # `2.0`, `-1`, `true`, `(1.0, nan)` `undefined`, `poison`, `trap` or `invalid`
    hex: str  # `0x40000000`; lanes are separated by commas. Empty for a trap or `invalid`.
    bits: int = 0


@dataclass(frozen=True)
class Counterexample:
    """Inputs on which the two sides differ. The evaluator has replayed them."""

    layer: str
    bits: int  # the size of the pattern's first operand that is not a boolean
    mode: str
    inputs: tuple[Shown, ...]
    steps: tuple[Shown, ...]  # inner instructions of both sides, operands first
    pattern: Shown
    replacement: Shown
    # Open modifiers that are set, as (index in `instructions(pattern)`, "clamp" or "omod=2.0").
    # They hold no spans, because a cached verdict outlives its rule's place in the file.
    modifiers: tuple[tuple[int, str], ...] = ()
    notes: tuple[str, ...] = ()  # whatever else it relies on, such as a reading of the hardware
    form: int = 0  # index in `Rule.forms`


@dataclass(frozen=True)
class ErrorBound:
    """How far the replacement is from the exact value."""

    unit: str  # `ulp`, `abs`, or `bound` for multiples of a bound that is not one number
    proved: float | None = None  # the most that it can be
    found: float | None = None  # the worst that was seen; infinite for a NaN
    inputs: tuple[Shown, ...] = ()  # where
    mode: str = "ieee"

    def text(self, size: float) -> str:
        return f"{number_text(size)} {'times the bound' if self.unit == 'bound' else self.unit}"

    @property
    def found_text(self) -> str:
        at = ", ".join(f"{each.label} = {each.text}" for each in self.inputs[:6])
        at += ", ..." * (len(self.inputs) > 6) + f" under {self.mode}" * (self.mode != "ieee")
        return f"the worst error seen is {self.text(self.found or 0.0)}" + f", at {at}" * bool(at)


def round_up(value: float, digits: int) -> float:
    """To so many decimal digits. The nearest double to those is never below the value."""
    from decimal import ROUND_CEILING, Context

    return float(Context(digits, ROUND_CEILING).create_decimal(repr(float(value))))


def number_text(value: float) -> str:
    """With four digits, as the rule language reads it."""
    rounded = float(f"{value:.4g}")
    return (
        f"{rounded:.0f}" if 1e4 <= rounded < 1e7 else re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.4g}")
    )


@dataclass(frozen=True)
class Verdict:
    status: Status
    basis: Literal["bits", "reals", "bound"] | None = None  # if proved
    kind: Kind | None = None  # if refuted
    counterexample: Counterexample | None = None  # if refuted
    reason: str = ""  # if unknown or vacuous
    warnings: tuple[str, ...] = ()
    instances: int = 0
    # `unknown` for want of time or memory, or after a crash: another try may decide it.
    gave_up: bool = False
    # If proved: the opcodes of the replacement whose errors on hardware may make it wrong.
    assumes_correct_rounding: tuple[str, ...] = ()
    error: ErrorBound | None = None  # for a rule with `~>`


@dataclass(frozen=True)
class Audit:
    """What a second solver says about a proof."""

    status: AuditStatus
    reason: str = ""  # unless confirmed
