"""C++ that builds a rule's pattern at a counterexample, with the fixture's helpers."""

from __future__ import annotations

import math
from itertools import count

from rewrite.check.site import Site
from rewrite.lang import guards as g
from rewrite.lang.literals import as_float, encode
from rewrite.lang.rules import Form
from rewrite.lang.terms import Call, Literal, Swizzle, Term, Var, instructions, unswizzled
from rewrite.prove.verdict import Counterexample, Shown

# For Mesa's helpers that ask how the root is read: an opcode, and an operand that changes nothing.
_READERS: dict[str, tuple[str, float | int]] = {
    "is_only_used_as_float": ("fadd", -0.0),
    "is_only_used_as_float_nsz": ("fadd", -0.0),
    "r300_is_only_used_as_float": ("fadd", -0.0),
    "is_only_used_by_fadd": ("fadd", -0.0),
    "is_only_used_by_iadd": ("iadd", 0),
    "is_only_used_by_iand": ("iand", -1),
    "is_only_used_by_ior": ("ior", 0),
}
_NARROW_READERS = {"only_lower_8_bits_used": 8, "only_lower_16_bits_used": 16}
_BRANCHES = {"is_used_by_if", "is_only_used_by_if"}
_PRODUCTS = {"is_fmul", "is_created_as_float"}


class Expression:
    """`lines` build it, `result` reads it, and `comparison` says which results are equal."""

    def __init__(self, form: Form, example: Counterexample, site: Site) -> None:
        self.lines: list[str] = []
        self._site, self._calls = site, instructions(form.pattern)
        self._width = 2 if site.second_lane else 1
        self._inputs = {shown.label: _lanes(shown) for shown in example.inputs}
        self._built: set[str] = set()
        self._numbers = count()
        atoms = list(g.atoms(form.guard))
        self._vouched = [asks for i in site.vouched if isinstance(asks := atoms[i], g.Asks)]

        root = form.pattern
        # A select keeps the bits of a NaN, but they are compared only if the finding is about them.
        is_about_nans = example.pattern.text == example.replacement.text
        is_float = root.op.result.base == "float" or (_selects_floats(root) and not is_about_nans)
        nsz = (0, "nsz") in site.flags
        value, bits, width = self._operand(root), site.sizing[root.size], root.lanes or self._width
        asked = {a.op.name for a in self._vouched if getattr(a.args[0], "call", None) is root}
        if name := min(asked & _READERS.keys(), default=None):
            opcode, neutral = _READERS[name]
            other = _leaf("input", bits, [encode(neutral, bits)] * width)
            licences = ["nsz"] * name.endswith("nsz")
            value = self._alu(opcode, bits, width, [value, other], licences)
            is_float, nsz = opcode == "fadd", nsz or bool(licences)
        elif name := min(asked & _NARROW_READERS.keys(), default=None):
            narrow = _NARROW_READERS[name]
            value, is_float = self._alu(f"u2u{narrow}", narrow, width, [value], []), False
        self.result = f"{'branch' if asked & _BRANCHES else 'output'}({value})"
        is_relaxed = any(name in g.RELAXATIONS for _, name in site.flags)
        tolerance = _tolerance(example, bits) if is_float and is_relaxed else "0"
        self.comparison = f"{{{str(is_float).lower()}, {str(nsz).lower()}, {tolerance}}}"

    def _operand(self, term: Term) -> str:
        bits, width = self._site.sizing[term.size], term.lanes or self._width
        if isinstance(term, Swizzle):
            return f"operand({self._operand(term.value)}, {{{', '.join(map(str, term.indices))}}})"
        if isinstance(term, Literal):
            return _leaf("constant", bits, [encode(term.value, bits)] * width)
        if isinstance(term, Var):
            return self._variable(term, bits)
        assert isinstance(term, Call), "a table's pattern names no instruction twice"
        index = self._calls.index(term)
        licences = [name for call, name in self._site.flags if call == index]
        operands = [*map(self._operand, term.args)]
        value = self._alu(term.op.sized_name(bits), bits, width, operands, licences)
        if index in self._site.shared:
            self.lines.append(f"output({value});")
        return value

    def _alu(
        self, opcode: str, bits: int, width: int, operands: list[str], flags: list[str]
    ) -> str:
        name = f"{opcode}_{next(self._numbers)}"
        arguments = [f"nir_op_{opcode}, {bits}, {width}, {{{', '.join(operands)}}}"]
        arguments += [" | ".join(flags)] if flags else []
        self.lines.append(f"nir_def *{name} = alu({', '.join(arguments)});")
        return name

    def _variable(self, var: Var, bits: int) -> str:
        name = f"in_{var.name}"
        if name in self._built:
            return name
        self._built.add(name)
        lanes = self._inputs[var.name]
        if self._width > 1:
            lanes = [*lanes, dict(self._site.second_lane).get(var.name, lanes[0])]
        facts = [asks.op for asks in self._vouched if any(_is(var, arg) for arg in asks.args)]
        names = {fact.name for fact in facts}
        if var.const or var.name in self._site.constants:
            value = _leaf("constant", bits, lanes)
        elif names & _PRODUCTS:
            ones = _leaf("input", bits, [encode(1.0, bits)] * len(lanes))
            value = self._alu("fmul", bits, len(lanes), [_leaf("input", bits, lanes), ones], [])
        elif real := [f for f in facts if f.body and not isinstance(f.body.term, Literal)]:
            is_float = real[0].sources[0].base == "float"
            value = _leaf("known_float" if is_float else "known_integer", bits, lanes)
        else:
            value = _leaf("ubo" if "is_ubo_or_input" in names else "input", bits, lanes)
        self.lines.append(f"nir_def *{name} = {value};")
        if "has_multiple_uses" in names:
            self.lines.append(f"output({name});")
        return name


def _selects_floats(term: Term) -> bool:
    if not isinstance(term, Call):
        return False
    arms = term.args[1:] if term.op.name == "bcsel" else ()
    return term.op.result.base == "float" or any(map(_selects_floats, arms))


def _is(var: Var, term: Term) -> bool:
    term = unswizzled(term)
    return isinstance(term, Var) and term.name == var.name


def _leaf(kind: str, bits: int, lanes: list[int]) -> str:
    return f"{kind}({bits}, {{{', '.join(f'{lane:#x}' for lane in lanes)}}})"


def _lanes(shown: Shown) -> list[int]:
    """An undefined lane reads as 0."""
    return [int(text, 16) if text.startswith("0x") else 0 for text in shown.hex.split(",")]


def _tolerance(example: Counterexample, bits: int) -> str:
    """Under a licence, other rules may round differently. Half of this rule's error is allowed."""
    pairs = zip(_lanes(example.pattern), _lanes(example.replacement), strict=True)
    error = max(abs(as_float(old, bits) - as_float(new, bits)) for old, new in pairs)
    return repr(error / 2) if math.isfinite(error) else "HUGE_VAL"
