//! Fits the operands of a modelled instruction to the slots of its opcode.

use std::rc::Rc;

use ptx_opt_dag::Mutability;
use ptx_opt_syntax::{
    self as syntax, Declaration, Error, Instruction, Kind, Name, OperandKind, Result, Space, Type, quoted,
};

use super::{Decoder, Named};
use crate::function::{Entity, InstResult, Operand, OperandValue, Replaceable, Resolved, SymbolData};
use crate::nodes::{Input, SpecialRegister};
use crate::opcode::{Direction, Opcode, Operation, Roles, Slot, Spelling, Writes};

/// `ptxas` puts shared variables 1024 bytes into their window, whatever alignment they ask for.
const GREATEST_ALIGNMENT: u64 = 1024;

impl<'a> Decoder<'a> {
    /// Returns the opcode that the instruction has with these operands.
    pub(super) fn modelled(
        &mut self,
        instruction: &'a Instruction<'a>,
        opcode: Rc<Opcode>,
    ) -> Result<Rc<Opcode>> {
        let operands = instruction.operands.as_slice();
        if operands.len() != opcode.slots.len() {
            let name = quoted(&instruction.mnemonic);
            let message = format!("{name} takes {} operands, not {}", opcode.slots.len(), operands.len());
            return Err(Error::new(instruction.mnemonic_span, message));
        }
        let opcode = packing(&opcode, operands)?.unwrap_or(opcode);
        for (operand, &slot) in operands.iter().zip(&opcode.slots) {
            self.operand(operand, slot)?;
        }

        let (carry, is_borrow) = opcode.operation().expect("it is modelled").carry();
        if carry.reads {
            let flag = self.carry_and_borrow[usize::from(is_borrow)];
            self.add_source(Operand::new(flag.into(), Type::PREDICATE));
        }
        if carry.writes {
            self.write_flags();
        }
        if self.has_doubtful_results() {
            self.restrict(Mutability::Pinned);
            return Ok(Rc::new(Opcode::opaque(&opcode.mnemonic, Roles::plain(Writes::First))));
        }
        Ok(opcode)
    }

    /// The manual does not say which of two writes to one register wins, and `ptxas` 13.5 leaves garbage in
    /// the top half when it extends into 128 bits.
    fn has_doubtful_results(&self) -> bool {
        let results = &self.function.results[self.first_result..];
        results.iter().enumerate().any(|(index, result)| {
            result.register.expand().is_some_and(|register| {
                results[..index].iter().any(|earlier| earlier.register == result.register)
                    || self.function.register_type(register).width == 128 && result.ty.width < 128
            })
        })
    }

    fn operand(&mut self, operand: &syntax::Operand<'a>, slot: Slot) -> Result<()> {
        let lane = |decoder: &mut Self, lane: &syntax::Operand<'a>, in_braces| match slot.direction {
            Direction::Source => decoder.source(lane, slot, in_braces),
            _ => decoder.destination(lane, slot),
        };
        match (slot.direction, &operand.kind) {
            (Direction::Address, _) => self.address(operand),
            (Direction::DestinationAndPredicate, OperandKind::Pair(parts)) => {
                self.destination(&parts[0], slot)?;
                self.destination(&parts[1], Slot::destination(Type::PREDICATE))
            }
            (_, OperandKind::Vector(lanes)) if lanes.len() == slot.lanes as usize => {
                lanes.iter().try_for_each(|part| lane(self, part, true))
            }
            // A vector register stands for all the lanes.
            (_, OperandKind::Name(name))
                if slot.lanes > 1 && !matches!(self.lookup(name.text), Named::Register(..)) =>
            {
                (0..slot.lanes).try_for_each(|_| lane(self, operand, false))
            }
            _ if slot.lanes > 1 => {
                Err(Error::new(operand.span, format!("expected {} values in braces", slot.lanes)))
            }
            (_, OperandKind::Vector(_)) => Err(Error::new(operand.span, "expected one value")),
            _ => lane(self, operand, false),
        }
    }

    fn destination(&mut self, operand: &syntax::Operand<'a>, slot: Slot) -> Result<()> {
        let mut result = InstResult { ty: slot.ty, register: None.into() };
        match operand.kind {
            OperandKind::Sink => {}
            OperandKind::Name(name) => {
                if let Some((register, ty)) = self.lookup_written(name.text)? {
                    self.check_fit(name, ty, slot)?;
                    result.register = register.into();
                }
            }
            _ => return Err(Error::new(operand.span, "expected a register to write")),
        }
        self.function.results.push(result);
        Ok(())
    }

    fn source(&mut self, operand: &syntax::Operand<'a>, slot: Slot, in_braces: bool) -> Result<()> {
        let ty = slot.ty;
        let takes_floats = matches!(ty.kind, Kind::Float | Kind::Bits);
        let immediate = |bits: u64| Operand::new(OperandValue::Immediate(bits), ty);
        let source = match operand.kind {
            OperandKind::Integer(value) if ty == Type::PREDICATE => immediate((value != 0).into()),
            OperandKind::Integer(value) if !ty.is_float() && ty.width <= 64 => immediate(value),
            OperandKind::Float32(bits) if takes_floats && ty.width == 32 => immediate(bits.into()),
            OperandKind::Float64(bits) if takes_floats && ty.width == 64 => immediate(bits),
            OperandKind::Name(name) => self.named_source(name, slot, in_braces)?,
            OperandKind::Not(name) if ty == Type::PREDICATE => {
                let source = self.named_source(name, slot, in_braces)?;
                let value = source.register().map_or(OperandValue::Unknown, OperandValue::NegatedRegister);
                Operand { value, ..source }
            }
            OperandKind::Offset(name, offset) => {
                let value = match self.lookup(name.text) {
                    Named::Other(variable) => self.variable_address(name.text, variable),
                    _ => self.unknown(operand),
                };
                Operand { offset, ..Operand::new(value, ty) }
            }
            _ => Operand::new(self.unknown(operand), ty),
        };
        self.add_source(source);
        Ok(())
    }

    fn named_source(&mut self, name: Name<'a>, slot: Slot, in_braces: bool) -> Result<Operand> {
        let value = match self.lookup(name.text) {
            Named::Register(register, ty) => {
                self.check_fit(name, ty, slot)?;
                // Any other instruction has had its destination by now.
                let is_stored = self.function.results.len() == self.first_result;
                let replaceable = Replaceable::as_source(slot, ty, is_stored, in_braces);
                return Ok(Operand {
                    ty: slot.ty,
                    ..self.register_operand(register, name.text, replaceable)
                });
            }
            Named::Other(variable) => self.variable_address(name.text, variable),
            Named::Undeclared => match SpecialRegister::named(name) {
                Some(special) if slot.ty.width <= SpecialRegister::WIDTH => OperandValue::Special(special),
                _ => OperandValue::Unknown,
            },
        };
        Ok(Operand::new(value, slot.ty))
    }

    fn address(&mut self, operand: &syntax::Operand<'a>) -> Result<()> {
        let ty = Type::new(Kind::Unsigned, self.function.address_width);
        let (base, offset) = match operand.kind {
            OperandKind::Address(None, address) => (Operand::new(OperandValue::Immediate(0), ty), address),
            OperandKind::Address(Some(name), offset) => match self.lookup(name.text) {
                Named::Register(register, ty) => {
                    (self.register_operand(register, name.text, Replaceable::as_address(ty)), offset)
                }
                Named::Other(variable) => {
                    (Operand::new(self.variable_address(name.text, variable), ty), offset)
                }
                Named::Undeclared => (Operand::new(OperandValue::Unknown, ty), offset),
            },
            OperandKind::Other(_) => (Operand::new(self.unknown(operand), ty), 0),
            _ => return Err(Error::new(operand.span, "expected an address in brackets")),
        };
        self.add_source(Operand { offset, ..base });
        Ok(())
    }

    fn variable_address(&mut self, name: &'a str, resolved: Resolved) -> OperandValue {
        let Entity::Variable(declaration, variable) = resolved.entity else { return OperandValue::Unknown };
        let (Some(ty), false) = (declaration.ty, declaration.space == Space::Register) else {
            return OperandValue::Unknown;
        };
        let function = &mut self.function;
        let symbol =
            self.symbols.entry((variable.name.as_ptr().addr(), resolved.number)).or_insert_with(|| {
                // The declarations are in the order of the source.
                let name_of = |declaration: &Declaration| declaration.variables[0].name.as_ptr();
                let parameter =
                    function.signature.parameters.binary_search_by_key(&variable.name.as_ptr(), name_of);
                let alignment = match declaration.space {
                    // A parameter's address may be that of a copy.
                    Space::Param => 1,
                    _ => declaration.alignment.unwrap_or((ty.width / 8 * declaration.lanes).into()),
                };
                let address = match parameter {
                    Ok(number) if function.signature.is_kernel && variable.count.is_none() => {
                        Input::Parameter(number as u32)
                    }
                    _ => Input::Address {
                        symbol: function.symbols.next_key(),
                        trailing_zeros: trailing_zeros(alignment.min(GREATEST_ALIGNMENT)),
                    },
                };
                function.symbols.push(SymbolData {
                    name: name.into(),
                    space: declaration.space,
                    address,
                    bytes: declaration.size_of(variable),
                })
            });
        OperandValue::Symbol(*symbol)
    }

    fn unknown(&mut self, operand: &syntax::Operand<'a>) -> OperandValue {
        self.read_names(operand, false);
        OperandValue::Unknown
    }

    fn add_source(&mut self, source: Operand) {
        if source.value == OperandValue::Unknown {
            self.restrict(Mutability::HasSideEffects);
        }
        self.function.operands.push(source);
    }

    fn check_fit(&self, name: Name, register: Type, slot: Slot) -> Result<()> {
        if name.selector.is_some() {
            return Err(self.error_at(name.text, "has no parts that this instruction can select"));
        }
        if slot.fits(register) {
            return Ok(());
        }
        let describe = |ty: Type| {
            if ty == Type::PREDICATE { "a predicate".into() } else { format!("{} bits", ty.width) }
        };
        let complaint = format!("holds {}, but this operand needs {}", describe(register), describe(slot.ty));
        Err(self.error_at(name.text, &complaint))
    }
}

fn trailing_zeros(alignment: u64) -> u32 {
    if alignment.is_power_of_two() { alignment.trailing_zeros() } else { 0 }
}

/// A scalar `mov` with a vector on one side packs or unpacks.
fn packing(opcode: &Opcode, operands: &[syntax::Operand]) -> Result<Option<Rc<Opcode>>> {
    if !matches!(opcode.operation(), Some(Operation::Move)) || opcode.slots[0].lanes > 1 {
        return Ok(None);
    }
    let whole = opcode.slots[0].ty;
    for (operand, packs) in operands.iter().zip([false, true]) {
        let OperandKind::Vector(parts) = &operand.kind else { continue };
        match parts.len() as u32 {
            1 => {}
            lanes @ (2 | 4) if whole.width >= 8 * lanes => {
                return Ok(Spelling::Packing { whole, lanes, packs }.opcode());
            }
            lanes => {
                return Err(Error::new(operand.span, format!("{lanes} values cannot make up a .{whole}")));
            }
        }
    }
    Ok(None)
}
