//! Where each instruction of an edited function is shown: under which statement of the input, and in which copy.

use ptx_opt_dag::Inst;
use ptx_opt_nvptx::Analyses;
use ptx_opt_nvptx::function::Function;
use rustc_hash::FxHashMap;

use super::heat::LoopDepths;

/// The number of the copy that is the input's own code.
pub const ORIGINAL: u32 = 0;

/// One statement of the input, in one copy of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub statement: usize,
    pub copy: u32,
}

impl Site {
    pub fn original(statement: usize) -> Self {
        Self { statement, copy: ORIGINAL }
    }
}

/// Where an instruction stands, compared with the statement that it is shown under.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    InPlace,
    /// The statement is in a loop, and the instruction runs on the way into that.
    BeforeLoop,
    /// In a new block after the input's code.
    AtEnd,
}

pub(super) struct Placement {
    /// The copy of each instruction that is in the function.
    copies: FxHashMap<Inst, u32>,
    /// Those of the original that stand after the input's code.
    appended: Vec<Inst>,
}

impl Placement {
    pub fn new(function: &Function) -> Self {
        let mut placement = Self { copies: FxHashMap::default(), appended: Vec::new() };
        let mut is_past_input = false;
        let mut previous_origin = 0;
        for inst in function.insts() {
            let data = function.inst(inst);
            let copy = data.clone_id;
            is_past_input |= copy != ORIGINAL || data.origin() < previous_origin;
            if is_past_input && copy == ORIGINAL {
                placement.appended.push(inst);
            }
            placement.copies.insert(inst, copy);
            previous_origin = data.origin();
        }
        placement.appended.sort();
        placement
    }

    /// Whether an instruction was in the function when this was made.
    pub fn has(&self, inst: Inst) -> bool {
        self.copies.contains_key(&inst)
    }

    /// It also places instructions that have been made since.
    pub fn site(&self, function: &Function, inst: Inst) -> Site {
        let copy = self.copies.get(&inst).copied().unwrap_or(function.inst(inst).clone_id);
        Site { statement: function.inst(inst).origin(), copy }
    }

    /// The position of each instruction, in order. `input_depth` says how many loops a statement is in.
    pub fn positions(
        &self,
        function: &Function,
        analyses: &Analyses,
        input_depth: impl Fn(usize) -> usize,
    ) -> Vec<Position> {
        let depths = LoopDepths::new(analyses);
        let insts = Vec::from_iter(function.insts());
        let mut positions = vec![Position::InPlace; insts.len()];
        for (at, &inst) in insts.iter().enumerate().rev() {
            let site = self.site(function, inst);
            let leads_into_loop = insts.get(at + 1).is_some_and(|&next| {
                depths.of(next) > depths.of(inst)
                    || positions[at + 1] == Position::BeforeLoop && self.site(function, next) == site
            });
            if self.appended.binary_search(&inst).is_ok() {
                positions[at] = Position::AtEnd;
            } else if leads_into_loop && depths.of(inst) < input_depth(site.statement) {
                positions[at] = Position::BeforeLoop;
            }
        }
        positions
    }
}
