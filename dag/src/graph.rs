//! The SelectionDAG.

use cranelift_entity::packed_option::ReservedValue;
use cranelift_entity::{EntityRef, PrimaryMap};
use ptx_opt_known_bits::word::mask;
use rustc_hash::FxHashMap;

use crate::op::{AMOUNT_WIDTH, MAX_OPERANDS};
use crate::{Block, Op, Target, TargetOp};
use ptx_opt_cfg::index;
use ptx_opt_cfg::index::Run;

index!(
    /// An operation in a [`Dag`]. It comes after its operands' nodes, unless it is a phi.
    Node, "n"
);
index!(
    /// One result of a [`Node`].
    Value, "v"
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    /// From 1 to 128 bits. Predicates, floats and addresses are all just bits.
    Bits(u32),
    /// The token that puts effects in order.
    Chain,
}

pub enum NodeKind<T: Target> {
    Constant(u128),
    Input(T::Input),
    /// A value that nothing is known about, and that equals no other. Also the chain at entry.
    Unknown,
    /// One operand for each reachable predecessor of the block.
    Phi(Block),
    Pure(Op<T::Op>),
    /// Operands: the chain, the guard, then the target's own. Results: the target's own, then the chain unless it
    /// is [unchained](crate::InstBuilder::unchained_effect).
    Effect(T::Effect),
}

struct NodeData<T: Target> {
    kind: NodeKind<T>,
    operands: std::ops::Range<u32>,
    results: Run<Value>,
}

/// What makes two pure nodes the same: the operation, the width and the operands, two to a word.
type Identity<O> = (Op<O>, u32, u64, u64);

fn ordered<O: TargetOp>(op: Op<O>, operands: &[Value]) -> [Value; MAX_OPERANDS] {
    let mut padded = std::array::from_fn(|at| operands.get(at).copied().unwrap_or(Value::reserved_value()));
    if op.is_commutative() && padded[0] > padded[1] {
        padded.swap(0, 1);
    }
    padded
}

fn identity<O>(op: Op<O>, width: u32, operands: [Value; MAX_OPERANDS]) -> Identity<O> {
    let [a, b, c, d] = operands.map(|operand| u64::from(operand.0));
    (op, width, a << 32 | b, c << 32 | d)
}

/// The values of one function. Constants, inputs and pure nodes are hash-consed; no other node is.
pub struct Dag<T: Target> {
    nodes: PrimaryMap<Node, NodeData<T>>,
    values: PrimaryMap<Value, (Node, ValueType)>,
    operands: Vec<Value>,
    constants: FxHashMap<(u64, u64, u32), Value>,
    inputs: FxHashMap<(T::Input, u32), Value>,
    pure_nodes: FxHashMap<Identity<T::Op>, Value>,
}

impl<T: Target> Dag<T> {
    pub(crate) fn with_capacity(nodes: usize) -> Self {
        Self {
            nodes: PrimaryMap::with_capacity(nodes),
            values: PrimaryMap::with_capacity(nodes + nodes / 2),
            operands: Vec::with_capacity(2 * nodes),
            constants: FxHashMap::with_capacity_and_hasher(nodes / 8, Default::default()),
            inputs: FxHashMap::default(),
            pure_nodes: FxHashMap::with_capacity_and_hasher(nodes / 2, Default::default()),
        }
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> + use<T> {
        self.nodes.keys()
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + use<T> {
        (0..self.values.len()).map(Value::new)
    }

    pub fn kind(&self, node: Node) -> &NodeKind<T> {
        &self.nodes[node].kind
    }

    pub fn operands(&self, node: Node) -> &[Value] {
        let range = &self.nodes[node].operands;
        &self.operands[range.start as usize..range.end as usize]
    }

    /// An effect's operands after the chain and the guard.
    pub fn own_operands(&self, effect: Node) -> &[Value] {
        &self.operands(effect)[2..]
    }

    pub fn results(&self, node: Node) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<T> {
        self.nodes[node].results.iter()
    }

    pub fn node(&self, value: Value) -> Node {
        self.values[value].0
    }

    /// Which of its node's results a value is.
    pub fn result_number(&self, value: Value) -> u32 {
        (value.index() - self.nodes[self.node(value)].results.at(0).index()) as u32
    }

    pub fn type_of(&self, value: Value) -> ValueType {
        self.values[value].1
    }

    /// # Panics
    /// If the value is a chain.
    pub fn width(&self, value: Value) -> u32 {
        match self.type_of(value) {
            ValueType::Bits(width) => width,
            ValueType::Chain => panic!("a chain has no width"),
        }
    }

    pub(crate) fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn constant(&mut self, width: u32, bits: u128) -> Value {
        let bits = bits & mask(width);
        let value = *self
            .constants
            .entry((bits as u64, (bits >> 64) as u64, width))
            .or_insert(self.values.next_key());
        self.add_if_new(value, width, NodeKind::Constant(bits), &[])
    }

    pub fn input(&mut self, input: T::Input, width: u32) -> Value {
        let value = *self.inputs.entry((input, width)).or_insert(self.values.next_key());
        self.add_if_new(value, width, NodeKind::Input(input), &[])
    }

    pub fn unknown(&mut self, width: u32) -> Value {
        self.push(NodeKind::Unknown, [], ValueType::Bits(width))
    }

    /// A pure node. The operands of a commutative one are put in order, so no rule has to.
    pub fn pure(&mut self, op: Op<T::Op>, width: u32, operands: &[Value]) -> Value {
        let padded = ordered(op, operands);
        let value = *self.pure_nodes.entry(identity(op, width, padded)).or_insert(self.values.next_key());
        self.add_if_new(value, width, NodeKind::Pure(op), &padded[..operands.len()])
    }

    /// That pure node, if the DAG has it.
    pub fn find(&self, op: Op<T::Op>, width: u32, operands: &[Value]) -> Option<Value> {
        self.pure_nodes.get(&identity(op, width, ordered(op, operands))).copied()
    }

    /// The operation that computes a value, and its operands.
    pub fn as_pure(&self, value: Value) -> Option<(Op<T::Op>, &[Value])> {
        let node = self.node(value);
        match self.kind(node) {
            NodeKind::Pure(op) => Some((*op, self.operands(node))),
            _ => None,
        }
    }

    /// The bits of a value that is written as a constant.
    pub fn as_constant(&self, value: Value) -> Option<u128> {
        match *self.kind(self.node(value)) {
            NodeKind::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// A pure node that is as wide as its first operand.
    pub fn apply(&mut self, op: Op<T::Op>, operands: &[Value]) -> Value {
        self.pure(op, self.width(operands[0]), operands)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.pure(Op::Select, self.width(if_true), &[condition, if_true, if_false])
    }

    /// `width` bits of `value` from `offset` up; the value itself if that is all of it.
    pub fn extract(&mut self, value: Value, offset: u32, width: u32) -> Value {
        if width == self.width(value) {
            return value;
        }
        let offset = self.constant(AMOUNT_WIDTH, offset.into());
        self.pure(Op::Extract, width, &[value, offset])
    }

    pub fn concat(&mut self, low: Value, high: Value) -> Value {
        self.pure(Op::Concat, self.width(low) + self.width(high), &[low, high])
    }

    /// `value` truncated or extended to `width` bits.
    pub fn resize(&mut self, value: Value, signed: bool, width: u32) -> Value {
        if width <= self.width(value) {
            return self.extract(value, 0, width);
        }
        self.pure(if signed { Op::SExt } else { Op::ZExt }, width, &[value])
    }

    /// A phi whose operands [`Self::set_incoming`] fills in later.
    pub(crate) fn phi(&mut self, block: Block, ty: ValueType, predecessors: usize) -> Value {
        self.push(NodeKind::Phi(block), std::iter::repeat_n(Value::reserved_value(), predecessors), ty)
    }

    pub(crate) fn set_incoming(&mut self, phi: Value, predecessor: usize, value: Value) {
        let start = self.nodes[self.node(phi)].operands.start as usize;
        self.operands[start + predecessor] = value;
    }

    /// Appends a node that has one result, and returns that.
    pub(crate) fn push(
        &mut self,
        kind: NodeKind<T>,
        operands: impl IntoIterator<Item = Value>,
        ty: ValueType,
    ) -> Value {
        let value = self.values.next_key();
        self.push_node(kind, operands, [ty]);
        value
    }

    pub(crate) fn push_node(
        &mut self,
        kind: NodeKind<T>,
        operands: impl IntoIterator<Item = Value>,
        results: impl IntoIterator<Item = ValueType>,
    ) -> Node {
        let node = self.nodes.next_key();
        let first_operand = self.operands.len() as u32;
        let first_result = self.values.len();
        self.operands.extend(operands);
        for ty in results {
            self.values.push((node, ty));
        }
        let operands = first_operand..self.operands.len() as u32;
        self.nodes.push(NodeData { kind, operands, results: Run::new(first_result, self.values.len()) })
    }

    #[inline]
    fn add_if_new(&mut self, value: Value, width: u32, kind: NodeKind<T>, operands: &[Value]) -> Value {
        if value == self.values.next_key() {
            self.push(kind, operands.iter().copied(), ValueType::Bits(width));
        }
        value
    }
}
