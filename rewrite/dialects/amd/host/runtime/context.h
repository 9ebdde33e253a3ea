/* The state of one run over a program. */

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

struct Context {
   Program* program;
   unsigned generation;
   unsigned gfx; /* ten times the generation's number */
   std::vector<Reg> regs;
   Instr* first = nullptr;
   Instr* last = nullptr;
   Instr* spare = nullptr; /* allocated for an instruction that never joined the program, */
   Reg* spare_reg = nullptr; /* and for its result */
   size_t size = 0;
   bool changed = false;
   bool has_narrow = false; /* some register is a half or a byte */
   uint32_t stamp = 0;
   Agenda agenda;
   std::vector<Instr*> addresses;
   std::vector<uint32_t> controls;    /* of DPP */
   std::vector<Instr*> unused, users, readers; /* scratch space */
   monotonic_buffer_resource memory;

   explicit Context(Program* p)
       : program(p), generation(generation_of(p)), gfx(generations[generation].gfx),
         regs(p->peekAllocationId()), memory(4096 + regs.size() * (sizeof(Instr) + sizeof(Use)))
   {
      regs[0].temp = Temp(0, p->lane_mask);
      for (RegClass rc : p->temp_rc)
         has_narrow |= rc.is_subdword();
   }

   /* The memory is not initialised. */
   template <typename T> T* allocate() { return new (memory.allocate(sizeof(T), alignof(T))) T; }

   Reg* exec_mask() { return &regs[0]; }

   Reg* new_reg(RegClass rc, Instr* producer)
   {
      bool fits = spare_reg && spare_reg->temp.regClass() == rc;
      Reg* reg = fits ? std::exchange(spare_reg, nullptr) : allocate<Reg>();
      if (!fits)
         reg->temp = program->allocateTmp(rc);
      reg->producer = producer;
      has_narrow |= rc.is_subdword();
      return reg;
   }

   /* For one that was built, and that nothing reads or lists. */
   void recycle(Instr* instr)
   {
      spare = instr;
      spare_reg = instr->defs[0];
   }

   Instr* new_instr(Site site, aco_ptr<Instruction>* slot)
   {
      Instr* instr = spare ? std::exchange(spare, nullptr) : allocate<Instr>();
      instr->site = site;
      instr->dead = instr->changed = instr->is_new = instr->has_absorbed = false;
      instr->is_due = false;
      instr->opened_from = 0;
      instr->part = 0;
      instr->defs[0] = instr->defs[1] = instr->defs[2] = instr->defs[3] = nullptr;
      instr->slot = slot;
      instr->home = nullptr;
      instr->stamp = instr->visits = 0;
      return instr;
   }

   static constexpr uint64_t position_step = uint64_t(1) << 32;

   /* With a null `next`, at the end. */
   void insert_before(Instr* next, Instr* instr)
   {
      Instr*& prev = next ? next->prev : last;
      instr->prev = prev;
      instr->next = next;
      (prev ? prev->next : first) = instr;
      prev = instr;
      size++;
      uint64_t low = instr->prev ? instr->prev->position : 0;
      instr->position = next ? low + (next->position - low) / 2 : low + position_step;
      for (Instr* each = instr->position == low ? first : nullptr; each; each = each->next)
         each->position = (each->prev ? each->prev->position : 0) + position_step;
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
            agenda.note_count(reg);
            const Instr* producer = reg->producer;
            if (producer && !(producer->is_copy() && producer->node.sources[0].is_constant))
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
