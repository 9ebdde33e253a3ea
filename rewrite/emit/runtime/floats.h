/* The float primitives of guards, on bit patterns of n bits. They use integer arithmetic, so the
 * result does not depend on the rounding or flushing that an application has set on the host.
 */

enum rw_rounding { RW_RNE, RW_RTZ, RW_RU, RW_RD };

RW_HELPER int
rw_fraction_bits(unsigned n)
{
   return n == 16 ? 10 : n == 32 ? 23 : 52;
}

RW_HELPER int
rw_bias(unsigned n)
{
   return n == 16 ? 15 : n == 32 ? 127 : 1023;
}

RW_HELPER uint64_t
rw_infinity(unsigned n)
{
   return (uint64_t)(2 * rw_bias(n) + 1) << rw_fraction_bits(n);
}

RW_HELPER uint64_t
rw_nan(unsigned n)
{
   return rw_infinity(n) | UINT64_C(1) << (rw_fraction_bits(n) - 1);
}

RW_HELPER uint64_t
rw_signed(uint64_t negative, uint64_t magnitude, unsigned n)
{
   return negative << (n - 1) | magnitude;
}

RW_HELPER uint64_t
rw_ieee_abs(uint64_t a, unsigned n)
{
   return rw_mask(a, n - 1);
}

RW_HELPER uint64_t
rw_ieee_neg(uint64_t a, unsigned n)
{
   return a ^ rw_signed(1, 0, n);
}

RW_HELPER uint64_t
rw_ieee_is_nan(uint64_t a, unsigned n)
{
   return rw_ieee_abs(a, n) > rw_infinity(n);
}

RW_HELPER bool
rw_is_infinite(uint64_t a, unsigned n)
{
   return rw_ieee_abs(a, n) == rw_infinity(n);
}

RW_HELPER bool
rw_is_zero(uint64_t a, unsigned n)
{
   return rw_ieee_abs(a, n) == 0;
}

RW_HELPER uint64_t
rw_ieee_is_negative(uint64_t a, unsigned n)
{
   return rw_sign(a, n) && !rw_ieee_is_nan(a, n);
}

RW_HELPER uint64_t
rw_flush(uint64_t a, unsigned n)
{
   return a & rw_infinity(n) ? a : rw_signed(rw_sign(a, n), 0, n);
}

/* Orders numbers as unsigned integers, with -0 below +0. */
RW_HELPER uint64_t
rw_rank(uint64_t a, unsigned n)
{
   return rw_sign(a, n) ? rw_mask(~a, n) : rw_ieee_neg(a, n);
}

RW_HELPER uint64_t
rw_ieee_eq(uint64_t a, uint64_t b, unsigned n)
{
   return !rw_ieee_is_nan(a, n) && (a == b || rw_is_zero(a | b, n));
}

RW_HELPER uint64_t
rw_ieee_lt(uint64_t a, uint64_t b, unsigned n)
{
   return !rw_ieee_is_nan(a, n) && !rw_ieee_is_nan(b, n) && !rw_is_zero(a | b, n) &&
          rw_rank(a, n) < rw_rank(b, n);
}

RW_HELPER uint64_t
rw_ieee_le(uint64_t a, uint64_t b, unsigned n)
{
   return rw_ieee_lt(a, b, n) || rw_ieee_eq(a, b, n);
}

RW_HELPER uint64_t
rw_ieee_min(uint64_t a, uint64_t b, unsigned n)
{
   return rw_ieee_is_nan(b, n) || (!rw_ieee_is_nan(a, n) && rw_rank(a, n) < rw_rank(b, n)) ? a : b;
}

RW_HELPER uint64_t
rw_ieee_max(uint64_t a, uint64_t b, unsigned n)
{
   return rw_ieee_is_nan(b, n) || (!rw_ieee_is_nan(a, n) && rw_rank(a, n) > rw_rank(b, n)) ? a : b;
}

/* A finite number: (high * 2^64 + low) * 2^exponent. */
struct rw_number {
   uint64_t negative, high, low;
   int exponent;
};

/* Shifts the digits left, or right for a negative count, without changing the value. Digits that
 * fall off set the lowest one, which is enough to round correctly.
 */
RW_HELPER struct rw_number
rw_shift(struct rw_number x, int count)
{
   x.exponent -= count;
   for (; count > 0; count--) {
      x.high = x.high << 1 | x.low >> 63;
      x.low <<= 1;
   }
   for (; count < 0 && (x.high || x.low > 1); count++) {
      x.low = x.high << 63 | x.low >> 1 | (x.low & 1);
      x.high >>= 1;
   }
   return x;
}

/* Moves the leading digit to bit `top`. */
RW_HELPER struct rw_number
rw_normalize(struct rw_number x, int top)
{
   int leading = (int)(x.high ? 64 + rw_ufind_msb(x.high) : rw_ufind_msb(x.low | 1));
   return rw_shift(x, top - leading);
}

RW_HELPER struct rw_number
rw_unpack(uint64_t a, unsigned n)
{
   int fraction = rw_fraction_bits(n), field = (int)(rw_ieee_abs(a, n) >> fraction);
   uint64_t digits = rw_mask(a, fraction) | (uint64_t)(field != 0) << fraction;
   struct rw_number x = { a >> (n - 1), 0, digits, (field ? field : 1) - rw_bias(n) - fraction };
   return x;
}

RW_HELPER bool
rw_rounds_away(enum rw_rounding rounding, uint64_t negative)
{
   return rounding == (negative ? RW_RD : RW_RU);
}

/* The magnitude in units of 2^unit, rounded. It must be below 2^61. */
RW_HELPER uint64_t
rw_units(struct rw_number x, int unit, enum rw_rounding rounding)
{
   uint64_t quarters = rw_shift(x, x.exponent - unit + 2).low;
   if (rounding == RW_RNE)
      return (quarters + 1 + (quarters >> 2 & 1)) >> 2;
   return (quarters + (rw_rounds_away(rounding, x.negative) ? 3 : 0)) >> 2;
}

RW_HELPER uint64_t
rw_pack(struct rw_number x, unsigned n, enum rw_rounding rounding)
{
   if (!x.high && !x.low)
      return rw_signed(x.negative, 0, n);
   x = rw_normalize(x, 62);
   int fraction = rw_fraction_bits(n), field = x.exponent + 62 + rw_bias(n);
   if (field > 2 * rw_bias(n)) {
      bool infinite = rounding == RW_RNE || rw_rounds_away(rounding, x.negative);
      return rw_signed(x.negative, rw_infinity(n) - !infinite, n);
   }
   field = field < 1 ? 1 : field;
   uint64_t digits = rw_units(x, field - rw_bias(n) - fraction, rounding);
   return rw_signed(x.negative, ((uint64_t)(field - 1) << fraction) + digits, n);
}

RW_HELPER uint64_t
rw_ieee_fma(uint64_t a, uint64_t b, uint64_t c, unsigned n, enum rw_rounding rounding)
{
   uint64_t negative = rw_sign(a ^ b, n);
   bool zero = rw_is_zero(a, n) || rw_is_zero(b, n), opposed = negative != rw_sign(c, n);
   if (rw_ieee_is_nan(a, n) || rw_ieee_is_nan(b, n) || rw_ieee_is_nan(c, n))
      return rw_nan(n);
   if (rw_is_infinite(a, n) || rw_is_infinite(b, n)) {
      bool invalid = zero || (opposed && rw_is_infinite(c, n));
      return invalid ? rw_nan(n) : rw_signed(negative, rw_infinity(n), n);
   }
   if (zero && opposed && rw_is_zero(c, n))
      return rw_signed(rounding == RW_RD, 0, n);
   if (zero || rw_is_infinite(c, n))
      return c;

   struct rw_number x = rw_unpack(a, n), y = rw_unpack(b, n);
   struct rw_number product = { negative, (uint64_t)rw_umul_high(x.low, y.low, 64), x.low * y.low,
                                x.exponent + y.exponent };
   if (rw_is_zero(c, n))
      return rw_pack(product, n, rounding);
   x = rw_normalize(product, 125);
   y = rw_normalize(rw_unpack(c, n), 125);
   bool in_order = x.exponent != y.exponent ? x.exponent > y.exponent : x.high >= y.high;
   struct rw_number sum = in_order ? x : y, lesser = in_order ? y : x;
   lesser = rw_shift(lesser, lesser.exponent - sum.exponent);
   if (opposed) {
      sum.high -= lesser.high + (sum.low < lesser.low);
      sum.low -= lesser.low;
   } else {
      sum.low += lesser.low;
      sum.high += lesser.high + (sum.low < lesser.low);
   }
   if (!sum.high && !sum.low)
      sum.negative = rounding == RW_RD;
   return rw_pack(sum, n, rounding);
}

RW_HELPER uint64_t
rw_ieee_add(uint64_t a, uint64_t b, unsigned n, enum rw_rounding rounding)
{
   return rw_ieee_fma(a, (uint64_t)rw_bias(n) << rw_fraction_bits(n), b, n, rounding);
}

RW_HELPER uint64_t
rw_ieee_mul(uint64_t a, uint64_t b, unsigned n, enum rw_rounding rounding)
{
   return rw_ieee_fma(a, b, rw_signed(rw_sign(a ^ b, n), 0, n), n, rounding);
}

RW_HELPER uint64_t
rw_ieee_div(uint64_t a, uint64_t b, unsigned n, enum rw_rounding rounding)
{
   bool infinite = rw_is_infinite(a, n) || rw_is_zero(b, n);
   bool zero = rw_is_zero(a, n) || rw_is_infinite(b, n);
   if (rw_ieee_is_nan(a, n) || rw_ieee_is_nan(b, n) || (infinite && zero))
      return rw_nan(n);
   if (infinite || zero)
      return rw_signed(rw_sign(a ^ b, n), infinite ? rw_infinity(n) : 0, n);

   struct rw_number x = rw_normalize(rw_unpack(a, n), 60), y = rw_normalize(rw_unpack(b, n), 60);
   struct rw_number quotient = { (a ^ b) >> (n - 1), 0, 0, x.exponent - y.exponent - 60 };
   for (unsigned i = 0; i <= 60; i++) {
      bool fits = x.low >= y.low;
      quotient.low = quotient.low << 1 | fits;
      x.low = (x.low - (fits ? y.low : 0)) << 1;
   }
   quotient.low |= x.low != 0;
   return rw_pack(quotient, n, rounding);
}

RW_HELPER uint64_t
rw_ieee_sqrt(uint64_t a, unsigned n, enum rw_rounding rounding)
{
   if (rw_is_zero(a, n) || a == rw_infinity(n))
      return a;
   if (a > rw_infinity(n))
      return rw_nan(n);

   struct rw_number x = rw_normalize(rw_unpack(a, n), 120);
   x = rw_shift(x, x.exponent % 2 != 0);
   struct rw_number root = { 0, 0, 0, x.exponent / 2 };
   bool exact = false;
   for (int bit = 60; bit >= 0 && !exact; bit--) {
      uint64_t guess = root.low | UINT64_C(1) << bit;
      uint64_t high = rw_umul_high(guess, guess, 64), low = guess * guess;
      if (high < x.high || (high == x.high && low <= x.low))
         root.low = guess;
      exact = high == x.high && low == x.low;
   }
   root.low |= !exact;
   return rw_pack(root, n, rounding);
}

RW_HELPER uint64_t
rw_ieee_convert(uint64_t a, unsigned from, unsigned n, enum rw_rounding rounding)
{
   if (rw_ieee_is_nan(a, from))
      return rw_nan(n);
   if (rw_is_infinite(a, from))
      return rw_signed(rw_sign(a, from), rw_infinity(n), n);
   return rw_pack(rw_unpack(a, from), n, rounding);
}

RW_HELPER uint64_t
rw_ieee_from_uint(rw_word a, unsigned n, enum rw_rounding rounding)
{
   struct rw_number x = { 0, (uint64_t)(a >> 32 >> 32), (uint64_t)a, 0 };
   return rw_pack(x, n, rounding);
}

RW_HELPER uint64_t
rw_ieee_from_int(rw_word a, unsigned from, unsigned n, enum rw_rounding rounding)
{
   rw_word size = rw_magnitude(a, from);
   struct rw_number x = { (uint64_t)rw_sign(a, from), (uint64_t)(size >> 32 >> 32), (uint64_t)size, 0 };
   return rw_pack(x, n, rounding);
}

RW_HELPER uint64_t
rw_ieee_round(uint64_t a, unsigned n, enum rw_rounding rounding)
{
   struct rw_number x = rw_unpack(a, n);
   if (x.exponent >= 0) /* whole already, infinite or NaN */
      return a;
   x.low = rw_units(x, 0, rounding);
   x.exponent = 0;
   return rw_pack(x, n, rounding);
}

/* The magnitude, rounded toward zero, or 0 if that does not fit a word. */
RW_HELPER rw_word
rw_whole_part(uint64_t a, unsigned n)
{
   struct rw_number x = rw_unpack(a, n);
   if (rw_ieee_abs(a, n) >= rw_infinity(n) || x.exponent + rw_fraction_bits(n) >= (int)(8 * sizeof(rw_word)))
      return 0;
   return x.exponent >= 0 ? (rw_word)x.low << x.exponent : rw_units(x, 0, RW_RTZ);
}

RW_HELPER rw_word
rw_ieee_to_uint(uint64_t a, unsigned from, unsigned n)
{
   rw_word whole = rw_whole_part(a, from);
   return rw_sign(a, from) || whole != rw_mask(whole, n) ? 0 : whole;
}

RW_HELPER rw_word
rw_ieee_to_int(uint64_t a, unsigned from, unsigned n)
{
   rw_word whole = rw_whole_part(a, from), negative = rw_sign(a, from);
   return whole < ((rw_word)1 << (n - 1)) + negative ? rw_negate_if(negative, whole, n) : 0;
}

/* Functions that hardware computes only roughly go through the host's double. */
RW_HELPER double
rw_to_double(uint64_t a, unsigned n)
{
   uint64_t wide = rw_ieee_convert(a, n, 64, RW_RNE);
   double value;
   memcpy(&value, &wide, sizeof(value));
   return value;
}

RW_HELPER uint64_t
rw_from_double(double value, unsigned n)
{
   uint64_t wide;
   memcpy(&wide, &value, sizeof(wide));
   return rw_ieee_convert(wide, 64, n, RW_RNE);
}

RW_HELPER double
rw_radians(uint64_t turns, unsigned n)
{
   return fmod(rw_to_double(turns, n), 1.0) * 6.283185307179586;
}

RW_HELPER rw_word rw_to_bits(rw_word a, rw_word b, unsigned n) { return rw_ieee_is_nan(a, n) ? b : a; }
RW_HELPER rw_word rw_ieee_exp2(rw_word a, unsigned n) { return rw_from_double(exp2(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_log2(rw_word a, unsigned n) { return rw_from_double(log2(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_sin(rw_word a, unsigned n) { return rw_from_double(sin(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_cos(rw_word a, unsigned n) { return rw_from_double(cos(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_sin_turns(rw_word a, unsigned n) { return rw_from_double(sin(rw_radians(a, n)), n); }
RW_HELPER rw_word rw_ieee_cos_turns(rw_word a, unsigned n) { return rw_from_double(cos(rw_radians(a, n)), n); }
RW_HELPER rw_word rw_ieee_pow(rw_word a, rw_word b, unsigned n) { return rw_from_double(pow(rw_to_double(a, n), rw_to_double(b, n)), n); }
RW_HELPER rw_word rw_ieee_asin(rw_word a, unsigned n) { return rw_from_double(asin(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_acos(rw_word a, unsigned n) { return rw_from_double(acos(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_atan(rw_word a, unsigned n) { return rw_from_double(atan(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_atan2(rw_word a, rw_word b, unsigned n) { return rw_from_double(atan2(rw_to_double(a, n), rw_to_double(b, n)), n); }
RW_HELPER rw_word rw_ieee_tan(rw_word a, unsigned n) { return rw_from_double(tan(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_sinh(rw_word a, unsigned n) { return rw_from_double(sinh(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_cosh(rw_word a, unsigned n) { return rw_from_double(cosh(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_tanh(rw_word a, unsigned n) { return rw_from_double(tanh(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_exp(rw_word a, unsigned n) { return rw_from_double(exp(rw_to_double(a, n)), n); }
RW_HELPER rw_word rw_ieee_log(rw_word a, unsigned n) { return rw_from_double(log(rw_to_double(a, n)), n); }
