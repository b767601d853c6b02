//! What a function costs once it is assembled.

use super::occupancy::RegisterRule;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Without `NOP`s.
    pub instructions: usize,
    pub registers: u32,
    pub spills: Spills,
    /// Those of the device functions that are compiled as part of this one, but not inlined.
    pub callee_spills: Spills,
}

/// The cost of each function of a module, if it has machine code of its own.
pub type Costs = Vec<Option<Cost>>;

/// In bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spills {
    pub stores: i64,
    pub loads: i64,
}

impl Cost {
    /// The promise of `--measure`.
    pub fn is_no_worse_than(&self, original: &Self, registers: &RegisterRule) -> bool {
        self.instructions <= original.instructions
            && self.spill_parts().into_iter().zip(original.spill_parts()).all(|(new, old)| new <= old)
            && registers.allows(original.registers, self.registers)
    }

    pub fn spilled_bytes(&self) -> i64 {
        self.spill_parts().iter().sum()
    }

    fn spill_parts(&self) -> [i64; 4] {
        [self.spills.stores, self.spills.loads, self.callee_spills.stores, self.callee_spills.loads]
    }
}

/// The sum of some costs. The lesser is the cheaper.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Total {
    pub instructions: usize,
    pub spilled_bytes: i64,
    pub registers: u32,
}

impl Total {
    pub fn of(costs: impl IntoIterator<Item = Cost>) -> Self {
        costs.into_iter().fold(Self::default(), |sum, cost| Self {
            instructions: sum.instructions + cost.instructions,
            spilled_bytes: sum.spilled_bytes + cost.spilled_bytes(),
            registers: sum.registers + cost.registers,
        })
    }
}
