//! Code that has to be spelt in one way for `ptxas` to do well on it.

use ptx_opt_tests::ir::{compile, compile_naively};
use ptx_opt_tests::tools::machine_code;

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_counted_loop_is_unrolled_however_its_test_is_spelt() {
    let leaves =
        ["eq", "uge", "sge"].map(|test| (format!("{test} i64 %next, 16"), "label %end, label %loop"));
    let stays = ["ne", "ult", "slt"].map(|test| (format!("{test} i64 %next, 16"), "label %loop, label %end"));
    for (test, targets) in leaves.into_iter().chain(stays) {
        let body = format!(
            "loop:
            %i = phi i64 [0, %entry], [%next, %loop]
            %hash = phi i32 [1, %entry], [%mixed, %loop]
            %at = getelementptr i32, ptr %p, i64 %i
            %word = load i32, ptr %at
            %mixed = mul i32 %hash, %word
            %next = add i64 %i, 1
            %c = icmp {test}
            br i1 %c, {targets}\n"
        );
        let end = "end:\nstore i32 %mixed, ptr %p\nret void\n";
        for blocks in [format!("{body}{end}"), format!("{end}{body}")] {
            let source = format!("define ptx_kernel void @k(ptr %p) {{\nentry:\nbr label %loop\n{blocks}}}");
            for ptx in [compile(&source), compile_naively(&source)] {
                assert_eq!(machine_code(&ptx).iter().filter(|it| it.contains("LDG")).count(), 16, "{ptx}");
            }
        }
    }
}

#[test]
fn the_offset_of_a_field_ends_up_in_the_access() {
    let source = "define ptx_kernel void @k(ptr %block, i64 %row, i64 %column) {
        %field = getelementptr i8, ptr %block, i64 66
        %line = getelementptr [8 x i32], ptr %field, i64 %row, i64 1
        %at = getelementptr i32, ptr %line, i64 %column
        store i32 0, ptr %at
        ret void
    }";
    let ptx = compile(source);
    assert!(ptx.contains("+70]") && !ptx.contains(", 66;"), "{ptx}");
}
