/* Extra tests and flags that make Mesa's analyses safe to use as facts.
 *
 * They describe what the opcodes compute. An instruction with `nnan` or `ninf` may give any value
 * instead, one with `nuw` or `nsw` must not come to wrap, and a few read a float's bits.
 */

/* nir_def_bits_used looks two readers deep. A bit that neither uses may still make one wrap. */
RW_SHARED bool
rw_readers_lack_promises(const nir_def *def, unsigned depth)
{
   nir_foreach_use(use, def) {
      nir_instr *user = nir_src_parent_instr(use);
      const nir_alu_instr *alu = user->type == nir_instr_type_alu ? nir_instr_as_alu(user) : NULL;
      if (alu && (alu->no_unsigned_wrap || alu->no_signed_wrap))
         return false;
      const nir_def *result = nir_instr_def(user);
      if (depth > 1 && result && !rw_readers_lack_promises(result, depth - 1))
         return false;
   }
   return true;
}

/* Asked after is_only_used_as_float, which has bounded the moves that this follows. */
RW_SHARED bool
rw_readers_flush(const nir_def *def)
{
   nir_foreach_use(use, def) {
      if (nir_src_parent_instr(use)->type != nir_instr_type_alu)
         continue;
      const nir_alu_instr *user = nir_instr_as_alu(nir_src_parent_instr(use));
      if (RW_READS_BITS(user->op))
         return false;
      bool moves = user->op == nir_op_bcsel || nir_op_is_vec_or_mov(user->op);
      if (moves && !rw_readers_flush(&user->def))
         return false;
   }
   return true;
}

RW_HELPER bool
rw_reads_float(const nir_alu_instr *alu, unsigned operand)
{
   return nir_alu_type_get_base_type(nir_op_infos[alu->op].input_types[operand]) == nir_type_float;
}

/* Whether an undefined operand makes the result undefined: it may be a forbidden NaN or infinity. */
RW_HELPER bool
rw_is_strict_in(const nir_alu_instr *alu, unsigned operand)
{
   return (~alu->fp_math_ctrl & (nir_fp_preserve_inf | nir_fp_preserve_nan)) &&
          nir_op_infos[alu->op].output_size < 2 && rw_reads_float(alu, operand);
}

typedef struct {
   nir_def *def;
   bool reaches_root; /* The root is undefined if this value is. */
} rw_source;

/* Whether the analysis knows something of the value that it did not when a rule last relied on it.
 * Skipping the others makes a long chain take linear time.
 */
static bool
rw_has_new_classes(rw_matcher *m, rw_source source)
{
   unsigned index = source.def->index;
   if (!m->classes.impl || !BITSET_TEST(m->classes.bitset, index))
      return false;
   void *excluded = (void *)(uintptr_t)(m->classes.arr[index] ^ FP_CLASS_UNKNOWN);
   void *key = (void *)((uintptr_t)(index + 1) << 4 | source.reaches_root);
   struct hash_entry *last = _mesa_hash_table_search(rw_table(&m->relied_on), key);
   if (!excluded || (last && last->data == excluded))
      return false;
   _mesa_hash_table_insert(m->relied_on, key, excluded);
   return true;
}

static void
rw_revoke_licences(nir_alu_instr *alu)
{
   /* A conversion from an integer can overflow only at 16 bits. */
   bool may_break = alu->def.bit_size == 16;
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++)
      may_break |= rw_reads_float(alu, i);
   unsigned special = may_break ? nir_fp_preserve_inf | nir_fp_preserve_nan : 0;
   alu->fp_math_ctrl |= special & nir_op_infos[alu->op].valid_fp_math_ctrl;
}

/* Keeps a fact about a matched float true, now that a rule relies on it: the instructions that it
 * was concluded from lose their promises, unless breaking one left the pattern undefined too.
 */
static void
rw_rely_on(rw_matcher *m, unsigned value)
{
   rw_source source = { RW_DEF(value), true };
   for (; value && source.reaches_root; value = m->at[value].reader) {
      const nir_alu_src *src = m->at[value].src;
      unsigned reader = m->at[value].reader;
      source.reaches_root = src && rw_is_strict_in(RW_INSTR(reader), src - RW_INSTR(reader)->src);
   }

   util_dynarray_append_typed(&m->stack, rw_source, source);
   while (m->stack.size) {
      source = util_dynarray_pop(&m->stack, rw_source);
      if (!nir_def_is_alu(source.def) || !rw_has_new_classes(m, source))
         continue;
      nir_alu_instr *alu = nir_def_as_alu(source.def);
      if (!source.reaches_root)
         rw_revoke_licences(alu);
      bool moves = alu->op == nir_op_bcsel || nir_op_is_vec_or_mov(alu->op);
      for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
         bool spreads = moves || rw_is_strict_in(alu, i);
         rw_source next = { alu->src[i].src.ssa, source.reaches_root && spreads };
         util_dynarray_append_typed(&m->stack, rw_source, next);
      }
   }
}
