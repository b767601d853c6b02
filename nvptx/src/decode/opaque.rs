//! The reads and writes of an instruction that is not modelled.

use ptx_opt_dag::Mutability;
use ptx_opt_syntax::{Instruction, Name, Operand, OperandKind, Result};

use super::{Decoder, Named};
use crate::function::Replaceable;
use crate::opcode::{Control, Roles, Writes};

impl<'a> Decoder<'a> {
    pub(super) fn opaque(&mut self, instruction: &'a Instruction<'a>, roles: Roles) -> Result<()> {
        let operands = instruction.operands.as_slice();
        let is_address = |operand: &Operand| {
            matches!(operand.kind, OperandKind::Address(..) | OperandKind::Coordinates(_))
        };
        let written = match roles.writes {
            Writes::Nothing => Some(0),
            Writes::First => Some(operands.len().min(1)),
            Writes::BeforeAddress => operands.iter().position(is_address),
            Writes::Results => {
                Some(matches!(operands, [Operand { kind: OperandKind::List(_), .. }, ..]).into())
            }
            Writes::Perhaps => None,
        };
        match written
            .map(|count| operands.split_at(count))
            .filter(|(written, _)| written.iter().all(is_plain))
        {
            Some((written, read)) => {
                self.restrict(if roles.control == Control::Call {
                    Mutability::Pinned
                } else {
                    Mutability::HasSideEffects
                });
                self.write_all(written, roles.control == Control::Call)?;
                read.iter()
                    .for_each(|operand| self.read_names(operand, is_plain(operand) || is_address(operand)));
            }
            None => {
                self.restrict(Mutability::Pinned);
                operands.iter().for_each(|operand| self.read_and_write(operand, roles.is_asynchronous));
            }
        }
        if roles.control == Control::Unknown {
            for flag in self.carry_and_borrow {
                self.read_implicitly(flag);
            }
        }
        if matches!(roles.control, Control::Return | Control::Unknown) {
            self.read_returned();
        }
        if matches!(roles.control, Control::Call | Control::Unknown) {
            self.write_flags();
        }
        Ok(())
    }

    /// Reads every register in an operand.
    pub(super) fn read_names(&mut self, operand: &Operand<'a>, replaceable: bool) {
        operand.for_each_name(&mut |name| {
            if let Named::Register(register, _) = self.lookup(name.text) {
                let can_replace = replaceable && name.selector.is_none();
                let replaceable = if can_replace { Replaceable::ByRegister } else { Replaceable::No };
                self.other_reads.push(self.register_operand(register, name.text, replaceable));
            }
        });
    }

    fn write_all(&mut self, operands: &[Operand<'a>], allow_variables: bool) -> Result<()> {
        let mut names = smallvec::SmallVec::<[Name; 4]>::new();
        operands.iter().for_each(|operand| operand.for_each_name(&mut |name| names.push(name)));
        for name in names {
            if allow_variables && matches!(self.lookup(name.text), Named::Other(_)) {
                continue;
            }
            if let Some((register, ty)) = self.lookup_written(name.text)? {
                self.write(register, ty);
            }
        }
        Ok(())
    }

    fn read_and_write(&mut self, operand: &Operand<'a>, is_asynchronous: bool) {
        let has_vector = match &operand.kind {
            OperandKind::Pair(parts) => parts.iter().any(|part| matches!(part.kind, OperandKind::Vector(_))),
            kind => matches!(kind, OperandKind::Vector(_)),
        };
        operand.for_each_name(&mut |name| {
            if let Named::Register(register, ty) = self.lookup(name.text) {
                self.read_implicitly(register);
                self.write(register, ty);
                if is_asynchronous && has_vector {
                    self.function.registers[register].is_pinned = true;
                }
            }
        });
    }
}

/// Whether each name in the operand stands for a whole register, with nothing computed from it.
fn is_plain(operand: &Operand) -> bool {
    match &operand.kind {
        OperandKind::Name(name) | OperandKind::Not(name) => name.selector.is_none(),
        OperandKind::Vector(parts) | OperandKind::List(parts) => parts.iter().all(is_plain),
        OperandKind::Pair(parts) => parts.iter().all(is_plain),
        OperandKind::Sink | OperandKind::Integer(_) | OperandKind::Float32(_) | OperandKind::Float64(_) => {
            true
        }
        OperandKind::Offset(..)
        | OperandKind::Address(..)
        | OperandKind::Coordinates(_)
        | OperandKind::Other(_) => false,
    }
}
