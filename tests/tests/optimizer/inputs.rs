//! Inputs that are unusual, newer than this program, or large.

use ptx_opt::{Level, Options};
use ptx_opt_tests::{assuming, module_with, optimize, samples};

const MASKED_BYTE: &str = "ld.u8 %r0, [m];\nand.b32 %r1, %r0, 255;\nst.u32 [m], %r1;";

fn optimize_bytes(ptx: &[u8], level: Level) -> Vec<u8> {
    let mut options = Options::default();
    options.level = level;
    ptx_opt::optimize(ptx, &options).unwrap().ptx
}

fn masks_left(body: &str) -> usize {
    optimize(&module_with(body)).matches("and.b32").count()
}

#[test]
fn line_endings_are_kept_on_old_lines_and_new() {
    for sample in samples::all() {
        assert_eq!(
            optimize(&sample.ptx.replace('\n', "\r\n")),
            optimize(&sample.ptx).replace('\n', "\r\n"),
            "{}",
            sample.name
        );
    }
}

#[test]
fn a_byte_order_mark_and_a_trailing_nul_are_dropped_unless_optimizing_is_off() {
    let clean = module_with(MASKED_BYTE);
    for (start, end) in [("\u{feff}", ""), ("", "\0"), ("\u{feff}", "\0\0\n")] {
        let saved = format!("{start}{clean}{end}");
        assert_eq!(optimize(&saved), optimize(&clean));
        assert_eq!(optimize_bytes(saved.as_bytes(), Level::Off), saved.as_bytes());
    }
}

#[test]
fn comments_can_hold_any_bytes_and_stand_anywhere() {
    let comment: &[u8] = b" /* \xff\0 { \" */ // \xe9 } /*\n";
    let commented = |ptx: &str| ptx.split(" @").map(str::as_bytes).collect::<Vec<_>>().join(comment);
    let module = module_with("ld.u8 %r0, [m]; @and.b32 %r1, %r0, 255;\nst.u32 [m], %r1; @");
    let expected = module_with("ld.u8 %r0, [m]; @st.u32 [m], %r0; @");
    assert_eq!(optimize_bytes(&commented(&module), Level::Standard), commented(&expected));
    assert_eq!(masks_left(&MASKED_BYTE.replace(' ', "/**/").replace('[', "[/* ] */")), 0);
}

#[test]
fn a_module_can_be_one_line() {
    let one_line = |ptx: String| ptx.trim_end().replace('\n', " ");
    assert_eq!(optimize(&one_line(module_with(MASKED_BYTE))), one_line(optimize(&module_with(MASKED_BYTE))));
}

#[test]
fn an_unknown_opcode_stays_while_the_rest_is_optimized() {
    let unknown =
        "@%p0 frobnicate.x9::y.b32 %r2|%p1, {%r3, _}, [m+8].z, desc[%r4][2], -%r5, %brand_new.x, 0f3F800000;";
    let output = optimize(&module_with(&format!("{unknown}\n{MASKED_BYTE}")));
    assert!(output.contains(unknown) && !output.contains("and.b32"), "{output}");
}

#[test]
fn an_unknown_instruction_may_do_anything_with_what_it_names() {
    for unknown in
        ["frobnicate %r5, %r0;", "frobnicate [%r0];", "add.novel.s32 %r5, %r0, 1;", "ld.novel.u8 %r0, [m];"]
    {
        assert_eq!(masks_left(&MASKED_BYTE.replacen('\n', unknown, 1)), 1, "it writes: {unknown}");
    }
    assert_eq!(masks_left("and.b32 %r0, %r1, 255; frobnicate %r0;"), 1, "it reads");
    assert_eq!(
        masks_left(
            "ld.u32 %r0, [m]; frobnicate ON; ld.u8 %r0, [m]; ON: and.b32 %r1, %r0, 255; st.u32 [m], %r1;"
        ),
        1,
        "it jumps"
    );
    assert!(
        optimize(&module_with("add.cc.u32 %r0, %r1, %r2; frobnicate;")).contains("add.cc"),
        "it reads the carry"
    );
    assert!(
        optimize(&module_with("add.cc.u32 %r0, 0, 0; frobnicate; addc.u32 %r1, 0, 0; st.u32 [m], %r1;"))
            .contains("addc")
    );
}

#[test]
fn an_unknown_special_register_is_read_each_time() {
    let module = module_with(
        "mov.u32 %r0, %novel; mov.u32 %r1, %novel; sub.s32 %r2, %r0, %r1; @%is_novel st.u32 [m], %r2;",
    );
    assert_eq!(optimize(&module), module);
}

#[test]
fn unknown_directives_and_targets_outside_a_body_do_not_matter() {
    let novel = |ptx: String| {
        ptx.replace("sm_100", "sm_999z, novel_option\n.novel 1, \"x\"\n.another { 1 };")
            .replace("m)\n", "m) .hint 2, 3 .flag\n")
    };
    assert_eq!(optimize(&novel(module_with(MASKED_BYTE))), novel(optimize(&module_with(MASKED_BYTE))));
}

#[test]
fn a_branch_may_reach_any_enclosing_label_of_its_name() {
    // `ptxas` sends this branch to the outer label.
    let body =
        "ld.u8 %r0, [m]; L: and.b32 %r1, %r0, 255; st.u32 [m], %r1; ld.u32 %r0, [m]; { { @%p0 bra L; } L: }";
    assert_eq!(masks_left(body), 1);
}

#[test]
fn a_register_at_module_scope_is_shared_with_every_callee() {
    let module = ".version 2.3\n.target sm_20\n.reg .b32 shared;\n.func callee() { mov.u32 shared, 41; ret; }\n\
        .func (.reg .b32 d) caller() { mov.u32 shared, 1; call callee; add.u32 d, shared, 1; ret; }";
    assert_eq!(optimize(module), module);
}

#[test]
fn a_launch_bound_can_be_the_warp_size() {
    let module = ".version 8.0\n.target sm_90\n.entry k() .reqntid WARP_SZ\n\
        { .reg .b32 t; mov.u32 t, %tid.x; and.b32 t, t, 31; nanosleep.u32 t; }";
    assert_eq!(optimize(module), module.replace("and.b32 t, t, 31; ", ""));
}

#[test]
fn a_function_that_cannot_be_analysed_is_left_with_a_reason() {
    for (statement, reason) in [
        (".novel 4;", "it has the unknown directive `novel`"),
        (".reg .b32 x; .reg .b64 x;", "one of its scopes declares `x` twice"),
        ("bra %r0, targets;", "it branches through a register"),
    ] {
        let module = module_with(&format!("{statement}\n{MASKED_BYTE}"));
        let optimized = ptx_opt::optimize(&module, &Options::default()).unwrap();
        assert_eq!(
            (optimized.ptx, optimized.functions[0].unanalysed.as_deref()),
            (module.into_bytes(), Some(reason))
        );
    }
}

#[test]
fn new_instructions_need_both_their_version_and_their_target() {
    let rotate = "mov.b64 %rd0, {%r0, %r1}; shr.u64 %rd1, %rd0, 8; cvt.u32.u64 %r2, %rd1;";
    let field = "shr.u32 %r3, %r0, 8; cvt.s32.s8 %r2, %r3;";
    for (body, opcode, version, target, is_used) in [
        (rotate, "shf", "3.1", "sm_32", true),
        (rotate, "shf", "3.0", "sm_32", false),
        (rotate, "shf", "3.1", "sm_30", false),
        (field, "prmt", "2.0", "sm_20", true),
        (field, "prmt", "1.4", "sm_20", false),
        (field, "prmt", "2.0", "sm_13", false),
    ] {
        let module = module_with(&format!("ld.v2.u32 {{%r0, %r1}}, [m]; {body} st.u32 [m], %r2;"));
        let output = optimize(&module.replace("8.8", version).replace("sm_100", target));
        assert_eq!(output.contains(opcode), is_used, "{output}");
    }
}

#[test]
fn a_mask_goes_at_any_depth() {
    let chain = "xor.b32 %r0, %r0, %r2; max.u32 %r0, %r0, 3;\n".repeat(20_000);
    assert_eq!(masks_left(&MASKED_BYTE.replacen('\n', &format!("ld.u8 %r2, [m+1];{chain}"), 1)), 0);
    let masks: String = (0..20_000).map(|n| format!("and.b32 %r0, %r0, {};\n", 255 + 256 * n)).collect();
    assert_eq!(masks_left(&MASKED_BYTE.replacen('\n', &masks, 1)), 0);
    let diamonds: String =
        (0..10_000).map(|n| format!("@%p0 bra L{n}; xor.b32 %r0, %r0, 1; L{n}:\n")).collect();
    assert_eq!(masks_left(&MASKED_BYTE.replacen('\n', &diamonds, 1)), 0);
}

#[test]
fn an_expression_of_any_depth_is_left_alone() {
    for (start, end) in [("1?", "1"), ("0?1:", "1"), ("-", "1"), ("(", "1")] {
        let closers = if start == "(" { ")".repeat(100_000) } else { String::new() };
        let ptx =
            module_with(&format!("mov.b32 %r0, {}{end}{closers};\nst.u32 [m], %r0;", start.repeat(100_000)));
        assert!(optimize(&ptx) == ptx, "{start}");
    }
}

#[test]
fn beyond_the_budget_for_joins_the_rest_is_still_optimized_and_right() {
    let head = |level| format!("mov.b32 i{level}, 0;\nL{level}: add.s32 %r1, %r1, i{level};\n");
    let tail = |level| {
        format!("add.s32 i{level}, i{level}, 1;\nsetp.lt.u32 %p0, i{level}, 1;\n@%p0 bra L{level};\n")
    };
    let nest: String = (0..1000).map(head).chain((0..1000).rev().map(tail)).collect();
    let fork = "ld.global.u8 %r7, [m+16];\nsetp.eq.u32 %p1, %r7, 0;\nmov.b32 %r2, 1;\n@%p1 bra MET;\nmov.b32 %r2, 2;\n\
                MET: add.s32 %r7, %r2, 1;\nst.global.u32 [m+20], %r7;\n";
    let product = "ld.f32 %r3, [m];\nmul.f32 %r1, %r3, %r3;\nmov.b32 %r4, %r1;\nor.b32 %r5, %r4, 0;\nadd.f32 %r6, %r5, %r3;";
    let body = format!(
        ".reg .b32 i<1000>;\nmov.b32 %r1, 7;\n{fork}{nest}st.u32 [m+8], %r1;\n{product}\nst.f32 [m+4], %r6;"
    );
    let ptx =
        module_with(&format!("{body}\n{}", MASKED_BYTE.replace("%r1", "%r8").replace(".u", ".global.u")));

    // Without an assumption, so small a gain would not be worth a change to so many loops.
    let ptx = ptx
        .replace(".func f(.reg .b64 m)\n{", ".entry f(.param .b64 p)\n{ .reg .b64 m; ld.param.b64 m, [p];");
    let optimized = ptx_opt::optimize(&ptx, &assuming(&["ntid.x <= 512"])).unwrap();
    assert_eq!(optimized.functions[0].exhausted_budgets, ["joins"]);
    let output = String::from_utf8(optimized.ptx).unwrap();
    assert!(!output.contains("and.b32") && output.contains("or.b32"), "{}", &output[output.len() - 500..]);
    let found = ptx_opt::verify(&ptx, &output, &Options::default()).unwrap();
    assert_eq!(found.difference, None);
}

/// A moving sum over the last `length` bytes, each of which `step` hands on to the next register.
fn delay_line(length: usize, step: &str) -> String {
    let lines = |line: &dyn Fn(usize) -> String| String::from_iter((1..length).rev().map(line));
    let start = lines(&|at| format!("mov.b32 d{at}, 128;\n"));
    let shift = lines(&|at| step.replace("TO", &format!("d{at}")).replace("FROM", &format!("d{}", at - 1)));
    let sum = lines(&|at| format!("and.b32 %r1, d{at}, 255;\nadd.u32 %r0, %r0, %r1;\n"));
    module_with(&format!(
        ".reg .b32 d<{length}>;\nmov.b32 d0, 128;\n{start}L:\n{shift}ld.u8 d0, [m];\nmov.b32 %r0, d0;\n{sum}\
         st.u32 [m], %r0;\nadd.u64 m, m, 4;\nsetp.ne.u32 %p0, d0, 0;\n@%p0 bra L;"
    ))
}

#[test]
fn facts_pass_down_a_long_delay_line_within_the_budget() {
    let optimized = ptx_opt::optimize(delay_line(500, "mov.b32 TO, FROM;\n"), &Options::default()).unwrap();
    assert!(!optimized.functions[0].exhausted_budgets.contains(&"known bits".into()));
    assert!(!String::from_utf8(optimized.ptx).unwrap().contains("and.b32"));
}

#[test]
fn beyond_the_budget_for_known_bits_the_output_is_right() {
    let ptx = delay_line(300, "and.b32 TO, FROM, 0x7ff;\n").replace("ld.u8", "ld.u16");
    let optimized = ptx_opt::optimize(&ptx, &Options::default()).unwrap();
    assert!(optimized.functions[0].exhausted_budgets.contains(&"known bits".into()));
    assert_eq!(String::from_utf8(optimized.ptx).unwrap().matches(", 255;").count(), 299);
}

#[test]
fn each_of_many_loops_in_a_row_has_its_counter_bounded() {
    let one = |number| {
        format!(
            "mov.b32 %r2, 0;\nL{number}: max.s32 %r3, %r2, 0;\nadd.s32 %r1, %r1, %r3;\nadd.s32 %r2, %r2, 1;\n\
             setp.lt.s32 %p0, %r2, 100;\n@%p0 bra L{number};\n"
        )
    };
    let ptx =
        module_with(&format!("ld.u8 %r1, [m];\n{}st.u32 [m], %r1;", String::from_iter((0..50).map(one))));
    let optimized = ptx_opt::optimize(&ptx, &Options::default()).unwrap();
    assert_eq!(optimized.functions[0].exhausted_budgets, [""; 0]);
    assert!(!String::from_utf8(optimized.ptx).unwrap().contains("max."));
}
