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

/// The top `count` bits of a `width`-bit value set.
#[inline]
pub(crate) const fn high_mask(width: u32, count: u32) -> u128 {
    mask(width) & !mask(width.saturating_sub(count))
}
