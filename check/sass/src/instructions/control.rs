//! Branches, calls, and instructions that only order or schedule others.

use crate::decoder::{Action, Decoder, Flow, acts, computes};
use crate::operand::{Predicate, Registers, integer};
use crate::run::Reason;
use crate::thread::Thread;
use crate::value::Value;

const INSTRUCTION_BYTES: u64 = 16;

fn label(decoder: &Decoder, text: &str) -> Option<usize> {
    decoder.labels.get(text.strip_prefix("`(")?.strip_suffix(')')?).copied()
}

/// A predicate before the other operands, which must hold as well as the guard.
fn condition(decoder: &mut Decoder) -> Predicate {
    let condition = decoder.predicate();
    decoder.flow.falls_through = condition.is_some();
    condition.unwrap_or(Predicate::TRUE)
}

fn go_if(condition: Predicate, target: Option<usize>) -> Option<Action> {
    acts(move |thread| {
        // A condition that is surely false makes the guard irrelevant.
        if thread.flag(condition) == Value::ZERO {
            return Ok(());
        }
        if thread.holds(condition) {
            thread.next = target;
        }
        thread.require_defined()
    })
}

/// Goes to the address in `registers`, counted from `base`.
fn go_to_address(thread: &mut Thread, registers: Registers, base: u64) -> Result<(), Reason> {
    let address = thread.plain(thread.get(registers)).wrapping_add(base);
    thread.require_defined()?;
    if !address.is_multiple_of(INSTRUCTION_BYTES) {
        return Err(Reason::LeavesCode);
    }
    thread.next = Some(usize::try_from(address / INSTRUCTION_BYTES).map_err(|_| Reason::LeavesCode)?);
    Ok(())
}

/// An operand such as ``R20 `(kernel)``, whose label is where the address counts from.
fn relative_jump(decoder: &Decoder, text: &str) -> Option<Action> {
    let (name, base) = text.split_once(' ')?;
    // The upper word of a return address is left unset where the code is small.
    let (registers, base) = (Registers::parse(name, 1)?, label(decoder, base)? as u64 * INSTRUCTION_BYTES);
    acts(move |thread| go_to_address(thread, registers, base))
}

pub fn branch(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["U", "ANY"]);
    let mut condition = condition(decoder);
    // The warp is always converged.
    if let Some(if_diverged) = decoder.one_of(&[("DIV", true), ("CONV", false)]) {
        decoder.term(32);
        decoder.flow.falls_through = true;
        condition = if if_diverged { Predicate::FALSE } else { condition };
    }
    let text = decoder.operand(Some)?;
    decoder.flow.target = Some(label(decoder, text)?);
    go_if(condition, decoder.flow.target)
}

pub fn indirect_branch(decoder: &mut Decoder) -> Option<Action> {
    decoder.flow.falls_through = false;
    let mut words = decoder.operand(Some)?.split_whitespace();
    let (registers, offset) = (Registers::parse(words.next()?, 2)?, words.next().map_or(Some(0), integer)?);
    // Unless told otherwise, `nvdisasm` adds a comment that lists the targets.
    if words.next().is_some_and(|comment| comment.starts_with("(*")) {
        decoder.ignore_operands();
    }
    acts(move |thread| {
        let next = thread.next.ok_or(Reason::LeavesCode)? as u64 * INSTRUCTION_BYTES;
        go_to_address(thread, registers, next.wrapping_add(offset))
    })
}

/// The caller puts the return address in a register itself.
pub fn call(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["NOINC"]);
    let (condition, text) = (decoder.predicate(), decoder.operand(Some)?);
    if decoder.one_of(&[("ABS", true), ("REL", false)])? {
        return acts(|_| Err(Reason::OutsideCall));
    }
    match label(decoder, text) {
        Some(target) => {
            decoder.flow = Flow { falls_through: true, target: Some(target) };
            go_if(condition.unwrap_or(Predicate::TRUE), Some(target))
        }
        None if condition.is_none() => relative_jump(decoder, text),
        None => None,
    }
}

pub fn return_to_caller(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["REL", "NODEC"]);
    decoder.flow.falls_through = false;
    let text = decoder.operand(Some)?;
    relative_jump(decoder, text)
}

pub fn load_address(decoder: &mut Decoder) -> Option<Action> {
    let target = decoder.target(64)?;
    let named = match decoder.operand(Some) {
        Some(text) => Some(label(decoder, text)?),
        None => None,
    };
    computes(move |thread| {
        let index = named.or(thread.next.map(|next| next - 1)).unwrap_or(0);
        thread.set_result(target, index as u64 * INSTRUCTION_BYTES);
    })
}

pub fn exit(decoder: &mut Decoder) -> Option<Action> {
    go_if(condition(decoder), None)
}

pub fn trap(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["TRAP"]);
    decoder.ignore_operands();
    decoder.flow.falls_through = false;
    acts(|_| Err(Reason::Trap))
}

/// Instructions that change nothing that one thread can see.
pub fn no_effect(decoder: &mut Decoder, opcode: &str) -> Option<Action> {
    let modifiers: &[&str] = match opcode {
        "NOP" | "YIELD" | "ENDCOLLECTIVE" | "ERRBAR" | "CGAERRBAR" | "LDGDEPBAR" | "ACQBULK" | "PREEXIT" => {
            &[]
        }
        "UCGABAR_ARV" | "UCGABAR_WAIT" | "UTMACMDFLUSH" => &[],
        "BSSY" | "BSYNC" | "BREAK" => &["RECONVERGENT", "RELIABLE"],
        "WARPSYNC" => &["ALL", "COLLECTIVE", "EXCLUSIVE"],
        "NANOSLEEP" => &["WARP", "SYNCS"],
        "MEMBAR" => &["ALL", "SC", "CTA", "SM", "GPU", "SYS", "VC"],
        "FENCE" => &["VIEW", "ASYNC", "S", "G", "T"],
        "CCTL" => &["E", "IVALL", "PF1", "PF2"],
        "DEPBAR" => &["LE"],
        "WARPGROUP" => &["ARRIVE", "DEPBAR", "LE"],
        "ARRIVES" => &["LDGSTSBAR", "64", "TRANSCNT", "ARVCNT"],
        _ => return None,
    };
    decoder.allow(modifiers);
    decoder.ignore_operands();
    computes(|_| {})
}
