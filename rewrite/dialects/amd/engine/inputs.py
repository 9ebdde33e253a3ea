"""The free inputs of an ACO excerpt. An operand does not show its register class, so each gets the
one that its readers suggest: a VGPR, unless an SGPR or a lane mask is needed.
"""

import re
from collections.abc import Iterable

from rewrite.dialects.amd.encoding import ADDRESSING
from rewrite.dialects.amd.engine.lift import spellings
from rewrite.dialects.amd.engine.syntax import DEFINITION, INSTRUCTION, TEMP
from rewrite.lang.terms import Op


def infer(lines: Iterable[str], mask_kind: str, declared: frozenset[Op]) -> dict[int, str]:
    """The register class of each temporary that the lines read and do not define."""
    defined = {0}
    hints: dict[int, list[tuple[int, bool]]] = {}
    for line in lines:
        defined.update(int(number) for _, _, number, _ in DEFINITION.findall(line))
        found = INSTRUCTION.match(line)
        operands = re.split(r",\s+", found["rest"]) if found else [line.partition("=")[2]]
        sizes = _operand_sizes(found["opcode"], operands, declared) if found else {}
        for place, text in enumerate(operands):
            for number in map(int, TEMP.findall(text)):
                hints.setdefault(number, []).extend(sizes.get(place, ()))
    return {n: _kind(wanted, mask_kind) for n, wanted in hints.items() if n not in defined}


def _operand_sizes(
    opcode: str, operands: list[str], declared: frozenset[Op]
) -> dict[int, list[tuple[int, bool]]]:
    """For each place, how many bits are read there, and whether they must be in an SGPR."""
    encoding, order = spellings(declared).get(opcode, (None, ()))
    if not encoding or len(order) != len(operands) or encoding.format == "pseudo":
        return _address_sizes(opcode, operands)
    sizes = {}
    for source, place in zip(encoding.op.sources, order, strict=True):
        picks_a_part = "hi(" in operands[place] or "_sel:" in operands[-1] or encoding.mixed
        bits = 32 if picks_a_part and source.bits != 1 else source.bits
        sizes[place] = [(32 if bits == 1 and encoding.has_scc else bits, encoding.in_sgprs)]
    return sizes


def _address_sizes(opcode: str, operands: list[str]) -> dict[int, list[tuple[int, bool]]]:
    for addressing in ADDRESSING.values():
        if re.fullmatch(addressing.opcodes, opcode):
            places = addressing.operands or {"scalar": len(operands) - 1}
            return {place: [(32, role == "scalar")] for role, place in places.items()}
    return {}


def _kind(wanted: list[tuple[int, bool]], mask_kind: str) -> str:
    bits = max((size for size, _ in wanted), default=32)
    if any(size == 1 for size, _ in wanted):
        return mask_kind
    if any(is_scalar for _, is_scalar in wanted):
        return "s2" if bits == 64 else "s1"
    return {16: "v2b", 64: "v2"}.get(bits, "v1")
