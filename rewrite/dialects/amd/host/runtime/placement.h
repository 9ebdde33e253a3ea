/* Moves what rules have built up to where the instructions that it took in were.
 *
 * Down at the root, an instruction would keep its operands in registers for longer than they were.
 */

/* It frees a VGPR, or is the instruction that was there with another modifier. */
inline bool
gains_by_going_home(const Instr* instr)
{
   auto dies = [](Source s) { return s.reg() && !s.reg()->is_scalar() && s.reg()->uses == 1; };
   return instr->home->node.op == instr->node.op ||
          std::any_of(instr->node.begin(), instr->node.end(), dies);
}

/* The first instruction from its home on, in front of which all its operands are there. */
inline Instr*
earliest_place(const Instr* instr)
{
   Instr* place = instr->home;
   for (const Source& source : instr->node) {
      const Reg* reg = source.reg();
      const Instr* before = !reg ? nullptr : reg->producer ? reg->producer : reg->follows;
      if (before && before->position >= place->position)
         place = before->next;
   }
   return place;
}

inline void
go_home(Context& cx, Instr* instr)
{
   if (instr->is_copy() || instr->defs[1] || instr->defs[0]->is_scalar() ||
       instr->node.info().has(is_address) || !gains_by_going_home(instr))
      return;
   Instr* place = earliest_place(instr);
   if (place->position >= instr->position)
      return;
   Instr* moved = cx.new_instr(instr->site, place->slot);
   moved->is_new = moved->changed = instr->dead = true;
   moved->node = instr->node;
   moved->defs[0] = instr->defs[0];
   moved->defs[0]->producer = moved;
   cx.insert_before(place, moved);
}

/* In program order, so that an instruction can follow its operands. */
inline void
place_rewritten(Context& cx)
{
   for (Instr* instr = cx.first; instr; instr = instr->next) {
      if (instr->home && !instr->dead)
         go_home(cx, instr);
   }
}
