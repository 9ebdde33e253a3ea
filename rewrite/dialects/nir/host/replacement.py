"""Lowers a replacement to the steps that `runtime/replace.h` runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from rewrite.core.folding import primitives_of
from rewrite.core.licences import BY_NAME, can_refuse
from rewrite.core.primitives import APPROXIMATE
from rewrite.dialects.nir.host import facts, names
from rewrite.dialects.nir.host.emitter import NirEmitter, operand_of, packed
from rewrite.dialects.nir.host.fitting import require_valid
from rewrite.dialects.nir.host.printer import wrap_words
from rewrite.dialects.nir.host.tree import Tree
from rewrite.errors import error
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Literal, Op, Ref, Swizzle, Term, Var, instructions, reused
from rewrite.match.checks import Fact, Or, Place, leaves
from rewrite.match.plan import Check, Entry, Folding
from rewrite.spec.equivalence import is_hint


def opcode(entry: Entry, call: Call, tree: Tree) -> str:
    """What follows `nir_op_`, for the sizes that the call can have in this entry."""
    size = entry.sizes[call.size]
    possible = {s[call.size] for s in entry.form.sizings} if isinstance(size, Place) else {size}
    return tree.opcode(call.op, possible)


def choose_folding(entry: Entry, tree: Tree) -> Folding:
    """The one that computes least and leaves only Mesa's opcodes, which Mesa folds itself."""

    def can_build(term: Term, folding: Folding) -> bool:
        if isinstance(term, Swizzle):
            return can_build(term.value, folding)
        if not isinstance(term, Call) or term in folding.constants:
            return True
        return not tree.difference(term.op) and all(can_build(arg, folding) for arg in term.args)

    ways = entry.foldings or (Folding(Or(()), {}, is_optional=False),)
    return next((way for way in reversed(ways) if can_build(entry.form.replacement, way)), ways[0])


def replacement_lines(entry: Entry, slots: Mapping[Place, int], emitter: NirEmitter) -> list[str]:
    pool, (folding,) = emitter.pool, entry.foldings

    def size(size_class: int) -> str:
        known = entry.sizes[size_class]
        return f"RW_SIZE_OF({slots[known]})" if isinstance(known, Place) else str(known)

    def steps(term: Term, depth: int) -> Iterator[str]:
        pool.stack_depth = max(pool.stack_depth, depth)
        if isinstance(term, Var):
            yield f"RW_MATCHED({slots[entry.variables[term.name]]})"
        elif isinstance(term, Ref):
            if term.call is entry.form.pattern:
                hint = "the root would stay, and the rule would fire on it for ever"
                raise error("the replacement reads the instruction that it replaces", hint=hint)
            yield f"RW_MATCHED({slots[entry.calls[term.call]]})"
        elif isinstance(term, Swizzle):
            yield from steps(term.value, depth)
            yield f"RW_SWIZZLE({pool.literal(packed(term.indices))},{len(term.indices)})"
        elif isinstance(term, Call) and term in folding.constants:
            number = emitter.folded(folding.constants[term], not term.lanes, slots)
            yield f"RW_COMPUTED({number},{size(term.size)},{term.lanes})"
        elif isinstance(term, Call):
            for position, arg in enumerate(term.args):
                yield from steps(arg, depth + position)
            name = opcode(entry, term, emitter.tree)
            require_valid(entry, term, emitter.tree)
            flags = "|".join(_flags(entry, term, emitter.tree)) or 0
            yield f"RW_ALU({name},{size(term.size)},{term.lanes},{flags})"
        elif isinstance(term, Literal):
            yield f"RW_LITERAL({pool.literal(term.value)},{size(term.size)})"
        else:
            yield f"RW_BITS({size(term.of)},{size(term.size)})"

    matched = zip(entry.matched, instructions(entry.form.pattern), strict=True)
    unmarked = [
        f"RW_UNMARKED({slots[place]})"
        for place, call in matched
        if call.op.is_float and not can_refuse(call.op, "inexact") and not entry.is_drop_in
    ]
    relied = [f"RW_RELIED_ON({slots[place]})" for place in _analysed(entry, emitter)]
    return wrap_words([*unmarked, *relied, *steps(entry.form.replacement, 1), "RW_END"])


def _analysed(entry: Entry, emitter: NirEmitter) -> dict[Place, None]:
    """The operands that Mesa's analysis of float classes vouches for."""
    new = entry.form.replacement
    if entry.is_drop_in or isinstance(new, Literal) or (isinstance(new, Var) and new.const):
        return {}  # A constant is a value that the pattern could have had.
    tests = (leaf for step in entry.steps if isinstance(step, Check) for leaf in leaves(step.test))
    return dict.fromkeys(
        operand_of(arg)
        for test in tests
        if isinstance(test, Fact) and not test.negated
        if _reads_classes(test.op, emitter.answer(test.op))
        for arg in test.args
        if isinstance(arg, Place)
    )


def _reads_classes(op: Op, answer: facts.Answer) -> bool:
    """A helper of the tree's own may do so."""
    if isinstance(answer, facts.OperandHelper) and not answer.is_released:
        return op.body is not None and not is_hint(op)
    return isinstance(answer, facts.Classes)


def _flags(entry: Entry, call: Call, tree: Tree) -> Iterator[str]:
    yield from (names.FLAGS[bits] for flag, bits in BY_NAME.items() if flag in entry.flags(call))
    if entry.need_nnan(call):
        yield "RW_INF_UNLESS_NNAN"
    if not (entry.is_drop_in or (_may_fold(entry.form, call) and not tree.is_stated(call.op))):
        yield "RW_UNFOLDED"


def _may_fold(form: Form, call: Call) -> bool:
    """Mesa's folder has values for approximate opcodes, and picks one for an undefined result.

    A proof may count on two instructions of one opcode picking the same.
    """
    primitives = primitives_of(call.op)
    if not primitives.isdisjoint(APPROXIMATE):
        return False
    if "undefined_if" not in primitives and call.flags.isdisjoint({"nuw", "nsw"}):
        return True
    kept = [inner for top in reused(form.replacement) for inner in instructions(top)]
    return [each.op for each in (*instructions(form.replacement), *kept)].count(call.op) == 1
