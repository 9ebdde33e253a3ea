"""Copy propagation, constant folding and dead code."""

from rewrite.core.folding import folded
from rewrite.core.modes import Mode
from rewrite.dialects.nir.engine import opcodes
from rewrite.dialects.nir.engine.code import IN_ORDER, Function, Instr, Kind
from rewrite.dialects.nir.engine.operands import through_copies


def propagate_copies(instr: Instr) -> bool:
    """Make an ALU instruction read past copies. If it then copies a whole value, it is removed."""
    changed = False
    if any(value.opcode in opcodes.COPIES for value, _ in instr.sources):
        sources = [through_copies(source) for source in instr.sources]
        vector, lanes = sources[0]
        if instr.opcode == "mov" and vector.opcode in opcodes.VECTORS:
            sources = [vector.sources[lane] for lane in lanes]
            instr.make_alu(opcodes.vector(instr.lanes), 0)
        if changed := sources != instr.sources:
            instr.set_sources(sources)
    if instr.opcode in opcodes.COPIES:
        first = instr.sources[0][0]
        read = tuple(lane for _, lanes in instr.sources for lane in lanes)
        if read == IN_ORDER[first.lanes] and all(value is first for value, _ in instr.sources):
            instr.replace_by(first)
            return True
    return changed


def fold(instr: Instr, mode: Mode) -> bool:
    """Turn an ALU instruction that reads only constants into a constant."""
    op = instr.op
    if not op or any(value.kind is not Kind.CONST for value, _ in instr.sources):
        return False
    operands = tuple(tuple(value.value[lane] for lane in lanes) for value, lanes in instr.sources)
    sizes = tuple(value.bits for value, _ in instr.sources)
    result = folded(op, operands, sizes, instr.bits, mode)
    if result is None:
        return False
    is_copy = instr.opcode in opcodes.COPIES or instr.opcode == "bcsel"
    instr.make_constant(
        result, instr.sources[-1][0].is_float if is_copy else op.result.base == "float"
    )
    instr.note = ""
    instr.set_sources(())
    for user in instr.users:
        user.text = None  # An operand shows a constant's value.
    return True


def remove_dead_code(function: Function) -> bool:
    """Mark and sweep. Use counts remove most dead code earlier, but miss cycles of phis."""
    instrs = list(function.instructions())
    stack = [instr for instr in instrs if instr.kind is Kind.FIXED]
    live = set(stack)
    while stack:
        for value, _ in stack.pop().sources:
            if value not in live:
                live.add(value)
                stack.append(value)
    dead = [instr for instr in instrs if instr not in live]
    for instr in dead:
        instr.remove()
    return bool(dead)
