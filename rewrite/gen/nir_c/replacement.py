"""Spells a replacement as the steps that `nir_c_replace.h` runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from rewrite.errors import error
from rewrite.gen.nir_c import names
from rewrite.gen.nir_c.pool import Pool, wrap_words
from rewrite.gen.nir_c.questions import packed
from rewrite.lang.terms import Call, Literal, Ref, Swizzle, Term, Var
from rewrite.match.checks import Place
from rewrite.match.plan import Entry

_FLAGS = {
    "exact": "nir_fp_exact",
    "preserve_sz": "nir_fp_preserve_signed_zero",
    "preserve_inf": "nir_fp_preserve_inf",
    "preserve_nan": "nir_fp_preserve_nan",
    "nuw": "RW_NUW",
    "nsw": "RW_NSW",
}


def opcode(entry: Entry, call: Call) -> str:
    """What follows `nir_op_`, for the sizes that the call can have in this entry."""
    size = entry.sizes[call.size]
    possible = {s[call.size] for s in entry.form.sizings} if isinstance(size, Place) else {size}
    return names.opcode(call.op, possible)


def replacement_lines(entry: Entry, slots: Mapping[Place, int], pool: Pool) -> list[str]:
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
        elif isinstance(term, Call):
            for position, arg in enumerate(term.args):
                yield from steps(arg, depth + position)
            flags = "|".join(text for flag, text in _FLAGS.items() if flag in term.flags) or 0
            yield f"RW_ALU({opcode(entry, term)},{size(term.size)},{term.lanes},{flags})"
        elif isinstance(term, Literal):
            yield f"RW_LITERAL({pool.literal(term.value)},{size(term.size)})"
        else:
            yield f"RW_BITS({size(term.of)},{size(term.size)})"

    return wrap_words([*steps(entry.form.replacement, 1), "RW_END"])
