//! The target's part in instruction selection: which new instructions, and which new operands for existing ones, the
//! extractor may write, and what they cost.

mod tiles;

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Def, ENode, Equalities, Inst, Register, Selector, Tile, Use};
use ptx_opt_syntax::Kind;

pub(crate) use self::tiles::Selected;
use self::tiles::Tiler;
use crate::analyses::Analyses;
use crate::cost::{Costs, ONE, WORD, loads_with_zeros};
use crate::features::Features;
use crate::function::{Function, Replaceable};
use crate::nodes::{NvOp, Op};
use crate::opcode::{Immediates, Operation};

/// Machine loads and stores take a signed 24-bit offset.
const OFFSETS: std::ops::Range<i64> = -(1 << 23)..1 << 23;

pub(crate) struct PtxSelector<'a> {
    function: &'a Function<'a>,
    costs: Costs<'a>,
    inst_costs: &'a SecondaryMap<Inst, u32>,
    tiler: Tiler<'a>,
}

impl<'a> PtxSelector<'a> {
    pub fn new(
        function: &'a Function<'a>,
        Analyses { ssa, inst_costs, .. }: &'a Analyses,
        equalities: &'a Equalities<NvOp>,
        features: Features,
    ) -> Self {
        let loads = ssa.dag.nodes().filter(|&node| loads_with_zeros(ssa.dag.kind(node)));
        let halves =
            loads.filter_map(|node| ssa.dag.results(node).next()).filter(|&it| ssa.dag.width(it) == 16);
        let loaded_halves = halves.map(|value| equalities.class_of(value)).collect();
        Self {
            function,
            costs: Costs { function, ssa },
            inst_costs,
            tiler: Tiler { equalities, features, loaded_halves },
        }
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

    fn is_hint(&self, inst: Inst) -> bool {
        self.costs.clears_costly_word(inst) || self.costs.clears_high_half(inst)
    }

    fn ends_costly_chain(&self, inst: Inst) -> bool {
        let widens = |it| {
            matches!(it, Operation::Convert { .. } | Operation::Node(Op::Target(NvOp::IntegerToFloat { .. })))
        };
        self.function.inst(inst).opcode.operation().is_some_and(widens)
            && self.function.sources(inst)[0].ty.width == 16
    }

    fn cost(&self, inst: Inst) -> u32 {
        self.inst_costs[inst]
    }

    fn cost_into(&self, def: Def, tile: &Tile<Selected>) -> u32 {
        let is_high_half = tile.width == WORD / 2 && tile.instruction.lane > 0;
        let cost = self.costs.folded_into_users(tile.instruction.foldable, def).unwrap_or(tile.cost);
        // `ptxas` permutes an unpacked half twice on its way into a difference, where a shifted one goes straight in.
        cost + ONE * u32::from(is_high_half && self.costs.is_subtracted(def))
    }

    fn can_copy(&self, width: u32) -> bool {
        width == 1 || is_native(width)
    }

    fn can_name(&self, register: Register, inst: Inst) -> bool {
        self.function.can_name(register, inst)
    }

    fn can_save(&self, register: Register, inst: Inst) -> bool {
        !self.function.inst(inst).may_jump && self.can_name(register, inst)
    }

    fn accepts_register(&self, used: Use, register: Register) -> bool {
        let operand = self.function.operand(used);
        if operand.replaceable == Replaceable::No || self.function.is_hidden(register) {
            return false;
        }
        let new = self.function.register_type(register);
        // Even an untyped instruction may refuse a typed register, as `bmsk.b32` does a float.
        let takes_integer = matches!(operand.replaceable, Replaceable::ByRegisterOr(_))
            && operand.ty.is_integer()
            && operand.ty.width == new.width;
        new.kind == Kind::Bits
            || operand.register().is_some_and(|old| self.function.register_type(old) == new)
            || new.is_integer() && takes_integer
    }

    fn accepts_constant(&self, used: Use, bits: u64) -> bool {
        match self.function.operand(used).replaceable {
            Replaceable::ByRegisterOr(Immediates::Any) => true,
            Replaceable::ByRegisterOr(Immediates::UpTo255) => bits <= 255,
            _ => false,
        }
    }

    fn accepts_displacement(&self, used: Use, offset: i32) -> bool {
        let operand = self.function.operand(used);
        operand.replaceable == Replaceable::ByAddress
            && OFFSETS.contains(&operand.offset.saturating_add(offset.into()))
    }
}
