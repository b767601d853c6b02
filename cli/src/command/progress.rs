//! Progress bars.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It draws only on a terminal, and clears itself when it is dropped.
pub fn bar(activity: &str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{activity} {{wide_bar}} {{pos}}/{{len}} {{elapsed}}"));
    let bar = ProgressBar::new(steps as u64).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.expect("the template is well formed"))
}
