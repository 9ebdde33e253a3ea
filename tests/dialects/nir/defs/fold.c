/* Runs Mesa's constant folder on many inputs in one call. */
#include <string.h>

#include "nir.h"
#include "nir_constant_expressions.h"

/* `in` has a row of `count` values for each lane of each operand, and `out` one for each lane of
 * the result. A lane-wise opcode gets one lane. Returns false for an unknown name.
 */
bool fold(const char *name, unsigned bit_size, unsigned mode, unsigned count, const uint64_t *in,
          uint64_t *out, uint16_t *poison);

bool
fold(const char *name, unsigned bit_size, unsigned mode, unsigned count, const uint64_t *in,
     uint64_t *out, uint16_t *poison)
{
   nir_op op = 0;
   while (strcmp(nir_op_infos[op].name, name)) {
      if (++op == nir_num_opcodes)
         return false;
   }
   const nir_op_info *info = &nir_op_infos[op];
   const unsigned lanes = MAX2(info->output_size, 1);
   const unsigned result_bits = nir_alu_type_get_type_size(info->output_type) ?: bit_size;

   for (unsigned i = 0; i < count; i++) {
      nir_const_value values[NIR_ALU_MAX_INPUTS][NIR_MAX_VEC_COMPONENTS];
      nir_const_value result[NIR_MAX_VEC_COMPONENTS] = {0};
      nir_const_value *sources[NIR_ALU_MAX_INPUTS];
      const uint64_t *row = in;
      for (unsigned s = 0; s < info->num_inputs; s++) {
         const unsigned bits = nir_alu_type_get_type_size(info->input_types[s]) ?: bit_size;
         sources[s] = values[s];
         for (unsigned lane = 0; lane < MAX2(info->input_sizes[s], 1); lane++, row += count)
            values[s][lane] = nir_const_value_for_raw_uint(row[i], bits);
      }
      nir_eval_const_opcode(op, result, &poison[i], lanes, bit_size, sources, mode);
      for (unsigned lane = 0; lane < lanes; lane++)
         out[lane * count + i] = nir_const_value_as_uint(result[lane], result_bits);
   }
   return true;
}
