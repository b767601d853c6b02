//! What attributes and metadata promise about a value.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::{mask, signed};

use crate::{Attributes, Instruction, Metadata, Module, Op, Setting, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Knowledge {
    /// Each lane is among these, or else poison.
    pub facts: Option<Facts>,
    /// Whether the program is undefined if the value is poison.
    pub is_defined: bool,
    /// How many bytes can be read from a pointer.
    pub readable: u64,
    /// The same, unless it is null.
    pub readable_or_null: u64,
}

impl Knowledge {
    fn learn(&mut self, facts: Facts) {
        self.facts = Some(self.facts.and_then(|known| known.meet(facts)).unwrap_or(facts));
    }

    fn learn_of_pointer(&mut self, name: &str, number: u64, width: u32) {
        match name {
            "align" => self.learn(Facts::aligned(width, number.trailing_zeros().min(width))),
            "nonnull" => self.learn(Facts::between(width, 1, mask(width))),
            "dereferenceable" => self.readable = self.readable.max(number),
            "dereferenceable_or_null" => self.readable_or_null = self.readable_or_null.max(number),
            _ => {}
        }
        self.is_defined |= self.readable > 0 || self.readable_or_null > 0;
    }

    fn read_attributes(&mut self, module: &Module, attributes: &Attributes, ty: Type) {
        let (width, is_pointer) = (module.types.width(ty), module.types.space(ty).is_some());
        for attribute in &attributes.0 {
            match attribute.setting {
                Setting::Flag if attribute.name == "noundef" => self.is_defined = true,
                Setting::Flag if is_pointer => self.learn_of_pointer(&attribute.name, 0, width),
                Setting::Number(number) if is_pointer => {
                    self.learn_of_pointer(&attribute.name, number, width)
                }
                Setting::Range(lane, start, end) if lane == module.types.lane(ty) => {
                    self.learn(range(width, start, end))
                }
                _ => {}
            }
        }
    }
}

/// From `start` up to but not including `end`, wrapping round if need be.
fn range(width: u32, start: u128, end: u128) -> Facts {
    let last = end.wrapping_sub(1) & mask(width);
    match (signed(width, start), signed(width, last)) {
        _ if start <= last => Facts::between(width, start, last),
        (least, greatest) if least <= greatest => Facts::signed_between(width, least, greatest),
        _ => Facts::unknown(width),
    }
}

impl Module {
    /// About a parameter of this type.
    pub fn knowledge_from(&self, attributes: &Attributes, ty: Type) -> Knowledge {
        let mut knowledge = Knowledge::default();
        knowledge.read_attributes(self, attributes, ty);
        knowledge
    }

    /// About the result of an instruction.
    pub fn knowledge_of(&self, instruction: &Instruction) -> Knowledge {
        let (mut knowledge, ty) = (Knowledge::default(), instruction.ty);
        if let Op::Call(call) = &instruction.op {
            knowledge.read_attributes(self, &call.result, ty);
            let callee = instruction.callee().and_then(|callee| self[self.symbol_of(callee)?].function());
            callee.inspect(|callee| knowledge.read_attributes(self, &callee.result, ty));
        }
        let width = self.types.width(ty);
        for attachment in &instruction.attachments {
            let items = self.items(attachment.node);
            let bits = |item: &Metadata| self.integer(item).unwrap_or_default();
            match attachment.name.as_str() {
                "noundef" => knowledge.is_defined = true,
                "range" => {
                    let ranges = items.chunks(2).map(|pair| range(width, bits(&pair[0]), bits(&pair[1])));
                    ranges.reduce(Facts::join).into_iter().for_each(|facts| knowledge.learn(facts));
                }
                name if self.types.space(ty).is_some() => {
                    knowledge.learn_of_pointer(name, items.first().map_or(0, bits) as u64, width);
                }
                _ => {}
            }
        }
        knowledge
    }
}
