//! What a thread gets from outside: special registers, other threads, calls and floats.

use crate::kernel::Kernel;
use crate::registers::Register;

pub const HELPERS: &str = "\
.func (.reg .b32 result) helper(.reg .b32 value)
{
    add.cc.u32 result, value, value;
    ret;
}

.func (.param .b32 old) swap(.param .b32 new)
{
    .reg .b32 %value<2>;
    ld.param.b32 %value0, [new]; ld.shared.b32 %value1, [tile+4];
    and.b32 %value0, %value0, 0xfffc; shr.u32 %value1, %value1, 16;
    st.shared.b32 [tile+4], %value0; st.param.b32 [old], %value1;
    ret;
}
";

impl Kernel {
    /// A special register, or an address as a number.
    pub fn special_input(&mut self) {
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

    pub fn opaque(&mut self) {
        let (a, b) = (self.source(32), self.source(32));
        match self.dice.below(12) {
            0..=2 => self.exchange(a),
            3..=5 => self.fence(),
            6 => {
                let vote = self.predicate();
                self.result(32, "vote.sync.ballot.b32", format!("{vote}, -1"));
            }
            7 => _ = self.result(32, "vadd.u32.u32.u32", format!("{a}.b1, {b}.h0")),
            8 => {
                let mnemonic = self.dice.pick(&["mul.f32", "add.f32", "mul.rn.f32"]);
                self.result(32, mnemonic, format!("{a}, {b}"));
            }
            9 => {
                let (sign, bits) = (self.sign(), self.dice.pick(&[8, 16, 32]));
                let result = self.result(32, &format!("cvt.rzi.{sign}{bits}.f32"), a);
                self.note_write(result, bits);
            }
            _ => {
                let number = self.any_source();
                self.convert_to_float(number);
            }
        }
    }

    pub fn convert_to_float(&mut self, number: Register) {
        let (rounding, width) =
            (self.dice.pick(&["rn", "rz", "rm", "rp"]), self.dice.pick(&[32, 64, 32, 16]));
        let mnemonic = format!("cvt.{rounding}.f{width}.{}{}", self.sign(), number.width);
        self.result(width, &mnemonic, number);
    }

    /// Something that no access may be moved across.
    pub fn fence(&mut self) {
        let value = self.source(32);
        match self.dice.below(5) {
            0 => {
                let barrier = self.dice.pick(&["bar.sync 0", "membar.gl", "bar.warp.sync -1"]);
                self.instruction(barrier);
            }
            1 | 2 => {
                let ((space, base), offset) = (
                    self.dice.pick(&[("global", "%out"), ("global", "%in"), ("shared", "tile")]),
                    4 * self.dice.below(8),
                );
                self.result(32, &format!("atom.{space}.add.u32"), format!("[{base}+{offset}], {value}"));
            }
            3 => {
                let result = self.destination(32, 32);
                self.instruction(format!("call ({result}), helper, ({value})"));
            }
            _ => {
                let result = self.destination(32, 32);
                self.line(format!("{{ .param .b32 given; st.param.b32 [given], {value}; .param .b32 taken;"));
                self.line(format!("call.uni (taken), swap, (given); ld.param.b32 {result}, [taken]; }}"));
            }
        }
    }

    /// Other threads' values, which may share this thread's facts.
    fn exchange(&mut self, source: Register) {
        let members = self.dice.pick(&["-1", "-1", "0xffffffff", "0xffff"]);
        let (guard, mut bits) = (self.guard_one_in(8), self.significant(source));
        let (mnemonic, rest) = if self.is_recent && self.dice.one_in(2) {
            let operation = self.dice.pick(&["add.u", "add.s", "min.u", "max.s", "and.b", "or.b", "xor.b"]);
            bits += if operation.starts_with("add") { 5 } else { 0 };
            (format!("redux.sync.{operation}32"), format!(", {source}"))
        } else {
            let (mode, lane) = (self.dice.pick(&["bfly", "up", "down", "idx"]), self.amount(32));
            let in_range =
                if self.dice.one_in(2) { format!("|{}", self.destination(1, 1)) } else { String::new() };
            (format!("shfl.sync.{mode}.b32"), format!("{in_range}, {source}, {lane}, 31"))
        };
        let result = self.destination(32, bits);
        self.line(format!("{guard}{mnemonic} {result}{rest}, {members};"));
        self.consume(result);
    }
}
