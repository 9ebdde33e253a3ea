/* Adds our NIR pass to RADV, where Mesa's late pass has nothing left to do. The linker sends RADV's
 * calls here with --wrap.
 *
 * With BENCH_NIR it runs, and invalid NIR is fatal. So are passes that undo each other.
 * With BENCH_PRINT_NIR, what Mesa's pass leaves is printed.
 */
#undef NDEBUG
#include "nir_validate.c" /* The driver is a release build, which has no validator. */

#define MAX_ROUNDS 200

uint32_t nir_debug;

bool nir_opt_extra_late(nir_shader *shader);
bool __real_nir_opt_algebraic_late(nir_shader *shader);
bool __wrap_nir_opt_algebraic_late(nir_shader *shader);

bool
__wrap_nir_opt_algebraic_late(nir_shader *shader)
{
   static unsigned rounds;
   if (__real_nir_opt_algebraic_late(shader))
      return true;
   if (getenv("BENCH_PRINT_NIR"))
      nir_print_shader(shader, stderr);
   if (!getenv("BENCH_NIR") || !nir_opt_extra_late(shader)) {
      rounds = 0;
      return false;
   }
   if (++rounds > MAX_ROUNDS) {
      fprintf(stderr, "our NIR pass and Mesa's passes undo each other\n");
      exit(1);
   }
   nir_validate_shader(shader, "after our pass");
   return true;
}
