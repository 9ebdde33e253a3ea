/* The plain way to try every input: one loop, with libm in double as the reference.
 * The compiler's command line defines RULE, EXACT, ULPS and ABS. */
#include <math.h>
#include <stdint.h>
#include <string.h>

static float from_bits(uint32_t bits) { float x; memcpy(&x, &bits, 4); return x; }
static uint32_t to_bits(float x) { uint32_t bits; memcpy(&bits, &x, 4); return bits; }

#define fadd(a, b) ((float)(a) + (float)(b))
#define fsub(a, b) ((float)(a) - (float)(b))
#define fmul(a, b) ((float)(a) * (float)(b))
#define fdiv(a, b) ((float)(a) / (float)(b))
#define ffma fmaf
#define fmin(a, b) ((a) < (float)(b) ? (a) : (float)(b))
#define fmax(a, b) ((a) > (float)(b) ? (a) : (float)(b))
#define fabs(a) fabsf(a)
#define ffloor floorf
#define f2i32(a) ((int32_t)(a))
#define ishl(a, b) ((uint32_t)(a) << (b))
#define iadd(a, b) from_bits(to_bits(a) + (b))

/* The worst error, as a multiple of the bound, of the finite floats from `first` to `last`. */
double
worst(uint32_t first, uint32_t last)
{
   double most = 0;
   for (uint64_t bits = first; bits <= last; bits++) {
      float a = from_bits(bits);
      double exact = EXACT(a), ulp = from_bits(to_bits(exact) & 0x7f800000) * 0x1p-23;
      double allowed = ULPS * ulp > ABS ? ULPS * ulp : ABS;
      double error = __builtin_fabs(RULE - exact) / allowed;
      if (error > most)
         most = error;
   }
   return most;
}
