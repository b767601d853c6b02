//! A module, and its functions and variables.

use std::ops::Range;

use cranelift_entity::PrimaryMap;
use indexmap::{IndexMap, IndexSet};
use ptx_opt_cfg::Dominators;
use rustc_hash::FxBuildHasher;

use crate::metadata::NodeKind;
use crate::names::{index, named};
use crate::scanner::string_literal;
use crate::{
    Access, Attachment, AttributeSet, Attributes, Block, Constant, ConstantKind, Inst, Instruction, Language,
    Node, Op, Result, Scope, Span, Type, TypeKind, Types, Value, quoted,
};

index!(
    /// A function or a variable.
    Symbol
);

#[derive(Clone, Debug)]
pub struct Module {
    /// The one that it was read from, in which messages name types.
    pub language: Language,
    pub triple: Option<String>,
    pub data_layout: Option<String>,
    /// Each piece of `module asm`.
    pub assembly: Vec<(Vec<u8>, Span)>,
    pub types: Types,
    pub attribute_sets: PrimaryMap<AttributeSet, Attributes>,
    pub(crate) constants: IndexSet<(Type, ConstantKind), FxBuildHasher>,
    pub(crate) nodes: PrimaryMap<Node, NodeKind>,
    pub(crate) named_metadata: Vec<(String, Vec<Node>)>,
    /// With the place of its first mention. Only a reader sees one that is not yet defined.
    pub(crate) globals: IndexMap<String, (Span, Option<Global>), FxBuildHasher>,
    /// In the order of their definitions.
    pub(crate) order: Vec<Symbol>,
    /// The name of each [`Scope::Other`].
    pub(crate) other_scopes: IndexSet<String, FxBuildHasher>,
}

const SCOPES: [(&str, Scope); 5] = [
    ("", Scope::System),
    ("device", Scope::Device),
    ("cluster", Scope::Cluster),
    ("block", Scope::Block),
    ("singlethread", Scope::Thread),
];

#[derive(Clone, Debug)]
pub struct Global {
    pub linkage: Linkage,
    /// Words such as `dso_local` and `hidden`, which mean nothing to a GPU.
    pub qualifiers: Vec<&'static str>,
    pub space: u32,
    pub alignment: Option<u64>,
    pub section: Option<String>,
    pub attachments: Vec<Attachment>,
    pub definition: Definition,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Definition {
    Variable(Variable),
    Function(Function),
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub ty: Type,
    pub is_constant: bool,
    pub is_externally_initialized: bool,
    /// `None` if it is only declared.
    pub initializer: Option<Constant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub is_variadic: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub signature: Signature,
    /// `ptx_kernel`, for one.
    pub convention: Option<String>,
    pub attributes: AttributeSet,
    pub result: Attributes,
    /// One for each.
    pub parameters: Vec<Attributes>,
    pub body: Option<Body>,
}

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub instructions: PrimaryMap<Inst, Instruction>,
    /// The instructions of each block: its phis first, and its one terminator last.
    pub blocks: PrimaryMap<Block, Range<u32>>,
}

named!(Linkage {
    External = "external", Private = "private", Internal = "internal", AvailableExternally = "available_externally",
    LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr", Weak = "weak", WeakOdr = "weak_odr", Common = "common",
    Appending = "appending", ExternWeak = "extern_weak",
});

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

impl Global {
    pub fn new(definition: Definition, span: Span) -> Self {
        let (qualifiers, space, alignment, section, attachments) = Default::default();
        Self {
            linkage: Linkage::External,
            qualifiers,
            space,
            alignment,
            section,
            attachments,
            definition,
            span,
        }
    }

    pub fn function(&self) -> Option<&Function> {
        if let Definition::Function(function) = &self.definition { Some(function) } else { None }
    }

    pub fn variable(&self) -> Option<&Variable> {
        if let Definition::Variable(variable) = &self.definition { Some(variable) } else { None }
    }
}

impl Function {
    /// Without attributes or a body.
    pub fn declared(result: Type, parameters: Vec<Type>) -> Self {
        Self {
            convention: None,
            attributes: AttributeSet::default(),
            result: Attributes::default(),
            parameters: vec![Attributes::default(); parameters.len()],
            signature: Signature { result, parameters, is_variadic: false },
            body: None,
        }
    }

    pub fn is_kernel(&self) -> bool {
        matches!(self.convention.as_deref(), Some("ptx_kernel" | "spir_kernel"))
    }
}

impl Body {
    pub fn of_block(&self, block: Block) -> impl DoubleEndedIterator<Item = (Inst, &Instruction)> + Clone {
        self.blocks[block].clone().map(|number| (Inst(number), &self.instructions[Inst(number)]))
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = (Inst, &Instruction)> {
        self.of_block(block).take_while(|(_, instruction)| instruction.op == Op::Phi)
    }

    pub fn terminator(&self, block: Block) -> &Instruction {
        &self.instructions[Inst(self.blocks[block].end - 1)]
    }

    pub fn block_of(&self, inst: Inst) -> Block {
        Block::from_u32(self.blocks.values().as_slice().partition_point(|range| range.end <= inst.0) as u32)
    }

    /// The instruction that computes a value.
    pub fn producer(&self, value: Value) -> Option<&Instruction> {
        if let Value::Result(inst) = value { Some(&self.instructions[inst]) } else { None }
    }

    pub fn edges(&self) -> Vec<(Block, Block)> {
        self.blocks
            .keys()
            .flat_map(|from| self.terminator(from).blocks.iter().map(move |&to| (from, to)))
            .collect()
    }

    pub fn dominators(&self) -> Dominators {
        Dominators::new(self.blocks.len(), &self.edges())
    }
}

impl std::ops::Index<Symbol> for Module {
    type Output = Global;

    fn index(&self, symbol: Symbol) -> &Global {
        self.globals[symbol.0 as usize].1.as_ref().expect("a verified module defines every symbol")
    }
}

impl std::ops::IndexMut<Symbol> for Module {
    fn index_mut(&mut self, symbol: Symbol) -> &mut Global {
        self.globals[symbol.0 as usize].1.as_mut().expect("a verified module defines every symbol")
    }
}

impl Module {
    pub(crate) fn new(language: Language) -> Self {
        let (triple, data_layout, assembly, types, constants, nodes, named_metadata, globals, order) =
            Default::default();
        let attribute_sets = PrimaryMap::from_iter([Attributes::default()]);
        Self {
            language,
            triple,
            data_layout,
            assembly,
            types,
            attribute_sets,
            constants,
            nodes,
            named_metadata,
            globals,
            order,
            other_scopes: IndexSet::default(),
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = (Symbol, &Global)> {
        self.order.iter().map(|&symbol| (symbol, &self[symbol]))
    }

    pub fn functions(&self) -> impl Iterator<Item = (Symbol, &Function)> {
        self.symbols().filter_map(|(symbol, global)| Some((symbol, global.function()?)))
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        self.globals.get_index(symbol.0 as usize).expect("it is this module's").0
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.globals.get_index_of(name).map(|index| Symbol(index as u32))
    }

    /// The name of the intrinsic that an instruction calls, after `llvm.`.
    pub fn intrinsic(&self, instruction: &Instruction) -> Option<&str> {
        self.name(self.symbol_of(instruction.callee()?)?).strip_prefix("llvm.")
    }

    pub fn scope(&mut self, name: &str) -> Scope {
        let known = SCOPES.iter().find(|it| it.0 == name);
        known.map_or_else(|| Scope::Other(self.other_scopes.insert_full(name.into()).0), |it| it.1)
    }

    /// An access's scope and ordering, which LLVM IR and MLIR spell alike.
    pub(crate) fn synchronization(&self, access: &Access) -> String {
        let scope = match access.scope {
            Scope::System => String::new(),
            other => format!(" syncscope({})", string_literal(self.scope_name(other))),
        };
        access.ordering.map_or(String::new(), |ordering| format!("{scope} {}", ordering.name()))
    }

    fn scope_name(&self, scope: Scope) -> &str {
        match scope {
            Scope::Other(position) => &self.other_scopes[position],
            _ => SCOPES.iter().find(|it| it.1 == scope).map_or("", |it| it.0),
        }
    }

    pub fn type_of(&self, function: &Function, value: Value) -> Type {
        match value {
            Value::Parameter(number) => function.signature.parameters[number as usize],
            Value::Result(inst) => function.body.as_ref().expect("it has instructions").instructions[inst].ty,
            Value::Constant(constant) => self.constant_type(constant),
        }
    }

    /// A type in backquotes, for a message.
    pub fn describe(&self, ty: Type) -> String {
        self.types.describe(ty, self.language)
    }

    pub(crate) fn mention(&mut self, name: &str, place: Span) -> Symbol {
        self.find(name)
            .unwrap_or_else(|| Symbol(self.globals.insert_full(name.to_owned(), (place, None)).0 as u32))
    }

    pub fn define(&mut self, name: &str, global: Global) -> Result<Symbol> {
        let (span, symbol) = (global.span, self.mention(name, global.span));
        if self.globals[symbol.0 as usize].1.replace(global).is_some() {
            return Err(span.error(format!("{} is defined twice", quoted(format!("@{name}")))));
        }
        self.order.push(symbol);
        Ok(symbol)
    }

    /// The address of a function, which has yet to be defined if nothing has its name.
    pub(crate) fn symbol_address(&mut self, name: &str, place: Span) -> Value {
        let (symbol, pointer) = (self.mention(name, place), self.types.intern(TypeKind::Pointer(0)));
        self.constant(pointer, ConstantKind::Address(symbol)).into()
    }

    /// The address of a function, which is declared if nothing has its name.
    pub fn declare(&mut self, name: &str, result: Type, parameters: &[Type], place: Span) -> Value {
        let symbol = self.mention(name, place);
        if let missing @ None = &mut self.globals[symbol.0 as usize].1 {
            *missing =
                Some(Global::new(Definition::Function(Function::declared(result, parameters.into())), place));
            self.order.push(symbol);
        }
        self.symbol_address(name, place)
    }

    /// An intrinsic needs no declaration: it gets one from its first call.
    pub(crate) fn declare_intrinsics(&mut self) {
        let is_missing = |(name, (_, global)): (&String, &(Span, Option<Global>))| {
            global.is_none() && name.starts_with("llvm.")
        };
        if !self.globals.iter().any(is_missing) {
            return;
        }
        let mut found = IndexMap::new();
        for (_, function) in self.functions() {
            for call in function.body.iter().flat_map(|body| body.instructions.values()) {
                if let Some(name) = self.intrinsic(call) {
                    let arguments =
                        call.operands[..call.operands.len() - 1].iter().map(|&it| self.type_of(function, it));
                    found
                        .entry(format!("llvm.{name}"))
                        .or_insert_with(|| (call.ty, Vec::from_iter(arguments), call.span));
                }
            }
        }
        for (name, (result, parameters, place)) in found {
            self.declare(&name, result, &parameters, place);
        }
    }
}
