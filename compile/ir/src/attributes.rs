//! The attributes of functions, calls, parameters and results, by their names in LLVM IR.

use std::borrow::Cow;

use crate::Type;
use crate::names::index;

index!(
    /// The attributes of a function or a call. The default is the empty set.
    #[derive(Default)]
    AttributeSet
);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub name: Cow<'static, str>,
    pub setting: Setting,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Flag,
    /// `align 4`, `dereferenceable(4)`
    Number(u64),
    /// `byval(i32)`
    Type(Type),
    /// `range(i32 0, 8)`, which leaves its end out and may wrap.
    Range(Type, u128, u128),
    /// Anything else in parentheses, as in `memory(none)`.
    Words(String),
    /// `"name"="text"`
    Text(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes(pub Vec<Attribute>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.0.iter().find(|it| it.name == name).map(|it| &it.setting)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        if let Setting::Number(number) = self.get(name)? { Some(*number) } else { None }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        if let Setting::Text(text) | Setting::Words(text) = self.get(name)? { Some(text) } else { None }
    }

    /// The type that a pointer passes a copy of.
    pub fn by_value(&self) -> Option<Type> {
        if let Setting::Type(ty) = self.get("byval")? { Some(*ty) } else { None }
    }

    /// Roughly the bytes of their text.
    pub(crate) fn size(&self) -> u64 {
        let size = |Attribute { name, setting }: &Attribute| match setting {
            Setting::Text(text) | Setting::Words(text) => name.len() + text.len(),
            _ => name.len(),
        };
        self.0.iter().map(|attribute| 1 + size(attribute) as u64).sum()
    }

    pub fn push(&mut self, name: impl Into<Cow<'static, str>>, setting: Setting) {
        self.0.push(Attribute { name: name.into(), setting });
    }
}
