//! What a whole function costs, and whether a new version of it is worth having.

use ptx_opt_dag::{Nesting, Site};

use super::cost::{Costs, ONE, WORD};
use crate::decode::{Meaning, Operation};
use crate::lift::Lifted;
use crate::nodes::Op;
use ptx_opt_syntax::Space;

/// Any change makes `ptxas` allocate registers anew, which moves the work in a loop by a few percent either way, and
/// more so in a long one. So a function with loops is changed only if that promises this much.
const LEAST_PERCENT_SAVED: u64 = 1;
const LEAST_PERCENT_SAVED_WITH_LONG_LOOPS: u64 = 5;
/// In machine instructions, for all the loops of a function together.
const LONG_LOOPS: u64 = 100;

/// Roughly how many machine instructions a function has.
pub(crate) fn estimate(lifted: &Lifted) -> u32 {
    const CALL: u32 = 8 * ONE;
    let mut routines = Vec::new();
    let cost = |&site: &Site| match long_division(lifted, site) {
        // Each kind of long division is one routine, however often it is called.
        Some(op) if routines.contains(&op) => CALL,
        Some(op) => {
            routines.push(op);
            CALL + cost(lifted, site)
        }
        None => cost(lifted, site),
    };
    lifted.function.sites().iter().map(cost).sum::<u32>() / ONE
}

/// Roughly what a thread executes, in the unit of [`Costs`].
#[derive(Default)]
pub(crate) struct Workload {
    /// Without the 64-bit divisions, most of which a branch leads around.
    common: u64,
    long_divisions: u64,
    /// The size of the code in loops.
    in_loops: u64,
}

impl Workload {
    pub fn of(lifted: &Lifted) -> Self {
        let (nesting, mut workload) = (Nesting::of(&lifted.function), Self::default());
        for &site in lifted.function.sites() {
            let frequency = u64::from(nesting.as_ref().map_or(1, |nesting| nesting.frequency(site)));
            let cost = u64::from(cost(lifted, site));
            if long_division(lifted, site).is_some() {
                workload.long_divisions += frequency * cost;
                continue;
            }
            workload.common += frequency * cost;
            workload.in_loops += if frequency > 1 { cost } else { 0 };
        }
        workload
    }

    pub fn has_loops(&self) -> bool {
        self.in_loops > 0
    }

    pub fn is_clearly_above(&self, new: &Self) -> bool {
        let has_long_loops = self.in_loops >= LONG_LOOPS * u64::from(ONE);
        let least_percent =
            if has_long_loops { LEAST_PERCENT_SAVED_WITH_LONG_LOOPS } else { LEAST_PERCENT_SAVED };
        let saved = (self.common + self.long_divisions).saturating_sub(new.common + new.long_divisions);
        100 * saved >= least_percent * self.common
    }
}

fn long_division(lifted: &Lifted, site: Site) -> Option<Op> {
    match lifted.decoded.sites[site].meaning {
        Meaning::Modelled(Operation::Node(op @ (Op::UDiv | Op::SDiv | Op::URem | Op::SRem)))
            if lifted.decoded.arguments(site)[0].width > WORD =>
        {
            Some(op)
        }
        _ => None,
    }
}

/// An instruction that is not modelled counts as one.
fn cost(lifted: &Lifted, site: Site) -> u32 {
    match lifted.decoded.sites[site].meaning {
        // Most become operands in a constant bank.
        Meaning::Modelled(Operation::Load(load, _)) if load.access.space == Some(Space::Param) => 1,
        Meaning::Modelled(_) => Costs::new(lifted).of_site(site),
        // Most of those that pruning leaves go to the next line.
        _ if lifted.decoded.sites[site].may_jump && lifted.function.guard(site).is_none() => 0,
        _ => ONE,
    }
}
