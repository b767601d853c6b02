//! Counts in 32 bits where a 64-bit counter never needs more.
//!
//! ```text
//!     mov.u64 %rd1, 0;                       mov.u64 %rd1, 0;
//!                                            cvt.u32.u64 %i, %rd1;
//!                                            cvt.u32.u64 %n, %rd2;
//! LOOP:                                  LOOP:
//!                                            cvt.u64.u32 %rd1, %i;
//!     ...                          =>        ...
//!     add.s64 %rd1, %rd1, 8;                 add.s32 %i, %i, 8;
//!                                            cvt.u64.u32 %rd1, %i;
//!     setp.lt.u64 %p1, %rd1, %rd2;           setp.lt.u32 %p1, %i, %n;
//! ```
//!
//! Registers are never renamed, so the old phi goes out of use when its register is written anew at the top of the loop.
//! `combine` then narrows the other users. The new counter passes through no conversion on its way round, and its bound is
//! cut before the loop, so `ptxas` still recognizes it, and unrolls the loop.

use std::rc::Rc;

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
    tests: Vec<Test>,
}

/// A comparison of the stepped counter with a register that is set before the loop.
struct Test {
    inst: Inst,
    bound: Register,
    /// The bound is truncated after each of these.
    places: Vec<Inst>,
    is_bound_first: bool,
    /// The same comparison in 32 bits.
    opcode: Rc<Opcode>,
}

/// The words that hold the counter, and the bound of each test.
pub(super) struct Registers {
    narrow: Register,
    bounds: Vec<Register>,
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
    let values = values[0].join(values[1]);
    let is_signed = signedness(values)?;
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
    let users = ssa.users(counter.next).iter();
    let tests = users
        .filter_map(|&(user, _)| bound_test(function, analyses, counter, (values, &starts), user))
        .collect();
    (step_source.is_immediate() || step_source.register().is_some()).then_some(NarrowCounter {
        counter,
        is_signed,
        step,
        subtracts: subtract,
        starts,
        tests,
    })
}

fn bound_test(
    function: &Function,
    analyses: &Analyses,
    counter: &Counter,
    (values, starts): (Facts, &[Inst]),
    inst: Inst,
) -> Option<Test> {
    let Analyses { ssa, loops, .. } = analyses;
    let opcode = &function.inst(inst).opcode;
    let Operation::Compare { combine: None, when_true: None, .. } = opcode.operation()? else { return None };
    ssa.plain_result(inst).filter(|_| function.results(inst).len() == 1)?;
    let [first, second] = [0, 1].map(|position| ssa.reaching_def(function.source_use(inst, position)));
    let is_bound_first = second? == counter.next;
    let bound = if is_bound_first { first? } else { second? };
    let register = ssa.def(bound).register;
    let places = ssa.defining_inst(bound).map_or(starts.to_vec(), |definition| vec![definition]);
    let is_there_after = |&place: &Inst| match ssa.defining_inst(bound) {
        Some(_) => {
            !function.inst(place).may_jump && function.can_name(register, place) && !ssa.is_pinned(register)
        }
        None => {
            analyses.register_at(function, bound, place).is_some()
                && function.written_registers(place).all(|written| written != register)
        }
    };
    let is_fixed = ssa.def_precedes(bound, loops.forest[counter.variable.of_loop].header)
        && loops.forest.contains(counter.variable.of_loop, ssa.block_of(inst))
        && !function.register_type(register).is_float()
        && places.iter().all(is_there_after);
    if !is_fixed {
        return None;
    }
    let both = values.join(analyses.facts_of(bound));
    // Modifiers can come in any order.
    let ty = ["s64", "u64", "b64"].into_iter().find(|ty| opcode.mnemonic.contains(ty))?;
    let kind = match (signedness(both)?, both.sign_bits() > WORD, &ty[..1]) {
        (false, false, "s") => "u",
        (.., own) => own,
    };
    let opcode = Opcode::named(&opcode.mnemonic.replace(ty, &format!("{kind}32")));
    Some(Test { inst, bound: register, places, is_bound_first, opcode })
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
    pub fn introduce(&self, editor: &mut Editor, Analyses { ssa, .. }: &Analyses) -> Registers {
        let wide = ssa.def(self.counter.variable.phi).register;
        let narrow = editor.fresh_register(WORD);
        for &start in &self.starts {
            editor.insert_after(start, [NewInst::resize(false, (WORD, narrow), (2 * WORD, wide))]);
        }
        editor.insert_before(self.counter.top, [self.extension(wide, narrow)]);
        let bounds = self.tests.iter().map(|test| {
            let bound = editor.fresh_register(WORD);
            for &place in &test.places {
                editor.insert_after(place, [NewInst::resize(false, (WORD, bound), (2 * WORD, test.bound))]);
            }
            bound
        });
        Registers { narrow, bounds: bounds.collect() }
    }

    fn extension(&self, wide: Register, narrow: Register) -> NewInst {
        NewInst::resize(self.is_signed, (2 * WORD, wide), (WORD, narrow))
    }

    pub fn step(
        &self,
        editor: &mut Editor,
        Analyses { ssa, .. }: &Analyses,
        Registers { narrow, bounds }: Registers,
    ) {
        for (test, bound) in self.tests.iter().zip(bounds) {
            let result = editor.written_registers(test.inst).next().expect("it has one");
            let sources = if test.is_bound_first { [bound, narrow] } else { [narrow, bound] };
            editor.replace(
                test.inst,
                [NewInst::with_result(Rc::clone(&test.opcode), result, &sources.map(Into::into))],
            );
            report(editor, test.inst);
        }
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
        report(editor, increment);
    }
}

fn report(editor: &mut Editor, inst: Inst) {
    let text = "the counter always fits 32 bits";
    editor.report(inst, reasons::NARROW_COUNTER, || [Evidence::Stated { text, source: None }]);
}
