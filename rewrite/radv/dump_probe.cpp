// Stands between RADV and three of its passes (the linker's --wrap puts it there), and prints the
// shader into the folder that REWRITE_DUMP_TO names. A process compiles one shader.

#include "aco_ir.h"
#include "nir.h"

#include <string>

namespace {

template <typename Print> void write(const char* name, Print print) {
   std::string path = std::string(getenv("REWRITE_DUMP_TO")) + "/" + name;
   FILE* file = fopen(path.c_str(), "w");
   if (file)
      print(file);
   if (!file || ferror(file) || fclose(file)) {
      perror(path.c_str());
      exit(1);
   }
}

void write_nir(const char* name, nir_shader* shader) {
   // Values are numbered in order, in a copy, since later passes may depend on their numbers.
   nir_shader* copy = nir_shader_clone(nullptr, shader);
   nir_foreach_function_impl (impl, copy)
      nir_index_ssa_defs(impl);
   write(name, [&](FILE* file) { nir_print_shader(copy, file); });
   ralloc_free(copy);
}

enum { none, main_pass, late_pass } last_run;

} // namespace

extern "C" {

bool __real_nir_opt_algebraic(nir_shader* shader);
bool __real_nir_opt_algebraic_late(nir_shader* shader);
void __real__ZN3aco8optimizeEPNS_7ProgramE(aco::Program* program);

bool __wrap_nir_opt_algebraic(nir_shader* shader) {
   if (!shader->info.internal) {
      if (last_run == none)
         write_nir("nir", shader);
      last_run = main_pass;
   }
   return __real_nir_opt_algebraic(shader);
}

// The late pass runs in loops. The start of each overwrites that of the one before.
bool __wrap_nir_opt_algebraic_late(nir_shader* shader) {
   if (!shader->info.internal) {
      if (last_run != late_pass)
         write_nir("nir-late", shader);
      last_run = late_pass;
   }
   return __real_nir_opt_algebraic_late(shader);
}

void __wrap__ZN3aco8optimizeEPNS_7ProgramE(aco::Program* program) {
   auto print = [&](FILE* file) { aco::aco_print_program(program, file); };
   write("before", print);
   __real__ZN3aco8optimizeEPNS_7ProgramE(program);
   write("after", print);
}

} // extern "C"
