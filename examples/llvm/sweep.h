// Runs rules over a function, and makes the changes that they ask for. It knows no matcher.
#pragma once

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

namespace example {
using namespace llvm;

struct Firing {
  const char *Rule = nullptr;
  Value *Replacement = nullptr; // its new instructions are in no block yet
};

inline bool isNew(Value *V) { return isa<Instruction>(V) && !cast<Instruction>(V)->getParent(); }

// Deletes a replacement that has not been placed.
inline void discard(Value *V) {
  if (!V || !isNew(V) || !V->use_empty())
    return;
  for (Use &U : cast<Instruction>(V)->operands()) {
    Value *Operand = U;
    U.set(nullptr);
    discard(Operand);
  }
  V->deleteValue();
}

// Puts the new instructions before the root, operands first. `First` is set to the earliest.
inline void place(Value *V, Instruction &Root, Instruction *&First) {
  if (!isNew(V))
    return;
  auto *I = cast<Instruction>(V);
  for (Value *Operand : I->operands())
    place(Operand, Root, First);
  I->insertBefore(&Root);
  I->setDebugLoc(Root.getDebugLoc());
  First = First ? First : I;
}

// Erases the root and what only it read. It stops at a phi, behind which may be an instruction
// that the sweep has yet to reach.
inline void erase(Instruction &Root) {
  for (SmallVector<Instruction *, 8> Dead{&Root}; !Dead.empty();) {
    Instruction *I = Dead.pop_back_val();
    salvageDebugInfo(*I);
    for (Use &U : I->operands()) {
      auto *Operand = dyn_cast<Instruction>(U);
      U.set(nullptr);
      if (Operand && !isa<PHINode>(Operand) && isInstructionTriviallyDead(Operand))
        Dead.push_back(Operand);
    }
    I->eraseFromParent();
  }
}

// What InstCombine also does before its rules: fold constants, or move one to the right.
inline Constant *foldOrCommute(Instruction &I) {
  if (!(I.isBinaryOp() || I.isCast() || I.isUnaryOp() || isa<CmpInst>(I)) ||
      !isa<Constant>(I.getOperand(0)))
    return nullptr;
  if (Constant *Folded = ConstantFoldInstruction(&I, I.getModule()->getDataLayout()))
    return Folded;
  if (I.isCommutative() && !isa<Constant>(I.getOperand(1)))
    cast<BinaryOperator>(I).swapOperands();
  return nullptr;
}

// One walk, in which operands come before their readers and new instructions are tried at once.
// Unreachable blocks, where an instruction may read itself, are left out.
template <Firing TryRules(Instruction &), class Listener>
void sweep(Function &F, Listener OnFiring) {
  // The layer's floats keep denormals.
  if (F.getDenormalMode(APFloat::IEEEsingle()) != DenormalMode::getIEEE() ||
      F.getDenormalMode(APFloat::IEEEdouble()) != DenormalMode::getIEEE())
    return;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F)) {
    for (auto Next = Block->begin(); Next != Block->end();) {
      // One instruction, and all that replaces it.
      unsigned Firings = 0;
      for (auto End = std::next(Next); Next != End;) {
        Instruction &Root = *Next++, *First = nullptr;
        Constant *Folded = foldOrCommute(Root);
        auto [Rule, Replacement] = Folded ? Firing{"(folded)", Folded} : TryRules(Root);
        if (!Rule)
          continue;
        if (++Firings == 10000) {
          discard(Replacement);
          return F.getContext().emitError(Twine("the rules loop at ") + Rule);
        }
        OnFiring(Rule, Root);
        place(Replacement, Root, First);
        if (First) {
          Next = First->getIterator();
          Replacement->takeName(&Root);
        }
        Root.replaceAllUsesWith(Replacement);
        erase(Root);
      }
    }
  }
}

} // namespace example
