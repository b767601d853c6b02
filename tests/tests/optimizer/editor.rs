//! Adding blocks to the mutable function, and cloning its regions.

use proptest::prelude::*;
use ptx_opt_dag::Inst;
use ptx_opt_generator::KERNEL_NAME;
use ptx_opt_interpreter::{Program, Settings, Verdict, compare};
use ptx_opt_nvptx::function::{Editor, NewInst};
use ptx_opt_nvptx::nodes::Nvptx;
use ptx_opt_nvptx::{Analyses, Optimizer, Strategy, Task, Unanalysed};
use ptx_opt_syntax::{Edit, Module};
use ptx_opt_tests::programs::{Ptx, config, programs, some_programs};
use ptx_opt_tests::tools::assemble;

/// The module with its last function edited, and then perhaps optimized. `None` if the edit is refused.
fn edited(
    ptx: &str,
    optimizes: bool,
    edit: impl FnOnce(&mut Editor, &[Inst]) -> Option<()>,
) -> Option<String> {
    let module = Module::parse(ptx.as_bytes()).unwrap();
    let (signature, span) = module.definitions().last().unwrap();
    let task = Task {
        function: signature,
        statements: &module.statements(span).unwrap(),
        assumptions: &Default::default(),
        expectations: None,
    };
    let optimizer = Optimizer::new(&module);
    let mut function = optimizer.decode(task).unwrap();
    let insts = Vec::from_iter(function.insts());
    edit(&mut Editor::new(&mut function), &insts)?;
    if optimizes {
        match optimizer.run_pipeline(&mut function, task, Strategy::Thorough, None) {
            // Nothing keeps an arbitrary region free of convergent instructions.
            Err(Unanalysed::Bug(fault)) if fault.starts_with("threads could take different copies") => {
                return None;
            }
            outcome => _ = outcome.unwrap(),
        }
    }
    let edits = Vec::from_iter(
        function.declare_tables("\n").into_iter().chain([Edit { span, text: function.print() }]),
    );
    Some(String::from_utf8(module.print(&edits)).unwrap())
}

/// Runs a clone of the instructions from `first` to `last` instead of the originals, when control falls through to them.
fn divert(editor: &mut Editor, first: Inst, last: Inst) -> Option<()> {
    let clone = editor.clone_region(first, last)?;
    editor.insert_before_block(first, [NewInst::branch(clone.entry)]).map(drop)
}

const SAMPLE: &str = r#".version 8.0
.target sm_90
.address_size 64
.file 1 "a.cu"
.func f(.reg .b64 p, .reg .b32 n)
{
    .reg .pred more;
    .loc 1 2 0
    add.u32 n, n, 1;   // a comment
    .loc 1 3 0
LOOP:
    .pragma "nounroll";
    {
        .reg .b32 t;
        shl.b32 t, n, 1;
        st.u32 [p], t;
    }
    .loc 1 4 0
    sub.u32 n, n, 1;
    setp.ne.u32 more, n, 0;
    @more bra LOOP;
    .loc 1 5 0
    st.u32 [p+4], n;
}
"#;

#[test]
fn a_clone_has_its_own_labels_scopes_and_lines() {
    let output = edited(SAMPLE, false, |editor, insts| divert(editor, insts[0], insts[5])).unwrap();
    insta::assert_snapshot!(output);
}

#[test]
fn the_clone_of_a_loop_is_a_loop() {
    let ptx = SAMPLE.replace("    {\n", "    add.u64 p, p, 4;\n    {\n");
    let output = edited(&ptx, false, |editor, _| {
        let Analyses { ssa, loops, .. } = Analyses::new(editor, &Nvptx::of(editor.signature));
        let insts = loops.forest.iter().next()?.1.insts(&ssa);
        divert(editor, insts[0], insts[insts.len() - 1])
    });
    let words = Vec::from_iter(output.as_deref().unwrap().split_whitespace()).join(" ");
    assert!(words.contains("bra %opt_label0; // a comment .loc 1 3 0 LOOP:"), "{words}");
    assert!(words.contains("%opt_label1: .pragma"), "{words}");
    assert!(words.ends_with("@more bra %opt_label1; bra %opt_label2; }"), "{words}");
}

#[test]
fn a_new_block_is_not_fallen_into_and_has_the_line_of_its_model() {
    let output = edited(SAMPLE, false, |editor, insts| {
        let (branch, store) = (insts[5], insts[6]);
        let back = editor.label_before(store)?;
        let block = editor.append_block(insts[0], [NewInst::branch(back)])?;
        editor.insert_after(
            branch,
            [NewInst::branch(block).guarded(editor.guard(branch).map(|it| it.negated()))],
        );
        Some(())
    });
    let words = Vec::from_iter(output.as_deref().unwrap().split_whitespace()).join(" ");
    let expected = "@more bra LOOP; @!more bra %opt_label1; %opt_label0: .loc 1 5 0 st.u32 [p+4], n; ret; \
                    %opt_label1: .loc 1 2 0 bra %opt_label0; }";
    assert!(words.ends_with(expected), "{words}");
}

#[test]
fn what_cannot_appear_twice_is_not_cloned() {
    for extra in [
        "{ .shared .b32 s; st.shared.u32 [s], n; }",
        ".reg .b32 late;",
        "T: .branchtargets LOOP; brx.idx n, T;",
        "novel n;",
    ] {
        let ptx = SAMPLE.replace(".loc 1 5 0", extra);
        let refuse = |editor: &mut Editor, insts: &[Inst]| {
            divert(editor, insts[0], insts[insts.len() - 1]).xor(Some(()))
        };
        assert_eq!(edited(&ptx, false, refuse), Some(ptx), "{extra}");
    }
    assert_eq!(edited(SAMPLE, false, |editor, insts| editor.label_before(insts[1]).map(drop)), None);
}

fn diverted(ptx: &str, optimizes: bool, (first, length): (usize, usize)) -> Option<String> {
    edited(ptx, optimizes, |editor, insts| {
        let first = first % insts.len();
        divert(editor, insts[first], insts[first + length % (insts.len() - first)])
    })
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_clone_does_what_its_original_did(Ptx(ptx) in programs(), region: (usize, usize), optimizes: bool) {
        let Some(output) = diverted(&ptx, optimizes, region) else { return Err(TestCaseError::reject("it is refused")) };
        let [original, new] = [&ptx, &output].map(|it| Program::new(&Module::parse(it.as_bytes()).unwrap()).unwrap());
        if let Verdict::Different(difference) = compare(&original, &new, KERNEL_NAME, &Settings { effort: 60, seed: 0 }) {
            prop_assert!(false, "{}\n{}", difference, output);
        }
    }
}

#[test]
#[ignore = "needs ptxas: run tests/run.py"]
fn clones_assemble() {
    let programs = some_programs(24).chain([SAMPLE.to_owned()]);
    let outputs = Vec::from_iter(programs.filter_map(|ptx| diverted(&ptx, false, (0, usize::MAX / 2))));
    assert!(outputs.len() > 10, "{}", outputs.len());
    for output in outputs {
        assemble(&output).unwrap_or_else(|error| panic!("{error}\n{output}"));
    }
}
