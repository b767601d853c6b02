//! That a kernel with a specialized copy means the same in every launch and for many threads, and what the copy saves.

use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use ptx_opt::{Culprit, Options};
use ptx_opt_nvptx::assume::Assumptions;
use ptx_opt_nvptx::convergence::divergent_copy;
use ptx_opt_nvptx::function::{Editor, Function, NewInst};
use ptx_opt_nvptx::{Optimizer, Strategy as Effort, Task};
use ptx_opt_sass::{Launch, Listing, NVDISASM_FLAGS, compare};
use ptx_opt_syntax::{Edit, Module};
use ptx_opt_tests::programs::{Ptx, config, programs, some_programs};
use ptx_opt_tests::tools::{assemble, program};
use ptx_opt_tests::{assuming, optimize_with};

const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

fn expecting(facts: &[impl AsRef<str>]) -> Options {
    let mut options = assuming(facts);
    options.expect = std::mem::take(&mut options.assume);
    options
}

/// The module after `edit` has changed its last function, and what that returns.
fn edited<T>(
    ptx: &str,
    expected: &[impl AsRef<str>],
    edit: impl FnOnce(&Optimizer, Task, &mut Function) -> T,
) -> (String, T) {
    let module = Module::parse(ptx.as_bytes()).unwrap();
    let (kernel, span) = module.definitions().last().unwrap();
    let mut expectations = Assumptions::default();
    for fact in expected {
        expectations.add(&fact.as_ref().parse().unwrap(), kernel, Vec::new).unwrap();
    }
    let task = Task {
        function: kernel,
        statements: &module.statements(span).unwrap(),
        assumptions: &Assumptions::default(),
        expectations: Some(&expectations),
    };
    let optimizer = Optimizer::new(&module);
    let mut function = optimizer.decode(task).unwrap();
    let result = edit(&optimizer, task, &mut function);
    let edits = Vec::from_iter(
        function.declare_tables("\n").into_iter().chain([Edit { span, text: function.print() }]),
    );
    (String::from_utf8(module.print(&edits)).unwrap(), result)
}

/// The output with its copy, whether or not that pays. Random facts seldom do.
fn versioned(ptx: &str, facts: &[impl AsRef<str>]) -> String {
    edited(ptx, facts, |optimizer, task, function| {
        optimizer.run_pipeline(function, task, Effort::Standard, None).unwrap()
    })
    .0
}

#[derive(Clone, Debug)]
struct Guess {
    fact: String,
    /// A fact about the same number that makes the first one false, but only just.
    near_miss: String,
}

/// About the launch of a generated kernel, or about bytes of its struct at any alignment.
fn guess() -> impl Strategy<Value = Guess> {
    let field = (0..57u32, 0..4u32, prop::bool::weighted(0.25)).prop_map(|(at, size, is_packed)| {
        let offset = if is_packed { at } else { at >> size << size };
        (format!("scalars+{offset}.u{}", 8 << size), 8u32 << size)
    });
    let launch = prop::sample::select(&["ntid.x", "ntid.y", "ntid.z", "nctaid.x", "nctaid.y"][..]);
    let subject = prop_oneof![4 => field, 1 => launch.prop_map(|name| (name.to_owned(), 6))];
    (subject, 0..5, 0..64u32, -1..2i64, 2..49u64).prop_map(
        |((subject, width), relation, bit, step, multiple)| {
            let number = (1u64 << (bit % width)).wrapping_add_signed(step).max(1);
            let (relation, miss) = match relation {
                0 => (format!("== {number}"), number ^ 1),
                1 => (format!("== {number}"), number ^ (1 << (width - 1))),
                2 => (format!("< {number}"), number),
                3 => (format!(">= {number}"), number - 1),
                _ if multiple.is_power_of_two() => (format!("% {multiple} == 0"), multiple / 2),
                _ => (format!("% {multiple} == 0"), 1 << multiple.trailing_zeros()),
            };
            Guess { fact: format!("{subject} {relation}"), near_miss: format!("{subject} == {miss}") }
        },
    )
}

fn guesses() -> impl Strategy<Value = Vec<Guess>> {
    prop::collection::vec(guess(), 1..6)
}

/// The facts of the guesses that can hold together, which are the only ones left, and the output for them.
fn optimize_for(ptx: &str, guesses: &mut Vec<Guess>) -> (Vec<String>, String) {
    loop {
        let facts = Vec::from_iter(guesses.iter().map(|guess| guess.fact.clone()));
        match ptx_opt::optimize(ptx, &expecting(&facts)).map_err(|error| error.culprit) {
            Ok(output) => return (facts, String::from_utf8(output.ptx).unwrap()),
            Err(Culprit::Expectation(contradictory)) => guesses.remove(contradictory),
            Err(other) => panic!("{other:?}"),
        };
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn the_output_means_the_same_in_every_launch(Ptx(ptx) in programs(), mut guesses in guesses()) {
        let (facts, output) = optimize_for(&ptx, &mut guesses);
        prop_assert_eq!(ptx_opt::verify(&ptx, &output, &expecting(&facts)).unwrap().difference, None, "{}", output);

        let output = versioned(&ptx, &facts);
        let near_misses = guesses.iter().enumerate().map(|(missed, guess)| {
            let mut launch = facts.clone();
            launch[missed] = guess.near_miss.clone();
            launch
        });
        for launch in [Vec::new(), facts.clone()].into_iter().chain(near_misses) {
            match ptx_opt::verify(&ptx, &output, &assuming(&launch)) {
                Ok(found) => prop_assert_eq!(found.difference, None, "{:?}\n{}", launch, output),
                // The other facts, or the kernel's launch bounds, rule this miss out.
                Err(fault) => prop_assert!(matches!(fault.error.culprit, Culprit::Assumption(_)), "{}", fault),
            }
        }
    }
}

const MARK: &str = "nanosleep.u32 7;";

/// It names every parameter, since one that it did not would not be tested.
fn with_each_kind_of_parameter(body: &str) -> String {
    let loads = ["a", "b", "c", "d", "s"].map(|name| format!("ld.param.u8 x, [{name}];\n")).concat();
    format!(
        "{HEADER}.entry k(.param .u8 a, .param .s16 b, .param .b32 c, .param .u64 d, .param .align 2 .b8 s[15])\n\
         {{\n.reg .b32 x;\n{loads}{body}\nret;\n}}\n"
    )
}

#[test]
fn the_copy_runs_exactly_where_the_facts_hold() {
    type IsMet = fn(u64) -> bool;
    let (general, traps) = (with_each_kind_of_parameter(MARK), with_each_kind_of_parameter("trap;"));
    let relations: [(&[&str], IsMet); 8] = [
        (&["== 12"], |it| it == 12),
        (&["< 13"], |it| it < 13),
        (&["< 16"], |it| it < 16),
        (&["> 11"], |it| it > 11),
        (&["% 4 == 0"], |it| it % 4 == 0),
        (&["% 6 == 0"], |it| it % 6 == 0),
        (&["% 4 == 0", "<= 12"], |it| it % 4 == 0 && it <= 12),
        (&["% 6 == 0", ">= 12", "< 252"], |it| it % 6 == 0 && (12..252).contains(&it)),
    ];
    for (subject, greatest) in [
        ("a", 0xff),
        ("b", 0xffff),
        ("c", 0xffff_ffff),
        ("d", u64::MAX),
        ("s+1.u16", 0xffff),
        ("s+2.u32", 0xffff_ffff),
        ("s+7.u64", u64::MAX),
        ("ntid.y", 1024),
        ("nctaid.x", 0x7fff_ffff),
    ] {
        for (relations, is_met) in relations {
            let facts = Vec::from_iter(relations.iter().map(|relation| format!("{subject} {relation}")));
            let output = versioned(&general, &facts);
            let (before, after) = output.rsplit_once(MARK).unwrap();
            assert!(before.contains(MARK), "{output}");
            let traps_in_copy = format!("{before}trap;{after}");
            for value in [6, 11, 12, 13, 15, 16, 246, 252, greatest / 2 + 13, greatest - 3, greatest] {
                let wanted = if is_met(value) { &traps } else { &general };
                let found =
                    ptx_opt::verify(wanted, &traps_in_copy, &assuming(&[format!("{subject} == {value}")]));
                assert_eq!(found.unwrap().difference, None, "{facts:?} at {value}");
            }
        }
    }
}

/// After `test` sets `taken`, it runs `together`.
fn cooperating(test: &str, together: &str) -> String {
    format!(
        "{HEADER}.entry k(.param .u64 out, .param .u32 size)\n{{\n.reg .pred taken, more;\n.reg .b32 n, x;\n.reg .b64 p;\n\
         ld.param.u64 p, [out];\nld.param.u32 n, [size];\nmov.u32 x, %tid.x;\n{test}\n@taken add.u32 x, x, 1;\n\
         div.u32 x, x, n;\n{together}\nst.global.u32 [p], x;\nret;\n}}\n"
    )
}

const BY_THREAD: &str = "setp.lt.u32 taken, x, 16;";
const BY_PARAMETER: &str = "setp.eq.u32 taken, n, 64;";
const CONVERGENT: [&str; 4] = [
    "bar.sync 0;",
    "shfl.sync.bfly.b32 x, x, 1, 31, -1;",
    "vote.sync.ballot.b32 x, taken, -1;",
    "activemask.b32 x;",
];

#[test]
fn barriers_and_shuffles_may_be_copied_under_the_test_of_expected_facts() {
    let ptx = cooperating(BY_THREAD, &CONVERGENT.join("\nst.global.u32 [p], x;\n"));
    for facts in [&["size == 64"][..], &["size == 64", "ntid.x % 96 == 0", "nctaid.y < 9"]] {
        let (output, divergent) = edited(&ptx, facts, |optimizer, task, function| {
            optimizer.run_pipeline(function, task, Effort::Standard, None).unwrap();
            divergent_copy(function)
        });
        assert_eq!(divergent, None);
        for mnemonic in ["bar.sync", "shfl.sync", "vote.sync", "activemask"] {
            assert_eq!(output.matches(mnemonic).count(), 2, "{output}");
        }
    }
    assert_eq!(optimize_with(&ptx, &expecting(&["size == 64"])).matches("bar.sync").count(), 2);
}

#[test]
fn the_test_of_expected_facts_is_never_in_a_loop() {
    let ptx = cooperating(BY_THREAD, "bar.sync 0;\nsetp.lt.u32 more, x, 99;\n@more bra AGAIN;");
    for (start, barriers) in [("ld.param.u64", 2), (".reg .b64", 1)] {
        let looping = ptx.replace(start, &format!("AGAIN: {start}"));
        let output = optimize_with(&looping, &expecting(&["size == 64"]));
        assert_eq!(output.matches("bar.sync").count(), barriers, "{output}");
    }
}

/// Whether the check objects if the threads for which `taken` holds run a clone of the division and what follows it.
fn is_clone_rejected(ptx: &str) -> bool {
    edited(ptx, &[""; 0], |_, _, function| {
        let insts = Vec::from_iter(function.insts());
        let guarded =
            insts.iter().position(|&inst| &*function.inst(inst).opcode.mnemonic == "div.u32").unwrap() - 1;
        let taken = function.guard(insts[guarded]);
        let mut editor = Editor::new(function);
        let clone = editor.clone_region(insts[guarded + 1], insts[guarded + 2]).unwrap();
        editor
            .insert_before_block(insts[guarded + 1], [NewInst::branch(clone.entry).guarded(taken)])
            .unwrap();
        divergent_copy(function).is_some()
    })
    .1
}

#[test]
fn convergent_code_is_not_copied_under_a_test_that_differs_between_threads() {
    for test in [
        BY_THREAD,
        "mov.u32 x, %laneid; add.u32 x, x, n; setp.eq.u32 taken, x, 64;",
        "setp.lt.u32 more, x, 16; mov.u32 x, 0; @more ld.param.u32 x, [size]; setp.eq.u32 taken, x, 64;",
        "ld.global.u32 x, [p]; setp.eq.u32 taken, x, 64;",
    ] {
        for together in CONVERGENT {
            assert!(is_clone_rejected(&cooperating(test, together)), "{test} {together}");
        }
        assert!(!is_clone_rejected(&cooperating(test, "mul.lo.u32 x, x, x;")), "{test}");
    }
}

#[test]
fn only_the_parameters_of_a_kernel_are_the_same_for_all_threads() {
    let kernel = cooperating(BY_PARAMETER, CONVERGENT[0]);
    assert!(!is_clone_rejected(&kernel));
    assert!(is_clone_rejected(&kernel.replace(".entry", ".func")));
}

#[test]
fn convergent_code_is_not_copied_inside_a_loop() {
    for together in CONVERGENT {
        let again = format!("{together}\nsetp.lt.u32 more, x, 99;\n@more bra AGAIN;");
        assert!(is_clone_rejected(&cooperating(&format!("AGAIN: {BY_PARAMETER}"), &again)), "{together}");
        let from_entry = cooperating(BY_PARAMETER, &again).replace("ld.param.u64", "AGAIN: ld.param.u64");
        assert!(is_clone_rejected(&from_entry), "{together}");
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn outputs_assemble() {
    let mut runner = TestRunner::deterministic();
    let generated = some_programs(16).map(|ptx| {
        let (facts, _) = optimize_for(&ptx, &mut guesses().new_tree(&mut runner).unwrap().current());
        versioned(&ptx, &facts)
    });
    let facts =
        ["a < 9", "b == -1", "d > 0xfffffffffffffff0", "s+1.u16 % 3 == 0", "s+7.u64 == -2", "nctaid.z == 2"];
    let written = [
        versioned(&with_each_kind_of_parameter(MARK), &facts),
        versioned(&cooperating(BY_THREAD, &CONVERGENT.concat()), &["size == 64"]),
    ];
    for output in generated.chain(written) {
        assemble(&output).unwrap_or_else(|error| panic!("{error}\n{output}"));
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_strided_copy_executes_half_on_its_shape_and_little_more_on_others() {
    let original = include_str!("../../../examples/assume/strided-copy.ptx");
    let facts = include_str!("../../../examples/assume/strided-copy.facts").lines();
    let output =
        optimize_with(original, &expecting(&Vec::from_iter(facts.filter(|it| !it.starts_with('#')))));
    let listings = [original, &output].map(|ptx| {
        let cubin = assemble(ptx).unwrap();
        let mut nvdisasm = Command::new(program("nvidia/cu13/bin/nvdisasm"));
        let text = nvdisasm.args(NVDISASM_FLAGS).arg(cubin.path()).output().unwrap().stdout;
        Listing::parse(&String::from_utf8(text).unwrap())
    });
    let [old, new] = listings.each_ref().map(|listing| listing.kernel("strided_copy").unwrap());

    for (shape, most_percent) in [
        ([128, 64, 32, 2, 512, 65536], 50),
        ([128, 64, 32, 2, 512, 65537], 125),
        ([129, 64, 32, 2, 512, 65536], 125),
        ([100, 60, 50, 1, 100, 6000], 125),
    ] {
        let pointers_and_count = [0x10_0000_0000u64, 0x20_0000_0000, 128 * 64 * 32];
        let mut launch =
            Launch::new(pointers_and_count.into_iter().chain(shape).flat_map(u64::to_le_bytes).collect());
        (launch.grid[0], launch.block[0]) = (1024, 256);
        (launch.block_index[0], launch.thread_index[0]) = (777, 201);
        let comparison = compare(old, new, &[launch]).unwrap();
        assert_eq!(comparison.difference, None, "{shape:?}");
        let [before, after] = comparison.executed[0];
        assert!(100 * after <= most_percent * before, "{shape:?}: {before} -> {after}");
    }
}
