//! The constant banks of a launch. The driver fills the start of bank 0, and the parameters follow.

use crate::data::Bytes;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::memory::{CONSTANTS, LOCAL, PARAMETERS, SHARED};
use crate::value::Value;

const STACK_TOP: u32 = 0xff_f000;
const DYNAMIC_SHARED_BYTES: u32 = 48 << 10;

/// Where the driver puts things, as listings show. Whatever else a kernel reads there is undefined.
struct Layout {
    block: usize,
    grid: usize,
    stack_top: usize,
    dynamic_shared_bytes: usize,
    /// The generic addresses of state spaces.
    windows: &'static [(usize, u64)],
}

impl Layout {
    fn of(architecture: u32) -> Self {
        let early =
            |windows| Self { block: 0, grid: 0xc, stack_top: 0x28, dynamic_shared_bytes: 0x2c, windows };
        match architecture {
            // Here it is the address of bank 0, in which the parameters start at 0x160.
            ..90 => early(&[(0x18, SHARED), (0x20, LOCAL), (0x40, PARAMETERS - 0x160), (0x50, CONSTANTS)]),
            90..100 => early(&[(0x20, LOCAL), (0xd0, CONSTANTS), (0x198, PARAMETERS)]),
            100.. => Self {
                block: 0x360,
                grid: 0x370,
                stack_top: 0x37c,
                dynamic_shared_bytes: 0x2ac,
                windows: &[(0x2f8, LOCAL), (0x120, CONSTANTS), (0x348, PARAMETERS)],
            },
        }
    }
}

pub struct Constants<'a> {
    kernel: &'a Kernel,
    first_bank: Bytes,
}

impl<'a> Constants<'a> {
    pub fn new(kernel: &'a Kernel, launch: &Launch) -> Self {
        let (layout, mut bank) = (Layout::of(kernel.module.architecture), Bytes::default());
        bank.write(kernel.attributes.parameter_base, &launch.parameters);
        bank.write(layout.block, launch.block.map(u32::to_le_bytes).as_flattened());
        bank.write(layout.grid, launch.grid.map(u32::to_le_bytes).as_flattened());
        bank.write(layout.stack_top, &STACK_TOP.to_le_bytes());
        bank.write(layout.dynamic_shared_bytes, &DYNAMIC_SHARED_BYTES.to_le_bytes());
        for &(offset, address) in layout.windows {
            bank.write(offset, &address.to_le_bytes());
        }
        Self { kernel, first_bank: bank }
    }

    /// Eight bytes of the parameters.
    pub fn parameter(&self, offset: u64) -> Value {
        self.first_bank.read(self.kernel.attributes.parameter_base as u64 + offset, 8)
    }

    pub fn read(&self, bank: u8, offset: u64, size: u64) -> Value {
        let bytes = match bank {
            0 => Some(&self.first_bank),
            2 => Some(&self.kernel.own_constants),
            _ => self.kernel.module.banks.iter().find(|entry| entry.0 == bank).map(|entry| &entry.1),
        };
        bytes.map_or(Value::UNDEFINED.field(0, 8 * size as u32), |bytes| bytes.read(offset, size))
    }
}
