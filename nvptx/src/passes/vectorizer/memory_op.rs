//! A load or store as the vectorizer sees it, and the alias analysis between two of them.

use ptx_opt_dag::{AffineForm, Inst, Mutability, Register, Value};
use ptx_opt_known_bits::Facts;
use ptx_opt_syntax::{Space, Type};
use smallvec::SmallVec;

use super::Vectorizer;
use crate::function::{NewInst, OperandValue, Predicate};
use crate::nodes::{Access, Extension, Load, Path};
use crate::opcode::{Control, Meaning, Operation};
use crate::remarks::Evidence;

/// What an instruction on the chain means for the accesses around it.
#[derive(Clone, Copy)]
pub(super) enum ChainItem {
    Access,
    /// A load of a kernel's parameter, which nothing writes.
    Harmless,
    Branch,
    /// No access may move across it.
    Fence,
}

#[derive(Clone)]
pub(super) struct MemoryOp {
    pub inst: Inst,
    /// Accesses with the same number can be merged, as far as the chain goes.
    pub run: u32,
    /// `None` for a store.
    pub load: Option<Load>,
    /// Whether it may still be merged. One that may not stays in the way of others.
    pub is_movable: bool,
    pub key: MergeKey,
    /// From the base of its address's affine form.
    pub offset: i64,
    pub lanes: u32,
    /// The bits of one element in memory.
    pub width: u32,
    pub address: Facts,
    /// Where it now takes place, among the accesses of its run.
    pub moved_to: Option<usize>,
}

/// What accesses must share to become one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MergeKey {
    /// The number of its mnemonic, without vector length and type.
    stem: usize,
    pub space: Option<Space>,
    base: u32,
    policy: Option<Value>,
    pub guard: Option<Value>,
}

impl MergeKey {
    pub fn unguarded(self) -> Self {
        Self { guard: None, ..self }
    }
}

/// Offsets beyond this are left alone, so that no sum of two overflows.
const MAX_OFFSET: u64 = 1 << 30;

impl MemoryOp {
    pub fn bytes(&self) -> i64 {
        (self.lanes * self.width / 8).into()
    }

    pub fn has_known_bits(&self, bits: u128) -> bool {
        (self.address.zeros() | self.address.ones()) & bits == bits
    }

    /// The machine's loads extend only within a word.
    pub fn is_narrow_scalar_load(&self) -> bool {
        self.is_movable && self.load.is_some() && self.width < 32 && self.lanes == 1
    }

    pub fn is_signed(&self) -> bool {
        self.load.is_some_and(|load| load.extension == Extension::Sign)
    }

    /// Whether no other thread can see it.
    pub fn is_private(&self) -> bool {
        self.key.space == Some(Space::Local)
    }

    /// Whether the order of the two could matter, to this thread or to one that runs in step with it.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let is_shared = |space| matches!(space, Space::Shared | Space::ClusterShared);
        match (self.key.space, other.key.space) {
            _ if self.load.is_some() && other.load.is_some() => false,
            (space, same) if space == same && self.key.base == other.key.base => {
                // Addresses wrap, so only a short distance is sure to be one.
                let distance = i64::from(other.offset.wrapping_sub(self.offset) as i32);
                let overlaps = distance < self.bytes() && -distance < other.bytes();
                // Another thread has another base, so a distance says nothing about its accesses.
                let is_apart_in_all_threads = self.is_private()
                    || self.is_non_coherent()
                    || other.is_non_coherent()
                    || self.is_apart_in_low_bits(other);
                overlaps || !is_apart_in_all_threads
            }
            // Loads only move up and stores only down, and such a load need not see an earlier store.
            _ if self.is_non_coherent() || other.is_non_coherent() => false,
            (space, same) if space == same && self.is_apart_in_low_bits(other) => false,
            (Some(first), Some(second)) => first == second || (is_shared(first) && is_shared(second)),
            _ => true,
        }
    }

    pub fn is_non_coherent(&self) -> bool {
        self.load.is_some_and(|load| load.path == Path::NonCoherent)
    }

    /// Each is aligned to its size, so two that overlap agree in every address bit above the greater size.
    /// Known bits hold in every thread.
    fn is_apart_in_low_bits(&self, other: &Self) -> bool {
        // The bits above these need not reach the memory.
        const LOW_BITS: u128 = 0xff;
        let (a, b) = (self.address, other.address);
        let differing = a.ones() & b.zeros() | a.zeros() & b.ones();
        differing & LOW_BITS >= self.bytes().max(other.bytes()) as u128
    }
}

impl Vectorizer<'_, '_, '_> {
    /// `None` for an instruction that is not on the chain.
    pub(super) fn chain_item(&self, inst: Inst) -> Option<ChainItem> {
        let effect = self.ssa.effect(inst)?;
        let data = self.editor.inst(inst);
        // Such a source may be a clock that times the accesses.
        if self.editor.sources(inst).iter().any(|source| source.value == OperandValue::Unknown) {
            return Some(ChainItem::Fence);
        }
        let Some((access, _, load)) = self.access(inst) else {
            return match data.meaning() {
                Meaning::Opaque(None) if data.control() == Control::Branch => Some(ChainItem::Branch),
                Meaning::Opaque(None) => Some(ChainItem::Fence),
                Meaning::Opaque(Some(_)) | Meaning::Modelled(_) => None,
            };
        };
        let address = self.ssa.dag.own_operands(effect)[0];
        Some(match access.space {
            // A device function can also write its parameters, through their addresses.
            Some(Space::Param) if load.is_some() && self.editor.signature.is_kernel => ChainItem::Harmless,
            Some(Space::Param) => ChainItem::Fence,
            _ if access.ordered || self.analysis.affine.of(address).is_none() => ChainItem::Fence,
            _ => ChainItem::Access,
        })
    }

    /// What a load or store touches, its number of elements, and the load if it is one.
    fn access(&self, inst: Inst) -> Option<(Access, u32, Option<Load>)> {
        match self.editor.inst(inst).opcode.operation()? {
            Operation::Load(load, lanes) => Some((load.access, lanes, Some(load))),
            Operation::Store(access, lanes) => Some((access, lanes, None)),
            _ => None,
        }
    }

    /// For an instruction that is a [`ChainItem::Access`].
    pub(super) fn memory_op(&mut self, inst: Inst, run: u32) -> MemoryOp {
        let (access, lanes, load) = self.access(inst).expect("it is a load or a store");
        let operands = self.ssa.dag.own_operands(self.ssa.effect(inst).expect("it is on the chain"));
        let AffineForm { base, offset } = self.analysis.affine.of(operands[0]).expect("its address has one");
        let key = MergeKey {
            stem: self.stem_number(inst),
            space: access.space,
            base,
            policy: operands.get(if load.is_some() { 1 } else { 1 + lanes as usize }).copied(),
            guard: self.ssa.guard(inst),
        };
        let known = self.analysis.flow_facts.address(inst);
        let address = known.unwrap_or_else(|| self.analysis.facts.of(operands[0]));
        let width = access.memory_width / lanes;
        let op = MemoryOp {
            inst,
            run,
            load,
            is_movable: false,
            key,
            offset,
            lanes,
            width,
            address,
            moved_to: None,
        };
        MemoryOp { is_movable: known.is_some() && self.is_movable(&op), ..op }
    }

    fn stem_number(&mut self, inst: Inst) -> usize {
        let stem = self.editor.inst(inst).opcode.access_stem.as_ref().expect("it is a load or a store");
        if let Some(&number) = self.stems.get(stem) {
            return number;
        }
        self.stems.insert(stem.clone(), self.stems.len());
        self.stems.len() - 1
    }

    fn is_movable(&self, op: &MemoryOp) -> bool {
        let ssa = self.ssa;
        let is_plain = |register: Register| {
            let ty = self.editor.register_type(register);
            let fits =
                ty.width == 1 || (16..=64).contains(&ty.width) && (!ty.is_float() || ty.width == op.width);
            fits && !ssa.is_pinned(register)
        };
        let mut defs = ssa.defs_of(op.inst).chain(ssa.used_defs(op.inst));
        let sources = self.editor.sources(op.inst);
        let is_whole_load = |load: Load| {
            ssa.is_replaceable(op.inst)
                && load.path != Path::Uniform
                && ssa.defs_of(op.inst).len() == op.lanes as usize
        };
        ssa.mutability(op.inst) != Mutability::Pinned
            && op.width <= 64
            && op.offset.unsigned_abs() < MAX_OFFSET
            && (self.changes_local_accesses || !matches!(op.key.space, None | Some(Space::Local)))
            && defs.all(|def| is_plain(ssa.def(def).register))
            && !sources[0].is_immediate()
            && sources[0].offset.unsigned_abs() < MAX_OFFSET
            && sources[1..].iter().all(|source| source.offset == 0)
            && op.load.is_none_or(is_whole_load)
    }

    /// An unguarded load or store like `anchor`, for its place, of these registers from `offset` on.
    pub(super) fn new_access(
        &self,
        anchor: &MemoryOp,
        offset: i64,
        element: Type,
        registers: &[Register],
    ) -> NewInst {
        let sources = self.editor.sources(anchor.inst);
        let mut new =
            NewInst::new(self.editor.inst(anchor.inst).opcode.with_elements(registers.len(), element));
        new.sources.push(sources[0].value);
        new.address_offset = sources[0].offset + offset - anchor.offset;
        match anchor.load {
            Some(_) => new.results.extend(registers.iter().copied().map(Some)),
            None => new.sources.extend(registers.iter().copied().map(OperandValue::from)),
        }
        if anchor.key.policy.is_some() {
            new.sources.extend(sources.last().map(|policy| policy.value));
        }
        new
    }

    pub(super) fn guard(&self, op: &MemoryOp) -> Option<Predicate> {
        self.editor.guard(op.inst)
    }

    /// The guard of an access, if it can already be read at an earlier one.
    pub(super) fn guard_at(&self, op: &MemoryOp, earlier: &MemoryOp) -> Option<Predicate> {
        let guard = self.guard(op)?;
        let is_available = self.ssa.reaches(self.ssa.guard_def(op.inst)?, earlier.inst);
        (is_available && self.editor.can_name(guard.register, earlier.inst)).then_some(guard)
    }

    /// The registers that an instruction writes, one per lane, each with its width.
    pub(super) fn destinations(&self, inst: Inst) -> SmallVec<[(Register, u32); 4]> {
        self.editor
            .written_registers(inst)
            .map(|register| (register, self.ssa.register_width(register)))
            .collect()
    }

    /// Replaces an access, which then stays in the way of others.
    pub(super) fn replace(
        &mut self,
        op: &mut MemoryOp,
        new: Vec<NewInst>,
        reason: &'static str,
        evidence: Option<Evidence>,
    ) {
        self.editor.replace(op.inst, new);
        self.editor.report(op.inst, reason, || evidence);
        op.is_movable = false;
    }
}
