#![doc = include_str!("../README.md")]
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
mod text;
pub mod word;

pub use facts::Facts;
pub use text::ParseFactsError;
