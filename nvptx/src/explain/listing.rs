//! A function's instructions, each with what it reads and what is known about what it writes.

use cranelift_entity::EntityRef;
use ptx_opt_dag::{Def, Register, Site};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashSet;

use super::Study;
use super::story::instructions;
use crate::lift::Lifted;
use crate::passes::demanded_bits;
use ptx_opt_syntax::Body;
use ptx_opt_syntax::text::one_line;

/// Each content of a register has a number, its def.
#[derive(Clone, Default)]
pub struct Listing {
    /// In order.
    pub lines: Vec<Line>,
    /// Each join and guarded write, with the defs that it may pass on.
    pub carried: Vec<(usize, Vec<usize>)>,
}

#[derive(Clone)]
pub struct Line {
    /// The statement of the input that it is, or stands for.
    pub statement: usize,
    pub text: String,
    pub writes: Vec<Written>,
    /// Registers and their defs.
    pub reads: Vec<(String, usize)>,
}

#[derive(Clone)]
pub struct Written {
    pub register: String,
    /// `None` if no branch leads to the instruction.
    pub def: Option<usize>,
    /// About the register just after the instruction, whether or not its guard passes.
    pub facts: Facts,
    pub demanded: u128,
}

impl Listing {
    pub(super) fn unanalysed(body: Body) -> Self {
        let line = |statement: usize| Line {
            statement,
            text: one_line(&body.source[body.statements[statement].span.range()]),
            writes: Vec::new(),
            reads: Vec::new(),
        };
        Self { lines: instructions(body.statements).map(line).collect(), carried: Vec::new() }
    }

    /// `origins` has the input's statement for each instruction.
    pub(super) fn new(study: &Study, body: Body, origins: &[usize]) -> Self {
        let (Lifted { function, decoded, .. }, tracer) = (&study.lifted, study.tracer());
        let demanded = demanded_bits(&study.lifted, &study.analysis);
        let name = |register: Register| Some(decoded.registers[register]?.name.to_owned());
        let written = |def: Def| {
            let facts = tracer.content(def);
            Some(Written {
                register: name(function.def(def).register)?,
                def: Some(def.index()),
                facts,
                demanded: demanded[def],
            })
        };
        let unreachable = |&register: &Register| {
            let facts = Facts::unknown(function.register_width(register));
            Some(Written { register: name(register)?, def: None, facts, demanded: 0 })
        };

        let (mut listing, reachable) =
            (Self::unanalysed(body), FxHashSet::<Site>::from_iter(function.sites().iter().copied()));
        let sites = decoded.sites.iter().filter(|(_, data)| data.statement.is_some());
        for ((line, (site, _)), &origin) in listing.lines.iter_mut().zip(sites).zip(origins) {
            line.statement = origin;
            if !reachable.contains(&site) {
                line.writes.extend(function.writes_of(site).iter().filter_map(unreachable));
                continue;
            }
            line.writes.extend(function.defs_of(site).filter_map(written));
            let reads = function.reads_of(site).map(|read| function.def_read(read));
            line.reads.extend(reads.filter_map(|def| Some((name(function.def(def).register)?, def.index()))));
        }
        let carriers = function.defs().filter(|&def| !function.carried(def).is_empty());
        listing.carried.extend(
            carriers.map(|def| (def.index(), function.carried(def).iter().map(|it| it.index()).collect())),
        );
        listing
    }

    /// The lines that stand for a statement of the input.
    pub fn of(&self, statement: usize) -> &[Line] {
        let first = self.lines.partition_point(|line| line.statement < statement);
        &self.lines[first..self.lines.partition_point(|line| line.statement <= statement)]
    }

    pub fn differs(&self, other: &Self, statement: usize) -> bool {
        let [own, others] = [self, other].map(|listing| listing.of(statement).iter().map(|line| &line.text));
        own.ne(others)
    }
}
