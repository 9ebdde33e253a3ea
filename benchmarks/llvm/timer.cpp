// timer ROUNDS FILE...: times both matchers on LLVM IR, and prints one line of JSON.
// It fails unless they fire the same rules in the same order and leave the same IR.
//
// A function is timed when it has just been read, as it is in a pipeline of passes. A round goes
// through all the files, so that the branch predictor cannot learn one by heart. The sides take
// turns to go first. Each function counts with its least time over the rounds.
#include "matchers.h"

#include <chrono>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/FunctionComparator.h>

using namespace llvm;

namespace {
struct Side {
  Matcher Rules;
  DenseMap<Function *, int64_t> Matching{}, Sweeping{}; // nanoseconds
};

template <class Work> void keepLeast(int64_t &Least, Work Run) {
  auto Start = std::chrono::steady_clock::now();
  Run();
  int64_t Took = std::chrono::nanoseconds(std::chrono::steady_clock::now() - Start).count();
  Least = Least ? std::min(Least, Took) : Took;
}

// What `sweep` offers to rules, in the form in which it offers it.
std::vector<Instruction *> roots(Function &F) {
  std::vector<Instruction *> All;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block) {
      for (Value *Operand : I.operands())
        __builtin_prefetch(Operand); // An earlier pass would have read it.
      if (!example::foldOrCommute(I))
        All.push_back(&I);
    }
  return All;
}

// The matcher alone: it builds its replacements, and the function stays as it is.
void timeMatching(Function &F, Side &S) {
  std::vector<Instruction *> Roots = roots(F);
  std::vector<Value *> Built(Roots.size());
  keepLeast(S.Matching[&F], [&] { S.Rules.match(Roots, Built.data()); });
  for (Value *V : Built)
    if (V)
      example::discard(V);
}

// The whole pass, on a copy, which it returns.
Function *timeSweeping(Function &F, Side &S, std::vector<const char *> &Fired) {
  ValueToValueMapTy Map;
  Function *Copy = CloneFunction(&F, Map);
  Map.clear();
  keepLeast(S.Sweeping[&F], [&] { S.Rules.sweep(*Copy, Fired); });
  return Copy;
}

[[noreturn]] void fail(const Twine &Message) {
  errs() << Message << "\n";
  exit(1);
}

// Compares the two sides on one function, and counts the firings.
void check(Function &F, Side (&Sides)[2], StringMap<int64_t> &Counts) {
  std::vector<const char *> Fired[2];
  Function *Ours = timeSweeping(F, Sides[0], Fired[0]);
  Function *Theirs = timeSweeping(F, Sides[1], Fired[1]);
  auto Names = [&](int I) {
    return join(std::vector<StringRef>(Fired[I].begin(), Fired[I].end()), " ");
  };
  GlobalNumberState Globals;
  if (verifyFunction(*Ours, &errs()) || Names(0) != Names(1) ||
      FunctionComparator(Ours, Theirs, &Globals).compare()) {
    errs() << "generated: " << Names(0) << "\n" << *Ours;
    errs() << "by hand: " << Names(1) << "\n" << *Theirs;
    fail("the matchers differ on " + F.getName());
  }
  Globals.clear();
  Ours->eraseFromParent();
  Theirs->eraseFromParent();
  for (const char *Rule : Fired[0])
    ++Counts[Rule];
}

int64_t total(const DenseMap<Function *, int64_t> &Times) {
  int64_t Sum = 0;
  for (auto &Each : Times)
    Sum += Each.second;
  return Sum;
}
} // namespace

int main(int Count, char **Arguments) {
  if (Count < 3)
    fail("usage: timer ROUNDS FILE...");
  std::vector<std::unique_ptr<LLVMContext>> Contexts; // Each owns its module.
  std::vector<Function *> Functions;
  for (int I = 2; I < Count; ++I) {
    SMDiagnostic Error;
    Contexts.push_back(std::make_unique<LLVMContext>());
    Module *M = parseIRFile(Arguments[I], Error, *Contexts.back()).release();
    if (!M)
      fail(Twine(Arguments[I]) + ": " + Error.getMessage());
    StripDebugInfo(*M);
    for (Function &F : *M)
      if (!F.isDeclaration())
        Functions.push_back(&F);
  }

  Side Sides[2] = {{Generated}, {ByHand}};
  StringMap<int64_t> Counts;
  int64_t Instructions = 0;
  for (Function *F : Functions) {
    Instructions += roots(*F).size();
    check(*F, Sides, Counts);
  }
  std::vector<const char *> Fired;
  for (int Round = 0; Round < atoi(Arguments[1]); ++Round) {
    Side *Turns[] = {&Sides[Round % 2], &Sides[1 - Round % 2]};
    for (Side *S : Turns)
      for (Function *F : Functions)
        timeMatching(*F, *S);
    for (Side *S : Turns)
      for (Function *F : Functions) {
        Fired.clear();
        timeSweeping(*F, *S, Fired)->eraseFromParent();
      }
  }

  json::Object Firings;
  for (auto &Each : Counts)
    Firings[Each.first()] = Each.second;
  outs() << json::Value(json::Object{
                {"instructions", Instructions},
                {"firings", std::move(Firings)},
                {"matching_ns", {total(Sides[0].Matching), total(Sides[1].Matching)}},
                {"sweeping_ns", {total(Sides[0].Sweeping), total(Sides[1].Sweeping)}}})
         << "\n";
}
