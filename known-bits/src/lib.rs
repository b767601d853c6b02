#![doc = include_str!("../README.md")]
#![no_std]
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
mod multiply_high;
mod parse;
mod print;
mod remainders;
mod resize;
mod rotate;
mod shift;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;
pub mod word;

pub use facts::Facts;
pub use parse::ParseFactsError;
