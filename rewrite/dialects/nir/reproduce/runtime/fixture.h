/* Builds one expression, and has Mesa's constant folder evaluate it before and after a pass. */
class reproducer : public nir_test {
protected:
   /* What an instruction allows. Without any, it is exact and preserves every special value. */
   enum licence : unsigned {
      nsz = nir_fp_preserve_signed_zero,
      ninf = nir_fp_preserve_inf,
      nnan = nir_fp_preserve_nan,
      contract = nir_fp_no_contract,
      inexact = nir_fp_exact,
      nsw = 1u << 30,
      nuw = 1u << 31,
   };

   /* Floats are equal if both are NaN, if both are zero under `nsz`, or if both are finite and at
    * most `tolerance` apart.
    */
   struct comparison {
      bool as_float;
      bool nsz;
      double tolerance;
   };

   struct operand {
      operand(nir_def *def) : def(def) {}
      operand(nir_def *def, std::initializer_list<uint8_t> lanes) : def(def), swizzle(lanes) {}

      nir_def *def;
      std::vector<uint8_t> swizzle;
   };

   using lanes = std::vector<uint64_t>;

   reproducer() : nir_test("reproducer") {}

   nir_def *constant(unsigned bits, const lanes &value)
   {
      nir_const_value raw[NIR_MAX_VEC_COMPONENTS] = {};
      for (unsigned i = 0; i < value.size(); i++)
         raw[i] = nir_const_value_for_raw_uint(value[i], bits);
      return nir_build_imm(b, value.size(), bits, raw);
   }

   /* The pass knows nothing of this value. */
   nir_def *input(unsigned bits, const lanes &value)
   {
      return given(nir_unit_test_uniform_input(b, value.size(), bits), value);
   }

   nir_def *ubo(unsigned bits, const lanes &value)
   {
      nir_def *zero = nir_imm_int(b, 0);
      return given(nir_load_ubo_vec4(b, value.size(), bits, zero, zero), value);
   }

   /* Mesa's analyses of floats see this value, but patterns see no constant. */
   nir_def *known_float(unsigned bits, const lanes &value)
   {
      return alu(nir_op_mov, bits, value.size(), {constant(bits, value)});
   }

   /* Those of integers do not look through a move. */
   nir_def *known_integer(unsigned bits, const lanes &value)
   {
      return alu(nir_op_ior, bits, value.size(), {constant(bits, value), constant(bits, value)});
   }

   nir_def *alu(nir_op op, unsigned bits, unsigned width, const std::vector<operand> &operands,
                unsigned licences = 0)
   {
      nir_alu_instr *instr = nir_alu_instr_create(b->shader, op);
      for (unsigned i = 0; i < operands.size(); i++) {
         instr->src[i].src = nir_src_for_ssa(operands[i].def);
         std::copy(operands[i].swizzle.begin(), operands[i].swizzle.end(), instr->src[i].swizzle);
      }
      instr->fp_math_ctrl = nir_op_valid_fp_math_ctrl(op, nir_fp_no_fast_math & ~licences);
      instr->no_signed_wrap = (licences & nsw) != 0;
      instr->no_unsigned_wrap = (licences & nuw) != 0;
      nir_def_init(&instr->instr, &instr->def, width, bits);
      nir_builder_instr_insert(b, &instr->instr);
      return &instr->def;
   }

   nir_src *output(nir_def *def)
   {
      return &nir_unit_test_output(b, def)->src[0];
   }

   nir_src *branch(nir_def *def)
   {
      nir_if *nif = nir_push_if(b, def);
      nir_pop_if(b, nif);
      return &nif->condition;
   }

   void expect_same(nir_src *result, comparison how, const std::function<void()> &pass)
   {
      nir_validate_shader(b->shader, "before the pass");
      const value before = evaluate(result->ssa);
      const unsigned bits = result->ssa->bit_size, width = result->ssa->num_components;
      if (before.poison == nir_component_mask(width))
         GTEST_SKIP() << "The constant folder gives the pattern no value at these inputs.";

      pass();
      values.clear();
      const value after = evaluate(result->ssa);
      for (unsigned i = 0; i < width; i++) {
         if (before.poison & BITFIELD_BIT(i))
            continue;
         if (after.poison & BITFIELD_BIT(i)) {
            ADD_FAILURE() << "Lane " << i << " was " << text(before.lane[i], bits, how)
                          << ", and the pass made it undefined.";
         } else if (!same(before.lane[i], after.lane[i], bits, how)) {
            ADD_FAILURE() << "Lane " << i << " was " << text(before.lane[i], bits, how)
                          << ", and the pass made it " << text(after.lane[i], bits, how) << ".";
         }
      }
      if (!HasFailure())
         nir_validate_shader(b->shader, "after the pass");
   }

   /* Invalid NIR trips assertions, so this runs the pass in a process of its own. */
   void expect_valid(nir_src *result, comparison how, const std::function<void()> &pass)
   {
      EXPECT_EXIT((expect_same(result, how, pass), exit(HasFailure())),
                  testing::ExitedWithCode(0), "");
   }

private:
   struct value {
      nir_const_value lane[NIR_MAX_VEC_COMPONENTS];
      nir_component_mask_t poison;
   };

   std::map<nir_def *, value> inputs, values;

   nir_def *given(nir_def *def, const lanes &raw)
   {
      for (unsigned i = 0; i < raw.size(); i++)
         inputs[def].lane[i] = nir_const_value_for_raw_uint(raw[i], def->bit_size);
      return def;
   }

   const value &evaluate(nir_def *def)
   {
      if (inputs.count(def))
         return inputs[def];
      if (!values.count(def)) {
         value result = {};
         nir_instr *instr = nir_def_instr(def);
         if (instr->type == nir_instr_type_alu)
            result = fold(nir_instr_as_alu(instr));
         else if (instr->type == nir_instr_type_load_const)
            std::copy_n(nir_instr_as_load_const(instr)->value, def->num_components, result.lane);
         else
            result.poison = nir_component_mask(def->num_components);
         values[def] = result;
      }
      return values[def];
   }

   value fold(nir_alu_instr *instr)
   {
      const nir_op_info &info = nir_op_infos[instr->op];
      const nir_component_mask_t all = nir_component_mask(instr->def.num_components);
      unsigned bits = nir_alu_type_get_type_size(info.output_type) ? 0 : instr->def.bit_size;
      value sources[NIR_ALU_MAX_INPUTS] = {}, result = {};
      nir_const_value *pointers[NIR_ALU_MAX_INPUTS];
      nir_component_mask_t inherited = 0;

      for (unsigned i = 0; i < info.num_inputs; i++) {
         nir_def *def = instr->src[i].src.ssa;
         const value &whole = evaluate(def);
         if (!bits && !nir_alu_type_get_type_size(info.input_types[i]))
            bits = def->bit_size;
         pointers[i] = sources[i].lane;
         for (unsigned j = 0; j < nir_ssa_alu_instr_src_components(instr, i); j++) {
            const unsigned lane = instr->src[i].swizzle[j];
            EXPECT_LT(lane, def->num_components) << info.name << " reads a missing lane.";
            sources[i].lane[j] = whole.lane[lane];
            /* An arm that is not selected may be undefined. */
            const bool unused = instr->op == nir_op_bcsel && i == (sources[0].lane[j].b ? 2 : 1);
            if ((whole.poison & BITFIELD_BIT(lane)) && !unused)
               inherited |= info.input_sizes[i] ? all : BITFIELD_BIT(j);
         }
      }
      nir_eval_const_opcode(instr->op, result.lane, &result.poison, instr->def.num_components,
                            bits ? bits : 32, pointers,
                            b->shader->info.float_controls_execution_mode);
      result.poison = (result.poison | inherited) & all;
      return result;
   }

   static bool same(nir_const_value x, nir_const_value y, unsigned bits, comparison how)
   {
      if (nir_const_value_as_uint(x, bits) == nir_const_value_as_uint(y, bits))
         return true;
      if (!how.as_float)
         return false;
      const double p = nir_const_value_as_float(x, bits), q = nir_const_value_as_float(y, bits);
      if (!std::isfinite(p) || !std::isfinite(q))
         return std::isnan(p) && std::isnan(q);
      return p == q ? how.nsz : std::fabs(p - q) <= how.tolerance;
   }

   static std::string text(nir_const_value x, unsigned bits, comparison how)
   {
      std::ostringstream out;
      out << "0x" << std::hex << nir_const_value_as_uint(x, bits);
      if (how.as_float)
         out << " (" << nir_const_value_as_float(x, bits) << ")";
      return out.str();
   }
};
