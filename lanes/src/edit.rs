//! Builds a function's body anew, with some instructions replaced by straight code.

use cranelift_entity::SecondaryMap;
use ptx_opt_ir::{
    Attributes, Body, Call, Cast, ConstantKind, Definition, Inst, Instruction, IntegerOp, Module, Op,
    Predicate, Span, Symbol, Type, TypeKind, Value,
};

/// Its values are those of the old body, to which new instructions are added. They are put in order at the end.
pub struct Editor<'a> {
    pub module: &'a mut Module,
    pub body: Body,
    parameters: Vec<Type>,
    /// The instructions that stay, in their new order.
    order: Vec<Inst>,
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
    let mut editor = Editor { module, body, parameters, order: Vec::new(), span: Span::default() };
    let (mut new, mut replacements) = (Body::default(), SecondaryMap::new());
    for block in editor.body.blocks.keys() {
        let start = editor.order.len() as u32;
        for inst in editor.body.blocks[block].clone().map(Inst::from_u32) {
            let instruction = editor.body.instructions[inst].clone();
            editor.span = instruction.span;
            match edit(&mut editor, inst, &instruction) {
                Edit::Keep => editor.order.push(inst),
                Edit::Remove(value) => replacements[inst] = value,
            }
        }
        new.blocks.push(start..editor.order.len() as u32);
    }

    let mut renamed = SecondaryMap::new();
    for &inst in &editor.order {
        renamed[inst] = Some(new.instructions.push(editor.body.instructions[inst].clone()));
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
        self.order.push(inst);
        Value::Result(inst)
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
