//! Decides whether and how one gather or scatter is converted.

use std::fmt::{self, Display};

use ptx_opt_ir::{Instruction, Module, Op, Symbol, Value, quoted};
use ptx_opt_lanes::Access;

use crate::vtcm::{Region, Size};
use crate::{Vtcm, features};

/// The hardware drops a negative offset.
const MAX_OFFSET: u128 = i32::MAX as u128 - 4;

/// The most VTCM that a Hexagon has.
const LARGEST_PAGE: u128 = 8 << 20;

pub struct Plan {
    pub is_gather: bool,
    pub root: Value,
    pub lanes: u32,
    /// Of one lane.
    pub bytes: u32,
    /// The last byte that a lane can touch, from the base.
    pub last_byte: u32,
    /// Whether the base is the root rounded down, since that may not be aligned to a unit.
    pub rounds_base: bool,
    pub is_masked: bool,
    /// How far apart the lanes of a scatter are that may have one address.
    pub clashes: Vec<u32>,
}

impl Plan {
    /// An error is the fact that is missing.
    pub fn new(
        module: &Module,
        owner: Symbol,
        vtcm: &Vtcm,
        instruction: &Instruction,
        access: Option<&Access>,
    ) -> Result<Self, String> {
        let (Op::Masked(kind, alignment), Some(function)) = (&instruction.op, module[owner].function())
        else {
            unreachable!("it is a masked access in a function")
        };
        let (types, ty) = (&module.types, module.type_of(function, kind.parts(&instruction.operands)[2]));
        let (lanes, bytes) = match (types.lanes(ty), types.width(ty)) {
            (Some(lanes @ 32), width @ (32 | 16 | 8))
            | (Some(lanes @ 64), width @ (16 | 8))
            | (Some(lanes @ 128), width @ 8)
                if types.space(ty).is_none() =>
            {
                (lanes, width / 8)
            }
            _ => return Err(format!("HVX has none for {}", module.describe(ty))),
        };
        features::check(&module.attribute_sets[function.attributes])?;
        let access = access.ok_or("it is never reached, or its function is too large to analyse")?;
        let Region { name, size, alignment: root_alignment } = vtcm.region(module, owner, access.root)?;
        let offsets = access
            .live_lanes()
            .map(|lane| lane.offset)
            .reduce(|a, b| a.join(b))
            .ok_or("no lane is ever enabled")?;
        let reach = offsets.unsigned_max() + u128::from(bytes);
        let end = match size {
            // That so many bytes can be read does not say that no more are.
            Size::Assumed(_) if reach <= LARGEST_PAGE => reach,
            Size::Given(_) | Size::Assumed(_) if offsets.signed_max() < 0 => {
                return Err("its offsets are all negative".into());
            }
            Size::Given(size) | Size::Assumed(size)
                if (bytes.into()..=LARGEST_PAGE).contains(&size.into()) =>
            {
                reach.min(size.into())
            }
            Size::Given(size) | Size::Assumed(size) => {
                return Err(format!("no table in one page of VTCM has {size} bytes of such lanes"));
            }
            Size::Dereferenceable(size) if reach <= MAX_OFFSET.min(size.into()) => reach,
            Size::Unknown if reach <= LARGEST_PAGE => reach,
            _ => {
                let place = match size {
                    Size::Dereferenceable(size) => format!("the {size} bytes that are dereferenceable"),
                    _ => "one page".into(),
                };
                return Err(format!(
                    "an enabled lane's offset may be anywhere from {} to {}, which is not proved to lie inside {place}; \
                     give the size of the table, as in {}",
                    offsets.signed_min(),
                    offsets.signed_max(),
                    quoted(format!("--vtcm {name}=4096")),
                ));
            }
        };

        let steps_evenly = offsets.trailing_zeros() >= bytes.ilog2();
        if *alignment < bytes.into() && !(steps_evenly && root_alignment >= bytes.into()) {
            return Err(format!("its addresses are not known to be multiples of {bytes}"));
        }
        // An aligned address at an aligned offset shows that the root is aligned too.
        let rounds_base = root_alignment < bytes.max(2).into() && !(steps_evenly && bytes > 1);
        Ok(Self {
            is_gather: kind.is_load(),
            root: access.root.expect("it has a region"),
            lanes,
            bytes,
            last_byte: (end as u32 - 1 + if rounds_base { bytes.max(2) - 1 } else { 0 }) | 1,
            rounds_base,
            is_masked: !access.is_fully_enabled(),
            clashes: if kind.is_load() { Vec::new() } else { access.clashes(bytes, true) },
        })
    }

    /// The bytes that the hardware moves for a lane.
    pub fn unit(&self) -> u32 {
        self.bytes.max(2)
    }

    pub fn offset_bits(&self) -> u32 {
        if self.bytes < 4 && self.last_byte <= u16::MAX.into() { 16 } else { 32 }
    }

    pub fn mnemonic(&self) -> String {
        let sizes = match (self.unit(), self.offset_bits()) {
            (4, _) => "w",
            (_, 16) => "h",
            _ => "hw",
        };
        format!("v{}m{sizes}q", if self.is_gather { "gather" } else { "scatter" })
    }
}

impl Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "`{}` over {} bytes, with {}-bit offsets",
            self.mnemonic(),
            self.last_byte + 1,
            self.offset_bits()
        )?;
        match self.clashes.len() {
            0 => Ok(()),
            count => write!(out, " and {count} comparisons, since its lanes are not proved to differ"),
        }
    }
}
