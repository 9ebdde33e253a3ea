// LLVM IR as the generated matcher sees it. What the layer does not describe is Op::none.
#pragma once

#include "coverage.h"
#include "peephole.h"
#include "sweep.h"

#include <array>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Operator.h>

namespace example {
using namespace llvm;
using peephole::Flag;
using peephole::Op;

constexpr std::pair<Op, unsigned> Opcodes[] = {
    {Op::add, Instruction::Add},       {Op::sub, Instruction::Sub},
    {Op::mul, Instruction::Mul},       {Op::udiv, Instruction::UDiv},
    {Op::urem, Instruction::URem},     {Op::sdiv, Instruction::SDiv},
    {Op::srem, Instruction::SRem},     {Op::and_, Instruction::And},
    {Op::or_, Instruction::Or},        {Op::xor_, Instruction::Xor},
    {Op::shl, Instruction::Shl},       {Op::lshr, Instruction::LShr},
    {Op::ashr, Instruction::AShr},     {Op::zext, Instruction::ZExt},
    {Op::sext, Instruction::SExt},     {Op::trunc, Instruction::Trunc},
    {Op::icmp, Instruction::ICmp},     {Op::select, Instruction::Select},
    {Op::freeze, Instruction::Freeze}, {Op::fadd, Instruction::FAdd},
    {Op::fsub, Instruction::FSub},     {Op::fmul, Instruction::FMul},
    {Op::fdiv, Instruction::FDiv},     {Op::fneg, Instruction::FNeg},
    {Op::fcmp, Instruction::FCmp},     {Op::fpext, Instruction::FPExt},
    {Op::fptrunc, Instruction::FPTrunc}, {Op::sitofp, Instruction::SIToFP},
    {Op::uitofp, Instruction::UIToFP}, {Op::fptosi, Instruction::FPToSI},
    {Op::fptoui, Instruction::FPToUI},
};

// By Value::getValueID(). undef, poison and constant expressions have IDs of their own.
constexpr auto OpByID = [] {
  std::array<Op, 256> Table{};
  for (auto [Ours, Theirs] : Opcodes)
    Table[Value::InstructionVal + Theirs] = Ours;
  for (auto ID : {Value::ConstantIntVal, Value::ConstantFPVal, Value::ConstantVectorVal,
                  Value::ConstantDataVectorVal, Value::ConstantAggregateZeroVal})
    Table[ID] = Op::constant;
  return Table;
}();

constexpr auto CodeByOp = [] {
  std::array<uint8_t, 256> Table{};
  for (auto [Ours, Theirs] : Opcodes)
    Table[size_t(Ours)] = Theirs;
  return Table;
}();

// The number in every lane of a vector constant. Null if they differ, or one is not a number.
LLVM_READONLY LLVM_ATTRIBUTE_NOINLINE inline Constant *splat(const Value *V) {
  Constant *Lane = V->getType()->isVectorTy() ? cast<Constant>(V)->getSplatValue() : nullptr;
  return Lane && isa<ConstantInt, ConstantFP>(Lane) ? Lane : nullptr;
}

inline bool canWrap(Instruction *I) {
  return isa<OverflowingBinaryOperator>(I) || (LLVM_VERSION_MAJOR >= 19 && isa<TruncInst>(I));
}

// A flag that this LLVM lacks is left off, which is always safe.
inline Value *withFlags(Instruction *I, peephole::Flags Flags) {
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

// A rule may read a float's bits as an integer, but an instruction may not. Such a replacement is
// given up: its parts are deleted, and null stands for it from there on.
inline bool accept(ArrayRef<Value *> Operands, bool Floats) {
  if (all_of(Operands, [=](Value *V) { return V && V->getType()->isFPOrFPVectorTy() == Floats; }))
    return true;
  for (Value *V : SmallPtrSet<Value *, 4>(Operands.begin(), Operands.end()))
    discard(V);
  return false;
}

struct Host {
  using Value = llvm::Value *;
  Instruction &Root;
  Value Replacement = nullptr;

  // Reading

  Op opcode(Value V) const {
    Op O = OpByID[V->getValueID()];
    if (O == Op::constant)
      return isa<ConstantInt, ConstantFP>(V) || splat(V) ? O : Op::none;
    // The layer has these on integers, and lane by lane: not one condition for a whole vector.
    if (O == Op::select || O == Op::freeze)
      return V->getType()->isIntOrIntVectorTy() &&
                     V->getType()->isVectorTy() == operand(V, 0)->getType()->isVectorTy()
                 ? O
                 : Op::none;
    return O;
  }
  Value operand(Value V, unsigned I) const { return cast<Instruction>(V)->getOperand(I); }
  bool same(Value A, Value B) const { return A == B; }
  bool used_once(Value V) const { return V->hasOneUse(); }

  // No rule is proved at 0 bits, which keeps out pointers, bfloat and the long floats.
  unsigned bits(Value V) const {
    Type *T = V->getType()->getScalarType();
    if (T->isIntegerTy())
      return T->getIntegerBitWidth();
    return T->isFloatTy() ? 32 : T->isDoubleTy() ? 64 : T->isHalfTy() ? 16 : 0;
  }

  peephole::Word constant(Value V) const {
    if (!isa<ConstantInt, ConstantFP>(V))
      V = splat(V);
    if (auto *Int = dyn_cast<ConstantInt>(V))
      return *Int->getValue().getRawData();
    return *cast<ConstantFP>(V)->getValueAPF().bitcastToAPInt().getRawData();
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
  bool fact_well_defined(Value V) const { return isGuaranteedNotToBeUndefOrPoison(V); }

  // Building. New instructions are in no block until the driver places them.

  Type *type(peephole::Type T) const {
    LLVMContext &C = Root.getContext();
    return Root.getType()->getWithNewType(!T.is_float    ? Type::getIntNTy(C, T.bits)
                                          : T.bits == 16 ? Type::getHalfTy(C)
                                          : T.bits == 32 ? Type::getFloatTy(C)
                                                         : Type::getDoubleTy(C));
  }

  Value literal(Value, peephole::Type T, peephole::Word Bits) const {
    Constant *Int = ConstantInt::get(type({T.bits, T.lanes, false}), Bits);
    return T.is_float ? ConstantExpr::getBitCast(Int, type(T)) : Int;
  }

  Value build(Value, Op O, peephole::Type T, peephole::Flags Flags, ArrayRef<Value> Ops) const {
    if (!accept(Ops, readsFloats(O)))
      return nullptr;
    unsigned Code = CodeByOp[size_t(O)];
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

  bool replace(Value, Value With, ArrayRef<Value> Matched) {
    if (With && With->getType() == Root.getType() && Coverage{Matched}.covers(With))
      Replacement = With;
    else
      discard(With);
    return Replacement;
  }
};

// The generated rules, in the form that `sweep` takes.
inline Firing tryRules(Instruction &Root) {
  Host H{Root};
  const char *Rule = peephole::run_main(H, &Root);
  return {Rule, H.Replacement};
}

} // namespace example
