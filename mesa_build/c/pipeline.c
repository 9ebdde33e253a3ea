/* Takes SPIR-V through the steps that matter to an algebraic pass, roughly in RADV's order. */
#include "harness.h"

#include "ac_gpu_info.h"
#include "ac_nir.h"
#include "spirv/nir_spirv.h"
#include "spirv/spirv.h"
#include "util/os_file.h"

/* RADV's options for gfx10.3: those of all AMD drivers, and the ones that RADV adds. */
void
set_radv_options(nir_shader_compiler_options *options)
{
   const struct ac_compiler_info navi21 = {
      .gfx_level = GFX10_3,
      .has_accelerated_dot_product = true,
      .has_packed_math_16bit = true,
   };
   ac_nir_set_options(&navi21, false, options);
   options->max_unroll_iterations = 32;
   options->max_unroll_iterations_aggressive = 128;
   options->lower_doubles_options =
      nir_lower_drcp | nir_lower_dsqrt | nir_lower_drsq | nir_lower_ddiv;
}

static mesa_shader_stage
stage_of(const uint32_t *words, size_t count)
{
   for (size_t at = 5; at + 1 < count && words[at] >> 16; at += words[at] >> 16) {
      if ((words[at] & 0xffff) != SpvOpEntryPoint)
         continue;
      switch (words[at + 1]) {
      case SpvExecutionModelVertex:
         return MESA_SHADER_VERTEX;
      case SpvExecutionModelFragment:
         return MESA_SHADER_FRAGMENT;
      case SpvExecutionModelGLCompute:
         return MESA_SHADER_COMPUTE;
      }
   }
   fail("no vertex, fragment or compute entry point");
}

/* 16-bit operations stay in pairs, as on hardware with packed math. */
static uint8_t
alu_width(const nir_instr *instr, const void *data)
{
   return instr->type == nir_instr_type_alu && nir_instr_as_alu(instr)->def.bit_size == 16 ? 2 : 1;
}

nir_shader *
load_spirv(const char *path, const nir_shader_compiler_options *options)
{
   size_t size;
   uint32_t *words = (uint32_t *)os_read_file(path, &size);
   if (!words)
      fail("cannot read %s", path);
   const struct spirv_to_nir_options reader = {
      .environment = NIR_SPIRV_VULKAN,
      .ubo_addr_format = nir_address_format_32bit_index_offset,
      .ssbo_addr_format = nir_address_format_32bit_index_offset,
      .phys_ssbo_addr_format = nir_address_format_64bit_global,
      .push_const_addr_format = nir_address_format_logical,
      .shared_addr_format = nir_address_format_32bit_offset,
      .constant_addr_format = nir_address_format_64bit_global,
   };
   nir_shader *shader = spirv_to_nir(words, size / 4, NULL, 0, stage_of(words, size / 4), "main",
                                     &reader, options);
   free(words);
   if (!shader)
      fail("Mesa's reader rejects %s", path);

   nir_lower_variable_initializers(shader, nir_var_function_temp);
   nir_lower_returns(shader);
   nir_inline_functions(shader);
   nir_opt_copy_prop(shader);
   nir_opt_deref(shader);
   nir_remove_non_entrypoints(shader);
   nir_lower_variable_initializers(shader, ~0);
   nir_split_var_copies(shader);
   nir_split_per_member_structs(shader);
   nir_lower_global_vars_to_local(shader);
   nir_lower_var_copies(shader);
   nir_lower_vars_to_ssa(shader);
   nir_lower_system_values(shader);
   nir_lower_compute_system_values(shader, NULL);
   nir_remove_dead_variables(shader, nir_var_function_temp, NULL);
   nir_validate_shader(shader, path);
   return shader;
}

void
count_round(unsigned *rounds)
{
   if (++*rounds == 500)
      fail("the passes do not settle");
}

static void
optimize_once_lowered(nir_shader *shader, pass_fn algebraic)
{
   const nir_opt_peephole_select_options select = {
      .limit = 8,
      .indirect_load_ok = true,
      .expensive_alu_ok = true,
      .discard_ok = true,
   };
   nir_lower_load_const_to_scalar(shader);
   nir_lower_alu_width(shader, alu_width, NULL);
   nir_opt_fp_math_ctrl(shader);
   bool progress;
   unsigned rounds = 0;
   do {
      count_round(&rounds);
      progress = nir_lower_vars_to_ssa(shader);
      progress |= nir_opt_copy_prop_vars(shader);
      progress |= nir_opt_dead_write_vars(shader);
      nir_lower_phis_to_scalar(shader, NULL, NULL);
      progress |= nir_opt_copy_prop(shader);
      progress |= nir_opt_remove_phis(shader);
      progress |= nir_opt_dce(shader);
      progress |= nir_opt_dead_cf(shader);
      progress |= nir_opt_loop(shader);
      progress |= nir_opt_if(shader, nir_opt_if_optimize_phi_true_false);
      progress |= nir_opt_cse(shader);
      progress |= nir_opt_peephole_select(shader, &select);
      progress |= nir_opt_constant_folding(shader);
      progress |= algebraic(shader);
      progress |= nir_opt_undef(shader);
      progress |= nir_opt_loop_unroll(shader);
   } while (progress);
}

void
optimize(nir_shader *shader, pass_fn algebraic, pass_fn late)
{
   optimize_once_lowered(shader, algebraic);

   /* Address arithmetic is much of what the rules see in compute shaders. */
   nir_lower_flrp(shader, 16 | 32 | 64, false);
   nir_lower_explicit_io(shader, nir_var_mem_push_const, nir_address_format_32bit_offset);
   nir_lower_explicit_io(shader, nir_var_mem_ubo | nir_var_mem_ssbo,
                         nir_address_format_32bit_index_offset);
   nir_lower_vars_to_explicit_types(shader, nir_var_mem_shared, glsl_get_natural_size_align_bytes);
   nir_lower_explicit_io(shader, nir_var_mem_shared, nir_address_format_32bit_offset);
   nir_lower_explicit_io(shader, nir_var_mem_global, nir_address_format_64bit_global);
   nir_opt_idiv_const(shader, 8);
   nir_lower_idiv(shader, &(nir_lower_idiv_options){ .allow_fp16 = true });
   optimize_once_lowered(shader, algebraic);

   for (unsigned rounds = 0; late(shader); count_round(&rounds)) {
      nir_opt_constant_folding(shader);
      nir_opt_copy_prop(shader);
      nir_opt_dce(shader);
      nir_opt_cse(shader);
   }
}
