//! Which bits of an operand can change the `demanded` bits of a result.

use crate::word::{MAX_WIDTH, mask};

/// An AND with a constant.
pub fn by_and(demanded: u128, constant: u128) -> u128 {
    demanded & constant
}

/// An OR with a constant.
pub fn by_or(demanded: u128, constant: u128) -> u128 {
    demanded & !constant
}

/// A sum, a product or a left shift by any amount, in which bits affect only those above them.
pub fn by_carries(demanded: u128) -> u128 {
    mask(MAX_WIDTH - demanded.leading_zeros())
}

/// A left shift by less than the width.
pub fn by_shl(demanded: u128, amount: u32) -> u128 {
    demanded >> amount
}

/// A logical right shift by less than the width.
pub fn by_lshr(demanded: u128, amount: u32) -> u128 {
    demanded << amount
}

/// An arithmetic right shift of `width` bits by less than that.
pub fn by_ashr(demanded: u128, amount: u32, width: u32) -> u128 {
    by_sext(demanded, width - amount) << amount
}

/// An extension of `width` bits by their sign.
pub fn by_sext(demanded: u128, width: u32) -> u128 {
    demanded & mask(width) | u128::from(demanded & !mask(width) != 0) << (width - 1)
}
