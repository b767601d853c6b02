//! The loop forest, induction variables, block frequencies, register pressure and the chain.

use std::ops::ControlFlow;

use ptx_opt_dag::{Inst, Liveness, MemoryChain};
use ptx_opt_nvptx::function::Function;
use ptx_opt_tests::{module_with, with_analyses};

/// The instruction whose text has this in it.
fn find(function: &Function, text: &str) -> Inst {
    function.insts().find(|&inst| String::from_utf8_lossy(&function.print_inst(inst)).contains(text)).unwrap()
}

const NEST: &str = "
    ld.u32 %r0, [m]; mov.u32 %r1, 0;
    OUTER: mov.u32 %r2, 2; st.u32 [m+4], %r1;
    INNER: st.u32 [m+8], %r2; add.u32 %r2, %r2, 3; xor.b32 %r3, %r3, %r2; setp.lt.u32 %p1, %r2, 26; @%p1 bra INNER;
    st.u32 [m+12], %r3; add.u32 %r1, %r1, %r0; setp.lt.u32 %p2, %r1, 1000; @%p2 bra OUTER;
    st.u32 [m+16], %r1; setp.eq.u32 %p3, %r3, 0; @%p3 bra DONE;
    st.u32 [m+20], %r1; trap;
    DONE: st.u32 [m+24], %r1; ret;";

#[test]
fn loops_nest_and_have_preheaders() {
    with_analyses(&module_with(NEST), |function, analyses| {
        let forest = &analyses.loops.forest;
        let block = |text| analyses.ssa.block_of(find(function, text));
        let depths = ["[m]", "m+4", "m+8", "m+12", "m+16"].map(|text| forest.around(block(text)).count());
        assert_eq!(depths, [0, 1, 2, 1, 0]);
        let [outer, inner] = ["m+4", "m+8"].map(|text| forest.loop_of(block(text)).unwrap());
        assert_eq!(
            [forest[outer].preheader, forest[inner].preheader],
            [Some(block("[m]")), Some(block("m+4"))]
        );
        assert!(forest.contains(outer, block("m+8")) && !forest.contains(inner, block("m+12")));
    });
}

#[test]
fn a_cycle_with_two_entries_is_no_loop() {
    let body = "@%p0 bra B; A: st.u32 [m], 1; B: st.u32 [m], 2; @%p1 bra A; ret;";
    assert!(with_analyses(&module_with(body), |_, analyses| analyses.loops.forest.is_empty()));
}

#[test]
fn induction_variables_are_the_phis_that_only_add_invariants() {
    with_analyses(&module_with(NEST), |function, analyses| {
        let found = analyses.loops.induction_variables.iter().map(|variable| {
            let name = function.register_name(analyses.ssa.def(variable.phi).register).unwrap();
            (
                name.into_owned(),
                variable.start.and_then(|start| analyses.ssa.dag.as_constant(start)),
                variable.step,
            )
        });
        assert_eq!(Vec::from_iter(found), [("%r1".into(), Some(0), None), ("%r2".into(), Some(2), Some(3))]);
    });
}

#[test]
fn frequencies_multiply_by_trips_and_return_to_one_after_a_loop() {
    with_analyses(&module_with(NEST), |function, analyses| {
        let frequency = |text| analyses.loops.frequencies.of(analyses.ssa.block_of(find(function, text)));
        assert!(frequency("m+4") > 1.0);
        assert_eq!(frequency("m+8"), 8.0 * frequency("m+4"));
        assert_eq!([frequency("m+12"), frequency("m+16")], [frequency("m+4"), 1.0]);
        assert!(frequency("m+20") < 0.1 && frequency("m+24") > 0.9);
    });
}

#[test]
fn a_value_from_before_a_loop_is_live_throughout_it() {
    let pressure = |body: &str| {
        with_analyses(&module_with(body), |_, analyses| {
            Liveness::new(&analyses.ssa, &analyses.loops.forest).max_pressure(|width| width / 32)
        })
    };
    let body = "ld.u64 %rd1, [m]; L: st.u64 [m], %rd1; ld.u32 %r1, [m]; st.u32 [m], %r1;";
    assert_eq!([pressure(body), pressure(&format!("{body} @%p0 bra L;"))], [4, 5]);
}

#[test]
fn the_chain_is_walked_through_joins_but_not_round_loops() {
    let body = "st.u32 [m+4], 0; L: st.u32 [m+8], 0; add.f32 %r1, %r1, %r1; @%p0 bra JOIN; st.u32 [m+12], 0;
                JOIN: ld.u32 %r2, [m+16]; @%p1 bra L;";
    with_analyses(&module_with(body), |function, analyses| {
        let mut visited = Vec::new();
        MemoryChain::new(&analyses.ssa).walk_back(find(function, "m+16"), |earlier| {
            visited.push((earlier.inst, earlier.dominates));
            ControlFlow::<()>::Continue(())
        });
        let expected = [("m+12", false), ("bra JOIN", true), ("m+8", true)];
        assert_eq!(visited, expected.map(|(text, dominates)| (find(function, text), dominates)));
    });
}
