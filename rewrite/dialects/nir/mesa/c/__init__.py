"""Reads C functions as graphs of primitives. It knows nothing of NIR."""
