//! `--assume`, `--assume-file` and `--check-assumptions`.

use std::fs;

use crate::{folder_with, pipe, run};

/// `ns::scale<float>`, `ns::scale<int>` and `plain`, which each store a masked parameter.
fn module() -> String {
    let kernel = |name: &str, bounds: &str| {
        format!(
            ".visible .entry {name}(.param .u64 .ptr .align 8 out, .param .u32 count, .param .align 8 .b8 shape[24], .param .f32 factor)\n\
             {bounds}\n{{\n\t.reg .b32 %r<5>;\n\t.reg .b64 %rd<4>;\n\tld.param.u64 %rd0, [out];\n\
             \tld.param.u32 %r0, [count];\n\tand.b32 %r1, %r0, 255;\n\tst.global.u32 [%rd0], %r1;\n\
             \tmov.b64 %rd1, shape;\n\tld.param.v2.u32 {{%r2, %r3}}, [%rd1+8];\n\tst.global.u32 [%rd0+32], %r3;\n\
             \tld.param.u64 %rd2, [shape];\n\tld.param.u32 %r4, [shape];\n\tst.global.u64 [%rd0+64], %rd2;\n\
             \tst.global.u32 [%rd0+96], %r4;\n\tret;\n}}\n"
        )
    };
    let kernels = [("_ZN2ns5scaleIfEEvPT_", ""), ("_ZN2ns5scaleIiEEvPT_", ""), ("plain", ".maxntid 512")];
    format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n{}",
        kernels.map(|it| kernel(it.0, it.1)).concat()
    )
}

fn assuming(facts: &[&str], more: &[&str]) -> (i32, String, String) {
    let arguments = facts.iter().flat_map(|fact| ["--assume", fact]).chain(more.iter().copied());
    pipe(&arguments.collect::<Vec<_>>(), &module())
}

#[test]
fn verifying_draws_no_larger_block_than_a_kernel_allows() {
    let ptx = ".version 8.0 .target sm_90 .address_size 64 .entry k(.param .u64 out) .maxntid 64 {
        .reg .b32 x; .reg .b64 p; ld.param.u64 p, [out]; mov.u32 x, %tid.x; shl.b32 x, x, x; st.u32 [p], x; }";
    let (status, output, errors) = pipe(&["--assume", "ntid.y % 33 == 0", "--verify"], ptx);
    assert!(status == 0 && !output.contains("%tid.x"), "{output}{errors}");
}

#[test]
fn a_fact_reaches_the_kernels_that_it_names() {
    for (fact, masks_left) in [
        ("param1 < 256", 0),
        ("count<=0xff", 0),
        ("param1 <= 256", 3),
        ("param1 == -1", 0),
        ("plain: param1 < 256", 2),
        ("ns::scale:param1 < 256", 1),
        ("ns::scale<int>:param1 < 256", 2),
        ("void ns::scale<float>(float*):param1 < 256", 2),
        ("_ZN2ns*:param1 < 256", 1),
        ("*l?in:param1 % 256 == 0", 2),
    ] {
        let (status, output, errors) = assuming(&[fact], &["--verify"]);
        assert_eq!((status, output.matches("and.b32").count()), (0, masks_left), "{fact}: {errors}");
    }
}

#[test]
fn a_field_is_found_through_registers_and_vector_loads() {
    for fact in ["param2+12.u32 == 77", "shape+12 == 77", "[shape+0xc] == 77", "param2+8.u64 == 0x4d00000001"]
    {
        let (status, output, errors) = assuming(&[fact], &["--verify"]);
        assert_eq!((status, output.matches("mov.b32 %r3, 77;").count()), (0, 3), "{fact}: {errors}");
    }
}

#[test]
fn the_output_records_the_facts_and_keeps_the_signatures() {
    let (_, output, _) = assuming(&["plain:shape+12==0x10", "ntid.x  <=  256"], &[]);
    let record = "// ptx-opt assumes: plain:shape+12.u32 == 16\n// ptx-opt assumes: ntid.x <= 256\n.version";
    assert!(output.starts_with(record), "{output}");
    let signatures =
        |text: &str| Vec::from_iter(text.lines().filter(|it| it.contains(".entry")).map(String::from));
    assert_eq!(signatures(&output), signatures(&module()));
}

#[test]
fn a_bad_fact_is_named_with_its_cause() {
    for (facts, cause) in [
        (&["param1"][..], "expected `== N`"),
        (&["param1 != 0"], "expected `== N`"),
        (&["param1 == four"], "found `four`"),
        (&["param1 == 99999999999999999999999"], "at most 64 bits"),
        (&["param1 < -1"], "unsigned"),
        (&["shape+8.s32 < 9"], "unsigned"),
        (&["param1 % 0 == 0"], "at least 1"),
        (&["param1 % 4 == 1"], "only be `== 0`"),
        (&["ntid.w == 1"], "`.x`, `.y` or `.z`"),
        (&["tid.x < 4"], "found `tid.x`"),
        (&["== 4"], "expected `param0`"),
        (&["param4 == 1"], "the last parameter is `param3`"),
        (&["counts == 1"], "no parameter is named `counts`"),
        (&["factor == 1"], "not an integer"),
        (&["shape == 1"], "is a struct"),
        (&["shape+24.u8 == 1"], "only 24 bytes"),
        (&["shape+16 == 1"], "nothing loads that byte"),
        (&["shape+0 == 1"], "do not show how wide"),
        (&["count+2.u16 == 1"], "with no fields"),
        (&["scale:param1 == 1"], "the nearest are:\n  ns::scale"),
        (&["param1 == 4294967296"], "no number of 32 bits"),
        (&["param1 < 0"], "no number of 32 bits"),
        (&["param0 == 4"], "`.ptr` alignment"),
        (&["ntid.x == 1024"], "in `plain`, it contradicts `.reqntid`, `.maxntid`"),
        (&["nctaid.y > 65535"], "limits on a grid"),
        (&["param1 == 3", "ntid.x == 1", "count >= 4"], "it contradicts `param1 == 3`\n"),
        (
            &["param1 >= 1", "param1 < 12", "param1 % 4 == 0", "param1 % 3 == 0"],
            "`param1 >= 1` and `param1 < 12` and",
        ),
        (&["ntid.x == 64", "ntid.y == 32"], "it contradicts `ntid.x == 64`"),
        (&["shape+0.u64 < 9", "shape+4.u32 == 0"], "overlap those of `shape+0.u64 < 9`"),
    ] {
        let (status, output, errors) = assuming(facts, &[]);
        assert_eq!((status, &*output), (2, ""), "{facts:?}");
        assert!(errors.contains(&format!("cannot assume `{}`", facts[facts.len() - 1])), "{errors}");
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_name_that_could_be_a_number_too_is_refused() {
    let (status, _, errors) = pipe(&["--assume", "param0 == 4"], &module().replace("count", "param0"));
    assert!(status == 2 && errors.contains("could mean that or parameter 0"), "{errors}");
}

#[test]
fn a_file_of_facts_is_read_however_it_was_saved() {
    let (folder, expected) =
        (folder_with("in.ptx", &module()), assuming(&["param1 < 256", "ntid.x == 32"], &[]));
    let saved = b"\xef\xbb\xbf# \xff\xfe == \r\n\r\nparam1 < 256# why: it is\r\tntid.x == 32\t#\0\r\n\0";
    fs::write(folder.path().join("facts"), saved).unwrap();
    assert_eq!(run(folder.path(), &["in.ptx", "--assume-file", "facts"], ""), expected);

    let (status, _, errors) =
        run(folder.path(), &["in.ptx", "--assume-file", "-", "-o", "out"], "# ok\nparam9 == 1");
    assert!(status == 1 && errors.starts_with("<stdin>:2: error: cannot assume `param9 == 1`"), "{errors}");
    assert!(!folder.path().join("out").exists());
    assert_eq!(run(folder.path(), &["in.ptx", "--assume-file", "missing"], "").0, 1);
    assert_eq!(pipe(&["--assume-file", "-"], "").0, 2);
}

#[test]
fn verify_keeps_the_facts_that_it_is_given_and_no_others() {
    let folder = folder_with("a.ptx", &module());
    for checks in [&[][..], &["--check-assumptions"]] {
        fs::write(folder.path().join("b.ptx"), assuming(&["param1 < 256"], checks).1).unwrap();
        let verify = |more: &[&str]| run(folder.path(), &[&["verify", "a.ptx", "b.ptx"], more].concat(), "");
        assert_eq!(verify(&["--assume", "param1 < 256"]).0, 0);
        assert_eq!(verify(&["--assume", "param1 <= 256"]).0, 3);
        assert_eq!(verify(&["--assume", "param7 < 256"]).0, 2);
        let (status, _, errors) = verify(&[]);
        assert!(status == 3 && errors.contains("it records assumptions"), "{errors}");
    }
}

#[test]
fn checks_need_facts_and_a_level_that_changes_the_file() {
    assert_eq!(assuming(&[], &["--check-assumptions"]).0, 2);
    assert_eq!(assuming(&["param1 < 256"], &["--check-assumptions", "-O0"]).0, 2);
    assert_eq!(assuming(&["param1 < 256"], &["-O0"]), (0, module(), String::new()));
    assert_eq!(assuming(&["plain:param1 < 256"], &["--check-assumptions"]).1.matches("trap;").count(), 1);
}

#[test]
fn a_debug_build_gets_checks_but_no_rewrites() {
    let debug = module().replace("sm_90", "sm_90, debug");
    assert_eq!(pipe(&["--assume", "param1 < 256"], &debug).1, debug);
    let checked = pipe(&["--assume", "param1 < 256", "--check-assumptions"], &debug).1;
    assert_eq!((checked.matches("trap;").count(), checked.matches("%r0, 255").count()), (3, 3));
}

#[test]
fn new_lines_end_like_the_old() {
    let arguments = ["--assume", "param1 < 256", "--check-assumptions"];
    let saved = format!("\u{feff}{}\0", module().replace('\n', "\r\n"));
    assert_eq!(pipe(&arguments, &saved).1, pipe(&arguments, &module()).1.replace('\n', "\r\n"));
}

#[test]
fn a_lambda_can_be_named_in_a_file() {
    let folder = folder_with("in.ptx", &module().replace("plain", "_Z1kIZ4mainEUlvE_EvT_"));
    let (status, output, errors) =
        run(folder.path(), &["in.ptx", "--assume-file", "-"], "*#1}*:count == 1 #1");
    assert!(status == 0 && output.starts_with("// ptx-opt assumes: *#1}*:count == 1\n"), "{errors}");
}

#[test]
fn a_fact_that_was_meant_as_signed_gets_a_note() {
    let (status, _, errors) = assuming(&["count >= 0"], &[]);
    assert!(status == 0 && errors.contains("`count < 2147483648` says that it is not negative"), "{errors}");
}

#[test]
fn the_record_can_be_passed_back_and_is_not_repeated() {
    let wider = module().replacen("ld.param.v2.u32 {%r2, %r3}", "ld.param.u64 %rd3", 1);
    let (_, output, _) = pipe(&["--assume", "shape+8 == 4"], &wider);
    let record = Vec::from_iter(output.lines().filter_map(|line| line.strip_prefix("// ptx-opt assumes: ")));
    assert_eq!((record[0], record[2]), ("_ZN2ns5scaleIfEEvPT_:shape+8.u64 == 4", "plain:shape+8.u32 == 4"));
    let arguments = Vec::from_iter(record.iter().flat_map(|fact| ["--assume", fact]));
    assert_eq!(pipe(&arguments, &wider).1, output);
    assert_eq!(pipe(&arguments, &output).1.matches("assumes").count(), 3);
}

#[test]
fn a_parameter_without_a_name_takes_no_fact() {
    let (status, _, errors) = pipe(&["--assume", "param3 == 1"], &module().replace(".f32 factor", ".u32 _"));
    assert!(status == 2 && errors.contains("no name"), "{errors}");
}
