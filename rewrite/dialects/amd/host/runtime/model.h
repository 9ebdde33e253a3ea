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
   Use* users = nullptr;      /* kept only for what a node defines */
   Temp temp;
   uint32_t uses = 0;
   bool is_narrow_load = false;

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
   uint8_t range : 2;  /* ACO's marks `is16bit` and `is24bit` */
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
   bool has_absorbed; /* a shared instruction, in this round */
   uint8_t part; /* a copy's definition i is part `part + i` of its source */
   Reg* defs[4]; /* the unused ones are null */
   Instr* next;
   Node node; /* for a copy, the opcode is none */
   Instr* prev;
   aco_ptr<Instruction>* slot; /* for a new instruction, the slot that it goes in front of */
   Instr* home; /* one that it took in, and whose place it can take if that is gone */
   uint32_t stamp;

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

/* The index into the tables of a generation, or -1 for one for which no rule was proved. */
inline int
generation_of(const Program* program)
{
   for (const Generation& each : generations) {
      /* Some compute chips lack opcodes that the rest of their generation has. */
      if (each.level == program->gfx_level && (program->dev.has_mad32 || !each.has_mad32))
         return &each - generations;
   }
   return -1;
}

/* One run over a program. */
struct Context {
   Program* program;
   unsigned generation;
   unsigned gfx; /* ten times the generation's number */
   std::vector<Reg> regs;
   Instr* first = nullptr;
   Instr* last = nullptr;
   size_t size = 0;
   bool changed = false;
   uint32_t stamp = 0;
   std::vector<Instr*> addresses;
   std::vector<uint32_t> controls;    /* of DPP */
   std::vector<Instr*> unused, users; /* scratch space */
   monotonic_buffer_resource memory;

   explicit Context(Program* p)
       : program(p), generation(generation_of(p)), gfx(generations[generation].gfx),
         regs(p->peekAllocationId()), memory(4096 + regs.size() * (sizeof(Instr) + sizeof(Use)))
   {
      regs[0].temp = Temp(0, p->lane_mask);
   }

   /* The memory is not initialised. */
   template <typename T> T* allocate() { return new (memory.allocate(sizeof(T), alignof(T))) T; }

   Reg* exec_mask() { return &regs[0]; }

   Reg* new_reg(RegClass rc, Instr* producer)
   {
      Reg* reg = allocate<Reg>();
      reg->temp = program->allocateTmp(rc);
      reg->producer = producer;
      return reg;
   }

   Instr* new_instr(Site site, aco_ptr<Instruction>* slot)
   {
      Instr* instr = allocate<Instr>();
      instr->site = site;
      instr->dead = instr->changed = instr->is_new = instr->has_absorbed = false;
      instr->part = 0;
      instr->defs[0] = instr->defs[1] = instr->defs[2] = instr->defs[3] = nullptr;
      instr->slot = slot;
      instr->home = nullptr;
      instr->stamp = 0;
      return instr;
   }

   /* With a null `next`, at the end. */
   void insert_before(Instr* next, Instr* instr)
   {
      Instr*& prev = next ? next->prev : last;
      instr->prev = prev;
      instr->next = next;
      (prev ? prev->next : first) = instr;
      prev = instr;
      size++;
   }

   void note_user(Reg* reg, Instr* user, Operand* operand)
   {
      Use* use = allocate<Use>();
      *use = {reg->users, user, operand};
      reg->users = use;
   }

   void add_reads(Instr* instr)
   {
      for (const Source& source : instr->node) {
         if (Reg* reg = source.reg()) {
            reg->uses++;
            if (reg->producer && !reg->producer->is_copy())
               note_user(reg, instr, nullptr);
         }
      }
   }

   /* Fills `users` with the nodes and copies that read a node's result, each once. Returns
    * whether they are all that read it.
    */
   bool find_users(const Reg* reg)
   {
      bool complete = true;
      users.clear();
      stamp++;
      for (const Use* use = reg->users; use; use = use->next) {
         Instr* user = use->user;
         if (!user) {
            complete = false;
         } else if (!user->dead && user->stamp != stamp && user->reads(reg)) {
            user->stamp = stamp;
            users.push_back(user);
         }
      }
      return complete;
   }
};
