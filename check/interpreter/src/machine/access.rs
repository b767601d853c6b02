//! Addresses, loads and stores.

use smallvec::SmallVec;

use super::{Flow, Machine, Stop, Version};
use crate::code::{Access, Role, SINK, Space, Step};
use crate::layout::{Home, Placement};
use crate::memory::{Location, Writes};
use crate::overlap::Visit;
use crate::promise::Promised;
use crate::random::mix;
use crate::value::{Value, mask};
use crate::world::Operand;

/// The local addresses at which frames start, and those at which the arguments of calls do.
pub const STACKS: [u64; 2] = [0xc000_0000, 0xe000_0000];
pub const STACK_SIZE: u64 = STACKS[1] - STACKS[0];
const GLOBAL_VARIABLES: u64 = 0x7e00_0000_0000;
/// These are multiples of the largest alignment.
const DYNAMIC_SHARED: u64 = 1 << 20;
const SMALL_VARIABLES: u64 = 1 << 23;
/// The size of the accesses in which `_` leaves an element out.
const WIDEST_ACCESS: u64 = 32;

impl Machine<'_, '_> {
    /// A variable's space, and its address there. `bases` are those of the frame that it may belong to.
    pub(super) fn address_of(&self, variable: Placement, bases: [u64; 2]) -> (Space, u64) {
        let seed = self.world.source.inputs.seed;
        let own = &self.program.statics;
        let variable = self.original_statics.map_or(variable, |original| original.counterpart(variable, own));
        // A shared address has the block's rank in its cluster from bit 24 up.
        let block = (mix(seed, 2) % 16).saturating_sub(8) << 24;
        let (space, base) = match variable.home {
            Home::Global => (Space::Global, GLOBAL_VARIABLES),
            Home::Const => (Space::Const, SMALL_VARIABLES),
            Home::Shared => (Space::Shared, block + SMALL_VARIABLES),
            Home::DynamicShared => (
                Space::Shared,
                block
                    + DYNAMIC_SHARED
                    + mix(seed, 3) % 4
                        * self
                            .original_statics
                            .map_or(0, |original| original.dynamic_alignment)
                            .max(own.dynamic_alignment),
            ),
            Home::Local => (Space::Local, SMALL_VARIABLES),
            Home::Frame => (Space::Local, bases[0]),
            Home::Arguments => (Space::Local, bases[1]),
        };
        (space, base.wrapping_add(variable.offset(seed)))
    }

    pub(super) fn convert_address(&mut self, step: &Step, space: Space, to_generic: bool) {
        let (address, window) = (self.read(step.inputs[0]), self.world.window(space));
        let bits =
            if to_generic { address.bits.wrapping_add(window) } else { address.bits.wrapping_sub(window) };
        let mut result = Value::derived(bits, [address]);
        if space == Space::Global && self.world.resolve(bits).0 != Space::Global {
            result.undefined = u64::MAX;
        }
        self.write(step.outputs[0], result);
        if to_generic {
            self.frame.provenance[step.outputs[0] as usize] = space;
        }
    }

    fn locate(&mut self, access: &Access, step: &Step, size: u64) -> Flow<Location> {
        let base = self.decisive(self.read(step.inputs[0]))?;
        let address = base.bits.wrapping_add(access.offset) & self.mask(step.inputs[0]);
        let (space, address) = match access.space {
            Space::Generic => self.world.resolve(address),
            Space::Global => (Space::Global, address),
            space => (space, address & mask(32)),
        };
        if self.version == Version::Original
            && access.space == Space::Generic
            && self.has_left_window(step, space)
        {
            return Err(Stop::OutOfWindow(base.origins));
        }
        let is_shared = matches!(space, Space::Global | Space::Shared) && !access.non_coherent;
        let epoch = match space {
            Space::Local => self.local_epoch(address),
            _ if is_shared => self.epoch,
            _ => 0,
        };
        let location = Location { space, epoch, address };
        if let Some(probe) = self.probe.as_mut().filter(|probe| is_shared && probe.is_at_new_step()) {
            probe.visits.push(Visit {
                space,
                generic: address.wrapping_add(self.world.window(space)),
                size,
                origins: base.origins,
                is_store: step.outputs.is_empty(),
                is_generic: access.space == Space::Generic,
                is_in_kernel: self.entry.is_kernel,
            });
        }
        match self.version {
            _ if address & (size - 1) == 0 => Ok(location),
            Version::Original => Err(Stop::Misaligned(base.origins)),
            Version::New { .. } => Err(self.divergence(
                format!("the new version's access of {size} bytes at {location} is misaligned"),
                None,
            )),
        }
    }

    /// Whether the memory ends with this run. A function's caller has local memory too.
    pub(super) fn is_private(&self, location: Location) -> bool {
        location.space == Space::Local && (self.entry.is_kernel || location.address >= STACKS[0])
    }

    /// Finds the cell, and checks that the new version touches only bytes that are known to exist.
    fn touch(&mut self, location: Location, width: u32) -> Flow<usize> {
        let position = self.world.memory.find(location);
        let cell = &mut self.world.memory.cells[position];
        let untouched = location.bits(width) & !cell.accessed;
        match self.version {
            Version::Original => (cell.accessed, cell.releases) = (cell.accessed | untouched, self.releases),
            Version::New { is_complete: true }
                if untouched != 0
                    && !self.is_declared(location, width / 8)
                    && !self.is_promised(location, width / 8) =>
            {
                let what = format!(
                    "the new version accesses {} bytes at {location}, and the original not all of them",
                    width / 8
                );
                return Err(self.divergence(what, None));
            }
            Version::New { .. } => {}
        }
        Ok(position)
    }

    fn is_declared(&self, location: Location, size: u32) -> bool {
        self.live_variables().any(|(variable, bases)| {
            let (space, start) = self.address_of(variable, bases);
            space == location.space
                && location.address.wrapping_sub(start).saturating_add(size.into()) <= variable.size
        })
    }

    /// What a load finds if it lies within a table that only the new version has.
    fn read_added_table(&self, location: Location, width: u32) -> Option<Value> {
        let size = u64::from(width / 8);
        self.program.statics.added_tables(self.original_statics?).find_map(|(table, bytes)| {
            let (space, start) = self.address_of(*table, [0; 2]);
            let offset = location.address.wrapping_sub(start);
            // An array without a length is as long as its initializer.
            let length = if table.size == 0 { bytes.len() as u64 } else { table.size };
            if space != location.space || offset.saturating_add(size) > length {
                return None;
            }
            let byte = |at: u64| bytes.get(at as usize).copied().map_or(0, u64::from);
            Some(Value::constant((offset..offset + size).rev().fold(0, |bits, at| bits << 8 | byte(at))))
        })
    }

    fn is_promised(&self, location: Location, size: u32) -> bool {
        self.entry.promises.iter().enumerate().any(|(number, promise)| {
            let Promised::Field { parameter, .. } = promise.subject else { return false };
            let start = self.world.fields.get(&number).or(self.world.parameters[parameter].first());
            let end =
                start.map(|start| location.address.wrapping_sub(start.bits).saturating_add(size.into()));
            location.space == Space::Global && end.is_some_and(|end| end <= promise.readable)
        })
    }

    /// Each with the bases of its frame.
    pub(super) fn live_variables(&self) -> impl Iterator<Item = (Placement, [u64; 2])> {
        let in_frames = self.callers.iter().chain([&self.frame]).flat_map(|frame| {
            let variables = frame.function.frame.variables.iter().chain(&frame.function.arguments.variables);
            variables.map(|&variable| (variable, frame.bases))
        });
        in_frames.chain(self.program.statics.variables().map(|variable| (variable, [0; 2])))
    }

    /// Where the original made a non-coherent load, a plain one finds the same bytes at any time.
    fn settled(&mut self, location: Location, width: u32) -> Location {
        if self.version == Version::Original || location.space != Space::Global || location.epoch == 0 {
            return location;
        }
        let (memory, bits, first) =
            (&mut self.world.memory, location.bits(width), Location { epoch: 0, ..location });
        let [now, at_first] = [location, first].map(|location| memory.find(location));
        let is_settled = (memory.cells[now].drawn | memory.cells[now].writes.mask) & bits == 0
            && bits & !memory.cells[at_first].read_only == 0;
        if is_settled { first } else { location }
    }

    /// Whether the original was done with the cell before a release that has now let others write it.
    fn is_given_away(&self, position: usize) -> bool {
        let cell = &self.world.memory.cells[position];
        self.version == (Version::New { is_complete: true })
            && matches!(cell.location.space, Space::Global | Space::Shared)
            && self.world.is_contended
            && cell.releases < self.releases
            && cell.read_only == 0
    }

    /// Reads bits from one cell. `lane` and `role` say how to draw those that have no value yet.
    pub(super) fn read_cell(
        &mut self,
        position: usize,
        location: Location,
        width: u32,
        lane: usize,
        role: Role,
    ) -> Value {
        let cell = &self.world.memory.cells[position];
        let missing = location.bits(width) & !cell.drawn & !cell.writes.mask;
        if missing != 0 {
            let fresh =
                if self.is_uninitialized(location) { self.garbage() } else { self.draw(lane, width, role) };
            let cell = &mut self.world.memory.cells[position];
            cell.initial = cell.initial.joined(fresh.rearranged(|bits| bits << location.shift() & missing));
            cell.drawn |= missing;
        }
        self.world.memory.cells[position].contents().rearranged(|bits| bits >> location.shift() & mask(width))
    }

    /// Whether it lies on the stack, but not among the parameters that the run starts with.
    fn is_uninitialized(&self, location: Location) -> bool {
        let frame = self.callers.first().unwrap_or(&self.frame);
        location.space == Space::Local
            && location.epoch == 0
            && location.address >= STACKS[0]
            && !frame.has_parameter_at(location.address)
    }

    pub(super) fn write_cell(&mut self, position: usize, location: Location, width: u32, value: Value) {
        let mask = location.bits(width);
        let writes = Writes {
            value: value.rearranged(|bits| bits << location.shift() & mask),
            mask,
            by: Some(self.span),
        };
        self.world.memory.write(position, writes, self.is_private(location));
        self.note_stored_pointer(position);
    }

    pub(super) fn load(&mut self, access: &Access, step: &Step) -> Flow {
        let (width, stride) = (access.element.width, u64::from(access.element.width / 8));
        let size = stride * step.outputs.len() as u64;
        let start = self.locate(access, step, size)?;
        if let Some(name) = access.ordered {
            self.event(name, &Self::place(start))?;
        }
        for (lane, &slot) in step.outputs.iter().enumerate() {
            if slot == SINK && size == WIDEST_ACCESS {
                continue;
            }
            let (location, role) = (self.settled(start.plus(lane as u64 * stride), width), self.role(slot));
            if let Some(value) = self.read_added_table(location, width) {
                self.write(slot, value.rearranged(|bits| access.element.extend(bits)));
                continue;
            }
            let position = self.touch(location, width)?;
            if access.non_coherent && self.version == Version::Original {
                self.world.memory.cells[position].read_only |= location.bits(width);
            }
            let value = if access.ordered.is_some() && location.space != Space::Local {
                self.answer(|machine| machine.draw(lane, width, role))
            } else if access.non_coherent
                && self.world.memory.cells[position].writes.mask & location.bits(width) != 0
            {
                // The cache that this load goes through need not have seen the store.
                self.garbage()
            } else if self.is_given_away(position) {
                self.garbage().masked(mask(width))
            } else {
                self.read_cell(position, location, width, lane, role)
            };
            self.write(slot, value.rearranged(|bits| access.element.extend(bits)));
        }
        if access.acquires {
            self.synchronize();
        }
        Ok(())
    }

    pub(super) fn store(&mut self, access: &Access, step: &Step) -> Flow {
        let (width, stride, data) =
            (access.element.width, u64::from(access.element.width / 8), &step.inputs[1..]);
        let start = self.locate(access, step, stride * data.len() as u64)?;
        if let Some(name) = access.ordered {
            let bits = |slot| if slot == SINK { 0 } else { mask(width) };
            let values = data.iter().map(|&slot| Operand { value: self.read(slot), mask: bits(slot) });
            let operands: SmallVec<[Operand; 4]> = Self::place(start).into_iter().chain(values).collect();
            self.event(name, &operands)?;
        }
        for (lane, &slot) in (0..).zip(data).filter(|&(_, &slot)| slot != SINK) {
            let location = start.plus(lane * stride);
            let position = self.touch(location, width)?;
            self.write_cell(position, location, width, self.read(slot));
        }
        self.releases += u32::from(access.releases);
        Ok(())
    }

    /// A location as operands in the trace.
    fn place(location: Location) -> [Operand; 2] {
        [location.space as u64, location.address]
            .map(|bits| Operand { value: Value::constant(bits), mask: u64::MAX })
    }
}
