"""A guard over constants as a Python function. Every value, a float too, is its bits."""

from __future__ import annotations

import re
from collections import Counter

from rewrite.core.graph import Node
from rewrite.core.primitives import FORMATS
from rewrite.emit.text import comment
from rewrite.match.checks import Formula
from rewrite.match.formulas import statements


def _rounded(exact: str) -> str:
    """Float arithmetic, given as an expression over exact numbers."""
    decoded = re.sub(r"\{\d\}", r"decode(\g<0>, {n})", exact)
    return f'rounded({decoded}, {{bits}}, "{{direction}}")'


# `n` is the size of the first operand, `bits` that of the result, and `mask` has `bits` ones.
_SPELLINGS = {
    "iadd": "({0} + {1}) & {mask}",
    "isub": "({0} - {1}) & {mask}",
    "imul": "({0} * {1}) & {mask}",
    "umul_high": "({0} * {1}) >> {n}",
    "imul_high": "(as_signed({0}, {n}) * as_signed({1}, {n})) >> {n} & {mask}",
    "udiv": "{1} and {0} // {1}",
    "umod": "{1} and {0} % {1}",
    "idiv": "signed_quotient({n}, {0}, {1}) & {mask}",
    "irem": "signed_remainder({n}, {0}, {1}) & {mask}",
    "iand": "{0} & {1}",
    "ior": "{0} | {1}",
    "ixor": "{0} ^ {1}",
    "inot": "{0} ^ {mask}",
    "ishl": "({0} << {1} % {n}) & {mask}",
    "ishr": "(as_signed({0}, {n}) >> {1} % {n}) & {mask}",
    "ushr": "{0} >> {1} % {n}",
    "ieq": "{0} == {1}",
    "ilt": "as_signed({0}, {n}) < as_signed({1}, {n})",
    "ult": "{0} < {1}",
    "bcsel": "{1} if {0} else {2}",
    "u2u": "{0} & {mask}",
    "i2i": "as_signed({0}, {n}) & {mask}",
    "concat": "{1} << {n} | {0}",
    "bit_count": "{0}.bit_count()",
    "ufind_msb": "({0}.bit_length() - 1) & {mask}",
    "find_lsb": "(({0} & -{0}).bit_length() - 1) & {mask}",
    "bitfield_reverse": 'int(format({0}, "0{n}b")[::-1], 2)',
    "to_bits": "{1} if math.isnan(as_float({0}, {n})) else {0}",
    "flush": "{0} if {0} & {infinity} else {0} & {sign}",
    "ieee_neg": "{0} ^ {sign}",
    "ieee_abs": "{0} & ~{sign}",
    "ieee_lt": "as_float({0}, {n}) < as_float({1}, {n})",
    "ieee_le": "as_float({0}, {n}) <= as_float({1}, {n})",
    "ieee_eq": "as_float({0}, {n}) == as_float({1}, {n})",
    "ieee_is_nan": "math.isnan(as_float({0}, {n}))",
    "ieee_is_negative": "is_negative(as_float({0}, {n}))",
    "ieee_to_int": "to_integer(as_float({0}, {n}), {bits}, True)",
    "ieee_to_uint": "to_integer(as_float({0}, {n}), {bits}, False)",
    "ieee_from_int": '_from_integer(as_signed({0}, {n}), {bits}, "{direction}")',
    "ieee_from_uint": '_from_integer({0}, {bits}, "{direction}")',
    "ieee_add": _rounded('add({0}, {1}, "{direction}")'),
    "ieee_mul": _rounded("multiply({0}, {1})"),
    "ieee_div": _rounded("divide({0}, {1})"),
    "ieee_fma": _rounded('add(multiply({0}, {1}), {2}, "{direction}")'),
    "ieee_sqrt": _rounded("square_root({0})"),
    "ieee_convert": _rounded("{0}"),
    "ieee_round": _rounded('to_integral({0}, "{direction}")'),
    "ieee_min": _rounded("minimum({0}, {1})"),
    "ieee_max": _rounded("maximum({0}, {1})"),
    "ieee_exp2": '_transcendental("exp2", {bits}, {0})',
    "ieee_log2": '_transcendental("log2", {bits}, {0})',
    "ieee_sin": '_transcendental("sin", {bits}, {0})',
    "ieee_cos": '_transcendental("cos", {bits}, {0})',
    "ieee_sin_turns": '_transcendental("sin", {bits}, {0}, turns=True)',
    "ieee_cos_turns": '_transcendental("cos", {bits}, {0}, turns=True)',
    "ieee_pow": '_transcendental("pow", {bits}, {0}, {1})',
}
_UNCHANGED = ("to_float", "roughly")
_LONGEST_INLINE = 60
_ONE_CALL = re.compile(r"[\w.]+\([^()]*\)")


def function(name: str, formula: Formula) -> str:
    sizes = [f"size{index}" for index in range(len(formula.cases[0][0]))]
    modes = [f"{mode}{bits}" for mode, bits in formula.modes]
    constants = [f"c{index}" for index in range(formula.constants)]
    lines = [f"# {comment(formula.text)}", f"def {name}({', '.join(sizes + modes + constants)}):"]
    for row, node in formula.cases:
        if sizes:
            tests = (f"{size} == {bits}" for size, bits in zip(sizes, row, strict=True))
            lines.append(f"    if {' and '.join(tests)}:")
        lines += [f"{'    ' * bool(sizes)}    {line}" for line in _body(node)]
    return "\n".join([*lines, "    return False"] if sizes else lines)


def names_used(source: str) -> set[str]:
    code = "\n".join(line for line in source.split("\n") if not line.startswith("#"))
    return set(re.findall(r"[A-Za-z_]\w*", code))


def _body(result: Node) -> list[str]:
    nodes = statements(result)
    uses: Counter[Node] = Counter()
    for node in nodes:
        for index, arg in enumerate(node.args):
            uses[arg] += _SPELLINGS.get(node.op, "").count(f"{{{index}}}") or 1
    texts: dict[Node, str] = {}
    lines: list[str] = []

    def text(node: Node) -> str:
        if node.op == "const":
            return hex(node.value) if node.value > 64 else str(node.value)
        return texts[node] if node.args else str(node.detail)

    for node in nodes:
        args = [text(arg) for arg in node.args]
        if node.op in _UNCHANGED and args[0].isalnum():
            texts[node] = args[0]
            continue
        spelled = _spell(node, args)
        if node is result:
            return [*lines, f"return {spelled}"]
        if uses[node] == 1 and len(spelled) <= _LONGEST_INLINE:
            texts[node] = spelled if _ONE_CALL.fullmatch(spelled) else f"({spelled})"
        else:
            texts[node] = f"t{len(lines)}"
            lines.append(f"{texts[node]} = {spelled}")
    return [*lines, f"return {text(result)}"]


def _spell(node: Node, args: list[str]) -> str:
    if node.op in _UNCHANGED:
        return args[0]
    if node.op == "inot" and node.bits == 1:
        return f"not {args[0]}"
    form = FORMATS.get(node.bits)
    return _SPELLINGS[node.op].format(
        *args,
        n=node.args[0].bits,
        bits=node.bits,
        mask=hex((1 << node.bits) - 1),
        sign=form and hex(form.sign),
        infinity=form and hex(form.infinity),
        direction=node.detail or "rne",
    )
