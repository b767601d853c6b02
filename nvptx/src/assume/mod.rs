//! What a user promises about the launches of a kernel.

mod check;
mod fact;
mod resolve;

pub use self::check::Check;
pub use self::fact::Fact;
pub(crate) use self::fact::{Relation, Subject};
pub use self::resolve::{Misfit, Promise, Promises};
