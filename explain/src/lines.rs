//! Line numbers of the input.

use ptx_opt_syntax::Module;

pub struct Lines(Vec<u32>);

impl Lines {
    pub fn of(module: &Module) -> Self {
        Self(memchr::memchr_iter(b'\n', module.source).map(|at| at as u32).collect())
    }

    /// The line that a byte is on, counting from 1.
    pub(crate) fn at(&self, offset: u32) -> usize {
        self.0.partition_point(|&line_break| line_break < offset) + 1
    }
}
