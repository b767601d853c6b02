//! State spaces, and the addresses in them.

use std::fmt;

use ptx_opt_syntax as syntax;

use super::{Code, Scalar, sign};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Constant,
    Local,
    ClusterShared,
    Parameter,
}

impl Space {
    /// By its number in LLVM.
    pub fn numbered(number: u32) -> Option<Self> {
        Some(match number {
            0 => Self::Generic,
            1 => Self::Global,
            3 => Self::Shared,
            4 => Self::Constant,
            5 => Self::Local,
            7 => Self::ClusterShared,
            101 => Self::Parameter,
            _ => return None,
        })
    }

    /// Whether another thread could write to it.
    pub fn is_contended(self) -> bool {
        !matches!(self, Self::Constant | Self::Local | Self::Parameter)
    }

    pub fn in_ptx(self) -> Option<syntax::Space> {
        Some(match self {
            Self::Generic => return None,
            Self::Global => syntax::Space::Global,
            Self::Shared => syntax::Space::Shared,
            Self::Constant => syntax::Space::Const,
            Self::Local => syntax::Space::Local,
            Self::ClusterShared => syntax::Space::ClusterShared,
            Self::Parameter => syntax::Space::Param,
        })
    }
}

/// As a modifier.
impl fmt::Display for Space {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Generic => "",
            Self::Global => ".global",
            Self::Shared => ".shared",
            Self::Constant => ".const",
            Self::Local => ".local",
            Self::ClusterShared => ".shared::cluster",
            Self::Parameter => ".param",
        })
    }
}

impl Code<'_> {
    pub fn address_of(&self, name: impl fmt::Display, width: u32) -> Scalar {
        let address = self.fresh(width);
        self.line(format_args!("mov.u{width} {address}, {name}"));
        address
    }

    /// The address of the same memory in another space, with this width.
    pub fn convert_address(&self, address: Scalar, from: Space, to: Space, width: u32) -> Scalar {
        let bits = self.target.address_width;
        let convert = |direction, space| {
            self.compute(
                bits,
                format_args!("cvta{direction}{space}.u{bits}"),
                &[self.held(self.resize(address, false, bits))],
            )
        };
        let converted = match (from, to) {
            _ if from == to || address.form == super::Form::Undefined => address,
            (_, Space::Generic) => {
                let known = self.generic_forms.borrow().get(&(address, from)).copied();
                known.unwrap_or_else(|| convert("", from))
            }
            (Space::Generic, _) => {
                let converted = convert(".to", to);
                self.generic_forms.borrow_mut().insert((converted, to), address);
                converted
            }
            _ => self.convert_address(
                self.convert_address(address, from, Space::Generic, bits),
                Space::Generic,
                to,
                width,
            ),
        };
        self.resize(converted, false, width)
    }

    /// An index, extended to `width` and multiplied.
    pub fn scaled(&self, index: Scalar, is_signed: bool, stride: u64, width: u32) -> Scalar {
        let extended = |width| self.resize(index, is_signed, width);
        match index.as_constant() {
            Some(_) => Scalar::constant(
                width,
                extended(width).as_constant().unwrap_or(0).wrapping_mul(stride.into()),
            ),
            None if width == 64 && index.width <= 32 && (2..1 << 31).contains(&stride) => self.compute(
                64,
                format_args!("mul.wide.{}32", sign(is_signed)),
                &[extended(32), Scalar::word(stride as u32)],
            ),
            None if stride.is_power_of_two() => self.shift_left(extended(width), stride.ilog2()),
            None => self.mul(extended(width), Scalar::constant(width, stride.into())),
        }
    }
}
