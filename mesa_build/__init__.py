"""Builds parts of Mesa out of tree, and programs against them, for tests and benchmarks.

Everything is kept between runs in the user's cache folder (or in `REWRITE_MESA_BUILD`), and any
number of processes may ask for the same build at once.
"""

from mesa_build.build import SANITIZE, Build, BuildError, checked, configure, release, run

__all__ = ["SANITIZE", "Build", "BuildError", "checked", "configure", "release", "run"]
