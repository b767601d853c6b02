//! Loads from one aligned block that is known to be readable become one load of it all, whatever their guards.

use ptx_opt_dag::{Def, Distances, Value};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

use super::groups::{Group, SIZES};
use super::transfer::{Style, Transfer};
use super::{Merger, WINDOW};
use crate::lift::Lifted;
use crate::nodes::{NvOp, Nvptx, Op};
use crate::pledges::Extent;

/// An address, with the def that must have run for its extent to hold.
type Origin = (Option<Def>, Value, Extent);

/// The memory that can be read.
pub(super) struct Readable<'a> {
    distances: Distances<'a, Nvptx>,
    /// By the first value that their address is made of.
    origins: FxHashMap<Value, Vec<Origin>>,
}

impl<'a> Readable<'a> {
    /// `None` if nothing is known to be.
    pub fn find(lifted: &'a Lifted, analysis: &'a ptx_opt_dag::Analysis) -> Option<Self> {
        let mut origins = FxHashMap::<Value, Vec<Origin>>::default();
        for origin in lifted.extents() {
            analysis
                .sums
                .atoms(origin.1)
                .take(1)
                .for_each(|atom| origins.entry(atom).or_default().push(origin));
        }
        (!origins.is_empty()).then(|| Self { distances: Distances::new(&lifted.function, analysis), origins })
    }
}

impl Merger<'_, '_, '_> {
    pub(super) fn speculate(&mut self, readable: &Readable, transfers: &mut [Transfer]) {
        for bytes in SIZES {
            for anchor in 0..transfers.len() {
                let group = self.readable_block(readable, transfers, anchor, bytes);
                if let Some(group) =
                    group.filter(|it| it.can_gather(transfers) && self.speculation_pays(it, transfers))
                {
                    self.load_group(&group, transfers, true);
                }
            }
        }
    }

    /// The loads from the block that one of them is the first to read.
    fn readable_block(
        &self,
        readable: &Readable,
        transfers: &[Transfer],
        anchor: usize,
        bytes: i64,
    ) -> Option<Group> {
        let is_candidate = |it: &Transfer| it.is_movable && it.load.is_some() && it.bytes() < bytes;
        let (first, function) =
            (Some(&transfers[anchor]).filter(|it| is_candidate(it))?, &self.lifted.function);
        let (address, low_bits) =
            (function.dag.own_operands(function.effect(first.site)?)[0], bytes as u128 - 1);
        let origins = self.analysis.sums.atoms(address).filter_map(|atom| readable.origins.get(&atom));
        let into_block =
            origins.flat_map(|all| all.iter().take(WINDOW)).find_map(|&(def, origin, extent)| {
                let facts = |value| readable.distances.facts(first.site, value);
                let generic = match function.dag.as_pure(origin) {
                    Some((Op::Target(NvOp::ConvertAddress { to_generic: false, .. }), &[generic])) => generic,
                    _ => origin,
                };
                let holds = extent.space == first.style.space
                    && def.is_none_or(|def| function.dominates(def, first.site))
                    && !(extent.may_be_null && facts(generic).contains(0));
                let distance = readable.distances.between(first.site, origin, address).filter(|_| holds)?;
                let place: Facts = facts(origin) + distance;
                let into_block = Some(place.ones() & low_bits)
                    .filter(|_| (place.zeros() | place.ones()) & low_bits == low_bits)?;
                let is_inside = into_block <= distance.unsigned_min()
                    && distance.unsigned_max() - into_block + low_bits < extent.bytes.into();
                is_inside.then_some(into_block as i64)
            })?;
        let (offset, unguarded) =
            (first.offset - into_block, |it: &Transfer| Style { guard: None, ..it.style });
        let is_member = |it: &Transfer| {
            let fits = (offset..=offset + bytes - it.bytes()).contains(&it.offset)
                && (it.offset - offset) % it.bytes() == 0;
            is_candidate(it) && unguarded(it) == unguarded(first) && it.width == first.width && fits
        };
        let members = (anchor..transfers.len().min(anchor + WINDOW)).filter(|&it| is_member(&transfers[it]));
        Some(Group { members: members.collect(), anchor, offset, bytes })
            .filter(|it| it.members.first() == Some(&anchor))
    }

    fn speculation_pays(&self, group: &Group, transfers: &[Transfer]) -> bool {
        let (members, first) = (group.members.iter().map(|&it| &transfers[it]), &transfers[group.anchor]);
        let is_in_upper_half = |it: &Transfer| 2 * (it.offset - group.offset) >= group.bytes;
        let is_plain_merge = members.clone().all(|it| it.style == first.style)
            && members.clone().map(Transfer::bytes).sum::<i64>() >= group.bytes;
        if is_plain_merge || members.clone().all(|it| is_in_upper_half(it) == is_in_upper_half(first)) {
            return false;
        }
        if first.width < 32 {
            return self.narrow_elements_pay(group, transfers);
        }
        // Each guarded word needs a choice. In return, the constant that it would keep needs no move, of which one
        // sets two words.
        let guarded = members.filter(|it| it.style.guard.is_some()).flat_map(|it| self.kept_constants(it));
        let halves: u32 = guarded.map(|kept| if kept.is_some() { 1 } else { 2 }).sum();
        2 + halves * first.width / 32 < 2 * group.members.len() as u32
    }
}
