//! Takes decided guards out of the SSA form, with the code that they make unreachable.

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use ptx_opt_cfg::index::Groups;

use super::{Def, DefKind, Inst, Mutability, Ssa};
use crate::{FlowFacts, NodeKind, Target};

impl<T: Target> Ssa<T> {
    /// Returns the instructions that can never run, which are no longer among [`Self::insts`]. One that always runs
    /// loses its guard.
    pub fn prune(&mut self, flow_facts: &FlowFacts) -> Vec<Inst> {
        let mut removed = Vec::new();
        let mut unguarded = Vec::new();
        for &inst in &self.order {
            let may_change = self.mutability(inst) != Mutability::Pinned;
            match flow_facts.guard(inst) {
                _ if !flow_facts.is_reached(self.block_of(inst)) => removed.push(inst),
                Some(false) if may_change => removed.push(inst),
                Some(true) if may_change => unguarded.push(inst),
                _ => {}
            }
        }
        if removed.is_empty() && unguarded.is_empty() {
            return removed;
        }

        let mut is_removed = BitVec::<usize>::repeat(false, self.inst_count());
        for &inst in &removed {
            is_removed.set(inst.index(), true);
            for def in self.defs_of(inst) {
                self.defs[def].kind = DefKind::PassThrough;
            }
        }
        self.order.retain(|inst| !is_removed[inst.index()]);
        for inst in unguarded {
            let summary = &mut self.cfg.insts[inst];
            summary.guard = None;
            summary.uses.0 += 1;
            self.placements[inst].guard = None.into();
        }
        self.reconnect(flow_facts);
        removed
    }

    /// Lists the users and the incoming values of each def again.
    fn reconnect(&mut self, flow_facts: &FlowFacts) {
        let mut users = Vec::with_capacity(self.cfg.uses.len());
        for &inst in &self.order {
            users.extend(self.uses_of(inst).map(|used| (self.def_of(used), (inst, used))));
        }
        let mut incoming = Vec::new();
        for def in self.defs() {
            for (index, &earlier) in self.incoming(def).iter().enumerate() {
                if self.can_come_in(def, index, flow_facts) {
                    incoming.push((def, earlier));
                }
            }
        }
        self.users = Groups::new(self.defs.len(), &users);
        self.incoming = Groups::new(self.defs.len(), &incoming);
        self.phi_users.take();
    }

    /// Whether a def can still take the incoming value with this index.
    fn can_come_in(&self, def: Def, index: usize, flow_facts: &FlowFacts) -> bool {
        let data = self.def(def);
        match (data.kind, self.dag.kind(self.dag.node(data.value))) {
            (DefKind::Inst(inst), _) => self.guard(inst).is_some(),
            (_, &NodeKind::Phi(block)) if self.blocks[block].phis.contains(def) => {
                flow_facts.is_taken(self, self.predecessors(block)[index], block)
            }
            _ => true,
        }
    }
}
