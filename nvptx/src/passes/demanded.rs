//! Drops work on bits that are never used.
//!
//! A register so changed holds a new value, so no other change may rest on the same facts: in
//! `a = x & 255; b = a & 255`, known bits erase the second AND and this pass the first.

use ptx_opt_dag::Analysis;

use super::demands::Demands;
use crate::editor::Editor;
use crate::lift::Lifted;
use crate::reasons;

pub(crate) fn drop_unused_bits(lifted: &Lifted, analysis: &Analysis, editor: &mut Editor) {
    let demands = Demands::find(lifted, analysis, true);
    let Lifted { function, decoded, .. } = lifted;
    for &site in function.sites() {
        let (Some(def), Some(statement)) = (demands.replaceable_result(site), decoded.sites[site].statement)
        else {
            continue;
        };
        let name = |register| decoded.registers[register].map(|named| named.name);
        let source = match demands.passed_source(site) {
            // Its readers may be alive for the sake of their other operands.
            _ if demands.bits(def) == 0 && demands.is_read(def) && !demands.is_constant(def) => Some("0"),
            Some(read) => name(decoded.reads[function.read_at(site, read)].register),
            None => None,
        };
        if let (Some(source), Some(destination)) = (source, name(function.def(def).register)) {
            let mnemonic = format!("mov.b{}", function.register_width(function.def(def).register));
            let line = editor.line(statement, true, &mnemonic, &format!("{destination}, {source}"));
            editor.replace(statement, &[line]);
            editor.count(statement, reasons::UNUSED_BITS, |witness| {
                [witness.usage(def, |def| demands.bits(def))]
                    .into_iter()
                    .chain(witness.constant_operands(site))
            });
        }
    }
}
