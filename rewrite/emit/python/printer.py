"""The printer for Python. A word is an `int`, or a `bool` if it has one bit."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from rewrite.emit.printer import Printer, Spelling, digits
from rewrite.match import code


def _rounded(exact: str) -> str:
    """Float arithmetic, given as an expression over exact numbers."""
    decoded = re.sub(r"\{\d\}", r"decode(\g<0>, {m})", exact)
    return f'rounded({decoded}, {{n}}, "{{direction}}")'


# `m` is the size of the first operand, `n` that of the result, and `mask` has `n` ones.
_PRIMITIVES = {
    "iadd": "({0} + {1}) & {mask}",
    "isub": "({0} - {1}) & {mask}",
    "imul": "({0} * {1}) & {mask}",
    "umul_high": "({0} * {1}) >> {m}",
    "imul_high": "(as_signed({0}, {m}) * as_signed({1}, {m})) >> {m} & {mask}",
    "udiv": "{1} and {0} // {1}",
    "umod": "{1} and {0} % {1}",
    "idiv": "signed_quotient({m}, {0}, {1}) & {mask}",
    "irem": "signed_remainder({m}, {0}, {1}) & {mask}",
    "iand": "{0} & {1}",
    "ior": "{0} | {1}",
    "ixor": "{0} ^ {1}",
    "inot": "{0} ^ {mask}",
    "ishl": "({0} << {1} % {m}) & {mask}",
    "ishr": "(as_signed({0}, {m}) >> {1} % {m}) & {mask}",
    "ushr": "{0} >> {1} % {m}",
    "ieq": "{0} == {1}",
    "ilt": "as_signed({0}, {m}) < as_signed({1}, {m})",
    "ult": "{0} < {1}",
    "bcsel": "{1} if {0} else {2}",
    "u2u": "{0} & {mask}",
    "i2i": "as_signed({0}, {m}) & {mask}",
    "concat": "{1} << {m} | {0}",
    "bit_count": "{0}.bit_count()",
    "ufind_msb": "({0}.bit_length() - 1) & {mask}",
    "find_lsb": "(({0} & -{0}).bit_length() - 1) & {mask}",
    "bitfield_reverse": 'int(format({0}, "b").zfill({n})[::-1], 2)',
    "to_bits": "{1} if math.isnan(as_float({0}, {m})) else {0}",
    "flush": "{0} if {0} & FORMATS[{n}].infinity else {0} & FORMATS[{n}].sign",
    "ieee_neg": "{0} ^ 1 << {n} - 1",
    "ieee_abs": "{0} & {mask} >> 1",
    "ieee_lt": "as_float({0}, {m}) < as_float({1}, {m})",
    "ieee_le": "as_float({0}, {m}) <= as_float({1}, {m})",
    "ieee_eq": "as_float({0}, {m}) == as_float({1}, {m})",
    "ieee_is_nan": "math.isnan(as_float({0}, {m}))",
    "ieee_is_negative": "is_negative(as_float({0}, {m}))",
    "ieee_to_int": "to_integer(as_float({0}, {m}), {n}, True)",
    "ieee_to_uint": "to_integer(as_float({0}, {m}), {n}, False)",
    "ieee_from_int": '_from_integer(as_signed({0}, {m}), {n}, "{direction}")',
    "ieee_from_uint": '_from_integer({0}, {n}, "{direction}")',
    "ieee_add": _rounded('add({0}, {1}, "{direction}")'),
    "ieee_mul": _rounded("multiply({0}, {1})"),
    "ieee_div": _rounded("divide({0}, {1})"),
    "ieee_fma": _rounded('add(multiply({0}, {1}), {2}, "{direction}")'),
    "ieee_sqrt": _rounded("square_root({0})"),
    "ieee_convert": _rounded("{0}"),
    "ieee_round": _rounded('to_integral({0}, "{direction}")'),
    "ieee_min": _rounded("minimum({0}, {1})"),
    "ieee_max": _rounded("maximum({0}, {1})"),
    "ieee_exp2": '_transcendental("exp2", {n}, {0})',
    "ieee_log2": '_transcendental("log2", {n}, {0})',
    "ieee_sin": '_transcendental("sin", {n}, {0})',
    "ieee_cos": '_transcendental("cos", {n}, {0})',
    "ieee_sin_turns": '_transcendental("sin", {n}, {0}, turns=True)',
    "ieee_cos_turns": '_transcendental("cos", {n}, {0}, turns=True)',
    "ieee_pow": '_transcendental("pow", {n}, {0}, {1})',
    "ieee_asin": '_transcendental("asin", {n}, {0})',
    "ieee_acos": '_transcendental("acos", {n}, {0})',
    "ieee_atan": '_transcendental("atan", {n}, {0})',
    "ieee_atan2": '_transcendental("atan2", {n}, {0}, {1})',
    "ieee_tan": '_transcendental("tan", {n}, {0})',
    "ieee_sinh": '_transcendental("sinh", {n}, {0})',
    "ieee_cosh": '_transcendental("cosh", {n}, {0})',
    "ieee_tanh": '_transcendental("tanh", {n}, {0})',
    "ieee_exp": '_transcendental("exp", {n}, {0})',
    "ieee_log": '_transcendental("log", {n}, {0})',
}


def string(text: str) -> str:
    """A string literal in printable ASCII."""
    return json.dumps(text) if text.isascii() else ascii(text)


class PythonPrinter(Printer):
    comment_start, terminator, block_end = "#", "", ""
    true, false, and_, or_, not_ = "True", "False", " and ", " or ", "not "
    host = "ir"
    # The host calls that are not methods of `Backend`.
    spellings: ClassVar[Mapping[str, Spelling]] = {
        "field": "ir.constant(ir.operand({0}, {1}))[0]",
        "width": "len(ir.lanes(ir.whole({0})))",
        "reads": "(ir.lanes({0}) == {1})",
        "generation": "ir.gfx()",
        "lane_count": "len({0})",
        "lane": "{0}[{1}]",
        "equals": "_equals(ir, {0}, {1})",
        "uniform": "_is_uniform(ir, {0})",
        "found": "found.append(({0}, {1}))",
        "keyword": "{0}={1}",
    }

    def definition(self, function: code.Function, body: list[str]) -> Iterator[str]:
        names = (self.expression(code.Name(name)) for name, _ in function.parameters)
        return self.nested(f"def {function.name}({', '.join(names)}):", body)

    def let(self, let: code.Let) -> str:
        return f"{let.name} = {self.expression(let.value)}"

    def if_(self, condition: str) -> str:
        return f"if {condition}:"

    def for_(self, name: str, count: code.Expression) -> str:
        steps = "(0, 1)" if count == code.Number(2) else f"range({self.expression(count)})"
        return f"for {name} in {steps}:"

    def switch(self, switch: code.Switch) -> Iterator[str]:
        yield f"subject = {self.expression(switch.subject)}"
        for index, (case, body) in enumerate(switch.cases):
            header = f"{'elif' if index else 'if'} subject == {self.expression(case)}:"
            yield from self.nested(header, self.block(body))

    def operand(self, expression: code.Expression) -> str:
        text = super().operand(expression)
        return f"({text})" if isinstance(expression, code.Primitive | code.Cast) else text

    def primitive(self, call: code.Primitive) -> str:
        n = self.operand(call.bits)
        return _PRIMITIVES[call.name].format(
            *map(self.operand, call.args),
            n=n,
            m=self.operand(call.source_bits),
            mask=digits((1 << int(n)) - 1) if n.isdigit() else f"((1 << {n}) - 1)",
            direction=call.direction or "rne",
        )

    def one_of(self, test: code.OneOf) -> str:
        if len(test.values) > 8:
            return super().one_of(test)
        return f"{self.operand(test.index)} in {test.values}"

    def number(self, number: code.Number) -> str:
        return digits(number.value)

    def symbol(self, symbol: code.Symbol) -> str:
        return string(symbol.name)

    def items(self, items: list[str]) -> str:
        return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"

    def select(self, select: code.Select) -> str:
        parts = select.then, select.condition, select.otherwise
        return "{} if {} else {}".format(*map(self.operand, parts))

    def cast(self, cast: code.Cast) -> str:
        return self.expression(cast.operand)
