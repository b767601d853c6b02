//! Arithmetic on two 16-bit floats in a register.

use super::float::{Arithmetic, Operation, extreme_of};
use crate::decoder::{Action, Decoder, computes};
use crate::ieee::Format;
use crate::operand::{Real, Source};

pub fn format(decoder: &mut Decoder) -> Format {
    if decoder.has("BF16_V2") { Format::BF16 } else { Format::F16 }
}

/// The low and the high lane. An immediate is written as two operands, the high lane first.
pub fn operand(decoder: &mut Decoder, format: Format) -> Option<[Real; 2]> {
    let (low, selector) = decoder.operand(|text| Real::parse(text, format))?;
    let high = Real { start: 16, ..low };
    match (low.source, selector) {
        (Source::Immediate(_), _) => Some([decoder.real(format)?, low]),
        (_, "") => Some([low, high]),
        (_, "H0_H0") => Some([low, low]),
        (_, "H1_H1") => Some([high, high]),
        (_, "F32") => Some([Real { format: Format::F32, ..low }; 2]),
        _ => None,
    }
}

pub fn arithmetic(decoder: &mut Decoder, operation: Operation) -> Option<Action> {
    // This only picks the unit that does the work.
    decoder.allow(&["MMA"]);
    let (format, widens, target) = (format(decoder), decoder.has("F32"), decoder.target(32)?);
    let arithmetic = Arithmetic::decode(decoder, operation, if widens { Format::F32 } else { format });
    let operands = operation.operands(|| operand(decoder, format))?;
    computes(move |thread| {
        let mut lane = |lane: usize| arithmetic.apply(thread, operands.map(|halves| halves[lane]));
        let result = if widens { lane(0) } else { lane(0).with_field(16, 16, lane(1)) };
        thread.set(target, result);
    })
}

pub fn extreme(decoder: &mut Decoder, count: usize) -> Option<Action> {
    let (format, target) = (format(decoder), decoder.target(32)?);
    let operands = (0..count).map(|_| operand(decoder, format)).collect::<Option<Vec<_>>>()?;
    let lanes = [0, 1].map(|lane| operands.iter().map(|halves| halves[lane]).collect::<Vec<_>>());
    let extreme = extreme_of(decoder, format)?;
    computes(move |thread| {
        let result = extreme(thread, &lanes[0]).with_field(16, 16, extreme(thread, &lanes[1]));
        thread.set(target, result);
    })
}
