//! `PTX_OPT_LOG`, and `ptx-opt report`.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::stand_in::{Build, KERNEL, Run};

const LOG: (&str, &str) = ("PTX_OPT_LOG", "log");

fn report(build: &Build, options: &str) -> Run {
    build.shell(&format!("\"$OURS\" report log {options}"), &[])
}

fn summary(build: &Build) -> Value {
    serde_json::from_str(&report(build, "--format json").stdout).unwrap()
}

/// With a source file, and a mangled name.
fn compiled_from(source: &str) -> String {
    KERNEL.replace(".entry k", &format!(".file 1 \"{source}\"\n.entry _ZN2ns5scaleIfEEvPT_"))
}

#[test]
fn one_screen_has_every_route_and_every_reason() {
    let build = Build::new();
    fs::write(build.path("tmp1.s"), compiled_from("/src/scale.cu")).unwrap();
    fs::write(build.path("tmp2.s"), compiled_from("/src/misspelt.py")).unwrap();
    fs::write(build.path("novel.ptx"), KERNEL.replace("mov.u32", ".novel; mov.u32")).unwrap();
    build.ptxas("tmp1.s", &[LOG]);
    build.ptxas("tmp2.s", &[LOG, ("PTX_OPT_FLAGS", "--expcet x")]);
    build.ptxas("-g kernel.s", &[LOG]);
    build.nvcc("toolkit/nvcc kernel.cu", &[LOG, ("PTX_OPT_FLAGS", "--expect 'other:param0 == 0'")]);
    build.shell("\"$OURS\" novel.ptx --out-dir out", &[LOG]);

    let screen = report(&build, "").stdout;
    for part in [
        "5 kernels and 0 device functions in 5 modules from 5 source files, through command, nvcc, ptxas\n",
        "2 changed, 0 with nothing to gain, 3 passed over\n",
        "estimated  ns::scale<float> (scale.cu, sm_90)\n",
        "1 module: PTX_OPT_FLAGS: unexpected argument '--expcet' found\n      misspelt.py, sm_90\n",
        "1 module: it is a debug build\n",
        "\n      k (novel.ptx, sm_90)\n",
        "1 module: cannot expect `other:param0 == 0`: no kernel matches `other`\n",
    ] {
        assert!(screen.contains(part), "{part}\n{screen}");
    }
    assert!(screen.lines().count() <= 24, "{screen}");
}

#[test]
fn parallel_builds_lose_nothing_and_a_rebuild_adds_nothing() {
    let build = Build::new();
    for index in 0..12 {
        fs::write(build.path(&format!("{index}.ptx")), KERNEL).unwrap();
    }
    build.shell("for file in *.ptx *.ptx; do \"$OURS\" $file -o /dev/null & done; wait", &[LOG]);
    assert_eq!(fs::read_dir(build.path("log")).unwrap().count(), 12);
    let totals = &summary(&build)["totals"];
    assert_eq!((&totals["kernels"], &totals["changed"]), (&json!(12), &json!(12)));
    assert!(totals["estimated"]["ratio"].as_f64().unwrap() < 1.0, "{totals}");
}

#[test]
fn the_later_of_a_mistake_and_a_good_build_stands() {
    let (build, mistake) = (Build::new(), ("PTX_OPT_FLAGS", "--bogus"));
    let backdate = || {
        for record in fs::read_dir(build.path("log")).unwrap() {
            let file = fs::File::open(record.unwrap().path()).unwrap();
            file.set_modified(file.metadata().unwrap().modified().unwrap() - Duration::from_secs(9)).unwrap();
        }
    };
    for (environment, is_shown) in [(&[LOG, mistake][..], true), (&[LOG], false), (&[LOG, mistake], true)] {
        build.nvcc("toolkit/nvcc kernel.cu", environment);
        assert_eq!(report(&build, "").stdout.contains("--bogus"), is_shown);
        backdate();
    }
}

#[test]
fn stats_are_demangled() {
    let (_, _, stats) = crate::pipe(&["--stats"], &compiled_from("scale.cu"));
    assert!(stats.starts_with("ns::scale<float>: 5 -> "), "{stats}");
}

/// Users keep these, so later versions must read it.
const FORMAT_1: &str = r#"{"format":1,"route":"triton","source":"a\u001b[2J.py","target":"sm_90a","passed_over":null,
"functions":[{"name":"add","is_kernel":true,"is_changed":true,"passed_over":null,"ptx_instructions":[9,12],
"estimated_executed":[5.0,6.0],"measured":{"executed":[80,50],"instructions":[40,44],"registers":[16,14],
"spill_bytes":[0,0]}}],"warnings":["a warning"],"notes":[]}"#;

fn with_record(text: &str) -> Build {
    let build = Build::new();
    fs::create_dir(build.path("log")).unwrap();
    fs::write(build.path("log/a.ptx-opt.json"), text).unwrap();
    build
}

#[test]
fn counts_come_before_estimates_and_names_stay_text() {
    let build = with_record(&format!("\u{feff}{}\0", FORMAT_1.replace('\n', "\r\n")));
    let screen = report(&build, "").stdout;
    assert!(
        screen.contains("-37.5%  80 -> 50 executed, 16 -> 14 registers  add (a\u{fffd}[2J.py, sm_90a)"),
        "{screen}"
    );
    assert!(screen.contains("Warnings:\n  1 module: a warning") && !screen.contains("estimated"), "{screen}");
    assert_eq!(summary(&build)["functions"][0]["source"], "a\u{1b}[2J.py");
}

#[test]
fn a_missing_or_damaged_log_is_an_error_with_its_place() {
    for (build, message) in [
        (Build::new(), "log: error: there is no such folder: nothing was optimized"),
        (with_record(&FORMAT_1[..150]), "log/a.ptx-opt.json: error: cannot read this record: EOF"),
        (with_record(&FORMAT_1.replace(":1,", ":2,")), "needs a later ptx-opt"),
    ] {
        let run = report(&build, "");
        assert!(run.status == 1 && run.stdout.is_empty() && run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn a_log_that_cannot_be_written_only_warns() {
    let run = Build::new().ptxas("kernel.s", &[("PTX_OPT_LOG", "kernel.s/log")]);
    assert!(run.status == 0 && run.is_optimized(), "{}", run.stderr);
    assert!(run.stderr.contains("warning: PTX_OPT_LOG: cannot write to kernel.s/log"), "{}", run.stderr);
}
