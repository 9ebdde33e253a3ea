"""Spells guards over constants in C that is also valid C++.

Every node becomes one `uint64_t` that holds its bits. The text needs `<math.h>`, `<stdbool.h>`,
`<stdint.h>` and `<string.h>`, and nothing from Mesa.
"""

from __future__ import annotations

from collections.abc import Iterable

from rewrite.core.graph import Node, ordered
from rewrite.emit.c_family import CPrinter
from rewrite.match.checks import Formula

# {0}, {1} and {2} are the operands, {n} the result's size, {m} the size of the first operand, and
# {r} the direction of rounding.
_SPELLINGS = {
    "iadd": "rw_mask({0} + {1}, {n})",
    "isub": "rw_mask({0} - {1}, {n})",
    "imul": "rw_mask({0} * {1}, {n})",
    "umul_high": "rw_umul_high({0}, {1}, {n})",
    "imul_high": "rw_imul_high({0}, {1}, {n})",
    "udiv": "rw_udiv({0}, {1})",
    "umod": "rw_umod({0}, {1})",
    "idiv": "rw_idiv({0}, {1}, {n})",
    "irem": "rw_irem({0}, {1}, {n})",
    "iand": "{0} & {1}",
    "ior": "{0} | {1}",
    "ixor": "{0} ^ {1}",
    "inot": "rw_mask(~(uint64_t){0}, {n})",
    "ishl": "rw_mask({0} << {1} % {n}, {n})",
    "ishr": "rw_ishr({0}, {1}, {n})",
    "ushr": "{0} >> {1} % {n}",
    "ieq": "rw_ieq({0}, {1})",
    "ilt": "rw_ilt({0}, {1}, {m})",
    "ult": "rw_ult({0}, {1})",
    "bcsel": "{0} ? {1} : {2}",
    "u2u": "rw_mask({0}, {n})",
    "i2i": "rw_mask(rw_extend({0}, {m}), {n})",
    "concat": "{0} | {1} << {m}",
    "bit_count": "rw_bit_count({0})",
    "ufind_msb": "rw_ufind_msb({0})",
    "find_lsb": "rw_find_lsb({0})",
    "bitfield_reverse": "rw_bitfield_reverse({0}, {n})",
    "to_float": "{0}",
    "to_bits": "rw_ieee_is_nan({0}, {n}) ? {1} : {0}",
    "ieee_add": "rw_ieee_add({0}, {1}, {n}, {r})",
    "ieee_mul": "rw_ieee_mul({0}, {1}, {n}, {r})",
    "ieee_div": "rw_ieee_div({0}, {1}, {n}, {r})",
    "ieee_fma": "rw_ieee_fma({0}, {1}, {2}, {n}, {r})",
    "ieee_sqrt": "rw_ieee_sqrt({0}, {n}, {r})",
    "ieee_convert": "rw_ieee_convert({0}, {m}, {n}, {r})",
    "ieee_from_int": "rw_ieee_from_int({0}, {m}, {n}, {r})",
    "ieee_from_uint": "rw_ieee_from_uint({0}, {n}, {r})",
    "ieee_round": "rw_ieee_round({0}, {n}, {r})",
    "ieee_to_int": "rw_ieee_to_int({0}, {m}, {n})",
    "ieee_to_uint": "rw_ieee_to_uint({0}, {m}, {n})",
    "ieee_neg": "rw_ieee_neg({0}, {n})",
    "ieee_abs": "rw_ieee_abs({0}, {n})",
    "ieee_min": "rw_ieee_min({0}, {1}, {n})",
    "ieee_max": "rw_ieee_max({0}, {1}, {n})",
    "ieee_lt": "rw_ieee_lt({0}, {1}, {m})",
    "ieee_le": "rw_ieee_le({0}, {1}, {m})",
    "ieee_eq": "rw_ieee_eq({0}, {1}, {m})",
    "ieee_is_nan": "rw_ieee_is_nan({0}, {m})",
    "ieee_is_negative": "rw_ieee_is_negative({0}, {m})",
    "ieee_exp2": "rw_from_double(exp2(rw_to_double({0}, {n})), {n})",
    "ieee_log2": "rw_from_double(log2(rw_to_double({0}, {n})), {n})",
    "ieee_sin": "rw_from_double(sin(rw_to_double({0}, {n})), {n})",
    "ieee_cos": "rw_from_double(cos(rw_to_double({0}, {n})), {n})",
    "ieee_sin_turns": "rw_from_double(sin(rw_radians({0}, {n})), {n})",
    "ieee_cos_turns": "rw_from_double(cos(rw_radians({0}, {n})), {n})",
    "ieee_pow": "rw_from_double(pow(rw_to_double({0}, {n}), rw_to_double({1}, {n})), {n})",
    "roughly": "{0}",
    "flush": "rw_flush({0}, {n})",
}


def prelude(formulas: Iterable[Formula]) -> str:
    """The helpers that these formulas call. The integer ones are always there."""
    return CPrinter().prelude(node for formula in formulas for _, node in formula.cases)


def formula_function(formula: Formula, name: str) -> str:
    """`static uint64_t name(sizes..., modes..., constants...)`, for one lane."""
    sizes = [f"size{i}" for i in range(len(formula.cases[0][0]) if formula.cases else 0)]
    parameters = [
        *(f"unsigned {size}" for size in sizes),
        *(f"uint64_t {mode}{bits}" for mode, bits in formula.modes),
        *(f"uint64_t c{i}" for i in range(formula.constants)),
    ]
    lines = ["static uint64_t", f"{name}({', '.join(parameters) or 'void'})", "{"]
    read = {n.detail for n in ordered(node for _, node in formula.cases) if n.op == "input"}
    inputs = [parameter.split()[1] for parameter in parameters[len(sizes) :]]
    lines += [f"   (void){unread};" for unread in inputs if unread not in read]
    for bits, node in formula.cases:
        if not sizes:
            return "\n".join([*lines, *(f"   {line}" for line in statements(node)), "}\n"])
        applies = " && ".join(f"{size} == {n}" for size, n in zip(sizes, bits, strict=True))
        lines += [f"   if ({applies}) {{", *(f"      {line}" for line in statements(node)), "   }"]
    return "\n".join([*lines, "   return 0;", "}\n"])


def statements(root: Node) -> list[str]:
    """Statements that compute a node from inputs of the same names, and return it."""
    names: dict[Node, str] = {}
    lines: list[str] = []
    for node in ordered([root]):
        if node.op == "const":
            names[node] = f"UINT64_C({node.value:#x})"
        elif node.op == "input":
            names[node] = str(node.detail)
        else:
            operands = [names[arg] for arg in node.args]
            rounding = f"RW_{node.detail}".upper()
            text = _SPELLINGS[node.op].format(
                *operands, n=node.bits, m=node.args[0].bits, r=rounding
            )
            names[node] = f"t{len(lines)}"
            lines.append(f"uint64_t {names[node]} = {text};")
    return [*lines, f"return {names[root]};"]
