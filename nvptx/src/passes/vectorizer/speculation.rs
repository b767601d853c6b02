//! Loads from one aligned block that is known to be readable become one load of it all, whatever their guards.

use ptx_opt_dag::{Def, Distances, Value};
use ptx_opt_known_bits::Facts;
use ptx_opt_syntax::Space;
use rustc_hash::FxHashMap;

use super::groups::{Group, SIZES};
use super::memory_op::MemoryOp;
use super::{Vectorizer, WINDOW};
use crate::analyses::Analyses;
use crate::function::{Extent, Function, Metadata};
use crate::lift::loaded_fields;
use crate::nodes::{NvOp, Nvptx, Op};

/// An address from which memory can be read.
#[derive(Clone, Copy)]
struct Allocation {
    address: Value,
    extent: Extent,
    /// The def that must have been made for the extent to hold.
    since: Option<Def>,
}

/// The memory that can be read without a fault.
pub(super) struct Dereferenceable<'a> {
    distances: Distances<'a, Nvptx>,
    /// By the first value that their address is made of.
    allocations: FxHashMap<Value, Vec<Allocation>>,
}

impl<'a> Dereferenceable<'a> {
    /// `None` if nothing is known to be.
    pub fn find(function: &Function, analyses: &'a Analyses) -> Option<Self> {
        let mut allocations = FxHashMap::<Value, Vec<Allocation>>::default();
        for allocation in from_metadata(function, analyses).into_iter().chain(from_assumptions(analyses)) {
            if let Some(atom) = analyses.dataflow.affine.atoms(allocation.address).next() {
                allocations.entry(atom).or_default().push(allocation);
            }
        }
        (!allocations.is_empty())
            .then(|| Self { distances: Distances::new(&analyses.ssa, &analyses.dataflow), allocations })
    }
}

fn from_metadata(function: &Function, Analyses { ssa, .. }: &Analyses) -> Vec<Allocation> {
    let mut allocations = Vec::new();
    for &inst in ssa.insts() {
        for metadata in function.metadata(inst) {
            if let (&Metadata::Dereferenceable(extent), Some(def)) = (metadata, ssa.defs_of(inst).next()) {
                allocations.push(Allocation { address: ssa.def(def).computed, extent, since: Some(def) });
            }
        }
    }
    allocations
}

fn from_assumptions(Analyses { ssa, target, .. }: &Analyses) -> Vec<Allocation> {
    let mut allocations = Vec::new();
    let to_global = Op::Target(NvOp::ConvertAddress { space: Space::Global, to_generic: false });
    for &(field, bytes) in &target.dereferenceable {
        for (_, pointer) in
            loaded_fields(ssa).filter(|&(it, value)| it == field && it.width == ssa.dag.width(value))
        {
            let converted = ssa.dag.find(to_global, field.width, &[pointer]);
            let forms = [(pointer, None), (pointer, Some(Space::Global))];
            for (address, space) in forms.into_iter().chain(converted.map(|it| (it, Some(Space::Global)))) {
                allocations.push(Allocation {
                    address,
                    extent: Extent { space, bytes, may_be_null: false },
                    since: None,
                });
            }
        }
    }
    allocations
}

impl Vectorizer<'_, '_, '_> {
    pub(super) fn speculate(&mut self, dereferenceable: &Dereferenceable, ops: &mut [MemoryOp]) {
        for bytes in SIZES {
            for anchor in 0..ops.len() {
                let group = self.readable_block(dereferenceable, ops, anchor, bytes);
                if let Some(group) = group.filter(|it| it.can_gather(ops) && self.speculation_pays(it, ops)) {
                    self.load_group(&group, ops, true);
                }
            }
        }
    }

    /// The loads from the block that one of them is the first to read.
    fn readable_block(
        &self,
        dereferenceable: &Dereferenceable,
        ops: &[MemoryOp],
        anchor: usize,
        bytes: i64,
    ) -> Option<Group> {
        let is_candidate = |op: &MemoryOp| op.is_movable && op.load.is_some() && op.bytes() < bytes;
        let first = &ops[anchor];
        if !is_candidate(first) {
            return None;
        }
        let address = self.ssa.dag.own_operands(self.ssa.effect(first.inst)?)[0];
        let allocations =
            self.analysis.affine.atoms(address).filter_map(|atom| dereferenceable.allocations.get(&atom));
        let mut allocations = allocations.flat_map(|all| all.iter().take(WINDOW));
        let into_block = allocations.find_map(|&allocation| {
            self.offset_into_block(dereferenceable, allocation, first, address, bytes)
        })?;
        let offset = first.offset - into_block;
        let is_member = |op: &MemoryOp| {
            let fits = (offset..=offset + bytes - op.bytes()).contains(&op.offset)
                && (op.offset - offset) % op.bytes() == 0;
            is_candidate(op) && op.key.unguarded() == first.key.unguarded() && op.width == first.width && fits
        };
        let members = (anchor..ops.len().min(anchor + WINDOW)).filter(|&index| is_member(&ops[index]));
        is_member(first).then(|| Group { members: members.collect(), anchor, offset, bytes })
    }

    /// How far into its aligned block of `bytes` a load's address is, if all of that block lies in the allocation.
    fn offset_into_block(
        &self,
        Dereferenceable { distances, .. }: &Dereferenceable,
        Allocation { address: start, extent, since }: Allocation,
        load: &MemoryOp,
        address: Value,
        bytes: i64,
    ) -> Option<i64> {
        let generic = match self.ssa.dag.as_pure(start) {
            Some((Op::Target(NvOp::ConvertAddress { to_generic: false, .. }), &[generic])) => generic,
            _ => start,
        };
        let holds = extent.space == load.key.space
            && since.is_none_or(|def| self.ssa.dominates(def, load.inst))
            && !(extent.may_be_null && distances.facts(load.inst, generic).contains(0));
        if !holds {
            return None;
        }
        let distance = distances.between(load.inst, start, address)?;
        let known: Facts = distances.facts(load.inst, start) + distance;
        let low_bits = bytes as u128 - 1;
        let into_block = known.ones() & low_bits;
        let is_inside = (known.zeros() | known.ones()) & low_bits == low_bits
            && into_block <= distance.unsigned_min()
            && distance.unsigned_max() - into_block + low_bits < extent.bytes.into();
        is_inside.then_some(into_block as i64)
    }

    fn speculation_pays(&self, group: &Group, ops: &[MemoryOp]) -> bool {
        let members = group.members.iter().map(|&it| &ops[it]);
        let first = &ops[group.anchor];
        let is_in_upper_half = |it: &MemoryOp| 2 * (it.offset - group.offset) >= group.bytes;
        let is_plain_merge = members.clone().all(|it| it.key == first.key)
            && members.clone().map(MemoryOp::bytes).sum::<i64>() >= group.bytes;
        if is_plain_merge || members.clone().all(|it| is_in_upper_half(it) == is_in_upper_half(first)) {
            return false;
        }
        if first.width < 32 {
            return self.narrow_elements_pay(group, ops);
        }
        // In half instructions: a guarded word needs a select, which costs 2, or 1 if it saves the move of a constant.
        let guarded = members.filter(|it| it.key.guard.is_some()).flat_map(|it| self.kept_constants(it));
        let halves: u32 = guarded.map(|kept| if kept.is_some() { 1 } else { 2 }).sum();
        2 + halves * first.width / 32 < 2 * group.members.len() as u32
    }
}
