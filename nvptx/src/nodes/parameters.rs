//! What is known about the bytes of a kernel's parameters.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::mask;

use super::Bounds;
use ptx_opt_syntax::{Declaration, Function};

/// Some bytes of a kernel parameter, as one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field {
    pub parameter: u32,
    /// In bytes.
    pub offset: u32,
    /// In bits.
    pub width: u32,
}

impl Field {
    fn first_bit(self) -> u64 {
        8 * u64::from(self.offset)
    }

    fn end_bit(self) -> u64 {
        self.first_bit() + u64::from(self.width)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.parameter == other.parameter
            && self.first_bit() < other.end_bit()
            && other.first_bit() < self.end_bit()
    }

    /// The most of its bits that one aligned load can read.
    pub(crate) fn aligned_width(self, kernel: &Function) -> u32 {
        let declaration = &kernel.parameters[self.parameter as usize];
        let alignment = declaration.alignment.or(declaration.ty.map(|ty| (ty.width / 8).into())).unwrap_or(1);
        8 << (alignment | u64::from(self.offset | (self.width / 8))).trailing_zeros()
    }

    /// The element of a vector load that starts with this one.
    pub fn lane(self, lane: u32) -> Self {
        Self { offset: self.offset + lane * self.width / 8, ..self }
    }

    /// The whole of a parameter that is one number of at most 64 bits.
    pub fn whole(parameter: u32, declaration: &Declaration) -> Option<Self> {
        let is_scalar = declaration.lanes == 1 && declaration.variables[0].dimensions.is_empty();
        let width =
            declaration.ty.map(|ty| ty.width).filter(|width| is_scalar && (8..=64).contains(width))?;
        Some(Self { parameter, offset: 0, width })
    }
}

/// In order.
#[derive(Clone, Debug)]
pub struct Parameters(Vec<(Field, Bounds)>);

impl Parameters {
    /// What the `.ptr` declarations promise.
    pub fn of(function: &Function) -> Self {
        let declarations = (0..).zip(&function.parameters).filter(|_| function.is_kernel);
        let pointers = declarations.filter_map(|(number, declaration)| {
            let alignment = declaration.pointee_alignment.filter(|it| it.is_power_of_two())?;
            let field = Field::whole(number, declaration)?;
            Some((field, Bounds::new(0, mask(field.width) as u64, alignment.into())?))
        });
        Self(pointers.collect())
    }

    /// `None` if the field is left with no value.
    pub fn with(mut self, field: Field, bounds: Bounds) -> Option<Self> {
        match self.0.binary_search_by_key(&field, |known| known.0) {
            Ok(at) => self.0[at].1 = self.0[at].1.meet(bounds)?,
            Err(at) => self.0.insert(at, (field, bounds)),
        }
        Some(self)
    }

    /// What is known about the bytes that a load reads, however they line up with the fields.
    pub fn facts(&self, loaded: Field) -> Facts {
        let own = &self.0[self.0.partition_point(|(field, _)| field.parameter < loaded.parameter)..];
        let own = own.iter().take_while(|(field, _)| field.parameter == loaded.parameter);
        let parts = own.filter(|(field, _)| field.overlaps(loaded)).map(|&(field, bounds)| {
            let first = field.first_bit().max(loaded.first_bit());
            let end = field.end_bit().min(loaded.end_bit());
            let part =
                bounds.facts(field.width).extract((first - field.first_bit()) as u32, (end - first) as u32);
            let shift = (first - loaded.first_bit()) as u32;
            match part.width() == loaded.width {
                true => part,
                false => Facts::from_masks(loaded.width, part.zeros() << shift, part.ones() << shift),
            }
        });
        parts.fold(Facts::unknown(loaded.width), |all, part| all.meet(part).expect("no two fields overlap"))
    }
}
