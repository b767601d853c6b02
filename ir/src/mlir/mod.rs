//! MLIR as text, in the `llvm`, `nvvm` and `ptr` dialects.

mod print;
mod read;

pub use self::print::print;
pub(crate) use self::print::type_name;
pub(crate) use self::read::read;

/// The attributes of functions that MLIR has its own names for, and those in LLVM IR.
const FUNCTION_ATTRIBUTES: [(&str, &str); 9] = [
    ("always_inline", "alwaysinline"),
    ("convergent", "convergent"),
    ("no_inline", "noinline"),
    ("no_unwind", "nounwind"),
    ("optimize_none", "optnone"),
    ("will_return", "willreturn"),
    ("denormal_fp_math", "denormal-fp-math"),
    ("denormal_fp_math_f32", "denormal-fp-math-f32"),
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
