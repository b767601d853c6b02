//! Watches a run of the original for goals that it meets, and for those that it only comes near.

use crate::code::{Action, Function};
use crate::integer::{Integer, Operation};
use crate::overlap::Visit;
use crate::value::{Origins, Value, mask};

/// A set of things that can happen at one step.
pub type Goals = u8;

pub const EXECUTED: Goals = 1;
pub const SKIPPED: Goals = 2;
/// A wrong relation or constant shows only at the boundary, and a wrong type only with a sign bit.
const SIDES_EQUAL: Goals = 4;
const ONE_ABOVE: Goals = 8;
const ONE_BELOW: Goals = 16;
const SIGNS_DIFFER: Goals = 32;
const BOUNDARIES: Goals = SIDES_EQUAL | ONE_ABOVE | ONE_BELOW | SIGNS_DIFFER;
/// Marks that the sides have been noted in this run.
const COMPARED: Goals = 64;

/// A guard often combines several comparisons.
const REMEMBERED: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Sides {
    pub a: u64,
    pub b: u64,
    pub width: u32,
    pub origins: Origins,
}

/// What a step with unmet goals depended on.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub step: usize,
    pub origins: Origins,
    /// The latest comparisons, the last one first.
    pub comparisons: [Sides; REMEMBERED],
    /// How many sites had been drawn from.
    pub draws: usize,
}

pub struct Probe {
    /// For each step, the goals that no conclusive run has met.
    pub wanted: Vec<Goals>,
    met: Vec<Goals>,
    visited: Vec<usize>,
    pub sightings: Vec<Sighting>,
    pub visits: Vec<Visit>,
    comparisons: [Sides; REMEMBERED],
    /// The steps since the run last came to one for the first time, and the most there have been.
    stall: u64,
    pub longest_stall: u64,
    /// A run that stalls for longer is given up.
    pub patience: u64,
    /// What the guards in this stall depended on.
    pub stall_origins: Origins,
    /// What the operands of this run's divisions depended on.
    pub division_origins: Origins,
}

impl Probe {
    pub fn new(function: &Function) -> Self {
        let goals = function.steps.iter().map(|step| {
            let boundaries = match step.action {
                Action::Compare(comparison) if comparison.float_format.is_none() => BOUNDARIES,
                Action::Compare(_) => SIDES_EQUAL,
                Action::Integer(Integer {
                    operation: Operation::Minimum { .. } | Operation::Maximum { .. },
                    ..
                }) => BOUNDARIES,
                Action::JumpTable(_) => BOUNDARIES,
                _ => 0,
            };
            EXECUTED | boundaries | if step.guard.is_some() { SKIPPED } else { 0 }
        });
        Self {
            wanted: goals.collect(),
            met: vec![0; function.steps.len()],
            visited: Vec::new(),
            sightings: Vec::new(),
            visits: Vec::new(),
            comparisons: Default::default(),
            stall: 0,
            longest_stall: 0,
            patience: 0,
            stall_origins: 0,
            division_origins: 0,
        }
    }

    /// `step` is `None` inside a callee, and `guard` for a step without one. Returns whether to go on.
    #[inline(always)]
    pub fn step(
        &mut self,
        step: Option<usize>,
        is_enabled: bool,
        guard: Option<Origins>,
        draws: usize,
    ) -> bool {
        self.stall += 1;
        self.stall_origins |= guard.unwrap_or(0);
        if let Some(step) = step {
            let goal = if is_enabled { EXECUTED } else { SKIPPED };
            if self.met[step] == 0 {
                self.longest_stall = self.longest_stall.max(self.stall);
                (self.stall, self.stall_origins) = (0, 0);
                self.visited.push(step);
                if let Some(origins) = guard.filter(|_| self.wanted[step] & (EXECUTED | SKIPPED) & !goal != 0)
                {
                    self.sightings.push(Sighting { step, origins, comparisons: self.comparisons, draws });
                }
            }
            self.met[step] |= goal;
        }
        self.stall <= self.patience
    }

    pub fn is_at_new_step(&self) -> bool {
        self.stall == 0
    }

    pub fn comparison(&mut self, step: Option<usize>, a: Value, b: Value, width: u32, draws: usize) {
        let (origins, a, b) = (a.origins | b.origins, a.bits & mask(width), b.bits & mask(width));
        let [first, second, third, _] = self.comparisons;
        self.comparisons = [Sides { a, b, width, origins }, first, second, third];
        let Some(step) = step.filter(|&step| self.wanted[step] & BOUNDARIES != 0) else { return };
        if self.met[step] & COMPARED == 0 && origins != 0 {
            self.sightings.push(Sighting {
                step,
                origins,
                comparisons: [self.comparisons[0]; REMEMBERED],
                draws,
            });
        }
        let nearness = match a.wrapping_sub(b) & mask(width) {
            0 => SIDES_EQUAL,
            1 => ONE_ABOVE,
            difference if difference == mask(width) => ONE_BELOW,
            _ => 0,
        };
        self.met[step] |= COMPARED | nearness | if (a ^ b) >> (width - 1) == 1 { SIGNS_DIFFER } else { 0 };
    }

    /// The wanted goals that this run met, at any step.
    pub fn novelty(&self) -> Goals {
        self.visited.iter().fold(0, |goals, &step| goals | self.met[step] & self.wanted[step])
    }

    /// Counts this run's goals as met.
    pub fn accept(&mut self) {
        self.visited.iter().for_each(|&step| self.wanted[step] &= !self.met[step]);
    }

    pub fn reset(&mut self, patience: u64) {
        self.division_origins = 0;
        self.patience = patience;
        self.visited.drain(..).for_each(|step| self.met[step] = 0);
        self.sightings.clear();
        self.visits.clear();
        (self.comparisons, self.stall, self.longest_stall, self.stall_origins) = Default::default();
    }
}
