//! Runs two versions of a kernel on the same launches.

use crate::contents::mix;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::memory::{Cell, Space, Stores, window_of};
use crate::run::{NotRun, Reason, Run};
use crate::value::{Value, mask};

/// The second version may execute this many times the launch's budget.
const SLACK: u64 = 4;
/// A changed fusion shows in the last bit of only some results. So where one is likely, each launch is repeated on other
/// contents of memory, this often or for this many instructions.
const REPEATS: u64 = 64;
const REPEATED_INSTRUCTIONS: u64 = 200_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// The instructions executed before and after, for each launch that both versions finished.
    pub executed: Vec<[u64; 2]>,
    /// The first thing that the second version does differently.
    pub difference: Option<String>,
}

impl Comparison {
    /// The geometric mean of after over before.
    pub fn ratio(&self) -> f64 {
        let logarithms = self.executed.iter().map(|&[before, after]| (after as f64 / before as f64).ln());
        (logarithms.sum::<f64>() / self.executed.len().max(1) as f64).exp()
    }
}

/// Whatever `before` leaves undefined, `after` may fill as it likes.
pub fn compare(before: &Kernel, after: &Kernel, launches: &[Launch]) -> Result<Comparison, NotRun> {
    let mut comparison = Comparison::default();
    let has_same_layout = before.shared_layout == after.shared_layout;
    let may_fuse_otherwise = fused_operations(before) != fused_operations(after);
    for launch in launches {
        let mut launch = launch.clone();
        launch.contents.hides_shared_layout = !has_same_layout;
        launch.budget = launch.budget.saturating_mul(SLACK);
        let old = before.run(&launch)?;
        if old.divides_by_zero {
            return Err(Reason::DividesByZero.into());
        }
        let difference = match after.run(&launch) {
            Ok(new) => {
                comparison.executed.push([old.executed, new.executed]);
                first_difference(&old, &new, has_same_layout)
            }
            Err(stop) if stop.reason == Reason::Unsupported => return Err(stop),
            Err(stop) => Some(format!("only the new version {stop}")),
        };
        comparison.difference = comparison.difference.or(difference);
        if may_fuse_otherwise && comparison.difference.is_none() {
            let repeats = REPEATS.min(REPEATED_INSTRUCTIONS / old.executed.max(1));
            comparison.difference = (0..repeats).find_map(|repeat| {
                launch.contents.seed = mix(launch.contents.seed, repeat);
                let old = before.run(&launch).ok().filter(|old| !old.divides_by_zero)?;
                first_difference(&old, &after.run(&launch).ok()?, has_same_layout)
            });
        }
    }
    Ok(comparison)
}

/// How many instructions multiply, and how many also add.
fn fused_operations(kernel: &Kernel) -> [usize; 6] {
    ["FMUL", "DMUL", "HMUL2", "FFMA", "DFMA", "HFMA2"]
        .map(|opcode| kernel.code().filter(|text| text.contains(opcode)).count())
}

fn first_difference(old: &Run, new: &Run, has_same_layout: bool) -> Option<String> {
    // One thread reads back little of what it puts in shared memory, so those stores are compared too where they can be.
    if has_same_layout && old.shared.len() == new.shared.len() {
        for (barrier, (old, new)) in (1..).zip(old.shared.iter().zip(&new.shared)) {
            if let Some((address, bytes)) = differing_byte(old, new) {
                return Some(format!(
                    "shared byte {:#x} before barrier {barrier} {bytes}",
                    address & mask(32)
                ));
            }
        }
    }
    differing_byte(&old.global, &new.global)
        .map(|(address, bytes)| format!("global byte {address:#x} {bytes}"))
}

fn differing_byte(old: &Stores, new: &Stores) -> Option<(u64, String)> {
    let cell = |stores: &Stores, address| {
        stores.get(&address).copied().unwrap_or(Cell { value: Value::ZERO, stored: 0 })
    };
    let differences = old.keys().chain(new.keys()).filter_map(|&address| {
        let bits = differing_bits(cell(old, address), cell(new, address));
        (bits != 0).then(|| (address, bits.trailing_zeros() / 8))
    });
    let (address, index) = differences.min()?;
    let [old, new] = [old, new].map(|stores| match (cell(stores, address), 8 * index) {
        (cell, start) if cell.stored >> start & 1 == 0 => "not stored".to_owned(),
        (cell, start) if cell.value.field(start, 8).undefined != 0 => "undefined".to_owned(),
        (cell, start) => format!("{:#04x}", cell.value.field(start, 8).bits),
    });
    Some((address + u64::from(index), format!("was {old} and is now {new}")))
}

fn differing_bits(old: Cell, new: Cell) -> u64 {
    // A pointer to the stack or to shared memory depends on the layout.
    let is_private_pointer = old.stored == u64::MAX && window_of(old.value.bits) != Space::Generic;
    let free = old.value.undefined | if is_private_pointer { mask(32) } else { 0 };
    let changed = old.value.bits ^ new.value.bits | new.value.undefined | !new.stored;
    old.stored & !free & changed | new.stored & !old.stored
}
