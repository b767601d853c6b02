//! Sorts instructions by kind, and decodes moves, memory accesses and control flow.

use ptx_opt_syntax::{self as syntax, Instruction, Operand, OperandKind};
use smallvec::smallvec;

use super::mnemonic::{Mnemonic, format};
use super::operands::UNTYPED;
use super::scope::Binding;
use super::{Compiler, Result};
use crate::code::{Access, Action, Call, Carrier, Slots, ZERO};
use crate::integer::{Integer, Operation};
use crate::random::{hash_text, mix};

/// The modifiers of `ld` and `st` that give no ordering, apart from spaces and cache levels.
const PLAIN_MODIFIERS: [&str; 11] = ["weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt", "v2", "v4", "v8"];

impl Compiler<'_, '_> {
    pub(super) fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        if let Some(guard) = instruction.guard {
            self.guard = Some((self.named_scalar(guard.predicate)?, !guard.negated));
        }
        let (mnemonic, operands) = (Mnemonic::new(&instruction.mnemonic), &instruction.operands[..]);
        let is_typed = mnemonic.types.len() == 1;
        let is_access = is_typed && !mnemonic.has("async") && !mnemonic.has("bulk");
        let none = Slots::new;
        match (mnemonic.opcode, operands) {
            ("ret", []) => self.finish(Action::Return, none(), none()),
            ("exit", []) => self.finish(Action::Exit, none(), none()),
            ("trap", []) => self.finish(Action::Trap, none(), none()),
            ("bra", [Operand { kind: OperandKind::Name(label), .. }]) => {
                self.finish(Action::Jump(self.label(label.text)?), none(), none())
            }
            ("brx", [index, Operand { kind: OperandKind::Name(list), .. }]) => {
                let index = self.source(index, mnemonic.source_type())?;
                self.finish(Action::JumpTable(self.targets(list.text)?), none(), smallvec![index])
            }
            ("call", _) => self.call(operands),
            ("mov", [to, from]) if is_typed => self.copy(&mnemonic, to, from),
            ("cvta", [to, from]) => {
                let action =
                    Action::ConvertAddress { space: mnemonic.space(), to_generic: !mnemonic.has("to") };
                let (outputs, input) = (self.destination(to)?, self.source(from, UNTYPED)?);
                self.finish(action, outputs, smallvec![input])
            }
            ("ld" | "ldu", [data, address, ..]) | ("st", [address, data, ..]) if is_access => {
                self.access(&mnemonic, address, data)
            }
            ("ret" | "exit" | "trap" | "bra" | "brx" | "cvta", _)
            | ("mov" | "ld" | "ldu" | "st", [] | [_]) => self.wrong_operands(&mnemonic),
            _ => self.arithmetic(&mnemonic, operands).unwrap_or_else(|| self.effect(&mnemonic, operands)),
        }
    }

    pub(super) fn wrong_operands<T>(&self, mnemonic: &Mnemonic) -> Result<T> {
        self.error(format!("these are not the operands of `{}`", mnemonic.text))
    }

    fn copy(&mut self, mnemonic: &Mnemonic, to: &Operand, from: &Operand) -> Result<()> {
        let ty = mnemonic.source_type();
        let (outputs, inputs) = (self.destinations(to)?, self.sources(from, ty)?);
        if let ([_], &[input]) = (&outputs[..], &inputs[..]) {
            let integer = Integer { operation: Operation::Move, format: format(ty) };
            return self.finish(Action::Integer(integer), outputs, smallvec![input, ZERO, ZERO, ZERO]);
        }
        let total = ty.width as usize * mnemonic.lanes();
        let share = |slots: &Slots| {
            let width = total.checked_div(slots.len())?;
            (width <= 64 && width * slots.len() == total).then_some(width as u32)
        };
        match (share(&inputs), share(&outputs)) {
            (Some(input_width), Some(output_width)) => {
                self.finish(Action::Repack { input_width, output_width }, outputs, inputs)
            }
            _ => self.wrong_operands(mnemonic),
        }
    }

    fn access(&mut self, mnemonic: &Mnemonic, address: &Operand, data: &Operand) -> Result<()> {
        let (ty, is_store) = (mnemonic.source_type(), mnemonic.opcode == "st");
        let (base, offset) = match address.kind {
            OperandKind::Address(Some(name), offset) => (self.named_scalar(name)?, offset as u64),
            _ => (self.source(address, UNTYPED)?, 0),
        };
        let slots = if is_store { self.sources(data, ty)? } else { self.destinations(data)? };
        if ty.width < 8 || slots.len() != mnemonic.lanes() * ty.width.div_ceil(64) as usize {
            return self.wrong_operands(mnemonic);
        }
        let is_plain = |word: &str| {
            PLAIN_MODIFIERS.contains(&word)
                || word.starts_with("L1::")
                || word.starts_with("L2::")
                || syntax::Space::named(word).is_some()
        };
        let ordering =
            mnemonic.words.iter().filter(|word| !is_plain(word)).map(hash_text).reduce(|a, b| a ^ b);
        let access = Access {
            space: mnemonic.space(),
            element: format(ty),
            offset,
            non_coherent: mnemonic.has("nc"),
            ordered: ordering.map(|name| {
                [is_store.into(), ty.width.into(), slots.len() as u64].into_iter().fold(name, mix)
            }),
            acquires: mnemonic.has("acquire"),
            releases: mnemonic.has("release"),
        };
        if is_store {
            self.finish(Action::Store(access), Slots::new(), [base].into_iter().chain(slots).collect())
        } else {
            self.finish(Action::Load(access), slots, smallvec![base])
        }
    }

    fn call(&mut self, operands: &[Operand]) -> Result<()> {
        let (results, rest) = match operands {
            [Operand { kind: OperandKind::List(results), .. }, rest @ ..] => (&results[..], rest),
            _ => (&[][..], operands),
        };
        let [Operand { kind: OperandKind::Name(target), .. }, rest @ ..] = rest else {
            return self.error("expected a function to call");
        };
        let arguments = match rest.first().map(|operand| &operand.kind) {
            Some(OperandKind::List(arguments)) => &arguments[..],
            _ => &[],
        };
        let (callee, returns) = match self.look_up(target.text) {
            Some(Binding::Function { position, returns }) => (position, returns),
            _ => (None, true),
        };
        let address = self.named_scalar(*target)?;
        let arguments =
            arguments.iter().map(|operand| self.carrier(operand, false)).collect::<Result<_>>()?;
        let results = results.iter().map(|operand| self.carrier(operand, true)).collect::<Result<_>>()?;
        let call = Call { callee, returns, arguments, results };
        self.finish(Action::Call(Box::new(call)), Slots::new(), smallvec![address])
    }

    fn carrier(&mut self, operand: &Operand, is_result: bool) -> Result<Carrier> {
        if let OperandKind::Name(name) = operand.kind
            && let carrier @ Carrier::Memory { .. } = self.named_carrier(name)?
        {
            return Ok(carrier);
        }
        if is_result { self.destinations(operand) } else { self.sources(operand, UNTYPED) }
            .map(Carrier::Registers)
    }
}
