/* The integer primitives of guards. A value of n bits is kept zero-extended in an rw_word. */

#undef RW_HELPER
#if defined(__GNUC__)
#define RW_HELPER RW_LINKAGE __attribute__((unused))
#else
#define RW_HELPER RW_LINKAGE
#endif

RW_HELPER rw_word
rw_mask(rw_word a, unsigned n)
{
   return n < 8 * sizeof(rw_word) ? a & (((rw_word)1 << n) - 1) : a;
}

RW_HELPER rw_word
rw_sign(rw_word a, unsigned n)
{
   return a >> (n - 1) & 1;
}

/* Sign-extends to the whole word. */
RW_HELPER rw_word
rw_extend(rw_word a, unsigned n)
{
   return rw_sign(a, n) ? a | ~rw_mask(~(rw_word)0, n) : a;
}

RW_HELPER rw_word
rw_negate_if(rw_word negate, rw_word a, unsigned n)
{
   return negate ? rw_mask(0 - a, n) : a;
}

RW_HELPER rw_word
rw_magnitude(rw_word a, unsigned n)
{
   return rw_negate_if(rw_sign(a, n), a, n);
}

RW_HELPER rw_word
rw_umul_high(rw_word a, rw_word b, unsigned n)
{
   const unsigned half = 4 * sizeof(rw_word);
   if (n <= half)
      return a * b >> n;
   rw_word a0 = rw_mask(a, half), a1 = a >> half, b0 = rw_mask(b, half), b1 = b >> half;
   rw_word middle = a1 * b0 + (a0 * b0 >> half);
   rw_word high = a1 * b1 + (middle >> half) + ((a0 * b1 + rw_mask(middle, half)) >> half);
   return n == 2 * half ? high : high << (2 * half - n) | a * b >> n;
}

RW_HELPER rw_word
rw_imul_high(rw_word a, rw_word b, unsigned n)
{
   return rw_mask(rw_umul_high(a, b, n) - rw_sign(a, n) * b - rw_sign(b, n) * a, n);
}

RW_HELPER rw_word
rw_udiv(rw_word a, rw_word b)
{
   return b ? a / b : 0;
}

RW_HELPER rw_word
rw_umod(rw_word a, rw_word b)
{
   return b ? a % b : 0;
}

RW_HELPER rw_word
rw_idiv(rw_word a, rw_word b, unsigned n)
{
   rw_word quotient = rw_udiv(rw_magnitude(a, n), rw_magnitude(b, n));
   if (rw_sign(a ^ b, n))
      return rw_mask(0 - quotient, n);
   return rw_sign(quotient, n) ? 0 : quotient;
}

RW_HELPER rw_word
rw_irem(rw_word a, rw_word b, unsigned n)
{
   return rw_negate_if(rw_sign(a, n), rw_umod(rw_magnitude(a, n), rw_magnitude(b, n)), n);
}

RW_HELPER rw_word
rw_ishr(rw_word a, rw_word count, unsigned n)
{
   return rw_sign(a, n) ? rw_mask(~(rw_mask(~a, n) >> count % n), n) : a >> count % n;
}

RW_HELPER rw_word
rw_ieq(rw_word a, rw_word b)
{
   return a == b;
}

RW_HELPER rw_word
rw_ult(rw_word a, rw_word b)
{
   return a < b;
}

RW_HELPER rw_word
rw_ilt(rw_word a, rw_word b, unsigned n)
{
   return rw_sign(a ^ b, n) ? rw_sign(a, n) : a < b;
}

RW_HELPER rw_word
rw_bit_count(rw_word a)
{
   const rw_word bytes = ~(rw_word)0 / 255; /* a one in each */
   a -= a >> 1 & bytes * 0x55;
   a = (a & bytes * 0x33) + (a >> 2 & bytes * 0x33);
   return ((a + (a >> 4)) & bytes * 0x0f) * bytes >> (8 * sizeof(rw_word) - 8);
}

RW_HELPER rw_word
rw_ufind_msb(rw_word a)
{
   for (unsigned shift = 1; shift < 8 * sizeof(rw_word); shift *= 2)
      a |= a >> shift;
   return rw_mask(rw_bit_count(a) - 1, 32);
}

RW_HELPER rw_word
rw_find_lsb(rw_word a)
{
   return a ? rw_bit_count(~a & (a - 1)) : 0xffffffff;
}

RW_HELPER rw_word
rw_bitfield_reverse(rw_word a, unsigned n)
{
   rw_word result = 0;
   for (unsigned i = 0; i < n; i++)
      result = result << 1 | (a >> i & 1);
   return result;
}

RW_HELPER rw_word rw_iadd(rw_word a, rw_word b, unsigned n) { return rw_mask(a + b, n); }
RW_HELPER rw_word rw_isub(rw_word a, rw_word b, unsigned n) { return rw_mask(a - b, n); }
RW_HELPER rw_word rw_imul(rw_word a, rw_word b, unsigned n) { return rw_mask(a * b, n); }
RW_HELPER rw_word rw_iand(rw_word a, rw_word b) { return a & b; }
RW_HELPER rw_word rw_ior(rw_word a, rw_word b) { return a | b; }
RW_HELPER rw_word rw_ixor(rw_word a, rw_word b) { return a ^ b; }
RW_HELPER rw_word rw_inot(rw_word a, unsigned n) { return rw_mask(~a, n); }
RW_HELPER rw_word rw_ishl(rw_word a, rw_word b, unsigned n) { return rw_mask(a << (unsigned)b % n, n); }
RW_HELPER rw_word rw_ushr(rw_word a, rw_word b, unsigned n) { return a >> (unsigned)b % n; }
RW_HELPER rw_word rw_bcsel(rw_word c, rw_word a, rw_word b) { return c ? a : b; }
RW_HELPER rw_word rw_u2u(rw_word a, unsigned n) { return rw_mask(a, n); }
RW_HELPER rw_word rw_i2i(rw_word a, unsigned m, unsigned n) { return rw_mask(rw_extend(a, m), n); }
RW_HELPER rw_word rw_concat(rw_word a, rw_word b, unsigned m) { return a | b << m; }
