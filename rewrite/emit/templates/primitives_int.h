/* The integer primitives of guards. A value of n bits is kept zero-extended in a uint64_t. */

#if defined(__GNUC__)
#define RW_HELPER static inline __attribute__((unused))
#else
#define RW_HELPER static inline
#endif

RW_HELPER uint64_t
rw_mask(uint64_t a, unsigned n)
{
   return a & (~UINT64_C(0) >> (64 - n));
}

RW_HELPER uint64_t
rw_sign(uint64_t a, unsigned n)
{
   return a >> (n - 1) & 1;
}

/* Sign-extends to 64 bits. */
RW_HELPER uint64_t
rw_extend(uint64_t a, unsigned n)
{
   return rw_sign(a, n) ? a | ~rw_mask(~UINT64_C(0), n) : a;
}

RW_HELPER uint64_t
rw_negate_if(uint64_t negate, uint64_t a, unsigned n)
{
   return negate ? rw_mask(0 - a, n) : a;
}

RW_HELPER uint64_t
rw_magnitude(uint64_t a, unsigned n)
{
   return rw_negate_if(rw_sign(a, n), a, n);
}

RW_HELPER uint64_t
rw_umul_high(uint64_t a, uint64_t b, unsigned n)
{
   if (n < 64)
      return a * b >> n;
   uint64_t a0 = a & 0xffffffff, a1 = a >> 32, b0 = b & 0xffffffff, b1 = b >> 32;
   uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
   return a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & 0xffffffff)) >> 32);
}

RW_HELPER uint64_t
rw_imul_high(uint64_t a, uint64_t b, unsigned n)
{
   return rw_mask(rw_umul_high(a, b, n) - rw_sign(a, n) * b - rw_sign(b, n) * a, n);
}

RW_HELPER uint64_t
rw_udiv(uint64_t a, uint64_t b)
{
   return b ? a / b : 0;
}

RW_HELPER uint64_t
rw_umod(uint64_t a, uint64_t b)
{
   return b ? a % b : 0;
}

RW_HELPER uint64_t
rw_idiv(uint64_t a, uint64_t b, unsigned n)
{
   uint64_t quotient = rw_udiv(rw_magnitude(a, n), rw_magnitude(b, n));
   if (rw_sign(a ^ b, n))
      return rw_mask(0 - quotient, n);
   return rw_sign(quotient, n) ? 0 : quotient;
}

RW_HELPER uint64_t
rw_irem(uint64_t a, uint64_t b, unsigned n)
{
   return rw_negate_if(rw_sign(a, n), rw_umod(rw_magnitude(a, n), rw_magnitude(b, n)), n);
}

RW_HELPER uint64_t
rw_ishr(uint64_t a, uint64_t count, unsigned n)
{
   return rw_sign(a, n) ? rw_mask(~(rw_mask(~a, n) >> count % n), n) : a >> count % n;
}

RW_HELPER uint64_t
rw_ieq(uint64_t a, uint64_t b)
{
   return a == b;
}

RW_HELPER uint64_t
rw_ult(uint64_t a, uint64_t b)
{
   return a < b;
}

RW_HELPER uint64_t
rw_ilt(uint64_t a, uint64_t b, unsigned n)
{
   return rw_sign(a ^ b, n) ? rw_sign(a, n) : a < b;
}

RW_HELPER uint64_t
rw_bit_count(uint64_t a)
{
   a -= a >> 1 & UINT64_C(0x5555555555555555);
   a = (a & UINT64_C(0x3333333333333333)) + (a >> 2 & UINT64_C(0x3333333333333333));
   return ((a + (a >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101) >> 56;
}

RW_HELPER uint64_t
rw_ufind_msb(uint64_t a)
{
   for (unsigned shift = 1; shift < 64; shift *= 2)
      a |= a >> shift;
   return rw_mask(rw_bit_count(a) - 1, 32);
}

RW_HELPER uint64_t
rw_find_lsb(uint64_t a)
{
   return a ? rw_bit_count(~a & (a - 1)) : 0xffffffff;
}

RW_HELPER uint64_t
rw_bitfield_reverse(uint64_t a, unsigned n)
{
   uint64_t result = 0;
   for (unsigned i = 0; i < n; i++)
      result = result << 1 | (a >> i & 1);
   return result;
}
