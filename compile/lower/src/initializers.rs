//! The variables of a module, and the bytes and addresses that they start with.

use std::fmt::Write;

use ptx_opt_ir::{
    Cast, Constant, ConstantKind, Float, IntegerOp, Op, Result, Span, Step, Symbol, Type, TypeKind, Types,
    Value, Variable, quoted,
};
use ptx_opt_known_bits::word::signed;
use rustc_hash::FxHashMap;

use crate::code::{List, Space};
use crate::unit::Unit;

/// The address of a global plus a number, or just the number.
#[derive(Clone, Copy)]
struct Sum {
    symbol: Option<Symbol>,
    /// Whether the address is the one in the generic space.
    is_generic: bool,
    offset: u128,
}

#[derive(Default)]
struct Image {
    /// It may lack zeros at its end.
    bytes: Vec<u8>,
    /// Each with its offset and its size, in order.
    addresses: Vec<(usize, usize, Sum)>,
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte))
}

/// What LLVM's passes take a variable to have if it is defined without an alignment.
fn preferred_alignment(types: &Types, ty: Type) -> u64 {
    types.preferred_alignment(ty).max(if types.layout(ty).size > 16 { 16 } else { 1 })
}

impl Unit<'_> {
    /// Their declarations, each after those whose addresses it holds, by the function that they go in.
    pub fn variables(&self) -> Result<FxHashMap<Option<Symbol>, String>> {
        let module = self.module;
        let mut pending = Vec::new();
        for (symbol, global) in module.symbols().filter(|(_, global)| global.variable().is_some()) {
            match module.name(symbol) {
                name @ ("llvm.global_ctors" | "llvm.global_dtors")
                    if global.variable().is_some_and(|it| module.types.member_count(it.ty) > 0) =>
                {
                    return Err(global.span.unsupported(quoted(format!("@{name}"))));
                }
                name if name.starts_with("llvm.") || global.section.as_deref() == Some("llvm.metadata") => {}
                _ => pending
                    .extend((self.is_defined(global) || self.is_used(symbol)).then_some((symbol, None))),
            }
        }
        pending.reverse();
        // Whether each that has been started is also finished.
        let (mut texts, mut is_done) = (FxHashMap::<_, String>::default(), FxHashMap::default());
        while let Some((symbol, declaration)) = pending.pop() {
            match (declaration, is_done.get(&symbol), module[symbol].variable()) {
                (Some(declaration), ..) => {
                    _ = writeln!(texts.entry(self.owner(symbol)).or_default(), "{declaration};");
                    is_done.insert(symbol, true);
                }
                (None, Some(false), _) => {
                    return Err(module[symbol]
                        .span
                        .unsupported("a variable whose initializer leads back to it"));
                }
                (None, None, Some(variable)) => {
                    let (declaration, image) = self.variable(symbol, variable)?;
                    is_done.insert(symbol, false);
                    pending.push((symbol, Some(declaration)));
                    pending.extend(image.addresses.iter().filter_map(|(.., sum)| Some((sum.symbol?, None))));
                }
                _ => {}
            }
        }
        Ok(texts)
    }

    fn variable(&self, symbol: Symbol, variable: &Variable) -> Result<(String, Image)> {
        let (global, mut image) = (&self.module[symbol], Image::default());
        let (space, place, is_defined) = (self.home(global)?, global.span, self.is_defined(global));
        if self.is_annotated(symbol, "sampler") {
            return Err(place.unsupported("a sampler reference"));
        }
        let references = [("texture", "texref"), ("surface", "surfref")];
        if let Some((_, ty)) = references.into_iter().find(|(kind, _)| self.is_annotated(symbol, kind)) {
            return Ok((
                format!("{}.global .{ty} {}", self.linkage(global, is_defined), self.name(symbol)?),
                image,
            ));
        }
        if !matches!(space, Space::Global | Space::Constant | Space::Shared) {
            return Err(place.unsupported(format!("a variable in address space {}", global.space)));
        }
        if let Some(initializer) = variable.initializer.filter(|_| is_defined) {
            self.draw(initializer, 0, &mut image, place)?;
        }
        if image.addresses.is_empty() {
            image.bytes.truncate(image.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        }
        if space == Space::Shared && !image.bytes.is_empty() {
            return Err(place.error("shared memory cannot have an initial value"));
        }
        if self.needs_clearing(global) && self.is_used(symbol) && !self.cleared.borrow().contains(&symbol) {
            return Err(
                place.error("no kernel of this module can clear this shared variable: make it `undef`")
            );
        }
        let types = &self.module.types;
        let (size, natural) = types.sized(variable.ty).map_or((0, 1), |it| (it.size, it.alignment));
        let alignment = global
            .alignment
            .unwrap_or_else(|| if is_defined { preferred_alignment(types, variable.ty) } else { natural });
        let word = self.target.address_width as usize / 8;
        let is_whole = |&(offset, size, _): &(usize, usize, Sum)| offset % word == 0 && size == word;
        let in_words = image.addresses.iter().all(is_whole) && (size | alignment) % word as u64 == 0;
        let is_scalar = types.is_scalar(variable.ty) && size <= 8 && (image.addresses.is_empty() || in_words);
        let (letter, unit) = match types.format(variable.ty) {
            Some(Float::Single | Float::Double) if is_scalar => ('f', size as usize),
            Some(_) if is_scalar => ('b', size as usize),
            _ if is_scalar => ('u', size as usize),
            _ if image.addresses.is_empty() => ('b', 1),
            _ => ('u', if in_words { word } else { 1 }),
        };

        let (linkage, name) = (self.linkage(global, is_defined), self.name(symbol)?);
        let managed = crate::code::when(self.is_annotated(symbol, "managed"), " .attribute(.managed)");
        let mut text = format!("{linkage}{space}{managed} .align {alignment} .{letter}{} {name}", 8 * unit);
        _ = match size {
            _ if is_scalar => Ok(()),
            0 if !is_defined => write!(text, "[]"),
            _ => write!(text, "[{}]", (size / unit as u64).max(1)),
        };
        let bits = little_endian(&image.bytes[..image.bytes.len().min(8)]);
        _ = match (is_scalar, image.addresses.is_empty()) {
            _ if image.bytes.is_empty() => Ok(()),
            (true, true) => match (letter, unit) {
                ('f', 4) => write!(text, " = 0f{bits:08X}"),
                ('f', _) => write!(text, " = 0d{bits:016X}"),
                _ => write!(text, " = {}", signed(8 * unit as u32, bits.into())),
            },
            (true, false) => write!(text, " = {}", self.elements(&image, unit)?.concat()),
            (false, true) => write!(text, " = {{{}}}", List(&image.bytes)),
            (false, false) => {
                self.spend(4 * size as usize, place)?;
                image.bytes.resize(size as usize, 0);
                write!(text, " = {{{}}}", self.elements(&image, unit)?.join(", "))
            }
        };
        Ok((text, image))
    }

    fn elements(&self, image: &Image, unit: usize) -> Result<Vec<String>> {
        let mut elements = Vec::from_iter(image.bytes.chunks(unit).map(|it| little_endian(it).to_string()));
        for &(offset, size, Sum { symbol, is_generic, offset: addend }) in &image.addresses {
            let name = self.mention(symbol.expect("it is an address"))?;
            let mut address = if is_generic { format!("generic({name})") } else { name.to_owned() };
            if addend != 0 {
                _ = write!(address, "+{}", signed(8 * size as u32, addend));
            }
            for (part, element) in elements[offset / unit..][..size / unit].iter_mut().enumerate() {
                *element = if unit == 1 {
                    format!("{:#X}({address})", 0xffu64 << (8 * part))
                } else {
                    address.clone()
                };
            }
        }
        Ok(elements)
    }

    /// Puts a constant into an image, from this bit on.
    fn draw(&self, constant: Constant, bit: u64, image: &mut Image, place: Span) -> Result<()> {
        let (module, ty) = (self.module, self.module.constant_type(constant));
        let types = &module.types;
        let position = |index| match types[ty] {
            TypeKind::Vector(..) => bit + index * u64::from(types.width(ty)),
            _ => bit + 8 * types.position(ty, index).0,
        };
        let mut grow = |bits: u64| {
            let length = (bit + bits).div_ceil(8) as usize;
            self.spend(4 * length.saturating_sub(image.bytes.len()), place)?;
            image.bytes.resize(length.max(image.bytes.len()), 0);
            Ok(())
        };
        self.spend(1, place)?;
        match module.constant_kind(constant) {
            ConstantKind::Zero | ConstantKind::Undefined | ConstantKind::Poison => Ok(()),
            ConstantKind::Bytes(bytes) => {
                grow(8 * bytes.len() as u64)?;
                image.bytes[bit as usize / 8..][..bytes.len()].copy_from_slice(bytes);
                Ok(())
            }
            ConstantKind::Members(members) => {
                (0..).zip(members).try_for_each(|(index, &it)| self.draw(it, position(index), image, place))
            }
            &ConstantKind::Splat(member) => (0..types.member_count(ty))
                .try_for_each(|index| self.draw(member, position(index), image, place)),
            _ => {
                let (sum, width) = (self.sum(constant.into()), types.width(ty));
                let sum =
                    sum.ok_or_else(|| place.unsupported("this constant expression in an initializer"))?;
                grow(width.into())?;
                match sum.symbol {
                    Some(_) => image.addresses.push((bit as usize / 8, width as usize / 8, sum)),
                    None => {
                        let set =
                            (0..width).filter(|it| sum.offset >> it & 1 == 1).map(|it| bit + u64::from(it));
                        set.for_each(|bit| image.bytes[bit as usize / 8] |= 1 << (bit % 8));
                    }
                }
                Ok(())
            }
        }
    }

    /// `None` for anything but a scalar that the linker can work out.
    fn sum(&self, value: Value) -> Option<Sum> {
        let (module, Value::Constant(constant)) = (self.module, value) else { return None };
        let (ty, types) =
            (Some(module.constant_type(constant)).filter(|&ty| module.types.is_scalar(ty))?, &module.types);
        let width_of =
            |value| if let Value::Constant(it) = value { types.width(module.constant_type(it)) } else { 0 };
        let number = |value| Some(signed(width_of(value), module.uniform_bits(value)?) as u128);
        let (op, operands) = match *module.constant_kind(constant) {
            ConstantKind::Address(symbol) => {
                let home = self.home(&module[symbol]).ok().filter(|&home| home != Space::Shared)?;
                return Some(Sum {
                    symbol: Some(symbol),
                    is_generic: types.space(ty) == Some(0) && home != Space::Generic,
                    offset: 0,
                });
            }
            ConstantKind::Expression(ref op, _, ref operands) => (op, operands),
            _ => return Some(Sum { symbol: None, is_generic: false, offset: module.uniform_bits(value)? }),
        };
        let first = self.sum(operands[0])?;
        let plus = |more: u128| Some(Sum { offset: first.offset.wrapping_add(more), ..first });
        match *op {
            Op::Offset(element) => {
                plus(module.steps(element, &operands[1..]).try_fold(0u128, |all, step| {
                    Some(all.wrapping_add(match step {
                        Step::Field(offset) => offset.into(),
                        Step::Index(index, stride) => number(index)?.wrapping_mul(stride.into()),
                    }))
                })?)
            }
            Op::Integer(IntegerOp::Add) => plus(number(operands[1])?),
            Op::Integer(IntegerOp::Sub) => plus(number(operands[1])?.wrapping_neg()),
            Op::Cast(Cast::Space) if first.symbol.is_some() => {
                let (to, home) =
                    (Space::numbered(types.space(ty)?)?, self.home(&module[first.symbol?]).ok()?);
                let offset = signed(width_of(operands[0]), first.offset) as u128;
                (to == Space::Generic || to == home).then_some(Sum {
                    is_generic: to != home,
                    offset,
                    ..first
                })
            }
            // Only between the generic and the global space does a number stay the same.
            Op::Cast(Cast::Space) => {
                let Value::Constant(source) = operands[0] else { return None };
                (types.space(ty)?.max(types.space(module.constant_type(source))?) <= 1).then_some(first)
            }
            Op::Cast(Cast::Bits | Cast::FromPointer | Cast::ToPointer)
                if types.width(ty) == width_of(operands[0]) =>
            {
                Some(first)
            }
            Op::Cast(Cast::ToPointer) if first.symbol.is_none() => Some(Sum {
                offset: first.offset & ptx_opt_known_bits::word::mask(width_of(operands[0])),
                ..first
            }),
            _ => None,
        }
    }
}
