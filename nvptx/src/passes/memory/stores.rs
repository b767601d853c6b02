//! Adjacent stores become one store of words, at the place of the last.

use ptx_opt_known_bits::word::mask;

use super::Merger;
use super::groups::{Group, groups};
use super::transfer::Transfer;
use crate::decode::{Argument, Base};
use crate::reasons;

impl Merger<'_, '_, '_> {
    pub(super) fn merge_stores(&mut self, transfers: &mut [Transfer]) {
        let has_plain_values = |store: &Transfer| {
            self.values(store).iter().all(|value| matches!(value.base, Base::Read(_) | Base::Constant(_)))
        };
        // Packing two bytes takes more instructions than the store that it saves.
        let pays = |group: &Group| group.bytes > 2 || self.permits.loose_elements;
        for mut group in groups(transfers, false, |group| {
            pays(group) && group.members.iter().all(|&it| has_plain_values(&transfers[it]))
        }) {
            let (anchor, aligned) = (transfers[group.anchor].clone(), group.aligned_member(transfers));
            let word = anchor.width.max(32);
            let mut words: Vec<Option<String>> = vec![None; (8 * group.bytes as u32).div_ceil(word) as usize];
            group.members.sort_unstable();
            for &member in &group.members {
                let (store, mut lines) = (&mut transfers[member], Vec::new());
                for (lane, value) in (0..).zip(self.values(store).to_vec()) {
                    let position = 8 * (store.offset - group.offset) as u32 + lane * store.width;
                    let mut element = self.element(store, value, &mut lines);
                    if !position.is_multiple_of(word) {
                        element = self.compute(
                            store,
                            "shl.b32",
                            32,
                            &format!("{element}, {}", position % word),
                            &mut lines,
                        );
                    }
                    let so_far = &mut words[(position / word) as usize];
                    if let Some(others) = so_far {
                        element =
                            self.compute(store, "or.b32", 32, &format!("{others}, {element}"), &mut lines);
                    }
                    *so_far = Some(element);
                }
                if member == group.anchor {
                    let (words, ty): (Vec<String>, _) =
                        (words.drain(..).flatten().collect(), word.min(8 * group.bytes as u32));
                    lines.push(self.access_line(&anchor, true, group.offset, &format!("b{ty}"), &words));
                }
                self.replace(store, &lines, reasons::ADJACENT_STORES, |witness| {
                    witness.alignment(aligned?, group.bytes)
                });
            }
        }
    }

    pub(super) fn values(&self, store: &Transfer) -> &[Argument] {
        &self.lifted.decoded.arguments(store.site)[1..=store.lanes as usize]
    }

    /// A fresh register of a word or more that holds just the bits to store.
    pub(super) fn element(&mut self, store: &Transfer, value: Argument, lines: &mut Vec<String>) -> String {
        let (function, word) = (&self.lifted.function, store.width.max(32));
        let register = match value.base {
            Base::Read(read) => self.lifted.decoded.reads[function.read_at(store.site, read)].register,
            Base::Constant(bits) => {
                let bits = u128::from(bits) & mask(store.width);
                return self.compute(store, &format!("mov.b{word}"), word, &format!("{bits:#x}"), lines);
            }
            _ => unreachable!("only plain values are merged"),
        };
        let source = self.lifted.decoded.registers[register].expect("a stored register has a name");
        let width = source.ty.width;
        let copy = self.compute(store, &format!("mov.b{width}"), width, source.name, lines);
        if width == store.width && width == word {
            return copy;
        }
        self.compute(store, &format!("cvt.u{word}.u{}", store.width), word, &copy, lines)
    }

    fn compute(
        &mut self,
        store: &Transfer,
        mnemonic: &str,
        width: u32,
        sources: &str,
        lines: &mut Vec<String>,
    ) -> String {
        let result = self.editor.fresh_register(width);
        lines.push(self.editor.line(store.statement, false, mnemonic, &format!("{result}, {sources}")));
        result
    }
}
