/* What the pass knows about values and their uses. "No" always means "not known". */

/* Whether it is no denormal that the mode would flush. Float results never are. */
inline bool
is_canonical(Source source, Site site, unsigned depth = canonical_depth)
{
   if (reads_garbage(source))
      return false;
   source = resolved(source, site);
   if (source.is_constant) {
      unsigned fraction = source.bits == 16 ? 10 : source.bits == 32 ? 23 : 52;
      uint64_t magnitude = rw_mask(source.value, source.bits - 1);
      return !magnitude || magnitude >> fraction;
   }
   const Instr* instr = node_of(source.held_in);
   if (!instr || instr->site.mode != site.mode || !has_only_signs(source))
      return false;
   const Node& node = instr->node;
   if (node.destination != Op::none || node.info().result != source.bits)
      return false;
   if (node.op == Op::v_cndmask_b32 && depth) {
      return is_canonical(node.sources[0], site, depth - 1) &&
             is_canonical(node.sources[1], site, depth - 1);
   }
   return node.info().has(flushes_result);
}

/* Whether the reader's result is undefined if the register has more than 24 bits.
 * A mark promises no more: the value may be long where a select leaves that result out.
 */
inline bool
is_marked(const Reg* reg, const Instr* reader, Site site, unsigned depth = mark_depth)
{
   if (!reader || reader->is_copy() || reader->node.may_select())
      return false;
   if (reader->site.scope != site.scope) /* In a loop, it may have read an earlier turn's SGPR. */
      return false;
   for (const Source& source : reader->node) {
      Source seen = resolved(source, site);
      if (seen.reg() == reg && seen.range && seen.bits == 32 && !seen.modifiers)
         return true;
      if (depth && seen.reg() && !seen.dpp && is_marked(reg, seen.reg()->producer, site, depth - 1))
         return true;
   }
   return false;
}

/* Whether every user flushes the root's result as it reads it. */
inline bool
is_read_flushed(Context& cx, const Instr* root)
{
   const Reg* result = root->defs[0];
   if (!cx.find_users(result))
      return false;
   for (const Instr* user : cx.users) {
      if (user->is_copy() || user->site.mode != root->site.mode)
         return false;
      const OpInfo& info = user->node.info();
      for (unsigned i = 0; i < info.count; i++) {
         Source source = user->node.sources[i];
         bool flushes = (info.floats >> i & 1) && !info.has(is_packed) && !info.has(is_unflushed);
         if (source.reg() == result &&
             !(flushes && source.bits == result->bits() && has_only_signs(source)))
            return false;
      }
   }
   return true;
}

/* Rules are proved for active lanes, but scalar code reads all bits of a lane mask. These say
 * whether a mask is 0 in the lanes that are inactive at a place.
 */
inline bool is_zero_when_inactive(const Node& node, Site site, unsigned depth);

inline bool
is_zero_when_inactive(Source source, Site site, unsigned depth)
{
   source = resolved(source, site);
   if (source.is_constant)
      return source.value == 0;
   if (source.held_in->is_exec())
      return true;
   const Instr* instr = source.held_in->producer;
   return result_of(source) != Op::none && depth && instr->site.region == site.region &&
          is_zero_when_inactive(instr->node, site, depth - 1);
}

inline bool
is_zero_when_inactive(const Node& node, Site site, unsigned depth)
{
   auto is_zero = [&](unsigned i) { return is_zero_when_inactive(node.sources[i], site, depth); };
   switch (node.op) {
   case Op::s_and_b64: return is_zero(0) || is_zero(1);
   case Op::s_or_b64:
   case Op::s_xor_b64: return is_zero(0) && is_zero(1);
   case Op::s_andn2_b64: return is_zero(0);
   default: return !node.info().has(is_scalar); /* A compare or a carry. */
   }
}
