//! The `ptx-opt` command. It lives in the library, so that the Python package can run it too.

use std::env;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ptx_opt::command::run(&env::current_exe().unwrap_or_default(), &Vec::from_iter(env::args_os())).into()
}
