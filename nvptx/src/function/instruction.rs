//! A typed instruction, with its operands and results.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use ptx_opt_dag::{Mutability, Register};
use ptx_opt_syntax::{Span, Type};

use super::{Link, Symbol};
use crate::nodes::{Collective, SpecialRegister};
use crate::opcode::{Control, Immediates, Meaning, Opcode, Slot};

#[derive(Clone)]
pub struct InstData {
    pub opcode: Rc<Opcode>,
    pub mutability: Mutability,
    /// For a guarded instruction, the truth value that its first operand must have for it to run.
    pub(crate) guard: Option<bool>,
    /// Its parts of the function's operands and results. The operands are the guard, the sources, and then any other
    /// registers that it reads.
    pub(crate) operands: Range<u32>,
    pub(crate) results: Range<u32>,
    pub(crate) source_count: u8,
    pub(crate) is_removed: bool,
    /// Whether it names a label to go to.
    pub may_jump: bool,
    /// Whether it is the first instruction after a pragma, which may be about it.
    pub follows_pragma: bool,
    /// Whether an operand is a `float` literal that is a power of two.
    pub(crate) has_power_of_two: bool,
    /// Whether it runs only in the launches that are expected.
    pub is_specialized: bool,
    origin: u32,
    /// 0, or the number of the cloned region that it is in. A clone of a scope has registers of its own.
    pub clone_id: u32,
    pub(crate) text: Text,
    pub(crate) link: Link,
}

/// Where an instruction's text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Text {
    /// It is the statement at its origin, with any edits of its operands.
    Original,
    /// It is a clone of that.
    Cloned,
    /// It is printed from its opcode and operands.
    New,
    /// It has none. It stands for entering or leaving the function.
    Implicit,
}

impl InstData {
    /// One with no operands or results yet, which is not in the layout.
    pub(crate) fn new(opcode: Rc<Opcode>, origin: usize, text: Text) -> Self {
        Self {
            mutability: opcode.mutability(),
            opcode,
            guard: None,
            operands: 0..0,
            results: 0..0,
            source_count: 0,
            is_removed: false,
            may_jump: false,
            follows_pragma: false,
            has_power_of_two: false,
            is_specialized: false,
            origin: origin as u32,
            clone_id: 0,
            text,
            link: Link::reserved_value(),
        }
    }

    /// Its provenance: the index of the statement of the input that it is, or that it was made for. It sees the names
    /// that this statement sees.
    pub fn origin(&self) -> usize {
        self.origin as usize
    }

    pub fn meaning(&self) -> Meaning {
        self.opcode.meaning
    }

    pub fn control(&self) -> Control {
        self.opcode.roles.control
    }

    /// Whether the next instruction of the layout can run after it.
    pub fn falls_through(&self) -> bool {
        self.guard.is_some() || matches!(self.control(), Control::Next | Control::Call | Control::Unknown)
    }

    /// Whether it is a barrier or a fence that always runs.
    pub fn is_barrier(&self) -> bool {
        self.opcode.roles.is_barrier && self.guard.is_none()
    }

    /// Whether it stands for entering or leaving the function.
    pub fn is_implicit(&self) -> bool {
        self.text == Text::Implicit
    }

    pub(crate) fn sources(&self) -> Range<usize> {
        let first = self.operands.start as usize + usize::from(self.guard.is_some());
        first..first + usize::from(self.source_count)
    }
}

/// The guard `@p` or `@!p`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    pub register: Register,
    pub runs_if: bool,
}

impl Predicate {
    pub fn when(register: Register) -> Self {
        Self { register, runs_if: true }
    }

    pub fn negated(self) -> Self {
        Self { runs_if: !self.runs_if, ..self }
    }
}

/// Something that an instruction reads.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub value: OperandValue,
    /// A constant that is added to it, as in `[%rd1+8]`.
    pub offset: i64,
    /// What the instruction takes it as. A register may be wider.
    pub ty: Type,
    pub replaceable: Replaceable,
    /// Where the input names its register.
    pub(crate) span: Span,
    pub(crate) edit: OperandEdit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandValue {
    Register(Register),
    /// `!p`
    NegatedRegister(Register),
    Immediate(u64),
    Special(SpecialRegister),
    /// Its address.
    Symbol(Symbol),
    /// Something that is not modelled, and may differ each time.
    Unknown,
}

impl From<Register> for OperandValue {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

/// What else could stand in the place of an operand's register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replaceable {
    No,
    ByRegister,
    /// It is a whole source of a modelled instruction, so also by these constants.
    ByRegisterOr(Immediates),
    /// It is the base of an address, so also by a register plus a constant.
    ByAddress,
}

impl Replaceable {
    pub(crate) fn as_source(slot: Slot, register: Type, is_stored: bool, in_braces: bool) -> Self {
        // `ptxas` 11.8 converts, instead of truncating, a 64-bit float that a narrower store reads.
        if is_stored && register.width >= 64 && register.width != slot.ty.width {
            Self::No
        } else if in_braces {
            Self::ByRegister
        } else {
            Self::ByRegisterOr(slot.immediates)
        }
    }

    pub(crate) fn as_address(register: Type) -> Self {
        // A narrower register would wrap where the offset does not.
        if register.width >= 32 { Self::ByAddress } else { Self::ByRegister }
    }
}

/// How much of an operand no longer agrees with the input's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OperandEdit {
    None,
    Value,
    WholeAddress,
}

impl Operand {
    pub(crate) fn new(value: OperandValue, ty: Type) -> Self {
        Self {
            value,
            offset: 0,
            ty,
            replaceable: Replaceable::No,
            span: Span::default(),
            edit: OperandEdit::None,
        }
    }

    pub fn register(&self) -> Option<Register> {
        match self.value {
            OperandValue::Register(register) | OperandValue::NegatedRegister(register) => Some(register),
            _ => None,
        }
    }

    pub fn is_immediate(&self) -> bool {
        matches!(self.value, OperandValue::Immediate(_))
    }
}

/// One lane of what an instruction computes.
#[derive(Clone, Copy, Debug)]
pub struct InstResult {
    pub ty: Type,
    /// The register that it is extended into. `None` for `_`, and for a vector register, which is not tracked.
    pub register: PackedOption<Register>,
}

/// What the operands of a `shfl` or a `redux` say.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CollectiveOperands {
    /// It can pair up only with instructions that have the same number.
    pub kind: usize,
    /// `None` unless it has a plain form, and waits for the whole warp.
    pub of_whole_warp: Option<Collective>,
}
