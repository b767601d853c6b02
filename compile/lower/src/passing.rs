//! How parameters and results are declared and laid out, which is as `llc` has them.

use std::fmt::Write;

use ptx_opt_ir::{Attributes, Float, Function, Global, Result, Symbol, Type, TypeKind, Types};

use crate::code::{Base, Code, List, Place, Run, Scalar, Space, when};
use crate::unit::Unit;

const MAX_ALIGNMENT: u64 = 128;

/// What one parameter or result is declared as.
#[derive(Clone, Copy)]
pub struct Slot {
    ty: Type,
    /// The letter of a type, or `None` for an array of bytes.
    kind: Option<char>,
    pub size: u64,
    pub alignment: u64,
    is_signed: bool,
}

/// The scalars and vectors of a type, with their offsets.
pub fn runs(types: &Types, ty: Type) -> Vec<(u64, Run)> {
    if types.width(ty) > 0 {
        return vec![(0, Run { width: types.width(ty), lanes: types.lanes(ty).unwrap_or(1) })];
    }
    let members = (0..types.member_count(ty))
        .filter_map(|index| Some((types.position(ty, index).0, types.member(ty, index)?)));
    members
        .flat_map(|(start, member)| {
            runs(types, member).into_iter().map(move |(offset, run)| (start + offset, run))
        })
        .collect()
}

/// The bits that a lane takes up in a parameter.
fn promoted(width: u32) -> u32 {
    width.next_power_of_two().max(8)
}

impl Slot {
    pub fn new(types: &Types, ty: Type, attributes: &Attributes, is_kernel: bool) -> Self {
        let (is_signed, width) = (attributes.has("signext"), types.width(ty));
        let kind = match types[ty] {
            _ if attributes.by_value().is_some() || width > 64 => None,
            TypeKind::Float(Float::Single | Float::Double) if is_kernel => Some('f'),
            TypeKind::Integer(_) | TypeKind::Pointer(_) if is_kernel => Some('u'),
            TypeKind::Integer(_) | TypeKind::Pointer(_) | TypeKind::Float(Float::Single | Float::Double) => {
                Some('b')
            }
            _ => None,
        };
        let layout = types.layout(attributes.by_value().unwrap_or(ty));
        let (size, alignment) = match (kind, attributes.by_value()) {
            (Some(_), _) => [u64::from(promoted(width.max(if is_kernel { 8 } else { 32 })) / 8); 2].into(),
            (None, Some(_)) => (
                layout.size,
                layout.alignment.min(MAX_ALIGNMENT).max(attributes.number("align").unwrap_or(1)),
            ),
            (None, None) => (layout.size, layout.alignment.min(MAX_ALIGNMENT)),
        };
        let alignment = attributes
            .number("alignstack")
            .filter(|it| kind.is_none() && it.is_power_of_two())
            .filter(|_| is_kernel || attributes.by_value().is_none())
            .unwrap_or(alignment);
        Self { ty, kind, size, alignment, is_signed }
    }

    /// `details` follow the type of a number.
    pub fn declaration(&self, name: &str, details: &str) -> String {
        match self.kind {
            Some(kind) => format!(".param .{kind}{}{details} {name}", 8 * self.size),
            None => format!(".param .align {} .b8 {name}[{}]", self.alignment, self.size.max(1)),
        }
    }

    pub fn place<'n>(&self, name: &'n str) -> Place<'n> {
        Place::new(Space::Parameter, Base::Name(name), self.alignment)
    }

    /// The bits that each lane of a run takes up.
    fn stored_width(&self, Run { width, lanes }: Run) -> u32 {
        match self.kind {
            Some(_) => 8 * self.size as u32,
            // There `llc` goes past the room that it declares. The lanes are packed, as they are in memory.
            None if lanes * promoted(width) > promoted(lanes * width) => width,
            None => promoted(width),
        }
    }

    pub fn read(&self, code: &Code, types: &Types, name: &str) -> Vec<Scalar> {
        let lanes = runs(types, self.ty).into_iter().flat_map(|(offset, run)| {
            let stored = Run { width: self.stored_width(run).min(promoted(run.width)), ..run };
            code.load(self.place(name).after(offset), stored)
                .into_iter()
                .map(move |lane| code.any_width(lane, run.width))
        });
        lanes.collect()
    }

    pub fn write(&self, code: &Code, types: &Types, name: &str, mut scalars: &[Scalar]) {
        for (offset, run) in runs(types, self.ty) {
            let (lanes, width) =
                (scalars.split_off(..run.lanes as usize).unwrap_or_default(), self.stored_width(run));
            code.store(
                self.place(name).after(offset),
                &Vec::from_iter(lanes.iter().map(|&it| code.resize(it, self.is_signed, width))),
            );
        }
    }
}

pub const RESULT: &str = "func_retval0";

pub fn parameter_name(function: &str, number: usize) -> String {
    format!("{function}_param_{number}")
}

/// Each attribute of a kernel that becomes a directive, and how many numbers it may have.
const DIRECTIVES: [(&str, &str, usize); 6] = [
    ("nvvm.maxntid", ".maxntid", 3),
    ("nvvm.reqntid", ".reqntid", 3),
    ("nvvm.minctasm", ".minnctapersm", 1),
    ("nvvm.maxnreg", ".maxnreg", 1),
    ("nvvm.cluster_dim", ".reqnctapercluster", 3),
    ("nvvm.maxclusterrank", ".maxclusterrank", 1),
];

impl Unit<'_> {
    /// Up to the body, without a kernel's directives.
    pub fn heading(&self, symbol: Symbol, function: &Function) -> Result<String> {
        let (global, types, name) = (&self.module[symbol], &self.module.types, self.name(symbol)?);
        let (signature, is_kernel) = (&function.signature, function.is_kernel());
        if signature.is_variadic {
            return Err(global.span.unsupported("a function with a variable number of arguments"));
        }
        let mut text = format!(
            "{}{} ",
            self.linkage(global, self.is_defined(global)),
            if is_kernel { ".entry" } else { ".func" }
        );
        if signature.result != Type::VOID {
            _ = write!(
                text,
                "({}) ",
                Slot::new(types, signature.result, &function.result, false).declaration(RESULT, "")
            );
        }
        let parameters = signature.parameters.iter().zip(&function.parameters).enumerate().map(
            |(number, (&ty, attributes))| {
                let pointee = types.space(ty).and_then(Space::numbered).filter(|_| is_kernel).map(|space| {
                    let space = if matches!(space, Space::ClusterShared | Space::Parameter) {
                        Space::Generic
                    } else {
                        space
                    };
                    format!(
                        " .ptr{}{space} .align {}",
                        when(space != Space::Generic, " "),
                        attributes.number("align").unwrap_or(1)
                    )
                });
                let slot = Slot::new(types, ty, attributes, is_kernel);
                format!(
                    "\n\t{}",
                    slot.declaration(&parameter_name(name, number), &pointee.unwrap_or_default())
                )
            },
        );
        _ = write!(
            text,
            "{name}({}{})",
            Vec::from_iter(parameters).join(","),
            when(!signature.parameters.is_empty(), "\n")
        );
        let never_returns =
            self.module.attribute_sets[function.attributes].has("noreturn") && signature.result == Type::VOID;
        Ok(text + when(never_returns && !is_kernel, "\n.noreturn"))
    }

    pub fn directives(&self, global: &Global, function: &Function) -> Result<String> {
        let place = global.span;
        let (attributes, mut text) = (&self.module.attribute_sets[function.attributes], String::new());
        if !function.is_kernel() {
            return Ok(text);
        }
        let mut given = Vec::new();
        for (name, directive, most) in DIRECTIVES {
            let Some(setting) = attributes.text(name) else { continue };
            let numbers = setting.split(',').map(|it| it.trim().parse().ok()).collect::<Option<Vec<u32>>>();
            let Some(numbers) = numbers.filter(|it| it.len() <= most) else {
                let shape = if most == 1 { "one number" } else { "one to three numbers" };
                return Err(place.error(format!("`{name}` must be {shape}")));
            };
            // Zero leaves it to the launch.
            given.extend((!numbers.contains(&0)).then_some((directive, numbers)));
        }
        if let Some(sizes) = self.module.group_sizes(global)?.required
            && !given.iter().any(|it| it.0 == ".reqntid")
        {
            given.push((".reqntid", sizes.into()));
        }
        let has = |directive| given.iter().any(|it| it.0 == directive);
        for (directive, numbers) in &given {
            // `ptxas` takes no bound beside an exact size.
            let is_idle = match *directive {
                ".maxntid" => has(".reqntid"),
                ".maxclusterrank" => has(".reqnctapercluster") || self.target.machine < 90,
                _ => false,
            };
            if !is_idle {
                _ = write!(text, "\n{directive} {}", List(numbers));
            }
        }
        if attributes.has("nvvm.blocksareclusters") {
            self.target.require("sm_90 9.0", "`nvvm.blocksareclusters`", place)?;
            if !has(".reqntid") || !has(".reqnctapercluster") {
                return Err(
                    place.error("`nvvm.blocksareclusters` needs `nvvm.reqntid` and `nvvm.cluster_dim`")
                );
            }
            text += "\n.blocksareclusters";
        } else if attributes.has("nvvm.cluster_dim") {
            self.target.require("sm_90", "`nvvm.cluster_dim`", place)?;
            text += "\n.explicitcluster";
        }
        Ok(text)
    }
}
