//! Removes the 32-bit way round a 64-bit division whose divisor has turned out to be a constant.
//!
//! It runs before the rules, while both ways still show their divisions.

use ptx_opt_dag::{Analysis, Site, needless_fast_paths};

use super::precautions;
use crate::editor::Editor;
use crate::lift::Lifted;
use crate::reasons;

pub(crate) fn remove_fast_paths(lifted: &Lifted, analysis: &Analysis, editor: &mut Editor) {
    let Lifted { function, decoded, target } = lifted;
    let is_jump = |site: Site| {
        let mnemonic =
            decoded.sites[site].statement.map(|statement| &*editor.instruction(statement).mnemonic);
        matches!(mnemonic, Some("bra" | "bra.uni"))
    };
    let mut paths = needless_fast_paths(function, target, &analysis.facts, is_jump);
    // A pragma might pass to the next instruction.
    let can_go = |&site: &Site| !decoded.sites[site].follows_pragma;
    paths.retain(|path| is_jump(path.branch) && path.sites.iter().chain([&path.branch]).all(can_go));
    if paths.is_empty() || precautions(lifted, analysis).keeps_shape {
        return;
    }
    for path in paths {
        for &site in path.sites.iter().chain([&path.branch]) {
            let statement = decoded.sites[site].statement.expect("it is an instruction");
            if site == path.branch && !path.is_taken {
                editor.remove_guard(statement);
            } else {
                editor.replace(statement, &[]);
            }
            editor.count(statement, reasons::NEEDLESS_FAST_PATH, |witness| witness.divisor(path.division));
        }
    }
}
