//! Where variables lie.

use ptx_opt_syntax::Error;
use ptx_opt_syntax::{Declaration, Space, Span, Variable};
use rustc_hash::FxHashMap;

use crate::random::mix;

const LARGEST_ALIGNMENT: u64 = 1 << 20;
const LARGEST_GLOBAL_ALIGNMENT: u64 = 1 << 31;
/// Sizes are cut to this, so that no sum of them overflows.
const LARGEST_SIZE: u64 = 1 << 34;
/// How many multiples of its alignment a variable can start at. It must not always be aligned better.
const POSITIONS: u64 = 4;
/// Keeps an index that is a little too large from reaching the next variable.
const GAP: u64 = 4096;
/// Keeps an index that is much too large from reaching a variable that only the new version has.
const ADDED_VARIABLES_GAP: u64 = 0x1b35_0000;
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
    /// Tells a static variable from the others, in both versions alike.
    name: Option<u64>,
    offset: u64,
    pub size: u64,
    pub alignment: u64,
}

impl Placement {
    pub fn is_in_frame(self) -> bool {
        matches!(self.home, Home::Frame | Home::Arguments)
    }

    fn end(self) -> u64 {
        self.offset + self.alignment * POSITIONS + self.size + GAP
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
    pub fn place(&mut self, home: Home, name: Option<u64>, (size, alignment): (u64, u64)) -> Placement {
        let offset = self.size.next_multiple_of(alignment * POSITIONS);
        self.alignment = self.alignment.max(alignment);
        let placement = Placement { home, name, offset, size, alignment };
        self.size = placement.end();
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
    by_name: FxHashMap<u64, Placement>,
    /// The variables whose initial bytes are known.
    tables: Vec<(Placement, Box<[u8]>)>,
    pub dynamic_alignment: u64,
}

impl Statics {
    pub fn place(&mut self, home: Home, mut name: u64, (size, alignment): (u64, u64)) -> Placement {
        // Different blocks of a function can declare the same name.
        while self.by_name.contains_key(&name) {
            name = mix(name, 1);
        }
        let area = match home {
            Home::Shared if size == 0 => {
                self.dynamic_alignment = self.dynamic_alignment.max(alignment);
                return Placement { home: Home::DynamicShared, name: None, offset: 0, size, alignment: 0 };
            }
            Home::Shared => &mut self.shared,
            Home::Const => &mut self.constant,
            Home::Local => &mut self.local,
            _ => &mut self.global,
        };
        let placement = area.place(home, Some(name), (size, alignment));
        self.by_name.insert(name, placement);
        placement
    }

    pub fn initialize(&mut self, variable: Placement, bytes: Box<[u8]>) {
        self.tables.push((variable, bytes));
    }

    /// The tables that `original` lacks. The host may have overwritten any other.
    pub fn added_tables(&self, original: &Self) -> impl Iterator<Item = &(Placement, Box<[u8]>)> {
        self.tables
            .iter()
            .filter(|table| table.0.name.is_some_and(|name| !original.by_name.contains_key(&name)))
    }

    /// Where a variable of `other` lies among these, so that the order of declarations does not count.
    pub fn counterpart(&self, variable: Placement, other: &Self) -> Placement {
        let Some(name) = variable.name else { return variable };
        match self.by_name.get(&name) {
            Some(known) => Placement {
                offset: known.offset,
                alignment: known.alignment.max(variable.alignment),
                ..variable
            },
            // It was only renamed.
            None if self.by_name.len() == other.by_name.len()
                && other.added_tables(self).next().is_none() =>
            {
                variable
            }
            None => {
                let end =
                    self.variables().filter(|known| known.home == variable.home).map(Placement::end).max();
                Placement {
                    offset: (end.unwrap_or(0) + ADDED_VARIABLES_GAP).next_multiple_of(variable.alignment)
                        + variable.offset,
                    ..variable
                }
            }
        }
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
    let largest =
        if declaration.space == Space::Global { LARGEST_GLOBAL_ALIGNMENT } else { LARGEST_ALIGNMENT };
    let is_valid = |alignment: u64| alignment.is_power_of_two() && alignment <= largest;
    if !is_valid(alignment) || !declaration.pointee_alignment.is_none_or(is_valid) {
        let message = format!("an alignment must be a power of two, and at most {largest}");
        return Err(Error { span, message });
    }
    Ok((size.min(LARGEST_SIZE), alignment))
}
