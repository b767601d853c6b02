//! Fits the operands of a modelled instruction to its slots.

use ptx_opt_dag::Treatment;

use super::model::Direction;
use super::scopes::{Entity, Resolved};
use super::{Argument, Base, Decoder, Meaning, Model, Named, Operation, Output, Slot};
use crate::nodes::{Input, SpecialRegister};
use ptx_opt_syntax::{Declaration, Instruction, Kind, Name, Operand, OperandKind, Space, Type};
use ptx_opt_syntax::{Error, Result, quoted};

/// `ptxas` puts shared variables 1024 bytes into their window, whatever alignment they ask for.
const GREATEST_ALIGNMENT: u64 = 1024;

impl<'a> Decoder<'a> {
    pub(super) fn modelled(&mut self, instruction: &'a Instruction<'a>, model: &Model) -> Result<Meaning> {
        let operands = instruction.operands.as_slice();
        if operands.len() != model.slots.len() {
            let (name, wanted) = (quoted(&instruction.mnemonic), model.slots.len());
            let message = format!("{name} takes {wanted} operands, not {}", operands.len());
            return Err(Error::new(instruction.mnemonic_span, message));
        }
        let packing = packing(model, operands)?;
        let model = packing.as_ref().unwrap_or(model);
        for (operand, &slot) in operands.iter().zip(&model.slots) {
            self.operand(operand, slot)?;
        }

        let operation = model.operation;
        let (carry, is_borrow) = operation.carry();
        if carry.reads {
            let read = self.read(self.carry_and_borrow[usize::from(is_borrow)], None, None);
            self.argument(Base::Read(read), 0, 1);
        }
        if carry.writes {
            self.write_flags();
        }
        match operation {
            // A pragma such as `used_bytes_mask` would move on to the next load.
            Operation::Load(load, _) if load.access.ordered || self.after_pragma => {
                self.restrict(Treatment::Kept)
            }
            Operation::Store(..) | Operation::FloatToInteger { .. } => self.restrict(Treatment::Kept),
            _ => {}
        }
        if self.has_doubtful_results() {
            self.restrict(Treatment::Frozen);
            return Ok(Meaning::Opaque(None));
        }
        Ok(Meaning::Modelled(operation))
    }

    /// The manual does not say which of two writes to one register wins, and `ptxas` 13.5 leaves garbage in
    /// the top half when it extends into 128 bits.
    fn has_doubtful_results(&self) -> bool {
        let (writes, outputs) = (&self.site.writes, &self.decoded.outputs[self.site.first_output..]);
        (1..writes.len()).any(|later| writes[..later].contains(&writes[later]))
            || outputs.iter().any(|output| output.register_width == Some(128) && output.ty.width < 128)
    }

    fn operand(&mut self, operand: &Operand<'a>, slot: Slot) -> Result<()> {
        let lane = |decoder: &mut Self, lane: &Operand<'a>, in_braces| match slot.direction {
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
            (_, kind) if slot.lanes > 1 || matches!(kind, OperandKind::Vector(_)) => {
                let wanted = if slot.lanes == 1 {
                    "one value".into()
                } else {
                    format!("{} values in braces", slot.lanes)
                };
                Err(Error::new(operand.span, format!("expected {wanted}")))
            }
            _ => lane(self, operand, false),
        }
    }

    fn destination(&mut self, operand: &Operand<'a>, slot: Slot) -> Result<()> {
        let register = match operand.kind {
            OperandKind::Sink => None,
            OperandKind::Name(name) => {
                self.lookup_written(name.text)?.map(|(register, ty)| (name, register, ty))
            }
            _ => return Err(Error::new(operand.span, "expected a register to write")),
        };
        match register {
            Some((name, register, ty)) => {
                self.check_fit(name, ty, slot)?;
                self.write(register, ty, slot.ty);
            }
            None => self.decoded.outputs.push(Output { ty: slot.ty, register_width: None }),
        }
        Ok(())
    }

    fn source(&mut self, operand: &Operand<'a>, slot: Slot, in_braces: bool) -> Result<()> {
        let (width, takes_floats) = (slot.ty.width, matches!(slot.ty.kind, Kind::Float | Kind::Bits));
        let (base, offset) = match operand.kind {
            OperandKind::Integer(value) if slot.ty == Type::PREDICATE => {
                (Base::Constant((value != 0).into()), 0)
            }
            OperandKind::Integer(value) if !slot.ty.is_float() && width <= 64 => (Base::Constant(value), 0),
            OperandKind::Float32(bits) if takes_floats && width == 32 => (Base::Constant(bits.into()), 0),
            OperandKind::Float64(bits) if takes_floats && width == 64 => (Base::Constant(bits), 0),
            OperandKind::Name(name) => (self.named_source(name, slot, in_braces)?, 0),
            OperandKind::Not(name) if slot.ty == Type::PREDICATE => {
                match self.named_source(name, slot, in_braces)? {
                    Base::Read(read) => (Base::NegatedRead(read), 0),
                    _ => (Base::Unknown, 0),
                }
            }
            OperandKind::Offset(name, offset) => {
                let base = match self.lookup(name.text) {
                    Named::Other(variable) => self.variable_address(variable),
                    _ => self.unknown(operand),
                };
                (base, offset)
            }
            _ => (self.unknown(operand), 0),
        };
        self.argument(base, offset, width);
        Ok(())
    }

    fn named_source(&mut self, name: Name<'a>, slot: Slot, in_braces: bool) -> Result<Base> {
        Ok(match self.lookup(name.text) {
            Named::Register(register, ty) => {
                self.check_fit(name, ty, slot)?;
                // `ptxas` 11.8 converts, instead of truncating, a 64-bit float that a narrower store reads.
                let replaceable = ty.width < 64 || ty.width == slot.ty.width || !self.is_store();
                Base::Read(self.read(
                    register,
                    replaceable.then_some(name.text),
                    Some(slot).filter(|_| !in_braces),
                ))
            }
            Named::Other(variable) => self.variable_address(variable),
            Named::Undeclared => match SpecialRegister::named(name) {
                Some(special) if slot.ty.width <= SpecialRegister::WIDTH => {
                    Base::Input(Input::Special(special))
                }
                _ => Base::Unknown,
            },
        })
    }

    /// A store's address is its first operand, so it has been decoded before any source.
    fn is_store(&self) -> bool {
        self.decoded.outputs.len() == self.site.first_output
    }

    fn address(&mut self, operand: &Operand<'a>) -> Result<()> {
        let mut width = self.module.address_size;
        let (base, offset) = match operand.kind {
            OperandKind::Address(None, address) => (Base::Constant(0), address),
            OperandKind::Address(Some(name), offset) => match self.lookup(name.text) {
                Named::Register(register, ty) => {
                    width = ty.width;
                    let read = self.read(register, Some(name.text), None);
                    // A narrower register would wrap where the offset does not.
                    if let Some((_, slot)) = self.decoded.reads.last_mut().filter(|_| width >= 32) {
                        slot.address = Some((operand.span, offset));
                    }
                    (Base::Read(read), offset)
                }
                Named::Other(variable) => (self.variable_address(variable), offset),
                Named::Undeclared => (Base::Unknown, offset),
            },
            OperandKind::Other(_) => (self.unknown(operand), 0),
            _ => return Err(Error::new(operand.span, "expected an address in brackets")),
        };
        self.argument(base, offset, width);
        Ok(())
    }

    fn variable_address(&self, resolved: Resolved) -> Base {
        let Entity::Variable(declaration, variable) = resolved.entity else { return Base::Unknown };
        let Some(ty) = declaration.ty.filter(|_| declaration.space != Space::Register) else {
            return Base::Unknown;
        };
        // The declarations are in the order of the source.
        let name_of = |declaration: &Declaration| declaration.variables[0].name.as_ptr();
        if self.function.is_kernel
            && variable.count.is_none()
            && let Ok(number) =
                self.function.parameters.binary_search_by_key(&variable.name.as_ptr(), name_of)
        {
            return Base::Input(Input::Parameter(number as u32));
        }
        let alignment = match declaration.space {
            // A parameter's address may be that of a copy.
            Space::Param => 1,
            _ => declaration.alignment.unwrap_or((ty.width / 8 * declaration.lanes).into()),
        };
        let variable = (variable.name.as_ptr().addr(), resolved.number);
        Base::Input(Input::Address {
            variable,
            trailing_zeros: trailing_zeros(alignment.min(GREATEST_ALIGNMENT)),
        })
    }

    fn unknown(&mut self, operand: &Operand<'a>) -> Base {
        self.read_names(operand, false);
        Base::Unknown
    }

    fn argument(&mut self, base: Base, offset: i64, width: u32) {
        if matches!(base, Base::Unknown) {
            self.restrict(Treatment::Kept);
        }
        self.decoded.arguments.push(Argument { base, offset, width });
    }

    fn check_fit(&self, name: Name, register: Type, slot: Slot) -> Result<()> {
        let describe = |ty: Type| {
            if ty == Type::PREDICATE { "a predicate".into() } else { format!("{} bits", ty.width) }
        };
        if name.selector.is_some() {
            return Err(self.error_at(name.text, "has no parts that this instruction can select"));
        }
        if register.width == slot.ty.width || (slot.may_be_wider && register.width > slot.ty.width) {
            return Ok(());
        }
        let complaint = format!("holds {}, but this operand needs {}", describe(register), describe(slot.ty));
        Err(self.error_at(name.text, &complaint))
    }
}

fn trailing_zeros(alignment: u64) -> u32 {
    if alignment.is_power_of_two() { alignment.trailing_zeros() } else { 0 }
}

/// A scalar `mov` with a vector on one side packs or unpacks.
fn packing(model: &Model, operands: &[Operand]) -> Result<Option<Model>> {
    let whole = model.slots[0];
    if model.operation != Operation::Move || whole.lanes > 1 {
        return Ok(None);
    }
    for (operand, packs) in operands.iter().zip([false, true]) {
        match &operand.kind {
            OperandKind::Vector(lanes)
                if matches!(lanes.len(), 2 | 4) && whole.ty.width >= 8 * lanes.len() as u32 =>
            {
                return Ok(Some(Model::packing(whole.ty, lanes.len() as u32, packs)));
            }
            OperandKind::Vector(lanes) if lanes.len() != 1 => {
                return Err(Error::new(
                    operand.span,
                    format!("{} values cannot make up a .{}", lanes.len(), whole.ty),
                ));
            }
            _ => {}
        }
    }
    Ok(None)
}
