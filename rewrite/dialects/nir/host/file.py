"""Puts the C file together."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from rewrite.dialects.nir.host import dispatch, names
from rewrite.dialects.nir.host.emitter import NirEmitter
from rewrite.dialects.nir.host.fitting import fit_entry
from rewrite.dialects.nir.host.printer import wrap_words
from rewrite.dialects.nir.host.rule import CompiledRule, compile_rule
from rewrite.dialects.nir.host.tree import NIR_HEADERS, Tree
from rewrite.dialects.nir.mesa.table import TableRow
from rewrite.dialects.templates import render_file
from rewrite.emit.text import identifier, is_c_name
from rewrite.errors import Diagnostic, InputError, error
from rewrite.lang.rules import Rule, RuleSet
from rewrite.match.plan import Plan
from rewrite.match.planner import make_plans

Parameters = Sequence[tuple[str, str]]  # C types and names

_OWN_NAME = re.compile(r"rw_\w*|RW_\w*|main|\w*_print_counts")
_C_TYPE_WORDS = ("const", "struct", "enum", "union", "unsigned", "long", "short", "char", "double")


@dataclass
class _Pass:
    """A C function. One that is not wanted is only declared, and one with no rules does nothing."""

    function: str
    parameters: Parameters
    alias: str = ""  # another name for it
    is_wanted: bool = True
    rules: list[CompiledRule] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    dispatch: dispatch.Tables | None = None

    @property
    def arguments(self) -> list[str]:
        return [name.strip("* ") for _, name in self.parameters]


def matchable(rule_set: RuleSet) -> list[Rule]:
    """The rules, for use without a proof: a matcher needs no meaning of an opcode or a helper."""
    rows = ((rule, rule.problem and rule_set.origins.get(rule)) for rule in rule_set.rules)
    found = (row.without_meanings() if isinstance(row, TableRow) else rule for rule, row in rows)
    return [rule for rule in found if rule]


def render(
    rules: Sequence[Rule],
    name: str,
    tree: Tree | None = None,
    proved: bool = False,
    only: Collection[str] = (),
) -> str:
    """Unless they were `proved`, a table's rules do just what they do in Mesa.

    `only` are the passes that the rules were chosen from, if not all.
    """
    tree = tree or Tree()
    tree.require_headers()
    usable = [names.at_valid_sizes(rule) for rule in rules if not tree.never_matches(rule)]
    made = make_plans(usable, "nir", may_decline=False, drop_in=not proved)
    plans = {plan.pass_name: plan for plan in made if plan.entries}
    if not plans and not tree.tables:
        raise error(f"no rule has a pattern that {tree.name}'s opcodes can match")
    emitter = NirEmitter(tree)
    problems: dict[str, Diagnostic] = {}
    parts: list[str | _Pass] = []
    for pass_name, part in _parts([r.pass_name for r in rules if "nir" in r.layers], name, tree):
        parts.append(part)
        if isinstance(part, str):
            emitter.pool.forget_code()  # The text may have an `#if`, or define a helper anew.
        elif pass_name in plans:
            _compile(part, plans[pass_name], emitter, problems)
        else:
            part.is_wanted = not only or pass_name in only
    if problems:
        raise InputError(*problems.values())
    return render_file(
        Path(__file__).parent,
        parts=parts,
        tables=[part.dispatch for part in parts if isinstance(part, _Pass) and part.dispatch],
        nir_headers=NIR_HEADERS,
        tree=tree,
        pool=emitter.pool,
        functions=emitter.definitions(),
        prelude=emitter.printer.prelude(
            node for each in emitter.formulas for _, node in each.cases
        ),
        hash_factor=dispatch.HASH_FACTOR,
        hash_bits=dispatch.HASH_BITS,
        wrap=wrap_words,
    )


def warnings(rules: Sequence[Rule], tree: Tree | None = None) -> Iterator[str]:
    """Where the pass does less than the rules say."""
    tree = tree or Tree()
    if unused := list(filter(tree.never_matches, rules)):
        what = f"{len(unused)} rules that match opcodes" if unused[1:] else "a rule for an opcode"
        yield f"{unused[0].span}: left out {what} that {tree.name} lacks"
    narrowed = (r.span for r in rules if not tree.never_matches(r) and names.loses_sizes(r))
    for span in dict.fromkeys(narrowed):
        yield f"{span}: left out at sizes where it would build `ufind_msb` on fewer than 32 bits"


def _parts(passes: Sequence[str], name: str, tree: Tree) -> list[tuple[str, str | _Pass]]:
    """The file after the runtime: each table's C with its passes, and then the other passes.

    A function comes with its pass's name.
    """
    parts: list[tuple[str, str | _Pass]] = []
    for table in tree.tables.values():
        unprinted = (index for index in range(len(table.passes)) if index not in table.output)
        for piece in (*table.output, *unprinted):
            if isinstance(piece, int):
                own = table.passes[piece]
                parts.append((own.name, _table_pass(own.name, own.params, name, tree)))
            elif piece.strip():
                parts.append(("", piece.strip("\n")))
    placed = {pass_name for pass_name, _ in parts}
    rest = (each for each in dict.fromkeys(passes) if each not in placed)
    parts += [(each, _Pass(_function_name(each, name), ())) for each in rest]

    owners: dict[str, str] = {}
    for pass_name, part in parts:
        for function in filter(
            None, [part.function, part.alias] if isinstance(part, _Pass) else ()
        ):
            if function in owners:
                both = f"`{owners[function]}` and `{pass_name}`"
                raise error(f"the passes {both} would both be the C function `{function}`")
            owners[function] = pass_name
    return parts


def _function_name(pass_name: str, name: str) -> str:
    """`main` is `name` and `late` is `name_late`. A name like those of Mesa's passes is kept."""
    own = identifier(pass_name)
    function = name if own == "main" else own if "nir_" in own else f"{name}_{own}"
    if not _is_free(function):
        raise error(f"`{function}` cannot name a C function here", hint="choose one with --name")
    return function


def _is_free(function: str) -> bool:
    return is_c_name(function) and not _OWN_NAME.fullmatch(function)


def _table_pass(pass_name: str, parameters: Parameters, name: str, tree: Tree) -> _Pass:
    """Its driver calls it by the table's name. It also has the name that any pass would get."""
    usual = _function_name(pass_name, name)
    function = pass_name if _is_free(pass_name) else usual
    result = _Pass(function, parameters, alias="" if usual == function else usual)
    taken = ["shader", "options", "info"]
    for (kind, written), own in zip(parameters, result.arguments, strict=True):
        is_plain = re.fullmatch(r"[A-Za-z_][\w *]*", kind, re.ASCII) and is_c_name(own)
        if not is_plain or own in taken or own.startswith("rw_"):
            raise error(f"`{kind} {written}` is not a parameter that `{function}` can take")
        taken.append(own)
        for word in re.findall(r"\w+", kind):
            if word not in _C_TYPE_WORDS and not tree.knows_word(word):
                raise error(f"no header that `{function}` includes declares the type `{word}`")
    return result


def _compile(
    result: _Pass, plan: Plan, emitter: NirEmitter, problems: dict[str, Diagnostic]
) -> None:
    """Adds to `problems`, so that one run reports those of every rule."""
    emitter.start_pass(result.arguments)
    entries = []
    for entry in plan.entries:
        try:
            entries.append(fit_entry(entry, emitter.tree))
            result.rules.append(compile_rule(entries[-1], emitter))
        except InputError as refusal:
            for problem in refusal.diagnostics:
                placed = replace(problem, span=entry.rule.span, source_line=entry.rule.source_line)
                problems.setdefault(problem.message, placed)
    if not problems:
        settings = [rule.setting for rule in result.rules]
        result.settings = list(emitter.settings)
        result.dispatch = dispatch.make_tables(
            replace(plan, entries=(*entries,)), settings, emitter
        )
