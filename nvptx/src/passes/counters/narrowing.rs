//! Counts in 32 bits where a 64-bit counter never needs more.
//!
//! ```text
//!     mov.u64 %rd1, 0;                       mov.u64 %rd1, 0;
//!                                            cvt.u32.u64 %i, %rd1;
//! LOOP:                                  LOOP:
//!                                            cvt.u64.u32 %rd1, %i;
//!     ...                          =>        ...
//!     add.s64 %rd1, %rd1, 8;                 add.s32 %i, %i, 8;
//!                                            cvt.u64.u32 %rd1, %i;
//!     setp.lt.u64 %p1, %rd1, 120;            setp.lt.u64 %p1, %rd1, 120;
//! ```
//!
//! Registers are never renamed, so the old phi goes out of use when its register is written anew at the top of the loop.
//! `combine` then narrows the test and the other users. The new counter passes through no conversion on its way round, so
//! `ptxas` still recognizes it, and unrolls the loop.

use ptx_opt_dag::{Inst, Register};
use ptx_opt_known_bits::Facts;

use super::Counter;
use crate::analyses::Analyses;
use crate::cost::WORD;
use crate::function::{Editor, Function, NewInst, OperandValue, Replaceable, Sequence};
use crate::nodes::Op;
use crate::opcode::{Carry, Opcode, Operation};
use crate::reasons;
use crate::remarks::Evidence;

/// How many values are followed from a counter.
const MAX_LINEAR: usize = 256;

pub(super) struct NarrowCounter<'a> {
    counter: &'a Counter<'a>,
    is_signed: bool,
    /// Which source of the increment is the step.
    step: usize,
    subtracts: bool,
    /// The instructions that compute what it starts from.
    starts: Vec<Inst>,
}

pub(super) fn find<'a>(
    function: &Function,
    analyses: &Analyses,
    counter: &'a Counter<'a>,
) -> Option<NarrowCounter<'a>> {
    let ssa = &analyses.ssa;
    let phi = counter.variable.phi;
    let Operation::Sum { subtract, saturate: false, carry } =
        function.inst(counter.increment).opcode.operation()?
    else {
        return None;
    };
    if carry != Carry::default() || ssa.register_width(ssa.def(phi).register) != 2 * WORD {
        return None;
    }
    let values = [phi, counter.next].map(|def| analyses.facts_of(def));
    let is_signed = signedness(values[0].join(values[1]))?;
    if scales_into_address(function, analyses, counter) {
        return None;
    }
    let source = |position| ssa.reaching_def(function.source_use(counter.increment, position));
    let step = usize::from(source(0).is_some_and(|def| ssa.def(def).value == ssa.def(phi).value));
    let step_source = function.sources(counter.increment)[step];
    let entering = ssa.incoming(phi).iter().filter(|&&def| def < phi);
    let starts = entering.map(|&def| {
        let inst = ssa.defining_inst(def)?;
        let is_once_per_entry = ssa.guard(inst).is_none() && !function.inst(inst).may_jump;
        (is_once_per_entry && function.can_name(ssa.def(def).register, inst)).then_some(inst)
    });
    let starts = starts.collect::<Option<Vec<Inst>>>()?;
    (step_source.is_immediate() || step_source.register().is_some()).then_some(NarrowCounter {
        counter,
        is_signed,
        step,
        subtracts: subtract,
        starts,
    })
}

/// Whether an address is a constant multiple of the counter, plus something. `ptxas` folds the trips of an unrolled loop into
/// the offsets of such an address, but not through an extension.
fn scales_into_address(function: &Function, Analyses { ssa, .. }: &Analyses, counter: &Counter) -> bool {
    let mut linear = vec![counter.variable.phi];
    for next in 0..MAX_LINEAR {
        let Some(&def) = linear.get(next) else { return false };
        for &(user, used) in ssa.users(def) {
            let is_linear = match function.inst(user).opcode.operation() {
                _ if function.operand(used).replaceable == Replaceable::ByAddress => return true,
                Some(Operation::Sum { .. } | Operation::Move | Operation::Node(Op::Or)) => true,
                Some(Operation::Node(Op::Shl)) => function.sources(user)[1].is_immediate(),
                Some(Operation::Product(_)) => {
                    function.sources(user)[1].is_immediate() || used == function.source_use(user, 2)
                }
                _ => false,
            };
            linear.extend(ssa.defs_of(user).filter(|_| is_linear));
        }
    }
    true
}

/// Whether the values are words extended by their sign, or else with zeros, if they are either.
fn signedness(values: Facts) -> Option<bool> {
    if values.unsigned_max() >> WORD == 0 { Some(false) } else { (values.sign_bits() > WORD).then_some(true) }
}

impl NarrowCounter<'_> {
    /// Returns the new counter's register.
    pub fn introduce(&self, editor: &mut Editor, Analyses { ssa, .. }: &Analyses) -> Register {
        let wide = ssa.def(self.counter.variable.phi).register;
        let narrow = editor.fresh_register(WORD);
        for &start in &self.starts {
            editor.insert_after(start, [NewInst::resize(false, (WORD, narrow), (2 * WORD, wide))]);
        }
        editor.insert_before(self.counter.top, [self.extension(wide, narrow)]);
        narrow
    }

    fn extension(&self, wide: Register, narrow: Register) -> NewInst {
        NewInst::resize(self.is_signed, (2 * WORD, wide), (WORD, narrow))
    }

    pub fn step(&self, editor: &mut Editor, Analyses { ssa, .. }: &Analyses, narrow: Register) {
        let Counter { increment, next, .. } = *self.counter;
        let step = editor.sources(increment)[self.step].value;
        let mut code = Sequence::new(editor);
        let step = match step {
            OperandValue::Immediate(bits) => OperandValue::Immediate((bits as u32).into()),
            _ => code.add("cvt.u32.u64", &[step]).into(),
        };
        let mut code = code.finish();
        let opcode = Opcode::named(if self.subtracts { "sub.s32" } else { "add.s32" });
        code.push(NewInst::with_result(opcode, narrow, &[narrow.into(), step]));
        code.push(self.extension(ssa.def(next).register, narrow));
        editor.replace(increment, code);
        let text = "the counter always fits 32 bits";
        editor.report(increment, reasons::NARROW_COUNTER, || [Evidence::Stated { text, source: None }]);
    }
}
