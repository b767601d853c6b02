//! The exact set of remainders that the members of a [`Facts`] leave, for a small modulus.
//!
//! [`Facts::urem`] cannot serve, because known bits and ranges describe few such sets exactly.

use crate::Facts;
use crate::word::{lowest_bit, mask, up_to_top_bit};

/// A set of numbers below a modulus from 1 to 128.
#[derive(Clone, Copy)]
pub(crate) struct Remainders {
    modulus: u32,
    /// Bit `n` is set if `n` is in the set.
    present: u128,
}

impl Remainders {
    /// The remainders of the members of `facts`, read as unsigned. This takes one step per unknown bit.
    pub fn of(facts: Facts, modulus: u32) -> Self {
        let mut all = Self { modulus, present: 0 };
        for part in facts.split_by_sign() {
            all = all.union(Self::of_one_sign(part, modulus));
        }
        all
    }

    /// The numbers in the set, from the least up.
    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..self.modulus).filter(move |remainder| self.present >> remainder & 1 == 1)
    }

    /// The highest unknown bit is clear in the least member and set in the greatest. Any other member follows
    /// one of those two down to a lower unknown bit, turns away from it there, and is free below that.
    fn of_one_sign(facts: Facts, modulus: u32) -> Self {
        let least = facts.unsigned_min();
        let greatest = facts.unsigned_max();
        let unknown = facts.unknown_bits();

        // What the unknown bits below the current one can add.
        let mut free = Self { modulus, present: 1 };
        let mut found = free.plus(least).union(free.plus(greatest));
        let mut turns = unknown & (up_to_top_bit(unknown) >> 1);
        while turns != 0 && found.present != mask(modulus) {
            let bit = lowest_bit(turns);
            turns ^= bit;
            let free_bits = unknown & (bit - 1);
            if least & bit == 0 {
                found = found.union(free.plus((least | bit) & !free_bits));
            }
            if greatest & bit != 0 {
                found = found.union(free.plus(greatest & !bit & !free_bits));
            }
            free = free.union(free.plus(bit));
        }
        found
    }

    fn union(self, other: Self) -> Self {
        Self { present: self.present | other.present, ..self }
    }

    /// Adds `addend` to each number, which rotates the set.
    fn plus(self, addend: u128) -> Self {
        let step = (addend % u128::from(self.modulus)) as u32;
        let moved = (self.present << step) & mask(self.modulus);
        let wrapped = self.present.unbounded_shr(self.modulus - step);
        Self { present: moved | wrapped, ..self }
    }
}
