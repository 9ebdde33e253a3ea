/* Runs parts of Mesa's src/util on seeded input, and prints a hash of what each computes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/crc32.h"
#include "util/double.h"
#include "util/fast_idiv_by_const.h"
#include "util/float8.h"
#include "util/format/u_format.h"
#include "util/half_float.h"
#include "util/hash_table.h"
#include "util/softfloat.h"
#include "util/u_idalloc.h"
#include "util/vma.h"

#define XXH_INLINE_ALL
#include "util/xxhash.h"

static uint64_t state = 1, hash;

static uint64_t random_bits(void) {
   state ^= state << 13, state ^= state >> 7, state ^= state << 17;
   return state;
}

static void fill(void *data, size_t size) {
   for (size_t i = 0; i < size; i++)
      ((uint8_t *)data)[i] = random_bits();
}

/* Not optimised, so that the pass under test cannot change the measure. */
__attribute__((optnone, noinline)) static void note(const void *data, size_t size) {
   for (size_t i = 0; i < size; i++)
      hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
}
#define NOTE(value) ({ __auto_type noted = (value); note(&noted, sizeof noted); })

static void report(const char *name) {
   printf("%s %016" PRIx64 "\n", name, hash);
   hash = 0;
}

/* Finite, and often near 1 or the ends of the range of a float or a half. */
static double random_double(void) {
   static const int exponents[] = {-1070, -140, -20, -5, 0, 0, 12, 124, 1010};
   double fraction = (int64_t)random_bits() >> random_bits() % 64;
   int exponent;
   fraction = frexp(fraction, &exponent);
   return ldexp(fraction, exponents[random_bits() % ARRAY_SIZE(exponents)] + random_bits() % 8);
}

/* LLVM leaves open which NaN an operation gives. */
static double plain(double x) { return x == x ? x : 0; }

static void floats(void) {
   for (int i = 0; i < 20000; i++) {
      double a = random_double(), b = random_double(), c = random_double();
      NOTE(plain(_mesa_double_add_rtz(a, b)));
      NOTE(plain(_mesa_double_sub_rtz(a, b)));
      NOTE(plain(_mesa_double_mul_rtz(a, b)));
      NOTE(plain(_mesa_double_fma_rtz(a, b, c)));
      NOTE(plain(_mesa_float_fma_rtz(a, b, c)));
      NOTE(_mesa_double_to_f32(a, i & 1));
      NOTE(_mesa_float_to_half_slow(a));
      NOTE(_mesa_float_to_half_rtz_slow(a));
      NOTE(_mesa_float_to_float16_ru(a));
      NOTE(_mesa_double_to_float16_rtne(a));
      NOTE(_mesa_float_to_e4m3fn_sat(a));
      NOTE(_mesa_float_to_e5m2(a));
      NOTE(plain(_mesa_half_to_float_slow(random_bits())));
      NOTE(plain(_mesa_e4m3fn_to_float(i)));
   }
   report("floats");
}

static void integers(void) {
   uint8_t bytes[200];
   for (int i = 0; i < 2000; i++) {
      uint32_t divisor = ((uint32_t)random_bits() >> (i % 30 + 2)) + 2;
      NOTE(util_fast_udiv32(random_bits(), util_compute_fast_udiv_info(divisor, 32, 32)));
      NOTE(util_compute_fast_sdiv_info(i & 1 ? divisor : -(int64_t)divisor, 32).multiplier);
      fill(bytes, sizeof bytes);
      NOTE(util_hash_crc32(bytes, i % sizeof bytes));
      NOTE(XXH32(bytes, i % sizeof bytes, i));
      NOTE(XXH64(bytes, i % sizeof bytes, i));
   }
   report("integers");
}

static void containers(void) {
   struct hash_table_u64 *table = _mesa_hash_table_u64_create(NULL);
   struct util_idalloc ids;
   struct util_vma_heap heap;
   util_idalloc_init(&ids, 8);
   util_vma_heap_init(&heap, 4096, 1 << 30);
   for (uintptr_t i = 1; i < 2000; i++) {
      _mesa_hash_table_u64_insert(table, random_bits() % 999, (void *)i);
      NOTE(_mesa_hash_table_u64_search(table, random_bits() % 999));
      _mesa_hash_table_u64_remove(table, random_bits() % 999);
      unsigned id = i % 5 ? util_idalloc_alloc(&ids) : util_idalloc_alloc_range(&ids, i % 70 + 1);
      uint64_t size = random_bits() % 5000 + 1, at = util_vma_heap_alloc(&heap, size, 1 << i % 9);
      NOTE(id), NOTE(at);
      if (random_bits() % 3 == 0)
         util_idalloc_free(&ids, id), util_vma_heap_free(&heap, at, size);
   }
   report("containers");
}

enum { SIDE = 24, PIXELS = SIDE * SIDE, STRIDE = SIDE * 32 };

/* Packs random pixels, and unpacks them again. */
static void format(enum pipe_format f) {
   const struct util_format_description *about = util_format_description(f);
   const struct util_format_pack_description *pack = util_format_pack_description(f);
   const struct util_format_unpack_description *unpack = util_format_unpack_description_generic(f);
   /* Mesa 26.1's unpacker of LATC2_SNORM writes out of bounds. */
   if (!about || !pack || !unpack || f == PIPE_FORMAT_LATC2_SNORM)
      return;
   static uint8_t packed[SIDE * STRIDE];
   static uint32_t words[PIXELS * 4];
   static float values[PIXELS * 4];
   fill(words, sizeof words);
   for (int i = 0; i < PIXELS * 4; i++)
      values[i] = random_bits() % 1400 / 1000.0f - 0.2f;
   memset(packed, 0, sizeof packed);

#define PACK(how, source, size) \
   if (pack->how) \
      pack->how(packed, STRIDE, (void *)source, SIDE * size, SIDE, SIDE), note(packed, sizeof packed)
   PACK(pack_rgba_8unorm, words, 4);
   PACK(pack_rgba_uint, words, 16);
   PACK(pack_rgba_sint, words, 16);
   PACK(pack_z_32unorm, words, 4);
   PACK(pack_s_8uint, words, 1);
   PACK(pack_rgba_float, values, 16);
   if (unpack->unpack_rgba || unpack->unpack_rgba_rect)
      util_format_unpack_rgba_rect(f, words, SIDE * 16, packed, STRIDE, SIDE, SIDE);
   note(words, sizeof words);
   if (unpack->unpack_rgba_8unorm || unpack->unpack_rgba_8unorm_rect)
      util_format_unpack_rgba_8unorm_rect(f, words, SIDE * 4, packed, STRIDE, SIDE, SIDE);
   note(words, sizeof words);
   report(about->short_name);
}

int main(void) {
   floats();
   integers();
   containers();
   for (int f = 1; f < PIPE_FORMAT_COUNT; f++)
      format(f);
}
