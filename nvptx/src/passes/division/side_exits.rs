//! Makes the slow arms of a row of bypasses leave for a cold copy of that row. The hot copy then has no phis, so its
//! quotients are known to fit 32 bits, and so is much that follows from them.
//!
//! ```text
//!     @%p1 bra FAST;                         @%p1 bra FAST;
//!     div.s64 %rd3, %rd1, %rd2;              bra COLD;
//!     bra.uni DONE;
//! FAST:                               =>  FAST:
//!     ...                                    ...
//! DONE:                                      mul.lo.s64 %rd4, %rd3, %rd9;
//!     mul.lo.s64 %rd4, %rd3, %rd9;        BACK:
//!                                            ...
//!                                         COLD:
//!                                            div.s64 %rd3, %rd1, %rd2;
//!                                            mul.lo.s64 %rd4, %rd3, %rd9;
//!                                            bra BACK;
//! ```
//!
//! The row has one way in and one way out, and nothing in it involves other threads. So threads that take different copies
//! meet again where they would have met anyway.

use ptx_opt_dag::{Block, Def, Inst, Ssa};
use rustc_hash::{FxHashMap, FxHashSet};

use super::bypass::Bypass;
use crate::analyses::Analyses;
use crate::cost::WORD;
use crate::function::{Editor, Function, Metadata, NewInst};
use crate::nodes::Nvptx;
use crate::opcode::{Control, Operation};
use crate::reasons;
use crate::remarks::Evidence;

/// The most instructions that are cloned between two bypasses, or after the last.
const MAX_STRAIGHT: usize = 48;

/// A row is cloned if it has this many bypasses and 64-bit products of their results.
const LEAST_GAINS: usize = 3;

/// Bypasses that follow one another, and the code up to the last product of their results.
struct Row<'b> {
    bypasses: Vec<&'b Bypass>,
    /// All but the first branch.
    insts: Vec<Inst>,
    /// What follows from the bypasses' results.
    dependent: FxHashSet<Def>,
    products: usize,
    /// How many of the instructions lead up to the last product, and how many bypasses.
    useful: (usize, usize),
}

pub(super) fn split_off_slow_arms(editor: &mut Editor, analyses: &Analyses, bypasses: &[Bypass]) {
    let ssa = &analyses.ssa;
    let is_wanted = |bypass: &&Bypass| {
        ssa.predecessors(bypass.join).len() == 2
            && !bypass.slow.insts.is_empty()
            && bypass.slow.widest_division(editor) > Some(WORD)
            && !analyses.loops.frequencies.is_cold(bypass.join)
    };
    let mut waiting = FxHashMap::from_iter(bypasses.iter().filter(is_wanted).map(|it| (it.branch, it)));
    let mut rows = Vec::new();
    for bypass in bypasses {
        if let Some(first) = waiting.remove(&bypass.branch) {
            rows.push(Row::starting_with(first, editor, ssa, &mut waiting));
        }
    }
    for row in rows.iter().filter(|row| row.bypasses.len() + row.products >= LEAST_GAINS) {
        row.split(editor, ssa);
    }
}

impl<'b> Row<'b> {
    fn starting_with(
        first: &'b Bypass,
        function: &Function,
        ssa: &Ssa<Nvptx>,
        waiting: &mut FxHashMap<Inst, &'b Bypass>,
    ) -> Self {
        let mut row = Self {
            bypasses: Vec::new(),
            insts: Vec::new(),
            dependent: FxHashSet::default(),
            products: 0,
            useful: (0, 0),
        };
        let mut next = Some(first);
        while let Some(bypass) = next.take() {
            row.bypasses.push(bypass);
            row.insts.extend(bypass.fast.insts.iter().chain(&bypass.slow.insts));
            row.dependent.extend(ssa.phis_of(bypass.join));
            for (position, inst) in straight_line_from(ssa, bypass.join).take(MAX_STRAIGHT).enumerate() {
                next = waiting.remove(&inst);
                if next.is_none() && !is_private(function, ssa, inst) {
                    break;
                }
                row.insts.push(inst);
                if next.is_some() {
                    break;
                }
                if row.note_dependence(function, ssa, inst) || position == 0 {
                    row.useful = (row.insts.len(), row.bypasses.len());
                }
            }
        }
        row.insts.truncate(row.useful.0);
        row.bypasses.truncate(row.useful.1);
        row
    }

    /// Returns whether the instruction is a 64-bit product or sum of what the bypasses give.
    fn note_dependence(&mut self, function: &Function, ssa: &Ssa<Nvptx>, inst: Inst) -> bool {
        if !ssa.used_defs(inst).any(|def| self.dependent.contains(&def)) {
            return false;
        }
        self.dependent.extend(ssa.defs_of(inst));
        match function.inst(inst).opcode.operation() {
            Some(Operation::Product(product)) if product.factor_width > WORD => {
                self.products += 1;
                true
            }
            Some(Operation::Sum { .. }) => true,
            _ => false,
        }
    }

    fn split(&self, editor: &mut Editor, ssa: &Ssa<Nvptx>) -> Option<()> {
        let last = *self.insts.last()?;
        let first = self.insts.iter().copied().min_by_key(|&inst| ssa.layout_index(inst))?;
        let is_in_one_piece = self.insts.iter().all(|&inst| ssa.layout_index(inst) <= ssa.layout_index(last))
            && ssa.layout_index(last) - ssa.layout_index(first) + 1 == self.insts.len() as u32;
        let can_be_labelled = |bypass: &&Bypass| !editor.is_in_inner_scope(bypass.slow.insts[0]);
        if !is_in_one_piece || !self.bypasses.iter().all(can_be_labelled) {
            return None;
        }
        let cold = editor.clone_region(first, last)?;
        for bypass in &self.bypasses {
            let label =
                editor.label_before(cold.insts[&bypass.slow.insts[0]]).expect("it is in the outer scope");
            let exit = editor.insert_before(bypass.slow.insts[0], [NewInst::branch(label)]).at(0);
            editor.attach(exit, Metadata::Cold);
            for &inst in &bypass.slow.insts {
                editor.remove(inst);
                let text = "it runs only if an operand needs more than 32 bits";
                editor.report(inst, reasons::SIDE_EXIT, || [Evidence::Stated { text, source: None }]);
            }
        }
        for inst in self.bypasses[0].fast.insts.iter().map(|inst| cold.insts[inst]) {
            editor.remove(inst);
            let text = "the cold copy is entered only through a slow arm";
            editor.remark(inst, reasons::UNREACHABLE, || [Evidence::Stated { text, source: None }]);
        }
        Some(())
    }
}

/// The instructions from the start of a block, up to the first branch that can go two ways or a join.
fn straight_line_from(ssa: &Ssa<Nvptx>, first: Block) -> impl Iterator<Item = Inst> {
    let blocks = std::iter::successors(Some(first), |&block| match *ssa.successors(block) {
        [(next, _)] if ssa.predecessors(next).len() == 1 => Some(next),
        _ => None,
    });
    blocks.flat_map(|block| ssa.insts_of(block)).copied()
}

/// Whether no other thread can tell which copy of it runs, and `ptxas` has no floats to fuse in it.
fn is_private(function: &Function, ssa: &Ssa<Nvptx>, inst: Inst) -> bool {
    let data = function.inst(inst);
    let is_read_only =
        matches!(data.opcode.operation(), Some(Operation::Load(load, _)) if load.is_of_read_only_memory());
    ssa.is_replaceable(inst)
        && (ssa.effect(inst).is_none() || is_read_only)
        && !data.meaning().is_float()
        && !data.follows_pragma
        && data.control() == Control::Next
}
