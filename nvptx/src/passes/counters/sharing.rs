//! Lets one pointer do for others that take the same steps.
//!
//! ```text
//!     add.s64 %rd2, %rd1, 512;
//! LOOP:                                  LOOP:
//!     ld.global.u32 %r1, [%rd1];     =>      ld.global.u32 %r1, [%rd1];
//!     ld.global.u32 %r2, [%rd2];             ld.global.u32 %r2, [%rd1+512];
//!     add.s64 %rd1, %rd1, 4;                 add.s64 %rd1, %rd1, 4;
//!     add.s64 %rd2, %rd2, 4;
//! ```
//!
//! Counters whose distance is not a constant stay apart: adding that in each trip costs as much as the step.

use ptx_opt_dag::{Inst, Register, Use, Value};
use rustc_hash::FxHashMap;

use super::Counter;
use crate::analyses::Analyses;
use crate::function::{Editor, Function, Replaceable};
use crate::nodes::Op;
use crate::reasons;
use crate::remarks::Evidence;

/// Machine loads and stores take a signed 24-bit offset.
const MAX_OFFSET: u64 = 1 << 23;

/// A counter that is always a constant ahead of another, and serves only as an address.
pub(super) struct Follower<'a> {
    counter: &'a Counter<'a>,
    leader: &'a Counter<'a>,
    addresses: Vec<Address>,
}

/// A use of a follower, with the register of its leader that can take its place, and what to add to that.
struct Address {
    access: Inst,
    used: Use,
    base: Register,
    displacement: i64,
}

/// What a trip adds.
#[derive(PartialEq, Eq, Hash)]
enum Step {
    Constant(i128),
    Value(Value),
}

/// Counters with the same loop, step and start but for a constant follow the first of them.
pub(super) fn find<'a>(
    function: &Function,
    analyses: &Analyses,
    counters: &'a [Counter<'a>],
) -> Vec<Follower<'a>> {
    let mut leaders = FxHashMap::default();
    let mut follower = |counter: &'a Counter<'a>| {
        let start = analyses.dataflow.affine.of(counter.variable.start?)?;
        let key = (counter.variable.of_loop, start.base, step(analyses, counter)?);
        let &mut (leader, first) = leaders.entry(key).or_insert((counter, start.offset));
        if leader.variable.phi == counter.variable.phi {
            return None;
        }
        let addresses = addresses(function, analyses, counter, leader, start.offset.checked_sub(first)?)?;
        Some(Follower { counter, leader, addresses })
    };
    counters.iter().filter_map(&mut follower).collect()
}

fn step(Analyses { ssa, .. }: &Analyses, counter: &Counter) -> Option<Step> {
    let phi = ssa.def(counter.variable.phi).value;
    match (counter.variable.step, ssa.dag.as_pure(ssa.def(counter.next).value)?) {
        (Some(constant), _) => Some(Step::Constant(constant)),
        (None, (Op::Add, &[a, b])) => Some(Step::Value(if a == phi { b } else { a })),
        _ => None,
    }
}

/// `None` if the counter has any other use.
fn addresses(
    function: &Function,
    analyses: &Analyses,
    counter: &Counter,
    leader: &Counter,
    distance: i64,
) -> Option<Vec<Address>> {
    let ssa = &analyses.ssa;
    let (phi, increments) = (counter.variable.phi, &counter.variable.increments);
    let step = counter.variable.step.and_then(|step| i64::try_from(step).ok());
    let mut addresses = Vec::new();
    for def in increments.iter().flat_map(|&inst| ssa.defs_of(inst)).chain([phi]) {
        if ssa.phi_users(def).iter().any(|&user| user != phi) {
            return None;
        }
        // The leader may have been stepped when this one has not, or the other way round.
        let stand_ins = match ssa.def(def).value == ssa.def(phi).value {
            true => [(leader.variable.phi, Some(0)), (leader.next, step.and_then(i64::checked_neg))],
            false => [(leader.next, Some(0)), (leader.variable.phi, step)],
        };
        for &(user, used) in ssa.users(def).iter().filter(|(user, _)| !increments.contains(user)) {
            let operand = function.operand(used);
            let address = stand_ins.into_iter().find_map(|(stand_in, lead)| {
                let displacement = distance.checked_add(lead?)?;
                let is_short = operand.offset.checked_add(displacement)?.unsigned_abs() < MAX_OFFSET;
                let base = analyses.register_at(function, stand_in, user).filter(|_| is_short)?;
                Some(Address { access: user, used, base, displacement })
            });
            addresses.push(address.filter(|_| operand.replaceable == Replaceable::ByAddress)?);
        }
    }
    increments.iter().all(|&inst| ssa.plain_result(inst).is_some()).then_some(addresses)
}

impl Follower<'_> {
    pub fn involves(&self, counter: &Counter) -> bool {
        [self.counter, self.leader].iter().any(|it| it.variable.phi == counter.variable.phi)
    }

    pub fn rewrite(&self, editor: &mut Editor) {
        for &Address { access, used, base, displacement } in &self.addresses {
            editor.displace_address(used, base, displacement);
            editor.remark(access, reasons::SHARED_COUNTER, || None);
        }
        for &inst in &self.counter.variable.increments {
            editor.remove(inst);
            let source = Some((self.leader.increment, "that is stepped"));
            let text = "another counter takes the same steps";
            editor.report(inst, reasons::SHARED_COUNTER, || [Evidence::Stated { text, source }]);
        }
    }
}
