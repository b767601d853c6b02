//! `ptxas` reorders a store and another access once it sees that their addresses differ by a constant. That is
//! right for one thread, but in warp-synchronous code one lane's `s[t + 16]` is another lane's `s[t]`. So where
//! the input hides such a difference from `ptxas`, it stays hidden.

use ptx_opt_dag::{Site, Value};

use super::Hazards;
use super::lane_addresses::{AffineForms, View};
use crate::decode::{Base, Meaning, Operation};
use crate::nodes::Path;
use crate::syntax::Space;

/// How many later accesses with the same terms one is compared with. It keeps the time linear.
const WINDOW: usize = 64;

/// A load or store of memory that other lanes can write.
#[derive(Clone, Copy)]
struct SharedAccess {
    site: Site,
    /// No barrier need come between two accesses of one region.
    region: u32,
    address: Value,
    bytes: u64,
    is_store: bool,
}

impl Hazards<'_> {
    /// The accesses whose order another lane could see, and the sites that hide their distance from `ptxas`.
    pub(super) fn hiding_distances(&self) -> Vec<Site> {
        let mut accesses = self.shared_accesses();
        let Some(last) = accesses.iter().map(|access| access.address).max() else { return Vec::new() };
        let forms = |view| AffineForms::up_to(last, &self.function.dag, self.value_facts, view);
        let simplified = forms(View::Simplified);
        let as_written = std::cell::LazyCell::new(|| forms(View::AsWritten));

        let group = |access: &SharedAccess| (access.region, simplified.of(access.address).key);
        accesses.sort_by_key(group);
        let mut exposed = Vec::new();
        for group in accesses.chunk_by(|a, b| group(a) == group(b)) {
            for (position, first) in group.iter().enumerate() {
                for second in group[position + 1..].iter().take(WINDOW) {
                    let (a, b) = (simplified.of(first.address), simplified.of(second.address));
                    if (first.is_store || second.is_store)
                        && a.offset != b.offset
                        && a.may_meet(first.bytes, b, second.bytes)
                        && as_written.of(first.address).key != as_written.of(second.address).key
                    {
                        exposed.extend([first.site, second.site]);
                    }
                }
            }
        }
        if exposed.is_empty() {
            return exposed;
        }
        exposed.sort_unstable();
        exposed.dedup();
        let addresses = exposed.iter().filter_map(|&site| match self.decoded.arguments(site)[0].base {
            Base::Read(read) => Some(self.function.def_read(self.function.read_at(site, read))),
            _ => None,
        });
        let is_part = |def| simplified.looks_into(self.function.def(def).value);
        let parts = self.backward(addresses.collect(), is_part, |site| self.is_free(site));
        [self.preserving(&parts), exposed].concat()
    }

    /// Those of the regions that have a store.
    fn shared_accesses(&self) -> Vec<SharedAccess> {
        let function = self.function;
        let regions = function.regions_between(|site| self.decoded.sites[site].is_barrier);
        let shared_access = |&site: &Site| {
            let (access, is_store) = match self.meaning(site) {
                Meaning::Modelled(Operation::Load(load, _)) if load.path != Path::NonCoherent => {
                    (load.access, false)
                }
                Meaning::Modelled(Operation::Store(access, _)) => (access, true),
                _ => return None,
            };
            if matches!(access.space, Some(Space::Local | Space::Param | Space::Const)) {
                return None;
            }
            let address = function.dag.own_operands(function.effect(site)?)[0];
            let bytes = (access.memory_width / 8).into();
            Some(SharedAccess { site, region: regions[site], address, bytes, is_store })
        };
        let mut accesses = Vec::from_iter(function.sites().iter().filter_map(shared_access));
        accesses.sort_by_key(|access| access.region);
        let regions = accesses.chunk_by(|a, b| a.region == b.region);
        let written =
            regions.filter(|region| region.len() > 1 && region.iter().any(|access| access.is_store));
        written.flatten().copied().collect()
    }
}
