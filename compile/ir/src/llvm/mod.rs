//! LLVM IR as text: read as LLVM 19 and later print it, and printed for LLVM 22.

mod print;
mod read;
pub(crate) mod words;

pub use self::print::print;
pub(crate) use self::print::type_name;
pub(crate) use self::read::read;
