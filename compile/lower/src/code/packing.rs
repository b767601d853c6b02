//! Regroups a row of bits, the lowest first, into scalars of other widths.

use super::{Code, Form, Scalar};

impl Code<'_> {
    /// Bits that are left over are dropped, and those that are missing are zeros.
    pub fn repack(&self, parts: &[Scalar], widths: impl IntoIterator<Item = u32>) -> Vec<Scalar> {
        // The parts to come, the next one last, and how much of that one is already taken.
        let (mut rest, mut taken, mut pieces) = (Vec::from_iter(parts.iter().rev().copied()), 0, Vec::new());
        let next = |mut missing: u32| {
            pieces.clear();
            while missing > 0 {
                let part = rest.pop().unwrap_or(Scalar::constant(missing, 0));
                if taken == 0
                    && (part.width == 2 * missing && missing >= 16 || part.width >= 64.max(2 * missing))
                    && part.width.is_power_of_two()
                {
                    rest.extend(self.unpack(part).into_iter().rev());
                    continue;
                }
                let length = missing.min(part.width - taken);
                pieces.push(self.field(part, taken, length));
                (missing, taken) = (missing - length, (taken + length) % part.width);
                rest.extend((taken > 0).then_some(part));
            }
            self.concat(&pieces)
        };
        widths.into_iter().map(next).collect()
    }

    /// Into scalars of one width, which divides the whole.
    pub fn split(&self, parts: &[Scalar], width: u32) -> Vec<Scalar> {
        let total: u32 = parts.iter().map(|part| part.width).sum();
        self.repack(parts, std::iter::repeat_n(width, (total / width) as usize))
    }

    fn field(&self, whole: Scalar, offset: u32, width: u32) -> Scalar {
        match whole.form {
            Form::Constant(bits) => Scalar::constant(width, bits >> offset),
            Form::Undefined => Scalar::undefined(width),
            _ if width == whole.width => whole,
            _ => {
                let field = self.any_width(
                    self.shift_right(Scalar { width: whole.register_width(), ..whole }, offset, false),
                    width,
                );
                self.fields.borrow_mut().insert(field, (whole, offset));
                field
            }
        }
    }

    /// The halves of 32, 64 or 128 bits.
    fn unpack(&self, whole: Scalar) -> [Scalar; 2] {
        let half = whole.width / 2;
        match whole.form {
            Form::Pair(..) => whole.halves(),
            Form::Register(_) => {
                let [low, high] = [self.fresh(half), self.fresh(half)];
                self.line(format_args!("mov.b{} {{{low}, {high}}}, {whole}", whole.width));
                self.fields.borrow_mut().extend([(low, (whole, 0)), (high, (whole, half))]);
                [low, high]
            }
            _ => [0, half].map(|offset| self.field(whole, offset, half)),
        }
    }

    /// They have at most 128 bits in all.
    pub fn concat(&self, pieces: &[Scalar]) -> Scalar {
        if let Some(whole) = self.source(pieces).filter(|_| pieces.len() > 1) {
            return whole;
        }
        let width: u32 = pieces.iter().map(|piece| piece.width).sum();
        let offsets =
            pieces.iter().scan(0, |offset, piece| Some(std::mem::replace(offset, *offset + piece.width)));
        let middle =
            offsets.clone().position(|offset| 2 * offset == width).filter(|_| matches!(width, 32 | 64 | 128));
        let permute = |a, b, selector| self.compute(32, "prmt.b32", &[a, b, Scalar::word(selector)]);
        match (pieces, middle) {
            (&[only], _) => only,
            _ if pieces.iter().all(|piece| piece.form == Form::Undefined) => Scalar::undefined(width),
            (_, middle) if middle.is_none() || pieces.iter().all(|piece| piece.as_constant().is_some()) => {
                let placed =
                    pieces.iter().zip(offsets).map(|(&piece, offset)| match offset + piece.width == width {
                        true => self.shift_left(self.any_width(piece, width), offset),
                        false => self.shift_left(self.resize(piece, false, width), offset),
                    });
                placed.fold(Scalar::constant(width, 0), |all, piece| self.or(all, piece))
            }
            (&[a, b, c, d], _) if pieces.iter().all(|piece| piece.width == 8) => {
                let [a, b, c, d] = [a, b, c, d].map(|byte| self.any_width(byte, 32));
                permute(permute(a, b, 0x3340), permute(c, d, 0x3340), 0x5410)
            }
            (_, middle) => {
                let (low, high) = pieces.split_at(middle.expect("the other case is above"));
                self.pack([self.concat(low), self.concat(high)])
            }
        }
    }

    /// The scalar that the pieces were taken from, if they are all of it.
    fn source(&self, pieces: &[Scalar]) -> Option<Scalar> {
        let fields = self.fields.borrow();
        let whole = fields.get(pieces.first()?)?.0;
        let follows = |offset, piece: &Scalar| {
            (fields.get(piece) == Some(&(whole, offset))).then_some(offset + piece.width)
        };
        (pieces.iter().try_fold(0, follows)? == whole.width).then_some(whole)
    }

    fn pack(&self, halves @ [low, high]: [Scalar; 2]) -> Scalar {
        self.source(&halves).unwrap_or_else(|| match low.width {
            64 => self.pair(low, high),
            half => {
                let (whole, [low, high]) = (self.fresh(2 * half), halves.map(|half| self.held(half)));
                self.line(format_args!("mov.b{} {whole}, {{{low}, {high}}}", whole.width));
                whole
            }
        })
    }
}
