//! What is decided for SPIR-V and for HVX. `tests/toolchains/` runs their output.

mod hvx;
mod spirv;

use ptx_opt::{CompileOptions, Compiled, Emit, Error};

fn compile(source: &str, emit: Emit, names: &[&str]) -> Result<Compiled, Error> {
    let mut options = CompileOptions::default();
    options.emit = emit;
    let list = if emit == Emit::Hvx { &mut options.vtcm } else { &mut options.spirv_extensions };
    list.extend(names.iter().map(|&name| name.to_owned()));
    ptx_opt::compile(source, &options)
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in\n{text}");
}
