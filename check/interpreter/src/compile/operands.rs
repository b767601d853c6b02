//! Turns operands into slots.

use ptx_opt_syntax::{Kind, Name, Operand, OperandKind, Type};
use smallvec::smallvec;

use super::scope::Binding;
use super::{Compiler, Result};
use crate::code::{Action, Answer, Carrier, Effect, Preset, Range, SINK, Slot, SlotName, Slots, ZERO};
use crate::integer::{Integer, Operation};
use crate::launch::{Special, changing_register_bound};
use crate::random::{hash_text, mix};
use crate::value::{Format, mask};

/// The type for an operand whose literals keep all their bits.
pub const UNTYPED: Type = Type::new(Kind::Bits, 64);

pub fn lane_number(selector: &str) -> Option<usize> {
    [["x", "r"], ["y", "g"], ["z", "b"], ["w", "a"]].iter().position(|names| names.contains(&selector))
}

impl Compiler<'_, '_> {
    /// The slots of a register, lowest first; `None` if the name is something else.
    pub(super) fn register(&mut self, name: Name) -> Option<Slots> {
        let Binding::Register { declared_at, number, width, lanes } = self.look_up(name.text)? else {
            return None;
        };
        let first = self.registers.get(&(declared_at, number)).copied().unwrap_or_else(|| {
            let first = self.function.masks.len() as Slot;
            for lane in 0..lanes as usize {
                let suffix = [".x", ".y", ".z", ".w"].get(lane).filter(|_| lanes > 1).unwrap_or(&"");
                let text = [name.text, suffix].concat().into();
                if width > 64 {
                    self.temporary(64);
                    self.slot(64, SlotName::UpperHalf(text));
                } else {
                    self.slot(width, SlotName::Register(text));
                }
            }
            self.registers.insert((declared_at, number), first);
            first
        });
        let per_lane = width.div_ceil(64);
        let (lane, count) = match name.selector.and_then(lane_number) {
            Some(lane) if lane < lanes as usize => (lane as u32, 1),
            _ => (0, lanes),
        };
        Some((first + lane * per_lane..first + (lane + count) * per_lane).collect())
    }

    pub(super) fn named_source(&mut self, name: Name) -> Result<Slots> {
        if let Some(slots) = self.register(name) {
            return Ok(slots);
        }
        let slot = match self.look_up(name.text) {
            Some(Binding::Variable(placement)) => self.preset(Preset::Address(placement)),
            Some(_) => self.constant(hash_text(name.text) & mask(48) & !0xf),
            None if !name.text.starts_with('%') => {
                return self.error(format!("`{}` is not declared", name.text));
            }
            None => match changing_register_bound(name.text) {
                Some(bound) => self.changing_register(name.text, bound),
                None => {
                    let lanes =
                        Special::named(name.text, name.selector.map(|lane| lane_number(lane).unwrap_or(0)));
                    return Ok(lanes
                        .into_iter()
                        .map(|special| self.preset(Preset::Special(special)))
                        .collect());
                }
            },
        };
        Ok(smallvec![slot])
    }

    fn changing_register(&mut self, name: &str, bound: u64) -> Slot {
        let (name, answer, slot) = (hash_text(name), Answer::Below(bound), self.temporary(64));
        let effect = Effect {
            name,
            answer,
            meeting: None,
            synchronizes: false,
            is_unknown: false,
            alignment: 1,
            targets: Vec::new(),
        };
        self.prepare(Action::Effect(Box::new(effect)), smallvec![slot], Slots::new());
        slot
    }

    /// Computes an operand in a step of its own.
    pub(super) fn computed(&mut self, operation: Operation, width: u32, a: Slot, b: Slot) -> Slot {
        let (integer, slot) =
            (Integer { operation, format: Format { width, signed: false } }, self.temporary(width));
        self.prepare(Action::Integer(integer), smallvec![slot], smallvec![a, b, ZERO, ZERO]);
        slot
    }

    /// Every value that the operand gives. An address gives its sum.
    pub(super) fn sources(&mut self, operand: &Operand, ty: Type) -> Result<Slots> {
        let is_float = |width| ty == Type::new(Kind::Float, width);
        let literal = match &operand.kind {
            OperandKind::Name(name) => return self.named_source(*name),
            OperandKind::Not(name) => {
                let predicate = self.named_scalar(*name)?;
                return Ok(smallvec![self.computed(Operation::Not, 1, predicate, ZERO)]);
            }
            &OperandKind::Offset(name, offset) | &OperandKind::Address(Some(name), offset) => {
                let (base, offset) = (self.named_scalar(name)?, self.constant(offset as u64));
                return Ok(smallvec![self.computed(Operation::Add, self.width(base), base, offset)]);
            }
            OperandKind::Vector(parts) | OperandKind::List(parts) | OperandKind::Coordinates(parts) => {
                return self.all_sources(parts, Type { width: ty.width.min(64), ..ty });
            }
            OperandKind::Pair(parts) => return self.all_sources(&parts[..], ty),
            OperandKind::Other(names) => return Ok(smallvec![self.expression(operand, names)]),
            OperandKind::Sink => return Ok(smallvec![SINK]),
            &OperandKind::Address(None, address) => address as u64,
            &OperandKind::Integer(bits) if ty == Type::PREDICATE => (bits != 0).into(),
            // A literal has 64 bits, and `ptxas` puts zeros above them even if it is negative.
            &OperandKind::Integer(bits) if ty.width > 64 => return Ok(smallvec![self.constant(bits), ZERO]),
            &OperandKind::Integer(bits) => bits & mask(ty.width),
            &OperandKind::Float32(bits) if is_float(64) => f64::from(f32::from_bits(bits)).to_bits(),
            &OperandKind::Float32(bits) => bits.into(),
            &OperandKind::Float64(bits) if is_float(32) => (f64::from_bits(bits) as f32).to_bits().into(),
            &OperandKind::Float64(bits) => bits,
        };
        Ok(smallvec![self.constant(literal)])
    }

    pub(super) fn all_sources(&mut self, operands: &[Operand], ty: Type) -> Result<Slots> {
        let mut slots = Slots::new();
        for operand in operands {
            slots.extend(self.sources(operand, ty)?);
        }
        Ok(slots)
    }

    /// An operand that the parser gives no structure is a function of its text and its registers.
    fn expression(&mut self, operand: &Operand, names: &[Name]) -> Slot {
        let text = self.module.source[operand.span.range()].iter().filter(|byte| !byte.is_ascii_whitespace());
        let name = text.fold(0, |name, &byte| mix(name, byte.into()));
        let inputs = names.iter().filter_map(|&name| self.register(name)).flatten().collect();
        let (slot, range) = (self.temporary(64), Range::Bits(u64::MAX));
        self.prepare(Action::Uninterpreted { name, range }, smallvec![slot], inputs);
        slot
    }

    fn single(&self, slots: &[Slot]) -> Result<Slot> {
        match slots {
            &[slot] => Ok(slot),
            _ => self.error("expected a single value of at most 64 bits"),
        }
    }

    pub(super) fn named_scalar(&mut self, name: Name) -> Result<Slot> {
        let slots = self.named_source(name)?;
        self.single(&slots)
    }

    pub(super) fn source(&mut self, operand: &Operand, ty: Type) -> Result<Slot> {
        let slots = self.sources(operand, ty)?;
        self.single(&slots)
    }

    pub(super) fn destinations(&mut self, operand: &Operand) -> Result<Slots> {
        let parts = match &operand.kind {
            OperandKind::Vector(parts) => &parts[..],
            OperandKind::Pair(parts) => &parts[..],
            OperandKind::Sink => return Ok(smallvec![SINK]),
            OperandKind::Name(name) => {
                let slots = self.register(*name);
                return slots.map_or_else(|| self.error(format!("`{}` is not a register", name.text)), Ok);
            }
            _ => &[],
        };
        let mut slots = Slots::new();
        for part in parts {
            slots.extend(self.destinations(part)?);
        }
        if slots.is_empty() { self.error("expected a register to write") } else { Ok(slots) }
    }

    pub(super) fn destination(&mut self, operand: &Operand) -> Result<Slots> {
        let slots = self.destinations(operand)?;
        self.single(&slots).map(|_| slots)
    }

    pub(super) fn named_carrier(&mut self, name: Name) -> Result<Carrier> {
        Ok(match self.look_up(name.text) {
            Some(Binding::Variable(placement)) if placement.is_in_frame() => {
                Carrier::Memory { address: self.preset(Preset::Address(placement)), size: placement.size }
            }
            _ => Carrier::Registers(self.named_source(name)?),
        })
    }
}
