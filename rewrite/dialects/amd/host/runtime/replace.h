/* Turns a rule's replacement into instructions, if they are legal and duplicate no work. */

/* Computes an opcode on constants, in a float mode. The value may be undefined. */
using Folder = std::optional<uint64_t> (*)(const uint64_t* constants, unsigned mode);
Folder folder_of(Op op);

inline std::optional<uint64_t>
fold(Folder folder, const Source* begin, const Source* end, Site site)
{
   uint64_t values[8];
   if (!folder || end - begin > 8)
      return std::nullopt;
   for (uint64_t* value = values; begin != end; begin++) {
      Source source = resolved(*begin, site);
      if (!source.is_constant)
         return std::nullopt;
      *value++ = source.value;
   }
   return folder(values, site.mode);
}

ALWAYS_INLINE std::optional<uint64_t>
fold(const Node& node, Site site)
{
   for (const Source& source : node) {
      if (!source.is_constant && !may_be_copy(source))
         return std::nullopt;
   }
   if (node.omod || (node.flags & clamp) || node.destination != Op::none)
      return std::nullopt;
   return fold(folder_of(node.op), node.begin(), node.end(), site);
}

/* A value that is written to one field of a register. */
using Field = std::pair<Op, Source>;
inline Field into(Op field, Source value) { return {field, value}; }

class Rewrite {
public:
   Work work;
   Source result = {};             /* the one that is replaced */
   const Instr* shared = nullptr;  /* all its readers are about to absorb it */
   Instr* blocker = nullptr;       /* its other readers were the only obstacle */
   Common* common = nullptr;       /* several roots are about to share it */
   bool must_share = false;
   bool depends_on_readers = false; /* of the root, or on anything else that the agenda misses */
   std::optional<Identity> wish; /* what it would build, if others wanted that too */

   Rewrite(Context& context, Legaliser& legal) : cx(context), legaliser(legal) {}

   /* Starts a replacement of the matched instructions, of which the root is the first. */
   ATTRIBUTE_NOINLINE void start(std::initializer_list<Instr*> instrs)
   {
      root = *instrs.begin();
      work.start(instrs);
      is_sharing = std::exchange(must_share, false);
      declined = is_first() && root->has_live_carry();
      depends_on_readers |= declined || result.bits == 1;
      flags = root->node.flags & no_cse;
      strict = 0;
      loses_marks = is_sharing;
      for (Instr* instr : instrs) {
         loses_marks |= instr->node.may_select();
         flags |= instr->node.flags & inherited;
         /* Such an instruction refuses `inexact` with its other flags. */
         const OpInfo& info = instr->node.info();
         unsigned refusals = preserve_inf | preserve_nan | (info.result > 1 ? preserve_sz : 0);
         if (info.has(uses_floats) && !info.has(can_be_exact) && (instr->node.flags & refusals))
            strict = no_reassoc;
      }
   }

   ATTRIBUTE_NOINLINE Node node(Op op, std::initializer_list<Source> sources, unsigned set,
                                unsigned omod)
   {
      Node built;
      built.op = op;
      built.flags = flags | set | (set & keep_clamp ? root->node.flags & clamp : 0);
      built.flags |= built.info().has(can_be_exact) ? strict : 0;
      built.flags |= (set & inf_unless_nnan) && (flags & preserve_nan) ? preserve_inf : 0;
      built.omod = !omod && (set & keep_omod) ? root->node.omod : omod;
      built.destination = Op::none;
      built.count = sources.size();
      for (unsigned i = 0; i < std::size(built.sources); i++)
         built.sources[i] = i < sources.size() ? moved(sources.begin()[i]) : Source();
      return built;
   }

   Source dpp(Source source, Source control)
   {
      control = resolved(control, root->site);
      std::optional<Source> other;
      if (control.is_constant)
         other = in_lane(cx, resolved(source, root->site), control.value);
      declined |= !other;
      return other.value_or(source);
   }

   /* An opcode that is no instruction, so that its operands have to be constants. */
   Source computed(Folder folder, std::initializer_list<Source> sources, unsigned bits)
   {
      std::optional<uint64_t> value = fold(folder, sources.begin(), sources.end(), root->site);
      declined |= !value;
      return constant(value.value_or(0), bits);
   }

   /* A value that does not take the root's place: a result of an instruction, or a constant. */
   ATTRIBUTE_NOINLINE Source inner(Node node)
   {
      const OpInfo& wanted = node.info();
      if (std::optional<uint64_t> value = fold(node, root->site))
         return constant(*value, wanted.result);
      bool second = wanted.has(is_second);
      node.op = second ? wanted.other_result : node.op;
      declined |= wanted.has(is_address);
      Instr* instr = declined ? nullptr : existing(node, second);
      if (declined || !(instr || (instr = make(node))))
         return constant(0, wanted.result);
      return result_source(instr, second);
   }

   /* Each `replace` changes the program, or leaves it alone and returns false. */
   ATTRIBUTE_NOINLINE bool replace(Node node)
   {
      if (!is_first() || !gives_the_same(node.info(), root->node.info()))
         return replace(inner(node));
      if (declined || !legaliser.is_legal(node, root->defs[0]->temp.regClass(), root->site) ||
          !keeps_inactive_lanes(&node, nullptr) || trusts_garbage(&node, nullptr) || !pays(&node) ||
          ((is_sharing || common) && !shares(node))) {
         /* Wishes are many, and each unused temporary would slow ACO's later passes too. */
         if (!work.made.empty())
            cx.recycle(work.made[0]);
         return false;
      }
      root->home = first_taken_in();
      for (Instr* instr : work.made) {
         cx.add_reads(instr);
         instr->home = root->home;
      }
      set_node(cx, root, node);
      define_second(root);
      return true;
   }

   ATTRIBUTE_NOINLINE bool replace(Source value)
   {
      const OpInfo& old = root->node.info();
      depends_on_readers = true;
      if (declined || old.has(is_address) || is_sharing || common)
         return false;
      if (value.bits == 1 && value.is_constant && is_first() && !old.has(is_scalar)) {
         /* Like the compare that it replaces, this is 0 in inactive lanes. */
         return replace(Node{Op::s_and_b64, 0, 0, Op::none, 2, {value, plain(cx.exec_mask(), 1)}});
      }
      if ((!is_first() && !work.made.empty() && root->defs[0]->uses) ||
          !keeps_inactive_lanes(nullptr, &value) || trusts_garbage(nullptr, &value) || !pays(nullptr))
         return false;
      for (Instr* instr : work.made)
         cx.add_reads(instr);
      if (forward(cx, legaliser, result, moved(value)))
         return true;
      for (Instr* instr : work.made) {
         instr->dead = true;
         release(cx, instr->node);
      }
      cx.unused.clear(); /* The counts are as they were. */
      return false;
   }

   /* The value's own instruction takes the root's place, and writes one field of its register. */
   bool replace(Field written)
   {
      auto [field, value] = written;
      depends_on_readers = true;
      Instr* producer = node_of(value.reg());
      if (!producer || value.modifiers || !work.made.empty() || producer->has_live_carry() ||
          producer->site.region != root->site.region)
         return false;
      Node node = producer->node;
      if (node.destination != Op::none || node.info().result != 32 ||
          !gives_the_same(node.info(), root->node.info()))
         return false;
      work.matched.push_back(producer);
      node.destination = field;
      return replace(node);
   }

private:
   Context& cx;
   Legaliser& legaliser;
   Instr* root = nullptr;
   bool declined = false, is_sharing = false, loses_marks = false;
   unsigned flags = 0, strict = 0;

   bool is_first() const { return result.held_in == root->defs[0]; }

   /* A mark holds only where its instruction's result counts. */
   Source moved(Source source) const
   {
      source.range = loses_marks ? 0 : source.range;
      return source;
   }

   /* Whether its result can be in the same register. */
   static bool gives_the_same(const OpInfo& info, const OpInfo& old)
   {
      if (info.has(is_address) || old.has(is_address))
         return &info == &old;
      Trait kind = info.result == 1 ? has_scc : in_sgprs;
      return !info.has(is_second) && info.has(kind) == old.has(kind);
   }

   /* One instruction gives both results. Its flags and omod bear only on the first. */
   Instr* existing(const Node& node, bool second)
   {
      auto is_equal = [&](const Instr* instr)
      {
         auto same = [&](Source a, Source b) { return is_same(a, b, root->site); };
         return instr->node.op == node.op && !((instr->node.flags ^ node.flags) & clamp) &&
                instr->site.region == root->site.region &&
                std::equal(node.begin(), node.end(), instr->node.begin(), same);
      };
      if (!node.info().has(has_second))
         return nullptr;
      for (Instr* instr : work.made) {
         bool is_alike = instr->node.flags == node.flags && instr->node.omod == node.omod;
         if ((second || is_alike) && is_equal(instr))
            return instr;
      }
      for (Instr* instr : work.matched) {
         if (second && instr != root && is_equal(instr)) {
            work.retain(plain(instr->defs[0], 32));
            return instr;
         }
      }
      return nullptr;
   }

   Instr* make(const Node& node)
   {
      const OpInfo& info = node.info();
      RegClass rc = info.gives_mask() ? cx.program->lane_mask : result_class(info);
      if (info.gives_mask() && info.has(is_scalar)) {
         auto first = std::find_if(node.begin(), node.end(), [](Source s) { return s.reg(); });
         rc = first == node.end() ? rc : first->reg()->temp.regClass();
      }
      declined = !legaliser.is_legal(node, rc, root->site);
      if (declined)
         return nullptr;
      Instr* instr = cx.new_instr(root->site, root->slot);
      instr->is_new = instr->changed = true;
      instr->node = node;
      instr->defs[0] = cx.new_reg(rc, instr);
      define_second(instr);
      work.made.push_back(instr);
      return instr;
   }

   void define_second(Instr* instr)
   {
      const OpInfo& info = instr->node.info();
      RegClass rc = info.has(is_scalar) ? s1 : cx.program->lane_mask;
      instr->defs[1] = info.has(has_second) ? cx.new_reg(rc, instr) : nullptr;
   }

   Instr* first_taken_in() const
   {
      Instr* first = root->home;
      for (Instr* inner : work.matched) {
         Instr* start = inner->home ? inner->home : inner;
         if (inner != root && inner->site.region == root->site.region &&
             (!first || start->position < first->position))
            first = start;
      }
      return first;
   }

   /* Has `node` read the common instruction as its only inner one. */
   bool shares(Node& node)
   {
      if (!is_sharing || work.made.size() != 1 || work.made[0]->defs[1])
         return false;
      Instr* own = work.made[0];
      Identity wanted = identity(own->node, root->site);
      if (!common)
         wish = wanted;
      if (!common || common->identity != wanted)
         return false;
      if (!common->built) {
         common->built = own;
         return true;
      }
      work.made.clear();
      for (Source& source : node) {
         if (source.reg() == own->defs[0])
            source.held_in = common->built->defs[0];
      }
      return true;
   }

   /* Whether the proof may rest on bits beyond a narrow register that are still read. The matcher
    * saw zeros there, and took two reads for one value.
    */
   bool trusts_garbage(const Node* node, const Source* value)
   {
      if (!cx.has_narrow)
         return false;
      std::vector<const Reg*> read;
      auto is_risky = [&](Source source, bool is_old)
      {
         Source seen = resolved(source, root->site);
         if (seen.is_constant || (is_old && !reads_garbage(seen)) || has(read, seen.reg()))
            return true;
         read.push_back(seen.reg());
         return false;
      };
      auto has_risk = [&](const Node& each, bool is_old)
      {
         return std::any_of(each.begin(), each.end(), [&](Source s)
                            { return shows_garbage(each, s) && is_risky(s, is_old); });
      };
      for (const Instr* instr : garbage_left(node, value)) {
         if (has_risk(instr->node, true))
            return true;
      }
      for (const Instr* instr : work.made) {
         if (has_risk(instr->node, false))
            return true;
      }
      if (node)
         return has_risk(*node, false);
      return reads_garbage(*value) &&
             (result.held_in->uses > 1 || !cx.find_users(result.held_in) ||
              cx.users[0]->is_copy() || is_risky(*value, false));
   }

   /* The matched instructions that read it and stay, for the replacement or any other reader. */
   std::vector<const Instr*> garbage_left(const Node* node, const Source* value)
   {
      std::vector<const Instr*> left;
      for (const Instr* instr : work.matched) {
         auto shows = [&](Source s) { return shows_garbage(instr->node, s); };
         if (std::any_of(instr->node.begin(), instr->node.end(), shows) && !has(left, instr))
            left.push_back(instr);
      }
      depends_on_readers |= !left.empty();
      if (!left.empty() && (is_first() || !root->defs[0]->uses)) {
         if (value)
            work.retain(*value);
         work.staying(node);
         auto dies = [&](const Instr* instr) { return !work.survives(instr); };
         left.erase(std::remove_if(left.begin(), left.end(), dies), left.end());
      }
      return left;
   }

   /* No matched instruction is folded into new ones and also stays, but `shared`. */
   bool pays(const Node* node)
   {
      bool is_single = node && work.made.empty();
      /* An offset costs nothing. */
      if ((!node && work.made.empty()) || (is_single && node->info().has(is_address)))
         return !shared;
      const std::vector<Instr*>& staying = work.staying(node);
      if (shared) {
         return is_single && work.absorbs(shared) &&
                (staying.empty() || (staying.size() == 1 && staying[0] == shared));
      }
      if (is_single && staying.size() == 1 && work.absorbs(staying[0]))
         blocker = staying[0];
      return staying.empty();
   }

   /* Whether no reader of a lane mask can tell the old bits of inactive lanes from the new. */
   bool keeps_inactive_lanes(const Node* node, const Source* value)
   {
      if (result.bits != 1 || result.is_scc)
         return true;
      auto ignores_them = [&](const Instr* user)
      {
         return !user->is_copy() && !user->node.info().has(is_scalar) &&
                user->site.region == root->site.region &&
                std::none_of(user->node.begin(), user->node.end(),
                             [&](Source s) { return s.reg() == result.held_in && s.bits != 1; });
      };
      if (cx.find_users(result.held_in) &&
          std::all_of(cx.users.begin(), cx.users.end(), ignores_them))
         return true;

      auto is_bitwise = [&](const Node& each)
      {
         return each.info().has(is_scalar) &&
                std::none_of(each.begin(), each.end(),
                             [&](Source s) { return s.reg() == cx.exec_mask(); });
      };
      auto holds_bitwise = [&](const Instr* instr) { return is_bitwise(instr->node); };
      if ((!node || is_bitwise(*node)) &&
          std::all_of(work.matched.begin(), work.matched.end(), holds_bitwise) &&
          std::all_of(work.made.begin(), work.made.end(), holds_bitwise))
         return true;

      return is_zero_when_inactive(root->node, root->site, mask_depth) &&
             (node ? is_zero_when_inactive(*node, root->site, mask_depth)
                   : is_zero_when_inactive(*value, root->site, mask_depth));
   }
};
