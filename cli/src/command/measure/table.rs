//! The table that `--measure` prints.

use super::cost::{Cost, Total};
use super::ptxas::{Linkage, Target};

pub struct Row {
    pub name: String,
    pub before: Cost,
    pub after: Cost,
    pub version: String,
}

/// Names come last, because a mangled one can be wider than the terminal.
pub fn text(target: Target, rows: &[Row]) -> String {
    let subject = match target.linkage {
        Linkage::WholeProgram => format!("kernel ({})", target.architecture),
        Linkage::Relocatable => format!("function ({}, relocatable)", target.architecture),
    };
    let mut lines =
        vec![["instructions", "registers", "spill bytes", "version", &subject].map(str::to_owned)];
    lines.extend(
        rows.iter()
            .map(|row| cells(Total::of([row.before]), Total::of([row.after]), &row.version, &row.name)),
    );
    let total = |of: fn(&Row) -> Cost| Total::of(rows.iter().map(of));
    lines.push(cells(total(|row| row.before), total(|row| row.after), "", "total"));

    let [first, second, third, fourth] =
        [0, 1, 2, 3].map(|column| lines.iter().map(|line| line[column].len()).max().unwrap_or(0));
    let align = |[instructions, registers, spills, version, name]: &[String; 5]| {
        format!("{instructions:>first$}  {registers:>second$}  {spills:>third$}  {version:fourth$}  {name}")
    };
    lines.iter().map(align).collect::<Vec<_>>().join("\n")
}

fn cells(before: Total, after: Total, version: &str, name: &str) -> [String; 5] {
    [
        format!("{} -> {}", before.instructions, after.instructions),
        format!("{} -> {}", before.registers, after.registers),
        format!("{} -> {}", before.spilled_bytes, after.spilled_bytes),
        version.to_owned(),
        name.to_owned(),
    ]
}
