// The rules of examples/llvm/rules.rw, written as InstCombine would have them: one function for
// each root opcode, one test for a constant operand, and constants expected on the right.
#include "matchers.h"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;
using example::Firing;

namespace {
using BO = BinaryOperator;

// The generated matcher keeps to the layer's types. To fire alike this must too, but it asks only
// once a rule has matched.
inline bool inLayer(Value *V) {
  Type *T = V->getType()->getScalarType();
  if (!T->isIntegerTy())
    return T->isHalfTy() || T->isFloatTy() || T->isDoubleTy();
  unsigned Bits = T->getIntegerBitWidth();
  return Bits <= 64 && 0x8000000080008081 >> (Bits - 1) & 1; // 64, 32, 16, 8 and 1
}

template <class Number> Constant *like(Value *V, const Number &N) {
  return ConstantInt::get(V->getType(), N);
}
Constant *zero(Value *V) { return Constant::getNullValue(V->getType()); }
Value *icmp(CmpInst::Predicate P, Value *A, Value *B) { return new ICmpInst(P, A, B); }
// As `<<` and `>>` take it in a rule. Where that differs, the matched shift is poison.
unsigned count(const APInt *K) { return *K->getRawData() & (K->getBitWidth() - 1); }
const DataLayout &layout(Instruction &I) { return I.getModule()->getDataLayout(); }

Firing visitAdd(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A, *B;
  const APInt *C, *D;
  if (match(Op1, m_APInt(D))) {
    if (D->isZero())
      return {"add_zero", Op0};
    if (match(Op0, m_Add(m_Value(A), m_APInt(C)))) {
      bool Wraps;
      Constant *Sum = like(A, C->sadd_ov(*D, Wraps));
      if (!Wraps && I.hasNoSignedWrap() && cast<Instruction>(Op0)->hasNoSignedWrap())
        return {"add_add_nsw", BO::CreateNSWAdd(A, Sum)};
      return {"add_add", BO::CreateAdd(A, Sum)};
    }
    if (match(Op0, m_Sub(m_APInt(C), m_Value(A))))
      return {"add_sub_const", BO::CreateSub(like(A, *C + *D), A)};
    if (match(Op0, m_Not(m_Value(A))))
      return {"add_not", BO::CreateSub(like(A, *D - 1), A)};
  }
  if (Op0 == Op1 && !I.getType()->isIntOrIntVectorTy(1))
    return {"add_self", BO::CreateShl(Op0, like(Op0, 1))};
  if (match(Op1, m_Neg(m_Value(B))))
    return {"add_neg", BO::CreateSub(Op0, B)};
  if (match(Op0, m_Neg(m_Value(B))))
    return {"add_neg", BO::CreateSub(Op1, B)};
  if (match(Op0, m_Sub(m_Value(A), m_Specific(Op1))) ||
      match(Op1, m_Sub(m_Value(A), m_Specific(Op0))))
    return {"add_sub", A};
  return {};
}

Firing visitSub(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A, *B;
  const APInt *C, *D;
  if (match(Op1, m_APInt(C))) {
    if (C->isZero())
      return {"sub_zero", Op0};
    if (I.hasNoSignedWrap() && !C->isSignMask())
      return {"sub_const_nsw", BO::CreateNSWAdd(Op0, like(Op0, -*C))};
    return {"sub_const", BO::CreateAdd(Op0, like(Op0, -*C))};
  }
  if (Op0 == Op1)
    return {"sub_self", zero(&I)};
  if (match(Op0, m_APInt(C))) {
    if (C->isAllOnes())
      return {"sub_from_ones", BO::CreateNot(Op1)};
    if (match(Op1, m_Add(m_Value(A), m_APInt(D))))
      return {"sub_add_const", BO::CreateSub(like(A, *C - *D), A)};
    if (C->isZero()) {
      if (match(Op1, m_Sub(m_Value(A), m_Value(B))))
        return {"neg_sub", BO::CreateSub(B, A)};
      if (match(Op1, m_ZExt(m_Value(A))) && A->getType()->isIntOrIntVectorTy(1))
        return {"neg_bool", new SExtInst(A, I.getType())};
    }
  }
  if (match(Op1, m_Neg(m_Value(B))))
    return {"sub_neg", BO::CreateAdd(Op0, B)};
  if (match(Op0, m_c_Add(m_Value(A), m_Specific(Op1))))
    return {"sub_add", A};
  if (match(Op1, m_Sub(m_Specific(Op0), m_Value(B))))
    return {"sub_sub", B};
  return {};
}

Firing visitMul(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A, *B;
  const APInt *C, *D;
  if (match(Op1, m_APInt(D))) {
    if (D->isZero())
      return {"mul_zero", Op1};
    if (D->isOne())
      return {"mul_one", Op0};
    if (D->isAllOnes())
      return {"mul_minus_one", BO::CreateNeg(Op0)};
    if (match(Op0, m_Mul(m_Value(A), m_APInt(C))))
      return {"mul_mul", BO::CreateMul(A, like(A, *C * *D))};
    if (!D->isPowerOf2())
      return {};
    Constant *Log = like(Op0, D->logBase2());
    if (I.hasNoSignedWrap() && !D->isNegative())
      return {"mul_pow2_nsw", BO::CreateNSWShl(Op0, Log)};
    if (I.hasNoUnsignedWrap())
      return {"mul_pow2_nuw", BO::CreateNUWShl(Op0, Log)};
    return {"mul_pow2", BO::CreateShl(Op0, Log)};
  }
  if (match(Op0, m_Neg(m_Value(A))) && match(Op1, m_Neg(m_Value(B))))
    return {"mul_neg_neg", BO::CreateMul(A, B)};
  return {};
}

Firing visitDivision(BO &I) {
  Value *A = I.getOperand(0);
  const APInt *C;
  if (!match(I.getOperand(1), m_Power2(C)))
    return {};
  switch (I.getOpcode()) {
  case Instruction::UDiv:
    if (I.isExact())
      return {"udiv_exact", BO::CreateExactLShr(A, like(A, C->logBase2()))};
    return {"udiv_pow2", BO::CreateLShr(A, like(A, C->logBase2()))};
  case Instruction::URem:
    return {"urem_pow2", BO::CreateAnd(A, like(A, *C - 1))};
  case Instruction::SDiv:
    if (I.isExact() && !C->isNegative())
      return {"sdiv_exact", BO::CreateExactAShr(A, like(A, C->logBase2()))};
    if (isKnownNonNegative(A, layout(I)))
      return {"sdiv_pow2", BO::CreateLShr(A, like(A, C->logBase2()))};
    return {};
  default:
    if (isKnownNonNegative(A, layout(I)))
      return {"srem_pow2", BO::CreateAnd(A, like(A, *C - 1))};
    return {};
  }
}

// Two tests against zero that nothing else reads, as one.
Value *joinZeroTests(Value *Op0, Value *Op1, CmpInst::Predicate Wanted) {
  Value *A, *B;
  CmpInst::Predicate P, Q;
  if (match(Op0, m_OneUse(m_ICmp(P, m_Value(A), m_ZeroInt()))) && P == Wanted &&
      match(Op1, m_OneUse(m_ICmp(Q, m_Value(B), m_ZeroInt()))) && Q == Wanted &&
      A->getType() == B->getType() && inLayer(A))
    return icmp(P, BO::CreateOr(A, B), zero(A));
  return nullptr;
}

Firing visitAnd(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A, *B;
  const APInt *C, *D;
  if (match(Op1, m_APInt(D))) {
    unsigned Bits = D->getBitWidth();
    if (D->isZero())
      return {"and_zero", Op1};
    if (D->isAllOnes())
      return {"and_ones", Op0};
    if (match(Op0, m_And(m_Value(A), m_APInt(C))))
      return {"and_and", BO::CreateAnd(A, like(A, *C & *D))};
    if (match(Op0, m_Or(m_Value(A), m_APInt(C))) && !C->intersects(*D))
      return {"and_or", BO::CreateAnd(A, Op1)};
    if (match(Op0, m_LShr(m_Value(), m_APInt(C))) && D->countTrailingOnes() >= Bits - count(C))
      return {"and_lshr", Op0};
    if (match(Op0, m_Shl(m_Value(), m_APInt(C))) && D->countLeadingOnes() >= Bits - count(C))
      return {"and_shl", Op0};
    if (match(Op0, m_AShr(m_Value(A), m_APInt(C))) && count(C) <= D->countLeadingZeros())
      return {"and_ashr", BO::CreateAnd(BO::CreateLShr(A, cast<User>(Op0)->getOperand(1)), Op1)};
    if (match(Op0, m_ZExt(m_Value(A))) &&
        D->countTrailingOnes() >= A->getType()->getScalarSizeInBits() && inLayer(A))
      return {"and_zext", Op0};
  }
  if (Op0 == Op1)
    return {"and_self", Op0};
  if (match(Op1, m_c_Or(m_Specific(Op0), m_Value())))
    return {"and_absorb", Op0};
  if (match(Op0, m_c_Or(m_Specific(Op1), m_Value())))
    return {"and_absorb", Op1};
  if (match(Op0, m_OneUse(m_Not(m_Value(A)))) && match(Op1, m_OneUse(m_Not(m_Value(B)))))
    return {"and_not_not", BO::CreateNot(BO::CreateOr(A, B))};
  if (Value *Joined = joinZeroTests(Op0, Op1, CmpInst::ICMP_EQ))
    return {"and_both_zero", Joined};
  return {};
}

Firing visitOr(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A;
  const APInt *C, *D;
  if (match(Op1, m_APInt(D))) {
    if (D->isZero())
      return {"or_zero", Op0};
    if (D->isAllOnes())
      return {"or_ones", Op1};
    if (match(Op0, m_Or(m_Value(A), m_APInt(C))))
      return {"or_or", BO::CreateOr(A, like(A, *C | *D))};
  }
  if (Op0 == Op1)
    return {"or_self", Op0};
  if (match(Op1, m_c_And(m_Specific(Op0), m_Value())))
    return {"or_absorb", Op0};
  if (match(Op0, m_c_And(m_Specific(Op1), m_Value())))
    return {"or_absorb", Op1};
  if (match(Op0, m_And(m_Value(A), m_APInt(C))) && match(Op1, m_And(m_Specific(A), m_APInt(D))))
    return {"or_masks", BO::CreateAnd(A, like(A, *C | *D))};
  if (Value *Joined = joinZeroTests(Op0, Op1, CmpInst::ICMP_NE))
    return {"or_any_set", Joined};
  return {};
}

Firing visitXor(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A, *B;
  const APInt *C, *D;
  CmpInst::Predicate P;
  if (match(Op1, m_APInt(D))) {
    if (D->isZero())
      return {"xor_zero", Op0};
    if (match(Op0, m_Xor(m_Value(A), m_APInt(C))))
      return {"xor_xor", BO::CreateXor(A, like(A, *C ^ *D))};
    if (match(Op0, m_OneUse(m_Cmp(P, m_Value(A), m_Value(B)))) && inLayer(A)) {
      if (isa<ICmpInst>(Op0))
        return {"not_icmp", icmp(CmpInst::getInversePredicate(P), A, B)};
      return {"not_fcmp", new FCmpInst(CmpInst::getInversePredicate(P), A, B)};
    }
    return {};
  }
  if (Op0 == Op1)
    return {"xor_self", zero(&I)};
  if (match(Op0, m_c_Xor(m_Value(A), m_Specific(Op1))) ||
      match(Op1, m_c_Xor(m_Value(A), m_Specific(Op0))))
    return {"xor_cancel", A};
  return {};
}

bool addUpToAShift(const APInt &J, const APInt &K) {
  return J.ult(J.getBitWidth()) && K.ult(J.getBitWidth() - J.getZExtValue());
}

Firing visitShl(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A;
  const APInt *J, *K;
  if (!match(Op1, m_APInt(K)))
    return {};
  unsigned Bits = K->getBitWidth();
  if (K->isZero())
    return {"shl_zero", Op0};
  if (match(Op0, m_Shl(m_Value(A), m_APInt(J))) && K->ult(Bits - *J))
    return {"shl_shl", BO::CreateShl(A, like(A, *J + *K))};
  if (match(Op0, m_LShr(m_Value(A), m_Specific(Op1))))
    return {"shl_lshr", BO::CreateAnd(A, like(A, APInt::getAllOnes(Bits).shl(count(K))))};
  return {};
}

Firing visitLShr(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A;
  const APInt *J, *K;
  if (!match(Op1, m_APInt(K)))
    return {};
  unsigned Bits = K->getBitWidth();
  if (K->isZero())
    return {"lshr_zero", Op0};
  if (match(Op0, m_LShr(m_Value(A), m_APInt(J))) && addUpToAShift(*J, *K))
    return {"lshr_lshr", BO::CreateLShr(A, like(A, *J + *K))};
  if (match(Op0, m_Shl(m_Value(A), m_Specific(Op1))))
    return {"lshr_shl", BO::CreateAnd(A, like(A, APInt::getAllOnes(Bits).lshr(count(K))))};
  if (*K == Bits - 1 && match(Op0, m_AShr(m_Value(A), m_Value())))
    return {"lshr_sign", BO::CreateLShr(A, Op1)};
  return {};
}

Firing visitAShr(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A;
  const APInt *J, *K;
  if (match(Op1, m_APInt(K))) {
    if (K->isZero())
      return {"ashr_zero", Op0};
    if (match(Op0, m_AShr(m_Value(A), m_APInt(J))) && addUpToAShift(*J, *K))
      return {"ashr_ashr", BO::CreateAShr(A, like(A, *J + *K))};
  }
  if (match(Op0, m_NSWShl(m_Value(A), m_Specific(Op1))))
    return {"ashr_shl_nsw", A};
  if (match(Op0, m_ZExt(m_Value(A))) && inLayer(A))
    return {"ashr_zext", BO::CreateLShr(Op0, Op1)};
  return {};
}

Firing visitZExt(Instruction &I) {
  Value *Op0 = I.getOperand(0), *A;
  if (match(Op0, m_ZExt(m_Value(A))) && inLayer(A))
    return {"zext_zext", new ZExtInst(A, I.getType())};
  if (match(Op0, m_Trunc(m_Value(A))) && A->getType() == I.getType()) {
    APInt Mask = APInt::getLowBitsSet(A->getType()->getScalarSizeInBits(),
                                      Op0->getType()->getScalarSizeInBits());
    return {"zext_trunc", BO::CreateAnd(A, like(A, Mask))};
  }
  return {};
}

Firing visitSExt(Instruction &I) {
  Value *Op0 = I.getOperand(0), *A;
  if (match(Op0, m_SExt(m_Value(A))) && inLayer(A))
    return {"sext_sext", new SExtInst(A, I.getType())};
  if (match(Op0, m_ZExt(m_Value(A))) && inLayer(A))
    return {"sext_zext", new ZExtInst(A, I.getType())};
  return {};
}

Firing visitTrunc(Instruction &I) {
  Value *Op0 = I.getOperand(0), *A;
  const APInt *C;
  if (match(Op0, m_Trunc(m_Value(A))) && inLayer(A))
    return {"trunc_trunc", new TruncInst(A, I.getType())};
  if (match(Op0, m_ZExt(m_Value(A))) && A->getType() == I.getType())
    return {"trunc_zext", A};
  if (match(Op0, m_SExt(m_Value(A))) && A->getType() == I.getType())
    return {"trunc_sext", A};
  if (match(Op0, m_And(m_Value(A), m_APInt(C))) &&
      C->countTrailingOnes() >= I.getType()->getScalarSizeInBits())
    return {"trunc_and", new TruncInst(A, I.getType())};
  return {};
}

Firing visitICmpWithConstant(ICmpInst &I, const APInt &D) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A, *B;
  const APInt *C;
  CmpInst::Predicate P = I.getPredicate();
  switch (P) {
  case CmpInst::ICMP_ULT:
    if (D.isZero())
      return {"ult_zero", zero(&I)};
    return D.isOne() ? Firing{"ult_one", icmp(CmpInst::ICMP_EQ, Op0, zero(Op0))} : Firing{};
  case CmpInst::ICMP_UGT:
    return D.isZero() ? Firing{"ugt_zero", icmp(CmpInst::ICMP_NE, Op0, Op1)} : Firing{};
  case CmpInst::ICMP_ULE:
    if (D.isMaxValue())
      return {};
    return {"ule_const", icmp(CmpInst::ICMP_ULT, Op0, like(Op0, D + 1))};
  case CmpInst::ICMP_UGE:
    if (D.isZero())
      return {};
    return {"uge_const", icmp(CmpInst::ICMP_UGT, Op0, like(Op0, D - 1))};
  case CmpInst::ICMP_SLE:
    if (D.isMaxSignedValue())
      return {};
    return {"sle_const", icmp(CmpInst::ICMP_SLT, Op0, like(Op0, D + 1))};
  case CmpInst::ICMP_SGE:
    if (D.isMinSignedValue())
      return {};
    return {"sge_const", icmp(CmpInst::ICMP_SGT, Op0, like(Op0, D - 1))};
  case CmpInst::ICMP_EQ:
  case CmpInst::ICMP_NE:
    break;
  default:
    return {};
  }
  if (D.getBitWidth() == 1 && D.isZero())
    return P == CmpInst::ICMP_NE ? Firing{"ne_false", Op0} : Firing{"eq_false", BO::CreateNot(Op0)};
  if (match(Op0, m_ZExt(m_Value(A)))) {
    unsigned Bits = A->getType()->getScalarSizeInBits();
    if (D.isIntN(Bits) && inLayer(A))
      return {"eq_zext", icmp(P, A, like(A, D.trunc(Bits)))};
  }
  if (match(Op0, m_Add(m_Value(A), m_APInt(C))))
    return {"eq_add", icmp(P, A, like(A, D - *C))};
  if (D.isZero() && match(Op0, m_Xor(m_Value(A), m_Value(B))))
    return {"eq_xor", icmp(P, A, B)};
  if (D.isZero() && match(Op0, m_Sub(m_Value(A), m_Value(B))))
    return {"eq_sub", icmp(P, A, B)};
  return {};
}

Firing visitICmp(ICmpInst &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A, *B;
  const APInt *C;
  if (match(Op1, m_APInt(C)))
    return visitICmpWithConstant(I, *C);
  if (match(Op0, m_APInt(C)))
    return {"icmp_swap", icmp(I.getSwappedPredicate(), Op1, Op0)};
  if (Op0 == Op1)
    return {"icmp_self", like(&I, I.isTrueWhenEqual())};
  if (I.isEquality() && match(Op0, m_ZExt(m_Value(A))) && match(Op1, m_ZExt(m_Value(B))) &&
      A->getType() == B->getType() && inLayer(A))
    return {"eq_zext_zext", icmp(I.getPredicate(), A, B)};
  if (match(Op0, m_SExt(m_Value(A))) && match(Op1, m_SExt(m_Value(B))) &&
      A->getType() == B->getType() && inLayer(A))
    return {"icmp_sext", icmp(I.getPredicate(), A, B)};
  return {};
}

Firing visitSelect(SelectInst &I) {
  Value *Cond = I.getCondition(), *T = I.getTrueValue(), *F = I.getFalseValue(), *A;
  Type *Ty = I.getType();
  const APInt *C;
  CmpInst::Predicate P;
  if (!Ty->isIntOrIntVectorTy() || Ty->isVectorTy() != Cond->getType()->isVectorTy())
    return {};
  if (match(Cond, m_APInt(C)))
    return C->isOne() ? Firing{"select_true", T} : Firing{"select_false", F};
  if (T == F)
    return {"select_same", T};
  if (match(Cond, m_Not(m_Value(A))))
    return {"select_not", SelectInst::Create(A, F, T)};
  bool IsBool = Ty == Cond->getType(), ElseZero = match(F, m_ZeroInt());
  if (ElseZero && match(T, m_APInt(C))) {
    if (C->isOne())
      return IsBool ? Firing{"select_bool", Cond} : Firing{"select_zext", new ZExtInst(Cond, Ty)};
    if (C->isAllOnes())
      return {"select_sext", new SExtInst(Cond, Ty)};
  }
  if (match(Cond, m_ICmp(P, m_Specific(T), m_Specific(F))) && P == CmpInst::ICMP_EQ)
    return {"select_eq", F};
  if (match(T, m_Select(m_Specific(Cond), m_Value(A), m_Value())))
    return {"select_nested", SelectInst::Create(Cond, A, F)};
  if (IsBool && ElseZero && isGuaranteedNotToBeUndefOrPoison(T))
    return {"select_and", BO::CreateAnd(Cond, T)};
  if (IsBool && match(T, m_One()) && isGuaranteedNotToBeUndefOrPoison(F))
    return {"select_or", BO::CreateOr(Cond, F)};
  return {};
}

Firing visitFreeze(Instruction &I) {
  if (I.getType()->isIntOrIntVectorTy() && isGuaranteedNotToBeUndefOrPoison(I.getOperand(0)))
    return {"freeze_known", I.getOperand(0)};
  return {};
}

// m_FNeg would take `fsub -0.0, a` too, which the rules do not.
bool isFNeg(Value *V, Value *&A) {
  auto *Neg = dyn_cast<UnaryOperator>(V);
  return Neg && (A = Neg->getOperand(0));
}

Firing visitFNeg(Instruction &I) {
  Value *A;
  return isFNeg(I.getOperand(0), A) ? Firing{"fneg_fneg", A} : Firing{};
}

Firing visitFAdd(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *B;
  const APFloat *C;
  if (match(Op1, m_APFloat(C))) {
    if (C->isNegZero())
      return {"fadd_zero", Op0};
    if (C->isPosZero() && I.hasNoSignedZeros())
      return {"fadd_zero_nsz", Op0};
  }
  if (isFNeg(Op1, B))
    return {"fadd_fneg", BO::CreateFSub(Op0, B)};
  if (isFNeg(Op0, B))
    return {"fadd_fneg", BO::CreateFSub(Op1, B)};
  return {};
}

Firing visitFSub(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *B;
  if (match(Op1, m_PosZeroFP()))
    return {"fsub_zero", Op0};
  if (isFNeg(Op1, B))
    return {"fsub_fneg", BO::CreateFAdd(Op0, B)};
  if (Op0 == Op1 && I.hasNoNaNs())
    return {"fsub_self", zero(&I)};
  return {};
}

Firing visitFMul(BO &I) {
  Value *Op0 = I.getOperand(0), *Op1 = I.getOperand(1), *A, *B;
  if (match(Op1, m_FPOne()))
    return {"fmul_one", Op0};
  if (match(Op1, m_SpecificFP(-1.0)))
    return {"fmul_minus", UnaryOperator::CreateFNeg(Op0)};
  if (isFNeg(Op0, A) && isFNeg(Op1, B))
    return {"fmul_fnegs", BO::CreateFMul(A, B)};
  return {};
}

Firing visitFDiv(BO &I) {
  if (match(I.getOperand(1), m_SpecificFP(2.0)))
    return {"fdiv_two", BO::CreateFMul(I.getOperand(0), ConstantFP::get(I.getType(), 0.5))};
  return {};
}

Firing visitFPTrunc(Instruction &I) {
  Value *A;
  if (match(I.getOperand(0), m_FPExt(m_Value(A))) && A->getType() == I.getType())
    return {"fptrunc_fpext", A};
  return {};
}

Firing visitFCmp(FCmpInst &I) {
  Value *A, *B;
  if (match(I.getOperand(0), m_FPExt(m_Value(A))) && match(I.getOperand(1), m_FPExt(m_Value(B))) &&
      A->getType() == B->getType() && inLayer(A))
    return {"fcmp_fpext", new FCmpInst(I.getPredicate(), A, B)};
  return {};
}

Firing visitSIToFP(Instruction &I) {
  Value *A;
  if (match(I.getOperand(0), m_ZExt(m_Value(A))) && inLayer(A))
    return {"sitofp_zext", new UIToFPInst(A, I.getType())};
  return {};
}

// Out of line, as InstCombine's visitors are, so that the dispatch below saves no registers.
template <auto Visit, class Root> LLVM_ATTRIBUTE_NOINLINE Firing run(Root &I) {
  Firing Found = Visit(I);
  if (!Found.Rule || (inLayer(&I) && inLayer(I.getOperand(0))))
    return Found;
  example::discard(Found.Replacement);
  return {};
}

LLVM_ATTRIBUTE_ALWAYS_INLINE Firing visit(Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::Add: return run<visitAdd>(cast<BO>(I));
  case Instruction::Sub: return run<visitSub>(cast<BO>(I));
  case Instruction::Mul: return run<visitMul>(cast<BO>(I));
  case Instruction::UDiv:
  case Instruction::URem:
  case Instruction::SDiv:
  case Instruction::SRem: return run<visitDivision>(cast<BO>(I));
  case Instruction::And: return run<visitAnd>(cast<BO>(I));
  case Instruction::Or: return run<visitOr>(cast<BO>(I));
  case Instruction::Xor: return run<visitXor>(cast<BO>(I));
  case Instruction::Shl: return run<visitShl>(cast<BO>(I));
  case Instruction::LShr: return run<visitLShr>(cast<BO>(I));
  case Instruction::AShr: return run<visitAShr>(cast<BO>(I));
  case Instruction::ZExt: return run<visitZExt>(I);
  case Instruction::SExt: return run<visitSExt>(I);
  case Instruction::Trunc: return run<visitTrunc>(I);
  case Instruction::ICmp: return run<visitICmp>(cast<ICmpInst>(I));
  case Instruction::Select: return run<visitSelect>(cast<SelectInst>(I));
  case Instruction::Freeze: return run<visitFreeze>(I);
  case Instruction::FNeg: return run<visitFNeg>(I);
  case Instruction::FAdd: return run<visitFAdd>(cast<BO>(I));
  case Instruction::FSub: return run<visitFSub>(cast<BO>(I));
  case Instruction::FMul: return run<visitFMul>(cast<BO>(I));
  case Instruction::FDiv: return run<visitFDiv>(cast<BO>(I));
  case Instruction::FPTrunc: return run<visitFPTrunc>(I);
  case Instruction::FCmp: return run<visitFCmp>(cast<FCmpInst>(I));
  case Instruction::SIToFP: return run<visitSIToFP>(I);
  default: return {};
  }
}
} // namespace

const Matcher ByHand = matcherOf<visit>();
