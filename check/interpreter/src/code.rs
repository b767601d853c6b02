//! The form in which functions run: a flat list of steps over numbered slots.

use std::collections::BTreeMap;

use ptx_opt_syntax::Span;
use smallvec::SmallVec;

use crate::float::{Float, FloatFormat};
use crate::integer::{Integer, Part};
use crate::launch::{Bounds, Special};
use crate::layout::{Area, Placement};
use crate::promise::Promise;
use crate::value::Format;

/// A register, a constant or a temporary, of at most 64 bits.
pub type Slot = u32;
pub type Slots = SmallVec<[Slot; 4]>;

pub const ZERO: Slot = 0;
pub const SINK: Slot = 1;
/// The carry in bit 0, and in bit 1 whether a subtraction set it.
pub const CARRY: Slot = 2;

pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// What callers and launches rely on, as text.
    pub signature: String,
    pub span: Span,
    pub bounds: Bounds,
    pub promises: Vec<Promise>,
    pub parameters: Vec<Parameter>,
    pub results: Vec<Parameter>,
    pub steps: Vec<Step>,
    /// For each slot, the bits that it has.
    pub masks: Vec<u64>,
    pub names: Vec<SlotName>,
    pub roles: Vec<Role>,
    /// For each slot, whether the lanes of a warp can plainly hold different values there.
    pub varies: Vec<bool>,
    pub presets: Vec<(Slot, Preset)>,
    /// The frame's own variables, and apart from them the `.param` variables of the calls that it makes.
    pub frame: Area,
    pub arguments: Area,
    /// The least and the greatest size of its own `.shared` and `.local` variables of each name.
    pub variable_sizes: BTreeMap<String, (u64, u64)>,
}

pub enum SlotName {
    Hidden,
    Register(Box<str>),
    /// The top of a 128-bit register, whose bottom is the slot before.
    UpperHalf(Box<str>),
}

/// What a value is used for, which decides how an input that lands there is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Data,
    /// A float that is compared or becomes an index, or what one is computed from.
    SteeringFloat,
    /// A size, an index or a flag.
    Control,
    Pointer,
}

/// What a slot holds when its function starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Preset {
    Constant(u64),
    Special(Special),
    Address(Placement),
}

pub struct Parameter {
    pub name: String,
    pub carrier: Carrier,
    /// The width, unless it is an array or a vector.
    pub scalar_width: Option<u32>,
    pub pointee_alignment: Option<u64>,
}

/// Where an argument or a result is.
pub enum Carrier {
    Registers(Slots),
    Memory { address: Slot, size: u64 },
}

pub struct Step {
    pub action: Action,
    /// The predicate, and the value that it must have.
    pub guard: Option<(Slot, bool)>,
    pub outputs: Slots,
    pub inputs: Slots,
    /// The statement that it comes from.
    pub span: Span,
    /// False for a step that only prepares an operand of the next.
    pub is_instruction: bool,
}

pub enum Action {
    /// This and the next three always have four inputs, of which the spare ones are zero.
    Integer(Integer),
    /// Inputs: two factors, then an addend. Without a `product`, the first input is the other term.
    Carry {
        format: Format,
        product: Option<Part>,
        subtract: bool,
        reads: bool,
        writes: bool,
    },
    /// `name` tells its NaNs and approximations from those of other instructions.
    Float {
        float: Float,
        name: u64,
    },
    /// Inputs: both sides, then a predicate to combine with.
    Compare(Comparison),
    /// Cuts the bits of the inputs, lowest first, into the outputs.
    Repack {
        input_width: u32,
        output_width: u32,
    },
    Uninterpreted {
        name: u64,
        range: Range,
    },
    ConvertAddress {
        space: Space,
        to_generic: bool,
    },
    /// Inputs: the base of the address, then what is stored.
    Load(Access),
    Store(Access),
    Effect(Box<Effect>),
    Jump(usize),
    JumpTable(Vec<usize>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
}

pub const LESS: u8 = 1;
pub const EQUAL: u8 = 2;
pub const GREATER: u8 = 4;
pub const UNORDERED: u8 = 8;

#[derive(Clone, Copy)]
pub struct Comparison {
    pub format: Format,
    pub float_format: Option<FloatFormat>,
    /// The outcomes for which it holds.
    pub accepts: u8,
    /// The truth table over twice the comparison plus the predicate.
    pub combine: u8,
    pub if_true: u64,
}

/// What an uninterpreted function can return.
#[derive(Clone, Copy)]
pub enum Range {
    /// Any value within this mask.
    Bits(u64),
    /// The same for a float or a pair of them, with the bits of their signs and of infinity.
    Float { allowed: u64, sign: u64, infinity: u64 },
    /// The bits of a float from zero to this one.
    UpTo(u64),
    /// In each half, this value or zero.
    Halves(u64),
    /// An integer or a predicate, which may steer the function.
    Integer(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Const,
    /// Parameters too.
    Local,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub element: Format,
    pub offset: u64,
    pub non_coherent: bool,
    /// For a volatile, relaxed, acquiring or releasing access, its name in the trace.
    pub ordered: Option<u64>,
    pub acquires: bool,
    pub releases: bool,
}

/// An instruction that goes in the trace.
pub struct Effect {
    pub name: u64,
    pub answer: Answer,
    pub meeting: Option<Meeting>,
    /// Whether memory may hold something else afterwards.
    pub synchronizes: bool,
    pub is_unknown: bool,
    /// What its first input, an address, must be a multiple of.
    pub alignment: u64,
    /// The labels that an unknown instruction names.
    pub targets: Vec<usize>,
}

/// How an effect waits for the other lanes of the warp.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meeting {
    Barrier,
    /// It passes its first input among the lanes that its last input names. If it `pairs_up`, as from sm_70
    /// on, they may be at another instruction of the same kind.
    Exchange {
        pairs_up: bool,
    },
}

/// What this thread's own operands imply about an effect's results.
#[derive(Clone, Copy)]
pub enum Answer {
    Any,
    Below(u64),
    ShuffleUp,
    ShuffleDown,
    ShuffleButterfly,
    ShuffleIndex,
    /// The predicate is the input at this position.
    All(usize),
    Some(usize),
    Ballot,
    ActiveMask,
    MatchAny,
    MatchAll,
    /// A reduction, which includes this thread's value.
    Reduce(Integer),
}

pub struct Call {
    /// The callee's position in the program, if it has a body. Otherwise its address is the step's input.
    pub callee: Option<usize>,
    pub returns: bool,
    pub arguments: Vec<Carrier>,
    pub results: Vec<Carrier>,
}
