//! The registers of `wgmma`, which must not be copied while it runs.

use proptest::prelude::*;
use ptx_opt_tests::ir::compile;
use ptx_opt_tests::tools::assemble;

use super::{assert_alike, bodies, lower};

/// As in a matrix multiplication with several stages.
const PIPELINED: &str = include_str!("../../../ir/lowering/pipelined.ll");

const READ_AFTER_WAIT: &str = include_str!("../../../ir/lowering/read-after-wait.ll");

#[test]
fn nothing_is_copied_between_the_first_product_and_the_last_wait() {
    for (source, count) in [(PIPELINED, 2), (READ_AFTER_WAIT, 1)] {
        for ptx in [lower(source, "sm_90a"), compile(source)] {
            let code = bodies(&ptx).remove("pipelined").unwrap();
            let products = Vec::from_iter(code.iter().filter(|it| it.starts_with("wgmma.mma_async")));
            assert_eq!(products, vec![products[0]; count]);
            let accumulators = Vec::from_iter(products[0].split(['{', '}']).nth(1).unwrap().split(", "));
            let in_flight = code
                .iter()
                .skip_while(|it| !it.contains("wgmma.fence"))
                .take_while(|it| !it.ends_with("aligned 0"));
            for statement in in_flight.filter(|it| !it.contains("wgmma")) {
                assert!(
                    !statement.split([' ', ',']).any(|it| accumulators.contains(&it)),
                    "{statement}\n{ptx}"
                );
            }
        }
    }
}

/// `assemble` fails on the remark that `ptxas` makes when it adds one.
#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn ptxas_adds_no_wait() {
    assemble(&compile(PIPELINED)).unwrap();
    assemble(&compile(READ_AFTER_WAIT)).unwrap();
}

/// A loop with a branch in it. Each choice picks a value. All zeros make one chain.
fn program(mark: &str, choices: &[usize]) -> String {
    let mut choices = choices.iter();
    let mut pick = |values: &str| {
        let values = Vec::from_iter(values.split(' '));
        values[choices.next().unwrap() % values.len()].to_owned()
    };
    let step = |name: &str, number: u32, value: String| {
        format!(r#"%{name} = call i32 asm "mad.lo.u32 $0, $0, 33, {number}; // {mark}", "=r,0"(i32 {value})"#)
    };
    let lines = [
        "define ptx_kernel void @k(i32 %x, i32 %n, ptr %out) {\nentry:".to_owned(),
        step("a", 1, pick("%x 7")),
        "%skips = icmp eq i32 %x, 0\nbr i1 %skips, label %end, label %loop\nloop:".into(),
        format!("%p = phi i32 [{}, %entry], [{}, %latch]", pick("%a %x 0"), pick("%d %m %b %p %q")),
        format!("%q = phi i32 [{}, %entry], [{}, %latch]", pick("%x %x %x %a"), pick("%x %x %x %d %p")),
        "%i = phi i32 [0, %entry], [%next, %latch]".into(),
        step("b", 2, pick("%p %q %a %x")),
        "%held = select i1 true, i32 %b, i32 0\n%lanes = bitcast i32 %b to <2 x i16>".into(),
        "%odd = trunc i32 %i to i1\nbr i1 %odd, label %side, label %latch\nside:".into(),
        step("c", 3, pick("%b %p %x")),
        "br label %latch\nlatch:".into(),
        format!("%m = phi i32 [{}, %loop], [{}, %side]", pick("%b %p 5"), pick("%c %b %x")),
        step("d", 4, pick("%m %b %p %q")),
        "%lane = bitcast <2 x i16> %lanes to i32".into(),
        format!("store volatile i32 {}, ptr %out", pick("%d %m %b %p %q %a %held %lane")),
        "%next = add i32 %i, 1\n%last = and i32 %n, 3\n%again = icmp ult i32 %i, %last".into(),
        "br i1 %again, label %loop, label %end\nend:".into(),
        format!("%e = phi i32 [{}, %entry], [{}, %latch]", pick("%a %x 0"), pick("%d %m %p %b")),
        step("f", 5, pick("%e %a")),
        "store volatile i32 %f, ptr %out\nret void\n}".into(),
    ];
    lines.join("\n")
}

#[test]
fn a_register_is_shared_unless_an_older_value_is_still_wanted() {
    let copies =
        |mark, choices: &[usize]| lower(&program(mark, choices), "sm_90a").matches("mov.b32").count();
    let mut choices = [0; 14];
    assert!(copies("wgmma.mma_async", &choices) < copies("plain", &choices));
    // The last step of a round starts from the phi, which the first has overwritten.
    choices[9] = 2;
    assert_eq!(copies("wgmma.mma_async", &choices), copies("plain", &choices));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    /// Assembly counts as `wgmma` even if only a comment says so.
    #[test]
    fn sharing_a_register_changes_no_value(choices in prop::collection::vec(prop_oneof![2 => Just(0), 1 => 0..60usize], 14)) {
        let [plain, shared] = ["plain", "wgmma.mma_async"].map(|mark| lower(&program(mark, &choices), "sm_90a"));
        assert_alike(&plain, &shared);
    }
}
