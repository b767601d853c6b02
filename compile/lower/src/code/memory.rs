//! Loads and stores, cut into pieces that the machine has and the alignment allows.

use std::fmt;

use ptx_opt_nvptx::function::Metadata;

use super::{Code, List, Scalar, Space};

/// The most bytes in one access.
const WIDEST: u64 = 16;

#[derive(Clone, Copy)]
pub enum Base<'a> {
    Address(Scalar),
    Name(&'a str),
}

/// Where an access goes, and how.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub space: Space,
    pub base: Base<'a>,
    /// That of the base.
    pub alignment: u64,
    pub offset: u64,
    /// What comes before the space, such as `.volatile`.
    pub ordering: &'a str,
    /// Whether nothing writes there while the kernel runs.
    pub is_read_only: bool,
    pub guard: Scalar,
}

/// A scalar or a vector in memory. Its lanes have no gaps between them.
#[derive(Clone, Copy)]
pub struct Run {
    pub width: u32,
    pub lanes: u32,
}

/// One access, of `count` elements of `width` bits.
struct Piece {
    offset: u64,
    width: u32,
    count: usize,
}

impl<'a> Place<'a> {
    pub fn new(space: Space, base: Base<'a>, alignment: u64) -> Self {
        Self { space, base, alignment, offset: 0, ordering: "", is_read_only: false, guard: Scalar::TRUE }
    }

    pub fn after(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    /// The greatest access that is aligned here, in bytes.
    pub(super) fn widest(self) -> u64 {
        1 << (self.alignment | self.offset | WIDEST).trailing_zeros()
    }

    fn pieces(self, Run { width, lanes }: Run) -> Vec<Piece> {
        let (mut pieces, mut offset, end) = (Vec::new(), 0, u64::from(width * lanes).div_ceil(8));
        while offset < end {
            let bits = 8 * self.after(offset).widest().min(1 << (end - offset).ilog2()) as u32;
            let element = match width {
                8 | 16 if bits < 32 && self.ordering.is_empty() => width,
                // An ordered access must be one, and that of a vector is one for each element.
                _ if !self.ordering.is_empty() && width * lanes <= 64 => 64,
                ..=32 => 32,
                _ => 64,
            };
            pieces.push(Piece {
                offset,
                width: element.min(bits),
                count: (bits / element.min(bits)) as usize,
            });
            offset += u64::from(bits / 8);
        }
        pieces
    }
}

/// As an operand.
impl fmt::Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.base {
            Base::Address(address) => write!(out, "[{address}")?,
            Base::Name(name) => write!(out, "[{name}")?,
        }
        if self.offset == 0 { out.write_str("]") } else { write!(out, "+{}]", self.offset) }
    }
}

/// The end of a mnemonic, and the operand.
fn shape(registers: &[Scalar]) -> (String, String) {
    let (width, count) = (registers[0].width, registers.len());
    let letter = if width < 32 { 'u' } else { 'b' };
    match count {
        1 => (format!(".{letter}{width}"), registers[0].to_string()),
        _ => (format!(".v{count}.{letter}{width}"), format!("{{{}}}", List(registers))),
    }
}

impl Code<'_> {
    pub fn load(&self, place: Place, run: Run) -> Vec<Scalar> {
        let mut parts = Vec::new();
        for Piece { offset, width, count } in place.pieces(run) {
            parts.extend((0..count).map(|_| self.fresh(width)));
            self.load_into(place.after(offset), &parts[parts.len() - count..]);
        }
        self.repack(&parts, std::iter::repeat_n(run.width, run.lanes as usize))
    }

    /// Whether a scalar is loaded straight into its register.
    pub fn loads_whole(&self, place: Place, width: u32) -> bool {
        matches!(width, 8 | 16 | 32 | 64) && u64::from(width / 8) <= place.widest()
    }

    /// One access.
    pub fn load_into(&self, place: Place, registers: &[Scalar]) {
        let (Place { ordering, space, .. }, (ty, operand)) = (place, shape(registers));
        let path = super::when(place.is_read_only && space == Space::Global && ordering.is_empty(), ".nc");
        self.access(place, registers, format_args!("ld{ordering}{space}{path}{ty} {operand}, {place}"));
    }

    pub fn store(&self, place: Place, lanes: &[Scalar]) {
        let pieces = place.pieces(Run { width: lanes[0].width, lanes: lanes.len() as u32 });
        let parts =
            self.repack(lanes, pieces.iter().flat_map(|piece| std::iter::repeat_n(piece.width, piece.count)));
        let mut parts = parts.into_iter();
        for Piece { offset, count, .. } in pieces {
            let registers = Vec::from_iter(parts.by_ref().take(count).map(|part| self.held(part)));
            let (place @ Place { ordering, space, .. }, (ty, operand)) =
                (place.after(offset), shape(&registers));
            self.access(place, &registers, format_args!("st{ordering}{space}{ty} {place}, {operand}"));
        }
    }

    fn access(&self, place: Place, registers: &[Scalar], instruction: fmt::Arguments) {
        self.guarded(place.guard, instruction);
        let (alignment, bytes) =
            (place.alignment.min(WIDEST), registers.len() as u64 * u64::from(registers[0].width / 8));
        if alignment > bytes && place.space != Space::Parameter && place.guard.as_constant() != Some(0) {
            self.annotate(Metadata::aligned(alignment, place.offset % alignment));
        }
    }
}
