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
   std::vector<Instr*> made; /* these go in front of the root */

   Rewrite(Context& context, Legaliser& legal) : cx(context), legaliser(legal) {}

   /* Starts a replacement of the matched instructions, of which the root is the first. */
   ATTRIBUTE_NOINLINE void start(std::initializer_list<Instr*> instrs)
   {
      root = *instrs.begin();
      matched.clear();
      made.clear();
      still_read.clear();
      declined = root->has_live_carry();
      flags = root->node.flags & no_cse;
      strict = 0;
      for (Instr* instr : instrs) {
         matched.push_back(instr);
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
      Node result;
      result.op = op;
      result.flags = flags | set | (set & keep_clamp ? root->node.flags & clamp : 0);
      result.flags |= result.info().has(can_be_exact) ? strict : 0;
      result.flags |= (set & inf_unless_nnan) && (flags & preserve_nan) ? preserve_inf : 0;
      result.omod = !omod && (set & keep_omod) ? root->node.omod : omod;
      result.destination = Op::none;
      result.count = sources.size();
      for (unsigned i = 0; i < std::size(result.sources); i++)
         result.sources[i] = i < sources.size() ? sources.begin()[i] : Source();
      return result;
   }

   /* Notes that the replacement reads a matched instruction, so that it and its operands stay. */
   void retain(Source source)
   {
      const Reg* reg = resolved(source, root->site).reg();
      if (reg && has(matched, reg->producer) && !has(still_read, reg->producer)) {
         still_read.push_back(reg->producer);
         for (const Source& below : reg->producer->node)
            retain(below);
      }
   }

   /* An opcode that is no instruction, so that its operands have to be constants. */
   Source computed(Folder folder, std::initializer_list<Source> sources, unsigned bits)
   {
      std::optional<uint64_t> value = fold(folder, sources.begin(), sources.end(), root->site);
      declined |= !value;
      return constant(value.value_or(0), bits);
   }

   /* A new instruction below the replacement's root, or its value if that is constant. */
   ATTRIBUTE_NOINLINE Source inner(const Node& node)
   {
      const OpInfo& info = node.info();
      if (std::optional<uint64_t> value = fold(node, root->site))
         return constant(*value, info.result);
      RegClass rc = cx.program->lane_mask;
      if (info.result > 1) {
         rc = RegClass::get(RegType::vgpr, info.result / 8);
      } else if (info.has(is_scalar)) {
         auto first = std::find_if(node.begin(), node.end(), [](Source s) { return s.reg(); });
         rc = first == node.end() ? rc : first->reg()->temp.regClass();
      }
      declined = declined || !legaliser.is_legal(node, rc, root->site);
      if (declined)
         return constant(0, info.result);
      Instr* instr = cx.new_instr(root->site, root->slot);
      instr->is_new = instr->changed = true;
      instr->node = node;
      instr->defs[0] = cx.new_reg(rc, instr);
      define_second(instr);
      made.push_back(instr);
      return plain(instr->defs[0], info.result);
   }

   /* Each `replace` changes the program, or leaves it alone and returns false. */
   ATTRIBUTE_NOINLINE bool replace(const Node& node)
   {
      if (declined || duplicates_work(&node) ||
          !legaliser.is_legal(node, root->defs[0]->temp.regClass(), root->site) ||
          !keeps_inactive_lanes(&node, nullptr))
         return false;
      for (Instr* instr : made)
         cx.add_reads(instr);
      set_node(cx, root, node);
      define_second(root);
      return true;
   }

   ATTRIBUTE_NOINLINE bool replace(Source value)
   {
      if (value.bits == 1 && value.is_constant && !root->node.info().has(is_scalar)) {
         /* Like the compare that it replaces, this is 0 in inactive lanes. */
         return replace(Node{Op::s_and_b64, 0, 0, Op::none, 2, {value, plain(cx.exec_mask(), 1)}});
      }
      if (declined || duplicates_work(nullptr) || !keeps_inactive_lanes(nullptr, &value))
         return false;
      for (Instr* instr : made)
         cx.add_reads(instr);
      if (forward(cx, legaliser, root, value))
         return true;
      for (Instr* instr : made) {
         instr->dead = true;
         release(cx, instr->node);
      }
      cx.unused.clear(); /* The counts are as they were. */
      return false;
   }

   /* The value's own instruction takes the root's place, and writes one field of its register. */
   bool replace(Field result)
   {
      auto [field, value] = result;
      Instr* producer = node_of(value.reg());
      if (!producer || value.modifiers || !made.empty() ||
          producer->site.region != root->site.region)
         return false;
      Node node = producer->node;
      if (node.destination != Op::none || node.info().result != 32)
         return false;
      matched.push_back(producer);
      node.destination = field;
      return replace(node);
   }

private:
   Context& cx;
   Legaliser& legaliser;
   Instr* root = nullptr;
   bool declined = false;
   unsigned flags = 0, strict = 0;
   std::vector<Instr*> matched, still_read, retained, dying;
   std::vector<const Reg*> lost;

   template <typename T, typename U> static bool has(const std::vector<T>& items, U item)
   {
      return std::find(items.begin(), items.end(), item) != items.end();
   }

   void define_second(Instr* instr)
   {
      const OpInfo& info = instr->node.info();
      RegClass rc = info.has(is_scalar) ? s1 : cx.program->lane_mask;
      instr->defs[1] = info.has(has_second) ? cx.new_reg(rc, instr) : nullptr;
   }

   /* Whether a matched instruction would be folded into new ones, and also have to stay. */
   bool duplicates_work(const Node* node)
   {
      if (matched.size() == 1 || (!node && made.empty()))
         return false;
      if (matched.size() == 2 && still_read.empty() && made.empty()) {
         if (std::optional<bool> answer = duplicates_operand(*node, matched[1]))
            return *answer;
      }
      retained = still_read;
      if (node)
         note_reads(*node);
      for (const Instr* instr : made)
         note_reads(instr->node);

      dying.assign(1, root);
      lost.clear();
      note_death(root);
      /* Hardware widens an operand as it reads it, so doing that twice costs nothing. */
      return std::any_of(matched.begin(), matched.end(), [&](const Instr* instr) {
         return !has(dying, instr) && !has(still_read, instr) && !instr->node.info().has(widens);
      });
   }

   /* The usual case, decided quickly: one instruction, which the root reads directly. */
   std::optional<bool> duplicates_operand(const Node& node, const Instr* inner) const
   {
      if (inner->node.info().has(widens))
         return false;
      if (inner->has_live_carry() || inner->defs[0]->uses > root->node.count)
         return std::nullopt;
      unsigned reads = 0;
      for (const Source& source : root->node)
         reads += source.reg() == inner->defs[0];
      if (reads != inner->defs[0]->uses)
         return std::nullopt;
      /* No copy reads it, so it stays only if the new node reads it directly. */
      return std::any_of(node.begin(), node.end(),
                         [&](Source s) { return s.reg() && s.reg()->producer == inner; });
   }

   void note_reads(const Node& node)
   {
      for (const Source& source : node)
         if (const Reg* reg = resolved(source, root->site).reg())
            retained.push_back(reg->producer);
   }

   void note_death(const Instr* instr)
   {
      for (const Source& source : instr->node) {
         Instr* producer = source.reg() ? source.reg()->producer : nullptr;
         if (!producer || !(producer->is_copy() || has(matched, producer)))
            continue;
         lost.push_back(source.reg());
         auto is_lost = [&](const Reg* def)
         { return !def || def->uses == std::count(lost.begin(), lost.end(), def); };
         /* A long chain of copies must not exhaust the stack, and rules never see that far. */
         if (dying.size() < 256 && !has(retained, producer) && !has(dying, producer) &&
             std::all_of(producer->defs, producer->defs + 4, is_lost)) {
            dying.push_back(producer);
            note_death(producer);
         }
      }
   }

   /* Whether no reader of a lane mask can tell the old bits of inactive lanes from the new. */
   bool keeps_inactive_lanes(const Node* node, const Source* value)
   {
      if (root->node.info().result != 1)
         return true;
      const Reg* result = root->defs[0];
      bool all_ignore_them = cx.find_users(result);
      for (const Instr* user : cx.users) {
         bool as_number = std::any_of(user->node.begin(), user->node.end(),
                                      [&](Source s) { return s.reg() == result && s.bits != 1; });
         if (as_number && value)
            return false;
         all_ignore_them &= !as_number && !user->node.info().has(is_scalar) &&
                            user->site.region == root->site.region;
      }

      auto is_bitwise = [&](const Node& each)
      {
         return each.info().has(is_scalar) &&
                std::none_of(each.begin(), each.end(),
                             [&](Source s) { return s.reg() == cx.exec_mask(); });
      };
      auto holds_bitwise = [&](const Instr* instr) { return is_bitwise(instr->node); };
      if (all_ignore_them || ((!node || is_bitwise(*node)) &&
                              std::all_of(matched.begin(), matched.end(), holds_bitwise) &&
                              std::all_of(made.begin(), made.end(), holds_bitwise)))
         return true;

      return is_zero_when_inactive(root->node, root->site, mask_depth) &&
             (node ? is_zero_when_inactive(*node, root->site, mask_depth)
                   : is_zero_when_inactive(*value, root->site, mask_depth));
   }
};
