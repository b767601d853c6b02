//! Ordered effects: the original records them, and the new version must repeat them.

use smallvec::SmallVec;

use super::{Divergence, Flow, Machine, SLOTS_PER_STEP, Stop, Version};
use crate::code::{Effect, Role, Slot, Step};
use crate::memory::Mismatch;
use crate::random::hash_text;
use crate::value::Value;
use crate::world::{Event, Operand};

impl Machine<'_, '_> {
    pub(super) fn event(&mut self, name: u64, operands: &[Operand]) -> Flow {
        let world = &mut *self.world;
        let Version::New { is_complete } = self.version else {
            let start = world.operands.len();
            world.operands.extend(operands);
            let (operands, answers) = (start..world.operands.len(), world.answers.len());
            world.events.push(Event {
                name,
                span: self.span,
                operands,
                answers,
                logged: world.memory.publish(),
            });
            return Ok(());
        };
        let Some(event) = world.events.get(self.matched) else { return Err(Stop::Finished) };
        let (span, expected) = (Some(event.span), &world.operands[event.operands.clone()]);
        self.matched += 1;
        self.next_answer = event.answers;
        if event.name != name || expected.len() != operands.len() {
            return Err(self.divergence(format!("ordered effect {} is not the same", self.matched), span));
        }
        for (position, (old, new)) in expected.iter().zip(operands).enumerate() {
            if (old.value.bits ^ new.value.bits) & old.mask & new.mask & !old.value.undefined != 0 {
                let (number, old, new) = (position + 1, old.value.bits & old.mask, new.value.bits & new.mask);
                let what = format!(
                    "value {number} of ordered effect {} is {old:#x} in the original \
                     and {new:#x} in the new version",
                    self.matched
                );
                return Err(self.divergence(what, span));
            }
        }
        world.memory.check(event.logged).map_err(different_bytes)?;
        // What follows the last effect of an unfinished run has nothing to be compared with.
        if !is_complete && self.matched == world.events.len() { Err(Stop::Finished) } else { Ok(()) }
    }

    /// The thread's last effect.
    pub(super) fn end(&mut self, how: &str, results: &[Operand]) -> Stop {
        if how == "exit" {
            self.note_exit();
        }
        self.event(hash_text(how), results).err().unwrap_or(Stop::Finished)
    }

    /// The next result of the latest effect. The original makes it up, and the new version gets the same.
    pub(super) fn answer(&mut self, make_up: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.version == Version::Original {
            let answer = make_up(self);
            self.world.answers.push(answer);
            return answer;
        }
        self.next_answer += 1;
        self.world.answers.get(self.next_answer - 1).copied().unwrap_or(self.garbage())
    }

    pub(super) fn synchronize(&mut self) {
        self.epoch = self.epoch.wrapping_add(self.world.is_contended.into());
    }

    pub(super) fn operand(&self, slot: Slot) -> Operand {
        Operand { value: self.read(slot), mask: self.mask(slot) }
    }

    pub(super) fn effect(&mut self, effect: &Effect, step: &Step) -> Flow {
        self.spend((step.inputs.len() + step.outputs.len()) as u64 / SLOTS_PER_STEP)?;
        let operands: SmallVec<[Operand; 4]> = step.inputs.iter().map(|&slot| self.operand(slot)).collect();
        if let Some(address) =
            operands.first().filter(|_| effect.alignment > 1 && self.version == Version::Original)
            && self.decisive(address.value)?.bits % effect.alignment != 0
        {
            return Err(Stop::Misaligned(address.value.origins));
        }
        if effect.is_unknown {
            self.hand_over(&operands)?;
        } else if effect.synchronizes {
            self.expose_frames(&operands);
        }
        self.event(effect.name, &operands)?;
        if !effect.targets.is_empty() {
            let choice =
                self.answer(|machine| machine.draw(step.outputs.len(), 8, Role::Control)).bits as usize;
            self.frame.next =
                effect.targets.get(choice % (effect.targets.len() + 1)).copied().unwrap_or(self.frame.next);
        }
        let exchange = self.meet(effect, &operands);
        for (lane, &slot) in step.outputs.iter().enumerate() {
            let answer = self.answer(|machine| {
                let drawn = machine.draw(lane, machine.mask(slot).count_ones(), machine.role(slot));
                machine.constrain(effect.answer, lane, drawn, &operands, exchange)
            });
            self.write(slot, answer);
        }
        if effect.synchronizes {
            self.synchronize();
        }
        Ok(())
    }
}

fn different_bytes(Mismatch { location, original, new }: Mismatch) -> Stop {
    let state =
        |byte: Option<(u8, _)>| byte.map_or("not written".to_owned(), |byte| format!("{:#04x}", byte.0));
    let what = format!(
        "the byte at {location} is {} in the original and {} in the new version",
        state(original),
        state(new)
    );
    Stop::Diverged(Box::new(Divergence {
        what,
        original: original.map(|byte| byte.1),
        new: new.map(|byte| byte.1),
    }))
}
