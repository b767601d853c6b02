//! The outcome of instruction selection: a function's edits, and what they leave alive.

use std::rc::Rc;

use bitvec::vec::BitVec;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_cfg::index::filled;

use crate::{Block, BlockFrequencies, Def, DefKind, Inst, Ssa, Target, Use, Value};

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The def's own register.
    Register(Def),
    /// A copy of the def in a fresh register, for when its own is overwritten or out of scope.
    Saved(Def),
    /// The def's own register, with a constant added as part of an address.
    Displaced(Def, i32),
    Constant(u64),
}

impl Source {
    pub fn def(self) -> Option<Def> {
        match self {
            Self::Register(def) | Self::Saved(def) | Self::Displaced(def, _) => Some(def),
            Self::Constant(_) => None,
        }
    }
}

/// A way to obtain a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form<I> {
    Source(Source),
    /// An instruction with a `width`-bit result. Operands that are instructions too go in fresh registers.
    Instruction {
        instruction: I,
        width: u32,
        operands: Rc<[Self]>,
    },
}

impl<I> Form<I> {
    fn for_each_source(&self, visit: &mut impl FnMut(Source)) {
        match self {
            Self::Source(source) => visit(*source),
            Self::Instruction { operands, .. } => {
                operands.iter().for_each(|form| form.for_each_source(visit))
            }
        }
    }
}

/// Instructions that write a def's register instead of its own, and at the same place.
#[derive(Debug)]
pub struct Replacement<I> {
    pub form: Form<I>,
    /// Whether the write happens under the original instruction's guard.
    pub guarded: bool,
    pub(super) cost: Cost,
}

/// Machine cost, times the [`weight`] of where it arises, comes first. Lines of source only break ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    pub machine: i64,
    pub lines: i64,
}

impl Cost {
    pub const UNLIMITED: Self = Self { machine: i64::MAX, lines: 0 };

    pub fn line(machine: u32) -> Self {
        Self { machine: machine.into(), lines: 1 }
    }
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { machine: self.machine + other.machine, lines: self.lines + other.lines }
    }
}

impl std::ops::Sub for Cost {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { machine: self.machine - other.machine, lines: self.lines - other.lines }
    }
}

const WEIGHT_OF_ENTRY: f32 = 32.0;

/// How often an instruction runs, in a unit that keeps costs whole numbers. Even cold code has some weight.
pub(super) fn weight<T: Target>(ssa: &Ssa<T>, frequencies: &BlockFrequencies, inst: Inst) -> u32 {
    ((frequencies.of(ssa.block_of(inst)) * WEIGHT_OF_ENTRY + 0.5) as u32).max(1)
}

/// Something that is kept only while something else needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Inst(Inst),
    Def(Def),
    Saved(Def),
}

impl Need {
    pub fn of(source: Source) -> Option<Self> {
        match source {
            Source::Register(def) | Source::Displaced(def, _) => Some(Self::Def(def)),
            Source::Saved(def) => Some(Self::Saved(def)),
            Source::Constant(_) => None,
        }
    }
}

/// How to edit a function. Every choice in it is valid whichever others are made.
pub struct Selection<'f, T: Target, I> {
    pub(crate) ssa: &'f Ssa<T>,
    pub(super) redirections: SecondaryMap<Use, Option<Source>>,
    pub(super) replacements: SecondaryMap<Def, Option<Rc<Replacement<I>>>>,
    live: BitVec,
}

impl<'f, T: Target, I> Selection<'f, T, I> {
    /// A selection that only deletes unused instructions.
    pub fn unedited(ssa: &'f Ssa<T>) -> Self {
        let mut selection = Self::empty(ssa);
        selection.update_liveness();
        selection
    }

    /// A selection that does not know yet what is alive.
    pub(super) fn empty(ssa: &'f Ssa<T>) -> Self {
        Self {
            ssa,
            redirections: SecondaryMap::new(),
            replacements: SecondaryMap::new(),
            live: BitVec::new(),
        }
    }

    /// Whether a reachable instruction stays.
    pub fn keeps(&self, inst: Inst) -> bool {
        self.is_live(Need::Inst(inst))
    }

    /// Where a use takes its value from, if that has changed.
    pub fn redirection(&self, used: Use) -> Option<Source> {
        self.redirections[used]
    }

    /// What writes the def's register, after the original instruction if that stays too.
    pub fn replacement(&self, def: Def) -> Option<&Replacement<I>> {
        if self.is_live(Need::Def(def)) { self.replacements[def].as_deref() } else { None }
    }

    /// Whether the def must be copied to a fresh register as soon as it is written.
    pub fn saves(&self, def: Def) -> bool {
        self.is_live(Need::Saved(def))
    }

    /// Whether the def's value is still needed but its users get it in another way.
    pub fn is_rerouted(&self, def: Def) -> bool {
        self.replacements[def].is_some()
            || self.ssa.users(def).iter().any(|&(_, used)| self.redirections[used].is_some())
    }

    /// A test for the instructions that `roots` depend on, after the edits.
    pub fn needed_by(&self, roots: &[Inst]) -> impl Fn(Inst) -> bool + use<T, I> {
        let live = self.mark(roots.iter().copied());
        move |inst| live[inst.index()]
    }

    /// What each block of the edited function costs for one run of that, given the cost of each original instruction. One
    /// that repeats a dominating instruction is free, since any assembler merges those two by itself.
    pub fn executed_costs(
        &self,
        frequencies: &BlockFrequencies,
        cost: impl Fn(Inst) -> u32,
    ) -> SecondaryMap<Block, f32> {
        let ssa = self.ssa;
        let mut totals = filled(ssa.block_count());
        let mut computed_by = filled::<Value, PackedOption<Def>>(ssa.dag.value_count());
        for &inst in ssa.insts() {
            let mut total = 0;
            let is_kept = self.keeps(inst);
            let mut is_repeated = ssa.is_replaceable(inst);
            for def in ssa.defs_of(inst) {
                let replacement = self.replacement(def);
                total += replacement.map_or(0, |replacement| replacement.cost.machine);
                let earlier = &mut computed_by[ssa.def(def).value];
                if (is_kept || replacement.is_some())
                    && !earlier.expand().is_some_and(|it| ssa.dominates(it, inst))
                {
                    *earlier = def.into();
                    is_repeated = false;
                }
            }
            if is_kept && !is_repeated {
                total += i64::from(cost(inst) * weight(ssa, frequencies, inst));
            }
            totals[ssa.block_of(inst)] += total as f32 / WEIGHT_OF_ENTRY;
        }
        totals
    }

    /// Calls `visit` with each def that the edited function reads, and the instruction at whose place it does so.
    pub(crate) fn for_each_use(&self, mut visit: impl FnMut(Def, Inst)) {
        for &inst in self.ssa.insts() {
            let mut read = |source: Source| source.def().into_iter().for_each(|def| visit(def, inst));
            if self.keeps(inst) {
                self.ssa.uses_of(inst).for_each(|used| read(self.source(used)));
            }
            for replacement in self.ssa.defs_of(inst).filter_map(|def| self.replacement(def)) {
                replacement.form.for_each_source(&mut read);
            }
        }
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Inst> + use<'f, T, I> {
        let ssa = self.ssa;
        ssa.insts().iter().copied().filter(|&inst| !ssa.is_replaceable(inst))
    }

    pub(super) fn update_liveness(&mut self) {
        self.live = self.mark(self.roots());
    }

    fn is_live(&self, item: Need) -> bool {
        self.live[self.index(item)]
    }

    fn mark(&self, roots: impl Iterator<Item = Inst>) -> BitVec {
        let mut live = BitVec::repeat(false, self.item_count());
        let mut pending: Vec<Need> = roots.map(Need::Inst).collect();
        while let Some(item) = pending.pop() {
            if !live.replace(self.index(item), true) {
                self.for_each_need(item, |need| pending.push(need));
            }
        }
        live
    }

    pub(super) fn item_count(&self) -> usize {
        self.ssa.inst_count() + 2 * self.ssa.defs().len()
    }

    pub(super) fn index(&self, item: Need) -> usize {
        match item {
            Need::Inst(inst) => inst.index(),
            Need::Def(def) => self.ssa.inst_count() + 2 * def.index(),
            Need::Saved(def) => self.ssa.inst_count() + 2 * def.index() + 1,
        }
    }

    pub(super) fn source(&self, used: Use) -> Source {
        self.redirection(used).unwrap_or_else(|| Source::Register(self.ssa.def_of(used)))
    }

    /// Visits what an item needs, once per mention.
    #[inline]
    pub(super) fn for_each_need(&self, item: Need, mut visit: impl FnMut(Need)) {
        let ssa = self.ssa;
        let def = match item {
            Need::Inst(inst) => {
                return ssa.uses_of(inst).filter_map(|used| Need::of(self.source(used))).for_each(visit);
            }
            Need::Saved(def) => return visit(Need::Def(def)),
            Need::Def(def) => def,
        };
        match (&self.replacements[def], ssa.def(def).kind) {
            (Some(replacement), DefKind::Inst(inst)) => {
                replacement
                    .form
                    .for_each_source(&mut |source| Need::of(source).into_iter().for_each(&mut visit));
                if !replacement.guarded {
                    return;
                }
                ssa.guard_def(inst).into_iter().for_each(|guard| visit(Need::Def(guard)));
            }
            (_, DefKind::Inst(inst)) => visit(Need::Inst(inst)),
            (_, DefKind::Phi | DefKind::PassThrough | DefKind::Undefined) => {}
        }
        ssa.incoming(def).iter().for_each(|&incoming| visit(Need::Def(incoming)));
    }
}
