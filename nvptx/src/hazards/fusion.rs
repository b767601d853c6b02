//! `ptxas` fuses an unrounded float product into the additions that read it, which changes the last bit. It does so
//! if nothing else reads the product, and they are all in its basic block once `ptxas` has folded branches and unrolled
//! loops. It merges a multiplication by a power of two in the same way.
//!
//! Most products are *settled*: no rewrite can change that decision. For the others, all that it rests on stays.
//! Writing `mul.rn` instead would be right only if `ptxas` does not fuse the input, and for these very products that
//! depends on what it manages to fold.

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Def, Inst, Selection};

use super::blocks::MachineBlocks;
use super::paths::{DefSet, Paths};
use super::{Hazards, Restraints};
use crate::nodes::{Access, Nvptx};
use crate::opcode::{Control, FloatRole, Meaning, Operation};
use ptx_opt_syntax::Space;

/// A product with more copies than this does not count as settled.
const MAX_COPIES: usize = 16;

/// The bits of a `float` that are zero in a power of two.
const FRACTION: u128 = (1 << 23) - 1;

impl Hazards<'_> {
    pub(super) fn fusion(&self) -> Restraints {
        let floats = self.insts_where(Meaning::is_float);
        if floats.is_empty() {
            return Restraints::default();
        }
        // A factor of 1, for one, would let it erase a float instruction, and one of 0.5 merge two.
        let mut pinned = self.hiding_constants(self.operands(&floats));
        if self.unrolling_shows_constants(&floats) {
            return self.everything();
        }
        let Some((unsettled, paths)) = self.unsettled_products(&floats) else {
            return Restraints {
                pinned,
                watched: Vec::new(),
                keeps_structure: self.pruning_shows_constants(&floats),
            };
        };
        let Some(separating) = self.separating_blocks(&paths.defs) else { return self.everything() };
        pinned.extend(self.preserving(&paths.defs));
        pinned.extend(self.hiding_addresses(&paths.accesses));
        // A hidden constant can empty a block. Whether `ptxas` finds it in time depends on what else it finds to fold.
        let hiding = self.hiding_constants(self.operands(&separating));
        if hiding.iter().any(|&inst| !self.is_copy(inst)) {
            return self.everything();
        }
        pinned.extend(hiding);
        // A division of a value by itself, for one, would need no block.
        let forks = Vec::from_iter(separating.iter().copied().filter(|&inst| self.expands_to_branch(inst)));
        pinned.extend(self.computing(self.operands(&forks)));
        pinned.extend(&separating);
        let Some(loads) = self.loads_behind_guards() else { return self.everything() };
        pinned.extend(loads);

        let copies = self.forward(self.results(&unsettled), |inst| self.is_copy(inst));
        let users = copies.iter().flat_map(|def| self.ssa.users(def)).map(|&(user, _)| user);
        let users = Vec::from_iter(users.filter(|&user| !self.is_copy(user)));
        let is_rival = |&inst: &Inst| {
            !self.absorbs_products(inst) && !self.ssa.defs_of(inst).any(|def| paths.defs.contains(def))
        };
        let rivals = Vec::from_iter(users.iter().copied().filter(is_rival));
        let derived = self.forward(self.results(&rivals), |_| true);
        // Whether `ptxas` keeps a store to a local variable depends on every other access to it.
        let later_users = derived.iter().flat_map(|def| self.ssa.users(def)).map(|&(user, _)| user);
        if users.iter().copied().chain(later_users).any(|user| self.may_store_locally(user)) {
            return self.everything();
        }
        pinned.extend(self.hiding_idle_users(&derived));
        Restraints { pinned, watched: [users, separating].concat(), keeps_structure: true }
    }

    /// The instructions that compute constants for another function, if those could be floats. `ptxas` may inline that, and
    /// then erase a product by one.
    pub(super) fn passed_floats(&self) -> Vec<Inst> {
        let mut passed = self.operands(&self.call_boundaries().1);
        passed.retain(|&def| {
            let facts = (self.facts)(def);
            facts.as_constant().is_some_and(|bits| is_everyday_float(facts.width(), bits))
        });
        self.computing(passed)
    }

    /// Merging one of these could show `ptxas` how a guard is decided, or hide that. `None` if one is local, since then so
    /// could a change to whatever is stored there.
    fn loads_behind_guards(&self) -> Option<Vec<Inst>> {
        let deciding =
            self.backward(self.guards().collect(), |_| true, |inst| self.ssa.effect(inst).is_none());
        let mut loads = Vec::from_iter(deciding.iter().filter_map(|def| self.ssa.defining_inst(def)));
        loads.retain(|&inst| matches!(self.meaning(inst), Meaning::Modelled(Operation::Load(..))));
        (!loads.iter().any(|&load| self.may_be_local(load))).then_some(loads)
    }

    /// Whether an operand may be a constant only because a branch or a guard is decided.
    fn pruning_shows_constants(&self, floats: &[Inst]) -> bool {
        if !self.decides_any_guard() {
            return false;
        }
        let mut constants = self.operands(floats);
        constants.retain(|&def| self.is_constant(def));
        let sources = self.backward(constants, |_| true, |inst| self.ssa.is_replaceable(inst));
        sources.iter().any(|def| !self.ssa.incoming(def).is_empty())
    }

    /// The instructions that keep a guard from comparing a value with itself, which `ptxas` would decide. The facts miss that
    /// where a def `is_copy_of` an operand only at its place.
    pub fn hiding_equal_operands(&self, is_copy_of: impl Fn(Def, Def) -> bool) -> Vec<Inst> {
        if !self.ssa.insts().iter().any(|&inst| self.role(inst) == Some(FloatRole::Product)) {
            return Vec::new();
        }
        let deciding = self.backward(self.guards().collect(), |_| true, |inst| self.ssa.is_replaceable(inst));
        let mut insts = self.replaceable_definers(&deciding);
        let mut reads = SecondaryMap::<Def, u32>::new();
        self.operands(&insts).into_iter().for_each(|operand| reads[operand] += 1);
        insts.retain(|&inst| {
            let is_copied = |operand| self.ssa.defs_of(inst).any(|def| is_copy_of(def, operand));
            self.ssa.used_defs(inst).any(|operand| reads[operand] > 1 && is_copied(operand))
        });
        insts
    }

    fn everything(&self) -> Restraints {
        Restraints { pinned: self.ssa.insts().to_vec(), watched: Vec::new(), keeps_structure: true }
    }

    /// The products that could reach a sum and are not settled, if there are any, with the ways there.
    fn unsettled_products(&self, floats: &[Inst]) -> Option<(Vec<Inst>, Paths)> {
        let floats_where =
            |test: &dyn Fn(Inst) -> bool| Vec::from_iter(floats.iter().copied().filter(|&it| test(it)));
        let mut products = floats_where(&|inst| self.role(inst) == Some(FloatRole::Product));
        let sums = floats_where(&|inst| self.absorbs_products(inst));
        // `ptxas` keeps local memory in registers where it can, and inlines calls.
        let is_forwarded = |access: Access| matches!(access.space, None | Some(Space::Local));
        let (entering, leaving) = self.call_boundaries();
        let sinks = [&sums[..], &leaving].concat();

        let mut unsettled = Vec::new();
        if !products.is_empty() && !sinks.is_empty() {
            let paths = self.between(&products, &sinks, is_forwarded);
            products.retain(|&product| self.ssa.defs_of(product).any(|def| paths.defs.contains(def)));
            if !products.is_empty() {
                let blocks = self.blocks();
                let needed = self.surely_needed();
                unsettled
                    .extend(products.iter().filter(|&&product| !self.is_settled(product, &blocks, &needed)));
            }
        }
        if !entering.is_empty() && !sums.is_empty() {
            let foreign = self.between(&entering, &sums, is_forwarded).defs;
            if self.replaceable_definers(&foreign).into_iter().any(|inst| !self.is_copy(inst)) {
                unsettled.extend(
                    entering.iter().filter(|&&it| self.ssa.defs_of(it).any(|def| foreign.contains(def))),
                );
            }
        }
        if unsettled.is_empty() {
            return None;
        }
        let paths = self.between(&unsettled, &sinks, is_forwarded);
        Some((unsettled, paths))
    }

    /// The instructions whose results may be products of another function, and those that hand values to one.
    pub(super) fn call_boundaries(&self) -> (Vec<Inst>, Vec<Inst>) {
        let mut entering = Vec::new();
        let mut leaving = Vec::new();
        for &inst in self.ssa.insts() {
            let data = self.function.inst(inst);
            let (enters, leaves) = match data.meaning() {
                Meaning::Modelled(Operation::Load(load, _)) => {
                    (load.access.space == Some(Space::Param) && !self.loads_kernel_parameter(inst), false)
                }
                Meaning::Modelled(Operation::Store(access, _)) => (false, access.space == Some(Space::Param)),
                _ if data.control() == Control::Call => (true, true),
                _ if self.function.signature.is_kernel => (false, false),
                _ => (data.is_implicit(), data.is_implicit() || data.control() == Control::Return),
            };
            entering.extend(enters.then_some(inst));
            leaving.extend(leaves.then_some(inst));
        }
        (entering, leaving)
    }

    fn loads_kernel_parameter(&self, inst: Inst) -> bool {
        let kind = self.ssa.effect(inst).map(|node| self.ssa.dag.kind(node));
        matches!(kind, Some(ptx_opt_dag::NodeKind::Effect(effect)) if effect.as_load().is_some_and(|it| it.0.field.is_some()))
    }

    fn is_settled(&self, product: Inst, blocks: &MachineBlocks, needed: &DefSet) -> bool {
        let mut copies = Vec::from_iter(self.ssa.defs_of(product));
        let mut users = Vec::new();
        let mut phi_users = Vec::new();
        let mut next = 0;
        while let Some(&copy) = copies.get(next) {
            // The users of a pinned register are not known.
            if copies.len() > MAX_COPIES || self.ssa.is_pinned(self.ssa.def(copy).register) {
                return false;
            }
            next += 1;
            phi_users.extend(self.ssa.phi_users(copy).iter().copied().map(|carrier| (copy, carrier)));
            for &(user, _) in self.ssa.users(copy) {
                match self.is_copy(user) && self.ssa.guard(user).is_none() {
                    true => copies.extend(self.ssa.defs_of(user)),
                    false => users.push(user),
                }
            }
        }
        let stays = |&user: &Inst| self.surely_uses_operands(user, needed);
        let has_other_user = users.iter().any(|user| !self.absorbs_products(*user) && stays(user));
        let is_chosen_at_run_time =
            phi_users.iter().any(|&(copy, phi)| self.stays_a_choice(phi, copy, needed));
        let is_fused_as_written = phi_users.is_empty()
            && self.ssa.guard(product).is_none()
            && users.iter().all(|&sum| {
                self.absorbs_products(sum) && blocks.containing(sum) == blocks.containing(product)
            })
            && (users.len() == 1 || users.iter().all(stays));
        has_other_user || is_chosen_at_run_time || is_fused_as_written
    }

    /// Whether it is a sum, or a product that only scales its other operand.
    fn absorbs_products(&self, inst: Inst) -> bool {
        let is_power_of_two = |used| {
            (self.facts)(self.ssa.def_of(used))
                .as_constant()
                .is_some_and(|bits| bits & FRACTION == 0 && bits > FRACTION)
        };
        match self.role(inst) {
            Some(FloatRole::Sum) => true,
            Some(FloatRole::Product) => {
                self.function.inst(inst).has_power_of_two || self.ssa.uses_of(inst).any(is_power_of_two)
            }
            _ => false,
        }
    }

    /// `ptxas` drops a user whose result it sees to be of no use, as in `selp a, a, p` or `x ^ x`. These are the instructions
    /// that could show it that, given what is derived from the users that are not themselves on the way to a sum.
    fn hiding_idle_users(&self, derived: &DefSet) -> Vec<Inst> {
        let uses = self.replaceable_definers(derived);
        [self.computing(self.operands(&uses)), uses].concat()
    }

    /// The instructions to pin so that an effect still needs each watched instruction, if one did.
    pub fn lost_users<I>(&self, watched: &[Inst], selection: &Selection<Nvptx, I>) -> Vec<Inst> {
        if watched.is_empty() {
            return Vec::new();
        }
        let mut effects = self.insts_where(|meaning| {
            matches!(meaning, Meaning::Opaque(None) | Meaning::Modelled(Operation::Store(..)))
        });
        effects.retain(|&inst| !self.function.inst(inst).opcode.roles.is_removable);
        let is_needed = selection.needed_by(&effects);
        let mut lost: Vec<Inst> = watched.iter().copied().filter(|&inst| !is_needed(inst)).collect();
        if !lost.is_empty() {
            let was_needed = Selection::<Nvptx, I>::unedited(self.ssa).needed_by(&effects);
            lost.retain(|&inst| was_needed(inst));
        }
        self.preserving(&self.forward(self.results(&lost), |_| true))
    }
}

/// Whether the bits are those of minus zero, or of a float whose exponent is in the middle half of its range. Small integers
/// and masks are neither.
fn is_everyday_float(width: u32, bits: u128) -> bool {
    width >= 16 && (bits == 1 << (width - 1) || matches!(bits >> (width - 3) & 3, 1 | 2))
}
