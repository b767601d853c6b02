//! Gives a generic access the state space of the variable that it is in, as LLVM's `InferAddressSpaces` does.
//!
//! ```text
//! mov.u64 %rd1, tile;                      mov.u64 %rd1, tile;
//! cvta.shared.u64 %rd2, %rd1;        =>    mov.b64 %rd2, %rd1;
//! add.s64 %rd4, %rd2, %rd3;                add.s64 %rd4, %rd2, %rd3;
//! ld.u32 %r1, [%rd4];                      ld.shared.u32 %r1, [%rd4];
//! ```
//!
//! The conversion goes if all that follows from it is sums and accesses. Each access must be known to lie inside the
//! variable, since a generic address plus some offset may be anywhere.

use ptx_opt_dag::{Def, Inst, Mutability, NodeKind, Value};
use ptx_opt_known_bits::Facts;
use ptx_opt_syntax::Space;

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::function::{Editor, Function, NewInst, Operand};
use crate::nodes::{Access, Input, Load, NvOp, Op};
use crate::opcode::Operation;
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const INFER_ADDRESS_SPACES: Pass =
    Pass { name: "infer-address-spaces", applies: has_generic_shared, run };

/// How many addresses are followed from one conversion.
const MAX_ADDRESSES: usize = 1024;

const TO_GENERIC: Op = Op::Target(NvOp::ConvertAddress { space: Space::Shared, to_generic: true });

fn has_generic_shared(function: &Function) -> bool {
    function.has_operation(|it| it == Operation::Node(TO_GENERIC))
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if !context.strategy.changes_accesses_and_unused_bits() || find(editor, context.analyses).is_empty() {
        return Ok(());
    }
    context.analyses.pin_hazards(editor);
    for (conversion, accesses) in find(editor, context.analyses) {
        let result = editor.written_registers(conversion).next().expect("it has one");
        let copy = NewInst::copy(editor.address_width, result, editor.sources(conversion)[0].value);
        editor.replace(conversion, [copy]);
        editor.report(conversion, reasons::KNOWN_SPACE, || None);
        for access in accesses {
            let sources = editor.sources(access);
            let new = NewInst {
                results: editor.results(access).iter().map(|result| result.register.expand()).collect(),
                sources: sources.iter().map(|source| source.value).collect(),
                address_offset: sources[0].offset,
                ..NewInst::new(editor.inst(access).opcode.in_shared_memory())
            };
            editor.replace(access, [new.guarded(editor.guard(access))]);
            editor.report(access, reasons::KNOWN_SPACE, || None);
        }
    }
    Ok(())
}

fn find(function: &Function, analyses: &Analyses) -> Vec<(Inst, Vec<Inst>)> {
    let ssa = &analyses.ssa;
    let with_accesses = |&inst: &Inst| {
        let def = ssa.plain_result(inst)?;
        let (TO_GENERIC, &[address]) = ssa.dag.as_pure(ssa.def(def).value)? else { return None };
        let NodeKind::Input(Input::Address { symbol, .. }) = *ssa.dag.kind(ssa.dag.node(address)) else {
            return None;
        };
        if function.inst(inst).opcode.operation()? != Operation::Node(TO_GENERIC)
            || ssa.dag.width(address) != function.address_width
        {
            return None;
        }
        Some((inst, accesses_inside(function, analyses, def, function.symbols[symbol].bytes)?))
    };
    ssa.insts().iter().filter_map(with_accesses).collect()
}

/// `None` if the address of a variable of this size has any other use.
fn accesses_inside(function: &Function, analyses: &Analyses, start: Def, size: u64) -> Option<Vec<Inst>> {
    let ssa = &analyses.ssa;
    let mut accesses = Vec::new();
    let mut addresses = vec![start];
    let mut next = 0;
    while let Some(&address) = addresses.get(next) {
        next += 1;
        if next > MAX_ADDRESSES
            || !ssa.phi_users(address).is_empty()
            || ssa.is_pinned(ssa.def(address).register)
        {
            return None;
        }
        for &(user, used) in ssa.users(address) {
            match function.inst(user).opcode.operation()? {
                Operation::Move | Operation::Sum { subtract: false, saturate: false, .. } => {
                    addresses.push(ssa.plain_result(user)?)
                }
                Operation::Product(_)
                    if used == function.source_use(user, 2) && function.sources(user).len() == 3 =>
                {
                    addresses.push(ssa.plain_result(user)?);
                }
                Operation::Load(Load { access, .. }, _) | Operation::Store(access, _)
                    if used == function.source_use(user, 0) =>
                {
                    let offset = offset_from(analyses, ssa.def(start).value, user)?;
                    if !can_name_space(function, analyses, user, access)
                        || offset.unsigned_max() + u128::from(access.memory_width / 8) > size.into()
                    {
                        return None;
                    }
                    accesses.push(user);
                }
                _ => return None,
            }
        }
    }
    accesses.sort_unstable();
    accesses.dedup();
    Some(accesses)
}

fn offset_from(Analyses { ssa, dataflow, .. }: &Analyses, start: Value, access: Inst) -> Option<Facts> {
    let address = ssa.dag.own_operands(ssa.effect(access)?)[0];
    dataflow.affine.difference(start, address, |atom| dataflow.facts.of(atom))
}

/// Only the plainest accesses mean the same in every state space.
fn can_name_space(function: &Function, Analyses { ssa, .. }: &Analyses, inst: Inst, access: Access) -> bool {
    let data = function.inst(inst);
    let is_plain = |source: &Operand| source.is_immediate() || source.register().is_some();
    access.space.is_none()
        && access.memory_width <= 128
        && matches!(data.opcode.access_stem.as_deref(), Some("ld" | "st" | "ld.volatile" | "st.volatile"))
        && ssa.mutability(inst) != Mutability::Pinned
        && !data.follows_pragma
        && function.sources(inst).iter().all(is_plain)
        && function.results(inst).iter().all(|result| result.register.is_some())
}
