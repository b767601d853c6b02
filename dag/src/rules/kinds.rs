//! A bit set of what an e-class has in it, with which most rules are ruled out before any matching.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::{Op, TargetOp};

pub const ANY: u64 = 1;
pub const CONSTANT: u64 = 2;

/// Operations may share a bit, as in a Bloom filter, so it can only rule a match out.
pub fn of<O: TargetOp>(op: Op<O>) -> u64 {
    4 << (FxBuildHasher.hash_one(op) % 61)
}
