// Each matcher is compiled alone, with the same options, into its own copy of the same loops.
#pragma once

#include "sweep.h"

struct Matcher {
  // Gives each root's replacement, or null.
  void (*match)(llvm::ArrayRef<llvm::Instruction *> Roots, llvm::Value **Replacements);
  void (*sweep)(llvm::Function &F, std::vector<const char *> &Fired);
};

template <example::Firing Rules(llvm::Instruction &)> constexpr Matcher matcherOf() {
  return {[](auto Roots, auto Replacements) {
            for (llvm::Instruction *Root : Roots)
              *Replacements++ = Rules(*Root).Replacement;
          },
          [](auto &F, auto &Fired) {
            example::sweep<Rules>(F, [&](const char *Rule, auto &) { Fired.push_back(Rule); });
          }};
}

extern const Matcher Generated, ByHand;
