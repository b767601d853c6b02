//! Finds the model of a mnemonic. One modifier that is not understood means that there is none.

use super::model::{Carry, Comparison, Immediates, Model, Operation, Part, Product, Slot};
use super::modifiers::Modifiers;
use crate::nodes::{Access, Extension, Load, NvOp, Op, Overflow, Path, PermuteMode, Rounding};
use ptx_opt_syntax::{Kind, Type};

const U32: Type = Type::new(Kind::Unsigned, 32);
const S32: Type = Type::new(Kind::Signed, 32);
const B32: Type = Type::new(Kind::Bits, 32);

impl Model {
    pub fn of(mnemonic: &str) -> Option<Self> {
        let (opcode, mut modifiers) = Modifiers::split(mnemonic);
        let model = match opcode {
            "mov" => {
                let ty = modifiers.take_type()?;
                let lanes = modifiers.take_lanes();
                Self::new(
                    Operation::Move,
                    [Slot::destination(ty).vector(lanes), Slot::source(ty).vector(lanes)],
                )
            }
            "selp" => Self::uniform(Operation::Node(Op::Select), modifiers.take_type()?, 2)
                .then([Slot::source(Type::PREDICATE)]),
            "slct" => Self::uniform(Operation::SelectBySign, modifiers.take_type()?, 2)
                .then([Slot::source(modifiers.take_type().filter(|&ty| ty == S32)?)]),
            "ld" | "ldu" | "st" => memory(opcode, &mut modifiers)?,
            "cvt" => conversion(&mut modifiers)?,
            "cvta" => {
                let to_generic = !modifiers.take("to");
                let space = modifiers.take_space()?;
                let op = Op::Target(NvOp::ConvertAddress { space, to_generic });
                let ty = modifiers.take_type()?;
                Self::new(
                    Operation::Node(op),
                    [Slot::destination(ty), Slot::source(ty).with_immediates(Immediates::None)],
                )
            }
            "set" | "setp" => comparison(opcode, &mut modifiers)?,
            _ => match modifiers.take_one_of(&[("u16x2", false), ("s16x2", true)]) {
                Some(signed) => halves(opcode, signed, &mut modifiers)?,
                None => {
                    let ty = modifiers
                        .take_type()
                        .filter(|ty| !ty.is_float() && ty.width != 8 && ty.width <= 64)?;
                    bitwise(opcode, ty, &mut modifiers).or_else(|| arithmetic(opcode, ty, &mut modifiers))?
                }
            },
        };
        modifiers.is_empty().then_some(model)
    }
}

fn by_sign(signed: bool, if_signed: Op, if_unsigned: Op) -> Op {
    if signed { if_signed } else { if_unsigned }
}

fn extremum(opcode: &str, signed: bool) -> Option<Op> {
    match opcode {
        "min" => Some(by_sign(signed, Op::SMin, Op::UMin)),
        "max" => Some(by_sign(signed, Op::SMax, Op::UMax)),
        _ => None,
    }
}

fn halves(opcode: &str, signed: bool, modifiers: &mut Modifiers) -> Option<Model> {
    let op = if opcode == "add" { Op::Add } else { extremum(opcode, signed)? };
    let source = Slot::source(B32).with_immediates(Immediates::None);
    let operation =
        Operation::Lanewise { op, lanes: 2, relu: signed && op != Op::Add && modifiers.take("relu") };
    Some(Model::new(operation, [Slot::destination(B32), source, source]))
}

fn arithmetic(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Option<Model> {
    if !ty.is_integer() {
        return None;
    }
    let signed = ty.is_signed();
    let node = |op, sources| Model::uniform(Operation::Node(op), ty, sources);
    Some(match opcode {
        "add" | "sub" | "addc" | "subc" => {
            let carry = Carry { reads: opcode.ends_with('c'), writes: modifiers.take("cc") };
            let saturate = ty == S32 && carry == Carry::default() && modifiers.take("sat");
            Model::uniform(Operation::Sum { subtract: opcode.starts_with("sub"), saturate, carry }, ty, 2)
        }
        "mul" | "mad" | "madc" | "mul24" | "mad24" => product(opcode, ty, modifiers)?,
        "div" => node(by_sign(signed, Op::SDiv, Op::UDiv), 2),
        "rem" => node(by_sign(signed, Op::SRem, Op::URem), 2),
        "abs" if signed => node(Op::Abs, 1),
        "neg" if signed => node(Op::Neg, 1),
        "sad" => Model::uniform(Operation::Distance { signed }, ty, 3),
        "dp4a" | "dp2a" if ty.width == 32 => {
            let second = modifiers.take_type().filter(|ty| ty.is_integer() && ty.width == 32)?;
            let (lanes, first) =
                if opcode == "dp4a" { (4, 0) } else { (2, modifiers.take_one_of(&[("lo", 0), ("hi", 2)])?) };
            node(Op::Target(NvOp::DotProduct { lanes, first, signed: [signed, second.is_signed()] }), 3)
        }
        _ => {
            let op = extremum(opcode, signed)?;
            Model::uniform(
                Operation::Lanewise { op, lanes: 1, relu: signed && modifiers.take("relu") },
                ty,
                2,
            )
        }
    })
}

fn product(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Option<Model> {
    let part = modifiers.take_one_of(&[("lo", Part::Low), ("hi", Part::High), ("wide", Part::Wide)])?;
    let adds = opcode.starts_with("mad");
    let is_24 = opcode.ends_with("24");
    let result = if part == Part::Wide { Type::new(ty.kind, 2 * ty.width) } else { ty };
    if result.width > 64 || (is_24 && (ty.width, result.width) != (32, 32)) {
        return None;
    }
    let carry = Carry { reads: opcode == "madc", writes: adds && modifiers.take("cc") };
    let saturate =
        adds && ty == S32 && part == Part::High && carry == Carry::default() && modifiers.take("sat");
    let product = Product {
        part,
        signed: ty.is_signed(),
        factor_width: if is_24 { 24 } else { ty.width },
        saturate,
        carry,
    };
    let slots = [Slot::destination(result), Slot::source(ty), Slot::source(ty)];
    Some(Model::new(Operation::Product(product), slots).then(adds.then_some(Slot::source(result))))
}

fn bitwise(opcode: &str, ty: Type, modifiers: &mut Modifiers) -> Option<Model> {
    let signed = ty.is_signed();
    let amount = Slot::source(U32);
    let field = [amount.with_immediates(Immediates::UpTo255); 2];
    let node = |op, sources| Model::uniform(Operation::Node(op), ty, sources);
    let own = |op, sources| node(Op::Target(op), sources);
    let count = |op| Model::new(Operation::Count(op), [Slot::destination(U32), Slot::source(ty)]);
    let mut overflow = || modifiers.take_one_of(&[("clamp", Overflow::Clamp), ("wrap", Overflow::Wrap)]);
    Some(match (opcode, ty.width) {
        ("and", _) => node(Op::And, 2),
        ("or", _) => node(Op::Or, 2),
        ("xor", _) => node(Op::Xor, 2),
        ("not", _) => node(Op::Not, 1),
        ("cnot", 16..) => Model::uniform(Operation::IsZero, ty, 1),
        ("shl", 16..) => node(Op::Shl, 1).then([amount]),
        ("shr", 16..) => node(by_sign(signed, Op::AShr, Op::LShr), 1).then([amount]),
        ("popc", 32..) => count(Op::CountOnes),
        ("clz", 32..) => count(Op::CountLeadingZeros),
        ("brev", 32..) => node(Op::ReverseBits, 1),
        ("bfe", 32..) => own(NvOp::FieldExtract { signed }, 1).then(field),
        ("bfi", 32..) => own(NvOp::FieldInsert, 2).then(field),
        ("bmsk", 32) => own(NvOp::FieldMask(overflow()?), 2),
        ("szext", 32) => own(NvOp::FieldExtend { signed, overflow: overflow()? }, 1).then([amount]),
        ("shf", 32) => {
            let overflow = overflow()?;
            let left = modifiers.take_one_of(&[("l", true), ("r", false)])?;
            own(NvOp::FunnelShift { left, overflow }, 2).then([amount])
        }
        ("bfind", 32..) => {
            count(Op::Target(NvOp::FindTopBit { signed, as_shift: modifiers.take("shiftamt") }))
        }
        ("fns", 32) => own(NvOp::FindNthBit, 3),
        ("prmt", 32) => own(NvOp::Permute(permute_mode(modifiers)), 3),
        ("lop3", 32) => {
            let table = Slot::source(Type::new(Kind::Bits, 8));
            match modifiers.take_one_of(&[("and", Op::And), ("or", Op::Or)]) {
                None => own(NvOp::Lookup, 3).then([table]),
                Some(combine) => Model::new(Operation::LookupAndTest(combine), [Slot::source(ty); 3])
                    .after(Slot::destination(ty).with_predicate())
                    .then([table, Slot::source(Type::PREDICATE)]),
            }
        }
        _ => return None,
    })
}

fn permute_mode(modifiers: &mut Modifiers) -> PermuteMode {
    use PermuteMode::*;
    let modes = [
        ("f4e", Forward),
        ("b4e", Backward),
        ("rc8", ReplicateByte),
        ("ecl", ClampLeft),
        ("ecr", ClampRight),
        ("rc16", ReplicateHalf),
    ];
    modifiers.take_one_of(&modes).unwrap_or(Nibbles)
}

fn comparison(opcode: &str, modifiers: &mut Modifiers) -> Option<Model> {
    let (destination, when_true) = match opcode {
        "setp" => (Slot::destination(Type::PREDICATE).with_predicate(), None),
        _ => {
            let ty = modifiers.take_type().filter(|ty| ty.width == 32 && ty.kind != Kind::SmallFloat)?;
            (Slot::destination(ty), Some(if ty.is_float() { 1f32.to_bits() } else { u32::MAX }))
        }
    };
    let ty = modifiers.take_type().filter(|ty| !ty.is_float() && (16..=64).contains(&ty.width))?;
    let less = by_sign(ty.is_signed(), Op::Slt, Op::Ult);
    let (op, swapped, negated) = modifiers.take_one_of(&[
        ("eq", (Op::Eq, false, false)),
        ("ne", (Op::Eq, false, true)),
        ("lt", (less, false, false)),
        ("le", (less, true, true)),
        ("gt", (less, true, false)),
        ("ge", (less, false, true)),
        ("lo", (Op::Ult, false, false)),
        ("ls", (Op::Ult, true, true)),
        ("hi", (Op::Ult, true, false)),
        ("hs", (Op::Ult, false, true)),
    ])?;
    let combine = modifiers.take_one_of(&[("and", Op::And), ("or", Op::Or), ("xor", Op::Xor)]);
    let operation =
        Operation::Compare { comparison: Comparison { op, swapped, negated }, combine, when_true };
    let slots = [destination, Slot::source(ty), Slot::source(ty)];
    Some(Model::new(operation, slots).then(combine.map(|_| Slot::source(Type::PREDICATE))))
}

fn conversion(modifiers: &mut Modifiers) -> Option<Model> {
    if modifiers.take("pack") {
        return packing_conversion(modifiers);
    }
    let brain = modifiers.any(|word| word == "bf16");
    let is_scalar = !modifiers.any(|word| word.ends_with("x2"));
    let to = modifiers.take_type().filter(|_| is_scalar)?;
    let from = modifiers.take_type()?;
    let operation = match (to.is_integer(), from.is_integer()) {
        (true, true) => Operation::Convert { to, from, saturate: modifiers.take("sat") },
        (false, true) if to.is_float() => {
            use Rounding::*;
            let rounding =
                modifiers.take_one_of(&[("rn", Nearest), ("rz", TowardsZero), ("rm", Down), ("rp", Up)])?;
            // No integer converts to a subnormal number.
            modifiers.take("ftz");
            let saturate = modifiers.take("sat");
            Operation::Node(Op::Target(NvOp::IntegerToFloat {
                signed: from.is_signed(),
                brain,
                saturate,
                rounding,
            }))
        }
        (false, false) if brain && (to, from.width) == (Type::new(Kind::Float, 32), 16) => {
            return Some(Model::new(
                Operation::WidenBrainFloat,
                [
                    Slot::destination(to).or_wider(),
                    Slot::source(from).or_wider().with_immediates(Immediates::None),
                ],
            ));
        }
        (true, false) if from.is_float() => {
            modifiers.take_all(|word| matches!(word, "rni" | "rzi" | "rmi" | "rpi" | "ftz" | "sat"));
            Operation::FloatToInteger { signed: to.is_signed() }
        }
        _ => return None,
    };
    Some(Model::new(operation, [Slot::destination(to).or_wider(), Slot::source(from).or_wider()]))
}

fn packing_conversion(modifiers: &mut Modifiers) -> Option<Model> {
    let to = modifiers.take_with(|word| match word {
        "u4" | "s4" | "u2" | "s2" => Some(Type::new(
            if word.starts_with('s') { Kind::Signed } else { Kind::Unsigned },
            word[1..].parse().ok()?,
        )),
        _ => Type::named(word).filter(|ty| ty.is_integer() && ty.width <= 16),
    })?;
    let has_rest = to.width < 16;
    let is_complete = modifiers.take("sat") && modifiers.take("s32") && modifiers.take("b32") == has_rest;
    let model = Model::new(
        Operation::ConvertAndPack { to },
        [Slot::destination(U32), Slot::source(S32), Slot::source(S32)],
    );
    is_complete.then(|| model.then(has_rest.then_some(Slot::source(B32))))
}

fn memory(opcode: &str, modifiers: &mut Modifiers) -> Option<Model> {
    let ty = modifiers.take_type()?;
    let lanes = modifiers.take_lanes();
    let space = modifiers.take_space();
    let ordered = modifiers
        .take_all(|word| matches!(word, "volatile" | "relaxed" | "acquire" | "release" | "mmio" | "cv"));
    let access = Access { space, memory_width: ty.width * lanes, ordered };
    access.from_type_width(lanes)?;

    let policy = modifiers.take("L2::cache_hint").then_some(Slot::source(Type::new(Kind::Bits, 64)));
    let policy = policy.map(|slot| slot.with_immediates(Immediates::None));
    modifiers.take_all(|word| {
        matches!(word, "weak" | "cta" | "cluster" | "gpu" | "sys" | "ca" | "cg" | "cs" | "lu" | "wb" | "wt")
            || matches!(word, "L1::no_allocate" | "L2::64B" | "L2::128B" | "L2::256B")
            || word.starts_with("L1::evict_")
            || word.starts_with("L2::evict_")
    });
    if opcode == "st" {
        let slots = [Slot::ADDRESS, Slot::source(ty).vector(lanes).or_wider()];
        return Some(Model::new(Operation::Store(access, lanes), slots).then(policy));
    }
    let path = match opcode {
        "ldu" => Path::Uniform,
        _ if modifiers.take("nc") => Path::NonCoherent,
        _ => Path::Coherent,
    };
    let extension = match ty.kind {
        Kind::Signed => Extension::Sign,
        Kind::Unsigned => Extension::Zero,
        _ => Extension::Any,
    };
    let load = Operation::Load(Load { access, extension, path, field: None, is_specialized: false }, lanes);
    Some(Model::new(load, [Slot::destination(ty).vector(lanes).or_wider(), Slot::ADDRESS]).then(policy))
}
