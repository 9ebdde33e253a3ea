/* Chooses the constants that a block keeps in SGPRs. The legaliser makes literals of the others.
 *
 * A literal adds four bytes to most instructions, and a register costs one s_mov in each block.
 */

class Literals {
public:
   Literals(Context& context, Legaliser& legal)
       : cx(context), legaliser(legal), hardware(generations[context.generation])
   {}

   /* For the instructions of one block, of which this is the last. */
   void choose(Instr* last)
   {
      reads.clear();
      constants.clear();
      uint32_t block = last->site.block;
      for (Instr* instr = last; instr && instr->site.block == block; instr = instr->prev) {
         if (!instr->dead && !instr->is_copy())
            note_reads(instr);
      }
      std::reverse(reads.begin(), reads.end());
      for (auto read = reads.begin(); read != reads.end();) {
         auto end = std::find_if(read, reads.end(), [&](Read r) { return r.user != read->user; });
         weigh(read, end);
         read = end;
      }
      for (const Read& read : reads) {
         Constant& each = constants[read.constant];
         if (each.is_needed || each.bytes_saved > bytes_to_load(each.value) + instruction_price)
            hold(read, each);
      }
   }

private:
   /* The bytes that one more instruction has to save. */
   static constexpr unsigned instruction_price = 12;
   /* Any more in one block stay literals, which bounds both the search and the SGPRs taken. */
   static constexpr unsigned most_constants = 48;

   struct Constant {
      uint32_t value;
      unsigned count = 0, bytes_saved = 0;
      bool is_needed = false; /* some reader has no room for it as a literal */
      Reg* holder = nullptr;
   };

   struct Read {
      Instr* user;
      unsigned index, constant;
   };

   Context& cx;
   Legaliser& legaliser;
   const Generation hardware;
   std::vector<Constant> constants;
   std::vector<Read> reads;

   void note_reads(Instr* instr)
   {
      const OpInfo& info = instr->node.info();
      /* A lane mask leaves little room on the constant bus. */
      bool reads_mask = info.sources[info.count - 1] == 1;
      if (info.has(is_scalar) || info.format == Format::PSEUDO || reads_mask)
         return;
      for (unsigned i = 0; i < info.count; i++) {
         const Source& source = instr->node.sources[i];
         if (!source.is_constant && !may_be_copy(source))
            continue;
         Source seen = resolved(source, instr->site);
         if (!seen.is_constant || !needs_literal(info, i, seen))
            continue;
         auto known = std::find_if(constants.begin(), constants.end(),
                                   [&](const Constant& each) { return each.value == seen.value; });
         unsigned number = known - constants.begin();
         if (number == most_constants)
            continue;
         if (known == constants.end())
            constants.push_back({uint32_t(seen.value)});
         constants[number].count++;
         reads.push_back({instr, i, number});
      }
   }

   static bool needs_literal(const OpInfo& info, unsigned index, Source source)
   {
      bool is_float = info.floats >> index & 1;
      uint64_t value = source.value;
      if (source.bits != 16 && source.bits != 32)
         return false;
      if (info.has(is_packed))
         return (value & 0xffff) != value >> 16 || !is_inline(value >> 16, 16, is_float);
      return !is_inline(value, source.bits, source.bits == 32 || is_float) &&
             !(is_float && value == 1u << (source.bits - 1));
   }

   /* An instruction has room for one literal at most, which goes to its rarest constant. */
   template <typename Reads> void weigh(Reads begin, Reads end)
   {
      const Node& node = begin->user->node;
      auto rarity = [&](Read r) { return std::pair(constants[r.constant].count, r.index != 2); };
      auto is_rarer = [&](Read a, Read b) { return rarity(a) < rarity(b); };
      Read rarest = *std::min_element(begin, end, is_rarer);
      constants[rarest.constant].bytes_saved += bytes_of_literal(node, rarest.index);
      constants[rarest.constant].is_needed |= !takes_literal(begin->user);
      for (Reads read = begin; read != end; ++read)
         constants[read->constant].is_needed |= read->constant != rarest.constant;
   }

   bool takes_literal(const Instr* instr)
   {
      if (hardware.vop3_literal)
         return true;
      const Encoded* encoded = legaliser.encode(instr->node, class_of(instr), instr->site);
      return !encoded || std::any_of(encoded->operands, encoded->operands + instr->node.count,
                                     [](const Supply& s) { return s.is_literal(); });
   }

   /* A multiply-add with a literal is as long as one without, unless that overwrites its addend. */
   unsigned bytes_of_literal(const Node& node, unsigned index) const
   {
      auto is_vgpr = [](Source s) { return s.reg() && !s.reg()->is_scalar(); };
      bool is_short = node.info().addk != no_opcode && !node.omod && !(node.flags & clamp) &&
                      std::none_of(node.begin(), node.end(), [](Source s) { return s.modifiers; });
      if (!is_short)
         return 4;
      if (index == 2)
         return is_vgpr(node.sources[0]) || is_vgpr(node.sources[1]) ? 0 : 4;
      return is_vgpr(node.sources[2]) && node.sources[2].reg()->uses > 1 ? 1 : 4;
   }

   static unsigned bytes_to_load(int32_t value) { return int16_t(value) == value ? 4 : 8; }
   static RegClass class_of(const Instr* instr) { return instr->defs[0]->temp.regClass(); }

   void hold(const Read& read, Constant& each)
   {
      Instr* user = read.user;
      Node node = user->node;
      Source old = node.sources[read.index];
      bool is_loaded = old.reg() && old.reg()->temp.regClass() == s1 && !old.modifiers;
      /* The holder has no producer, so that the legaliser cannot see the constant. */
      Reg* holder = each.holder;
      if (!holder) {
         holder = cx.allocate<Reg>();
         holder->temp = is_loaded ? old.reg()->temp : cx.program->allocateTmp(s1);
      }
      node.sources[read.index] = modified(plain(holder, 32), old.bits == 16 ? Op::lo : Op::none);
      if (!legaliser.is_legal(node, class_of(user), user->site))
         return;

      if (!std::exchange(each.holder, holder))
         (is_loaded ? old.reg() : load(each.value, holder->temp, user))->uses++;
      holder->uses++;
      if (old.reg())
         old.reg()->uses--;
      user->changed |= !old.reg() || old.reg()->temp != holder->temp;
      user->node = node;
   }

   Reg* load(uint32_t value, Temp temp, Instr* before)
   {
      Instr* copy = cx.new_instr(before->site, before->slot);
      copy->is_new = copy->changed = true;
      copy->node = {Op::none, 0, 0, Op::none, 1, {constant(value, 32)}};
      copy->defs[0] = cx.allocate<Reg>();
      copy->defs[0]->temp = temp;
      cx.insert_before(before, copy);
      return copy->defs[0];
   }
};
