//! Concrete integers of 1 to 128 bits, held in the low bits of a `u128`.

/// The greatest width of a value.
pub const MAX_WIDTH: u32 = 128;

/// The lowest `count` bits set; all of them if `count` is 128 or more.
#[inline]
pub const fn mask(count: u32) -> u128 {
    if count >= MAX_WIDTH { u128::MAX } else { (1 << count) - 1 }
}

/// The low `width` bits of `value`, read as a two's complement number.
#[inline]
pub const fn signed(width: u32, value: u128) -> i128 {
    let spare = MAX_WIDTH - width;
    (value << spare) as i128 >> spare
}

/// How many of the top bits of a `width`-bit value equal its sign bit, that bit included.
#[inline]
pub const fn sign_bits(width: u32, value: u128) -> u32 {
    let value = signed(width, value);
    let magnitude = if value < 0 { !value } else { value };
    magnitude.leading_zeros() - (MAX_WIDTH - width)
}

/// The greatest signed number of `width` bits. Its complement is the least.
#[inline]
pub(crate) const fn signed_max(width: u32) -> i128 {
    (mask(width) >> 1) as i128
}

/// The highest set bit of `value` and every bit under it.
#[inline]
pub(crate) const fn up_to_top_bit(value: u128) -> u128 {
    mask(MAX_WIDTH - value.leading_zeros())
}
