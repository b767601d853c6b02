//! What the extractor may write: new instructions, and new operands for existing ones.

mod cost;
mod estimate;
mod opcodes;
mod tiles;

use ptx_opt_dag::{Def, ENode, Equalities, Read, Register, Selector, Site, Tile};

use self::cost::Costs;
pub(crate) use self::estimate::{Workload, estimate};
pub(crate) use self::opcodes::Opcode;
pub(crate) use self::tiles::Selected;
use self::tiles::Tiler;
use crate::decode::{Decoded, Immediates, Slot};
use crate::features::Features;
use crate::lift::Lifted;
use crate::nodes::{NvOp, Op};
use ptx_opt_syntax::Kind;

/// Machine loads and stores take a signed 24-bit offset.
const OFFSETS: std::ops::Range<i64> = -(1 << 23)..1 << 23;

pub(crate) struct PtxSelector<'a> {
    decoded: &'a Decoded<'a>,
    costs: Costs<'a>,
    tiler: Tiler<'a>,
}

impl<'a> PtxSelector<'a> {
    pub fn new(lifted: &'a Lifted<'a>, equalities: &'a Equalities<NvOp>, features: Features) -> Self {
        Self { decoded: &lifted.decoded, costs: Costs::new(lifted), tiler: Tiler { equalities, features } }
    }
}

/// The widths that integer instructions have.
fn is_native(width: u32) -> bool {
    matches!(width, 16 | 32 | 64)
}

impl Selector<NvOp> for PtxSelector<'_> {
    type Instruction = Selected;

    fn tiles(&self, op: Op, node: &ENode<NvOp>, tiles: &mut Vec<Tile<Selected>>) {
        self.tiler.node(op, node.width(), node.operands(), tiles);
    }

    fn has_shortcut(&self, op: Op, node: &ENode<NvOp>) -> bool {
        self.tiler.has_shortcut(op, node)
    }

    fn is_hint(&self, site: Site) -> bool {
        self.costs.clears_costly_word(site) || self.costs.clears_high_half(site)
    }

    fn cost(&self, site: Site) -> u32 {
        self.costs.of_site(site)
    }

    fn cost_into(&self, def: Def, tile: &Tile<Selected>) -> u32 {
        self.costs.folded_into_readers(tile.instruction.part, def).unwrap_or(tile.cost)
    }

    fn can_copy(&self, width: u32) -> bool {
        width == 1 || is_native(width)
    }

    fn can_name(&self, register: Register, site: Site) -> bool {
        self.decoded.can_name(register, site)
    }

    fn can_save(&self, register: Register, site: Site) -> bool {
        !self.decoded.sites[site].may_jump && self.can_name(register, site)
    }

    fn accepts_register(&self, read: Read, register: Register) -> bool {
        let read = self.decoded.reads[read];
        let registers = &self.decoded.registers;
        let (Some(_), Some(old), Some(new)) = (read.span, registers[read.register], registers[register])
        else {
            return false;
        };
        // Even an untyped instruction may refuse a typed register, as `bmsk.b32` does a float.
        let takes_integer = |slot: Slot| slot.ty.is_integer() && slot.ty.width == new.ty.width;
        new.ty.kind == Kind::Bits
            || new.ty == old.ty
            || (new.ty.is_integer() && read.slot.is_some_and(takes_integer))
    }

    fn accepts_constant(&self, read: Read, bits: u128) -> bool {
        self.decoded.reads[read].slot.is_some_and(|slot| match slot.immediates {
            Immediates::None => false,
            Immediates::UpTo255 => bits <= 255,
            Immediates::Any => true,
        })
    }

    fn accepts_displacement(&self, read: Read, offset: i32) -> bool {
        let address = self.decoded.reads[read].address;
        address.is_some_and(|(_, own)| OFFSETS.contains(&own.saturating_add(offset.into())))
    }
}
