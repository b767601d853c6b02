//! Tells a division by zero that both versions make from one that the new version has replaced.
//!
//! The first gives both the same value, which shows any claim that the new version makes about it. The second may
//! give anything, so a difference counts only if it remains once that result is undefined.

use rustc_hash::{FxHashMap, FxHashSet};

/// A division is named by its opcode and its dividend.
#[derive(Default)]
pub struct ZeroDivisions {
    /// How many more times the original has made each than the new version has.
    surplus: FxHashMap<u64, i64>,
    replaced: FxHashSet<u64>,
}

impl ZeroDivisions {
    /// A run that repeats the last one keeps what that has shown.
    pub fn start_run(&mut self, is_repeat: bool) {
        self.surplus.clear();
        if !is_repeat {
            self.replaced.clear();
        }
    }

    /// Returns whether the result is undefined.
    pub fn note(&mut self, name: u64, is_original: bool) -> bool {
        *self.surplus.entry(name).or_default() += if is_original { 1 } else { -1 };
        self.replaced.contains(&name)
    }

    /// Marks them all if the new version has left one out, or has other divisions in its code: what it gives instead
    /// may be the operand of another with the same name. Returns whether that changes a repeat of the run.
    pub fn find_replaced(&mut self, has_other_divisions: bool) -> bool {
        let known = self.replaced.len();
        if has_other_divisions || self.surplus.values().any(|&surplus| surplus > 0) {
            self.replaced.extend(self.surplus.keys());
        }
        self.replaced.len() > known
    }
}
