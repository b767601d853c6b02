//! What a modelled instruction does, and the operands that it takes.

use smallvec::SmallVec;

use crate::nodes::{Access, Load, Op};
use ptx_opt_syntax::{Kind, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Move,
    Pack,
    Unpack,
    /// One node over the sources.
    Node(Op),
    /// One node as wide as its source, whose result is then cut to 32 bits.
    Count(Op),
    /// `op` on each of `lanes` lanes; with `relu`, a negative lane becomes 0.
    Lanewise {
        op: Op,
        lanes: u32,
        relu: bool,
    },
    /// `cnot`
    IsZero,
    Sum {
        subtract: bool,
        saturate: bool,
        carry: Carry,
    },
    Product(Product),
    /// `sad`
    Distance {
        signed: bool,
    },
    /// `setp`, and `set`, which writes `when_true` or 0.
    Compare {
        comparison: Comparison,
        combine: Option<Op>,
        when_true: Option<u32>,
    },
    /// `slct`
    SelectBySign,
    /// `lop3` with a predicate result.
    LookupAndTest(Op),
    Convert {
        to: Type,
        from: Type,
        saturate: bool,
    },
    /// `cvt.f32.bf16`, which only moves the bits to the high half.
    WidenBrainFloat,
    /// `cvt.pack`
    ConvertAndPack {
        to: Type,
    },
    FloatToInteger {
        signed: bool,
    },
    Load(Load, u32),
    Store(Access, u32),
}

/// Whether an instruction reads and writes the hidden carry flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Carry {
    pub reads: bool,
    pub writes: bool,
}

/// `mul`, `mad`, `madc`, `mul24` and `mad24`. The addend, if any, is the third source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    pub part: Part,
    pub signed: bool,
    /// The bits of each factor that count.
    pub factor_width: u32,
    pub saturate: bool,
    pub carry: Carry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Low,
    High,
    Wide,
}

/// Every integer comparison is `Eq`, `Ult` or `Slt`, perhaps with its operands swapped and its result negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub op: Op,
    pub swapped: bool,
    pub negated: bool,
}

impl Operation {
    /// Its use of the carry, and whether that means a borrow.
    pub fn carry(self) -> (Carry, bool) {
        match self {
            Self::Sum { carry, subtract, .. } => (carry, subtract),
            Self::Product(product) => (product.carry, false),
            _ => (Carry::default(), false),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Source,
    Destination,
    /// `d` or `d|p`
    DestinationAndPredicate,
    Address,
}

/// The constants that an operand may be changed into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediates {
    None,
    /// `ptxas` rejects a greater position or length.
    UpTo255,
    Any,
}

/// One operand of a modelled instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub direction: Direction,
    pub ty: Type,
    /// More than one for a `{vector}`.
    pub lanes: u32,
    /// Whether the register may be wider than the type.
    pub may_be_wider: bool,
    pub immediates: Immediates,
}

impl Slot {
    pub const ADDRESS: Self =
        Self { direction: Direction::Address, ..Self::destination(Type::new(Kind::Unsigned, 64)) };

    pub const fn destination(ty: Type) -> Self {
        Self {
            direction: Direction::Destination,
            ty,
            lanes: 1,
            may_be_wider: false,
            immediates: Immediates::None,
        }
    }

    pub fn source(ty: Type) -> Self {
        let takes_integers = (ty.is_integer() || ty.kind == Kind::Bits) && ty.width <= 64;
        let immediates = if takes_integers { Immediates::Any } else { Immediates::None };
        Self { direction: Direction::Source, immediates, ..Self::destination(ty) }
    }

    /// Whether a register of this type has a width that can stand here.
    pub fn fits(self, register: Type) -> bool {
        register.width == self.ty.width || self.may_be_wider && register.width > self.ty.width
    }

    pub fn with_immediates(self, immediates: Immediates) -> Self {
        Self { immediates, ..self }
    }

    pub fn with_predicate(self) -> Self {
        Self { direction: Direction::DestinationAndPredicate, ..self }
    }

    pub fn vector(self, lanes: u32) -> Self {
        Self { lanes, immediates: if lanes == 1 { self.immediates } else { Immediates::None }, ..self }
    }

    pub fn or_wider(self) -> Self {
        Self { may_be_wider: true, immediates: Immediates::None, ..self }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    pub operation: Operation,
    pub slots: SmallVec<[Slot; 5]>,
}

impl Model {
    pub fn new(operation: Operation, slots: impl IntoIterator<Item = Slot>) -> Self {
        Self { operation, slots: slots.into_iter().collect() }
    }

    /// A destination and `sources` sources, all of one type.
    pub fn uniform(operation: Operation, ty: Type, sources: usize) -> Self {
        Self::new(operation, std::iter::repeat_n(Slot::source(ty), sources)).after(Slot::destination(ty))
    }

    /// `mov` between one register of type `whole` and a vector of its parts.
    pub fn packing(whole: Type, lanes: u32, packs: bool) -> Self {
        let part = Type::new(Kind::Bits, whole.width / lanes);
        if packs {
            Self::new(Operation::Pack, [Slot::destination(whole), Slot::source(part).vector(lanes)])
        } else {
            let source = Slot::source(whole).with_immediates(Immediates::None);
            Self::new(Operation::Unpack, [Slot::destination(part).vector(lanes), source])
        }
    }

    pub fn then(mut self, slots: impl IntoIterator<Item = Slot>) -> Self {
        self.slots.extend(slots);
        self
    }

    pub fn after(mut self, first: Slot) -> Self {
        self.slots.insert(0, first);
        self
    }
}
