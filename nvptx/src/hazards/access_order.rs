//! Once `ptxas` sees that the addresses of a store and of another access differ by a constant, it reorders them, or
//! drops one if they are equal. That is right for one thread, but in warp-synchronous code one lane's `s[t + 16]` is
//! another lane's `s[t]`.
//!
//! Any rewrite of an address might show `ptxas` such a constant. So among the accesses of one object that no barrier
//! separates, the instructions that make their addresses differ stay, unless no two lanes can meet there.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use ptx_opt_dag::{BarrierIntervals, Def, DefKind, Inst, Value};

use super::addresses::Addresses;
use super::{Hazards, Restraints};
use crate::nodes::Path;
use crate::opcode::{Meaning, Operation};
use ptx_opt_syntax::Space;

/// Larger groups are not searched for lanes that meet, but taken to have some.
const MAX_COMPARED: usize = 256;

/// How many instructions are followed back from a store, to the loads that it needs.
const MAX_FEEDING: usize = 32;

/// For how many objects the control flow is searched. Any further one counts as having no barrier.
const MAX_PARTITIONS: usize = 32;

/// How many defs are visited for each def of the function, before the whole of every address stays instead.
const VISITS_PER_DEF: usize = 16;

/// A load or store of memory that other lanes can write.
#[derive(Clone, Copy)]
struct SharedAccess {
    inst: Inst,
    address: Value,
    bytes: u64,
    is_store: bool,
}

impl Hazards<'_> {
    pub(super) fn access_order(&self) -> Restraints {
        let mut accesses = self.shared_accesses();
        let Some(last) = accesses.iter().map(|access| access.address).max() else {
            return Restraints::default();
        };
        let addresses = Addresses::up_to(last, &self.ssa.dag, self.analysis);
        let object = |access: &SharedAccess| addresses.of(access.address).object;
        accesses.sort_by_key(object);
        let objects = accesses.chunk_by(|a, b| object(a) == object(b));
        let intervals =
            LazyCell::new(|| BarrierIntervals::new(self.ssa, |inst| self.function.inst(inst).is_barrier()));

        let mut pinned = Vec::new();
        let mut differing = Vec::new();
        let mut visits = VISITS_PER_DEF * self.ssa.defs().len();
        for (number, all) in objects.filter(|all| self.is_order_at_risk(all, &addresses)).enumerate() {
            let insts = Vec::from_iter(all.iter().map(|access| access.inst));
            let numbers =
                if number < MAX_PARTITIONS { intervals.partition(&insts) } else { vec![0; all.len()] };
            let mut groups = BTreeMap::<usize, Vec<SharedAccess>>::new();
            numbers
                .into_iter()
                .zip(all)
                .for_each(|(region, &access)| groups.entry(region).or_default().push(access));
            for mut group in groups.into_values() {
                if number < MAX_PARTITIONS {
                    self.drop_loads_that_must_come_first(&mut group, &intervals, &mut visits);
                }
                if !self.is_order_at_risk(&group, &addresses) {
                    continue;
                }
                pinned.extend(group.iter().map(|access| access.inst));
                differing.extend(self.differing_parts(&group, &addresses, &mut visits));
            }
        }
        if pinned.is_empty() {
            return Restraints::default();
        }
        let parts = match visits {
            0 => {
                let all = pinned.iter().filter_map(|&inst| self.address_def(inst)).collect();
                self.backward(all, |_| true, |inst| self.ssa.is_replaceable(inst))
            }
            _ => self.set_of(differing),
        };
        pinned.extend(self.preserving(&parts));
        // Pruning would turn such a phi into a copy.
        let keeps_structure =
            self.decides_any_guard() && parts.iter().any(|def| !self.ssa.incoming(def).is_empty());
        Restraints { pinned, watched: Vec::new(), keeps_structure }
    }

    /// A load cannot change places with a store of a value that is made from it, if it never comes after that store.
    fn drop_loads_that_must_come_first(
        &self,
        group: &mut Vec<SharedAccess>,
        intervals: &BarrierIntervals,
        visits: &mut usize,
    ) {
        let stores = Vec::from_iter(group.iter().filter(|access| access.is_store).map(|access| access.inst));
        let &[store] = &stores[..] else { return };
        let mut feeding = self.operands(&[store]);
        for next in 0..MAX_FEEDING {
            let Some(&def) = feeding.get(next) else { break };
            if let DefKind::Inst(inst) = self.ssa.def(def).kind {
                feeding.extend(self.ssa.used_defs(inst));
            }
        }
        let feeds_store = |load: &SharedAccess| self.ssa.defs_of(load.inst).any(|def| feeding.contains(&def));
        if *visits > 0 && group.iter().any(feeds_store) && !intervals.can_repeat(store, visits) {
            group.retain(|access| !feeds_store(access));
        }
    }

    fn is_order_at_risk(&self, group: &[SharedAccess], addresses: &Addresses) -> bool {
        // After unrolling, one trip's store stands next to another's load.
        let spans_trips =
            has_load(group) && group.iter().any(|access| addresses.of(access.address).has_counter);
        group.iter().any(|access| access.is_store) && (spans_trips || self.lanes_may_meet(group, addresses))
    }

    /// Whether a store and another access, whose distance `ptxas` does not see yet, may overlap in any two lanes.
    fn lanes_may_meet(&self, group: &[SharedAccess], addresses: &Addresses) -> bool {
        let key = |it: &SharedAccess| addresses.of(it.address).key;
        let sum = |it: &SharedAccess| self.analysis.affine.of(it.address);
        if group.iter().all(|access| key(access) == key(&group[0])) {
            return false;
        }
        if group.len() > MAX_COMPARED {
            return true;
        }
        group.iter().filter(|store| store.is_store).any(|store| {
            let spread = addresses.spread(store.address);
            group.iter().filter(|other| key(other) != key(store)).any(|other| {
                match (sum(store), sum(other)) {
                    (Some(a), Some(b)) if a.base == b.base => {
                        spread.covers(b.offset.wrapping_sub(a.offset), store.bytes.max(other.bytes))
                    }
                    _ => true,
                }
            })
        })
    }

    /// The defs that some of the addresses follow from, but not all. What they all share cancels out.
    fn differing_parts(&self, group: &[SharedAccess], addresses: &Addresses, visits: &mut usize) -> Vec<Def> {
        let mut keys = Vec::from_iter(group.iter().map(|access| addresses.of(access.address).key));
        keys.sort_unstable();
        keys.dedup();
        // One bit for each key that follows from a def. With too many keys, no def has them all.
        let all = 1u64.checked_shl(keys.len() as u32).map(|bit| bit - 1);
        let mut pending = BTreeMap::<Def, u64>::new();
        for access in group {
            let position = keys.partition_point(|&key| key < addresses.of(access.address).key);
            if let Some(def) = self.address_def(access.inst) {
                *pending.entry(def).or_default() |= 1 << (position % 64);
            }
        }
        let mut parts = Vec::new();
        let has_load = has_load(group);
        while *visits > 0
            && let Some((def, users)) = pending.pop_last()
        {
            *visits -= 1;
            if Some(users) == all && !(has_load && addresses.of(self.ssa.def(def).value).has_counter) {
                continue;
            }
            parts.push(def);
            let operands = match self.ssa.def(def).kind {
                DefKind::Inst(inst) if self.ssa.is_replaceable(inst) && self.ssa.effect(inst).is_none() => {
                    self.operands(&[inst])
                }
                _ => Vec::new(),
            };
            for &earlier in operands.iter().chain(self.ssa.incoming(def)).filter(|&&it| it < def) {
                *pending.entry(earlier).or_default() |= users;
            }
        }
        parts
    }

    fn shared_accesses(&self) -> Vec<SharedAccess> {
        let ssa = self.ssa;
        let shared_access = |&inst: &Inst| {
            let (access, is_store) = match self.meaning(inst) {
                Meaning::Modelled(Operation::Load(load, _)) if load.path != Path::NonCoherent => {
                    (load.access, false)
                }
                Meaning::Modelled(Operation::Store(access, _)) => (access, true),
                _ => return None,
            };
            if matches!(access.space, Some(Space::Local | Space::Param | Space::Const)) {
                return None;
            }
            let address = ssa.dag.own_operands(ssa.effect(inst)?)[0];
            let bytes = (access.memory_width / 8).into();
            Some(SharedAccess { inst, address, bytes, is_store })
        };
        let mut accesses = Vec::from_iter(ssa.insts().iter().filter_map(shared_access));
        if accesses.len() < 2 || !accesses.iter().any(|access| access.is_store) {
            accesses.clear();
        }
        accesses
    }
}

fn has_load(group: &[SharedAccess]) -> bool {
    group.iter().any(|access| !access.is_store)
}
