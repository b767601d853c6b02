//! The nodes that lifting builds, and what is known about them.

use ptx_opt_dag::{Dag, Node, NodeKind, ValueFacts, ValueType};
use ptx_opt_known_bits::Facts;
use ptx_opt_nvptx::nodes::{Effect, Extension, Nvptx, Path};
use ptx_opt_syntax::Space;
use ptx_opt_tests::{module_with, register, with_analyses};

/// Calls `inspect` with the DAG of `body`, its facts, and its loads and stores.
fn with_dag(body: &str, inspect: impl FnOnce(&Dag<Nvptx>, &ValueFacts, &[(Node, Effect)])) {
    with_analyses(&module_with(body), |_, analyses| {
        let dag = &analyses.ssa.dag;
        let access = |node| match dag.kind(node) {
            NodeKind::Effect(effect) if *effect != Effect::Opaque => Some((node, *effect)),
            _ => None,
        };
        inspect(dag, &analyses.dataflow.facts, &dag.nodes().filter_map(access).collect::<Vec<_>>());
    });
}

fn vector_of(lanes: u32, width: u32) -> (String, String) {
    let registers: Vec<String> = (0..lanes as usize).map(|lane| register(width, lane)).collect();
    (if lanes == 1 { String::new() } else { format!(".v{lanes}") }, format!("{{{}}}", registers.join(", ")))
}

#[test]
fn every_lane_of_a_load_is_extended_from_its_from_type_width() {
    for lanes in [1, 2, 4, 8] {
        for from in [8, 16, 32, 64].into_iter().filter(|from| from * lanes <= 256) {
            for (letter, extension) in [('b', Extension::Any), ('u', Extension::Zero), ('s', Extension::Sign)]
            {
                let (vector, registers) = vector_of(lanes, 64);
                with_dag(
                    &format!("ld.global{vector}.{letter}{from} {registers}, [m];"),
                    |dag, facts, accesses| {
                        let (node, effect) = accesses[0];
                        let (load, elements) = effect.as_load().unwrap();
                        assert_eq!(
                            (elements, load.extension, load.access.memory_width),
                            (lanes, extension, lanes * from)
                        );
                        assert_eq!(load.access.from_type_width(elements), Some(from));

                        let element = Facts::unknown(from);
                        let expected =
                            if extension == Extension::Sign { element.sext(64) } else { element.zext(64) };
                        let mut results = dag.results(node);
                        assert_eq!(dag.type_of(results.next_back().unwrap()), ValueType::Chain);
                        assert_eq!(
                            results.map(|lane| facts.of(lane)).collect::<Vec<_>>(),
                            vec![expected; lanes as usize]
                        );
                    },
                );
            }
        }
    }
}

#[test]
fn vectors_of_128_bit_elements_are_nodes_and_longer_ones_are_not() {
    with_dag("ld.v2.b128 {%q0, %q1}, [m]; ld.v4.b128 {%q0, %q1, %q2, %q3}, [m];", |_, _, accesses| {
        assert!(
            matches!(accesses, [(_, Effect::LoadV2(load))] if load.access.from_type_width(2) == Some(128))
        );
    });
}

#[test]
fn stores_have_a_node_for_each_length() {
    let stores = [1, 2, 4, 8]
        .map(|lanes| vector_of(lanes, 32))
        .map(|(vector, values)| format!("st{vector}.b32 [m], {values};"));
    with_dag(&stores.concat(), |dag, _, accesses| {
        use Effect::*;
        assert!(matches!(accesses, [(_, Store(_)), (_, StoreV2(_)), (_, StoreV4(_)), (_, StoreV8(_))]));
        // The chain, the guard and the address come before the values.
        assert_eq!(
            accesses.iter().map(|&(node, _)| dag.operands(node).len() - 3).collect::<Vec<_>>(),
            [1, 2, 4, 8]
        );
    });
}

#[test]
fn a_load_keeps_its_space_path_and_ordering() {
    for (mnemonic, space, path, ordered) in [
        ("ld", None, Path::Coherent, false),
        ("ld.global.nc", Some(Space::Global), Path::NonCoherent, false),
        ("ldu.global", Some(Space::Global), Path::Uniform, false),
        ("ld.volatile.shared", Some(Space::Shared), Path::Coherent, true),
        ("ld.acquire.cluster.shared::cluster", Some(Space::ClusterShared), Path::Coherent, true),
        ("ld.local", Some(Space::Local), Path::Coherent, false),
        ("ld.const", Some(Space::Const), Path::Coherent, false),
        ("ld.param::func", Some(Space::Param), Path::Coherent, false),
    ] {
        with_dag(&format!("{mnemonic}.v2.u8 {{%h0, %h1}}, [m];"), |_, _, accesses| {
            let [(_, Effect::LoadV2(load))] = accesses else { panic!("{mnemonic} gives {accesses:?}") };
            assert_eq!((load.access.space, load.path, load.access.ordered), (space, path, ordered));
        });
    }
}

#[test]
fn the_chain_orders_effects_and_joins_at_a_phi() {
    with_dag("ld.u32 %r0, [m]; @%p0 bra JOIN; st.u32 [m], 1; JOIN: ld.u32 %r1, [m];", |dag, _, accesses| {
        let [first, store, second] = [0, 1, 2].map(|position| accesses[position].0);
        let previous = |node| dag.node(dag.operands(node)[0]);
        let (branch, join) = (previous(store), previous(second));
        assert_eq!(previous(branch), first);
        assert!(matches!(dag.kind(join), NodeKind::Phi(_)));
        assert_eq!(
            dag.operands(join).iter().map(|&chain| dag.node(chain)).collect::<Vec<_>>(),
            [branch, store]
        );
    });
}

#[test]
fn equal_expressions_are_one_node_and_equal_loads_are_not() {
    let body = "ld.u32 %r0, [m]; ld.u32 %r1, [m]; add.s32 %r2, %r0, %r1; add.u32 %r3, %r1, %r0; st.v4.u32 [m], {%r0, %r1, %r2, %r3};";
    with_dag(body, |dag, _, accesses| {
        let stored = &dag.operands(accesses[2].0)[3..];
        assert!(stored[0] != stored[1] && stored[2] == stored[3]);
    });
}

#[test]
fn loops_reach_the_best_fixpoint() {
    for (start, step, expected) in [
        ("1", "add.s16 %h0, %h0, 8;", "?????????????001"),
        ("0", "add.s16 %h0, %h0, 1; and.b16 %h0, %h0, 0x3ff;", "000000??????????"),
        ("0x0f00", "shr.u16 %h0, %h0, 1;", "0000????????????"),
        ("5", "xor.b16 %h0, %h0, 0x100;", "0000000?00000101"),
        ("7", "mul.lo.s16 %h0, %h0, 1;", "0000000000000111"),
    ] {
        with_dag(
            &format!("mov.b16 %h0, {start}; LOOP: st.b16 [m], %h0; {step} @%p0 bra LOOP;"),
            |dag, facts, accesses| {
                assert_eq!(facts.of(dag.operands(accesses[0].0)[3]).to_string(), expected, "{step}");
            },
        );
    }
}
