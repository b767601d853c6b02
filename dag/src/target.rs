//! What an instruction set adds to the DAG.

use std::fmt::Debug;
use std::hash::Hash;
use std::rc::Rc;

use ptx_opt_known_bits::Facts;

use crate::{FactCache, Word};

/// A target's nodes, and what is known about their results in one function.
pub trait Target {
    /// A function of its operands alone.
    type Op: TargetOp;
    /// A value that is fixed before the function starts, such as a thread index or a variable's address.
    type Input: Copy + Eq + Hash + Debug;
    /// Anything with a place on the chain: a load, a store, or an instruction that is not modelled.
    type Effect: Debug;

    /// Where the work on this function's facts is remembered.
    fn cache(&self) -> &Rc<FactCache<Self::Op>>;

    /// What is known about an input.
    fn input_facts(&self, input: Self::Input, width: u32) -> Facts;

    /// Whether the first input is always less than the second, unsigned.
    fn is_below(&self, first: Self::Input, second: Self::Input) -> bool;

    /// Whether what is known about an effect's results depends on its first own operand.
    fn follows_operand(effect: &Self::Effect) -> bool;

    /// What is known about the `width`-bit result of an effect with this number, given any operand that it follows.
    fn effect_facts(&self, effect: &Self::Effect, result: u32, width: u32, operand: Option<Facts>) -> Facts;

    /// If the effect is an access, how many low bits of its address, the first own operand, must be zero.
    fn required_trailing_zeros(&self, effect: &Self::Effect) -> Option<u32>;
}

/// A pure operation that only this target has. It has one result and at most four operands.
pub trait TargetOp: Copy + Ord + Hash + Debug + 'static {
    /// The operation that rules call `name`.
    fn named(name: &str) -> Option<Self>;

    /// The result, or `None` where it is unspecified. Bits above `width` are ignored.
    fn evaluate(self, width: u32, operands: &[Word]) -> Option<u128>;

    /// What is known about the result.
    fn transfer(self, width: u32, operands: &[Facts]) -> Facts;

    /// See [`Op::demanded_operand_bits`](crate::Op::demanded_operand_bits). All bits is always a safe answer.
    fn demanded_operand_bits(self, _bits: u128, _own: usize, _operands: &[Facts]) -> u128 {
        u128::MAX
    }

    /// See [`Op::unchanged_bits`](crate::Op::unchanged_bits). None is always a safe answer.
    fn unchanged_bits(self, _own: usize, _operands: &[Facts]) -> u128 {
        0
    }
}

/// For a target that has no operations of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NoOps {}

impl TargetOp for NoOps {
    fn named(_: &str) -> Option<Self> {
        None
    }

    fn evaluate(self, _: u32, _: &[Word]) -> Option<u128> {
        match self {}
    }

    fn transfer(self, _: u32, _: &[Facts]) -> Facts {
        match self {}
    }
}
