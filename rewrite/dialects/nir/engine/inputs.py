"""The free inputs of a NIR excerpt. Their shapes come from the instructions that read them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from rewrite.dialects.nir.engine import opcodes
from rewrite.dialects.nir.engine.code import LANE_COUNTS, Instr
from rewrite.dialects.nir.engine.syntax import ALU, SHOWN, Syntax
from rewrite.lang.terms import Op, Type

USUAL_BITS = 32
_SWIZZLE = r"\.([xyzw]+|[a-p]+)(?!\w)"


@dataclass
class Input:
    name: str  # with its debug name, if it has one
    bits: int = 0  # 0: nothing shows it
    lanes: int = 0
    shown: str = ""  # the value that is printed after a constant's name
    is_guess: bool = False  # `bits` is only the usual size


def infer(
    bodies: Iterable[tuple[Instr, str]],
    defined: Mapping[str, Instr],
    syntax: Syntax,
    find: Callable[[str], Op | None],
) -> dict[str, Input]:
    """`bodies` has each instruction's text after the `=`, without its comment."""
    operand = re.compile(
        rf"({syntax.name.pattern})((?!{_SWIZZLE})\.\w+)?(?:{SHOWN.pattern})?(?:{_SWIZZLE})?"
    )
    inputs: dict[str, Input] = {}
    same_size: dict[str, list[str]] = defaultdict(list)
    computed: list[str] = []  # read by arithmetic, for which the usual size is likely
    swizzles: dict[str, str] = defaultdict(str)
    for instr, code in bodies:
        reads = operand.findall(code)
        for name, debug_name, _, shown, letters in reads:
            if name not in defined:
                free = inputs.setdefault(name, Input(name + debug_name))
                swizzles[name] += letters
                if shown:
                    free.shown, free.lanes = shown, shown.count(",") + 1
        if code.startswith("phi "):
            for free in (inputs[name] for name, *_ in reads if name in inputs):
                free.bits, free.lanes = instr.bits, instr.lanes
        alu = ALU.fullmatch(code) if instr.name else None
        op = alu and find(alu["opcode"])
        if not op or len(reads) != len(op.sources):
            continue
        pairs = list(zip(reads, op.sources, opcodes.operand_lanes(op, instr.lanes), strict=True))
        for (name, *_, letters), wanted, lanes in pairs:
            if name in defined:
                continue
            free = inputs[name]
            peers = [read[0] for read, other, _ in pairs if _is_tied(wanted, other)]
            sizes = [wanted.bits, *(defined[peer].bits for peer in peers if peer in defined)]
            free.bits = free.bits or max(sizes) or instr.bits * _is_tied(wanted, op.result)
            free.lanes = free.lanes or (0 if letters else lanes)
            same_size[name] += [peer for peer in peers if peer not in defined]
            if "convert" not in op.attributes:
                computed.append(name)

    _spread(inputs, same_size)
    for name in computed:
        if not inputs[name].bits:
            inputs[name].bits, inputs[name].is_guess = USUAL_BITS, True
    for name, free in inputs.items():
        if free.lanes not in LANE_COUNTS:
            free.lanes = 1 if not swizzles[name] else 4 if min(swizzles[name]) >= "w" else 16
    return inputs


def _is_tied(one: Type, other: Type) -> bool:
    return not one.bits and not other.bits and one.group == other.group


def _spread(inputs: Mapping[str, Input], same_size: Mapping[str, list[str]]) -> None:
    known = [name for name, free in inputs.items() if free.bits]
    while known:
        name = known.pop()
        for peer in same_size.get(name, ()):
            if not inputs[peer].bits:
                inputs[peer].bits = inputs[name].bits
                known.append(peer)
