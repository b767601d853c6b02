//! The meaning of each instruction, as DAG nodes.

use ptx_opt_dag::{Dag, Inst, InstBuilder, NodeKind, Value};
use ptx_opt_known_bits::word::{mask, signed};
use ptx_opt_syntax::{Kind, Space, Type};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::function::{Function, InstResult, OperandValue};
use crate::nodes::{Collective, Effect, Field, Input, Load, NvOp, Nvptx, Op, SpecialRegister};
use crate::opcode::{Comparison, Meaning, Operation, Part, Product};

type Values = SmallVec<[Value; 8]>;

pub(super) fn lift_inst(
    function: &Function,
    inst: Inst,
    collectives: &FxHashMap<Inst, Collective>,
    mut builder: InstBuilder<Nvptx>,
) {
    let results = function.results(inst);
    let register_width = |result: &InstResult| result.register.map(|it| function.register_type(it).width);
    let widths = || {
        SmallVec::<[u32; 8]>::from_iter(results.iter().map(|it| register_width(it).unwrap_or(it.ty.width)))
    };
    let reads = builder.reads;
    let values: Values = match function.inst(inst).meaning() {
        Meaning::Opaque(Some(_)) => builder.unchained_effect(Effect::Opaque, reads, &widths()).collect(),
        Meaning::Opaque(None) => {
            let effect = collectives.get(&inst).copied().map_or(Effect::Opaque, Effect::Collective);
            builder.effect(effect, reads, &widths()).collect()
        }
        Meaning::Modelled(operation) => {
            let sources = sources(function, inst, &mut builder);
            match operation {
                Operation::Load(load, lanes) => {
                    let field = loaded_field(builder.dag, load, lanes, sources[0]);
                    let load = Load { field, is_specialized: function.inst(inst).is_specialized, ..load };
                    builder.effect(Effect::load(load, lanes), &sources, &widths()).collect()
                }
                Operation::Store(access, lanes) => {
                    builder.effect(Effect::store(access, lanes), &sources, &[]).collect()
                }
                Operation::FloatToInteger { signed } => {
                    let effect = Effect::FloatToInteger { signed };
                    builder.unchained_effect(effect, &sources, &[results[0].ty.width]).collect()
                }
                _ => Lifter(builder.dag).pure(operation, &sources, results),
            }
        }
    };
    for (result, &value) in results.iter().zip(&values) {
        if let Some(width) = register_width(result) {
            builder.writes.push(builder.dag.resize(value, result.ty.is_signed(), width));
        }
    }
}

fn sources(function: &Function, inst: Inst, builder: &mut InstBuilder<Nvptx>) -> Values {
    let all_reads = builder.reads;
    let mut reads = all_reads.iter().copied().skip(function.inst(inst).guard.is_some().into());
    let mut read = || reads.next().expect("each register has been read");
    let mut values = Values::new();
    for source in function.sources(inst) {
        let width = source.ty.width;
        let base = match source.value {
            OperandValue::Register(_) => read(),
            OperandValue::NegatedRegister(_) => builder.dag.apply(Op::Not, &[read()]),
            OperandValue::Immediate(bits) => builder.dag.constant(width, bits.into()),
            OperandValue::Special(register) => {
                let is_specialized = function.inst(inst).is_specialized;
                builder.dag.input(Input::Special { register, is_specialized }, SpecialRegister::WIDTH)
            }
            OperandValue::Symbol(symbol) => builder.dag.input(function.symbols[symbol].address, width),
            OperandValue::Unknown => {
                builder.effect(Effect::Opaque, all_reads, &[width]).next().expect("it has a result")
            }
        };
        let mut value = builder.dag.extract(base, 0, width);
        if source.offset != 0 {
            let offset = builder.dag.constant(width, source.offset as u128);
            value = builder.dag.apply(Op::Add, &[value, offset]);
        }
        values.push(value);
    }
    values
}

/// Compilers reach the fields of a struct through registers, a few constant steps from its address.
fn loaded_field(dag: &Dag<Nvptx>, load: Load, lanes: u32, mut address: Value) -> Option<Field> {
    const MAX_STEPS: usize = 8;
    if load.access.space != Some(Space::Param) {
        return None;
    }
    let width = load.access.from_type_width(lanes)?;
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

struct Lifter<'a>(&'a mut Dag<Nvptx>);

impl Lifter<'_> {
    /// The results in the order of the destinations, then any carry and borrow.
    fn pure(&mut self, operation: Operation, sources: &[Value], results: &[InstResult]) -> Values {
        let a = sources[0];
        let width = results[0].ty.width;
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
                let comparisons = [comparison, opposite].into_iter().take(results.len());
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
            Operation::WidenBrainFloat => {
                let word = self.0.resize(a, false, width);
                let half = self.constant_like(word, (width / 2).into());
                self.0.apply(Op::Shl, &[word, half])
            }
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
        let low = self.pack(low);
        let high = self.pack(high);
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
        let flag = self.0.extract(exact, width, 1);
        let other_flag = self.0.unknown(1);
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
        let have = width - u32::from(signed);
        let room = to.width - u32::from(to.is_signed());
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
