//! Where things lie in memory.
//!
//! A module is read with NVPTX's alignments, which `llc` too puts in place of a module's own: every scalar and vector
//! is aligned to its size, rounded up to a power of two. A data layout that states another alignment is refused, but one
//! that leaves out `i64` or `i128` implies a smaller one, which the other targets follow.

use crate::alignments::Alignments;
use crate::limits::{MAX_NESTING, MAX_TYPE_BYTES, too_deep};
use crate::{Module, Result, Span, Type, TypeKind, Types, Value, quoted};

/// NVPTX's address space for tensor memory, which only the instructions of `tcgen05` can reach.
pub const TENSOR_MEMORY: u32 = 6;

#[derive(Clone, Debug)]
pub struct Layout {
    /// With the padding at its end.
    pub size: u64,
    pub alignment: u64,
    /// How many scalars it is made of. An empty member counts as one here, but holds none.
    pub(crate) weight: u64,
    /// How many scalars it is made of.
    pub scalars: u64,
    depth: u32,
    /// The offset of each field of a struct, and how many scalars come before it.
    fields: Vec<(u64, u64)>,
}

const NATURAL_ALIGNMENTS: &str = "i64:64-i128:128";

impl Layout {
    /// Whether both have the same size, and their fields the same offsets.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.size == other.size && self.fields == other.fields
    }
}

/// What one index of a `getelementptr` adds to the address.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Field(u64),
    /// With the bytes that it counts in.
    Index(Value, u64),
}

impl Types {
    /// The type must be one that the module has in memory or as a value.
    pub fn layout(&self, ty: Type) -> &Layout {
        self.sized(ty).expect("a verified module uses only sized types")
    }

    pub fn sized(&self, ty: Type) -> Option<&Layout> {
        self.layouts.get(ty.0 as usize)?.as_ref()
    }

    /// The offset of an array's element or a struct's field, and how many scalars come before it.
    pub fn position(&self, ty: Type, index: u64) -> (u64, u64) {
        match *self.shape(ty) {
            TypeKind::Array(_, member) | TypeKind::Vector(_, member) => {
                (index * self.layout(member).size, index * self.layout(member).scalars)
            }
            _ => self.layout(ty).fields[index as usize],
        }
    }

    /// Takes the widths of pointers from a data layout, or without one from the triple.
    pub(crate) fn set_target(
        &mut self,
        triple: Option<&str>,
        layout: Option<&str>,
        place: Span,
    ) -> Result<()> {
        let machine = triple.and_then(|triple| triple.split('-').next()).unwrap_or_default();
        let is_narrow = matches!(machine, "nvptx" | "hexagon" | "spir") || machine.starts_with("spirv32");
        self.pointer_widths = FromIterator::from_iter([(0, if is_narrow { 32 } else { 64 })]);
        if machine.is_empty() || machine.starts_with("nvptx") {
            self.pointer_widths.insert(TENSOR_MEMORY, 32);
        }
        for item in layout.unwrap_or_default().split('-') {
            let parts = Vec::from_iter(item.split(':'));
            let is_usual = match (item.bytes().next(), &parts[..]) {
                (Some(b'p'), [space, width @ ("32" | "64"), more @ ..]) => {
                    let (space, bits) =
                        (space[1..].parse().unwrap_or(0), if *width == "32" { 32 } else { 64 });
                    self.pointer_widths.insert(space, bits);
                    more.iter().all(|it| it == width)
                }
                (Some(b'i' | b'f' | b'v'), [size, alignment, ..]) => {
                    let natural =
                        size[1..].parse().map(|bits: u16| u32::from(bits).max(8).next_power_of_two());
                    natural == alignment.parse()
                }
                (Some(b'a'), [_, alignment, ..]) => matches!(*alignment, "0" | "8"),
                (Some(b'E'), _) => return Err(place.unsupported("a big-endian data layout")),
                (first, _) => first != Some(b'p'),
            };
            if !is_usual {
                return Err(place.unsupported(format!("{} in a data layout", quoted(item))));
            }
        }
        Ok(())
    }

    /// Works out the layout of every type that has one.
    pub fn lay_out(&mut self) -> Result<()> {
        self.lay_out_by(NATURAL_ALIGNMENTS)
    }

    fn lay_out_by(&mut self, data_layout: &str) -> Result<()> {
        let alignments = Alignments::new(data_layout);
        let mut is_done = Vec::from_iter(self.all().map(|_| false));
        self.layouts = vec![None; is_done.len()];
        self.all().try_for_each(|ty| self.lay_out_one(ty, &alignments, 0, &mut is_done))
    }

    fn lay_out_one(
        &mut self,
        ty: Type,
        alignments: &Alignments,
        depth: u32,
        is_done: &mut [bool],
    ) -> Result<()> {
        if is_done[ty.0 as usize] {
            return Ok(());
        }
        let place = self.spans.get(&ty).copied().unwrap_or_default();
        if depth > MAX_NESTING {
            return Err(place
                .error(format!("this type holds itself, or nests deeper than the limit of {MAX_NESTING}")));
        }
        let members = match self.shape(ty) {
            TypeKind::Array(_, member) => vec![*member],
            TypeKind::Struct { fields, .. } => fields.clone(),
            _ => Vec::new(),
        };
        members
            .into_iter()
            .try_for_each(|member| self.lay_out_one(member, alignments, depth + 1, is_done))?;
        let layout = self.arranged(ty, alignments);
        match &layout {
            Some(layout) if layout.depth > MAX_NESTING => return Err(too_deep(place)),
            Some(layout) if layout.size > MAX_TYPE_BYTES => {
                return Err(place.error("this type is larger than the limit of 1 TiB"));
            }
            _ => (self.layouts[ty.0 as usize], is_done[ty.0 as usize]) = (layout, true),
        }
        Ok(())
    }

    fn arranged(&self, ty: Type, alignments: &Alignments) -> Option<Layout> {
        let mut whole = Layout { size: 0, alignment: 1, weight: 0, scalars: 0, depth: 0, fields: Vec::new() };
        let mut append = |member: &Layout, count: u64, alignment: u64| {
            let offset = whole.size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
            whole.fields.push((offset, whole.scalars));
            whole.size = offset.saturating_add(member.size.saturating_mul(count));
            whole.scalars = whole.scalars.saturating_add(member.scalars.saturating_mul(count));
            whole.weight = whole.weight.saturating_add(member.weight.max(1).saturating_mul(count));
            (whole.alignment, whole.depth) =
                (whole.alignment.max(alignment), whole.depth.max(member.depth + 1));
        };
        match self.shape(ty) {
            TypeKind::Void | TypeKind::Named(_) => return None,
            TypeKind::Array(length, member) => {
                append(self.sized(*member)?, *length, self.sized(*member)?.alignment)
            }
            TypeKind::Struct { fields, is_packed } => {
                for &field in fields {
                    let field = self.sized(field)?;
                    append(field, 1, if *is_packed { 1 } else { field.alignment });
                }
            }
            kind => {
                let scalars = u64::from(self.lanes(ty).unwrap_or(1));
                let bytes = (scalars * u64::from(self.width(ty))).div_ceil(8);
                let alignment = match *kind {
                    TypeKind::Integer(width) => alignments.of_integer(width).required,
                    _ => bytes.next_power_of_two(),
                };
                let size = bytes.next_multiple_of(alignment);
                return Some(Layout { size, alignment, weight: scalars, scalars, ..whole });
            }
        }
        Some(Layout {
            size: whole.size.checked_next_multiple_of(whole.alignment).unwrap_or(u64::MAX),
            ..whole
        })
    }
}

impl Module {
    /// The steps of a `getelementptr` over `element`, one for each index.
    pub fn steps<'a>(&'a self, element: Type, indices: &'a [Value]) -> impl Iterator<Item = Step> + 'a {
        let (types, mut outer) = (&self.types, None);
        indices.iter().map(move |&index| {
            let (inner, offset) = match outer.map(|outer| (outer, types.shape(outer))) {
                None => (element, None),
                Some((_, &(TypeKind::Array(_, member) | TypeKind::Vector(_, member)))) => (member, None),
                Some((outer, _)) => {
                    let field = self.uniform_bits(index).expect("a field is a constant") as u64;
                    (
                        types.member(outer, field).expect("it has been checked"),
                        Some(types.position(outer, field).0),
                    )
                }
            };
            outer = Some(inner);
            offset.map_or_else(|| Step::Index(index, types.layout(inner).size), Step::Field)
        })
    }

    fn stated_data_layout(&self) -> Option<String> {
        self.data_layout.clone().filter(|it| !it.is_empty())
    }

    /// Lays the types out anew, by the module's data layout or else by its target's.
    pub fn follow_data_layout(&mut self, of_target: &str) -> Result<()> {
        self.types.lay_out_by(self.stated_data_layout().as_deref().unwrap_or(of_target))
    }

    /// Makes it a module for another machine. It is an error if that moves anything that its own data layout has placed.
    pub fn retarget(&mut self, triple: &str, data_layout: &str) -> Result<()> {
        self.follow_data_layout(data_layout)?;
        let before = self.stated_data_layout().map(|_| self.types.clone());
        (self.triple, self.data_layout) = (Some(triple.to_owned()), Some(data_layout.to_owned()));
        self.types.set_target(Some(triple), Some(data_layout), Span::default())?;
        self.types.lay_out_by(data_layout)?;
        let Some(before) = before else { return Ok(()) };
        let has_moved = |&ty: &Type| {
            let both = before.sized(ty).zip(self.types.sized(ty));
            // Every module has all the integer types, whether it uses them or not.
            !matches!(self.types[ty], TypeKind::Integer(_))
                && both.is_some_and(|(old, new)| !old.agrees_with(new))
        };
        match self.types.all().find(has_moved) {
            Some(ty) => Err(self.types.spans.get(&ty).copied().unwrap_or_default().error(format!(
                "the module's data layout arranges {} in another way than {} does",
                self.describe(ty),
                quoted(triple)
            ))),
            None => Ok(()),
        }
    }
}
