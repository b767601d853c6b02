//! Roughly how much machine code `ptxas` makes of a PTX instruction, in quarters of an instruction.
//!
//! Machine registers have 32 bits, so a wider operation costs about one instruction a word, and moving whole
//! words around costs nothing. Many machine instructions do two things at once, such as `a * b + c`, so an
//! instruction also costs less if its reader can take it in.

use ptx_opt_dag::{Def, NodeKind, Site, Value};

use crate::decode::{Base, Meaning, Operation, Part as Half, Product};
use crate::lift::Lifted;
use crate::nodes::{NvOp, Op};
use ptx_opt_syntax::Space;

pub(super) const WORD: u32 = 32;
pub(super) const ONE: u32 = 4;

/// An instruction, as far as its cost depends on it.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub operation: Operation,
    pub result_width: u32,
    pub source_width: u32,
    /// The most results or sources.
    pub lanes: u32,
    /// The first two sources.
    pub sources: [Sight; 2],
}

/// What `ptxas` can see of a source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    Constant(u128),
    /// It has just been extended with zeros.
    OneWord,
    Other,
}

/// Work that another machine instruction can do along with its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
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
            Operation::Convert { to, from, saturate } => {
                let low_word = if from.width == WORD && to.width > WORD { 0 } else { ONE };
                let high_word = if from.is_signed() { ONE } else { 1 };
                low_word + ONE * u32::from(saturate) + if to.width > WORD { high_word } else { 0 }
            }
            Operation::Node(Op::UDiv | Op::URem) => ONE * [18, 60][words as usize - 1],
            Operation::Node(Op::SDiv | Op::SRem) => ONE * [25, 70][words as usize - 1],
            Operation::Product(product) => self.product(product),
            // `ptxas` often folds a short constant into an address or a product, as long as it sees a plain sum.
            Operation::Sum { .. } if words == 2 => match self.sources[1] {
                Sight::Constant(bits) if i32::try_from(bits as i64).is_ok() => ONE + 1,
                Sight::Constant(_) => 2 * ONE + 1,
                _ => 2 * ONE,
            },
            Operation::Lanewise { lanes: 1, .. } if words == 2 => 4 * ONE,
            Operation::Compare { when_true, .. } => {
                ONE * (words + u32::from(when_true.is_some())) + if self.source_width < WORD { 2 } else { 0 }
            }
            Operation::Node(Op::And | Op::Or | Op::Xor) if words == 2 => {
                let is_idle = |word: u128| matches!(word as u32, 0 | u32::MAX);
                ONE * match self.sources {
                    [Sight::Constant(bits), _] | [_, Sight::Constant(bits)] => {
                        2 - u32::from(is_idle(bits)) - u32::from(is_idle(bits >> WORD))
                    }
                    sources => 2 - u32::from(sources.contains(&Sight::OneWord)),
                }
            }
            Operation::Node(Op::Shl | Op::LShr | Op::AShr) if words == 2 => match self.sources[1] {
                Sight::Constant(32) if self.operation != Operation::Node(Op::AShr) => 0,
                Sight::Constant(32..) => ONE,
                _ => 2 * ONE,
            },
            Operation::Node(Op::Target(NvOp::IntegerToFloat { .. })) => {
                ONE + u32::from(self.source_width > WORD) * 2
            }
            Operation::Load(..) | Operation::Store(..) => ONE,
            _ => ONE * words,
        }
    }

    fn product(self, product: Product) -> u32 {
        let is_one_word = |sight: &&Sight| matches!(sight, Sight::OneWord | Sight::Constant(..=0xffff_ffff));
        match (product.part, product.factor_width) {
            (Half::Low, 64) => [14, 10, 6][self.sources.iter().filter(is_one_word).count()],
            (Half::High, 64) => 8 * ONE,
            _ => ONE,
        }
    }

    pub fn part(self) -> Option<Part> {
        Some(match self.operation {
            Operation::Sum { saturate: false, .. } => Part::Sum(self.result_width),
            Operation::Product(product) if self.lanes == 2 => match (product.part, self.result_width) {
                (Half::Wide, 64) => Part::WideProduct,
                (Half::Low, ..=32) => Part::Scaling(self.result_width),
                _ => return None,
            },
            Operation::Node(Op::Shl) if matches!(self.sources[1], Sight::Constant(..32)) => {
                Part::Scaling(self.result_width)
            }
            Operation::Node(Op::And | Op::Or | Op::Xor | Op::Not)
                if (16..=WORD).contains(&self.result_width) =>
            {
                Part::Logic
            }
            Operation::Compare { comparison, combine: None, when_true: None }
                if comparison.op == Op::Eq && self.sources[1] == Sight::Constant(0) =>
            {
                Part::Test
            }
            _ => return None,
        })
    }
}

impl Part {
    /// What it still costs as an operand of `reader`, if that can take it in.
    pub fn cost_inside(self, reader: Self) -> Option<u32> {
        Some(match (self, reader) {
            (Self::Scaling(64), Self::Sum(64)) => 2,
            (Self::Scaling(_), Self::Sum(_)) => 1,
            (Self::WideProduct, Self::Sum(64)) => 1,
            (Self::Logic, Self::Test) => 0,
            _ => return None,
        })
    }
}

/// The costs of one function's own instructions.
pub(super) struct Costs<'a>(&'a Lifted<'a>);

impl<'a> Costs<'a> {
    /// Beyond this many readers, `ptxas` computes a value once.
    const MAX_FOLDING_READERS: usize = 4;

    pub fn new(lifted: &'a Lifted<'a>) -> Self {
        Self(lifted)
    }

    pub fn of_site(&self, site: Site) -> u32 {
        let Some(shape) = self.shape(site) else { return 0 };
        let def = self.0.function.defs_of(site).next();
        def.and_then(|def| self.folded_into_readers(shape.part(), def)).unwrap_or(shape.cost())
    }

    /// What a part that writes a def costs, if every reader of that can take it in.
    pub fn folded_into_readers(&self, part: Option<Part>, def: Def) -> Option<u32> {
        let (part, readers) = (part?, self.0.function.readers(def));
        if readers.len() > Self::MAX_FOLDING_READERS {
            return None;
        }
        let costs = readers.iter().map(|&(reader, _)| part.cost_inside(self.shape(reader)?.part()?));
        costs.reduce(|a, b| Some(a?.max(b?)))?
    }

    /// Whether it clears a high word that `ptxas` would otherwise multiply.
    pub fn clears_costly_word(&self, site: Site) -> bool {
        let Lifted { function, decoded, .. } = self.0;
        let multiplies = |&(reader, _): &(Site, _)| {
            let meaning = decoded.sites[reader].meaning;
            matches!(meaning, Meaning::Modelled(Operation::Product(Product { factor_width: 64, .. })))
        };
        let dag = &function.dag;
        function.defs_of(site).any(|def| {
            let Some((Op::ZExt, &[word])) = dag.as_pure(function.def(def).value) else { return false };
            let Some((Op::Extract, &[pair, _])) = dag.as_pure(word) else { return false };
            (dag.width(word), dag.width(pair)) == (WORD, 2 * WORD)
                && function.readers(def).iter().any(multiplies)
        })
    }

    /// Whether it masks a half that is then compared. The machine compares whole words, so without the mask `ptxas`
    /// would have to clear the high half, unless a load has.
    pub fn clears_high_half(&self, site: Site) -> bool {
        let Lifted { function, decoded, .. } = self.0;
        let is_mask = self.shape(site).is_some_and(|shape| {
            (shape.operation, shape.result_width) == (Operation::Node(Op::And), WORD / 2)
                && matches!(shape.sources[1], Sight::Constant(_))
        });
        let compares = |&(reader, _): &(Site, _)| {
            matches!(decoded.sites[reader].meaning, Meaning::Modelled(Operation::Compare { .. }))
        };
        let is_computed = |read| {
            let value = function.def(function.def_read(read)).value;
            let source = match function.dag.as_pure(value) {
                Some((Op::Extract, &[word, _])) => word,
                _ => value,
            };
            matches!(
                function.dag.kind(function.dag.node(source)),
                NodeKind::Parameter(_) | NodeKind::Pure(Op::And | Op::Or | Op::Xor | Op::Select)
            )
        };
        is_mask
            && function.reads_of(site).any(is_computed)
            && function.defs_of(site).any(|def| function.readers(def).iter().any(compares))
    }

    fn shape(&self, site: Site) -> Option<Shape> {
        let Lifted { function, decoded, .. } = self.0;
        let Meaning::Modelled(operation) = decoded.sites[site].meaning else { return None };
        let (arguments, outputs) = (decoded.arguments(site), decoded.outputs(site));
        let sight =
            |position: usize| match arguments.get(position).map(|argument| (argument.base, argument.width)) {
                Some((Base::Constant(bits), width)) => {
                    Sight::Constant(u128::from(bits) & ptx_opt_known_bits::word::mask(width))
                }
                Some((Base::Read(read), _)) => {
                    self.sight(function.def(function.def_read(function.read_at(site, read))).value)
                }
                _ => Sight::Other,
            };
        Some(Shape {
            operation,
            result_width: outputs.first().map_or(0, |output| output.ty.width),
            source_width: arguments[0].width,
            lanes: arguments.len().max(outputs.len()) as u32,
            sources: [sight(0), sight(1)],
        })
    }

    fn sight(&self, value: Value) -> Sight {
        let dag = &self.0.function.dag;
        match dag.kind(dag.node(value)) {
            NodeKind::Constant(bits) => Sight::Constant(*bits),
            NodeKind::Pure(Op::ZExt) => Sight::OneWord,
            _ => Sight::Other,
        }
    }
}
