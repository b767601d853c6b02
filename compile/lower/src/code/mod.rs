//! Writes the PTX of one function. Each operation works at any width, and knows nothing of the IR's instructions.

mod arithmetic;
mod atomics;
mod bits;
mod blocks;
mod conversions;
mod floats;
mod integers;
mod memory;
mod packing;
mod pointers;
mod scalar;
mod wide;

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display, Write};

use ptx_opt_nvptx::function::Metadata;
use rustc_hash::FxHashMap;

pub use self::atomics::Atomic;
pub use self::floats::Floats;
pub use self::memory::{Base, Place, Run};
pub use self::pointers::Space;
pub use self::scalar::{Form, Scalar, register_width};
use self::scalar::{REGISTERS, register_kind};
use crate::target::Target;

/// The start of every name that we make up, other than a register's.
pub const OWN: &str = "$__";

/// Its methods take `&self`, so that they nest like the expressions that they compute.
pub struct Code<'a> {
    pub target: &'a Target,
    /// Whether subnormal numbers of 32 bits are flushed to zero.
    pub flushes: bool,
    /// Each with the position of its instruction's `;`. `None` if no optimizer will read it.
    metadata: Option<RefCell<Vec<(usize, Metadata)>>>,
    text: RefCell<String>,
    registers: [Cell<u32>; 4],
    labels: Cell<u32>,
    /// The scalar that each field was taken from, and where it starts there.
    fields: RefCell<FxHashMap<Scalar, (Scalar, u32)>>,
    /// The generic address that one in a state space was made from.
    generic_forms: RefCell<FxHashMap<(Scalar, Space), Scalar>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Label {
    Block(u32),
    Inner(u32),
}

impl Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block(number) => write!(out, "{OWN}BB{number}"),
            Self::Inner(number) => write!(out, "{OWN}L{number}"),
        }
    }
}

/// Items with commas between them.
pub struct List<'a, T>(pub &'a [T]);

impl<T: Display> Display for List<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.0.split_first() else { return Ok(()) };
        first.fmt(out)?;
        rest.iter().try_for_each(|item| out.write_str(", ").and_then(|()| item.fmt(out)))
    }
}

/// The modifier, if it applies.
pub fn when(applies: bool, modifier: &str) -> &str {
    if applies { modifier } else { "" }
}

/// The letter of a signed or an unsigned type.
pub fn sign(is_signed: bool) -> char {
    if is_signed { 's' } else { 'u' }
}

impl<'a> Code<'a> {
    pub fn new(target: &'a Target, flushes: bool, keeps_metadata: bool) -> Self {
        let (text, registers, labels, fields, generic_forms) = Default::default();
        Self {
            target,
            flushes,
            metadata: keeps_metadata.then(RefCell::default),
            text,
            registers,
            labels,
            fields,
            generic_forms,
        }
    }

    pub fn write(&self, text: fmt::Arguments) {
        self.text.borrow_mut().write_fmt(text).expect("a string takes any text");
    }

    /// How many bytes have been written.
    pub fn position(&self) -> usize {
        self.text.borrow().len()
    }

    pub fn lines_since(&self, position: usize) -> usize {
        self.text.borrow()[position..].lines().count()
    }

    /// The declarations of the registers, and everything that has been written.
    pub fn finish(self) -> (String, String) {
        let used = REGISTERS.iter().zip(&self.registers).filter(|(_, count)| count.get() > 0);
        let declarations = used
            .map(|(&(width, name), count)| format!("\t.reg .{} {name}<{}>;\n", untyped(width), count.get()));
        (declarations.collect(), self.text.into_inner())
    }

    pub fn line(&self, instruction: fmt::Arguments) {
        self.write(format_args!("\t{instruction};\n"));
    }

    /// An instruction that runs only if a bit is set.
    pub fn guarded(&self, guard: Scalar, instruction: fmt::Arguments) {
        match guard.as_constant() {
            Some(0) => {}
            Some(_) => self.line(instruction),
            None => self.line(format_args!("@{guard} {instruction}")),
        }
    }

    pub fn fresh(&self, width: u32) -> Scalar {
        let count = &self.registers[register_kind(width)];
        let next = || count.replace(count.get() + 1);
        Scalar { width, form: if width > 64 { Form::Pair(next(), next()) } else { Form::Register(next()) } }
    }

    /// An instruction with one new result.
    pub fn compute(&self, width: u32, mnemonic: impl Display, sources: &[Scalar]) -> Scalar {
        let result = self.fresh(width);
        self.line(format_args!("{mnemonic} {result}, {}", List(sources)));
        result
    }

    /// Overwrites a register. Its old value must have no more uses.
    pub fn assign(&self, register: Scalar, value: Scalar) {
        match register.is_wide() {
            true => {
                register.halves().into_iter().zip(value.halves()).for_each(|(to, half)| self.assign(to, half))
            }
            false => self.line(format_args!("mov.{} {register}, {value}", untyped(register.width))),
        }
    }

    pub fn copy(&self, value: Scalar) -> Scalar {
        let register = self.fresh(value.width);
        self.assign(register, value);
        register
    }

    /// The same, for an operand that cannot be a constant.
    pub fn held(&self, value: Scalar) -> Scalar {
        if value.as_constant().is_some() { self.copy(value) } else { value }
    }

    pub fn label(&self) -> Label {
        Label::Inner(self.labels.replace(self.labels.get() + 1))
    }

    pub fn place(&self, label: Label) {
        self.write(format_args!("{label}:\n"));
    }

    pub fn jump(&self, label: Label) {
        self.line(format_args!("bra.uni {label}"));
    }

    /// Jumps if a bit is as wanted.
    pub fn jump_if(&self, bit: Scalar, wanted: bool, label: Label) {
        self.line(format_args!("@{}{} bra {label}", when(!wanted, "!"), self.held(bit)));
    }

    /// Runs one of two pieces of code, and gives its result.
    pub fn either(
        &self,
        width: u32,
        bit: Scalar,
        if_set: impl FnOnce() -> Scalar,
        if_clear: impl FnOnce() -> Scalar,
    ) -> Scalar {
        let (result, other, end) = (self.fresh(width), self.label(), self.label());
        self.jump_if(bit, true, other);
        self.assign(result, if_clear());
        self.jump(end);
        self.place(other);
        self.assign(result, if_set());
        self.place(end);
        result
    }

    /// Runs a step at least once, and again while it gives a set bit. Returns its last state.
    pub fn repeat<const N: usize>(
        &self,
        first: [Scalar; N],
        step: impl FnOnce([Scalar; N]) -> ([Scalar; N], Scalar),
    ) -> [Scalar; N] {
        let (carried, top) = (first.map(|value| self.copy(value)), self.label());
        self.place(top);
        let (next, again) = step(carried.map(|register| self.copy(register)));
        carried.into_iter().zip(next).for_each(|(register, value)| self.assign(register, value));
        self.jump_if(again, true, top);
        next
    }

    pub fn keeps_metadata(&self) -> bool {
        self.metadata.is_some()
    }

    /// In the order of the text.
    pub fn take_metadata(&self) -> Vec<(usize, Metadata)> {
        self.metadata.as_ref().map_or(Vec::new(), RefCell::take)
    }

    /// Tells the optimizer something about the last instruction.
    pub fn annotate(&self, metadata: Metadata) {
        if let Some(all) = &self.metadata {
            all.borrow_mut().push((self.position() - ";\n".len(), metadata));
        }
    }

    /// Tells it something about a value, from here on.
    pub fn annotate_value(&self, value: Scalar, metadata: Metadata) {
        if self.keeps_metadata()
            && matches!(value.form, Form::Register(_))
            && value.width == value.register_width()
        {
            self.copy(value);
            self.annotate(metadata);
        }
    }
}

/// The type of the register that holds this many bits, where their meaning does not matter.
fn untyped(width: u32) -> &'static str {
    ["pred", "b16", "b32", "b64"][register_kind(width)]
}
