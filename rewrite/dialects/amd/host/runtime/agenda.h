/* The nodes that a sweep has to visit, in program order.
 *
 * The first sweep of a pass visits all. After it, the rules give the same answer as before unless
 * something that they looked at has changed. So the result is that of sweeping over all again.
 */

class Agenda {
public:
   void start_sweep(bool visits_all)
   {
      is_full = visits_all;
      cursor = nullptr;
      std::swap(ahead, behind);
      if (is_full)
         ahead.clear();
      std::make_heap(ahead.begin(), ahead.end(), is_later);
      is_sweeping = true;
   }

   void end_sweep() { is_sweeping = false; }

   Instr* next()
   {
      while (!ahead.empty()) {
         std::pop_heap(ahead.begin(), ahead.end(), is_later);
         Instr* instr = ahead.back();
         ahead.pop_back();
         if (instr->is_due)
            return instr;
      }
      return nullptr;
   }

   void arrive_at(Instr* instr)
   {
      cursor = instr;
      instr->is_due = false;
      instr->visits++;
   }

   /* Returns false if this sweep is yet to visit it, and all that read it, anyway. */
   bool add(Instr* instr)
   {
      bool is_ahead = is_sweeping && is_later(instr, cursor);
      if (is_ahead && is_full)
         return false;
      if (!instr->is_copy() && !std::exchange(instr->is_due, true)) {
         (is_ahead ? ahead : behind).push_back(instr);
         if (is_ahead)
            std::push_heap(ahead.begin(), ahead.end(), is_later);
      }
      return true;
   }

   void note_change(Instr* instr)
   {
      /* All its readers are ahead of the cursor. */
      if (add(instr) && !(is_sweeping && is_full && instr == cursor))
         add_readers(instr);
   }

   /* Its readers, and the roots that have opened those. Rules see through copies and extracts. */
   ATTRIBUTE_NOINLINE void add_readers(const Instr* instr)
   {
      for (stack.assign(1, {instr, 0}); !stack.empty();) {
         auto [below, levels] = stack.back();
         stack.pop_back();
         for (const Reg* def : below->defs) {
            if (!def)
               break;
            for (const Use* use = def->users; use; use = use->next) {
               Instr* user = use->user;
               if (!user || user->dead || !user->reads(def) || !add(user))
                  continue;
               unsigned left = levels ? levels - 1 : std::exchange(user->opened_from, 0);
               if (user->is_copy() || user->node.op == Op::p_extract)
                  stack.emplace_back(user, levels);
               if (left)
                  stack.emplace_back(user, left);
            }
         }
      }
   }

   /* A rule has depended on how many readers it has. */
   static void watch(const Reg* reg) { reg->watched_uses = reg->producer ? reg->uses : 0; }

   void note_count(const Reg* reg)
   {
      if (reg->watched_uses)
         recounted.push_back(reg);
   }

   /* A rewrite often drops a reader and adds one, which changes nothing. */
   void end_rewrite()
   {
      for (const Reg* reg : recounted) {
         if (reg->watched_uses && reg->watched_uses != reg->uses) {
            reg->watched_uses = 0;
            add_readers(reg->producer);
         }
      }
      recounted.clear();
   }

private:
   std::vector<Instr*> ahead, behind; /* a heap for this sweep, and a list for the next */
   std::vector<std::pair<const Instr*, unsigned>> stack; /* with the levels of readers to add */
   std::vector<const Reg*> recounted;
   const Instr* cursor = nullptr;
   bool is_sweeping = false, is_full = false;

   static constexpr auto is_later = [](const Instr* a, const Instr* b)
   { return a->position > b->position; };
};
