/* Builds a shader from commands. Each of the first three defines the next value, counting from 0.
 *
 *    input BITS LANES
 *    const BITS VALUE...
 *    alu OPCODE BITS LANES FP_MATH_CTRL WRAP SOURCE...
 *    output VALUE
 *    branch VALUE
 *
 * A source is VALUE:LANES, with a hex digit for each lane. In WRAP, 1 is nuw and 2 is nsw.
 */
#include "harness.h"

#include "nir_builder.h"
#include "util/u_dynarray.h"

static nir_builder builder;
static struct util_dynarray values;

nir_shader *
begin_shader(const nir_shader_compiler_options *options)
{
   builder = nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, options, "assembled");
   util_dynarray_clear(&values);
   return builder.shader;
}

static unsigned
value_count(void)
{
   return util_dynarray_num_elements(&values, nir_def *);
}

static nir_def *
value(uint64_t number)
{
   if (number >= value_count())
      fail("no such value");
   return *util_dynarray_element(&values, nir_def *, number);
}

static nir_def *
input(void)
{
   unsigned bits = next_number(), lanes = next_number();
   return nir_load_preamble(&builder, lanes, bits, .base = value_count());
}

static nir_def *
constant(void)
{
   nir_const_value lanes[NIR_MAX_VEC_COMPONENTS];
   unsigned bits = next_number(), count = 0;
   for (char *word; count < NIR_MAX_VEC_COMPONENTS && (word = next_word());)
      lanes[count++] = nir_const_value_for_raw_uint(strtoull(word, NULL, 0), bits);
   return nir_build_imm(&builder, count, bits, lanes);
}

static nir_def *
alu(void)
{
   const char *name = next_word();
   nir_op op = 0;
   while (strcmp(nir_op_infos[op].name, name)) {
      if (++op == nir_num_opcodes)
         fail("no opcode %s", name);
   }
   nir_alu_instr *instr = nir_alu_instr_create(builder.shader, op);
   unsigned bits = next_number(), lanes = next_number();
   nir_def_init(&instr->instr, &instr->def, lanes, bits);
   instr->fp_math_ctrl = nir_op_valid_fp_math_ctrl(op, next_number());
   unsigned wrap = next_number();
   instr->no_unsigned_wrap = wrap & 1;
   instr->no_signed_wrap = wrap >> 1;
   for (unsigned i = 0; i < nir_op_infos[op].num_inputs; i++) {
      char *swizzle;
      instr->src[i].src = nir_src_for_ssa(value(strtoull(next_word(), &swizzle, 10)));
      for (unsigned lane = 0; *++swizzle; lane++)
         instr->src[i].swizzle[lane] = *swizzle <= '9' ? *swizzle - '0' : *swizzle - 'a' + 10;
   }
   nir_builder_instr_insert(&builder, &instr->instr);
   return &instr->def;
}

bool
assemble(const char *command)
{
   if (!strcmp(command, "output")) {
      nir_store_preamble(&builder, value(next_number()));
      return true;
   }
   if (!strcmp(command, "branch")) {
      nir_pop_if(&builder, nir_push_if(&builder, value(next_number())));
      return true;
   }
   nir_def *def = !strcmp(command, "input")   ? input()
                  : !strcmp(command, "const") ? constant()
                  : !strcmp(command, "alu")   ? alu()
                                              : NULL;
   if (def)
      util_dynarray_append_typed(&values, nir_def *, def);
   return def != NULL;
}
