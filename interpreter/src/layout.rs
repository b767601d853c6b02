//! Where variables lie.

use ptx_opt_nvptx::Error;
use ptx_opt_nvptx::syntax::{Declaration, Span, Variable};

use crate::random::mix;

const LARGEST_ALIGNMENT: u64 = 1 << 20;
/// Sizes are cut to this, so that no sum of them overflows.
const LARGEST_SIZE: u64 = 1 << 34;
/// How many multiples of its alignment a variable can start at. It must not always be aligned better.
const POSITIONS: u64 = 4;
/// Keeps an index that is a little too large from reaching the next variable.
const GAP: u64 = 4096;
/// The size of a handle such as a `.texref`.
const OPAQUE_SIZE: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Home {
    Global,
    Const,
    Shared,
    /// Where all shared arrays without a size start.
    DynamicShared,
    /// A `.local` variable outside any function.
    Local,
    Frame,
    Arguments,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Placement {
    pub home: Home,
    offset: u64,
    pub size: u64,
    pub alignment: u64,
}

impl Placement {
    pub fn is_in_frame(self) -> bool {
        matches!(self.home, Home::Frame | Home::Arguments)
    }

    /// The distance from the start of its home in the run with this seed.
    pub fn offset(self, seed: u64) -> u64 {
        self.offset + mix(seed, self.offset) % POSITIONS * self.alignment
    }
}

/// A stretch of memory that variables are added to.
#[derive(Default)]
pub struct Area {
    pub size: u64,
    pub alignment: u64,
    pub variables: Vec<Placement>,
}

impl Area {
    pub fn place(&mut self, home: Home, (size, alignment): (u64, u64)) -> Placement {
        let offset = self.size.next_multiple_of(alignment * POSITIONS);
        self.size = offset + alignment * POSITIONS + size + GAP;
        self.alignment = self.alignment.max(alignment);
        let placement = Placement { home, offset, size, alignment };
        self.variables.push(placement);
        placement
    }
}

/// The variables that outlive a call.
#[derive(Default)]
pub struct Statics {
    global: Area,
    constant: Area,
    shared: Area,
    local: Area,
    pub dynamic_alignment: u64,
}

impl Statics {
    pub fn place(&mut self, home: Home, (size, alignment): (u64, u64)) -> Placement {
        let area = match home {
            Home::Shared if size == 0 => {
                self.dynamic_alignment = self.dynamic_alignment.max(alignment);
                return Placement { home: Home::DynamicShared, offset: 0, size, alignment: 0 };
            }
            Home::Shared => &mut self.shared,
            Home::Const => &mut self.constant,
            Home::Local => &mut self.local,
            _ => &mut self.global,
        };
        area.place(home, (size, alignment))
    }

    pub fn variables(&self) -> impl Iterator<Item = Placement> {
        [&self.global, &self.constant, &self.shared, &self.local]
            .into_iter()
            .flat_map(|area| &area.variables)
            .copied()
    }
}

/// A variable's size and alignment in bytes. An array without a length has size 0.
pub fn shape(declaration: &Declaration, variable: &Variable, span: Span) -> Result<(u64, u64), Error> {
    let scalar = declaration.ty.map_or(OPAQUE_SIZE, |ty| ty.width.div_ceil(8).into());
    let element = scalar * u64::from(declaration.lanes);
    let size =
        variable.dimensions.iter().fold(element, |size, length| size.saturating_mul(length.unwrap_or(0)));
    let alignment = declaration.alignment.unwrap_or(element);
    let is_valid = |alignment: u64| alignment.is_power_of_two() && alignment <= LARGEST_ALIGNMENT;
    if !is_valid(alignment) || !declaration.pointee_alignment.is_none_or(is_valid) {
        let message = format!("an alignment must be a power of two, and at most {LARGEST_ALIGNMENT}");
        return Err(Error { span, message });
    }
    Ok((size.min(LARGEST_SIZE), alignment))
}
