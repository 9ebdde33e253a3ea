"""Puts the C file together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rewrite.dialects.nir.host import dispatch, names
from rewrite.dialects.nir.host.emitter import NirEmitter
from rewrite.dialects.nir.host.printer import wrap_words
from rewrite.dialects.nir.host.rule import CompiledRule, compile_rule
from rewrite.dialects.templates import render_file
from rewrite.emit.text import identifier, is_c_name
from rewrite.errors import Diagnostic, InputError, error
from rewrite.lang.rules import Rule
from rewrite.match.plan import Plan
from rewrite.match.planner import make_plans

Parameters = Sequence[tuple[str, str]]  # C types and names

_OWN_NAME = re.compile(r"rw_\w*|RW_\w*|main|\w*_print_counts")


@dataclass(frozen=True)
class _Pass:
    function: str
    parameters: list[str]
    rules: list[CompiledRule]
    settings: list[str]
    dispatch: dispatch.Tables


def render(
    rules: Sequence[Rule],
    name: str,
    parameters: Mapping[str, Parameters] | None = None,
    proved: bool = False,
) -> str:
    """`parameters` are what a pass of a Mesa table takes after the shader.

    Unless they were `proved`, a table's rules do just what they do in Mesa.
    """
    usable = [names.at_valid_sizes(rule) for rule in rules if not names.never_matches(rule)]
    plans = make_plans(usable, "nir", may_decline=False, drop_in=not proved)
    plans = [plan for plan in plans if plan.entries]
    if not plans:
        raise error("no rule has a pattern that Mesa 26.1's opcodes can match")
    functions = _function_names([r.pass_name for r in rules if "nir" in r.layers], name)
    emitter = NirEmitter()
    problems: dict[str, Diagnostic] = {}
    parameters = parameters or {}
    passes = [
        _pass(
            plan,
            functions.pop(plan.pass_name),
            parameters.get(plan.pass_name, ()),
            emitter,
            problems,
        )
        for plan in plans
    ]
    if problems:
        raise InputError(*problems.values())
    return render_file(
        Path(__file__).parent,
        passes=passes,
        idle=functions.values(),
        pool=emitter.pool,
        functions=emitter.definitions(),
        prelude=emitter.printer.prelude(
            node for each in emitter.formulas for _, node in each.cases
        ),
        conversions=names.conversions(),
        hash_factor=dispatch.HASH_FACTOR,
        hash_bits=dispatch.HASH_BITS,
        wrap=wrap_words,
    )


def warnings(rules: Sequence[Rule]) -> Iterator[str]:
    """Where the pass does less than the rules say."""
    if unused := list(filter(names.never_matches, rules)):
        what = f"{len(unused)} rules that match opcodes" if unused[1:] else "a rule for an opcode"
        yield f"{unused[0].span}: left out {what} that Mesa 26.1 lacks"
    narrowed = (r.span for r in rules if not names.never_matches(r) and names.loses_sizes(r))
    for span in dict.fromkeys(narrowed):
        yield f"{span}: left out at sizes where it would build `ufind_msb` on fewer than 32 bits"


def _function_names(passes: Sequence[str], name: str) -> dict[str, str]:
    """`main` is `name` and `late` is `name_late`. A name like those of Mesa's passes is kept."""
    functions: dict[str, str] = {}
    for pass_name in dict.fromkeys(passes):
        own = identifier(pass_name)
        function = name if own == "main" else own if "nir_" in own else f"{name}_{own}"
        if _OWN_NAME.fullmatch(function) or not is_c_name(function):
            raise error(
                f"`{function}` cannot name a C function here", hint="choose one with --name"
            )
        if functions.setdefault(function, pass_name) != pass_name:
            both = f"`{functions[function]}` and `{pass_name}`"
            raise error(f"the passes {both} would both be the C function `{function}`")
    return {pass_name: function for function, pass_name in functions.items()}


def _pass(
    plan: Plan,
    function: str,
    parameters: Parameters,
    emitter: NirEmitter,
    problems: dict[str, Diagnostic],
) -> _Pass | None:
    """Adds to `problems`, so that one run reports those of every rule."""
    emitter.start_pass([name for _, name in parameters])
    rules = []
    for entry in plan.entries:
        try:
            rules.append(compile_rule(entry, emitter))
        except InputError as refusal:
            for problem in refusal.diagnostics:
                placed = replace(problem, span=entry.rule.span, source_line=entry.rule.source_line)
                problems.setdefault(problem.message, placed)
    declared = [f"{kind} {name}" for kind, name in parameters]
    for kind, name in parameters:
        if not (re.fullmatch(r"[A-Za-z_][\w *]*", kind, re.ASCII) and is_c_name(name.lstrip("* "))):
            raise error(f"`{kind} {name}` is not a parameter that `{function}` can take")
    if problems:
        return None
    tables = dispatch.make_tables(plan, [rule.setting for rule in rules])
    return _Pass(function, declared, rules, list(emitter.settings), tables)
