//! Branches, scopes, calls, and how a thread ends.

use ptx_opt_interpreter::{Settings, compare, observe};

use crate::{
    HEADER, assert_differs, assert_same, coverage, difference, kernel, last_write, module, stored, verdict,
};

#[test]
fn how_the_thread_ends_counts() {
    assert_same("ret;", "exit;");
    assert_differs("trap;", "ret;", "ordered effect 1");
    assert!(difference(".func f() { ret; }", ".func f() { exit; }").what.contains("ordered effect 1"));
}

#[test]
fn a_branch_may_become_a_selection() {
    assert_same(
        &stored("mov.b32 %r0, %r1; setp.lt.s32 %p1, %r1, %r2; @%p1 bra L; mov.b32 %r0, %r2; L:"),
        &stored("min.s32 %r0, %r1, %r2;"),
    );
}

#[test]
fn an_endless_loop_only_in_the_new_version_is_a_difference() {
    assert_differs("", "L: bra L;", "still running");
    assert_same("", "mov.b32 %r3, 0; L: add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 1000; @%p1 bra L;");
}

#[test]
fn endless_runs_are_compared_as_far_as_both_go() {
    let spin = |body: &str| kernel(&format!("L: {body} bra L;"));
    let slower = spin("add.u32 %r1, %r1, 1; add.u32 %r1, %r1, 1; bar.sync 0;");
    assert_eq!(coverage(&slower, &spin("bar.sync 0;")).conclusive_runs, 0);
    assert_eq!(coverage(&spin("bar.sync 0;"), &slower).conclusive_runs, 0);
    assert!(difference(&slower, &spin("bar.sync 1;")).what.contains("value 1"));
}

#[test]
fn the_search_gets_past_exact_tests() {
    let body = |value: u32| {
        format!(
            "add.u32 %r3, %r1, 77; setp.ne.u32 %p1, %r3, 0x12345678; @%p1 ret;
             ld.global.u32 %r4, [%d2]; setp.ne.u32 %p1, %r4, 0xcafe0001; @%p1 ret;
             st.global.u8 [%d1], {value};"
        )
    };
    assert_differs(&body(1), &body(2), "the byte at");
    let bounded = |relation: &str| format!("setp.{relation}.u32 %p1, %r1, 1000003; @%p1 trap;");
    assert_differs(&bounded("lt"), &bounded("le"), "ordered effect 1");
}

#[test]
fn coverage_counts_the_instructions_that_ran_and_is_repeatable() {
    let text = kernel("setp.lt.u32 %p1, %r1, 0; @%p1 trap; ret; trap;");
    let coverage = coverage(&text, &text);
    assert_eq!((coverage.reached, coverage.instructions), (6, 8));
    assert_eq!(verdict(&text, &text), verdict(&text, &text));
}

#[test]
fn threads_can_share_a_program() {
    let program = module(&kernel(&stored("div.u32 %r0, %r1, %r2;")));
    let run = || compare(&program, &program, "f", &Settings::default());
    std::thread::scope(|scope| assert_eq!(scope.spawn(run).join().unwrap(), run()));
}

#[test]
fn names_follow_their_scopes() {
    for (body, expected) in [
        ("mov.b32 %r0, 1; { add.u32 %r0, %r0, 1; .reg .b32 %r0; mov.b32 %r0, 9; } add.u32 %r0, %r0, 1;", 3),
        ("mov.b32 %r0, 1; { bra L; mov.b32 %r0, 2; L: } { bra L; mov.b32 %r0, 3; L: }", 1),
        ("mov.b32 %r01, 4; mov.b32 %r0, %r1;", 4),
        ("T: .branchtargets L<2>; brx.idx 1, T; L0: ret; L1: mov.b32 %r0, 5;", 5),
    ] {
        assert_eq!(last_write(&module(&kernel(body)), "%r0", 0), Some(expected), "{body}");
    }
}

#[test]
fn defined_functions_are_run() {
    let double = ".func (.param .b32 y) double(.param .b32 x) { .reg .b32 t; ld.param.b32 t, [x]; \
                  add.u32 t, t, t; st.param.b32 [y], t; ret; }";
    let call = "{ .param .b32 a, b; st.param.b32 [a], %r1; call (b), double, (a); ld.param.b32 %r0, [b]; }";
    let caller = format!("{double} {}", kernel(&stored(call)));
    assert!(coverage(&caller, &kernel(&stored("shl.b32 %r0, %r1, 1;"))).conclusive_runs > 0);
    assert!(difference(&caller, &kernel(&stored("shl.b32 %r0, %r1, 2;"))).what.contains("the byte at"));
}

#[test]
fn results_are_compared_where_they_are_written() {
    let function = |store: &str| format!(".func (.param .b32 y) f() {{ {store} ret; }}");
    assert!(
        coverage(&function("st.param.b8 [y], 1;"), &function("st.param.b32 [y], 0x501;")).conclusive_runs > 0
    );
    assert!(
        difference(&function("st.param.b32 [y], 1;"), &function("st.param.b8 [y], 1;"))
            .what
            .contains("value 1")
    );
}

#[test]
fn an_observer_gets_the_offset_of_each_statement() {
    let items = ".func f(.reg .b32 x) { mov.b32 x, 7; mov.b32 x, 8; }";
    let mut writes = Vec::new();
    let is_defined =
        observe(&module(items), "f", 0, |at, name, value| writes.push((at as usize, name.to_owned(), value)));
    let offset = |statement| HEADER.len() + 1 + items.find(statement).unwrap();
    assert_eq!(writes, [(offset("mov.b32 x, 7"), "x".into(), 7), (offset("mov.b32 x, 8"), "x".into(), 8)]);
    assert_eq!(is_defined, Some(true));
    assert_eq!(observe(&module(items), "g", 0, |_, _, _| {}), None);
}

#[test]
fn a_loop_that_is_always_long_is_run_to_its_end() {
    let sum = |opcode: &str| {
        kernel(&stored(&format!(
            "mov.b32 %r0, 0; mov.b32 %r3, 0; L: {opcode}.u32 %r0, %r0, %r3; add.u32 %r3, %r3, 1;
             setp.lt.u32 %p1, %r3, 20000; @%p1 bra L;"
        )))
    };
    assert!(coverage(&sum("add"), &sum("add")).conclusive_runs > 0);
    assert!(difference(&sum("add"), &sum("sub")).what.contains("the byte at"));
}

#[test]
fn a_decided_branch_may_go_with_the_block_that_it_cuts_off() {
    let body = |limit: u32, branch: &str, call: &str| {
        format!(
            "and.b32 %r3, %r1, 255; setp.gt.u32 %p1, %r3, {limit}; {branch} st.global.u32 [%d1], %r3; ret;
             RARE: {{ .param .align 16 .b8 x[8]; {call} }} END:"
        )
    };
    let (branch, call) = ("@%p1 bra RARE;", "st.param.b64 [x], %d2; call outside, (x); bra END;");
    assert_same(&body(255, branch, call), &body(255, "", ""));
    assert_same(&body(255, "@!%p1 bra END;", call), &body(255, "bra END;", ""));
    assert_differs(&body(254, branch, call), &body(254, "", ""), "");
    assert_differs(&body(254, branch, call), &body(254, branch, ""), "ordered effect 1");
}

#[test]
fn a_deep_call_is_compared_by_its_arguments() {
    // `f` calls `g19`, which calls `g18`, and so on. The one numbered `odd` passes on another argument.
    let chain = |odd: u32| {
        let link = |number: u32| {
            let (name, step) =
                (if number == 20 { "f".into() } else { format!("g{number}") }, 1 + u32::from(number == odd));
            format!(
                ".func (.reg .b32 y) {name}(.reg .b32 x) {{ add.u32 x, x, {step}; call (y), g{}, (x); ret; }}",
                number - 1
            )
        };
        format!(
            ".func (.reg .b32 y) g0(.reg .b32 x) {{ mov.b32 y, x; ret; }} {}",
            String::from_iter((1..=20).map(link))
        )
    };
    assert!(crate::coverage(&chain(0), &chain(0)).conclusive_runs > 0);
    assert!(crate::difference(&chain(0), &chain(15)).what.contains("ordered effect 1"));
    let (original, new) = (crate::module(&chain(0)), crate::module(&chain(3)));
    let differs = |name| {
        let verdict = ptx_opt_interpreter::compare(&original, &new, name, &Default::default());
        matches!(verdict, ptx_opt_interpreter::Verdict::Different(_))
    };
    assert_eq!(["f", "g3"].map(differs), [false, true]);
}
