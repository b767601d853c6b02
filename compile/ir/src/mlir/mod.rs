//! MLIR as text, in the `llvm`, `nvvm` and `ptr` dialects.

mod print;
mod read;

pub use self::print::print;
pub(crate) use self::print::type_name;
pub(crate) use self::read::read;

/// The attributes of functions that MLIR has its own names for, and those in LLVM IR.
const FUNCTION_ATTRIBUTES: [(&str, &str); 11] = [
    ("always_inline", "alwaysinline"),
    ("convergent", "convergent"),
    ("no_inline", "noinline"),
    ("no_unwind", "nounwind"),
    ("optimize_none", "optnone"),
    ("will_return", "willreturn"),
    ("denormal_fp_math", "denormal-fp-math"),
    ("denormal_fp_math_f32", "denormal-fp-math-f32"),
    ("instrument_function_entry", "instrument-function-entry"),
    ("instrument_function_exit", "instrument-function-exit"),
    ("target_cpu", "target-cpu"),
];

/// MLIR's words for calling conventions, and those in LLVM IR.
const CONVENTIONS: [(&str, &str); 6] = [
    ("fastcc", "fastcc"),
    ("coldcc", "coldcc"),
    ("ptx_kernelcc", "ptx_kernel"),
    ("ptx_devicecc", "ptx_device"),
    ("spir_kernelcc", "spir_kernel"),
    ("spir_funccc", "spir_func"),
];

/// Those other than the default, in the order of their numbers.
const VISIBILITIES: [&str; 2] = ["hidden", "protected"];

/// How a flag of the module merges with another's, by its number in LLVM IR.
const FLAG_BEHAVIORS: [(&str, u128); 5] =
    [("error", 1), ("warning", 2), ("override", 4), ("max", 7), ("min", 8)];

/// What `nvvm.annotations` says of variables. Each is an attribute after `nvvm.`, which MLIR 22 cannot translate.
const VARIABLE_KINDS: [&str; 4] = ["managed", "sampler", "surface", "texture"];
