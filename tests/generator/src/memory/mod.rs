//! Single loads and stores, which overlap one another.

mod buffers;
mod runs;

use self::buffers::REACH;
pub use self::buffers::VARIABLES;
use crate::kernel::Kernel;
use crate::operands::braces;
use crate::registers::Register;

impl Kernel {
    /// Gives a register its first value.
    pub fn initialize(&mut self, register: Register) {
        let bits = if self.dice.one_in(2) { self.element_width(register.width) } else { register.width };
        let (space, base) = self.dice.pick(&[(".global", "%in"), (".param", "scalars")]);
        let (sign, offset) = (self.sign(), self.aligned_offset(bits / 8) + REACH * self.dice.below(2));
        self.line(format!("ld{space}.{sign}{bits} {register}, [{base}+{offset}];"));
        self.note_write(register, bits);
    }

    pub fn load(&mut self) {
        if self.dice.one_in(4) {
            return self.special_input();
        }
        let (width, kind) = (self.width(), self.dice.pick(&['u', 's', 'b']));
        let bits = self.element_width(width);
        let lanes = self.lane_count(bits);
        let (modifiers, address, policy) = self.single_access(lanes * bits / 8, false);
        let results = braces(&self.destinations(width, bits, lanes));
        self.instruction(format!("ld{modifiers}{}.{kind}{bits} {results}, {address}{policy}", vector(lanes)));
    }

    pub fn store(&mut self) {
        let width = self.width();
        let bits = self.element_width(width);
        let lanes = self.lane_count(bits);
        let (modifiers, address, policy) = self.single_access(lanes * bits / 8, true);
        let values = braces(&(0..lanes).map(|_| self.source(width)).collect::<Vec<_>>());
        self.instruction(format!("st{modifiers}{}.b{bits} {address}, {values}{policy}", vector(lanes)));
    }

    /// Its modifiers, its address and any cache policy.
    fn single_access(&mut self, bytes: u32, is_store: bool) -> (String, String, String) {
        let pointer = self.pointer(bytes, is_store);
        let modifiers = self.modifiers(&pointer, is_store);
        let policy = self.policy(&modifiers);
        (modifiers, format!("[{}+{}]", pointer.base, self.aligned_offset(bytes)), policy)
    }

    fn element_width(&mut self, register_width: u32) -> u32 {
        self.dice.pick(&[8, 8, 16, 32, 64]).min(register_width)
    }

    fn lane_count(&mut self, element_width: u32) -> u32 {
        self.dice.pick(&[1, 2, 1, if element_width < 64 { 4 } else { 2 }])
    }

    fn aligned_offset(&mut self, bytes: u32) -> u32 {
        bytes * self.dice.below(REACH / bytes)
    }
}

fn vector(lanes: u32) -> String {
    if lanes == 1 { String::new() } else { format!(".v{lanes}") }
}
