//! A function's instructions, each with what it reads and what is known about what it writes.

use cranelift_entity::EntityRef;
use ptx_opt_dag::{Def, DemandedBits, Inst, Register};
use ptx_opt_known_bits::Facts;
use ptx_opt_nvptx::function::Function;
use ptx_opt_syntax::text::one_line;
use ptx_opt_syntax::{Body, Statement, StatementKind};

use super::{Heat, Position, Site, Snapshot};

/// Each content of a register has a number, its def.
#[derive(Clone, Default)]
pub struct Listing {
    /// By site, and then in order.
    pub lines: Vec<Line>,
    /// Each phi and guarded write, with the defs that it may pass on.
    pub phis: Vec<(usize, Vec<usize>)>,
}

#[derive(Clone)]
pub struct Line {
    /// The statement of the input that it is, or stands for.
    pub site: Site,
    pub position: Position,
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
        let line = |(statement, Statement { span, kind }): (usize, &Statement)| {
            let text = matches!(kind, StatementKind::Instruction(_))
                .then(|| one_line(&body.source[span.range()]))?;
            let site = Site::original(statement);
            Some(Line { site, position: Position::InPlace, text, writes: Vec::new(), reads: Vec::new() })
        };
        Self { lines: body.statements.iter().enumerate().filter_map(line).collect(), phis: Vec::new() }
    }

    /// `heat` is that of the input.
    pub(super) fn new(function: &Function, snapshot: &Snapshot, heat: &Heat) -> Self {
        let ssa = &snapshot.analyses.ssa;
        let tracer = snapshot.tracer();
        let demanded = DemandedBits::new(ssa, &snapshot.analyses.dataflow.facts);
        let name = |register: Register| Some(function.register_name(register)?.into_owned());
        let written = |def: Def| {
            let register = name(ssa.def(def).register)?;
            let demanded = demanded.of(ssa.def(def).value);
            Some(Written { register, def: Some(def.index()), facts: tracer.at_def(def), demanded })
        };
        let unreachable = |register: Register| {
            let facts = Facts::unknown(ssa.register_width(register));
            Some(Written { register: name(register)?, def: None, facts, demanded: 0 })
        };
        let line = |(inst, position): (Inst, Position)| {
            let mut line = Line {
                site: snapshot.placement.site(function, inst),
                position,
                text: one_line(&function.print_inst(inst)),
                writes: Vec::new(),
                reads: Vec::new(),
            };
            if ssa.is_reachable(inst) {
                line.writes.extend(ssa.defs_of(inst).filter_map(written));
                line.reads.extend(
                    ssa.used_defs(inst).filter_map(|def| Some((name(ssa.def(def).register)?, def.index()))),
                );
            } else {
                line.writes.extend(function.written_registers(inst).filter_map(unreachable));
            }
            line
        };
        let input_depth = |statement| heat.block_at(statement).map_or(0, |block| block.depth);
        let positions = snapshot.placement.positions(function, &snapshot.analyses, input_depth);
        let mut lines = Vec::from_iter(function.insts().zip(positions).map(line));
        lines.sort_by_key(|line| line.site);
        let phis = ssa.defs().filter(|&def| !ssa.incoming(def).is_empty());
        let incoming = phis.map(|def| (def.index(), ssa.incoming(def).iter().map(|it| it.index()).collect()));
        Self { lines, phis: incoming.collect() }
    }

    /// The lines that stand for a statement of the input in one copy.
    pub fn of(&self, site: Site) -> &[Line] {
        let first = self.lines.partition_point(|line| line.site < site);
        &self.lines[first..self.lines.partition_point(|line| line.site <= site)]
    }

    /// Whether a site has anything but its statement of the input, in that one's place.
    pub fn differs_from(&self, input: &Self, site: Site) -> bool {
        let own = self.of(site).iter().map(|line| (&line.text, line.position));
        own.ne(input.of(Site::original(site.statement)).iter().map(|line| (&line.text, line.position)))
    }
}
