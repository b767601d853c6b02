//! The attributes of functions, calls and parameters, as LLVM IR has them.
//!
//! As in `mlir-translate`, those of other dialects mean nothing. Those of `llvm.func` that are not named here are hints.

use rustc_hash::FxHashSet;

use super::attributes::Attribute;
use crate::limits::checked_alignment;
use crate::llvm::words::{self, Form};
use crate::mlir::{CONVENTIONS, FUNCTION_ATTRIBUTES};
use crate::scanner::integer_bits;
use crate::{Attributes, Module, Result, Setting, Span, TypeKind, quoted};

/// These change what a function means, and the module has no place for them.
const REFUSED: [&str; 4] = ["denormal_fpenv", "garbageCollector", "llvm.inalloca", "llvm.preallocated"];

/// For one that has not been read. That of a target may mean anything.
pub(super) fn pass_over(key: &str, place: Span) -> Result<()> {
    if REFUSED.contains(&key) || key.starts_with("nvvm.") || key.starts_with("rocdl.") {
        return Err(place.unsupported(format!("the attribute {}", quoted(key))));
    }
    Ok(())
}

pub(super) fn convention(attributes: &Attribute, place: Span) -> Result<Option<String>> {
    let Some(word) = attributes.get("CConv").and_then(Attribute::word).filter(|&it| it != "ccc") else {
        return Ok(None);
    };
    match CONVENTIONS.iter().find(|it| it.0 == word) {
        Some(&(_, name)) => Ok(Some(name.to_owned())),
        None => Err(place.unsupported(format!("the calling convention {}", quoted(word)))),
    }
}

/// `<i32, 0, 8>`
pub(super) fn range(module: &Module, attribute: &Attribute) -> Option<Setting> {
    let [Attribute::Type(ty), start, end] = attribute.items() else { return None };
    let TypeKind::Integer(width) = module.types[*ty] else { return None };
    let (start, end) = (integer_bits(start.word()?, width)?, integer_bits(end.word()?, width)?);
    (start != end).then_some(Setting::Range(*ty, start, end))
}

pub(super) fn parameter_attributes(module: &Module, all: &Attribute, place: Span) -> Result<Attributes> {
    let mut attributes = Attributes::default();
    for (key, value) in all.entries() {
        if key == "nvvm.grid_constant" {
            attributes.push("nvvm.grid_constant", Setting::Text(String::new()));
            continue;
        }
        let Some((name, form)) = key.strip_prefix("llvm.").and_then(words::attribute) else {
            pass_over(key, place)?;
            continue;
        };
        let setting = match (form, value.integer()) {
            (Form::Number, Some(bytes)) if name.starts_with("align") => {
                Some(Setting::Number(checked_alignment(bytes, place)?))
            }
            (Form::Number, number) => number.and_then(|number| number.try_into().ok()).map(Setting::Number),
            (Form::Type, _) => value.ty().map(Setting::Type),
            (Form::Range, _) => range(module, value),
            (_, None) => Some(Setting::Flag),
            (_, Some(_)) => continue,
        };
        attributes
            .push(name, setting.ok_or_else(|| place.error(format!("the attribute `{key}` is malformed")))?);
    }
    Ok(attributes)
}

pub(super) fn function_attributes(all: &Attribute, place: Span) -> Result<Attributes> {
    let mut attributes = Attributes::default();
    let joined = |list: &Attribute| Vec::from_iter(list.items().iter().filter_map(Attribute::word)).join(",");
    for (key, value) in all.entries() {
        match (key, FUNCTION_ATTRIBUTES.iter().find(|it| it.0 == key)) {
            (_, Some(&(_, name))) => attributes.push(name, value.text().map_or(Setting::Flag, Setting::Text)),
            ("nvvm.maxntid" | "nvvm.reqntid" | "nvvm.cluster_dim", _) => {
                attributes.push(key.to_owned(), Setting::Text(joined(value)))
            }
            ("nvvm.minctasm" | "nvvm.maxnreg" | "nvvm.cluster_max_blocks", _) => {
                let number = value.word().unwrap_or_default().to_owned();
                attributes.push(key.replace("cluster_max_blocks", "maxclusterrank"), Setting::Text(number));
            }
            ("target_features", _) => {
                attributes.push("target-features", Setting::Text(value.items().iter().map(joined).collect()))
            }
            ("nvvm.blocksareclusters", _) => attributes.push(key.to_owned(), Setting::Text(String::new())),
            // This becomes a calling convention.
            ("nvvm.kernel", _) => {}
            _ => pass_over(key, place)?,
        }
    }
    let mut seen = FxHashSet::from_iter(attributes.0.iter().map(|it| it.name.to_string()));
    for (key, value) in all.get("passthrough").into_iter().flat_map(Attribute::entries) {
        match (value.text(), words::attribute(key)) {
            _ if !seen.insert(key.to_owned()) => {}
            (None, Some((name, Form::Plain))) => attributes.push(name, Setting::Flag),
            (_, Some(_)) => pass_over(key, place)?,
            (text, None) => attributes.push(key.to_owned(), Setting::Text(text.unwrap_or_default())),
        }
    }
    Ok(attributes)
}
