//! The decoder: from the statements of a body to a typed [`Function`], with every name resolved.

mod branches;
mod collectives;
mod modelled;
mod opaque;

use std::rc::Rc;

use cranelift_entity::packed_option::PackedOption;
use ptx_opt_dag::{Inst, Mutability, Register};
use ptx_opt_syntax::{
    self as syntax, Body, Error, Instruction, Name, OperandKind, Result, Space, StatementKind, Type, quoted,
};
use rustc_hash::FxHashMap;

use crate::function::{
    Entity, Function, InstData, InstResult, Item, Label, Metadata, Operand, RegisterData, RegisterName,
    Replaceable, Resolved, Symbol, Text,
};
use crate::opcode::{Control, Opcode, Roles, Writes};
use crate::report::{Failure, Unanalysed};

/// Fills an empty function from its body. Each piece of metadata comes with an offset into its instruction.
pub(crate) fn decode<'a>(
    function: Function<'a>,
    mut metadata: &[(usize, Metadata)],
) -> std::result::Result<Function<'a>, Failure> {
    let statements = function.body.statements;
    let mut decoder = Decoder::new(function);
    decoder.enter();
    for (index, statement) in statements.iter().enumerate().skip(1) {
        decoder.statement = index;
        match &statement.kind {
            StatementKind::Instruction(instruction) => {
                let inst = decoder.instruction(instruction)?;
                while let [(offset, own), rest @ ..] = metadata
                    && *offset < statement.span.end as usize
                {
                    decoder.function.metadata.entry(inst).or_default().push(*own);
                    metadata = rest;
                }
            }
            StatementKind::Label(_) => decoder.place_label(),
            StatementKind::UnknownDirective(name) => {
                return Err(Unanalysed::UnknownDirective(quoted(name)).into());
            }
            kind => {
                decoder.after_pragma |= matches!(kind, StatementKind::Pragma);
                if index + 1 == statements.len() {
                    decoder.leave();
                }
                let layout = &mut decoder.function.layout;
                layout.insert_after(layout.last(), Item::Directive(index as u32));
            }
        }
    }
    Ok(decoder.function)
}

struct Decoder<'a> {
    function: Function<'a>,
    body: Body<'a>,
    /// Registers and symbols by their declaration's place in the source, and their number if that has a `<count>`.
    /// Registers with neighbouring numbers are used together, so they share an entry.
    registers: FxHashMap<(usize, u32), [PackedOption<Register>; REGISTERS_PER_ENTRY as usize]>,
    symbols: FxHashMap<(usize, u32), Symbol>,
    /// By their statements.
    labels: FxHashMap<usize, Label>,
    /// The flag as an addition leaves it, and as a subtraction does. Writing one makes the other unknown,
    /// since the manual and `ptxas` disagree on chains that mix the two.
    carry_and_borrow: [Register; 2],
    statement: usize,
    after_pragma: bool,
    /// Of the instruction at hand.
    first_operand: usize,
    first_result: usize,
    mutability: Mutability,
    /// The registers that it reads other than as a guard or a source. They go after those.
    other_reads: Vec<Operand>,
}

/// What a name in an operand turns out to be.
enum Named<'a> {
    Register(Register, Type),
    Other(Resolved<'a>),
    Undeclared,
}

const REGISTERS_PER_ENTRY: u32 = 16;

const HIDDEN_FLAG: RegisterData =
    RegisterData { ty: Type::PREDICATE, name: RegisterName::Hidden, is_pinned: false };

impl<'a> Decoder<'a> {
    fn new(mut function: Function<'a>) -> Self {
        Self {
            carry_and_borrow: [(); 2].map(|()| function.registers.push(HIDDEN_FLAG)),
            body: function.body,
            registers: FxHashMap::default(),
            function,
            symbols: FxHashMap::default(),
            labels: FxHashMap::default(),
            statement: 0,
            after_pragma: false,
            first_operand: 0,
            first_result: 0,
            mutability: Mutability::Replaceable,
            other_reads: Vec::new(),
        }
    }

    /// An implicit instruction that writes the `.reg` parameters.
    fn enter(&mut self) {
        let signature = self.function.signature;
        for (declarations, are_results) in [(&signature.parameters, false), (&signature.results, true)] {
            for variable in declarations.iter().flat_map(|declaration| &declaration.variables) {
                match self.lookup(variable.name) {
                    Named::Register(register, _) if are_results => self.function.returned.push(register),
                    Named::Register(register, ty) => self.write(register, ty),
                    _ => {}
                }
            }
        }
        self.finish_implicit("Enter");
    }

    /// An implicit instruction for running off the end of the body, which returns.
    fn leave(&mut self) {
        self.read_returned();
        self.function.exit = Some(self.finish_implicit("Leave"));
    }

    fn finish_implicit(&mut self, name: &str) -> Inst {
        self.restrict(Mutability::Pinned);
        let opcode = Rc::new(Opcode::opaque(name, Roles::plain(Writes::Perhaps)));
        self.finish(InstData::new(opcode, self.statement, Text::Implicit))
    }

    fn instruction(&mut self, instruction: &'a Instruction<'a>) -> std::result::Result<Inst, Failure> {
        if let Some(guard) = instruction.guard {
            self.guard(guard.predicate)?;
        }
        let first_source = self.function.operands.len();
        let mut opcode = Opcode::named(&instruction.mnemonic);
        let is_opaque = opcode.operation().is_none();
        if is_opaque {
            self.opaque(instruction, opcode.roles)?;
        } else {
            opcode = self.modelled(instruction, opcode)?;
        }

        let control = opcode.roles.control;
        let mut data = InstData::new(opcode, self.statement, Text::Original);
        data.guard = instruction.guard.map(|guard| !guard.negated);
        data.source_count = (self.function.operands.len() - first_source) as u8;
        data.has_power_of_two = is_opaque && instruction.operands.iter().any(is_power_of_two);
        let inst = self.finish(data);
        if is_opaque {
            self.note_collective(inst, instruction);
        }
        if control != Control::Next {
            self.find_targets(inst, instruction, control)?;
        }
        Ok(inst)
    }

    fn guard(&mut self, predicate: Name<'a>) -> Result<()> {
        let operand = match self.lookup(predicate.text) {
            Named::Register(register, Type::PREDICATE) => {
                self.register_operand(register, predicate.text, Replaceable::ByRegister)
            }
            // A special register, like `%is_explicit_cluster`, counts as one that is never known.
            Named::Undeclared if predicate.text.starts_with('%') => {
                self.restrict(Mutability::Pinned);
                let register = self.function.registers.push(RegisterData { is_pinned: true, ..HIDDEN_FLAG });
                Operand::new(register.into(), Type::PREDICATE)
            }
            _ => return Err(self.error_at(predicate.text, "is not a predicate register")),
        };
        self.function.operands.push(operand);
        Ok(())
    }

    /// Only scalar registers are tracked.
    fn lookup(&mut self, name: &'a str) -> Named<'a> {
        let Some(resolved) = self.function.scopes.resolve(name, self.statement) else {
            return Named::Undeclared;
        };
        let Entity::Variable(declaration, variable) = resolved.entity else { return Named::Other(resolved) };
        let (Space::Register, 1, Some(ty)) = (declaration.space, declaration.lanes, declaration.ty) else {
            return Named::Other(resolved);
        };
        let key = (variable.name.as_ptr().addr(), resolved.number / REGISTERS_PER_ENTRY);
        let known =
            &mut self.registers.entry(key).or_default()[(resolved.number % REGISTERS_PER_ENTRY) as usize];
        if known.is_none() {
            let name = RegisterName::Declared { name, site: resolved.site, clone_id: 0 };
            // Old versions allow registers at module scope, which any call may read or write.
            let is_pinned = resolved.site.is_global();
            *known = self.function.registers.push(RegisterData { ty, name, is_pinned }).into();
        }
        Named::Register(known.unwrap(), ty)
    }

    /// Looks up a destination. `None` for a vector register.
    fn lookup_written(&mut self, name: &'a str) -> Result<Option<(Register, Type)>> {
        match self.lookup(name) {
            Named::Register(register, ty) => Ok(Some((register, ty))),
            Named::Other(Resolved { entity: Entity::Variable(declared, _), .. })
                if declared.space == Space::Register =>
            {
                self.restrict(Mutability::HasSideEffects);
                Ok(None)
            }
            Named::Other(_) => Err(self.error_at(name, "is written, but is not a register")),
            Named::Undeclared => Err(self.error_at(name, "is written, but is not declared")),
        }
    }

    fn register_operand(&self, register: Register, name: &str, replaceable: Replaceable) -> Operand {
        let operand = Operand::new(register.into(), self.function.register_type(register));
        Operand { span: self.body.span_of(name), replaceable, ..operand }
    }

    /// Records a read that no text stands for.
    fn read_implicitly(&mut self, register: Register) {
        self.other_reads.push(Operand::new(register.into(), self.function.register_type(register)));
    }

    fn read_returned(&mut self) {
        for index in 0..self.function.returned.len() {
            self.read_implicitly(self.function.returned[index]);
        }
    }

    /// Records that a result of this type goes to a register.
    fn write(&mut self, register: Register, ty: Type) {
        self.function.results.push(InstResult { ty, register: register.into() });
    }

    fn write_flags(&mut self) {
        for flag in self.carry_and_borrow {
            self.write(flag, Type::PREDICATE);
        }
    }

    fn restrict(&mut self, mutability: Mutability) {
        self.mutability = self.mutability.max(mutability);
    }

    /// Gives an instruction what has been recorded since the last one, and appends it.
    fn finish(&mut self, mut data: InstData) -> Inst {
        let function = &mut self.function;
        for operand in self.other_reads.drain(..) {
            function.operands.push(operand);
        }
        data.operands = self.first_operand as u32..function.operands.len() as u32;
        data.results = self.first_result as u32..function.results.len() as u32;
        data.mutability = data.mutability.max(std::mem::take(&mut self.mutability));
        data.follows_pragma = std::mem::take(&mut self.after_pragma);
        self.first_operand = function.operands.len();
        self.first_result = function.results.len();
        function.add_inst(data, function.layout.last())
    }

    fn error_at(&self, name: &str, complaint: &str) -> Error {
        Error::new(self.body.span_of(name), format!("{} {complaint}", quoted(name)))
    }
}

fn is_power_of_two(operand: &syntax::Operand) -> bool {
    match operand.kind {
        OperandKind::Float32(bits) => bits << 9 == 0,
        OperandKind::Float64(bits) => bits << 12 == 0,
        _ => false,
    }
}
