/* Facts, from Mesa's analyses. */

RW_SHARED bool
rw_excludes(rw_matcher *m, unsigned value, fp_class_mask classes)
{
   const nir_def *def = RW_DEF(value);
   if (!m->classes.impl)
      m->classes = nir_create_fp_analysis_state(m->builder.impl);
   if (BITSET_TEST(m->classes.bitset, def->index))
      return !(m->classes.arr[def->index] & classes);
   return !(nir_analyze_fp_class(&m->classes, def) & classes);
}

/* Mesa's keys are a definition's index, above four bits for a lane. Neighbours in the shader stay
 * neighbours in the table, which matters once that outgrows the caches.
 */
RW_SHARED uint32_t
rw_hash_key(const void *key)
{
   uint32_t bits = (uintptr_t)key;
   return bits >> 4 | bits << 28;
}

RW_HELPER struct hash_table *
rw_table(struct hash_table **table)
{
   if (!*table)
      *table = _mesa_hash_table_create(NULL, rw_hash_key, _mesa_key_pointer_equal);
   return *table;
}

RW_HELPER nir_scalar
rw_scalar(rw_value value, unsigned lane)
{
   return nir_get_scalar(value.def, rw_lane(value.lanes, lane));
}

RW_SHARED bool
rw_has_low_zeros(rw_matcher *m, unsigned value, unsigned zeros)
{
   rw_value lanes = rw_distinct_lanes(m, value);
   for (unsigned i = 0; i < lanes.count; i++) {
      if (nir_def_num_lsb_zero(rw_table(&m->low_zeros), rw_scalar(lanes, i)) < zeros)
         return false;
   }
   return true;
}

/* The bits that may be set. Mesa bounds a value from both ends; this also follows the bit-wise
 * opcodes just above those bounds, which leave gaps in the middle.
 */
RW_SHARED uint64_t
rw_possible_bits(rw_matcher *m, nir_scalar value, unsigned depth)
{
   unsigned size = value.def->bit_size;
   value = nir_scalar_chase_movs(value);
   if (nir_scalar_is_const(value))
      return nir_scalar_as_uint(value);

   uint64_t bits = BITFIELD64_MASK(size);
   if (depth && nir_scalar_is_alu(value)) {
      nir_op op = nir_scalar_alu_op(value);
      nir_scalar a = value, b = value;
      if (op == nir_op_iand || op == nir_op_ior || op == nir_op_ixor || op == nir_op_ishl ||
          op == nir_op_ushr || op == nir_op_bcsel) {
         a = nir_scalar_chase_alu_src(value, op == nir_op_bcsel ? 2 : 0);
         b = nir_scalar_chase_alu_src(value, 1);
      }
      if (op == nir_op_iand)
         return rw_possible_bits(m, a, depth - 1) & rw_possible_bits(m, b, depth - 1);
      if (op == nir_op_ior || op == nir_op_ixor || op == nir_op_bcsel)
         return rw_possible_bits(m, a, depth - 1) | rw_possible_bits(m, b, depth - 1);
      if (op == nir_op_ishl && nir_scalar_is_const(b))
         return bits & rw_possible_bits(m, a, depth - 1) << nir_scalar_as_uint(b) % size;
      if (op == nir_op_ushr && nir_scalar_is_const(b))
         return rw_possible_bits(m, a, depth - 1) >> nir_scalar_as_uint(b) % size;
      if (op == nir_op_u2u8 || op == nir_op_u2u16 || op == nir_op_u2u32 || op == nir_op_u2u64)
         return bits & rw_possible_bits(m, nir_scalar_chase_alu_src(value, 0), depth - 1);
   }
   if (size <= 32) {
      uint32_t bound = nir_unsigned_upper_bound(m->builder.shader, rw_table(&m->bounds), value);
      bits &= BITFIELD64_MASK(util_last_bit(bound));
   }
   unsigned zeros = nir_def_num_lsb_zero(rw_table(&m->low_zeros), value);
   return bits & ~BITFIELD64_MASK(MIN2(zeros, 64));
}

/* An argument of a fact: a matched value, or the lanes of a constant that the rule computed. */
typedef struct {
   rw_value value;
   const uint64_t *computed;
} rw_argument;

#define RW_NEW_LANES ((uint64_t[NIR_MAX_VEC_COMPONENTS]){ 0 })

RW_HELPER rw_argument
rw_matched_argument(const rw_matcher *m, unsigned value)
{
   return (rw_argument){ .value = rw_value_at(m, value) };
}

RW_HELPER rw_argument
rw_computed_argument(const uint64_t *lanes)
{
   return (rw_argument){ .computed = lanes };
}

/* One lane of an argument. */
typedef struct {
   bool is_constant;
   uint64_t constant;
   nir_scalar scalar; /* unless it is constant */
} rw_number;

RW_HELPER rw_number
rw_number_at(rw_argument argument, unsigned lane)
{
   if (argument.computed)
      return (rw_number){ .is_constant = true, .constant = argument.computed[lane] };
   nir_scalar scalar = rw_scalar(argument.value, lane);
   if (nir_scalar_is_const(scalar))
      return (rw_number){ .is_constant = true, .constant = nir_scalar_as_uint(scalar) };
   return (rw_number){ .scalar = scalar };
}

RW_HELPER uint64_t
rw_bits(rw_matcher *m, rw_number value)
{
   return value.is_constant ? value.constant : rw_possible_bits(m, value.scalar, 4);
}

RW_HELPER uint64_t
rw_upper_bound(rw_matcher *m, rw_number value)
{
   uint64_t bound = rw_bits(m, value);
   if (value.is_constant || value.scalar.def->bit_size > 32)
      return bound;
   uint64_t from_mesa =
      nir_unsigned_upper_bound(m->builder.shader, rw_table(&m->bounds), value.scalar);
   return MIN2(bound, from_mesa);
}

RW_SHARED bool
rw_bits_clear(rw_matcher *m, unsigned value, uint64_t mask)
{
   rw_argument lanes = { .value = rw_distinct_lanes(m, value) };
   for (unsigned i = 0; i < lanes.value.count; i++) {
      if (rw_bits(m, rw_number_at(lanes, i)) & mask)
         return false;
   }
   return true;
}

RW_HELPER bool
rw_at_most(rw_matcher *m, rw_number a, rw_number b)
{
   return b.is_constant && rw_upper_bound(m, a) <= b.constant;
}

RW_HELPER bool
rw_below(rw_matcher *m, rw_number a, rw_number b)
{
   return b.is_constant && rw_upper_bound(m, a) < b.constant;
}

RW_HELPER bool
rw_within(rw_matcher *m, rw_number a, rw_number b)
{
   return b.is_constant && !(rw_bits(m, a) & ~b.constant);
}

RW_HELPER bool
rw_disjoint(rw_matcher *m, rw_number a, rw_number b)
{
   return !(rw_bits(m, a) & rw_bits(m, b));
}

RW_SHARED bool
rw_relate(rw_matcher *m, rw_argument a, rw_argument b,
          bool (*holds)(rw_matcher *, rw_number, rw_number))
{
   for (unsigned i = 0; i < MAX2(a.value.count, b.value.count); i++) {
      if (!holds(m, rw_number_at(a, i), rw_number_at(b, i)))
         return false;
   }
   return true;
}

RW_SHARED bool
rw_ask(const rw_matcher *m, unsigned value, nir_search_expression_cond helper)
{
   return nir_def_is_alu(RW_DEF(value)) && helper(RW_INSTR(value));
}

/* Asks one of Mesa's helpers about each lane of `value`, which `reader` reads. The helpers that
 * are used this way need no analysis.
 */
RW_SHARED bool
rw_ask_operand(const rw_matcher *m, unsigned reader, unsigned value, nir_search_variable_cond helper)
{
   unsigned index = 0;
   while (RW_INSTR(reader)->src[index].src.ssa != RW_DEF(value))
      index++;
   rw_value lanes = rw_distinct_lanes(m, value);
   for (unsigned i = 0; i < lanes.count; i++) {
      uint8_t swizzle[NIR_MAX_VEC_COMPONENTS];
      memset(swizzle, rw_scalar(lanes, i).comp, sizeof(swizzle));
      if (!helper(NULL, RW_INSTR(reader), index, 1, swizzle))
         return false;
   }
   return true;
}

/* Asks any helper about an operand, just as nir_search would. */
RW_SHARED bool
rw_call_helper(rw_matcher *m, unsigned value, nir_search_variable_cond helper)
{
   if (!m->classes.impl)
      m->classes = nir_create_fp_analysis_state(m->builder.impl);
   const nir_search_state state = { .range_ht = &m->classes, .numlsb_ht = rw_table(&m->low_zeros) };
   const nir_alu_instr *reader = RW_INSTR(m->at[value].reader);
   rw_value lanes = rw_value_at(m, value);
   uint8_t swizzle[NIR_MAX_VEC_COMPONENTS] = { 0 };
   for (unsigned i = 0; i < lanes.count; i++)
      swizzle[i] = rw_lane(lanes.lanes, i);
   return helper(&state, reader, m->at[value].src - reader->src, lanes.count, swizzle);
}

/* Forgets the float classes that were worked out from `def`, which is about to be replaced.
 * Forgetting all of them, as Mesa does, takes quadratic time on a long chain.
 */
static void
rw_forget_classes(rw_matcher *m, nir_def *def)
{
   if (!m->classes.impl || !BITSET_TEST(m->classes.bitset, def->index))
      return;
   util_dynarray_append_typed(&m->stack, nir_def *, def);
   while (m->stack.size) {
      nir_def *stale = util_dynarray_pop(&m->stack, nir_def *);
      nir_foreach_use(use, stale) {
         nir_def *user = nir_instr_def(nir_src_parent_instr(use));
         if (user && BITSET_TEST(m->classes.bitset, user->index)) {
            BITSET_CLEAR(m->classes.bitset, user->index);
            util_dynarray_append_typed(&m->stack, nir_def *, user);
         }
      }
   }
}

/* After a rule that changes no value, what is known stays true, though a fresh look might find
 * more. That look is only worth its time while the table is small.
 */
static void
rw_forget_table(struct hash_table **table, bool keeps_values)
{
   if (!*table || !(*table)->entries)
      return;
   if ((*table)->entries <= 256) {
      _mesa_hash_table_clear(*table, NULL);
   } else if (!keeps_values) {
      /* It would keep its size if it were cleared, and so would the cost of clearing it. */
      _mesa_hash_table_destroy(*table, NULL);
      *table = NULL;
   }
}

static void
rw_free_analyses(rw_matcher *m)
{
   if (m->classes.impl)
      nir_free_fp_analysis_state(&m->classes);
   _mesa_hash_table_destroy(m->low_zeros, NULL);
   _mesa_hash_table_destroy(m->bounds, NULL);
   _mesa_hash_table_destroy(m->relied_on, NULL);
}
