//! Types. Equal ones have the same number.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::names::index;
use crate::{Float, Language, Layout, MAX_LANES, Result, Span};

index!(Type);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Integer(u32),
    Float(Float),
    /// With its address space.
    Pointer(u32),
    Vector(u32, Type),
    Array(u64, Type),
    Struct {
        fields: Vec<Type>,
        is_packed: bool,
    },
    /// A struct that differs from any other of the same fields.
    Named(String),
}

#[derive(Clone, Debug)]
pub struct Types {
    kinds: IndexSet<TypeKind, FxBuildHasher>,
    /// The plain struct behind each named one that is not opaque.
    pub(crate) bodies: FxHashMap<Type, Type>,
    /// Where each was first written, or else the whole file.
    pub(crate) spans: FxHashMap<Type, Span>,
    /// By address space. The rest have the width of space 0.
    pub(crate) pointer_widths: FxHashMap<u32, u32>,
    pub(crate) layouts: Vec<Option<Layout>>,
}

const MAX_INTEGER_WIDTH: u32 = 128;
const MAX_ADDRESS_SPACE: u64 = (1 << 24) - 1;

impl Type {
    pub const VOID: Self = Self(0);
    pub const BIT: Self = Self::integer(1);

    /// The width is from 1 to 128.
    pub const fn integer(width: u32) -> Self {
        Self(width)
    }

    pub fn float(format: Float) -> Self {
        Self(MAX_INTEGER_WIDTH + 1 + format as u32)
    }

    /// `None` if the word is not like `i32`.
    pub(crate) fn integer_named(word: &str, place: Span) -> Option<Result<Self>> {
        let digits =
            word.strip_prefix('i').filter(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()))?;
        Some(match digits.parse() {
            Ok(width @ 1..=MAX_INTEGER_WIDTH) => Ok(Self(width)),
            _ => {
                Err(place
                    .error(format!("{} is not supported: integers have 1 to 128 bits", crate::quoted(word))))
            }
        })
    }
}

impl Default for Types {
    fn default() -> Self {
        let integers = (1..=MAX_INTEGER_WIDTH).map(TypeKind::Integer);
        let floats = Float::ALL.iter().copied().map(TypeKind::Float);
        Self {
            kinds: [TypeKind::Void].into_iter().chain(integers).chain(floats).collect(),
            bodies: FxHashMap::default(),
            spans: FxHashMap::default(),
            pointer_widths: FxHashMap::from_iter([(0, 64)]),
            layouts: Vec::new(),
        }
    }
}

impl std::ops::Index<Type> for Types {
    type Output = TypeKind;

    fn index(&self, ty: Type) -> &TypeKind {
        &self.kinds[ty.0 as usize]
    }
}

impl Types {
    pub fn intern(&mut self, kind: TypeKind) -> Type {
        Type(self.kinds.insert_full(kind).0 as u32)
    }

    /// A type as the input has it at `place`.
    pub(crate) fn checked(&mut self, kind: TypeKind, place: Span) -> Result<Type> {
        let fault = match &kind {
            TypeKind::Vector(lanes, _) if !(1..=MAX_LANES).contains(&u64::from(*lanes)) => {
                format!("a vector has from 1 lane to the limit of {MAX_LANES}")
            }
            TypeKind::Vector(_, lane) if !self.is_scalar(*lane) => {
                "a vector holds integers, floats or pointers".into()
            }
            TypeKind::Array(_, Type::VOID) => "an array cannot hold `void`".into(),
            TypeKind::Struct { fields, .. } if fields.contains(&Type::VOID) => {
                "a struct cannot hold `void`".into()
            }
            _ => {
                let (index, is_new) = self.kinds.insert_full(kind);
                self.spans.extend(is_new.then_some((Type(index as u32), place)));
                return Ok(Type(index as u32));
            }
        };
        Err(place.error(fault))
    }

    pub(crate) fn checked_space(space: u64, place: Span) -> Result<u32> {
        (space <= MAX_ADDRESS_SPACE)
            .then_some(space as u32)
            .ok_or_else(|| place.error("an address space has 24 bits"))
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Type> + use<> {
        (0..self.kinds.len() as u32).map(Type)
    }

    /// The kind, or that of a named struct's body.
    pub fn shape(&self, ty: Type) -> &TypeKind {
        match &self[ty] {
            named @ TypeKind::Named(_) => self.bodies.get(&ty).map_or(named, |&body| &self[body]),
            kind => kind,
        }
    }

    pub fn is_scalar(&self, ty: Type) -> bool {
        matches!(self[ty], TypeKind::Integer(_) | TypeKind::Float(_) | TypeKind::Pointer(_))
    }

    /// The length of a vector.
    pub fn lanes(&self, ty: Type) -> Option<u32> {
        if let TypeKind::Vector(lanes, _) = self[ty] { Some(lanes) } else { None }
    }

    /// The type of a vector's lanes, or else the type itself.
    pub fn lane(&self, ty: Type) -> Type {
        if let TypeKind::Vector(_, lane) = self[ty] { lane } else { ty }
    }

    /// `lane`, or a vector of it if `model` is one.
    pub fn shaped_like(&mut self, model: Type, lane: Type) -> Type {
        self.lanes(model).map_or(lane, |lanes| self.intern(TypeKind::Vector(lanes, lane)))
    }

    /// Whether it is an integer or a vector of them.
    pub fn is_integer(&self, ty: Type) -> bool {
        matches!(self[self.lane(ty)], TypeKind::Integer(_))
    }

    /// The format of a float or a vector of them.
    pub fn format(&self, ty: Type) -> Option<Float> {
        if let TypeKind::Float(format) = self[self.lane(ty)] { Some(format) } else { None }
    }

    /// The address space of a pointer or a vector of them.
    pub fn space(&self, ty: Type) -> Option<u32> {
        if let TypeKind::Pointer(space) = self[self.lane(ty)] { Some(space) } else { None }
    }

    pub fn pointer_width(&self, space: u32) -> u32 {
        *self.pointer_widths.get(&space).unwrap_or_else(|| &self.pointer_widths[&0])
    }

    /// The bits of a scalar or of a vector's lane, and 0 for any other type.
    pub fn width(&self, ty: Type) -> u32 {
        match self[self.lane(ty)] {
            TypeKind::Integer(width) => width,
            TypeKind::Float(format) => format.width(),
            TypeKind::Pointer(space) => self.pointer_width(space),
            _ => 0,
        }
    }

    /// How many lanes, elements or fields it has.
    pub fn member_count(&self, ty: Type) -> u64 {
        match self.shape(ty) {
            TypeKind::Vector(lanes, _) => (*lanes).into(),
            TypeKind::Array(length, _) => *length,
            TypeKind::Struct { fields, .. } => fields.len() as u64,
            _ => 0,
        }
    }

    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.shape(ty) {
            _ if index >= self.member_count(ty) => None,
            TypeKind::Vector(_, member) | TypeKind::Array(_, member) => Some(*member),
            TypeKind::Struct { fields, .. } => Some(fields[index as usize]),
            _ => None,
        }
    }

    /// In backquotes, for a message.
    pub fn describe(&self, ty: Type, language: Language) -> String {
        crate::quoted(match language {
            Language::Llvm => crate::llvm::type_name(self, ty),
            Language::Mlir => crate::mlir::type_name(self, ty),
        })
    }

    /// As the name of an overloaded intrinsic has it: `v4f32`, `p1`.
    pub fn mangled(&self, ty: Type) -> String {
        let lane = match self[self.lane(ty)] {
            TypeKind::Float(format) => format.short_name().to_owned(),
            TypeKind::Pointer(space) => format!("p{space}"),
            _ => format!("i{}", self.width(ty)),
        };
        self.lanes(ty).map_or(String::new(), |lanes| format!("v{lanes}")) + &lane
    }
}
