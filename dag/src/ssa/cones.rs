//! What some instructions alone keep alive: their maximum fanout-free cone.

use rustc_hash::FxHashSet;

use super::{Def, Inst, Ssa};
use crate::Target;

/// A longer cone is cut short, so that asking about each instruction of a long chain stays linear.
const MAX_PER_ROOT: usize = 64;

impl<T: Target> Ssa<T> {
    /// The instructions that nothing would need if `roots` read only the defs in `kept`.
    pub fn exclusive_cone(&self, roots: &[Inst], kept: &[Def]) -> Vec<Inst> {
        let mut is_gone = FxHashSet::from_iter(roots.iter().copied());
        let mut pending = roots.to_vec();
        let mut cone = Vec::new();
        while let Some(user) = pending.pop()
            && cone.len() < MAX_PER_ROOT * roots.len()
        {
            for inst in self.used_defs(user).filter_map(|def| self.defining_inst(def)) {
                let is_unused = |def| {
                    !kept.contains(&def)
                        && self.phi_users(def).is_empty()
                        && self.users(def).iter().all(|(user, _)| is_gone.contains(user))
                };
                let only_computes = self.is_replaceable(inst) && self.effect(inst).is_none();
                if only_computes && self.defs_of(inst).all(is_unused) && is_gone.insert(inst) {
                    cone.push(inst);
                    pending.push(inst);
                }
            }
        }
        cone
    }
}
