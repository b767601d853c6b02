//! Loads and stores that overlap, and the other things that a thread gets from outside.

use crate::kernel::{Kernel, Register, braces};

/// The bytes of each buffer that loads and stores use. It is small, so that they alias.
const BUFFER: u32 = 32;

impl Kernel {
    /// Gives a register its first value.
    pub fn initialize(&mut self, register: Register) {
        let (bits, sign) = (self.element_width(register.width), self.sign());
        let (space, base) = self.dice.pick(&[(".global", "%in"), (".param", "scalars")]);
        let offset = self.aligned_offset(bits / 8);
        self.line(format!("ld{space}.{sign}{bits} {register}, [{base}+{offset}];"));
        self.note_write(register, bits);
    }

    pub fn load(&mut self) {
        if self.dice.one_in(5) {
            return self.input();
        }
        let (width, kind) = (self.width(), self.dice.pick(&['u', 's', 'b']));
        let bits = self.element_width(width);
        let (vector, lanes) = self.vector(bits);
        let (space, address) = match self.dice.one_in(6) {
            true => (".param", format!("[scalars+{}]", self.aligned_offset(lanes * bits / 8))),
            false => self.address(lanes * bits / 8),
        };
        let results = braces(&self.destinations(width, bits, lanes));
        self.instruction(format!("ld{space}{vector}.{kind}{bits} {results}, {address}"));
    }

    pub fn store(&mut self) {
        let width = self.width();
        let bits = self.element_width(width);
        let (vector, lanes) = self.vector(bits);
        let (space, address) = self.address(lanes * bits / 8);
        let values = braces(&(0..lanes).map(|_| self.source(width)).collect::<Vec<_>>());
        self.instruction(format!("st{space}{vector}.b{bits} {address}, {values}"));
    }

    /// A special register, or an address as a number.
    fn input(&mut self) {
        let (name, bits) = self.dice.pick(&[
            ("%tid.x", 10),
            ("%tid.x", 7),
            ("%tid.x", 5),
            ("%tid.y", 6),
            ("%tid.z", 6),
            ("%ntid.x", 10),
            ("%ntid.y", 4),
            ("%ntid.z", 6),
            ("%ctaid.x", 31),
            ("%ctaid.y", 16),
            ("%nctaid.x", 31),
            ("%nctaid.z", 16),
            ("%laneid", 5),
            ("%lanemask_lt", 31),
            ("%lanemask_le", 31),
            ("%lanemask_gt", 31),
            ("%lanemask_ge", 31),
            ("%clock", 32),
            ("tile", 32),
        ]);
        let result = self.destination(32, bits);
        self.instruction(format!("mov.u32 {result}, {name}"));
        if name == "tile" || name.starts_with("%lanemask") {
            let alignment = self.dice.pick(&[2, 16, 32]);
            self.line(format!("and.b32 {result}, {result}, -{alignment};"));
        }
    }

    /// Instructions that the optimizer does not model.
    pub fn opaque(&mut self) {
        let (a, b) = (self.source(32), self.source(32));
        let result = self.destination(32, 32);
        let text = match self.dice.below(10) {
            0 => format!("atom.global.add.u32 {result}, [%out+{}], {a}", self.aligned_offset(4)),
            1 => format!("shfl.sync.bfly.b32 {result}|{}, {a}, 1, 31, -1", self.destination(1, 1)),
            2 => format!("vote.sync.ballot.b32 {result}, {}, -1", self.predicate()),
            3 => format!("call ({result}), helper, ({a})"),
            4 => format!("vadd.u32.u32.u32 {result}, {a}.b1, {b}.h0"),
            5 => "bar.sync 0".into(),
            6 => format!("{}.f32 {result}, {a}, {b}", self.dice.pick(&["mul", "add", "mul.rn"])),
            7 => {
                let (sign, bits) = (self.sign(), self.dice.pick(&[8, 16, 32]));
                self.note_write(result, bits);
                format!("cvt.rzi.{sign}{bits}.f32 {result}, {a}")
            }
            _ => {
                let width = self.width();
                format!("cvt.rn.f32.{}{width} {result}, {}", self.sign(), self.source(width))
            }
        };
        self.instruction(text);
    }

    fn element_width(&mut self, register_width: u32) -> u32 {
        self.dice.pick(&[8, 8, 16, 32, 64]).min(register_width)
    }

    fn vector(&mut self, element_width: u32) -> (&'static str, u32) {
        self.dice.pick(&[
            ("", 1),
            (".v2", 2),
            ("", 1),
            if element_width < 64 { (".v4", 4) } else { (".v2", 2) },
        ])
    }

    fn aligned_offset(&mut self, bytes: u32) -> u32 {
        bytes * self.dice.below(BUFFER / bytes)
    }

    /// The modifiers and the operand of an aligned access.
    fn address(&mut self, bytes: u32) -> (&'static str, String) {
        let offset = self.aligned_offset(bytes);
        let (space, base) = match self.dice.below(8) {
            0 | 1 => (".global", "%in"),
            2 => (self.dice.pick(&[".global", "", ".volatile.global"]), "%out"),
            3 => (".shared", "tile"),
            4 => (".local", "scratch"),
            5 => {
                let (space, variable) = self.dice.pick(&[("shared", "tile"), ("local", "scratch")]);
                self.line(format!("mov.u64 %address, {variable}; cvta.{space}.u64 %address, %address;"));
                ("", "%address")
            }
            _ => {
                let (index, base) = (self.source(32), self.dice.pick(&["%in", "%out"]));
                self.line(format!(
                    "and.b32 %index, {index}, {}; cvt.u64.u32 %address, %index;",
                    BUFFER - bytes
                ));
                self.line(format!("add.s64 %address, %address, {base};"));
                (".global", "%address")
            }
        };
        (space, format!("[{base}+{offset}]"))
    }
}
