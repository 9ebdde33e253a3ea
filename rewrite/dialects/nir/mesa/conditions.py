"""A rule's C condition, as a guard over options and the float mode."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rewrite.errors import Span
from rewrite.lang.syntax import Expr, Member, Name, Number, Operator, OptionDecl

_FIELD = re.compile(r"options->(\w+)")
_MODE = re.compile(r"nir_is_(\w+)\(info->float_controls_execution_mode, ?(16|32|64)\)")
_OPERAND = re.compile(r"!*(?:\w|->|\.)*(?:\(_*\))?")  # what `!` applies to as a whole
_WORDS = {"->": " ", "!=": "ne", "==": "eq", ">=": "ge", "<=": "le", "<": "lt", ">": "gt"}


def join(symbol: str, parts: Sequence[Expr], span: Span) -> Expr:
    """`and` or `or` over one or more parts."""
    flat = [
        inner
        for part in parts
        for inner in (part.args if isinstance(part, Operator) and part.symbol == symbol else [part])
    ]
    return flat[0] if len(flat) == 1 else Operator(symbol, tuple(flat), span)


def negate(expr: Expr) -> Expr:
    if isinstance(expr, Operator) and expr.symbol == "not":
        return expr.args[0]
    return Operator("not", (expr,), expr.span)


def _outline(text: str) -> str:
    """The text with everything inside parentheses blanked out."""
    depth = 0
    outline = []
    for character in text:
        depth -= character == ")"
        outline.append("_" if depth else character)
        depth += character == "("
    return "".join(outline)


class Conditions:
    """Reads a table's conditions, and collects the options that they need."""

    def __init__(self, file: str) -> None:
        self._span = Span(file)
        self._names: dict[str, str] = {}
        self._guards: dict[str, Expr] = {}
        self.options: dict[str, OptionDecl] = {}

    def guard(self, condition: str) -> Expr:
        if condition not in self._guards:
            self._guards[condition] = self._read(" ".join(condition.split()))
        return self._guards[condition]

    def rivals(self, name: str) -> list[str]:
        """The different conditions that may get this name, by their order in the table."""
        bases = {_base_name(text) for text, given in self._names.items() if given == name}
        texts = (text for text in self._names if _base_name(text) in bases)
        return list({text.removesuffix(" != 0").strip("()"): text for text in texts}.values())

    def _read(self, text: str) -> Expr:
        text = text.strip()
        outline = _outline(text)
        if "?" in outline:
            return self._option(text)
        for operator, symbol in (("||", "or"), ("&&", "and")):
            if operator in outline:
                left = outline.index(operator)
                sides = [self._read(text[:left]), self._read(text[left + 2 :])]
                return join(symbol, sides, self._span)
        if re.fullmatch(r"\(_+\)", outline):
            return self._read(text[1:-1])
        if text.startswith("!") and _OPERAND.fullmatch(outline.replace(" ", "")):
            return negate(self._read(text[1:]))
        if text in ("true", "false"):
            return Number(text, self._span)
        mode = _MODE.fullmatch(text)
        return self._mode(text, mode[1], mode[2]) if mode else self._option(text)

    def _mode(self, text: str, test: str, bits: str) -> Expr:
        span = self._span
        ftz, rtz = Name(f"ftz{bits}", span), Name(f"rtz{bits}", span)
        if test == "denorm_flush_to_zero":
            return ftz
        if test == "rounding_mode_rtz":
            return rtz
        # A shader may ask for neither of two opposite modes, so these are options as well.
        asked = self._option(text)
        if test == "denorm_preserve":
            return join("and", [asked, negate(ftz)], span)
        if test == "rounding_mode_rtne":
            return join("and", [asked, negate(rtz)], span)
        if test == "float_control_signed_zero_inf_nan_preserve":
            licences = [Name(licence, span) for licence in ("nsz", "nnan", "ninf")]
            return negate(join("and", [negate(asked), *licences], span))
        return asked

    def _option(self, text: str) -> Expr:
        if text not in self._names:
            name = base = _base_name(text)
            count = 1
            while name in self.options:
                count += 1
                name = f"{base}_{count}"
            self._names[text] = name
            plain = text == f"options->{name}"
            self.options[name] = OptionDecl(name, "" if plain else text, self._span)
        return Member(Name("option", self._span), self._names[text], self._span)


def _base_name(condition: str) -> str:
    """`(options->lower_int64_options & nir_lower_iadd64) != 0` is `nir_lower_iadd64`."""
    if field := _FIELD.fullmatch(condition):
        return field[1]
    text = re.sub(r"options->\w+ & (?=\(?nir_)|options->|info->float_\w+| != 0$", "", condition)
    text = re.sub("|".join(_WORDS), lambda found: f" {_WORDS[found[0]]} ", text)
    name = "_".join(re.findall(r"\w+", text, re.ASCII))
    return name if name[:1].isalpha() else f"condition_{name}"
