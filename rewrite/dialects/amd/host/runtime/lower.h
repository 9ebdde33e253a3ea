/* Writes nodes and copies back as ACO's instructions. */

class Lowerer {
public:
   Lowerer(Context& context, Legaliser& legal)
       : cx(context), legaliser(legal), literals(context, legal)
   {}

   /* It goes backwards, so that a copy is dropped once every reader's encoding has absorbed it. */
   void lower_program()
   {
      for (Instr* instr = cx.last; instr;) {
         Block& block = cx.program->blocks[instr->site.block];
         literals.choose(instr);
         for (; instr && instr->site.block == block.index; instr = instr->prev)
            lower(instr);
         rebuild(block);
      }
   }

private:
   Context& cx;
   Legaliser& legaliser;
   Literals literals;
   uint32_t exec_id = 0, region = 0;
   std::vector<std::pair<aco_ptr<Instruction>*, Instruction*>> additions; /* last first */

   void lower(Instr* instr)
   {
      /* A new instruction comes after its root here, and shares its exec mask. One that has gone up
       * may come after a store, which has no identifier.
       */
      if (!instr->is_new && ((*instr->slot)->pass_flags || instr->site.region != region)) {
         exec_id = (*instr->slot)->pass_flags;
         region = instr->site.region;
      }

      if (instr->dead || instr->is_unused()) {
         if (!instr->dead)
            drop_reads(instr->node);
         if (!instr->is_new)
            instr->slot->reset();
         cx.changed = true;
         return;
      }

      Instruction* out = nullptr;
      if (instr->is_copy())
         out = instr->changed ? make_copy(instr) : nullptr;
      else if (instr->changed || (has_copies_to_absorb(instr->node) && !absorb_in_place(instr)))
         out = make_node(instr);
      if (!out)
         return;
      out->pass_flags = exec_id;
      if (instr->is_new)
         additions.emplace_back(instr->slot, out);
      else
         instr->slot->reset(out);
   }

   static bool has_copies_to_absorb(const Node& node)
   {
      return !node.info().has(is_scalar) && node.info().format != Format::PSEUDO &&
             std::any_of(node.begin(), node.end(), may_be_copy);
   }

   /* The usual case needs no search: a short format takes anything as its first operand. */
   bool absorb_in_place(const Instr* instr)
   {
      Instruction* in = instr->slot->get();
      const Node& node = instr->node;
      bool is_short =
         in->format == Format::VOP1 || in->format == Format::VOP2 || in->format == Format::VOPC;
      if (!is_short || node.count > 2 || (node.count == 2 && may_be_copy(node.sources[1])))
         return false;
      Source source = node.sources[0], seen = resolved(source, instr->site);
      if (source.bits != 32 || source.modifiers || seen.modifiers)
         return false;
      if (seen.is_constant) {
         in->operands[0] = Operand::get_const(cx.program->gfx_level, seen.value, 4);
      } else {
         in->operands[0].setTemp(seen.held_in->temp);
         seen.held_in->uses++;
      }
      source.held_in->uses--;
      cx.changed |= seen.reg() != source.held_in;
      return true;
   }

   static void drop_reads(const Node& node)
   {
      for (const Source& source : node) {
         if (Reg* reg = source.reg())
            reg->uses--;
      }
   }

   Instruction* make_copy(const Instr* instr)
   {
      Source source = instr->node.sources[0];
      bool is_part = source.bits != instr->defs[0]->bits();
      Instruction* out =
         create_instruction(is_part ? aco_opcode::p_extract_vector : aco_opcode::p_parallelcopy,
                            Format::PSEUDO, 1 + is_part, 1);
      out->definitions[0] = Definition(instr->defs[0]->temp);
      out->operands[0] = source.is_constant ? Operand::get_const(cx.program->gfx_level,
                                                                 source.value, source.bits / 8)
                                            : Operand(source.held_in->temp);
      if (is_part)
         out->operands[1] = Operand::c32(instr->part);
      return out;
   }

   /* If the constant bus has no room for all, the copy that stays is the one with most readers. */
   const Encoded* encode(const Instr* instr)
   {
      const Node& node = instr->node;
      RegClass rc = instr->defs[0]->temp.regClass();
      const Encoded* encoded = legaliser.encode(node, rc, instr->site);
      auto is_move = [](const Reg* reg)
      { return reg && !reg->is_scalar() && reg->producer && reg->producer->is_copy(); };
      const Reg* staying = nullptr;
      for (unsigned i = 0; encoded && i < node.count; i++) {
         if (const Reg* reg = encoded->operands[i].reg; is_move(reg)) {
            if (staying)
               return encoded;
            staying = reg;
         }
      }
      Reg* better = nullptr;
      for (unsigned i = 0; staying && i < node.count; i++) {
         Reg* reg = node.sources[i].reg();
         if (is_move(reg) && reg->uses > (better ? better : staying)->uses)
            better = reg;
      }
      if (!better)
         return encoded;
      Instr* move = std::exchange(better->producer, nullptr);
      encoded = legaliser.encode(node, rc, instr->site);
      better->producer = move;
      bool is_better = encoded && std::none_of(encoded->operands, encoded->operands + node.count,
                                               [&](const Supply& s) { return s.reg == staying; });
      return is_better ? encoded : legaliser.encode(node, rc, instr->site);
   }

   /* Null if the instruction that is there can stay. */
   Instruction* make_node(const Instr* instr)
   {
      const Node& node = instr->node;
      const Encoded* encoded = encode(instr);
      if (!encoded) {
         if (instr->changed)
            abort(); /* Only legal nodes are ever put into the program. */
         return nullptr;
      }
      auto is_still_read = [&](const Source& source)
      {
         return std::any_of(encoded->operands, encoded->operands + node.count,
                            [&](const Supply& s) { return s.reg == source.reg(); });
      };
      if (!instr->changed && std::all_of(node.begin(), node.end(), is_still_read))
         return nullptr;

      cx.changed = true;
      drop_reads(node);
      for (unsigned i = 0; i < node.count; i++) {
         if (Reg* reg = encoded->operands[i].reg)
            reg->uses++;
      }
      /* ACO turns it into a real instruction as it sets the rounding mode. */
      cx.program->needs_fp_mode_insertion |= node.op == Op::p_v_fma_mixlo_f16_rtz;
      return assemble(instr, *encoded);
   }

   void rebuild(Block& block)
   {
      auto& instructions = block.instructions;
      if (additions.empty()) {
         instructions.erase(std::remove(instructions.begin(), instructions.end(), nullptr),
                            instructions.end());
         return;
      }
      std::vector<aco_ptr<Instruction>> merged;
      merged.reserve(instructions.size() + additions.size());
      for (aco_ptr<Instruction>& slot : instructions) {
         for (; !additions.empty() && additions.back().first == &slot; additions.pop_back())
            merged.emplace_back(additions.back().second);
         if (slot)
            merged.push_back(std::move(slot));
      }
      instructions = std::move(merged);
   }
};
