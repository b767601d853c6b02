//! The alignments in a data layout, which LLVM gives to an access or an `alloca` that states none.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::{Definition, Module, Op, Symbol, Type, TypeKind, Types};

/// What holds where a data layout says nothing. A float or a vector that has no entry is aligned to its size.
const DEFAULTS: &str = "i8:8-i16:16-i32:32-i64:32:64-p:64:64-a:0:64";

/// In bytes.
#[derive(Clone, Copy)]
pub(crate) struct Alignment {
    pub required: u64,
    preferred: u64,
}

/// By the letter of an entry, and its width or its address space.
pub(crate) struct Alignments {
    entries: BTreeMap<(char, u32), Alignment>,
    found: FxHashMap<Type, Alignment>,
}

impl Alignments {
    pub fn new(data_layout: &str) -> Self {
        let entry = |item: &str| {
            let (letter, mut parts) = (item.chars().next()?, item.get(1..)?.split(':'));
            let key = parts.next()?.parse().unwrap_or(0);
            // The entry of a pointer has its width first.
            let mut bytes = parts
                .skip((letter == 'p').into())
                .filter_map(|bits| Some(u64::from(bits.parse::<u16>().ok()? / 8).next_power_of_two()));
            let required = bytes.next()?;
            Some(((letter, key), Alignment { required, preferred: bytes.next().unwrap_or(required) }))
        };
        let entries = DEFAULTS.split('-').chain(data_layout.split('-')).filter_map(entry).collect();
        Self { entries, found: FxHashMap::default() }
    }

    /// A width that has no entry takes that of the next wider integer, or else of the widest.
    pub fn of_integer(&self, width: u32) -> Alignment {
        let mut wider = self.entries.range(('i', width)..('j', 0));
        *wider.next().or(self.entries.range(..('j', 0)).next_back()).expect("there are defaults").1
    }

    /// The type must have a size.
    fn of(&mut self, types: &Types, ty: Type) -> Alignment {
        if let Some(&known) = self.found.get(&ty) {
            return known;
        }
        let alignment = match *types.shape(ty) {
            TypeKind::Array(_, element) => self.of(types, element),
            TypeKind::Struct { ref fields, is_packed } => {
                let any = self.entries[&('a', 0)];
                let of_fields = fields.iter().map(|&it| self.of(types, it).required);
                let required = if is_packed { 1 } else { of_fields.fold(any.required, u64::max) };
                Alignment { required, preferred: required.max(any.preferred) }
            }
            TypeKind::Integer(width) => self.of_integer(width),
            TypeKind::Pointer(space) => *self.entries.get(&('p', space)).unwrap_or(&self.entries[&('p', 0)]),
            _ => {
                let (lanes, size) = (types.lanes(ty), types.layout(ty).size);
                let key = lanes
                    .map_or(('f', types.width(ty)), |lanes| ('v', lanes.saturating_mul(types.width(ty))));
                self.entries.get(&key).copied().unwrap_or(Alignment { required: size, preferred: size })
            }
        };
        self.found.insert(ty, alignment);
        alignment
    }
}

impl Types {
    /// What LLVM gives to an `alloca` on NVPTX.
    pub fn preferred_alignment(&self, ty: Type) -> u64 {
        let element = std::iter::successors(Some(ty), |&ty| match self[ty] {
            TypeKind::Array(_, element) => Some(element),
            _ => None,
        });
        let is_struct = element.last().is_some_and(|ty| matches!(self.shape(ty), TypeKind::Struct { .. }));
        self.layout(ty).alignment.max(if is_struct { 8 } else { 1 })
    }
}

impl Module {
    /// States the alignments that some functions leave out, as `mlir-translate` does. It goes by the data layout of
    /// their own module alone, so without one an `i64` is aligned to four bytes on every target.
    pub(crate) fn state_alignments(&mut self, functions: &[Symbol], data_layout: &str) {
        let mut alignments = Alignments::new(data_layout);
        for &symbol in functions {
            let Some(function) = self[symbol].function() else { continue };
            let mut missing = Vec::new();
            for (inst, instruction) in function.body.iter().flat_map(|body| &body.instructions) {
                let ty = match instruction.op {
                    Op::Load(access) if access.alignment.is_none() && access.ordering.is_none() => {
                        instruction.ty
                    }
                    Op::Store(access) if access.alignment.is_none() && access.ordering.is_none() => {
                        self.type_of(function, instruction.operands[0])
                    }
                    Op::Allocate { element, alignment: None } => element,
                    _ => continue,
                };
                missing.extend(self.types.sized(ty).map(|_| (inst, alignments.of(&self.types, ty))));
            }
            let Definition::Function(function) = &mut self[symbol].definition else { continue };
            let Some(body) = &mut function.body else { continue };
            for (inst, found) in missing {
                match &mut body.instructions[inst].op {
                    Op::Load(access) | Op::Store(access) => access.alignment = Some(found.required),
                    Op::Allocate { alignment, .. } => *alignment = Some(found.preferred),
                    _ => unreachable!("nothing else lacks one"),
                }
            }
        }
    }
}
