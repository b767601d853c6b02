//! Parameters, results and calls.

use ptx_opt_tests::ir::compile;
use ptx_opt_tests::tools::assemble;

use super::{SHORT_POINTERS, lower, matches};

/// Types and attributes that `llc` declares as we do.
const COMMON: [(&str, &str); 44] = [
    ("i1", ""),
    ("i1", "signext"),
    ("i1", "zeroext"),
    ("i8", "signext"),
    ("i8", "zeroext"),
    ("i16", "signext"),
    ("i32", ""),
    ("i64", ""),
    ("i128", ""),
    ("half", ""),
    ("bfloat", ""),
    ("float", ""),
    ("double", ""),
    ("ptr", ""),
    ("ptr", "align 16"),
    ("ptr addrspace(1)", ""),
    ("ptr addrspace(3)", ""),
    ("ptr addrspace(4)", ""),
    ("<1 x i32>", ""),
    ("<2 x i8>", ""),
    ("<4 x i8>", ""),
    ("<3 x i16>", ""),
    ("<2 x half>", ""),
    ("<3 x float>", ""),
    ("<8 x float>", ""),
    ("<2 x ptr>", ""),
    ("<4 x i1>", ""),
    ("<16 x i1>", ""),
    ("<3 x i4>", ""),
    ("<2 x i24>", ""),
    ("{<3 x i4>, i1}", ""),
    ("[2 x <2 x i1>]", ""),
    ("{i8, i32}", ""),
    ("<{i8, i32}>", ""),
    ("[3 x i16]", ""),
    ("{i8, i128}", ""),
    ("{i32, i32}", "alignstack(16)"),
    ("ptr", "byval(i8)"),
    ("ptr", "byval([3 x i16]) align 2"),
    ("ptr", "byval({i64, i64}) align 4"),
    ("ptr", "byval([4 x i32]) align 32"),
    ("ptr", "byval({i32, i32}) alignstack(16) align 4"),
    ("ptr", "byval([5 x i8]) align 1"),
    ("ptr", "byval(<{i8, i32}>)"),
];

/// Those for which `llc` declares a type that PTX lacks.
const ODD: [(&str, &str); 4] = [("i7", "signext"), ("i24", ""), ("i48", ""), ("i65", "")];

/// For each, a kernel and a function that pass it on to a function elsewhere.
fn module(types: &[(&str, &str)]) -> String {
    let functions = types.iter().enumerate().map(|(id, (ty, attributes))| {
        let result = format!("{} {ty}", if attributes.ends_with("ext") { attributes } else { "" });
        format!(
            "declare {result} @elsewhere{id}(i8 zeroext, {ty} {attributes})
            define {result} @function{id}(i8 zeroext %first, {ty} {attributes} %it) {{
                %r = call {result} @elsewhere{id}(i8 zeroext %first, {ty} {attributes} %it)
                ret {ty} %r
            }}
            define ptx_kernel void @kernel{id}(i8 %first, {ty} {attributes} %it) {{
                call {result} @function{id}(i8 zeroext %first, {ty} {attributes} %it)
                ret void
            }}\n"
        )
    });
    functions.collect()
}

#[test]
fn a_narrow_result_is_extended_as_its_attribute_says() {
    for (attribute, expected) in [("signext", "-2"), ("zeroext", "254")] {
        let ptx = lower(&format!("define {attribute} i8 @f() {{ ret i8 -2 }}"), "sm_90");
        assert_eq!(matches(r"mov.*|st\.\S*", &ptx), format!("mov.b32 %r0, {expected}; st.param.b32"));
    }
}

#[test]
fn an_indirect_call_has_the_prototype_of_its_arguments() {
    let source = "define void @f(ptr %callee, ptr %p) {
        call half %callee(i8 1, ptr byval([3 x i32]) align 8 %p, double 1.0)
        ret void
    }";
    assert_eq!(
        matches(r"\.callprototype.*", &lower(source, "sm_90")),
        ".callprototype (.param .align 2 .b8 _[2]) _ (.param .b32 _, .param .align 8 .b8 _[12], .param .b64 _);"
    );
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn every_kind_assembles() {
    assemble(&compile(&format!("{SHORT_POINTERS}\n{}", module(&[&COMMON[..], &ODD].concat())))).unwrap();
}

mod with_llvm {
    use std::collections::BTreeSet;

    use regex::Regex;

    use super::*;
    use crate::lowering::{assert_alike, llc};

    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn headings_are_those_of_llc() {
        let heading = Regex::new(r"\.\w+ \.(func|entry)\s*(\([^)]*\))?\s*\w+\s*\([^)]*\)").unwrap();
        let comment = Regex::new("//.*").unwrap();
        let headings = |ptx: &str| {
            let ptx = comment.replace_all(ptx, "");
            BTreeSet::from_iter(
                heading.find_iter(&ptx).map(|it| it.as_str().replace(char::is_whitespace, "")),
            )
        };
        let source = module(&COMMON);
        let (theirs, ours) = (headings(&llc(&source, "sm_90")), headings(&lower(&source, "sm_90")));
        assert_eq!(Vec::from_iter(theirs.symmetric_difference(&ours)), [""; 0]);
        assert_eq!(ours.len(), 3 * COMMON.len());
    }

    /// Each lane and field must lie where `llc` has it.
    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn members_are_read_and_written_where_llc_has_them() {
        let members = [
            ("<3 x i16>", "i16", "2"),
            ("<4 x i8>", "i8", "3"),
            ("<3 x float>", "float", "2"),
            ("<2 x ptr>", "ptr", "1"),
            ("{i8, i32}", "i32", "1"),
            ("<{i8, i32}>", "i32", "1"),
            ("{i1, [3 x i16]}", "i16", "1, 2"),
            ("{i8, i128}", "i128", "1"),
            ("{i8, <2 x i24>}", "<2 x i24>", "1"),
        ];
        let functions = members.iter().enumerate().map(|(id, (whole, member, path))| {
            let (kind, path) = if whole.starts_with('<') && !whole.contains('{') {
                ("element", format!("i32 {path}"))
            } else {
                ("value", path.to_string())
            };
            format!(
                "define ptx_kernel void @read{id}(i8 %first, {whole} %whole, ptr %out) {{
                    %member = extract{kind} {whole} %whole, {path}
                    store {member} %member, ptr %out, align 1
                    ret void
                }}
                define {whole} @write{id}(ptr %in) {{
                    %member = load {member}, ptr %in, align 1
                    %whole = insert{kind} {whole} zeroinitializer, {member} %member, {path}
                    ret {whole} %whole
                }}\n"
            )
        });
        let source = String::from_iter(functions);
        assert_alike(&llc(&source, "sm_90"), &compile(&source));
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_call_with_other_types_goes_through_the_address() {
    let source = "declare void @g(ptr addrspace(1), i64)
        define void @f(ptr %p) {
            call void @g(ptr %p)
            ret void
        }";
    let ptx = ptx_opt_tests::ir::compile(source);
    assert!(ptx.contains(".callprototype _ (.param .b64 _)"), "{ptx}");
    ptx_opt_tests::tools::assemble(&ptx).unwrap();
}
