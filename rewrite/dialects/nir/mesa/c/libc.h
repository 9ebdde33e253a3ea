/* Stands in for the system's headers, so that a tree reads the same on every machine.
 * A function without a body is one of `library.py`'s, or else cannot be read.
 */
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intptr_t, intmax_t, ptrdiff_t, ssize_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t, uintptr_t, uintmax_t, size_t;
typedef __builtin_va_list va_list;
typedef struct file FILE;

#define bool _Bool
#define true 1
#define false 0
#define NULL ((void *)0)
#define offsetof __builtin_offsetof
#define static_assert _Static_assert
#define alignas _Alignas
#define alignof _Alignof
#define assert(condition) ((condition) ? (void)0 : __builtin_unreachable())

#define CHAR_BIT 8
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295u
#define INT64_MAX 9223372036854775807l
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615ul
#define SHRT_MAX INT16_MAX
#define SHRT_MIN INT16_MIN
#define USHRT_MAX UINT16_MAX
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define LONG_MAX INT64_MAX
#define LONG_MIN INT64_MIN
#define ULONG_MAX UINT64_MAX
#define LLONG_MAX INT64_MAX
#define LLONG_MIN INT64_MIN
#define ULLONG_MAX UINT64_MAX
#define SIZE_MAX UINT64_MAX
#define INT32_C(n) n
#define UINT32_C(n) n##u
#define INT64_C(n) n##l
#define UINT64_C(n) n##ul

#define FLT_MIN __FLT_MIN__
#define FLT_MAX __FLT_MAX__
#define FLT_EPSILON __FLT_EPSILON__
#define DBL_MIN __DBL_MIN__
#define DBL_MAX __DBL_MAX__
#define DBL_EPSILON __DBL_EPSILON__
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)

void *memset(void *, int, size_t);
void *memcpy(void *, const void *, size_t);
int ffs(int), ffsll(long long);
static int abs(int a) { return a < 0 ? -a : a; }
static long labs(long a) { return a < 0 ? -a : a; }
static long long llabs(long long a) { return a < 0 ? -a : a; }

#define LIBM(T, f, BITS, FRACTION, BIAS)                                                   \
   T fabs##f(T), sqrt##f(T), floor##f(T), ceil##f(T), trunc##f(T), rint##f(T),             \
      nearbyint##f(T), exp2##f(T), log2##f(T), sin##f(T), cos##f(T), pow##f(T, T),         \
      fmin##f(T, T), fmax##f(T, T), fma##f(T, T, T);                                       \
   int __isnan##f(T), __signbit##f(T);                                                     \
   typedef union { T value; BITS bits; } __pun##f;                                         \
   static T __two_to##f(int n)                                                             \
   {                                                                                       \
      __pun##f power = {.bits = (BITS)(n + BIAS) << FRACTION};                             \
      return power.value;                                                                  \
   }                                                                                       \
   static int __isinf##f(T a) { return fabs##f(a) == INFINITY; }                           \
   static int __isfinite##f(T a) { return fabs##f(a) < INFINITY; }                         \
   static int __isnormal##f(T a)                                                           \
   {                                                                                       \
      return __isfinite##f(a) && fabs##f(a) >= __two_to##f(1 - BIAS);                      \
   }                                                                                       \
   static T copysign##f(T a, T b) { return __signbit##f(b) ? -fabs##f(a) : fabs##f(a); }   \
   static long lrint##f(T a) { return rint##f(a); }                                        \
   static long long llrint##f(T a) { return rint##f(a); }                                  \
   static T round##f(T a)                                                                  \
   {                                                                                       \
      T whole = trunc##f(a);                                                               \
      return fabs##f(a - whole) >= 0.5f ? whole + copysign##f(1, a) : whole;               \
   }                                                                                       \
   static int __step##f(int n) { return n > BIAS ? BIAS : n < 1 - BIAS ? 1 - BIAS : n; }   \
   /* The largest step is the last, so that a result above zero is rounded only once. */   \
   static T ldexp##f(T a, int n)                                                           \
   {                                                                                       \
      int last = __step##f(n), middle = __step##f(n - last);                               \
      int first = __step##f(n - last - middle);                                            \
      return a * __two_to##f(first) * __two_to##f(middle) * __two_to##f(last);             \
   }                                                                                       \
   static T frexp##f(T a, int *exponent)                                                   \
   {                                                                                       \
      *exponent = 0;                                                                       \
      if (a == 0 || !__isfinite##f(a))                                                     \
         return a;                                                                         \
      int lift = __isnormal##f(a) ? 0 : FRACTION;                                          \
      __pun##f normal = {a * __two_to##f(lift)};                                           \
      BITS field = (BITS)(2 * BIAS + 1) << FRACTION;                                       \
      *exponent = (int)((normal.bits & field) >> FRACTION) - (BIAS - 1) - lift;            \
      normal.bits = (normal.bits & ~field) | (BITS)(BIAS - 1) << FRACTION;                 \
      return normal.value;                                                                 \
   }
LIBM(float, f, uint32_t, 23, 127)
LIBM(double, , uint64_t, 52, 1023)
#undef LIBM

#define __CLASSIFY(test, a) (sizeof(a) == sizeof(float) ? __##test##f(a) : __##test(a))
#define isnan(a) __CLASSIFY(isnan, a)
#define isinf(a) __CLASSIFY(isinf, a)
#define isfinite(a) __CLASSIFY(isfinite, a)
#define isnormal(a) __CLASSIFY(isnormal, a)
#define signbit(a) __CLASSIFY(signbit, a)
