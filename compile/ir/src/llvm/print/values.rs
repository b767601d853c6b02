//! Types, names and constants.

use ptx_opt_known_bits::word::signed;

use super::Printer;
use crate::scanner::string_literal;
use crate::{Constant, ConstantKind, Flags, Float, Op, Type, TypeKind, Types, Value};

/// With its sigil, and in quotes if it needs them. A number is the name of something that has none.
pub(super) fn name(sigil: char, name: &str) -> String {
    let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._$-".contains(&byte));
    match name.bytes().next() {
        Some(b'0'..=b'9') if name.bytes().all(|byte| byte.is_ascii_digit()) => {
            format!("{sigil}{name}")
        }
        Some(first) if is_bare && !first.is_ascii_digit() => format!("{sigil}{name}"),
        _ => format!("{sigil}{}", string_literal(name)),
    }
}

/// After a space, unless it is 0.
pub(super) fn address_space(space: u32) -> String {
    if space == 0 { String::new() } else { format!(" addrspace({space})") }
}

pub(super) fn flags(flags: Flags) -> String {
    flags.words().map(|word| format!(" {word}")).collect()
}

pub(crate) fn type_name(types: &Types, ty: Type) -> String {
    match &types[ty] {
        TypeKind::Void => "void".into(),
        TypeKind::Integer(width) => format!("i{width}"),
        TypeKind::Float(format) => format.name().into(),
        TypeKind::Pointer(space) => format!("ptr{}", address_space(*space)),
        TypeKind::Vector(lanes, lane) => format!("<{lanes} x {}>", type_name(types, *lane)),
        TypeKind::Array(length, member) => format!("[{length} x {}]", type_name(types, *member)),
        TypeKind::Struct { fields, .. } => {
            bracketed(&types[ty], fields.iter().map(|&field| type_name(types, field)))
        }
        TypeKind::Named(own) => name('%', own),
    }
}

fn bracketed(kind: &TypeKind, members: impl Iterator<Item = String>) -> String {
    let members = Vec::from_iter(members).join(", ");
    match kind {
        TypeKind::Vector(..) => format!("<{members}>"),
        TypeKind::Struct { is_packed: true, .. } => format!("<{{ {members} }}>"),
        TypeKind::Struct { .. } => format!("{{ {members} }}"),
        _ => format!("[{members}]"),
    }
}

impl Printer<'_> {
    pub(super) fn ty(&self, ty: Type) -> String {
        type_name(&self.module.types, ty)
    }

    pub(super) fn value(&self, value: Value) -> String {
        match value {
            Value::Parameter(number) => format!("%p{number}"),
            Value::Result(inst) => format!("%v{}", inst.as_u32()),
            Value::Constant(constant) => self.constant(constant),
        }
    }

    pub(super) fn typed_constant(&self, constant: Constant) -> String {
        format!("{} {}", self.ty(self.module.constant_type(constant)), self.constant(constant))
    }

    fn constant(&self, constant: Constant) -> String {
        let (module, ty) = (self.module, self.module.constant_type(constant));
        let kind = module.types.shape(ty);
        match module.constant_kind(constant) {
            ConstantKind::Bits(bits) => scalar(kind, *bits),
            ConstantKind::Zero => scalar(kind, 0),
            ConstantKind::Undefined => "undef".into(),
            ConstantKind::Poison => "poison".into(),
            ConstantKind::Members(members) => {
                bracketed(kind, members.iter().map(|&it| self.typed_constant(it)))
            }
            ConstantKind::Splat(member) => match *kind {
                TypeKind::Array(length, _) => {
                    bracketed(kind, (0..length).map(|_| self.typed_constant(*member)))
                }
                _ => format!("splat ({})", self.typed_constant(*member)),
            },
            ConstantKind::Bytes(bytes) => format!("c{}", string_literal(bytes)),
            ConstantKind::Address(symbol) => name('@', module.name(*symbol)),
            ConstantKind::Expression(op, own, operands) => {
                let typed = |operand: &Value| operand.as_constant().map(|it| self.typed_constant(it));
                let operands = Vec::from_iter(operands.iter().filter_map(typed)).join(", ");
                match op {
                    Op::Offset(element) => {
                        format!("getelementptr{} ({}, {operands})", flags(*own), self.ty(*element))
                    }
                    Op::Cast(cast) => format!("{} ({operands} to {})", cast.name(), self.ty(ty)),
                    _ => format!("{}{} ({operands})", op.name(), flags(*own)),
                }
            }
        }
    }
}

fn scalar(kind: &TypeKind, bits: u128) -> String {
    match *kind {
        TypeKind::Integer(1) => (bits == 1).to_string(),
        TypeKind::Integer(width) => signed(width, bits).to_string(),
        TypeKind::Float(Float::Half) => format!("0xH{bits:04X}"),
        TypeKind::Float(Float::Brain) => format!("0xR{bits:04X}"),
        TypeKind::Float(format) => format!("0x{:016X}", format.widened(bits as u64).to_bits()),
        TypeKind::Pointer(_) => "null".into(),
        _ => "zeroinitializer".into(),
    }
}
