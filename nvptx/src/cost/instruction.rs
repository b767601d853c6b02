//! Roughly how much machine code `ptxas` makes of a PTX instruction, in quarters of an instruction.
//!
//! Machine registers have 32 bits, so a wider operation costs about one instruction a word, and moving whole
//! words around costs nothing. Many machine instructions do two things at once, such as `a * b + c`, so an
//! instruction also costs less if its user can take it in.

use ptx_opt_dag::{Def, Inst, NodeKind, Ssa, Value};
use ptx_opt_known_bits::word::mask;
use ptx_opt_syntax::Space;

use crate::function::{Function, OperandValue};
use crate::nodes::{Extension, NvOp, Nvptx, Op};
use crate::opcode::{Carry, Operation, Part, Product};

/// The width of a machine register.
pub(crate) const WORD: u32 = 32;
pub(crate) const ONE: u32 = 4;

/// An instruction, as far as its cost depends on it.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub operation: Operation,
    pub result_width: u32,
    pub source_width: u32,
    /// The most results or sources.
    pub lanes: u32,
    /// The first two sources.
    pub sources: [SourceShape; 2],
}

/// What `ptxas` can see of a source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SourceShape {
    Constant(u128),
    /// It has just been extended with zeros.
    OneWord,
    /// It has just been unpacked from the high half of a word.
    HighHalf,
    /// A load has extended it to a word with zeros.
    Loaded,
    /// It has just been masked to one bit.
    OneBit,
    Other,
}

/// Work that another machine instruction can do along with its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Foldable {
    Sum(u32),
    /// A product, or a left shift by a constant.
    Scaling(u32),
    WideProduct,
    Logic,
    /// A comparison with zero, which logic can make along the way.
    Test,
}

impl Shape {
    pub fn cost(self) -> u32 {
        let words = self.result_width.max(self.source_width).div_ceil(WORD);
        match self.operation {
            Operation::Move
            | Operation::Node(Op::Target(NvOp::ConvertAddress { space: Space::Global, .. })) => 0,
            Operation::Pack | Operation::Unpack => ONE * self.lanes.saturating_sub(words),
            Operation::Convert { to, from, saturate: false }
                if to.width <= from.width && to.width >= WORD / 2 =>
            {
                0
            }
            Operation::Convert { to, from, saturate: false }
                if self.sources[0] == SourceShape::Loaded
                    && !from.is_signed()
                    && (from.width, to.width) == (WORD / 2, WORD) =>
            {
                0
            }
            Operation::Convert { to, from, saturate } => {
                let low_word = if from.width == WORD && to.width > WORD { 0 } else { ONE };
                let high_word = if from.is_signed() { ONE } else { 1 };
                low_word + ONE * u32::from(saturate) + if to.width > WORD { high_word } else { 0 }
            }
            Operation::Node(Op::UDiv | Op::URem) => ONE * [18, 60][words as usize - 1],
            Operation::Node(Op::SDiv | Op::SRem) => ONE * [25, 70][words as usize - 1],
            Operation::Product(product) => self.product(product),
            Operation::Sum { subtract: false, carry, .. }
                if self.sources[1] == SourceShape::Constant(0) && carry == Carry::default() =>
            {
                0
            }
            // `ptxas` often folds a short constant into an address or a product, as long as it sees a plain sum.
            Operation::Sum { .. } if words == 2 => match self.sources[1] {
                SourceShape::Constant(bits) if i32::try_from(bits as i64).is_ok() => ONE + 1,
                SourceShape::Constant(_) => 2 * ONE + 1,
                _ => 2 * ONE,
            },
            Operation::Lanewise { lanes: 1, .. } if words == 2 => 4 * ONE,
            Operation::Compare { when_true, .. } => {
                let own = ONE * (words + u32::from(when_true.is_some()))
                    + if self.source_width < WORD { 2 } else { 0 };
                match self.sources {
                    // Against zero it would be part of the mask's instruction.
                    [SourceShape::OneBit, SourceShape::Constant(1..)] => own + ONE,
                    _ => own - u32::from(self.foldable() == Some(Foldable::Test)),
                }
            }
            // It is a shift and an extension, unless one permutation does it.
            Operation::Node(Op::Target(NvOp::FieldExtract { signed })) if words == 1 => match self.sources[1]
            {
                SourceShape::Constant(offset) if offset == 0 || !signed && offset.is_multiple_of(8) => ONE,
                _ => 2 * ONE,
            },
            // It is often part of a comparison.
            Operation::Node(Op::And | Op::Or) if self.result_width == 1 => ONE - 1,
            Operation::Node(Op::And | Op::Or | Op::Xor) if words == 2 => {
                let is_idle = |word: u128| matches!(word as u32, 0 | u32::MAX);
                ONE * match self.sources {
                    [SourceShape::Constant(bits), _] | [_, SourceShape::Constant(bits)] => {
                        2 - u32::from(is_idle(bits)) - u32::from(is_idle(bits >> WORD))
                    }
                    sources => 2 - u32::from(sources.contains(&SourceShape::OneWord)),
                }
            }
            Operation::Node(Op::Select)
                if words == 2
                    && matches!(self.sources, [SourceShape::Constant(a), SourceShape::Constant(b)] if (a ^ b) >> WORD == 0) =>
            {
                ONE
            }
            Operation::Node(Op::Shl | Op::LShr | Op::AShr) if words == 2 => match self.sources[1] {
                SourceShape::Constant(32) if self.operation != Operation::Node(Op::AShr) => 0,
                SourceShape::Constant(32..) => ONE,
                _ => 2 * ONE,
            },
            Operation::Node(Op::LShr)
                if self.result_width < WORD && self.sources[0] != SourceShape::Loaded =>
            {
                2 * ONE
            }
            Operation::Node(Op::Target(NvOp::IntegerToFloat { .. })) => {
                ONE + u32::from(self.source_width != WORD) * 2
            }
            Operation::WidenBrainFloat if self.sources[0] == SourceShape::HighHalf => 2 * ONE,
            Operation::Load(..) | Operation::Store(..) => ONE,
            _ => ONE * words,
        }
    }

    fn product(self, product: Product) -> u32 {
        let is_one_word = |source: &&SourceShape| {
            matches!(source, SourceShape::OneWord | SourceShape::Constant(..=0xffff_ffff))
        };
        match (product.part, product.factor_width) {
            (Part::Low, 64) => [14, 10, 6][self.sources.iter().filter(is_one_word).count()],
            (Part::High, 64) => 8 * ONE,
            _ => ONE,
        }
    }

    pub fn foldable(self) -> Option<Foldable> {
        Some(match self.operation {
            Operation::Sum { saturate: false, .. } => Foldable::Sum(self.result_width),
            Operation::Product(product) if self.lanes == 2 => match (product.part, self.result_width) {
                (Part::Wide, 64) => Foldable::WideProduct,
                (Part::Low, ..=32) => Foldable::Scaling(self.result_width),
                _ => return None,
            },
            Operation::Node(Op::Shl) if matches!(self.sources[1], SourceShape::Constant(..32)) => {
                Foldable::Scaling(self.result_width)
            }
            Operation::Node(Op::And | Op::Or | Op::Xor | Op::Not)
                if (16..=WORD).contains(&self.result_width) =>
            {
                Foldable::Logic
            }
            Operation::Compare { comparison, combine: None, when_true: None }
                if comparison.op == Op::Eq && self.sources[1] == SourceShape::Constant(0) =>
            {
                Foldable::Test
            }
            _ => return None,
        })
    }
}

impl Foldable {
    fn can_be_taken_in(self) -> bool {
        matches!(self, Self::Scaling(_) | Self::WideProduct | Self::Logic)
    }

    /// What it still costs as an operand of `user`, if that can take it in.
    pub fn cost_inside(self, user: Self) -> Option<u32> {
        Some(match (self, user) {
            (Self::Scaling(64), Self::Sum(64)) => 2,
            (Self::Scaling(_), Self::Sum(_)) => 1,
            (Self::WideProduct, Self::Sum(64)) => 1,
            (Self::Logic, Self::Test) => 0,
            _ => return None,
        })
    }
}

/// The costs of one function's own instructions.
#[derive(Clone, Copy)]
pub(crate) struct Costs<'a> {
    pub function: &'a Function<'a>,
    pub ssa: &'a Ssa<Nvptx>,
}

impl Costs<'_> {
    /// Beyond this many users, `ptxas` computes a value once.
    const MAX_FOLDING_USERS: usize = 4;

    pub fn of_inst(self, inst: Inst) -> u32 {
        let Some(shape) = self.shape(inst) else { return 0 };
        let def = self.ssa.defs_of(inst).next();
        def.and_then(|def| self.folded_into_users(shape.foldable(), def)).unwrap_or_else(|| shape.cost())
    }

    /// What the work that writes a def costs, if every user of that can take it in.
    pub fn folded_into_users(self, work: Option<Foldable>, def: Def) -> Option<u32> {
        let work = work.filter(|work| work.can_be_taken_in())?;
        let users = self.ssa.users(def);
        if users.len() > Self::MAX_FOLDING_USERS {
            return None;
        }
        let costs = users.iter().map(|&(user, _)| work.cost_inside(self.shape(user)?.foldable()?));
        costs.reduce(|a, b| Some(a?.max(b?)))?
    }

    /// Whether it clears a high word that `ptxas` would otherwise multiply.
    pub fn clears_costly_word(self, inst: Inst) -> bool {
        let ssa = self.ssa;
        let dag = &self.ssa.dag;
        let multiplies = |&(user, _): &(Inst, _)| {
            matches!(self.operation(user), Some(Operation::Product(Product { factor_width: 64, .. })))
        };
        ssa.defs_of(inst).any(|def| {
            let Some((Op::ZExt, &[word])) = dag.as_pure(ssa.def(def).value) else { return false };
            let Some((Op::Extract, &[pair, _])) = dag.as_pure(word) else { return false };
            (dag.width(word), dag.width(pair)) == (WORD, 2 * WORD) && ssa.users(def).iter().any(multiplies)
        })
    }

    /// Whether it masks a half that is then compared. The machine compares whole words, so without the mask `ptxas`
    /// would have to clear the high half, unless a load has.
    pub fn clears_high_half(self, inst: Inst) -> bool {
        let ssa = self.ssa;
        let dag = &self.ssa.dag;
        let is_mask = |shape: Shape| {
            shape.result_width == WORD / 2 && matches!(shape.sources[1], SourceShape::Constant(_))
        };
        let compares =
            |&(user, _): &(Inst, _)| matches!(self.operation(user), Some(Operation::Compare { .. }));
        let is_computed = |def: Def| {
            let source = match dag.as_pure(ssa.def(def).value) {
                Some((Op::Extract, &[word, _])) => word,
                _ => ssa.def(def).value,
            };
            matches!(
                dag.kind(dag.node(source)),
                NodeKind::Phi(_) | NodeKind::Pure(Op::And | Op::Or | Op::Xor | Op::Select)
            )
        };
        matches!(self.operation(inst), Some(Operation::Node(Op::And)))
            && self.shape(inst).is_some_and(is_mask)
            && ssa.used_defs(inst).any(is_computed)
            && ssa.defs_of(inst).any(|def| ssa.users(def).iter().any(compares))
    }

    pub fn is_subtracted(self, def: Def) -> bool {
        let subtracts = |&(user, _): &(Inst, _)| {
            matches!(self.operation(user), Some(Operation::Sum { subtract: true, .. }))
        };
        self.ssa.users(def).iter().any(subtracts)
    }

    fn operation(self, inst: Inst) -> Option<Operation> {
        self.function.inst(inst).opcode.operation()
    }

    fn shape(self, inst: Inst) -> Option<Shape> {
        let operation = self.operation(inst)?;
        let sources = self.function.sources(inst);
        let results = self.function.results(inst);
        let source_shape =
            |position: usize| match sources.get(position).map(|source| (source.value, source.ty.width)) {
                Some((OperandValue::Immediate(bits), width)) => {
                    SourceShape::Constant(u128::from(bits) & mask(width))
                }
                Some((OperandValue::Register(_), _)) => {
                    self.shape_of_def(self.ssa.def_of(self.function.source_use(inst, position)))
                }
                _ => SourceShape::Other,
            };
        Some(Shape {
            operation,
            result_width: results.first().map_or(0, |result| result.ty.width),
            source_width: sources[0].ty.width,
            lanes: sources.len().max(results.len()) as u32,
            sources: [source_shape(0), source_shape(1)],
        })
    }

    fn shape_of_def(self, def: Def) -> SourceShape {
        let value = self.ssa.def(def).value;
        let dag = &self.ssa.dag;
        let is_one_bit = |&mask: &Value| dag.as_constant(mask).is_some_and(u128::is_power_of_two);
        match dag.kind(dag.node(value)) {
            kind if loads_with_zeros(kind) => SourceShape::Loaded,
            NodeKind::Constant(bits) => SourceShape::Constant(*bits),
            // `ptxas` does not look into a register that a phi shares.
            NodeKind::Pure(Op::ZExt) if self.ssa.phi_users(def).is_empty() => SourceShape::OneWord,
            NodeKind::Pure(Op::Extract) if dag.as_constant(dag.operands(dag.node(value))[1]) == Some(16) => {
                SourceShape::HighHalf
            }
            NodeKind::Pure(Op::And) if dag.operands(dag.node(value)).iter().any(is_one_bit) => {
                SourceShape::OneBit
            }
            _ => SourceShape::Other,
        }
    }
}

/// Whether it loads one element, and so fills the rest of a machine register with zeros.
pub(crate) fn loads_with_zeros(kind: &NodeKind<Nvptx>) -> bool {
    let NodeKind::Effect(effect) = kind else { return false };
    effect.as_load().is_some_and(|(load, lanes)| lanes == 1 && load.extension != Extension::Sign)
}
