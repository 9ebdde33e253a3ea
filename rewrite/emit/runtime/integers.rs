// The integer primitives. A value of n bits is kept zero-extended in a `Word`.

fn rw_u2u(a: Word, n: u32) -> Word { if n < Word::BITS { a & ((1 << n) - 1) } else { a } }
fn rw_i2i(a: Word, m: u32, n: u32) -> Word { rw_u2u(if rw_sign(a, m) { a | !rw_u2u(!0, m) } else { a }, n) }
fn rw_concat(a: Word, b: Word, m: u32) -> Word { a | b << m }
fn rw_sign(a: Word, n: u32) -> bool { a >> (n - 1) & 1 != 0 }
fn rw_negate_if(negate: bool, a: Word, n: u32) -> Word { if negate { rw_isub(0, a, n) } else { a } }
fn rw_magnitude(a: Word, n: u32) -> Word { rw_negate_if(rw_sign(a, n), a, n) }

fn rw_iadd(a: Word, b: Word, n: u32) -> Word { rw_u2u(a.wrapping_add(b), n) }
fn rw_isub(a: Word, b: Word, n: u32) -> Word { rw_u2u(a.wrapping_sub(b), n) }
fn rw_imul(a: Word, b: Word, n: u32) -> Word { rw_u2u(a.wrapping_mul(b), n) }
fn rw_udiv(a: Word, b: Word) -> Word { a.checked_div(b).unwrap_or(0) }
fn rw_umod(a: Word, b: Word) -> Word { a.checked_rem(b).unwrap_or(0) }

fn rw_umul_high(a: Word, b: Word, n: u32) -> Word {
    const HALF: u32 = Word::BITS / 2;
    if n <= HALF {
        return a * b >> n;
    }
    let (a0, a1, b0, b1) = (rw_u2u(a, HALF), a >> HALF, rw_u2u(b, HALF), b >> HALF);
    let middle = a1 * b0 + (a0 * b0 >> HALF);
    let high = a1 * b1 + (middle >> HALF) + ((a0 * b1 + rw_u2u(middle, HALF)) >> HALF);
    if n == Word::BITS { high } else { high << (Word::BITS - n) | a.wrapping_mul(b) >> n }
}

fn rw_imul_high(a: Word, b: Word, n: u32) -> Word {
    let excess = rw_iadd(rw_sign(a, n) as Word * b, rw_sign(b, n) as Word * a, n);
    rw_isub(rw_umul_high(a, b, n), excess, n)
}

fn rw_idiv(a: Word, b: Word, n: u32) -> Word {
    let quotient = rw_udiv(rw_magnitude(a, n), rw_magnitude(b, n));
    let negative = rw_sign(a ^ b, n);
    if !negative && rw_sign(quotient, n) { 0 } else { rw_negate_if(negative, quotient, n) }
}

fn rw_irem(a: Word, b: Word, n: u32) -> Word {
    rw_negate_if(rw_sign(a, n), rw_umod(rw_magnitude(a, n), rw_magnitude(b, n)), n)
}

fn rw_iand(a: Word, b: Word) -> Word { a & b }
fn rw_ior(a: Word, b: Word) -> Word { a | b }
fn rw_ixor(a: Word, b: Word) -> Word { a ^ b }
fn rw_inot(a: Word, n: u32) -> Word { rw_u2u(!a, n) }
fn rw_ishl(a: Word, count: Word, n: u32) -> Word { rw_u2u(a << (count as u32 % n), n) }
fn rw_ushr(a: Word, count: Word, n: u32) -> Word { a >> (count as u32 % n) }

fn rw_ishr(a: Word, count: Word, n: u32) -> Word {
    if rw_sign(a, n) { rw_inot(rw_ushr(rw_inot(a, n), count, n), n) } else { rw_ushr(a, count, n) }
}

fn rw_ieq(a: Word, b: Word) -> Word { (a == b) as Word }
fn rw_ult(a: Word, b: Word) -> Word { (a < b) as Word }
fn rw_ilt(a: Word, b: Word, n: u32) -> Word { ((a < b) != rw_sign(a ^ b, n)) as Word }
fn rw_bcsel(condition: Word, a: Word, b: Word) -> Word { if condition != 0 { a } else { b } }

fn rw_bit_count(a: Word) -> Word { a.count_ones() as Word }
fn rw_ufind_msb(a: Word) -> Word { (Word::BITS - 1).wrapping_sub(a.leading_zeros()) as Word }
fn rw_find_lsb(a: Word) -> Word { (if a == 0 { u32::MAX } else { a.trailing_zeros() }) as Word }
fn rw_bitfield_reverse(a: Word, n: u32) -> Word { a.reverse_bits() >> (Word::BITS - n) }
