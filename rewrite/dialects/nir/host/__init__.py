"""The `nir-c` target: one C file with a function for each pass, for Mesa 26.1."""

from rewrite.dialects.nir.host.file import render, warnings
from rewrite.dialects.nir.host.names import never_matches

__all__ = ["never_matches", "render", "warnings"]
