//! The high half of a product that is twice as wide as its factors.

use crate::Facts;
use crate::constraints::Constraints;
use crate::word::MAX_WIDTH;

/// The width of the widest factors whose whole product fits in a `Facts`.
const LIMB_WIDTH: u32 = MAX_WIDTH / 2;

/// Widens a value to the given width, and so decides how it is read: `Facts::zext` or `Facts::sext`.
type Extend = fn(Facts, u32) -> Facts;

impl Facts {
    /// Returns the high half of the double-width product of the two, read as unsigned.
    ///
    /// The result has the operands' width and exact unsigned bounds. It may miss a bit that all results share.
    ///
    /// ```
    /// # use ptx_opt_known_bits::Facts;
    /// let scaled = Facts::unknown(128).mulhu(Facts::constant(128, 1000));
    /// assert_eq!(scaled, Facts::between(128, 0, 999));
    /// ```
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn mulhu(self, other: Self) -> Self {
        let width = self.same_width(other);
        if width <= LIMB_WIDTH {
            return high_half_directly(self, other, Self::zext);
        }
        // Limbs vary independently of each other, which loosens the range. The corners restore it.
        let corner = |a: u128, b: u128| {
            high_half_by_limbs(Self::constant(width, a), Self::constant(width, b), Self::zext).unsigned_min()
        };
        let least = corner(self.unsigned_min(), other.unsigned_min());
        let greatest = corner(self.unsigned_max(), other.unsigned_max());
        Constraints::of(high_half_by_limbs(self, other, Self::zext)).unsigned(least, greatest).finish()
    }

    /// Returns the high half of the double-width product of the two, read as signed.
    ///
    /// The result has the operands' width and exact signed bounds. It may miss a bit that all results share.
    ///
    /// # Panics
    /// Panics if the widths differ.
    #[must_use]
    pub fn mulhs(self, other: Self) -> Self {
        let width = self.same_width(other);
        if width <= LIMB_WIDTH {
            return high_half_directly(self, other, Self::sext);
        }
        let constant = |value: i128| Self::constant(width, value as u128);
        let mut least = i128::MAX;
        let mut greatest = i128::MIN;
        for a in [self.signed_min(), self.signed_max()] {
            for b in [other.signed_min(), other.signed_max()] {
                let corner = high_half_by_limbs(constant(a), constant(b), Self::sext).signed_min();
                least = least.min(corner);
                greatest = greatest.max(corner);
            }
        }
        Constraints::of(high_half_by_limbs(self, other, Self::sext)).signed(least, greatest).finish()
    }
}

fn high_half_directly(a: Facts, b: Facts, extend: Extend) -> Facts {
    let width = a.width();
    let product = extend(a, 2 * width) * extend(b, 2 * width);
    product.extract(width, width)
}

/// Long multiplication with two limbs to a factor, in an order in which no sum overflows 128 bits.
fn high_half_by_limbs(a: Facts, b: Facts, extend: Extend) -> Facts {
    let low = |value: Facts| value.extract(0, LIMB_WIDTH).zext(MAX_WIDTH);
    let high = |value: Facts| extend(value.extract(LIMB_WIDTH, LIMB_WIDTH), MAX_WIDTH);

    // With one factor moved to the top, the wanted half starts at bit 128 of the product at any width.
    let width = a.width();
    let a = extend(a, MAX_WIDTH).shl_by(MAX_WIDTH - width);
    let b = extend(b, MAX_WIDTH);

    let carry = (low(a) * low(b)).lshr_by(LIMB_WIDTH);
    let first_middle = high(a) * low(b) + carry;
    let second_middle = low(a) * high(b) + low(first_middle);
    let top = high(a) * high(b) + high(first_middle) + high(second_middle);
    top.extract(0, width)
}
