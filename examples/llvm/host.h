// LLVM IR as the generated matcher sees it. What the layer does not describe is Op::none.
#pragma once

#include "peephole.h"
#include "sweep.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Operator.h>

namespace example {
using namespace llvm;
using peephole::Flag;
using peephole::Op;

#define EACH_OPCODE(X)                                                                             \
  X(add, Add) X(sub, Sub) X(mul, Mul) X(udiv, UDiv) X(urem, URem) X(sdiv, SDiv) X(srem, SRem)      \
  X(and_, And) X(or_, Or) X(xor_, Xor) X(shl, Shl) X(lshr, LShr) X(ashr, AShr) X(zext, ZExt)       \
  X(sext, SExt) X(trunc, Trunc) X(icmp, ICmp) X(select, Select) X(freeze, Freeze) X(fadd, FAdd)    \
  X(fsub, FSub) X(fmul, FMul) X(fdiv, FDiv) X(fneg, FNeg) X(fcmp, FCmp) X(fpext, FPExt)            \
  X(fptrunc, FPTrunc) X(sitofp, SIToFP) X(uitofp, UIToFP) X(fptosi, FPToSI) X(fptoui, FPToUI)

constexpr unsigned llvmOpcode(Op O) {
  switch (O) {
#define CASE(Ours, Theirs) case Op::Ours: return Instruction::Theirs;
    EACH_OPCODE(CASE)
#undef CASE
  default: return 0;
  }
}

// The number in every lane of a vector constant. Null if they differ, or one is not a number.
[[gnu::cold, gnu::pure, gnu::noinline]] inline Constant *splat(const Value *V) {
  Constant *Lane = V->getType()->isVectorTy() ? cast<Constant>(V)->getSplatValue() : nullptr;
  return Lane && isa<ConstantInt, ConstantFP>(Lane) ? Lane : nullptr;
}

[[gnu::cold, gnu::pure, gnu::noinline]] inline uint64_t otherConstant(const Value *V) {
  if (!isa<ConstantInt, ConstantFP>(V))
    V = splat(V);
  if (auto *Int = dyn_cast<ConstantInt>(V))
    return *Int->getValue().getRawData();
  return *cast<ConstantFP>(V)->getValueAPF().bitcastToAPInt().getRawData();
}

[[gnu::cold, gnu::pure, gnu::noinline]] inline unsigned otherBits(Type *T) {
  T = T->getScalarType();
  if (T->isIntegerTy())
    return T->getIntegerBitWidth();
  return T->isFloatTy() ? 32 : T->isDoubleTy() ? 64 : T->isHalfTy() ? 16 : 0;
}

// The layer has these on integers, and lane by lane: not one condition for a whole vector.
LLVM_ATTRIBUTE_ALWAYS_INLINE bool fitsLayer(Op O, Value *V) {
  if ((O != Op::select && O != Op::freeze) || V->getType()->isIntegerTy())
    return true;
  return V->getType()->isIntOrIntVectorTy() && cast<User>(V)->getOperand(0)->getType()->isVectorTy();
}

inline bool canWrap(Instruction *I) {
  return isa<OverflowingBinaryOperator>(I) || (LLVM_VERSION_MAJOR >= 19 && isa<TruncInst>(I));
}

// A flag that this LLVM lacks is left off, which is always safe.
LLVM_ATTRIBUTE_ALWAYS_INLINE Value *withFlags(Instruction *I, peephole::Flags Flags) {
  if (Flags.has(Flag::nuw) && canWrap(I))
    I->setHasNoUnsignedWrap();
  if (Flags.has(Flag::nsw) && canWrap(I))
    I->setHasNoSignedWrap();
  if (Flags.has(Flag::exact))
    I->setIsExact();
  if (Flags.has(Flag::nnan) && isa<FPMathOperator>(I))
    I->setHasNoNaNs(true);
  if (Flags.has(Flag::ninf) && isa<FPMathOperator>(I))
    I->setHasNoInfs(true);
  if (Flags.has(Flag::nsz) && isa<FPMathOperator>(I))
    I->setHasNoSignedZeros(true);
#if LLVM_VERSION_MAJOR >= 18
  if (Flags.has(Flag::disjoint))
    cast<PossiblyDisjointInst>(I)->setIsDisjoint(true);
  if (Flags.has(Flag::nneg) && isa<PossiblyNonNegInst>(I))
    I->setNonNeg();
#endif
  return I;
}

constexpr bool readsFloats(Op O) {
  return O == Op::fadd || O == Op::fsub || O == Op::fmul || O == Op::fdiv || O == Op::fneg ||
         O == Op::fpext || O == Op::fptrunc || O == Op::fptosi || O == Op::fptoui;
}

inline void discardAll(ArrayRef<Value *> Values) {
  for (Value *V : SmallPtrSet<Value *, 4>(Values.begin(), Values.end()))
    discard(V);
}

// A rule may read a float's bits as an integer, but an instruction may not. Such a replacement is
// given up: its parts are deleted, and null stands for it from there on.
LLVM_ATTRIBUTE_ALWAYS_INLINE bool accept(ArrayRef<Value *> Operands, bool Floats) {
  for (Value *V : Operands)
    if (LLVM_UNLIKELY(!V || V->getType()->isIntOrIntVectorTy() == Floats))
      return discardAll(Operands), false;
  return true;
}

// Fast-math flags that the layer lacks may be dropped. But an instruction that has one must not be
// reused, since the proof may let it stand in for one that does not.
[[gnu::cold]] inline bool reusesOtherFlags(Value *V, ArrayRef<Value *> Matched) {
  if (!isNew(V) && !is_contained(Matched, V))
    return false;
  auto *F = dyn_cast<FPMathOperator>(V);
  return (F && (F->hasAllowReassoc() || F->hasAllowReciprocal() || F->hasAllowContract() ||
                F->hasApproxFunc())) ||
         any_of(cast<User>(V)->operands(), [&](Value *O) { return reusesOtherFlags(O, Matched); });
}

struct Host {
  using Value = llvm::Value *;
  Instruction &Root;
  Value Replacement = nullptr;

  // Reading

  // undef, poison and constant expressions have IDs of their own, so they are Op::none.
  LLVM_ATTRIBUTE_ALWAYS_INLINE Op opcode(Value V) const {
    switch (V->getValueID()) {
#define CASE(Ours, Theirs)                                                                         \
  case Instruction::InstructionVal + Instruction::Theirs:                                          \
    return fitsLayer(Op::Ours, V) ? Op::Ours : Op::none;
      EACH_OPCODE(CASE)
#undef CASE
    case Constant::ConstantIntVal:
    case Constant::ConstantFPVal: return Op::constant;
    case Constant::ConstantVectorVal:
    case Constant::ConstantDataVectorVal:
    case Constant::ConstantAggregateZeroVal: return splat(V) ? Op::constant : Op::none;
    default: return Op::none;
    }
  }
  // All of the layer's instructions are allocated with their operands, unlike a phi.
  Value operand(Value V, unsigned I) const {
    return VariadicOperandTraits<Instruction>::op_begin(cast<Instruction>(V))[I];
  }
  bool same(Value A, Value B) const { return A == B; }
  bool used_once(Value V) const { return V->hasOneUse(); }

  // No rule is proved at 0 bits, which keeps out pointers, bfloat and the long floats.
  unsigned bits(Value V) const {
    auto *Int = dyn_cast<IntegerType>(V->getType());
    return LLVM_LIKELY(Int) ? Int->getBitWidth() : otherBits(V->getType());
  }

  peephole::Word constant(Value V) const {
    auto *Int = dyn_cast<ConstantInt>(V);
    return LLVM_LIKELY(Int) ? *Int->getValue().getRawData() : otherConstant(V);
  }

  peephole::icond icmp_cc(Value V) const {
    return peephole::icond(cast<ICmpInst>(V)->getPredicate() - CmpInst::ICMP_EQ);
  }
  peephole::fcond fcmp_cc(Value V) const {
    return peephole::fcond(cast<FCmpInst>(V)->getPredicate());
  }

  // Exact both ways, since a guard may ask that a flag be off.
  bool flag(Value V, Flag F) const {
    auto *I = cast<Instruction>(V);
    switch (F) {
    case Flag::nuw: return canWrap(I) && I->hasNoUnsignedWrap();
    case Flag::nsw: return canWrap(I) && I->hasNoSignedWrap();
    case Flag::exact: return I->isExact();
    case Flag::nnan: return isa<FPMathOperator>(I) && I->hasNoNaNs();
    case Flag::ninf: return isa<FPMathOperator>(I) && I->hasNoInfs();
    case Flag::nsz: return isa<FPMathOperator>(I) && I->hasNoSignedZeros();
#if LLVM_VERSION_MAJOR >= 18
    case Flag::disjoint: return cast<PossiblyDisjointInst>(I)->isDisjoint();
    case Flag::nneg: return isa<PossiblyNonNegInst>(I) && I->hasNonNeg();
#endif
#if LLVM_VERSION_MAJOR >= 20
    case Flag::samesign: return cast<ICmpInst>(I)->hasSameSign();
#endif
    default: return false;
    }
  }

  bool fact_non_negative(Value V) const {
    return isKnownNonNegative(V, Root.getModule()->getDataLayout());
  }
  bool is_defined(Value V) const { return isGuaranteedNotToBeUndefOrPoison(V); }
  bool fact_well_defined(Value V) const { return is_defined(V); }

  // Building. New instructions are in no block until the driver places them.

  Type *type(peephole::Type T) const {
    if (!T.is_float && Root.getType()->isIntegerTy() && bits(&Root) == T.bits)
      return Root.getType();
    LLVMContext &C = Root.getContext();
    return Root.getType()->getWithNewType(!T.is_float    ? Type::getIntNTy(C, T.bits)
                                          : T.bits == 16 ? Type::getHalfTy(C)
                                          : T.bits == 32 ? Type::getFloatTy(C)
                                                         : Type::getDoubleTy(C));
  }

  Value literal(Value, peephole::Type T, peephole::Word Bits) const {
    if (!T.is_float && !Root.getType()->isVectorTy())
      return ConstantInt::get(Root.getType()->getContext(), APInt(T.bits, Bits));
    Constant *Int = ConstantInt::get(type({T.bits, T.lanes, false}), Bits);
    return T.is_float ? ConstantExpr::getBitCast(Int, type(T)) : Int;
  }

  LLVM_ATTRIBUTE_ALWAYS_INLINE Value build(Value, Op O, peephole::Type T, peephole::Flags Flags,
                                           ArrayRef<Value> Ops) const {
    if (!accept(Ops, readsFloats(O)))
      return nullptr;
    unsigned Code = llvmOpcode(O);
    Instruction *I;
    if (Instruction::isBinaryOp(Code))
      I = BinaryOperator::Create(Instruction::BinaryOps(Code), Ops[0], Ops[1]);
    else if (Instruction::isCast(Code))
      I = CastInst::Create(Instruction::CastOps(Code), Ops[0], type(T));
    else if (O == Op::select)
      I = SelectInst::Create(Ops[0], Ops[1], Ops[2]);
    else if (O == Op::fneg)
      I = UnaryOperator::CreateFNeg(Ops[0]);
    else
      I = new FreezeInst(Ops[0]);
    return withFlags(I, Flags);
  }
  Value build_icmp(Value, peephole::Type, peephole::Flags Flags, peephole::icond CC, Value A,
                   Value B) const {
    auto Predicate = CmpInst::Predicate(CmpInst::ICMP_EQ + int(CC));
    return accept({A, B}, false) ? withFlags(new ICmpInst(Predicate, A, B), Flags) : nullptr;
  }
  Value build_fcmp(Value, peephole::Type, peephole::Flags Flags, peephole::fcond CC, Value A,
                   Value B) const {
    auto Predicate = CmpInst::Predicate(CC);
    return accept({A, B}, true) ? withFlags(new FCmpInst(Predicate, A, B), Flags) : nullptr;
  }

  LLVM_ATTRIBUTE_ALWAYS_INLINE bool replace(Value, Value With, ArrayRef<Value> Matched) {
    bool Fits = With && With->getType() == Root.getType();
    for (Value Inner : Matched.drop_front())
      Fits = Fits && !(Inner->getRawSubclassOptionalData() && reusesOtherFlags(With, Matched));
    if (Fits)
      Replacement = With;
    else
      discard(With);
    return Replacement;
  }
};

// The generated rules, in the form that `sweep` takes.
LLVM_ATTRIBUTE_ALWAYS_INLINE Firing tryRules(Instruction &Root) {
  Host H{Root};
  const char *Rule = peephole::run_main(H, &Root);
  return {Rule, H.Replacement};
}

} // namespace example
