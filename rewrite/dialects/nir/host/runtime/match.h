/* Values, and the questions that rules ask about them. */

/* Rules call these many thousands of times. Inlining them costs build time and gains nothing. */
#define RW_SHARED static UNUSED ATTRIBUTE_NOINLINE

/* What an instruction reads: a definition, and four bits for each lane picked from it. */
typedef struct {
   nir_def *def;
   uint64_t lanes;
   unsigned count;
} rw_value;

/* A value of the pattern. Most tests need only its definition, so an operand's lanes are worked
 * out on demand, through the instructions above it.
 */
typedef struct {
   nir_def *def;
   const nir_alu_src *src; /* NULL if the lanes are given */
   unsigned reader;        /* with `src` */
   unsigned count;         /* without `src` */
   uint64_t lanes;
} rw_place;

#define RW_IN_ORDER UINT64_C(0xfedcba9876543210)

/* What the matcher knows about a definition. */
typedef struct {
   uint32_t cell;     /* the automaton's last */
   uint32_t literals; /* the kinds of literal that it may be, and above them those that it reads */
   uint64_t reads;    /* a bit for each operand, by its index and first lane */
} rw_shape;

typedef struct {
   nir_alu_instr *instr;
   unsigned index; /* of its definition, which tells whether the instruction still exists */
} rw_revisit;

/* One run of one pass over one function. */
typedef struct {
   /* The match in progress. A rule numbers the values of its pattern, and the root is 0. */
   rw_place at[RW_MAX_VALUES];
   uint64_t order;        /* Bit i swaps the operands of the i-th commutative instruction. */
   unsigned swaps_seen;   /* how many of those bits the rule has looked at */
   unsigned fp_math_ctrl; /* what the matched instructions restrict */

   const struct rw_pass *pass;
   const bool *settings;
   unsigned float_mode;
   nir_builder builder;

   rw_shape *shapes; /* by the index of a definition; at -1, that of any other instruction */
   size_t capacity;
   struct util_dynarray revisits; /* rw_revisit */
   struct util_dynarray stack;    /* of the walk in progress */

   /* Mesa's analyses. Each is set up when a rule first asks it. */
   nir_fp_analysis_state classes;
   struct hash_table *low_zeros, *bounds;

   struct hash_table *relied_on; /* the classes that rules have counted on being excluded */
} rw_matcher;

#define RW_DEF(value)   (m->at[value].def)
#define RW_INSTR(value) ((nir_alu_instr *)((char *)RW_DEF(value) - offsetof(nir_alu_instr, def)))

RW_HELPER unsigned
rw_lane(uint64_t lanes, unsigned i)
{
   return lanes >> 4 * i & 15;
}

RW_HELPER rw_value
rw_in_order(nir_def *def, unsigned count)
{
   return (rw_value){ def, rw_mask(RW_IN_ORDER, 4 * count), count };
}

/* Lane i is the value's lane `rw_lane(picks, i)`. */
RW_HELPER rw_value
rw_pick(rw_value value, uint64_t picks, unsigned count)
{
   uint64_t lanes = 0;
   for (unsigned i = 0; i < count; i++)
      lanes |= (uint64_t)rw_lane(value.lanes, rw_lane(picks, i)) << 4 * i;
   return (rw_value){ value.def, lanes, count };
}

static rw_value
rw_value_at(const rw_matcher *m, unsigned value)
{
   const rw_place *place = &m->at[value];
   if (!place->src)
      return (rw_value){ place->def, place->lanes, place->count };

   const nir_alu_instr *reader = RW_INSTR(place->reader);
   unsigned count = nir_op_infos[reader->op].input_sizes[place->src - reader->src];
   rw_value through = count ? rw_in_order(NULL, count) : rw_value_at(m, place->reader);
   uint64_t lanes = 0;
   for (unsigned i = 0; i < through.count; i++)
      lanes |= (uint64_t)place->src->swizzle[rw_lane(through.lanes, i)] << 4 * i;
   return (rw_value){ place->def, lanes, through.count };
}

/* For tests of each lane: all lanes of a scalar are the same, so one will do. */
RW_HELPER rw_value
rw_distinct_lanes(const rw_matcher *m, unsigned value)
{
   return RW_DEF(value)->num_components == 1 ? (rw_value){ RW_DEF(value), 0, 1 }
                                             : rw_value_at(m, value);
}

/* Calls of this nest once for each constant of a guard, so MAX2 would expand exponentially. */
RW_HELPER unsigned
rw_wider(unsigned a, unsigned b)
{
   return MAX2(a, b);
}

RW_HELPER void
rw_set(rw_matcher *m, unsigned to, rw_value value)
{
   m->at[to] = (rw_place){ .def = value.def, .count = value.count, .lanes = value.lanes };
}

/* The functions that load values return true, so that a rule is one chain of &&. */

RW_SHARED bool
rw_whole(rw_matcher *m, unsigned from, unsigned to, unsigned count)
{
   rw_set(m, to, rw_in_order(RW_DEF(from), count));
   return true;
}

RW_SHARED bool
rw_select(rw_matcher *m, unsigned from, unsigned to, uint64_t picks, unsigned count)
{
   rw_set(m, to, rw_pick(rw_value_at(m, from), picks, count));
   return true;
}

/* Which way round to read the first two operands. */
#define RW_STRAIGHT  0
#define RW_CROSSED   1
#define RW_SWAP(bit) (2 + (bit)) /* as `order` says */

static ALWAYS_INLINE bool
rw_load_operands(rw_matcher *m, unsigned from, unsigned first, unsigned way, unsigned count)
{
   if (count > 1 && way >= RW_SWAP(0)) {
      m->swaps_seen = way - RW_SWAP(0) + 1;
      way = m->order >> (way - RW_SWAP(0)) & 1;
   }
   const nir_alu_instr *alu = RW_INSTR(from);
   rw_place *place = &m->at[first];
   for (unsigned i = 0; i < count; i++) {
      const nir_alu_src *src = &alu->src[i < 2 && count > 1 ? i ^ way : i];
      place[i].def = src->src.ssa;
      place[i].src = src;
      place[i].reader = from;
   }
   return true;
}

/* `op` may have RW_ANY_SIZE added to it. */
RW_HELPER bool
rw_has_opcode(const nir_def *def, unsigned op)
{
   if (!nir_def_is_alu(def))
      return false;
   return nir_def_as_alu(def)->op == (op < RW_ANY_SIZE ? op : rw_sized_op(op, def->bit_size));
}

/* Matches an instruction of the pattern. */
RW_HELPER bool
rw_instruction(rw_matcher *m, unsigned value, unsigned op)
{
   if (!rw_has_opcode(RW_DEF(value), op))
      return false;
   m->fp_math_ctrl |= RW_INSTR(value)->fp_math_ctrl;
   return true;
}

RW_SHARED bool
rw_is(rw_matcher *m, unsigned value, unsigned op)
{
   return rw_instruction(m, value, op);
}

/* rw_operands2 loads two operands into the values from `first` on, and rw_is2 does that after
 * rw_is. Each count has its own functions, which need no loop.
 */
#define RW_DEFINE_READERS(count)                                                             \
   RW_SHARED bool                                                                            \
   rw_operands##count(rw_matcher *m, unsigned value, unsigned first, unsigned way)           \
   {                                                                                         \
      return rw_load_operands(m, value, first, way, count);                                  \
   }                                                                                         \
   RW_SHARED bool                                                                            \
   rw_is##count(rw_matcher *m, unsigned value, unsigned op, unsigned first, unsigned way)    \
   {                                                                                         \
      return rw_instruction(m, value, op) && rw_load_operands(m, value, first, way, count);  \
   }

/* The way round that puts the operand with this opcode first. */
RW_SHARED unsigned
rw_leading(const rw_matcher *m, unsigned value, unsigned op)
{
   return rw_has_opcode(RW_INSTR(value)->src[0].src.ssa, op) ? RW_STRAIGHT : RW_CROSSED;
}

RW_SHARED bool
rw_used_once(const rw_matcher *m, unsigned value)
{
   return list_is_singular(&RW_DEF(value)->uses);
}

RW_SHARED bool
rw_same(const rw_matcher *m, unsigned a, unsigned b)
{
   return RW_DEF(a) == RW_DEF(b) &&
          (RW_DEF(a)->num_components == 1 || rw_value_at(m, a).lanes == rw_value_at(m, b).lanes);
}

RW_SHARED bool
rw_reads(const rw_matcher *m, unsigned value, uint64_t lanes)
{
   return rw_value_at(m, value).lanes == lanes;
}

RW_SHARED bool
rw_is_constant(const rw_matcher *m, unsigned value)
{
   return nir_def_is_const(RW_DEF(value));
}

RW_HELPER uint64_t
rw_constant_lane(const nir_load_const_instr *constant, unsigned lane)
{
#if UTIL_ARCH_LITTLE_ENDIAN
   return constant->value[lane].u64; /* Valid NIR keeps the unused bits clear. */
#else
   return nir_const_value_as_uint(constant->value[lane], constant->def.bit_size);
#endif
}

RW_HELPER uint64_t
rw_constant(rw_value value, unsigned lane)
{
   return rw_constant_lane(nir_def_as_load_const(value.def), rw_lane(value.lanes, lane));
}

/* The literal's bits at this size. Only integers are narrower than 16 bits. */
RW_HELPER uint64_t
rw_literal(unsigned literal, unsigned size)
{
   return rw_mask(rw_literals[literal][size == 16 ? 0 : size == 32 ? 1 : 2], size);
}

RW_SHARED bool
rw_is_literal(const rw_matcher *m, unsigned value, unsigned literal)
{
   if (!nir_def_is_const(RW_DEF(value)))
      return false;
   uint64_t wanted = rw_literal(literal, RW_DEF(value)->bit_size);
   rw_value constant = rw_distinct_lanes(m, value);
   for (unsigned i = 0; i < constant.count; i++) {
      if (rw_constant(constant, i) != wanted)
         return false;
   }
   return true;
}
