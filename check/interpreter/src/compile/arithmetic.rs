//! Decodes the instructions whose results depend on their operands alone.

use ptx_opt_syntax::{Kind, Operand, OperandKind, Type};
use smallvec::smallvec;

use super::mnemonic::{Mnemonic, format};
use super::operands::UNTYPED;
use super::{Compiler, Result, floats, integers};
use crate::code::{Action, Comparison, EQUAL, GREATER, LESS, Range, SINK, Slots, UNORDERED, ZERO};
use crate::integer::{Integer, Operation};
use crate::random::{hash_text, mix};
use crate::value::mask;

/// The opcodes that write their first operand and do nothing else. A form that is not exact is uninterpreted.
const PURE_OPCODES: &str = "abs add and bfe bfi bfind bmsk brev clz cnot copysign cos createpolicy cvt div \
    dp2a dp4a ex2 fma fns getctarank isspacep istypep lg2 lop3 mad mad24 mapa max min mul mul24 neg not or \
    popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct sqrt sub suq szext tanh testp txq xor";
/// Each also comes with `2` or `4` after it.
const VIDEO_OPCODES: [&str; 10] =
    ["vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vmad", "vset", "vavrg"];

/// Truth tables for [`Comparison::combine`].
const ALONE: u8 = 0b1100;
const COMBINATIONS: [(&str, u8); 3] = [("and", 0b1000), ("or", 0b1110), ("xor", 0b0110)];

impl Compiler<'_, '_> {
    /// `None` if the instruction is of another kind.
    pub(super) fn arithmetic(&mut self, mnemonic: &Mnemonic, operands: &[Operand]) -> Option<Result<()>> {
        let Some((to, from)) = operands.split_first() else {
            return is_pure(mnemonic).then(|| self.wrong_operands(mnemonic));
        };
        Some(if let Some((action, count)) = integers::decode(mnemonic) {
            self.fixed_form(mnemonic, action, count, to, from)
        } else if let Some(comparison) = comparison(mnemonic) {
            self.compare(mnemonic, comparison, to, from)
        } else if let ("slct", &[data, selector], [a, b, c]) = (mnemonic.opcode, &mnemonic.types[..], from) {
            self.select_by_sign(mnemonic, [data, selector], to, [a, b, c])
        } else if let ("lop3", &[word @ ("and" | "or")]) = (mnemonic.opcode, &mnemonic.words[..]) {
            self.look_up_and_test(mnemonic, word, to, from)
        } else if let Some((float, count)) = floats::decode(mnemonic)
            && count == from.len()
        {
            self.fixed_form(
                mnemonic,
                Action::Float { float, name: hash_text(mnemonic.text) },
                count,
                to,
                from,
            )
        } else if is_pure(mnemonic) {
            self.uninterpreted(mnemonic, to, from)
        } else {
            return None;
        })
    }

    /// Exactly `count` single sources, filled up to four with zeros.
    fn padded_sources(&mut self, mnemonic: &Mnemonic, from: &[Operand], count: usize) -> Result<Slots> {
        if from.len() != count {
            return self.wrong_operands(mnemonic);
        }
        // Each operation cuts its integer operands itself, since their widths differ.
        let ty = Some(mnemonic.source_type()).filter(|ty| ty.is_float() || ty.width == 1).unwrap_or(UNTYPED);
        let mut inputs = from.iter().map(|operand| self.source(operand, ty)).collect::<Result<Slots>>()?;
        inputs.resize(4, ZERO);
        Ok(inputs)
    }

    fn fixed_form(
        &mut self,
        mnemonic: &Mnemonic,
        action: Action,
        count: usize,
        to: &Operand,
        from: &[Operand],
    ) -> Result<()> {
        let (inputs, outputs) = (self.padded_sources(mnemonic, from, count)?, self.destination(to)?);
        self.finish(action, outputs, inputs)
    }

    fn compare(
        &mut self,
        mnemonic: &Mnemonic,
        comparison: Comparison,
        to: &Operand,
        from: &[Operand],
    ) -> Result<()> {
        let inputs = self.padded_sources(mnemonic, from, if comparison.combine == ALONE { 2 } else { 3 })?;
        let outputs = self.destinations(to)?;
        self.finish(Action::Compare(comparison), outputs, inputs)
    }

    fn select_by_sign(
        &mut self,
        mnemonic: &Mnemonic,
        [data, selector]: [Type; 2],
        to: &Operand,
        [a, b, c]: [&Operand; 3],
    ) -> Result<()> {
        let (a, b, c) = (self.source(a, data)?, self.source(b, data)?, self.source(c, selector)?);
        let float_format = floats::compared(mnemonic);
        let accepts = GREATER | EQUAL;
        let test = Comparison { format: format(selector), float_format, accepts, combine: ALONE, if_true: 1 };
        let (predicate, outputs) = (self.temporary(1), self.destination(to)?);
        self.prepare(Action::Compare(test), smallvec![predicate], smallvec![c, ZERO, ZERO, ZERO]);
        let select = Integer { operation: Operation::Select, format: format(data) };
        self.finish(Action::Integer(select), outputs, smallvec![a, b, predicate, ZERO])
    }

    /// `lop3.and d|p, a, b, c, table, q`
    fn look_up_and_test(
        &mut self,
        mnemonic: &Mnemonic,
        word: &str,
        to: &Operand,
        from: &[Operand],
    ) -> Result<()> {
        let (&[data, predicate], [sources @ .., last]) = (&self.destinations(to)?[..], from) else {
            return self.wrong_operands(mnemonic);
        };
        let (inputs, last) =
            (self.padded_sources(mnemonic, sources, 4)?, self.source(last, Type::PREDICATE)?);
        let (format, data) =
            (format(mnemonic.source_type()), if data == SINK { self.temporary(32) } else { data });
        self.prepare(
            Action::Integer(Integer { operation: Operation::LookUp, format }),
            smallvec![data],
            inputs,
        );
        let combine = combination(word).unwrap_or(ALONE);
        let test = Comparison { format, float_format: None, accepts: LESS | GREATER, combine, if_true: 1 };
        self.finish(Action::Compare(test), smallvec![predicate], smallvec![data, ZERO, last, ZERO])
    }

    fn uninterpreted(&mut self, mnemonic: &Mnemonic, to: &Operand, from: &[Operand]) -> Result<()> {
        let (ty, outputs) = (mnemonic.source_type(), self.destinations(to)?);
        let mut inputs = self.all_sources(from, ty)?;
        let mut name = hash_text(mnemonic.text);
        // A video instruction's `.b1` or `.h0` is part of the function.
        for (position, operand) in [to].into_iter().chain(from).enumerate() {
            if let OperandKind::Name(register) = operand.kind
                && let Some(selector) = register.selector.filter(|selector| selector.len() > 1)
            {
                name = mix(mix(name, position as u64), hash_text(selector));
            }
        }
        if mnemonic.opcode == "cvt" && mnemonic.types.len() == 2 {
            for input in &mut inputs {
                if self.width(*input) > ty.width {
                    *input = self.computed(Operation::Move, ty.width, *input, ZERO);
                }
            }
        }
        let is_predicate = self.width(outputs[0]) == 1;
        let range = if is_predicate { Range::Integer(format(Type::PREDICATE)) } else { range(mnemonic) };
        self.finish(Action::Uninterpreted { name, range }, outputs, inputs)
    }
}

fn is_pure(mnemonic: &Mnemonic) -> bool {
    let opcode = mnemonic.opcode;
    PURE_OPCODES.split(' ').any(|known| known == opcode)
        || VIDEO_OPCODES.contains(&opcode.trim_end_matches(['2', '4']))
}

fn combination(word: &str) -> Option<u8> {
    COMBINATIONS.iter().find(|row| row.0 == word).map(|row| row.1)
}

fn comparison(mnemonic: &Mnemonic) -> Option<Comparison> {
    let (&result, ty) = (mnemonic.types.first()?, mnemonic.source_type());
    if !matches!(mnemonic.opcode, "set" | "setp") || ty == Type::new(Kind::SmallFloat, 32) {
        return None;
    }
    let (mut format, mut accepts, mut combine) = (format(ty), None, ALONE);
    for &word in mnemonic.words.iter().filter(|&&word| word != "ftz") {
        match combination(word) {
            Some(table) => combine = table,
            None => accepts = Some(outcomes(word)?),
        }
        format.signed &= !matches!(word, "lo" | "ls" | "hi" | "hs");
    }
    let if_true =
        if mnemonic.opcode == "set" && result.is_float() { one(mnemonic, result) } else { u64::MAX };
    Some(Comparison { format, float_format: floats::compared(mnemonic), accepts: accepts?, combine, if_true })
}

fn outcomes(relation: &str) -> Option<u8> {
    let ordered = relation.strip_suffix('u');
    let outcomes = match ordered.unwrap_or(relation) {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" | "lo" => LESS,
        "le" | "ls" => LESS | EQUAL,
        "gt" | "hi" => GREATER,
        "ge" | "hs" => GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => UNORDERED,
        _ => return None,
    };
    Some(if ordered.is_some() { outcomes | UNORDERED } else { outcomes })
}

/// The bits of 1.0 in the result's type, or in one half of it.
fn one(mnemonic: &Mnemonic, result: Type) -> u64 {
    match (result.kind, result.width) {
        (Kind::Float, 32) => 1f32.to_bits().into(),
        (Kind::Float, _) => 1f64.to_bits(),
        _ if mnemonic.has_brain_float() => 0x3f80,
        _ => 0x3c00,
    }
}

fn range(mnemonic: &Mnemonic) -> Range {
    // In `cvt.rn.e4m3x2.f32`, the one type that is named is the source's.
    let is_result = |_: &&Type| mnemonic.opcode != "cvt" || mnemonic.types.len() > 1;
    let Some(&result) = mnemonic.types.first().filter(is_result) else { return Range::Bits(u64::MAX) };
    let is_pair = result == Type::new(Kind::SmallFloat, 32);
    let magnitude = if is_pair { 0x7fff_7fff } else { mask(result.width - 1) };
    let float = |allowed| {
        let (width, copies) = if is_pair { (16, 0x1_0001) } else { (result.width, 1) };
        // The exponent of 1.0 has all bits but the highest.
        let infinity = one(mnemonic, result) | 1 << (width - 2);
        Range::Float { allowed, sign: copies << (width - 1), infinity: infinity * copies }
    };
    match mnemonic.opcode {
        "set" => Range::Halves(if result.is_float() { one(mnemonic, result) } else { 0xffff }),
        "cvt" if result.is_integer() => Range::Integer(format(result)),
        _ if !result.is_float() => Range::Bits(u64::MAX),
        _ if mnemonic.has("sat") && is_pair => Range::Bits(0x3bff_3bff),
        _ if mnemonic.has("sat") => Range::UpTo(one(mnemonic, result)),
        "abs" | "ex2" => float(magnitude),
        _ if mnemonic.has("relu") => float(magnitude),
        _ if mnemonic.has("satfinite") => Range::Bits(mask(result.width)),
        _ => float(mask(result.width)),
    }
}
