"""A rule as a tuple for one of Mesa's tables, where a table can say it."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from rewrite.dialects.nir.mesa.table import load_table
from rewrite.lang import guards as g
from rewrite.lang.rules import Form, Rule
from rewrite.lang.show import term_text
from rewrite.lang.terms import Call, Literal, Ref, Term, Var, instructions, variables_in

# Tests of one constant, `#`, and facts about one value, for which Mesa has a helper.
_HELPERS = {
    "ieq(bit_count(#), 1)": "is_pos_power_of_two",
    "ieq(iand(#, iadd(#, 1)), 0)": "is_const_bitmask",
    "ine(#, 0)": "is_not_const_zero",
    "ult(#, 32)": "is_ult_32",
    "fneu(#, 0.0)": "is_not_zero",
    "fge(#, 0.0)": "is_a_number_not_negative",
    "fge(0.0, #)": "is_a_number_not_positive",
    "flt(0.0, #)": "is_a_number_gt_zero",
    "flt(#, 0.0)": "is_a_number_lt_zero",
    "feq(ffloor(#), #)": "is_integral",
}
_FACTS = "is_a_number is_finite is_not_negative is_not_positive is_zero_to_one is_integral"
_USES = "only_lower_8_bits_used only_lower_16_bits_used is_only_used_as_float_nsz"
_WRAPS = {"nsw": "no_signed_wrap", "nuw": "no_unsigned_wrap"}
_MODES = {"ftz": "nir_is_denorm_flush_to_zero", "rtz": "nir_is_rounding_mode_rtz"}
# A table cannot ask these of a folded constant. They only keep `inexact` from special values.
_RANGES = ("fisfinite", "fisnormal")


class _Unsayable(Exception):
    pass


def tuple_text(rule: Rule) -> str:
    """Empty if it needs a helper that Mesa lacks."""
    try:
        return _Writer(rule.forms[0]).text()
    except _Unsayable:
        return ""


def read_tuple(text: str) -> Rule:
    """As a table would mean it."""
    table = (
        f"import nir_algebraic\nprint(nir_algebraic.AlgebraicPass('found', [{text}]).render())\n"
    )
    return load_table(Path("found.py"), table).rules[0]


class _Writer:
    def __init__(self, form: Form) -> None:
        self.form = form
        self.conditions: dict[Call | str, list[str]] = defaultdict(list)
        self.modes: dict[str, None] = {}
        self.unasked: list[str] = []
        self.sized: set[int] = set()
        for atom in g.conjuncts(form.guard):
            self._note(atom)

    def _note(self, atom: g.Guard) -> None:
        match atom:
            case g.Flag(call, name, False):
                self.conditions[call].append(_WRAPS.get(name, name))
            case g.AnyOf(parts) if all(isinstance(part, g.Flag) for part in parts):
                pass  # It is about a reused instruction, which a table builds again.
            case g.UsedOnce(call, False):
                self.conditions[call].append("is_used_once")
            case g.Asks(op, (Ref() as root,), False) if op.name in _USES.split():
                self.conditions[root.call].append(op.name)
            case g.Asks(op, (Var() as variable,), False) if op.name in _FACTS.split():
                self.conditions[variable.name].append(op.name)
            case g.ModeIs(name, size, negated):
                for bits in sorted({sizing[size] for sizing in self.form.sizings}):
                    test = f"{_MODES[name]}(info->float_controls_execution_mode, {bits})"
                    self.modes["!" * negated + test] = None
            case g.Holds(Call() as test) if test.op.name in _RANGES:
                self.unasked.append(term_text(test))
            case g.Holds(test) if len(names := variables_in(test)) == 1:
                text = re.sub(rf"#?\b{min(names)}\b", "#", term_text(test))
                if text not in _HELPERS:
                    raise _Unsayable
                self.conditions[min(names)].append(_HELPERS[text])
            case _:
                raise _Unsayable

    def text(self) -> str:
        parts = [self._term(self.form.pattern, True), self._term(self.form.replacement, False)]
        parts += [repr(" && ".join(self.modes))] * bool(self.modes)
        if any(isinstance(key, str) and left for key, left in self.conditions.items()):
            raise _Unsayable  # Each place where a variable stands can have one helper.
        warning = "# A table cannot ask {}, so this may overflow where the pattern does not.\n   "
        return "".join(map(warning.format, self.unasked)) + f"({', '.join(parts)})"

    def _term(self, term: Term, in_pattern: bool) -> str:
        if isinstance(term, Literal):
            is_bool = term.text in ("true", "false")
            return term.text.title() if is_bool else re.sub("(-?inf)", r"float('\1')", term.text)
        if isinstance(term, Var):
            if not in_pattern:
                return repr(term.name)
            helpers = self.conditions[term.name]
            helper = f"({helpers.pop()})" if helpers else ""
            return repr("#" * term.const + term.name + self._size(term) + helper)
        if isinstance(term, Ref):
            return self._term(term.call, in_pattern)
        if not isinstance(term, Call):
            raise _Unsayable
        words = list(self.conditions[term]) if in_pattern else _kept(term)
        mark = "~" * ("inexact" in words)
        listed = ",".join(word for word in words if word != "inexact")
        head = mark + self._opcode(term) + f"({listed})" * bool(listed)
        return f"({', '.join([repr(head), *(self._term(arg, in_pattern) for arg in term.args)])})"

    def _opcode(self, call: Call) -> str:
        sizes = {sizing[call.size] for sizing in self.form.sizings}
        is_sized = "convert" in call.op.attributes and len(sizes) == 1
        return call.op.sized_name(min(sizes)) if is_sized else call.op.name

    def _size(self, variable: Var) -> str:
        """It is written once for each size class, unless an opcode decides it."""
        sizes = {sizing[variable.size] for sizing in self.form.sizings}
        decided = {
            term.size
            for call in instructions(self.form.pattern)
            for term, kind in zip((*call.args, call), (*call.op.sources, call.op.result))  # noqa: B905
            if kind.bits
        }
        if len(sizes) > 1 or variable.size in self.sized | decided:
            return ""
        self.sized.add(variable.size)
        return f"@{min(sizes)}"


def _kept(call: Call) -> list[str]:
    return ["preserve_nan_inf"] * bool(call.flags & {"preserve_inf", "preserve_nan"})
