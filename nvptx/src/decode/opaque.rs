//! The reads and writes of an instruction that is not modelled.

use ptx_opt_dag::Treatment;

use super::roles::{Flow, Roles, Writes};
use super::{Decoder, Named};
use ptx_opt_syntax::Result;
use ptx_opt_syntax::{Instruction, Name, Operand, OperandKind};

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
                self.restrict(if roles.flow == Flow::Call { Treatment::Frozen } else { Treatment::Kept });
                self.write_all(written, roles.flow == Flow::Call)?;
                read.iter()
                    .for_each(|operand| self.read_names(operand, is_plain(operand) || is_address(operand)));
            }
            None => {
                self.restrict(Treatment::Frozen);
                operands.iter().for_each(|operand| self.read_and_write(operand, roles.is_asynchronous));
            }
        }
        if roles.flow == Flow::Unknown {
            for flag in self.carry_and_borrow {
                self.read(flag, None, None);
            }
        }
        if matches!(roles.flow, Flow::Return | Flow::Unknown) {
            self.read_results();
        }
        if matches!(roles.flow, Flow::Call | Flow::Unknown) {
            self.write_flags();
        }
        Ok(())
    }

    /// Reads every register in an operand.
    pub(super) fn read_names(&mut self, operand: &Operand<'a>, replaceable: bool) {
        operand.for_each_name(&mut |name| {
            if let Named::Register(register, _) = self.lookup(name.text) {
                self.read(register, Some(name.text).filter(|_| replaceable && name.selector.is_none()), None);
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
                self.write(register, ty, ty);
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
                self.read(register, None, None);
                self.write(register, ty, ty);
                if is_asynchronous && has_vector {
                    self.outline.pin(register);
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
