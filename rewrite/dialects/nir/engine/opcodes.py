"""From the names of instructions to opcodes, and the sizes that an opcode allows."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from rewrite.core import table
from rewrite.errors import error
from rewrite.lang.terms import Op
from rewrite.spec.equivalence import means

_SIZED = re.compile(r"(.*\D)(1|8|16|32|64)")


def find(name: str, declared: Mapping[str, Op]) -> Op | None:
    """The opcode of an instruction: `u2u` for `u2u16`. `declared` holds the user's own."""
    sized = _SIZED.fullmatch(name)
    for candidate in (sized[1], name) if sized and name not in declared else (name,):
        op = declared.get(candidate) or table.find(candidate)
        is_instruction = op and op.kind == "op" and op.layer == "nir"
        if op and is_instruction and (candidate == name or "convert" in op.attributes):
            return op
    return None


@cache
def sizes_fit(op: Op, bits: tuple[int, ...]) -> bool:
    """Whether the opcode takes operands, and last a result, of these sizes."""
    groups: dict[int, int] = {}
    for wanted, size in zip((*op.sources, op.result), bits, strict=True):
        if size not in wanted.sizes:
            return False
        if not wanted.bits and groups.setdefault(wanted.group, size) != size:
            return False
    return True


def operand_lanes(op: Op, lanes: int) -> Sequence[int]:
    """How many lanes each operand has, if the result has `lanes`."""
    return [wanted.lanes or lanes for wanted in op.sources]


def vector(lanes: int) -> Op:
    """The opcode that joins this many single lanes."""
    return builtin("mov" if lanes == 1 else f"vec{lanes}")


def check_copies(declared: Mapping[str, Op]) -> None:
    """The engine sees through copies and makes them, whatever the rules are."""
    for name in sorted(COPIES & declared.keys()):
        op = declared[name]
        if not (op.is_builtin or op.layer != "nir" or means(op, builtin(name))):
            raise error(f"the NIR engine needs `{name}` to be a copy", op.span, "use another name")


def builtin(name: str) -> Op:
    op = table.find(name)
    assert op, name
    return op


VECTORS = frozenset({"vec2", "vec3", "vec4", "vec5", "vec8", "vec16"})
COPIES = VECTORS | {"mov"}
