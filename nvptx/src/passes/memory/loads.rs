//! Adjacent loads become one load of words, at the place of the first.

use ptx_opt_dag::{Def, Site};
use ptx_opt_known_bits::word::{mask, signed};

use super::Merger;
use super::groups::{Group, groups};
use super::transfer::Transfer;
use crate::decode::{Meaning, NamedRegister, Operation};
use crate::lift::Lifted;
use crate::nodes::{NvOp, Op};
use crate::reasons;

/// How many instructions may lie between a narrow load and the one that packs it into a word.
const MAX_PACKING_STEPS: u32 = 3;

/// How a guarded load's register comes to keep its old value if the guard fails.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fallback {
    /// It is already in the word, or there is no guard.
    InWord,
    /// It is taken from the word under the guard.
    GuardedMove,
}

impl Merger<'_, '_, '_> {
    pub(super) fn merge_loads(&mut self, transfers: &mut [Transfer]) {
        for group in groups(transfers, true, |group| self.pays(group, transfers)) {
            self.load_group(&group, transfers, false);
        }
    }

    /// A speculative load has no guard, and may read bytes that no member does.
    pub(super) fn load_group(&mut self, group: &Group, transfers: &mut [Transfer], is_speculative: bool) {
        let (anchor, aligned) = (transfers[group.anchor].clone(), group.aligned_member(transfers));
        let word = anchor.width.max(32);
        let count = (8 * group.bytes as u32).div_ceil(word);
        let words: Vec<String> = (0..count).map(|_| self.editor.fresh_register(word)).collect();
        let ty = format!("b{}", word.min(8 * group.bytes as u32));

        let is_guarded = anchor.style.guard.is_some() && !is_speculative;
        let defaults = is_guarded.then(|| self.defaults(group, transfers));
        let mut load = Vec::new();
        for (position, register) in words.iter().enumerate().filter(|_| is_guarded) {
            let default = defaults.iter().flatten().next().map_or("0", |all| &all[position]);
            load.push(self.editor.line(
                anchor.statement,
                false,
                &format!("mov.b{word}"),
                &format!("{register}, {default}"),
            ));
        }
        load.push(self.access_line(&anchor, is_guarded, group.offset, &ty, &words));
        let fallbacks = Vec::from_iter(group.members.iter().map(|&member| match &defaults {
            Some(Some(_)) => Fallback::InWord,
            Some(None) => Fallback::GuardedMove,
            None => self.blend(member, group, transfers, &words, &mut load),
        }));
        for (&member, fallback) in group.members.iter().zip(fallbacks) {
            let transfer = &mut transfers[member];
            let mut lines = if member == group.anchor { std::mem::take(&mut load) } else { Vec::new() };
            for (lane, destination) in (0..).zip(self.destinations(transfer.site)) {
                let position = 8 * (transfer.offset - group.offset) as u32 + lane * transfer.width;
                let source = (&*words[(position / word) as usize], position % word);
                self.take_element(transfer, (destination, fallback), source, &mut lines);
            }
            match is_speculative {
                true => self.replace(transfer, &lines, reasons::READABLE_BLOCK, |_| None),
                false => self.replace(transfer, &lines, reasons::ADJACENT_LOADS, |witness| {
                    witness.alignment(aligned?, group.bytes)
                }),
            }
            transfer.moved_to = Some(group.anchor);
        }
    }

    /// Puts the constant that a narrow load would keep into its word, so that the word need not be packed again.
    fn blend(
        &self,
        member: usize,
        group: &Group,
        transfers: &[Transfer],
        words: &[String],
        lines: &mut Vec<String>,
    ) -> Fallback {
        let (load, anchor) = (&transfers[member], &transfers[group.anchor]);
        if load.style.guard.is_none() {
            return Fallback::InWord;
        }
        let is_alone = group
            .members
            .iter()
            .map(|&it| &transfers[it])
            .all(|it| it.lanes == 1 && (it.site == load.site || it.offset != load.offset));
        let (Some(guard), Some(Some(kept)), true) =
            (self.guard_at(load, anchor), self.kept_constants(load).next(), is_alone && load.width < 32)
        else {
            return Fallback::GuardedMove;
        };
        let position = 8 * (load.offset - group.offset) as u32;
        let (word, field) = (&words[position as usize / 32], (mask(load.width) as u32) << (position % 32));
        let steps = [("and.b32", !field, !0), ("or.b32", (kept as u32) << (position % 32), 0)];
        for (mnemonic, bits, _) in steps.into_iter().filter(|(_, bits, neutral)| bits != neutral) {
            let line =
                self.editor.line(anchor.statement, false, mnemonic, &format!("{word}, {word}, {bits:#x}"));
            lines.push(format!("@{}{} {line}", if guard.negated { "" } else { "!" }, guard.predicate.text));
        }
        Fallback::InWord
    }

    fn pays(&self, group: &Group, transfers: &[Transfer]) -> bool {
        match &transfers[group.anchor] {
            Transfer { width: ..32, .. } => self.narrow_elements_pay(group, transfers),
            anchor => anchor.style.guard.is_none() || self.defaults(group, transfers).is_some(),
        }
    }

    /// Taking a word apart costs an instruction a piece, which is wasted unless they are put together again.
    pub(super) fn narrow_elements_pay(&self, group: &Group, transfers: &[Transfer]) -> bool {
        let mut defs =
            group.members.iter().flat_map(|&member| self.lifted.function.defs_of(transfers[member].site));
        self.permits.loose_elements || defs.all(|def| self.is_packed(def, MAX_PACKING_STEPS))
    }

    fn is_packed(&self, def: Def, steps: u32) -> bool {
        let function = &self.lifted.function;
        let packs = |reader: Site| match self.lifted.decoded.sites[reader].meaning {
            Meaning::Modelled(
                Operation::Pack
                | Operation::Store(..)
                | Operation::Node(Op::Or | Op::Target(NvOp::Permute(_) | NvOp::FieldInsert)),
            ) => true,
            Meaning::Modelled(
                Operation::Move
                | Operation::Convert { .. }
                | Operation::Node(Op::Shl | Op::And)
                | Operation::Product(_),
            ) => steps > 0 && function.defs_of(reader).all(|next| self.is_packed(next, steps - 1)),
            _ => false,
        };
        matches!(function.readers(def), &[(reader, _)] if packs(reader))
    }

    /// For each lane of a guarded load, the bits in memory that would load as what its register keeps.
    pub(super) fn kept_constants(&self, load: &Transfer) -> impl Iterator<Item = Option<u128>> {
        let function = &self.lifted.function;
        function.defs_of(load.site).map(move |def| {
            let kept = self.analysis.facts.of(function.def(*function.carried(def).first()?).value);
            let bits = kept.as_constant()? & mask(load.width);
            let loaded =
                if load.is_signed() { signed(load.width, bits) as u128 & mask(kept.width()) } else { bits };
            (kept.as_constant() == Some(loaded)).then_some(bits)
        })
    }

    /// What each word of a group with one guard is to hold if that fails, if all of it is known at the anchor.
    fn defaults(&self, group: &Group, transfers: &[Transfer]) -> Option<Vec<String>> {
        let (Lifted { function, decoded, .. }, anchor) = (self.lifted, &transfers[group.anchor]);
        let members = group.members.iter().map(|&member| &transfers[member]);
        let lanes = members.flat_map(|it| function.defs_of(it.site).zip(self.kept_constants(it)));
        if anchor.width < 32 {
            let constants = lanes.map(|(_, kept)| kept).collect::<Option<Vec<_>>>()?;
            let packed =
                |lanes: &[u128]| lanes.iter().rev().fold(0, |word, lane| word << anchor.width | lane);
            return Some(
                constants
                    .chunks(32 / anchor.width as usize)
                    .map(|lanes| format!("{:#x}", packed(lanes)))
                    .collect(),
            );
        }
        let words = lanes.map(|(def, constant)| {
            let (register, kept) = (function.def(def).register, *function.carried(def).first()?);
            let is_there = function.reaches(kept, anchor.site) && decoded.can_name(register, anchor.site);
            let named = decoded.registers[register].filter(|it| it.ty.width == anchor.width && is_there);
            constant.map(|bits| format!("{bits:#x}")).or(named.map(|it| it.name.to_owned()))
        });
        words.collect()
    }

    fn take_element(
        &mut self,
        load: &Transfer,
        (to, fallback): (NamedRegister, Fallback),
        (word, position): (&str, u32),
        lines: &mut Vec<String>,
    ) {
        let (mut source, width) = (word.to_owned(), to.ty.width);
        if position > 0 {
            source = self.editor.fresh_register(32);
            lines.push(self.editor.line(
                load.statement,
                false,
                "shr.u32",
                &format!("{source}, {word}, {position}"),
            ));
        }
        let letter = if load.is_signed() { 's' } else { 'u' };
        if width != load.width || width < 32 {
            let (extended, mnemonic) =
                (self.editor.fresh_register(width), format!("cvt.{letter}{width}.{letter}{}", load.width));
            lines.push(self.editor.line(load.statement, false, &mnemonic, &format!("{extended}, {source}")));
            source = extended;
        }
        lines.push(self.editor.line(
            load.statement,
            fallback == Fallback::GuardedMove,
            &format!("mov.b{width}"),
            &format!("{}, {source}", to.name),
        ));
    }
}
