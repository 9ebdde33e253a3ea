/* Finds the few rules that are worth trying on an instruction.
 *
 * An automaton reads the opcode and the operands' states, and gives the instruction's state. Each
 * state lists the rules whose opcodes all fit. Traits then rule out most of those in one test.
 */

/* The first two operands pick a cell at once. A lone operand is read twice, which saves a branch. */
typedef struct {
   uint32_t start;        /* in `cells` */
   uint32_t width;        /* of a row: the second operand's number of classes */
   uint16_t columns[2];   /* of `classes` */
   uint16_t more_columns; /* where those of further operands start, in `columns` */
   uint8_t operands;      /* 0 if no pattern has this opcode */
   uint8_t second;        /* 0 for a lone operand, or else 1 */
} rw_opcode;

/* A cell holds where the next operand's row starts or, after the last operand, these. */
#define RW_STATE(cell) ((cell) & 0xffff)
#define RW_VIEW(cell)  ((cell) >> 16) /* what the instructions that read it can tell from it */

typedef struct {
   uint64_t needs; /* traits that the instruction must have */
   uint32_t entry;
   uint16_t setting;
   bool is_last;
} rw_candidate;

typedef struct {
   bool (*matches)(rw_matcher *m);
   const struct rw_step *replacement;
   bool keeps_values;
} rw_entry;

typedef struct {
   nir_alu_instr *instr;
   uint64_t traits; /* those that come from the walk */
} rw_visit;

struct rw_pass {
   const rw_opcode *opcodes;
   const uint16_t *columns; /* the column of `classes` for one operand of one opcode */
   const rw_class *classes; /* a row for each view */
   size_t column_count;
   const uint32_t *cells;
   const uint64_t *triggers; /* by state: each rule of its list needs one of these traits */
   const uint32_t *lists;    /* by state: where its candidates start */
   const rw_candidate *candidates;
   const rw_entry *entries;
   const uint16_t *literal_kinds; /* by a hash of a constant's bits */
   bool (*screen)(const rw_matcher *m, unsigned size, rw_word bits); /* a common guard, or NULL */
   const char *const *names; /* with REWRITE_COUNT or REWRITE_TRACE */
   uint64_t *counts;         /* with REWRITE_COUNT */
};

#define RW_CONSTANT 1          /* a constant's state, and its view */
#define RW_REMOVED  UINT32_MAX /* the cell of an instruction that was replaced */
#define RW_SCREENED 0x8000     /* the kind of literal that passes `screen` */

/* Traits. traits.py works out which of them each rule needs. The walk finds these: */
#define RW_READS_BELOW(kinds) ((kinds) << 16)        /* The operands' own literals come first. */
#define RW_HAS_SIZE(sizes)    ((uint64_t)(sizes) << 32) /* the result or the first operand */
#define RW_REPEATS            ((uint64_t)1 << 61)    /* two operands may be one value */
#define RW_REPEATS_BELOW      ((uint64_t)1 << 62)    /* or an operand and an operand's operand */
#define RW_SHARES_BELOW       ((uint64_t)1 << 63)    /* or operands of two operands */
/* And a visit adds these: */
#define RW_RESULT_IS_NOT(sizes)  ((uint64_t)((sizes) & 0x7f) << 39)
#define RW_OPERAND_IS_NOT(sizes) ((uint64_t)((sizes) & 0x7f) << 46) /* the first operand */
#define RW_LACKS(fp_math_ctrl)   ((uint64_t)((fp_math_ctrl) & 0xff) << 53)

static_assert(nir_fp_preserve_signed_zero == 1 && nir_fp_preserve_inf == 2 &&
                 nir_fp_preserve_nan == 4 && nir_fp_no_contract == 8 && nir_fp_exact == 56,
              "the tables were made for other float flags");

static ALWAYS_INLINE void
rw_note_constant(const struct rw_pass *pass, const rw_matcher *m, const nir_load_const_instr *constant)
{
   unsigned kinds = 0, lane = 0;
   do {
      uint64_t bits = rw_constant_lane(constant, lane);
      kinds |= pass->literal_kinds[RW_HASH(bits)];
      if (pass->screen && pass->screen(m, constant->def.bit_size, bits))
         kinds |= RW_SCREENED;
   } while (++lane < constant->def.num_components);
   m->shapes[constant->def.index] = (rw_shape){ RW_CONSTANT << 16 | RW_CONSTANT, kinds, 0 };
}

static ALWAYS_INLINE const rw_shape *
rw_shape_of(const rw_shape *shapes, const nir_alu_src *src)
{
   static const int8_t noted[256] = { [nir_instr_type_alu] = -1, [nir_instr_type_load_const] = -1 };
   const nir_def *def = src->src.ssa;
   return &shapes[(ptrdiff_t)def->index | ~(ptrdiff_t)noted[nir_def_instr(def)->type]];
}

static ALWAYS_INLINE size_t
rw_class_of(const struct rw_pass *pass, const rw_shape *shape, size_t column)
{
   return pass->classes[RW_VIEW(shape->cell) * pass->column_count + column];
}

/* Operands that are one value have the same bit. */
static ALWAYS_INLINE uint64_t
rw_operand_bit(const nir_alu_src *src)
{
   return (uint64_t)1 << (src->src.ssa->index + 8 * src->swizzle[0]) % 64;
}

/* Works out an instruction's shape, and returns the traits that come from its operands.
 * A lone operand seems to repeat, but no rule for its opcode can ask about that.
 */
static ALWAYS_INLINE uint64_t
rw_note_alu(const struct rw_pass *pass, rw_shape *shapes, const nir_alu_instr *alu)
{
   const rw_opcode *opcode = &pass->opcodes[alu->op];
   const nir_alu_src *first = &alu->src[0], *second = &alu->src[opcode->second];
   const rw_shape *a = rw_shape_of(shapes, first), *b = rw_shape_of(shapes, second);
   size_t row = opcode->start + rw_class_of(pass, a, opcode->columns[0]) * opcode->width;
   uint32_t cell = pass->cells[row + rw_class_of(pass, b, opcode->columns[1])];
   uint32_t literals = a->literals | b->literals;
   uint64_t reads = rw_operand_bit(first) | rw_operand_bit(second), below = a->reads | b->reads;
   uint64_t repeats = rw_operand_bit(first) == rw_operand_bit(second);
   uint64_t shares = a->reads & b->reads;
   if (unlikely(opcode->operands > 2)) {
      const uint16_t *column = &pass->columns[opcode->more_columns];
      for (const nir_alu_src *src = &alu->src[2]; src < &alu->src[opcode->operands]; src++) {
         const rw_shape *c = rw_shape_of(shapes, src);
         cell = pass->cells[cell + rw_class_of(pass, c, *column++)];
         literals |= c->literals;
         repeats |= reads & rw_operand_bit(src);
         reads |= rw_operand_bit(src);
         shares |= below & c->reads;
         below |= c->reads;
      }
   }
   uint64_t traits = literals | (repeats != 0) * RW_REPEATS |
                     ((reads & below) != 0) * RW_REPEATS_BELOW | (shares != 0) * RW_SHARES_BELOW;

   /* Through a vector, a reader may reach any lane of the operands. */
   if (unlikely(alu->def.num_components > 1)) {
      reads |= reads << 8 | reads >> 56;
      reads |= reads << 16 | reads >> 48;
      reads |= reads << 32 | reads >> 32;
   }
   shapes[alu->def.index] = (rw_shape){ cell, RW_READS_BELOW(literals), reads };
   return traits;
}

/* Fills in a visit, and returns whether its traits trigger any rule. */
static ALWAYS_INLINE bool
rw_plan_visit(const struct rw_pass *pass, rw_shape *shapes, nir_alu_instr *alu, rw_visit *visit)
{
   uint64_t traits = rw_note_alu(pass, shapes, alu);
   uint64_t triggers = pass->triggers[RW_STATE(shapes[alu->def.index].cell)];
   traits |= RW_HAS_SIZE(alu->def.bit_size | alu->src[0].src.ssa->bit_size);
   *visit = (rw_visit){ alu, traits };
   return (triggers & traits) != 0;
}

/* Starts to fetch an instruction, as far as a second operand. The address need not be valid. */
static ALWAYS_INLINE void
rw_prefetch(UNUSED uintptr_t address)
{
#ifdef __GNUC__
   __builtin_prefetch((const void *)address);
   __builtin_prefetch((const void *)(address + 64));
   __builtin_prefetch((const void *)(address + 128));
#endif
}

/* Gives every instruction its shape, and returns the end of the visits that it has planned.
 *
 * It writes a visit for each, and counts those to keep. A branch there would be hard to predict,
 * and would wait for the whole chain of look-ups.
 */
static ATTRIBUTE_NOINLINE rw_visit *
rw_plan_visits(const rw_matcher *m, nir_function_impl *impl, rw_visit *visit)
{
   const struct rw_pass copy = *m->pass, *pass = &copy; /* which no store can alias */
   rw_shape *shapes = m->shapes;
   bool outgrows_cache = impl->ssa_alloc > 8192;
   nir_foreach_block(block, impl) {
      rw_prefetch((uintptr_t)block->successors[0]);
      nir_foreach_instr(instr, block) {
         rw_prefetch((uintptr_t)instr->node.next);
         /* The list tells only what comes next, but slabs mostly hold instructions in order. */
         if (unlikely(outgrows_cache))
            rw_prefetch((uintptr_t)instr + 2048);
         if (instr->type == nir_instr_type_alu)
            visit += rw_plan_visit(pass, shapes, nir_instr_as_alu(instr), visit);
         else if (instr->type == nir_instr_type_load_const)
            rw_note_constant(pass, m, nir_instr_as_load_const(instr));
      }
   }
   return visit;
}

/* The first candidate from this one on that the traits and the options allow. */
static ALWAYS_INLINE const rw_candidate *
rw_next_candidate(const rw_candidate *candidate, uint64_t traits, const bool *settings)
{
   while ((candidate->needs & ~traits) || !settings[candidate->setting]) {
      if (candidate++->is_last)
         return NULL;
   }
   return candidate;
}
