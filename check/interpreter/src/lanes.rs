//! What the other lanes of a warp can pass to a `shfl` or a `redux`: what this thread has passed, in any run.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::random::Random;
use crate::value::Value;

/// Enough for every byte, and for the indices of a whole block.
const MOST_OPERANDS: usize = 1024;

/// One of the original's steps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub function: usize,
    pub step: usize,
}

#[derive(Default)]
struct Exchange {
    /// Sorted, and without repeats.
    operands: Vec<u32>,
    /// Where else the other lanes can be.
    partners: Vec<Place>,
}

#[derive(Default)]
pub struct Lanes {
    exchanges: FxHashMap<Place, Exchange>,
    /// The places that each route has led to.
    arrivals: FxHashMap<u64, SmallVec<[Place; 1]>>,
    /// The routes on which a thread has exited that may have left other lanes behind.
    exits: FxHashSet<u64>,
}

impl Lanes {
    pub fn record(&mut self, place: Place, operand: Value) {
        let (operands, bits) = (&mut self.exchanges.entry(place).or_default().operands, operand.bits as u32);
        match operands.binary_search(&bits) {
            Ok(_) => {}
            Err(_) if operand.undefined as u32 != 0 => {}
            Err(at) if operands.len() < MOST_OPERANDS => operands.insert(at, bits),
            // The more similar neighbour makes room, so that rare kinds of value stay.
            Err(at) => {
                let (below, above) = (at.saturating_sub(1), at.min(MOST_OPERANDS - 1));
                let similar = if operands[below] ^ bits < operands[above] ^ bits { below } else { above };
                operands[similar] = bits;
            }
        }
    }

    pub fn record_exit(&mut self, route: u64) {
        self.exits.insert(route);
    }

    pub fn has_exit_on(&self, route: u64) -> bool {
        self.exits.contains(&route)
    }

    /// Two runs that share a route differ only as two lanes can, so their exchanges can meet.
    pub fn pair_up(&mut self, place: Place, route: u64) {
        let arrivals = self.arrivals.entry(route).or_default();
        if arrivals.contains(&place) {
            return;
        }
        for (from, to) in arrivals.iter().flat_map(|&other| [(place, other), (other, place)]) {
            let partners = &mut self.exchanges.entry(from).or_default().partners;
            if !partners.contains(&to) {
                partners.push(to);
            }
        }
        arrivals.push(place);
    }

    /// An operand seen at `place` or at a partner of it, as like `wanted` as there is one.
    pub fn operand_near(&self, place: Place, wanted: u32, random: &mut Random) -> Option<u32> {
        let mut exchange = self.exchanges.get(&place)?;
        if !exchange.partners.is_empty() && random.one_in(2) {
            exchange = self.exchanges.get(&random.pick(&exchange.partners))?;
        }
        most_similar(&exchange.operands, wanted)
    }
}

/// Matches bits from the top down. The nearest by size would be the largest byte for almost every word.
fn most_similar(mut sorted: &[u32], wanted: u32) -> Option<u32> {
    while let [first, .., last] = *sorted {
        let bit = 1 << (first ^ last).ilog2();
        let (clear, set) = sorted.split_at(sorted.partition_point(|bits| bits & bit == 0));
        sorted = if wanted & bit == 0 { clear } else { set };
    }
    sorted.first().copied()
}
