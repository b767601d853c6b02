//! Which bits of an operand can change the `demanded` bits of a result.
//!
//! Each function takes a mask of the result bits that something reads, and returns a mask of the operand bits
//! that they depend on. The other bits of the operand may be changed freely.

use crate::word::{MAX_WIDTH, mask};

/// Returns the bits that an AND with `constant` demands of its other operand: those that it does not clear.
pub fn by_and(demanded: u128, constant: u128) -> u128 {
    demanded & constant
}

/// Returns the bits that an OR with `constant` demands of its other operand: those that it does not set.
pub fn by_or(demanded: u128, constant: u128) -> u128 {
    demanded & !constant
}

/// Returns the highest demanded bit and all below it.
///
/// That is what a sum, a product or a left shift by any amount demands, since a bit of the operand affects no
/// lower bit of the result.
pub fn by_carries(demanded: u128) -> u128 {
    mask(MAX_WIDTH - demanded.leading_zeros())
}

/// Returns the bits that a left shift demands of the shifted value. `amount` must be less than the width.
pub fn by_shl(demanded: u128, amount: u32) -> u128 {
    demanded >> amount
}

/// Returns the bits that a logical right shift demands of the shifted value.
///
/// `amount` must be less than the width. The mask is not cut to the width, so it may have bits above it.
pub fn by_lshr(demanded: u128, amount: u32) -> u128 {
    demanded << amount
}

/// Returns the bits that an arithmetic right shift demands of a value of `width` bits.
///
/// `amount` must be less than `width`. The sign bit is demanded if any copy of it is.
pub fn by_ashr(demanded: u128, amount: u32, width: u32) -> u128 {
    by_sext(demanded, width - amount) << amount
}

/// Returns the bits that a sign extension demands of its operand, which has `width` bits, from 1 to 128.
///
/// The sign bit is demanded if any copy of it is.
pub fn by_sext(demanded: u128, width: u32) -> u128 {
    let demands_a_copy = demanded & !mask(width) != 0;
    let sign = u128::from(demands_a_copy) << (width - 1);
    (demanded & mask(width)) | sign
}
