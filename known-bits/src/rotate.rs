//! Rotates. The amount is unsigned, has a width of its own, and is taken modulo the value's width.

use crate::Facts;
use crate::remainders::Remainders;

impl Facts {
    /// Rotates left by `amount` modulo the width, so that the bits that leave at the top enter at the bottom.
    ///
    /// The amount is unsigned and may have any width. Every bit that all results share is known, whatever
    /// the ranges of the operands, and whether or not the width is a power of two.
    ///
    /// ```
    /// # use ptx_opt_known_bits::Facts;
    /// let value: Facts = "1?00_0000".parse().unwrap();
    /// assert_eq!(value.rotate_left(Facts::between(32, 10, 11)).to_string(), "00000???");
    /// ```
    #[must_use]
    pub fn rotate_left(self, amount: Self) -> Self {
        self.join_left_rotations(Remainders::of(amount, self.width()).iter())
    }

    /// Rotates right by `amount` modulo the width, so that the bits that leave at the bottom enter at the top.
    ///
    /// It takes the same amounts as [`rotate_left`](Self::rotate_left), and is as precise.
    #[must_use]
    pub fn rotate_right(self, amount: Self) -> Self {
        let width = self.width();
        let left_amounts = Remainders::of(amount, width).iter().map(|right| (width - right) % width);
        self.join_left_rotations(left_amounts)
    }

    fn join_left_rotations(self, mut amounts: impl Iterator<Item = u32>) -> Self {
        let mut joined = self.rotate_left_by(amounts.next().expect("an amount has a member"));
        for amount in amounts {
            if joined.is_unknown() {
                break;
            }
            joined = joined.join(self.rotate_left_by(amount));
        }
        joined
    }

    /// Swaps two fields, which keeps the range of each. `amount` is less than the width.
    fn rotate_left_by(self, amount: u32) -> Self {
        if amount == 0 {
            return self;
        }
        let boundary = self.width() - amount;
        let top = self.extract(boundary, amount);
        let bottom = self.extract(0, boundary);
        top.concat(bottom)
    }
}
