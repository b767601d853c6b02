//! Walks the chain backwards, to answer "what may have written this since?" across blocks.
//!
//! The chain has a phi wherever control flow joins, so it is a memory SSA form, and this is its walker.

use std::ops::ControlFlow;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ptx_opt_cfg::index::filled;
use smallvec::SmallVec;

use crate::{Block, Inst, Node, NodeKind, Ssa, Target, Value};

/// How many effects and phis are looked at on the ways into one block.
const MAX_SIDE_STEPS: usize = 64;

pub struct MemoryChain<'a, T: Target> {
    ssa: &'a Ssa<T>,
    /// The instruction that each effect is the last node of.
    insts: SecondaryMap<Node, PackedOption<Inst>>,
}

/// An instruction on the chain that may run before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EarlierEffect {
    pub inst: Inst,
    /// Whether it is on every path. If so, all that can run between the two has been visited before it.
    pub dominates: bool,
}

impl<'a, T: Target> MemoryChain<'a, T> {
    pub fn new(ssa: &'a Ssa<T>) -> Self {
        let mut insts = filled(ssa.dag.nodes().len());
        for &inst in ssa.insts() {
            if let Some(node) = ssa.effect(inst) {
                insts[node] = inst.into();
            }
        }
        Self { ssa, insts }
    }

    /// The instruction that comes just before an effect on the chain, unless control flow joins between them.
    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        let dag = &self.ssa.dag;
        self.insts[dag.node(dag.operands(self.ssa.effect(inst)?)[0])].expand()
    }

    /// Visits the effects before an instruction, the nearest first, until `visit` breaks with a result. The walk ends
    /// without one at the function's entry, at the header of a loop, and where too many ways join.
    pub fn walk_back<R>(
        &self,
        inst: Inst,
        mut visit: impl FnMut(EarlierEffect) -> ControlFlow<R>,
    ) -> Option<R> {
        let dag = &self.ssa.dag;
        let mut chain = dag.operands(self.ssa.effect(inst)?)[0];
        loop {
            let node = dag.node(chain);
            chain = match *dag.kind(node) {
                NodeKind::Effect(_) => {
                    if let Some(result) = self.visit(node, true, &mut visit) {
                        return Some(result);
                    }
                    dag.operands(node)[0]
                }
                NodeKind::Phi(block) => {
                    let (sides, dominating) = self.ways_into(block, chain)?;
                    if let Some(result) =
                        sides.into_iter().find_map(|side| self.visit(side, false, &mut visit))
                    {
                        return Some(result);
                    }
                    dominating
                }
                _ => return None,
            };
        }
    }

    fn visit<R>(
        &self,
        node: Node,
        dominates: bool,
        visit: &mut impl FnMut(EarlierEffect) -> ControlFlow<R>,
    ) -> Option<R> {
        visit(EarlierEffect { inst: self.insts[node].expand()?, dominates }).break_value()
    }

    /// The effects between a block's immediate dominator and its phi, and the chain at the end of that dominator.
    fn ways_into(&self, block: Block, phi: Value) -> Option<(SmallVec<[Node; 8]>, Value)> {
        let ssa = self.ssa;
        let dag = &self.ssa.dag;
        let dominating = ssa.final_chain(ssa.dominators.parent(block)?);
        let mut effects = SmallVec::new();
        let mut seen = SmallVec::<[Value; 16]>::from_slice(&[phi]);
        for next in 0.. {
            let Some(&chain) = seen.get(next) else { break };
            let node = dag.node(chain);
            let earlier = match dag.kind(node) {
                NodeKind::Effect(_) => {
                    effects.push(node);
                    &dag.operands(node)[..1]
                }
                _ => dag.operands(node),
            };
            if earlier.contains(&phi) || seen.len() + earlier.len() > MAX_SIDE_STEPS {
                return None;
            }
            for &chain in earlier {
                if chain != dominating && !seen.contains(&chain) {
                    seen.push(chain);
                }
            }
        }
        Some((effects, dominating))
    }
}
