//! The widths that each operation's operands and result can have.

use ptx_opt_dag::rules::WIDTHS;
use ptx_opt_nvptx::nodes::{NvOp, Op};

const WIDEST: u32 = WIDTHS[WIDTHS.len() - 1];

/// Whether a node with these widths can exist. Proofs cover all such nodes, and a property test checks that
/// lifting makes no others.
pub fn fits(op: Op, width: u32, operands: &[u32]) -> bool {
    use ptx_opt_dag::Op::*;
    let all = |count: usize, wanted: u32| operands == vec![wanted; count];
    match op {
        _ if width.max(operands.iter().copied().max().unwrap_or(0)) > WIDEST => false,
        Add | Sub | Mul | UDiv | URem | SDiv | SRem | UMin | UMax | SMin | SMax | And | Or | Xor => {
            all(2, width)
        }
        Neg | Abs | Not | CountOnes | CountLeadingZeros | ReverseBits => all(1, width),
        Shl | LShr | AShr => matches!(operands, &[value, _] if value == width),
        Eq | Ult | Slt => width == 1 && matches!(operands, [a, b] if a == b),
        Select => operands == [1, width, width],
        ZExt | SExt => matches!(operands, &[narrow] if narrow < width),
        Extract => matches!(operands, &[wide, 32] if wide > width),
        Concat => matches!(operands, &[low, high] if low + high == width),
        Target(NvOp::FieldExtract { .. }) => matches!(width, 32 | 64) && operands == [width, 32, 32],
        Target(NvOp::FieldInsert) => matches!(width, 32 | 64) && operands == [width, width, 32, 32],
        Target(NvOp::FindTopBit { .. } | NvOp::ConvertAddress { .. }) => {
            matches!(width, 32 | 64) && all(1, width)
        }
        Target(NvOp::FieldMask(_) | NvOp::FieldExtend { .. }) => width == 32 && all(2, 32),
        Target(NvOp::Permute(_) | NvOp::FunnelShift { .. } | NvOp::FindNthBit | NvOp::DotProduct { .. }) => {
            width == 32 && all(3, 32)
        }
        Target(NvOp::Lookup) => width == 32 && operands == [32, 32, 32, 8],
        Target(NvOp::IntegerToFloat { .. }) => operands.len() == 1,
    }
}

/// Every list of operand widths, each from `widths`, that `op` can have with this result.
pub fn operand_widths(op: Op, width: u32, widths: &[u32]) -> Vec<Vec<u32>> {
    let (mut lists, mut fitting) = (vec![Vec::new()], Vec::new());
    while fitting.is_empty() && lists[0].len() < 4 {
        lists =
            lists.iter().flat_map(|list| widths.iter().map(|&next| [list, &[next][..]].concat())).collect();
        fitting.extend(lists.iter().filter(|list| fits(op, width, list)).cloned());
    }
    fitting
}
