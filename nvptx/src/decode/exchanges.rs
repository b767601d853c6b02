//! Finds the `shfl` and `redux` instructions whose results can only come from their own operands.
//!
//! Such an instruction may pair up with another of its kind that other threads run elsewhere. That is ruled
//! out if all of that kind stand in one block of a kernel that calls nothing, and each waits for the whole warp.
//! A thread that has left gives an undefined value, so every thread must also come to that block, and just once.
//! Whether the lane that a `shfl` reads exists at all depends on the launch: see [`Exchange::Shuffle`].

use ptx_opt_dag::{Block, Site};
use rustc_hash::FxHashMap;

use super::roles::{Flow, Roles};
use super::{Decoder, Meaning, Named};
use crate::nodes::Exchange;
use ptx_opt_syntax::{Instruction, OperandKind};

#[derive(Default)]
pub(super) struct Exchanges<'a> {
    /// By opcode and operation. `None` once one of them might pair up with another.
    kinds: FxHashMap<(&'a str, &'a str), Option<Kind>>,
    has_unseen_code: bool,
    /// Whether an instruction so far can end a thread.
    has_exit: bool,
}

struct Kind {
    block: Block,
    sites: Vec<(Site, Exchange)>,
}

const WARP_SIZE: u32 = 32;

const OPERATIONS: [(&str, Exchange); 10] = [
    ("up", Exchange::Shuffle { group: 1 }),
    ("down", Exchange::Shuffle { group: WARP_SIZE }),
    ("bfly", Exchange::Shuffle { group: WARP_SIZE }),
    ("idx", Exchange::Shuffle { group: WARP_SIZE }),
    ("min", Exchange::Pick),
    ("max", Exchange::Pick),
    ("and", Exchange::Bitwise { is_xor: false }),
    ("or", Exchange::Bitwise { is_xor: false }),
    ("xor", Exchange::Bitwise { is_xor: true }),
    ("add", Exchange::Sum),
];

impl Exchanges<'_> {
    /// Gives up on the blocks that a jump may skip or repeat.
    pub fn note_jump(&mut self, from: Block, to: Block) {
        for kind in self.kinds.values_mut() {
            kind.take_if(|kind| (from < kind.block) != (to <= kind.block));
        }
    }
}

impl<'a> Decoder<'a> {
    pub(super) fn note_exchange(&mut self, site: Site, instruction: &'a Instruction<'a>, roles: Roles) {
        self.exchanges.has_unseen_code |= matches!(roles.flow, Flow::Call | Flow::Unknown);
        let block = self.outline.current_block();
        self.exchanges.has_exit |= matches!(roles.flow, Flow::Return | Flow::Exit);
        let mut words = instruction.mnemonic.split('.');
        let Some(opcode @ ("shfl" | "redux")) = words.next() else { return };
        let Some(&(name, exchange)) =
            OPERATIONS.iter().find(|(name, _)| words.clone().any(|word| word == *name))
        else {
            return;
        };
        let exchange = match (name, instruction.operands.get(2).map(|lane| &lane.kind)) {
            // `bfly` and `idx` can set only those bits of the lane's number that their operand has.
            ("bfly" | "idx", Some(&OperandKind::Integer(lane))) => {
                Exchange::Shuffle { group: (lane as u32 % WARP_SIZE + 1).next_power_of_two() }
            }
            _ => exchange,
        };
        let is_plain = words.clone().any(|word| word == "sync")
            && words.all(|word| matches!(word, "sync" | "b32" | "u32" | "s32") || word == name);
        let has_whole_warp = match instruction.operands.as_slice() {
            [_, source, .., members] => {
                matches!(members.kind, OperandKind::Integer(mask) if mask as u32 == u32::MAX)
                    && matches!(source.kind, OperandKind::Name(source)
                        if source.selector.is_none() && matches!(self.lookup(source.text), Named::Register(..)))
            }
            _ => false,
        };
        let is_sure = is_plain && has_whole_warp && instruction.guard.is_none() && !self.exchanges.has_exit;
        let kind =
            self.exchanges.kinds.entry((opcode, name)).or_insert(Some(Kind { block, sites: Vec::new() }));
        match kind {
            Some(kind) if kind.block == block && is_sure => kind.sites.push((site, exchange)),
            _ => *kind = None,
        }
    }

    pub(super) fn model_exchanges(&mut self) {
        if self.function.is_kernel && !self.exchanges.has_unseen_code {
            for &(site, exchange) in self.exchanges.kinds.values().flatten().flat_map(|kind| &kind.sites) {
                self.decoded.sites[site].meaning = Meaning::Exchange(exchange);
            }
        }
    }
}
