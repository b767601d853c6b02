//! Explanations of edits that clone, hoist and expand code. The tests make them with the `Editor`, between real passes.

use ptx_opt_dag::Inst;
use ptx_opt_nvptx::function::{Editor, Function, NewInst, OperandValue};
use ptx_opt_nvptx::remarks::{Evidence, Remark};
use ptx_opt_nvptx::{Optimizer, PassObserver, Statistics, Strategy, Task, reasons};
use ptx_opt_syntax::Module;
use serde_json::{Value, json};

use super::{History, try_to_explain};
use crate::{Chapter, Document, Lines};

const SAMPLE: &str = "\
.version 8.0
.target sm_90
.address_size 64
.func f(.reg .b64 p, .reg .b32 n, .reg .b32 x)
{
    .reg .pred small, more;
    .reg .b32 low, byte;
    setp.lt.u32 small, x, 256;
LOOP:
    st.volatile.u32 [p], n;
    and.b32 low, x, 255;
    st.volatile.u32 [p+8], low;
    ld.volatile.u8 byte, [p];
    and.b32 byte, byte, 255;
    sub.u32 n, n, byte;
    setp.ne.u32 more, n, 0;
    @more bra LOOP;
    st.volatile.u32 [p+16], n;
    ret;
}
";

/// When the real passes run.
#[derive(PartialEq)]
enum Passes {
    Never,
    After,
    Before,
}

fn explained(passes: Passes, edit: impl FnOnce(&mut Editor, &[Inst]) -> Vec<Remark>) -> Document {
    let module = Module::parse(SAMPLE.as_bytes()).unwrap();
    let (signature, body) = module.definitions().next().unwrap();
    let statements = module.statements(body).unwrap();
    let task = Task {
        function: signature,
        statements: &statements,
        assumptions: &Default::default(),
        expectations: None,
    };
    let optimizer = Optimizer::new(&module);
    let optimize = |function: &mut Function, history: &mut History| {
        if passes == Passes::Before {
            optimizer.run_pipeline(function, task, Strategy::Thorough, Some(history))?;
        }
        history.before_pass(function);
        let insts = Vec::from_iter(function.insts());
        let remarks = edit(&mut Editor::new(function), &insts);
        history.after_pass("test", function, remarks);
        if passes == Passes::After {
            optimizer.run_pipeline(function, task, Strategy::Thorough, Some(history))?;
        }
        let mut statistics = Statistics::default();
        statistics.has_changed = true;
        Ok(statistics)
    };
    let Ok(explained) = try_to_explain(&optimizer, task, optimize) else { panic!("it is not analysed") };
    let chapter = Chapter::new(&module, &Lines::of(&module), task, None, explained, Vec::new());
    Document::new("sample", Vec::new(), vec![chapter], &[])
}

/// Sends small values of `x` to a clone of the loop, and returns the clone of its second instruction.
fn version_loop(editor: &mut Editor, insts: &[Inst]) -> Inst {
    let branch = insts[insts.len() - 3];
    let clone = editor.clone_region(insts[1], branch).unwrap();
    let mut is_small = editor.guard(branch).unwrap();
    is_small.register = editor.written_registers(insts[0]).next().unwrap();
    editor.insert_before_block(insts[1], [NewInst::branch(clone.entry).guarded(Some(is_small))]).unwrap();
    clone.insts[&insts[2]]
}

fn versioned() -> Document {
    explained(Passes::After, |editor, insts| {
        version_loop(editor, insts);
        Vec::new()
    })
}

fn report(document: &Document) -> Value {
    serde_json::from_str(&crate::json(document)).unwrap()
}

/// The line, the new instructions and the first reason of each change.
fn outline(changes: &Value) -> Value {
    changes
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["line"], it["after"], it["reasons"][0]["rule"]]))
        .collect()
}

/// The listing without its columns and bars.
fn words(document: &Document) -> String {
    Vec::from_iter(crate::text(document, false).split_whitespace().filter(|&word| word != "|")).join(" ")
}

#[test]
fn each_copy_has_its_own_changes_and_reasons() {
    let report = report(&versioned());
    let original = json!([
        [10, ["@small bra %opt_label0;", "st.volatile.u32 [p], n;"], "new-code"],
        [14, [], "and-redundant"],
    ]);
    assert_eq!(outline(&report["changes"]), original);
    let copy = &report["copies"][0];
    assert_eq!([&copy["copy"], &copy["first_line"], &copy["last_line"]], [1, 10, 17]);
    let cloned = json!([
        [11, [], "and-redundant"],
        [12, ["st.volatile.u32 [p+8], x;"], "new-operand"],
        [14, [], "and-redundant"],
        [17, ["@more bra %opt_label1;", "bra %opt_label2;"], "new-code"],
    ]);
    assert_eq!(outline(&copy["changes"]), cloned);
    assert_eq!(
        copy["changes"][1]["reasons"][0]["facts"][0]["origins"][0]["text"],
        "and-redundant bypasses low: and.b32"
    );
}

#[test]
fn the_listing_names_the_fate_of_each_copy() {
    let listing = words(&versioned());
    for expected in [
        "lines 10..17 are cloned as copy 1",
        "+ @small bra %opt_label0; (before the loop) + st.volatile.u32 [p], n; new-code:",
        "in copy 1: unchanged 11 ",
        "in copy 1: removed and-redundant: bits 31..8 of x are zero",
        "in copy 1: + st.volatile.u32 [p+8], x; new-operand:",
        "in copy 1: the same change 15 ",
    ] {
        assert!(listing.contains(expected), "{expected}: {listing}");
    }
    assert_eq!(listing.matches("in copy 1:").count(), 5, "{listing}");
}

#[test]
fn the_page_gets_each_copy_of_an_instruction() {
    let page = crate::html(&versioned());
    let data = page.split_once("id=\"function-0\">").unwrap().1.split_once("</script>").unwrap().0;
    let function: Value = serde_json::from_str(data).unwrap();
    let mask = function["rows"].as_array().unwrap().iter().find(|row| row[0] == 11).unwrap();
    assert_eq!(json!([mask[1], mask[5][0][1], mask[5][1]]), json!(["changed", false, [1, true, []]]));
}

#[test]
fn a_clone_inherits_the_reasons_of_earlier_passes() {
    let document = explained(Passes::Before, |editor, insts| {
        editor.clone_region(insts[0], insts[insts.len() - 1]).unwrap();
        Vec::new()
    });
    assert_eq!(outline(&report(&document)["copies"][0]["changes"])[0], json!([14, [], "and-redundant"]));
}

#[test]
fn a_pass_may_remark_on_a_clone_that_it_has_just_made() {
    let document = explained(Passes::Never, |editor, insts| {
        let mask = version_loop(editor, insts);
        editor.remove(mask);
        let stated = Evidence::Stated { text: "x is small here", source: Some((insts[0], "it is tested")) };
        let aligned = Evidence::Aligned { access: mask, bytes: 8 };
        let evidence =
            vec![Evidence::ConstantOperands, Evidence::DecidedGuard, Evidence::Unreachable, aligned, stated];
        vec![Remark { inst: mask, reason: reasons::SAME_VALUE, evidence }]
    });
    let listing = words(&document);
    let expected = "in copy 1: removed same-value: x is small here it is tested: setp.lt.u32, line 8";
    assert!(listing.contains(expected), "{listing}");
}

#[test]
fn a_copy_that_nothing_is_left_of_is_not_shown() {
    let document = explained(Passes::After, |editor, insts| {
        let clone = editor.clone_region(insts[0], insts[insts.len() - 1]).unwrap();
        clone.insts.values().for_each(|&inst| editor.remove(inst));
        Vec::new()
    });
    let report = report(&document);
    assert_eq!(report["copies"], json!([]));
    assert_eq!(outline(&report["changes"]), json!([[8, [], "dead-code"], [14, [], "and-redundant"]]));
}

#[test]
fn fifteen_instructions_stand_in_order_under_the_one_that_they_replace() {
    let document = explained(Passes::Never, |editor, insts| {
        let result = editor.written_registers(insts[2]).next().unwrap();
        editor
            .replace(insts[2], (0..15).map(|step| NewInst::copy(32, result, OperandValue::Immediate(step))));
        vec![Remark { inst: insts[2], reason: reasons::FEWER_STEPS, evidence: Vec::new() }]
    });
    let steps = Vec::from_iter((0..15).map(|step| format!("mov.b32 low, {step};")));
    assert_eq!(outline(&report(&document)["changes"]), json!([[11, steps, "fewer-steps"]]));
}

#[test]
fn a_new_block_is_said_to_be_at_the_end() {
    let document = explained(Passes::Never, |editor, insts| {
        editor.append_block(insts[3], [NewInst::ret()]).unwrap();
        Vec::new()
    });
    let listing = words(&document);
    assert!(listing.contains("[p+8], low; + ret; (at the end of the function)"), "{listing}");
}
