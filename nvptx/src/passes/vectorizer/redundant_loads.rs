//! Redundant load elimination: a load of what an earlier one has loaded becomes a copy.

use std::ops::ControlFlow;

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{EarlierEffect, Inst, MemoryChain, Register};
use ptx_opt_syntax::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory_op::{ChainItem, MemoryOp};
use super::{Vectorizer, WINDOW};
use crate::function::NewInst;
use crate::nodes::Nvptx;
use crate::opcode::FloatRole;
use crate::reasons;
use crate::remarks::Evidence;

/// An access by its index, and a lane of it.
type Lane = (usize, usize);

struct LoadSearch<'s> {
    chain: &'s MemoryChain<'s, Nvptx>,
    ops: &'s [MemoryOp],
    indices: SecondaryMap<Inst, Option<u32>>,
    is_redundant: Vec<bool>,
    /// `ptxas` may merge the products of two loads that have become one, and fuse them otherwise.
    may_cross_blocks: bool,
}

impl Vectorizer<'_, '_, '_> {
    /// The redundant loads leave `ops`. They no longer touch memory, and no conflicting store moves across the loads
    /// that they copy.
    pub(super) fn eliminate_redundant_loads(&mut self, chain: &MemoryChain<Nvptx>, ops: &mut Vec<MemoryOp>) {
        let redundant = self.find_redundant_loads(chain, ops);
        let removed = FxHashSet::<Inst>::from_iter(redundant.iter().map(|&(index, _)| ops[index].inst));
        // The copy of each lane that is used again, since its own register may be overwritten.
        let mut copies = FxHashMap::<Lane, Register>::default();
        for (later, sources) in redundant {
            let load = &ops[later];
            let mut new = Vec::new();
            for ((destination, width), &source) in self.destinations(load.inst).into_iter().zip(&sources) {
                let copy = *copies.entry(source).or_insert_with(|| self.editor.fresh_register(width));
                new.push(NewInst::copy(width, destination, copy).guarded(self.guard(load)));
            }
            let text = match load.is_non_coherent() {
                true => "`.nc` promises that no store changes these bytes",
                false => "no store in between can change these bytes",
            };
            let evidence =
                Evidence::Stated { text, source: Some((ops[sources[0].0].inst, "they are loaded")) };
            self.replace(&mut ops[later], new, reasons::REPEATED_LOAD, Some(evidence));
        }

        let mut saves = Vec::from_iter(copies);
        saves.sort_unstable();
        for lanes in saves.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let first = &mut ops[lanes[0].0.0];
            let registers = self.destinations(first.inst);
            let new = lanes
                .iter()
                .map(|&((_, lane), copy)| NewInst::copy(registers[lane].1, copy, registers[lane].0));
            self.editor.insert_after(first.inst, new);
            self.editor.remark(first.inst, reasons::NEW_COPY, || None);
            first.is_movable = false;
        }
        ops.retain(|op| !removed.contains(&op.inst));
    }

    /// Each redundant load with the source of each of its lanes.
    pub(super) fn find_redundant_loads(
        &self,
        chain: &MemoryChain<Nvptx>,
        ops: &[MemoryOp],
    ) -> Vec<(usize, Vec<Lane>)> {
        let is_product = |&inst: &Inst| self.editor.inst(inst).opcode.roles.float == Some(FloatRole::Product);
        let mut search = LoadSearch {
            chain,
            ops,
            indices: SecondaryMap::with_capacity(self.ssa.inst_count()),
            is_redundant: vec![false; ops.len()],
            may_cross_blocks: !self.ssa.insts().iter().any(is_product),
        };
        // Hardly any load reads an element that another has read, and only those that do need a walk.
        let mut loaded = FxHashSet::default();
        let mut redundant = Vec::new();
        for (index, op) in ops.iter().enumerate() {
            search.indices[op.inst] = Some(index as u32);
            if !op.is_movable || op.load.is_none() {
                continue;
            }
            let offsets = (0..op.lanes).map(|lane| op.offset + i64::from(lane * op.width / 8));
            if offsets.filter(|&offset| loaded.insert((op.key.unguarded(), offset))).count() > 0 {
                continue;
            }
            let lanes = (0..op.lanes as usize).map(|lane| self.earlier_lane(&search, op, lane));
            if let Some(sources) = lanes.collect::<Option<Vec<Lane>>>() {
                redundant.push((index, sources));
                search.is_redundant[index] = true;
            }
        }
        redundant
    }

    /// Walks the chain back from a load, up to anything that may have written what it reads.
    fn earlier_lane(&self, search: &LoadSearch, wanted: &MemoryOp, lane: usize) -> Option<Lane> {
        // Threads that went another way may have written any other memory.
        let is_out_of_reach =
            wanted.is_private() || wanted.is_non_coherent() || wanted.key.space == Some(Space::Const);
        let may_leave_run = search.may_cross_blocks && is_out_of_reach;
        let mut steps = 0;
        let found = search.chain.walk_back(wanted.inst, |EarlierEffect { inst, dominates }| {
            steps += 1;
            let index = match (self.chain_item(inst), search.indices[inst]) {
                _ if steps > WINDOW => return ControlFlow::Break(None),
                (Some(ChainItem::Access), Some(index)) => index as usize,
                (Some(ChainItem::Harmless), _) => return ControlFlow::Continue(()),
                (Some(ChainItem::Branch), _) if may_leave_run => return ControlFlow::Continue(()),
                _ => return ControlFlow::Break(None),
            };
            let earlier = &search.ops[index];
            if earlier.conflicts_with(wanted) || earlier.run != wanted.run && !may_leave_run {
                return ControlFlow::Break(None);
            }
            match self.same_lane(earlier, wanted, lane) {
                Some(source) if dominates && !search.is_redundant[index] => {
                    ControlFlow::Break(Some((index, source)))
                }
                _ => ControlFlow::Continue(()),
            }
        });
        found.flatten()
    }

    /// The lane of an earlier load that has loaded one lane of a later one, in the same way.
    fn same_lane(&self, found: &MemoryOp, wanted: &MemoryOp, lane: usize) -> Option<usize> {
        let has_run = found.key == wanted.key || found.key == wanted.key.unguarded();
        // `ptxas` miscompiles some users of a vector of signed bytes, so such a vector gets no new ones.
        let is_hazard = found.is_signed() && found.width == 8 && found.lanes > 1;
        let is_alike = found.width == wanted.width && found.is_signed() == wanted.is_signed();
        let size = i64::from(wanted.width / 8);
        let distance = wanted.offset + lane as i64 * size - found.offset;
        if !found.is_movable || !has_run || is_hazard || !is_alike || distance % size != 0 {
            return None;
        }
        let source = usize::try_from(distance / size).ok()?;
        (self.destinations(found.inst).get(source)?.1 == self.destinations(wanted.inst)[lane].1)
            .then_some(source)
    }
}
