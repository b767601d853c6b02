//! Walks the dominator tree once, turning register reads and writes into DAG values.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::flow::Flow;
use super::joins::Joins;
use super::{Block, Def, DefData, Function, Origin, Outline, Placement, Read, Register, Site, Treatment};
use crate::{Dag, NodeKind, Op, Target, Type, Value};
use ptx_opt_cfg::Dominators;
use ptx_opt_cfg::index::{Groups, Run, filled};

/// What a target sees while it lifts one instruction.
pub struct Cursor<'a, T: Target> {
    pub dag: &'a mut Dag<T>,
    /// The value of each register read, the guard included.
    pub reads: &'a [Value],
    /// To be filled with the value computed for each register written.
    pub writes: &'a mut Vec<Value>,
    chain: &'a mut Value,
    guard: Value,
}

impl<T: Target> Cursor<'_, T> {
    /// Adds a node to the chain, and returns its results, one per width.
    pub fn effect(
        &mut self,
        effect: T::Effect,
        operands: &[Value],
        widths: &[u32],
    ) -> impl Iterator<Item = Value> + use<T> {
        let operands = [*self.chain, self.guard].into_iter().chain(operands.iter().copied());
        let types = widths.iter().copied().map(Type::Bits).chain([Type::Chain]);
        let first = self.dag.push(NodeKind::Effect(effect), operands, types);
        let mut results = self.dag.results(self.dag.node(first));
        *self.chain = results.next_back().expect("an effect yields the chain");
        results
    }
}

impl<T: Target> Function<T> {
    /// Builds the DAG. `lift` is called once for each reachable site and gives its meaning, guard aside.
    pub fn build(mut outline: Outline, mut lift: impl FnMut(Site, Cursor<'_, T>)) -> Self {
        let dominators = Dominators::new(outline.block_count(), &outline.edges);
        let joins = Joins::place(&mut outline, &dominators);
        for site in outline.sites.keys() {
            if outline.writes_of(site).iter().any(|&register| outline.registers[register].pinned) {
                outline.sites[site].treatment = Treatment::Frozen;
            }
        }

        let mut builder = Builder::new(&outline, &dominators, &joins);
        for &block in &dominators.order {
            builder.leave_blocks_not_dominating(Some(block));
            builder.lift_block(block, &mut lift);
        }
        builder.leave_blocks_not_dominating(None);
        let carried = builder.connect_joins();

        let Builder {
            dag, order, placements, defs, read_defs, readers, timeline, blocks, successors, ..
        } = builder;
        Self {
            dag,
            is_over_budget: joins.is_over_budget,
            flow: Flow { dominators, successors, blocks },
            order,
            placements,
            read_defs,
            readers: Groups::new(defs.len(), &readers),
            carried: Groups::new(defs.len(), &carried),
            timelines: Groups::new(outline.registers.len(), &timeline),
            defs,
            outline,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct BlockState {
    pub parameters: Run<Def>,
    /// The position of its first site.
    pub start: u32,
    /// The position after the last one that it dominates.
    pub scope_end: u32,
    chain_parameter: Option<Value>,
    final_chain: Option<Value>,
}

/// What the predecessor at `place` passes to one parameter of `block`.
struct Argument {
    block: Block,
    parameter: usize,
    place: usize,
    content: Def,
}

struct Builder<'a, T: Target> {
    outline: &'a Outline,
    dominators: &'a Dominators,
    joins: &'a Joins,
    /// For each block, its successors and its place among each one's predecessors.
    successors: Groups<Block, (Block, usize)>,

    dag: Dag<T>,
    /// The guard of a site that has none.
    always: Option<Value>,
    order: Vec<Site>,
    placements: SecondaryMap<Site, Placement>,
    defs: PrimaryMap<Def, DefData>,
    read_defs: SecondaryMap<Read, Option<Def>>,
    readers: Vec<(Def, (Site, Read))>,
    timeline: Vec<(Register, (u32, Option<Def>))>,

    blocks: SecondaryMap<Block, BlockState>,
    contents: SecondaryMap<Register, Option<Def>>,
    entry_contents: SecondaryMap<Register, Option<Def>>,
    /// The defs of the open blocks, each with the content that it hides.
    open_defs: Vec<(Def, Option<Def>)>,
    /// The blocks that dominate the current one, each with the length of `open_defs` at its start.
    open_blocks: Vec<(Block, usize)>,
    /// Each guarded write with the content that it may leave in place.
    preserved: Vec<(Def, Def)>,
    read_values: Vec<Value>,
    written_values: Vec<Value>,
    arguments: Vec<Argument>,
}

impl<'a, T: Target> Builder<'a, T> {
    fn new(outline: &'a Outline, dominators: &'a Dominators, joins: &'a Joins) -> Self {
        let mut edges = Vec::new();
        for &to in &dominators.order {
            edges.extend(
                dominators.predecessors.of(to).iter().enumerate().map(|(place, &from)| (from, (to, place))),
            );
        }
        let sites = outline.sites.len();
        Self {
            outline,
            dominators,
            joins,
            successors: Groups::new(outline.block_count(), &edges),
            dag: Dag::with_capacity(sites + sites / 2),
            always: None,
            order: Vec::with_capacity(sites),
            placements: filled(sites),
            defs: PrimaryMap::with_capacity(sites + sites / 4),
            read_defs: filled(outline.reads.len()),
            readers: Vec::with_capacity(outline.reads.len()),
            timeline: Vec::with_capacity(2 * sites),
            blocks: filled(outline.block_count()),
            contents: filled(outline.registers.len()),
            entry_contents: SecondaryMap::new(),
            open_defs: Vec::with_capacity(sites),
            open_blocks: Vec::new(),
            preserved: Vec::new(),
            read_values: Vec::new(),
            written_values: Vec::new(),
            arguments: Vec::new(),
        }
    }

    fn position(&self) -> u32 {
        self.order.len() as u32
    }

    fn lift_block(&mut self, block: Block, lift: &mut impl FnMut(Site, Cursor<'_, T>)) {
        let first_open = self.open_defs.len();
        self.open_blocks.push((block, first_open));
        self.blocks[block].start = self.position();
        let mut chain = self.begin_block(block);
        for site in self.outline.sites_of(block).iter() {
            self.lift_site(site, &mut chain, lift);
        }
        self.blocks[block].final_chain = Some(chain);

        for edge in 0..self.successors.of(block).len() {
            let (successor, place) = self.successors.of(block)[edge];
            for (parameter, &register) in self.joins.registers.of(successor).iter().enumerate() {
                let content = self.read(register);
                self.arguments.push(Argument { block: successor, parameter, place, content });
            }
        }
        for open in first_open..self.open_defs.len() {
            let register = self.defs[self.open_defs[open].0].register;
            if self.joins.is_block_local(register) {
                self.set_content(register, None);
            }
        }
    }

    /// Creates the block's parameters and returns its first chain.
    fn begin_block(&mut self, block: Block) -> Value {
        let predecessors = self.dominators.predecessors.of(block);
        let first_def = self.defs.len();
        for &register in self.joins.registers.of(block) {
            let width = self.outline.registers[register].width;
            let value = self.dag.parameter(block, Type::Bits(width), predecessors.len());
            self.define(register, Origin::Join, value, value);
        }
        self.blocks[block].parameters = Run::new(first_def, self.defs.len());
        match predecessors {
            [] => self.dag.push(NodeKind::Unknown, [], [Type::Chain]),
            [only] => self.blocks[*only].final_chain.expect("a sole predecessor dominates its successor"),
            _ => *self.blocks[block].chain_parameter.insert(self.dag.parameter(
                block,
                Type::Chain,
                predecessors.len(),
            )),
        }
    }

    fn lift_site(&mut self, site: Site, chain: &mut Value, lift: &mut impl FnMut(Site, Cursor<'_, T>)) {
        let (data, writes) = (&self.outline.sites[site], self.outline.writes_of(site));
        self.read_values.clear();
        for read in data.reads.iter() {
            let def = self.read(self.outline.reads[read]);
            self.read_defs[read] = Some(def);
            self.readers.push((def, (site, read)));
            self.read_values.push(self.defs[def].value);
        }
        let guard = match data.guard {
            None => *self.always.get_or_insert_with(|| self.dag.constant(1, 1)),
            Some(true) => self.read_values[0],
            Some(false) => self.dag.apply(Op::Not, &self.read_values[..1]),
        };
        let old_contents: Vec<Def> = if data.guard.is_some() {
            writes.iter().map(|&register| self.read(register)).collect()
        } else {
            Vec::new()
        };

        self.written_values.clear();
        let earlier_chain = *chain;
        let (reads, results) = (&self.read_values, &mut self.written_values);
        lift(site, Cursor { dag: &mut self.dag, reads, writes: results, chain, guard });
        assert_eq!(self.written_values.len(), writes.len(), "lifting gives each written register a value");

        let (position, first_def) = (self.position(), self.defs.len());
        self.order.push(site);
        for (index, &register) in writes.iter().enumerate() {
            let computed = self.written_values[index];
            assert_eq!(self.dag.width(computed), self.outline.registers[register].width);
            let value = match old_contents.get(index) {
                Some(&old) => {
                    self.preserved.push((self.defs.next_key(), old));
                    self.dag.select(guard, computed, self.defs[old].value)
                }
                None => computed,
            };
            self.define(register, Origin::Site(site), value, computed);
        }
        self.placements[site] = Placement {
            position: Some(position),
            defs: Run::new(first_def, self.defs.len()),
            reads: data.reads,
            guard: data.guard.map(|_| guard),
            effect: (*chain != earlier_chain).then(|| self.dag.node(*chain)),
        };
    }

    fn read(&mut self, register: Register) -> Def {
        let data = &self.outline.registers[register];
        if let Some(def) = self.contents[register].or(self.entry_contents[register]).filter(|_| !data.pinned)
        {
            return def;
        }
        // The empty scope keeps rewrites from adding reads of a register that was never written.
        let value = self.dag.unknown(data.width);
        let def = self.defs.push(DefData {
            register,
            origin: Origin::Outside,
            value,
            computed: value,
            scope: 0..0,
        });
        *self.entry_contents[register].insert(def)
    }

    fn define(&mut self, register: Register, origin: Origin, value: Value, computed: Value) {
        let scope = self.position()..self.position();
        let def = self.defs.push(DefData { register, origin, value, computed, scope });
        self.open_defs.push((def, self.contents[register]));
        self.set_content(register, Some(def));
    }

    fn set_content(&mut self, register: Register, content: Option<Def>) {
        self.contents[register] = content;
        self.timeline.push((register, (self.position(), content)));
    }

    fn leave_blocks_not_dominating(&mut self, next: Option<Block>) {
        while let Some(&(open, first_open)) = self.open_blocks.last()
            && !next.is_some_and(|next| self.dominators.dominates(open, next))
        {
            self.open_blocks.pop();
            self.blocks[open].scope_end = self.position();
            while self.open_defs.len() > first_open {
                let (def, hidden) = self.open_defs.pop().expect("the list is not empty");
                self.defs[def].scope.end = self.position();
                self.set_content(self.defs[def].register, hidden);
            }
        }
    }

    /// Fills in the arguments of every parameter, and returns each def paired with those that it carries.
    fn connect_joins(&mut self) -> Vec<(Def, Def)> {
        let mut carried = std::mem::take(&mut self.preserved);
        self.arguments.sort_by_key(|argument| argument.place);
        for &Argument { block, parameter, place, content } in &self.arguments {
            let join = self.blocks[block].parameters.at(parameter);
            self.dag.set_argument(self.defs[join].value, place, self.defs[content].value);
            carried.push((join, content));
        }
        for &block in &self.dominators.order {
            let Some(parameter) = self.blocks[block].chain_parameter else { continue };
            for (place, &predecessor) in self.dominators.predecessors.of(block).iter().enumerate() {
                self.dag.set_argument(
                    parameter,
                    place,
                    self.blocks[predecessor].final_chain.expect("it was lifted"),
                );
            }
        }
        carried
    }
}
