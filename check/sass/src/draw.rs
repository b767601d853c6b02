//! Makes up a launch: aligned buffers, everyday sizes, and contents that suit how they are read.

use crate::attributes::Attributes;
use crate::contents::{Contents, Kind, mix};
use crate::facts::{Fact, Subject};
use crate::ieee::{Format, Rounding};
use crate::launch::Launch;
use crate::signature::Signature;

const COUNTS: &[u64] = &[1, 1, 2, 3, 4, 4, 7, 8];
const SIZES: &[u64] = &[32, 48, 96, 128, 256, 384, 768, 1024, 1280, 4096];
const TOTALS: &[u64] = &[4096, 11008, 65536, 1 << 20];

/// For kernels whose parameters must fit together, or must be zero.
const ODD_POOLS: &[&[u64]] = &[
    &[0, 1],
    &[1],
    &[0, 1, 2, 4],
    &[0, 0, 16, 64, 256],
    &[8, 16],
    &[64],
    &[256],
    &[1, 256],
    &[0, 1, 128, 1024],
    COUNTS,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Ordinary,
    Odd,
}

struct Dice {
    seed: u64,
    throws: u64,
}

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.throws += 1;
        mix(self.seed, self.throws) % limit.max(1)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// What launches of a kernel must keep to.
pub struct Requirements<'a> {
    pub attributes: &'a Attributes,
    pub signature: &'a Signature,
    pub facts: &'a [Fact],
}

impl Requirements<'_> {
    pub fn draw(&self, seed: u64, style: Style) -> Launch {
        let mut dice = Dice { seed, throws: 0 };
        let mut launch = Launch::new(vec![0; self.attributes.parameter_bytes]);
        launch.block = self.block(&mut dice);
        launch.grid = self.fitted(dice.pick(&[[8, 1, 1], [64, 4, 2], [1024, 1, 1]]), Subject::GridSize);
        // The first thread of the first block often has work of its own, and is within any bounds.
        if seed.is_multiple_of(2) {
            launch.thread_index = launch.block.map(|extent| dice.below(extent.into()) as u32);
        }
        if seed % 4 == 3 {
            launch.block_index = launch.grid.map(|extent| u32::from(extent > 1));
        }
        launch.contents = Contents {
            seed,
            numbers: dice.pick(&[COUNTS, &SIZES[..4], SIZES]),
            shared: dice.pick(&[Kind::Zero, Kind::Float(Format::F32)]),
            ..Contents::default()
        };
        let odd_pools = [dice.pick(ODD_POOLS)];
        let pools = match style {
            Style::Ordinary => dice.pick::<&[_]>(&[
                &[SIZES],
                &[COUNTS, SIZES],
                &[COUNTS, SIZES, TOTALS],
                &[COUNTS, SIZES, SIZES, TOTALS],
            ]),
            Style::Odd => &odd_pools,
        };
        self.fill_parameters(&mut launch, &mut dice, pools);
        if style == Style::Odd {
            make_contents_odd(&mut launch.contents, &mut dice);
        }
        launch
    }

    fn fitted(&self, mut extents: [u32; 3], subject: fn(usize) -> Subject) -> [u32; 3] {
        for (axis, extent) in extents.iter_mut().enumerate() {
            for fact in self.facts.iter().filter(|fact| fact.subject == subject(axis)) {
                *extent = u32::try_from(fact.fit((*extent).into())).unwrap_or(u32::MAX).max(1);
            }
        }
        extents
    }

    fn block(&self, dice: &mut Dice) -> [u32; 3] {
        let mut wanted = [dice.pick(&[32, 128, 256]), dice.pick(&[1, 1, 4]), 1];
        if let Some(required) = self.attributes.required_block {
            return required;
        }
        let most = self.attributes.most_threads.unwrap_or(1024);
        wanted[1] = wanted[1].min(most);
        wanted[0] = wanted[0].min(most / wanted[1]);
        // Facts may have made the block too large. Then it shrinks where they allow.
        loop {
            let block = self.fitted(wanted, Subject::BlockSize);
            let fits = block.iter().map(|&extent| u128::from(extent)).product::<u128>() <= most.into();
            match wanted.iter_mut().rfind(|extent| **extent > 1) {
                Some(extent) if !fits => *extent /= 2,
                _ => return block,
            }
        }
    }

    fn fill_parameters(&self, launch: &mut Launch, dice: &mut Dice, pools: &[&[u64]]) {
        let bytes = &mut launch.parameters;
        for offset in (0..bytes.len()).step_by(8) {
            write(bytes, offset, 8, dice.pick(pools[pools.len() / 2]));
        }
        for (&offset, field) in self.signature {
            let value = match field.kind {
                Kind::Pointer => (0x1_0000 + offset as u64) << 32,
                Kind::Float(format) => {
                    format.encode(0.25 + dice.below(1750) as f64 / 1000.0, Rounding::Nearest)
                }
                _ if field.size == 1 => dice.below(2),
                _ => {
                    let pool = dice.pick(pools);
                    dice.pick(pool)
                }
            };
            write(bytes, offset, field.size, value);
        }
        for fact in self.facts {
            if let Subject::Field { parameter, offset, width } = fact.subject
                && let Some(start) = self.attributes.parameter_offset(parameter)
            {
                let (offset, size) = (start.saturating_add(offset as usize), (width as usize / 8).min(8));
                let fitted = fact.fit(read(bytes, offset, size));
                write(bytes, offset, size, fitted);
            }
        }
        let pointers = self.signature.iter().filter(|(_, field)| field.kind == Kind::Pointer);
        launch.contents.buffers =
            pointers.map(|(&offset, field)| (read(bytes, offset, 8), field.pointee)).collect();
    }
}

/// Where an ordinary launch has random bits, the kernel may expect lengths, flags or pointers.
fn make_contents_odd(contents: &mut Contents, dice: &mut Dice) {
    let kinds = [Kind::Zero, Kind::Number(32), Kind::Number(64), Kind::Pointer, Kind::Bits];
    contents.numbers = dice.pick(ODD_POOLS);
    (contents.shared, contents.elsewhere) = (dice.pick(&kinds), dice.pick(&kinds));
    for (_, kind) in contents.buffers.iter_mut().filter(|buffer| !matches!(buffer.1, Kind::Float(_))) {
        *kind = dice.pick(&kinds);
    }
}

fn read(bytes: &[u8], offset: usize, size: usize) -> u64 {
    bytes.iter().skip(offset).take(size).rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn write(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    for (byte, new) in bytes.iter_mut().skip(offset).take(size).zip(value.to_le_bytes()) {
        *byte = new;
    }
}
