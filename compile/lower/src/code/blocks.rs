//! Copies and fills blocks of memory.

use ptx_opt_ir::Predicate;

use super::{Base, Code, Place, Run, Scalar, Space};

/// A longer block gets a loop.
const MAX_UNROLLED_BYTES: u64 = 128;

fn bytes(count: u64) -> Run {
    let width = if count.is_multiple_of(4) { 32 } else { 8 };
    Run { width, lanes: (8 * count) as u32 / width }
}

/// Runs that cover a block, with their offsets.
fn runs(length: u64) -> impl Iterator<Item = (u64, Run)> {
    let rest = length % 4;
    [(0, length - rest), (length - rest, rest)]
        .into_iter()
        .filter(|it| it.1 > 0)
        .map(|(offset, count)| (offset, bytes(count)))
}

impl Code<'_> {
    /// Everything is read before anything is written, so the blocks may overlap.
    pub fn copy_unrolled(&self, to: Place, from: Place, length: u64) {
        let unit = to.widest().min(from.widest());
        let narrowed = |run: Run| match unit {
            1 | 2 if run.width == 32 => Run { width: 8 * unit as u32, lanes: run.lanes * 4 / unit as u32 },
            _ => run,
        };
        let loaded = Vec::from_iter(
            runs(length).map(|(offset, run)| (offset, self.load(from.after(offset), narrowed(run)))),
        );
        loaded.iter().for_each(|(offset, lanes)| self.store(to.after(*offset), lanes));
    }

    pub fn copy_block(&self, to: Place, from: Place, length: Scalar, may_overlap: bool) {
        let unit = to.widest().min(from.widest());
        if !may_overlap || length.as_constant().is_some_and(|length| length <= MAX_UNROLLED_BYTES.into()) {
            return self.cover(length, unit, |offset, length, unit| {
                self.copy_unrolled(self.indexed(to, offset, unit), self.indexed(from, offset, unit), length);
            });
        }
        let generic = |place: Place| {
            self.convert_address(
                self.base_address(place),
                place.space,
                Space::Generic,
                self.target.address_width,
            )
        };
        let is_forwards = self.compare(Predicate::Ule, generic(to), generic(from));
        self.for_each(length.like(0), length, length.like(1), |done| {
            let offset = self.select(is_forwards, done, self.add(length, self.not(done)));
            self.copy_unrolled(self.indexed(to, offset, 1), self.indexed(from, offset, 1), 1);
        });
    }

    pub fn fill_block(&self, to: Place, byte: Scalar, length: Scalar) {
        let word = self.held(self.mul(self.resize(byte, false, 32), Scalar::word(0x0101_0101)));
        self.cover(length, to.widest(), |offset, length, unit| {
            let to = self.indexed(to, offset, unit);
            for (offset, run) in runs(length) {
                self.store(to.after(offset), &vec![self.any_width(word, run.width); run.lanes as usize]);
            }
        });
    }

    /// Each of `threads` threads clears its share of a block.
    pub fn clear_together(&self, to: Place, length: u64, thread: Scalar, threads: Scalar) {
        let unit: u64 = 1 << (length | to.widest()).trailing_zeros();
        let [start, step] = [thread, threads].map(|it| self.mul(it, it.like(unit.into())));
        self.for_each(start, start.like(length.into()), step, |offset| {
            self.fill_block(
                self.indexed(to, offset, unit),
                Scalar::constant(8, 0),
                Scalar::word(unit as u32),
            );
        });
    }

    /// Calls `part` with offsets, lengths and the alignments of those offsets, which together cover a block.
    fn cover(&self, length: Scalar, unit: u64, part: impl Fn(Scalar, u64, u64)) {
        let (zero, known) = (length.like(0), length.as_constant().map(|length| length as u64));
        if let Some(length @ ..=MAX_UNROLLED_BYTES) = known {
            return part(zero, length, unit);
        }
        let whole = known.map_or_else(
            || self.and(length, length.like(!u128::from(unit - 1))),
            |it| length.like((it - it % unit).into()),
        );
        self.for_each(zero, whole, length.like(unit.into()), |offset| part(offset, unit, unit));
        match known {
            Some(length) => part(whole, length % unit, unit),
            None if unit > 1 => self.for_each(whole, length, length.like(1), |offset| part(offset, 1, 1)),
            None => {}
        }
    }

    fn for_each(&self, start: Scalar, end: Scalar, step: Scalar, body: impl FnOnce(Scalar)) {
        let done = self.label();
        self.jump_if(self.compare(Predicate::Ult, start, end), false, done);
        self.repeat([start], |[offset]| {
            self.line(format_args!(".pragma \"nounroll\""));
            body(offset);
            let next = self.add(offset, step);
            ([next], self.compare(Predicate::Ult, next, end))
        });
        self.place(done);
    }

    fn base_address(&self, place: Place) -> Scalar {
        match place.base {
            Base::Address(address) => address,
            Base::Name(name) => self.address_of(name, self.target.address_width),
        }
    }

    /// `offset` is a multiple of `alignment`.
    fn indexed<'p>(&self, place: Place<'p>, offset: Scalar, alignment: u64) -> Place<'p> {
        if offset.as_constant() == Some(0) {
            return place;
        }
        let base = self.base_address(place);
        Place {
            base: Base::Address(self.add(base, self.resize(offset, false, base.width))),
            alignment,
            ..place
        }
    }
}
