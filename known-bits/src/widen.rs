//! Widening, which lets the analysis of a loop end without counting through every iteration.

use crate::Facts;
use crate::bits::Bits;
use crate::constraints::Constraints;
use crate::word::{self, up_to_top_bit};

impl Facts {
    /// A set that holds both, and that stops growing after few repetitions.
    ///
    /// A bound that `newer` passes jumps to the next of a few thresholds, near zero and near the limits of 32
    /// bits and of the width; the other bounds stay. The known bits under the highest one that `newer` loses
    /// stay as in a join, so only a value that loses them from the top down takes a step for each.
    #[must_use]
    pub fn widen(self, newer: Self) -> Self {
        let joined = self.join(newer);
        if joined == self {
            return self;
        }
        let lost = joined.unknown_bits() & !self.unknown_bits();
        // A growing value would carry into the bits above, one per step.
        let given_up = if lost == 0 { 0 } else { !up_to_top_bit(lost) };
        let bits = Bits::varying(joined.ones(), joined.unknown_bits() | given_up);

        // Compiled loops step the counter before they test it. From the very limit that step would wrap and
        // lose the sign, so some thresholds stop short: by 1 for any loop bound, and by far for any step.
        let greatest = word::signed_max(self.width());
        let ceilings = [0, (i32::MAX / 2).into(), i32::MAX.into(), u32::MAX.into(), greatest - 1, greatest];
        let unsigned_ceilings = ceilings.map(|ceiling| ceiling as u128);
        Constraints::new(self.width(), bits)
            .unsigned(
                lower(self.unsigned_min(), joined.unsigned_min(), [1]).unwrap_or(0),
                raise(self.unsigned_max(), joined.unsigned_max(), unsigned_ceilings).unwrap_or(u128::MAX),
            )
            .signed(
                lower(self.signed_min(), joined.signed_min(), [1, 0, i32::MIN.into()]).unwrap_or(i128::MIN),
                raise(self.signed_max(), joined.signed_max(), ceilings).unwrap_or(i128::MAX),
            )
            .finish()
    }
}

/// The old bound if it still holds, else the nearest threshold that does.
fn raise<T: Ord + Copy>(old: T, needed: T, thresholds: impl IntoIterator<Item = T>) -> Option<T> {
    if needed == old { Some(old) } else { thresholds.into_iter().filter(|&bound| bound >= needed).min() }
}

fn lower<T: Ord + Copy>(old: T, needed: T, thresholds: impl IntoIterator<Item = T>) -> Option<T> {
    if needed == old { Some(old) } else { thresholds.into_iter().filter(|&bound| bound <= needed).max() }
}
