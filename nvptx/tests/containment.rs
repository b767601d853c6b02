//! A fault of ours costs one function its optimization, and not the user a build.

use ptx_opt_nvptx::{Optimizer, Strategy, Task, Unanalysed};
use ptx_opt_syntax::Module;

#[test]
fn a_panic_costs_only_its_own_function() {
    let source =
        ".version 8.0 .target sm_90 .func (.reg .b32 x) f() { mov.u32 x, %laneid; and.b32 x, x, 31; }";
    let module = Module::parse(source.as_bytes()).unwrap();
    let (function, body) = module.definitions().next().unwrap();
    let statements = module.statements(body).unwrap();
    let optimizer = Optimizer::new(&module);
    // The parser never gives a body without its opening brace.
    let outcomes = [&statements[1..], &statements].map(|statements| {
        let task = Task { function, statements, assumptions: &Default::default(), expectations: None };
        let outcome = optimizer.optimize(task, Strategy::Standard).unwrap();
        (outcome.body.is_some(), outcome.unanalysed)
    });
    assert_eq!(outcomes, [(false, Some(Unanalysed::Bug("braces are balanced".into()))), (true, None)]);
}
