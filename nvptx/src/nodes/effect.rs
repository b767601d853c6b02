//! Nodes on the chain: loads, stores, and instructions that are not modelled.

use ptx_opt_known_bits::Facts;

use super::{Field, Launch, Parameters};
use ptx_opt_syntax::Space;

/// After the chain and the guard, a load's operands are its address and any cache policy; a store's are its
/// address, one value per element, and any cache policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Load(Load),
    LoadV2(Load),
    LoadV4(Load),
    LoadV8(Load),
    Store(Access),
    StoreV2(Access),
    StoreV4(Access),
    StoreV8(Access),
    /// A conversion from a float. Like all float arithmetic it is never merged, moved or folded.
    FloatToInteger {
        signed: bool,
    },
    /// Its first operand is this thread's part in it.
    Collective(Collective),
    Opaque,
}

/// An instruction that all the threads of a warp run together, each with a value that has the same facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    /// `shfl` gives the value of a lane that lies before the end of this one's aligned group of lanes. A lane that
    /// does not exist gives any value.
    Shuffle { group: u32 },
    /// `redux.min` and `redux.max` give one of the values.
    Pick,
    /// `redux.and`, `redux.or` and `redux.xor`
    Bitwise { is_xor: bool },
    /// `redux.add`
    Sum,
}

impl Collective {
    pub(super) fn facts(self, each: Facts, launch: &Launch) -> Facts {
        // A last warp can be short of threads, so any number of values from 1 to 32 may be combined.
        let combined =
            |combine: fn(Facts, Facts) -> Facts| (0..5).fold(each, |some, _| some.join(combine(some, some)));
        match self {
            Self::Shuffle { group } if !launch.has_threads_in_multiples_of(group) => {
                Facts::unknown(each.width())
            }
            Self::Shuffle { .. } | Self::Pick => each,
            Self::Bitwise { is_xor: false } => each.bits_only(),
            Self::Bitwise { is_xor: true } => combined(|a, b| a ^ b),
            Self::Sum => combined(|a, b| a + b),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// `None` for a generic address.
    pub space: Option<Space>,
    /// The bits of all the elements together.
    pub memory_width: u32,
    /// Volatile, or part of the memory model, so it happens even if nothing uses its result.
    pub ordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    pub access: Access,
    pub extension: Extension,
    pub path: Path,
    /// What its first element is, if that is part of a kernel parameter.
    pub field: Option<Field>,
    /// Whether it runs only in the launches that are expected.
    pub is_specialized: bool,
}

/// How an element fills a wider register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// The `.b` and `.f` types, which fill with zeros as well.
    Any,
    Zero,
    Sign,
}

/// The route that a load takes to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Coherent,
    /// `ld.global.nc`
    NonCoherent,
    /// `ldu`
    Uniform,
}

impl Access {
    const MAX_WIDTH: u32 = 256;

    /// The width of one element in memory, if `elements` of them make an access that PTX has.
    pub fn from_type_width(self, elements: u32) -> Option<u32> {
        let width = self.memory_width / elements;
        let is_whole = width * elements == self.memory_width && self.memory_width <= Self::MAX_WIDTH;
        (is_whole && width.is_power_of_two() && (8..=128).contains(&width)).then_some(width)
    }
}

impl Load {
    /// Every result bit above the from-type width is zero, or a copy of the sign if the load sign-extends.
    pub(super) fn facts(self, elements: u32, lane: u32, width: u32, parameters: &Parameters) -> Facts {
        let from_type_width = self.access.from_type_width(elements).expect("only valid loads become nodes");
        let element =
            self.field.map_or(Facts::unknown(from_type_width), |first| parameters.facts(first.lane(lane)));
        self.extend(element, width)
    }

    /// Whether nothing can write what it reads while the kernel runs.
    pub fn is_of_read_only_memory(self) -> bool {
        self.path == Path::NonCoherent || matches!(self.access.space, Some(Space::Const | Space::Param))
    }

    pub fn extend(self, element: Facts, width: u32) -> Facts {
        match self.extension {
            Extension::Any | Extension::Zero => element.zext(width),
            Extension::Sign => element.sext(width),
        }
    }
}

impl Effect {
    pub fn load(load: Load, elements: u32) -> Self {
        [Self::Load, Self::LoadV2, Self::LoadV4, Self::LoadV8][elements.ilog2() as usize](load)
    }

    pub fn store(access: Access, elements: u32) -> Self {
        [Self::Store, Self::StoreV2, Self::StoreV4, Self::StoreV8][elements.ilog2() as usize](access)
    }

    /// What a load or store touches.
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Store(access) | Self::StoreV2(access) | Self::StoreV4(access) | Self::StoreV8(access) => {
                Some(access)
            }
            _ => Some(self.as_load()?.0.access),
        }
    }

    /// How many elements it moves.
    pub fn lanes(self) -> u32 {
        match self {
            Self::LoadV2(_) | Self::StoreV2(_) => 2,
            Self::LoadV4(_) | Self::StoreV4(_) => 4,
            Self::LoadV8(_) | Self::StoreV8(_) => 8,
            _ => 1,
        }
    }

    /// The load and its number of elements.
    pub fn as_load(self) -> Option<(Load, u32)> {
        match self {
            Self::Load(load) | Self::LoadV2(load) | Self::LoadV4(load) | Self::LoadV8(load) => {
                Some((load, self.lanes()))
            }
            _ => None,
        }
    }
}
