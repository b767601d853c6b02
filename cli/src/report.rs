//! What [`optimize`](crate::optimize) returns.

use std::collections::BTreeMap;

/// An optimized module, and what was done to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// The PTX. It is UTF-8 if the input was.
    pub ptx: Vec<u8>,
    /// One report for each function with a body, in the module's order.
    pub functions: Vec<FunctionReport>,
    /// Remarks on the whole module, for people to read.
    pub notes: Vec<String>,
    /// One message for each function that a bug in this library has left as it was. Users should see them.
    pub warnings: Vec<String>,
}

/// What happened to one kernel or device function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionReport {
    /// Its name in the PTX.
    pub name: String,
    /// Whether it is an `.entry`.
    pub is_kernel: bool,
    /// Its PTX instructions in the input.
    pub instructions_before: usize,
    /// Its PTX instructions in the output.
    pub instructions_after: usize,
    /// Roughly how many machine instructions one thread executes in it, before and after, if
    /// [`Options::estimate`](crate::Options::estimate) is set.
    pub estimated_executed: Option<[f32; 2]>,
    /// How many instructions each rule replaced or deleted. Rules come and go between releases.
    pub changes: BTreeMap<String, usize>,
    /// What each work budget that it exhausted was for, for people to read. It is then less optimized.
    pub exhausted_budgets: Vec<String>,
    /// Whether it was left as it was because it has loops, and would gain too little to be sure of any gain.
    pub gains_too_little: bool,
    /// If the function could not be analysed and was left as it was, why, for people to read.
    pub unanalysed: Option<String>,
    /// Its text after each pass that changed it, if [`Options::print_after_all`](crate::Options::print_after_all) is set.
    pub after_passes: String,
}

impl FunctionReport {
    pub(crate) fn new(function: &ptx_opt_syntax::Function, outcome: &ptx_opt_nvptx::Optimized) -> Self {
        Self {
            name: function.name.to_owned(),
            is_kernel: function.is_kernel,
            estimated_executed: outcome.statistics.executed,
            instructions_before: outcome.instructions_before,
            instructions_after: outcome.instructions_after,
            changes: outcome
                .statistics
                .changes
                .iter()
                .map(|(&rule, &count)| (rule.to_owned(), count))
                .collect(),
            exhausted_budgets: outcome.statistics.exhausted.iter().map(ToString::to_string).collect(),
            gains_too_little: outcome.statistics.gains_too_little,
            after_passes: String::from_utf8_lossy(&outcome.dump).into_owned(),
            unanalysed: outcome.unanalysed.as_ref().map(ToString::to_string),
        }
    }

    /// Why it was left as it was, for people to read, unless there was simply nothing to gain.
    pub fn why_passed_over(&self) -> Option<String> {
        let too_little = || self.gains_too_little.then(|| "its loops would gain too little".into());
        self.unanalysed.clone().or_else(too_little)
    }
}
