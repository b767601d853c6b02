//! Roughly how many machine instructions `ptxas` makes of a PTX instruction.
//!
//! Machine registers have 32 bits, so a wider operation costs about one instruction a word, and moving whole
//! words around costs nothing.

use crate::decode::{Model, Operation, Part};
use crate::nodes::{NvOp, Op};
use crate::syntax::Space;

const WORD: u32 = 32;

pub(crate) fn machine_instructions(model: &Model) -> u32 {
    let (first, second) = (model.slots[0], model.slots[1]);
    let words = first.ty.width.max(second.ty.width).div_ceil(WORD);
    match model.operation {
        Operation::Move => 0,
        Operation::Pack | Operation::Unpack => {
            let lanes = first.lanes.max(second.lanes);
            lanes.saturating_sub(words)
        }
        Operation::Convert { to, from, saturate: false }
            if to.width <= from.width && to.width >= WORD / 2 =>
        {
            0
        }
        Operation::Convert { to, from, saturate } => {
            1 + u32::from(saturate) + u32::from(to.width > WORD && from.width < WORD)
        }
        Operation::Node(Op::Target(NvOp::ConvertAddress { space: Space::Global, .. })) => 0,
        Operation::Node(Op::UDiv | Op::URem | Op::SDiv | Op::SRem) => [20, 60][words as usize - 1],
        Operation::Product(product) => match (product.part, words) {
            (Part::Low, 2) => 3,
            (Part::High, 2) => 8,
            _ => 1,
        },
        Operation::Lanewise { lanes: 1, .. } if words == 2 => 4,
        Operation::Compare { when_true, .. } => words + u32::from(when_true.is_some()),
        Operation::Load(..)
        | Operation::Store(..)
        | Operation::Node(Op::Target(NvOp::IntegerToFloat { .. })) => 1,
        _ => words,
    }
}
