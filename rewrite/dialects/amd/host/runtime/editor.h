/* Changes the program and keeps its uses up to date. What is left unused is removed at once. */

inline void
release(Context& cx, const Node& node)
{
   for (const Source& source : node) {
      Reg* reg = source.reg();
      if (!reg)
         continue;
      cx.agenda.note_count(reg);
      if (!--reg->uses && reg->producer)
         cx.unused.push_back(reg->producer);
   }
}

inline void
remove_unused(Context& cx)
{
   while (!cx.unused.empty()) {
      Instr* instr = cx.unused.back();
      cx.unused.pop_back();
      if (!instr->dead && instr->is_unused()) {
         instr->dead = true;
         release(cx, instr->node);
      }
   }
}

inline void
set_node(Context& cx, Instr* instr, const Node& node)
{
   release(cx, instr->node);
   instr->node = node;
   instr->changed = true;
   cx.agenda.note_change(instr);
   cx.add_reads(instr);
   remove_unused(cx);
}

inline void
rename(Context& cx, Reg* old, Reg* reg)
{
   for (const Use* use = old->users; use; use = use->next) {
      Instr* user = use->user;
      if (!user) {
         use->operand->setTemp(reg->temp);
      } else if (user->dead || !user->reads(old)) {
         continue;
      } else {
         cx.agenda.note_change(user);
         for (Source& source : user->node) {
            if (source.reg() == old)
               source.held_in = reg;
         }
         if (!user->changed) {
            for (Operand& operand : (*user->slot)->operands) {
               if (operand.isTemp() && operand.getTemp() == old->temp)
                  operand.setTemp(reg->temp);
            }
         }
      }
      cx.note_user(reg, user, use->operand);
   }
   reg->uses += std::exchange(old->uses, 0);
   cx.agenda.note_count(reg);
   old->users = nullptr;
   cx.unused.push_back(old->producer);
   remove_unused(cx);
}

inline bool
is_part_of(const Reg* part, const Reg* whole)
{
   const Instr* copy = part ? part->producer : nullptr;
   return copy && copy->is_copy() && part->bits() < whole->bits() && copy->reads(whole);
}

/* As `find_users`, with the readers of its parts in place of the copies that split it. */
inline bool
find_readers(Context& cx, const Reg* reg, std::vector<Instr*>& readers)
{
   if (!cx.find_users(reg))
      return false;
   readers.clear();
   std::vector<const Instr*> splits;
   for (Instr* user : cx.users) {
      if (is_part_of(user->defs[0], reg))
         splits.push_back(user);
      else
         readers.push_back(user);
   }
   for (const Instr* split : splits) {
      for (unsigned i = 0; i < 4 && split->defs[i]; i++) {
         if (split->defs[i]->is_pinned || !cx.find_users(split->defs[i]))
            return false;
         readers.insert(readers.end(), cx.users.begin(), cx.users.end());
      }
   }
   return true;
}

/* The user's node with `value` for the root's result. False if that has no meaning. */
inline bool
absorb(const Instr* user, const Instr* root, Source value, Node& node)
{
   if (user->is_copy() || user->has_live_carry())
      return false;
   const Reg *old = root->defs[0], *reg = value.reg();
   if ((reg && reg->is_scalar() != old->is_scalar() && user->site.scope != root->site.scope) ||
       (value.dpp && user->site.region != root->site.region))
      return false;
   node = user->node;
   for (Source& source : node) {
      if (is_part_of(source.reg(), old) && !step_through(source, user->site))
         return false;
      if (source.reg() != old)
         continue;
      if ((old->is_scalar() ? base_bits(source) : source.bits) > value.bits || source.bits == 1 ||
          source.dpp)
         return false;
      source = substituted(source, value);
   }
   return true;
}

inline bool
make_copy(Context& cx, Instr* root, Source value)
{
   unsigned part = 0;
   if (root->defs[0]->bits() != value.bits) /* Half of an SGPR. */
      return false;
   if (is_half(Op(value.modifiers & 31)) && !unmodified(value).modifiers) {
      part = value.outermost() == Op::hi;
      value = unmodified(value);
   }
   if (value.modifiers || (value.reg() && value.reg()->bits() != value.bits))
      return false;
   if (value.is_constant && value.value >= 1u << 31 && value.bits == 64 &&
       !is_inline(value.value, 64, true))
      return false;
   root->part = part;
   root->defs[1] = nullptr;
   set_node(cx, root, {Op::none, 0, 0, Op::none, 1, {value}});
   return true;
}

inline bool
is_written_as_scc(const Reg* reg)
{
   const Instr* instr = reg->producer;
   if (!instr || instr->is_copy())
      return false;
   const OpInfo& info = instr->node.info();
   return instr->defs[0] == reg ? info.format == Format::SOPC : info.has(is_scalar);
}

/* Has a result's users read `value`, or else makes its node a copy. False if neither can be. */
inline bool
forward(Context& cx, Legaliser& legaliser, Source result, Source value)
{
   Reg *old = result.held_in, *reg = value.reg();
   Instr* root = old->producer;
   if (result.is_scc && !reg)
      return old == root->defs[0] && make_copy(cx, root, constant(value.value, 32));
   /* SCC may also be read as a number, which must stay 0 or 1. */
   if (result.is_scc != value.is_scc || (value.is_scc && !is_written_as_scc(reg)))
      return false;
   if (reg && !reg->is_exec() && reg->temp.regClass() == old->temp.regClass() && !value.modifiers) {
      rename(cx, old, reg);
      return true;
   }
   if (value.bits == 1 || (old->is_scalar() && reg && !reg->is_scalar()))
      return false;

   Node node;
   auto takes_it = [&](const Instr* user)
   {
      return absorb(user, root, value, node) &&
             legaliser.is_legal(node, user->defs[0]->temp.regClass(), user->site);
   };
   if (!find_readers(cx, old, cx.readers) ||
       !std::all_of(cx.readers.begin(), cx.readers.end(), takes_it))
      return make_copy(cx, root, value);
   for (Instr* user : cx.readers) {
      absorb(user, root, value, node);
      set_node(cx, user, node);
   }
   return true;
}
