//! How much the optimizer dares.

/// Which rewrites run. `ptxas` reacts to small changes, so no one choice is best for every kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The best on average, for its time. Only this one may give a long function just one round, or leave one
    /// alone for gaining too little.
    Standard,
    Thorough,
    /// Also merges narrow loads whose elements are used one by one.
    Eager,
    /// Changes no value's width, and clones nothing.
    SameWidth,
    /// Leaves accesses, unused bits and the expansion of divisions alone.
    ValuesOnly,
    /// Both of the last two.
    Cautious,
}

impl Strategy {
    /// Those worth trying when the assembler can judge, the default first.
    pub const ALL: [Self; 6] =
        [Self::Standard, Self::Thorough, Self::Eager, Self::SameWidth, Self::ValuesOnly, Self::Cautious];

    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Thorough => "thorough",
            Self::Eager => "eager",
            Self::SameWidth => "same-width",
            Self::ValuesOnly => "values-only",
            Self::Cautious => "cautious",
        }
    }

    pub(crate) fn clones_code(self) -> bool {
        self.changes_widths()
    }

    /// Whether a kernel may get a copy for the usual case without being asked.
    pub(crate) fn guesses(self) -> bool {
        matches!(self, Self::Standard | Self::Eager)
    }

    pub(crate) fn expands_divisions(self) -> bool {
        self.changes_accesses_and_unused_bits()
    }

    pub(crate) fn changes_widths(self) -> bool {
        !matches!(self, Self::SameWidth | Self::Cautious)
    }

    pub(crate) fn changes_accesses_and_unused_bits(self) -> bool {
        !matches!(self, Self::ValuesOnly | Self::Cautious)
    }
}
