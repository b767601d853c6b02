//! Whether a new read would keep a value alive through a loop, where registers are scarcest.
//!
//! Compilers compute cheap values again, inside a loop or after it, just to avoid that.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Def, Function, Nesting, NodeKind, Origin, Site, Target};

/// How many enclosing loops are looked at.
const MAX_DEPTH: usize = 8;

pub(super) struct LiveRanges<'a> {
    nesting: &'a Nesting,
    /// The number of the site that makes each def, and of the last one that needs it.
    ranges: SecondaryMap<Def, (usize, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    /// The def is alive there anyway, or no loop is in the way.
    Harmless,
    /// The read is in a loop that did not need the def.
    IntoLoop,
    /// It comes after such a loop.
    PastLoop,
}

impl<'a> LiveRanges<'a> {
    pub fn new<T: Target>(function: &Function<T>, nesting: &'a Nesting) -> Self {
        let mut all = Self { nesting, ranges: SecondaryMap::new() };
        for def in function.defs() {
            let data = function.def(def);
            let start = match (data.origin, function.dag.kind(function.dag.node(data.value))) {
                (Origin::Site(site), _) => site.index(),
                (_, &NodeKind::Parameter(block)) => function.sites_of(block).next().map_or(0, Site::index),
                _ => 0,
            };
            let ends = function.readers(def).iter().map(|&(reader, _)| all.needed_until(start, reader));
            all.ranges[def] = (start, ends.fold(start, usize::max));
        }
        all
    }

    pub fn extension(&self, def: Def, reader: Site) -> Extension {
        let (start, end) = self.ranges[def];
        match self.nesting.next_after(end) {
            Some(next) if next.end <= reader.index() => Extension::PastLoop,
            _ if self.needed_until(start, reader) > end.max(reader.index()) => Extension::IntoLoop,
            _ => Extension::Harmless,
        }
    }

    /// A value from before a loop is needed to its end, if anything in it reads that value.
    fn needed_until(&self, start: usize, reader: Site) -> usize {
        let later_loops = self.nesting.around(reader).take(MAX_DEPTH).take_while(|sites| sites.start > start);
        later_loops.last().map_or(reader.index(), |sites| sites.end - 1)
    }
}
