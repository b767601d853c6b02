//! The paths along which `ptxas` could come to see one value in another.

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use ptx_opt_dag::{Def, DefKind, Inst};

use super::Hazards;
use crate::nodes::{Access, Load, NvOp, Op};
use crate::opcode::{FloatRole, Meaning, Operation};
use ptx_opt_syntax::Space;

pub(super) struct DefSet(BitVec);

/// The ways from some instructions to others.
pub(super) struct Paths {
    pub defs: DefSet,
    /// The loads and stores that may be on them.
    pub accesses: Vec<Inst>,
}

impl DefSet {
    pub fn is_empty(&self) -> bool {
        self.0.not_any()
    }

    pub fn contains(&self, def: Def) -> bool {
        self.0[def.index()]
    }

    /// Returns whether it is new.
    pub fn insert(&mut self, def: Def) -> bool {
        !self.0.replace(def.index(), true)
    }

    pub fn iter(&self) -> impl Iterator<Item = Def> {
        self.0.iter_ones().map(Def::new)
    }
}

impl Hazards<'_> {
    pub(super) fn insts_where(&self, test: impl Fn(Meaning) -> bool) -> Vec<Inst> {
        self.ssa.insts().iter().copied().filter(|&inst| test(self.meaning(inst))).collect()
    }

    pub(super) fn meaning(&self, inst: Inst) -> Meaning {
        self.function.inst(inst).meaning()
    }

    pub(super) fn role(&self, inst: Inst) -> Option<FloatRole> {
        match self.meaning(inst) {
            Meaning::Opaque(role) => role,
            _ => None,
        }
    }

    /// Whether `ptxas` fuses straight through it.
    pub(super) fn is_copy(&self, inst: Inst) -> bool {
        matches!(self.meaning(inst), Meaning::Modelled(Operation::Move))
            || self.role(inst) == Some(FloatRole::Transparent)
    }

    pub(super) fn results(&self, insts: &[Inst]) -> Vec<Def> {
        let mut defs = Vec::with_capacity(insts.len());
        insts.iter().for_each(|&inst| defs.extend(self.ssa.defs_of(inst)));
        defs
    }

    pub(super) fn operands(&self, insts: &[Inst]) -> Vec<Def> {
        let mut defs = Vec::with_capacity(2 * insts.len());
        insts.iter().for_each(|&inst| defs.extend(self.ssa.used_defs(inst)));
        defs
    }

    /// The defs through which the bits of a source's result could reach a sink unchanged. A store to memory
    /// that is `forwarded` counts as reaching every load from such memory, and a write of a pinned register every
    /// read of one.
    pub(super) fn between(&self, sources: &[Inst], sinks: &[Inst], forwarded: fn(Access) -> bool) -> Paths {
        let passes = |inst| self.passes_bits(inst);
        let stores = self.insts_where(
            |meaning| matches!(meaning, Meaning::Modelled(Operation::Store(access, _)) if forwarded(access)),
        );
        let loads = self.insts_where(|meaning| matches!(meaning, Meaning::Modelled(Operation::Load(load, _)) if forwarded(load.access)));

        let pinned = self.ssa.defs().filter(|&def| self.ssa.is_pinned(self.ssa.def(def).register));
        let (pinned_reads, pinned_writes): (Vec<Def>, _) =
            pinned.partition(|&def| self.ssa.def(def).kind == DefKind::Undefined);
        let put_aside = [self.operands(&stores), pinned_writes].concat();
        let taken_back = [self.results(&loads), pinned_reads].concat();

        let mut reached = self.forward(self.results(sources), passes);
        let is_put_aside = put_aside.iter().any(|&def| reached.contains(def));
        if is_put_aside {
            reached = self.forward([&self.results(sources)[..], &taken_back].concat(), passes);
        }
        let reaching = |ends: Vec<Def>| self.backward(ends, |def| reached.contains(def), passes);
        let direct = reaching(self.operands(sinks));
        if is_put_aside && taken_back.iter().any(|&def| direct.contains(def)) {
            Paths {
                defs: reaching([self.operands(sinks), put_aside].concat()),
                accesses: [loads, stores].concat(),
            }
        } else {
            Paths { defs: direct, accesses: Vec::new() }
        }
    }

    /// Those of `accesses` that are to local variables, and the instructions that compute their addresses. Once `ptxas`
    /// sees that two addresses are the same, it passes the value on in a register.
    pub(super) fn hiding_addresses(&self, accesses: &[Inst]) -> Vec<Inst> {
        let local = Vec::from_iter(accesses.iter().copied().filter(|&inst| self.may_be_local(inst)));
        let addresses = local.iter().filter_map(|&inst| self.address_def(inst)).collect();
        [local, self.computing(addresses)].concat()
    }

    pub(super) fn may_store_locally(&self, inst: Inst) -> bool {
        matches!(self.meaning(inst), Meaning::Modelled(Operation::Store(..))) && self.may_be_local(inst)
    }

    /// Whether a load or store may be to one of this function's local variables.
    pub(super) fn may_be_local(&self, access: Inst) -> bool {
        let generic = self.generic_local_addresses.get_or_init(|| {
            let conversions = self.insts_where(|meaning| {
                matches!(
                    meaning,
                    Meaning::Modelled(Operation::Node(Op::Target(NvOp::ConvertAddress {
                        space: Space::Local,
                        ..
                    })))
                )
            });
            self.forward(self.results(&conversions), |inst| self.passes_bits(inst))
        });
        matches!(self.access(access), Some(Access { space: Some(Space::Local), .. }))
            || self.address_def(access).is_some_and(|address| generic.contains(address))
    }

    /// The register that a load or store takes its address from.
    pub(super) fn address_def(&self, access: Inst) -> Option<Def> {
        self.source_def(access, 0)
    }

    pub(super) fn set_of(&self, defs: Vec<Def>) -> DefSet {
        let mut set = BitVec::repeat(false, self.ssa.defs().len());
        defs.into_iter().for_each(|def| set.set(def.index(), true));
        DefSet(set)
    }

    fn access(&self, inst: Inst) -> Option<Access> {
        match self.meaning(inst) {
            Meaning::Modelled(Operation::Load(Load { access, .. }, _) | Operation::Store(access, _)) => {
                Some(access)
            }
            _ => None,
        }
    }

    /// The instructions that compute decided guards.
    pub(super) fn hiding_guards(&self) -> Vec<Inst> {
        self.hiding_constants(self.guards().collect())
    }

    /// The instructions that keep `defs` as `ptxas` saw them: their own, and those that compute constants for them.
    pub(super) fn preserving(&self, defs: &DefSet) -> Vec<Inst> {
        let insts = self.replaceable_definers(defs);
        [self.hiding_constants(self.operands(&insts)), insts].concat()
    }

    /// The instructions that compute those of `defs` that are constants. Once `ptxas` sees such a constant, it can
    /// erase the instruction that reads it.
    pub(super) fn hiding_constants(&self, mut defs: Vec<Def>) -> Vec<Inst> {
        defs.retain(|&def| self.is_constant(def));
        self.computing(defs)
    }

    /// The instructions that `defs` follow from.
    pub(super) fn computing(&self, defs: Vec<Def>) -> Vec<Inst> {
        if defs.is_empty() {
            return Vec::new();
        }
        self.replaceable_definers(&self.backward(defs, |_| true, |inst| self.ssa.is_replaceable(inst)))
    }

    /// The defs that `pending` flow into, through phis and the instructions that pass the test.
    pub(super) fn forward(&self, mut pending: Vec<Def>, passes: impl Fn(Inst) -> bool) -> DefSet {
        let mut reached = BitVec::repeat(false, self.ssa.defs().len());
        let mut visited = BitVec::<usize>::repeat(false, self.function.insts.len());
        while let Some(def) = pending.pop() {
            if reached.replace(def.index(), true) {
                continue;
            }
            for &(user, _) in self.ssa.users(def) {
                if passes(user) && !visited.replace(user.index(), true) {
                    pending.extend(self.ssa.defs_of(user));
                }
            }
            pending.extend(self.ssa.phi_users(def).iter().copied());
        }
        DefSet(reached)
    }

    /// The defs `within` a set that flow into `pending`, through phis and the instructions that pass the test.
    pub(super) fn backward(
        &self,
        mut pending: Vec<Def>,
        within: impl Fn(Def) -> bool,
        passes: impl Fn(Inst) -> bool,
    ) -> DefSet {
        let mut reached = BitVec::repeat(false, self.ssa.defs().len());
        while let Some(def) = pending.pop() {
            if within(def) && !reached.replace(def.index(), true) {
                pending.extend(self.ssa.incoming(def));
                match self.ssa.def(def).kind {
                    DefKind::Inst(inst) if passes(inst) => pending.extend(self.ssa.used_defs(inst)),
                    _ => {}
                }
            }
        }
        DefSet(reached)
    }

    /// Whether the bits of an operand could come out of the instruction unchanged.
    fn passes_bits(&self, inst: Inst) -> bool {
        match self.meaning(inst) {
            Meaning::Opaque(float) => float == Some(FloatRole::Transparent),
            Meaning::Modelled(operation) => !matches!(
                operation,
                Operation::Load(..)
                    | Operation::Compare { .. }
                    | Operation::FloatToInteger { .. }
                    | Operation::Node(Op::Target(NvOp::IntegerToFloat { .. }))
            ),
        }
    }

    /// A load is left out, so that its address is free to change. But one that has a guard or that an assumption
    /// makes a constant could itself be rewritten away.
    pub(super) fn replaceable_definers(&self, defs: &DefSet) -> Vec<Inst> {
        let origin = |def| {
            let DefKind::Inst(inst) = self.ssa.def(def).kind else { return None };
            let is_lasting_load = matches!(self.meaning(inst), Meaning::Modelled(Operation::Load(..)))
                && self.ssa.guard(inst).is_none()
                && !self.is_constant(def);
            (self.ssa.is_replaceable(inst) && !is_lasting_load).then_some(inst)
        };
        defs.iter().filter_map(origin).collect()
    }
}
