"""Prove peephole rules for GPU shader compilers, and compile them into matchers."""
