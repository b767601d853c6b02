//! Loops of three trips, each around one idiom that carries something from trip to trip, or keeps something fixed.

use crate::kernel::Kernel;

impl Kernel {
    pub fn short_loop(&mut self) {
        if self.dice.one_in(2) { self.carry_halves() } else { self.divide_in_each_trip() }
    }

    fn three_times(&mut self, body: impl FnOnce(&mut Self)) {
        let (trips, top) = (self.temporary(32, "mov.b32", 0), self.new_label());
        self.line(format!("{top}: // three trips"));
        body(self);
        self.line(format!("add.s32 {trips}, {trips}, 1;"));
        let goes_on = self.temporary(1, "setp.lt.u32", format!("{trips}, 3"));
        self.line(format!("@{goes_on} bra {top};"));
    }

    /// Now and then the halves are swapped, or only one is written.
    fn carry_halves(&mut self) {
        let ([low, high], start) =
            ([1, 2].map(|number| self.temporary(16, "mov.b16", number)), self.source(32));
        if !self.dice.one_in(3) {
            self.line(format!("mov.b32 {{{low}, {high}}}, {start};"));
        }
        self.three_times(|kernel| {
            let word = kernel.temporary(32, "mov.b32", format!("{{{low}, {high}}}"));
            kernel.observe(word);
            let next = kernel.temporary(32, "mad.lo.s32", format!("{word}, 0x10003, {start}"));
            let (guard, spare) = (kernel.guard_one_in(8), kernel.new_temporary(16));
            let [first, second] =
                kernel.dice.pick(&[[low, high], [low, high], [low, high], [high, low], [low, spare]]);
            kernel.line(format!("{guard}mov.b32 {{{first}, {second}}}, {next};"));
        });
    }

    /// Behind a branch, by a divisor that is odd, and usually the same.
    fn divide_in_each_trip(&mut self) {
        let width = self.dice.pick(&[32, 64]);
        let (source, dividend, sign) = (self.any_register(width), self.any_register(32), self.sign_like('u'));
        let bounded = self.temporary(width, &format!("and.b{width}"), format!("{source}, 0x7ffffff"));
        let whole = self.temporary(width, &format!("or.b{width}"), format!("{bounded}, 1"));
        self.three_times(|kernel| {
            let (skip, is_skipped) =
                (kernel.new_label(), kernel.temporary(1, "setp.eq.u32", format!("{dividend}, 5")));
            kernel.line(format!("@{is_skipped} bra {skip};"));
            let divisor = if width == 64 { kernel.temporary(32, "cvt.u32.u64", whole) } else { whole };
            let opcode = kernel.dice.pick(&["div", "rem"]);
            let result =
                kernel.temporary(32, &format!("{opcode}.{sign}32"), format!("{dividend}, {divisor}"));
            kernel.observe(result);
            kernel.line(format!("{skip}:"));
            if kernel.dice.one_in(4) {
                kernel.line(format!("add.s{width} {whole}, {whole}, 2;"));
            }
        });
    }
}
