/* What generated matchers ask, and the loop that runs them. */

/* An operand as a rule sees it. A modifier looks like an opcode with one operand. It fits in two
 * registers, and is valid until the program changes or the next root is tried.
 */
struct Value {
   const Source* source; /* with the register that was read, for the legaliser to fall back on */
   Op kind;
   uint8_t flags, omod; /* of its node */
   uint8_t level;       /* how many nodes below the root */
   bool is_indirect;    /* after `source` comes the same, through any copies */

   operator Source() const { return *source; }
   const Source& seen() const { return source[is_indirect]; }
   unsigned bits() const { return source->bits; }
   bool has(NodeFlag flag) const { return flags & flag; }

   /* The node that defines it, if rules may look into it. */
   Instr* instr() const { return kind > Op::constant ? seen().held_in->producer : nullptr; }

   /* Whether it is a float instruction with none of the flags that forbid a licence. */
   bool is_free_of(NodeFlag refusals) const
   {
      return op_infos[unsigned(kind)].has(uses_floats) && !has(refusals);
   }

   bool equals(uint64_t value, unsigned n) const { return seen().value == value && bits() == n; }

   bool is(const Value& other) const
   {
      return is_same(seen(), other.seen()) &&
             reads_garbage(*source) == reads_garbage(*other.source);
   }
};

struct Candidate {
   unsigned entry;
   uint64_t order;

   bool operator<(Candidate other) const
   {
      return entry != other.entry ? entry < other.entry : order < other.order;
   }
};

class Matcher;

struct Rule {
   const char* label;
   uint8_t generations; /* a bit for each that has the opcode that it builds last */
   bool (*apply)(Matcher& m, Value x, uint64_t order);
};

/* For each opcode at the root, the decision tree that notes the rules that may match. */
using Trees = std::array<void (*)(Matcher& m, Value x), std::size(op_infos)>;

struct Pass {
   const Trees& trees;
   const Rule* rules;
};

class Matcher {
public:
   Context cx;
   Legaliser legaliser;
   Rewrite rewrite;
   const bool* options;
   Site site = {};
   Value operands[4]; /* of the root */

   Matcher(Program* program, const bool* set)
       : cx(program), legaliser(cx), rewrite(cx, legaliser), options(set)
   {}

   bool run(std::initializer_list<Pass> passes)
   {
      Lifter(cx).lift_program();
      for (const Reg& reg : cx.regs) {
         if (!reg.uses && reg.producer)
            cx.unused.push_back(reg.producer);
      }
      remove_unused(cx);
      for (const Pass& pass : passes)
         run_pass(pass);
      for (Instr* instr : cx.addresses)
         write_address(cx, instr);
      place_rewritten(cx);
      Lowerer(cx, legaliser).lower_program();
      return cx.changed;
   }

   ATTRIBUTE_NOINLINE Value operand(Value value, unsigned index)
   {
      if (value.kind < Op::constant)
         return below_modifier(value, index);
      Instr* instr = value.seen().held_in->producer;
      instr->opened_from = std::max(instr->opened_from, value.level);
      return look_at(&instr->node.sources[index], value.level + 1);
   }

   ALWAYS_INLINE Value look_at(const Source* source, uint8_t level)
   {
      if (source->is_constant)
         return {source, Op::constant, 0, 0, level, false};
      const Instr* instr = source->held_in->producer;
      if (!source->modifiers && source->bits == 32) { /* the usual cases, decided quickly */
         if (!instr)
            return {source, Op::none, 0, 0, level, false};
         const Node& node = instr->node;
         if (instr->is_copy() && node.sources[0].is_constant && node.sources[0].bits == 32)
            return {pair_of(*source, node.sources[0]), Op::constant, 0, 0, level, true};
         if (node.info().result == 32 && node.destination == Op::none &&
             instr->defs[0] == source->held_in && instr->site.region == site.region)
            return {source, node.op, node.flags, node.omod, level, false};
      }
      return look_through(*source, level);
   }

   bool used_once(Value value)
   {
      Source source = value;
      rewrite.depends_on_readers |= source.reg() == rewrite.result.reg();
      for (unsigned steps = 0; source.reg(); steps++) {
         const Reg* reg = source.reg();
         Agenda::watch(reg);
         rewrite.depends_on_readers |= !reg->producer || may_be_copy(source);
         if (reg->uses != 1)
            break;
         if (steps == longest_chain || !may_be_copy(source) || !step_through(source, site))
            return true;
      }
      return false;
   }

   bool is_canonical(Value value)
   {
      rewrite.depends_on_readers = true;
      return rw::is_canonical(value.seen(), site);
   }

   bool is_24bit(Value value)
   {
      const Source& seen = value.seen();
      if (seen.is_constant)
         return seen.value < 1 << 24;
      rewrite.depends_on_readers = true;
      return seen.bits == 32 && !seen.modifiers && is_marked(seen.held_in, root, site);
   }

   bool read_flushed(Value value)
   {
      rewrite.depends_on_readers = true;
      return value.seen().reg() == root->defs[0] && is_read_flushed(cx, root);
   }

   bool pays_if_shared(Value) { return rewrite.must_share = true; }

   bool is_narrow_load(Value value)
   {
      rewrite.depends_on_readers = true;
      const Reg* reg = value.seen().reg();
      return reg && reg->is_narrow_load && reg->uses == 1;
   }

   bool is_near(Value value) const
   {
      const Instr* instr = value.instr();
      return instr && instr->site.region == site.region && root->slot - instr->slot <= near;
   }

   bool comes_after(Value a, Value b) const
   {
      auto place = [](const Instr* instr) { return std::pair(instr->site.block, instr->slot); };
      return a.instr() && b.instr() && place(a.instr()) > place(b.instr());
   }

   /* A constant that is not in the program, for a fact to be asked about. */
   Value immediate(uint64_t value, unsigned bits) { return look_through(constant(value, bits), 0); }

   bool computes(Folder folder, std::initializer_list<uint64_t> constants) const
   {
      return folder(constants.begin(), site.mode) == 1u;
   }

   ATTRIBUTE_NOINLINE void found(unsigned entry, uint64_t order)
   {
      if (!(rules[entry].generations >> cx.generation & 1))
         return;
      candidates.push_back({entry, order});
      for (auto last = candidates.end() - 1; last != candidates.begin() && *last < last[-1]; --last)
         std::swap(*last, last[-1]);
   }

private:
   const Rule* rules = nullptr;
   Instr* root = nullptr;
   size_t budget = 0;
   std::vector<Candidate> candidates;
   std::vector<Source*> views; /* pairs for values to point to, of which `viewed` are in use */
   size_t viewed = 0;

   /* A reader that would absorb a shared instruction, if that had no others. */
   struct Willing {
      Instr *shared, *root;
      uint32_t visit; /* at which the root said so */
   };
   std::vector<Willing> willing;
   Wishes wishes;

   Source* pair_of(const Source& source, const Source& seen)
   {
      if (viewed == views.size())
         views.push_back(cx.allocate<std::array<Source, 2>>()->data());
      Source* pair = views[viewed++];
      pair[0] = source;
      pair[1] = seen;
      return pair;
   }

   ATTRIBUTE_NOINLINE Value below_modifier(Value value, unsigned index)
   {
      const Source &source = *value.source, &seen = value.seen();
      if (index)
         return immediate(cx.controls[seen.dpp - 1], 32);
      bool same = source.modifiers == seen.modifiers;
      return look_through(unmodified(same ? source : seen), value.level);
   }

   ATTRIBUTE_NOINLINE Value look_through(Source source, uint8_t level)
   {
      Source* pair = pair_of(source, resolved(source, site));
      Source& seen = pair[1];
      if (seen.is_constant)
         return {pair, Op::constant, 0, 0, level, true};
      if (seen.modifiers)
         return {pair, seen.outermost(), 0, 0, level, true};
      const Instr* instr = seen.held_in->producer;
      if (Op op = result_of(seen); op != Op::none && is_in_reach(instr, seen.bits, site))
         return {pair, op, instr->node.flags, instr->node.omod, level, true};
      if (!seen.held_in->is_exec())
         return {pair, Op::none, 0, 0, level, true};
      seen = constant(1, 1);
      return {pair, Op::constant, 0, 0, level, true};
   }

   /* Sweeps over the nodes in program order until nothing changes. */
   void run_pass(const Pass& pass)
   {
      /* Rules that undo each other must not hang the compiler. */
      budget = 1000 + 32 * cx.size;
      rules = pass.rules;
      willing.clear();
      wishes.clear();
      /* Addresses come first, while an add is still there to become an offset. */
      for (Instr* instr : cx.addresses) {
         for (Instr* next; budget && visit(pass, instr, next);)
            cx.changed = true;
      }
      /* A shared instruction is absorbed late, since that makes several longer to remove one. */
      for (bool is_first = true;
           budget && (sweep(pass, is_first) || absorb_shared(pass) || share(pass));
           is_first = false)
         cx.changed = true;
   }

   bool sweep(const Pass& pass, bool is_first)
   {
      cx.agenda.start_sweep(is_first);
      bool changed = is_first && visit_from(pass, cx.first, nullptr);
      while (Instr* instr = cx.agenda.next())
         changed |= visit_from(pass, instr, instr->next);
      cx.agenda.end_sweep();
      return changed;
   }

   bool visit_from(const Pass& pass, Instr* instr, const Instr* end)
   {
      bool changed = false;
      for (Instr* next; instr != end && budget; instr = next)
         changed |= visit(pass, instr, next = instr->next);
      return changed;
   }

   bool absorb_shared(const Pass& pass)
   {
      keep_current(willing);
      for (const Willing& each : willing)
         each.shared->willing = 0;
      for (const Willing& each : willing)
         each.shared->willing++;
      auto is_stale = [&](const Instr* instr) { return instr->dead || instr->has_absorbed; };
      std::vector<Instr*> group, changed;
      for (const Willing& each : willing) {
         Instr* shared = each.shared;
         unsigned count = std::exchange(shared->willing, 0);
         if (!count || is_stale(shared) || !cx.find_users(shared->defs[0]) ||
             cx.users.size() != count || std::any_of(cx.users.begin(), cx.users.end(), is_stale))
            continue;
         group.clear();
         for (const Willing* other = &each; group.size() < count; other++) {
            if (other->shared == shared)
               group.push_back(other->root);
         }
         rewrite.shared = shared;
         for (Instr* reader : group) {
            if ((reader->has_absorbed = fires_again(pass, reader)))
               changed.push_back(reader);
         }
         rewrite.shared = nullptr;
      }
      for (Instr* instr : changed)
         instr->has_absorbed = false;
      return !changed.empty();
   }

   bool share(const Pass& pass)
   {
      bool changed = false;
      for (const auto& group : wishes.groups(cx)) {
         Common common = {group[0]->wanted};
         rewrite.common = &common;
         for (const Wishes::Wish* wish : group) {
            if (fires_again(pass, wish->root) && !rewrite.work.made.empty()) {
               cx.insert_before(root, common.built);
               cx.agenda.add(common.built);
               changed = true;
            }
         }
         rewrite.common = nullptr;
      }
      return changed;
   }

   ATTRIBUTE_NOINLINE bool fires_again(const Pass& pass, Instr* instr)
   {
      root = instr;
      site = instr->site;
      bool fires = budget && try_rules(pass, false);
      budget -= fires;
      return fires;
   }

   /* After a rewrite, `next` is its first new instruction, or the root again. */
   ALWAYS_INLINE bool visit(const Pass& pass, Instr* instr, Instr*& next)
   {
      if (instr->dead || instr->is_copy())
         return false;
      root = instr;
      site = instr->site;
      cx.agenda.arrive_at(instr);
      if (try_folding()) {
         cx.agenda.end_rewrite();
         return true;
      }
      if (!try_rules(pass, false) && !(instr->has_live_carry() && try_rules(pass, true))) {
         if (rewrite.depends_on_readers)
            cx.agenda.add(instr);
         return false;
      }
      budget--;
      const std::vector<Instr*>& made = rewrite.work.made;
      for (Instr* each : made)
         cx.insert_before(instr, each);
      next = made.empty() ? instr : made[0];
      return true;
   }

   ALWAYS_INLINE bool try_folding()
   {
      std::optional<uint64_t> value = fold(root->node, site);
      unsigned bits = root->node.info().result;
      rewrite.depends_on_readers = value.has_value();
      return value && bits > 1 && !root->has_live_carry() &&
             forward(cx, legaliser, result_source(root, false), constant(*value, bits));
   }

   ALWAYS_INLINE bool try_rules(const Pass& pass, bool second)
   {
      Op op = second ? root->node.info().other_result : root->node.op;
      auto find = pass.trees[unsigned(op)];
      if (!find || root->node.destination != Op::none || !root->defs[second]->uses)
         return false;
      rewrite.result = result_source(root, second);
      const Value x = {&rewrite.result, op, root->node.flags, root->node.omod, 0, false};
      viewed = 0;
      for (unsigned i = 0; i < root->node.count; i++)
         operands[i] = look_at(&root->node.sources[i], 1);
      rewrite.must_share = false;
      candidates.clear();
      find(*this, x);
      for (Candidate candidate : candidates) {
         const Rule& rule = pass.rules[candidate.entry];
         if (rule.apply(*this, x, candidate.order)) {
#ifdef REWRITE_TRACE
            fprintf(stderr, "%s\n", rule.label);
#endif
            cx.agenda.end_rewrite();
            return true;
         }
         if (Instr* blocker = std::exchange(rewrite.blocker, nullptr); blocker && !rewrite.common)
            note_willing(blocker);
         if (rewrite.wish) {
            wishes.add(*rewrite.wish, rewrite.work.matched);
            rewrite.wish.reset();
         }
      }
      return false;
   }

   void note_willing(Instr* shared)
   {
      for (auto each = willing.rbegin(); each != willing.rend() && each->root == root; ++each) {
         if (each->shared == shared && each->visit == root->visits)
            return;
      }
      willing.push_back({shared, root, root->visits});
   }
};
