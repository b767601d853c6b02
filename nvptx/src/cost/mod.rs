//! The cost model: how much machine code `ptxas` makes of an instruction, and how much of a function a thread executes.

mod function;
mod instruction;

pub use self::function::static_size;
pub(crate) use self::function::{
    Baseline, Estimate, division, executed, is_cold, is_nearly_predicated, of_each_inst,
};
pub(crate) use self::instruction::{Costs, Foldable, ONE, Shape, SourceShape, WORD, loads_with_zeros};
