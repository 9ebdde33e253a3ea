/* Finds an encoding for a node that the target's hardware has, if there is one.
 *
 * Each source can be supplied in several ways: an inline constant, a literal, the register that a
 * copy read, or the copy itself. The first combination that some format takes is used.
 */

/* One way to supply a source. The modifiers are in the order in which hardware applies them. */
struct Supply {
   Operand operand;
   Reg* reg = nullptr;
   Op field = Op::none;
   Op half = Op::none;
   Op swizzle = Op::none;
   Op packed_negation = Op::none;
   bool abs = false;
   bool neg = false;
   uint8_t dpp = 0; /* as in `Source` */

   bool is_vgpr() const { return reg && !reg->is_scalar(); }
   bool is_literal() const { return !reg && operand.isLiteral(); }
};

struct Encoded {
   aco_opcode opcode;
   Format format;
   Supply operands[4];
   uint32_t control; /* if the format has DPP */
};

class Legaliser {
public:
   explicit Legaliser(const Context& context)
       : cx(context), gfx(context.gfx), hardware(generations[context.generation])
   {}

   bool is_legal(const Node& node, RegClass result, Site site)
   {
      if (node.info().has(is_address))
         return encode_address(node, site, hardware).has_value();
      return is_plainly_legal(node, result) || encode(node, result, site);
   }

   /* The result is valid until the next call. */
   const Encoded* encode(const Node& node, RegClass result, Site site)
   {
      const OpInfo& info = node.info();
      if (gfx < info.since || gfx >= info.until || !fits_result(node, result))
         return nullptr;
      for (unsigned i = 0; i < node.count; i++) {
         const Source& source = node.sources[i];
         counts[i] = 0;
         if (source.bits > 1 && !source.is_constant && !may_be_copy(source))
            offer_register(info, i, source);
         else
            offer_forms(info, i, source, result, site, longest_chain);
         if (!counts[i])
            return nullptr;
      }

      unsigned chosen[4] = {};
      while (true) {
         for (unsigned i = 0; i < node.count; i++)
            out.operands[i] = choices[i][chosen[i]];
         if (info.format == Format::PSEUDO)
            return choose_pseudo(node) ? &out : nullptr;
         /* A form has no opcode if a rule file has taken its name. */
         if (fits_bus(node) &&
             (info.has(is_scalar) ? choose_scalar(info, result) : choose_format(node)) &&
             out.opcode != no_opcode)
            return &out;

         unsigned i = node.count;
         while (i && ++chosen[i - 1] == counts[i - 1])
            chosen[--i] = 0;
         if (!i)
            return nullptr;
      }
   }

private:
   const Context& cx;
   const unsigned gfx;
   const Generation hardware;
   Encoded out;
   union { /* so that it is not initialised */
      Supply choices[4][longest_chain + 3];
   };
   unsigned counts[4];

   bool is_e64(const OpInfo& info) const { return gfx >= info.e64_since && gfx < info.e64_until; }
   Format format_of(const OpInfo& info) const { return is_e64(info) ? Format::VOP3 : info.format; }

   bool has_short_format(const OpInfo& info) const
   {
      Format format = format_of(info);
      return format == Format::VOP1 || format == Format::VOP2 || format == Format::VOPC;
   }

   bool fits_result(const Node& node, RegClass result) const
   {
      const OpInfo& info = node.info();
      if (((node.flags & clamp) && !info.has(has_clamp)) || (node.omod && !info.has(has_omod)))
         return false;
      if (node.destination != Op::none && (!has_short_format(info) || info.result == 1))
         return false;
      return info.result == 1 && !info.has(is_scalar) ? result == cx.program->lane_mask
                                                      : gives(info, result);
   }

   /* The usual case needs no search: whole registers and constants that fit VOP3 as they are. */
   bool is_plainly_legal(const Node& node, RegClass result) const
   {
      const OpInfo& info = node.info();
      if (info.has(Trait(in_sgprs | is_scalar | is_packed | has_pairs | has_one_scalar)) ||
          gfx < info.since || gfx >= info.until || info.format == Format::PSEUDO ||
          (is_e64(info) ? info.e64 : info.opcode) == no_opcode || node.destination != Op::none ||
          !fits_result(node, result))
         return false;
      unsigned scalars = 0, literals = 0;
      for (unsigned i = 0; i < node.count; i++) {
         const Source& source = node.sources[i];
         bool is_signed = source.modifiers == Chain(Op::neg) || source.modifiers == Chain(Op::abs);
         if (source.bits != 32 || (source.modifiers && !(is_signed && (info.signs >> i & 1))))
            return false;
         if (source.is_constant)
            literals += !is_inline(source.value, 32, true);
         else
            scalars += source.held_in->is_scalar();
      }
      return literals <= hardware.vop3_literal && scalars + literals <= hardware.constant_bus;
   }

   Supply& offer(unsigned index, Operand operand)
   {
      return *new (&choices[index][counts[index]++]) Supply{operand};
   }

   /* What is furthest through the copies comes first, because then they can go. */
   void offer_forms(const OpInfo& info, unsigned index, Source source, RegClass result,
                    Site site, unsigned depth)
   {
      Source deeper = source;
      bool is_copy = depth && may_be_copy(deeper) && step_through(deeper, site);
      /* A part that has to stay would keep the whole register alive beside it. With SDWA, ACO
       * makes most readers do without the part.
       */
      bool stays = is_copy && source.held_in->is_pinned && source.held_in->bits() < 32 &&
                   !deeper.is_constant && !hardware.sdwa;
      if (is_copy && !stays)
         offer_forms(info, index, deeper, result, site, depth - 1);
      offer_form(info, index, source, result);
      if (stays)
         offer_forms(info, index, deeper, result, site, depth - 1);
   }

   ALWAYS_INLINE void offer_form(const OpInfo& info, unsigned index, Source source, RegClass result)
   {
      Reg* reg = source.reg();
      if (source.bits == 1) {
         bool on_masks = info.has(is_scalar) && !info.has(has_scc);
         RegClass rc = info.has(has_scc) ? RegClass(s1) : on_masks ? result : cx.program->lane_mask;
         if (reg && reg->temp.regClass() == rc && source.is_scc == info.has(has_scc))
            offer(index, reg->is_exec()  ? Operand(exec, rc)
                         : source.is_scc ? Operand(reg->temp, scc)
                                         : Operand(reg->temp)).reg = reg;
         else if (!reg && on_masks)
            offer(index, Operand::c32_or_c64(-uint32_t(source.value), rc == s2));
      } else if (reg) {
         offer_register(info, index, source);
      } else if (index == 2 && info.has(is_tied)) {
         if (info.addk != no_opcode && gfx >= info.k_since)
            offer(index, Operand::literal32(source.value));
      } else if (index == 2 || !info.has(has_pairs)) {
         offer_constant(info, index, source);
      }
   }

   ALWAYS_INLINE void offer_register(const OpInfo& info, unsigned index, const Source& source)
   {
      Reg* reg = source.held_in;
      if (info.has(in_sgprs) && !reg->is_scalar())
         return;
      Supply& supply = offer(index, Operand(reg->temp));
      supply.reg = reg;
      if (source.modifiers) {
         if (!stage(source, supply) || !takes(info, index, supply)) {
            counts[index]--;
            return;
         }
      } else if (info.has(is_packed) && reg->bits() < 32) {
         counts[index]--;
         return;
      } else if (source.range) {
         supply.operand.set16bit(source.range & 1);
         supply.operand.set24bit(source.range & 2);
      }
      if (supply.half != Op::hi)
         supply.half = info.has(is_mixed) && source.bits == 16 ? Op::lo : Op::none;
   }

   /* False if the modifiers are in no order that hardware has. */
   static bool stage(Source source, Supply& supply)
   {
      auto take = [&](bool present)
      {
         Op op = present ? source.outermost() : Op::none;
         source.modifiers >>= present ? link_bits : 0;
         return op;
      };
      supply.neg = take(source.outermost() == Op::neg) != Op::none;
      supply.abs = take(source.outermost() == Op::abs) != Op::none;
      supply.packed_negation = take(is_packed_negation(source.outermost()));
      supply.swizzle = take(is_swizzle(source.outermost()));
      supply.half = take(is_half(source.outermost()));
      supply.field = take(is_field(source.outermost()));
      supply.dpp = take(source.outermost() == Op::dpp) != Op::none ? source.dpp : 0;
      return !source.modifiers;
   }

   /* Whether some format of the opcode has these modifiers on this operand. */
   static bool takes(const OpInfo& info, unsigned index, const Supply& supply)
   {
      unsigned bytes = supply.reg->temp.bytes();
      bool signs = info.signs >> index & 1;
      if (info.has(in_sgprs) && (supply.field != Op::none || supply.half == Op::hi))
         return false;
      if (supply.field != Op::none) {
         SubdwordSel sel = selection_of(supply.field);
         if (supply.half == Op::hi || sel.offset() + sel.size() > bytes)
            return false;
         if (sel.sign_extend() && signs) /* A float has no sext. */
            return false;
      }
      if (bytes < 4 && (supply.half == Op::hi || supply.swizzle == Op::pk_yx ||
                        supply.swizzle == Op::pk_yy))
         return false;
      if (!info.has(is_packed)) {
         return supply.swizzle == Op::none && supply.packed_negation == Op::none &&
                (signs || !(supply.neg || supply.abs));
      }
      if (supply.field != Op::none || supply.half != Op::none || supply.abs || supply.neg)
         return false;
      bool reads_garbage = bytes < 4 && supply.swizzle == Op::none;
      return !reads_garbage && (signs || supply.packed_negation == Op::none);
   }

   /* The integer opcodes read 16 bits of a 32-bit constant. */
   Operand inline_operand(uint64_t value, unsigned bits, bool is_float) const
   {
      if (bits == 16 && !is_float)
         return Operand::c32(rw_extend(value, 16));
      return Operand::get_const(cx.program->gfx_level, value, bits / 8);
   }

   void offer_constant(const OpInfo& info, unsigned index, Source source)
   {
      uint64_t value = source.value;
      unsigned bits = source.bits;
      bool is_float = info.floats >> index & 1;
      Op half = info.has(is_mixed) && bits == 16 ? Op::lo : Op::none;
      if (info.has(is_packed)) {
         uint64_t low = value & 0xffff;
         if (low == value >> 16 && is_inline(low, 16, is_float))
            offer(index, inline_operand(low, 16, is_float)).swizzle = Op::pk_xx;
      } else if (bits != 16 || info.has(is_scalar) || !info.has(in_sgprs)) {
         /* A vector opcode on half of an SGPR takes no inline constant. */
         bool floats = bits > 16 || (is_float && half == Op::none);
         if (is_inline(value, bits, floats)) {
            offer(index, inline_operand(value, bits, is_float)).half = half;
            return;
         }
         uint64_t negated = value ^ uint64_t(1) << (bits - 1);
         if ((info.signs >> index & 1) && is_inline(negated, bits, floats)) {
            Supply& supply = offer(index, inline_operand(negated, bits, is_float));
            supply.half = half;
            supply.neg = true;
         }
      }
      if (bits < 64)
         offer(index, Operand::literal32(value)).half = half;
      else if (!is_float && value < 1u << 31)
         offer(index, Operand::c64(value));
   }

   bool choose_pseudo(const Node& node)
   {
      bool joins = node.op == Op::p_create_vector;
      if (!joins && !(names_a_field(node.sources[1], node.sources[2]) &&
                      (node.op != Op::p_extract || node.sources[3].is_constant)))
         return false;
      for (unsigned i = 0; i < (joins ? 2u : 1u); i++) {
         Reg* reg = node.sources[i].reg();
         if (!reg || node.sources[i].modifiers)
            return false;
         if (joins ? reg->bits() != 16
                   : (node.sources[1].value + 1) * node.sources[2].value > reg->bits())
            return false;
         out.operands[i] = {Operand(reg->temp), reg};
      }
      out.opcode = node.info().opcode;
      out.format = Format::PSEUDO;
      return true;
   }

   /* There is one literal. In a vector instruction it shares the constant bus with SGPRs. */
   bool fits_bus(const Node& node) const
   {
      unsigned load = 0;
      const Supply* literal = nullptr;
      for (unsigned i = 0; i < node.count; i++) {
         const Supply& supply = out.operands[i];
         if (supply.is_literal()) {
            if (literal && literal->operand != supply.operand)
               return false;
            /* One literal that is read at 32 and at 64 bits counts twice. */
            load += !literal || (node.info().sources[i] == 64) != (node.info().sources[0] == 64);
            literal = &supply;
         } else if (supply.reg && supply.reg->is_scalar()) {
            load += std::none_of(out.operands, out.operands + i,
                                 [&](const Supply& other) { return other.reg == supply.reg; });
         }
      }
      const OpInfo& info = node.info();
      return info.has(is_scalar) || load <= (info.has(has_one_scalar) ? 1u : hardware.constant_bus);
   }

   bool choose_scalar(const OpInfo& info, RegClass result)
   {
      out.opcode = info.opcode;
      if (info.gives_mask() && result == s1)
         out.opcode = info.wave32;
      else if (info.has(is_tied) && !out.operands[2].reg)
         out.opcode = info.addk;
      out.format = info.format;
      return true;
   }

   /* Only the first operand can come from another lane. */
   bool choose_dpp(const Node& node)
   {
      const OpInfo* info = &node.info();
      Supply* operands = out.operands;
      if (!operands[0].dpp) {
         if (info->swapped == Op::none)
            return false;
         info = &op_infos[unsigned(info->swapped)];
         std::swap(operands[0], operands[1]);
      }
      if (!operands[0].dpp || !(info->dpp >> cx.generation & 1) || node.destination != Op::none)
         return false;
      out.control = cx.controls[operands[0].dpp - 1];
      bool is_dpp8 = out.control & dpp8_bit, needs_vop3 = node.omod || (node.flags & clamp);
      for (unsigned i = 0; i < node.count; i++) {
         const Supply& supply = operands[i];
         if ((i && supply.dpp) || supply.is_literal() || supply.field != Op::none ||
             (supply.half == Op::hi && !info->has(is_mixed)))
            return false;
         needs_vop3 |= is_dpp8 && (supply.neg || supply.abs);
      }
      bool has_scalar = node.count > 1 && !operands[1].is_vgpr();
      if (!is_dpp_control(out.control, hardware) || (has_scalar && !hardware.dpp_scalar_src1) ||
          (needs_vop3 && !hardware.dpp_vop3))
         return false;
      out.opcode = is_e64(*info) ? info->e64 : info->opcode;
      out.format = format_of(*info);
      if ((needs_vop3 || has_scalar) && out.format != Format::VOP3P)
         out.format = asVOP3(out.format);
      out.format = Format(unsigned(out.format) | unsigned(is_dpp8 ? Format::DPP8 : Format::DPP16));
      return true;
   }

   bool choose_format(const Node& node)
   {
      const OpInfo& info = node.info();
      bool needs_sdwa = node.destination != Op::none;
      bool needs_vop3 = node.omod || (node.flags & clamp);
      bool has_literal = false, has_half = false;
      for (unsigned i = 0; i < node.count; i++) {
         const Supply& supply = out.operands[i];
         if (supply.dpp)
            return choose_dpp(node);
         needs_sdwa |= supply.field != Op::none ||
                       (supply.half == Op::hi && !info.has(is_mixed) && gfx < info.opsel_since);
         needs_vop3 |= supply.neg || supply.abs || (supply.half != Op::none && !supply.is_vgpr());
         has_literal |= supply.is_literal();
         has_half |= supply.half != Op::none;
      }

      out.opcode = info.iu_signed && hardware.iu_dots ? info.iu
                   : is_e64(info)                     ? info.e64
                                                      : info.opcode;
      out.format = format_of(info);
      if (needs_sdwa) {
         if (!hardware.sdwa || !has_short_format(info) || !info.has(has_sdwa) || has_literal)
            return false;
         out.format = asSDWA(out.format);
         return true;
      }
      if (!needs_vop3 && has_short_format(info) && choose_short(node))
         return true;
      if (!needs_vop3 && has_literal && (hardware.short_halves || !has_half) &&
          choose_literal_form(info))
         return true;
      if (out.format != Format::VOP3P)
         out.format = asVOP3(out.format);
      return hardware.vop3_literal || !has_literal;
   }

   /* The 32-bit formats, whose second operand is a VGPR. */
   bool choose_short(const Node& node)
   {
      if (node.count == 1 || out.operands[1].is_vgpr())
         return true;
      Op swapped = node.info().swapped;
      if (!out.operands[0].is_vgpr() || swapped == Op::none)
         return false;
      std::swap(out.operands[0], out.operands[1]);
      out.opcode = op_infos[unsigned(swapped)].opcode;
      return true;
   }

   /* A multiply-add in VOP2, with its addend or a factor in the literal. */
   bool choose_literal_form(const OpInfo& info)
   {
      if (info.count < 3 || gfx < info.k_since)
         return false;
      Supply* operands = out.operands;
      for (unsigned factor : {1, 0}) {
         bool adds = operands[factor].is_vgpr() && operands[2].is_literal();
         bool multiplies = operands[2].is_vgpr() && operands[factor].is_literal();
         aco_opcode opcode = adds ? info.addk : multiplies ? info.mulk : no_opcode;
         if (opcode == no_opcode)
            continue;
         std::swap(operands[1], operands[factor]);
         if (!adds)
            std::swap(operands[1], operands[2]);
         out.opcode = opcode;
         out.format = Format::VOP2;
         return true;
      }
      return false;
   }
};
