//! A load or store as the merging sees it.

use ptx_opt_dag::{Site, Sum, Treatment, Value};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

use super::Merger;
use crate::decode::{Base, Meaning, NamedRegister, Operation};
use crate::explain::{Ground, Witness};
use crate::nodes::{Extension, Load, Path};
use crate::passes::emit::address;
use ptx_opt_syntax::{Guard, OperandKind, Space, Type};

pub(super) enum Step {
    Transfer(Transfer),
    /// No access may move across it.
    Fence,
}

#[derive(Clone)]
pub(super) struct Transfer {
    pub site: Site,
    pub statement: usize,
    /// `None` for a store.
    pub load: Option<Load>,
    /// Whether it may still be merged. One that may not stays in the way of others.
    pub is_movable: bool,
    pub style: Style,
    pub offset: i64,
    pub lanes: u32,
    /// The bits of one element in memory.
    pub width: u32,
    pub address: Facts,
    /// Where it now takes place, among the transfers of its run.
    pub moved_to: Option<usize>,
}

/// What accesses must share to become one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Style {
    /// Its number among the [`Mnemonics`].
    pub mnemonic: usize,
    pub space: Option<Space>,
    pub base: u32,
    pub policy: Option<Value>,
    pub guard: Option<Value>,
}

/// The mnemonics of accesses without their vector length and type, by number.
#[derive(Default)]
pub(super) struct Mnemonics<'a> {
    numbers: FxHashMap<&'a str, usize>,
    stems: Vec<String>,
}

impl<'a> Mnemonics<'a> {
    fn number(&mut self, mnemonic: &'a str) -> usize {
        *self.numbers.entry(mnemonic).or_insert_with(|| {
            let is_size = |word: &&str| Type::named(word).is_some() || matches!(*word, "v2" | "v4" | "v8");
            let stem = Vec::from_iter(mnemonic.split('.').filter(|word| !is_size(word))).join(".");
            self.stems.iter().position(|known| *known == stem).unwrap_or_else(|| {
                self.stems.push(stem);
                self.stems.len() - 1
            })
        })
    }
}

impl Transfer {
    pub fn bytes(&self) -> i64 {
        (self.lanes * self.width / 8).into()
    }

    pub fn has_known_bits(&self, bits: u128) -> bool {
        (self.address.zeros() | self.address.ones()) & bits == bits
    }

    pub fn is_signed(&self) -> bool {
        self.load.is_some_and(|load| load.extension == Extension::Sign)
    }

    /// Whether no other thread can see it.
    pub fn is_private(&self) -> bool {
        self.style.space == Some(Space::Local)
    }

    /// Whether the order of the two could matter, to this thread or to a lane that runs in step with it.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let is_shared = |space| matches!(space, Space::Shared | Space::ClusterShared);
        match (self.style.space, other.style.space) {
            _ if self.load.is_some() && other.load.is_some() => false,
            (space, same) if space == same && self.style.base == other.style.base => {
                // Addresses wrap, so only a short distance is sure to be one.
                let distance = i64::from(other.offset.wrapping_sub(self.offset) as i32);
                let overlaps = distance < self.bytes() && -distance < other.bytes();
                // Another lane has another base, so a distance says nothing about its accesses.
                let is_apart_in_all_lanes = self.is_private()
                    || self.is_non_coherent()
                    || other.is_non_coherent()
                    || self.is_apart_in_low_bits(other);
                overlaps || !is_apart_in_all_lanes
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
    /// Known bits hold in every lane.
    fn is_apart_in_low_bits(&self, other: &Self) -> bool {
        // The bits above these need not reach the memory.
        const LOW_BITS: u128 = 0xff;
        let (a, b) = (self.address, other.address);
        let differing = a.ones() & b.zeros() | a.zeros() & b.ones();
        differing & LOW_BITS >= self.bytes().max(other.bytes()) as u128
    }
}

impl<'a> Merger<'a, '_, '_> {
    /// `None` for an instruction that has nothing to do with memory, or with other threads.
    pub(super) fn step(&mut self, site: Site) -> Option<Step> {
        let (function, decoded) = (&self.lifted.function, &self.lifted.decoded);
        let has_unknown_source =
            decoded.arguments(site).iter().any(|argument| matches!(argument.base, Base::Unknown));
        let (access, lanes, load) = match decoded.sites[site].meaning {
            // Such a source may be a clock that times the accesses.
            _ if has_unknown_source => return Some(Step::Fence),
            Meaning::Opaque(None) | Meaning::Exchange(_) => return Some(Step::Fence),
            Meaning::Modelled(Operation::Load(load, lanes)) => (load.access, lanes, Some(load)),
            Meaning::Modelled(Operation::Store(access, lanes)) => (access, lanes, None),
            Meaning::Opaque(Some(_)) | Meaning::Modelled(_) => return None,
        };
        // A device function can also write its parameters, through their addresses.
        if access.space == Some(Space::Param) && load.is_some() && decoded.is_kernel {
            return None;
        }
        let (statement, operands) =
            (decoded.sites[site].statement?, function.dag.own_operands(function.effect(site)?));
        let Some(Sum { base, offset }) = self
            .analysis
            .sums
            .of(operands[0])
            .filter(|_| !access.ordered && access.space != Some(Space::Param))
        else {
            return Some(Step::Fence);
        };

        let style = Style {
            mnemonic: self.mnemonics.number(&self.editor.instruction(statement).mnemonic),
            space: access.space,
            base,
            policy: operands.get(if load.is_some() { 1 } else { 1 + lanes as usize }).copied(),
            guard: function.guard(site),
        };
        let address = self.analysis.places.address(site);
        let width = access.memory_width / lanes;
        let is_plain = |register| {
            !function.is_pinned(register)
                && decoded.registers[register].is_some_and(|NamedRegister { ty, .. }| {
                    ty.width == 1 || (16..=64).contains(&ty.width) && (!ty.is_float() || ty.width == width)
                })
        };
        let mut defs =
            function.defs_of(site).chain(function.reads_of(site).map(|read| function.def_read(read)));
        let is_movable = address.is_some()
            && function.site(site).treatment != Treatment::Frozen
            && width <= 64
            && offset.unsigned_abs() < 1 << 30
            && (self.permits.local || !matches!(access.space, None | Some(Space::Local)))
            && defs.all(|def| is_plain(function.def(def).register))
            && self.address_operand(statement, load.is_some()).is_some()
            && load.is_none_or(|load| {
                function.site(site).treatment == Treatment::Free
                    && load.path != Path::Uniform
                    && function.defs_of(site).len() == lanes as usize
            });
        let address = address.unwrap_or(self.analysis.facts.of(operands[0]));
        Some(Step::Transfer(Transfer {
            site,
            statement,
            load,
            is_movable,
            style,
            offset,
            lanes,
            width,
            address,
            moved_to: None,
        }))
    }

    fn address_operand(&self, statement: usize, is_load: bool) -> Option<(&str, i64)> {
        match self.editor.instruction(statement).operands[usize::from(is_load)].kind {
            OperandKind::Address(Some(base), offset)
                if base.selector.is_none() && offset.unsigned_abs() < 1 << 30 =>
            {
                Some((base.text, offset))
            }
            _ => None,
        }
    }

    /// A load or store like `anchor`, at its place, of these registers from `offset` on.
    pub(super) fn access_line(
        &self,
        anchor: &Transfer,
        guarded: bool,
        offset: i64,
        ty: &str,
        registers: &[String],
    ) -> String {
        let (base, own) =
            self.address_operand(anchor.statement, anchor.load.is_some()).expect("it is movable");
        let (vector, values) = match registers {
            [only] => (String::new(), only.clone()),
            _ => (format!(".v{}", registers.len()), format!("{{{}}}", registers.join(", "))),
        };
        let mut operands = vec![address(base, own + offset - anchor.offset), values];
        if anchor.load.is_some() {
            operands.reverse();
        }
        let policy = self.editor.instruction(anchor.statement).operands.get(2);
        operands.extend(policy.map(|policy| self.editor.text(policy.span)));
        let mnemonic = format!("{}{vector}.{ty}", self.mnemonics.stems[anchor.style.mnemonic]);
        self.editor.line(anchor.statement, guarded, &mnemonic, &operands.join(", "))
    }

    /// The guard of a transfer, if it can already be read at an earlier one.
    pub(super) fn guard_at(&self, transfer: &Transfer, earlier: &Transfer) -> Option<Guard<'_>> {
        let (function, guard) = (&self.lifted.function, self.editor.instruction(transfer.statement).guard?);
        let def = function.def_read(function.read_at(transfer.site, 0));
        (function.reaches(def, earlier.site)
            && self.lifted.decoded.can_name(function.def(def).register, earlier.site))
        .then_some(guard)
    }

    /// The registers that a load writes, one per lane.
    pub(super) fn destinations(&self, site: Site) -> impl Iterator<Item = NamedRegister<'a>> + use<'a> {
        let (function, decoded) = (&self.lifted.function, &self.lifted.decoded);
        function.defs_of(site).filter_map(|def| decoded.registers[function.def(def).register])
    }

    /// Replaces a transfer, which then stays where it is.
    pub(super) fn replace(
        &mut self,
        transfer: &mut Transfer,
        lines: &[String],
        reason: &'static str,
        ground: impl FnOnce(&Witness) -> Option<Ground>,
    ) {
        self.editor.replace(transfer.statement, lines);
        self.editor.count(transfer.statement, reason, ground);
        self.edited.push(transfer.site);
        transfer.is_movable = false;
    }
}
