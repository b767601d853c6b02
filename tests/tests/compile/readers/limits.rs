//! Input that asks for too much is refused, and large input takes time in proportion.

use std::time::{Duration, Instant};

use super::{as_llvm, as_mlir, assert_has, llvm_function, mlir_function, refusal};

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[test]
fn deep_nesting_is_refused() {
    const DEPTH: usize = 20_000;
    let deep = |start: &str| start.repeat(DEPTH);
    let outermost_first = each(DEPTH, |at| format!("%t{at} = type {{ %t{} }}\n", at + 1));
    let innermost_first = each(DEPTH, |at| format!("%t{} = type {{ %t{at} }}\n", at + 1));
    let sums = each(DEPTH, |at| format!("%s{} = llvm.add %s{at}, %s0 : i8\n", at + 1));
    for source in [
        format!("@g = global {}", deep("[1 x ")),
        format!("@g = global i8 {}", deep("add (i8 ")),
        format!("!0 = {}", deep("!{")),
        format!("!0 = {}", deep("!DILocation(scope: ")),
        format!("{outermost_first}%t{DEPTH} = type {{}}"),
        format!("%t0 = type {{}}\n{innermost_first}"),
        deep("module {"),
        format!("#a = {}", deep("[")),
        format!("!a = {}", deep("!llvm.struct<(")),
        format!("!a0 = i8\n{}", each(200, |at| format!("!a{} = !llvm.array<1 x !a{at}>\n", at + 1))),
        format!(
            "llvm.mlir.global @g() : i8 {{ %s0 = llvm.mlir.zero : i8 {sums} llvm.return %s{DEPTH} : i8 }}"
        ),
    ] {
        assert_has(&refusal(source), "deeper than the limit of 100");
    }
}

#[test]
fn huge_types_and_numbers_are_refused() {
    let digits = "9".repeat(100_000);
    for (source, cause) in [
        (llvm_function("load <4097 x i8>, ptr %p"), "a vector has from 1 lane to the limit of 4096"),
        (llvm_function("load [4097 x i8], ptr %p"), "the limit of 4096 lanes and fields"),
        (llvm_function("load [4000000000 x {}], ptr %p"), "the limit of 4096 lanes and fields"),
        (llvm_function("alloca [18446744073709551615 x [2 x i64]]"), "larger than the limit of 1 TiB"),
        (llvm_function("alloca i8, align 8589934592"), "power of two up to 2^32"),
        (llvm_function("load ptr addrspace(16777216), ptr %p"), "an address space has 24 bits"),
        (llvm_function(&format!("alloca i{digits}")), "integers have 1 to 128 bits"),
        (llvm_function(&format!("alloca [{digits} x i8]")), "a whole number from 0 to 2^64 - 1"),
        (llvm_function(&format!("store i128 {digits}, ptr %p")), "expected a value of type `i128`"),
        (llvm_function(&format!("call void %p() {}", "cold ".repeat(501))), "the limit of 500 attributes"),
        (mlir_function("%x = llvm.mlir.zero : vector<4294967297xi8>"), "the limit of 4096"),
    ] {
        assert_has(&refusal(source), cause);
    }
}

#[test]
fn a_small_file_cannot_grow_without_bound() {
    let array = "!llvm.array<1000000 x array<1000000 x i8>>";
    let doubled = each(60, |at| format!("%s{} = llvm.add %s{at}, %s{at} : i8\n", at + 1));
    for source in [
        format!("!a0 = i8\n{}", each(40, |at| format!("!a{} = !llvm.struct<(!a{at}, !a{at})>\n", at + 1))),
        format!("llvm.mlir.global @g(dense<1> : tensor<1000000x1000000xi8>) : {array}"),
        format!("llvm.mlir.global @g() : i8 {{ %s0 = llvm.mlir.zero : i8 {doubled} llvm.return %s60 : i8 }}"),
        "!t = !llvm.array<4000000000 x i8> llvm.mlir.global @g() : !t { %all = llvm.mlir.zero : !t
         %one = llvm.mlir.zero : i8 %set = llvm.insertvalue %one, %all[0] : !t llvm.return %set : !t }"
            .into(),
        llvm_function(&"call void %p() cold #0\n".repeat(1000))
            + &format!("attributes #0 = {{ \"{}\" }}", "a".repeat(10_000)),
    ] {
        assert_has(&refusal(source), "the limit of 50 times the file's size");
    }
}

/// Reading, and printing both forms.
fn time_for(source: &str) -> Duration {
    let once = |_| {
        let start = Instant::now();
        as_llvm(&as_mlir(source));
        start.elapsed()
    };
    (0..2).map(once).min().unwrap()
}

#[test]
fn time_grows_in_proportion_to_the_input() {
    let many_predecessors = |count| {
        let blocks = each(count, |at| format!("b{at}: br i1 undef, label %b{}, label %end\n", at + 1));
        let entries = each(count, |at| format!(", [{at}, %b{at}]"));
        llvm_function(&format!(
            "br label %b0\n{blocks}b{count}: br label %end\nend: phi i32 [0, %b{count}]{entries}"
        ))
    };
    let many_successors = |count| {
        let cases = each(count, |at| format!("i32 {at}, label %b{at}\n"));
        let blocks = each(count, |at| format!("b{at}: phi i32 [1, %start] unreachable\n"));
        llvm_function(&format!("start: switch i32 %a, label %end [{cases}]\n{blocks}end:"))
    };
    let long_initializer =
        |count| format!("@g = global [{count} x ptr] [ptr null{}]", ", ptr @g".repeat(count - 1));
    for make in [many_predecessors, many_successors, long_initializer] as [fn(usize) -> String; 3] {
        // Sixteen times as much, which would take 256 times as long if time were quadratic.
        let [small, large] = [750, 12_000].map(|count| time_for(&make(count)));
        assert!(large < 100 * small, "{small:?}, then {large:?}");
    }
}
