//! That an explanation is true to what the optimizer does.

use proptest::prelude::*;
use ptx_opt::{ExplainOptions, Format, Options, explain};
use ptx_opt_syntax::text::one_line;
use ptx_opt_syntax::{Module, StatementKind};
use ptx_opt_tests::programs::{Ptx, config, programs};
use ptx_opt_tests::{assuming, module_with, optimize, samples};
use serde_json::Value;

fn render(ptx: &str, options: &Options, format: Format) -> String {
    let mut wanted = ExplainOptions::default();
    wanted.hints = false;
    explain(ptx, options, &wanted).unwrap().render(format)
}

fn report(ptx: &str) -> Value {
    serde_json::from_str(&render(ptx, &Options::default(), Format::Json)).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Each instruction's line and text.
fn instructions(ptx: &str) -> Vec<(u64, String)> {
    let module = Module::parse(ptx.as_bytes()).unwrap();
    let statements = module.definitions().flat_map(|(_, body)| module.statements(body).unwrap());
    let spans =
        statements.filter(|it| matches!(it.kind, StatementKind::Instruction(_))).map(|it| it.span.range());
    spans
        .map(|span| (ptx[..span.start].matches('\n').count() as u64 + 1, one_line(ptx[span].as_bytes())))
        .collect()
}

/// The instructions with the changes made, each of which must have a reason with a fact.
fn patch<'a>(input: impl Iterator<Item = &'a (u64, String)>, changes: &Value) -> Vec<String> {
    let mut changes = list(changes).iter().peekable();
    let mut patched = Vec::new();
    for (line, text) in input {
        let Some(change) = changes.next_if(|change| change["line"] == *line && change["before"] == *text)
        else {
            patched.push(text.clone());
            continue;
        };
        patched.extend(list(&change["after"]).iter().map(|it| it.as_str().unwrap().to_owned()));
        let has_fact = |reason: &Value| list(&reason["facts"]).iter().any(|fact| fact["text"] != "");
        assert!(
            !list(&change["reasons"]).is_empty() && list(&change["reasons"]).iter().all(has_fact),
            "{change}"
        );
    }
    patched
}

/// Making the listed changes and copies gives the optimizer's output.
fn check_changes(ptx: &str) {
    // On a line of its own, an instruction is known by its number.
    let code = ptx.lines().map(|line| line.split("//").next().unwrap().replace("; ", ";\n") + "\n");
    let ptx = &code.collect::<String>();
    let (report, input) = (report(ptx), instructions(ptx));
    let mut patched = Vec::new();
    let mut rest = &input[..];
    for function in list(&report["functions"]) {
        let own;
        (own, rest) = rest.split_at(function["instructions_before"].as_u64().unwrap() as usize);
        let entries =
            |array: &str| list(&report[array]).iter().filter(|it| it["function"] == function["name"]);
        patched.extend(patch(own.iter(), &entries("changes").cloned().collect()));
        for copy in entries("copies") {
            let lines = copy["first_line"].as_u64().unwrap()..=copy["last_line"].as_u64().unwrap();
            patched.extend(patch(own.iter().filter(|it| lines.contains(&it.0)), &copy["changes"]));
        }
    }
    let (reasons, output) = (report["changes"].to_string(), patched.concat());
    let mut new_registers =
        reasons.split(['"', ' ', ',', ';', '}', ']', '+']).filter(|it| it.starts_with("%opt"));
    assert_eq!(new_registers.find(|name| !output.contains(name)), None, "{ptx}");
    assert_eq!(patched, Vec::from_iter(instructions(&optimize(ptx)).into_iter().map(|it| it.1)), "{ptx}");
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn the_changes_to_a_generated_program_are_all_there_with_reasons(Ptx(ptx) in programs()) {
        check_changes(&ptx);
    }
}

#[test]
fn the_changes_to_each_sample_are_all_there_with_reasons() {
    samples::all().iter().for_each(|sample| check_changes(&sample.ptx));
}

#[test]
fn each_kind_of_fact_is_traced_to_its_origin() {
    insta::assert_snapshot!(render(
        include_str!("../../ptx/explained.ptx"),
        &assuming(&["count < 1000"]),
        Format::Text
    ));
}

#[test]
fn the_graph_has_the_chain_and_each_result_of_a_vector_load() {
    insta::assert_snapshot!(render(
        include_str!("../../../examples/bytes-to-floats.ptx"),
        &Options::default(),
        Format::Dot
    ));
}

#[test]
fn colour_changes_nothing_else() {
    let [plain, coloured] = [Format::Text, Format::ColouredText]
        .map(|format| render(include_str!("../../ptx/explained.ptx"), &Options::default(), format));
    assert_ne!(plain, coloured);
    assert_eq!(regex::Regex::new("\x1b\\[[0-9]+m").unwrap().replace_all(&coloured, ""), plain);
}

#[test]
fn a_guarded_write_has_the_bits_of_both_outcomes_and_unreachable_code_has_none() {
    let ptx = module_with("mov.b16 %h0, 1;\n@%p0 mov.b16 %h0, 3;\nst.b16 [m], %h0;\nret;\nmov.b16 %h1, 1;");
    let bits = Vec::from_iter(list(&report(&ptx)["values"]).iter().map(|value| value["bits"].clone()));
    assert_eq!(bits, ["0000000000000001", "00000000000000?1", "????????????????"]);
}

#[test]
fn a_long_chain_is_traced_only_so_far() {
    let chain = "xor.b32 %r0, %r0, 1;\nadd.u32 %r0, %r0, 0;\n".repeat(2000);
    let report =
        report(&module_with(&format!("ld.u8 %r0, [m];\n{chain}and.b32 %r0, %r0, 255;\nst.u32 [m], %r0;")));
    let last = list(&report["changes"]).iter().rfind(|it| it["before"] == "and.b32 %r0, %r0, 255;").unwrap();
    assert_eq!(list(&last["reasons"][0]["facts"][0]["origins"]).len(), 1, "{last}");
}

fn kernel(body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 .ptr .align 16 out, .param .u32 n) {{\n\
         .reg .pred yes; .reg .b32 a, b, x; .reg .b64 p; ld.param.u64 p, [out];\n{body}\nst.global.u32 [p], x; }}"
    )
}

#[test]
fn an_origin_names_only_the_assumptions_that_it_needs() {
    let ptx = kernel("and.b64 p, p, -16;\nmov.u32 x, %tid.x;\nand.b32 x, x, 31;");
    let listing = render(&ptx, &assuming(&["out >= 4096", "ntid.x >= 2", "ntid.y == 32"]), Format::Text);
    for origin in
        ["ld.param.u64 under the parameter's .ptr alignment,", "%tid.x under --assume 'ntid.y == 32',"]
    {
        assert!(listing.contains(origin), "{listing}");
    }
}

#[test]
fn a_remainder_is_traced_to_its_divisor() {
    let ptx = kernel(
        "ld.param.u32 b, [n];\nld.global.u32 a, [p];\ndiv.u32 x, a, b;\nmul.lo.u32 x, x, b;\nsub.u32 x, a, x;\nand.b32 x, x, 127;",
    );
    let listing = render(&ptx, &assuming(&["n == 100"]), Format::Text);
    assert!(listing.split_once("and-redundant").unwrap().1.contains("--assume 'n == 100'"), "{listing}");
}

#[test]
fn what_stays_is_blamed_on_the_bits_that_keep_it() {
    for (body, text, origin) in [
        (
            "ld.global.u16 a, [p];\nld.global.u8 b, [p+64];\nshl.b32 b, b, 16;\nor.b32 x, a, b;\n\
             st.global.u32 [p+96], x;\nand.b32 x, x, 0x1ffff;",
            "bits 23..17 are used after it, and not known to be zero in x",
            Some("it depends on b: ld.global.u8"),
        ),
        (
            "mov.u32 a, %laneid;\nld.param.u32 b, [n];\nand.b32 x, b, a;",
            "bits 4..0 are used after it, and not known to be zero in a, nor one in b",
            Some("it depends on a: mov.u32"),
        ),
        (
            "ld.global.u32 a, [p];\nmul.f32 x, a, a;\nmov.u32 b, %laneid;\nsetp.gt.u32 yes, b, 99;\n\
             @yes ld.global.u32 x, [p+64];\nadd.f32 x, x, a;",
            "its guard is decided, but without it, `ptxas` might treat the floats, accesses or loop around it differently",
            None,
        ),
    ] {
        let why = &report(&kernel(body))["kept"][0]["why"];
        assert_eq!((why["text"].as_str(), why["origins"][0]["text"].as_str()), (Some(text), origin));
    }
}

#[test]
fn a_function_whose_loops_would_gain_too_little_stays_and_says_so() {
    let mask = "ld.u8 %r0, [m];\nand.b32 %r1, %r0, 255;\nst.u32 [m], %r1;\n";
    let work = "ld.volatile.u32 %r2, [m+8];\n".repeat(8) + "setp.ne.u32 %p0, %r2, 0;\n@%p0 bra L;";
    let [before_loop, in_loop] =
        [format!("{mask}L:\n{}{work}", "membar.cta;\n".repeat(40)), format!("L:\n{mask}{work}")]
            .map(|body| module_with(&body));

    let optimized = ptx_opt::optimize(&before_loop, &Options::default()).unwrap();
    assert_eq!(optimized.ptx, before_loop.as_bytes());
    assert!(optimized.functions[0].gains_too_little);
    assert!(render(&before_loop, &Options::default(), Format::Text).contains("the whole function stays"));

    let optimized = ptx_opt::optimize(&in_loop, &Options::default()).unwrap();
    assert!(!optimized.functions[0].gains_too_little);
    assert!(!optimize(&in_loop).contains("and.b32"));
}
