//! Chooses the inputs of each run: at random, or by changing what an unmet goal depended on in an earlier one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::inputs::{ALL_STYLES, Draw, Inputs, Rule, Source, Style};
use crate::machine::Stop;
use crate::probe::{EXECUTED, Probe, SKIPPED, Sides, Sighting};
use crate::random::Random;
use crate::value::{Format, Origins};

/// How often in a row a run that found something new, but decided nothing, is changed to make it count.
const REPAIRS: u32 = 8;
/// A boundary gets one attempt for this many that a branch gets.
const BRANCH_PRIORITY: u64 = 4;

/// A finished run.
struct Sample {
    inputs: Inputs,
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
    repaired: Option<Inputs>,
    repairs: u32,
}

impl Search {
    pub fn new(seed: u64) -> Self {
        let (leads, queue, discoveries) = Default::default();
        Self { random: Random(seed), leads, queue, discoveries, repaired: None, repairs: 0 }
    }

    pub fn next_inputs(&mut self, probe: &Probe) -> Inputs {
        if let Some(inputs) = self.repaired.take() {
            return inputs;
        }
        self.repairs = 0;
        let changed = match self.random.below(8) {
            0 => None,
            1..=3 => self.vary_discovery(),
            _ => self.follow_lead(probe).or_else(|| self.random.one_in(2).then(|| self.vary_discovery())?),
        };
        let seed = self.random.word();
        changed.map_or_else(|| Inputs::new(seed), |inputs| Inputs { data_seed: seed, ..inputs })
    }

    /// Returns whether the run reached new code, and no change of its inputs made it short enough.
    pub fn learn(&mut self, source: &Source, probe: &mut Probe, stop: &Stop) -> bool {
        let (novelty, is_conclusive) = (probe.novelty(), matches!(stop, Stop::Finished));
        let mut sample = None;
        let mut sample = || {
            let new = || Rc::new(Sample { inputs: source.inputs.clone(), draws: source.draws.clone() });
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
        if is_conclusive || novelty == 0 {
            return false;
        }
        if self.repairs >= allowed {
            return matches!(stop, Stop::OutOfSteps) && novelty & EXECUTED != 0;
        }
        self.repairs += 1;
        self.repaired = Some(self.repair(source, probe, stop));
        false
    }

    fn repair(&mut self, source: &Source, probe: &Probe, stop: &Stop) -> Inputs {
        let (random, mut inputs) = (&mut self.random, source.inputs.clone());
        let origins = match *stop {
            Stop::Misaligned(origins) | Stop::Undefined(origins) if origins != 0 => origins,
            _ => random.pick(&probe.guards) | probe.guards[0],
        };
        let suspects = suspects(&source.draws, origins);
        let culprit = random.below(suspects.len() as u64) as usize;
        for (position, draw) in suspects.into_iter().enumerate() {
            if position != culprit && !random.one_in(if matches!(stop, Stop::Misaligned(_)) { 2 } else { 6 })
            {
                continue;
            }
            let rule = match stop {
                _ if draw.is_pointer => Rule::Styled(Style::Pointer, random.word()),
                Stop::Misaligned(_) if draw.bits % 16 == 0 => continue,
                Stop::Misaligned(_) => Rule::Always(draw.bits.wrapping_add(random.pick(&[0, 15, 15])) & !15),
                _ => {
                    let styles =
                        [Style::Tiny, Style::Small, Style::Small, Style::Medium, Style::Round, Style::Data];
                    Rule::Styled(random.pick(&styles), random.word())
                }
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

fn suspects(draws: &[Draw], origins: Origins) -> Vec<Draw> {
    draws
        .iter()
        .enumerate()
        .filter(|(position, _)| origins >> (position % 64) & 1 == 1)
        .map(|(_, &draw)| draw)
        .collect()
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
        0 => Rule::Always(draw.bits ^ 1 << random.below(draw.width.into())),
        1 => Rule::Always(draw.bits.wrapping_add(random.below(9)).wrapping_sub(4)),
        2 => Rule::Always(random.pick(&ALL_STYLES).draw(random, draw.width)),
        _ => Rule::Styled(random.pick(&ALL_STYLES), random.word()),
    }
}
