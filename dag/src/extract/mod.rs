//! Instruction selection: extraction from the e-graph, against the original program.
//!
//! It starts from the original instructions and keeps a local edit only if the whole function gets cheaper, with each
//! instruction weighted by the frequency of its block. So shared work is priced once, and a tie leaves the original
//! alone. Reading an available value instead of computing it again is common subexpression elimination, and what is
//! left without users is dead code.

mod available;
mod candidates;
mod running_cost;
mod selection;
mod tiling;

use std::cell::OnceCell;
use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use self::available::AvailableValues;
use self::candidates::{Candidates, InsertionPoint};
use self::running_cost::{Choice, Choices, RunningCost};
use self::selection::{Cost, Need};
pub use self::selection::{Form, Replacement, Selection, Source};
use crate::op::MAX_OPERANDS;
use crate::{
    Class, Def, ENode, Equalities, FlowFacts, Inst, Liveness, Loops, Mutability, Op, Register, Ssa, Target,
    TargetOp, Use,
};

/// The most users that are rewritten together to free the instruction they share: four lanes of a word.
const MAX_SHARING_USERS: usize = 4;

/// One instruction that computes a node, and perhaps some of its operands too.
pub struct Tile<I> {
    pub instruction: I,
    pub width: u32,
    pub operands: SmallVec<[TileOperand<I>; MAX_OPERANDS]>,
    /// In the target's own unit of machine code.
    pub cost: u32,
}

pub enum TileOperand<I> {
    /// Obtained in the cheapest way.
    Class(Class),
    /// Computed in just this way, because the assembler has to see it.
    Tile(Box<Tile<I>>),
}

/// What a target can write, and where.
pub trait Selector<O: TargetOp> {
    type Instruction: Clone;

    /// Appends the instructions that compute `node`.
    fn tiles(&self, op: Op<O>, node: &ENode<O>, tiles: &mut Vec<Tile<Self::Instruction>>);

    /// Whether facts alone may give the node a cheaper tile than the instruction that it came from.
    fn has_shortcut(&self, op: Op<O>, node: &ENode<O>) -> bool;

    /// Whether an instruction that computes nothing new still saves work, by what it shows the assembler.
    fn is_hint(&self, inst: Inst) -> bool;

    /// Whether it is worth the time to look for new instructions that do without all that only this one needs.
    fn ends_costly_chain(&self, inst: Inst) -> bool;

    /// What an original instruction costs.
    fn cost(&self, inst: Inst) -> u32;

    /// What a tile costs when it writes a def, whose users may be able to do its work along the way.
    fn cost_into(&self, def: Def, tile: &Tile<Self::Instruction>) -> u32;

    /// Whether an instruction can copy a register, or take a constant, of this width.
    fn can_copy(&self, width: u32) -> bool;

    /// Whether an instruction at `inst` can refer to the register.
    fn can_name(&self, register: Register, inst: Inst) -> bool;

    /// Whether a copy of a register that `inst` writes can follow that instruction.
    fn can_save(&self, register: Register, inst: Inst) -> bool;

    /// Whether an existing operand can become this register, which has the operand's width.
    fn accepts_register(&self, used: Use, register: Register) -> bool;

    /// Whether an existing operand can become this constant.
    fn accepts_constant(&self, used: Use, bits: u64) -> bool;

    /// Whether an existing operand is an address that can have this much more added to it.
    fn accepts_displacement(&self, used: Use, offset: i32) -> bool;
}

/// Selects the edits that make a function cheaper.
pub fn extract<'f, T: Target, S: Selector<T::Op>>(
    ssa: &'f Ssa<T>,
    equalities: &Equalities<T::Op>,
    flow_facts: &FlowFacts,
    loops: &Loops,
    selector: &S,
) -> Selection<'f, T, S::Instruction> {
    let candidates = Candidates {
        ssa,
        equalities,
        flow_facts,
        selector,
        available: AvailableValues::new(ssa, equalities),
        frequencies: &loops.frequencies,
        liveness: (!loops.forest.is_empty()).then(|| Liveness::new(ssa, &loops.forest)),
        tile_cache: std::iter::repeat_with(OnceCell::new).take(equalities.id_count()).collect(),
    };
    let cost = |inst| selector.cost(inst) * candidates.weight(inst);
    let running_cost = RunningCost::new(Selection::empty(ssa), cost);
    let mut extractor = Extractor { ssa, candidates, running_cost, options: Vec::new() };

    let mut unimproved = Vec::new();
    for &inst in ssa.insts() {
        if extractor.is_candidate(inst) && !extractor.improve(inst) {
            unimproved.push(inst);
        }
    }
    let mut is_tried = vec![false; ssa.defs().len()];
    for inst in unimproved {
        for used in ssa.uses_of(inst) {
            if let Source::Register(shared) = extractor.running_cost.selection.source(used)
                && extractor.running_cost.is_needed(Need::Inst(inst))
                && !std::mem::replace(&mut is_tried[shared.as_u32() as usize], true)
            {
                extractor.free_shared_operand(shared);
            }
        }
    }
    // Counting references cannot free a dead loop, which refers to itself.
    extractor.running_cost.selection.update_liveness();
    extractor.running_cost.selection
}

struct Extractor<'f, 'a, T: Target, S: Selector<T::Op>> {
    ssa: &'f Ssa<T>,
    candidates: Candidates<'a, T, S>,
    running_cost: RunningCost<'f, T, S::Instruction>,
    /// The ways to get the def at hand.
    options: Vec<Choices<S::Instruction>>,
}

impl<T: Target, S: Selector<T::Op>> Extractor<'_, '_, T, S> {
    fn is_candidate(&self, inst: Inst) -> bool {
        let defs = self.ssa.defs_of(inst);
        // Of several replacements under one guard, the first could overwrite that guard.
        let can_replace =
            self.ssa.is_replaceable(inst) && (self.ssa.guard(inst).is_none() || defs.len() == 1);
        let mut needed = defs.filter(|&def| self.running_cost.is_needed(Need::Def(def)));
        can_replace
            && self.running_cost.is_needed(Need::Inst(inst))
            && needed.all(|def| self.candidates.has_alternative(def, inst))
            && !self.candidates.selector.is_hint(inst)
    }

    fn improve(&mut self, inst: Inst) -> bool {
        // While one result keeps the instruction alive, its operand looks free to the others. So try without it first.
        if self.ssa.defs_of(inst).len() > 1
            && let Some(operand) = self.ssa.uses_of(inst).next()
            && let Source::Register(avoided) = self.running_cost.selection.source(operand)
            && self.try_without(&[inst], Some(avoided))
        {
            return true;
        }
        self.try_without(&[inst], None)
    }

    /// An instruction with several users is freed only once all of them stop reading it, although no
    /// single one gains from that.
    fn free_shared_operand(&mut self, shared: Def) {
        let users = self.ssa.users(shared);
        if !(2..=MAX_SHARING_USERS).contains(&users.len())
            || !self.ssa.defining_inst(shared).is_some_and(|inst| self.ssa.is_replaceable(inst))
        {
            return;
        }
        let mut needed =
            SmallVec::<[Inst; MAX_SHARING_USERS]>::from_iter(users.iter().map(|&(user, _)| user));
        needed.retain(|&mut user| self.running_cost.is_needed(Need::Inst(user)));
        needed.dedup();
        if needed.iter().all(|&user| self.is_candidate(user)) {
            self.try_without(&needed, Some(shared));
        }
    }

    /// Gets each needed result of these instructions in the best other way, and keeps that if all of it pays.
    fn try_without(&mut self, insts: &[Inst], avoided: Option<Def>) -> bool {
        let ssa = self.ssa;
        let before = self.running_cost.checkpoint();
        let defs = || insts.iter().flat_map(|&inst| ssa.defs_of(inst).map(move |def| (def, inst)));
        let mut budget = None;
        for (def, inst) in defs() {
            if !self.running_cost.is_needed(Need::Def(def)) {
                continue;
            }
            let redirections = self.redirections(def, inst);
            self.options.clear();
            if !redirections.as_ref().is_some_and(|choices| self.are_free(choices)) {
                let budget =
                    *budget.get_or_insert_with(|| self.running_cost.cone_cost(defs().map(|(def, _)| def)));
                let point = InsertionPoint { inst, avoided, budget };
                let mut offer = |replacement| {
                    self.options.push(smallvec![Choice::Replace(def, Some(Rc::new(replacement)))])
                };
                self.candidates.for_each_replacement(&self.running_cost, def, point, &mut offer);
                if self.candidates.selector.ends_costly_chain(inst) {
                    let candidates = &self.candidates;
                    self.running_cost
                        .without(def, |rest| candidates.for_each_replacement(rest, def, point, offer));
                }
            }
            // After a first choice, the cone would no longer show all that can be gained.
            budget.get_or_insert(Cost::UNLIMITED);
            self.options.extend(redirections);
            self.running_cost.make_cheapest(&self.options);
        }
        self.running_cost.keep_if_cheaper(before)
    }

    fn are_free(&self, choices: &[Choice<S::Instruction>]) -> bool {
        choices.iter().all(|choice| match *choice {
            Choice::Redirect(_, _, Some(source)) => self.running_cost.price(source) == Some(Cost::default()),
            _ => false,
        })
    }

    /// Choices that point every user of a def elsewhere. The def costs the same while one is left.
    fn redirections(&self, def: Def, inst: Inst) -> Option<Choices<S::Instruction>> {
        let mut choices = Choices::new();
        for &(user, used) in self.ssa.users(def) {
            if !self.running_cost.is_needed(Need::Inst(user))
                || self.running_cost.selection.source(used) != Source::Register(def)
            {
                continue;
            }
            if self.ssa.mutability(user) == Mutability::Pinned {
                return None;
            }
            let source = self.candidates.stand_in(&self.running_cost, (def, inst), (user, used))?;
            choices.push(Choice::Redirect(user, used, Some(source)));
        }
        (choices.len() == self.running_cost.references(Need::Def(def)) as usize).then_some(choices)
    }
}
