//! Comparisons at the edge of a range, and work on two values whose order is known, or only seems to be.

use crate::kernel::Kernel;
use crate::operands::literal;
use crate::registers::Register;

/// Each test, with the one that holds of the swapped operands and the one that holds when it does not.
const TESTS: [[&str; 3]; 6] = [
    ["lt", "gt", "ge"],
    ["le", "ge", "gt"],
    ["gt", "lt", "le"],
    ["ge", "le", "lt"],
    ["eq", "eq", "ne"],
    ["ne", "ne", "eq"],
];

#[derive(Clone)]
pub struct Comparison {
    pub test: &'static str,
    pub sign: char,
    pub a: Register,
    pub b: String,
}

impl Comparison {
    fn spellings(&self) -> [&'static str; 3] {
        *TESTS.iter().find(|row| row[0] == self.test).expect("it is a test")
    }

    pub fn negated(self) -> Self {
        Self { test: self.spellings()[2], ..self }
    }
}

impl Kernel {
    fn any_test(&mut self) -> &'static str {
        self.dice.pick(&TESTS)[0]
    }

    /// A comparison of a live value, or the latest one again with another test.
    pub fn any_comparison(&mut self) -> Comparison {
        let test = self.any_test();
        if let Some(latest) = self.compared.clone().filter(|_| self.dice.one_in(4)) {
            return Comparison { test, sign: self.sign_like(latest.sign), ..latest };
        }
        let a = self.any_source();
        if self.dice.one_in(8) {
            return self.lane_against_bound(a);
        }
        let b = match self.dice.below(3) {
            0 => self.any_register(a.width).to_string(),
            kind => {
                let bound = if kind == 1 { self.near_edge(a) } else { self.constant(a.width) };
                self.note_edge(a, bound);
                literal(a.width, bound)
            }
        };
        let comparison = Comparison { test, sign: self.sign(), a, b };
        self.compared = Some(comparison.clone());
        comparison
    }

    /// The mask of one lane of a vector, whose bound may or may not be a multiple of its length.
    fn lane_against_bound(&mut self, first: Register) -> Comparison {
        let (width, bound, lane, shift) =
            (first.width, self.any_register(first.width), self.dice.below(8), 1 + self.dice.below(3));
        let a = self.temporary(width, &format!("or.b{width}"), format!("{first}, {lane}"));
        let b = self.temporary(width, &format!("shl.b{width}"), format!("{bound}, {shift}")).to_string();
        Comparison { test: self.dice.pick(&["lt", "ge", "le"]), sign: self.sign(), a, b }
    }

    /// Whether the first or a later lane is before a bound. Rarely the later one may have another sign.
    fn either_lane(&mut self) {
        let (first, sign) = (self.source(32), self.sign());
        let (bound, lane) = (self.any_register(32), if self.dice.one_in(4) { 1 << 31 } else { 3u32 });
        let later = self.temporary(32, "or.b32", format!("{first}, {lane}"));
        let [a, b] =
            [first, later].map(|a| self.temporary(1, &format!("setp.lt.{sign}32"), format!("{a}, {bound}")));
        self.result(1, "or.pred", format!("{a}, {b}"));
    }

    /// The test, the type and the operands, either way round.
    fn spell(&mut self, comparison: &Comparison) -> (&'static str, String, String) {
        let Comparison { test, sign, a, b } = comparison;
        let ty = format!("{sign}{}", a.width);
        match self.dice.one_in(4) {
            true => (comparison.spellings()[1], ty, format!("{b}, {a}")),
            false => (test, ty, format!("{a}, {b}")),
        }
    }

    /// A temporary that says whether the comparison holds.
    pub fn test(&mut self, comparison: &Comparison) -> Register {
        let (test, ty, operands) = self.spell(comparison);
        self.temporary(1, &format!("setp.{test}.{ty}"), operands)
    }

    /// `%p` or `!%p`, for whether the comparison holds.
    pub fn condition(&mut self, comparison: Comparison) -> String {
        match self.dice.one_in(3) {
            true => format!("!{}", self.test(&comparison.negated())),
            false => self.test(&comparison).to_string(),
        }
    }

    /// A condition that says something about a live value, directly or through one operation.
    pub fn any_condition(&mut self) -> String {
        if self.dice.one_in(3) {
            return self.predicate();
        }
        let mut comparison = self.any_comparison();
        if self.dice.one_in(3) {
            let (a, width) = (comparison.a, comparison.a.width);
            let opcode =
                self.dice.pick(&["add.s", "sub.s", "and.b", "or.b", "xor.b", "shl.b", "shr.u", "shr.s"]);
            let b =
                if opcode.starts_with("sh") { self.count(width).to_string() } else { self.operand(width) };
            comparison.a = self.temporary(width, &format!("{opcode}{width}"), format!("{a}, {b}"));
        }
        self.condition(comparison)
    }

    /// Writes a predicate, or a truth as a number, to the pool.
    pub fn comparison(&mut self) {
        if self.dice.one_in(24) {
            return self.either_lane();
        }
        if self.dice.one_in(5) {
            let (opcode, a, b) =
                (self.dice.pick(&["and", "or", "xor", "not"]), self.source(1), self.predicate());
            let operands = if opcode == "not" { a.to_string() } else { format!("{a}, {b}") };
            self.result(1, &format!("{opcode}.pred"), operands);
            return;
        }
        let comparison = self.any_comparison();
        self.write_comparison(&comparison);
    }

    fn write_comparison(&mut self, comparison: &Comparison) {
        let (test, ty, operands) = self.spell(comparison);
        let (combine, third) = match self.dice.one_in(4) {
            true => (self.dice.pick(&[".and", ".or", ".xor"]), format!(", {}", self.predicate())),
            false => ("", String::new()),
        };
        let (opcode, result_type, results) = match self.dice.below(6) {
            4 => ("set", self.dice.pick(&[".u32", ".f32"]), self.destinations(32, 1, 1)),
            5 => ("setp", "", self.destinations(1, 1, 2)),
            _ => ("setp", "", self.destinations(1, 1, 1)),
        };
        let results = results.iter().map(ToString::to_string).collect::<Vec<_>>().join("|");
        self.instruction(format!("{opcode}.{test}{combine}{result_type}.{ty} {results}, {operands}{third}"));
    }

    pub fn compare(&mut self, a: Register, b: &str, sign: char) {
        let comparison = Comparison { test: self.any_test(), sign, a, b: b.to_owned() };
        self.write_comparison(&comparison);
    }

    /// Operations on two values that are related.
    pub fn relation(&mut self) {
        let (mut pair, sign) = self.related_pair();
        if pair[0].width < 64 && self.dice.one_in(4) {
            let extension = self.sign();
            pair = pair.map(|narrow| {
                let sign = self.sign_like(extension);
                self.convert(narrow, sign, 2 * narrow.width)
            });
        }
        for _ in 0..=self.dice.below(2) {
            if self.dice.one_in(3) {
                pair.swap(0, 1);
            }
            let ([a, b], sign) = (pair, self.sign_like(sign));
            match self.dice.pick(&["setp", "setp", "div", "min", "max", "sub"]) {
                "setp" => self.compare(a, &b.to_string(), sign),
                "div" => self.divide(a, &b.to_string(), sign),
                opcode => {
                    let result =
                        self.result(a.width, &format!("{opcode}.{sign}{}", a.width), format!("{a}, {b}"));
                    self.note_edge(result, 0);
                }
            }
            self.observe_latest();
        }
    }

    fn related_pair(&mut self) -> ([Register; 2], char) {
        let (width, sign) = (self.width(), self.sign());
        let [a, b] = [(); 2].map(|()| self.any_register(width));
        let pair = match self.dice.below(6) {
            0 => {
                let (level, axis) = (self.dice.pick(&["tid", "ctaid"]), self.dice.pick(&['x', 'y', 'z']));
                let near_misses =
                    [format!("%n{level}.{axis}"), format!("%n{level}.x"), format!("%nctaid.{axis}")];
                let size = &near_misses[self.dice.pick(&[0, 0, 1, 2])];
                [&format!("%{level}.{axis}"), size].map(|name| self.temporary(32, "mov.u32", name))
            }
            1 => {
                // A remainder of a division by zero need not be below the divisor. At 64 bits it may not be used.
                let least = u32::from(width == 64 || !self.dice.one_in(3));
                let divisor = self.temporary(width, &format!("max.u{width}"), format!("{b}, {least}"));
                [self.temporary(width, &format!("rem.u{width}"), format!("{a}, {divisor}")), divisor]
            }
            _ => {
                let comparison = Comparison { test: self.any_test(), sign, a, b: b.to_string() };
                self.compared = Some(comparison.clone());
                self.require(comparison);
                [a, b]
            }
        };
        (pair, sign)
    }
}
