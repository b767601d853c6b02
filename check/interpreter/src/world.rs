//! The surroundings of a run: made up while the original runs, and replayed for the new version.

use std::collections::BTreeMap;
use std::ops::Range;

use ptx_opt_syntax::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::Space;
use crate::inputs::{Inputs, Source, Style};
use crate::lanes::Lanes;
use crate::launch::Launch;
use crate::memory::Memory;
use crate::random::{Random, mix};
use crate::value::Value;
use crate::zero_divisions::ZeroDivisions;

/// Where the window of each space lies among generic addresses. Each is 4 GiB long.
const WINDOWS: [(Space, u64); 3] =
    [(Space::Shared, 0x7d10_0000_0000), (Space::Local, 0x7d20_0000_0000), (Space::Const, 0x7d30_0000_0000)];

/// An operand in the trace.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    /// The bits that it has. A literal has all, and matches a register that holds its low bits.
    pub mask: u64,
}

/// One of the original's ordered effects.
pub struct Event {
    pub name: u64,
    pub span: Span,
    pub operands: Range<usize>,
    /// Where its results start.
    pub answers: usize,
    /// The length of the memory's log when it happened.
    pub logged: usize,
}

/// A local variable that unknown code can reach.
pub struct Escape {
    pub end: u64,
    /// False for a parameter or a result.
    pub is_writable: bool,
    /// The outside calls and unknown instructions that can reach it, by their number in the run.
    pub handovers: Range<u32>,
}

pub fn escape_at(escapes: &BTreeMap<u64, Escape>, address: u64) -> Option<&Escape> {
    escapes.range(..=address).next_back().map(|entry| entry.1).filter(|escape| address < escape.end)
}

pub struct World {
    pub source: Source,
    pub launch: Launch,
    /// One run leaves these two to the next.
    pub lanes: Lanes,
    pub zero_divisions: ZeroDivisions,
    pub memory: Memory,
    pub events: Vec<Event>,
    pub operands: Vec<Operand>,
    pub answers: Vec<Value>,
    /// The results of uninterpreted functions that were drawn, by the hash of the function and its inputs.
    pub choices: FxHashMap<u64, Value>,
    /// The words of each parameter that is given before the run starts.
    pub parameters: Vec<Vec<Value>>,
    /// The promised fields of structs, by the number of their promise.
    pub fields: BTreeMap<usize, Value>,
    /// By local address.
    pub escapes: BTreeMap<u64, Escape>,
    /// The cells in which the original has stored a pointer to local memory that has not escaped yet.
    pub pointer_cells: FxHashSet<usize>,
    /// What never-written registers and unspecified results hold.
    pub garbage: u64,
    /// Whether other threads write to memory whenever they can. Otherwise they never do.
    pub is_contended: bool,
    /// Moves the windows, so that they keep no more than 16-byte alignment.
    window_offset: u64,
}

impl World {
    pub fn new() -> Self {
        Self {
            source: Source::new(Inputs::new(0)),
            launch: Launch::default(),
            lanes: Lanes::default(),
            zero_divisions: ZeroDivisions::default(),
            memory: Memory::default(),
            events: Vec::new(),
            operands: Vec::new(),
            answers: Vec::new(),
            choices: FxHashMap::default(),
            parameters: Vec::new(),
            fields: BTreeMap::new(),
            escapes: BTreeMap::new(),
            pointer_cells: FxHashSet::default(),
            garbage: 0,
            is_contended: false,
            window_offset: 0,
        }
    }

    pub fn reset(&mut self, inputs: Inputs) {
        let mut random = Random(mix(inputs.seed, u64::MAX));
        self.is_contended = random.one_in(2);
        self.window_offset = random.below(16) * 16;
        self.garbage = Style::Data.draw(&mut Random(inputs.data_seed), 64);
        self.source.reset(inputs);
        self.launch = Launch::default();
        self.memory.clear();
        self.events.clear();
        self.operands.clear();
        self.answers.clear();
        self.choices.clear();
        self.parameters.clear();
        self.fields.clear();
        self.escapes.clear();
        self.pointer_cells.clear();
    }

    /// The generic address of address 0 in `space`.
    pub fn window(&self, space: Space) -> u64 {
        WINDOWS.iter().find(|window| window.0 == space).map_or(0, |window| window.1 + self.window_offset)
    }

    /// The space that a generic address lies in, and its address there.
    pub fn resolve(&self, generic: u64) -> (Space, u64) {
        let within = |&(space, start): &(Space, u64)| {
            Some((space, u32::try_from(generic.wrapping_sub(start + self.window_offset)).ok()?.into()))
        };
        WINDOWS.iter().find_map(within).unwrap_or((Space::Global, generic))
    }
}
