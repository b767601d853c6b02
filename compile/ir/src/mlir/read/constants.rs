//! Constants, from attributes.

use super::attributes::Attribute;
use crate::limits::MAX_NESTING;
use crate::scanner::integer_bits;
use crate::{Cast, Constant, ConstantKind, Flags, Module, Op, Result, Span, Type, TypeKind, Types};

pub(super) fn constant(
    module: &mut Module,
    attribute: &Attribute,
    ty: Type,
    place: Span,
) -> Result<Constant> {
    converted(module, attribute, ty, 0)
        .ok_or_else(|| place.error(format!("this is not a value of type {}", module.describe(ty))))
}

fn converted(module: &mut Module, attribute: &Attribute, ty: Type, depth: u32) -> Option<Constant> {
    let count = Some(module.types.member_count(ty)).filter(|_| depth < MAX_NESTING)?;
    let kind = match (attribute, &module.types[ty]) {
        (Attribute::Word(word), _) if matches!(word.as_ref(), "llvm.zero" | "ptr.null") => ConstantKind::Zero,
        (Attribute::Word(word), _) if word == "llvm.undef" => ConstantKind::Undefined,
        (Attribute::Word(word), _) if word == "llvm.poison" => ConstantKind::Poison,
        (Attribute::Word(word), &TypeKind::Integer(width)) => {
            let truth =
                attribute.integer().filter(|_| word.ends_with('e') && width == 1).map(|bit| bit as u128);
            return Some(module.number(ty, integer_bits(word, width).or(truth)?));
        }
        (Attribute::Word(word), &TypeKind::Float(format)) => {
            let bits = if word.starts_with("0x") {
                integer_bits(word, format.width())?
            } else {
                format.parse_decimal(word)?.into()
            };
            return Some(module.number(ty, bits));
        }
        // `#ptr.address`
        (Attribute::List(items), TypeKind::Pointer(_)) if items.len() == 1 => {
            let address = module.number(Type::integer(64), items[0].integer()? as u128);
            ConstantKind::Expression(Op::Cast(Cast::ToPointer), Flags::empty(), vec![address.into()])
        }
        (Attribute::Text(bytes), &TypeKind::Array(length, byte))
            if (length, byte) == (bytes.len() as u64, Type::integer(8)) =>
        {
            ConstantKind::Bytes(bytes[..].into())
        }
        (Attribute::List(items), _) if items.len() as u64 == count && !module.types.is_scalar(ty) => {
            let member = |(index, item)| converted(module, item, module.types.member(ty, index)?, depth + 1);
            ConstantKind::Members((0..).zip(items).map(member).collect::<Option<_>>()?)
        }
        (Attribute::Dense(elements, element), _) => {
            let ((count, lane), mut flat) = (innermost(&module.types, ty), Vec::new());
            flatten(module, elements, element.unwrap_or(lane), &mut flat)?;
            // Bits that are written as bytes fill up the last one.
            if lane == Type::BIT && matches!(**elements, Attribute::Text(_)) {
                flat.truncate(count.try_into().ok()?);
            }
            return shaped(module, &flat, ty, depth);
        }
        _ => return None,
    };
    Some(module.constant(ty, kind))
}

/// How many elements nested arrays and vectors hold, and their type.
fn innermost(types: &Types, ty: Type) -> (u64, Type) {
    let (TypeKind::Vector(_, member) | TypeKind::Array(_, member)) = types[ty] else { return (1, ty) };
    let (count, element) = innermost(types, member);
    (count.saturating_mul(types.member_count(ty)), element)
}

fn flatten(module: &mut Module, elements: &Attribute, ty: Type, flat: &mut Vec<Constant>) -> Option<()> {
    match elements {
        Attribute::List(items) => return items.iter().try_for_each(|item| flatten(module, item, ty, flat)),
        // Long ones are printed as the bytes of their memory.
        Attribute::Text(text) => {
            let width = Some(module.types.width(ty) as usize).filter(|&width| width > 0)?.next_multiple_of(8);
            for digits in text.strip_prefix(b"0x")?.chunks(width / 4) {
                let bits =
                    u128::from_str_radix(str::from_utf8(digits).ok().filter(|it| it.len() == width / 4)?, 16)
                        .ok()?;
                let (bits, count) = (bits.swap_bytes() >> (128 - width), if ty == Type::BIT { 8 } else { 1 });
                flat.extend((0..count).map(|shift| module.number(ty, bits >> shift)));
            }
        }
        _ => flat.push(converted(module, elements, ty, 0)?),
    }
    Some(())
}

/// One element stands for all.
fn shaped(module: &mut Module, flat: &[Constant], ty: Type, depth: u32) -> Option<Constant> {
    let (count, member) = match module.types[ty] {
        TypeKind::Vector(..) | TypeKind::Array(..) if depth < MAX_NESTING => {
            (module.types.member_count(ty), module.types.member(ty, 0))
        }
        _ => {
            return flat.first().copied().filter(|&only| flat.len() == 1 && module.constant_type(only) == ty);
        }
    };
    let kind = match flat {
        _ if count == 0 => ConstantKind::Zero,
        [_] => match shaped(module, flat, member?, depth + 1)? {
            all if *module.constant_kind(all) == ConstantKind::Zero => ConstantKind::Zero,
            all => ConstantKind::Splat(all),
        },
        _ if flat.is_empty() || !(flat.len() as u64).is_multiple_of(count) => return None,
        _ => {
            let parts =
                flat.chunks(flat.len() / count as usize).map(|part| shaped(module, part, member?, depth + 1));
            ConstantKind::Members(parts.collect::<Option<_>>()?)
        }
    };
    Some(module.constant(ty, kind))
}
