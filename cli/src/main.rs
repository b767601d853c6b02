//! The `ptx-opt` command. It lives in the library, so that the Python package can run it too.

use std::env;
use std::process::ExitCode;

use ptx_opt::command::{self, Launcher};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let program = env::current_exe().unwrap_or_default();
    let launcher = Launcher { program: &program, words: &[program.clone().into()] };
    command::run(launcher, &Vec::from_iter(env::args_os())).into()
}
