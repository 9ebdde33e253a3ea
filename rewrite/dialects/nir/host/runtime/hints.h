/* Hints that Mesa has no helper for. `engine/hints.py` has them too. */

/* A value with more readers, or a chain with more terms, is not searched to the end. */
#define RW_HINT_LIMIT 32

/* A chain is made of one of these and its inverse. */
RW_HELPER nir_op
rw_chain_op(const nir_alu_instr *instr)
{
   switch (instr->op) {
   case nir_op_fdiv: return nir_op_fmul;
   case nir_op_fsub: return nir_op_fadd;
   case nir_op_isub: return nir_op_iadd;
   default: return instr->op;
   }
}

/* Whether an instruction is inside a chain of `op`, where nothing else can see its value. */
RW_HELPER bool
rw_is_link(const nir_def *def, nir_op op)
{
   return nir_def_is_alu(def) && rw_chain_op(nir_def_as_alu(def)) == op &&
          list_is_singular(&def->uses);
}

RW_HELPER nir_alu_instr *
rw_alu_reader(const nir_src *use)
{
   if (nir_src_is_if(use) || nir_src_parent_instr(use)->type != nir_instr_type_alu)
      return NULL;
   return nir_instr_as_alu(nir_src_parent_instr(use));
}

RW_HELPER bool
rw_reads_lane(const nir_alu_instr *reader, const nir_alu_src *src, nir_scalar value)
{
   return src->src.ssa == value.def && memchr(src->swizzle, value.comp, reader->def.num_components);
}

RW_SHARED unsigned
rw_count_terms(const nir_alu_instr *chain, nir_scalar term, int *budget)
{
   unsigned count = 0;
   for (unsigned i = 0; i < 2 && --*budget >= 0; i++) {
      const nir_def *operand = chain->src[i].src.ssa;
      count += rw_is_link(operand, rw_chain_op(chain))
                  ? rw_count_terms(nir_def_as_alu(operand), term, budget)
                  : rw_reads_lane(chain, &chain->src[i], term);
   }
   return count;
}

/* Two chains of `op` each have both values among their terms. */
RW_SHARED bool
rw_in_two_chains(nir_op op, rw_number first, rw_number second)
{
   nir_scalar a = first.scalar, b = second.scalar;
   if (!a.def || !b.def)
      return false;
   if (nir_def_is_const(a.def))
      a = second.scalar, b = first.scalar;

   const nir_alu_instr *found = NULL;
   unsigned readers = 0;
   nir_foreach_use(use, a.def) {
      nir_alu_instr *chain = rw_alu_reader(use);
      if (!chain || !rw_reads_lane(chain, container_of(use, nir_alu_src, src), a))
         continue;
      if (readers++ == RW_HINT_LIMIT)
         break;
      if (rw_chain_op(chain) != op)
         continue;
      for (unsigned n = 0; n < RW_HINT_LIMIT && rw_is_link(&chain->def, op); n++) {
         nir_alu_instr *next = rw_alu_reader(list_first_entry(&chain->def.uses, nir_src, use_link));
         if (!next || rw_chain_op(next) != op)
            break;
         chain = next;
      }
      int budget = 2 * RW_HINT_LIMIT;
      if (rw_count_terms(chain, b, &budget) <= nir_scalar_equal(a, b))
         continue;
      if (found && found != chain)
         return true;
      found = chain;
   }
   return false;
}

RW_HELPER bool
rw_are_multiplied_elsewhere(rw_matcher *m, rw_number a, rw_number b)
{
   return rw_in_two_chains(nir_op_fmul, a, b) || rw_in_two_chains(nir_op_imul, a, b);
}

RW_HELPER bool
rw_are_added_elsewhere(rw_matcher *m, rw_number a, rw_number b)
{
   return rw_in_two_chains(nir_op_fadd, a, b) || rw_in_two_chains(nir_op_iadd, a, b);
}

RW_SHARED bool
rw_is_read_nearby(const nir_alu_instr *alu)
{
   unsigned readers = 0;
   nir_foreach_use_including_if(use, &alu->def) {
      if (nir_src_is_if(use) || readers++ == RW_HINT_LIMIT)
         return false;
      nir_instr *instr = nir_src_parent_instr(use);
      for (unsigned n = 0; n < RW_HINT_LIMIT && instr && instr != &alu->instr; n++)
         instr = nir_instr_prev(instr);
      if (instr != &alu->instr)
         return false;
   }
   return true;
}
