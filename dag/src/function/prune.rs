//! Takes decided guards out of a function, and the code that they cut off.

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;

use super::{Block, Def, Function, Origin, Site, Treatment};
use crate::{NodeKind, Places, Target};
use ptx_opt_cfg::index::{Groups, Run};

impl<T: Target> Function<T> {
    /// Returns the sites that can never run, which are no longer among [`Self::sites`]. One that always runs
    /// loses its guard.
    pub fn prune(&mut self, places: &Places) -> Vec<Site> {
        let mut removed = Vec::new();
        let mut unguarded = BitVec::<usize>::repeat(false, self.site_count());
        for block in self.flow.dominators.order.clone() {
            for site in self.sites_of(block) {
                let may_change = self.site(site).treatment != Treatment::Frozen;
                match places.guard(site).filter(|_| may_change) {
                    _ if !places.is_reached(block) => removed.push(site),
                    Some(false) => removed.push(site),
                    Some(true) => unguarded.set(site.index(), true),
                    None => {}
                }
            }
        }
        if removed.is_empty() && unguarded.not_any() {
            return removed;
        }

        let mut is_removed = BitVec::<usize>::repeat(false, self.site_count());
        for &site in &removed {
            is_removed.set(site.index(), true);
            // The register keeps what it held, as it does at a join.
            for def in self.defs_of(site) {
                self.defs[def].origin = Origin::Join;
            }
        }
        self.order.retain(|site| !is_removed[site.index()]);
        for site in unguarded.iter_ones().map(Site::new) {
            let data = &mut self.outline.sites[site];
            (data.guard, data.reads) = (None, Run::new(data.reads.at(1).index(), data.reads.end()));
            self.placements[site].guard = None;
        }
        self.reconnect(places);
        removed
    }

    /// Lists the readers of each def, and what it carries, again.
    fn reconnect(&mut self, places: &Places) {
        let mut readers = Vec::new();
        for &site in &self.order {
            readers.extend(self.reads_of(site).map(|read| (self.def_read(read), (site, read))));
        }
        let mut carried = Vec::new();
        for def in self.defs() {
            let data = self.def(def);
            let is_taken = |place: usize| match (data.origin, self.dag.kind(self.dag.node(data.value))) {
                (Origin::Site(site), _) => self.site(site).guard.is_some(),
                (_, &NodeKind::Parameter(block)) if self.is_parameter_of(block, def) => {
                    places.is_taken(self, self.flow.dominators.predecessors.of(block)[place], block)
                }
                _ => true,
            };
            let all = self.carried(def).iter().enumerate();
            carried.extend(all.filter(|&(place, _)| is_taken(place)).map(|(_, &earlier)| (def, earlier)));
        }
        self.readers = Groups::new(self.defs.len(), &readers);
        self.carried = Groups::new(self.defs.len(), &carried);
    }

    fn is_parameter_of(&self, block: Block, def: Def) -> bool {
        self.flow.blocks[block].parameters.contains(def)
    }
}
