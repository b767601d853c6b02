//! The passes. Each reads one version of a function and writes the next, so none sees facts that another's
//! changes have outdated.

mod emit;
mod values;

pub(crate) use self::values::simplify_values;
pub use self::values::{RULES, equalities};
