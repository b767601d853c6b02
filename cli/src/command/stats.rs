//! The text of `--stats`.

use std::collections::BTreeMap;
use std::fmt::Display;

use ptx_opt_syntax::text::printable;

use crate::FunctionReport;
use crate::names::readable;

pub fn change([before, after]: [impl Display; 2]) -> String {
    format!("{before} -> {after}")
}

/// Each function that changed or was left for a reason, then the totals.
pub fn table(functions: &[FunctionReport]) -> String {
    let mut lines = Vec::new();
    let mut totals = BTreeMap::new();
    for function in functions {
        let FunctionReport { name, instructions_before: before, instructions_after: after, changes, .. } =
            function;
        let name = readable(name);
        if let Some(reason) = &function.unanalysed {
            lines.push(format!("{name}: not analysed, because {reason}"));
        } else if function.gains_too_little {
            lines.push(format!("{name}: left as it was, because its loops would gain too little"));
        } else if !changes.is_empty() || !function.exhausted_budgets.is_empty() {
            let limits = function
                .exhausted_budgets
                .iter()
                .map(|it| format!("; less optimized: it exhausted the work budget for {it}"));
            lines.push(format!("{name}: {before} -> {after} PTX instructions{}", String::from_iter(limits)));
            lines.extend(rows(changes));
        }
        for (rule, count) in changes {
            *totals.entry(rule.clone()).or_default() += count;
        }
    }

    let sum = |of: fn(&FunctionReport) -> usize| functions.iter().map(of).sum::<usize>();
    lines.push(format!(
        "total: {} -> {} PTX instructions; functions: {}, changed: {}, not analysed: {}",
        sum(|function| function.instructions_before),
        sum(|function| function.instructions_after),
        functions.len(),
        sum(|function| (!function.changes.is_empty()).into()),
        sum(|function| function.unanalysed.is_some().into()),
    ));
    lines.extend(rows(&totals));
    lines.join("\n")
}

/// The most frequent first.
fn rows(changes: &BTreeMap<String, usize>) -> impl Iterator<Item = String> {
    let mut changes: Vec<_> = changes.iter().collect();
    changes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    changes.into_iter().map(|(rule, count)| format!("{count:>8}  {rule}"))
}

/// What `--print-after-all` shows, if there is anything.
pub fn after_passes(functions: &[FunctionReport]) -> Option<String> {
    let text: String =
        functions.iter().flat_map(|function| function.after_passes.lines()).map(printable_line).collect();
    (!text.is_empty()).then(|| text.trim_end().to_owned())
}

fn printable_line(line: &str) -> String {
    let shown =
        line.chars().map(|character| if character == '\t' { character } else { printable(character) });
    shown.chain(['\n']).collect()
}
