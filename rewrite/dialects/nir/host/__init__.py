"""The `nir-c` target: one C file with a function for each pass, for a Mesa tree."""

from rewrite.dialects.nir.host.file import matchable, render, warnings
from rewrite.dialects.nir.host.tree import Tree, find_folder

__all__ = ["Tree", "find_folder", "matchable", "render", "warnings"]
