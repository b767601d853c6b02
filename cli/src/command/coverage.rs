//! What verifying says when it finds no difference.

use crate::Coverage;

/// Whether there were functions to run, and no run decided anything.
pub fn is_inconclusive(functions: &[Coverage]) -> bool {
    !functions.is_empty() && functions.iter().all(|function| function.conclusive_runs == 0)
}

pub fn summary(functions: &[Coverage]) -> String {
    let untested = functions.iter().filter(|function| function.conclusive_runs == 0);
    let mut lines: Vec<String> = untested
        .map(|function| {
            format!(
                "{}: not verified: in every run, the original did something undefined or did not end",
                function.name
            )
        })
        .collect();
    if !is_inconclusive(functions) {
        let sum = |of: fn(&Coverage) -> u64| functions.iter().map(of).sum::<u64>();
        let (reached, instructions) =
            (sum(|function| function.reached), sum(|function| function.instructions));
        // Rounded down, so that 100% means all.
        let percent = (100 * reached).checked_div(instructions).unwrap_or(100);
        lines.push(format!(
            "no difference in {} runs, which reached {reached} of {instructions} instructions ({percent}%); this is testing, not proof",
            sum(|function| function.conclusive_runs)
        ));
    }
    lines.join("\n")
}
