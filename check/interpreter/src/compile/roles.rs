//! Guesses what each slot is used for. The guess only shapes inputs, so a wrong one costs reach, not truth.

use crate::code::{Action, Carrier, Function, Preset, Role, Slot, Space};
use crate::float::FloatOperation;
use crate::integer::{Operation, Part};

/// Roles flow backwards, so each further pass only follows them around one more loop.
const PASSES: usize = 3;

/// The slot with a parameter's address gets the role of what is loaded from it.
pub fn of(function: &Function) -> Vec<Role> {
    let mut roles = vec![Role::Data; function.masks.len()];
    let mut is_parameter = vec![false; roles.len()];
    for &(slot, preset) in &function.presets {
        is_parameter[slot as usize] = matches!(preset, Preset::Address(placement) if placement.is_in_frame());
    }
    for step in (0..PASSES).flat_map(|_| function.steps.iter().rev()) {
        let result = step.outputs.iter().map(|&slot| roles[slot as usize]).max().unwrap_or(Role::Data);
        let mut raise = |slots: &[Slot], role: Role| {
            slots.iter().for_each(|&slot| roles[slot as usize] = roles[slot as usize].max(role));
        };
        let (inputs, steering) = (&step.inputs[..], result.min(Role::Control));
        raise(step.guard.map(|guard| guard.0).as_slice(), Role::Control);
        match &step.action {
            Action::Integer(integer) => match integer.operation {
                Operation::Move | Operation::Add | Operation::Select => raise(inputs, result),
                Operation::MultiplyAdd(Part::Low | Part::Wide) => {
                    raise(inputs, steering);
                    raise(&inputs[2..], result);
                }
                Operation::ShiftLeft | Operation::ShiftRight | Operation::Divide | Operation::Remainder => {
                    raise(inputs, steering);
                    raise(&inputs[1..], Role::Control);
                }
                _ => raise(inputs, steering),
            },
            Action::Compare(comparison) if comparison.float_format.is_none() => raise(inputs, Role::Control),
            Action::Compare(_) => {
                raise(inputs, Role::SteeringFloat);
                raise(&inputs[2..], Role::Control);
            }
            Action::Float { float, .. } => match float.operation {
                FloatOperation::FromInteger(_) if result != Role::Data => raise(inputs, Role::Control),
                _ => raise(inputs, result.min(Role::SteeringFloat)),
            },
            Action::ConvertAddress { .. } => raise(inputs, Role::Pointer),
            Action::Load(_) if is_parameter[inputs[0] as usize] => raise(inputs, result),
            Action::Load(_) => raise(inputs, Role::Pointer),
            Action::Store(access) => {
                raise(&inputs[..1], Role::Pointer);
                if matches!(access.space, Space::Local | Space::Generic) {
                    raise(inputs, Role::Control);
                }
            }
            Action::Effect(effect) if effect.alignment > 1 => {
                raise(inputs.get(..1).unwrap_or(&[]), Role::Pointer)
            }
            Action::Call(call) => {
                for argument in &call.arguments {
                    if let Carrier::Registers(slots) = argument {
                        raise(slots, Role::Control);
                    }
                }
            }
            Action::JumpTable(_) => raise(inputs, Role::Control),
            Action::Uninterpreted { .. } => {}
            _ => raise(inputs, steering),
        }
    }
    roles
}
