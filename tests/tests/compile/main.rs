//! The tests of `ptx-opt compile`. They are one program, since each takes long to build.

mod kernels;
mod lowering;
mod readers;
mod targets;
