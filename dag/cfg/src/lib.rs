//! Basic blocks, their dominator tree, and the flat tables that graphs are stored in.
//!
//! It is a crate of its own so that the readers of LLVM IR and MLIR can check dominance without the e-graph. It is
//! internal to `ptx-opt`, and its interface may change in any release.

mod dominators;
pub mod index;

pub use dominators::Dominators;

index!(
    /// A basic block. The entry block is number 0.
    Block, "block"
);
