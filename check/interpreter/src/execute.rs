//! Runs a kernel once on given inputs, so that its results can be compared with those of another machine.

use crate::code::Space;
use crate::inputs::Inputs;
use crate::machine::{Machine, Stop, Version};
use crate::memory::Location;
use crate::program::Program;
use crate::promise::{Promise, Promised};
use crate::value::Value;
use crate::world::World;

/// Where the buffer of [`execute`] lies in global memory.
pub const BUFFER: u64 = 0x1000_0000_0000;

const MAX_STEPS: u64 = 10_000_000;

/// What has become of a byte of the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Byte {
    /// `None` if PTX leaves some of it unspecified.
    pub value: Option<u8>,
    pub is_accessed: bool,
    pub is_written: bool,
}

/// Runs the one thread of a launch. Each argument has its width. It is an error to touch other global memory than the
/// buffer, to do anything undefined, or not to end.
pub fn execute(
    program: &mut Program,
    kernel: &str,
    arguments: &[(u32, u64)],
    buffer: &[u8],
) -> Result<Vec<Byte>, String> {
    let fixed = |subject, value| Promise { subject, least: value, greatest: value, multiple: 1, readable: 0 };
    let fields = arguments
        .iter()
        .enumerate()
        .map(|(parameter, &(width, value))| fixed(Promised::Field { parameter, offset: 0, width }, value));
    let sizes = (0..3)
        .flat_map(|axis| [Promised::BlockSize(axis), Promised::GridSize(axis)])
        .map(|size| fixed(size, 1));
    program.assume(kernel, fields.chain(sizes).collect());
    let (position, mut world) = (program.position(kernel).ok_or("there is no such kernel")?, World::new());
    world.reset(Inputs::new(0));
    world.is_contended = false;
    let locations =
        (BUFFER..).map(|address| Location { space: Space::Global, epoch: 0, address }).take(buffer.len());
    for (location, &byte) in locations.clone().zip(buffer) {
        let position = world.memory.find(location);
        let cell = &mut world.memory.cells[position];
        cell.initial = cell.initial.joined(Value::constant(u64::from(byte) << location.shift()));
        cell.drawn |= location.bits(8);
    }
    let filled = world.memory.cells.len();
    match Machine::new(program, position, &mut world, Version::Original, MAX_STEPS).run() {
        Stop::Finished => {}
        Stop::OutOfSteps => return Err("it does not end".into()),
        Stop::Misaligned(_) => return Err("an access is misaligned".into()),
        Stop::OutOfWindow(_) | Stop::Undefined(_) | Stop::Diverged(_) => {
            return Err("it does something undefined".into());
        }
    }
    if let Some(stray) = world.memory.cells[filled..].iter().find(|cell| cell.location.space == Space::Global)
    {
        return Err(format!("it touches {}", stray.location));
    }
    let bytes = locations.map(|location| {
        let position = world.memory.find(location);
        let (cell, bits) = (&world.memory.cells[position], location.bits(8));
        Byte {
            value: (cell.contents().undefined & bits == 0)
                .then(|| (cell.contents().bits >> location.shift()) as u8),
            is_accessed: cell.accessed & bits != 0,
            is_written: cell.writes.mask & bits != 0,
        }
    });
    Ok(bytes.collect())
}
