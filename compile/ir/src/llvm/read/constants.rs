//! Constants.

use super::Parser;
use crate::llvm::words::cast_named;
use crate::scanner::{Reader, integer_bits};
use crate::{
    Constant, ConstantKind, Float, Instruction, IntegerOp, Op, Result, Type, TypeKind, Value, quoted,
};

const UNSUPPORTED: [&str; 7] = [
    "blockaddress",
    "dso_local_equivalent",
    "extractelement",
    "insertelement",
    "no_cfi",
    "ptrauth",
    "shufflevector",
];

impl Parser<'_> {
    pub(super) fn typed_constant(&mut self) -> Result<Constant> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Result<Constant> {
        let (start, types) = (self.text.start(), &self.module.types);
        let (is_pointer, is_vector) = (matches!(types[ty], TypeKind::Pointer(_)), types.lanes(ty).is_some());
        let kind = match (self.text.peek(), self.text.peek_word()) {
            _ if ty == Type::VOID => return Err(self.text.here().error("no value has the type `void`")),
            (b'@', _) if is_pointer => {
                let name = self.text.text_name("@")?;
                ConstantKind::Address(self.module.mention(&name, self.text.since(start)))
            }
            (b'[' | b'<' | b'{', _) => self.nested(|parser| parser.members(ty))?,
            (_, "zeroinitializer") if self.text.eat("zeroinitializer") => ConstantKind::Zero,
            (_, "null") if is_pointer && self.text.eat("null") => ConstantKind::Zero,
            (_, "undef") if self.text.eat("undef") => ConstantKind::Undefined,
            (_, "poison") if self.text.eat("poison") => ConstantKind::Poison,
            (_, "c") => self.bytes(ty)?,
            (_, "splat") if is_vector && self.text.eat("splat") => {
                self.text.expect("(")?;
                let lane = self.nested(|parser| parser.constant_of(parser.module.types.lane(ty)))?;
                self.text.expect(")").map(|()| ConstantKind::Splat(lane))?
            }
            (b'a'..=b'z', word)
                if word == "getelementptr"
                    || cast_named(word).is_some()
                    || IntegerOp::named(word).is_some()
                    || UNSUPPORTED.contains(&word) =>
            {
                self.nested(|parser| parser.expression(ty))?
            }
            _ => return self.literal(ty).map(|bits| self.module.number(ty, bits)),
        };
        Ok(self.module.constant(ty, kind))
    }

    /// A constant with its type, which must be this one.
    fn constant_of(&mut self, ty: Type) -> Result<Constant> {
        let start = self.text.start();
        if self.ty()? != ty {
            return Err(self
                .text
                .since(start)
                .error(format!("the type here must be {}", self.module.describe(ty))));
        }
        self.constant(ty)
    }

    pub(super) fn literal(&mut self, ty: Type) -> Result<u128> {
        let literal = self.text.peek_literal();
        let bits = match self.module.types[ty] {
            TypeKind::Integer(1) if matches!(literal, "true" | "false") => Some((literal == "true").into()),
            TypeKind::Integer(width) => integer_bits(literal, width),
            TypeKind::Float(format) if matches!(literal.trim_start_matches(['+', '-']), "nan" | "snan") => {
                return self.nan(format, literal);
            }
            TypeKind::Float(format) => float_bits(literal, format).map(u128::from),
            _ => None,
        };
        let bits =
            bits.ok_or_else(|| self.text.expected(&format!("a value of type {}", self.module.describe(ty))))?;
        self.text.advance(literal.len());
        Ok(bits)
    }

    /// `nan(0x1)` or `-snan(0x1)`
    fn nan(&mut self, format: Float, word: &str) -> Result<u128> {
        self.text.advance(word.len());
        self.text.expect("(")?;
        let payload = self.text.word_as(|it| integer_bits(it, format.fraction_width() - 1));
        let payload = payload.ok_or_else(|| self.text.expected("the payload of a NaN"))?;
        let class = if word.ends_with("snan") { format.infinity() } else { format.quiet_nan() };
        let sign = if word.starts_with('-') { format.sign() } else { 0 };
        self.text.expect(")").map(|()| payload | u128::from(class | sign))
    }

    fn bytes(&mut self, ty: Type) -> Result<ConstantKind> {
        let place = self.text.here();
        let bytes = self.text.expect("c").and_then(|()| self.text.string())?;
        match self.module.types[ty] == TypeKind::Array(bytes.len() as u64, Type::integer(8)) {
            true => Ok(ConstantKind::Bytes(bytes.into())),
            false => Err(place.error(format!(
                "this has {} bytes, so it is no {}",
                bytes.len(),
                self.module.describe(ty)
            ))),
        }
    }

    fn members(&mut self, ty: Type) -> Result<ConstantKind> {
        let (place, count) = (self.text.here(), self.module.types.member_count(ty));
        let brackets: &[_] = match self.module.types.shape(ty) {
            TypeKind::Array(..) => &[("[", "]")],
            TypeKind::Vector(..) => &[("<", ">")],
            TypeKind::Struct { is_packed: false, .. } => &[("{", "}")],
            TypeKind::Struct { .. } => &[("<", ">"), ("{", "}")],
            _ => return Err(self.text.expected(&format!("a value of type {}", self.module.describe(ty)))),
        };
        brackets.iter().try_for_each(|(open, _)| self.text.expect(open))?;
        let miscounted =
            |parser: &Self| place.error(format!("{} has {count} members", parser.module.describe(ty)));
        let mut indices = 0..;
        let members = self.list(brackets[brackets.len() - 1].1, |parser| {
            let member = indices.next().and_then(|index| parser.module.types.member(ty, index));
            parser.constant_of(member.ok_or_else(|| miscounted(parser))?)
        })?;
        (brackets.len() > 1).then(|| self.text.expect(">")).transpose()?;
        if members.len() as u64 == count { Ok(ConstantKind::Members(members)) } else { Err(miscounted(self)) }
    }

    fn expression(&mut self, ty: Type) -> Result<ConstantKind> {
        let (place, word, flags) = (self.text.here(), self.text.word().unwrap_or_default(), self.flags());
        let op = cast_named(word).map(Op::Cast).or(IntegerOp::named(word).map(Op::Integer));
        if word != "getelementptr" && !op.as_ref().is_some_and(Op::can_be_constant) {
            return Err(place.unsupported(format!("{} in a constant", quoted(word))));
        }
        if self.text.eat_word("inrange") {
            self.text.skip_brackets()?;
        }
        self.text.expect("(")?;
        let (op, written, operands) = match op {
            Some(Op::Cast(cast)) => {
                let operand = self.typed_constant()?;
                let to = self.text.expect_word("to").and_then(|()| self.ty())?;
                self.text.expect(")").map(|()| (Op::Cast(cast), to, vec![operand]))?
            }
            Some(op) => (op, ty, self.list(")", Self::typed_constant)?),
            None => {
                let element = self.ty()?;
                (
                    Op::Offset(element),
                    ty,
                    self.text.expect(",").and_then(|()| self.list(")", Self::typed_constant))?,
                )
            }
        };
        let types = Vec::from_iter(operands.iter().map(|&it| self.module.constant_type(it)));
        let operands = Vec::from_iter(operands.into_iter().map(Value::from));
        let instruction = Instruction { flags, ..Instruction::new(op, written, &operands, place) };
        if crate::typing::result_type(&mut self.module, &instruction, &types)? != ty {
            return Err(
                place.error(format!("this does not give a value of type {}", self.module.describe(ty)))
            );
        }
        Ok(ConstantKind::Expression(instruction.op, flags, operands))
    }
}

fn float_bits(literal: &str, format: Float) -> Option<u64> {
    let hexadecimal = |prefix| u64::from_str_radix(literal.strip_prefix(prefix)?, 16).ok();
    let own_prefix = match format {
        Float::Half => "0xH",
        Float::Brain => "0xR",
        _ => "f0x",
    };
    if let Some(bits) = hexadecimal("f0x").or(hexadecimal(own_prefix)) {
        return (bits >> (format.width() - 1) <= 1).then_some(bits);
    }
    if let Some(double) = hexadecimal("0x") {
        let bits = format.nearest(f64::from_bits(double));
        return (format.widened(bits).to_bits() == double).then_some(bits);
    }
    let sign = if literal.starts_with('-') { format.sign() } else { 0 };
    match literal.trim_start_matches(['+', '-']) {
        "inf" => Some(format.infinity() | sign),
        "qnan" => Some(format.quiet_nan() | sign),
        _ => format.parse_decimal(literal).filter(|_| literal.contains('.')),
    }
}
