//! The table that `--measure` prints.

use super::cost::{Cost, Execution};
use super::ptxas::{Linkage, Target};
use crate::command::stats::change;
use crate::log::Measurement;

pub struct Row<'a> {
    pub name: String,
    pub before: &'a Cost,
    pub after: &'a Cost,
    pub version: String,
}

/// Names come last, because one can be wider than the terminal.
pub fn text(target: Target, rows: &[Row]) -> String {
    let subject = match target.linkage {
        Linkage::WholeProgram => format!("kernel ({})", target.architecture),
        Linkage::Relocatable => format!("function ({}, relocatable)", target.architecture),
    };
    let mut lines =
        vec![["executed", "static", "registers", "spill bytes", "version", &subject].map(str::to_owned)];
    for row in rows {
        let name = match &row.before.execution {
            Execution::NotRun(reason) => format!("{}  (not run: it {reason})", row.name),
            _ => row.name.clone(),
        };
        lines.push(cells(std::slice::from_ref(row), &row.version, &name));
    }
    lines.push(cells(rows, "", "total"));

    let [a, b, c, d, e] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].len()).max().unwrap_or(0));
    let align = |[executed, instructions, registers, spills, version, name]: &[String; 6]| {
        format!("{executed:>a$}  {instructions:>b$}  {registers:>c$}  {spills:>d$}  {version:e$}  {name}")
    };
    lines.iter().map(align).collect::<Vec<_>>().join("\n")
}

/// The line that sums up some rows.
fn cells(rows: &[Row], version: &str, name: &str) -> [String; 6] {
    let measurements = rows.iter().map(|row| row.before.against(row.after));
    let sum = measurements.fold(Measurement::default(), Measurement::plus);
    [
        sum.executed.map_or("-".to_owned(), change),
        change(sum.instructions),
        change(sum.registers),
        change(sum.spill_bytes),
        version.to_owned(),
        name.to_owned(),
    ]
}
