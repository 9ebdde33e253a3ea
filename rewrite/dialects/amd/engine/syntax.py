"""The lines of `aco_print_program`."""

import re

STAGE = re.compile(r"\s*ACO\s+shader\s+stage:")
PROGRESS = re.compile(
    r"\s*After (Instruction Selection|Spilling|RA|lowering to hw instructions):\s*$"
)
BLOCK = re.compile(r"\s*BB\d+\s*$")
REMARK = re.compile(r"\s*($|/\* .*\*/\s*$|// |live in:|demand:|\[\d{6}\])")
DEFINITION = re.compile(r"(l?[sv]\d{1,3}b?):\s+((?:\([\w-]+\))*)%(\d{1,9})(?!\d)(?::([^\s,]+))?")
INSTRUCTION = re.compile(
    r"\s*(?:\([\w, ]+\)\s+)*(?:(?P<definitions>l?[sv]\d[^=]*)=\s+)?"
    r"(?P<opcode>(?:p|s|v|ds|lds|t?buffer|image|global|flat|scratch)_[a-z0-9_]+|exp)"
    r"(?P<rest>(?:\s.*)?)$"
)
# A copy of more than two values prints each on a line of its own.
COPY_LINE = re.compile(r"\s*l?[sv]\d[^=]*=\s+(?:l?[sv]\d+b?: undef|[-(%\d]\S*)\s*$")
TEMP = re.compile(r"%(\d{1,9})")
_ALLOCATED = re.compile(r"%\d+:v\[[\d\-:\[\]]+\s+=\s+v_")


def is_known(line: str) -> bool:
    return any(each.match(line) for each in (INSTRUCTION, BLOCK, REMARK, COPY_LINE))


def has_registers(line: str) -> bool:
    """Only the register allocator gives a VALU instruction's result a VGPR."""
    return bool(_ALLOCATED.search(line))
