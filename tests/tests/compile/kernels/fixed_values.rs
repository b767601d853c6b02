//! Values that the interpreter must find defined, and memory that must be laid out as the host has it.

use ptx_opt_interpreter::{BUFFER, execute};
use ptx_opt_tests::ir::{compile, compile_naively};

use super::{load, run};

const HELPERS: &str = "define internal i32 @either(i1 %c) {
    entry: br i1 %c, label %side, label %join
    side: br label %join
    join: %it = phi i32 [undef, %entry], [poison, %side]
    ret i32 %it
}";

#[test]
fn a_frozen_value_is_the_same_at_each_use() {
    let phi = "br i1 %c, label %side, label %join
        side: br label %join
        join: %either = phi i32 [undef, %entry], [poison, %side]";
    for source in [
        "%any = add i32 undef, 1".to_owned(),
        "%any = shl i32 %word, 40".to_owned(),
        format!("{phi}\n%any = xor i32 %either, %word"),
        format!("{phi}\nstore i32 %either, ptr %out\n%any = load i32, ptr %out"),
        "%slot = alloca [80 x i32]\n%at = getelementptr i32, ptr %slot, i32 79\n%any = load i32, ptr %at"
            .to_owned(),
        "%any = call i32 @either(i1 %c)".to_owned(),
        r#"%any = call i32 asm "@$1 mov.b32 $0, 1;", "=r,b"(i1 %c)"#.to_owned(),
    ] {
        let ir = format!(
            "{HELPERS}
            define ptx_kernel void @k(ptr %out) {{
                entry: %word = load i32, ptr %out, !noundef !{{}}
                %c = icmp eq i32 %word, 7
                {source}
                %frozen = freeze i32 %any
                %more = add i32 %frozen, 77
                %difference = sub i32 %more, %frozen
                store i32 %difference, ptr %out
                ret void
            }}"
        );
        for ptx in [compile_naively(&ir), compile(&ir)] {
            let bytes = run(&mut load(&ptx), "k", &[0; 4]).unwrap();
            assert_eq!(bytes[0].value, Some(77), "{ptx}");
        }
    }
}

#[test]
fn an_undefined_phi_costs_nothing_unless_it_is_frozen() {
    let unrelated = "define i32 @f(i32 noundef %x) { %frozen = freeze i32 %x ret i32 %frozen }";
    assert!(!compile_naively(&format!("{HELPERS}\n{unrelated}")).contains("mov.b32"));
}

#[test]
fn lanes_that_would_not_fit_in_a_parameter_are_packed() {
    let ir = "define ptx_kernel void @k(<4 x i1> %mask, i8 %next, ptr %out) {
        %lanes = zext <4 x i1> %mask to <4 x i8>
        store <4 x i8> %lanes, ptr %out
        %last = getelementptr i8, ptr %out, i32 4
        store i8 %next, ptr %last
        ret void
    }";
    let ptx = compile(ir);
    assert!(ptx.contains(".param .align 1 .b8 k_param_0[1]"), "{ptx}");
    let bytes = execute(&mut load(&ptx), "k", &[(8, 0b1101), (8, 9), (64, BUFFER)], &[0; 8]).unwrap();
    assert_eq!(Vec::from_iter(bytes[..5].iter().flat_map(|it| it.value)), [1, 0, 1, 1, 9]);
}

#[test]
fn shared_memory_starts_as_its_initializer_says() {
    let module = |initializer: &str, convention: &str| {
        format!(
            "@tile = internal addrspace(3) global [5 x i32] {initializer}, align 4
            define internal i32 @last() {{
                %it = load i32, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @tile, i32 4)
                ret i32 %it
            }}
            define {convention} void @k(ptr %out) {{ %it = call i32 @last() store i32 %it, ptr %out ret void }}
            define ptx_kernel void @other() {{ ret void }}"
        )
    };
    let ptx = compile_naively(&module("zeroinitializer", "ptx_kernel"));
    let (kernel, other) = ptx.split_once(".entry k(").unwrap().1.split_once(".entry other(").unwrap();
    let places = ["%ntid.z", "st.shared.b32", "bar.sync 0", "call"].map(|part| kernel.find(part).unwrap());
    assert!(places.is_sorted() && !other.contains("bar.sync"), "{ptx}");
    assert!(!compile(&module("undef", "ptx_kernel")).contains("bar.sync"));
    let error = ptx_opt::compile(module("zeroinitializer", ""), &Default::default()).unwrap_err();
    assert!(error.line == 1 && error.message.contains("no kernel"), "{error}");
}
