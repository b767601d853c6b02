//! What the other threads answer, given this thread's own part in an effect.

use super::{Machine, Version};
use crate::code::{Answer, Effect, Meeting, Slot};
use crate::integer::Integer;
use crate::lanes::Place;
use crate::launch::Special;
use crate::random::{Random, mix};
use crate::value::{Value, mask};
use crate::world::Operand;

const OTHER_LANES: u64 = 31;
/// In one run of this many, all lanes pass the same values. The search can then steer what comes back by
/// steering what this thread passes.
const UNANIMOUS_INTERVAL: u64 = 8;

impl Machine<'_, '_> {
    /// Notes that the value in `slot` has led the thread to this step.
    #[inline]
    pub(super) fn note_decision(&mut self, slot: Slot, step: usize) {
        if self.frame.function.varies[slot as usize] {
            self.has_diverged = true;
        } else {
            self.extend_route(step as u64);
        }
    }

    /// A thread that has ended on the route so far may be another lane of this warp.
    fn extend_route(&mut self, turn: u64) {
        self.has_lost_lanes |= self.world.lanes.has_exit_on(self.route);
        self.route = mix(self.route, turn);
    }

    pub(super) fn note_exit(&mut self) {
        if self.version == Version::Original && self.has_diverged {
            self.world.lanes.record_exit(self.route);
        }
    }

    /// Returns the effect's place if it is an exchange of the whole warp. With fewer members, a lane that is
    /// read may be anywhere and hold anything.
    pub(super) fn meet(&mut self, effect: &Effect, operands: &[Operand]) -> Option<Place> {
        match effect.meeting.filter(|_| self.version == Version::Original)? {
            Meeting::Barrier => {
                self.extend_route(0);
                None
            }
            Meeting::Exchange { pairs_up } => {
                let [own, .., members] = operands else { return None };
                if members.value.bits as u32 != u32::MAX || members.value.undefined != 0 {
                    return None;
                }
                let place = Place { function: self.frame.position, step: self.frame.next };
                self.extend_route(effect.name);
                self.world.lanes.record(place, own.value);
                if pairs_up {
                    self.world.lanes.pair_up(place, self.route);
                }
                Some(place)
            }
        }
    }

    /// What another lane passes to an exchange: something near `drawn` that a thread can have there.
    fn other_lane(&self, place: Place, own: Value, drawn: Value, random: &mut Random) -> Value {
        let is_unanimous = mix(self.world.source.inputs.seed, 4).is_multiple_of(UNANIMOUS_INTERVAL);
        match self.world.lanes.operand_near(place, drawn.bits as u32, random) {
            Some(bits) if !is_unanimous => Value { bits: bits.into(), ..drawn },
            _ => own,
        }
    }

    fn reduce_warp(&self, place: Place, reduction: Integer, own: Value, drawn: Value) -> Value {
        let mut random = self.exchange_random();
        // Lanes that have exited take no part.
        let lanes = if random.one_in(2) { OTHER_LANES } else { random.below(OTHER_LANES) };
        // If every lane always had a value of its own, `min`, `max`, `and` and `or` would hardly vary.
        let lanes_per_value = random.pick(&[1, 16, OTHER_LANES]);
        let (mut result, mut other) = (own, self.other_lane(place, own, drawn, &mut random));
        for lane in 1..=lanes {
            result = combine(reduction, other, result);
            if lane % lanes_per_value == 0 {
                other = self.other_lane(place, own, Value { bits: random.word(), ..drawn }, &mut random);
            }
        }
        result
    }

    fn exchange_random(&self) -> Random {
        Random(mix(self.world.source.inputs.seed, self.route))
    }

    /// Brings the `position`th result of an effect within what this thread's own part in it allows.
    pub(super) fn constrain(
        &mut self,
        answer: Answer,
        position: usize,
        drawn: Value,
        operands: &[Operand],
        exchange: Option<Place>,
    ) -> Value {
        let operand = |at: usize| operands.get(at).map_or(Value::constant(mask(32)), |operand| operand.value);
        let (own, members) = (operand(0), operand(1));
        let mut lane = || self.world.launch.read(Special::Lane, self.entry, &mut self.world.source);
        match answer {
            Answer::Any => drawn,
            Answer::Below(bound) => Value { bits: drawn.bits % bound, ..drawn },
            Answer::All(at) => Value::derived(drawn.bits & operand(at).bits, [drawn, operand(at)]),
            Answer::Some(at) => Value::derived(drawn.bits | operand(at).bits, [drawn, operand(at)]),
            Answer::Reduce(reduction) => match exchange {
                Some(place) => self.reduce_warp(place, reduction, own, drawn),
                None => combine(reduction, drawn, own),
            },
            Answer::ActiveMask => Value { bits: drawn.bits | 1 << lane().bits, ..drawn },
            Answer::MatchAny => {
                Value::derived((drawn.bits | 1 << lane().bits) & members.bits, [drawn, members])
            }
            Answer::MatchAll if position == 0 => {
                Value::derived((drawn.bits & 1) * members.bits, [drawn, members])
            }
            Answer::MatchAll => {
                let all = self.world.answers.last().copied().unwrap_or(drawn);
                Value::derived((all.bits != 0).into(), [all])
            }
            Answer::Ballot => {
                let lane = lane().bits;
                Value::derived(
                    (drawn.bits & !(1 << lane) | (own.bits & 1) << lane) & members.bits,
                    [drawn, own, members],
                )
            }
            Answer::ShuffleUp | Answer::ShuffleDown | Answer::ShuffleButterfly | Answer::ShuffleIndex => {
                let (lane, distance, limits) = (lane(), operand(1), operand(2));
                let from =
                    shuffle_source(answer, lane.bits as i64, distance.bits as i64 & 31, limits.bits as i64);
                let steering = Value::derived(0, [lane, distance, limits]);
                match from {
                    _ if position > 0 => Value { bits: from.is_some().into(), ..steering },
                    Some(from) if from != lane.bits as i64 => {
                        let lanes = self.world.launch.lanes_in_warp(self.entry, &mut self.world.source);
                        let other = match exchange {
                            Some(place) if (from as u64) < lanes && !self.has_lost_lanes => {
                                self.other_lane(place, own, drawn, &mut self.exchange_random())
                            }
                            // A lane that is absent, has exited or is no member gives anything.
                            _ => drawn,
                        };
                        Value { undefined: other.undefined | steering.undefined, ..other }
                    }
                    _ => own.joined(steering),
                }
            }
        }
    }
}

/// The lane that a `shfl` reads, if that is within its segment.
fn shuffle_source(mode: Answer, lane: i64, operand: i64, limits: i64) -> Option<i64> {
    let segment = limits >> 8 & 31;
    let edge = lane & segment | limits & 31 & !segment;
    let from = match mode {
        Answer::ShuffleUp => return Some(lane - operand).filter(|&from| from >= edge),
        Answer::ShuffleDown => lane + operand,
        Answer::ShuffleButterfly => lane ^ operand,
        _ => lane & segment | operand & !segment,
    };
    (from <= edge).then_some(from)
}

fn combine(reduction: Integer, a: Value, b: Value) -> Value {
    reduction.apply([a, b, Value::default(), Value::default()], 0)
}
