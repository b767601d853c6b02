//! The concrete operations that Rust lacks at an arbitrary width.

use ptx_opt_known_bits::word::{mask, signed};

pub fn rotated_left(width: u32, value: u128, amount: u128) -> u128 {
    let amount = (amount % u128::from(width)) as u32;
    (value << amount | value.unbounded_shr(width - amount)) & mask(width)
}

pub fn rotated_right(width: u32, value: u128, amount: u128) -> u128 {
    let amount = (amount % u128::from(width)) as u32;
    (value >> amount | value.unbounded_shl(width - amount)) & mask(width)
}

/// Adds and halves once per bit, which shares nothing with the limbs of the code under test.
pub fn unsigned_high_product(width: u32, a: u128, b: u128) -> u128 {
    let mut high = 0u128;
    for position in 0..width {
        let (sum, carry) = high.overflowing_add(a * (b >> position & 1));
        high = sum >> 1 | u128::from(carry) << 127;
    }
    high
}

/// A negative factor is two to the power `width` less than its unsigned reading.
pub fn signed_high_product(width: u32, a: u128, b: u128) -> u128 {
    let mut high = unsigned_high_product(width, a, b);
    for (factor, other) in [(a, b), (b, a)] {
        if signed(width, factor) < 0 {
            high = high.wrapping_sub(other);
        }
    }
    high & mask(width)
}
