// Whether a rule's proof covers one of its firings. LLVM has two things that the layer lacks.
//
// undef: a proof gives each variable one value, but each read of undef may see another. If the
// replacement reads a variable once, the pattern could have seen that value at all of its reads,
// so the proof holds. That fails if the pattern has a freeze, which the replacement may drop.
//
// Fast-math flags such as reassoc: dropping them is safe, but an instruction that has one must not
// be reused, since it may stand in for one that does not.
#pragma once

#include "sweep.h"

#include <llvm/IR/Operator.h>

namespace example {

struct Coverage {
  ArrayRef<Value *> Matched;
  SmallVector<Value *, 4> Read{};

  bool covers(Value *V) {
    if (isa<ConstantInt>(V))
      return true;
    if (isNew(V) || is_contained(Matched, V))
      return !hasOtherFlags(V) &&
             all_of(cast<Instruction>(V)->operands(), [&](Value *Each) { return covers(Each); });
    if (is_contained(Read, V) || any_of(Matched, [](Value *M) { return isa<FreezeInst>(M); }))
      return isGuaranteedNotToBeUndefOrPoison(V);
    Read.push_back(V);
    return true;
  }

  static bool hasOtherFlags(Value *V) {
    auto *F = dyn_cast<FPMathOperator>(V);
    return F && (F->hasAllowReassoc() || F->hasAllowReciprocal() || F->hasAllowContract() ||
                 F->hasApproxFunc());
  }
};

} // namespace example
