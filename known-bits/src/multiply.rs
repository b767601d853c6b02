//! Multiplication.

use std::ops::Mul;

use crate::Facts;
use crate::word::{self, mask};

impl Mul for Facts {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let width = self.same_width(other);
        let rows = |facts: Self| facts.unsigned_max().count_ones();
        let (multiplicand, multiplier) =
            if rows(other) <= rows(self) { (self, other) } else { (other, self) };
        let mut product = long_multiplication(multiplicand, multiplier);

        if let Some(greatest) = self.unsigned_max().checked_mul(other.unsigned_max())
            && greatest <= mask(width)
        {
            product =
                product.refine(Self::between(width, self.unsigned_min() * other.unsigned_min(), greatest));
        }
        product.with_sign_bits(signed_product_sign_bits(self, other).unwrap_or(1))
    }
}

/// Adds one shifted row per multiplier bit; at an unknown bit, keeps what adding and skipping share.
fn long_multiplication(multiplicand: Facts, multiplier: Facts) -> Facts {
    let mut sum = Facts::constant(multiplicand.width(), 0);
    let mut rows = multiplier.unsigned_max();
    while rows != 0 {
        let row = rows.trailing_zeros();
        rows &= rows - 1;
        if (sum.zeros() | sum.ones()) >> row == 0 {
            // The remaining rows touch only bits that are already unknown.
            return Facts::from_masks(sum.width(), sum.zeros(), sum.ones());
        }
        let added = sum + multiplicand.shl_by(row);
        sum = if multiplier.ones() >> row & 1 == 1 { added } else { sum.join(added) };
    }
    sum
}

/// The extreme signed products are at the corners of the operands' ranges. `None` if one overflows.
fn signed_product_sign_bits(a: Facts, b: Facts) -> Option<u32> {
    let width = a.width();
    let mut fewest = width;
    for x in [a.signed_min(), a.signed_max()] {
        for y in [b.signed_min(), b.signed_max()] {
            let corner = x.checked_mul(y).filter(|&corner| word::signed(width, corner as u128) == corner)?;
            fewest = fewest.min(word::sign_bits(width, corner as u128));
        }
    }
    Some(fewest)
}
