//! Sums that differ by a constant, unless a step on the way overflows.

use crate::kernel::Kernel;
use crate::operands::literal;
use crate::registers::Register;

/// `factor * extend(inner(index + displacement))`, which can be written for any displacement.
#[derive(Clone)]
pub struct Formula {
    index: Register,
    /// How the displacement is applied.
    displace: &'static str,
    /// The start of a mnemonic, and any second operand.
    inner: Option<(&'static str, String)>,
    sign: char,
    width: u32,
    factor: u32,
}

impl Kernel {
    /// A formula whose results have `width`, and an index of half that.
    pub fn formula(&mut self, width: u32, factor: u32) -> Formula {
        let (half, sign) = (width / 2, self.sign());
        let index = match self.dice.below(4) {
            0 => self.source(half),
            1 => {
                // A small displacement just overflows, or just does not.
                let (source, room) = (self.any_register(half), 1 + u64::from(self.dice.below(5)));
                let ends = if sign == 's' {
                    [(1 << (half - 1)) + room, (1 << (half - 1)) - room]
                } else {
                    [room - 1, room.wrapping_neg()]
                };
                self.value_between(source, sign, ends)
            }
            _ => {
                let extent = self.extent(half);
                self.value_in(extent)
            }
        };
        let zeros = self.dice.pick(&[2, 0, 2, 1, 3, 0, 4]);
        let index = self.temporary(half, &format!("shl.b{half}"), format!("{index}, {zeros}"));
        let inner = self.dice.one_in(3).then(|| match self.dice.below(4) {
            0 => (self.dice.pick(&["neg.s", "not.b"]), String::new()),
            1 => (
                self.dice.pick(&["shl.b", "mul.lo.s"]),
                format!(", {}", self.dice.pick(&[1, 2, 3, half - 1])),
            ),
            2 => (self.dice.pick(&["mul.lo.s", "add.s", "xor.b"]), format!(", {:#x}", self.constant(half))),
            _ => (self.dice.pick(&["add.s", "sub.s", "or.b"]), format!(", {}", self.operand(half))),
        });
        let displace = self.dice.pick(&["add.s", "or.b", "add.s", "xor.b", "sub.s"]);
        Formula { index, displace, inner, sign, width, factor }
    }

    /// Writes `base` plus the formula.
    pub fn evaluate(&mut self, formula: &Formula, displacement: u64, base: &str) -> Register {
        let &Formula { index, displace, width, factor, .. } = formula;
        let (half, sign) = (index.width, if self.dice.one_in(16) { self.sign() } else { formula.sign });
        let operand =
            literal(half, if displace == "sub.s" { displacement.wrapping_neg() } else { displacement });
        let mut narrow = self.temporary(half, &format!("{displace}{half}"), format!("{index}, {operand}"));
        if let Some((opcode, rest)) = &formula.inner {
            narrow = self.temporary(half, &format!("{opcode}{half}"), format!("{narrow}{rest}"));
        }
        let scaled = match self.dice.below(4) {
            0 => {
                return self.temporary(
                    width,
                    &format!("mad.wide.{sign}{half}"),
                    format!("{narrow}, {factor}, {base}"),
                );
            }
            1 => self.temporary(width, &format!("mul.wide.{sign}{half}"), format!("{narrow}, {factor}")),
            _ => {
                let wide = self.convert(narrow, sign, width);
                match factor.is_power_of_two() {
                    true => {
                        self.temporary(width, &format!("shl.b{width}"), format!("{wide}, {}", factor.ilog2()))
                    }
                    false => self.temporary(width, &format!("mul.lo.s{width}"), format!("{wide}, {factor}")),
                }
            }
        };
        self.temporary(width, &format!("add.s{width}"), format!("{base}, {scaled}"))
    }

    /// The same formula twice, and what tells the results apart.
    pub fn similar_sums(&mut self) {
        let (width, factor) = (self.dice.pick(&[64, 32]), self.dice.pick(&[4, 1, 8, 12]));
        let (formula, base) = (self.formula(width, factor), self.operand(width));
        let [first, second] = [(); 2].map(|()| {
            let displacement = u64::from(self.dice.below(7)).wrapping_sub(2);
            self.evaluate(&formula, displacement, &base)
        });
        if self.dice.one_in(2) {
            self.result(width, &format!("sub.s{width}"), format!("{second}, {first}"));
        } else {
            self.observe(first);
            self.keep(second);
        }
        self.observe_latest();
    }
}
