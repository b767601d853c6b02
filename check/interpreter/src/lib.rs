//! Runs one thread of a PTX function, and compares two versions of a function by what they do.
//!
//! This is the optimizer's oracle, so it shares the parser with it and nothing else.
//!
//! The original runs first and makes up its surroundings as it goes: parameters, memory, and what other
//! threads answer. The new version then runs in the same surroundings. It must leave the same bytes in
//! memory at each ordered effect, have the same effects in the same order, and end in the same way.
//!
//! ```
//! use ptx_opt_interpreter::{Program, Settings, Verdict, compare};
//! use ptx_opt_syntax::Module;
//!
//! let program = |instruction: &str| {
//!     let text = format!(
//!         ".version 8.0 .target sm_90 .func (.reg .b32 y) f(.reg .b32 x) {{ {instruction}; ret; }}"
//!     );
//!     Program::new(&Module::parse(text.as_bytes()).unwrap()).unwrap()
//! };
//! let (divide, shift) = (program("div.s32 y, x, 4"), program("shr.s32 y, x, 2"));
//! assert!(matches!(compare(&divide, &shift, "f", &Settings::default()), Verdict::Different(_)));
//! ```

mod code;
mod compare;
mod compile;
mod difference;
mod execute;
mod float;
mod initializer;
mod inputs;
mod integer;
mod lanes;
mod launch;
mod layout;
mod linkage;
mod machine;
mod memory;
mod overlap;
mod probe;
mod program;
mod promise;
mod random;
mod search;
mod value;
mod world;
mod zero_divisions;

pub use self::compare::{Coverage, Settings, Verdict, compare, compare_modules, observe};
pub use self::difference::{Difference, SourceLine};
pub use self::execute::{BUFFER, Byte, execute};
pub use self::program::Program;
pub use self::promise::{Promise, Promised};
