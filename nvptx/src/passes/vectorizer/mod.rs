//! The load/store vectorizer: merges the accesses that repeat or adjoin one another.
//!
//! ```text
//! ld.global.u32 %r1, [%rd1];             ld.global.v2.b32 {%t0, %t1}, [%rd1];
//! ld.global.u32 %r2, [%rd1+4];     =>    mov.b32 %r1, %t0;
//!                                        mov.b32 %r2, %t1;
//! ```
//!
//! That takes an address which is known to be a multiple of 8. The results go through fresh registers and plain
//! copies, which `combine` then tidies away. What lies between two accesses is asked of the DAG's chain.

mod extensions;
mod groups;
mod loads;
mod memory_op;
mod redundant_loads;
mod speculation;
mod splats;
mod stores;

use ptx_opt_dag::{Analysis, MemoryChain, Ssa};
use rustc_hash::FxHashMap;

use self::memory_op::{ChainItem, MemoryOp};
use self::speculation::Dereferenceable;
use super::{Pass, PassContext};
use crate::function::Editor;
use crate::nodes::Nvptx;
use crate::report::Unanalysed;
use crate::strategy::Strategy;

pub(crate) const LOAD_STORE_VECTORIZER: Pass = Pass { name: "load-store-vectorizer", applies: |_| true, run };

/// How many loads and stores one may be moved across. It keeps the time linear.
const WINDOW: usize = 64;

struct Vectorizer<'v, 'e, 'a> {
    editor: &'v mut Editor<'e, 'a>,
    ssa: &'v Ssa<Nvptx>,
    analysis: &'v Analysis,
    dereferenceable: Option<Dereferenceable<'v>>,
    has_vectors: bool,
    /// Whether accesses that may be to local memory can change. `ptxas` could come to fuse floats through it.
    changes_local_accesses: bool,
    /// Whether to merge narrow loads that are not packed together again.
    merges_loose_elements: bool,
    /// A number for each mnemonic without its size.
    stems: FxHashMap<Box<str>, usize>,
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    // Few functions have anything to merge, and only those need their hazards looked for, which pins instructions.
    if context.strategy.changes_accesses_and_unused_bits()
        && Vectorizer::new(editor, context, true).has_candidates()
    {
        let changes_local_accesses = context.analyses.pin_hazards(editor).watched.is_empty();
        Vectorizer::new(editor, context, changes_local_accesses).vectorize();
    }
    Ok(())
}

impl<'v, 'e, 'a> Vectorizer<'v, 'e, 'a> {
    fn new(editor: &'v mut Editor<'e, 'a>, context: &'v PassContext, changes_local_accesses: bool) -> Self {
        let analyses = &*context.analyses;
        Self {
            dereferenceable: Dereferenceable::find(editor, analyses),
            editor,
            ssa: &analyses.ssa,
            analysis: &analyses.dataflow,
            has_vectors: context.features.vectors,
            changes_local_accesses,
            merges_loose_elements: context.strategy == Strategy::Eager,
            stems: FxHashMap::default(),
        }
    }

    /// It must find whatever `vectorize` could change.
    fn has_candidates(mut self) -> bool {
        let chain = MemoryChain::new(self.ssa);
        let ops = self.memory_ops(&chain);
        let can_merge = |run: &[MemoryOp]| {
            (0..run.len()).any(|first| self.splat_from(run, first).is_some())
                || !self.load_groups(run).is_empty()
                || !self.store_groups(run).is_empty()
        };
        self.dereferenceable.is_some()
            || ops.iter().any(|op| self.foldable_extension(op).is_some() || self.is_masked_half(op))
            || ops.chunk_by(|a, b| a.run == b.run).any(|run| run.len() > 1 && can_merge(run))
            || !self.find_redundant_loads(&chain, &ops).is_empty()
    }

    fn vectorize(mut self) {
        let chain = MemoryChain::new(self.ssa);
        let dereferenceable = self.dereferenceable.take();
        let mut ops = self.memory_ops(&chain);
        self.eliminate_redundant_loads(&chain, &mut ops);
        for run in ops.chunk_by_mut(|a, b| a.run == b.run).filter(|run| run.len() > 1) {
            self.merge_splats(run);
            if self.has_vectors {
                if let Some(dereferenceable) = &dereferenceable {
                    self.speculate(dereferenceable, run);
                }
                self.merge_loads(run);
                self.merge_stores(run);
            }
        }
        self.fold_extensions(&ops);
        self.widen_masked_loads(&ops);
    }

    /// The loads and stores, in runs that follow one another on the chain with no fence, branch or join in between.
    fn memory_ops(&mut self, chain: &MemoryChain<Nvptx>) -> Vec<MemoryOp> {
        let mut ops = Vec::new();
        let mut run = 0;
        let mut previous = None;
        for &inst in self.ssa.insts() {
            let Some(item) = self.chain_item(inst) else { continue };
            if chain.previous(inst) != previous.replace(inst)
                || matches!(item, ChainItem::Fence | ChainItem::Branch)
            {
                run += 1;
            }
            if let ChainItem::Access = item {
                ops.push(self.memory_op(inst, run));
            }
        }
        ops
    }
}
