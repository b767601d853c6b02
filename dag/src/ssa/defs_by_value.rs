//! Which defs hold each value, for a pass that wants to read one.

use ptx_opt_cfg::index::Groups;

use crate::{Def, Ssa, Target, Value};

/// How many of a value's defs are offered.
const MAX_OFFERED: usize = 8;

pub struct DefsByValue(Groups<Value, Def>);

impl DefsByValue {
    pub fn new<T: Target>(ssa: &Ssa<T>) -> Self {
        let pairs = Vec::from_iter(ssa.defs().map(|def| (ssa.def(def).value, def)));
        Self(Groups::new(ssa.dag.value_count(), &pairs))
    }

    /// The earliest first.
    pub fn of(&self, value: Value) -> impl Iterator<Item = Def> {
        self.0.of(value).iter().copied().take(MAX_OFFERED)
    }
}
