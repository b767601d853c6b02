//! What must hold of every generated program. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` try more of them.

use std::collections::{BTreeSet, HashMap};

use proptest::prelude::*;
use ptx_opt::Options;
use ptx_opt_dag::{Class, NodeKind};
use ptx_opt_generator::KERNEL_NAME;
use ptx_opt_interpreter::{Program, Settings, Verdict, compare, observe};
use ptx_opt_known_bits::Facts;
use ptx_opt_nvptx::{RULES, equalities, reasons};
use ptx_opt_syntax::{Module, StatementKind};
use ptx_opt_tests::programs::{Ptx, config, programs, some_ir, some_programs};
use ptx_opt_tests::tools::assemble;
use ptx_opt_tests::{optimize, signature, with_analyses};

/// Enough for a few dozen runs of each program. More programs find more than more runs do.
const EFFORT: u64 = 60;
const OBSERVED_RUNS: u64 = 16;

fn load(ptx: &str) -> Program {
    Program::new(&Module::parse(ptx.as_bytes()).unwrap()).unwrap()
}

/// A long function takes the passes in another order.
fn lengthened(ptx: &str) -> String {
    let end = ptx.rfind("ret;").unwrap();
    format!("{}{}{}", &ptx[..end], "mov.b32 %trips, 0;\n".repeat(256), &ptx[end..])
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn the_output_means_the_same(Ptx(ptx) in programs(), is_long: bool) {
        let ptx = if is_long { lengthened(&ptx) } else { ptx };
        let output = optimize(&ptx);
        let (original, new) = (load(&ptx), load(&output));
        // A long loop can use up the small effort before any run ends.
        for settings in [Settings { effort: EFFORT, seed: 0 }, Settings::default()] {
            match compare(&original, &new, KERNEL_NAME, &settings) {
                Verdict::Same(coverage) if coverage.conclusive_runs > 0 => return Ok(()),
                Verdict::Same(_) => {}
                Verdict::Different(difference) => prop_assert!(false, "{}\n{}", difference, output),
            }
        }
        prop_assert!(false, "no run was conclusive");
    }

    #[test]
    fn every_fact_and_equality_holds_in_every_run(Ptx(ptx) in programs()) {
        let (claims, start) = claims(&ptx);
        let (program, has_loop) = (load(&ptx), ptx.contains("add.u32 %trips") || ptx.contains("// three trips"));
        for seed in 0..OBSERVED_RUNS {
            let mut writes = Vec::new();
            let is_defined = observe(&program, KERNEL_NAME, seed, |offset, name, value| writes.push((offset, name.to_owned(), value)));
            prop_assert_eq!(is_defined, Some(true));
            let mut values = HashMap::new();
            for (offset, name, value) in writes.into_iter().filter(|write| start < write.0) {
                let ((class, facts), statement) = (&claims[&(offset, name.clone())], ptx[offset as usize..].split(';').next().unwrap());
                prop_assert!(facts.iter().all(|facts| facts.contains(value)), "`{statement}` wrote {value:#x} to {name}: {facts:?}");
                // Each trip round a loop gives a class a new value.
                prop_assert!(has_loop || *values.entry(class).or_insert(value) == value, "`{statement}` differs from its class");
            }
        }
    }
}

/// For each statement's offset and register written: its class, and its facts everywhere and at that place.
type Claims = HashMap<(u32, String), (Class, Vec<Facts>)>;

/// The claims about the kernel, and where its body starts.
fn claims(ptx: &str) -> (Claims, u32) {
    with_analyses(ptx, |function, mut analyses| {
        let equalities = equalities(&mut analyses, ptx_opt_nvptx::Strategy::Standard).unwrap();
        let (ssa, statements) = (&analyses.ssa, function.body.statements);
        let mut claims = Claims::new();
        for inst in function.insts() {
            for def in ssa.defs_of(inst) {
                let Some(name) = function.register_name(ssa.def(def).register) else { continue };
                let class = equalities.class_of(ssa.def(def).computed);
                let facts =
                    analyses.dataflow.flow_facts.at_def(def).into_iter().chain([equalities.facts(class)]);
                let offset = statements[function.inst(inst).origin()].span.start;
                claims.insert((offset, name.into_owned()), (class, facts.collect()));
            }
        }
        (claims, statements[0].span.start)
    })
}

#[test]
fn every_node_has_widths_that_the_proofs_consider() {
    for ptx in some_programs(300) {
        let dag = with_analyses(&ptx, |_, analyses| analyses.ssa.dag);
        for node in dag.nodes() {
            let NodeKind::Pure(op) = *dag.kind(node) else { continue };
            let operands: Vec<u32> = dag.operands(node).iter().map(|&operand| dag.width(operand)).collect();
            assert!(
                dag.results(node).all(|result| signature::fits(op, dag.width(result), &operands)),
                "{op:?} of {operands:?}"
            );
        }
    }
}

#[test]
fn the_generator_provokes_every_rule() {
    let mut missing: BTreeSet<&str> =
        RULES.iter().map(|rule| rule.name.as_str()).chain(reasons::COUNTED.iter().map(|row| row.0)).collect();
    // Only an option brings it about, and `expectations.rs` gives that to generated programs.
    missing.remove(reasons::EXPECTED);
    for (number, (ptx, ir)) in some_programs(8000).zip(some_ir(8000)).enumerate() {
        let mut functions = ptx_opt::optimize(ptx, &Options::default()).unwrap().functions;
        // IR takes longer, and only what comes of masked operations needs it.
        if number % 8 == 0 {
            functions.extend(ptx_opt::compile(ir, &Default::default()).unwrap().functions);
        }
        missing.retain(|&rule| !functions.iter().any(|function| function.changes.contains_key(rule)));
        if missing.is_empty() {
            break;
        }
    }
    assert_eq!(missing, BTreeSet::new());
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn generated_programs_assemble_before_and_after() {
    let mut crashes = 0;
    for input in some_programs(200) {
        match assemble(&input) {
            // A few valid programs meet a bug in `ptxas`.
            Err(error) if error.contains("Internal compiler error") => crashes += 1,
            Err(error) => panic!("{error}\n{input}"),
            Ok(_) => _ = assemble(&optimize(&input)).unwrap_or_else(|error| panic!("{error}\n{input}")),
        }
    }
    assert!(crashes <= 4, "`ptxas` crashed on {crashes} inputs");
}

#[test]
fn the_output_does_not_depend_on_what_the_thread_has_seen() {
    for ptx in some_programs(200) {
        let on_new_thread = std::thread::scope(|scope| scope.spawn(|| optimize(&ptx)).join().unwrap());
        assert_eq!(optimize(&ptx), on_new_thread);
    }
}

#[test]
fn line_information_changes_no_instruction() {
    let instructions = |ptx: &str| -> Vec<String> {
        let module = Module::parse(ptx.as_bytes()).unwrap();
        let statements = module.statements(module.functions.last().unwrap().body.unwrap()).unwrap();
        let found = statements.iter().filter(|it| matches!(it.kind, StatementKind::Instruction(_)));
        found.map(|it| ptx[it.span.range()].to_owned()).collect()
    };
    for (number, ptx) in some_programs(200).enumerate() {
        let ptx = if number % 2 == 0 { lengthened(&ptx) } else { ptx };
        // LLVM also puts a label wherever a scope of the source starts or ends.
        let (head, body) = ptx.split_at(ptx.rfind("\n{\n").unwrap() + 3);
        let located =
            body.lines().enumerate().map(|(at, line)| format!("$L__tmp{at}:\n.loc 1 {at} 0\n{line}\n"));
        let annotated = format!("{head}{}.file 1 \"k.cu\"\n", String::from_iter(located));
        assert_eq!(instructions(&optimize(&annotated)), instructions(&optimize(&ptx)), "{ptx}");
    }
}
