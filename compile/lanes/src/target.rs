//! The little that IR adds to the DAG.

use std::rc::Rc;

use ptx_opt_dag::{FactCache, NoOps, Target};
use ptx_opt_ir::Value;
use ptx_opt_known_bits::Facts;

#[derive(Default)]
pub struct Lanes(Rc<FactCache<NoOps>>);

#[derive(Debug)]
pub enum Effect {
    /// Gives a value that is not modelled.
    Opaque(Facts),
    /// One lane of a masked access.
    Access,
}

impl Target for Lanes {
    type Op = NoOps;
    /// A lane of a parameter or of a global's address, with what is known about it.
    type Input = (Value, u32, Facts);
    type Effect = Effect;

    fn cache(&self) -> &Rc<FactCache<NoOps>> {
        &self.0
    }

    fn input_facts(&self, (.., facts): Self::Input, _: u32) -> Facts {
        facts
    }

    fn is_below(&self, _: Self::Input, _: Self::Input) -> bool {
        false
    }

    fn follows_operand(_: &Effect) -> bool {
        false
    }

    fn effect_facts(&self, effect: &Effect, _: u32, width: u32, _: Option<Facts>) -> Facts {
        if let Effect::Opaque(facts) = *effect { facts } else { Facts::unknown(width) }
    }

    fn required_trailing_zeros(&self, effect: &Effect) -> Option<u32> {
        matches!(effect, Effect::Access).then_some(0)
    }
}
