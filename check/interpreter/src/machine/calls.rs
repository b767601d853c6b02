//! Frames, parameters and calls. A function with a body is run; a call to any other is an ordered effect.

use super::access::{STACK_SIZE, STACKS};
use super::{Flow, Machine, SLOTS_PER_STEP, Stop, Version};
use crate::code::{CARRY, Call, Carrier, Function, Parameter, Preset, Role, Space, Step};
use crate::inputs::Site;
use crate::memory::Location;
use crate::promise::{Promised, promise_for};
use crate::random::{hash_text, mix};
use crate::value::{Value, mask};
use crate::world::Operand;

const DEEPEST_RECURSION: usize = 256;

pub struct Frame<'a> {
    pub function: &'a Function,
    /// The function's position in the program.
    pub position: usize,
    pub slots: Vec<Value>,
    /// For each slot, the space whose window it is known to point into.
    pub provenance: Vec<Space>,
    pub next: usize,
    /// The local addresses of its variables, and of the arguments of its calls.
    pub bases: [u64; 2],
    /// Where the caller wants the results.
    results: &'a [Carrier],
}

impl<'a> Frame<'a> {
    pub fn new(function: &'a Function, position: usize) -> Self {
        Self {
            function,
            position,
            slots: Vec::new(),
            provenance: Vec::new(),
            next: 0,
            bases: [0; 2],
            results: &[],
        }
    }

    pub fn has_parameter_at(&self, local: u64) -> bool {
        self.holds(&self.function.parameters, local)
    }

    /// Whether a parameter or a result lies there.
    pub fn passes_at(&self, local: u64) -> bool {
        self.has_parameter_at(local) || self.holds(&self.function.results, local)
    }

    fn holds(&self, parameters: &[Parameter], local: u64) -> bool {
        parameters.iter().any(|parameter| match parameter.carrier {
            Carrier::Memory { address, size } => local.wrapping_sub(self.slots[address as usize].bits) < size,
            Carrier::Registers(_) => false,
        })
    }
}

impl<'a> Machine<'a, '_> {
    pub(super) fn start(&mut self) -> Flow {
        self.set_up_frame()?;
        for (position, parameter) in self.entry.parameters.iter().enumerate() {
            if self.version == Version::Original {
                let words = self.draw_parameter(position, parameter);
                self.world.parameters.push(words);
            }
            let words = self.world.parameters.get(position).cloned().unwrap_or_default();
            self.put(&parameter.carrier, &words)?;
        }
        self.put_promised_fields();
        Ok(())
    }

    /// The fields of structs that promises are about are drawn before the run, unlike the others.
    fn put_promised_fields(&mut self) {
        for (number, promise) in self.entry.promises.iter().enumerate() {
            let Promised::Field { parameter, offset, width } = promise.subject else { continue };
            let Parameter { carrier: Carrier::Memory { address, .. }, scalar_width: None, .. } =
                self.entry.parameters[parameter]
            else {
                continue;
            };
            // Nothing shows yet whether it is an address.
            let is_pointer = mix(self.world.source.inputs.seed, number as u64).is_multiple_of(2);
            let role = if is_pointer && promise.greatest > mask(48) { Role::Pointer } else { Role::Control };
            if self.version == Version::Original {
                let drawn = self.world.source.draw(Site::Parameter(1 << 31 | number as u32), width, role);
                self.world.fields.insert(number, promise.fit(drawn, mask(width)));
            }
            let start = Location { space: Space::Local, epoch: 0, address: self.read(address).bits + offset };
            for byte in 0..u64::from(width / 8) {
                let (location, value) = (start.plus(byte), self.world.fields[&number]);
                let position = self.world.memory.find(location);
                self.write_cell(position, location, 8, value.rearranged(|bits| bits >> (8 * byte)));
            }
        }
    }

    /// An array is left out: its fields are drawn when they are loaded, which shows their sizes.
    fn draw_parameter(&mut self, position: usize, parameter: &Parameter) -> Vec<Value> {
        let (slots, width) = match (&parameter.carrier, parameter.scalar_width) {
            (Carrier::Registers(slots), width) => (&slots[..], width.unwrap_or(64)),
            (Carrier::Memory { address, .. }, Some(width)) => (std::slice::from_ref(address), width),
            (Carrier::Memory { .. }, None) => return Vec::new(),
        };
        let draw = |(lane, &slot): (u32, &u32)| {
            let role = if parameter.pointee_alignment.is_some() { Role::Pointer } else { self.role(slot) };
            let mut value =
                self.world.source.draw(Site::Parameter(lane << 24 | position as u32), width, role);
            // Only a function can be handed a pointer to shared memory.
            let is_generic = !self.entry.is_kernel && role == Role::Pointer && width == 64;
            if is_generic && mix(self.world.source.inputs.seed, position as u64).is_multiple_of(16) {
                value.bits = self.world.window(Space::Shared) + (value.bits & mask(24));
            }
            let alignment = parameter.pointee_alignment.unwrap_or(1);
            match promise_for(&self.entry.promises, Promised::Field { parameter: position, offset: 0, width })
            {
                Some(promise) => promise.aligned(alignment).fit(value, mask(width)),
                None => value.masked(!(alignment - 1)),
            }
        };
        (0..).zip(slots).map(draw).collect()
    }

    fn set_up_frame(&mut self) -> Flow {
        let function = self.frame.function;
        self.spend(function.masks.len() as u64 / SLOTS_PER_STEP)?;
        // No frame is used twice, so that nothing is left over in a new one.
        for (at, area) in [&function.frame, &function.arguments].into_iter().enumerate() {
            self.frame.bases[at] = self.stack_tops[at].next_multiple_of(area.alignment.max(1));
            self.stack_tops[at] = self.frame.bases[at] + area.size;
            if self.stack_tops[at] - STACKS[at] > STACK_SIZE {
                return Err(Stop::OutOfSteps);
            }
        }
        let garbage = self.garbage();
        self.frame.slots = function.masks.iter().map(|&mask| garbage.masked(mask)).collect();
        self.frame.provenance = vec![Space::Generic; function.masks.len()];
        for &(slot, preset) in &function.presets {
            self.frame.slots[slot as usize] = match preset {
                Preset::Constant(bits) => Value::constant(bits),
                Preset::Address(variable) => Value::constant(self.address_of(variable, self.frame.bases).1),
                Preset::Special(special) => {
                    self.world.launch.read(special, self.entry, &mut self.world.source)
                }
            };
        }
        Ok(())
    }

    pub(super) fn call(&mut self, call: &'a Call, step: &Step) -> Flow {
        let arguments = call.arguments.iter().map(|argument| self.get(argument)).collect::<Flow<Vec<_>>>()?;
        self.write(CARRY, self.garbage());
        let Some(position) = call.callee.filter(|&callee| self.follows_call_to(callee)) else {
            return self.call_outside(call, step, arguments.concat());
        };
        if self.callers.len() == DEEPEST_RECURSION {
            return Err(Stop::OutOfSteps);
        }
        let callee =
            Frame { results: &call.results, ..Frame::new(&self.program.functions[position], position) };
        self.callers.push(std::mem::replace(&mut self.frame, callee));
        self.set_up_frame()?;
        self.put_all(self.frame.function.parameters.iter().map(|parameter| &parameter.carrier), &arguments)
    }

    fn follows_call_to(&self, callee: usize) -> bool {
        self.callers.len() < self.deepest_call
            || self.callers.iter().chain([&self.frame]).any(|frame| frame.position == callee)
    }

    fn call_outside(&mut self, call: &Call, step: &Step, mut operands: Vec<Operand>) -> Flow {
        operands.push(self.operand(step.inputs[0]));
        self.hand_over(&operands)?;
        self.event(hash_text("call"), &operands)?;
        if !call.returns {
            return Err(Stop::Finished);
        }
        self.synchronize();
        for result in &call.results {
            let count = match result {
                Carrier::Registers(slots) => slots.len() as u64,
                Carrier::Memory { size, .. } => size.div_ceil(8),
            };
            self.spend(count)?;
            let answer = |lane| self.answer(|machine| machine.draw(lane, 64, Role::Control));
            let words: Vec<_> = (0..count as usize).map(answer).collect();
            self.put(result, &words)?;
        }
        Ok(())
    }

    pub(super) fn leave(&mut self) -> Flow {
        let (function, wanted) = (self.frame.function, self.frame.results);
        let results =
            function.results.iter().map(|result| self.get(&result.carrier)).collect::<Flow<Vec<_>>>()?;
        let Some(caller) = self.callers.pop() else {
            return Err(self.end(if function.is_kernel { "exit" } else { "return" }, &results.concat()));
        };
        self.span = caller.function.steps[caller.next - 1].span;
        self.end_escapes_of_frame();
        self.frame = caller;
        self.put_all(wanted.iter(), &results)
    }

    fn put_all(&mut self, carriers: impl Iterator<Item = &'a Carrier>, values: &[Vec<Operand>]) -> Flow {
        for (carrier, words) in carriers.zip(values) {
            self.put(carrier, &words.iter().map(|word| word.value).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// The aligned pieces of a variable: where each is, its width, its word, and its first bit in that word.
    fn pieces(
        &mut self,
        address: u64,
        size: u64,
    ) -> Flow<impl Iterator<Item = (Location, u32, usize, u32)> + use<>> {
        let stride = 1 << (address | size | 8).trailing_zeros();
        // The cost does not depend on the alignment, which the versions need not share.
        self.spend(size.div_ceil(4))?;
        let start = Location { space: Space::Local, epoch: 0, address };
        Ok((0..size)
            .step_by(stride)
            .map(move |at| (start.plus(at), stride as u32 * 8, at as usize / 8, at as u32 % 8 * 8)))
    }

    fn get(&mut self, carrier: &Carrier) -> Flow<Vec<Operand>> {
        let (address, size) = match *carrier {
            Carrier::Registers(ref slots) => {
                return Ok(slots.iter().map(|&slot| self.operand(slot)).collect());
            }
            Carrier::Memory { address, size } => (self.read(address).bits, size),
        };
        let pieces = self.pieces(address, size)?;
        let mut words = vec![Operand { value: Value::default(), mask: u64::MAX }; size.div_ceil(8) as usize];
        for (location, width, word, shift) in pieces {
            let position = self.world.memory.find(location);
            let piece = self.read_cell(position, location, width, word, Role::Control);
            words[word].value = words[word].value.joined(piece.rearranged(|bits| bits << shift));
        }
        Ok(words)
    }

    fn put(&mut self, carrier: &Carrier, words: &[Value]) -> Flow {
        match *carrier {
            Carrier::Registers(ref slots) => {
                // A parameter is written by no statement of its function, so no observer is told.
                let observer = self.observer.take_if(|_| self.frame.next == 0);
                slots.iter().zip(words).for_each(|(&slot, &word)| self.write(slot, word));
                self.observer = self.observer.take().or(observer);
            }
            Carrier::Memory { address, size } => {
                let size = size.min(words.len() as u64 * 8);
                for (location, width, word, shift) in self.pieces(self.read(address).bits, size)? {
                    let position = self.world.memory.find(location);
                    self.write_cell(position, location, width, words[word].rearranged(|bits| bits >> shift));
                }
            }
        }
        Ok(())
    }
}
