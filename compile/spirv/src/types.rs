//! Types and storage classes.

use ptx_opt_ir::{Float, Result, Type, TypeKind};
use rspirv::dr::Operand::{self, IdRef, LiteralBit32};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};

use crate::{GATHER_SCATTER, Writer};

pub const BYTE: Type = Type::integer(8);
pub const WORD: Type = Type::integer(32);

impl Writer<'_> {
    pub(crate) fn require_gather_scatter(&mut self, construct: &str) -> Result<()> {
        self.sections.require(Capability::MaskedGatherScatterINTEL);
        match self.settings.has_gather_scatter {
            true => Ok(()),
            false => Err(self.span.error(format!("{construct} needs `--spirv-ext +{GATHER_SCATTER}`"))),
        }
    }

    pub(crate) fn class(&mut self, space: u32) -> Result<StorageClass> {
        if self.types.pointer_width(space) != self.types.pointer_width(0) {
            return self.unsupported("a data layout with pointers of two widths");
        }
        Ok(match (self.has_spir_spaces, space) {
            (true, 0) | (false, 5) => StorageClass::Function,
            // NVPTX casts constant pointers to generic ones, which OpenCL allows only of global ones.
            (_, 1) | (false, 4) => StorageClass::CrossWorkgroup,
            (true, 2) => StorageClass::UniformConstant,
            (_, 3) => StorageClass::Workgroup,
            (true, 4) | (false, 0) => StorageClass::Generic,
            _ => return self.unsupported(format!("address space {space}")),
        })
    }

    /// That of a pointer, or of a vector of them.
    pub(crate) fn class_of(&mut self, ty: Type) -> Result<StorageClass> {
        self.class(self.types.space(ty).expect("it is a pointer"))
    }

    pub(crate) fn pointer_id(&mut self, class: StorageClass, pointee: Word) -> Result<Word> {
        if class == StorageClass::Generic {
            self.sections.require(Capability::GenericPointer);
        }
        self.declare_type(Op::TypePointer, vec![class.into(), IdRef(pointee)])
    }

    pub(crate) fn declare_type(&mut self, op: Op, operands: Vec<Operand>) -> Result<Word> {
        self.sections.declare(op, None, operands, self.span)
    }

    /// An integer for each lane of a pointer type.
    pub(crate) fn address_type(&mut self, pointer: Type) -> Type {
        self.types.shaped_like(pointer, Type::integer(self.types.width(pointer)))
    }

    pub(crate) fn type_id(&mut self, ty: Type) -> Result<Word> {
        Ok(self.declared(ty)?.0)
    }

    /// A container would take too much memory, and a struct has OpenCL's layout.
    pub(crate) fn stored_type_id(&mut self, ty: Type) -> Result<Word> {
        let ty = self.stored_form(ty);
        match self.declared(ty)? {
            (id, None) => Ok(id),
            (_, Some(moved)) if self.types.width(moved) == 0 => self.unsupported(format!(
                "the type {} in memory, which the data layout arranges in another way than OpenCL,",
                self.module.describe(moved)
            )),
            (_, Some(odd)) => self.unsupported(format!(
                "the type {} in memory",
                self.types.describe(odd, self.module.language)
            )),
        }
    }

    fn declared(&mut self, ty: Type) -> Result<(Word, Option<Type>)> {
        if let Some(&known) = self.type_ids.get(&ty) {
            return Ok(known);
        }
        if let Some(wide) = self.container(ty) {
            return Ok((self.type_id(wide)?, Some(self.types.lane(ty))));
        }
        let mut formless = None;
        let mut member = |writer: &mut Self, ty| {
            let (id, inner) = writer.declared(ty)?;
            formless = formless.or(inner);
            Ok(IdRef(id))
        };
        let id = match self.types.shape(ty).clone() {
            TypeKind::Void => self.declare_type(Op::TypeVoid, Vec::new())?,
            TypeKind::Integer(1) => self.declare_type(Op::TypeBool, Vec::new())?,
            TypeKind::Integer(width @ (8 | 16 | 32 | 64)) => {
                self.require_for(
                    width,
                    [(8, Capability::Int8), (16, Capability::Int16), (64, Capability::Int64)],
                );
                self.declare_type(Op::TypeInt, vec![LiteralBit32(width), LiteralBit32(0)])?
            }
            TypeKind::Float(format) if format != Float::Brain => {
                self.require_for(format.width(), [(16, Capability::Float16), (64, Capability::Float64)]);
                self.declare_type(Op::TypeFloat, vec![LiteralBit32(format.width())])?
            }
            TypeKind::Pointer(space) => {
                let (class, byte) = (self.class(space)?, self.type_id(BYTE)?);
                self.pointer_id(class, byte)?
            }
            TypeKind::Vector(lanes @ (2 | 3 | 4 | 8 | 16), lane) => {
                if self.types.space(lane).is_some() {
                    self.require_gather_scatter("a vector of pointers")?;
                }
                self.require_for(lanes, [(8, Capability::Vector16), (16, Capability::Vector16)]);
                let lane = member(self, lane)?;
                self.declare_type(Op::TypeVector, vec![lane, LiteralBit32(lanes)])?
            }
            TypeKind::Array(length @ 1.., element) => {
                let length_type = if u32::try_from(length).is_ok() { WORD } else { Type::integer(64) };
                let operands =
                    vec![member(self, element)?, IdRef(self.number(length_type, length.into())?.id)];
                self.declare_type(Op::TypeArray, operands)?
            }
            TypeKind::Struct { fields, is_packed } => {
                let fields = fields.into_iter().map(|field| member(self, field)).collect::<Result<_>>()?;
                if !self.has_natural_layout(ty) {
                    formless = formless.or(Some(ty));
                }
                let id = self.sections.global(Op::TypeStruct, None, fields, self.span)?;
                if is_packed {
                    self.sections.decorate(id, Decoration::CPacked, []);
                }
                id
            }
            _ => {
                return self
                    .unsupported(format!("the type {}", self.types.describe(ty, self.module.language)));
            }
        };
        self.type_ids.insert(ty, (id, formless));
        Ok((id, formless))
    }

    pub(crate) fn has_natural_layout(&self, ty: Type) -> bool {
        let layouts = self.module.types.sized(ty).zip(self.types.sized(ty));
        layouts.is_none_or(|(stated, natural)| stated.agrees_with(natural))
    }

    fn require_for<const N: usize>(&mut self, size: u32, capabilities: [(u32, Capability); N]) {
        capabilities.into_iter().filter(|it| it.0 == size).for_each(|it| self.sections.require(it.1));
    }
}
