"""What the rules of one pass may say: its layer's opcodes and facts, and what each opcode costs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from rewrite import sources
from rewrite.core.dialect import Vocabulary, vocabulary_of
from rewrite.core.table import named
from rewrite.discover.expression import Expr
from rewrite.errors import InputError
from rewrite.lang import guards as g
from rewrite.lang.rules import Rule
from rewrite.lang.terms import Op, Var, instructions, variables_in
from rewrite.spec.equivalence import has_value, is_hint


class Language(NamedTuple):
    layer: str
    opcodes: tuple[str, ...] = ()  # those that a replacement may bring in
    declarations: tuple[str, ...] = ()  # of facts and uses
    is_native: bool = False  # The IR's own format for rules must be able to say them.

    @property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.layer)

    @property
    def facts(self) -> Mapping[str, Op]:
        return _declared(self.declarations)

    def cost_of(self, opcode: str) -> int:
        is_split = opcode in self.vocabulary.fused and opcode not in self.opcodes
        return self.vocabulary.cost(named(opcode)) + is_split

    def cost(self, instructions: Iterable[Expr]) -> int:
        return sum(self.cost_of(each.op) for each in instructions)


@cache
def _declared(texts: tuple[str, ...]) -> dict[str, Op]:
    ops = sources.load_text("\n".join(texts)).scopes["<text>"].ops
    return {name: op for name, op in ops.items() if op.span.file == "<text>"}


@cache
def _offered(layer: str) -> list[Op]:
    files = ((sources.load(path).scopes[str(path)], n) for path, n in vocabulary_of(layer).declared)
    return [scope.ops[name] for scope, names in files for name in names.split()]


def declarations(layer: str, asked: Mapping[str, Op]) -> tuple[str, ...]:
    """Where the existing rules ask for a fact of the same name, it keeps their meaning."""
    texts = []
    for own in _offered(layer):
        op = asked.get(own.name, own)
        try:
            _declared((op.text,))
        except InputError:  # It builds on other declarations.
            continue
        if has_value(op) and is_hint(op) == is_hint(own) and len(op.sources) == len(own.sources):
            texts.append(op.text)
    return tuple(texts)


def available(
    layer: str, name: str, rules: Sequence[Rule], options: Collection[str], seen: Collection[str]
) -> tuple[str, ...]:
    """An opcode that the pass lowers is out. An optional one needs a sign that the target has it:
    the shaders hold it, or the pass brings it in.
    """
    vocabulary = vocabulary_of(layer)
    made: set[str] = set()
    lowered: set[str] = set()
    for form in (form for rule in rules if rule.pass_name == name for form in rule.forms):
        truth = _truth(form.guard, options)
        if form.layer != layer or truth is False or not form.sizings:
            continue
        sides = instructions(form.pattern), instructions(form.replacement)
        old, new = ({call.op.name for call in side} for side in sides)
        if len(sides[1]) <= len(sides[0]):
            fuses = len(sides[0]) == 2 and len(variables_in(form.pattern)) == 3
            made |= {op for op in new - old if fuses or op not in vocabulary.fused}
        args = form.pattern.args
        plain = {arg.name for arg in args if isinstance(arg, Var) and not arg.const}
        if truth and len(plain) == len(args):
            lowered |= old - new
    made |= {*seen} - {*vocabulary.fused}
    optional = (op for op in vocabulary.optional if op in made)
    return tuple(op for op in (*vocabulary.basic, *optional) if op in seen or op not in lowered)


def _truth(guard: g.Guard, options: Collection[str]) -> bool | None:
    """None if the options do not decide it."""
    if isinstance(guard, g.AllOf | g.AnyOf):
        decisive = isinstance(guard, g.AnyOf)
        parts = {_truth(part, options) for part in guard.parts}
        return decisive if decisive in parts else None if None in parts else not decisive
    return (guard.option.name in options) != guard.negated if type(guard) is g.OptionIs else None
