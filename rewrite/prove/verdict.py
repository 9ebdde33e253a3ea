"""What the prover says about a rule. All of it is plain data, to be cached and sent around."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Status = Literal["proved", "refuted", "vacuous", "unknown"]
Kind = Literal["value", "rounding", "special", "undefined"]


@dataclass(frozen=True)
class Settings:
    modes: tuple[str, ...] | None = None  # None: each rule's own, which is all of them by default
    timeout: float = 5.0  # CPU seconds of solving for each instance of a rule
    bitwuzla: bool = False  # also ask Bitwuzla when z3 gives up
    llvm: bool = True  # with llvmlite installed, try every input of a goal with up to 32 bits
    explain: bool = True  # False: any counterexample will do, and warnings are not looked for


@dataclass(frozen=True)
class Shown:
    """A value in a counterexample."""

    label: str  # a variable, or an inner term such as `v_mul_f32[clamp](a, b)`
    text: str  # `2.0`, `-1`, `true`, `(1.0, nan)` or `undefined`
    hex: str  # `0x40000000`; lanes are separated by commas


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
class Verdict:
    status: Status
    basis: Literal["bits", "reals"] | None = None  # if proved
    kind: Kind | None = None  # if refuted
    counterexample: Counterexample | None = None  # if refuted
    reason: str = ""  # if unknown or vacuous
    warnings: tuple[str, ...] = ()
    instances: int = 0
    # `unknown` for want of time or memory, or after a crash: another try may decide it.
    gave_up: bool = False
