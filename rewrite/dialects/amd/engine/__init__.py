"""ACO programs: the text of `aco_print_program`, and what VOP3 hardware can encode."""

from rewrite.dialects.amd.engine.program import AcoProgram

__all__ = ["AcoProgram"]
