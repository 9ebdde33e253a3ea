"""The Python target: one module that imports nothing but the standard library."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from rewrite.emit.protocol import Backend, Value
from rewrite.emit.python.module import Module
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Op
from rewrite.match.planner import deep_recursion, labels

_BEFORE_A_RULE = re.compile(r"\n(?=def _rule_)")


@dataclass(frozen=True)
class Matcher:
    """A generated module, loaded. `docs/matchers.md` describes what it holds."""

    passes: Mapping[tuple[str, str], Callable[[Backend, Value], str | None]]
    labels: Mapping[tuple[str, str], tuple[str, ...]]
    rules: Mapping[str, Rule]
    facts: Mapping[str, Op]  # by the name that `Backend.fact` is given
    near_miss: Callable[[Backend, Value, str], str | None]


def render(rules: Sequence[Rule], name: str = "", explain: bool | Collection[str] = False) -> str:
    """The module's source. `explain` names the rules that `near_miss` knows, or all of them.

    Every target takes a `name`. A Python module gets its own from its file.
    """
    return Module(rules, explain).source()


def load(rules: Sequence[Rule], explain: bool | Collection[str] = False) -> Matcher:
    """Generate the module and run it. The rules are used as they are, proved or not."""
    module = Module(rules, explain)
    names: dict[str, object] = {"__name__": "generated_matcher"}
    with deep_recursion():
        # Python compiles megabytes faster in pieces.
        for piece in _BEFORE_A_RULE.split(module.source()):
            exec(compile(piece, "<generated matcher>", "exec"), names)
    return Matcher(
        passes=names["PASSES"],  # type: ignore[arg-type]
        labels=names["RULES"],  # type: ignore[arg-type]
        rules={label: rule for rule, label in labels(rules).items()},
        facts=module.emitter.facts,
        near_miss=names.get("near_miss", lambda ir, root, label: None),  # type: ignore[arg-type]
    )
