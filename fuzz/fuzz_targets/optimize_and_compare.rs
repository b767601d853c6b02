//! A generated program means the same after it has been optimized.

#![no_main]

use ptx_opt_fuzz::{load, optimize};
use ptx_opt_generator::{KERNEL_NAME, program};
use ptx_opt_interpreter::{Settings, Verdict, compare};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = program(bytes.as_chunks().0);
    let output = optimize(input.as_bytes()).expect("generated programs are valid");
    assert!(output.functions.iter().all(|function| function.unanalysed.is_none()), "{input}");

    let [original, new] =
        [input.as_bytes(), &output.ptx].map(|ptx| load(ptx).expect("it can be interpreted"));
    if let Verdict::Different(difference) =
        compare(&original, &new, KERNEL_NAME, &Settings { effort: 30, seed: 0 })
    {
        panic!("{difference}\n{input}\n{}", String::from_utf8_lossy(&output.ptx));
    }
});
