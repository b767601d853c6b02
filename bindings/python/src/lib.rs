//! The module `ptx_opt._native`. It deals in bytes; `ptx_opt/__init__.py` makes it pleasant.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::num::NonZeroUsize;
    use std::path::PathBuf;

    use ptx_opt::command::Launcher;
    use ptx_opt::command::jit::{self as hook, Answer, Module, Request};
    use ptx_opt::log::{self, Findings};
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
    #[expect(clippy::too_many_arguments)]
    fn optimize(
        python: Python,
        ptx: &[u8],
        assume: Vec<String>,
        expect: Vec<String>,
        check_assumptions: bool,
        skip_unmatched_assumptions: bool,
        threads: Option<NonZeroUsize>,
        is_logged: bool,
    ) -> PyResult<(Vec<u8>, Vec<String>)> {
        let mut options = options(assume, expect, threads);
        options.check_assumptions = check_assumptions;
        options.skip_unmatched_assumptions = skip_unmatched_assumptions;
        let is_logged = is_logged && log::folder().is_some();
        options.estimate = is_logged;
        let outcome = python.detach(|| ptx_opt::optimize(ptx, &options));
        let complaint = is_logged.then(|| {
            let module = Module { route: "python".into(), name: "<ptx>".into(), ptx: ptx.into() };
            match &outcome {
                Ok(optimized) => module.log(Ok(&Findings::from(optimized))),
                Err(error) => module.log(Err(&error.to_string())),
            }
        });
        let optimized = outcome.map_err(raise)?;
        Ok((optimized.ptx, optimized.warnings.into_iter().chain(complaint.flatten()).collect()))
    }

    #[pyfunction]
    #[expect(clippy::too_many_arguments)]
    fn jit(
        python: Python,
        route: String,
        name: String,
        ptx: Vec<u8>,
        flags: Vec<String>,
        ptxas: Option<PathBuf>,
        nvdisasm: Option<PathBuf>,
        ptxas_options: Vec<OsString>,
        assembles: bool,
        complaints: Vec<String>,
        is_guest: bool,
    ) -> Answer {
        if is_guest {
            hook::run_as_guest();
        }
        let request = Request { flags, ptxas, nvdisasm, ptxas_options, assembles, complaints };
        python.detach(|| Module { route, name, ptx }.optimize(&request))
    }

    /// The warnings.
    #[pyfunction]
    fn pass_over(route: String, name: String, ptx: Vec<u8>, reason: &str, is_fault: bool) -> Vec<String> {
        Module { route, name, ptx }.pass_over(reason, is_fault)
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
