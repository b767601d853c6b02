//! Constants and global variables.

use ptx_opt_ir::{
    Constant, ConstantKind, Global, Linkage, Result, Symbol, Type, TypeKind, Value, Variable, quoted,
};
use rspirv::dr::Operand::{self, IdRef, LiteralBit32, LiteralBit64};
use rspirv::spirv::{Capability, Decoration, LinkageType, Op, StorageClass, Word};

use crate::memory::literal_alignment;
use crate::sections::{MAX_WORDS, too_long};
use crate::types::BYTE;
use crate::{Typed, Writer};

pub fn literal_number(width: u32, bits: u128) -> Operand {
    let bits = bits as u64 & u64::MAX >> (64 - width.min(64));
    if width > 32 { LiteralBit64(bits) } else { LiteralBit32(bits as u32) }
}

impl Writer<'_> {
    /// In every lane.
    pub(crate) fn number(&mut self, ty: Type, bits: u128) -> Result<Typed> {
        let (op, operands) = match self.types[ty] {
            TypeKind::Vector(lanes, lane) => {
                (Op::ConstantComposite, vec![IdRef(self.number(lane, bits)?.id); lanes as usize])
            }
            TypeKind::Integer(1) => {
                (if bits & 1 == 1 { Op::ConstantTrue } else { Op::ConstantFalse }, Vec::new())
            }
            _ => (Op::Constant, vec![literal_number(self.types.width(ty), bits)]),
        };
        self.declare_constant(op, ty, operands)
    }

    pub(crate) fn declare_constant(&mut self, op: Op, ty: Type, operands: Vec<Operand>) -> Result<Typed> {
        let type_id = self.type_id(ty)?;
        Ok(Typed { id: self.sections.declare(op, Some(type_id), operands, self.span)?, ty })
    }

    pub(crate) fn members(&self, constant: Constant) -> Result<Vec<Constant>> {
        let count = self.types.member_count(self.module.constant_type(constant));
        Ok(match self.module.constant_kind(constant) {
            _ if count > MAX_WORDS as u64 => return Err(too_long(self.span)),
            ConstantKind::Members(members) => members.clone(),
            &ConstantKind::Splat(member) => vec![member; count as usize],
            _ => Vec::new(),
        })
    }

    /// `None` if it holds an address. What is undefined becomes zero.
    pub(crate) fn literal(&mut self, constant: Constant) -> Result<Option<Word>> {
        if let Some(&known) = self.literals.get(&constant) {
            return Ok(known);
        }
        let ty = self.module.constant_type(constant);
        let is_number = self.types.width(ty) > 0 && self.types.space(ty).is_none();
        let found = match self.module.constant_kind(constant) {
            &ConstantKind::Bits(bits) => Some(self.number(ty, bits)?),
            ConstantKind::Zero | ConstantKind::Undefined | ConstantKind::Poison if is_number => {
                Some(self.number(ty, 0)?)
            }
            ConstantKind::Zero | ConstantKind::Undefined | ConstantKind::Poison => {
                Some(self.declare_constant(Op::ConstantNull, ty, Vec::new())?)
            }
            ConstantKind::Bytes(bytes) => {
                let bytes =
                    bytes.iter().take(MAX_WORDS).map(|&byte| Ok(IdRef(self.number(BYTE, byte.into())?.id)));
                let bytes = bytes.collect::<Result<_>>()?;
                Some(self.declare_constant(Op::ConstantComposite, ty, bytes)?)
            }
            ConstantKind::Members(_) | ConstantKind::Splat(_) => {
                let members = self.members(constant)?.into_iter().map(|it| Ok(self.literal(it)?.map(IdRef)));
                let members = members.collect::<Result<Option<_>>>()?;
                members.map(|all| self.declare_constant(Op::ConstantComposite, ty, all)).transpose()?
            }
            ConstantKind::Address(_) | ConstantKind::Expression(..) => None,
        };
        self.literals.insert(constant, found.map(|it| it.id));
        Ok(self.literals[&constant])
    }

    /// Gives the current function a value for it. Any instructions go in the current block.
    pub(crate) fn prepare_constant(&mut self, constant: Constant) -> Result<Typed> {
        if let Some(&known) = self.values.get(&constant.into()) {
            return Ok(known);
        }
        let (module, ty) = (self.module, self.module.constant_type(constant));
        let value = match (self.literal(constant)?, module.constant_kind(constant)) {
            (Some(id), _) => Typed { id, ty },
            (_, &ConstantKind::Address(symbol)) => {
                let (id, class) = (self.variable(symbol)?, self.home(&module[symbol])?);
                self.pointer_to_bytes(id, class, ty)?
            }
            (_, ConstantKind::Expression(op, _, operands)) => {
                for operand in operands.iter().filter_map(|it| it.as_constant()) {
                    self.prepare_constant(operand)?;
                }
                self.expression(op, ty, operands)?
            }
            _ => {
                let members = self.members(constant)?.into_iter().map(|it| self.prepare_constant(it));
                let members = members.collect::<Result<Vec<_>>>()?;
                self.compute(Op::CompositeConstruct, ty, &members)?
            }
        };
        self.values.insert(Value::Constant(constant), value);
        Ok(value)
    }

    /// A variable in the generic space is a global one.
    fn home(&mut self, global: &Global) -> Result<StorageClass> {
        match self.class(global.space)? {
            StorageClass::Function => self.unsupported("a global variable in private memory"),
            StorageClass::Generic => Ok(StorageClass::CrossWorkgroup),
            class => Ok(class),
        }
    }

    pub(crate) fn variable(&mut self, symbol: Symbol) -> Result<Word> {
        let global = &self.module[symbol];
        let Some(variable) = global.variable() else { return self.unsupported("a pointer to a function") };
        if let Some(&id) = self.symbols.get(&symbol) {
            return Ok(id);
        }
        let user = std::mem::replace(&mut self.span, global.span);
        self.check_metadata(&global.attachments)?;
        let (class, pointee) = (self.home(global)?, self.stored_type_id(variable.ty)?);
        let is_defined = variable.initializer.is_some() && global.linkage != Linkage::AvailableExternally;
        let initializer = if is_defined { self.initializer(variable, class)? } else { None };
        let (pointer, operands) =
            (self.pointer_id(class, pointee)?, [class.into()].into_iter().chain(initializer));
        let id = self.sections.global(Op::Variable, Some(pointer), operands.collect(), self.span)?;
        self.align(id, global.alignment.unwrap_or(self.module.types.layout(variable.ty).alignment));
        if variable.is_constant && !variable.is_externally_initialized {
            self.sections.decorate(id, Decoration::Constant, []);
        }
        if class != StorageClass::Workgroup || !is_defined {
            self.link(id, symbol, is_defined)?;
        }
        self.symbols.insert(symbol, id);
        self.span = user;
        Ok(id)
    }

    fn initializer(&mut self, variable: &Variable, class: StorageClass) -> Result<Option<Operand>> {
        let constant = variable.initializer.expect("it is defined");
        match (class, self.module.constant_kind(constant)) {
            (StorageClass::Workgroup, ConstantKind::Undefined | ConstantKind::Poison) => Ok(None),
            (StorageClass::Workgroup, _) => self.unsupported("an initializer for a work-group's memory"),
            _ => self
                .stored_literal(constant)?
                .map_or(self.unsupported("an address in an initializer"), |id| Ok(Some(IdRef(id)))),
        }
    }

    pub(crate) fn align(&mut self, variable: Word, bytes: u64) {
        self.sections.decorate(variable, Decoration::Alignment, [literal_alignment(bytes)]);
    }

    pub(crate) fn name(&self, symbol: Symbol) -> Result<Operand> {
        match self.module.name(symbol) {
            name if name.contains('\0') || name.len() > MAX_WORDS => {
                self.unsupported(format!("the name {}", quoted(name)))
            }
            name => Ok(name.into()),
        }
    }

    /// Exports or imports it, unless it is the module's own.
    pub(crate) fn link(&mut self, id: Word, symbol: Symbol, is_defined: bool) -> Result<()> {
        if !self.module[symbol].linkage.is_local() {
            let (name, direction) =
                (self.name(symbol)?, if is_defined { LinkageType::Export } else { LinkageType::Import });
            self.sections.require(Capability::Linkage);
            self.sections.decorate(id, Decoration::LinkageAttributes, [name, direction.into()]);
        }
        Ok(())
    }
}
