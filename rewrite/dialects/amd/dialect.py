"""VOP3, as the rest of the package sees it: the flags that opcodes carry, and ACO's limits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rewrite.core.dialect import Dialect, Withheld
from rewrite.core.licences import PRESERVE
from rewrite.dialects.amd.encoding import instruction_of
from rewrite.dialects.amd.generations import GENERATIONS
from rewrite.dialects.amd.obstacles import obstacles
from rewrite.lang.rules import Form
from rewrite.lang.terms import instructions


class Vop3(Dialect):
    layer = "vop3"
    has_vectors = False
    may_decline = True
    # ACO takes its flags from NIR, which never marks a minimum or a maximum exact.
    float_flags = ((r"v_(pk_)?(min|max|med|cmp_class)\w*_f\d+", PRESERVE),)

    def generations(self) -> Sequence[int]:
        return tuple(GENERATIONS)

    def withheld(self, form: Form) -> Withheld:
        from rewrite.dialects.float_flags import inheritance  # It is slow to load.

        return inheritance.withheld(form)

    def malformed(self, form: Form) -> str:
        return "instructions there have no vectors or swizzles" if form.pattern.lanes else ""

    def obstacles(self, form: Form, generations: Sequence[int]) -> Iterator[str]:
        return obstacles(form, generations)

    def absent_from_dumps(self, form: Form) -> str:
        foreign = [c.op.name for c in instructions(form.pattern) if not instruction_of(c.op)]
        return (
            f"`{min(foreign)}` is declared without a `format`, so no dump has it" if foreign else ""
        )


DIALECT = Vop3()
