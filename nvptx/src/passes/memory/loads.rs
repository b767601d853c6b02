//! Adjacent loads become one load of words, at the place of the first.

use ptx_opt_dag::{Def, Site};

use super::Merger;
use super::groups::{Group, groups};
use super::transfer::Transfer;
use crate::decode::{Meaning, NamedRegister, Operation};
use crate::nodes::{NvOp, Op};
use crate::reasons;

/// How many instructions may lie between a narrow load and the one that packs it into a word.
const MAX_PACKING_STEPS: u32 = 3;

impl Merger<'_, '_, '_> {
    pub(super) fn merge_loads(&mut self, transfers: &mut [Transfer]) {
        for group in groups(transfers, true, |group| self.pays(group, transfers)) {
            let (anchor, aligned) = (transfers[group.anchor].clone(), group.aligned_member(transfers));
            let word = anchor.width.max(32);
            let count = (8 * group.bytes as u32).div_ceil(word);
            let words: Vec<String> = (0..count).map(|_| self.editor.fresh_register(word)).collect();
            let ty = format!("b{}", word.min(8 * group.bytes as u32));

            let mut load = Vec::new();
            for (word, bits) in words.iter().zip(self.defaults(&group, transfers).unwrap_or_default()) {
                load.push(self.editor.line(
                    anchor.statement,
                    false,
                    &format!("mov.{ty}"),
                    &format!("{word}, {bits:#x}"),
                ));
            }
            load.push(self.access_line(&anchor, group.offset, &ty, &words));
            for &member in &group.members {
                let transfer = &mut transfers[member];
                let mut lines = if member == group.anchor { std::mem::take(&mut load) } else { Vec::new() };
                for (lane, destination) in (0..).zip(self.destinations(transfer.site)) {
                    let position = 8 * (transfer.offset - group.offset) as u32 + lane * transfer.width;
                    let source = &words[(position / word) as usize];
                    self.take_element(transfer, destination, (source, position % word), &mut lines);
                }
                self.replace(transfer, &lines, reasons::ADJACENT_LOADS, |witness| {
                    witness.alignment(aligned?, group.bytes)
                });
                transfer.moved_to = Some(group.anchor);
            }
        }
    }

    /// Taking a word apart costs an instruction a piece, which is wasted unless they are put together again.
    fn pays(&self, group: &Group, transfers: &[Transfer]) -> bool {
        let (function, anchor) = (&self.lifted.function, &transfers[group.anchor]);
        let mut defs = group.members.iter().flat_map(|&member| function.defs_of(transfers[member].site));
        match anchor.style.guard {
            Some(_) => self.defaults(group, transfers).is_some(),
            None => {
                anchor.width >= 32
                    || self.permits.loose_elements
                    || defs.all(|def| self.is_packed(def, MAX_PACKING_STEPS))
            }
        }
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

    /// What each register of guarded loads of whole words holds if the guard fails, if all are constants.
    fn defaults(&self, group: &Group, transfers: &[Transfer]) -> Option<Vec<u128>> {
        let (function, width) = (&self.lifted.function, transfers[group.anchor].width);
        let defs = group.members.iter().flat_map(|&member| function.defs_of(transfers[member].site));
        defs.map(|def| {
            let kept = self.analysis.facts.of(function.def(*function.carried(def).first()?).value);
            kept.as_constant().filter(|_| kept.width() == width && width >= 32)
        })
        .collect()
    }

    fn take_element(
        &mut self,
        load: &Transfer,
        to: NamedRegister,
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
            false,
            &format!("mov.b{width}"),
            &format!("{}, {source}", to.name),
        ));
    }
}
