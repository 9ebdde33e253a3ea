/* Asks the predicates of nir_search_helpers.h about constants. HELPERS lists them. */
#include "nir.h"
#include "nir_builder.h"
#include "nir_search_helpers.h"

void ask(unsigned helper, const char *reader, unsigned bits, unsigned count, const uint64_t *values,
         bool *answers);

void
ask(unsigned helper, const char *reader, unsigned bits, unsigned count, const uint64_t *values,
    bool *answers)
{
   static const nir_search_variable_cond helpers[] = {HELPERS};
   static const nir_shader_compiler_options options;
   const uint8_t swizzle[NIR_MAX_VEC_COMPONENTS] = {0};
   nir_op op = 0;
   while (strcmp(nir_op_infos[op].name, reader))
      op++;

   glsl_type_singleton_init_or_ref();
   for (unsigned i = 0; i < count; i++) {
      nir_builder b = nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, &options, "ask");
      b.fp_math_ctrl = nir_fp_no_fast_math;
      nir_def *value = nir_imm_intN_t(&b, values[i], bits);
      nir_alu_instr *instr = nir_def_as_alu(nir_build_alu2(&b, op, value, value));
      nir_fp_analysis_state ranges = nir_create_fp_analysis_state(b.impl);
      nir_search_state state = {
         .range_ht = &ranges,
         .numlsb_ht = _mesa_pointer_hash_table_create(b.shader),
      };
      answers[i] = helpers[helper](&state, instr, 0, 1, swizzle);
      nir_free_fp_analysis_state(&ranges);
      ralloc_free(b.shader);
   }
   glsl_type_singleton_decref();
}
