//! The PTX instructions that can compute a node.

use std::rc::Rc;

use ptx_opt_dag::{Class, ENode, Equalities, Tile, TileOperand};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::mask;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::is_native;
use crate::cost::{Foldable, Shape, SourceShape};
use crate::features::Features;
use crate::nodes::{NvOp, Op, PermuteMode, Rounding};
use crate::opcode::Opcode;
use crate::opcode::Spelling::{self, Conversion, Packing, Typed};
use ptx_opt_syntax::{Kind, Type};

/// A new instruction, without its registers.
#[derive(Clone, Debug)]
pub(crate) struct Selected {
    pub opcode: Rc<Opcode>,
    /// Constants that follow the tile's operands.
    pub literals: [Option<u64>; 2],
    /// Which result of an unpacking `mov` is the wanted one.
    pub lane: u32,
    /// The operation of the node that it computes.
    pub op: Op,
    pub(super) foldable: Option<Foldable>,
}

pub(super) struct Tiler<'a> {
    pub equalities: &'a Equalities<NvOp>,
    pub features: Features,
    /// The 16-bit values that a load has already extended with zeros.
    pub loaded_halves: FxHashSet<Class>,
}

type PtxTileOperand = TileOperand<Selected>;

/// The tiles of one node.
struct NodeTiler<'a> {
    equalities: &'a Equalities<NvOp>,
    features: Features,
    loaded_halves: &'a FxHashSet<Class>,
    op: Op,
    width: u32,
    tiles: &'a mut Vec<Tile<Selected>>,
}

/// Whether a 64-bit value is one word extended with its sign, or else with zeros, if it is either.
fn word_signedness(facts: Facts) -> Option<bool> {
    match facts.width() {
        64 if facts.unsigned_max() <= u32::MAX.into() => Some(false),
        64 if facts.sign_bits() > 32 => Some(true),
        _ => None,
    }
}

fn resizing(signed: bool, to: u32, from: u32) -> Spelling {
    Conversion("cvt", Type::integer(signed, to), Type::integer(signed, from))
}

impl Tiler<'_> {
    pub fn node(&self, op: Op, width: u32, operands: &[Class], tiles: &mut Vec<Tile<Selected>>) {
        let Self { equalities, features, loaded_halves } = self;
        NodeTiler { equalities, features: *features, loaded_halves, op, width, tiles }.tile(operands);
    }

    pub fn has_shortcut(&self, op: Op, node: &ENode<NvOp>) -> bool {
        matches!(op, Op::Mul | Op::Target(NvOp::IntegerToFloat { .. }))
            && node
                .operands()
                .iter()
                .any(|&operand| word_signedness(self.equalities.facts(operand)).is_some())
    }
}

impl<'a> NodeTiler<'a> {
    fn tile(&mut self, operands: &[Class]) {
        let op = self.op;
        let width = self.width;
        let (name, kind) = match op {
            Op::And | Op::Or | Op::Xor | Op::Not => return self.logic(operands),
            Op::Eq | Op::Ult | Op::Slt => return self.comparison(op, false, operands),
            _ if !is_native(width) => return,
            Op::ZExt | Op::SExt => return self.extension(operands[0]),
            Op::Extract => return self.extract(operands[0], self.facts(operands[1]).ones() as u32),
            Op::Concat => return self.concat(operands),
            Op::Mul => return self.product(operands),
            Op::Select => {
                return self.add(
                    Typed("selp", Type::untyped(width)),
                    &[operands[1], operands[2], operands[0]],
                    &[],
                );
            }
            Op::Target(NvOp::IntegerToFloat { signed, brain: false, saturate: false, rounding }) => {
                return self.integer_to_float(signed, rounding, operands[0]);
            }
            Op::Target(NvOp::Permute(PermuteMode::Nibbles)) if self.features.byte_and_field => {
                ("prmt", Kind::Bits)
            }
            Op::Target(NvOp::Lookup) if self.features.three_input_logic => {
                let Some(table) = self.facts(operands[3]).as_constant() else { return };
                return self.add(Typed("lop3", Type::untyped(width)), &operands[..3], &[table as u64]);
            }
            Op::Target(NvOp::DotProduct { lanes: 4, first: 0, signed }) if self.features.dot_product => {
                let [a, b] = signed.map(|signed| Type::integer(signed, 32));
                return self.add(Conversion("dp4a", a, b), operands, &[]);
            }
            Op::Add => {
                self.scaled_sum(operands);
                ("add", Kind::Signed)
            }
            Op::Sub => ("sub", Kind::Signed),
            Op::Neg => ("neg", Kind::Signed),
            Op::Shl => ("shl", Kind::Bits),
            Op::LShr => ("shr", Kind::Unsigned),
            Op::AShr => ("shr", Kind::Signed),
            Op::UDiv => ("div", Kind::Unsigned),
            Op::SDiv => ("div", Kind::Signed),
            Op::URem => ("rem", Kind::Unsigned),
            Op::SRem => ("rem", Kind::Signed),
            Op::UMin => {
                self.minimum_of_sum(operands);
                ("min", Kind::Unsigned)
            }
            Op::SMin => ("min", Kind::Signed),
            Op::UMax => ("max", Kind::Unsigned),
            Op::SMax => ("max", Kind::Signed),
            _ => return,
        };
        self.add(Typed(name, Type::new(kind, width)), &self.constant_last(op, operands), &[]);
    }

    fn logic(&mut self, operands: &[Class]) {
        let name = match self.op {
            Op::And => "and",
            Op::Or => "or",
            Op::Xor => "xor",
            _ => "not",
        };
        let ty = Type::untyped(self.width);
        self.add(Typed(name, ty), &self.constant_last(self.op, operands), &[]);
        if self.op == Op::Not {
            for (inner, node) in self.equalities.enodes(operands[0]) {
                self.comparison(inner, true, node.operands());
            }
        }
    }

    fn comparison(&mut self, op: Op, negated: bool, operands: &[Class]) {
        let is_mirrored = self.facts(operands[0]).as_constant().is_some();
        let (names, signed) = match op {
            Op::Eq => (["setp.eq", "setp.ne"], true),
            Op::Ult | Op::Slt => {
                (if is_mirrored { ["setp.gt", "setp.le"] } else { ["setp.lt", "setp.ge"] }, op == Op::Slt)
            }
            _ => return,
        };
        let name = names[usize::from(negated)];
        let width = self.facts(operands[0]).width();
        let operands = if is_mirrored { [operands[1], operands[0]] } else { [operands[0], operands[1]] };
        self.add(Typed(name, Type::integer(signed, width)), &operands, &[]);
        // One machine instruction masks a word and tests it for zero.
        if (op, width, self.facts(operands[1]).as_constant()) == (Op::Eq, 32, Some(0)) {
            for (_, node) in self.equalities.enodes(operands[0]).filter(|(op, _)| *op == Op::And) {
                let masked = self.folded("and.b32", &self.constant_last(Op::And, node.operands()));
                self.push(
                    Typed(name, Type::integer(signed, width)),
                    [masked, PtxTileOperand::Class(operands[1])],
                    &[],
                );
            }
        }
    }

    /// One machine instruction multiplies a word by a constant and adds.
    fn scaled_sum(&mut self, operands: &[Class]) {
        if self.width != 32 {
            return;
        }
        for (product, other) in [(operands[0], operands[1]), (operands[1], operands[0])] {
            for (_, node) in self.equalities.enodes(product).filter(|(op, _)| *op == Op::Mul) {
                let factors = self.constant_last(Op::Mul, node.operands());
                if self.facts(factors[1]).as_constant().is_some() {
                    let sources = [self.folded("mul.lo.s32", &factors), PtxTileOperand::Class(other)];
                    self.push(Typed("add", Type::integer(true, 32)), sources, &[]);
                }
            }
        }
    }

    /// One machine instruction adds and takes the minimum.
    fn minimum_of_sum(&mut self, operands: &[Class]) {
        if !self.features.add_and_minimum || self.width != 32 {
            return;
        }
        for (sum, other) in [(operands[0], operands[1]), (operands[1], operands[0])] {
            for (op, node) in self.equalities.enodes(sum) {
                let name = match op {
                    Op::Add => "add.s32",
                    Op::Sub => "sub.s32",
                    _ => continue,
                };
                let terms = self.constant_last(op, node.operands());
                let sources = [self.folded(name, &terms), PtxTileOperand::Class(other)];
                self.push(Typed("min", Type::integer(false, 32)), sources, &[]);
            }
        }
    }

    fn product(&mut self, operands: &[Class]) {
        let width = self.width;
        let factors = self.constant_last(Op::Mul, operands);
        self.add(Typed("mul.lo", Type::integer(true, width)), &factors, &[]);
        self.products_of_halves("mul.wide", &factors);
        // `ptxas` skips the high word of a factor only if it sees the extension.
        for (narrow, other) in [(factors[0], factors[1]), (factors[1], factors[0])] {
            let facts = self.facts(narrow);
            if word_signedness(facts) == Some(false) && facts.as_constant().is_none() {
                let extended = self.nested(resizing(false, 64, 32), self.low_word(narrow));
                self.push(
                    Typed("mul.lo", Type::integer(true, width)),
                    [extended, PtxTileOperand::Class(other)],
                    &[],
                );
            }
        }
    }

    /// `mul.wide` or `mul.hi`, if both factors are extended in the same way from half their width.
    fn products_of_halves(&mut self, name: &'static str, factors: &[Class]) {
        let half = self.facts(factors[0]).width() / 2;
        for (extension, signed) in [(Op::ZExt, false), (Op::SExt, true)] {
            let [first, second] = [factors[0], factors[1]].map(|factor| {
                let mut extended = self.equalities.enodes(factor).filter(|(op, _)| *op == extension);
                extended.find_map(|(_, node)| {
                    Some(node.operands()[0]).filter(|&it| self.facts(it).width() == half)
                })
            });
            let Some(first) = first else { continue };
            let facts = self.facts(factors[1]);
            let fits = if signed { facts.sign_bits() > half } else { facts.unsigned_max() >> half == 0 };
            let mnemonic = Typed(name, Type::integer(signed, half));
            match (second, facts.as_constant()) {
                (_, Some(bits)) if fits => self.add(mnemonic, &[first], &[(bits & mask(half)) as u64]),
                (Some(second), _) => self.add(mnemonic, &[first, second], &[]),
                _ => {}
            }
        }
    }

    /// The conversion depends on the number alone, so any type that holds it will do.
    fn integer_to_float(&mut self, signed: bool, rounding: Rounding, number: Class) {
        let facts = self.facts(number);
        let signedness = if facts.width() == 32 { Some(signed) } else { word_signedness(facts) };
        let Some(word_is_signed) = signedness.filter(|&word| signed || !word) else {
            return;
        };
        let rounding = match rounding {
            Rounding::Nearest => "cvt.rn",
            Rounding::TowardsZero => "cvt.rz",
            Rounding::Down => "cvt.rm",
            Rounding::Up => "cvt.rp",
        };
        let mnemonic =
            Conversion(rounding, Type::new(Kind::Float, self.width), Type::integer(word_is_signed, 32));
        self.push(
            mnemonic,
            [if facts.width() == 32 { PtxTileOperand::Class(number) } else { self.low_word(number) }],
            &[],
        );
    }

    fn low_word(&self, wide: Class) -> PtxTileOperand {
        let extensions = self.equalities.enodes(wide).filter(|(op, _)| matches!(op, Op::ZExt | Op::SExt));
        match extensions.map(|(_, node)| node.operands()[0]).find(|&word| self.facts(word).width() == 32) {
            Some(word) => PtxTileOperand::Class(word),
            None => self.nested(resizing(false, 32, 64), PtxTileOperand::Class(wide)),
        }
    }

    fn extension(&mut self, narrow: Class) {
        let width = self.width;
        let signed = self.op == Op::SExt;
        let from = self.facts(narrow).width();
        let convert = resizing(signed, width, from);
        self.add(convert, &[narrow], &[]);
        for (source, offset) in self.fields(narrow) {
            let whole = self.facts(source).width();
            if offset == 0 && is_native(whole) {
                self.add(convert, &[source], &[]);
            } else if self.features.byte_and_field && (width, whole) == (32, 32) {
                self.add(Typed("bfe", Type::integer(signed, 32)), &[source], &[offset.into(), from.into()]);
            }
        }
    }

    fn extract(&mut self, source: Class, offset: u32) {
        let width = self.width;
        let whole = self.facts(source).width();
        for (op, node) in self.equalities.enodes(source) {
            match op {
                _ if offset == 0 || whole != 2 * width => break,
                Op::Mul if offset == width => {
                    self.products_of_halves("mul.hi", &self.constant_last(op, node.operands()))
                }
                Op::Concat
                    if self.features.funnel_shift
                        && offset < 32
                        && self.facts(node.operands()[0]).width() == 32
                        && width == 32 =>
                {
                    self.add(Typed("shf.r.clamp", Type::untyped(32)), node.operands(), &[offset.into()]);
                }
                _ => {}
            }
        }
        if is_native(whole) && offset == 0 {
            self.add(resizing(false, width, whole), &[source], &[]);
        } else if is_native(whole) && offset.is_multiple_of(width) {
            self.add_packing(whole, whole / width, Some(offset / width), &[source]);
        }
    }

    fn concat(&mut self, halves: &[Class]) {
        let width = self.width;
        if self.facts(halves[0]).width() != width / 2 || !is_native(width / 2) {
            return;
        }
        self.add_packing(width, 2, None, halves);
        if self.features.byte_and_field && width == 32 {
            let [low, high] = [halves[0], halves[1]].map(|half| {
                self.fields(half)
                    .find(|&(source, offset)| self.facts(source).width() == 32 && offset.is_multiple_of(8))
            });
            if let (Some((low, low_offset)), Some((high, high_offset))) = (low, high) {
                let two_bytes_from = |first: u32| first | (first + 1) << 4;
                let selector = two_bytes_from(low_offset / 8) | two_bytes_from(4 + high_offset / 8) << 8;
                self.add(Typed("prmt", Type::untyped(32)), &[low, high], &[selector.into()]);
            }
        }
    }

    /// The values that a class is a field of, with its offset in each.
    fn fields(&self, class: Class) -> impl Iterator<Item = (Class, u32)> + use<'a> {
        let equalities = self.equalities;
        let extracts = equalities.enodes(class).filter(|(op, _)| *op == Op::Extract);
        extracts.map(|(_, node)| (node.operands()[0], equalities.facts(node.operands()[1]).ones() as u32))
    }

    fn facts(&self, class: Class) -> Facts {
        self.equalities.facts(class)
    }

    fn constant_last(&self, op: Op, operands: &[Class]) -> SmallVec<[Class; 3]> {
        let mut operands = SmallVec::from(operands);
        if op.is_commutative() && self.facts(operands[0]).as_constant().is_some() {
            operands.swap(0, 1);
        }
        operands
    }

    fn add(&mut self, mnemonic: Spelling, operands: &[Class], literals: &[u64]) {
        self.push(mnemonic, operands.iter().copied().map(PtxTileOperand::Class), literals);
    }

    /// Adds a tile if PTX has such an instruction.
    fn push(
        &mut self,
        mnemonic: Spelling,
        operands: impl IntoIterator<Item = PtxTileOperand>,
        literals: &[u64],
    ) {
        if let Some(opcode) = mnemonic.opcode() {
            self.tiles.push(self.build(opcode, operands, literals));
        }
    }

    fn nested(&self, conversion: Spelling, operand: PtxTileOperand) -> PtxTileOperand {
        let opcode = conversion.opcode().expect("PTX has this conversion");
        PtxTileOperand::Tile(Box::new(self.build(opcode, [operand], &[])))
    }

    /// An instruction whose work its user does along the way.
    fn folded(&self, mnemonic: &str, operands: &[Class]) -> PtxTileOperand {
        let operands = operands.iter().copied().map(PtxTileOperand::Class);
        PtxTileOperand::Tile(Box::new(Tile { cost: 1, ..self.build(Opcode::named(mnemonic), operands, &[]) }))
    }

    fn add_packing(&mut self, width: u32, lanes: u32, unpacked_lane: Option<u32>, operands: &[Class]) {
        self.add(
            Packing { whole: Type::untyped(width), lanes, packs: unpacked_lane.is_none() },
            operands,
            &[],
        );
        self.tiles.last_mut().expect("it was just added").instruction.lane = unpacked_lane.unwrap_or(0);
    }

    fn build(
        &self,
        opcode: Rc<Opcode>,
        operands: impl IntoIterator<Item = PtxTileOperand>,
        literals: &[u64],
    ) -> Tile<Selected> {
        let operands: SmallVec<_> = operands.into_iter().collect();
        let source_shape = |position: usize| match operands.get(position) {
            Some(&PtxTileOperand::Class(class)) if self.loaded_halves.contains(&class) => SourceShape::Loaded,
            Some(&PtxTileOperand::Class(class)) => {
                self.facts(class).as_constant().map_or(SourceShape::Other, SourceShape::Constant)
            }
            Some(PtxTileOperand::Tile(_)) => SourceShape::OneWord,
            None => literals.first().map_or(SourceShape::Other, |&bits| SourceShape::Constant(bits.into())),
        };
        let result = opcode.slots[0];
        let source = opcode.slots[1];
        let shape = Shape {
            operation: opcode.operation().expect("only modelled instructions are selected"),
            result_width: result.ty.width,
            source_width: source.ty.width,
            lanes: result.lanes.max((operands.len() + literals.len()) as u32),
            sources: [source_shape(0), source_shape(1)],
        };
        let literals = [0, 1].map(|position| literals.get(position).copied());
        let instruction = Selected { opcode, literals, lane: 0, op: self.op, foldable: shape.foldable() };
        Tile { instruction, width: result.ty.width, operands, cost: shape.cost() }
    }
}
