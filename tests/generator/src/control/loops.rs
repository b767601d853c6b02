//! Loops with a counter, which may step over its limit or overflow on the way there.

use super::regions::Region;
use crate::comparisons::Comparison;
use crate::kernel::Kernel;
use crate::operands::{literal, ones};
use crate::registers::Register;

/// How many backward branches one run may take in all.
const MAX_TRIPS: u32 = 20;

pub(super) struct Loop {
    head: String,
    end: String,
    /// Whether to go on. Its first operand is the counter.
    goes_on: Comparison,
    stride: i64,
    tested: Tested,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tested {
    AfterStep,
    BeforeStep,
    AtTop,
}

impl Kernel {
    pub(super) fn open_loop(&mut self) {
        let (width, sign) = (self.width(), self.sign());
        let stride: i64 = self.dice.pick(&[1, 1, -1, -1, 2, 3, 4, -4, 32, 1 << (width - 2)]);
        let corner = self.dice.pick(&[0, 0, 8, 256, 1 << (width - 1), 1 << (width / 2)]);
        let limit = u64::wrapping_add_signed(corner, self.dice.pick(&[0, 0, -1, 1, -2]));
        let distance = stride
            .wrapping_mul(self.dice.pick(&[4, 2, 1, 3, 7, 0, -1]))
            .wrapping_add(self.dice.pick(&[0, 0, 0, 1]));
        let start = limit.wrapping_add_signed(distance.wrapping_neg());

        let [first, last] = [start, limit].map(|bits| match self.dice.one_in(4) {
            true => self.source(width).to_string(),
            false => literal(width, bits),
        });
        let counter = self.destination(width, width);
        self.line(format!("mov.b{width} {counter}, {first};"));
        let towards = if stride > 0 { ["lt", "le", "gt"] } else { ["gt", "ge", "lt"] };
        let test = self.dice.pick(&[towards[0], "ne", towards[1], towards[0], "ne", towards[2]]);
        let goes_on = Comparison { test, sign, a: counter, b: last };
        let tested =
            self.dice.pick(&[Tested::AfterStep, Tested::AtTop, Tested::AfterStep, Tested::BeforeStep]);
        let (head, end) = (self.new_label(), self.new_label());
        if self.dice.one_in(4) {
            self.leave_loop_unless(&goes_on, &end);
        }
        self.place(&head);
        if tested == Tested::AtTop {
            self.leave_loop_unless(&goes_on, &end);
        }
        self.compared = Some(goes_on.clone());
        let edge = self.dice.pick(&[limit.wrapping_add_signed(-stride.signum()), start, ones(width - 1)]);
        self.note_edge(counter, edge);
        self.ask_about(counter);
        self.control.regions.push(Region::Loop(Loop { head, end, goes_on, stride, tested }));
    }

    pub(super) fn close_loop(&mut self, Loop { head, end, goes_on, stride, tested }: Loop) {
        self.close_scopes();
        // An exit of its own, so that the counter's test stays as a compiler would write it.
        let has_trips_left = self.may_go_round("1");
        self.line(format!("@!{has_trips_left} bra {end};"));

        let (counter, width) = (goes_on.a, goes_on.a.width);
        let before = (tested == Tested::BeforeStep).then(|| self.condition(goes_on.clone()));
        self.instruction(format!("add.s{width} {counter}, {counter}, {stride}"));
        match before {
            Some(condition) => self.line(format!("@{condition} bra {head};")),
            None if tested == Tested::AtTop => self.line(format!("bra.uni {head};")),
            None if self.dice.one_in(3) => {
                self.leave_loop_unless(&goes_on, &end);
                self.line(format!("bra.uni {head};"));
            }
            None => {
                let condition = self.condition(goes_on);
                self.line(format!("@{condition} bra {head};"));
            }
        }
        self.place(&end);
        if self.dice.one_in(2) {
            self.ask_about(counter);
        }
    }

    /// Counts a trip, and says whether there are more and the condition holds.
    pub(super) fn may_go_round(&mut self, condition: &str) -> Register {
        self.line("add.u32 %trips, %trips, 1;");
        self.temporary(1, "setp.lt.and.u32", format!("%trips, {MAX_TRIPS}, {condition}"))
    }

    fn leave_loop_unless(&mut self, goes_on: &Comparison, end: &str) {
        let ends = self.condition(goes_on.clone().negated());
        self.line(format!("@{ends} bra {end};"));
    }

    /// Something that depends on the counter's range, and leaves the counter alone.
    fn ask_about(&mut self, counter: Register) {
        let answer = if counter.width < 64 && self.dice.one_in(3) {
            self.convert(counter, 's', 64)
        } else {
            let (sign, b) = (self.sign(), literal(counter.width, self.near_edge(counter)));
            self.test(&Comparison { test: "lt", sign, a: counter, b })
        };
        self.observe(answer);
    }
}
