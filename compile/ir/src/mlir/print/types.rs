//! Types. A named struct gets an alias, since the dialect would spell out its fields at each use.

use rustc_hash::FxHashSet;

use super::Printer;
use crate::scanner::string_literal;
use crate::{Type, TypeKind, Types};

/// For a message.
pub(crate) fn type_name(types: &Types, ty: Type) -> String {
    spelt(types, ty, &|_, name| format!("!llvm.struct<{}>", string_literal(name)))
}

fn alias_of(ty: Type, _: &str) -> String {
    format!("!struct{}", ty.as_u32())
}

fn spelt(types: &Types, ty: Type, named: &dyn Fn(Type, &str) -> String) -> String {
    match &types[ty] {
        TypeKind::Void => "!llvm.void".into(),
        TypeKind::Integer(width) => format!("i{width}"),
        TypeKind::Float(format) => format.short_name().into(),
        TypeKind::Pointer(0) => "!llvm.ptr".into(),
        TypeKind::Pointer(space) => format!("!llvm.ptr<{space}>"),
        TypeKind::Vector(lanes, lane) => format!("vector<{lanes}x{}>", spelt(types, *lane, named)),
        TypeKind::Array(length, member) => {
            format!("!llvm.array<{length} x {}>", spelt(types, *member, named))
        }
        TypeKind::Struct { .. } => format!("!llvm.struct<{}>", fields(types, ty, named)),
        TypeKind::Named(name) => named(ty, name),
    }
}

fn fields(types: &Types, ty: Type, named: &dyn Fn(Type, &str) -> String) -> String {
    let TypeKind::Struct { fields, is_packed } = types.shape(ty) else { return "opaque".into() };
    let fields = Vec::from_iter(fields.iter().map(|&field| spelt(types, field, named)));
    format!("{}({})", if *is_packed { "packed " } else { "" }, fields.join(", "))
}

impl Printer<'_> {
    pub(super) fn ty(&self, ty: Type) -> String {
        spelt(&self.module.types, ty, &alias_of)
    }

    /// Defines the aliases that a type needs, the inner ones first.
    pub(super) fn alias(&mut self, ty: Type, done: &mut FxHashSet<Type>) {
        let types = &self.module.types;
        if !done.insert(ty) {
            return;
        }
        match types.shape(ty) {
            TypeKind::Array(_, member) => self.alias(*member, done),
            TypeKind::Struct { fields, .. } => fields.iter().for_each(|&field| self.alias(field, done)),
            _ => {}
        }
        if let TypeKind::Named(name) = &types[ty] {
            let fields = fields(types, ty, &alias_of);
            self.lines.push(format!("{} = !llvm.struct<{}, {fields}>", self.ty(ty), string_literal(name)));
        }
    }
}
