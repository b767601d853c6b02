//! The shape of the launch and this thread's place in it, as the special registers show them.

use std::fmt;

use ptx_opt_syntax as syntax;

use crate::code::Function;
use crate::inputs::{Site, Source, Style};
use crate::promise::{Promised, promise_for};
use crate::random::{Random, hash_text, mix};
use crate::value::{Value, mask};

pub const MOST_THREADS: u64 = 1024;
const WARP_SIZE: u64 = 32;
const WARP_SLOTS: u64 = 64;
const PROCESSORS: u64 = 256;
const ANY: u64 = u32::MAX as u64;

/// The registers that hold an index and its size, and the largest size in each dimension.
const LEVELS: [(&str, &str, &[u64]); 5] = [
    ("%tid", "%ntid", &[1024, 1024, 64]),
    ("%ctaid", "%nctaid", &[0x7fff_ffff, 0xffff, 0xffff]),
    ("%clusterid", "%nclusterid", &[ANY; 3]),
    ("%cluster_ctaid", "%cluster_nctaid", &[ANY; 3]),
    ("%cluster_ctarank", "%cluster_nctarank", &[ANY]),
];

/// A special register that keeps its value while a thread runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Special {
    Index {
        level: usize,
        axis: usize,
    },
    Size {
        level: usize,
        axis: usize,
    },
    Lane,
    /// Whether it has the lanes below this one, this one, and those above.
    LaneMask([bool; 3]),
    Constant(u64),
    /// By the hash of its name.
    Other(u64),
}

impl Special {
    /// Several for a vector such as `%tid` without an `axis`.
    pub fn named(name: &str, axis: Option<usize>) -> Vec<Self> {
        if let Some(level) = LEVELS.iter().position(|row| row.0 == name || row.1 == name) {
            let (index, _, limits) = LEVELS[level];
            let axes = axis.map_or(0..if limits.len() == 1 { 1 } else { 4 }, |axis| axis..axis + 1);
            let special = |axis| match axis {
                _ if axis >= limits.len() => Self::Constant(0),
                _ if name == index => Self::Index { level, axis },
                _ => Self::Size { level, axis },
            };
            return axes.map(special).collect();
        }
        vec![match name {
            "%laneid" => Self::Lane,
            "%lanemask_eq" => Self::LaneMask([false, true, false]),
            "%lanemask_lt" => Self::LaneMask([true, false, false]),
            "%lanemask_le" => Self::LaneMask([true, true, false]),
            "%lanemask_gt" => Self::LaneMask([false, false, true]),
            "%lanemask_ge" => Self::LaneMask([false, true, true]),
            "%nwarpid" => Self::Constant(WARP_SLOTS),
            "%nsmid" => Self::Constant(PROCESSORS),
            _ => Self::Other(mix(hash_text(name), axis.unwrap_or(0) as u64)),
        }]
    }
}

/// For a special register that can change between two reads, a number that it stays below.
pub fn changing_register_bound(name: &str) -> Option<u64> {
    match name {
        "%warpid" => Some(WARP_SLOTS),
        "%smid" => Some(PROCESSORS),
        _ => ["%clock", "%globaltimer", "%pm"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
            .then_some(u64::MAX),
    }
}

/// What a kernel's directives promise about its blocks and clusters, for each level.
pub struct Bounds {
    required: [Option<[u64; 3]>; LEVELS.len()],
    /// The most that the sizes multiply to.
    most: [u64; LEVELS.len()],
}

impl Bounds {
    pub fn of(function: &syntax::Function) -> Self {
        let sizes = |name| {
            let directive =
                function.directives.iter().find(|directive| directive.name == name && function.is_kernel)?;
            Some([0, 1, 2].map(|axis| directive.values.get(axis).map_or(1, |&size| size.clamp(1, ANY))))
        };
        let product = |sizes: [u64; 3]| sizes.into_iter().fold(1, u64::saturating_mul).min(ANY);
        let threads = sizes("maxntid").map_or(MOST_THREADS, product).min(MOST_THREADS);
        let cluster = sizes("reqnctapercluster");
        let blocks = sizes("maxclusterrank").map_or(u64::MAX, product);
        Self {
            required: [sizes("reqntid"), None, None, cluster, cluster.map(|sizes| [product(sizes), 1, 1])],
            most: [threads, u64::MAX, u64::MAX, blocks, blocks],
        }
    }
}

/// Each level is drawn when it is first read.
#[derive(Default)]
pub struct Launch {
    /// An index and a size for each axis.
    levels: [Option<[(Value, Value); 3]>; LEVELS.len()],
    lane: Option<Value>,
}

impl Launch {
    pub fn read(&mut self, special: Special, kernel: &Function, source: &mut Source) -> Value {
        match special {
            Special::Index { level, axis } => self.level(level, kernel, source)[axis].0,
            Special::Size { level, axis } => self.level(level, kernel, source)[axis].1,
            Special::Lane => self.lane(kernel, source),
            Special::LaneMask(parts) => {
                let lane = self.lane(kernel, source);
                let masks = [mask(lane.bits as u32), 1 << lane.bits, !mask(lane.bits as u32 + 1)];
                let bits = (0..3).filter(|&part| parts[part]).fold(0, |bits, part| bits | masks[part]);
                Value { bits: bits & mask(32), ..lane }
            }
            Special::Constant(bits) => Value::constant(bits),
            Special::Other(name) => {
                Value::constant(Style::Data.draw(&mut Random(mix(source.inputs.seed, name)), 64))
            }
        }
    }

    fn lane(&mut self, kernel: &Function, source: &mut Source) -> Value {
        if let Some(lane) = self.lane {
            return lane;
        }
        let block = self.level(0, kernel, source);
        *self.lane.insert(Value { bits: linear_index(block) % WARP_SIZE, ..block[0].0 })
    }

    /// How many lanes this thread's warp has. The last warp of a block can be short.
    pub fn lanes_in_warp(&mut self, kernel: &Function, source: &mut Source) -> u64 {
        let block = self.level(0, kernel, source);
        let threads = block.iter().fold(1, |threads: u64, axis| threads.saturating_mul(axis.1.bits));
        threads.saturating_sub(linear_index(block) / WARP_SIZE * WARP_SIZE).min(WARP_SIZE)
    }

    fn level(&mut self, level: usize, kernel: &Function, source: &mut Source) -> [(Value, Value); 3] {
        *self.levels[level].get_or_insert_with(|| draw_level(level, kernel, source))
    }
}

fn linear_index(block: [(Value, Value); 3]) -> u64 {
    block
        .iter()
        .rev()
        .fold(0, |outer: u64, (index, size)| outer.wrapping_mul(size.bits).wrapping_add(index.bits))
}

fn draw_level(level: usize, kernel: &Function, source: &mut Source) -> [(Value, Value); 3] {
    use Style::*;
    let mut random = Random(mix(source.inputs.seed, level as u64));
    let (limits, is_block) = (LEVELS[level].2, level == 0);
    // A value beyond the limit becomes the limit, so `Negative` gives the last thread of the largest launch.
    let index_style = match is_block {
        true => random.pick(&[Zero, Tiny, Small, Small, Medium, Medium, Large, Negative]),
        false => random.pick(&[Zero, Zero, Zero, Zero, Tiny, Tiny, Small, Medium, AnyLength, Negative]),
    };
    let size_style = random.pick(&[Tiny, Small, Medium, Round, Round, PowerOfTwo, Corner]);
    // The first axis can take all of a block's threads, and should not always be x.
    let first = if random.one_in(4) { random.below(3) as usize } else { 0 };
    let is_flat = random.one_in(2);
    let mut room = kernel.bounds.most[level];
    let promises = [0, 1, 2].map(|axis| {
        let subject = [Promised::BlockSize(axis), Promised::GridSize(axis)].get(level).copied()?;
        promise_for(&kernel.promises, subject)
    });
    // The threads that the axes yet to be drawn must be left.
    let least =
        |axis: usize| promises[axis].filter(|_| is_block).map_or(1, |it| it.within(1, MOST_THREADS).least);
    let mut reserved: u64 = (0..3).map(least).product();
    let mut axes = [(Value::constant(0), Value::constant(1)); 3];
    for axis in (first..first + 3).map(|axis| axis % 3).filter(|&axis| axis < limits.len()) {
        let site = |offset| Site::Launch((level * 6 + axis * 2) as u32 + offset);
        let is_unused = is_flat && axis != first;
        let mut index = source.draw_styled(site(0), 32, if is_unused { Zero } else { index_style }, 1);
        reserved /= least(axis);
        let size = match kernel.bounds.required[level] {
            Some(sizes) => Value::constant(sizes[axis]),
            None => {
                let size = source.draw_styled(site(1), 32, if is_unused { Tiny } else { size_style }, 1);
                let greatest = limits[axis].min(room / reserved).max(1);
                let size = Value { bits: size.bits.max(index.bits + 1).min(greatest), ..size };
                promises[axis].map_or(size, |promise| promise.within(1, greatest).fit(size, greatest))
            }
        };
        index.bits = index.bits.min(size.bits - 1);
        if kernel.bounds.most[level] < u64::MAX {
            room /= size.bits;
        }
        axes[axis] = (index, size);
    }
    axes
}

impl fmt::Display for Launch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for ((index, size, limits), axes) in LEVELS.iter().zip(&self.levels) {
            let Some(axes) = axes else { continue };
            let (indices, sizes): (Vec<_>, Vec<_>) =
                axes[..limits.len()].iter().map(|axis| (axis.0.bits, axis.1.bits)).unzip();
            writeln!(out, "{index} = {indices:?} of {size} = {sizes:?}")?;
        }
        Ok(())
    }
}
