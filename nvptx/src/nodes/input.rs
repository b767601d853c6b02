//! Values that are fixed before a function starts.

use std::fmt;

use ptx_opt_known_bits::Facts;

use super::Launch;
use crate::function::Symbol;
use ptx_opt_syntax::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// 32 bits wide. Code that is specialized reads it only in the launches that are expected.
    Special { register: SpecialRegister, is_specialized: bool },
    /// The address of the kernel's parameter with this number.
    Parameter(u32),
    /// Any other variable's address in its own state space.
    Address { symbol: Symbol, trailing_zeros: u32 },
}

/// The special registers that never change and have a documented range. The dimension is 0, 1 or 2.
///
/// The rest are read by opaque nodes: some, like `%warpid` and `%clock`, differ from one read to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SpecialRegister {
    ThreadIndex(u8),
    BlockSize(u8),
    BlockIndex(u8),
    GridSize(u8),
    IndexInCluster(u8),
    ClusterSize(u8),
    /// The `.w` of those six.
    Unused,
    Lane,
    LanesBelow,
    LanesAbove,
    LanesUpTo,
    LanesFrom,
    OwnLane,
    RankInCluster,
    BlocksInCluster,
}

const SCALARS: [(&str, SpecialRegister); 8] = [
    ("%laneid", SpecialRegister::Lane),
    ("%lanemask_lt", SpecialRegister::LanesBelow),
    ("%lanemask_gt", SpecialRegister::LanesAbove),
    ("%lanemask_le", SpecialRegister::LanesUpTo),
    ("%lanemask_ge", SpecialRegister::LanesFrom),
    ("%lanemask_eq", SpecialRegister::OwnLane),
    ("%cluster_ctarank", SpecialRegister::RankInCluster),
    ("%cluster_nctarank", SpecialRegister::BlocksInCluster),
];

impl SpecialRegister {
    pub const WIDTH: u32 = 32;

    pub fn named(name: Name) -> Option<Self> {
        let with_dimension = match name.text {
            "%tid" => Self::ThreadIndex,
            "%ntid" => Self::BlockSize,
            "%ctaid" => Self::BlockIndex,
            "%nctaid" => Self::GridSize,
            "%cluster_ctaid" => Self::IndexInCluster,
            "%cluster_nctaid" => Self::ClusterSize,
            _ if name.selector.is_none() => {
                return Some(SCALARS.iter().find(|row| row.0 == name.text)?.1);
            }
            _ => return None,
        };
        match name.selector? {
            "x" | "r" => Some(with_dimension(0)),
            "y" | "g" => Some(with_dimension(1)),
            "z" | "b" => Some(with_dimension(2)),
            "w" | "a" => Some(Self::Unused),
            _ => None,
        }
    }

    pub(super) fn is_below(self, other: Self) -> bool {
        matches!((self, other), (Self::ThreadIndex(axis), Self::BlockSize(same))
            | (Self::BlockIndex(axis), Self::GridSize(same))
            | (Self::IndexInCluster(axis), Self::ClusterSize(same)) if axis == same)
            || (self, other) == (Self::RankInCluster, Self::BlocksInCluster)
    }

    pub fn facts(self, launch: &Launch) -> Facts {
        let between = |low: u64, high: u64| Facts::between(Self::WIDTH, low.into(), high.into());
        let first_lane = 1;
        let last_lane = 1 << 31;
        match self {
            Self::ThreadIndex(axis) => between(0, launch.block[usize::from(axis)].greatest - 1),
            Self::BlockSize(axis) => launch.block[usize::from(axis)].facts(Self::WIDTH),
            Self::BlockIndex(axis) => between(0, launch.grid[usize::from(axis)].greatest - 1),
            Self::GridSize(axis) => launch.grid[usize::from(axis)].facts(Self::WIDTH),
            Self::IndexInCluster(axis) => between(0, launch.cluster[usize::from(axis)].greatest - 1),
            Self::ClusterSize(axis) => launch.cluster[usize::from(axis)].facts(Self::WIDTH),
            Self::RankInCluster => between(0, launch.blocks_in_cluster.greatest - 1),
            Self::BlocksInCluster => launch.blocks_in_cluster.facts(Self::WIDTH),
            Self::Unused => between(0, 0),
            Self::Lane => between(0, 31),
            Self::LanesBelow => Facts::from_masks(Self::WIDTH, last_lane, 0),
            Self::LanesAbove => Facts::from_masks(Self::WIDTH, first_lane, 0),
            Self::LanesUpTo => Facts::from_masks(Self::WIDTH, 0, first_lane),
            Self::LanesFrom => Facts::from_masks(Self::WIDTH, 0, last_lane),
            Self::OwnLane => Facts::unknown(Self::WIDTH),
        }
    }
}

impl fmt::Display for SpecialRegister {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut vector = |name: &str, axis: u8| write!(out, "%{name}.{}", char::from(b'x' + axis));
        match *self {
            Self::ThreadIndex(axis) => vector("tid", axis),
            Self::BlockSize(axis) => vector("ntid", axis),
            Self::BlockIndex(axis) => vector("ctaid", axis),
            Self::GridSize(axis) => vector("nctaid", axis),
            Self::IndexInCluster(axis) => vector("cluster_ctaid", axis),
            Self::ClusterSize(axis) => vector("cluster_nctaid", axis),
            Self::Unused => out.write_str("a fourth dimension"),
            _ => out.write_str(SCALARS.iter().find(|row| row.1 == *self).expect("it is one of them").0),
        }
    }
}
