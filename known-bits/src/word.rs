//! Concrete integers of 1 to 128 bits, held in the low bits of a `u128`.

/// This is the greatest width that a value may have, in bits. The least is 1.
pub const MAX_WIDTH: u32 = 128;

/// A load is several times faster than a 128-bit shift by a variable amount.
static MASKS: [u128; MAX_WIDTH as usize + 1] = {
    let mut masks = [0; MAX_WIDTH as usize + 1];
    let mut count = 1;
    while count < masks.len() {
        masks[count] = masks[count - 1] << 1 | 1;
        count += 1;
    }
    masks
};

/// Returns a word with the lowest `count` bits set, or all of them if `count` is 128 or more.
#[inline]
pub const fn mask(count: u32) -> u128 {
    MASKS[if count < MAX_WIDTH { count } else { MAX_WIDTH } as usize]
}

/// Reads the low `width` bits of `value` as a two's complement number. `width` must be from 1 to 128.
#[inline]
pub const fn signed(width: u32, value: u128) -> i128 {
    let sign = signed_max(width) as u128 + 1;
    ((value & mask(width)) ^ sign).wrapping_sub(sign) as i128
}

/// Returns how many of the top bits of a `width`-bit value equal its sign bit, that bit included. `width`
/// must be from 1 to 128.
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

/// The lowest set bit of `value` alone, or zero if there is none.
#[inline]
pub(crate) const fn lowest_bit(value: u128) -> u128 {
    value & value.wrapping_neg()
}
