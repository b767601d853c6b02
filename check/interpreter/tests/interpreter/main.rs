//! Tests the interpreter through its public interface.

mod bad_input;
mod control;
mod division;
mod duplication;
mod effects;
mod expanded_division;
mod float_rewrites;
mod floats;
mod lanes;
mod memory;
mod merging;
mod spaces;
mod surroundings;
mod tables;
mod undefined;
mod vectors;

use ptx_opt_interpreter::{Coverage, Difference, Program, Settings, Verdict, compare, observe};
use ptx_opt_syntax::Error;
use ptx_opt_syntax::Module;

const HEADER: &str = ".version 8.8 .target sm_100 .address_size 64";
const REGISTERS: &str =
    ".reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<9>; .reg .b64 %d<9>; .reg .b128 %q<9>; .reg .f32 %f<9>;";

fn try_module(items: &str) -> Result<Program, Error> {
    Program::new(&Module::parse(format!("{HEADER} {items}").as_bytes())?)
}

fn module(items: &str) -> Program {
    try_module(items).unwrap_or_else(|error| panic!("{} in {items}", error.message))
}

/// The kernel `f`, with pointers in `%d1` and `%d2` and numbers in `%r1` and `%r2`. `body` starts on line 2.
fn kernel(body: &str) -> String {
    format!(
        ".shared .align 4 .b8 tile[64]; .extern .func outside(.param .b64 x); \
         .entry f(.param .u64 out, .param .u64 in, .param .u32 m, .param .u32 n) {{ {REGISTERS} \
         ld.param.u64 %d1, [out]; ld.param.u64 %d2, [in]; \
         ld.param.u32 %r1, [m]; ld.param.u32 %r2, [n];\n{body} }}"
    )
}

/// Adds a store of `%r0`.
fn stored(body: &str) -> String {
    format!("{body} st.global.u32 [%d1], %r0;")
}

fn verdict(original: &str, new: &str) -> Verdict {
    compare(&module(original), &module(new), "f", &Settings::default())
}

#[track_caller]
fn coverage(original: &str, new: &str) -> Coverage {
    match verdict(original, new) {
        Verdict::Same(coverage) => coverage,
        Verdict::Different(difference) => panic!("{difference}"),
    }
}

#[track_caller]
fn difference(original: &str, new: &str) -> Difference {
    match verdict(original, new) {
        Verdict::Same(coverage) => panic!("no difference found: {coverage:?}\n{original}\n{new}"),
        Verdict::Different(difference) => *difference,
    }
}

#[track_caller]
fn assert_same(original: &str, new: &str) {
    let coverage = coverage(&kernel(original), &kernel(new));
    assert!(coverage.conclusive_runs > 0, "{coverage:?}");
}

#[track_caller]
fn assert_differs(original: &str, new: &str, message: &str) {
    let difference = difference(&kernel(original), &kernel(new));
    assert!(difference.what.contains(message), "{difference}");
}

/// The last defined value that `f` writes to `register` in the run with this seed.
fn last_write(program: &Program, register: &str, seed: u64) -> Option<u128> {
    let mut last = None;
    observe(program, "f", seed, |_, name, value| last = if name == register { Some(value) } else { last });
    last
}

/// What `register` ends up with in many runs.
fn values(items: &str, register: &str) -> Vec<u128> {
    let program = module(items);
    let values: Vec<_> = (0..1000).filter_map(|seed| last_write(&program, register, seed)).collect();
    assert!(!values.is_empty(), "{register} is never written");
    values
}
