//! Loads, stores and copies.

use crate::decoder::{Action, Decoder, acts, computes};
use crate::memory::{Space, window_of};
use crate::operand::{Address, Predicate, Registers, constant};
use crate::run::Reason;
use crate::thread::Thread;
use crate::value::Value;

/// Accepts the modifiers for caches and scopes, and says whether the access may see another thread's store.
pub fn is_coherent(decoder: &mut Decoder, space: Space) -> bool {
    decoder
        .allow(&["E", "CONSTANT", "EF", "EL", "EU", "LU", "NA", "ENL2", "ELL2", "EFL2", "PRIVATE", "BYPASS"]);
    decoder.allow(&["LTC64B", "LTC128B", "LTC256B", "CTA", "SM", "GPU", "SYS"]);
    decoder.has("STRONG") | decoder.has("MMIO") | (space == Space::Shared)
}

#[derive(Clone, Copy)]
pub struct Place {
    space: Space,
    address: Address,
}

impl Place {
    pub fn decode(decoder: &mut Decoder, space: Space) -> Option<Self> {
        Some(Self { space, address: decoder.address(if space == Space::Generic { 2 } else { 1 })? })
    }

    /// The generic address of an access of `size` bytes.
    pub fn locate(self, thread: &mut Thread, size: u64) -> Result<u64, Reason> {
        let address = self.space.generic(thread.address(self.address));
        thread.require_defined()?;
        if address.is_multiple_of(size) { Ok(address) } else { Err(Reason::Misaligned) }
    }
}

#[derive(Clone, Copy)]
struct Size {
    bytes: u64,
    is_signed: bool,
}

impl Size {
    fn decode(decoder: &mut Decoder) -> Self {
        let sizes = [("U8", 1), ("U16", 2), ("32", 4), ("64", 8), ("128", 16), ("256", 32)];
        match decoder.one_of(&[("S8", 1), ("S16", 2)]) {
            Some(bytes) => Self { bytes, is_signed: true },
            None => Self { bytes: decoder.one_of(&sizes).unwrap_or(4), is_signed: false },
        }
    }

    /// How many bytes move at once.
    fn piece(self) -> u64 {
        self.bytes.min(8)
    }

    fn extend(self, loaded: Value) -> Value {
        loaded.extended(8 * self.piece() as u32, self.is_signed)
    }

    /// The registers of each piece, with its offset. An access of 32 bytes names two runs of registers.
    fn pieces(self, mut registers: impl FnMut(u32) -> Option<Registers>) -> Option<Vec<(u64, Registers)>> {
        let mut pieces = Vec::new();
        for _ in 0..self.bytes.div_ceil(16) {
            let run = registers(8 * self.bytes.min(16) as u32)?;
            pieces.extend((0..run.words.div_ceil(2)).map(|index| run.part(index, run.words.min(2))));
        }
        Some((0..).step_by(8).zip(pieces).collect())
    }
}

pub fn load(decoder: &mut Decoder, space: Space) -> Option<Action> {
    let (is_coherent, size) = (is_coherent(decoder, space), Size::decode(decoder));
    let (pieces, place) = (size.pieces(|width| decoder.target(width))?, Place::decode(decoder, space)?);
    acts(move |thread| {
        let address = place.locate(thread, size.bytes)?;
        for &(offset, target) in &pieces {
            if is_coherent {
                thread.memory.note_poll(address + offset, size.piece());
            }
            thread.set(target, size.extend(thread.memory.load(address + offset, size.piece())));
        }
        Ok(())
    })
}

pub fn store(decoder: &mut Decoder, space: Space) -> Option<Action> {
    is_coherent(decoder, space);
    let (size, place) = (Size::decode(decoder), Place::decode(decoder, space)?);
    let pieces = size.pieces(|width| decoder.registers(width))?;
    acts(move |thread| {
        let address = place.locate(thread, size.bytes)?;
        for &(offset, source) in &pieces {
            thread.memory.store(address + offset, size.piece(), thread.get(source));
        }
        Ok(())
    })
}

/// `ptxas` moves these loads above their conditions, so a bad address only gives an undefined value.
pub fn load_constant(decoder: &mut Decoder) -> Option<Action> {
    let size = Size::decode(decoder);
    let pieces = size.pieces(|width| decoder.target(width))?;
    let (bank, address) = decoder.operand(constant)?;
    let address = Address::parse(address, 1)?;
    computes(move |thread| {
        let start = u64::from(thread.address(address) as u32);
        let is_good = thread.require_defined().is_ok() && start.is_multiple_of(size.bytes);
        for &(offset, target) in &pieces {
            let loaded = thread.memory.constants.read(bank, start + offset, size.piece());
            thread.set(target, if is_good { size.extend(loaded) } else { Value::UNDEFINED });
        }
    })
}

/// `cp.async`, which is done at once. With `.ZFILL` the low bits of the source say how many bytes at the end are zeros.
pub fn copy_to_shared(decoder: &mut Decoder) -> Option<Action> {
    is_coherent(decoder, Space::Generic);
    let (size, is_partial) = (Size::decode(decoder), decoder.has("ZFILL"));
    let (to, from) = (Place::decode(decoder, Space::Shared)?, Place::decode(decoder, Space::Generic)?);
    let reads = decoder.predicate().unwrap_or(Predicate::TRUE);
    acts(move |thread| {
        let reads = thread.holds(reads);
        let to = to.locate(thread, size.bytes)?;
        let from = if reads { from.locate(thread, if is_partial { 1 } else { size.bytes })? } else { 0 };
        let zeros = if reads { from % size.bytes } else { size.bytes };
        for offset in (0..size.bytes).step_by(8) {
            let kept = (size.bytes - zeros).saturating_sub(offset).min(8) as u32;
            let loaded = thread.memory.load(from - from % size.bytes + offset, size.piece());
            thread.memory.store(to + offset, size.piece(), loaded.field(0, 8 * kept));
        }
        Ok(())
    })
}

/// How many matrices an instruction moves.
fn matrices(decoder: &mut Decoder) -> Option<u32> {
    decoder.one_of(&[("M88", ()), ("MT88", ())])?;
    decoder.has("16").then(|| decoder.one_of(&[("2", 2), ("4", 4)]).unwrap_or(1))
}

/// The rows that other lanes name are not known, so this thread's own row stands for them.
pub fn load_matrix(decoder: &mut Decoder) -> Option<Action> {
    let count = matrices(decoder)?;
    let (target, place) = (decoder.target(32 * count)?, Place::decode(decoder, Space::Shared)?);
    acts(move |thread| {
        let row = place.locate(thread, 1)? & !15;
        for index in 0..target.words {
            thread.set(target.part(index, 1), thread.memory.load(row + 4 * index as u64, 4));
        }
        Ok(())
    })
}

pub fn store_matrix(decoder: &mut Decoder) -> Option<Action> {
    let count = matrices(decoder)?;
    let (place, source) = (Place::decode(decoder, Space::Shared)?, decoder.registers(32 * count)?);
    acts(move |thread| {
        let row = place.locate(thread, 1)? & !15;
        for index in 0..source.words {
            thread.memory.store(row + 4 * index as u64, 4, thread.get(source.part(index, 1)));
        }
        Ok(())
    })
}

pub fn query_space(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["E"]);
    // `.D` asks for the shared memory of the cluster, which is this block alone.
    let spaces = [("G", Space::Generic), ("S", Space::Shared), ("D", Space::Shared), ("L", Space::Local)];
    let (space, target) = (decoder.one_of(&spaces)?, decoder.predicate_target()?);
    decoder.skip(&["RZ"]);
    let address = decoder.address(2)?;
    computes(move |thread| {
        let is_inside = window_of(thread.address(address)) == space;
        let result = thread.result(is_inside.into());
        thread.set_flag(target, result);
    })
}
