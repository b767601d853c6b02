//! Gives each decoded instruction its meaning as DAG nodes.

use ptx_opt_dag::{Cursor, Dag, Def, Function, NodeKind, Outline, Site, Value};
use ptx_opt_known_bits::word::{mask, signed};
use smallvec::{SmallVec, smallvec};

use crate::decode::{Argument, Base, Comparison, Decoded, Meaning, Operation, Output, Part, Product};
use crate::nodes::{Effect, Field, Input, Load, NvOp, Nvptx, Op, SpecialRegister};
use crate::pledges::Extent;
use ptx_opt_syntax::{Kind, Space, Type};

type Values = SmallVec<[Value; 8]>;

/// A function's DAG, with the target that knows about its nodes.
pub struct Lifted<'a> {
    pub function: Function<Nvptx>,
    pub target: Nvptx,
    pub(crate) decoded: Decoded<'a>,
}

impl<'a> Lifted<'a> {
    pub(crate) fn new(outline: Outline, decoded: Decoded<'a>, target: Nvptx) -> Self {
        let function = Function::build(outline, |site, cursor| lift_site(&decoded, site, cursor));
        Self { function, target, decoded }
    }

    /// The parts of kernel parameters that are loaded, each with its value.
    pub(crate) fn loaded_fields(&self) -> impl Iterator<Item = (Field, Value)> {
        let dag = &self.function.dag;
        let loads = dag.nodes().filter_map(|node| match dag.kind(node) {
            NodeKind::Effect(effect) => {
                effect.as_load().and_then(|(load, lanes)| Some((node, load.field?, lanes)))
            }
            _ => None,
        });
        loads.flat_map(|(node, first, lanes)| {
            (0..lanes).map(move |lane| first.lane(lane)).zip(dag.results(node))
        })
    }

    /// Each address that memory can be read from, with the def that must have been made first.
    pub(crate) fn extents(&self) -> Vec<(Option<Def>, Value, Extent)> {
        let (Self { function, decoded, target }, mut extents) = (self, Vec::new());
        for &(site, extent) in &decoded.extents {
            extents.extend(
                function.defs_of(site).next().map(|def| (Some(def), function.def(def).computed, extent)),
            );
        }
        if target.dereferenceable.is_empty() {
            return extents;
        }
        let to_global = Op::Target(NvOp::ConvertAddress { space: Space::Global, to_generic: false });
        for (field, pointer) in
            self.loaded_fields().filter(|&(field, value)| field.width == function.dag.width(value))
        {
            for &(_, bytes) in target.dereferenceable.iter().filter(|it| it.0 == field) {
                let converted = function.dag.find(to_global, field.width, &[pointer]);
                let forms = [
                    (Some(pointer), None),
                    (Some(pointer), Some(Space::Global)),
                    (converted, Some(Space::Global)),
                ];
                extents.extend(forms.into_iter().filter_map(|(value, space)| {
                    Some((None, value?, Extent { space, bytes, may_be_null: false }))
                }));
            }
        }
        extents
    }

    /// Each write of a named register: the index of its statement, the register's name, and the def.
    pub fn writes(&self) -> impl Iterator<Item = (usize, &'a str, Def)> {
        let Self { function, decoded, .. } = self;
        let defs =
            function.sites().iter().flat_map(|&site| function.defs_of(site).map(move |def| (site, def)));
        defs.filter_map(|(site, def)| {
            Some((decoded.sites[site].statement?, decoded.registers[function.def(def).register]?.name, def))
        })
    }
}

fn lift_site(decoded: &Decoded, site: Site, mut cursor: Cursor<Nvptx>) {
    let outputs = decoded.outputs(site);
    let results = match decoded.sites[site].meaning {
        Meaning::Opaque(_) => {
            let reads = cursor.reads;
            cursor.effect(Effect::Opaque, reads, &register_widths(outputs)).collect()
        }
        Meaning::Exchange(exchange) => {
            let reads = cursor.reads;
            cursor.effect(Effect::Exchange(exchange), reads, &register_widths(outputs)).collect()
        }
        Meaning::Modelled(operation) => {
            let sources: Values =
                decoded.arguments(site).iter().map(|&source| argument(source, &mut cursor)).collect();
            match operation {
                Operation::Load(load, lanes) => {
                    let load = Load { field: loaded_field(cursor.dag, load, lanes, sources[0]), ..load };
                    cursor.effect(Effect::load(load, lanes), &sources, &register_widths(outputs)).collect()
                }
                Operation::Store(access, lanes) => {
                    cursor.effect(Effect::store(access, lanes), &sources, &[]).collect()
                }
                Operation::FloatToInteger { signed } => cursor
                    .effect(Effect::FloatToInteger { signed }, &sources, &[outputs[0].ty.width])
                    .collect(),
                _ => Lifter(cursor.dag).pure(operation, &sources, outputs),
            }
        }
    };
    for (output, result) in outputs.iter().zip(results) {
        if let Some(width) = output.register_width {
            cursor.writes.push(cursor.dag.resize(result, output.ty.is_signed(), width));
        }
    }
}

/// Compilers reach the fields of a struct through registers, a few constant steps from its address.
fn loaded_field(dag: &Dag<Nvptx>, load: Load, lanes: u32, mut address: Value) -> Option<Field> {
    const MAX_STEPS: usize = 8;
    let width = load.access.from_type_width(lanes).filter(|_| load.access.space == Some(Space::Param))?;
    let mut offset = 0;
    for _ in 0..MAX_STEPS {
        if let NodeKind::Input(Input::Parameter(parameter)) = *dag.kind(dag.node(address)) {
            return Some(Field { parameter, offset: u16::try_from(offset).ok()?.into(), width });
        }
        let (Op::Add, &[a, b]) = dag.as_pure(address)? else { return None };
        let (base, step) =
            [(a, b), (b, a)].into_iter().find_map(|(base, step)| match dag.kind(dag.node(step)) {
                NodeKind::Constant(bits) => Some((base, signed(dag.width(step), *bits))),
                _ => None,
            })?;
        (address, offset) = (base, offset + step);
    }
    None
}

fn register_widths(outputs: &[Output]) -> SmallVec<[u32; 8]> {
    outputs.iter().map(|output| output.register_width.unwrap_or(output.ty.width)).collect()
}

fn argument(Argument { base, offset, width }: Argument, cursor: &mut Cursor<Nvptx>) -> Value {
    let base = match base {
        Base::Read(read) => cursor.reads[read],
        Base::NegatedRead(read) => cursor.dag.apply(Op::Not, &[cursor.reads[read]]),
        Base::Constant(bits) => cursor.dag.constant(width, bits.into()),
        Base::Input(input @ Input::Special(_)) => cursor.dag.input(input, SpecialRegister::WIDTH),
        Base::Input(input) => cursor.dag.input(input, width),
        Base::Unknown => cursor.effect(Effect::Opaque, &[], &[width]).next().expect("it has one result"),
    };
    let value = cursor.dag.extract(base, 0, width);
    if offset == 0 {
        return value;
    }
    let offset = cursor.dag.constant(width, offset as u128);
    cursor.dag.apply(Op::Add, &[value, offset])
}

struct Lifter<'a>(&'a mut Dag<Nvptx>);

impl Lifter<'_> {
    /// The results in the order of the destinations, then any carry and borrow.
    fn pure(&mut self, operation: Operation, sources: &[Value], outputs: &[Output]) -> Values {
        let (a, width) = (sources[0], outputs[0].ty.width);
        let result = match operation {
            Operation::Move => return sources.into(),
            Operation::Unpack => return self.lanes(a, width),
            Operation::Sum { subtract, saturate: false, carry } => {
                return self.sum(subtract, [a, sources[1]], sources.get(2).copied(), carry.writes);
            }
            Operation::Product(product) => return self.product(product, sources, width),
            Operation::Compare { comparison, combine, when_true } => {
                // The second result of `setp` combines the opposite of the comparison.
                let opposite = Comparison { negated: !comparison.negated, ..comparison };
                let comparisons = [comparison, opposite].into_iter().take(outputs.len());
                return comparisons
                    .map(|comparison| self.compare(comparison, combine, when_true, sources))
                    .collect();
            }
            Operation::LookupAndTest(combine) => {
                let result = self.0.apply(Op::Target(NvOp::Lookup), &sources[..4]);
                let is_zero = self.is_zero(result);
                let is_set = self.0.apply(Op::Not, &[is_zero]);
                return smallvec![result, self.0.apply(combine, &[is_set, sources[4]])];
            }

            Operation::Pack => self.pack(sources),
            Operation::Node(Op::Select) => self.0.select(sources[2], a, sources[1]),
            Operation::Node(op) => self.0.pure(op, width, sources),
            Operation::Count(op) => {
                let count = self.0.apply(op, sources);
                self.0.extract(count, 0, width)
            }
            Operation::Lanewise { op, lanes, relu } => {
                self.lanewise(op, [a, sources[1]], width / lanes, relu)
            }
            Operation::IsZero => {
                let is_zero = self.is_zero(a);
                self.0.resize(is_zero, false, width)
            }
            Operation::Sum { subtract, .. } => {
                self.saturating(if subtract { Op::Sub } else { Op::Add }, a, sources[1])
            }
            Operation::Distance { signed } => {
                let ops = if signed { [Op::SMax, Op::SMin] } else { [Op::UMax, Op::UMin] };
                let ordered = ops.map(|op| self.0.apply(op, &sources[..2]));
                let distance = self.0.apply(Op::Sub, &ordered);
                self.0.apply(Op::Add, &[distance, sources[2]])
            }
            Operation::SelectBySign => {
                let zero = self.constant_like(sources[2], 0);
                let is_negative = self.0.pure(Op::Slt, 1, &[sources[2], zero]);
                self.0.select(is_negative, sources[1], a)
            }
            Operation::Convert { from, saturate: false, .. } => self.0.resize(a, from.is_signed(), width),
            Operation::Convert { to, from, saturate: true } => self.saturate(a, from.is_signed(), to),
            Operation::ConvertAndPack { to } => {
                let [high, low] = [a, sources[1]].map(|source| self.saturate(source, true, to));
                let pair = self.0.concat(low, high);
                let rest = sources.get(2).map(|&rest| self.0.extract(rest, 0, width - 2 * to.width));
                rest.map_or(pair, |rest| self.0.concat(pair, rest))
            }
            Operation::Load(..) | Operation::Store(..) | Operation::FloatToInteger { .. } => {
                unreachable!("it is an effect")
            }
        };
        smallvec![result]
    }

    fn constant_like(&mut self, value: Value, bits: u128) -> Value {
        self.0.constant(self.0.width(value), bits)
    }

    fn is_zero(&mut self, value: Value) -> Value {
        let zero = self.constant_like(value, 0);
        self.0.pure(Op::Eq, 1, &[value, zero])
    }

    fn lanes(&mut self, value: Value, lane_width: u32) -> Values {
        (0..self.0.width(value) / lane_width)
            .map(|lane| self.0.extract(value, lane * lane_width, lane_width))
            .collect()
    }

    /// Packs one, two or four lanes, by halves.
    fn pack(&mut self, lanes: &[Value]) -> Value {
        if let [only] = lanes {
            return *only;
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let (low, high) = (self.pack(low), self.pack(high));
        self.0.concat(low, high)
    }

    fn lanewise(&mut self, op: Op, operands: [Value; 2], lane_width: u32, relu: bool) -> Value {
        let [a, b] = operands.map(|operand| self.lanes(operand, lane_width));
        let mut results = Values::new();
        for (a, b) in a.into_iter().zip(b) {
            let result = self.0.apply(op, &[a, b]);
            let zero = relu.then(|| self.constant_like(result, 0));
            results.push(zero.map_or(result, |zero| self.0.apply(Op::SMax, &[result, zero])));
        }
        self.pack(&results)
    }

    fn sum(
        &mut self,
        subtract: bool,
        operands: [Value; 2],
        carry_in: Option<Value>,
        carry_out: bool,
    ) -> Values {
        let op = if subtract { Op::Sub } else { Op::Add };
        let width = self.0.width(operands[0]);
        let mut at_width = |width| {
            let widened = operands.map(|operand| self.0.resize(operand, false, width));
            let sum = self.0.apply(op, &widened);
            let carry = carry_in.map(|carry| self.0.resize(carry, false, width));
            carry.map_or(sum, |carry| self.0.apply(op, &[sum, carry]))
        };
        let result = at_width(width);
        if !carry_out {
            return smallvec![result];
        }
        let exact = at_width(width + 1);
        let (flag, other_flag) = (self.0.extract(exact, width, 1), self.0.unknown(1));
        if subtract { smallvec![result, other_flag, flag] } else { smallvec![result, flag, other_flag] }
    }

    fn product(&mut self, product: Product, sources: &[Value], width: u32) -> Values {
        // The high part is the top `width` bits of the exact product, also for the 48 bits of `mul24`.
        let exact_width = if product.part == Part::High { 2 * product.factor_width } else { width };
        let factors = [sources[0], sources[1]].map(|source| {
            let factor = self.0.extract(source, 0, product.factor_width);
            self.0.resize(factor, product.signed, exact_width)
        });
        let exact = self.0.apply(Op::Mul, &factors);
        let part = self.0.extract(exact, exact_width - width, width);
        match sources.get(2) {
            None => smallvec![part],
            Some(&addend) if product.saturate => smallvec![self.saturating(Op::Add, part, addend)],
            Some(&addend) => self.sum(false, [part, addend], sources.get(3).copied(), product.carry.writes),
        }
    }

    fn compare(
        &mut self,
        comparison: Comparison,
        combine: Option<Op>,
        when_true: Option<u32>,
        sources: &[Value],
    ) -> Value {
        let operands = if comparison.swapped { [sources[1], sources[0]] } else { [sources[0], sources[1]] };
        let test = self.0.pure(comparison.op, 1, &operands);
        let truth = if comparison.negated { self.0.apply(Op::Not, &[test]) } else { test };
        let holds = combine.map_or(truth, |combine| self.0.apply(combine, &[truth, sources[2]]));
        let Some(when_true) = when_true else { return holds };
        let [when_true, when_false] = [when_true, 0].map(|bits| self.0.constant(u32::BITS, bits.into()));
        self.0.select(holds, when_true, when_false)
    }

    /// A signed addition or subtraction that clamps instead of wrapping.
    fn saturating(&mut self, op: Op, a: Value, b: Value) -> Value {
        let width = self.0.width(a);
        let widened = [a, b].map(|operand| self.0.resize(operand, true, width + 1));
        let exact = self.0.apply(op, &widened);
        self.saturate(exact, true, Type::new(Kind::Signed, width))
    }

    /// The number of type `to` that is nearest to `value`.
    fn saturate(&mut self, value: Value, signed: bool, to: Type) -> Value {
        let width = self.0.width(value);
        let (have, room) = (width - u32::from(signed), to.width - u32::from(to.is_signed()));
        let mut value = value;
        if have > room {
            let greatest = self.constant_like(value, mask(room));
            value = self.0.apply(if signed { Op::SMin } else { Op::UMin }, &[value, greatest]);
        }
        if signed && (have > room || !to.is_signed()) {
            let least = self.constant_like(value, if to.is_signed() { !mask(room) } else { 0 });
            value = self.0.apply(Op::SMax, &[value, least]);
        }
        self.0.resize(value, signed, to.width)
    }
}
