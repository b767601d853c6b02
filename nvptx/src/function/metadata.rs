//! What only the compiler or the pass that wrote an instruction knows about it.
//!
//! Metadata stays while an instruction's operands are replaced by equal ones, and goes with the instruction.

use ptx_opt_dag::FactMetadata;
use ptx_opt_known_bits::Facts;
use ptx_opt_syntax::{Space, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metadata {
    Facts(FactMetadata),
    /// About the first result, which is an address.
    Dereferenceable(Extent),
    /// The store is a lane of the scatter with this number. No thread can count on seeing part of a scatter.
    Scatter(usize),
    /// Its block hardly ever runs.
    Cold,
}

/// The bytes that can be read from an address on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub(crate) space: Option<Space>,
    pub(crate) bytes: u64,
    pub(crate) may_be_null: bool,
}

impl Metadata {
    pub fn range(facts: Facts) -> Self {
        Self::Facts(FactMetadata::Range(facts))
    }

    pub fn no_wrap(signed: bool, unsigned: bool) -> Self {
        Self::Facts(FactMetadata::NoWrap { signed, unsigned })
    }

    pub fn aligned(alignment: u64, remainder: u64) -> Self {
        Self::Facts(FactMetadata::Aligned { alignment, remainder })
    }

    pub fn dereferenceable(space: Option<Space>, bytes: u64, may_be_null: bool) -> Self {
        Self::Dereferenceable(Extent { space, bytes, may_be_null })
    }
}

/// The metadata of a module that has just been lowered, each with the offset of its instruction's `;`, in order.
#[derive(Clone, Debug, Default)]
pub struct ModuleMetadata(pub Vec<(usize, Metadata)>);

impl ModuleMetadata {
    pub(crate) fn within(&self, span: Span) -> &[(usize, Metadata)] {
        let [first, end] = [span.start, span.end].map(|at| self.0.partition_point(|it| it.0 < at as usize));
        &self.0[first..end]
    }
}
