//! `ptx-opt explain`

use std::fs;

use serde_json::{Value, json};

use crate::{folder_with, pipe, run};

const BYTES: &str = include_str!("../../../examples/bytes-to-floats.ptx");

const LOOPS: &str = include_str!("../../../tests/viewers/loops.ptx");

const NAMES: &str = "\
.version 8.0
.target sm_90
.entry _ZN2ns5scaleIfEEvPT_() { ret; }
.entry _ZN2ns5scaleIiEEvPT_() { ret; }
.func _ZN4core3ptr4read17h0123456789abcdefE() { ret; }
.func f() { ret; }
";

const WITH_LINES: &str = "\
.version 8.0
.target sm_90
.file 1 \"sub\" \"kernel.cu\"
.func (.reg .b32 lane) f()
{
\t.loc 1 2 5
\tmov.u32 lane, %laneid; // \u{1b}[31m</script>\u{202e}
\t.loc 1 2 9
\tand.b32 lane, lane, 31;
\t.loc 1 0 0
\tret;
}
";

fn report(arguments: &[&str], ptx: &str) -> Value {
    let (status, output, errors) = pipe(&[&["explain", "--format", "json"], arguments].concat(), ptx);
    assert_eq!((status, &*errors), (0, ""));
    serde_json::from_str(&output).unwrap()
}

#[test]
fn json_has_each_written_register_and_each_change() {
    let report = report(&[], BYTES);
    let values = report["values"].as_array().unwrap();
    let registers: Vec<_> = values.iter().map(|value| value["register"].as_str().unwrap()).collect();
    assert_eq!(registers, ["%rs1", "%rs2", "%r1", "%r2", "%rs3", "%rs4", "%f1", "%f2"]);
    let first = json!({
        "function": "bytes_to_floats", "line": 12, "register": "%rs1", "bits": "00000000????????",
        "demanded": "0000000011111111", "unsigned": ["0", "255"], "signed": ["0", "255"], "source": null,
    });
    assert_eq!(values[0], first);
    let origin = json!({ "text": "bits 15..8 are zero: ld.param.v2.b8", "line": 12 });
    let fact = json!({ "text": "bits 31..24 and 15..8 of %r1 are zero", "origins": [origin] });
    let change = json!({
        "function": "bytes_to_floats", "line": 14, "before": "and.b32 %r2, %r1, 16711935;", "after": [],
        "reasons": [{ "rule": "and-redundant", "facts": [fact] }], "estimated_runs": 1.0,
    });
    assert_eq!(report["changes"][1], change);
}

#[test]
fn json_has_each_loop_and_the_heat_of_each_block_and_change() {
    let report = report(&["--function", "nested"], LOOPS);
    let fields = |array: &str, names: &[&str]| {
        let entry = |entry: &Value| Value::from_iter(names.iter().map(|name| entry[name].clone()));
        Value::from_iter(report[array].as_array().unwrap().iter().map(entry))
    };
    let loops = fields("loops", &["first_line", "last_line", "depth", "estimated_runs"]);
    assert_eq!(loops, json!([[20, 36, 1, 4.0], [24, 29, 2, 32.0]]));
    let blocks = json!([
        [15, 18, 0, false],
        [20, 22, 1, false],
        [24, 29, 2, false],
        [30, 31, 1, false],
        [32, 32, 1, true],
        [34, 36, 1, false],
        [37, 37, 0, false],
    ]);
    assert_eq!(fields("blocks", &["first_line", "last_line", "loop_depth", "cold"]), blocks);
    assert_eq!(
        fields("changes", &["line", "estimated_runs"]),
        json!([[16, 1.0], [20, 4.0], [21, 4.0], [25, 32.0]])
    );
}

#[test]
fn the_listing_marks_loops_and_says_once_that_runs_are_estimates() {
    let again = LOOPS[LOOPS.find(".visible .func nested").unwrap()..].replace(".func ", ".func other_");
    let listing = pipe(&["explain"], &format!("{LOOPS}{again}")).1;
    assert_eq!((listing.matches("estimates").count(), listing.matches("line  runs").count()), (1, 2));
    for line in [
        "             /  loop 1, depth 1: lines 20..36, runs 4\n    19       |  ROW:\n",
        "             |/ loop 2, depth 2: lines 24..29, runs 32\n",
        "    29    32 ||   @more bra COLUMN;\n             |\\ end of loop 2\n",
        "    32  cold |    trap;\n",
        "             \\  end of loop 1\n    37     1      ret;\n",
    ] {
        assert!(listing.contains(line), "{line}{listing}");
    }
}

#[test]
fn code_that_lies_within_a_loop_without_being_part_of_it_has_a_dotted_bar() {
    let listing = pipe(&["explain"], &LOOPS.replace("trap;", "ret;")).1;
    let line = listing.lines().find(|line| line.starts_with("    32 ")).unwrap();
    assert!(line.ends_with(" :    ret;"), "{listing}");
}

#[test]
fn long_bits_and_ranges_are_whole_and_stay_under_their_headings() {
    let listing = pipe(&["explain", "--function", "wide"], LOOPS).1;
    let heading = listing.lines().find(|line| line.contains("instruction ")).unwrap();
    let [bits, range, demanded] = ["bits", "range", "demanded"].map(|name| heading.find(name).unwrap());
    let column = |from: usize, to: usize| {
        let results = listing.lines().filter(|line| !line.contains("kept:") && line.len() > from);
        String::from_iter(results.map(|line| line[from..to.min(line.len())].trim()))
    };
    assert!(column(bits, range).contains(&"0?".repeat(32)), "{listing}");
    assert!(column(range, demanded).contains("-0x4000000000000000..0x3fffffffffffffff"), "{listing}");
    let odd_bits = String::from_iter((1..=37).rev().step_by(2).map(|bit| format!(",{bit}")));
    assert!(column(demanded, demanded + 20).contains(&format!("63..39{odd_bits}")), "{listing}");
}

#[test]
fn a_function_is_chosen_by_any_of_its_names() {
    for (name, lines) in [
        ("_ZN2ns5scaleIiEEvPT_", &[4][..]),
        ("void ns::scale<float>(float *)", &[3]),
        ("ns::scale<int>", &[4]),
        ("ns::scale", &[3, 4]),
        ("scale", &[3, 4]),
        ("*sca?e*", &[3, 4]),
        ("core::ptr::read", &[5]),
        ("f", &[6]),
    ] {
        let functions = report(&["--function", name], NAMES)["functions"].as_array().unwrap().clone();
        assert_eq!(Vec::from_iter(functions.iter().map(|it| it["line"].as_u64().unwrap())), lines, "{name}");
    }
}

#[test]
fn a_miss_lists_the_near_names() {
    let message = "<stdin>: error: no function matches `scael`; the nearest are:\n  ns::scale\n";
    assert_eq!(pipe(&["explain", "--function", "scael"], NAMES), (2, String::new(), message.into()));
}

#[test]
fn source_lines_are_named_and_quoted_only_on_request() {
    let folder = folder_with("in.ptx", WITH_LINES);
    let (_, _, errors) = run(folder.path(), &["explain", "in.ptx", "--source"], "");
    assert_eq!(errors, "note: cannot read the source file sub/kernel.cu\n");
    fs::create_dir(folder.path().join("sub")).unwrap();
    fs::write(folder.path().join("sub/kernel.cu"), b"// \xff\r\n  return lane & 31;\r\n").unwrap();
    for (flags, line) in
        [(&[][..], "sub/kernel.cu:2\n"), (&["--source"], "sub/kernel.cu:2  return lane & 31;\n")]
    {
        let (_, listing, _) = run(folder.path(), &[&["explain", "in.ptx"], flags].concat(), "");
        assert_eq!(
            (listing.matches(line).count(), listing.matches("kernel.cu").count()),
            (1, 1),
            "{listing}"
        );
    }
    assert_eq!(report(&[], WITH_LINES)["values"][1]["source"], json!({ "file": "sub/kernel.cu", "line": 2 }));
}

#[test]
fn a_comment_stays_text_and_a_pipe_gets_no_colour() {
    let [text, html] = ["text", "html"].map(|format| pipe(&["explain", "--format", format], WITH_LINES).1);
    assert!(text.contains("// \u{fffd}[31m</script>\u{fffd}") && !text.contains('\u{1b}'), "{text}");
    assert_eq!(html.matches("</script>").count(), html.matches("<script").count());
}

#[test]
fn a_file_is_explained_however_it_was_saved() {
    let saved = format!("\u{feff}{}\0", BYTES.replace('\n', "\r\n"));
    for format in ["text", "json", "html", "dot"] {
        let explain = |ptx| pipe(&["explain", "--format", format], ptx);
        assert_eq!(explain(&saved), explain(BYTES));
    }
}

#[test]
fn bad_input_is_placed_and_writes_nothing() {
    let folder = folder_with("in.ptx", &BYTES.replace("%r2, %r1", "%r9, %r1"));
    let (status, _, errors) = run(folder.path(), &["explain", "in.ptx", "-o", "out"], "");
    assert!(
        status == 1 && errors.starts_with("in.ptx:14:") && !folder.path().join("out").exists(),
        "{errors}"
    );
}

#[test]
fn a_debug_build_has_facts_but_no_changes() {
    let report = report(&[], &WITH_LINES.replace("sm_90", "sm_90, debug"));
    assert_eq!((&report["changes"], &report["values"][0]["unsigned"]), (&json!([]), &json!(["0", "31"])));
    assert!(report["notes"][0].as_str().unwrap().contains("debug"));
}

#[test]
fn a_function_that_cannot_be_analysed_is_listed_with_the_reason() {
    let ptx = WITH_LINES.replace("\tret;", "\t.novel 4;");
    assert_eq!(report(&[], &ptx)["functions"][0]["unanalysed"], "it has the unknown directive `novel`");
    assert!(pipe(&["explain"], &ptx).1.contains("and.b32 lane, lane, 31;"));
}

#[test]
fn a_hint_can_be_passed_back_and_saves_what_it_says() {
    for (ptx, facts) in [
        (
            include_str!("../../../examples/assume/copy-four.ptx"),
            &["copy_four:param0 % 16 == 0", "copy_four:param1 % 16 == 0"][..],
        ),
        (
            include_str!("../../../examples/assume/strided-copy.ptx"),
            &["strided_copy:param3 == 64", "strided_copy:param4 == 64", "strided_copy:param5 == 64"],
        ),
    ] {
        let plain = report(&[], ptx);
        assert_eq!(plain["hints"][0]["assume"], json!(facts));
        let assumed = report(&Vec::from_iter(facts.iter().flat_map(|fact| ["--assume", fact])), ptx);
        let [before, after] =
            [&plain, &assumed].map(|it| it["functions"][0]["instructions_after"].as_i64().unwrap());
        assert_eq!(plain["hints"][0]["ptx_instructions_saved"], before - after);
        assert!(assumed["hints"].as_array().unwrap().iter().all(|hint| hint["assume"] != json!(facts)));
        assert_eq!(report(&["--no-hints"], ptx)["hints"], json!([]));
    }
}

#[test]
fn a_hint_names_the_fact_that_removes_a_mask() {
    for (source, mask, fact) in [
        ("ld.param.u32 x, [n]", 255, "param0 < 256"),
        ("ld.param.u32 x, [n]", -8, "param0 % 8 == 0"),
        ("mov.u32 x, %tid.y", 63, "ntid.y <= 64"),
        ("mov.u32 x, %ctaid.z", 15, "nctaid.z <= 16"),
    ] {
        let ptx = format!(
            ".version 8.0\n.target sm_90\n.entry k(.param .u32 n)\n\
             {{ .reg .b32 x; {source}; and.b32 x, x, {mask}; st.local.u32 [0], x; }}"
        );
        let hints = report(&[], &ptx)["hints"].as_array().unwrap().clone();
        assert!(hints.iter().any(|hint| hint["assume"] == json!([format!("k:{fact}")])), "{fact}: {hints:?}");
    }
}
