/* Functions for test_c.py, which reads each and also compiles it. Each takes two 64-bit values. */
typedef unsigned long long u64;
typedef long long i64;
#define SAMPLE(name) u64 sample_##name(u64 a, u64 b)

static float f32(u64 a) { union { unsigned u; float f; } pun = {a}; return pun.f; }
static double f64(u64 a) { double d; memcpy(&d, &a, sizeof d); return d; }
static u64 of32(float f) { union { float f; unsigned u; } pun = {f}; return isnan(f) ? 1 : pun.u; }
static u64 of64(double d) { u64 a; memcpy(&a, &d, 8); return isnan(d) ? 1 : a; }

SAMPLE(promotes_bytes) { return (uint8_t)a - (uint8_t)b; }
SAMPLE(promotes_signed_bytes) { return (int8_t)a * (int8_t)b >> 3; }
SAMPLE(words_overflow_an_int) { uint16_t x = a, y = b; int product = x * y; return product; }
SAMPLE(mixed_signs) { return ((int)a < (unsigned)b) + 2 * ((int)a < (i64)(unsigned)b); }
SAMPLE(sum) { return (int)a + (int)b; }
SAMPLE(difference) { return (i64)a - (i64)b; }
SAMPLE(product) { return (i64)a * (int8_t)b; }
SAMPLE(negation) { return -(int)a; }
SAMPLE(quotient) { return (int)a / (int)b; }
SAMPLE(remainder) { return (i64)a % (int8_t)b; }
SAMPLE(unsigned_quotient) { return a / (unsigned)b + ~(uint8_t)a; }
SAMPLE(shift_left) { return (unsigned)a << (int8_t)b; }
SAMPLE(signed_shift_left) { return (int)a << (b & 31); }
SAMPLE(shift_right) { return (int)a >> (i64)b; }
SAMPLE(short_circuits) { return (b && a / b > 3) + 2 * (!b || a % b); }
SAMPLE(booleans) { bool x = a, y = f32(b); x += y; y ^= a & 2; return x + 2 * y; }
SAMPLE(narrow_updates) { uint8_t x = a; x += b; x <<= 1; x /= -3; int8_t y = b; y >>= 2; return x + y; }
SAMPLE(increments) { uint8_t x = a; u64 y = x++; y += 256 * --x; return x--, y + x; }
SAMPLE(conditional_type) { return a & 1 ? (int)b : 1u; }
SAMPLE(sizes) { return sizeof(a + 1.0f) + sizeof((char)a + (char)b) + sizeof(char[3]) + 'a'; }

SAMPLE(float_to_int) { return (int)f32(a); }
SAMPLE(double_to_int) { return (int)f64(a); }
SAMPLE(float_to_byte) { return (int8_t)f32(a); }
SAMPLE(float_to_unsigned) { return (unsigned)f32(a); }
SAMPLE(double_to_long) { return (i64)f64(a); }
SAMPLE(int_to_float) { return of32((int)a) + of32(b) + of64((i64)b); }
SAMPLE(double_constant) { return of32(f32(a) * 0.1) ^ of32(f32(b) * 0.1f) << 32; }
SAMPLE(float_update) { int x = (int8_t)a; x *= 1.5; float y = f32(b); y -= 0.1; return x + of32(y); }
SAMPLE(float_tests) { float x = f32(a), y = f32(b); return (x < y) + 2 * (x >= y) + 4 * (x != y) + 8 * !x; }
SAMPLE(classes) { float x = f32(a); return !isinf(x) + 2 * !isnormal(x) + 4 * !isfinite(x) + 8 * !signbit(x); }
SAMPLE(roundings) { float x = f32(a); return of32(roundf(x)) + 3 * of32(rintf(x)) + 5 * of64(round(f64(b))); }
SAMPLE(copies_a_sign) { return of32(copysignf(f32(a), f32(b))); }
SAMPLE(scales) { return of32(ldexpf(f32(a), (int)b % 400)) + of64(ldexp(f64(a), (int)b)); }
SAMPLE(splits) { int n, m; u64 x = of32(frexpf(f32(a), &n)) + of64(frexp(f64(b), &m)); return x + n + 9999 * m; }
SAMPLE(fuses) { return of32(fmaf(f32(a), f32(b), -1.0f)) + of64(sqrt(f64(a))); }
SAMPLE(counts_bits) { return __builtin_popcountll(a) + 99 * __builtin_clz(b) + 9999 * ffs(a); }

SAMPLE(early_returns) { if (a < 5) return 1; b += 2; if (b & 1) { if (a & 8) return b; b *= 3; } return a ^ b; }
SAMPLE(breaks_and_continues)
{
   u64 sum = 0;
   for (int i = 0; i < 8; i++) {
      if (a >> i & 1)
         continue;
      for (int j = 0;; j++) {
         if (j == 3 || b >> (i + j) & 1)
            break;
         sum += j + 1;
      }
      if (sum == 7)
         return 1000 + i;
      if (sum > 12)
         break;
   }
   return sum;
}
SAMPLE(open_loop) { unsigned x = a, n = 0; for (; x; n++) x >>= 1; do n += 100; while (0); return n; }
SAMPLE(switches)
{
   switch (a & 7) {
   case 0: b++;
   case 1:
   case 2: b *= 3; break;
   default: b = 9;
   case 5: if (b & 1) break; return 77;
   case 6: { return b >> 1; }
   }
   return b;
}
SAMPLE(tables)
{
   static const short table[5] = {3, -1, 4};
   uint8_t bytes[4] = {0};
   bytes[b & 3] = 7;
   return table[a & 7] + bytes[a >> 1 & 3];
}
struct pair { uint8_t low; int high : 5; unsigned rest : 3; struct { short x, y; } inner; };
static struct pair swapped(struct pair p) { return (struct pair){.high = p.low, .inner = {p.inner.y, p.high}}; }
SAMPLE(structs)
{
   struct pair p = {a, b, 2, {.y = a >> 8}}, q = a & 1 ? swapped(p) : p;
   return q.low + 7 * q.high + 99 * q.rest + 999 * q.inner.x + 9999 * q.inner.y;
}
SAMPLE(unions) { union { u64 all; uint16_t part[4]; } u = {a}; if (b & 1) u.part[2] = b; return u.all + u.part[1]; }
static void add_to(unsigned into[2], const unsigned *from) { into[1] += *from; *into ^= from[0]; }
SAMPLE(pointers) { unsigned x[2] = {a, 1}, y[2] = {b, 2}; add_to(a & 2 ? x : y, y + 1); return x[0] + 3 * x[1] + 5 * y[0] + 7 * y[1]; }
SAMPLE(statement_expression) { return ({ __typeof__(a) x = a + 1; x > b ? x : b; }); }
SAMPLE(generic) { return _Generic(a + 1, int: f32, u64: of64)(f32(a)) + _Generic(b, int: 1.0, default: 2); }
static u64 factorial(int n) { return n ? n * factorial(n - 1) : 1; }
SAMPLE(recursion) { return a * factorial(5); }
