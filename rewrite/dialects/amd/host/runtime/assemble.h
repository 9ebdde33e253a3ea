/* Makes ACO's instruction for a node, in the encoding that the legaliser chose. */

inline SubdwordSel
selection_or_all(Op field, unsigned bytes)
{
   return field == Op::none ? SubdwordSel(bytes, 0, false) : selection_of(field);
}

inline void
define(const Instr* instr, Instruction* out)
{
   unsigned flags = instr->node.flags;
   Definition& def = out->definitions[0] = Definition(instr->defs[0]->temp);
   if (out->isSOPC())
      def.setPrecolored(scc);
   def.setNoContract(flags & no_contract);
   def.setNoReassoc(flags & no_reassoc);
   def.setSZPreserve(flags & preserve_sz);
   def.setInfPreserve(flags & preserve_inf);
   def.setNaNPreserve(flags & preserve_nan);
   def.setNUW(flags & nuw);
   def.setNoCSE(flags & no_cse);
   if (const Reg* second = instr->defs[1]) {
      out->definitions[1] = instr->node.info().has(is_scalar) ? Definition(second->temp, scc)
                                                              : Definition(second->temp);
   }
}

inline void
set_modifiers(const Node& node, const Encoded& encoded, VALU_instruction& valu)
{
   const OpInfo& info = node.info();
   valu.clamp = bool(node.flags & clamp);
   valu.omod = node.omod;
   for (unsigned i = 0; i < node.count; i++) {
      const Supply& supply = encoded.operands[i];
      if (info.has(is_packed)) {
         valu.opsel_lo[i] = picks_of(supply.swizzle) & 1;
         valu.opsel_hi[i] = picks_of(supply.swizzle) >> 1;
         valu.neg_lo[i] = negated_by(supply.packed_negation) & 1;
         valu.neg_hi[i] = negated_by(supply.packed_negation) >> 1;
         continue;
      }
      if (supply.neg)
         valu.neg[i] = true;
      if (supply.abs)
         valu.abs[i] = true;
      if (valu.isSDWA()) {
         Op field = supply.half == Op::hi ? Op::uword1 : supply.field;
         valu.sdwa().sel[i] = selection_or_all(field, supply.operand.bytes());
      } else if (info.has(is_mixed)) {
         valu.opsel_hi[i] = supply.half != Op::none;
         valu.opsel_lo[i] = supply.half == Op::hi;
      } else if (valu.isVOP3P()) {
         valu.opsel_hi[i] = true;
      } else if (supply.half == Op::hi) {
         valu.opsel[i] = true;
      }
   }
   if (encoded.opcode == info.iu)
      valu.neg_lo = info.iu_signed;
   if (valu.isSDWA())
      valu.sdwa().dst_sel = selection_or_all(node.destination, info.result == 16 ? 2 : 4);
}

inline void
set_dpp(uint32_t control, Instruction* out)
{
   if (out->isDPP8()) {
      out->dpp8().lane_sel = control & (dpp8_bit - 1);
      out->dpp8().fetch_inactive = bool(control & fetch_inactive_bit);
      return;
   }
   DPP16_instruction& dpp = out->dpp16();
   dpp.dpp_ctrl = control & ~fetch_inactive_bit;
   dpp.row_mask = dpp.bank_mask = 0xf;
   dpp.bound_ctrl = true;
   dpp.fetch_inactive = bool(control & fetch_inactive_bit);
}

inline Instruction*
assemble(const Instr* instr, const Encoded& encoded)
{
   const Node& node = instr->node;
   Instruction* out =
      create_instruction(encoded.opcode, encoded.format, node.count, instr->defs[1] ? 2 : 1);
   define(instr, out);
   for (unsigned i = 0; i < node.count; i++)
      out->operands[i] = encoded.operands[i].operand;
   if (out->isVALU())
      set_modifiers(node, encoded, out->valu());
   if (out->isDPP())
      set_dpp(encoded.control, out);
   return out;
}
