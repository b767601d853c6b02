//! Runs one thread.

mod access;
mod arithmetic;
mod calls;
mod escape;
mod provenance;
mod trace;
mod warp;

use ptx_opt_syntax::Span;

use self::calls::Frame;
use crate::code::{Action, Function, Role, Slot, SlotName, Space, Step};
use crate::inputs::Site;
use crate::layout::Statics;
use crate::probe::Probe;
use crate::program::Program;
use crate::value::{Origins, Value};
use crate::world::World;

/// Setting up or tracing this many slots counts as a step, which bounds the memory that a run takes.
const SLOTS_PER_STEP: u64 = 16;

/// Is told the offset of a statement, a register that it wrote, and the value.
pub type Observer<'a> = &'a mut dyn FnMut(u32, &str, u128);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    /// It fills the trace, and stops at anything undefined.
    Original,
    /// It follows the trace, which `is_complete` unless the original ran out of steps.
    New { is_complete: bool },
}

/// Why a run is over.
pub enum Stop {
    Finished,
    OutOfSteps,
    /// The original did something undefined, because of these inputs.
    Misaligned(Origins),
    OutOfWindow(Origins),
    Undefined(Origins),
    Diverged(Box<Divergence>),
}

pub struct Divergence {
    pub what: String,
    pub original: Option<Span>,
    pub new: Option<Span>,
}

type Flow<T = ()> = Result<T, Stop>;

pub struct Machine<'a, 'b> {
    program: &'a Program,
    world: &'a mut World,
    version: Version,
    /// The function that the run is about.
    entry: &'a Function,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    /// Where the next frame's variables and its calls' arguments go.
    stack_tops: [u64; 2],
    epoch: u32,
    /// A hash of the meetings so far, and of the whole warp's decisions. Lanes that meet share it.
    route: u64,
    /// Whether a branch has been able to split the warp, and whether other lanes may have exited since.
    has_diverged: bool,
    has_lost_lanes: bool,
    /// How many outside calls and unknown instructions have run, and how many releasing stores.
    handovers: u32,
    releases: u32,
    /// How many of the original's effects the new version has matched.
    matched: usize,
    /// The next of the original's answers for the new version to get.
    next_answer: usize,
    /// The statement at hand.
    span: Span,
    limit: u64,
    pub steps: u64,
    /// A call from this many frames down counts as an ordered effect, unless it recurses.
    pub deepest_call: usize,
    /// The original's variables, whose addresses the new version's take.
    pub original_statics: Option<&'a Statics>,
    pub probe: Option<&'a mut Probe>,
    pub observer: Option<Observer<'b>>,
}

impl<'a> Machine<'a, '_> {
    pub fn new(
        program: &'a Program,
        position: usize,
        world: &'a mut World,
        version: Version,
        limit: u64,
    ) -> Self {
        let entry = &program.functions[position];
        Self {
            program,
            world,
            version,
            entry,
            frame: Frame::new(entry, position),
            callers: Vec::new(),
            stack_tops: access::STACKS,
            epoch: 0,
            route: 0,
            has_diverged: false,
            has_lost_lanes: false,
            handovers: 0,
            releases: 0,
            matched: 0,
            next_answer: 0,
            span: entry.span,
            limit,
            steps: 0,
            deepest_call: usize::MAX,
            original_statics: None,
            probe: None,
            observer: None,
        }
    }

    pub fn run(&mut self) -> Stop {
        let Err(stop) = self.start().and_then(|()| self.run_steps());
        match stop {
            Stop::OutOfSteps if self.version != Version::Original => {
                let what = format!("the new version is still running after {} steps", self.limit);
                self.divergence(what, self.world.events.get(self.matched).map(|event| event.span))
            }
            stop => stop,
        }
    }

    fn run_steps(&mut self) -> Flow<std::convert::Infallible> {
        loop {
            let position = self.frame.next;
            let step = &self.frame.function.steps[position];
            self.frame.next += 1;
            self.span = step.span;
            self.spend(1)?;
            let (mut is_enabled, mut origins) = (true, None);
            if let Some((slot, wanted)) = step.guard {
                let predicate = self.decisive(self.read(slot))?;
                (is_enabled, origins) = ((predicate.bits & 1 == 1) == wanted, Some(predicate.origins));
                if is_enabled {
                    self.note_decision(slot, position);
                }
            }
            if let Some(probe) = &mut self.probe {
                let position = self.callers.is_empty().then_some(position);
                if !probe.step(position, is_enabled, origins, self.world.source.draws.len()) {
                    return Err(Stop::OutOfSteps);
                }
            }
            if is_enabled {
                self.execute(step)?;
            }
        }
    }

    #[inline(always)]
    fn execute(&mut self, step: &'a Step) -> Flow {
        match &step.action {
            Action::Integer(integer) => self.integer(*integer, step),
            &Action::Carry { format, product, subtract, reads, writes } => {
                self.carry(step, format, product, subtract, [reads, writes])
            }
            Action::Compare(comparison) => self.compare(comparison, step),
            &Action::Repack { input_width, output_width } => self.repack(step, input_width, output_width),
            &Action::Uninterpreted { name, range } => self.uninterpreted(step, name, range),
            &Action::Float { float, name } => self.float(step, float, name),
            &Action::ConvertAddress { space, to_generic } => self.convert_address(step, space, to_generic),
            Action::Load(access) => self.load(access, step)?,
            Action::Store(access) => self.store(access, step)?,
            Action::Effect(effect) => self.effect(effect, step)?,
            Action::Jump(target) => self.frame.next = *target,
            Action::JumpTable(targets) => self.jump_table(targets, step)?,
            Action::Call(call) => self.call(call, step)?,
            Action::Return => self.leave()?,
            Action::Exit => return Err(self.end("exit", &[])),
            Action::Trap => return Err(self.end("trap", &[])),
        }
        Ok(())
    }

    fn jump_table(&mut self, targets: &[usize], step: &Step) -> Flow {
        let index = self.decisive(self.read(step.inputs[0]))?;
        self.note_comparison(index, Value::constant(targets.len() as u64 / 2), 32);
        self.frame.next = match targets.get(index.bits as usize) {
            Some(&target) => target,
            None if self.version == Version::Original => return Err(Stop::Undefined(index.origins)),
            None => {
                return Err(self.divergence("the new version branches past the end of a table".into(), None));
            }
        };
        self.note_decision(step.inputs[0], self.frame.next);
        Ok(())
    }

    #[inline]
    fn spend(&mut self, steps: u64) -> Flow {
        self.steps += steps;
        if self.steps > self.limit { Err(Stop::OutOfSteps) } else { Ok(()) }
    }

    /// A value that decides where the thread goes or what it touches. The original needs all of it defined.
    /// The new version goes on with one possible value, and is judged by what comes of that.
    fn decisive(&self, value: Value) -> Flow<Value> {
        if value.undefined != 0 && self.version == Version::Original {
            Err(Stop::Undefined(value.origins))
        } else {
            Ok(value)
        }
    }

    fn divergence(&self, what: String, original: Option<Span>) -> Stop {
        Stop::Diverged(Box::new(Divergence { what, original, new: Some(self.span) }))
    }

    fn garbage(&self) -> Value {
        Value { bits: self.world.garbage, undefined: u64::MAX, origins: 0 }
    }

    /// Makes up a value for the step at hand.
    fn draw(&mut self, lane: usize, width: u32, role: Role) -> Value {
        let site = Site::Step {
            function: self.frame.position as u32,
            step: self.frame.next as u32,
            lane: lane as u32,
        };
        self.world.source.draw(site, width, role)
    }

    fn note_comparison(&mut self, a: Value, b: Value, width: u32) {
        if let Some(probe) = &mut self.probe {
            let position = self.callers.is_empty().then(|| self.frame.next - 1);
            probe.comparison(position, a, b, width, self.world.source.draws.len());
        }
    }

    fn role(&self, slot: Slot) -> Role {
        self.frame.function.roles[slot as usize]
    }

    #[inline]
    fn mask(&self, slot: Slot) -> u64 {
        self.frame.function.masks[slot as usize]
    }

    #[inline(always)]
    fn read(&self, slot: Slot) -> Value {
        self.frame.slots[slot as usize]
    }

    #[inline(always)]
    fn write(&mut self, slot: Slot, value: Value) {
        self.frame.slots[slot as usize] = value.masked(self.mask(slot));
        self.frame.provenance[slot as usize] = Space::Generic;
        if self.observer.is_some() {
            self.report_write(slot);
        }
    }

    #[cold]
    fn report_write(&mut self, slot: Slot) {
        let (name, low, high) = match &self.frame.function.names[slot as usize] {
            SlotName::Hidden => return,
            SlotName::Register(name) => (name, self.read(slot), Value::default()),
            SlotName::UpperHalf(name) => (name, self.read(slot - 1), self.read(slot)),
        };
        if let Some(observer) = self.observer.as_mut().filter(|_| low.undefined | high.undefined == 0) {
            observer(self.span.start, name, u128::from(high.bits) << 64 | u128::from(low.bits));
        }
    }
}
