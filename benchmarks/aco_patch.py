"""Makes a copy of ACO's optimiser in which the generated pass takes the place of its combines.

docs/aco-cpp.md lists what is left of ACO's own work.
"""

from __future__ import annotations

import re

from rewrite.radv.build import BuildError

PASS = "rewrite_combines"

_DECLARATIONS = f"""
bool {PASS}(Program* program);
bool {PASS}_knows(const Instruction* instr);
void optimize_with_rules(Program* program);

static bool
is_ours(const Instruction* instr)
{{
   return instr->isVALU() && {PASS}_knows(instr);
}}
"""

# For our instructions, the first phase only follows the copies that it found, as inside vectors.
_LABEL = """
   if (is_ours(instr.get())) {
      bool reads_copy = false;
      for (const Operand& op : instr->operands)
         reads_copy |= op.isTemp() && (ctx.info[op.tempId()].label & (label_temp | label_constant));
      if (reads_copy)
         alu_propagate_temp_const(ctx, instr, false);
      for (const Definition& def : instr->definitions)
         ctx.info[def.tempId()].parent_instr = instr.get();
      return;
   }
"""


def _start_of(function: str) -> str:
    return rf"^{function}\([^{{]*\{{\n"


# Each text goes in after the one match of its pattern.
_INSERTIONS = (
    (r"^namespace aco \{\n", _DECLARATIONS),
    (_start_of("optimize"), f"   {PASS}(program);\n"),
    (_start_of("label_instruction"), _LABEL),
    (_start_of("combine_instruction"), "   if (is_ours(instr.get()))\n      return;\n"),
    (_start_of("apply_insert"), "   if (parent->isVALU())\n      return nullptr;\n"),
    (
        r"^ +/\* Check operands for whether we can apply constants.*\n",
        "   if (is_ours(instr.get()))\n      return;\n",
    ),
)


def patched(source: str) -> str:
    """The text of `aco_optimizer.cpp`, changed to define `aco::optimize_with_rules`."""
    for pattern, text in _INSERTIONS:
        found = list(re.finditer(pattern, source, re.MULTILINE))
        if len(found) != 1:
            raise BuildError(f"aco_optimizer.cpp is not that of Mesa 26.1: cannot find {pattern}")
        source = source[: found[0].end()] + text + source[found[0].end() :]
    return re.sub(r"^optimize\(", "optimize_with_rules(", source, flags=re.MULTILINE)
