/* What generated matchers ask, and the loop that runs them. */

/* An operand as a rule sees it. A modifier looks like an opcode with one operand. */
struct Value {
   Source source; /* It names the register that was read, which the legaliser can fall back on. */
   Source seen;   /* the same, through any copies */
   Instr* instr;  /* the node that defines it, if rules may look into it */
   Op kind;

   operator Source() const { return source; }
   unsigned bits() const { return source.bits; }
   bool has(NodeFlag flag) const { return instr->node.flags & flag; }
   unsigned omod() const { return instr->node.omod; }

   /* Whether it is a float instruction with none of the flags that forbid a licence. */
   bool is_free_of(NodeFlag flags) const
   {
      return instr->node.info().has(uses_floats) && !has(flags);
   }

   bool equals(uint64_t value, unsigned n) const { return seen.value == value && bits() == n; }

   bool is(const Value& other) const { return is_same(seen, other.seen); }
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
   bool (*apply)(Matcher& m, const Value& x, uint64_t order);
};

/* For each opcode at the root, the decision tree that notes the rules that may match. */
using Trees = std::array<void (*)(Matcher& m, const Value& x), std::size(op_infos)>;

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
      Lowerer(cx, legaliser).lower_program();
      return cx.changed;
   }

   ATTRIBUTE_NOINLINE Value operand(const Value& value, unsigned index) const
   {
      if (!value.instr) {
         if (index)
            return immediate(cx.controls[value.seen.dpp - 1], 32);
         bool same = value.source.modifiers == value.seen.modifiers;
         return look_through(unmodified(same ? value.source : value.seen));
      }
      const Source& source = value.instr->node.sources[index];
      return may_be_copy(source) ? look_through(source) : look_at(source, source);
   }

   bool used_once(const Value& value)
   {
      asked_uses = true;
      Source source = value.source;
      for (unsigned steps = 0; source.reg() && source.reg()->uses == 1; steps++) {
         if (steps == longest_chain || !step_through(source, site))
            return true;
      }
      return false;
   }

   bool is_canonical(const Value& value) const { return rw::is_canonical(value.seen, site); }

   bool read_flushed(const Value& value)
   {
      return value.seen.reg() == root->defs[0] && is_read_flushed(cx, root);
   }

   bool pays_if_shared(const Value&) { return rewrite.must_share = true; }

   bool is_narrow_load(const Value& value)
   {
      const Reg* reg = value.seen.reg();
      return reg && reg->is_narrow_load && reg->uses == 1;
   }

   bool is_near(const Value& value) const
   {
      const Instr* instr = value.instr;
      return instr && instr->site.region == site.region && root->slot - instr->slot <= near;
   }

   bool comes_after(const Value& a, const Value& b) const
   {
      auto place = [](const Instr* instr) { return std::pair(instr->site.block, instr->slot); };
      return a.instr && b.instr && place(a.instr) > place(b.instr);
   }

   /* A constant that is not in the program, for a fact to be asked about. */
   Value immediate(uint64_t value, unsigned bits) const
   {
      return look_at(constant(value, bits), constant(value, bits));
   }

   bool computes(Folder folder, std::initializer_list<uint64_t> constants) const
   {
      return folder(constants.begin(), site.mode) == 1u;
   }

   ATTRIBUTE_NOINLINE void found(unsigned entry, uint64_t order)
   {
      candidates.push_back({entry, order});
   }

private:
   Instr* root = nullptr;
   bool asked_uses = false;
   size_t budget = 0;
   std::vector<Candidate> candidates;
   std::vector<Instr*> waiting; /* nodes at which a rule may yet fire if uses change, in order */

   /* A reader that would absorb a shared instruction, if that had no others. */
   struct Willing {
      Instr *shared, *reader;
      size_t waiting; /* how many were waiting before it */
   };
   std::vector<Willing> willing;
   Wishes wishes;

   ATTRIBUTE_NOINLINE Value look_through(Source source) const
   {
      return look_at(source, resolved(source, site));
   }

   ALWAYS_INLINE Value look_at(const Source& source, const Source& seen) const
   {
      if (seen.is_constant)
         return {source, seen, nullptr, Op::constant};
      if (seen.modifiers)
         return {source, seen, nullptr, seen.outermost()};
      Instr* instr = seen.held_in->producer;
      if (Op op = result_of(seen); op != Op::none && is_in_reach(instr, seen.bits, site))
         return {source, seen, instr, op};
      if (seen.held_in->is_exec())
         return {source, constant(1, 1), nullptr, Op::constant};
      return {source, seen, nullptr, Op::none};
   }

   /* Sweeps over the nodes in program order until nothing changes. A rewrite can only open up one
    * before it by changing its uses, so a later sweep starts at the first such node that fires.
    */
   void run_pass(const Pass& pass)
   {
      /* Rules that undo each other must not hang the compiler. */
      budget = 1000 + 32 * cx.size;
      /* Addresses come first, while an add is still there to become an offset. */
      for (Instr* instr : cx.addresses) {
         for (Instr* next; budget && visit(pass, instr, next);)
            cx.changed = true;
      }
      waiting.clear();
      willing.clear();
      wishes.clear();
      bool changed = sweep(pass, cx.first);
      /* A shared instruction is absorbed last, since that makes several longer to remove one. */
      for (Instr* from = nullptr;
           budget && (changed || (from = absorb_shared(pass)) || (from = share(pass)));) {
         cx.changed = true;
         changed = false;
         willing.clear();
         wishes.clear();
         for (Instr* instr : std::exchange(waiting, {})) {
            if (Instr* next = instr->next; visit(pass, instr, next)) {
               from = next;
               changed = true;
               break;
            }
         }
         changed |= sweep(pass, std::exchange(from, nullptr));
      }
   }

   /* Returns the first reader that has changed, from which on nothing waits any more. */
   Instr* absorb_shared(const Pass& pass)
   {
      std::vector<Willing> all = std::exchange(willing, {});
      std::vector<Instr*> changed;
      Instr* first = nullptr;
      size_t waited = waiting.size();
      std::unordered_map<const Instr*, std::vector<Instr*>> groups;
      for (const Willing& each : all) {
         if (std::vector<Instr*>& group = groups[each.shared]; !has(group, each.reader))
            group.push_back(each.reader);
      }
      for (const Willing& each : all) {
         Instr* shared = each.shared;
         const std::vector<Instr*> group = std::exchange(groups[shared], {});
         auto is_stale = [&](const Instr* instr) { return instr->dead || instr->has_absorbed; };
         if (group.empty() || is_stale(shared) || std::any_of(group.begin(), group.end(), is_stale) ||
             !cx.find_users(shared->defs[0]) || cx.users.size() != group.size())
            continue;
         rewrite.shared = shared;
         for (Instr* reader : group) {
            root = reader;
            site = reader->site;
            if (budget && try_rules(pass, false)) {
               budget--;
               reader->has_absorbed = true;
               changed.push_back(reader);
            }
         }
         rewrite.shared = nullptr;
         if (!first && !changed.empty()) {
            first = each.reader;
            waited = each.waiting;
         }
      }
      for (Instr* instr : changed)
         instr->has_absorbed = false;
      waiting.resize(waited);
      return first;
   }

   /* Returns the first new instruction, from which on nothing waits any more. */
   Instr* share(const Pass& pass)
   {
      Instr* first = nullptr;
      size_t waited = waiting.size();
      for (const auto& group : wishes.groups(cx)) {
         Common common = {group[0]->wanted};
         rewrite.common = &common;
         for (const Wishes::Wish* wish : group) {
            root = wish->root;
            site = root->site;
            if (!budget || !try_rules(pass, false))
               continue;
            budget--;
            if (!rewrite.work.made.empty())
               cx.insert_before(root, common.built);
            if (wish->waiting < waited)
               std::tie(first, waited) = std::pair(common.built, wish->waiting);
         }
         rewrite.common = nullptr;
      }
      waiting.resize(waited);
      return first;
   }

   bool sweep(const Pass& pass, Instr* instr)
   {
      bool changed = false;
      for (Instr* next; instr && budget; instr = next)
         changed |= visit(pass, instr, next = instr->next);
      return changed;
   }

   /* After a rewrite, `next` is its first new instruction, or the root again. */
   ALWAYS_INLINE bool visit(const Pass& pass, Instr* instr, Instr*& next)
   {
      if (instr->dead || instr->is_copy())
         return false;
      root = instr;
      site = instr->site;
      if (try_folding())
         return true;
      if (!try_rules(pass, false) && !(instr->has_live_carry() && try_rules(pass, true))) {
         if (asked_uses)
            waiting.push_back(instr);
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
      asked_uses = value.has_value();
      return value && bits > 1 && !root->has_live_carry() &&
             forward(cx, legaliser, result_source(root, false), constant(*value, bits));
   }

   ALWAYS_INLINE bool try_rules(const Pass& pass, bool second)
   {
      Op op = second ? root->node.info().other_result : root->node.op;
      auto find = pass.trees[unsigned(op)];
      if (!find || root->node.destination != Op::none || !root->defs[second]->uses)
         return false;
      Source result = rewrite.result = result_source(root, second);
      const Value x = {result, result, root, op};
      rewrite.must_share = false;
      candidates.clear();
      find(*this, x);
      asked_uses |= !candidates.empty();
      if (candidates.size() > 1)
         std::sort(candidates.begin(), candidates.end());
      for (Candidate candidate : candidates) {
         const Rule& rule = pass.rules[candidate.entry];
         if (rule.apply(*this, x, candidate.order)) {
#ifdef REWRITE_TRACE
            fprintf(stderr, "%s\n", rule.label);
#endif
            return true;
         }
         if (Instr* blocker = std::exchange(rewrite.blocker, nullptr))
            willing.push_back({blocker, root, waiting.size()});
         if (std::optional<Identity> wanted = std::exchange(rewrite.wish, std::nullopt))
            wishes.add(*wanted, rewrite.work.matched, waiting.size());
      }
      return false;
   }
};
