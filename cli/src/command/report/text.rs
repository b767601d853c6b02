//! The report on one screen.

use std::collections::HashSet;
use std::path::Path;

use ptx_opt_syntax::text::printable;

use super::summary::{Family, Function, Mean, Place, Remark, Summary, Totals};
use crate::command::stats::change;
use crate::log::Measurement;

/// How many functions are shown at each end, and how many places for each remark.
const BEST: usize = 5;
const WORST: usize = 3;
const PLACES: usize = 2;
/// In characters. The names of templates have no bound.
const LONGEST_NAME: usize = 72;

pub fn render(summary: &Summary) -> String {
    let mut lines = totals(&summary.totals);
    let changed =
        Vec::from_iter(summary.functions.iter().filter(|it| it.logged.is_changed && it.ratio.is_some()));
    let mut families = HashSet::new();
    let best = rows(changed.iter().copied().filter(|it| it.ratio < Some(1.0)), BEST, &mut families);
    // A template whose worst instance is no gain is shown at both ends.
    families.retain(|&family| changed.iter().all(|it| it.family() != family || it.ratio < Some(1.0)));
    let worst = rows(changed.iter().rev().copied(), WORST, &mut families);
    let mut section = |title: &str, body: Vec<String>| {
        if !body.is_empty() {
            lines.extend([String::new(), format!("{title}:")].into_iter().chain(body));
        }
    };
    section("Best", best);
    section("Worst of those changed", worst);
    section("Passed over", summary.passed_over.iter().flat_map(remark).collect());
    section("Warnings", summary.warnings.iter().flat_map(remark).collect());
    section("Notes", summary.notes.iter().flat_map(remark).collect());
    lines.iter().flat_map(|line| line.chars().map(printable).chain(['\n'])).collect()
}

fn totals(totals: &Totals) -> Vec<String> {
    let Totals { kernels, device_functions, changed, passed_over, .. } = *totals;
    let mut lines = vec![
        format!(
            "{} and {} in {} from {}, through {}",
            counted(kernels, "kernel"),
            counted(device_functions, "device function"),
            counted(totals.modules, "module"),
            counted(totals.sources, "source file"),
            Vec::from_iter(totals.routes.iter().cloned()).join(", "),
        ),
        format!(
            "{changed} changed, {} with nothing to gain, {passed_over} passed over",
            (kernels + device_functions).saturating_sub(changed + passed_over)
        ),
    ];
    if totals.modules_passed_over > 0 {
        lines.push(format!("{} passed over as a whole", counted(totals.modules_passed_over, "module")));
    }
    let mean = |how: &str, Mean { ratio, functions }: &Mean| {
        let over = counted(*functions, "function");
        format!("Executed machine instructions, {how}: {} on average over {over}", percentage(*ratio))
    };
    lines.extend(totals.counted.iter().map(|it| mean("counted", it)));
    lines.extend(totals.estimated.iter().map(|it| mean("estimated", it)));
    lines.extend(totals.measured.map(|Measurement { instructions, registers, spill_bytes, .. }| {
        let [instructions, registers, spills] =
            [change(instructions), change(registers), change(spill_bytes)];
        format!("Machine code: {instructions} instructions, {registers} registers, {spills} spill bytes")
    }));
    if totals.estimated.is_some() && totals.measured.is_none() {
        lines.push("Estimates are rough, and no count is a run time. Build with --measure to count.".into());
    }
    lines
}

/// The first of each template that is not yet among the `families`.
fn rows<'a>(
    functions: impl Iterator<Item = &'a Function>,
    count: usize,
    families: &mut HashSet<Family<'a>>,
) -> Vec<String> {
    functions.filter(|it| families.insert(it.family())).take(count).map(row).collect()
}

fn row(function: &Function) -> String {
    let counts = function.logged.measured.and_then(|it| Some((it.executed?, it.registers)));
    let basis = counts.map_or("estimated".to_owned(), |(executed, registers)| {
        format!("{} executed, {} registers", change(executed), change(registers))
    });
    let place = place(&function.source, function.target.as_deref(), Some(&function.demangled));
    format!("  {:>6}  {basis}  {place}", percentage(function.ratio.unwrap_or(1.0)))
}

fn remark(Remark { text, places }: &Remark) -> [String; 2] {
    let show = |it: &Place| place(&it.source, it.target.as_deref(), it.function.as_deref());
    let mut shown = Vec::from_iter(places.iter().take(PLACES).map(show));
    shown.extend((places.len() > PLACES).then(|| format!("and {} more", places.len() - PLACES)));
    let noun = if places[0].function.is_some() { "function" } else { "module" };
    [format!("  {}: {text}", counted(places.len(), noun)), format!("      {}", shown.join("; "))]
}

fn place(source: &str, target: Option<&str>, function: Option<&str>) -> String {
    let file = Path::new(source).file_name().map_or(source.into(), |name| name.to_string_lossy());
    let file = target.map_or(file.to_string(), |target| format!("{file}, {target}"));
    function.map_or(file.clone(), |name| match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}... ({file})", &name[..end]),
        None => format!("{name} ({file})"),
    })
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn percentage(ratio: f64) -> String {
    format!("{:+.1}%", 100.0 * (ratio - 1.0))
}
