/* Runs a pass. */

static ALWAYS_INLINE bool
rw_matches_in(rw_matcher *m, const rw_entry *entry, uint64_t order)
{
   m->order = order;
   m->swaps_seen = 0;
   m->fp_math_ctrl = RW_INSTR(0)->fp_math_ctrl;
   return entry->matches(m);
}

/* Finds the least order of commutative operands in which a rule matches.
 *
 * The search backtracks from the last swap that the rule looked at, so a mismatch near the root
 * rules out all the orders below it at once. That is not ascending order, so it goes on after a
 * match, and then runs the best one again.
 */
static ALWAYS_INLINE bool
rw_matches(rw_matcher *m, const rw_entry *entry)
{
   if (rw_matches_in(m, entry, 0))
      return true;
   uint64_t best = 0, untried;
   while ((untried = ~m->order & BITFIELD64_MASK(m->swaps_seen))) {
      uint64_t bit = BITFIELD64_BIT(util_last_bit64(untried) - 1);
      uint64_t order = (m->order & (bit - 1)) | bit;
      if (!rw_matches_in(m, entry, order))
         continue;
      if (order == 1)
         return true;
      best = best ? MIN2(best, order) : order;
   }
   return best && rw_matches_in(m, entry, best);
}

static ATTRIBUTE_NOINLINE void
rw_fire(rw_matcher *m, unsigned number)
{
   const struct rw_pass *pass = m->pass;
   const rw_entry *entry = &pass->entries[number];
   rw_replace(m, entry->replacement);
   rw_forget_table(&m->low_zeros, entry->keeps_values);
   rw_forget_table(&m->bounds, entry->keeps_values);
#ifdef REWRITE_TRACE
   fprintf(stderr, "%s\n", pass->names[number]);
#endif
#ifdef REWRITE_COUNT
   p_atomic_inc(&pass->counts[number]);
#endif
}

/* Flags are read only now, since a rewrite may have taken licences away from earlier instructions. */
static ALWAYS_INLINE bool
rw_try_rules(rw_matcher *m, rw_visit visit)
{
   const struct rw_pass *pass = m->pass;
   nir_alu_instr *alu = visit.instr;
   uint64_t traits = visit.traits | RW_RESULT_IS_NOT(~alu->def.bit_size) |
                     RW_OPERAND_IS_NOT(~alu->src[0].src.ssa->bit_size) |
                     RW_LACKS(~(unsigned)alu->fp_math_ctrl);
   unsigned state = RW_STATE(m->shapes[alu->def.index].cell);
   const rw_candidate *next = &pass->candidates[pass->lists[state]];
   rw_set(m, 0, rw_in_order(&alu->def, alu->def.num_components));
   while ((next = rw_next_candidate(next, traits, m->settings))) {
      if (rw_matches(m, &pass->entries[next->entry])) {
         rw_fire(m, next->entry);
         return true;
      }
      if (next++->is_last)
         break;
   }
   return false;
}

static bool
rw_run_impl(const struct rw_pass *pass, const bool *settings, nir_function_impl *impl)
{
   size_t capacity = 2 * (size_t)impl->ssa_alloc + 64; /* Pages that stay unused cost nothing. */
   rw_shape *shapes = malloc((1 + capacity) * sizeof(rw_shape));
   rw_visit *visits = malloc((impl->ssa_alloc + 1) * sizeof(rw_visit));
   if (!shapes || !visits) {
      free(shapes);
      free(visits);
      return nir_no_progress(impl);
   }
   shapes[0] = (rw_shape){ 0 };

   rw_matcher m;
   memset((char *)&m + offsetof(rw_matcher, order), 0, sizeof(m) - offsetof(rw_matcher, order));
   m.pass = pass;
   m.settings = settings;
   m.float_mode = impl->function->shader->info.float_controls_execution_mode;
   m.builder = nir_builder_create(impl);
   m.shapes = shapes + 1;
   m.capacity = capacity;
   rw_visit *visit = rw_plan_visits(&m, impl, visits);

   /* Last instruction first, so that a large pattern matches before its parts are rewritten.
    * A rewrite changes the shapes only of later instructions, so the other visits stay as planned.
    */
   bool progress = false;
   while (visit != visits) {
      visit--;
      if (visit - visits >= 8)
         rw_prefetch((uintptr_t)visit[-8].instr);
      progress |= rw_try_rules(&m, *visit);
   }

   for (size_t i = 0; i < util_dynarray_num_elements(&m.revisits, rw_revisit); i++) {
      rw_revisit again = *util_dynarray_element(&m.revisits, rw_revisit, i);
      if (m.shapes[again.index].cell != RW_REMOVED &&
          rw_plan_visit(pass, m.shapes, again.instr, visit))
         rw_try_rules(&m, *visit);
   }

   rw_free_analyses(&m);
   util_dynarray_fini(&m.revisits);
   util_dynarray_fini(&m.stack);
   free(m.shapes - 1);
   free(visits);
   return nir_progress(progress, impl, nir_metadata_control_flow);
}

static UNUSED bool
rw_run(const struct rw_pass *pass, const bool *settings, nir_shader *shader)
{
   bool progress = false;
   nir_foreach_function_impl(impl, shader)
      progress |= rw_run_impl(pass, settings, impl);
   return progress;
}

#ifdef REWRITE_COUNT
/* Entries of one rule are next to each other. */
static UNUSED void
rw_print_counts(const struct rw_pass *pass, unsigned entries, FILE *file)
{
   uint64_t count = 0;
   for (unsigned i = 0; i < entries; i++) {
      count += p_atomic_read(&pass->counts[i]);
      if (i + 1 == entries || strcmp(pass->names[i], pass->names[i + 1])) {
         fprintf(file, "%" PRIu64 " %s\n", count, pass->names[i]);
         count = 0;
      }
   }
}
#endif
