//! The module `ptx_opt._native`. It deals in bytes; `ptx_opt/__init__.py` makes it pleasant.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::num::NonZeroUsize;
    use std::path::PathBuf;

    use ptx_opt::command::Launcher;
    use ptx_opt::{Culprit, ExplainOptions, Format, Options};
    use pyo3::prelude::*;

    pyo3::import_exception!(ptx_opt, Error);

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    fn raise(error: ptx_opt::Error) -> PyErr {
        let place = |number: usize| (error.culprit == Culprit::Module).then_some(number);
        Error::new_err((error.message.clone(), place(error.line), place(error.column), error.excerpt.clone()))
    }

    fn options(assume: Vec<String>, expect: Vec<String>, threads: Option<NonZeroUsize>) -> Options {
        let mut options = Options::default();
        (options.assume, options.expect, options.threads) = (assume, expect, threads);
        options
    }

    /// The PTX, and the warnings.
    #[pyfunction]
    fn optimize(
        python: Python,
        ptx: &[u8],
        assume: Vec<String>,
        expect: Vec<String>,
        check_assumptions: bool,
        skip_unmatched_assumptions: bool,
        threads: Option<NonZeroUsize>,
    ) -> PyResult<(Vec<u8>, Vec<String>)> {
        let mut options = options(assume, expect, threads);
        options.check_assumptions = check_assumptions;
        options.skip_unmatched_assumptions = skip_unmatched_assumptions;
        let optimized = python.detach(|| ptx_opt::optimize(ptx, &options)).map_err(raise)?;
        Ok((optimized.ptx, optimized.warnings))
    }

    /// The JSON.
    #[pyfunction]
    fn explain(
        python: Python,
        ptx: &[u8],
        assume: Vec<String>,
        expect: Vec<String>,
        function: Option<String>,
        hints: bool,
        threads: Option<NonZeroUsize>,
    ) -> PyResult<String> {
        let (options, mut wanted) = (options(assume, expect, threads), ExplainOptions::default());
        (wanted.function, wanted.hints) = (function, hints);
        python.detach(|| Ok(ptx_opt::explain(ptx, &options, &wanted)?.render(Format::Json))).map_err(raise)
    }

    #[pyfunction]
    fn command(python: Python, program: PathBuf, words: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
        python.detach(|| ptx_opt::command::run(Launcher { program: &program, words: &words }, &arguments))
    }
}
