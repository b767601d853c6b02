//! What is known about an integer of 1 to 128 bits, and how operations carry that knowledge along.
//!
//! A [`Facts`] stands for a set of integers, described by known bits, an unsigned range and a signed range.
//! Each operation on it returns a set that holds every result the operation can give for members of its
//! operands.
//!
//! ```
//! use ptx_opt_known_bits::Facts;
//!
//! let nibble = Facts::unknown(4).zext(8);
//! let offset = nibble.shl(Facts::constant(8, 2)) + Facts::constant(8, 1);
//! assert_eq!(offset.to_string(), "00????01");
//! assert_eq!(offset.udiv(Facts::constant(8, 3)), Facts::between(8, 0, 20));
//! ```
//!
//! Arithmetic wraps. Both operands of a binary operation have the same width, except a shift's amount.

#![warn(missing_docs)]

mod add;
mod assume;
mod bits;
mod compare;
mod constraints;
mod count;
pub mod demanded;
mod divide;
mod facts;
mod lattice;
mod logic;
mod multiply;
mod resize;
mod shift;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;
pub mod word;

pub use facts::Facts;
