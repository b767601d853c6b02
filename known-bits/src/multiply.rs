//! Multiplication.

use core::ops::Mul;

use crate::Facts;
use crate::bits::Bits;
use crate::constraints::Constraints;
use crate::word::{lowest_bit, mask};

/// Multiplies, wrapping at the width. It panics if the widths differ.
///
/// The result may miss a bit that all products share. [`Facts::mulhu`] and [`Facts::mulhs`] give the half
/// that wrapping drops.
impl Mul for Facts {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let width = self.same_width(other);
        match (self.as_constant(), other.as_constant()) {
            (Some(a), Some(b)) => return Self::constant(width, a.wrapping_mul(b)),
            (Some(a), _) if has_at_most_one_bit(a) => return other.shl_by(self.trailing_zeros()),
            (_, Some(b)) if has_at_most_one_bit(b) => return self.shl_by(other.trailing_zeros()),
            _ if self.is_unknown() || other.is_unknown() => {
                return Self::aligned(width, self.trailing_zeros() + other.trailing_zeros());
            }
            _ => {}
        }
        let mut product = Constraints::new(width, product_bits(width, self.bits(), other.bits()));
        if let Some(greatest) = unsigned_product(self.unsigned_max(), other.unsigned_max()) {
            let least = self.unsigned_min() * other.unsigned_min();
            product = product.wrapping(least, Some(greatest - least));
        }
        if (self.signed_min() < 0 || other.signed_min() < 0)
            && let Some((least, greatest)) = signed_product_bounds(self, other)
        {
            product = product.wrapping(least as u128, Some(greatest.abs_diff(least)));
        }
        product.finish()
    }
}

/// Multiplying by such a number is a left shift by its trailing zeros, even for zero.
#[inline]
fn has_at_most_one_bit(value: u128) -> bool {
    value & value.wrapping_sub(1) == 0
}

fn product_bits(width: u32, a: Bits, b: Bits) -> Bits {
    if fills_every_column(width, a, b) || fills_every_column(width, b, a) {
        return Bits::varying(0, !mask(a.may_set.trailing_zeros() + b.may_set.trailing_zeros()));
    }
    let rows = |bits: Bits| bits.may_set.count_ones();
    if rows(b) <= rows(a) { long_multiplication(width, a, b) } else { long_multiplication(width, b, a) }
}

/// Whether `run` is one run of unknown bits among zeros, so long that its multiples by `factor` leave no
/// bit alone. Then the trailing zeros and the range say everything.
fn fills_every_column(width: u32, run: Bits, factor: Bits) -> bool {
    let significant = |bits: Bits| bits.may_set.unbounded_shr(bits.may_set.trailing_zeros());
    let digits = significant(run);
    let is_one_unknown_run = run.ones == 0 && has_at_most_one_bit(digits.wrapping_add(1));
    is_one_unknown_run && (digits >= significant(factor) || run.may_set >> (width - 1) == 1)
}

/// Adds one shifted row per multiplier bit; at an unknown bit, keeps what adding and skipping share.
fn long_multiplication(width: u32, multiplicand: Bits, multiplier: Bits) -> Bits {
    let mut sum = Bits::constant(0);
    let mut rows = multiplier.may_set;
    while rows != 0 {
        let row = lowest_bit(rows);
        rows ^= row;
        if !sum.unknown() & mask(width) < row {
            // The remaining rows touch only bits that are already unknown.
            break;
        }
        let added = sum.sum(multiplicand.map(|bits| bits.wrapping_mul(row)), false);
        sum = if multiplier.ones & row != 0 { added } else { sum.join(added) };
    }
    sum
}

/// The extreme signed products are at the corners of the operands' ranges. `None` if one passes 128 bits.
fn signed_product_bounds(a: Facts, b: Facts) -> Option<(i128, i128)> {
    let mut least = i128::MAX;
    let mut greatest = i128::MIN;
    for x in [a.signed_min(), a.signed_max()] {
        for y in [b.signed_min(), b.signed_max()] {
            let corner = if a.width() <= u64::BITS { x.wrapping_mul(y) } else { x.checked_mul(y)? };
            least = least.min(corner);
            greatest = greatest.max(corner);
        }
    }
    Some((least, greatest))
}

/// `None` if the product passes 128 bits. Factors of 64 bits cannot, and skip the check.
fn unsigned_product(a: u128, b: u128) -> Option<u128> {
    if (a | b) >> u64::BITS == 0 { Some(a.wrapping_mul(b)) } else { a.checked_mul(b) }
}
