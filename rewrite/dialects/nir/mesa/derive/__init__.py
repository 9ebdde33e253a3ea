"""Reads what a tree's opcodes and helpers mean from their C. Only this loads libclang."""
