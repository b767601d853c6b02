//! One generic address space, in which shared, local and constant memory and the parameters each have a window.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::constants::Constants;
use crate::data::ModuleData;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::value::{Value, mask};

pub const SHARED: u64 = 0x7ff0 << 32;
pub const LOCAL: u64 = 0x7fe0 << 32;
pub const CONSTANTS: u64 = 0x7fd0 << 32;
pub const PARAMETERS: u64 = 0x7fc0 << 32;

/// A waiting loop watches few places.
const MOST_POLLS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Space {
    Generic,
    Shared,
    Local,
}

impl Space {
    pub fn generic(self, address: u64) -> u64 {
        match self {
            Self::Generic => address,
            Self::Shared => SHARED | address & mask(24),
            Self::Local => LOCAL | address & mask(24),
        }
    }
}

pub fn window_of(address: u64) -> Space {
    match address & !mask(32) {
        SHARED => Space::Shared,
        LOCAL => Space::Local,
        _ => Space::Generic,
    }
}

/// Eight aligned bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub value: Value,
    /// The bits that this thread has stored.
    pub stored: u64,
}

/// Cells by their address.
pub type Stores = BTreeMap<u64, Cell>;

/// An access has at most eight bytes, and is aligned to its size.
pub struct Memory<'a> {
    launch: &'a Launch,
    module: &'a ModuleData,
    pub constants: Constants<'a>,
    cells: FxHashMap<u64, Cell>,
    /// The cells of shared memory that were stored to since the latest barrier.
    unpublished: Vec<u64>,
    /// What was stored to shared memory before each barrier.
    published: Vec<Stores>,
    /// The addresses and sizes of recent loads that another thread's store could change.
    pub polls: Vec<(u64, u64)>,
    /// How many stores have changed something.
    pub changes: u64,
}

impl<'a> Memory<'a> {
    pub fn new(kernel: &'a Kernel, launch: &'a Launch) -> Self {
        Self {
            launch,
            module: &kernel.module,
            constants: Constants::new(kernel, launch),
            cells: FxHashMap::default(),
            unpublished: Vec::new(),
            published: Vec::new(),
            polls: Vec::new(),
            changes: 0,
        }
    }

    fn initial(&self, address: u64) -> Value {
        let offset = address & mask(32);
        match address - offset {
            LOCAL => return Value::UNDEFINED,
            CONSTANTS => return self.constants.read(3, offset, 8),
            PARAMETERS => return self.constants.parameter(offset),
            _ => {}
        }
        if let Some(variable) = self.module.variables.get(&(address >> 32)) {
            return variable.read(offset, 8);
        }
        let mut word = self.launch.contents.word(address).to_le_bytes();
        for (start, bytes) in &self.launch.buffers {
            for (index, byte) in (0..).zip(&mut word) {
                let position = usize::try_from((address + index).wrapping_sub(*start)).unwrap_or(usize::MAX);
                *byte = bytes.get(position).copied().unwrap_or(*byte);
            }
        }
        Value::new(u64::from_le_bytes(word))
    }

    fn cell(&self, address: u64) -> Cell {
        self.cells.get(&address).copied().unwrap_or_else(|| Cell { value: self.initial(address), stored: 0 })
    }

    pub fn load(&self, address: u64, size: u64) -> Value {
        self.cell(address & !7).value.field(8 * (address & 7) as u32, 8 * size as u32)
    }

    pub fn store(&mut self, address: u64, size: u64, value: Value) {
        let (old, start, width) = (self.cell(address & !7), 8 * (address & 7) as u32, 8 * size as u32);
        let new = Cell {
            value: old.value.with_field(start, width, value),
            stored: old.stored | mask(width) << start,
        };
        self.cells.insert(address & !7, new);
        self.changes += u64::from(new.value != old.value);
        if window_of(address) == Space::Shared {
            self.unpublished.push(address & !7);
        }
    }

    /// A store by another thread.
    pub fn overwrite(&mut self, address: u64, size: u64, value: Value) {
        let old = self.cell(address & !7);
        let value = old.value.with_field(8 * (address & 7) as u32, 8 * size as u32, value);
        self.cells.insert(address & !7, Cell { value, ..old });
    }

    pub fn note_poll(&mut self, address: u64, size: u64) {
        if self.polls.len() < MOST_POLLS {
            self.polls.push((address, size));
        }
    }

    /// Records what the other threads of the block can see after a barrier.
    pub fn publish(&mut self) {
        let addresses = std::mem::take(&mut self.unpublished);
        self.published.push(addresses.into_iter().map(|address| (address, self.cell(address))).collect());
    }

    /// The stores to global memory, and those to shared memory before each barrier.
    pub fn into_stores(self) -> (Stores, Vec<Stores>) {
        let global = self
            .cells
            .into_iter()
            .filter(|&(address, cell)| window_of(address) == Space::Generic && cell.stored != 0);
        (global.collect(), self.published)
    }
}
