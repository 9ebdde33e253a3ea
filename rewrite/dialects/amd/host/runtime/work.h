/* Which matched instructions a rewrite removes, and which it would compute a second time. */

template <typename T, typename U>
bool
has(const std::vector<T>& items, U item)
{
   return std::find(items.begin(), items.end(), item) != items.end();
}

class Work {
public:
   std::vector<Instr*> matched; /* the root first */
   std::vector<Instr*> made;    /* these go in front of the root */

   void start(std::initializer_list<Instr*> instrs)
   {
      matched = instrs;
      made.clear();
      reused.clear();
   }

   /* Notes that the replacement reads a matched instruction, so that it and its operands stay. */
   void retain(Source source)
   {
      const Reg* reg = resolved(source, matched[0]->site).reg();
      if (reg && has(matched, reg->producer) && !has(reused, reg->producer)) {
         reused.push_back(reg->producer);
         for (const Source& below : reg->producer->node)
            retain(below);
      }
   }

   /* The matched instructions that `node` and `made` would take in, and that would also stay. */
   const std::vector<Instr*>& staying(const Node* node)
   {
      stays.clear();
      read.clear();
      dying.clear();
      for (auto each = matched.begin() + 1; each < matched.end(); ++each)
         note_counted(*each);
      if (reused.empty() && all_die_with_root())
         return stays;
      read = reused;
      if (node)
         note_reads(*node);
      for (const Instr* instr : made)
         note_reads(instr->node);

      dying.assign(1, matched[0]);
      lost.clear();
      note_death(matched[0]);
      for (Instr* instr : matched) {
         /* Hardware widens an operand as it reads it, so doing that twice costs nothing. */
         if (!has(dying, instr) && !has(reused, instr) && !instr->node.info().has(widens) &&
             !has(stays, instr))
            stays.push_back(instr);
      }
      return stays;
   }

   /* After `staying`: whether the root reads it, and the replacement does not. */
   bool absorbs(const Instr* inner) const
   {
      return has(matched, inner) && matched[0]->reads(inner->defs[0]) && !has(read, inner) &&
             !inner->has_live_carry();
   }

   /* After `staying`: whether a matched instruction is still read, by anything. */
   bool survives(const Instr* instr) const { return !dying.empty() && !has(dying, instr); }

private:
   std::vector<Instr*> reused, read, dying, stays;
   std::vector<const Reg*> lost;

   static void note_counted(const Instr* instr)
   {
      for (unsigned i = 0; i < 4 && instr->defs[i]; i++)
         Agenda::watch(instr->defs[i]);
   }

   /* The usual case, decided quickly: each has one reader, which is matched too. */
   bool all_die_with_root() const
   {
      for (auto each = matched.begin() + 1; each < matched.end(); ++each) {
         const Reg* result = (*each)->defs[0];
         if (result->uses != 1 || (*each)->has_live_carry() ||
             std::none_of(matched.begin(), each, [=](Instr* user) { return user->reads(result); }))
            return false;
      }
      return true;
   }

   void note_reads(const Node& node)
   {
      for (const Source& source : node)
         if (const Reg* reg = resolved(source, matched[0]->site).reg())
            read.push_back(reg->producer);
   }

   void note_death(const Instr* instr)
   {
      for (const Source& source : instr->node) {
         Instr* producer = source.reg() ? source.reg()->producer : nullptr;
         if (!producer || !(producer->is_copy() || has(matched, producer)))
            continue;
         note_counted(producer);
         lost.push_back(source.reg());
         auto is_lost = [&](const Reg* def)
         { return !def || def->uses == std::count(lost.begin(), lost.end(), def); };
         /* A long chain of copies must not exhaust the stack, and rules never see that far. */
         if (dying.size() < 256 && !has(read, producer) && !has(dying, producer) &&
             std::all_of(producer->defs, producer->defs + 4, is_lost)) {
            dying.push_back(producer);
            note_death(producer);
         }
      }
   }
};
