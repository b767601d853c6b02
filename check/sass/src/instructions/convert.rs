//! Conversions between types.

use super::bits::source_part;
use crate::decoder::{Action, Decoder, Integer, computes};
use crate::ieee::Format;
use crate::ieee::Rounding;
use crate::operand::{Real, Registers, Source};
use crate::thread::Thread;
use crate::value::{Value, extend};

pub fn integer_to_float(decoder: &mut Decoder) -> Option<Action> {
    let (format, rounding) = (decoder.format().unwrap_or(Format::F32), decoder.rounding());
    let ty = decoder.integer_type().unwrap_or(Integer::S32);
    let target = decoder.target(format.width())?;
    let (source, start) = decoder.operand(|text| source_part(text, ty.width.max(32)))?;
    // An immediate has 32 bits, which are the upper word of a wider source.
    let source = match source {
        Source::Immediate(value) if ty.width == 64 => Source::Immediate(value.moved(|bits| bits << 32)),
        _ => source,
    };
    computes(move |thread| {
        let bits = thread.plain(thread.value(source).field(start, ty.width));
        thread.has_rounded_zero_up |= bits == 0 && matches!(rounding, Rounding::Up);
        thread.set_result(target, format.encode_integer(extend(bits, ty.width, ty.is_signed), rounding));
    })
}

/// Reads the modifiers of a conversion to `ty`. A NaN becomes zero with `.NTZ`, and otherwise the top bit alone.
fn to_integer(decoder: &mut Decoder, ty: Integer) -> impl Fn(&mut Thread, Real) -> Value + use<> {
    let (rounding, flushes) = (decoder.rounding(), decoder.has("FTZ"));
    let for_nan = if decoder.has("NTZ") { 0 } else { 1 << (ty.width - 1) };
    move |thread, source| {
        let number = rounding.to_integer(thread.real(source, flushes));
        thread.result(if number.is_nan() { for_nan } else { ty.clamp(number as i128) as u64 })
    }
}

pub fn float_to_integer(decoder: &mut Decoder) -> Option<Action> {
    let (ty, format) =
        (decoder.integer_type().unwrap_or(Integer::S32), decoder.format().unwrap_or(Format::F32));
    let (convert, target, source) =
        (to_integer(decoder, ty), decoder.target(ty.width)?, decoder.real(format)?);
    computes(move |thread| {
        let result = convert(thread, source);
        thread.set(target, result);
    })
}

/// Reads the modifiers of a conversion to `format`.
fn to_float(decoder: &mut Decoder, format: Format) -> impl Fn(&mut Thread, Real) -> Value + use<> {
    let (rounding, flushes, is_rectified) = (decoder.rounding(), decoder.has("FTZ"), decoder.has("RELU"));
    let limit = if decoder.has("SATFINITE") { format.greatest() } else { f64::INFINITY };
    move |thread, source| {
        let number = thread.real(source, flushes && source.format == Format::F32).clamp(-limit, limit);
        let bits = format.encode(if is_rectified && number <= 0.0 { 0.0 } else { number }, rounding);
        let bits = if flushes && format == Format::F32 { format.flushed(bits) } else { bits };
        thread.result(bits).field(0, format.width())
    }
}

pub fn float_to_float(decoder: &mut Decoder) -> Option<Action> {
    let (to, from) = (decoder.format()?, decoder.format()?);
    let (convert, target, source) = (to_float(decoder, to), decoder.target(to.width())?, decoder.real(from)?);
    computes(move |thread| {
        let result = convert(thread, source);
        thread.set(target, result);
    })
}

pub fn round(decoder: &mut Decoder) -> Option<Action> {
    let (format, rounding, flushes) =
        (decoder.format().unwrap_or(Format::F32), decoder.rounding(), decoder.has("FTZ"));
    let (target, source) = (decoder.target(format.width())?, decoder.real(format)?);
    computes(move |thread| {
        let number = rounding.to_integer(thread.real(source, flushes));
        thread.set_result(target, format.encode(number, rounding));
    })
}

/// Puts two results of `width` bits side by side. The low bits of `rest` fill what is left of the register.
fn set_pair(thread: &mut Thread, target: Registers, width: u32, [high, low]: [Value; 2], rest: Source) {
    let pair = low.with_field(width, width, high);
    thread.set(target, pair.with_field(2 * width, 32, thread.value(rest)));
}

pub fn pack_floats(decoder: &mut Decoder) -> Option<Action> {
    // Before sm_89 the listing leaves out the usual types.
    let (to, from) = (decoder.format().unwrap_or(Format::F16), decoder.format().unwrap_or(Format::F32));
    let (convert, target) = (to_float(decoder, to), decoder.target(32)?);
    if to == Format::TF32 && decoder.has("PACK_B") {
        let source = decoder.real(from)?;
        return computes(move |thread| {
            let result = convert(thread, source).moved(|bits| bits << 13);
            thread.set(target, result);
        });
    }
    let (unpacks, merges) = decoder.one_of(&[
        ("PACK_AB", (false, false)),
        ("PACK_AB_MERGE_C", (false, true)),
        ("UNPACK_B", (true, false)),
        ("UNPACK_B_MERGE_C", (true, true)),
    ])?;
    if to.width() != if merges { 8 } else { 16 } || unpacks != (from.width() <= 16) {
        return None;
    }
    let first = decoder.real(from)?;
    let sources = if unpacks {
        [Real { start: first.start + from.width(), ..first }, first]
    } else {
        [first, decoder.real(from)?]
    };
    let rest = if merges { decoder.source(32)? } else { Source::Immediate(Value::ZERO) };
    computes(move |thread| {
        let results = sources.map(|source| convert(thread, source));
        set_pair(thread, target, to.width(), results, rest);
    })
}

pub fn pack_floats_as_integers(decoder: &mut Decoder) -> Option<Action> {
    let ty = decoder.integer_type().filter(|ty| ty.width == 8)?;
    decoder.allow(&["F32"]);
    let (convert, target) = (to_integer(decoder, ty), decoder.target(32)?);
    let (sources, rest) = ([decoder.real(Format::F32)?, decoder.real(Format::F32)?], decoder.source(32)?);
    computes(move |thread| {
        let results = sources.map(|source| convert(thread, source));
        set_pair(thread, target, ty.width, results, rest);
    })
}

/// The narrow type of a saturating conversion from `.S32`.
fn narrow_type(decoder: &mut Decoder) -> Option<Integer> {
    let below_a_byte =
        decoder.one_of(&[("S4", (4, true)), ("U4", (4, false)), ("S2", (2, true)), ("U2", (2, false))]);
    let ty = below_a_byte
        .map(|(width, is_signed)| Integer { width, is_signed })
        .or_else(|| decoder.integer_type())?;
    (ty.width <= 16 && decoder.has("S32") && decoder.has("SAT")).then_some(ty)
}

fn saturated(thread: &mut Thread, source: Source, ty: Integer) -> Value {
    let number = extend(thread.bits(source), 32, true);
    thread.result(ty.clamp(number) as u64)
}

pub fn saturate(decoder: &mut Decoder) -> Option<Action> {
    let (ty, target, source) = (narrow_type(decoder)?, decoder.target(32)?, decoder.source(32)?);
    computes(move |thread| {
        let result = saturated(thread, source, ty);
        thread.set(target, result);
    })
}

pub fn pack_integers(decoder: &mut Decoder) -> Option<Action> {
    let (ty, target) = (narrow_type(decoder)?, decoder.target(32)?);
    let sources = [decoder.source(32)?, decoder.source(32)?];
    // The last operand may say how many of its bits are kept.
    let kept = format!(".{}", 32 - 2 * ty.width);
    let rest = decoder.operand(|text| Source::parse(text.trim_end_matches(&kept), 32))?;
    computes(move |thread| {
        let results = sources.map(|source| saturated(thread, source, ty));
        set_pair(thread, target, ty.width, results, rest);
    })
}
