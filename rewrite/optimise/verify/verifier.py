"""Runs the two checks on one shader as it is rewritten."""

from __future__ import annotations

from collections.abc import Hashable

from rewrite.core.lower import Unmodelled
from rewrite.errors import InputError, Span
from rewrite.lang.guards import LICENCES, Asks, Flag, atoms
from rewrite.lang.rules import Rule
from rewrite.optimise.flow import Flow
from rewrite.optimise.problems import Mismatch
from rewrite.optimise.shader import Firing, Shader, Target
from rewrite.optimise.verify.steps import APPROXIMATE, Step, licences_used
from rewrite.optimise.verify.whole import Whole


class Verifier:
    """`passed` remembers rewrites that were checked. Share it: most recur, also across shaders."""

    def __init__(self, program: Shader, file: str, target: Target, passed: set[Hashable]) -> None:
        self.program, self.file, self.target, self.passed = program, file, target, passed
        self.before = Flow()
        program.describe(self.before)
        self.licensed = self.approximated = False
        self._asks: dict[Rule, frozenset[str]] = {}

    def check_step(self, label: str, rule: Rule, firing: Firing) -> None:
        flow = Flow()
        before, after = map(tuple, firing.describe(flow))
        if rule not in self._asks:
            self._asks[rule] = _licences_asked(rule)
        licences = licences_used(flow, self._asks[rule])
        self.licensed |= bool(licences) or _narrows_a_float(rule)
        setting = (licences, self.program.mode, self.target.gfx)
        key = (tuple(flow.values), tuple(flow.assumed), tuple(flow.uses), before, after, setting)
        if key in self.passed:
            return
        details = Step(flow, *setting).difference(before, after)
        if not details:
            self.passed.add(key)
        elif rule.decl.accuracy:  # Not remembered, since each shader must learn `approximated`.
            self.approximated, details = True, self._beyond_bound(rule)
        if details:
            allowing = f", allowing for {', '.join(sorted(licences))}" if licences else ""
            raise Mismatch(
                f"{label} changes a result",
                Span(self.file, firing.line()),
                [
                    " => ".join(firing.texts()),
                    f"the rule is at {rule.span}; mode {self.program.mode}{allowing}",
                    *details,
                ],
            )

    def _beyond_bound(self, rule: Rule) -> list[str]:
        """A rule with `within` may be further off than rounding explains."""
        from rewrite.prove.bounds import sampled_excess

        if (key := (rule, self.program.mode)) not in self.passed:
            try:
                if error := sampled_excess(rule, self.program.mode):
                    return [f"it exceeds its bound: {error.found_text}"]
            except Unmodelled as obstacle:
                return [f"its bound cannot be tested: {obstacle}"]
            self.passed.add(key)
        return []

    def check_whole(self) -> None:
        """Compares the original with the output text, parsed again."""
        program, place = self.program, Span(self.file)
        try:
            written, _ = type(program).read(program.write(), 0, "<result>", self.target)
        except InputError as problem:
            raise Mismatch("the result cannot be read", place, str(problem).split("\n")) from None
        after = Flow()
        written.describe(after)
        whole = Whole(program.merged(), program.mode, self.target.gfx)
        if details := whole.difference(self.before, after, self.licensed, self.approximated):
            raise Mismatch(details[0], place, details[1:])


def _licences_asked(rule: Rule) -> frozenset[str]:
    names = {APPROXIMATE for form in rule.forms if form.approximate}
    for atom in (atom for form in rule.forms for atom in atoms(form.guard)):
        if isinstance(atom, Flag) and not atom.negated and atom.name in LICENCES:
            names.add(atom.name)
    return frozenset(names)


def _narrows_a_float(rule: Rule) -> bool:
    """Such a `use` may rest on the licences of the result's readers."""
    asked = (atom for form in rule.forms for atom in atoms(form.guard) if isinstance(atom, Asks))
    return any(atom.op.kind == "use" and atom.op.is_float for atom in asked)
