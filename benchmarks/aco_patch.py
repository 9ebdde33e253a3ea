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
      const uint64_t copy_labels = label_temp | label_constant | label_phys_reg;
      bool reads_copy = false;
      for (const Operand& op : instr->operands)
         reads_copy |= op.isTemp() && (ctx.info[op.tempId()].label & copy_labels);
      if (reads_copy)
         alu_propagate_temp_const(ctx, instr, false);
      for (const Definition& def : instr->definitions)
         ctx.info[def.tempId()].parent_instr = instr.get();
      return;
   }
"""

# The second only reads through scalar extracts and parts of vectors, which the rules do not see.
_COMBINE = """
   if (is_ours(instr.get())) {
      bool reads_part = false;
      for (const Operand& op : instr->operands) {
         if (op.isTemp()) {
            ssa_info& info = ctx.info[op.tempId()];
            reads_part |= op.isOfType(RegType::sgpr) ? info.is_extract() : info.is_temp();
         }
      }
      if (reads_part && !is_dead(ctx.uses, instr.get()))
         alu_propagate_temp_const(ctx, instr, true);
      return;
   }
"""


def _start_of(function: str) -> str:
    return rf"^{function}\([^{{]*\{{\n"


def _if_ours(statement: str) -> str:
    return f"   if (is_ours(instr.get()))\n      {statement};\n"


# Each text goes in after the one match of its pattern.
_INSERTIONS = (
    (r"^namespace aco \{\n", _DECLARATIONS),
    (_start_of("optimize"), f"   {PASS}(program);\n"),
    (_start_of("label_instruction"), _LABEL),
    (_start_of("combine_instruction"), _COMBINE),
    # Rematerialising searches a tree for every operand.
    (
        r"^remat_constants_instr\([^{]*\{\n.*\n +if \(",
        "(op.isTemp() && !ctx.info[op.tempId()].is_constant()) || ",
    ),
    # Adds into offsets.
    (_start_of("parse_base_offset"), "   return false;\n"),
    # Every pattern, and all that is folded into a producer but an extract into a load.
    (r"^   if \(apply_output\(ctx, instr\)\)\n +return;\n", "   return;\n"),
    (
        _start_of("apply_output"),
        "   if (instr->opcode != aco_opcode::p_extract)\n      return false;\n",
    ),
    (_start_of("apply_insert"), "   return nullptr;\n"),
    (_start_of("opt_split_cvt_pkrtz"), "   return;\n"),
    (r"/\* Combine DPP copies into VALU.*\n +if \(", "false && "),
    (r"^ +/\* Check operands for whether we can apply constants.*\n", _if_ours("return")),
)


def patched(source: str) -> str:
    """The text of `aco_optimizer.cpp`, changed to define `aco::optimize_with_rules`."""
    for pattern, text in _INSERTIONS:
        found = list(re.finditer(pattern, source, re.MULTILINE))
        if len(found) != 1:
            raise BuildError(f"aco_optimizer.cpp is not that of Mesa 26.1: cannot find {pattern}")
        source = source[: found[0].end()] + text + source[found[0].end() :]
    return re.sub(r"^optimize\(", "optimize_with_rules(", source, flags=re.MULTILINE)
