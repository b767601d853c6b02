//! How deep in loops each instruction lies, going by the order of the text.
//!
//! Compilers lay a loop out in one piece, so this is nearly always exact. Only costs depend on it.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::EntityRef;

use super::{Function, Site};
use crate::Target;

/// How often each loop is taken to go round. Those of real kernels often do so once or twice.
const TRIPS: u32 = 4;
const MAX_WEIGHTED_DEPTH: u32 = 4;

pub struct Nesting {
    /// The sites of each loop, by number. Outer loops come first.
    loops: Vec<Span>,
    /// By site.
    innermost: Vec<Option<u32>>,
}

struct Span {
    sites: Range<usize>,
    parent: Option<u32>,
    depth: u32,
}

impl Nesting {
    /// `None` if the function has no loop.
    pub fn of<T: Target>(function: &Function<T>) -> Option<Self> {
        let dominators = &function.flow.dominators;
        let mut spans = Vec::from_iter(dominators.order.iter().filter_map(|&header| {
            let latches =
                dominators.predecessors.of(header).iter().filter(|&&it| dominators.dominates(header, it));
            let blocks = latches
                .map(|&latch| function.outline.sites_of(latch))
                .flat_map(|latch| [latch, function.outline.sites_of(header)]);
            blocks
                .map(|sites| sites.start()..sites.end())
                .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        }));
        if spans.is_empty() {
            return None;
        }
        spans.sort_by_key(|span| (span.start, Reverse(span.end)));

        let mut nesting = Self { loops: Vec::new(), innermost: Vec::with_capacity(function.site_count()) };
        let (mut spans, mut open) = (spans.into_iter().peekable(), None);
        for site in 0..function.site_count() {
            while let Some(ended) = nesting.get(open).filter(|span| span.sites.end <= site) {
                open = ended.parent;
            }
            while let Some(sites) = spans.next_if(|span| span.start == site) {
                let depth = nesting.get(open).map_or(1, |outer| outer.depth + 1);
                nesting.loops.push(Span { sites, parent: open, depth });
                open = Some(nesting.loops.len() as u32 - 1);
            }
            nesting.innermost.push(open);
        }
        Some(nesting)
    }

    /// A guess at how often a site runs.
    pub fn frequency(&self, site: Site) -> u32 {
        let depth = self.get(self.innermost[site.index()]).map_or(0, |span| span.depth);
        TRIPS.pow(depth.min(MAX_WEIGHTED_DEPTH))
    }

    /// The loops around a site, the innermost first.
    pub(crate) fn around(&self, site: Site) -> impl Iterator<Item = &Range<usize>> {
        let first = self.get(self.innermost[site.index()]);
        std::iter::successors(first, |span| self.get(span.parent)).map(|span| &span.sites)
    }

    /// The first loop that starts after a site.
    pub(crate) fn next_after(&self, site: usize) -> Option<&Range<usize>> {
        self.loops.get(self.loops.partition_point(|span| span.sites.start <= site)).map(|span| &span.sites)
    }

    fn get(&self, number: Option<u32>) -> Option<&Span> {
        number.map(|number| &self.loops[number as usize])
    }
}
