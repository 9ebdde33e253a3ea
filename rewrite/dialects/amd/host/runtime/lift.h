/* From ACO's instructions to nodes and copies. Whatever is not fully understood is left alone. */

struct Spellings {
   Op op[unsigned(aco_opcode::num_opcodes) + 1] = {};
   Op on_masks[unsigned(aco_opcode::num_opcodes) + 1] = {}; /* what it also is in a wave of 32 */
   Op signed_dots[2][unsigned(aco_opcode::num_opcodes) + 1] = {}; /* with one signed operand, or two */

   constexpr Spellings()
   {
      for (unsigned i = first_instruction; i < std::size(op_infos); i++) {
         const OpInfo& info = op_infos[i];
         for (aco_opcode opcode : {info.opcode, info.e64, info.addk, info.mulk})
            op[unsigned(opcode)] = Op(i);
         on_masks[unsigned(info.wave32)] = Op(i);
         signed_dots[info.iu_signed > 1][unsigned(info.iu)] = Op(i);
      }
   }

   Op of(const Instruction* in) const
   {
      unsigned opcode = unsigned(in->opcode);
      bool is_signed = in->isVOP3P() && in->valu().neg_lo[0];
      Op dot = is_signed ? signed_dots[bool(in->valu().neg_lo[1])][opcode] : Op::none;
      return dot != Op::none ? dot : op[opcode];
   }
};
constexpr Spellings spellings;

/* The mode as `Site` keeps it, or -1 for one in which no rule was proved. */
inline int
mode_of(float_mode mode)
{
   auto half = [](unsigned denorm, fp_round round)
   {
      bool known = (denorm == fp_denorm_flush || denorm == fp_denorm_keep) &&
                   (round == fp_round_ne || round == fp_round_tz);
      return known ? (denorm == fp_denorm_flush) | (round == fp_round_tz) << 1 : -1;
   };
   int wide = half(mode.denorm32, mode.round32), others = half(mode.denorm16_64, mode.round16_64);
   return wide < 0 || others < 0 ? -1 : wide | others << 2;
}

inline bool
narrows_exec(const Instruction* instr)
{
   switch (instr->opcode) {
   case aco_opcode::p_demote_to_helper:
   case aco_opcode::p_discard_if:
   case aco_opcode::p_end_wqm:
   case aco_opcode::p_exit_early_if_not:
   case aco_opcode::p_logical_start:
   case aco_opcode::p_logical_end: return true;
   default: return false;
   }
}

/* Whether p_extract and p_insert can have these operands. */
inline bool
names_a_field(Source index, Source width)
{
   return index.is_constant && width.is_constant && (width.value == 8 || width.value == 16) &&
          index.value * width.value < 32;
}

/* For all but a lane mask. */
inline RegClass
result_class(const OpInfo& info)
{
   if (info.has(in_sgprs))
      return info.result == 64 ? s2 : s1;
   return RegClass::get(RegType::vgpr, info.result / 8);
}

inline bool
gives(const OpInfo& info, RegClass rc)
{
   return info.gives_mask() ? rc == s1 || rc == s2 : rc == result_class(info);
}

/* None for one under which a lane may keep what its register held. */
inline std::optional<uint32_t>
dpp_control(const Instruction* in)
{
   if (in->isDPP8())
      return dpp8_bit | in->dpp8().lane_sel | (in->dpp8().fetch_inactive ? fetch_inactive_bit : 0);
   const DPP16_instruction& dpp = in->dpp16();
   uint32_t control = dpp.dpp_ctrl | (dpp.fetch_inactive ? fetch_inactive_bit : 0);
   if (dpp.row_mask != 0xf || dpp.bank_mask != 0xf || !dpp.bound_ctrl ||
       !is_dpp_control(control, std::end(generations)[-1]))
      return std::nullopt;
   return control;
}

inline bool
is_known_valu(const Instruction* instr)
{
   Op op = spellings.of(instr);
   const OpInfo& info = op_infos[unsigned(op)];
   return op != Op::none && instr->isVALU() && (!instr->isDPP() || dpp_control(instr)) &&
          !info.has(has_pairs) && gives(info, instr->definitions[0].regClass());
}

class Lifter {
public:
   explicit Lifter(Context& context) : cx(context) {}

   void lift_program()
   {
      uint32_t region = 0;
      std::vector<uint32_t> scopes; /* of the loops that are open, each its first region */
      for (Block& block : cx.program->blocks) {
         region++;
         if ((block.kind & block_kind_loop_exit) && !scopes.empty())
            scopes.pop_back();
         if ((block.kind & block_kind_loop_header) || scopes.empty())
            scopes.push_back(region);
         int mode = mode_of(block.fp_mode);
         Site site = {block.index, region, scopes.back(), uint8_t(mode)};
         uint32_t exec_id = 0;
         for (aco_ptr<Instruction>& slot : block.instructions) {
            /* Value numbering marks the instructions that it could merge with their exec mask. */
            if (uint32_t id = slot->pass_flags; id && id != exec_id) {
               site.region = exec_id ? ++region : region;
               exec_id = id;
            }
            if (mode < 0 || !lift(slot, site)) {
               keep(slot.get(), mode < 0 ? AddressFields() : lift_address(slot, site));
               if (slot->isCall() || slot->writes_exec()) {
                  site.scope = site.region = ++region;
                  scopes = {region};
               } else if (narrows_exec(slot.get())) {
                  site.region = ++region;
               }
            }
         }
      }
   }

private:
   Context& cx;

   /* The registers of `address` are read by its node. */
   void keep(Instruction* instr, const AddressFields& address)
   {
      if (!instr->definitions.empty() && instr->definitions[0].bytes() < 4 &&
          (instr->isMUBUF() || instr->isDS() || instr->isFlatLike()))
         cx.regs[instr->definitions[0].tempId()].is_narrow_load = true;
      for (const Definition& def : instr->definitions)
         cx.regs[def.tempId()].follows = def.isTemp() ? cx.last : nullptr;
      /* A phi may read what a node has yet to define. */
      bool reads_ahead = is_phi(instr);
      for (Operand& operand : instr->operands) {
         int index = &operand - instr->operands.begin();
         if (!operand.isTemp() || index == address.vector || index == address.scalar)
            continue;
         Reg* reg = &cx.regs[operand.tempId()];
         reg->uses++;
         reg->is_pinned = true;
         if (reads_ahead || (reg->producer && !reg->producer->is_copy()))
            cx.note_user(reg, nullptr, &operand);
      }
   }

   AddressFields lift_address(aco_ptr<Instruction>& slot, Site site)
   {
      const Instruction* in = slot.get();
      AddressFields fields = address_fields(in, cx.program->gfx_level);
      if (fields.op == Op::none)
         return {};
      Node node = {fields.op, 0, 0, Op::none, 0, {}};
      bool is_computed = false;
      auto add = [&](int index, RegClass rc)
      {
         Source& source = node.sources[node.count++] = constant(0, 32);
         if (index < 0 || in->operands[index].isUndefined())
            return true;
         const Operand& operand = in->operands[index];
         is_computed |= operand.isConstant() ? operand.constantValue() != 0
                                             : cx.regs[operand.tempId()].producer != nullptr;
         return (operand.isConstant() || operand.regClass() == rc) && read(operand, 32, 32, source);
      };
      if ((fields.op != Op::smem_address && !add(fields.vector, v1)) ||
          (fields.op != Op::lds_address && !add(fields.scalar, s1)) || !is_computed)
         return {};
      node.sources[node.count++] = constant(fields.offset, 32);

      Instr* instr = cx.new_instr(site, &slot);
      instr->node = node;
      instr->defs[0] = cx.allocate<Reg>();
      *instr->defs[0] = {instr, nullptr, nullptr, Temp(1, s2), 1}; /* It stands for no register. */
      cx.add_reads(instr);
      cx.insert_before(nullptr, instr);
      cx.addresses.push_back(instr);
      return fields;
   }

   bool reads_mask_of_32(const Instruction* in) const
   {
      auto is_mask = [&](const Operand& operand)
      {
         if (!operand.isTemp())
            return operand.isFixed() && !operand.isConstant() && operand.physReg() == exec;
         return !operand.isFixed() && result_of(plain(&cx.regs[operand.tempId()], 1)) != Op::none;
      };
      return cx.program->wave_size == 32 &&
             std::any_of(in->operands.begin(), in->operands.end(), is_mask);
   }

   bool lift(aco_ptr<Instruction>& slot, Site site)
   {
      const Instruction* in = slot.get();
      Op op = spellings.of(in);
      if (Op other = spellings.on_masks[unsigned(in->opcode)]; other != Op::none)
         op = reads_mask_of_32(in) ? other : op;
      bool is_copy = copies_whole(in) || copies_part(in);
      if ((op == Op::none && !is_copy) || !has_free_definitions(in))
         return false;

      Instr* instr = cx.new_instr(site, &slot);
      instr->node.op = op;
      instr->node.destination = Op::none;
      if (!(is_copy ? lift_copy(in, instr) : lift_node(in, instr->node))) {
         cx.recycle(instr);
         return false;
      }
      cx.add_reads(instr);
      for (unsigned i = 0; i < in->definitions.size(); i++) {
         Reg* reg = instr->defs[i] = &cx.regs[in->definitions[i].tempId()];
         reg->temp = in->definitions[i].getTemp();
         reg->producer = instr;
      }
      cx.insert_before(nullptr, instr);
      return true;
   }

   static bool copies_whole(const Instruction* in)
   {
      return in->opcode == aco_opcode::p_parallelcopy || in->opcode == aco_opcode::p_as_uniform;
   }

   static bool copies_part(const Instruction* in)
   {
      return in->opcode == aco_opcode::p_split_vector || in->opcode == aco_opcode::p_extract_vector;
   }

   /* No definition is tied to a register, but for a carry or SCC. */
   static bool has_free_definitions(const Instruction* in)
   {
      for (const Definition& def : in->definitions) {
         if (!def.isTemp() || def.regClass().is_linear_vgpr())
            return false;
         bool may_be_tied = &def != &in->definitions[0] || in->isSOPC();
         if (def.isFixed() && !(may_be_tied && (def.physReg() == scc || def.physReg() == vcc)))
            return false;
      }
      return !in->definitions.empty();
   }

   bool lift_copy(const Instruction* in, Instr* instr)
   {
      unsigned bits = in->definitions[0].bytes() * 8, count = in->definitions.size(), part = 0;
      const Operand& operand = in->operands[0];
      unsigned whole = operand.bytes() * 8;
      if (!util_is_power_of_two_nonzero(bits) || bits > 64)
         return false;
      if (copies_whole(in) ? count > 1 || whole != bits
                           : !operand.isTemp() || (whole != 16 && whole != 32))
         return false;
      if (in->opcode == aco_opcode::p_extract_vector)
         part = in->operands[1].constantValue();
      if ((part + count) * bits > whole)
         return false;
      for (const Definition& def : in->definitions) {
         if (def.bytes() * 8 != bits)
            return false;
      }
      if (!read(operand, whole, whole, instr->node.sources[0]))
         return false;
      instr->node.count = 1;
      instr->part = part;
      return true;
   }

   bool lift_node(const Instruction* in, Node& node)
   {
      const OpInfo& info = node.info();
      const Definition& def = in->definitions[0];
      if (in->operands.size() != info.count || in->definitions.size() != 1u + info.has(has_second))
         return false;
      if (!gives(info, def.regClass()))
         return false;

      node.count = info.count;
      node.omod = 0;
      node.flags = def.isNoContract() * no_contract | def.isNoReassoc() * no_reassoc |
                   def.isSZPreserve() * preserve_sz | def.isInfPreserve() * preserve_inf |
                   def.isNaNPreserve() * preserve_nan | def.isNUW() * nuw | def.isNoCSE() * no_cse;

      /* Most instructions are in a format that has no room for modifiers. */
      bool is_plain = !in->isVALU() || ((in->format == Format::VOP1 || in->format == Format::VOP2 ||
                                         in->format == Format::VOPC) && !in->valu().opsel);
      if (!is_plain && !read_output(in, node))
         return false;
      if (info.has(has_pairs) && (in->operands[0].isConstant() || in->operands[1].isConstant()))
         return false;
      for (unsigned i = 0; i < info.count; i++) {
         /* The literal of a `mulk` form is its last operand. */
         unsigned at = in->opcode == info.mulk && i ? 3 - i : i;
         Source& source = node.sources[i];
         if (info.sources[i] == 1 && info.has(has_scc) ? !read_scc(in->operands[at], source)
             : is_plain ? !read_whole(in->operands[at], info, i, info.sources[i], source)
                        : !read_modified(in, at, info, i, source))
            return false;
         /* With a modifier, ACO's mark is about the value after it. */
         if (source.range && (source.modifiers || source.bits != 32 || source.reg()->bits() != 32))
            source.range = 0;
      }
      if (in->isDPP()) {
         std::optional<uint32_t> control = dpp_control(in);
         Source& first = node.sources[0];
         std::optional<Source> moved;
         if (!control || !info.dpp || !first.reg() ||
             !(moved = in_lane(cx, plain(first.reg(), 32), *control)))
            return false;
         first = modified_as(*moved, first.modifiers);
      }
      return info.format != Format::PSEUDO || is_known_pseudo(node);
   }

   static bool is_known_pseudo(const Node& node)
   {
      if (node.op == Op::p_create_vector) {
         return std::all_of(node.begin(), node.end(),
                            [](Source s) { return s.reg() && s.reg()->bits() == 16; });
      }
      return names_a_field(node.sources[1], node.sources[2]) &&
             (node.op != Op::p_extract || node.sources[3].is_constant);
   }

   static bool read_output(const Instruction* in, Node& node)
   {
      const OpInfo& info = node.info();
      const VALU_instruction& valu = in->valu();
      if (valu.opsel[3] || (valu.clamp && !info.has(has_clamp)) ||
          (valu.omod && !info.has(has_omod)))
         return false;
      if (in->isVOP3P() && !info.has(is_packed) && !info.has(is_mixed) &&
          (valu.opsel_lo || (valu.opsel_hi & BITFIELD_MASK(info.count)) != BITFIELD_MASK(info.count)))
         return false;
      node.flags |= valu.clamp ? clamp : 0;
      node.omod = valu.omod;
      if (!in->isSDWA() || in->isVOPC() || in->sdwa().dst_sel.size() * 8 == info.result)
         return true;
      node.destination = field_of(in->sdwa().dst_sel);
      return info.result == 32 && !in->sdwa().dst_sel.sign_extend();
   }

   bool read_scc(Operand operand, Source& source)
   {
      if (!operand.isTemp() || operand.regClass() != s1 ||
          !read(Operand(operand.getTemp()), 1, 32, source))
         return false;
      source.is_scc = true;
      return !operand.isFixed() || operand.physReg() == scc;
   }

   bool read_modified(const Instruction* in, unsigned at, const OpInfo& info, unsigned index,
                      Source& source)
   {
      const VALU_instruction& valu = in->valu();
      const Operand& operand = in->operands[at];
      unsigned bits = info.has(is_mixed) ? (valu.opsel_hi[at] ? 16 : 32) : info.sources[index];
      bool high = info.has(is_mixed) ? bits == 16 && valu.opsel_lo[at] : bool(valu.opsel[at]);
      Op field = in->isSDWA() && at < 2 ? field_of(in->sdwa().sel[at]) : Op::none;
      if ((high && bits != 16) || (field != Op::none && bits != 16 && bits != 32))
         return false;
      if (bits == 16 && operand.bytes() == 2 && (field == Op::uword0 || field == Op::sword0))
         field = Op::none;

      if (high || field != Op::none) {
         if (!read(operand, 32, float_bits(info, index, bits), source))
            return false;
         source = modified(modified(source, field), bits == 16 ? nth(Op::lo, high) : Op::none);
      } else if (!read_whole(operand, info, index, bits, source)) {
         return false;
      }

      if (in->opcode == info.iu)
         return valu.neg_lo[at] == bool(info.iu_signed >> index & 1) && !valu.neg_hi[at];
      if (info.has(is_packed)) {
         source = modified(source, swizzle_of(valu.opsel_lo[at] | valu.opsel_hi[at] << 1));
         source = modified(source, negation_of(valu.neg_lo[at] | valu.neg_hi[at] << 1));
      } else {
         source = modified(source, valu.abs[at] ? Op::abs : Op::none);
         source = modified(source, valu.neg[at] ? Op::neg : Op::none);
      }
      return (info.signs >> index & 1) || !(valu.neg[at] || valu.abs[at]);
   }

   /* An inline float has 32 bits, even in a 16-bit integer opcode. */
   static unsigned float_bits(const OpInfo& info, unsigned index, unsigned bits)
   {
      bool is_float = info.floats >> index & 1;
      return is_float && (bits == 16 || info.has(is_packed)) ? 16 : std::max(bits, 32u);
   }

   ALWAYS_INLINE bool read_whole(const Operand& operand, const OpInfo& info, unsigned index,
                                 unsigned bits, Source& source)
   {
      if (bits == 64 && (info.floats >> index & 1) && operand.isLiteral())
         return false;
      if (bits == 16 && operand.isTemp() && operand.bytes() == 4) {
         if (!read(operand, 32, 32, source))
            return false;
         source = modified(source, Op::lo);
         return true;
      }
      return read(operand, bits, float_bits(info, index, bits), source);
   }

   ALWAYS_INLINE bool read(const Operand& operand, unsigned bits, unsigned inline_bits,
                           Source& source)
   {
      if (operand.isConstant())
         return read_constant(operand, bits, inline_bits, source);
      RegClass rc = operand.regClass();
      if (!operand.isTemp()) {
         source = plain(cx.exec_mask(), 1);
         return bits == 1 && !operand.isUndefined() && operand.physReg() == exec &&
                rc == cx.program->lane_mask;
      }
      if (bits == 1) {
         if ((rc != s1 && rc != s2) || (operand.isFixed() && operand.physReg() != vcc))
            return false;
      } else if (operand.isFixed() || rc.is_linear_vgpr() ||
                 (bits == 64 ? rc.bytes() != 8 : rc.bytes() > 4 || rc.bytes() == 3)) {
         return false;
      }
      Reg* reg = &cx.regs[operand.tempId()];
      reg->temp = operand.getTemp();
      source = plain(reg, bits);
      source.range = operand.is16bit() | operand.is24bit() << 1;
      return true;
   }

   /* The hardware reads a register number, which means the same whatever size ACO gave it. */
   static bool read_constant(const Operand& operand, unsigned bits, unsigned inline_bits,
                             Source& source)
   {
      unsigned number = operand.physReg();
      if (operand.isLiteral() || operand.bytes() == 1) {
         source = constant(operand.constantValue(), bits);
         return bits > 1 && (bits < 64 || source.value < 1u << 31);
      }
      if (number < first_inline_float) {
         int64_t value = number <= 192 ? int(number) - 128 : 192 - int(number);
         source = constant(value, bits);
         return bits > 1 || value == 0 || value == -1;
      }
      uint64_t value = inline_floats[inline_bits / 32][number - first_inline_float];
      source = constant(value, bits);
      return bits >= 16 && value;
   }
};
