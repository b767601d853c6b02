//! Values that are fixed before a function starts.

use ptx_opt_known_bits::Facts;

use crate::syntax::{Function, Name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// 32 bits wide.
    Special(SpecialRegister),
    /// A variable's address in its own state space.
    Address {
        /// The address of its name where that is declared, and its number if that name has a `<count>`.
        variable: (usize, u32),
        trailing_zeros: u32,
    },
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
    /// The `.w` of those four.
    Unused,
    Lane,
    LanesBelow,
    LanesAbove,
    LanesUpTo,
    LanesFrom,
    OwnLane,
}

const MAX_BLOCK_SIZE: [u64; 3] = [1024, 1024, 64];
const MAX_GRID_SIZE: [u64; 3] = [(1 << 31) - 1, 65535, 65535];

impl SpecialRegister {
    pub const WIDTH: u32 = 32;

    pub(crate) fn named(name: Name) -> Option<Self> {
        let with_dimension = match (name.text, name.selector) {
            ("%laneid", None) => return Some(Self::Lane),
            ("%lanemask_lt", None) => return Some(Self::LanesBelow),
            ("%lanemask_gt", None) => return Some(Self::LanesAbove),
            ("%lanemask_le", None) => return Some(Self::LanesUpTo),
            ("%lanemask_ge", None) => return Some(Self::LanesFrom),
            ("%lanemask_eq", None) => return Some(Self::OwnLane),
            ("%tid", _) => Self::ThreadIndex,
            ("%ntid", _) => Self::BlockSize,
            ("%ctaid", _) => Self::BlockIndex,
            ("%nctaid", _) => Self::GridSize,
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
            | (Self::BlockIndex(axis), Self::GridSize(same)) if axis == same)
    }

    pub(super) fn facts(self, launch: &LaunchBounds) -> Facts {
        let between = |low: u64, high: u64| Facts::between(Self::WIDTH, low.into(), high.into());
        let (first_lane, last_lane) = (1, 1 << 31);
        match self {
            Self::ThreadIndex(axis) => between(0, launch.greatest[usize::from(axis)] - 1),
            Self::BlockSize(axis) => {
                between(launch.least[usize::from(axis)], launch.greatest[usize::from(axis)])
            }
            Self::BlockIndex(axis) => between(0, MAX_GRID_SIZE[usize::from(axis)] - 1),
            Self::GridSize(axis) => between(1, MAX_GRID_SIZE[usize::from(axis)]),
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

/// The block sizes, per dimension, that a function can run with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchBounds {
    least: [u64; 3],
    greatest: [u64; 3],
}

impl LaunchBounds {
    /// Directives that no launch could meet are ignored. Of repeated ones, none is trusted.
    pub(crate) fn of(function: &Function) -> Self {
        let sizes = |name: &str| {
            let mut found = function.directives.iter().filter(|directive| directive.name == name);
            let values = &found.next().filter(|_| function.is_kernel && found.next().is_none())?.values;
            let is_valid = (1..=3).contains(&values.len()) && !values.contains(&0);
            is_valid.then(|| [0, 1, 2].map(|axis| values.get(axis).copied().unwrap_or(1)))
        };
        if let Some(exact) =
            sizes("reqntid").filter(|sizes| (0..3).all(|axis| sizes[axis] <= MAX_BLOCK_SIZE[axis]))
        {
            return Self { least: exact, greatest: exact };
        }
        // `.maxntid` bounds only the product, so any one dimension can have all the threads.
        let threads =
            sizes("maxntid").map_or(u64::MAX, |sizes| sizes.into_iter().fold(1, u64::saturating_mul));
        Self { least: [1; 3], greatest: MAX_BLOCK_SIZE.map(|limit| limit.min(threads)) }
    }
}
