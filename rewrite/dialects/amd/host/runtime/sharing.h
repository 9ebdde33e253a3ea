/* Rewrites that pay only together, because they all build the same inner instruction. */

/* Equal for nodes of which one can stand for the others. */
using Identity = std::array<std::pair<uint64_t, uint64_t>, 5>;

inline Identity
identity(const Node& node, Site site)
{
   Identity id = {};
   for (unsigned i = 0; i < node.count; i++) {
      Source s = resolved(node.sources[i], site);
      id[i].first = s.is_constant ? s.value : s.held_in->temp.id();
      id[i].second = uint64_t(s.modifiers) << 32 | s.dpp << 16 | s.bits << 8 | s.is_scc << 1;
      id[i].second |= reads_garbage(node.sources[i]) << 2 | s.is_constant;
   }
   if (node.info().swapped == node.op && id[1] < id[0])
      std::swap(id[0], id[1]);
   id[4] = {unsigned(node.op) << 16 | node.flags << 8 | node.omod, site.region};
   return id;
}

/* The instruction that a group is about to share. Its first rewrite builds it. */
struct Common {
   Identity identity;
   Instr* built = nullptr;
};

/* Leaves what live roots have said at their last visits, in program order. */
template <typename Offer>
void
keep_current(std::vector<Offer>& offers)
{
   auto is_old = [](auto& each) { return each.root->dead || each.root->visits != each.visit; };
   auto is_before = [](auto& a, auto& b) { return a.root->position < b.root->position; };
   offers.erase(std::remove_if(offers.begin(), offers.end(), is_old), offers.end());
   auto later = std::is_sorted_until(offers.begin(), offers.end(), is_before);
   std::stable_sort(later, offers.end(), is_before);
   std::inplace_merge(offers.begin(), later, offers.end(), is_before);
}

class Wishes {
public:
   struct Wish {
      Identity wanted;
      size_t begin, end; /* in `matched` */
      Instr* root;
      uint32_t visit; /* at which the root made it */
   };

   void clear()
   {
      wishes.clear();
      matched.clear();
   }

   /* The root is the first of `instrs`. */
   void add(const Identity& wanted, const std::vector<Instr*>& instrs)
   {
      size_t begin = matched.size();
      wishes.push_back({wanted, begin, begin + instrs.size(), instrs[0], instrs[0]->visits});
      matched.insert(matched.end(), instrs.begin(), instrs.end());
   }

   /* Roots that want one instruction, the most first. No two matches overlap. */
   std::vector<std::vector<const Wish*>> groups(Context& cx)
   {
      keep_current(wishes);
      std::vector<const Wish*> sorted;
      for (const Wish& wish : wishes)
         sorted.push_back(&wish);
      std::stable_sort(sorted.begin(), sorted.end(),
                       [](const Wish* a, const Wish* b) { return a->wanted < b->wanted; });
      std::vector<std::vector<const Wish*>> all, chosen;
      for (auto first = sorted.begin(), last = first; first != sorted.end(); first = last) {
         last = std::find_if(first, sorted.end(),
                             [&](const Wish* wish) { return wish->wanted != (*first)->wanted; });
         if (last - first > 1)
            all.emplace_back(first, last);
      }
      std::sort(all.begin(), all.end(), [](const auto& a, const auto& b)
                { return a.size() != b.size() ? a.size() > b.size() : a[0] < b[0]; });

      uint32_t taken = ++cx.stamp;
      auto mark = [&](const Wish* wish, uint32_t stamp)
      {
         for (size_t i = wish->begin; i < wish->end; i++)
            matched[i]->stamp = stamp;
      };
      for (const std::vector<const Wish*>& group : all) {
         std::vector<const Wish*> free;
         for (const Wish* wish : group) {
            if (std::none_of(matched.begin() + wish->begin, matched.begin() + wish->end,
                             [&](const Instr* instr) { return instr->stamp == taken; })) {
               mark(wish, taken);
               free.push_back(wish);
            }
         }
         if (free.size() > 1)
            chosen.push_back(std::move(free));
         else if (!free.empty())
            mark(free[0], 0);
      }
      return chosen;
   }

private:
   std::vector<Wish> wishes;
   std::vector<Instr*> matched;
};
