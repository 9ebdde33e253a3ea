/* The address of a memory instruction, as a node that shares its slot and reads its registers. */

/* Where a memory instruction has the parts of its address. An index of -1 is a part that is 0. */
struct AddressFields {
   Op op = Op::none;
   int vector = -1, scalar = -1;
   uint32_t offset = 0;
};

inline AddressFields
address_fields(const Instruction* in, amd_gfx_level level)
{
   if (in->isMUBUF()) {
      const MUBUF_instruction& mubuf = in->mubuf();
      bool swizzled = level >= GFX12 ? mubuf.cache.gfx12.swizzled : mubuf.cache.value & ac_swizzled;
      if (in->operands.size() < 3 || mubuf.idxen || mubuf.addr64 || mubuf.lds || swizzled ||
          mubuf.offen == in->operands[1].isUndefined())
         return {};
      return {Op::buffer_address, 1, 2, mubuf.offset};
   }
   if (in->isScratch()) {
      if (in->scratch().lds || in->scratch().offset < 0)
         return {};
      return {Op::scratch_address, 0, 1, uint32_t(in->scratch().offset)};
   }
   switch (in->opcode) {
   case aco_opcode::s_load_dword:
   case aco_opcode::s_load_dwordx2:
   case aco_opcode::s_load_dwordx3:
   case aco_opcode::s_load_dwordx4:
   case aco_opcode::s_load_dwordx8:
   case aco_opcode::s_load_dwordx16:
   case aco_opcode::s_buffer_load_dword:
   case aco_opcode::s_buffer_load_dwordx2:
   case aco_opcode::s_buffer_load_dwordx3:
   case aco_opcode::s_buffer_load_dwordx4:
   case aco_opcode::s_buffer_load_dwordx8:
   case aco_opcode::s_buffer_load_dwordx16:
      /* A constant, a register, or both in that order. */
      if (!in->operands[1].isConstant())
         return in->operands.size() == 2 ? AddressFields{Op::smem_address, -1, 1} : AddressFields{};
      return {Op::smem_address, -1, in->operands.size() == 3 ? 2 : -1,
              in->operands[1].constantValue()};
   case aco_opcode::ds_read_u8:
   case aco_opcode::ds_read_i8:
   case aco_opcode::ds_read_u16:
   case aco_opcode::ds_read_i16:
   case aco_opcode::ds_read_u8_d16:
   case aco_opcode::ds_read_i8_d16:
   case aco_opcode::ds_read_u16_d16:
   case aco_opcode::ds_read_b32:
   case aco_opcode::ds_read_b64:
   case aco_opcode::ds_read_b96:
   case aco_opcode::ds_read_b128:
   case aco_opcode::ds_write_b8:
   case aco_opcode::ds_write_b16:
   case aco_opcode::ds_write_b32:
   case aco_opcode::ds_write_b64:
   case aco_opcode::ds_write_b96:
   case aco_opcode::ds_write_b128:
      if (in->ds().gds || in->ds().offset1)
         return {};
      return {Op::lds_address, 0, -1, in->ds().offset0};
   default: return {};
   }
}

/* An address in the form that its instruction can hold. A register that it lacks is null. */
struct Address {
   Reg* vector = nullptr;
   Reg* scalar = nullptr;
   uint32_t offset = 0;
};

/* What is furthest through the copies, of the register with this class and a constant below
 * `limit`.
 */
inline std::optional<Source>
address_part(Source source, Site site, std::optional<RegClass> rc, uint32_t limit)
{
   std::optional<Source> best;
   for (unsigned steps = 0; steps <= longest_chain; steps++) {
      if (source.is_constant ? source.value < limit
                             : !source.modifiers && rc && source.held_in->temp.regClass() == *rc)
         best = source;
      if (!step_through(source, site))
         break;
   }
   return best;
}

inline std::optional<Address>
encode_address(const Node& node, Site site, const Generation& hardware)
{
   unsigned bits = node.op == Op::buffer_address    ? hardware.buffer_offset_bits
                   : node.op == Op::smem_address    ? hardware.smem_offset_bits
                   : node.op == Op::scratch_address ? hardware.scratch_offset_bits
                                                    : lds_offset_bits;
   const Source *first = node.begin(), *last = node.end() - 1, none = constant(0, 32);
   bool needs_one = node.op == Op::lds_address || node.op == Op::scratch_address;
   auto zero_or = [&](RegClass rc, Source source)
   { return address_part(source, site, rc, !needs_one || source.is_constant); };
   auto vector = zero_or(v1, node.op == Op::smem_address ? none : *first);
   auto scalar = zero_or(s1, node.op == Op::lds_address ? none : last[-1]);
   auto offset = address_part(*last, site, std::nullopt, 1u << bits);
   if (!vector || !scalar || !offset)
      return std::nullopt;
   if (needs_one && !vector->reg() == !scalar->reg())
      return std::nullopt;
   return Address{vector->reg(), scalar->reg(), uint32_t(offset->value)};
}

inline void
write_smem_address(aco_ptr<Instruction>& slot, const Address& address)
{
   unsigned count = address.scalar && address.offset ? 3 : 2;
   if (count != slot->operands.size()) {
      Instruction* out = create_instruction(slot->opcode, Format::SMEM, count, 1);
      out->operands[0] = slot->operands[0];
      out->definitions[0] = slot->definitions[0];
      out->smem().sync = slot->smem().sync;
      out->smem().cache = slot->smem().cache;
      out->pass_flags = slot->pass_flags;
      slot.reset(out);
   }
   slot->operands[1] = Operand::c32(address.offset);
   if (address.scalar)
      slot->operands.back() = Operand(address.scalar->temp);
}

/* Puts the address into its instruction. What is left of the node does nothing. */
inline void
write_address(Context& cx, Instr* instr)
{
   Node& node = instr->node;
   std::optional<Address> address;
   if (instr->changed || std::any_of(node.begin(), node.end(), may_be_copy))
      address = encode_address(node, instr->site, generations[cx.generation]);
   if (instr->changed && !address)
      abort(); /* Only legal nodes are ever put into the program. */
   if (address) {
      unsigned kept = 0, reads = 0;
      for (Reg* reg : {address->vector, address->scalar}) {
         if (reg) {
            reg->uses++;
            kept += instr->reads(reg);
         }
      }
      for (const Source& source : node) {
         if (Reg* reg = source.reg()) {
            reg->uses--;
            reads++;
         }
      }
      cx.changed |= kept != reads;

      Instruction* in = instr->slot->get();
      Operand vector = address->vector ? Operand(address->vector->temp) : Operand(v1);
      Operand scalar = address->scalar ? Operand(address->scalar->temp) : Operand(s1);
      if (node.op == Op::smem_address) {
         write_smem_address(*instr->slot, *address);
      } else if (node.op == Op::buffer_address) {
         in->operands[1] = vector;
         in->operands[2] = address->scalar ? scalar : Operand::zero();
         in->mubuf().offen = address->vector != nullptr;
         in->mubuf().offset = address->offset;
      } else if (node.op == Op::scratch_address) {
         in->operands[0] = vector;
         in->operands[1] = scalar;
         in->scratch().offset = address->offset;
      } else {
         in->operands[0] = vector;
         in->ds().offset0 = address->offset;
      }
   }
   node.op = Op::none;
   node.count = 0;
   instr->changed = false;
}
