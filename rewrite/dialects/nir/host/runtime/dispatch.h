/* Finds the few rules that are worth trying on an instruction.
 *
 * An automaton reads the opcode and the operands' states, and gives the instruction's state. Each
 * state lists the rules whose opcodes all fit. Traits then rule out most of those in one test.
 */

typedef struct {
   uint32_t row;     /* where the automaton starts, in `cells` */
   uint16_t columns; /* where its operands start, in `columns` */
   uint8_t operands; /* 0 if no pattern has this opcode */
} rw_opcode;

/* A cell holds where the next operand's row starts or, after the last operand, these. */
#define RW_STATE(cell) ((cell) & 0xffff)
#define RW_VIEW(cell)  ((cell) >> 16) /* what the instructions that read it can tell from it */

typedef struct {
   uint64_t triggers;   /* each rule of the list needs one of these traits */
   uint32_t candidates; /* where its list starts */
} rw_state;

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
   const rw_candidate *candidate; /* the first that is worth trying */
   uint64_t traits;
} rw_visit;

struct rw_pass {
   const rw_opcode *opcodes;
   const uint16_t *columns;  /* the column of `classes` for one operand of one opcode */
   const rw_class *classes;  /* a row for each view */
   unsigned column_count;
   const uint32_t *cells;
   const rw_state *states;
   const rw_candidate *candidates;
   const rw_entry *entries;
   const uint16_t *literal_kinds; /* by a hash of a constant's bits */
   const char *const *names;      /* with REWRITE_COUNT or REWRITE_TRACE */
   uint64_t *counts;              /* with REWRITE_COUNT */
};

#define RW_CONSTANT 1          /* a constant's state, and its view */
#define RW_REMOVED  UINT16_MAX /* the state of an instruction that was replaced */

/* Traits. traits.py works out which of them each rule needs. */
#define RW_READS(kinds)          ((uint64_t)(kinds))       /* literals that are operands */
#define RW_READS_BELOW(kinds)    ((uint64_t)(kinds) << 16) /* and operands of operands */
#define RW_RESULT_IS_NOT(sizes)  ((uint64_t)(sizes) << 32)
#define RW_OPERAND_IS_NOT(sizes) ((uint64_t)(sizes) << 40) /* the first operand */
#define RW_LACKS(fp_math_ctrl)   ((uint64_t)(fp_math_ctrl) << 48)
#define RW_REPEATS               ((uint64_t)1 << 56) /* two operands may be one value */
#define RW_REPEATS_BELOW         ((uint64_t)1 << 57) /* or an operand and an operand's operand */
#define RW_SHARES_BELOW          ((uint64_t)1 << 58) /* or operands of two operands */
#define RW_ALWAYS                ((uint64_t)1 << 59)

static_assert(nir_fp_preserve_signed_zero == 1 && nir_fp_preserve_inf == 2 &&
                 nir_fp_preserve_nan == 4 && nir_fp_no_contract == 8 && nir_fp_exact == 56,
              "the tables were made for other float flags");

static ALWAYS_INLINE void
rw_note_constant(const struct rw_pass *pass, rw_shape *shapes, const nir_load_const_instr *constant)
{
   unsigned kinds = 0, lane = 0;
   do {
      kinds |= pass->literal_kinds[RW_HASH(rw_constant_lane(constant, lane))];
   } while (++lane < constant->def.num_components);
   shapes[constant->def.index] = (rw_shape){ RW_CONSTANT, RW_CONSTANT, kinds, 0 };
}

/* Works out an instruction's shape, and returns the traits that come from its operands. */
static ALWAYS_INLINE uint64_t
rw_note_alu(const struct rw_pass *pass, rw_shape *shapes, const nir_alu_instr *alu)
{
   static const rw_shape unknown;
   const rw_opcode *opcode = &pass->opcodes[alu->op];
   const uint16_t *columns = &pass->columns[opcode->columns];
   uint32_t cell = opcode->row, literals = 0;
   uint64_t reads = 0, repeats = 0, below = 0, shares = 0;
   for (unsigned i = 0; i < opcode->operands; i++) {
      const nir_def *def = alu->src[i].src.ssa;
      bool noted = nir_def_is_alu(def) | nir_def_is_const(def);
      const rw_shape *operand = noted ? &shapes[def->index] : &unknown;
      cell = pass->cells[cell + pass->classes[operand->view * pass->column_count + columns[i]]];
      literals |= operand->literals;
      repeats |= reads & BITFIELD64_BIT(def->index % 64);
      reads |= BITFIELD64_BIT(def->index % 64);
      shares |= below & operand->reads;
      below |= operand->reads;
   }
   shapes[alu->def.index] = (rw_shape){ RW_STATE(cell), RW_VIEW(cell), literals << 16, reads };
   return literals | (repeats != 0) * RW_REPEATS | ((reads & below) != 0) * RW_REPEATS_BELOW |
          (shares != 0) * RW_SHARES_BELOW;
}

/* The first candidate from this one on that the traits and the options allow. */
static ALWAYS_INLINE const rw_candidate *
rw_next_candidate(const rw_candidate *candidate, uint64_t traits, const bool *settings)
{
   while ((candidate->needs & ~traits) | !settings[candidate->setting]) {
      if (candidate++->is_last)
         return NULL;
   }
   return candidate;
}

/* Fills in a visit, and returns whether any rule is worth trying. */
static ALWAYS_INLINE bool
rw_plan_visit(const struct rw_pass *pass, const bool *settings, rw_shape *shapes,
              nir_alu_instr *alu, rw_visit *visit)
{
   uint64_t traits = rw_note_alu(pass, shapes, alu) | RW_ALWAYS |
                     RW_RESULT_IS_NOT((uint8_t)~alu->def.bit_size) |
                     RW_OPERAND_IS_NOT((uint8_t)~alu->src[0].src.ssa->bit_size) |
                     RW_LACKS((uint8_t)~alu->fp_math_ctrl);
   const rw_state *state = &pass->states[shapes[alu->def.index].state];
   if (!(state->triggers & traits))
      return false;

   const rw_candidate *first = rw_next_candidate(&pass->candidates[state->candidates], traits, settings);
   *visit = (rw_visit){ alu, first, traits };
   return first != NULL;
}
