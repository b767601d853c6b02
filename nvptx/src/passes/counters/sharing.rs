//! Lets one counter do for others that take the same steps.
//!
//! ```text
//!     add.s64 %rd2, %rd1, 512;               add.s64 %rd2, %rd1, 512;
//! LOOP:                                  LOOP:
//!                                            add.s64 %rd2, %rd1, 512;
//!     ld.global.u32 %r1, [%rd1];     =>      ld.global.u32 %r1, [%rd1];
//!     ld.global.u32 %r2, [%rd2];             ld.global.u32 %r2, [%rd2];
//!     add.s64 %rd1, %rd1, 4;                 add.s64 %rd1, %rd1, 4;
//!     add.s64 %rd2, %rd2, 4;                 add.s64 %rd2, %rd2, 4;
//! ```
//!
//! `combine` then makes the distance an offset of the address, and drops the second step.

use ptx_opt_dag::{Def, Value};
use ptx_opt_syntax::Type;
use rustc_hash::FxHashMap;

use super::Counter;
use crate::analyses::Analyses;
use crate::function::OperandValue::Immediate;
use crate::function::{Editor, Function, NewInst, Replaceable};
use crate::nodes::Op;
use crate::opcode::Spelling;
use crate::reasons;
use crate::remarks::Evidence;

/// Machine loads and stores take a signed 24-bit offset, of which their own may need some.
const MAX_DISTANCE: u64 = 1 << 22;

/// A counter that is always a constant ahead of another.
pub(super) struct Follower<'a> {
    counter: &'a Counter<'a>,
    leader: &'a Counter<'a>,
    distance: i64,
}

/// Counters with the same loop, step and start but for a constant follow the first of them.
pub(super) fn find<'a>(function: &Function, analyses: &Analyses, counters: &'a [Counter<'a>]) -> Vec<Follower<'a>> {
    let Analyses { ssa, dataflow, .. } = analyses;
    let mut leaders = FxHashMap::default();
    let mut follower = |counter: &'a Counter<'a>| {
        let start = dataflow.affine.of(counter.variable.start?)?;
        let step = step(analyses, counter)?;
        let &mut (leader, first) =
            leaders.entry((counter.variable.of_loop, start.base, step)).or_insert((counter, start.offset));
        let distance = start.offset.checked_sub(first)?;
        let is_free = |def: Def| {
            let users = ssa.users(def).iter().filter(|(user, _)| !counter.variable.increments.contains(user));
            users.map(|&(_, used)| function.operand(used)).all(|it| it.replaceable == Replaceable::ByAddress)
        };
        let pays = distance == 0
            || distance.unsigned_abs() < MAX_DISTANCE && [counter.variable.phi, counter.next].into_iter().all(is_free);
        (leader.variable.phi != counter.variable.phi && pays).then_some(Follower { counter, leader, distance })
    };
    counters.iter().filter_map(&mut follower).collect()
}

/// What a trip adds: a constant, or else a value.
fn step(Analyses { ssa, .. }: &Analyses, counter: &Counter) -> Option<Result<i128, Value>> {
    let phi = ssa.def(counter.variable.phi).value;
    match (counter.variable.step, ssa.dag.as_pure(ssa.def(counter.next).value)?) {
        (Some(constant), _) => Some(Ok(constant)),
        (None, (Op::Add, &[a, b])) => Some(Err(if a == phi { b } else { a })),
        _ => None,
    }
}

impl Follower<'_> {
    pub fn involves(&self, counter: &Counter) -> bool {
        [self.counter, self.leader].iter().any(|it| it.variable.phi == counter.variable.phi)
    }

    pub fn rewrite(&self, editor: &mut Editor, Analyses { ssa, .. }: &Analyses) {
        let [own, leader] = [self.counter, self.leader].map(|it| ssa.def(it.variable.phi).register);
        let sum = Spelling::Typed("add", Type::integer(true, ssa.register_width(own)));
        let sources = [leader.into(), Immediate(self.distance as u64)];
        let inserted = editor.insert_before(self.counter.top, [NewInst::compute(sum, own, &sources)]).at(0);
        let source = Some((self.leader.increment, "that is stepped"));
        let text = "another counter takes the same steps";
        editor.report(inserted, reasons::SHARED_COUNTER, || [Evidence::Stated { text, source }]);
    }
}
