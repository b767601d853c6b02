//! Resolves a function's names and control flow, and works out what each instruction reads and writes.

mod exchanges;
mod flow;
mod meanings;
mod mnemonic;
mod model;
mod modelled;
mod modifiers;
mod opaque;
mod roles;
mod scopes;

use std::ops::Range;

use cranelift_entity::PrimaryMap;
use ptx_opt_dag::{Outline, Read, Register, Site, Treatment};
use rustc_hash::FxHashMap;

use self::exchanges::Exchanges;
use self::flow::{JumpTargets, Jumps};
pub(crate) use self::model::{Carry, Comparison, Immediates, Model, Operation, Part, Product, Slot};
use self::roles::Roles;
pub(crate) use self::roles::{FloatRole, Flow};
pub(crate) use self::scopes::Globals;
use self::scopes::{Entity, Home, Resolved, Scopes};
use crate::nodes::{Exchange, Input, NvOp, Op};
use crate::pledges::Extent;
use crate::report::{Failure, Unanalysed};
use ptx_opt_syntax::{
    Body, Function, Instruction, Module, Name, Operand, OperandKind, Space, Span, StatementKind, Type,
};
use ptx_opt_syntax::{Error, Result, quoted};

/// A function's instructions, with the same site, read and register numbers as its [`Outline`].
pub(crate) struct Decoded<'a> {
    pub is_kernel: bool,
    pub sites: PrimaryMap<Site, DecodedSite>,
    pub reads: PrimaryMap<Read, ReadSlot>,
    /// `None` for the hidden flags.
    pub registers: PrimaryMap<Register, Option<NamedRegister<'a>>>,
    /// The sites whose first result is an address that is pledged to be readable, in order.
    pub extents: Vec<(Site, Extent)>,
    /// The stores that are pledged to be lanes of a scatter, in order, each with that scatter's number.
    pub scatters: Vec<(Site, usize)>,
    arguments: Vec<Argument>,
    outputs: Vec<Output>,
    scopes: Scopes<'a>,
    /// Registers by their declaration's place in the source and their number.
    numbers: FxHashMap<(usize, u32), Register>,
}

pub(crate) struct DecodedSite {
    /// `None` for the two sites that stand for entering and leaving the function.
    pub statement: Option<usize>,
    pub meaning: Meaning,
    /// Whether control may go elsewhere than to the next statement.
    pub may_jump: bool,
    pub flow: Flow,
    pub follows_pragma: bool,
    /// Whether an operand is a `float` literal that is a power of two.
    pub has_power_of_two: bool,
    /// Whether it is float arithmetic that PTX lets be a little off.
    pub is_approximate: bool,
    /// Whether it is a barrier or a fence that always runs.
    pub is_barrier: bool,
    /// Whether it is not modelled, but `ptxas` deletes it once nothing reads its results.
    pub is_removable: bool,
    arguments: Range<usize>,
    outputs: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Meaning {
    Modelled(Operation),
    Opaque(Option<FloatRole>),
    /// Its first result comes from the first source of every thread of a warp.
    Exchange(Exchange),
}

impl Meaning {
    /// Whether it is float arithmetic, or a conversion to a float.
    pub fn is_float(self) -> bool {
        matches!(
            self,
            Self::Opaque(Some(_)) | Self::Modelled(Operation::Node(Op::Target(NvOp::IntegerToFloat { .. })))
        )
    }
}

#[derive(Clone, Copy)]
pub(crate) struct NamedRegister<'a> {
    pub name: &'a str,
    pub ty: Type,
    /// Where its declaration is.
    home: Home,
}

/// Where a register is named as a source, and what else could stand there.
#[derive(Clone, Copy)]
pub(crate) struct ReadSlot {
    /// `None` if nothing else can.
    pub span: Option<Span>,
    pub register: Register,
    /// The operand of a modelled instruction that it is the whole of.
    pub slot: Option<Slot>,
    /// The `[address]` of a load or store that it is the base of, and the offset there.
    pub address: Option<(Span, i64)>,
}

/// A source of a modelled instruction, one per lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument {
    pub base: Base,
    /// Added to the base.
    pub offset: i64,
    pub width: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Base {
    /// The site's nth read.
    Read(usize),
    NegatedRead(usize),
    Constant(u64),
    Input(Input),
    /// Something that is not modelled, and may differ each time.
    Unknown,
}

/// A result of an instruction, one per lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub ty: Type,
    /// The width of the register that it is extended into; `None` if no tracked register gets it.
    pub register_width: Option<u32>,
}

impl<'a> Decoded<'a> {
    pub fn arguments(&self, site: Site) -> &[Argument] {
        &self.arguments[self.sites[site].arguments.clone()]
    }

    pub fn outputs(&self, site: Site) -> &[Output] {
        &self.outputs[self.sites[site].outputs.clone()]
    }

    pub fn has_extent(&self, site: Site) -> bool {
        self.extents.binary_search_by_key(&site, |it| it.0).is_ok()
    }

    pub fn scatter_of(&self, store: Site) -> Option<usize> {
        Some(self.scatters[self.scatters.binary_search_by_key(&store, |it| it.0).ok()?].1)
    }

    /// Whether the register's name means that register at a site.
    pub fn can_name(&self, register: Register, site: Site) -> bool {
        let (Some(named), Some(statement)) = (self.registers[register], self.sites[site].statement) else {
            return false;
        };
        let meant = || self.numbers.get(&register_key(self.scopes.resolve(named.name, statement)?)?.0);
        self.scopes.is_plainly_in_view(named.home, statement) || meant() == Some(&register)
    }
}

/// The identity and type of a scalar register. Vector registers are not tracked.
fn register_key(resolved: Resolved) -> Option<((usize, u32), Type)> {
    match resolved.entity {
        Entity::Variable(declaration, variable)
            if declaration.space == Space::Register && declaration.lanes == 1 =>
        {
            Some(((variable.name.as_ptr().addr(), resolved.number), declaration.ty?))
        }
        _ => None,
    }
}

fn is_power_of_two(operand: &Operand) -> bool {
    match operand.kind {
        OperandKind::Float32(bits) => bits << 9 == 0,
        OperandKind::Float64(bits) => bits << 12 == 0,
        _ => false,
    }
}

pub(crate) fn decode<'a>(
    module: &'a Module<'a>,
    globals: &'a Globals<'a>,
    function: &'a Function<'a>,
    body: Body<'a>,
) -> std::result::Result<(Outline, Decoded<'a>), Failure> {
    let scopes = Scopes::new(globals, function, body.statements)
        .map_err(|name| Unanalysed::DeclaredTwice(quoted(name)))?;
    let mut decoder = Decoder::new(module, function, body, scopes);
    let targets = JumpTargets::of(body.statements);
    decoder.enter();
    for (index, statement) in body.statements.iter().enumerate() {
        decoder.statement = index;
        match &statement.kind {
            StatementKind::Label(name) if targets.contains(name) => decoder.label(),
            StatementKind::Pragma => decoder.after_pragma = true,
            StatementKind::UnknownDirective(name) => {
                return Err(Unanalysed::UnknownDirective(quoted(name)).into());
            }
            StatementKind::Instruction(instruction) => {
                decoder.instruction(instruction, meanings::of(&instruction.mnemonic).as_ref().as_ref())?;
            }
            _ => {}
        }
    }
    decoder.leave();
    decoder.connect_jumps()?;
    decoder.model_exchanges();
    Ok((decoder.outline, decoder.decoded))
}

struct Decoder<'a> {
    module: &'a Module<'a>,
    function: &'a Function<'a>,
    body: Body<'a>,
    outline: Outline,
    decoded: Decoded<'a>,
    /// The flag as an addition leaves it, and as a subtraction does. Writing one makes the other unknown,
    /// since the manual and `ptxas` disagree on chains that mix the two.
    carry_and_borrow: [Register; 2],
    /// The function's `.reg` results, which every return reads.
    results: Vec<Register>,
    jumps: Jumps,
    exchanges: Exchanges<'a>,
    statement: usize,
    after_pragma: bool,
    site: PendingSite,
}

/// The instruction being decoded.
struct PendingSite {
    treatment: Treatment,
    first_read: usize,
    first_argument: usize,
    first_output: usize,
    writes: Vec<Register>,
}

/// What a name in an operand turns out to be.
enum Named<'a> {
    Register(Register, Type),
    Other(Resolved<'a>),
    Undeclared,
}

impl<'a> Decoder<'a> {
    fn new(module: &'a Module<'a>, function: &'a Function<'a>, body: Body<'a>, scopes: Scopes<'a>) -> Self {
        let mut outline = Outline::with_capacity(body.statements.len());
        let carry_and_borrow = [outline.add_register(1), outline.add_register(1)];
        let mut decoded = Decoded {
            is_kernel: function.is_kernel,
            sites: PrimaryMap::with_capacity(body.statements.len()),
            reads: PrimaryMap::with_capacity(2 * body.statements.len()),
            registers: PrimaryMap::with_capacity(body.statements.len()),
            extents: Vec::new(),
            scatters: Vec::new(),
            arguments: Vec::with_capacity(2 * body.statements.len()),
            outputs: Vec::with_capacity(body.statements.len()),
            scopes,
            numbers: FxHashMap::with_capacity_and_hasher(body.statements.len(), Default::default()),
        };
        carry_and_borrow.iter().for_each(|_| _ = decoded.registers.push(None));
        let site = PendingSite {
            treatment: Treatment::Free,
            first_read: 0,
            first_argument: 0,
            first_output: 0,
            writes: Vec::new(),
        };
        let (results, jumps, exchanges) = Default::default();
        Self {
            module,
            function,
            body,
            outline,
            decoded,
            carry_and_borrow,
            results,
            jumps,
            exchanges,
            statement: 0,
            after_pragma: false,
            site,
        }
    }

    /// A site that writes the `.reg` parameters.
    fn enter(&mut self) {
        let function = self.function;
        for (declarations, are_results) in [(&function.parameters, false), (&function.results, true)] {
            for variable in declarations.iter().flat_map(|declaration| &declaration.variables) {
                match self.lookup(variable.name) {
                    Named::Register(register, _) if are_results => self.results.push(register),
                    Named::Register(register, ty) => self.write(register, ty, ty),
                    _ => {}
                }
            }
        }
        self.restrict(Treatment::Frozen);
        self.finish_site(None, Meaning::Opaque(None), None);
    }

    /// A site for running off the end of the body, which returns.
    fn leave(&mut self) {
        self.read_results();
        self.restrict(Treatment::Frozen);
        self.finish_site(None, Meaning::Opaque(None), None);
    }

    fn instruction(
        &mut self,
        instruction: &'a Instruction<'a>,
        meaning: std::result::Result<&Model, &Roles>,
    ) -> std::result::Result<(), Failure> {
        let guard = instruction
            .guard
            .map(|guard| self.guard(guard.predicate).map(|()| !guard.negated))
            .transpose()?;
        let statement = Some(self.statement);
        match meaning {
            Ok(model) => {
                let meaning = self.modelled(instruction, model)?;
                self.finish_site(statement, meaning, guard);
            }
            Err(&roles) => {
                self.opaque(instruction, roles)?;
                let site = self.finish_site(statement, Meaning::Opaque(roles.float), guard);
                let decoded = &mut self.decoded.sites[site];
                decoded.flow = roles.flow;
                decoded.is_approximate = roles.is_approximate;
                decoded.is_removable = roles.is_removable;
                decoded.is_barrier = roles.is_barrier && guard.is_none();
                decoded.has_power_of_two = instruction.operands.iter().any(is_power_of_two);
                self.note_exchange(site, instruction, roles);
                if roles.flow != Flow::Next {
                    self.decoded.sites[site].may_jump = self.jump(instruction, roles.flow)?;
                }
            }
        }
        self.after_pragma = false;
        Ok(())
    }

    fn guard(&mut self, predicate: Name<'a>) -> Result<()> {
        match self.lookup(predicate.text) {
            Named::Register(register, Type::PREDICATE) => _ = self.read(register, Some(predicate.text), None),
            Named::Undeclared if predicate.text.starts_with('%') => self.guard_by_special_register(),
            _ => return Err(self.error_at(predicate.text, "is not a predicate register")),
        }
        Ok(())
    }

    /// Such a guard, like `%is_explicit_cluster`, counts as a register that is never known.
    fn guard_by_special_register(&mut self) {
        let register = self.outline.add_register(1);
        self.outline.pin(register);
        self.decoded.registers.push(None);
        self.read(register, None, None);
        self.restrict(Treatment::Frozen);
    }

    fn lookup(&mut self, name: &'a str) -> Named<'a> {
        let Some(resolved) = self.decoded.scopes.resolve(name, self.statement) else {
            return Named::Undeclared;
        };
        let Some((key, ty)) = register_key(resolved) else { return Named::Other(resolved) };
        let register = self.decoded.numbers.entry(key).or_insert_with(|| {
            self.decoded.registers.push(Some(NamedRegister { name, ty, home: resolved.home }));
            let register = self.outline.add_register(ty.width);
            // Old versions allow registers at module scope, which any call may read or write.
            if resolved.home.is_global() {
                self.outline.pin(register);
            }
            register
        });
        Named::Register(*register, ty)
    }

    /// Looks up a destination. `None` for a vector register, which is not tracked.
    fn lookup_written(&mut self, name: &'a str) -> Result<Option<(Register, Type)>> {
        match self.lookup(name) {
            Named::Register(register, ty) => Ok(Some((register, ty))),
            Named::Other(Resolved { entity: Entity::Variable(declared, _), .. })
                if declared.space == Space::Register =>
            {
                self.restrict(Treatment::Kept);
                Ok(None)
            }
            Named::Other(_) => Err(self.error_at(name, "is written, but is not a register")),
            Named::Undeclared => Err(self.error_at(name, "is written, but is not declared")),
        }
    }

    /// Records a read and returns its place among the site's. With `name`, that text may be replaced.
    fn read(&mut self, register: Register, name: Option<&str>, slot: Option<Slot>) -> usize {
        let span = name.map(|name| self.body.span_of(name));
        self.decoded.reads.push(ReadSlot { span, register, slot, address: None });
        self.decoded.reads.len() - 1 - self.site.first_read
    }

    fn read_results(&mut self) {
        for result in 0..self.results.len() {
            self.read(self.results[result], None, None);
        }
    }

    /// Records that a result of type `ty` goes to a register.
    fn write(&mut self, register: Register, register_type: Type, ty: Type) {
        self.site.writes.push(register);
        self.decoded.outputs.push(Output { ty, register_width: Some(register_type.width) });
    }

    fn write_flags(&mut self) {
        for flag in self.carry_and_borrow {
            self.write(flag, Type::PREDICATE, Type::PREDICATE);
        }
    }

    fn restrict(&mut self, treatment: Treatment) {
        self.site.treatment = self.site.treatment.max(treatment);
    }

    fn finish_site(&mut self, statement: Option<usize>, meaning: Meaning, guard: Option<bool>) -> Site {
        let (decoded, site) = (&mut self.decoded, &mut self.site);
        let reads = decoded.reads.values().as_slice()[site.first_read..].iter().map(|read| read.register);
        self.outline.add_site(site.treatment, guard, reads, site.writes.drain(..));
        let arguments =
            std::mem::replace(&mut site.first_argument, decoded.arguments.len())..decoded.arguments.len();
        let outputs = std::mem::replace(&mut site.first_output, decoded.outputs.len())..decoded.outputs.len();
        (site.treatment, site.first_read) = (Treatment::Free, decoded.reads.len());
        let follows_pragma = self.after_pragma;
        decoded.sites.push(DecodedSite {
            statement,
            meaning,
            may_jump: false,
            flow: Flow::Next,
            has_power_of_two: false,
            follows_pragma,
            is_approximate: false,
            is_barrier: false,
            is_removable: false,
            arguments,
            outputs,
        })
    }

    fn error_at(&self, name: &str, complaint: &str) -> Error {
        Error::new(self.body.span_of(name), format!("{} {complaint}", quoted(name)))
    }
}
