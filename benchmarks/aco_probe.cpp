// Stands between RADV and ACO's optimiser (the linker's --wrap puts it there), so that one driver
// can run either optimiser and report on each call.
//
// BENCH_OPTIMISER is a string of `a` (ACO's) and `r` (with our rules), used in turn, so that both
// are timed in one process under the same load. With BENCH_VALIDATE, invalid IR is fatal.
// BENCH_PRINT prints each result, to find what one optimiser does and the other does not.

#include "aco_ir.h"

#include <time.h>

namespace aco {
void optimize_with_rules(Program* program);
}

namespace {

int64_t now() {
   timespec time;
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
   return time.tv_sec * 1000000000ll + time.tv_nsec;
}

struct Counts {
   unsigned all = 0, valu = 0;

   explicit Counts(const aco::Program* program) {
      for (const aco::Block& block : program->blocks) {
         for (const auto& instr : block.instructions) {
            all++;
            valu += instr->isVALU() && !instr->isVINTERP_INREG();
         }
      }
   }
};

} // namespace

extern "C" void __real__ZN3aco8optimizeEPNS_7ProgramE(aco::Program* program);

extern "C" void __wrap__ZN3aco8optimizeEPNS_7ProgramE(aco::Program* program) {
   static const char* turns = getenv("BENCH_OPTIMISER");
   static const bool validate = getenv("BENCH_VALIDATE");
   static unsigned calls;
   char turn = turns[calls++ % strlen(turns)];

   Counts before(program);
   int64_t start = now();
   if (turn == 'r')
      aco::optimize_with_rules(program);
   else
      __real__ZN3aco8optimizeEPNS_7ProgramE(program);
   int64_t time = now() - start;

   if (validate && !aco::validate_ir(program))
      abort();
   if (getenv("BENCH_PRINT"))
      aco::aco_print_program(program, stderr);
   Counts after(program);
   fprintf(stderr, "optimised %c %" PRId64 " %u %u %u %u\n", turn, time, before.all, before.valu,
           after.all, after.valu);
}
