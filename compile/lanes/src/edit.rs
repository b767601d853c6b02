//! Builds a function's body anew, with some instructions replaced by other code.

use cranelift_entity::SecondaryMap;
use ptx_opt_ir::{
    Attachment, Attributes, Block, Body, Call, Cast, ConstantKind, Definition, Inst, Instruction, IntegerOp,
    Metadata, Module, Op, Predicate, Span, Symbol, Type, TypeKind, Value,
};
use rustc_hash::FxHashMap;

/// The weights that LLVM gives a branch that is expected to be taken.
const LIKELY: [u128; 2] = [2000, 1];

/// Its values are those of the old body, to which new instructions are added. They are put in order at the end.
pub struct Editor<'a> {
    pub module: &'a mut Module,
    pub body: Body,
    parameters: Vec<Type>,
    /// The instructions that stay, in their new order, under the labels of their blocks.
    blocks: Vec<(Block, Vec<Inst>)>,
    /// How many there are. Those of the old blocks come first.
    labels: u32,
    temporaries: FxHashMap<Type, Value>,
    span: Span,
}

pub enum Edit {
    Keep,
    /// With what takes the place of its result, if it has one.
    Remove(Option<Value>),
}

/// What `edit` adds comes in front of the instruction that it is called for.
pub fn rewrite(
    module: &mut Module,
    symbol: Symbol,
    mut edit: impl FnMut(&mut Editor, Inst, &Instruction) -> Edit,
) {
    let Definition::Function(function) = &mut module[symbol].definition else { return };
    let (Some(body), parameters) = (function.body.take(), function.signature.parameters.clone()) else {
        return;
    };
    let (labels, old_instructions) = (body.blocks.len() as u32, body.instructions.len() as u32);
    let (blocks, temporaries, span) = Default::default();
    let mut editor = Editor { module, body, parameters, blocks, labels, temporaries, span };
    let (mut replacements, mut last_parts) = (SecondaryMap::new(), FxHashMap::default());
    for block in editor.body.blocks.keys() {
        editor.start_block(block);
        for inst in editor.body.blocks[block].clone().map(Inst::from_u32) {
            let instruction = editor.body.instructions[inst].clone();
            editor.span = instruction.span;
            match edit(&mut editor, inst, &instruction) {
                Edit::Keep => editor.append(inst),
                Edit::Remove(value) => replacements[inst] = value,
            }
        }
        last_parts.insert(block, editor.current_block());
    }

    let positions = FxHashMap::from_iter(editor.blocks.iter().map(|it| it.0).zip((0..).map(Block::from_u32)));
    let (mut new, mut renamed) = (Body::default(), SecondaryMap::new());
    for (_, insts) in &editor.blocks {
        let start = new.instructions.len() as u32;
        for &inst in insts {
            let mut instruction = editor.body.instructions[inst].clone();
            // A block that has been split is entered at its first part, and left from its last.
            let is_old_phi = instruction.op == Op::Phi && inst.as_u32() < old_instructions;
            for label in &mut instruction.blocks {
                *label = positions[if is_old_phi { &last_parts[label] } else { &*label }];
            }
            renamed[inst] = Some(new.instructions.push(instruction));
        }
        new.blocks.push(start..new.instructions.len() as u32);
    }
    for operand in new.instructions.values_mut().flat_map(|it| &mut it.operands) {
        let mut passed = Vec::new();
        while let Value::Result(inst) = *operand
            && let Some(replacement) = replacements[inst]
        {
            passed.push(inst);
            *operand = replacement;
        }
        passed.into_iter().for_each(|inst| replacements[inst] = Some(*operand));
        if let Value::Result(inst) = operand {
            *inst = renamed[*inst].expect("what is still used stays");
        }
    }
    if let Definition::Function(function) = &mut module[symbol].definition {
        function.body = Some(new);
    }
}

impl Editor<'_> {
    pub fn type_of(&self, value: Value) -> Type {
        match value {
            Value::Parameter(number) => self.parameters[number as usize],
            Value::Result(inst) => self.body.instructions[inst].ty,
            Value::Constant(constant) => self.module.constant_type(constant),
        }
    }

    pub fn vector(&mut self, lanes: u32, lane: Type) -> Type {
        self.module.types.intern(TypeKind::Vector(lanes, lane))
    }

    /// In every lane.
    pub fn number(&mut self, ty: Type, bits: u128) -> Value {
        self.module.number(ty, bits).into()
    }

    pub fn numbers(&mut self, lane: Type, all: impl Iterator<Item = u128>) -> Value {
        let members = Vec::from_iter(all.map(|bits| self.module.number(lane, bits)));
        let ty = self.vector(members.len() as u32, lane);
        self.module.constant(ty, ConstantKind::Members(members)).into()
    }

    pub fn add(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.body.instructions.push(Instruction::new(op, ty, operands, self.span));
        self.append(inst);
        Value::Result(inst)
    }

    fn append(&mut self, inst: Inst) {
        self.blocks.last_mut().expect("a block has been started").1.push(inst);
    }

    /// The instruction that has just been added.
    pub fn last(&mut self) -> &mut Instruction {
        self.body.instructions.values_mut().next_back().expect("one has been added")
    }

    /// The address of a place on the stack. The function has one for each type.
    pub fn temporary(&mut self, element: Type) -> Value {
        *self.temporaries.entry(element).or_insert_with(|| {
            let (pointer, one) =
                (self.module.types.intern(TypeKind::Pointer(0)), self.module.number(Type::integer(32), 1));
            let allocate = Instruction::new(
                Op::Allocate { element, alignment: None },
                pointer,
                &[one.into()],
                self.span,
            );
            let inst = self.body.instructions.push(allocate);
            self.blocks[0].1.insert(0, inst);
            Value::Result(inst)
        })
    }

    /// For a block that has yet to be started.
    pub fn label(&mut self) -> Block {
        self.labels += 1;
        Block::from_u32(self.labels - 1)
    }

    /// The one before it must have ended with a branch.
    pub fn start_block(&mut self, label: Block) {
        self.blocks.push((label, Vec::new()));
    }

    pub fn current_block(&self) -> Block {
        self.blocks.last().expect("a block has been started").0
    }

    pub fn jump(&mut self, target: Block) {
        self.add(Op::Branch, Type::VOID, &[]);
        self.last().blocks = vec![target];
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.add(Op::Branch, Type::VOID, &[condition]);
        self.last().blocks = vec![if_true, if_false];
    }

    /// The result of one of two pieces of code. The first runs if the condition holds, as it usually does.
    pub fn either(
        &mut self,
        condition: Value,
        usually: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let [if_true, if_false, end] = [(); 3].map(|()| self.label());
        self.branch(condition, if_true, if_false);
        let [often, seldom] = LIKELY.map(|it| Metadata::Constant(self.module.number(Type::integer(32), it)));
        let (node, span) =
            (self.module.tuple(vec![Metadata::Text(b"branch_weights".into()), often, seldom]), self.span);
        self.last().attachments.push(Attachment { name: "prof".into(), node, span });

        self.start_block(if_true);
        let (first, first_end) = (usually(self), self.current_block());
        self.jump(end);
        self.start_block(if_false);
        let (second, second_end) = (otherwise(self), self.current_block());
        self.jump(end);
        self.start_block(end);
        let phi = self.phi(first_end, first);
        self.pass(phi, second_end, second);
        phi
    }

    /// With its first argument. [`Self::pass`] gives it the others.
    pub fn phi(&mut self, from: Block, value: Value) -> Value {
        let phi = self.add(Op::Phi, self.type_of(value), &[value]);
        self.last().blocks = vec![from];
        phi
    }

    pub fn pass(&mut self, phi: Value, from: Block, value: Value) {
        let Value::Result(inst) = phi else { unreachable!("it is a phi") };
        self.body.instructions[inst].operands.push(value);
        self.body.instructions[inst].blocks.push(from);
    }

    pub fn integer(&mut self, op: IntegerOp, a: Value, b: Value) -> Value {
        self.add(Op::Integer(op), self.type_of(a), &[a, b])
    }

    pub fn with_number(&mut self, op: IntegerOp, a: Value, bits: u128) -> Value {
        let b = self.number(self.type_of(a), bits);
        self.integer(op, a, b)
    }

    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        let ty = self.module.types.shaped_like(self.type_of(a), Type::BIT);
        self.add(Op::Compare(predicate), ty, &[a, b])
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.add(Op::Select, self.type_of(a), &[condition, a, b])
    }

    /// Converts each lane, unless it already has that type.
    pub fn cast(&mut self, cast: Cast, value: Value, lane: Type) -> Value {
        let ty = self.module.types.shaped_like(self.type_of(value), lane);
        if ty == self.type_of(value) { value } else { self.add(Op::Cast(cast), ty, &[value]) }
    }

    pub fn bits_as(&mut self, value: Value, ty: Type) -> Value {
        if ty == self.type_of(value) { value } else { self.add(Op::Cast(Cast::Bits), ty, &[value]) }
    }

    /// Lanes by their positions in two vectors, one after the other.
    pub fn shuffle(&mut self, a: Value, b: Value, positions: impl Iterator<Item = u32>) -> Value {
        let positions = Vec::from_iter(positions.map(Some));
        let ty = self.vector(positions.len() as u32, self.module.types.lane(self.type_of(a)));
        self.add(Op::Shuffle(positions), ty, &[a, b])
    }

    pub fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        let ty = self.vector(lanes, self.type_of(scalar));
        let (empty, first) =
            (self.module.constant(ty, ConstantKind::Poison).into(), self.number(Type::integer(32), 0));
        let one = self.add(Op::InsertElement, ty, &[empty, scalar, first]);
        self.shuffle(one, empty, (0..lanes).map(|_| 0))
    }

    /// The function is declared if need be.
    pub fn call(&mut self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let parameters = Vec::from_iter(arguments.iter().map(|&it| self.type_of(it)));
        let callee = self.module.declare(name, result, &parameters, self.span);
        let call = Call { arguments: vec![Attributes::default(); arguments.len()], ..Call::default() };
        self.add(Op::Call(call.into()), result, &[arguments, &[callee]].concat())
    }
}
