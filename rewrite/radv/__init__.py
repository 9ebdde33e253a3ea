"""Builds RADV from a Mesa tree, and compiles SPIR-V through it with no GPU."""
