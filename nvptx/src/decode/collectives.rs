//! Reads what the operands of a `shfl` or a `redux` say about the lanes that take part.

use ptx_opt_dag::Inst;
use ptx_opt_syntax::{Instruction, OperandKind};

use super::{Decoder, Named};
use crate::function::CollectiveOperands;
use crate::nodes::Collective;

const WARP_SIZE: u32 = 32;

const OPERATIONS: [(&str, Collective); 10] = [
    ("up", Collective::Shuffle { group: 1 }),
    ("down", Collective::Shuffle { group: WARP_SIZE }),
    ("bfly", Collective::Shuffle { group: WARP_SIZE }),
    ("idx", Collective::Shuffle { group: WARP_SIZE }),
    ("min", Collective::Pick),
    ("max", Collective::Pick),
    ("and", Collective::Bitwise { is_xor: false }),
    ("or", Collective::Bitwise { is_xor: false }),
    ("xor", Collective::Bitwise { is_xor: true }),
    ("add", Collective::Sum),
];

impl<'a> Decoder<'a> {
    pub(super) fn note_collective(&mut self, inst: Inst, instruction: &'a Instruction<'a>) {
        let mnemonic = &instruction.mnemonic;
        let Some(modifiers) = mnemonic.strip_prefix("shfl.").or_else(|| mnemonic.strip_prefix("redux."))
        else {
            return;
        };
        let words = || modifiers.split('.');
        let Some(kind) = OPERATIONS.iter().position(|(name, _)| words().any(|word| word == *name)) else {
            return;
        };
        let (name, mut collective) = OPERATIONS[kind];
        // `bfly` and `idx` can set only those bits of the lane's number that their operand has.
        if let ("bfly" | "idx", Some(&OperandKind::Integer(lane))) =
            (name, instruction.operands.get(2).map(|lane| &lane.kind))
        {
            collective = Collective::Shuffle { group: (lane as u32 % WARP_SIZE + 1).next_power_of_two() };
        }
        let is_plain = words().any(|word| word == "sync")
            && words().all(|word| matches!(word, "sync" | "b32" | "u32" | "s32") || word == name);
        let has_whole_warp = match instruction.operands.as_slice() {
            [_, source, .., members] => {
                matches!(members.kind, OperandKind::Integer(mask) if mask as u32 == u32::MAX)
                    && matches!(source.kind, OperandKind::Name(source)
                        if source.selector.is_none() && matches!(self.lookup(source.text), Named::Register(..)))
            }
            _ => false,
        };
        let of_whole_warp = (is_plain && has_whole_warp).then_some(collective);
        self.function.collectives.insert(inst, CollectiveOperands { kind, of_whole_warp });
    }
}
