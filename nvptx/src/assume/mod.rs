//! What a user assumes about the launches of a kernel.

mod check;
mod fact;
mod resolve;

pub use self::check::AssumptionCheck;
pub use self::fact::{Fact, Relation, Subject};
pub use self::resolve::{Assumption, Assumptions, Misfit};
