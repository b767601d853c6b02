//! How much the optimizer dares.

/// Which rewrites run. `ptxas` reacts to small changes, so no one choice is best for every kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The best on average.
    Standard,
}

impl Strategy {
    /// Those worth trying when the assembler can judge, the default first.
    pub const ALL: [Self; 1] = [Self::Standard];

    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
        }
    }
}
