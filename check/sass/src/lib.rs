//! Runs one thread of NVIDIA machine code for sm_80 to sm_120, counts what it executes and records what it stores.
//!
//! It shares no code with the optimizer, so it can judge it. `docs/machine-code.md` describes the model.
//!
//! ```
//! use ptx_opt_sass::{Listing, NotRun, Ptx, compare, find_launches};
//!
//! fn report(ptx: &str, before: &str, after: &str) -> Result<(), NotRun> {
//!     let (ptx, before, after) = (Ptx::new(ptx), Listing::parse(before), Listing::parse(after));
//!     for original in before.kernels() {
//!         let Some(optimized) = after.kernel(original.name()) else { continue };
//!         let launches = find_launches(original, &ptx, &[])?;
//!         let comparison = compare(original, optimized, &launches)?;
//!         println!("{:.3} {:?}", comparison.ratio(), comparison.difference);
//!     }
//!     Ok(())
//! }
//! ```

mod attributes;
mod compare;
mod constants;
mod contents;
mod data;
mod decoder;
mod draw;
mod facts;
mod ieee;
mod instructions;
mod kernel;
mod launch;
mod listing;
mod memory;
mod operand;
mod ptx;
mod run;
mod search;
mod signature;
mod spin;
mod thread;
mod value;

pub use compare::{Comparison, compare};
pub use facts::{Fact, Subject};
pub use kernel::Kernel;
pub use launch::Launch;
pub use listing::{Listing, NVDISASM_FLAGS};
pub use ptx::Ptx;
pub use run::{NotRun, Reason, Run};
pub use search::find_launches;
