/* Times RADV's calls of the algebraic passes, which the linker sends here with --wrap. */
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

struct nir_shader;
static long long nanoseconds, calls;

static bool
timed(bool (*pass)(struct nir_shader *), struct nir_shader *shader)
{
   struct timespec start, end;
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
   bool progress = pass(shader);
   clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
   nanoseconds += (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec;
   calls++;
   return progress;
}

#define WRAP(pass)                               \
   bool __real_##pass(struct nir_shader *);      \
   bool __wrap_##pass(struct nir_shader *);      \
   bool __wrap_##pass(struct nir_shader *shader) \
   {                                             \
      return timed(__real_##pass, shader);       \
   }

WRAP(nir_opt_algebraic)
WRAP(nir_opt_algebraic_late)

__attribute__((destructor)) static void
report(void)
{
   fprintf(stderr, "algebraic: %lld ns in %lld calls\n", nanoseconds, calls);
}
