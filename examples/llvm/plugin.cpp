// opt -load-pass-plugin=Peephole.so -passes=peephole [-pass-remarks=peephole]
#include "host.h"

#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

using namespace llvm;

namespace {
struct PeepholePass : PassInfoMixin<PeepholePass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    auto &Remarks = Analyses.getResult<OptimizationRemarkEmitterAnalysis>(F);
    example::sweep<example::tryRules>(F, [&](const char *Rule, Instruction &Root) {
      Remarks.emit([&] {
        return OptimizationRemark("peephole", Rule, &Root)
               << Rule << " at %" << Root.getName() << " in @" << F.getName();
      });
    });
    return PreservedAnalyses::allInSet<CFGAnalyses>();
  }
};
} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "peephole", "1", [](PassBuilder &Builder) {
            Builder.registerPipelineParsingCallback(
                [](StringRef Name, FunctionPassManager &Passes, auto) {
                  if (Name == "peephole")
                    Passes.addPass(PeepholePass());
                  return Name == "peephole";
                });
          }};
}
