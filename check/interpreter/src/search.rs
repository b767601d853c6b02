//! Chooses each run's inputs: at random, or by changing what an unmet goal depended on in an earlier run.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::inputs::{Draw, FLOAT_STYLES, Inputs, OUTLIER_STYLES, Rule, Site, Source, Style, suspects};
use crate::machine::Stop;
use crate::overlap::overlapping;
use crate::probe::{EXECUTED, Probe, SKIPPED, Sides, Sighting};
use crate::random::Random;
use crate::value::{Format, Origins};

/// How often in a row a run that found something new, but decided nothing, is changed to make it count.
const REPAIRS: u32 = 8;
/// A boundary gets one attempt for this many that a branch gets.
const BRANCH_PRIORITY: u64 = 4;
/// One conclusive run in this many is repeated with two of its accesses at the same address.
const OVERLAP_INTERVAL: u64 = 6;
/// The same with large operands for its divisions, since a flawed expansion is mostly right for small ones.
const LARGE_DIVISION_INTERVAL: u64 = 4;

/// How long a run may go without reaching a step for the first time. Most loops that get this far would go on
/// and on, but some functions have long ones on every path, so each length gets a share of the wasted steps.
const PATIENCES: [u64; 7] = [100, 400, 1600, 6400, 25_600, 102_400, 409_600];

/// A finished run.
struct Sample {
    inputs: Inputs,
    longest_stall: u64,
    draws: Vec<Draw>,
}

/// The most promising run so far for the unmet goals of one step.
struct Lead {
    sample: Rc<Sample>,
    sighting: Sighting,
    is_conclusive: bool,
}

pub struct Search {
    random: Random,
    leads: FxHashMap<usize, Lead>,
    /// The steps that have a lead, by the effort spent on them.
    queue: BinaryHeap<Reverse<(u64, usize)>>,
    /// The conclusive runs that met a goal first.
    discoveries: Vec<Rc<Sample>>,
    follow_up: Option<Inputs>,
    repairs: u32,
    /// The steps spent at each of the [`PATIENCES`] on runs that were given up.
    wasted: [u64; PATIENCES.len()],
    level: usize,
    /// What the run that this one derives from needed.
    inherited_stall: u64,
}

impl Search {
    pub fn new(seed: u64) -> Self {
        let (leads, queue, discoveries) = Default::default();
        Self {
            random: Random(seed),
            leads,
            queue,
            discoveries,
            follow_up: None,
            repairs: 0,
            wasted: PATIENCES,
            level: 0,
            inherited_stall: 0,
        }
    }

    pub fn next_inputs(&mut self, probe: &Probe) -> Inputs {
        if let Some(inputs) = self.follow_up.take() {
            return inputs;
        }
        (self.repairs, self.inherited_stall) = (0, 0);
        self.level =
            (0..PATIENCES.len()).min_by_key(|&level| self.wasted[level] * (level as u64 + 2)).unwrap_or(0);
        let changed = match self.random.below(8) {
            0 => None,
            1..=3 => self.vary_discovery(),
            _ => self.follow_lead(probe).or_else(|| self.random.one_in(2).then(|| self.vary_discovery())?),
        };
        let seed = self.random.word();
        changed.map_or_else(|| Inputs::new(seed), |inputs| Inputs { data_seed: seed, ..inputs })
    }

    pub fn patience(&self) -> u64 {
        PATIENCES[self.level].max(self.inherited_stall + self.inherited_stall / 2)
    }

    pub fn learn(&mut self, source: &Source, probe: &mut Probe, stop: &Stop, steps: u64) {
        if matches!(stop, Stop::OutOfSteps) {
            self.wasted[self.level] += steps;
        }
        let longest_stall = probe.longest_stall;
        let (novelty, is_conclusive) = (probe.novelty(), matches!(stop, Stop::Finished));
        let mut sample = None;
        let mut sample = || {
            let new = || {
                Rc::new(Sample { inputs: source.inputs.clone(), longest_stall, draws: source.draws.clone() })
            };
            Rc::clone(sample.get_or_insert_with(new))
        };
        if is_conclusive && novelty != 0 {
            probe.accept();
            self.discoveries.push(sample());
        }
        for &sighting in probe.sightings.iter().filter(|sighting| sighting.origins != 0) {
            let is_better = self.leads.get(&sighting.step).is_none_or(|lead| {
                let is_nearer = distance(&sighting) < distance(&lead.sighting) || self.random.one_in(16);
                if is_conclusive == lead.is_conclusive { is_nearer } else { is_conclusive }
            });
            if is_better
                && self
                    .leads
                    .insert(sighting.step, Lead { sample: sample(), sighting, is_conclusive })
                    .is_none()
            {
                self.queue.push(Reverse((0, sighting.step)));
            }
        }
        let allowed = if novelty & (EXECUTED | SKIPPED) == 0 { REPAIRS / 4 } else { REPAIRS };
        if !is_conclusive && novelty != 0 && self.repairs < allowed {
            self.repairs += 1;
            self.follow_up = Some(self.repair(source, probe, stop));
        } else if is_conclusive && self.random.one_in(OVERLAP_INTERVAL) {
            self.follow_up = overlapping(&mut self.random, source, &probe.visits);
        } else if is_conclusive && probe.division_origins != 0 && self.random.one_in(LARGE_DIVISION_INTERVAL)
        {
            self.follow_up = Some(self.enlarge(source, probe.division_origins));
        }
    }

    fn enlarge(&mut self, source: &Source, origins: Origins) -> Inputs {
        let mut inputs = source.inputs.clone();
        inputs.data_seed = self.random.word();
        for draw in suspects(&source.draws, origins) {
            if !draw.is_pointer && !self.random.one_in(4) {
                let style = self.random.pick(&[Style::Corner, Style::Corner, Style::AnyLength]);
                inputs.rules.insert(draw.site, Rule::Styled(style, self.random.word()));
            }
        }
        inputs
    }

    fn repair(&mut self, source: &Source, probe: &Probe, stop: &Stop) -> Inputs {
        let (random, mut inputs) = (&mut self.random, source.inputs.clone());
        let origins = match *stop {
            Stop::Misaligned(origins) | Stop::OutOfWindow(origins) | Stop::Undefined(origins)
                if origins != 0 =>
            {
                origins
            }
            _ if probe.stall_origins != 0 => probe.stall_origins,
            _ => Origins::MAX,
        };
        let suspects = suspects(&source.draws, origins);
        let culprit = random.below(suspects.len() as u64) as usize;
        for (position, draw) in suspects.into_iter().enumerate() {
            let is_likely = match (stop, draw.site) {
                (Stop::Misaligned(_), _) => draw.is_pointer || draw.bits % 16 != 0,
                (Stop::OutOfWindow(_), _) => draw.bits > u16::MAX.into(),
                (Stop::OutOfSteps, Site::Parameter(_)) => !draw.is_pointer && draw.bits > 4,
                (Stop::OutOfSteps, Site::Step { .. }) => {
                    !draw.is_pointer && draw.bits > 4 && random.one_in(2)
                }
                _ => draw.bits == 0 && random.one_in(2),
            };
            if position != culprit && !(is_likely && random.one_in(2)) {
                continue;
            }
            let rule = match stop {
                // What was taken for a pointer is an offset if it is added to one.
                Stop::OutOfWindow(_) => {
                    Rule::Styled(random.pick(&[Style::Zero, Style::Round]), random.word())
                }
                _ if draw.is_pointer => Rule::Styled(Style::Pointer, random.word()),
                Stop::Misaligned(_) => Rule::Always(draw.bits.wrapping_add(random.pick(&[0, 15, 15])) & !15),
                Stop::OutOfSteps if is_likely && random.one_in(3) => Rule::Always(draw.bits.isqrt()),
                _ if is_likely => Rule::Styled(random.pick(&[Style::Tiny, Style::Small]), random.word()),
                _ => blind_change(random, draw),
            };
            inputs.rules.insert(draw.site, rule);
        }
        inputs
    }

    /// Takes a path that is known to work with other values.
    fn vary_discovery(&mut self) -> Option<Inputs> {
        let random = &mut self.random;
        let sample = self.discoveries.get(random.below(self.discoveries.len() as u64) as usize)?;
        let mut inputs = sample.inputs.clone();
        self.inherited_stall = sample.longest_stall;
        for _ in 0..(1 + random.below(4)).min(sample.draws.len() as u64) {
            let draw = random.pick(&sample.draws);
            inputs.rules.insert(draw.site, blind_change(random, draw));
        }
        Some(inputs)
    }

    fn follow_lead(&mut self, probe: &Probe) -> Option<Inputs> {
        let (effort, step) = std::iter::from_fn(|| self.queue.pop())
            .map(|entry| entry.0)
            .find(|entry| probe.wanted[entry.1] != 0)?;
        let cost = if probe.wanted[step] & (EXECUTED | SKIPPED) == 0 { BRANCH_PRIORITY } else { 1 };
        self.queue.push(Reverse((effort + cost, step)));

        let (random, Lead { sample, sighting, .. }) = (&mut self.random, self.leads.get(&step)?);
        let mut inputs = sample.inputs.clone();
        self.inherited_stall = sample.longest_stall;
        for _ in 0..random.pick(&[1, 1, 1, 2, 3]) {
            let sides =
                if random.one_in(2) { sighting.comparisons[0] } else { random.pick(&sighting.comparisons) };
            let shared = sides.origins & sighting.origins;
            let origins = if shared == 0 || random.one_in(8) { sighting.origins } else { shared };
            let suspects = suspects(&sample.draws[..sighting.draws], origins);
            let draw = if random.one_in(4) {
                *suspects.last()?
            } else {
                *suspects.get(random.below(suspects.len() as u64) as usize)?
            };
            let is_aimed = shared != 0 && !random.one_in(3);
            inputs.rules.insert(
                draw.site,
                if is_aimed { aimed_change(random, draw, sides) } else { blind_change(random, draw) },
            );
        }
        Some(inputs)
    }
}

/// By how much the second side is larger.
fn gap(sides: Sides) -> i64 {
    Format { width: sides.width.max(1), signed: true }.extend(sides.b.wrapping_sub(sides.a)) as i64
}

fn distance(sighting: &Sighting) -> u64 {
    gap(sighting.comparisons[0]).unsigned_abs()
}

/// Guesses how the input enters one side, and moves it so that the sides meet.
fn aimed_change(random: &mut Random, draw: Draw, sides: Sides) -> Rule {
    let (gap, near) = (gap(sides), random.pick(&[0, 0, 1, u64::MAX]));
    let step = match random.below(8) {
        0 => gap >> random.below(9),
        1 => gap << random.below(9),
        2 => gap.wrapping_mul(1 + random.below(8) as i64),
        _ => gap,
    } as u64;
    let bits = match random.below(8) {
        _ if draw.bits == sides.a && !random.one_in(4) => sides.b,
        _ if draw.bits == sides.b && !random.one_in(4) => sides.a,
        0 => random.pick(&[sides.a, sides.b]),
        1 => draw.bits ^ (sides.a ^ sides.b) << random.below(draw.width.into()),
        2..=4 => draw.bits.wrapping_add(step),
        _ => draw.bits.wrapping_sub(step),
    };
    let rule = if random.one_in(6) { Rule::Often } else { Rule::Always };
    rule(bits.wrapping_add(near))
}

fn blind_change(random: &mut Random, draw: Draw) -> Rule {
    match random.below(8) {
        _ if draw.is_pointer && !random.one_in(3) => {
            Rule::Styled(random.pick(&[Style::Zero, Style::Pointer, Style::AwkwardPointer]), random.word())
        }
        _ if draw.is_float && !random.one_in(4) => Rule::Styled(random.pick(&FLOAT_STYLES), random.word()),
        0 => Rule::Always(draw.bits ^ 1 << random.below(draw.width.into())),
        1 => Rule::Always(draw.bits.wrapping_add(random.below(9)).wrapping_sub(4)),
        2 => Rule::Always(random.pick(&OUTLIER_STYLES).draw(random, draw.width)),
        _ => Rule::Styled(random.pick(&OUTLIER_STYLES), random.word()),
    }
}
