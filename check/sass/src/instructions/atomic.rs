//! Atomic updates, with which no other thread interferes.

use super::memory::{Place, is_coherent};
use crate::decoder::{Action, Decoder, Integer, acts};
use crate::ieee::{Format, Rounding};
use crate::memory::Space;
use crate::operand::Predicate;
use crate::value::{Value, extend, mask};

/// Gives the new contents from the old ones and two operands.
type Update = Box<dyn Fn(u64, [u64; 2]) -> u64 + Send + Sync>;

fn float_sum(decoder: &mut Decoder) -> Option<(u32, Update)> {
    let formats =
        [("F32", Format::F32), ("F64", Format::F64), ("F16x2", Format::F16), ("BF16x2", Format::BF16)];
    let format = decoder.one_of(&formats)?;
    decoder.allow(&["RN"]);
    let (flushes, width) = (decoder.has("FTZ"), format.width().max(32));
    let flush = move |bits: u64| if flushes { format.flushed(bits) } else { bits };
    let update = move |old: u64, [addend, _]: [u64; 2]| {
        let lanes = (0..width).step_by(format.width() as usize).map(|start| {
            let [a, b] = [old, addend].map(|bits| format.decode(flush(bits >> start & mask(format.width()))));
            flush(format.fused([a, 1.0, b], Rounding::Nearest)) << start
        });
        lanes.sum()
    };
    Some((width, Box::new(update)))
}

fn integer_update(decoder: &mut Decoder, name: &str) -> Option<(u32, Update)> {
    decoder.allow(&["32"]);
    let ty = decoder.integer_type().unwrap_or_else(|| Integer { width: decoder.width(), is_signed: false });
    let update: fn(i128, i128, i128) -> i128 = match name {
        "ADD" => |old, a, _| old + a,
        "MIN" => |old, a, _| old.min(a),
        "MAX" => |old, a, _| old.max(a),
        "AND" => |old, a, _| old & a,
        "OR" => |old, a, _| old | a,
        "XOR" => |old, a, _| old ^ a,
        "EXCH" => |_, a, _| a,
        "INC" => |old, a, _| if old >= a { 0 } else { old + 1 },
        "DEC" => |old, a, _| if old == 0 || old > a { a } else { old - 1 },
        "CAS" | "CAST" => |old, expected, new| if old == expected { new } else { old },
        "POPC" if decoder.has("INC") => |old, _, _| old + 1,
        // On sm_80 the top bit of an mbarrier is its phase. The other threads have arrived already.
        "ARRIVE" => |old, _, _| old ^ 1 << 63,
        _ => return None,
    };
    let number = move |bits| extend(bits, ty.width, ty.is_signed);
    Some((ty.width, Box::new(move |old, [a, b]| update(number(old), number(a), number(b)) as u64)))
}

pub fn update(decoder: &mut Decoder, space: Space) -> Option<Action> {
    is_coherent(decoder, space);
    let name = decoder.modifier(Some)?;
    let float_sum = if name == "ADD" { float_sum(decoder) } else { None };
    let (width, update) = float_sum.or_else(|| integer_update(decoder, name))?;
    // This form gives whether it stored, instead of the old contents.
    let gives_success = name == "CAST" && decoder.has("SPIN");
    let flag = decoder.predicate_target().unwrap_or(Predicate::SINK);
    let (target, place) =
        (decoder.target(if gives_success { 32 } else { width }), Place::decode(decoder, space)?);
    let count = match name {
        "CAS" | "CAST" => 2,
        "POPC" | "ARRIVE" => 0,
        _ => 1,
    };
    let sources = (0..count).map(|_| decoder.registers(width)).collect::<Option<Vec<_>>>()?;
    acts(move |thread| {
        let size = u64::from(width / 8);
        let address = place.locate(thread, size)?;
        let old = thread.memory.load(address, size);
        let mut operands = [0; 2];
        for (operand, &source) in operands.iter_mut().zip(&sources) {
            *operand = thread.plain(thread.get(source));
        }
        let new = update(thread.plain(old), operands);
        let new = thread.result(new);
        thread.memory.note_poll(address, size);
        thread.memory.store(address, size, new);
        let succeeded = Value { bits: (old.bits == operands[0]).into(), undefined: new.undefined & 1 };
        thread.set_flag(flag, if gives_success && target.is_none() { succeeded } else { Value::new(1) });
        if let Some(target) = target {
            thread.set(target, if gives_success { succeeded } else { old });
        }
        Ok(())
    })
}
