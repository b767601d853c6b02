//! The nodes that PTX adds to the DAG, and what is known about them.

mod effect;
mod evaluate;
mod input;
mod op;
mod transfer;

use ptx_opt_dag::Target;
use ptx_opt_known_bits::Facts;

pub use self::effect::{Access, Effect, Exchange, Extension, Load, Path};
pub use self::input::{Input, LaunchBounds, SpecialRegister};
pub use self::op::{NvOp, Overflow, PermuteMode, Rounding};
use crate::syntax::Space;

/// A pure operation of a PTX function's DAG.
pub type Op = ptx_opt_dag::Op<NvOp>;

/// The PTX target, for one function.
pub struct Nvptx {
    pub launch: LaunchBounds,
}

impl Target for Nvptx {
    type Op = NvOp;
    type Input = Input;
    type Effect = Effect;

    fn input_facts(&self, input: Input, width: u32) -> Facts {
        match input {
            Input::Special(register) => register.facts(&self.launch),
            Input::Address { trailing_zeros, .. } => Facts::aligned(width, trailing_zeros),
        }
    }

    fn is_below(&self, first: Input, second: Input) -> bool {
        matches!((first, second), (Input::Special(first), Input::Special(second)) if first.is_below(second))
    }

    fn effect_facts(&self, effect: &Effect, width: u32, operand: Option<Facts>) -> Facts {
        match (effect, operand) {
            (Effect::Exchange(exchange), Some(each)) if each.width() == width => exchange.facts(each),
            _ => {
                effect.as_load().map_or(Facts::unknown(width), |(load, elements)| load.facts(elements, width))
            }
        }
    }

    fn required_trailing_zeros(&self, effect: &Effect) -> Option<u32> {
        // `ptxas` lays parameters out as it likes, so their addresses are not real ones.
        let access = effect.access().filter(|access| access.space != Some(Space::Param))?;
        Some((access.memory_width / 8).ilog2())
    }
}
