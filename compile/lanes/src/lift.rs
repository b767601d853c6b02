//! Each instruction as nodes, lane by lane. A pointer that has a root is held as its distance from that.
//!
//! Poison counts as any value that its promises allow, which is safe since only `freeze` can make it harmless.

use ptx_opt_dag::{self as dag, InstBuilder, Op as Node};
use ptx_opt_ir::{
    Body, Cast, ConstantKind, Flags, Function, Inst, Instruction, IntegerOp, Module, Op, Predicate, Type,
    Value,
};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

use crate::cfg::{Step, feeders};
use crate::induction::follower;
use crate::nodes::{self, Graph, add_multiple, compare};
use crate::roots::Roots;
use crate::target::{Effect, Lanes};

/// How many sums inside an extension are looked through.
const MAX_SUMS: usize = 4;

pub struct Lifter<'a> {
    module: &'a Module,
    function: &'a Function,
    body: &'a Body,
    roots: &'a Roots<'a>,
    /// The lanes of each result. For a root, that is its address.
    results: FxHashMap<Inst, Vec<dag::Value>>,
}

impl<'a> Lifter<'a> {
    pub fn new(module: &'a Module, function: &'a Function, body: &'a Body, roots: &'a Roots<'a>) -> Self {
        Self { module, function, body, roots, results: FxHashMap::default() }
    }

    pub fn lift(&mut self, step: Step, mut builder: InstBuilder<'_, Lanes>) {
        let written = match step {
            Step::ConditionalBranch => Vec::new(),
            Step::Copy(value) => {
                Vec::from_iter(self.lanes(self.type_of(value)).map(|at| self.held(builder.dag, value, at)))
            }
            Step::Pass(value, phi) => {
                let root = self.roots.of(Value::Result(phi));
                self.lanes(self.type_of(value))
                    .map(|at| self.relative(builder.dag, value, at, root))
                    .collect()
            }
            Step::Access(inst, lane) => {
                let access = &self.body.instructions[inst];
                let offset = self.offset_of_lane(builder.dag, access, lane);
                _ = builder.effect(Effect::Access, &[offset], &[]);
                let feeders = feeders(self.module, self.body, access).into_iter();
                feeders.map(|it| self.results[&it][lane as usize]).chain([offset]).collect()
            }
            Step::Compute(inst) => {
                let lanes = self.result(&mut builder, inst);
                self.results.insert(inst, lanes.clone());
                lanes
            }
        };
        builder.writes.extend(written);
    }

    fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.function, value)
    }

    fn lanes(&self, ty: Type) -> std::ops::Range<u32> {
        0..if self.module.types.width(ty) == 0 { 0 } else { self.module.types.lanes(ty).unwrap_or(1) }
    }

    fn offset_of_lane(&self, dag: &mut Graph, access: &Instruction, lane: u32) -> dag::Value {
        let Op::Masked(kind, _) = access.op else { unreachable!("only a masked access has lanes") };
        let [pointer, _, value] = kind.parts(&access.operands);
        let (start, bytes) =
            (self.held(dag, pointer, lane), self.module.types.width(self.type_of(value)) / 8);
        if kind.is_scattered() {
            return start;
        }
        let step = dag.constant(dag.width(start), (lane * bytes).into());
        dag.apply(Node::Add, &[start, step])
    }

    fn result(&self, builder: &mut InstBuilder<'_, Lanes>, inst: Inst) -> Vec<dag::Value> {
        let (instruction, root) = (&self.body.instructions[inst], self.roots.of(Value::Result(inst)));
        let (width, lanes) = (self.module.types.width(instruction.ty), self.lanes(instruction.ty));
        if instruction.op == Op::Phi {
            return self.in_step(builder.dag, inst).unwrap_or_else(|| builder.reads.to_vec());
        }
        let facts = self.module.knowledge_of(instruction).facts;
        let lane = |at| {
            let modelled =
                (root != Some(Value::Result(inst))).then(|| self.compute(builder.dag, instruction, at, root));
            modelled.flatten().unwrap_or_else(|| {
                let effect = Effect::Opaque(facts.unwrap_or(Facts::unknown(width)));
                builder.effect(effect, &[], &[width]).next().expect("it has one result")
            })
        };
        lanes.map(lane).collect()
    }

    /// The lanes of a phi in terms of its loop's counter.
    fn in_step(&self, dag: &mut Graph, phi: Inst) -> Option<Vec<dag::Value>> {
        let (follower, ty) = (follower(self.module, self.body, phi)?, self.body.instructions[phi].ty);
        let ends = [follower.counter, follower.counter_start].map(|it| self.held(dag, it, 0));
        let distance = dag.apply(Node::Sub, &ends);
        let distance = dag.resize(distance, false, self.module.types.width(ty));
        let lane = |at| {
            let start = self.held(dag, follower.start, at);
            add_multiple(dag, start, distance, follower.factor)
        };
        Some(self.lanes(ty).map(lane).collect())
    }

    /// One lane of a result that has this root. `None` if it is not modelled.
    fn compute(
        &self,
        dag: &mut Graph,
        instruction: &Instruction,
        at: u32,
        root: Option<Value>,
    ) -> Option<dag::Value> {
        let (types, operands) = (&self.module.types, &instruction.operands[..]);
        let (width, lanes_of) =
            (types.width(instruction.ty), |operand| self.lanes(self.type_of(operand)).end);
        let index = |operand| self.module.uniform_bits(operand).and_then(|it| u32::try_from(it).ok());
        let whole = |dag: &mut Graph, position: usize| self.relative(dag, operands[position], at, None);
        Some(match instruction.op {
            Op::Integer(op) => {
                let both = [whole(dag, 0), whole(dag, 1)];
                dag.apply(Node::named(op.name())?, &both)
            }
            Op::Compare(predicate) => {
                let [a, b] = [whole(dag, 0), whole(dag, 1)];
                compare(dag, predicate, a, b)
            }
            Op::Cast(Cast::ZeroExtend) => self.extended(dag, operands[0], at, false, width),
            Op::Cast(Cast::SignExtend) => self.extended(dag, operands[0], at, true, width),
            Op::Cast(Cast::Truncate | Cast::FromPointer | Cast::ToPointer) => {
                let value = whole(dag, 0);
                dag.resize(value, false, width)
            }
            Op::Cast(Cast::Bits) if types.width(self.type_of(operands[0])).is_multiple_of(width) => {
                let pieces = types.width(self.type_of(operands[0])) / width;
                let source = self.relative(dag, operands[0], at / pieces, root);
                dag.extract(source, at % pieces * width, width)
            }
            Op::Cast(Cast::Bits) if width.is_multiple_of(types.width(self.type_of(operands[0]))) => {
                let count = width / types.width(self.type_of(operands[0]));
                let pieces =
                    Vec::from_iter((0..count).map(|it| self.held(dag, operands[0], at * count + it)));
                pieces.into_iter().reduce(|low, high| dag.concat(low, high))?
            }
            Op::Select => {
                let sides = [1, 2].map(|position| self.relative(dag, operands[position], at, root));
                let condition = whole(dag, 0);
                nodes::select(dag, condition, sides)
            }
            Op::Offset(element) => self.offset(dag, element, operands, at),
            Op::ExtractElement => self.relative(
                dag,
                operands[0],
                index(operands[1]).filter(|&it| it < lanes_of(operands[0]))?,
                root,
            ),
            Op::InsertElement => {
                self.relative(dag, operands[usize::from(index(operands[2])? == at)], at, root)
            }
            Op::Shuffle(ref mask) => {
                let (from, lanes) = (mask[at as usize]?, lanes_of(operands[0]));
                self.relative(dag, operands[(from / lanes) as usize], from % lanes, root)
            }
            Op::Call(_) if types.is_integer(instruction.ty) => self.intrinsic(dag, instruction, at)?,
            _ => return None,
        })
    }

    fn intrinsic(&self, dag: &mut Graph, call: &Instruction, at: u32) -> Option<dag::Value> {
        let (types, name) = (&self.module.types, self.module.intrinsic(call)?.rsplit_once('.')?.0);
        let is_count = |ty| types.is_scalar(ty) && types.is_integer(ty) && types.width(ty) <= 64;
        Some(match (name, &call.operands[..]) {
            ("stepvector", _) => dag.constant(types.width(call.ty), at.into()),
            (_, &[base, limit, _])
                if name.starts_with("get.active.lane.mask.")
                    && types.width(call.ty) == 1
                    && [base, limit].iter().all(|&it| is_count(self.type_of(it))) =>
            {
                let [base, limit] = [base, limit].map(|it| self.extended(dag, it, 0, false, 128));
                let lane = dag.constant(128, at.into());
                let index = dag.apply(Node::Add, &[base, lane]);
                compare(dag, Predicate::Ult, index, limit)
            }
            (_, operands) => {
                let has_flag = matches!(name, "abs" | "ctlz" | "cttz");
                let alike = operands
                    .iter()
                    .take(if has_flag { 1 } else { 2 })
                    .take_while(|&&it| self.type_of(it) == call.ty);
                let lanes = Vec::from_iter(alike.map(|&it| self.held(dag, it, at)));
                nodes::intrinsic(dag, name, &lanes)?
            }
        })
    }

    /// It has the root of its base.
    fn offset(&self, dag: &mut Graph, element: Type, operands: &[Value], at: u32) -> dag::Value {
        let base = self.held(dag, operands[0], at);
        let width = dag.width(base);
        self.module.steps(element, &operands[1..]).fold(base, |sum, step| {
            let (index, stride) = match step {
                ptx_opt_ir::Step::Field(offset) => (dag.constant(width, offset.into()), 1),
                ptx_opt_ir::Step::Index(index, stride) => {
                    (self.extended(dag, index, at, true, width), stride)
                }
            };
            add_multiple(dag, sum, index, stride.into())
        })
    }

    /// A constant comes out of the extension of a sum that does not wrap, which shows that lanes are neighbours.
    fn extended(&self, dag: &mut Graph, value: Value, at: u32, is_signed: bool, width: u32) -> dag::Value {
        let flag = if is_signed { Flags::NSW } else { Flags::NUW };
        let is_wider = self.module.types.width(self.type_of(value)) < width;
        let (mut rest, mut constants) = (value, Vec::new());
        while let Some(sum) = self.body.producer(rest).filter(|_| is_wider && constants.len() < MAX_SUMS)
            && sum.op == Op::Integer(IntegerOp::Add)
            && sum.flags.contains(flag)
            && let terms = [0, 1].map(|position| self.held(dag, sum.operands[position], at))
            && let Some(position) = terms.iter().rposition(|&it| nodes::constant(dag, it).is_some())
        {
            constants.push(terms[position]);
            rest = sum.operands[1 - position];
        }
        let rest = self.held(dag, rest, at);
        let rest = dag.resize(rest, is_signed, width);
        constants.into_iter().rfold(rest, |sum, constant| {
            let constant = dag.resize(constant, is_signed, width);
            dag.apply(Node::Add, &[sum, constant])
        })
    }

    /// A lane as its distance from a root that is its own, or without one as it is.
    fn relative(&self, dag: &mut Graph, value: Value, at: u32, root: Option<Value>) -> dag::Value {
        let held = self.held(dag, value, at);
        let Some(own) = self.roots.of(value).filter(|_| root.is_none()) else { return held };
        let address = self.stored(dag, own, 0);
        dag.apply(Node::Add, &[address, held])
    }

    /// A scalar counts as the same in every lane.
    fn held(&self, dag: &mut Graph, value: Value, at: u32) -> dag::Value {
        match self.roots.of(value) == Some(value) {
            true => dag.constant(self.module.types.width(self.type_of(value)), 0),
            false => self.stored(dag, value, at.min(self.lanes(self.type_of(value)).end - 1)),
        }
    }

    fn stored(&self, dag: &mut Graph, value: Value, at: u32) -> dag::Value {
        let (module, ty) = (self.module, self.type_of(value));
        let (width, root) = (module.types.width(ty), self.roots.of(value));
        match value {
            Value::Result(inst) => self.results[&inst][at as usize],
            Value::Parameter(number) => {
                let facts = module.knowledge_from(&self.function.parameters[number as usize], ty).facts;
                dag.input((value, at, facts.unwrap_or(Facts::unknown(width))), width)
            }
            Value::Constant(constant) => match module.constant_kind(constant) {
                ConstantKind::Zero => dag.constant(width, 0),
                ConstantKind::Bits(bits) => dag.constant(width, *bits),
                ConstantKind::Splat(lane) => self.relative(dag, (*lane).into(), 0, root),
                ConstantKind::Members(lanes) => self.relative(dag, lanes[at as usize].into(), 0, root),
                ConstantKind::Address(_) => dag.input((value, 0, Facts::unknown(width)), width),
                ConstantKind::Expression(Op::Offset(element), _, operands) => {
                    self.offset(dag, *element, operands, at)
                }
                _ => dag.unknown(width),
            },
        }
    }
}
