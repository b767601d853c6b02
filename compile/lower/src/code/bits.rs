//! Counts and permutations of bits. A count has 32 bits.

use ptx_opt_ir::IntegerOp;

use super::{Code, Scalar};

impl Code<'_> {
    fn count(&self, name: &str, value: Scalar) -> Scalar {
        self.compute(32, format_args!("{name}.b{}", value.width), &[value])
    }

    pub fn ones(&self, value: Scalar) -> Scalar {
        match self.resize(value, false, value.register_width().max(32)) {
            whole if whole.is_wide() => self.add(self.ones(whole.halves()[0]), self.ones(whole.halves()[1])),
            whole => self.count("popc", whole),
        }
    }

    pub fn leading_zeros(&self, value: Scalar) -> Scalar {
        let whole = self.resize(value, false, value.register_width().max(32));
        let count = match whole.halves() {
            [low, high] if whole.is_wide() => self.select(
                self.is_zero(high),
                self.add(self.count("clz", low), Scalar::word(64)),
                self.count("clz", high),
            ),
            _ => self.count("clz", whole),
        };
        self.sub(count, Scalar::word(whole.width - value.width))
    }

    pub fn trailing_zeros(&self, value: Scalar) -> Scalar {
        self.leading_zeros(self.reverse_bits(value))
    }

    pub fn reverse_bits(&self, value: Scalar) -> Scalar {
        self.reversed(value, |word| self.compute(32, "brev.b32", &[word]))
    }

    pub fn reverse_bytes(&self, value: Scalar) -> Scalar {
        self.reversed(value, |word| {
            self.compute(32, "prmt.b32", &[word, Scalar::word(0), Scalar::word(0x0123)])
        })
    }

    fn reversed(&self, value: Scalar, reverse_word: impl Fn(Scalar) -> Scalar) -> Scalar {
        let whole = self.any_width(value, value.register_width().max(32));
        let words = Vec::from_iter(self.split(&[whole], 32).into_iter().rev().map(reverse_word));
        self.any_width(self.shift_right(self.concat(&words), whole.width - value.width, false), value.width)
    }

    /// The high part of `high:low` shifted left, or the low part of it shifted right, modulo the width.
    pub fn funnel_shift(&self, is_left: bool, [high, low, amount]: [Scalar; 3]) -> Scalar {
        let width = high.width;
        if width == 32 {
            return self.compute(
                32,
                if is_left { "shf.l.wrap.b32" } else { "shf.r.wrap.b32" },
                &[low, high, amount],
            );
        }
        let amount = match width.is_power_of_two() {
            true => self.and(self.any_width(amount, 32), Scalar::word(width - 1)),
            false => self.resize(self.integer(IntegerOp::URem, amount, amount.like(width.into())), false, 32),
        };
        let rest = self.sub(Scalar::word(width), amount);
        let (left, right) = if is_left { (amount, rest) } else { (rest, amount) };
        // At least 16 bits, where a shift by the whole width leaves nothing of it.
        let [high, low] = [self.any_width(high, width.max(16)), self.extended(low, false)];
        let [high, low] =
            [self.integer(IntegerOp::Shl, high, left), self.integer(IntegerOp::LShr, low, right)];
        self.any_width(self.or(self.any_width(high, low.width), low), width)
    }
}
