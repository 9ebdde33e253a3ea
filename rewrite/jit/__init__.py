"""Runs graphs of primitives on the CPU, as vectorised LLVM IR. Running needs the `llvm` extra."""

from rewrite.jit.kernels import ir_text
from rewrite.jit.run import MAX_INPUT_BITS, OutOfTime, Program, available, can_run, find_input

__all__ = [
    "MAX_INPUT_BITS",
    "OutOfTime",
    "Program",
    "available",
    "can_run",
    "find_input",
    "ir_text",
]
