//! What a thread learns of its launch and of other threads. The active lanes hold this thread's values.

use crate::decoder::{Action, Decoder, acts, computes};
use crate::launch::Launch;
use crate::memory::SHARED;
use crate::operand::Predicate;
use crate::value::Value;

pub fn special_register(decoder: &mut Decoder, width: u32) -> Option<Action> {
    let width = if decoder.has("32") { 32 } else { width };
    let target = decoder.target(width)?;
    let read: fn(&Launch) -> u32 = match decoder.operand(Some)? {
        "SR_TID.X" => |launch| launch.thread_index[0],
        "SR_TID.Y" => |launch| launch.thread_index[1],
        "SR_TID.Z" => |launch| launch.thread_index[2],
        "SR_CTAID.X" => |launch| launch.block_index[0],
        "SR_CTAID.Y" => |launch| launch.block_index[1],
        "SR_CTAID.Z" => |launch| launch.block_index[2],
        "SR_LANEID" => Launch::lane,
        "SR_EQMASK" => |launch| 1 << launch.lane(),
        "SR_LTMASK" => |launch| !(u32::MAX << launch.lane()),
        "SR_LEMASK" => |launch| !(u32::MAX << 1 << launch.lane()),
        "SR_GEMASK" => |launch| u32::MAX << launch.lane(),
        "SR_GTMASK" => |launch| u32::MAX << 1 << launch.lane(),
        "SR_SWINHI" => |_| (SHARED >> 32) as u32,
        // Time stands still, so that two versions of a kernel read the same.
        "SR_CLOCKLO" | "SR_CLOCKHI" | "SR_GLOBALTIMERLO" | "SR_GLOBALTIMERHI" => |_| 0,
        "SRZ" | "SR_CgaCtaId" | "SR_CgaSize" | "SR_VIRTID" | "SR_VIRTUALSMID" => |_| 0,
        _ => return None,
    };
    computes(move |thread| thread.set_result(target, read(thread.launch).into()))
}

/// Its predicate says whether the lanes disagree.
pub fn to_uniform(decoder: &mut Decoder) -> Option<Action> {
    let disagrees = decoder.predicate_target().unwrap_or(Predicate::SINK);
    let (target, source) = (decoder.target(32)?, decoder.registers(32)?);
    computes(move |thread| {
        thread.set(target, thread.get(source));
        thread.set_flag(disagrees, Value::ZERO);
    })
}

pub fn shuffle(decoder: &mut Decoder) -> Option<Action> {
    let mode =
        decoder.modifier(|name| ["IDX", "UP", "DOWN", "BFLY"].into_iter().find(|&mode| mode == name))?;
    let (is_in_range, target, source) =
        (decoder.predicate_target()?, decoder.target(32)?, decoder.registers(32)?);
    let (selector, bounds) = (decoder.source(32)?, decoder.source(32)?);
    computes(move |thread| {
        let (selector, bounds, lane) =
            (thread.value(selector), thread.value(bounds), i64::from(thread.launch.lane()));
        let [selector, clamp, segment] = [selector.field(0, 5), bounds.field(0, 5), bounds.field(8, 5)]
            .map(|field| thread.plain(field) as i64);
        let limit = lane & segment | clamp & !segment;
        let holds = match mode {
            "UP" => lane - selector >= limit,
            "DOWN" => lane + selector <= limit,
            "BFLY" => lane ^ selector <= limit,
            _ => lane & segment | selector & !segment <= limit,
        };
        let holds = thread.result(holds.into());
        thread.set_flag(is_in_range, holds);
        thread.set(target, thread.get(source));
    })
}

pub fn vote(decoder: &mut Decoder) -> Option<Action> {
    let asks_for_agreement = decoder.one_of(&[("ANY", false), ("ALL", false), ("EQ", true)])?;
    let (ballot, outcome, source) = (decoder.target(32), decoder.predicate_target()?, decoder.predicate()?);
    computes(move |thread| {
        let vote = thread.flag(source);
        if let Some(ballot) = ballot {
            thread.set(ballot, vote.choose(Value::new(thread.launch.active_lanes()), Value::ZERO));
        }
        thread.set_flag(outcome, if asks_for_agreement { Value::new(1) } else { vote });
    })
}

pub fn match_lanes(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["ANY", "ALL", "U64"]);
    let all_match = decoder.predicate_target().unwrap_or(Predicate::SINK);
    let (target, _) = (decoder.target(32)?, decoder.registers(32)?);
    computes(move |thread| {
        thread.set_result(target, thread.launch.active_lanes());
        thread.set_flag(all_match, Value::new(1));
    })
}

pub fn reduce(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["S32", "OR", "MIN", "MAX"]);
    let (adds, toggles) = (decoder.has("SUM"), decoder.has("XOR"));
    let (target, source) = (decoder.target(32)?, decoder.registers(32)?);
    computes(move |thread| {
        let lanes = u64::from(thread.launch.active_lanes().count_ones());
        let factor = if adds {
            lanes
        } else if toggles {
            lanes % 2
        } else {
            1
        };
        thread.set(target, thread.get(source).times(Value::new(factor)));
    })
}

/// This thread is the one elected, so that it does the leader's work.
pub fn elect(decoder: &mut Decoder) -> Option<Action> {
    let (is_elected, leader) = (decoder.predicate_target()?, decoder.target(32)?);
    decoder.ignore_operands();
    computes(move |thread| {
        thread.set_flag(is_elected, Value::new(1));
        thread.set_result(leader, thread.launch.lane().into());
    })
}

pub fn barrier(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["SYNC", "ARV", "DEFER_BLOCKING"]);
    let (_, threads) = (decoder.source(32)?, decoder.source(32));
    let reduction = if decoder.has("RED") {
        Some((decoder.one_of(&[("POPC", true), ("AND", false), ("OR", false)])?, decoder.predicate()?))
    } else {
        None
    };
    acts(move |thread| {
        thread.require_defined()?;
        thread.memory.publish();
        if let Some((counts, vote)) = reduction {
            let threads =
                threads.map_or(Value::new(thread.launch.threads()), |threads| thread.value(threads));
            thread.barrier_result =
                thread.flag(vote).choose(if counts { threads } else { Value::new(1) }, Value::ZERO);
        }
        Ok(())
    })
}

pub fn barrier_result(decoder: &mut Decoder) -> Option<Action> {
    let target = if decoder.has("RESULT") { decoder.target(32)? } else { return None };
    let outcome = decoder.predicate_target().unwrap_or(Predicate::SINK);
    computes(move |thread| {
        thread.set(target, thread.barrier_result);
        thread.set_flag(outcome, thread.barrier_result);
    })
}

/// An mbarrier. Every phase is complete by the time that this thread asks.
pub fn memory_barrier(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&[
        "TRANS64", "64", "TRYWAIT", "RED", "A0T1", "A1T0", "A0TR", "A0TX", "ART0", "IV", "IVALL", "OPTOUT",
    ]);
    decoder.one_of(&[("EXCH", ()), ("ARRIVE", ()), ("PHASECHK", ()), ("CCTL", ())])?;
    let (is_complete, state) = (decoder.predicate_target().unwrap_or(Predicate::SINK), decoder.target(64));
    decoder.ignore_operands();
    computes(move |thread| {
        thread.set_flag(is_complete, Value::new(1));
        if let Some(state) = state {
            thread.set(state, Value::ZERO);
        }
    })
}
