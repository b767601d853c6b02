//! What memory holds before the thread runs, as a function of the address.

use crate::ieee::Format;
use crate::memory::{Space, window_of};

/// A hash that is the same on every machine.
pub fn mix(a: u64, b: u64) -> u64 {
    let sum = (a ^ a >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(b).wrapping_add(1);
    let stirred = (sum ^ sum >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let stirred = (stirred ^ stirred >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    stirred ^ stirred >> 31
}

/// What a kernel takes some bytes for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Bits,
    Zero,
    /// Sizes or indices of this width.
    Number(u32),
    Float(Format),
    Pointer,
}

#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub seed: u64,
    /// What each pointer parameter points to.
    pub buffers: Vec<(u64, Kind)>,
    pub shared: Kind,
    pub elsewhere: Kind,
    /// The values that numbers take.
    pub numbers: &'static [u64],
    /// Makes every byte of shared memory alike, so that it does not matter where a variable lies.
    pub hides_shared_layout: bool,
}

impl Contents {
    /// The eight bytes from an aligned address on.
    pub fn word(&self, address: u64) -> u64 {
        let kind = match window_of(address) {
            Space::Shared if self.hides_shared_layout && self.shared != Kind::Zero => {
                return 0x3c3c_3c3c_3c3c_3c3c;
            }
            Space::Shared => self.shared,
            _ => {
                let buffer = self.buffers.iter().find(|buffer| buffer.0.abs_diff(address) < 1 << 32);
                buffer.map_or(self.elsewhere, |buffer| buffer.1)
            }
        };
        let noise = mix(self.seed, address);
        let number =
            |noise: u64| self.numbers.get(noise as usize % self.numbers.len().max(1)).copied().unwrap_or(0);
        match kind {
            Kind::Bits => noise,
            Kind::Zero => 0,
            Kind::Number(64) => number(noise >> 32),
            Kind::Number(_) => number(noise >> 32) << 32 | number(noise & 0xffff_ffff),
            Kind::Pointer => (0x50_0000 + (noise & 0xffff)) << 32,
            // Magnitudes are from a half to one.
            Kind::Float(Format::F16) => noise & 0x83ff_83ff_83ff_83ff | 0x3800_3800_3800_3800,
            Kind::Float(Format::BF16) => noise & 0x807f_807f_807f_807f | 0x3f00_3f00_3f00_3f00,
            Kind::Float(Format::F64) => noise & 0x800f_ffff_ffff_ffff | 0x3fe0_0000_0000_0000,
            Kind::Float(_) => noise & 0x807f_ffff_807f_ffff | 0x3f00_0000_3f00_0000,
        }
    }
}
