//! Which types each instruction takes, and which it gives.

use crate::{
    Access, Cast, Flags, Instruction, IntegerOp, Masked, Module, Op, Ordering, Result, Type, TypeKind, Types,
    Update,
};

/// `operands` are the types of its operands. Its own type counts only where they do not settle it.
pub(crate) fn result_type(module: &mut Module, instruction: &Instruction, operands: &[Type]) -> Result<Type> {
    let Instruction { op, flags, span, .. } = instruction;
    if let Some(stray) = (*flags - allowed_flags(op)).words().next() {
        return Err(span.error(format!("`{}` cannot be `{stray}`", op.name())));
    }
    if let Some(ordering) = forbidden_ordering(op) {
        return Err(span.error(format!("this `{}` cannot be `{}`", op.name(), ordering.name())));
    }
    let outcome = match *op {
        _ if operands.contains(&Type::VOID) => Err("operands that are not `void`"),
        Op::Masked(kind, _) if operands.len() == 3 => masked(&mut module.types, kind, operands),
        Op::Masked(..) => Err("three operands"),
        Op::Offset(element) => offset(module, instruction, element, operands),
        _ => plain(&mut module.types, instruction, operands),
    };
    outcome.map_err(|needs| {
        const SHOWN: usize = 4;
        let name = if let Op::Masked(kind, _) = op {
            format!("a masked {}", kind.name())
        } else {
            format!("`{}`", op.name())
        };
        let mut found = Vec::from_iter(operands.iter().take(SHOWN).map(|&ty| module.describe(ty))).join(", ");
        if matches!(op, Op::Cast(_)) {
            found += &format!(" to {}", module.describe(instruction.ty));
        }
        span.error(format!("{name} needs {needs}{}{found}", if found.is_empty() { "" } else { ", but has " }))
    })
}

/// A type, or what the instruction needs.
type Typed = std::result::Result<Type, &'static str>;

fn provided(holds: bool, ty: Type, needs: &'static str) -> Typed {
    if holds { Ok(ty) } else { Err(needs) }
}

fn allowed_flags(op: &Op) -> Flags {
    use IntegerOp::*;
    match op {
        Op::Integer(Add | Sub | Mul | Shl) | Op::Cast(Cast::Truncate) => Flags::NUW | Flags::NSW,
        Op::Integer(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
        Op::Integer(Or) => Flags::DISJOINT,
        Op::Cast(Cast::ZeroExtend) => Flags::NNEG,
        Op::Cast(Cast::FromUnsigned) => Flags::NNEG | Flags::FAST,
        Op::Compare(_) => Flags::SAMESIGN,
        Op::Offset(_) => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        Op::Load(_) | Op::Store(_) | Op::Update(..) => Flags::VOLATILE,
        Op::CompareExchange(..) => Flags::VOLATILE | Flags::WEAK,
        Op::Cast(Cast::NarrowFloat | Cast::WidenFloat | Cast::FromSigned) => Flags::FAST,
        Op::Float(_)
        | Op::Negate
        | Op::CompareFloats(_)
        | Op::Select
        | Op::Phi
        | Op::Call(_)
        | Op::Masked(..) => Flags::FAST,
        _ => Flags::empty(),
    }
}

fn plain(types: &mut Types, instruction: &Instruction, operands: &[Type]) -> Typed {
    let Instruction { op, ty: written, blocks, .. } = instruction;
    let is_pointer = |ty: Type| matches!(types[ty], TypeKind::Pointer(_));
    let is_index = |ty: Type| matches!(types[ty], TypeKind::Integer(_));
    let is_float = |ty: Type| types.format(ty).is_some();
    let inner = |ty: Type, path: &[u32]| {
        let member = |ty, &index: &u32| types.member(ty, index.into()).filter(|_| types.lanes(ty).is_none());
        path.iter().try_fold(ty, member).filter(|_| !path.is_empty())
    };
    match (op, operands) {
        (Op::Integer(_), &[a, b]) => provided(a == b && types.is_integer(a), a, "two integers of one type"),
        (Op::Float(_), &[a, b]) => provided(a == b && is_float(a), a, "two floats of one type"),
        (Op::Negate, &[a]) => provided(is_float(a), a, "a float"),
        (Op::Cast(kind), &[from]) => cast(types, *kind, from, *written),
        (Op::Compare(_), &[a, b]) => {
            let fits = a == b && (types.is_integer(a) || types.space(a).is_some());
            provided(fits, types.shaped_like(a, Type::BIT), "two integers or pointers of one type")
        }
        (Op::CompareFloats(_), &[a, b]) => {
            provided(a == b && is_float(a), types.shaped_like(a, Type::BIT), "two floats of one type")
        }
        (Op::Select, &[condition, a, b]) => {
            let fits = a == b && [Type::BIT, types.shaped_like(a, Type::BIT)].contains(&condition);
            provided(fits, a, "a condition of `i1` and two values of one type")
        }
        (Op::Freeze, &[a]) => Ok(a),
        (Op::Phi, _) => provided(*written != Type::VOID, *written, "a type"),
        (Op::ExtractElement, &[vector, index]) => provided(
            types.lanes(vector).is_some() && is_index(index),
            types.lane(vector),
            "a vector and an index",
        ),
        (Op::InsertElement, &[vector, lane, index]) => {
            let fits = types.lanes(vector).is_some() && types.lane(vector) == lane && is_index(index);
            provided(fits, vector, "a vector, one of its lanes and an index")
        }
        (Op::Shuffle(mask), &[a, b]) => {
            let reaches = |lanes| mask.iter().flatten().all(|&lane| lane < 2 * lanes);
            let fits = a == b
                && types.lanes(a).is_some_and(reaches)
                && (1..=crate::MAX_LANES).contains(&(mask.len() as u64));
            provided(fits, a, "two vectors of one type, and a mask within them")?;
            Ok(types.intern(TypeKind::Vector(mask.len() as u32, types.lane(a))))
        }
        (Op::ExtractValue(path), &[whole]) => inner(whole, path).ok_or("indices within a struct or an array"),
        (Op::InsertValue(path), &[whole, part]) => provided(
            inner(whole, path) == Some(part),
            whole,
            "indices within a struct or an array, and a value of the type there",
        ),
        (Op::Allocate { .. }, &[count]) => provided(
            is_index(count) && is_pointer(*written),
            *written,
            "an integer count, and gives a pointer",
        ),
        (Op::Load(access), &[pointer]) => {
            atomic(types, access, *written)?;
            provided(is_pointer(pointer) && *written != Type::VOID, *written, "a type and a pointer")
        }
        (Op::Store(access), &[value, pointer]) => {
            atomic(types, access, value)?;
            provided(is_pointer(pointer), Type::VOID, "a value and a pointer")
        }
        (Op::Update(update, access), &[pointer, value]) if access.ordering.is_some() => {
            atomic(types, access, value)?;
            let fits = match update {
                Update::Exchange => types.is_scalar(value),
                _ if update.is_float() => is_float(value),
                _ => is_index(value),
            };
            provided(is_pointer(pointer) && fits, value, "a pointer, and a value that suits its operation")
        }
        (Op::CompareExchange(access, _), &[pointer, old, new]) if access.ordering.is_some() => {
            atomic(types, access, old)?;
            let fits = is_pointer(pointer) && old == new && (is_index(old) || is_pointer(old));
            provided(fits, old, "a pointer, and two integers or pointers of one type")?;
            Ok(types.intern(TypeKind::Struct { fields: vec![old, Type::BIT], is_packed: false }))
        }
        (Op::Fence(access), []) => {
            let orders = !matches!(access.ordering, None | Some(Ordering::Unordered | Ordering::Monotonic));
            provided(orders, Type::VOID, "an ordering that acquires or releases")
        }
        (Op::Call(call), _) => {
            let has_callee =
                call.assembly.is_some() || operands.last().is_some_and(|&callee| is_pointer(callee));
            provided(has_callee, *written, "a pointer to call")
        }
        (Op::Return, [] | [_]) | (Op::Unreachable, []) => Ok(Type::VOID),
        (Op::Branch, _) => {
            let fits = matches!((operands, blocks.len()), ([], 1) | ([Type::BIT], 2));
            provided(fits, Type::VOID, "one label, or an `i1` and two")
        }
        (Op::Switch, &[value, ..]) => {
            let fits = is_index(value)
                && operands.iter().all(|&case| case == value)
                && operands.len() == blocks.len();
            provided(fits, Type::VOID, "an integer, and cases of its type")
        }
        _ => Err("other operands"),
    }
}

fn forbidden_ordering(op: &Op) -> Option<Ordering> {
    use Ordering::*;
    let among =
        |ordering: Option<Ordering>, forbidden: &[Ordering]| ordering.filter(|it| forbidden.contains(it));
    match op {
        Op::Load(access) => among(access.ordering, &[Release, AcquireRelease]),
        Op::Store(access) => among(access.ordering, &[Acquire, AcquireRelease]),
        Op::Update(_, access) => among(access.ordering, &[Unordered]),
        Op::CompareExchange(access, failure) => among(access.ordering, &[Unordered])
            .or(among(Some(*failure), &[Unordered, Release, AcquireRelease])),
        _ => None,
    }
}

fn atomic(types: &Types, access: &Access, ty: Type) -> Typed {
    let bits = types.width(ty) * types.lanes(ty).unwrap_or(1);
    provided(
        access.ordering.is_none() || bits >= 8 && bits.is_power_of_two(),
        ty,
        "a power of two of bytes to be atomic",
    )
}

fn cast(types: &Types, kind: Cast, from: Type, to: Type) -> Typed {
    let both = [from, to];
    let (integers, floats) = (both.map(|ty| types.is_integer(ty)), both.map(|ty| types.format(ty).is_some()));
    let (spaces, [before, after]) = (both.map(|ty| types.space(ty)), both.map(|ty| types.width(ty)));
    let (fits, needs) = match kind {
        Cast::Truncate => (integers == [true; 2] && after < before, "an integer and a narrower one"),
        Cast::ZeroExtend | Cast::SignExtend => {
            (integers == [true; 2] && after > before, "an integer and a wider one")
        }
        Cast::NarrowFloat => (floats == [true; 2] && after < before, "a float and a narrower one"),
        Cast::WidenFloat => (floats == [true; 2] && after > before, "a float and a wider one"),
        Cast::ToUnsigned | Cast::ToSigned => (floats[0] && integers[1], "a float and an integer"),
        Cast::FromUnsigned | Cast::FromSigned => (integers[0] && floats[1], "an integer and a float"),
        Cast::FromPointer => (spaces[0].is_some() && integers[1], "a pointer and an integer"),
        Cast::ToPointer => (integers[0] && spaces[1].is_some(), "an integer and a pointer"),
        Cast::Space => {
            (spaces[0].zip(spaces[1]).is_some_and(|(a, b)| a != b), "pointers into two address spaces")
        }
        Cast::Bits => {
            let [before, after] = both.map(|ty| types.width(ty) * types.lanes(ty).unwrap_or(1));
            return provided(
                before == after && before > 0 && spaces[0] == spaces[1],
                to,
                "two types of one size and address space",
            );
        }
    };
    provided(fits, to, needs)?;
    provided(types.lanes(from) == types.lanes(to), to, "the same number of lanes on both sides")
}

fn masked(types: &mut Types, kind: Masked, operands: &[Type]) -> Typed {
    let [pointer, mask, value] = kind.parts(operands);
    let lanes = types.lanes(value).ok_or("a vector of values")?;
    provided(mask == types.shaped_like(value, Type::BIT), mask, "a mask of `i1` in the shape of its value")?;
    let fits = types.space(pointer).is_some() && types.lanes(pointer) == kind.is_scattered().then_some(lanes);
    let needs = if kind.is_scattered() { "a pointer for each lane" } else { "one pointer" };
    provided(fits, if kind.is_load() { value } else { Type::VOID }, needs)
}

fn offset(module: &mut Module, instruction: &Instruction, element: Type, operands: &[Type]) -> Typed {
    let types = &module.types;
    let (&base, indices) = operands.split_first().ok_or("a pointer")?;
    provided(
        types.space(base).is_some() && indices.iter().all(|&it| types.is_integer(it)),
        base,
        "a pointer and integers",
    )?;
    let mut inner = element;
    for (&index, &ty) in instruction.operands.iter().zip(operands).skip(2) {
        inner = match *types.shape(inner) {
            TypeKind::Array(_, member) | TypeKind::Vector(_, member) => Some(member),
            _ if types.lane(ty) != Type::integer(32) => None,
            _ => module.uniform_bits(index).and_then(|field| types.member(inner, field.try_into().ok()?)),
        }
        .ok_or("indices within its type, with a constant `i32` for each field")?;
    }
    let widest = operands.iter().copied().find(|&ty| types.lanes(ty).is_some()).unwrap_or(base);
    let agree =
        operands.iter().all(|&ty| types.lanes(ty).is_none() || types.lanes(ty) == types.lanes(widest));
    let pointer = types.lane(base);
    provided(agree, module.types.shaped_like(widest, pointer), "vectors of one length")
}
