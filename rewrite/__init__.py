"""Prove peephole rules for GPU shader compilers, and compile them into matchers.

The names in `__all__` are the public API; `docs/api.md` describes them.
"""

# Importing `typing` takes 10 ms, during which the command could not yet handle Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from rewrite.apply import Optimised, Optimiser
    from rewrite.check.runner import NotProved, check_rules
    from rewrite.dialects.nir.engine.builder import Builder, Def
    from rewrite.errors import InputError
    from rewrite.lang.rules import RuleSet
    from rewrite.optimise.problems import Mismatch, RewriteError, RulesLoop
    from rewrite.prove.verdict import Settings, Verdict
    from rewrite.sources import load, load_text

__all__ = [
    "Builder",
    "Def",
    "InputError",
    "Mismatch",
    "NotProved",
    "Optimised",
    "Optimiser",
    "RewriteError",
    "RuleSet",
    "RulesLoop",
    "Settings",
    "Verdict",
    "check_rules",
    "load",
    "load_text",
]

# The lightest first. They load on first use, so that a command starts quickly.
_HOMES = (
    *("errors", "prove.verdict", "sources", "check.runner"),
    *("optimise.problems", "dialects.nir.engine.builder", "apply"),
)


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    for home in _HOMES if name in __all__ else ():
        module = import_module(f"{__name__}.{home}")
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
