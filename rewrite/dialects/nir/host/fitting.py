"""Adds to an entry the tests that its rule takes for granted and the tree does not grant.

A plan trusts each opcode's declared types, and knows a table's helpers only by their meanings.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from rewrite.dialects.nir.host.facts import CALLS
from rewrite.dialects.nir.host.tree import INSTRUCTION_PARAMETERS, OPERAND_PARAMETERS, Tree
from rewrite.errors import error
from rewrite.lang.guards import Asks, atoms
from rewrite.lang.rules import HelperUse
from rewrite.lang.terms import FLOAT_SIZES, Call, Op, Term, instructions, unswizzled
from rewrite.match import checks
from rewrite.match.checks import And, Fact, Or, Place, Test
from rewrite.match.plan import Check, Entry, Load, Pick
from rewrite.spec.equivalence import is_hint


def fit_entry(entry: Entry, tree: Tree) -> Entry:
    """Where a helper's meaning was assumed, the helper itself is asked in place of its facts."""
    asked = [atom.op for atom in atoms(entry.form.guard) if isinstance(atom, Asks)]
    added = list(_size_tests(entry))
    vouched: set[str] = set()
    for use in entry.rule.helpers:
        facts = [op for op in asked if op.name in use.declarations]
        if not use.is_known or (any(map(_needs_helper, facts)) and not tree.is_released(use.name)):
            added.append(_call(entry, use, facts, tree))
            vouched |= use.declarations
    if not added:
        return entry
    steps: list[Load | Pick | Check] = []
    for step in entry.steps:
        if not isinstance(step, Check):
            steps.append(step)
        elif (test := _without(step.test, vouched)) != And(()):
            steps.append(replace(step, test=test))
    return replace(entry, steps=(*steps, *(Check(test, "", in_tree=False) for test in added)))


def require_valid(entry: Entry, call: Call, tree: Tree) -> None:
    """A declared opcode may admit sizes at which Mesa's validator rejects it."""
    for sizing in () if call.op.is_builtin else entry.form.sizings:
        sizes = [sizing[term.size] for term in (*call.args, call)]
        signature = tree.signature(call.op, sizes[-1])
        types = signature.types if signature else ()
        pairs = list(zip(types, sizes, strict=False))
        fixed = [(re.sub(r"\D", "", name), size) for name, size in pairs]
        if (
            any(bits and int(bits) != size for bits, size in fixed)
            or len({size for bits, size in fixed if not bits}) > 1
            or any(name == "float" and size not in FLOAT_SIZES for name, size in pairs)
        ):
            message = f"Mesa's `{tree.opcode_name(call.op)}` does not come in the sizes {sizes}"
            raise error(message, hint=f"its types are {', '.join(types)}, with the result last")


def _needs_helper(op: Op) -> bool:
    """No analysis answers it."""
    return op.kind == "use" or op.body is None or is_hint(op) or "helper" in op.attributes


def _size_tests(entry: Entry) -> Iterator[Test]:
    """Mesa's opcode may come in more sizes than one that is declared by its name."""
    for call in instructions(entry.form.pattern):
        for term in () if call.op.is_builtin else (call, *call.args):
            place, size = entry.where[term], entry.sizes[term.size]
            if not isinstance(size, Place):
                yield checks.BitsIn(place, (size,))
            elif size != place:
                sizes = sorted({sizing[term.size] for sizing in entry.form.sizings})
                yield checks.SizesIn((place, size), tuple((bits, bits) for bits in sizes))


def _call(entry: Entry, use: HelperUse, facts: list[Op], tree: Tree) -> Fact:
    """At the very operand that the table names, since a helper may look at what reads it."""
    count = tree.helper_parameters(use.name)
    if count is None:
        hint = "the table must print its declaration, or an `#include` of the header with it"
        raise error(f"no header that the pass includes declares the helper `{use.name}`", hint=hint)
    if count != (INSTRUCTION_PARAMETERS if use.on_instruction else OPERAND_PARAMETERS):
        what = "an instruction" if use.on_instruction else "an operand"
        raise error(f"`{use.name}` does not have the parameters of a helper on {what}")
    term: Term = entry.form.pattern
    for index in use.path:
        reader = unswizzled(term)
        assert isinstance(reader, Call)
        term = reader.args[index]
    # It stands for the fact, whose kind tells what else the matcher must see to.
    hint_op = replace(entry.form.pattern.op, kind="fact", make_body=lambda: None, finder=None)
    op = replace(facts[0] if facts else hint_op, attributes={CALLS: use.name})
    return Fact(op, (entry.where[term],))


def _without(test: Test, facts: Collection[str]) -> Test:
    """The test, given that these hold. A table never negates a fact."""
    if isinstance(test, Fact) and test.op.name in facts:
        return And(())
    if not isinstance(test, And | Or):
        return test
    parts = [_without(part, facts) for part in test.parts]
    if isinstance(test, Or):
        return And(()) if And(()) in parts else Or(tuple(parts))
    return And(tuple(part for part in parts if part != And(())))
