//! Turns a step's bytes into choices.

use crate::Step;

/// Hands out the step's own bytes first, so that a fuzzer's small change makes a small difference, and then
/// a stream that depends on all of them.
pub struct Dice {
    step: Step,
    used: usize,
    state: u64,
}

impl Dice {
    pub fn new(step: Step) -> Self {
        let all = u128::from_le_bytes(step);
        Self { step, used: 0, state: all as u64 ^ (all >> 64) as u64 }
    }

    /// SplitMix64.
    pub fn word(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// `limit` is at most 256.
    pub fn below(&mut self, limit: u32) -> u32 {
        self.used += 1;
        let byte = self.step.get(self.used - 1).copied().unwrap_or_else(|| self.word() as u8);
        u32::from(byte) % limit
    }

    /// False for a zero byte, so that shrinking leads to the plain case.
    pub fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }
}
