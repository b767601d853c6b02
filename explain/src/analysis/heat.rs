//! The loops and basic blocks of the input, with how often each is estimated to run.

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Block, Inst, Loop, Loops};
use ptx_opt_nvptx::Analyses;
use ptx_opt_nvptx::function::Function;

/// Code is cold if it runs less than once for each entry to its function, and in less than this share of the entries or
/// of the trips of its loop.
const COLD_SHARE: f32 = 0.05;

#[derive(Default)]
pub struct Heat {
    /// By their first statements, and outer loops first.
    pub loops: Vec<LoopHeat>,
    /// In order. Each instruction is in one.
    pub blocks: Vec<BlockHeat>,
}

pub struct LoopHeat {
    /// The statements of its first and last instructions. Code that is not part of it may lie in between.
    pub first: usize,
    pub last: usize,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// Those of its header.
    pub runs: Runs,
}

pub struct BlockHeat {
    pub first: usize,
    pub last: usize,
    /// How many loops it is in.
    pub depth: usize,
    pub runs: Runs,
}

#[derive(Clone, Copy)]
pub struct Runs {
    /// An estimate of how often some code runs for one entry to its function.
    pub per_entry: f32,
    pub is_cold: bool,
}

impl Runs {
    const NEVER: Self = Self { per_entry: 0.0, is_cold: true };

    fn of(block: Block, loops: &Loops) -> Self {
        let per_entry = loops.frequencies.of(block);
        let trips =
            loops.forest.loop_of(block).map_or(1.0, |id| loops.frequencies.of(loops.forest[id].header));
        Self { per_entry, is_cold: per_entry < (COLD_SHARE * trips).clamp(COLD_SHARE, 1.0) }
    }
}

impl Heat {
    /// The function must be as it was decoded.
    pub(super) fn new(function: &Function, analyses: &Analyses) -> Self {
        let Analyses { ssa, loops: analysed, .. } = analyses;
        let depths = LoopDepths::new(analyses);
        let statement = |inst: &Inst| {
            let data = function.inst(*inst);
            (!data.is_implicit()).then(|| data.origin())
        };

        let loops = analysed.forest.iter().filter_map(|(id, data)| {
            Some(LoopHeat {
                first: data.insts(ssa).iter().find_map(statement)?,
                last: data.insts(ssa).iter().rev().find_map(statement)?,
                depth: depths.of_loops[id],
                runs: Runs::of(data.header, analysed),
            })
        });
        let mut loops = Vec::from_iter(loops);
        loops.sort_by_key(|it| (it.first, it.depth));

        let block_of = |inst: Inst| ssa.is_reachable(inst).then(|| ssa.block_of(inst));
        let insts = Vec::from_iter(function.insts());
        let blocks = insts.chunk_by(|&a, &b| block_of(a) == block_of(b)).map(|insts| BlockHeat {
            first: function.inst(insts[0]).origin(),
            last: function.inst(insts[insts.len() - 1]).origin(),
            depth: depths.of(insts[0]),
            runs: block_of(insts[0]).map_or(Runs::NEVER, |block| Runs::of(block, analysed)),
        });
        Self { loops, blocks: blocks.collect() }
    }

    /// The block of an instruction, or of the next instruction after another statement.
    pub fn block_at(&self, statement: usize) -> Option<&BlockHeat> {
        self.blocks.get(self.blocks.partition_point(|block| block.last < statement))
    }

    /// Whether there is nothing to show, since every instruction runs once.
    pub fn is_flat(&self) -> bool {
        self.loops.is_empty() && self.blocks.iter().all(|block| block.runs.per_entry == 1.0)
    }
}

pub(super) struct LoopDepths<'a> {
    analyses: &'a Analyses,
    of_loops: SecondaryMap<Loop, usize>,
}

impl<'a> LoopDepths<'a> {
    pub fn new(analyses: &'a Analyses) -> Self {
        let mut of_loops = SecondaryMap::new();
        for (id, data) in analyses.loops.forest.iter() {
            of_loops[id] = data.parent.map_or(0, |parent| of_loops[parent]) + 1;
        }
        Self { analyses, of_loops }
    }

    /// How many loops an instruction is in.
    pub fn of(&self, inst: Inst) -> usize {
        let Analyses { ssa, loops, .. } = self.analyses;
        if !ssa.is_reachable(inst) {
            return 0;
        }
        loops.forest.loop_of(ssa.block_of(inst)).map_or(0, |id| self.of_loops[id])
    }
}
