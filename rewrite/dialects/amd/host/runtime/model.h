/* The program as rules see it. An instruction with a known opcode is a node: what it computes,
 * however it is encoded. A copy moves a register or a part of one, and rules look through it.
 * All other instructions stay as they are, and appear only as users of registers.
 * A memory instruction's address is a node too.
 */

struct Instr;

/* An entry stays in its list when the user stops reading the register. */
struct Use {
   Use* next;
   Instr* user;      /* null for an instruction that is not modelled, */
   Operand* operand; /* and then this is where it reads the register */
};

/* An SSA value. The one with number 0 is exec. */
struct Reg {
   Instr* producer = nullptr; /* null unless a node or a copy defines it */
   Use* users = nullptr;      /* kept only for what is modelled, and is no constant */
   Instr* follows = nullptr;  /* without a producer: the last node or copy before its definition */
   Temp temp;
   uint32_t uses = 0;
   bool is_narrow_load = false;
   bool is_pinned = false; /* an instruction that is not modelled reads it */
   mutable uint32_t watched_uses = 0; /* see `Agenda::watch` */

   unsigned bits() const { return temp.bytes() * 8; }
   bool is_scalar() const { return temp.type() == RegType::sgpr; }
   bool is_exec() const { return temp.id() == 0; }
};

/* Modifiers of an operand, five bits each, with the outermost in the lowest bits. */
using Chain = uint32_t;
constexpr unsigned link_bits = 5;
constexpr Chain overlong = UINT32_MAX; /* more modifiers than fit; no instruction can read it */

/* An operand: a register with modifiers, or a constant with none. */
struct Source {
   union {
      uint64_t value;
      Reg* held_in;
   };
   Chain modifiers;
   uint8_t bits; /* as it is read, after the modifiers; 1 for a lane mask or SCC */
   bool is_constant;
   uint8_t range : 2;  /* `is16bit` and `is24bit`: the reader's result needs the register so short */
   uint8_t is_scc : 1; /* its one bit is the same for all lanes */
   uint8_t dpp;        /* with that modifier, 1 + the index of its control in `Context::controls` */

   Reg* reg() const { return is_constant ? nullptr : held_in; }
   Op outermost() const { return Op(modifiers & ((1 << link_bits) - 1)); }
};

enum NodeFlag : uint16_t {
   no_contract = 1 << 0,
   no_reassoc = 1 << 1,
   preserve_sz = 1 << 2,
   preserve_inf = 1 << 3,
   preserve_nan = 1 << 4,
   nuw = 1 << 5,
   no_cse = 1 << 6,
   clamp = 1 << 7,
   /* Only in a replacement: take the modifier from the matched root. */
   keep_clamp = 1 << 8,
   keep_omod = 1 << 9,
   /* Only in a replacement: preserve infinities if it inherits preserve_nan. */
   inf_unless_nnan = 1 << 10,

   exact = no_contract | no_reassoc,
   inherited = exact | preserve_sz | preserve_inf | preserve_nan,
};

struct Node {
   Op op;
   uint8_t flags;
   uint8_t omod;      /* as ACO numbers it */
   Op destination;    /* the field of the register that SDWA writes, or none */
   uint8_t count;     /* of sources */
   Source sources[4]; /* a copy has one */

   const OpInfo& info() const { return op_infos[unsigned(op)]; }
   Source* begin() { return sources; }
   Source* end() { return sources + count; }
   const Source* begin() const { return sources; }
   const Source* end() const { return sources + count; }

   /* Its result, or a half of it, can be defined although an operand is not. */
   bool may_select() const
   {
      return op == Op::p_create_vector ||
             std::any_of(begin(), end(), [](const Source& s) { return s.bits == 1; });
   }
};

constexpr uint32_t outermost_scope = 1;

/* Where an instruction is. One exec mask and one float mode hold throughout a region. */
struct Site {
   uint32_t block;
   uint32_t region;
   uint32_t scope; /* one loop, less those inside it, up to an instruction that writes exec */
   uint8_t mode; /* bits 0 and 1: ftz and rtz for 32 bits; bits 2 and 3: for 16 and 64 */

   bool flushes(unsigned bits) const { return mode & (bits == 32 ? 1 : 4); }
   bool rounds_to_zero(unsigned bits) const { return mode & (bits == 32 ? 2 : 8); }
};

struct Instr {
   Site site;
   bool dead;
   bool changed; /* ACO's instruction no longer says what this one does */
   bool is_new;
   bool is_due;     /* it is on the agenda */
   uint8_t opened_from; /* how many levels above it a root has looked at its operands */
   bool has_absorbed; /* a shared instruction, in this round */
   uint8_t part; /* a copy's definition i is part `part + i` of its source */
   Reg* defs[4]; /* the unused ones are null */
   Instr* next;
   Node node; /* for a copy, the opcode is none */
   Instr* prev;
   aco_ptr<Instruction>* slot; /* for a new instruction, the slot that it goes in front of */
   Instr* home; /* the first that it took in, under the same exec mask */
   uint32_t stamp;
   uint32_t visits;
   uint64_t position;
   uint32_t willing;   /* how many of its readers would absorb it */

   bool is_copy() const { return node.op == Op::none; }
   bool has_live_carry() const { return !is_copy() && defs[1] && defs[1]->uses; }

   bool is_unused() const
   {
      for (const Reg* def : defs) {
         if (!def)
            break;
         if (def->uses)
            return false;
      }
      return true;
   }

   bool reads(const Reg* reg) const
   {
      return std::any_of(node.begin(), node.end(), [=](Source s) { return s.reg() == reg; });
   }
};

/* The node whose first definition this is, or null. */
inline Instr*
node_of(const Reg* reg)
{
   Instr* instr = reg ? reg->producer : nullptr;
   return instr && !instr->is_copy() && instr->defs[0] == reg ? instr : nullptr;
}

/* The opcode that gives the source's register, if that is read as what it is. */
ALWAYS_INLINE Op
result_of(const Source& source)
{
   const Instr* instr = source.held_in->producer;
   if (!instr || instr->is_copy())
      return Op::none;
   const Node& node = instr->node;
   const OpInfo& info = node.info();
   if (source.bits == 1 && info.has(has_scc) != source.is_scc)
      return Op::none;
   if (instr->defs[0] != source.held_in)
      return source.bits == 1 ? info.other_result : Op::none;
   return node.destination == Op::none && info.result == source.bits ? node.op : Op::none;
}

/* Whether the opcode would give the root's active lanes the same there as where it is. Lanes leave
 * a loop at different times, masks and DPP depend on exec, and SCC is costly to keep.
 */
ALWAYS_INLINE bool
is_in_reach(const Instr* instr, unsigned bits, const Site& root)
{
   return instr->site.region == root.region ||
          (instr->site.scope == root.scope && instr->site.mode == root.mode && bits > 1 &&
           std::none_of(instr->node.begin(), instr->node.end(),
                        [](const Source& s) { return s.is_scc || s.dpp; }));
}
