/* Modifiers on operands, and seeing through copies. Any chain of modifiers can be built here.
 * Whether the hardware has it is for the legaliser to say.
 */

constexpr bool
is_among(Op op, Op first, Op last)
{
   return op >= first && op <= last;
}

constexpr bool is_half(Op op) { return is_among(op, Op::lo, Op::hi); }
constexpr bool is_swizzle(Op op) { return is_among(op, Op::pk_xx, Op::pk_yy); }
constexpr bool is_packed_negation(Op op) { return is_among(op, Op::neg_lo, Op::pk_neg); }
constexpr bool is_field(Op op) { return is_among(op, Op::ubyte0, Op::sword1); }
constexpr Op nth(Op first, unsigned index) { return Op(unsigned(first) + index); }

inline SubdwordSel
selection_of(Op field)
{
   unsigned index = unsigned(field) - unsigned(Op::ubyte0);
   if (index < 8)
      return SubdwordSel(1, index % 4, index >= 4);
   return SubdwordSel(2, index % 2 * 2, index >= 10);
}

inline Op
field_of(SubdwordSel sel)
{
   if (sel.size() == 1)
      return nth(sel.sign_extend() ? Op::sbyte0 : Op::ubyte0, sel.offset());
   if (sel.size() == 2)
      return nth(sel.sign_extend() ? Op::sword0 : Op::uword0, sel.offset() / 2);
   return Op::none;
}

/* Bit i says whether half i of a packed operand reads the high half. */
constexpr unsigned
picks_of(Op op)
{
   return op == Op::pk_xx ? 0 : op == Op::pk_yx ? 1 : op == Op::pk_yy ? 3 : 2;
}

constexpr Op
swizzle_of(unsigned picks)
{
   return picks == 0 ? Op::pk_xx : picks == 1 ? Op::pk_yx : picks == 3 ? Op::pk_yy : Op::none;
}

/* Bit i says whether half i of a packed operand is negated. */
constexpr unsigned
negated_by(Op op)
{
   return is_packed_negation(op) ? unsigned(op) - unsigned(Op::neg_lo) + 1 : 0;
}

constexpr Op
negation_of(unsigned halves)
{
   return halves ? nth(Op::neg_lo, halves - 1) : Op::none;
}

inline Source
constant(uint64_t value, unsigned bits)
{
   Source source = {};
   source.value = rw_mask(value, bits);
   source.bits = bits;
   source.is_constant = true;
   return source;
}

inline Source
plain(Reg* reg, unsigned bits)
{
   Source source = {};
   source.held_in = reg;
   source.bits = bits;
   return source;
}

ALWAYS_INLINE Source
result_source(const Instr* instr, bool second)
{
   const OpInfo& info = instr->node.info();
   Source source = plain(instr->defs[second], second ? 1 : info.result);
   source.is_scc = source.bits == 1 && info.has(has_scc);
   return source;
}

/* The source without its outermost modifier. */
inline Source
unmodified(Source source)
{
   if (is_half(source.outermost()))
      source.bits = 32;
   source.modifiers >>= link_bits;
   source.dpp = source.modifiers ? source.dpp : 0;
   return source;
}

inline bool
is_whole_vgpr(Source source)
{
   return source.reg() && !source.modifiers && source.held_in->temp.regClass() == v1;
}

/* `dpp`, if the source is a whole VGPR. It is always the innermost modifier. */
inline std::optional<Source>
in_lane(Context& cx, Source source, uint32_t control)
{
   size_t index = std::find(cx.controls.begin(), cx.controls.end(), control) - cx.controls.begin();
   if (!is_whole_vgpr(source) || index == UINT8_MAX)
      return std::nullopt;
   if (index == cx.controls.size())
      cx.controls.push_back(control);
   source = plain(source.held_in, 32);
   source.modifiers = Chain(Op::dpp);
   source.dpp = index + 1;
   return source;
}

inline bool
is_dpp_control(uint32_t control, const Generation& hardware)
{
   for (const auto& [first, end, needs_dpp8] : dpp_kinds) {
      if ((control & ~fetch_inactive_bit) - first < end - first)
         return hardware.dpp8 || !(needs_dpp8 || (control & fetch_inactive_bit));
   }
   return false;
}

/* The size at which the register is read before any modifier. */
inline unsigned
base_bits(Source source)
{
   while (source.modifiers)
      source = unmodified(source);
   return source.bits;
}

/* Whether it reads beyond a narrow register. Those bits may differ from one read to another. */
inline bool
reads_garbage(Source source)
{
   const Reg* reg = source.reg();
   if (!reg || !reg->temp.regClass().is_subdword())
      return false;
   unsigned bits = base_bits(source);
   while (source.modifiers >> link_bits)
      source = unmodified(source);
   Op first = source.modifiers ? source.outermost() : Op::none;
   if (is_field(first))
      bits = 8 * (selection_of(first).offset() + selection_of(first).size());
   return (first == Op::lo || first == Op::pk_xx ? 16 : bits) > reg->bits();
}

/* Whether an operand's garbage may show in the node's results. */
inline bool
shows_garbage(const Node& node, Source source)
{
   return reads_garbage(source) &&
          (node.op != Op::p_extract ||
           (node.sources[1].value + 1) * node.sources[2].value > source.held_in->bits());
}

inline bool
has_only_signs(Source source)
{
   while (source.outermost() == Op::neg || source.outermost() == Op::abs)
      source = unmodified(source);
   return !source.modifiers;
}

inline Source
modified_constant(Source source, Op op)
{
   uint64_t value = source.value, sign = uint64_t(1) << (source.bits - 1);
   if (is_half(op))
      return constant(op == Op::hi ? value >> 16 : value, 16);
   if (is_field(op)) {
      SubdwordSel sel = selection_of(op);
      value = rw_mask(value >> sel.offset() * 8, sel.size() * 8);
      return constant(sel.sign_extend() ? rw_extend(value, sel.size() * 8) : value, source.bits);
   }
   if (op == Op::neg || op == Op::abs)
      return constant(op == Op::neg ? value ^ sign : value & ~sign, source.bits);
   uint64_t result = 0;
   for (unsigned i = 0; i < 2; i++) {
      uint64_t half = rw_mask(value >> (picks_of(op) >> i & 1) * 16, 16);
      result |= (half ^ (negated_by(op) >> i & 1) << 15) << i * 16;
   }
   return constant(result, source.bits);
}

/* A scalar opcode leaves 16 bits in an SGPR of 32. */
inline bool
holds_half(const Reg* reg)
{
   const Instr* instr = reg->is_scalar() ? node_of(reg) : nullptr;
   return instr && instr->node.info().result == 16;
}

/* Adds a modifier, and merges it with the one below where the two make one. */
ATTRIBUTE_NOINLINE Source
modified(Source source, Op op)
{
   if (op == Op::none)
      return source;
   if (source.is_constant)
      return modified_constant(source, op);
   if (op == Op::lo && !source.modifiers && holds_half(source.held_in))
      return plain(source.held_in, 16);

   if (Op last = source.outermost(); source.modifiers) {
      Source inner = unmodified(source);
      if (last == Op::neg && op == Op::neg)
         return inner;
      if ((last == Op::neg || last == Op::abs) && op == Op::abs)
         return modified(inner, op);
      if (is_among(last, Op::uword0, Op::sword1) && (op == Op::lo || op == Op::pk_xx)) {
         bool high = selection_of(last).offset();
         return modified(inner, !high ? op : op == Op::lo ? Op::hi : Op::pk_yy);
      }
      if (is_field(last) && is_field(op)) {
         SubdwordSel below = selection_of(last), sel = selection_of(op);
         if (sel.offset() + sel.size() <= below.size()) {
            sel = SubdwordSel(sel.size(), below.offset() + sel.offset(), sel.sign_extend());
            return modified(inner, field_of(sel));
         }
      }
      if (is_swizzle(last) || is_packed_negation(last)) {
         unsigned picks = picks_of(last), negated = negated_by(last);
         if (is_half(op)) {
            unsigned i = op == Op::hi;
            Source half = modified(inner, nth(Op::lo, picks >> i & 1));
            return negated >> i & 1 ? modified(half, Op::neg) : half;
         }
         if (is_swizzle(op)) {
            auto pick = [outer = picks_of(op)](unsigned halves)
            { return (halves >> (outer & 1) & 1) | (halves >> (outer >> 1) & 1) << 1; };
            return modified(modified(inner, swizzle_of(pick(picks))), negation_of(pick(negated)));
         }
         if (is_packed_negation(op) && is_packed_negation(last))
            return modified(inner, negation_of(negated ^ negated_by(op)));
      }
   }
   if (is_half(op))
      source.bits = 16;
   bool is_full = source.modifiers >> 5 * link_bits;
   source.modifiers = is_full ? overlong : source.modifiers << link_bits | Chain(op);
   return source;
}

inline Source
modified_as(Source source, Chain chain)
{
   if (!chain)
      return source;
   return modified(modified_as(source, chain >> link_bits), Op(chain & ((1 << link_bits) - 1)));
}

/* The source, which has no `dpp`, with `value` in the place of its register. */
inline Source
substituted(Source source, Source value)
{
   if (base_bits(source) < value.bits)
      value = modified(value, Op::lo);
   return modified_as(value, source.modifiers);
}

ALWAYS_INLINE bool
may_be_copy(Source source)
{
   const Instr* producer = source.is_constant ? nullptr : source.held_in->producer;
   return producer &&
          (producer->is_copy() || (source.modifiers && producer->node.op == Op::p_extract));
}

/* Takes one step from a copy to what it copied, if that has the same value at this site. */
inline bool
step_through(Source& source, Site site)
{
   if (!may_be_copy(source))
      return false;
   const Reg* reg = source.held_in;
   const Instr* producer = reg->producer;
   Source origin = producer->node.sources[0];
   if (origin.is_constant && origin.bits == source.bits && !source.modifiers) {
      source = origin; /* by far the most common case */
      return true;
   }
   if (!producer->is_copy()) {
      Source innermost = source;
      while (innermost.modifiers >> link_bits)
         innermost = unmodified(innermost);
      Op part = innermost.outermost();
      bool reads_low_word =
         part == Op::lo || (is_field(part) && selection_of(part).offset() < 2);
      if (!reads_low_word || producer->node.sources[2].value != 16)
         return false;
      origin = modified(origin, nth(Op::uword0, producer->node.sources[1].value));
   } else if (origin.bits != reg->bits()) {
      unsigned index = std::find(producer->defs, producer->defs + 4, reg) - producer->defs;
      origin.bits = 32;
      origin = modified(origin, nth(reg->bits() == 8 ? Op::ubyte0 : Op::uword0,
                                    producer->part + index));
   }

   if (source.dpp && !is_whole_vgpr(origin))
      return false;
   if (origin.is_constant) {
      unsigned bits = base_bits(source);
      uint64_t truth = source.is_scc ? 1 : rw_mask(UINT64_MAX, origin.bits);
      if (bits == 1 && origin.value && origin.value != truth)
         return false;
      source = modified_as(constant(origin.value, bits), source.modifiers);
      return true;
   }
   /* An SGPR and a VGPR are equal only in the lanes that were active at the copy, and only in its
    * iteration if it is in a loop.
    */
   const Site& at = producer->site;
   bool is_far = reg->is_scalar() ? at.region != site.region
                                  : at.scope != site.scope && at.scope != outermost_scope;
   if (origin.held_in->is_scalar() != reg->is_scalar() && is_far)
      return false;
   if (!origin.modifiers) {
      source.held_in = origin.held_in;
      if (source.modifiers && holds_half(origin.held_in))
         source = modified_as(origin, source.modifiers);
      return true;
   }
   Source deeper = substituted(source, origin);
   if (deeper.modifiers == overlong)
      return false;
   source = deeper;
   return true;
}

/* What rules see of an operand. */
inline Source
resolved(Source source, Site site)
{
   for (unsigned steps = 0; steps < longest_chain && may_be_copy(source); steps++) {
      if (!step_through(source, site))
         break;
   }
   return source;
}

inline bool
is_same(const Source& a, const Source& b)
{
   return a.is_constant == b.is_constant && a.bits == b.bits && a.modifiers == b.modifiers &&
          a.is_scc == b.is_scc && a.dpp == b.dpp &&
          (a.is_constant ? a.value == b.value : a.held_in == b.held_in);
}

/* Whether one operand can stand for the other. Garbage cannot stand for zeros. */
inline bool
is_same(Source a, Source b, Site site)
{
   return is_same(resolved(a, site), resolved(b, site)) && reads_garbage(a) == reads_garbage(b);
}

/* The operand number of the first of `inline_floats`. */
constexpr unsigned first_inline_float = 240;

inline bool
is_inline(uint64_t value, unsigned bits, bool floats)
{
   if (rw_mask(value - least_inline, bits) <= greatest_inline - least_inline)
      return true;
   const auto& known = inline_floats[bits / 32];
   return floats && std::find(std::begin(known), std::end(known), value) != std::end(known);
}
