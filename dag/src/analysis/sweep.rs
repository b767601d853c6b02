//! One walk over a function, which learns from each branch, guard and access that it passes.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

use super::focus::Focus;
use super::scoped::{Lesson, Scoped};
use super::{Note, Places, ValueFacts};
use crate::memo::Known;
use crate::{Block, Function, NodeKind, Pledge, Site, Target, Value};
use ptx_opt_cfg::index::filled;

/// What the parameters of loop headers are taken to hold.
pub(super) type Guesses = SecondaryMap<Value, PackedOption<Known>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outlook {
    /// A guess is all that is known, and is known to be right. Without one, nothing more is than elsewhere.
    Certain,
    /// A guess grows to hold what enters the loop, and is yet to be checked against what comes round it.
    Hopeful,
    /// The same, but every branch is taken to go both ways.
    Hasty,
}

pub(super) struct Sweep<'a, T: Target> {
    function: &'a Function<T>,
    scoped: Scoped<'a, T>,
    /// The blocks that dominate the current one, each with the number of lessons before it.
    open: Vec<(Block, usize)>,
    outlook: Outlook,
    /// The only sites to visit, in a walk that is after nothing but `arrived`.
    focus: Option<&'a Focus>,
    /// How many of the current lessons have notes.
    noted: usize,
    pub places: Places,
    /// What the edges walked so far pass to each parameter.
    pub arrived: Guesses,
    /// What each parameter of a reached block was taken to hold.
    pub parameters: Vec<(Value, Known)>,
    /// The parameters that may get arguments from later in the walk.
    pub looping: Vec<(Value, Known)>,
    entered: SecondaryMap<Block, bool>,
}

impl<'a, T: Target> Sweep<'a, T> {
    pub fn run(
        function: &'a Function<T>,
        target: &'a T,
        facts: &'a ValueFacts,
        guesses: &Guesses,
        (outlook, focus): (Outlook, Option<&'a Focus>),
    ) -> Self {
        let mut sweep = Self {
            function,
            scoped: Scoped::new(&function.dag, target, facts),
            open: Vec::new(),
            outlook,
            focus,
            noted: 0,
            places: Places::new(function, target),
            arrived: filled(function.dag.value_count()),
            parameters: Vec::new(),
            looping: Vec::new(),
            entered: filled(function.flow.block_count()),
        };
        let order = &function.flow.dominators.order;
        for &block in &order[..focus.map_or(order.len(), |focus| focus.blocks)] {
            if sweep.enter(block, guesses) {
                match focus {
                    Some(focus) => focus.sites.of(block).iter().for_each(|&site| sweep.visit(block, site)),
                    None => function.sites_of(block).for_each(|site| sweep.visit(block, site)),
                }
                sweep.leave(block);
            }
        }
        sweep
    }

    /// Returns whether the block can be reached.
    fn enter(&mut self, block: Block, guesses: &Guesses) -> bool {
        let (flow, function) = (&self.function.flow, self.function);
        let predecessors = flow.dominators.predecessors.of(block);
        let later = || predecessors.iter().filter(|&&other| !flow.dominators.precedes(other, block));
        // Such a loop has another way in, about which nothing is known yet.
        let is_irregular = later().any(|&other| !flow.dominators.dominates(block, other));
        let is_reached = flow
            .dominators
            .parent(block)
            .is_none_or(|parent| self.places.reached[parent] && (self.entered[block] || is_irregular));
        if !is_reached {
            return false;
        }
        self.places.reached[block] = true;
        while let Some((_, lessons)) = self.open.pop_if(|(open, _)| !flow.dominators.dominates(*open, block))
        {
            self.forget(lessons);
        }
        self.open.push((block, self.scoped.lessons().len()));

        if let &[only] = predecessors {
            self.take_edge(only, block);
        }
        let is_header = later().next().is_some();
        for value in flow.blocks[block].parameters.iter().map(|def| function.def(def).value) {
            let (arrived, guess) = (self.arrived[value].expand(), guesses[value].expand());
            let facts = match self.outlook {
                _ if !is_header => arrived,
                Outlook::Hopeful | Outlook::Hasty if !is_irregular => {
                    arrived.into_iter().chain(guess).reduce(|a, b| self.scoped.table.join(a, b))
                }
                Outlook::Hopeful | Outlook::Hasty => None,
                Outlook::Certain => guess,
            };
            facts.and_then(|facts| self.scoped.learn(value, facts, None));
            self.parameters.push((value, self.scoped.known(value)));
            if is_header {
                self.looping.push((value, self.scoped.known(value)));
            }
        }
        true
    }

    fn visit(&mut self, block: Block, site: Site) {
        let function = self.function;
        let (position, scope_end) = (function.position(site), function.flow.blocks[block].scope_end);
        self.places.reached_sites[site] = true;
        let Some(guard) = function.guard(site) else {
            self.compute(site);
            self.note(position..scope_end);
            self.take_pledge(site);
            self.record_contents(site);
            return self.access(site);
        };

        let decided = self.scoped.here(guard).as_bit();
        self.note(position..scope_end);
        self.places.guards[site] = decided.filter(|_| self.outlook != Outlook::Hasty);
        self.places.decides_any_guard |= self.places.guards[site].is_some();

        let (before, mut written) = (self.noted, SmallVec::<[Known; 4]>::new());
        let has_work = function.defs_of(site).len() > 0 || self.accessed(site).is_some();
        if has_work && decided != Some(false) {
            self.scoped.assume(guard, Known::bit(true), site);
            self.compute(site);
            self.note(position..position + 1);
            written.extend(function.defs_of(site).map(|def| self.scoped.known(function.def(def).computed)));
            self.access(site);
            self.forget(before);
        }
        for (def, written) in function.defs_of(site).zip(written) {
            let kept = self.scoped.here(function.def(function.carried(def)[0]).value);
            self.scoped.learn(
                function.def(def).value,
                if decided.is_none() { self.scoped.table.join(written, kept) } else { written },
                None,
            );
        }
        self.record_contents(site);
    }

    fn compute(&mut self, site: Site) {
        for def in self.function.defs_of(site) {
            let computed = self.function.def(def).computed;
            self.scoped.here(computed);
            self.places.copies.extend(self.scoped.chosen_operand(computed).map(|operand| (def, operand)));
        }
    }

    /// It is noted with the next site, so it cannot be the reason for a change to its own.
    fn take_pledge(&mut self, site: Site) {
        let (Some(pledge), Some(def)) = (self.function.pledge(site), self.function.defs_of(site).next())
        else {
            return;
        };
        let value = self.function.def(def).computed;
        let all = match pledge {
            Pledge::Holds(facts) => {
                [Some(facts).filter(|it| it.width() == self.function.dag.width(value)), None]
            }
            Pledge::NoWrap { signed, unsigned } => [(signed, true), (unsigned, false)]
                .map(|(holds, as_signed)| self.scoped.without_wrapping(value, as_signed).filter(|_| holds)),
            Pledge::Aligned { .. } => return,
        };
        all.into_iter().flatten().for_each(|facts| self.believe(value, facts, site));
    }

    /// Facts that cannot hold mean that the program is undefined here, and are left out.
    fn believe(&mut self, value: Value, facts: Facts, teacher: Site) {
        let before = self.scoped.lessons().len();
        if self.scoped.assume(value, self.scoped.table.number(facts), teacher).is_none() {
            self.forget(before);
        }
    }

    fn record_contents(&mut self, site: Site) {
        for def in self.function.defs_of(site) {
            let value = self.function.def(def).value;
            if self.scoped.is_better_here(value) {
                self.places.contents[def] = self.scoped.known(value).into();
            }
        }
    }

    /// The address of a load or store, and how many of its low bits must be zero.
    fn accessed(&self, site: Site) -> Option<(Value, u32)> {
        let (dag, node) = (&self.function.dag, self.function.effect(site)?);
        let NodeKind::Effect(effect) = dag.kind(node) else { return None };
        Some((*dag.own_operands(node).first()?, self.scoped.target.required_trailing_zeros(effect)?))
    }

    /// A misaligned access is undefined, so one that has run was aligned.
    fn access(&mut self, site: Site) {
        let Some((address, trailing_zeros)) = self.accessed(site) else { return };
        let width = self.function.dag.width(address);
        self.believe(address, Facts::aligned(width, trailing_zeros), site);
        if let Some(Pledge::Aligned { alignment, remainder }) = self.function.pledge(site) {
            self.believe(
                address,
                Facts::from_masks(width, (!remainder & (alignment - 1)).into(), remainder.into()),
                site,
            );
        }
        self.places.addresses[site] = self.scoped.known(address).into();
    }

    fn leave(&mut self, block: Block) {
        let (function, state) = (self.function, self.function.flow.blocks[block]);
        self.note(state.start + function.sites_of(block).count() as u32..state.scope_end);
        for &(successor, place) in function.flow.successors.of(block) {
            if !self.places.is_taken(function, block, successor) {
                continue;
            }
            self.entered[successor] = true;
            let mut parameters = function.flow.blocks[successor].parameters.iter().peekable();
            if parameters.peek().is_some() {
                self.take_edge(block, successor);
            }
            for value in parameters.map(|def| function.def(def).value) {
                let passed = self.scoped.here(function.dag.operands(function.dag.node(value))[place]);
                let joined = self.arrived[value].map(|earlier| self.scoped.table.join(earlier, passed));
                self.arrived[value] = joined.unwrap_or(passed).into();
            }
            self.forget(self.noted);
        }
    }

    fn take_edge(&mut self, from: Block, to: Block) {
        if let Some((site, passes)) = self.function.fork(from, to) {
            let guard = self.function.guard(site).expect("a fork has a guard");
            self.scoped.assume(guard, Known::bit(passes), site);
        }
    }

    /// Records that the lessons since the last call hold at these positions.
    fn note(&mut self, positions: std::ops::Range<u32>) {
        let lessons = &self.scoped.lessons()[self.noted..];
        self.noted += lessons.len();
        if !lessons.is_empty() && !positions.is_empty() && self.focus.is_none() {
            let note = |lesson: &Lesson| Note {
                positions: positions.clone(),
                value: lesson.value,
                known: lesson.known,
                teacher: lesson.teacher,
            };
            self.places.notes.extend(lessons.iter().map(note));
        }
    }

    fn forget(&mut self, lessons: usize) {
        self.scoped.forget(lessons);
        self.noted = self.noted.min(lessons);
    }
}
