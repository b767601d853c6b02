//! The PTX instructions that can compute a node, and what existing operands can be changed into.

use ptx_opt_dag::{Class, ENode, Equalities, Read, Register, Selector, Site, Tile};
use smallvec::SmallVec;

use crate::cost::machine_instructions;
use crate::decode::{Decoded, Immediates, Model, Slot};
use crate::nodes::{NvOp, Op};
use crate::syntax::{Kind, Module, Type};

/// The instructions and operand forms that a module's `.version` and `.target` allow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    /// `prmt` and `bfe`
    byte_and_field: bool,
    /// `shf`
    funnel_shift: bool,
    /// `_` among the results of an unpacking `mov`.
    pub sink_in_unpack: bool,
}

impl Features {
    pub fn of(module: &Module) -> Self {
        let from = |version, architecture| module.version >= version && module.architecture() >= architecture;
        Self {
            byte_and_field: from((2, 0), 20),
            funnel_shift: from((3, 1), 32),
            sink_in_unpack: from((7, 1), 0),
        }
    }
}

/// A new instruction, without its registers.
#[derive(Clone, Debug)]
pub(crate) struct Selected {
    pub mnemonic: String,
    pub model: Model,
    /// Constants that follow the tile's operands.
    pub literals: SmallVec<[u32; 2]>,
    /// Which result of an unpacking `mov` is the wanted one.
    pub lane: u32,
}

pub(crate) struct PtxSelector<'a> {
    pub decoded: &'a Decoded<'a>,
    pub features: Features,
}

/// The widths that integer instructions have.
fn is_native(width: u32) -> bool {
    matches!(width, 16 | 32 | 64)
}

impl Selector<NvOp> for PtxSelector<'_> {
    type Instruction = Selected;

    fn tiles(
        &self,
        equalities: &Equalities<NvOp>,
        op: Op,
        node: &ENode<NvOp>,
        tiles: &mut Vec<Tile<Selected>>,
    ) {
        Tiler { equalities, features: self.features, tiles }.node(op, node.width(), node.operands());
    }

    fn has_immediates(&self, width: u32) -> bool {
        self.can_copy(width)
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
}

struct Tiler<'a> {
    equalities: &'a Equalities<'a, NvOp>,
    features: Features,
    tiles: &'a mut Vec<Tile<Selected>>,
}

impl<'a> Tiler<'a> {
    fn node(&mut self, op: Op, width: u32, operands: &[Class]) {
        let (name, letter) = match op {
            Op::And | Op::Or | Op::Xor | Op::Not => return self.logic(op, width, operands),
            Op::Eq | Op::Ult | Op::Slt => return self.comparison(op, false, operands),
            _ if !is_native(width) => return,
            Op::ZExt | Op::SExt => return self.extension(op == Op::SExt, width, operands[0]),
            Op::Extract => return self.extract(width, operands[0], self.constant(operands[1])),
            Op::Concat => return self.concat(width, operands),
            Op::Select => {
                return self.add(format!("selp.b{width}"), &[operands[1], operands[2], operands[0]], &[]);
            }
            Op::Add => ("add", 's'),
            Op::Sub => ("sub", 's'),
            Op::Mul => ("mul.lo", 's'),
            Op::Shl => ("shl", 'b'),
            Op::LShr => ("shr", 'u'),
            Op::AShr => ("shr", 's'),
            _ => return,
        };
        self.add(format!("{name}.{letter}{width}"), &self.constant_last(op, operands), &[]);
    }

    fn logic(&mut self, op: Op, width: u32, operands: &[Class]) {
        let name = match op {
            Op::And => "and",
            Op::Or => "or",
            Op::Xor => "xor",
            _ => "not",
        };
        let ty = if width == 1 { Type::PREDICATE } else { Type::new(Kind::Bits, width) };
        self.add(format!("{name}.{ty}"), &self.constant_last(op, operands), &[]);
        if op == Op::Not {
            for (inner, node) in self.equalities.definitions(operands[0]) {
                self.comparison(inner, true, node.operands());
            }
        }
    }

    fn comparison(&mut self, op: Op, negated: bool, operands: &[Class]) {
        let (names, letter) = match op {
            Op::Eq => (["eq", "ne"], 's'),
            Op::Slt => (["lt", "ge"], 's'),
            Op::Ult => (["lt", "ge"], 'u'),
            _ => return,
        };
        let (name, width) = (names[usize::from(negated)], self.width(operands[0]));
        self.add(format!("setp.{name}.{letter}{width}"), &self.constant_last(op, operands), &[]);
    }

    fn extension(&mut self, signed: bool, width: u32, narrow: Class) {
        let (letter, from) = (if signed { 's' } else { 'u' }, self.width(narrow));
        let convert = || format!("cvt.{letter}{width}.{letter}{from}");
        self.add(convert(), &[narrow], &[]);
        for (source, offset) in self.fields(narrow) {
            if offset == 0 && is_native(self.width(source)) {
                self.add(convert(), &[source], &[]);
            } else if self.features.byte_and_field && (width, self.width(source)) == (32, 32) {
                self.add(format!("bfe.{letter}32"), &[source], &[offset, from]);
            }
        }
    }

    fn extract(&mut self, width: u32, source: Class, offset: u32) {
        let whole = self.width(source);
        if !is_native(whole) {
            return;
        }
        if offset == 0 {
            self.add(format!("cvt.u{width}.u{whole}"), &[source], &[]);
        } else if offset.is_multiple_of(width) {
            self.add_packing(whole, whole / width, Some(offset / width), &[source]);
        } else if self.features.funnel_shift && width == 32 {
            for (op, node) in self.equalities.definitions(source) {
                if op == Op::Concat && self.width(node.operands()[0]) == 32 {
                    self.add("shf.r.clamp.b32".into(), node.operands(), &[offset]);
                }
            }
        }
    }

    fn concat(&mut self, width: u32, halves: &[Class]) {
        if self.width(halves[0]) != width / 2 || !is_native(width / 2) {
            return;
        }
        self.add_packing(width, 2, None, halves);
        if self.features.byte_and_field && width == 32 {
            let [low, high] = [halves[0], halves[1]].map(|half| {
                self.fields(half)
                    .find(|&(source, offset)| self.width(source) == 32 && offset.is_multiple_of(8))
            });
            if let (Some((low, low_offset)), Some((high, high_offset))) = (low, high) {
                let two_bytes_from = |first: u32| first | (first + 1) << 4;
                let selector = two_bytes_from(low_offset / 8) | two_bytes_from(4 + high_offset / 8) << 8;
                self.add("prmt.b32".into(), &[low, high], &[selector]);
            }
        }
    }

    /// The values that a class is a field of, with its offset in each.
    fn fields(&self, class: Class) -> impl Iterator<Item = (Class, u32)> + use<'a> {
        let equalities = self.equalities;
        let extracts = equalities.definitions(class).filter(|(op, _)| *op == Op::Extract);
        extracts.map(|(_, node)| (node.operands()[0], equalities.facts(node.operands()[1]).ones() as u32))
    }

    fn width(&self, class: Class) -> u32 {
        self.equalities.facts(class).width()
    }

    fn constant(&self, class: Class) -> u32 {
        self.equalities.facts(class).ones() as u32
    }

    fn constant_last(&self, op: Op, operands: &[Class]) -> SmallVec<[Class; 2]> {
        let mut operands = SmallVec::from(operands);
        if op.is_commutative() && self.equalities.facts(operands[0]).as_constant().is_some() {
            operands.swap(0, 1);
        }
        operands
    }

    /// Adds a tile if PTX has such an instruction. The decoder is the one authority on that.
    fn add(&mut self, mnemonic: String, operands: &[Class], literals: &[u32]) {
        if let Some(model) = Model::of(&mnemonic) {
            self.push(Selected { mnemonic, model, literals: literals.into(), lane: 0 }, operands);
        }
    }

    fn add_packing(&mut self, width: u32, lanes: u32, unpacked_lane: Option<u32>, operands: &[Class]) {
        let whole = Type::new(Kind::Bits, width);
        let (mnemonic, model) =
            (format!("mov.{whole}"), Model::packing(whole, lanes, unpacked_lane.is_none()));
        self.push(
            Selected { mnemonic, model, literals: SmallVec::new(), lane: unpacked_lane.unwrap_or(0) },
            operands,
        );
    }

    fn push(&mut self, instruction: Selected, operands: &[Class]) {
        self.tiles.push(Tile {
            cost: machine_instructions(&instruction.model),
            instruction,
            operands: operands.into(),
        });
    }
}
