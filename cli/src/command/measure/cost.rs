//! What a function costs once it is assembled.

use super::occupancy::RegisterRule;
use crate::log::Measurement;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub execution: Execution,
    /// The static count, without `NOP`s.
    pub instructions: usize,
    pub loops: usize,
    pub registers: u32,
    pub spills: Spills,
    /// Those of the device functions that are compiled as part of this one, but not inlined.
    pub callee_spills: Spills,
    /// Its stack frame, and theirs.
    pub local_bytes: i64,
}

/// What came of running a version of a function beside its original.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Execution {
    /// For each launch, how many instructions the original executed and how many this version did.
    Counted(Vec<[u64; 2]>),
    /// Why the original cannot be run.
    NotRun(String),
    /// What this version stores differently, or why it cannot be run although the original can.
    Refused(String),
}

impl Default for Execution {
    fn default() -> Self {
        Self::NotRun(String::new())
    }
}

impl Execution {
    /// Empty unless it is counted.
    pub fn counts(&self) -> &[[u64; 2]] {
        if let Self::Counted(counts) = self { counts } else { &[] }
    }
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
        let is_no_slower = match &self.execution {
            Execution::Counted(counts) => counts.iter().all(|[before, after]| after <= before),
            // Code also gets shorter when `ptxas` stops unrolling a loop, or keeps an array in memory.
            Execution::NotRun(_) => {
                self.instructions <= original.instructions
                    && (self.loops, self.local_bytes) == (original.loops, original.local_bytes)
            }
            Execution::Refused(_) => false,
        };
        is_no_slower
            && self.spill_parts().into_iter().zip(original.spill_parts()).all(|(new, old)| new <= old)
            && registers.allows(original.registers, self.registers)
    }

    /// This is the original's. What is executed is the mean over the launches.
    pub fn against(&self, new: &Self) -> Measurement {
        let counts = new.execution.counts();
        let mean =
            |side: usize| counts.iter().map(|pair| pair[side]).sum::<u64>().checked_div(counts.len() as u64);
        Measurement {
            executed: mean(0).zip(mean(1)).map(Into::into),
            instructions: [self.instructions, new.instructions],
            registers: [self.registers, new.registers],
            spill_bytes: [self.spilled_bytes(), new.spilled_bytes()],
        }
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
    /// How many more instructions are executed than by the originals, over all launches.
    pub extra_executed: i64,
    pub instructions: usize,
    pub spilled_bytes: i64,
    pub registers: u32,
}

impl Total {
    pub fn of<'a>(costs: impl IntoIterator<Item = &'a Cost>) -> Self {
        let extra = |&[before, after]: &[u64; 2]| after as i64 - before as i64;
        costs.into_iter().fold(Self::default(), |sum, cost| Self {
            extra_executed: sum.extra_executed + cost.execution.counts().iter().map(extra).sum::<i64>(),
            instructions: sum.instructions + cost.instructions,
            spilled_bytes: sum.spilled_bytes + cost.spilled_bytes(),
            registers: sum.registers + cost.registers,
        })
    }
}
