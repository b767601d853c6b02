//! The values that a run is given: parameters, loaded data and the answers of other threads.

use rustc_hash::FxHashMap;

use crate::code::Role;
use crate::float::ieee::{BF16, Encoding, F16, F32, F64};
use crate::random::{Random, mix};
use crate::value::{Origins, Value, mask};

/// A place in the original where a value comes in from outside.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Site {
    Launch(u32),
    Parameter(u32),
    Step { function: u32, step: u32, lane: u32 },
}

impl Site {
    fn number(self) -> u64 {
        match self {
            Self::Launch(number) => mix(0, number.into()),
            Self::Parameter(number) => mix(1, number.into()),
            Self::Step { function, step, lane } => {
                mix(u64::from(function) << 32 | u64::from(lane + 2), step.into())
            }
        }
    }
}

/// A family of values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Zero,
    Tiny,
    Small,
    Medium,
    Large,
    /// A multiple of 16, which keeps addresses aligned when it is a stride.
    Round,
    PowerOfTwo,
    Negative,
    Corner,
    /// Bytes from the edges of their range.
    CornerBytes,
    /// The ends of the signed and unsigned ranges, which carries need in several values at once.
    Extreme,
    AnyLength,
    Uniform,
    /// Mostly uniform, with corners.
    Data,
    /// Floats near one, whose sums and products neither overflow nor absorb a term.
    OrdinaryFloat,
    /// Floats of either sign over many orders of magnitude.
    SpreadFloat,
    /// Zeros, ones, infinities, NaNs and subnormals.
    CornerFloat,
    /// A NaN, which passes a trace of every operand on to all that is computed from it.
    Nan,
    Pointer,
    /// A pointer that may be unaligned or overlap another.
    AwkwardPointer,
}

use Style::*;

/// What a site may take in place of its usual style. Pointers and extremes only pay where they are aimed.
pub const OUTLIER_STYLES: [Style; 13] = [
    Zero,
    Tiny,
    Small,
    Medium,
    Large,
    Round,
    PowerOfTwo,
    Negative,
    Corner,
    CornerBytes,
    AnyLength,
    Uniform,
    Data,
];
const SIZE_STYLES: [Style; 10] = [Tiny, Small, Small, Small, Medium, Medium, Round, Round, PowerOfTwo, Large];
pub const FLOAT_STYLES: [Style; 6] =
    [OrdinaryFloat, OrdinaryFloat, SpreadFloat, SpreadFloat, CornerFloat, Nan];
const HEAP: u64 = 0x7f00_0000_0000;

impl Style {
    pub fn draw(self, random: &mut Random, width: u32) -> u64 {
        let bits = match self {
            Zero => 0,
            Tiny => random.below(4),
            Small => 1 + random.below(8),
            Medium => 1 + random.below(300),
            Large => 1 + random.below(1 << 16),
            Round => (1 + random.below(8)) << (4 + random.below(5)),
            PowerOfTwo => 1 << random.below(12),
            Negative => !random.below(8),
            Corner => {
                let anywhere = random.below(width.into()) as u32;
                let edge = random.pick(&[width, width, width - 1, width - 1, 7, 8, 15, 16, 31, 32, anywhere]);
                mask(edge).wrapping_add(random.pick(&[0, 0, 1, 1, 2, u64::MAX]))
            }
            CornerBytes => {
                u64::from_le_bytes([(); 8].map(|()| random.pick(&[0, 0, 1, 0x7f, 0x80, 0xff, 0xff])))
            }
            Extreme => {
                random.pick(&[0, 1, u64::MAX, u64::MAX, u64::MAX - 1, mask(width - 1), !mask(width - 1)])
            }
            AnyLength => random.word() & mask(1 + random.below(width.into()) as u32),
            Uniform => random.word(),
            Data => match random.below(16) {
                0 => Tiny.draw(random, width),
                1 => Corner.draw(random, width),
                2 => CornerBytes.draw(random, width),
                3 => AnyLength.draw(random, width),
                _ => random.word(),
            },
            OrdinaryFloat => ordinary_floats(random),
            SpreadFloat => floats(random, width, spread_magnitude),
            CornerFloat => floats(random, width, corner_magnitude),
            Nan => random.word() | 0x7ff8_7fc0_7fc0_7fc0,
            // Some lie just below a multiple of 4 GiB, where a lost carry shows.
            Pointer if random.one_in(4) => {
                let unit = random.pick(&[16, 32, 256, 256]);
                HEAP + (random.below(1 << 7) << 32) - random.below(4) * unit
            }
            Pointer => HEAP + (random.below(1 << 31) << 8),
            AwkwardPointer => {
                let base = if random.one_in(2) { HEAP } else { Pointer.draw(random, width) };
                base + (random.below(4) << random.below(6))
            }
        };
        bits & mask(width)
    }
}

/// A load does not say which floats it holds. So each 16 bits are near one as the top of an `.f16`, a `.bf16`
/// and an `.f32`, and the highest as that of an `.f64` too.
fn ordinary_floats(random: &mut Random) -> u64 {
    [(0x3fb0, 0x80), (0x3ec0, 0x200), (0x3ec0, 0x200), (0x3ec0, 0x200)]
        .into_iter()
        .fold(0, |bits, (least, count)| bits << 16 | random.word() & 0x8000 | (least + random.below(count)))
}

/// Fills `width` bits with floats of one format, most often the widest that fits.
fn floats(random: &mut Random, width: u32, magnitude: fn(&mut Random, Encoding) -> u64) -> u64 {
    let encoding = match width {
        64 if !random.one_in(4) => F64,
        32.. if !random.one_in(4) => F32,
        _ => random.pick(&[F16, BF16]),
    };
    (0..width).step_by(encoding.width() as usize).fold(0, |bits, shift| {
        bits | (random.word() & encoding.sign() | magnitude(random, encoding)) << shift
    })
}

fn spread_magnitude(random: &mut Random, encoding: Encoding) -> u64 {
    let reach = encoding.least_normal() * random.pick(&[4, 8, 32]);
    (encoding.one() + random.below(2 * reach)).saturating_sub(reach).min(encoding.infinity())
}

fn corner_magnitude(random: &mut Random, encoding: Encoding) -> u64 {
    let infinity = encoding.infinity();
    random.pick(&[0, 0, 1, encoding.least_normal(), encoding.one(), infinity - 1, infinity, infinity + 1])
}

/// How the values of one site are drawn.
#[derive(Clone, Copy)]
pub enum Rule {
    Always(u64),
    /// This value half of the time.
    Often(u64),
    Styled(Style, u64),
}

/// All that is needed to repeat a run, apart from what earlier runs have shown about other lanes.
#[derive(Clone)]
pub struct Inputs {
    pub seed: u64,
    /// For values that do not steer the function. They can change while the path stays.
    pub data_seed: u64,
    pub rules: FxHashMap<Site, Rule>,
}

impl Inputs {
    pub fn new(seed: u64) -> Self {
        Self { seed, data_seed: seed, rules: FxHashMap::default() }
    }
}

/// A site that may steer the run, with the first value that it gave.
#[derive(Clone, Copy)]
pub struct Draw {
    pub site: Site,
    pub bits: u64,
    pub width: u32,
    pub is_pointer: bool,
    pub is_float: bool,
}

pub fn suspects(draws: &[Draw], origins: Origins) -> Vec<Draw> {
    draws
        .iter()
        .enumerate()
        .filter(|(position, _)| origins >> (position % 64) & 1 == 1)
        .map(|(_, &draw)| draw)
        .collect()
}

struct Stream {
    random: Random,
    style: Style,
    rule: Option<Rule>,
    origins: u64,
}

/// Draws the values of one run.
pub struct Source {
    pub inputs: Inputs,
    pub draws: Vec<Draw>,
    streams: FxHashMap<Site, Stream>,
    data: Random,
    pub data_style: Style,
    /// Most sites share a style, since sizes that fit each other get further than unrelated ones.
    parameter_style: Style,
    loaded_style: Style,
    float_style: Style,
    /// Out of 16 sites, how many take any style instead.
    outliers: u64,
    has_awkward_pointers: bool,
}

impl Source {
    pub fn new(inputs: Inputs) -> Self {
        let mut random = Random(inputs.seed);
        Self {
            draws: Vec::new(),
            streams: FxHashMap::default(),
            data: Random(mix(inputs.data_seed, 1)),
            data_style: match mix(inputs.data_seed, 2) % 16 {
                0..2 => Extreme,
                2..7 => OrdinaryFloat,
                7 => CornerFloat,
                8 => Nan,
                _ => Data,
            },
            parameter_style: random.pick(&SIZE_STYLES),
            loaded_style: match random.below(16) {
                0 => Extreme,
                1..8 => Data,
                _ => random.pick(&SIZE_STYLES),
            },
            outliers: random.pick(&[0, 1, 2, 4, 8, 16]),
            has_awkward_pointers: random.one_in(4),
            float_style: random.pick(&FLOAT_STYLES),
            inputs,
        }
    }

    /// Starts another run, and keeps the allocations.
    pub fn reset(&mut self, inputs: Inputs) {
        let old = std::mem::replace(self, Self::new(inputs));
        (self.draws, self.streams) = (old.draws, old.streams);
        self.draws.clear();
        self.streams.clear();
    }

    pub fn draw(&mut self, site: Site, width: u32, role: Role) -> Value {
        if role == Role::Data {
            return Value::constant(self.data_style.draw(&mut self.data, width));
        }
        let is_pointer = role == Role::Pointer && width == 64;
        let (usual, outliers) = match site {
            _ if is_pointer && self.has_awkward_pointers => (AwkwardPointer, self.outliers / 4),
            _ if is_pointer => (Pointer, 0),
            _ if width <= 2 => (Uniform, self.outliers),
            _ if role == Role::SteeringFloat => (self.float_style, self.outliers / 4),
            Site::Step { .. } => (self.loaded_style, self.outliers),
            _ => (self.parameter_style, self.outliers),
        };
        self.draw_styled(site, width, usual, outliers)
    }

    pub fn draw_styled(&mut self, site: Site, width: u32, usual: Style, outliers: u64) -> Value {
        let mut is_first = false;
        let stream = self.streams.entry(site).or_insert_with(|| {
            is_first = true;
            let (mut random, rule) =
                (Random(mix(self.inputs.seed, site.number())), self.inputs.rules.get(&site).copied());
            let mut style = if random.below(16) < outliers { random.pick(&OUTLIER_STYLES) } else { usual };
            if let Some(Rule::Styled(chosen, seed)) = rule {
                (style, random) = (chosen, Random(seed));
            }
            Stream { random, style, rule, origins: 1 << (self.draws.len() % 64) }
        });
        let bits = match stream.rule {
            Some(Rule::Always(bits)) => bits & mask(width),
            Some(Rule::Often(bits)) if stream.random.one_in(2) => bits & mask(width),
            _ => stream.style.draw(&mut stream.random, width),
        };
        if is_first {
            self.draws.push(Draw {
                site,
                bits,
                width,
                is_pointer: matches!(usual, Pointer | AwkwardPointer),
                is_float: FLOAT_STYLES.contains(&usual),
            });
        }
        Value { bits, undefined: 0, origins: stream.origins }
    }
}
