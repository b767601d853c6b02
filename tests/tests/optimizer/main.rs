//! The tests of the optimizer. They are one program, since each takes long to build.

mod assumptions;
mod dag;
mod editor;
mod errors;
mod expectations;
mod explanations;
mod inputs;
mod loops;
mod machine_code;
mod properties;
mod ptxas;
mod rule_list;
mod snapshots;
mod threads;
mod vectors;
