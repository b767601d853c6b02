//! Inputs that are unusual, newer than this program, large or broken.

use ptx_opt::{Level, Options};
use ptx_opt_tests::{module_with, optimize, samples};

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
        (field, "bfe", "2.0", "sm_20", true),
        (field, "bfe", "1.4", "sm_20", false),
        (field, "bfe", "2.0", "sm_13", false),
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
fn errors_name_their_place_and_cause() {
    let deep = "{".repeat(300) + &"}".repeat(300);
    for (body, expected) in [
        ("add.s32 %r0, %r1, %r2\nret;", "8:1: expected `,` or `;`, found `ret`"),
        ("add.s32 %r0, , %r2;", "7:14: expected an operand, found `,`"),
        ("ld.u32 %r0, [m;", "7:15: expected `]`, found `;`"),
        ("add.s32 %r0, %r1;", "7:1: `add.s32` takes 3 operands, not 2"),
        ("add.s32 %r0, %r1, %h2;", "7:19: `%h2` holds 16 bits, but this operand needs 32 bits"),
        ("setp.eq.s32 %r0, 1, 2;", "7:13: `%r0` holds 32 bits, but this operand needs a predicate"),
        ("ld.v4.u8 {%h0, %h1}, [m];", "7:10: expected 4 values in braces"),
        ("mov.b32 {%c0, %c1, %c2}, %r0;", "7:9: 3 values cannot make up a .b32"),
        ("ld.u32 %r0, m;", "7:13: expected an address in brackets"),
        ("mov.b32 5, %r0;", "7:9: expected a register to write"),
        ("mov.b32 %r9, 0;", "7:9: `%r9` is written, but is not declared"),
        ("add.f32 %f0, %r0, %r0;", "7:9: `%f0` is written, but is not declared"),
        ("@%r0 ret;", "7:2: `%r0` is not a predicate register"),
        ("{ L: } bra L;", "7:12: `L` is not a label that this branch can see"),
        ("T: .branchtargets L<2>; brx.idx %r0, T; L0:", "7:19: `L1` is not a label that this list can see"),
        ("{", "5:1: this `{` is never closed; the file may be cut off"),
        ("}", "8:1: expected a directive, found `}`"),
        ("/* é", "7:1: this comment is never closed"),
        (".pragma \"open;", "7:9: this string is never closed"),
        ("/* é */ é", "7:9: expected an instruction, found the byte 0xc3"),
        ("#define X 1", "7:1: expected an instruction, found `#`"),
        (
            ".reg .b32 x<60000000>, y<60000000>;",
            "7:1: this goes past the limit of 100000000 declared registers",
        ),
        (&deep, "7:200: nested more than 200 deep"),
    ] {
        assert_eq!(
            ptx_opt::optimize(module_with(body), &Options::default()).unwrap_err().to_string(),
            expected
        );
    }
    for (item, cause) in
        [(".address_size 6", "expected 32 or 64"), (".reg .b32 g<4000000000>;", "past the limit")]
    {
        let error = ptx_opt::optimize(format!(".version 8.0 .target sm_90 {item}"), &Options::default());
        assert!(error.unwrap_err().message.contains(cause), "{item}");
    }
    let empty = ptx_opt::optimize("", &Options::default()).unwrap_err();
    assert_eq!(
        empty.to_string(),
        "1:1: expected `.version`, with which PTX starts, found the end of the file"
    );
}

#[test]
fn an_excerpt_is_short_and_has_no_control_characters() {
    let padding = "ret; ".repeat(10_000);
    let error = ptx_opt::optimize(
        module_with(&format!("{padding}/* \x1b[2J */ bra NOWHERE; {padding}")),
        &Options::default(),
    )
    .unwrap_err();
    let (line, carets) = error.excerpt.split_once('\n').unwrap();
    assert!(line.len() < 200 && !line.contains('\x1b'), "{line}");
    assert_eq!(
        line.chars().skip(carets.find('^').unwrap()).take(carets.trim().len()).collect::<String>(),
        "NOWHERE"
    );
}

#[test]
fn a_file_cut_off_inside_a_function_is_an_error() {
    let whole = include_str!("../ptx/rewritten/syntax.ptx");
    let kernel = whole.find(".entry").unwrap() + ".entry".len()..whole.find("}\n\n.section").unwrap();
    for end in 0..whole.len() {
        let outcome = ptx_opt::optimize(&whole[..end], &Options::default());
        assert!(outcome.is_err() || !kernel.contains(&end), "cut at {end}");
    }
}

#[test]
fn a_file_cut_off_inside_a_directive_is_an_error() {
    for end in [".visible", ".vis", ".visible .ent", ".global .b8 t[2] = {1,", ".address_size"] {
        let error = ptx_opt::optimize(format!(".version 8.0\n.target sm_90\n{end}"), &Options::default());
        let message = error.unwrap_err().message;
        assert!(message.ends_with("the end of the file") || message.ends_with("cut off"), "{end}: {message}");
    }
}

#[test]
fn a_file_of_another_kind_is_named_with_what_to_do() {
    let elf = |machine: u8| [&b"\x7fELF\x02\x01\x01A\x08\0\0\0\0\0\0\0\x02\0"[..], &[machine, 0]].concat();
    let utf16 = Vec::from_iter("// A\n.version 8.0".encode_utf16().flat_map(u16::to_le_bytes));
    for (file, kind, advice) in [
        (&elf(190)[..], "is a cubin", "nvcc -ptx"),
        (&elf(62), "an ELF file", "cuobjdump"),
        (b"\x50\xed\x55\xba\x01\0\x10\0", "a fatbin", "cuobjdump"),
        (b"BC\xc0\xde\x35\x14", "LLVM IR", "llc"),
        (b"; ModuleID = 'k.cu'\n", "LLVM IR", "llc"),
        (b"@g = global i32 0\r\ndefine void @__global__() {", "LLVM IR", "llc"),
        (b"// A kernel.\nextern \"C\" __global__ void k() {}", "CUDA source", "nvcc -ptx"),
        (b"#include <cuda_fp16.h>\n", "CUDA source", "nvcc -ptx"),
        (&utf16, "UTF-16", "UTF-8"),
        (b"// A\r.version 8.0\r", "CR alone", "LF"),
        (b"__global__ void k() { f(R\"(\n.version 8.0\n", "CUDA source", "nvcc -ptx"),
        (b"!<arch>\n", "an archive", "cuobjdump"),
        (b"\nFatbin ptx code:\n====\n.version 8.0\n", "a listing", "-xptx"),
        (b"\x1f\x8b\x08\0\x01", "binary data", "uncompressed"),
        (b"// __global__\nstray\n.version 8.0\n", "expected `.version`", "found `stray`"),
    ] {
        let message = ptx_opt::optimize(file, &Options::default()).unwrap_err().message;
        assert!(message.contains(kind) && message.contains(advice), "{message}");
    }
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
    let product = "ld.f32 %r3, [m];\nmul.f32 %r1, %r3, %r3;\nmov.b32 %r4, %r1;\nor.b32 %r5, %r4, 0;\nadd.f32 %r6, %r5, %r3;";
    let body = format!(
        ".reg .b32 i<1000>;\nmov.b32 %r1, 7;\n{nest}st.u32 [m+8], %r1;\n{product}\nst.f32 [m+4], %r6;"
    );
    let ptx =
        module_with(&format!("{body}\n{}", MASKED_BYTE.replace("%r1", "%r8").replace(".u", ".global.u")));

    let optimized = ptx_opt::optimize(&ptx, &Options::default()).unwrap();
    assert_eq!(optimized.functions[0].exhausted_budgets, ["joins"]);
    let output = String::from_utf8(optimized.ptx).unwrap();
    assert!(!output.contains("and.b32") && output.contains("or.b32"), "{}", &output[output.len() - 500..]);
    let found = ptx_opt::verify(&ptx, &output, &Options::default()).unwrap();
    assert_eq!(found.difference, None);
}

#[test]
fn only_a_real_join_is_narrowed_and_at_its_label_whatever_is_pruned() {
    let start =
        "ld.u8 %r0, [m];\nsetp.gt.u32 %p0, %r0, 255;\n@%p0 trap;\n@%p0 trap;\n@%p0 trap;\nmov.b64 %rd0, 5;";
    let end = "J:\nadd.s64 %rd1, m, %rd0;\nst.u8 [%rd1], %r0;";
    for (middle, is_join) in [
        ("setp.eq.u32 %p1, %r0, 0;\n@%p1 bra J;\ncvt.u64.u32 %rd0, %r0;", true),
        ("@%p0 bra J;\ncvt.u64.u32 %rd0, %r0;", false),
        ("ld.u32 %rd0, [m+8];\n@%p0 mov.b64 %rd0, 5;", false),
    ] {
        for padding in [0, 200] {
            let output = optimize(&module_with(&format!("{start}\n{middle}\n{end}{}", "{}".repeat(padding))));
            let found =
                (output.contains("J:\ncvt.u32.u64 %opt_b32_0, %rd0;"), output.contains("%opt_b32_<1>"));
            assert_eq!(found, (is_join, is_join), "{output}");
        }
    }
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
