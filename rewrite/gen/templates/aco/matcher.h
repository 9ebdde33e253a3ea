/* What generated matchers ask, and the loop that runs them. */

/* An operand as a rule sees it. A modifier looks like an opcode with one operand. */
struct Value {
   Source source; /* It names the register that was read, which the legaliser can fall back on. */
   Source seen;   /* the same, through any copies */
   Instr* instr;  /* the node that defines it, if rules may look into it */
   Op kind;

   unsigned bits() const { return source.bits; }
   bool has(NodeFlag flag) const { return instr->node.flags & flag; }
   unsigned omod() const { return instr->node.omod; }

   /* Whether it is a float instruction with none of the flags that forbid a licence. */
   bool is_free_of(NodeFlag flags) const { return instr->node.info().has(uses_floats) && !has(flags); }

   bool is(Op op) const { return kind == op; }
   bool equals(uint64_t value, unsigned size) const { return seen.value == value && bits() == size; }

   bool is(const Value& other) const
   {
      return seen.is_constant == other.seen.is_constant && seen.bits == other.seen.bits &&
             seen.modifiers == other.seen.modifiers &&
             (seen.is_constant ? seen.value == other.seen.value : seen.reg() == other.seen.reg());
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
   Place place = {};

   Matcher(Program* program, const bool* set)
       : cx(program), legaliser(cx), rewrite(cx, legaliser), options(set)
   {}

   bool run(std::initializer_list<Pass> passes)
   {
      Lifter(cx).lift_program();
      for (Instr* instr = cx.first; instr; instr = instr->next) {
         if (instr->is_unused())
            cx.unused.push_back(instr);
      }
      remove_unused(cx);
      for (const Pass& pass : passes) {
         /* Rules that undo each other must not hang the compiler. */
         budget = 1000 + 32 * cx.size;
         for (bool first = true; sweep(pass, first) && budget; first = false)
            cx.changed = true;
      }
      Lowerer(cx, legaliser).lower_program();
      return cx.changed;
   }

   ATTRIBUTE_NOINLINE Value operand(const Value& value, unsigned index) const
   {
      if (value.instr)
         return look_at(value.instr->node.sources[index]);
      bool same = value.source.modifiers == value.seen.modifiers;
      return look_at(unmodified(same ? value.source : value.seen));
   }

   bool used_once(const Value& value)
   {
      asked_uses = true;
      Source source = value.source;
      for (unsigned steps = 0; source.reg() && source.reg()->uses == 1; steps++) {
         if (steps == longest_chain || !step_through(source, place.block))
            return true;
      }
      return false;
   }

   bool is_canonical(const Value& value) const { return rw::is_canonical(value.seen, place); }

   bool read_flushed(const Value& value)
   {
      return value.seen.reg() == root->defs[0] && is_read_flushed(cx, root);
   }

   bool computes(Folder folder, std::initializer_list<uint64_t> constants) const
   {
      return folder(constants.begin(), place.mode) == 1u;
   }

   Rewrite& start(std::initializer_list<Instr*> matched)
   {
      rewrite.start(matched);
      return rewrite;
   }

   void found(unsigned entry, uint64_t order) { candidates.push_back({entry, order}); }

private:
   Instr* root = nullptr;
   bool asked_uses = false;
   size_t budget = 0;
   std::vector<Candidate> candidates;

   ALWAYS_INLINE Value look_at(Source source) const
   {
      Value value = {source, may_be_copy(source) ? resolved(source, place.block) : source, nullptr,
                     Op::constant};
      if (value.seen.is_constant)
         return value;
      if (value.seen.modifiers) {
         value.kind = value.seen.outermost();
         return value;
      }
      const Reg* reg = value.seen.held_in;
      Instr* instr = node_of(reg);
      if (instr && instr->place.region == place.region && instr->node.destination == Op::none &&
          instr->node.info().result == value.seen.bits) {
         value.instr = instr;
         value.kind = instr->node.op;
      } else if (reg->is_exec()) {
         value.seen = constant(1, 1);
      } else {
         value.kind = Op::none;
      }
      return value;
   }

   /* Visits the nodes in program order, and a rewrite's new instructions next. A later sweep can
    * skip settled nodes until it changes something.
    */
   bool sweep(const Pass& pass, bool visit_all)
   {
      bool changed = false;
      for (Instr* instr = cx.first; instr && budget;) {
         Instr* next = instr->next;
         if (!instr->dead && !instr->is_copy() && (visit_all || !instr->settled)) {
            root = instr;
            place = instr->place;
            if (try_folding()) {
               changed = visit_all = true;
            } else if (try_rules(pass)) {
               changed = visit_all = true;
               budget--;
               for (Instr* made : rewrite.made)
                  cx.insert_before(instr, made);
               next = rewrite.made.empty() ? instr : rewrite.made[0];
            }
         }
         instr = next;
      }
      return changed;
   }

   bool try_folding()
   {
      std::optional<uint64_t> value = fold(root->node, place);
      unsigned bits = root->node.info().result;
      asked_uses = value.has_value();
      return value && bits > 1 && !root->has_live_carry() &&
             forward(cx, legaliser, root, constant(*value, bits));
   }

   bool try_rules(const Pass& pass)
   {
      Source result = plain(root->defs[0], root->node.info().result);
      Value x = {result, result, root, root->node.op};
      candidates.clear();
      if (auto find = pass.trees[unsigned(x.kind)]; find && root->node.destination == Op::none)
         find(*this, x);
      root->settled = candidates.empty() && !asked_uses;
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
      }
      return false;
   }
};
