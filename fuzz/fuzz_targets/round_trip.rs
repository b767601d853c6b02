//! Parsing loses nothing, and what the optimizer prints can be read back.

#![no_main]

use ptx_opt_fuzz::optimize;
use ptx_opt_syntax::{Module, Span};

/// The text of each statement of each function.
fn statements(bytes: &[u8]) -> Option<Vec<Vec<&[u8]>>> {
    let module = Module::parse(bytes).ok()?;
    assert_eq!(module.print([]), bytes[module.text.range()]);
    let texts = |body: Span| {
        Some(module.statements(body).ok()?.iter().map(|statement| &bytes[statement.span.range()]).collect())
    };
    module.functions.iter().filter_map(|function| function.body).map(texts).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(functions) = statements(bytes) else { return };
    // A body is its statements: nothing between them matters.
    for body in functions {
        let rebuilt = [&b".version 8.0 .target sm_90 .func f"[..], &body.join(&b'\n')].concat();
        assert_eq!(statements(&rebuilt), Some(vec![body]));
    }

    let Ok(first) = optimize(bytes) else { return };
    let second = optimize(&first.ptx).expect("the output is valid");
    let printed: Vec<usize> = first.functions.iter().map(|function| function.instructions_after).collect();
    assert_eq!(
        printed,
        second.functions.iter().map(|function| function.instructions_before).collect::<Vec<_>>()
    );
});
