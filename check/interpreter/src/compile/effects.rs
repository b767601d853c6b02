//! Decodes the instructions that go in the trace.

use ptx_opt_syntax::{Kind, Operand, OperandKind, Type};

use super::mnemonic::{Mnemonic, format};
use super::scope::Binding;
use super::{Compiler, Result};
use crate::code::{Action, Answer, CARRY, Effect, Meeting, Slots};
use crate::integer::{Integer, Operation};
use crate::launch::MOST_THREADS;
use crate::random::hash_text;

/// What an instruction does with its first operand. It only reads the others.
#[derive(PartialEq)]
enum First {
    Read,
    /// Unless it is an address.
    Written,
    Updated,
}

/// The first operand's role, and whether memory may change. `None` for an opcode that is not known.
fn behaviour(mnemonic: &Mnemonic) -> Option<(First, bool)> {
    Some(match mnemonic.opcode {
        "shfl" | "vote" | "match" | "redux" | "elect" | "activemask" | "mma" | "movmatrix" | "ldmatrix"
        | "tex" | "tld4" | "suld" | "alloca" | "stacksave" => (First::Written, false),
        "wmma" => (First::Written, mnemonic.has("store")),
        "atom" | "mbarrier" | "multimem" | "clusterlaunchcontrol" => (First::Written, true),
        "bar" | "barrier" if mnemonic.has("red") => (First::Written, true),
        "tcgen05" if mnemonic.has("ld") => (First::Written, true),
        "wgmma" if mnemonic.has("mma_async") => (First::Updated, true),
        "bar" | "barrier" | "membar" | "fence" | "red" | "cp" | "st" | "stmatrix" | "sust" | "sured"
        | "wgmma" | "tcgen05" | "tensormap" | "griddepcontrol" | "discard" | "brkpt" => (First::Read, true),
        "prefetch" | "prefetchu" | "applypriority" | "nanosleep" | "pmevent" | "setmaxnreg"
        | "stackrestore" => (First::Read, false),
        _ => return None,
    })
}

fn answer(mnemonic: &Mnemonic, inputs: usize) -> Answer {
    let has = |word| mnemonic.has(word);
    let reduce = |operation| Answer::Reduce(Integer { operation, format: format(mnemonic.source_type()) });
    match mnemonic.opcode {
        "shfl" if has("up") => Answer::ShuffleUp,
        "shfl" if has("down") => Answer::ShuffleDown,
        "shfl" if has("bfly") => Answer::ShuffleButterfly,
        "shfl" if has("idx") => Answer::ShuffleIndex,
        "vote" if has("all") => Answer::All(0),
        "vote" if has("any") => Answer::Some(0),
        "vote" if has("ballot") => Answer::Ballot,
        "match" if has("any") => Answer::MatchAny,
        "match" if has("all") => Answer::MatchAll,
        "activemask" => Answer::ActiveMask,
        "elect" => Answer::Below(32),
        "bar" | "barrier" if has("popc") => Answer::Below(MOST_THREADS + 1),
        "bar" | "barrier" if has("and") => Answer::All(inputs.saturating_sub(1)),
        "bar" | "barrier" if has("or") => Answer::Some(inputs.saturating_sub(1)),
        "redux" if mnemonic.source_type().is_float() => Answer::Any,
        "redux" if has("min") => reduce(Operation::Minimum { relu: false }),
        "redux" if has("max") => reduce(Operation::Maximum { relu: false }),
        "redux" if has("and") => reduce(Operation::And),
        "redux" if has("or") => reduce(Operation::Or),
        "redux" if has("xor") => reduce(Operation::Xor),
        "redux" if has("add") => reduce(Operation::Add),
        _ => Answer::Any,
    }
}

fn meeting(mnemonic: &Mnemonic, architecture: u32) -> Option<Meeting> {
    match mnemonic.opcode {
        "bar" | "barrier" if !mnemonic.has("warp") && !mnemonic.has("arrive") => Some(Meeting::Barrier),
        "shfl" | "redux" if mnemonic.has("sync") => Some(Meeting::Exchange { pairs_up: architecture >= 70 }),
        _ => None,
    }
}

impl Compiler<'_, '_> {
    pub(super) fn effect(&mut self, mnemonic: &Mnemonic, operands: &[Operand]) -> Result<()> {
        let Some((first, synchronizes)) = behaviour(mnemonic) else {
            return self.unknown(mnemonic, operands);
        };
        let is_address = |operand: &Operand| {
            matches!(
                operand.kind,
                OperandKind::Address(..) | OperandKind::Coordinates(_) | OperandKind::Other(_)
            )
        };
        let written = operands.first().filter(|operand| first != First::Read && !is_address(operand));
        let outputs = written.map_or(Ok(Slots::new()), |operand| self.destinations(operand))?;
        let read = &operands[usize::from(written.is_some() && first == First::Written)..];
        let inputs = self.all_sources(read, literal_type(mnemonic))?;
        let is_atomic = matches!(mnemonic.opcode, "atom" | "red") && !mnemonic.types.is_empty();
        let size = u64::from(mnemonic.source_type().width.div_ceil(8)) * mnemonic.lanes() as u64;
        let effect = Effect {
            name: hash_text(mnemonic.text),
            answer: answer(mnemonic, inputs.len()),
            meeting: meeting(mnemonic, self.module.architecture()),
            synchronizes,
            is_unknown: false,
            alignment: if is_atomic { size } else { 1 },
            targets: Vec::new(),
        };
        self.finish(Action::Effect(Box::new(effect)), outputs, inputs)
    }

    /// It reads and writes the registers that it names, writes the carry, and may jump to a label it names.
    fn unknown(&mut self, mnemonic: &Mnemonic, operands: &[Operand]) -> Result<()> {
        let (mut outputs, mut inputs, mut targets) = (Slots::new(), Slots::new(), Vec::new());
        for operand in operands {
            let mut names = Vec::new();
            operand.for_each_name(&mut |name| names.push(name));
            let mut has_value = true;
            for name in names {
                outputs.extend(self.register(name).unwrap_or_default());
                match self.look_up(name.text) {
                    Some(Binding::Label(position)) => targets.push(position),
                    None if !name.text.starts_with('%') => inputs.push(self.constant(hash_text(name.text))),
                    _ => continue,
                }
                has_value = false;
            }
            if has_value {
                inputs.extend(self.sources(operand, Type::new(Kind::Bits, 64))?);
            }
        }
        outputs.push(CARRY);
        let name = hash_text(mnemonic.text);
        let effect = Effect {
            name,
            answer: Answer::Any,
            meeting: None,
            synchronizes: true,
            is_unknown: true,
            alignment: 1,
            targets,
        };
        self.finish(Action::Effect(Box::new(effect)), outputs, inputs)
    }
}

/// Makes `-1` and `0xffffffff` the same operand where only 32 bits can count.
fn literal_type(mnemonic: &Mnemonic) -> Type {
    let ty = mnemonic.source_type();
    let may_be_wide = mnemonic.has("L2::cache_hint") || matches!(mnemonic.opcode, "wgmma" | "tcgen05");
    match ty.kind {
        _ if may_be_wide => Type::new(Kind::Bits, 64),
        Kind::Float => ty,
        _ => Type::new(Kind::Bits, ty.width.max(32)),
    }
}
