//! The one mutable, typed form of a function. The decoder builds it, passes change it through an [`Editor`], and the
//! printer turns it into text once, at the end.
//!
//! It is machine code before register allocation, and not in SSA form: a register may be written any number of times.
//! Instructions and labels stand in one linked list, as in GCC's RTL, and a basic block runs from a label that is
//! jumped to, or a branch, up to the next. Ids are stable: an instruction that is removed only leaves the list.

mod cloning;
mod editor;
mod instruction;
mod layout;
mod metadata;
mod names;
mod new_inst;
mod print;
mod sequence;

use std::borrow::Cow;

use cranelift_entity::PrimaryMap;
use ptx_opt_cfg::index;
use ptx_opt_dag::{Inst, Register, Use};
use ptx_opt_syntax::{self as syntax, Body, Space, StatementKind, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::cloning::ClonedRegion;
pub use self::editor::Editor;
pub(crate) use self::instruction::{CollectiveOperands, OperandEdit, Text};
pub use self::instruction::{InstData, InstResult, Operand, OperandValue, Predicate, Replaceable};
pub(crate) use self::layout::{Item, Layout, Link};
pub use self::metadata::{Extent, Metadata, ModuleMetadata};
pub(crate) use self::names::{DeclarationSite, Entity, Globals, Resolved, Scopes};
pub use self::new_inst::NewInst;
pub(crate) use self::sequence::Sequence;
use crate::nodes::Input;
use crate::opcode::{Control, Operation};

index!(
    /// A place that a branch can go to.
    Label, "label"
);
index!(
    /// A variable or a parameter that an operand names.
    Symbol, "symbol"
);

pub struct Function<'a> {
    /// Its name, its parameters and its directives, which no pass changes.
    pub signature: &'a syntax::Function<'a>,
    /// The input, from which whatever is untouched is printed.
    pub body: Body<'a>,
    /// No name in the module starts with this.
    pub fresh_prefix: &'a str,
    pub(crate) address_width: u32,
    pub(crate) layout: Layout,
    pub(crate) insts: PrimaryMap<Inst, InstData>,
    pub(crate) operands: PrimaryMap<Use, Operand>,
    pub(crate) results: Vec<InstResult>,
    pub(crate) registers: PrimaryMap<Register, RegisterData<'a>>,
    pub(crate) symbols: PrimaryMap<Symbol, SymbolData<'a>>,
    pub(crate) tables: Vec<Table>,
    pub(crate) labels: PrimaryMap<Label, LabelData<'a>>,
    /// The labels that each instruction may jump to. A name can mean several.
    pub(crate) targets: FxHashMap<Inst, SmallVec<[Label; 2]>>,
    pub(crate) metadata: FxHashMap<Inst, SmallVec<[Metadata; 1]>>,
    pub(crate) collectives: FxHashMap<Inst, CollectiveOperands>,
    pub(crate) scopes: Scopes<'a>,
    /// The `.reg` results, which every return reads.
    pub(crate) returned: Vec<Register>,
    /// The implicit instruction for running off the end of the body.
    pub(crate) exit: Option<Inst>,
    /// How many instructions the layout has, without the implicit ones.
    pub(crate) inst_count: usize,
    /// How many fresh registers there are of each width, and how many regions have been cloned.
    pub(crate) fresh_counts: std::collections::BTreeMap<u32, u32>,
    pub(crate) clone_count: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct RegisterData<'a> {
    pub ty: Type,
    pub name: RegisterName<'a>,
    /// Whether it can change or be read behind the program's back.
    pub is_pinned: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum RegisterName<'a> {
    /// The carry flag, or other state that no operand can name.
    Hidden,
    /// `clone_id` is that of the instructions in its scope.
    Declared { name: &'a str, site: DeclarationSite, clone_id: u32 },
    /// A pass has made it. It has this number among those of its width.
    Fresh(u32),
}

pub(crate) struct SymbolData<'a> {
    pub name: Cow<'a, str>,
    pub space: Space,
    pub address: Input,
    /// 0 if its size is not known.
    pub bytes: u64,
}

/// Constants that a pass has put in memory.
pub(crate) struct Table {
    pub symbol: Symbol,
    pub width: u32,
    pub entries: Vec<u64>,
}

pub(crate) struct LabelData<'a> {
    /// `None` if a pass has made it.
    pub name: Option<&'a str>,
    /// How many instructions in the layout, and how many tables, lead to it.
    pub references: u32,
    /// For a `.branchtargets` list, the labels in it.
    pub table: Vec<Label>,
    /// Where it stands. `None` for a list.
    pub link: Option<Link>,
}

impl<'a> Function<'a> {
    pub(crate) fn new(
        signature: &'a syntax::Function<'a>,
        body: Body<'a>,
        scopes: Scopes<'a>,
        fresh_prefix: &'a str,
        address_width: u32,
    ) -> Self {
        let statements = body.statements.len();
        Self {
            signature,
            body,
            fresh_prefix,
            address_width,
            layout: Layout::with_capacity(statements + statements / 4),
            insts: PrimaryMap::with_capacity(statements + statements / 4),
            operands: PrimaryMap::with_capacity(2 * statements + statements / 2),
            results: Vec::with_capacity(statements + statements / 4),
            registers: PrimaryMap::with_capacity(statements),
            symbols: PrimaryMap::new(),
            tables: Vec::new(),
            labels: PrimaryMap::new(),
            targets: FxHashMap::default(),
            metadata: FxHashMap::default(),
            collectives: FxHashMap::default(),
            scopes,
            returned: Vec::new(),
            exit: None,
            inst_count: 0,
            fresh_counts: Default::default(),
            clone_count: 0,
        }
    }

    /// The instructions in the order of the layout, without the two implicit ones for entry and exit.
    pub fn insts(&self) -> impl Iterator<Item = Inst> {
        self.layout.items().filter_map(Item::as_inst).filter(|&inst| !self.inst(inst).is_implicit())
    }

    /// Whether any instruction passes the test.
    pub(crate) fn has_operation(&self, test: impl Fn(Operation) -> bool) -> bool {
        self.insts.values().any(|data| !data.is_removed && data.opcode.operation().is_some_and(&test))
    }

    pub(crate) fn has_calls(&self) -> bool {
        self.insts().any(|inst| self.inst(inst).control() == Control::Call)
    }

    /// Whether it is inside `{ }`, where a label cannot be seen from outside.
    pub fn is_in_inner_scope(&self, inst: Inst) -> bool {
        self.scopes.is_in_inner_scope(self.inst(inst).origin())
    }

    pub fn inst_count(&self) -> usize {
        self.inst_count
    }

    /// It may have been removed from the layout.
    pub fn inst(&self, inst: Inst) -> &InstData {
        &self.insts[inst]
    }

    pub fn operand(&self, operand: Use) -> &Operand {
        &self.operands[operand]
    }

    /// What a modelled instruction computes from: one operand for each lane of each source, then any carry.
    pub fn sources(&self, inst: Inst) -> &[Operand] {
        &self.operands.values().as_slice()[self.insts[inst].sources()]
    }

    /// The id of one of those.
    pub fn source_use(&self, inst: Inst, position: usize) -> Use {
        Use::from_u32((self.insts[inst].sources().start + position) as u32)
    }

    /// All the operands that an instruction reads. A guard comes first.
    pub fn operands_of(&self, inst: Inst) -> impl Iterator<Item = (Use, &Operand)> {
        self.insts[inst].operands.clone().map(Use::from_u32).map(|operand| (operand, &self.operands[operand]))
    }

    /// One for each lane of each destination, then any flags.
    pub fn results(&self, inst: Inst) -> &[InstResult] {
        let results = &self.insts[inst].results;
        &self.results[results.start as usize..results.end as usize]
    }

    pub fn written_registers(&self, inst: Inst) -> impl Iterator<Item = Register> {
        self.results(inst).iter().filter_map(|result| result.register.expand())
    }

    pub fn guard(&self, inst: Inst) -> Option<Predicate> {
        let data = &self.insts[inst];
        let runs_if = data.guard?;
        Some(Predicate { register: self.operands[Use::from_u32(data.operands.start)].register()?, runs_if })
    }

    pub fn metadata(&self, inst: Inst) -> &[Metadata] {
        self.metadata.get(&inst).map_or(&[], |metadata| metadata)
    }

    pub fn register_type(&self, register: Register) -> Type {
        self.registers[register].ty
    }

    /// `None` for hidden state.
    pub fn register_name(&self, register: Register) -> Option<Cow<'a, str>> {
        let data = &self.registers[register];
        match data.name {
            RegisterName::Hidden => None,
            RegisterName::Declared { name, .. } => Some(name.into()),
            RegisterName::Fresh(number) => {
                Some(format!("{}{}_{number}", self.fresh_prefix, Type::untyped(data.ty.width)).into())
            }
        }
    }

    pub fn is_hidden(&self, register: Register) -> bool {
        matches!(self.registers[register].name, RegisterName::Hidden)
    }

    pub(crate) fn is_parameter(&self, register: Register) -> bool {
        matches!(self.registers[register].name, RegisterName::Declared { site, .. } if site.is_signature())
    }

    pub fn symbol_name(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol].name
    }

    /// Whether anything but the whole operand of a modelled instruction could take a variable's address: another function,
    /// an opaque instruction, or an expression.
    pub(crate) fn is_named_elsewhere(&self, symbol: Symbol) -> bool {
        let name = self.symbol_name(symbol);
        let is_own = |statement: &syntax::Statement| matches!(&statement.kind, StatementKind::Declaration(it) if it.variables.iter().any(|it| it.name == name));
        let names_it = |inst: Inst| {
            let data = self.inst(inst);
            let StatementKind::Instruction(text) = &self.body.statements[data.origin()].kind else {
                return false;
            };
            let mut mentions = 0;
            text.operands
                .iter()
                .for_each(|it| it.for_each_name(&mut |it| mentions += usize::from(it.text == name)));
            let modelled = self.sources(inst).iter().filter(|it| it.value == OperandValue::Symbol(symbol));
            data.text != Text::New && mentions > modelled.count()
        };
        !self.body.statements.iter().any(is_own) || self.insts().any(names_it)
    }

    /// Whether the register's name means that register at an instruction, rather than nothing or one that shadows it.
    pub fn can_name(&self, register: Register, inst: Inst) -> bool {
        let data = &self.insts[inst];
        match self.registers[register].name {
            _ if data.is_implicit() => false,
            RegisterName::Hidden => false,
            RegisterName::Fresh(_) => true,
            RegisterName::Declared { name, site, clone_id } => {
                (clone_id == data.clone_id || !site.is_in_inner_scope())
                    && self.scopes.sees(name, site, data.origin())
            }
        }
    }

    fn fresh_stem(&self, width: u32) -> String {
        format!("{}{}_", self.fresh_prefix, Type::untyped(width))
    }

    pub(crate) fn add_target(&mut self, inst: Inst, label: Label) {
        self.labels[label].references += 1;
        self.targets.entry(inst).or_default().push(label);
        self.insts[inst].may_jump = true;
    }

    /// Puts an instruction into the layout, after `previous`. Its operands and results have been added.
    pub(crate) fn add_inst(&mut self, mut data: InstData, previous: Link) -> Inst {
        self.inst_count += usize::from(!data.is_implicit());
        data.link = self.layout.insert_after(previous, Item::Inst(self.insts.next_key()));
        self.insts.push(data)
    }
}
