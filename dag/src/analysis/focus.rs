//! The small part of a function that bounds its loop counters. Walking only that learns less, which is safe.

use cranelift_entity::EntityRef;

use crate::{Block, Def, Function, Origin, Site, Target};
use ptx_opt_cfg::index::Groups;

/// How many instructions are followed back from a branch, and from the next value of a loop's parameter. A
/// counter is a few steps from its last value, while a sum of data can take the whole loop.
const BRANCH_DEPTH: u8 = 12;
const PARAMETER_DEPTH: u8 = 4;

pub(super) struct Focus {
    /// How many blocks there are, in order, up to the last that goes back to a header.
    pub blocks: usize,
    pub sites: Groups<Block, Site>,
}

impl Focus {
    /// `None` if no loop has parameters.
    pub fn of<T: Target>(function: &Function<T>) -> Option<Self> {
        let (flow, mut pending, mut blocks) = (&function.flow, Vec::<(Def, u8)>::new(), 0);
        for (position, &block) in flow.dominators.order.iter().enumerate() {
            for &(header, _) in
                flow.successors.of(block).iter().filter(|it| !flow.dominators.precedes(block, it.0))
            {
                for parameter in flow.blocks[header].parameters.iter() {
                    pending.push((parameter, PARAMETER_DEPTH));
                    blocks = position + 1;
                }
            }
        }
        let order = flow.dominators.order.get(..blocks).filter(|order| !order.is_empty())?;
        let mut is_chosen = vec![false; function.site_count()];
        for branch in
            order.iter().filter_map(|&it| Some(function.fork(it, flow.successors.of(it).first()?.0)?.0))
        {
            is_chosen[branch.index()] = true;
            pending.push((function.def_read(function.read_at(branch, 0)), BRANCH_DEPTH));
        }

        let mut depths = vec![0; function.defs().len()];
        while let Some((def, depth)) = pending.pop() {
            if depth <= depths[def.index()] {
                continue;
            }
            depths[def.index()] = depth;
            pending.extend(function.carried(def).iter().map(|&earlier| (earlier, depth)));
            if let Origin::Site(site) = function.def(def).origin
                && function.effect(site).is_none()
            {
                is_chosen[site.index()] = true;
                pending.extend(function.reads_of(site).map(|read| (function.def_read(read), depth - 1)));
            }
        }
        let all = order.iter().flat_map(|&block| function.sites_of(block).map(move |site| (block, site)));
        let sites = Vec::from_iter(all.filter(|(_, site)| is_chosen[site.index()]));
        Some(Self { blocks, sites: Groups::new(flow.block_count(), &sites) })
    }
}
