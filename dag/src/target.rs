//! What an instruction set adds to the DAG.

use std::fmt::Debug;
use std::hash::Hash;

use ptx_opt_known_bits::Facts;

use crate::Word;

/// A target's nodes, and what is known about their results in one function.
pub trait Target {
    /// A function of its operands alone.
    type Op: TargetOp;
    /// A value that is fixed before the function starts, such as a thread index or a variable's address.
    type Input: Copy + Eq + Hash + Debug;
    /// Anything with a place on the chain: a load, a store, or an instruction that is not modelled.
    type Effect: Debug;

    /// What is known about an input.
    fn input_facts(&self, input: Self::Input, width: u32) -> Facts;

    /// What is known about each `width`-bit result of an effect.
    fn effect_facts(&self, effect: &Self::Effect, width: u32) -> Facts;
}

/// A pure operation that only this target has. It has one result and at most four operands.
pub trait TargetOp: Copy + Ord + Hash + Debug {
    /// The operation that rules call `name`.
    fn named(name: &str) -> Option<Self>;

    /// The result, or `None` where it is unspecified. Bits above `width` are ignored.
    fn evaluate(self, width: u32, operands: &[Word]) -> Option<u128>;

    /// What is known about the result.
    fn transfer(self, width: u32, operands: &[Facts]) -> Facts;
}
