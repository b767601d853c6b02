//! Carries two halves through a join as one word, if they are only unpacked before it and packed again after it. Triton's
//! pipelined loops do that to each register of a matrix, and `ptxas` spends instructions on both steps.
//!
//! ```text
//!     mov.b32 {%rs1, %rs2}, %r1;             mov.b32 {%rs1, %rs2}, %r1;
//!                                            mov.b32 %t, {%rs1, %rs2};
//! LOOP:                                  LOOP:
//!     mov.b32 %r2, {%rs1, %rs2};     =>      mov.b32 %r2, %t;
//!     ...                                    ...
//!     mov.b32 {%rs1, %rs2}, %r3;             mov.b32 {%rs1, %rs2}, %r3;
//!                                            mov.b32 %t, {%rs1, %rs2};
//! ```
//!
//! The new register is written after every write that can reach the pack, so it always holds the two halves. `combine` then
//! cancels each new pack against its unpack.

use std::collections::BTreeSet;

use ptx_opt_dag::{Def, Inst, Ssa};

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::cost::WORD;
use crate::function::{Editor, Function, NewInst};
use crate::nodes::{Nvptx, Op};
use crate::opcode::Operation;
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const PACK_PHIS: Pass = Pass { name: "pack-phis", applies, run };

/// How many phis are followed from a pack.
const MAX_PHIS: usize = 8;

struct PackedPhi {
    pack: Inst,
    /// The last instruction of each write to the two halves.
    writes: BTreeSet<Inst>,
}

fn applies(function: &Function) -> bool {
    function.insts().any(|inst| packs_halves(function, inst))
}

fn packs_halves(function: &Function, inst: Inst) -> bool {
    function.inst(inst).opcode.operation() == Some(Operation::Pack)
        && matches!(function.sources(inst), [low, _] if low.ty.width == WORD / 2)
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if !context.strategy.changes_widths()
        || find(editor, context.analyses).is_empty()
        || context.analyses.pin_hazards(editor).keeps_structure
    {
        return Ok(());
    }
    for PackedPhi { pack, writes } in find(editor, context.analyses) {
        let (opcode, word) = (editor.inst(pack).opcode.clone(), editor.fresh_register(WORD));
        let halves = [0, 1].map(|position| editor.sources(pack)[position].value);
        for write in writes {
            editor.insert_after(write, [NewInst::with_result(opcode.clone(), word, &halves)]);
        }
        let result = editor.written_registers(pack).next().expect("it has one");
        editor.replace(pack, [NewInst::copy(WORD, result, word)]);
        editor.report(pack, reasons::PACKED_PHI, || None);
    }
    Ok(())
}

fn find(function: &Function, Analyses { ssa, .. }: &Analyses) -> Vec<PackedPhi> {
    let packed_phi = |pack: Inst| {
        ssa.plain_result(pack)?;
        let [low, high] = [0, 1].map(|position| ssa.reaching_def(function.source_use(pack, position)));
        let registers = [low?, high?].map(|def| ssa.def(def).register);
        let (mut phis, mut writes) = (vec![[low?, high?]], BTreeSet::new());
        for next in 0..MAX_PHIS {
            let Some(&pair) = phis.get(next) else {
                let can_repack = |&write: &Inst| {
                    registers.iter().all(|&it| function.can_name(it, write) && !ssa.is_pinned(it))
                };
                return writes.iter().all(can_repack).then_some(PackedPhi { pack, writes });
            };
            for incoming in incoming_pairs(ssa, pair, pack)? {
                match last_write(ssa, incoming) {
                    Some(write) => _ = writes.insert(write),
                    None if !phis.contains(&incoming) => phis.push(incoming),
                    None => {}
                }
            }
        }
        None
    };
    ssa.insts().iter().copied().filter(|&inst| packs_halves(function, inst)).filter_map(packed_phi).collect()
}

/// What each edge brings to two phis of one block, which no instruction but `pack` reads.
fn incoming_pairs(ssa: &Ssa<Nvptx>, pair: [Def; 2], pack: Inst) -> Option<impl Iterator<Item = [Def; 2]>> {
    let [low, high] = pair
        .map(|phi| ssa.block_of_phi(phi).filter(|_| ssa.users(phi).iter().all(|&(user, _)| user == pack)));
    (low? == high?)
        .then(|| ssa.incoming(pair[0]).iter().zip(ssa.incoming(pair[1])).map(|(&low, &high)| [low, high]))
}

/// The later of the instructions of one block that write two defs, if those are the halves of a word or constants.
fn last_write(ssa: &Ssa<Nvptx>, pair: [Def; 2]) -> Option<Inst> {
    let dag = &ssa.dag;
    let word_at = |def: Def, wanted: u32| match dag.as_pure(ssa.def(def).value)? {
        (Op::Extract, &[word, offset])
            if dag.width(word) == WORD && dag.as_constant(offset)? == wanted.into() =>
        {
            Some(word)
        }
        _ => None,
    };
    let is_whole = word_at(pair[0], 0).is_some_and(|word| word_at(pair[1], WORD / 2) == Some(word))
        || pair.iter().all(|&def| dag.as_constant(ssa.def(def).value).is_some());
    let [low, high] = [ssa.defining_inst(pair[0])?, ssa.defining_inst(pair[1])?];
    (is_whole && ssa.block_of(low) == ssa.block_of(high))
        .then(|| if ssa.dominates(pair[0], high) { high } else { low })
}
