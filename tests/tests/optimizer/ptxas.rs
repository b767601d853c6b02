//! What the real assembler makes of the output.

use std::process::Command;

use ptx_opt_tests::tools::{assemble, machine_code, program};
use ptx_opt_tests::{optimize, samples};

fn count(code: &[String], opcode: &str) -> usize {
    code.iter().filter(|found| found.starts_with(opcode)).count()
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn every_sample_assembles_before_and_after() {
    for sample in samples::all() {
        let once = optimize(&sample.ptx);
        for (stage, ptx) in
            [("input", &sample.ptx), ("output", &once), ("output, optimized again", &optimize(&once))]
        {
            assemble(ptx).unwrap_or_else(|error| panic!("{} of {}: {error}\n{ptx}", stage, sample.name));
        }
    }
}

/// `ptxas -g` crashes on an initialized variable inside a function.
#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn tables_assemble_with_debug_information() {
    let output = optimize(include_str!("../../ptx/rewritten/packed.ptx"));
    assert!(output.contains("ld.global.nc"), "{output}");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ptx"), output).unwrap();
    let mut ptxas = Command::new(program("nvidia/cu13/bin/ptxas"));
    assert!(
        ptxas
            .args(["-g", "-c", "-arch=sm_90", "k.ptx"])
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn the_example_has_fewer_machine_instructions() {
    let example = include_str!("../../../examples/bytes-to-floats.ptx");
    assert!(machine_code(&optimize(example)).len() < machine_code(example).len());
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn no_multiplication_gets_fused() {
    let sample = include_str!("../../ptx/unchanged/float-fusion.ptx");
    let kernels = sample.matches(".entry").count();
    for ptx in [sample, &optimize(sample)] {
        let code = machine_code(ptx);
        assert_eq!((count(&code, "FFMA"), count(&code, "FADD")), (0, kernels));
    }

    // Each kernel's hazard is real: these are the rewrites that were held back.
    let careless = sample
        .replace("{%h0, %h1};", "%f4;")
        .replace("setp.lt.u32 %p0, %r0, 1024;", "mov.pred %p0, 1;")
        .replace("and.b32 %r2, %f4, %r1;", "mov.b32 %r2, 0;")
        .replace("@!%p0 bra AGAIN;", "")
        .replace("div.u32 %r2, %r0, %r1;", "mov.b32 %r2, 0;")
        .replace("add.u32 %r2, %r1, 0x3f800000;", "mov.b32 %r2, 0x3f800000;");
    assert_eq!(count(&machine_code(&careless), "FFMA"), kernels);
}
