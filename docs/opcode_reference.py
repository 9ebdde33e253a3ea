"""Prints `opcodes.md`, the reference of the built-in opcodes: `make docs`."""

from collections import defaultdict
from pathlib import Path

from rewrite.core.table import DIALECTS, builtins
from rewrite.lang.terms import Op

INTRODUCTION = """\
# Opcodes

`make docs` generates this page from the definitions in `rewrite/`, with a section for each file.
`rewrite ops NAME` shows an opcode's definition, and [nir.md](nir.md) says how NIR's are tested.

A type is `int`, `uint`, `float` or `bool`, then its bits if they are fixed, then `x` and its lanes
if they are fixed. Types without bits share one size, except that the result of a `convert` opcode
has its own. A file may declare a `weak` name for itself, and `ops(...)` lists no `weak` opcode.
"""
PRIMITIVES = """\
Primitives for definitions

These are no instructions: only bodies and guards may use them, as [primitives.md](primitives.md)
shows. One that `rounds` follows the float mode, unless it has `[rne]`, `[rtz]`, `[ru]` or `[rd]`.\
"""
SHOWN_ATTRIBUTES = (
    *("commutative", "convert", "rounds", "legacy", "opaque", "assumes_domain", "clamp", "omod"),
    "weak",
)


def row(op: Op, aliases: list[str]) -> str:
    pairs = zip(op.params, op.sources, strict=True)
    operands = ", ".join(f"{name}: {source.text}" for name, source in pairs)
    attributes = ", ".join(name for name in SHOWN_ATTRIBUTES if name in op.attributes)
    notes = [*op.doc.replace("|", r"\|").split(), *(f"Also `{name}`." for name in aliases)]
    signature = f"({operands}): {op.result.text}"
    return f"| `{op.name}` | `{signature}` | {attributes} | {' '.join(notes)} |"


def page() -> str:
    aliases: dict[str, list[str]] = defaultdict(list)
    files: dict[str, list[Op]] = defaultdict(list)
    primitives = []
    for name, op in builtins().ops.items():
        if name != op.name:
            aliases[op.name].append(name)
        elif op.kind == "op" and not op.attributes.keys() & {"internal", "reading"}:
            files[Path(op.span.file).relative_to(DIALECTS.parent).as_posix()].append(op)
        elif "primitive" in op.attributes:
            primitives.append(op)
    files[PRIMITIVES] = primitives
    lines = [INTRODUCTION]
    for file, ops in files.items():
        lines += [
            f"## {file}",
            "",
            "| Opcode | Signature | Attributes | Notes |",
            "|---|---|---|---|",
        ]
        lines += [*(row(op, aliases[op.name]) for op in ops), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
