//! What the end-to-end tests share.

pub mod ir;
pub mod programs;
pub mod samples;
pub mod signature;
pub mod tools;

use ptx_opt::Options;
use ptx_opt_nvptx::function::Function;
use ptx_opt_nvptx::{Analyses, Optimizer, Task};
use ptx_opt_syntax::Module;

pub fn assuming(facts: &[impl AsRef<str>]) -> Options {
    let mut options = Options::default();
    options.assume = facts.iter().map(|fact| fact.as_ref().to_owned()).collect();
    options.threads = std::num::NonZeroUsize::new(1);
    options
}

/// The optimized text. Every function must be analysed.
pub fn optimize(ptx: &str) -> String {
    optimize_with(ptx, &Options::default())
}

pub fn optimize_with(ptx: &str, options: &Options) -> String {
    let optimized =
        ptx_opt::optimize(ptx, options).unwrap_or_else(|error| panic!("{error}\n{}", error.excerpt));
    for function in &optimized.functions {
        assert_eq!(function.unanalysed, None, "in {}", function.name);
    }
    String::from_utf8(optimized.ptx).expect("text stays text")
}

/// Calls `inspect` with the module's last function, its DAG and its analyses.
pub fn with_analyses<T>(ptx: &str, inspect: impl FnOnce(&Function, Analyses) -> T) -> T {
    let module = Module::parse(ptx.as_bytes()).unwrap();
    let (signature, body) = module.definitions().last().unwrap();
    let task = Task {
        function: signature,
        statements: &module.statements(body).unwrap(),
        assumptions: &Default::default(),
        expectations: None,
    };
    let optimizer = Optimizer::new(&module);
    let function = optimizer.decode(task).unwrap_or_else(|error| panic!("{ptx}: {error:?}"));
    inspect(&function, Analyses::new(&function, &task.target()))
}

/// A module whose one function has `body`, and registers of every width.
pub fn module_with(body: &str) -> String {
    format!(
        ".version 8.8\n.target sm_100\n.address_size 64\n.visible .func f(.reg .b64 m)\n{{\n\
         .reg .pred %p<9>; .reg .b8 %c<9>; .reg .b16 %h<9>; .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .b128 %q<9>;\n\
         {body}\n}}\n"
    )
}

/// The register of [`module_with`] that has this width and number.
pub fn register(width: u32, number: usize) -> String {
    let stems = [(1, "%p"), (8, "%c"), (16, "%h"), (32, "%r"), (64, "%rd"), (128, "%q")];
    format!("{}{number}", stems.iter().find(|stem| stem.0 == width).expect("a register has this width").1)
}
