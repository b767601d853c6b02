//! Hashing and pseudo-random numbers that are the same on every machine.

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// Combines two words with SplitMix64's finalizer. It is one-to-one in each.
#[inline]
pub fn mix(state: u64, word: u64) -> u64 {
    let mut x = (state.rotate_left(23) ^ GOLDEN_RATIO).wrapping_mul(0xd6e8_feb8_6659_fd93).wrapping_add(word);
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

pub fn hash_text(text: impl AsRef<[u8]>) -> u64 {
    text.as_ref().iter().fold(0, |state, &byte| mix(state, byte.into()))
}

pub struct Random(pub u64);

impl Random {
    #[inline]
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_RATIO);
        mix(0, self.0)
    }

    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.word()) * u128::from(bound)) >> 64) as u64
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}
