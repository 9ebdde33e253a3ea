/* Builds a replacement, and puts it in place of the matched instruction. */

enum rw_action {
   RW_RESTRICT,
   RW_RELY,
   RW_PUSH_MATCHED,
   RW_PUSH_LITERAL,
   RW_PUSH_SIZE,
   RW_PUSH_COMPUTED,
   RW_APPLY,
   RW_PICK,
   RW_STOP,
};

/* A replacement is a list of these, operands first, for a machine with a stack of values. */
typedef struct rw_step {
   uint8_t action;
   uint8_t lanes; /* 0 for as many as the matched root has */
   uint16_t size; /* bits, or RW_SIZE_OF a matched value */
   uint16_t flags;
   uint32_t what;
} rw_step;

#define RW_SIZE_OF(value)  (128 + (value))
#define RW_NUW             0x100
#define RW_NSW             0x200
#define RW_UNFOLDED        0x400 /* The folder's value need not be the hardware's. */
#define RW_INF_UNLESS_NNAN 0x800 /* Preserve infinities if NaNs are preserved. */

#define RW_RELIED_ON(value)            { RW_RELY, 0, 0, 0, value }
#define RW_UNMARKED(value)             { RW_RESTRICT, 0, 0, 0, value }
#define RW_MATCHED(value)              { RW_PUSH_MATCHED, 0, 0, 0, value }
#define RW_LITERAL(literal, size)      { RW_PUSH_LITERAL, 0, size, 0, literal }
#define RW_BITS(of, size)              { RW_PUSH_SIZE, 0, size, 0, of }
#define RW_COMPUTED(what, size, lanes) { RW_PUSH_COMPUTED, lanes, size, 0, what }
#define RW_ALU(op, size, lanes, flags) { RW_APPLY, lanes, size, flags, nir_op_##op }
#define RW_SWIZZLE(literal, lanes)     { RW_PICK, lanes, 0, 0, literal }
#define RW_END                         { RW_STOP, 0, 0, 0, 0 }

/* Makes room for the shape of a new definition. */
static void
rw_reserve(rw_matcher *m, const nir_def *def)
{
   if (likely(def->index < m->capacity))
      return;
   m->capacity = def->index + def->index / 2 + 1;
   rw_shape *memory = realloc(m->shapes - 1, (1 + m->capacity) * sizeof(rw_shape));
   if (!memory)
      abort();
   m->shapes = memory + 1;
}

static rw_value
rw_new_constant(rw_matcher *m, nir_def *def, uint64_t lanes)
{
   rw_reserve(m, def);
   rw_note_constant(m->pass, m, nir_def_as_load_const(def));
   return (rw_value){ def, lanes, NIR_MAX_VEC_COMPONENTS };
}

static rw_value
rw_new_alu(rw_matcher *m, nir_def *def)
{
   rw_reserve(m, def);
   rw_note_alu(m->pass, m->shapes, nir_def_as_alu(def));
   return rw_in_order(def, NIR_MAX_VEC_COMPONENTS);
}

static void
rw_set_source(nir_alu_src *src, rw_value value, unsigned count)
{
   src->src = nir_src_for_ssa(value.def);
   memset(src->swizzle, 0, sizeof(src->swizzle));
   for (unsigned i = 0; i < count; i++)
      src->swizzle[i] = rw_lane(value.lanes, i);
}

static rw_value
rw_build_alu(rw_matcher *m, nir_op op, unsigned size, unsigned lanes, unsigned flags,
             const rw_value *operands)
{
   const nir_op_info *info = &nir_op_infos[op];
   nir_alu_instr *alu = nir_alu_instr_create(m->builder.shader, op);
   nir_def_init(&alu->instr, &alu->def, info->output_size ? info->output_size : lanes, size);
   if ((flags & RW_INF_UNLESS_NNAN) && (m->fp_math_ctrl & nir_fp_preserve_nan))
      flags |= nir_fp_preserve_inf;
   alu->fp_math_ctrl = flags & info->valid_fp_math_ctrl;
   alu->no_unsigned_wrap = (flags & RW_NUW) != 0;
   alu->no_signed_wrap = (flags & RW_NSW) != 0;

   bool constant = !(flags & RW_UNFOLDED);
   for (unsigned i = 0; i < info->num_inputs; i++) {
      rw_set_source(&alu->src[i], operands[i], info->input_sizes[i] ? info->input_sizes[i] : lanes);
      constant &= nir_def_is_const(operands[i].def);
   }
   nir_def *folded = constant ? nir_try_constant_fold_alu(&m->builder, alu) : NULL;
   if (folded) {
      nir_instr_free(&alu->instr);
      return rw_new_constant(m, folded, RW_IN_ORDER);
   }
   nir_builder_instr_insert(&m->builder, &alu->instr);
   return rw_new_alu(m, &alu->def);
}

/* Generated: the lanes of a constant term that has an opcode which Mesa lacks. */
RW_SHARED void rw_compute(const rw_matcher *m, unsigned number, uint64_t *lanes);

RW_SHARED rw_value
rw_build_computed(rw_matcher *m, unsigned number, unsigned size, unsigned count)
{
   uint64_t lanes[NIR_MAX_VEC_COMPONENTS] = { 0 };
   nir_const_value values[NIR_MAX_VEC_COMPONENTS];
   rw_compute(m, number, lanes);
   for (unsigned i = 0; i < NIR_MAX_VEC_COMPONENTS; i++)
      values[i] = nir_const_value_for_raw_uint(lanes[i], size);
   return rw_new_constant(m, nir_build_imm(&m->builder, count, size, values), RW_IN_ORDER);
}

static unsigned
rw_size(const rw_matcher *m, unsigned size)
{
   return size < RW_SIZE_OF(0) ? size : RW_DEF(size - RW_SIZE_OF(0))->bit_size;
}

static rw_value
rw_build(rw_matcher *m, const rw_step *step)
{
   rw_value stack[RW_STACK_DEPTH], *top = stack;
   for (;; step++) {
      unsigned size = rw_size(m, step->size), lanes = step->lanes ? step->lanes : m->at[0].count;
      switch ((enum rw_action)step->action) {
      case RW_RESTRICT:
         /* An instruction that cannot be marked exact refuses `inexact` with its other flags. */
         if (RW_INSTR(step->what)->fp_math_ctrl)
            m->fp_math_ctrl |= nir_fp_no_transform;
         break;
      case RW_RELY:
         rw_rely_on(m, step->what);
         break;
      case RW_PUSH_MATCHED:
         *top++ = rw_value_at(m, step->what);
         break;
      case RW_PUSH_LITERAL:
      case RW_PUSH_SIZE: {
         uint64_t bits = step->action == RW_PUSH_SIZE
                            ? rw_mask(rw_size(m, step->what), size)
                            : rw_literal(step->what, size);
         *top++ = rw_new_constant(m, nir_imm_intN_t(&m->builder, bits, size), 0);
         break;
      }
      case RW_PUSH_COMPUTED:
         *top++ = rw_build_computed(m, step->what, size, lanes);
         break;
      case RW_APPLY: {
         nir_op op = step->what < RW_ANY_SIZE ? step->what : rw_sized_op(step->what, size);
         top -= nir_op_infos[op].num_inputs;
         *top = rw_build_alu(m, op, size, lanes, m->fp_math_ctrl | step->flags, top);
         top++;
         break;
      }
      case RW_PICK:
         top[-1] = rw_pick(top[-1], rw_literal(step->what, 64), lanes);
         break;
      case RW_STOP:
         return top[-1];
      }
   }
}

/* Queues the instruction for another visit if its state has changed. */
static void
rw_review(rw_matcher *m, nir_src *use)
{
   if (nir_src_is_if(use) || nir_src_parent_instr(use)->type != nir_instr_type_alu)
      return;
   nir_alu_instr *user = nir_instr_as_alu(nir_src_parent_instr(use));
   uint32_t before = m->shapes[user->def.index].cell; /* The state decides the view. */
   rw_note_alu(m->pass, m->shapes, user);
   if (m->shapes[user->def.index].cell != before) {
      rw_revisit again = { user, user->def.index };
      util_dynarray_append_typed(&m->revisits, rw_revisit, again);
   }
}

/* Moves the root's uses to `value`, and follows the changes of state that spread from them. */
static void
rw_move_uses(rw_matcher *m, nir_def *root, rw_value value)
{
   struct list_head *uses = &value.def->uses, *last_old_use = uses->prev;
   nir_alu_src src;
   rw_set_source(&src, value, root->num_components);
   nir_def *mov = nir_def_rewrite_uses_with_alu_src(&m->builder, root, src, root->num_components);
   if (mov)
      rw_new_alu(m, mov);

   size_t next = m->revisits.size;
   for (struct list_head *link = last_old_use->next; link != uses; link = link->next)
      rw_review(m, list_entry(link, nir_src, use_link));
   for (; next < m->revisits.size; next += sizeof(rw_revisit)) {
      nir_alu_instr *changed = ((rw_revisit *)((char *)m->revisits.data + next))->instr;
      nir_foreach_use(use, &changed->def)
         rw_review(m, use);
   }
}

static void
rw_replace(rw_matcher *m, const rw_step *steps)
{
   nir_alu_instr *root = RW_INSTR(0);
   nir_def *first = root->src[0].src.ssa;

   /* A negation and the like may be far from their operand. Rebuilding that operand down here
    * would keep its own operands alive all the way.
    */
   bool is_modifier = root->op == nir_op_fneg || root->op == nir_op_fabs ||
                      root->op == nir_op_ineg || root->op == nir_op_iabs || root->op == nir_op_inot;
   m->builder.cursor = is_modifier && nir_def_is_alu(first) ? nir_after_instr(nir_def_instr(first))
                                                            : nir_before_instr(&root->instr);

   rw_forget_classes(m, &root->def);
   rw_move_uses(m, &root->def, rw_build(m, steps));
   /* The table of classes has to cover the new definitions. */
   if (m->classes.impl && m->builder.impl->ssa_alloc > m->classes.size)
      nir_invalidate_fp_analysis_state(&m->classes);

   m->shapes[root->def.index].cell = RW_REMOVED;
   nir_instr_remove(&root->instr);
   nir_instr_free(&root->instr);
}
