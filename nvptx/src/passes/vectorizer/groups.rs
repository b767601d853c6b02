//! Finds the accesses that together fill one aligned block of memory.

use ptx_opt_dag::Inst;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::WINDOW;
use super::memory_op::{MemoryOp, MergeKey};

/// The sizes of one access in bytes, the best first.
pub(super) const SIZES: [i64; 4] = [16, 8, 4, 2];

type Members = SmallVec<[usize; 4]>;

/// Accesses by their index, in the order of their addresses.
pub(super) struct Group {
    pub members: Members,
    /// Where they all take place instead: at the first load, or the last store.
    pub anchor: usize,
    pub offset: i64,
    pub bytes: i64,
}

/// Disjoint groups of loads, or of stores, that pass the test.
pub(super) fn groups(ops: &[MemoryOp], loads: bool, pays: impl Fn(&Group) -> bool) -> Vec<Group> {
    let candidates: Vec<usize> =
        (0..ops.len()).filter(|&it| ops[it].is_movable && ops[it].load.is_some() == loads).collect();
    // Most accesses are not known to be aligned to more than their own size.
    let may_show_alignment = |bytes: i64| {
        let is_known = |it: &MemoryOp| it.bytes() < bytes && it.has_known_bits(bytes as u128 - 1);
        candidates.iter().any(|&index| is_known(&ops[index]))
    };
    let sizes = SmallVec::<[i64; 4]>::from_iter(SIZES.into_iter().filter(|&bytes| may_show_alignment(bytes)));
    if candidates.len() < 2 || sizes.is_empty() {
        return Vec::new();
    }
    let mut by_address = FxHashMap::<(&MergeKey, u32, i64), SmallVec<[usize; 2]>>::default();
    by_address.reserve(candidates.len());
    for &index in &candidates {
        let MemoryOp { key, width, offset, .. } = &ops[index];
        by_address.entry((key, *width, *offset)).or_default().push(index);
    }

    let mut found = Vec::new();
    let mut taken = vec![false; ops.len()];
    for bytes in sizes {
        for &lowest in &candidates {
            let MemoryOp { key, width, offset, .. } = &ops[lowest];
            if taken[lowest] || ops[lowest].bytes() >= bytes {
                continue;
            }
            let (mut members, mut filled): (Members, _) = (smallvec![lowest], ops[lowest].bytes());
            while filled < bytes
                && let Some(there) = by_address.get(&(key, *width, offset + filled))
                && let near = &there[there.partition_point(|&it| it + WINDOW < lowest)..]
                && let Some(&next) = (near.iter().take_while(|&&it| it <= lowest + WINDOW))
                    .filter(|&&it| !taken[it])
                    .min_by_key(|&&it| it.abs_diff(lowest))
            {
                members.push(next);
                filled += ops[next].bytes();
            }
            let ends = members.iter().copied();
            let anchor = if loads { ends.min() } else { ends.max() }.expect("there is a member");
            let group = Group { members, anchor, offset: *offset, bytes };
            if filled == bytes && group.aligned_member(ops).is_some() && group.can_gather(ops) && pays(&group)
            {
                group.members.iter().for_each(|&member| taken[member] = true);
                found.push(group);
            }
        }
    }
    found
}

impl Group {
    /// One whose address shows that the group is aligned.
    /// All the members run or none does, so what is known at any one holds for the group.
    pub fn aligned_member(&self, ops: &[MemoryOp]) -> Option<Inst> {
        let low_bits = self.bytes as u128 - 1;
        let aligned = self.members.iter().map(|&member| &ops[member]).find(|member| {
            member.has_known_bits(low_bits)
                && member.address.ones() & low_bits == (member.offset - self.offset) as u128
        });
        aligned.map(|member| member.inst)
    }

    /// Whether each member can move to the anchor. Loads have moved up before any store moves down.
    /// Two threads' aligned blocks are the same or apart, so the members are not in one another's way.
    pub fn can_gather(&self, ops: &[MemoryOp]) -> bool {
        self.members.iter().all(|&member| {
            let from = member.min(self.anchor);
            let to = member.max(self.anchor);
            let nearby = from..ops.len().min(to + 2 * WINDOW + 1);
            !nearby.filter(|other| !self.members.contains(other)).any(|other| {
                (from..=to).contains(&ops[other].moved_to.unwrap_or(other))
                    && ops[other].conflicts_with(&ops[member])
            })
        })
    }
}
