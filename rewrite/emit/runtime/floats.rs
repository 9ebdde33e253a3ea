// The float primitives, on bit patterns of n bits. They use integer arithmetic, since Rust's floats
// have neither 16 bits nor a direction of rounding.

#[derive(Clone, Copy, PartialEq)]
struct Rounding(u8);
const RW_RNE: Rounding = Rounding(0);
const RW_RTZ: Rounding = Rounding(1);
const RW_RU: Rounding = Rounding(2);
const RW_RD: Rounding = Rounding(3);

fn rounds_away(rounding: Rounding, negative: bool) -> bool { rounding == if negative { RW_RD } else { RW_RU } }
fn fraction_bits(n: u32) -> i32 { match n { 16 => 10, 32 => 23, _ => 52 } }
fn bias(n: u32) -> i32 { match n { 16 => 15, 32 => 127, _ => 1023 } }
fn infinity(n: u32) -> Word { ((2 * bias(n) + 1) as Word) << fraction_bits(n) }
fn nan(n: u32) -> Word { infinity(n) | 1 << (fraction_bits(n) - 1) }
fn signed(negative: bool, magnitude: Word, n: u32) -> Word { (negative as Word) << (n - 1) | magnitude }
fn is_nan(a: Word, n: u32) -> bool { rw_ieee_abs(a, n) > infinity(n) }
fn is_infinite(a: Word, n: u32) -> bool { rw_ieee_abs(a, n) == infinity(n) }
fn is_zero(a: Word, n: u32) -> bool { rw_ieee_abs(a, n) == 0 }
// Orders numbers as unsigned integers, with -0 below +0.
fn rank(a: Word, n: u32) -> Word { if rw_sign(a, n) { rw_inot(a, n) } else { rw_ieee_neg(a, n) } }

fn rw_to_bits(a: Word, some_nan: Word, n: u32) -> Word { if is_nan(a, n) { some_nan } else { a } }
fn rw_flush(a: Word, n: u32) -> Word { if a & infinity(n) != 0 { a } else { signed(rw_sign(a, n), 0, n) } }
fn rw_ieee_abs(a: Word, n: u32) -> Word { rw_u2u(a, n - 1) }
fn rw_ieee_neg(a: Word, n: u32) -> Word { a ^ signed(true, 0, n) }
fn rw_ieee_is_nan(a: Word, n: u32) -> Word { is_nan(a, n) as Word }
fn rw_ieee_is_negative(a: Word, n: u32) -> Word { (rw_sign(a, n) && !is_nan(a, n)) as Word }
fn rw_ieee_eq(a: Word, b: Word, n: u32) -> Word { (!is_nan(a, n) && (a == b || is_zero(a | b, n))) as Word }
fn rw_ieee_le(a: Word, b: Word, n: u32) -> Word { rw_ieee_lt(a, b, n) | rw_ieee_eq(a, b, n) }

fn rw_ieee_lt(a: Word, b: Word, n: u32) -> Word {
    (!is_nan(a, n) && !is_nan(b, n) && !is_zero(a | b, n) && rank(a, n) < rank(b, n)) as Word
}

fn rw_ieee_min(a: Word, b: Word, n: u32) -> Word {
    if is_nan(b, n) || (!is_nan(a, n) && rank(a, n) < rank(b, n)) { a } else { b }
}

fn rw_ieee_max(a: Word, b: Word, n: u32) -> Word {
    if is_nan(b, n) || (!is_nan(a, n) && rank(a, n) > rank(b, n)) { a } else { b }
}

// A finite number: digits * 2^exponent.
#[derive(Clone, Copy)]
struct Number { negative: bool, digits: u128, exponent: i32 }

impl Number {
    fn unpack(a: Word, n: u32) -> Number {
        let fraction = fraction_bits(n);
        let field = (rw_ieee_abs(a, n) >> fraction) as i32;
        let digits = rw_u2u(a, fraction as u32) as u128 | ((field != 0) as u128) << fraction;
        Number { negative: rw_sign(a, n), digits, exponent: field.max(1) - bias(n) - fraction }
    }

    // Digits that fall off set the lowest one, which is enough to round correctly.
    fn with_exponent(self, exponent: i32) -> Number {
        let count = (exponent - self.exponent).unsigned_abs();
        let digits = if exponent <= self.exponent {
            self.digits.checked_shl(count).unwrap_or(0)
        } else {
            let is_lost = self.digits != 0 && self.digits.trailing_zeros() < count;
            self.digits.checked_shr(count).unwrap_or(0) | is_lost as u128
        };
        Number { digits, exponent, ..self }
    }

    // Moves the leading digit to bit `top`.
    fn normalized(self, top: i32) -> Number {
        self.with_exponent(self.exponent + 127 - self.digits.leading_zeros() as i32 - top)
    }

    // The magnitude in units of 2^unit, rounded. It must be below 2^61.
    fn units(self, unit: i32, rounding: Rounding) -> Word {
        let quarters = self.with_exponent(unit - 2).digits as Word;
        let away = if rounds_away(rounding, self.negative) { 3 } else { 0 };
        (quarters + if rounding == RW_RNE { 1 + (quarters >> 2 & 1) } else { away }) >> 2
    }

    fn pack(self, n: u32, rounding: Rounding) -> Word {
        if self.digits == 0 {
            return signed(self.negative, 0, n);
        }
        let field = (self.normalized(0).exponent + bias(n)).max(1);
        if field > 2 * bias(n) {
            let is_finite = rounding != RW_RNE && !rounds_away(rounding, self.negative);
            return signed(self.negative, infinity(n) - is_finite as Word, n);
        }
        let digits = self.units(field - bias(n) - fraction_bits(n), rounding);
        signed(self.negative, (((field - 1) as Word) << fraction_bits(n)) + digits, n)
    }
}

fn rw_ieee_fma(a: Word, b: Word, c: Word, n: u32, rounding: Rounding) -> Word {
    let negative = rw_sign(a ^ b, n);
    let (zero, opposed) = (is_zero(a, n) || is_zero(b, n), negative != rw_sign(c, n));
    if is_nan(a, n) || is_nan(b, n) || is_nan(c, n) {
        return nan(n);
    }
    if is_infinite(a, n) || is_infinite(b, n) {
        let is_invalid = zero || (opposed && is_infinite(c, n));
        return if is_invalid { nan(n) } else { signed(negative, infinity(n), n) };
    }
    if zero && opposed && is_zero(c, n) {
        return signed(rounding == RW_RD, 0, n);
    }
    if zero || is_infinite(c, n) {
        return c;
    }
    let (x, y) = (Number::unpack(a, n), Number::unpack(b, n));
    let product = Number { negative, digits: x.digits * y.digits, exponent: x.exponent + y.exponent };
    if is_zero(c, n) {
        return product.pack(n, rounding);
    }
    let (x, y) = (product.normalized(125), Number::unpack(c, n).normalized(125));
    let (mut sum, lesser) = if (x.exponent, x.digits) >= (y.exponent, y.digits) { (x, y) } else { (y, x) };
    let lesser = lesser.with_exponent(sum.exponent).digits;
    sum.digits = if opposed { sum.digits - lesser } else { sum.digits + lesser };
    if sum.digits == 0 {
        sum.negative = rounding == RW_RD;
    }
    sum.pack(n, rounding)
}

fn rw_ieee_add(a: Word, b: Word, n: u32, rounding: Rounding) -> Word {
    rw_ieee_fma(a, (bias(n) as Word) << fraction_bits(n), b, n, rounding)
}

fn rw_ieee_mul(a: Word, b: Word, n: u32, rounding: Rounding) -> Word {
    rw_ieee_fma(a, b, signed(rw_sign(a ^ b, n), 0, n), n, rounding)
}

fn rw_ieee_div(a: Word, b: Word, n: u32, rounding: Rounding) -> Word {
    let negative = rw_sign(a ^ b, n);
    let (infinite, zero) = (is_infinite(a, n) || is_zero(b, n), is_zero(a, n) || is_infinite(b, n));
    if is_nan(a, n) || is_nan(b, n) || (infinite && zero) {
        return nan(n);
    }
    if infinite || zero {
        return signed(negative, if infinite { infinity(n) } else { 0 }, n);
    }
    let (x, y) = (Number::unpack(a, n).normalized(120), Number::unpack(b, n).normalized(52));
    let digits = x.digits / y.digits | (x.digits % y.digits != 0) as u128;
    Number { negative, digits, exponent: x.exponent - y.exponent }.pack(n, rounding)
}

fn rw_ieee_sqrt(a: Word, n: u32, rounding: Rounding) -> Word {
    if is_zero(a, n) || a == infinity(n) {
        return a;
    }
    if a > infinity(n) {
        return nan(n);
    }
    let x = Number::unpack(a, n).normalized(120);
    let x = x.with_exponent(x.exponent & !1);
    let mut root = 0u128;
    for bit in (0..=60).rev() {
        let guess = root | 1 << bit;
        if guess * guess <= x.digits {
            root = guess;
        }
    }
    let digits = root | (root * root != x.digits) as u128;
    Number { negative: false, digits, exponent: x.exponent / 2 }.pack(n, rounding)
}

fn rw_ieee_convert(a: Word, m: u32, n: u32, rounding: Rounding) -> Word {
    if is_nan(a, m) {
        return nan(n);
    }
    if is_infinite(a, m) { signed(rw_sign(a, m), infinity(n), n) } else { Number::unpack(a, m).pack(n, rounding) }
}

fn rw_ieee_from_uint(a: Word, n: u32, rounding: Rounding) -> Word {
    Number { negative: false, digits: a as u128, exponent: 0 }.pack(n, rounding)
}

fn rw_ieee_from_int(a: Word, m: u32, n: u32, rounding: Rounding) -> Word {
    Number { negative: rw_sign(a, m), digits: rw_magnitude(a, m) as u128, exponent: 0 }.pack(n, rounding)
}

fn rw_ieee_round(a: Word, n: u32, rounding: Rounding) -> Word {
    let x = Number::unpack(a, n);
    if x.exponent >= 0 {
        return a; // whole already, infinite or NaN
    }
    Number { digits: x.units(0, rounding) as u128, exponent: 0, ..x }.pack(n, rounding)
}

// The magnitude, rounded toward zero, or 0 if that does not fit a word.
fn whole_part(a: Word, n: u32) -> Word {
    let x = Number::unpack(a, n);
    if rw_ieee_abs(a, n) >= infinity(n) || x.exponent + fraction_bits(n) >= Word::BITS as i32 {
        return 0;
    }
    if x.exponent >= 0 { (x.digits as Word) << x.exponent } else { x.units(0, RW_RTZ) }
}

fn rw_ieee_to_uint(a: Word, m: u32, n: u32) -> Word {
    let whole = whole_part(a, m);
    if rw_sign(a, m) || whole != rw_u2u(whole, n) { 0 } else { whole }
}

fn rw_ieee_to_int(a: Word, m: u32, n: u32) -> Word {
    let (whole, negative) = (whole_part(a, m), rw_sign(a, m));
    if whole < (1 << (n - 1)) + negative as Word { rw_negate_if(negative, whole, n) } else { 0 }
}

// Functions that hardware computes only roughly go through `f64`.
fn to_f64(a: Word, n: u32) -> f64 { f64::from_bits(rw_ieee_convert(a, n, 64, RW_RNE) as u64) }
fn from_f64(value: f64, n: u32) -> Word { rw_ieee_convert(value.to_bits() as Word, 64, n, RW_RNE) }
fn radians(turns: Word, n: u32) -> f64 { to_f64(turns, n) % 1.0 * std::f64::consts::TAU }

fn rw_ieee_exp2(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).exp2(), n) }
fn rw_ieee_log2(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).log2(), n) }
fn rw_ieee_sin(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).sin(), n) }
fn rw_ieee_cos(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).cos(), n) }
fn rw_ieee_sin_turns(a: Word, n: u32) -> Word { from_f64(radians(a, n).sin(), n) }
fn rw_ieee_cos_turns(a: Word, n: u32) -> Word { from_f64(radians(a, n).cos(), n) }
fn rw_ieee_pow(a: Word, b: Word, n: u32) -> Word { from_f64(to_f64(a, n).powf(to_f64(b, n)), n) }
fn rw_ieee_asin(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).asin(), n) }
fn rw_ieee_acos(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).acos(), n) }
fn rw_ieee_atan(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).atan(), n) }
fn rw_ieee_atan2(a: Word, b: Word, n: u32) -> Word { from_f64(to_f64(a, n).atan2(to_f64(b, n)), n) }
fn rw_ieee_tan(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).tan(), n) }
fn rw_ieee_sinh(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).sinh(), n) }
fn rw_ieee_cosh(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).cosh(), n) }
fn rw_ieee_tanh(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).tanh(), n) }
fn rw_ieee_exp(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).exp(), n) }
fn rw_ieee_log(a: Word, n: u32) -> Word { from_f64(to_f64(a, n).ln(), n) }
