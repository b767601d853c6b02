//! The command when memory, time, disk or a reader runs out.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::folder_with;
use crate::optimize::{INPUT, optimized};

/// Runs a script in which `$0` is the command. Returns the status, standard output and standard error.
fn shell(folder: &Path, script: &str) -> (i32, String, String) {
    let mut command = Command::new("bash");
    let output =
        command.args(["-c", script, env!("CARGO_BIN_EXE_ptx-opt")]).current_dir(folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

/// 400 MB of address space and 20 CPU seconds.
const CAPPED: &str = "ulimit -v 400000 -t 20; \"$0\" in.ptx";

#[test]
fn what_is_past_a_limit_is_refused_within_a_cap_and_in_few_words() {
    let million = |text: &str| text.repeat(1_000_000);
    for (body, cause) in [
        (".reg .b32 %r<4000000000>;".into(), "in.ptx:7:12: error: this goes past the limit"),
        (million("{"), "in.ptx:7:201: error: nested more than 200 deep"),
        (million("{") + &million("}"), "nested more than 200 deep"),
        (format!("mov.b32 lane, {};", million("(")), "expected `)`"),
        (format!("bra {};", million("x")), "is not a label"),
        ("T: .branchtargets L<4000000000>; L0: brx.idx lane, T;".into(), "`L1` is not a label"),
    ] {
        let folder = folder_with("in.ptx", &INPUT.replace("ret;", &body));
        let (status, _, errors) = shell(folder.path(), CAPPED);
        assert!(status == 1 && errors.contains(cause) && errors.len() < 600, "{errors}");
    }

    let folder = folder_with("in.ptx", INPUT);
    fs::File::options().write(true).open(folder.path().join("in.ptx")).unwrap().set_len(5 << 30).unwrap();
    let message = "in.ptx: error: cannot read it: it is larger than the limit of 1 GiB\n";
    assert_eq!(shell(folder.path(), CAPPED), (1, String::new(), message.into()));
}

#[test]
fn what_is_just_within_the_limits_costs_little() {
    let nest = "{".repeat(199) + &"}".repeat(199);
    let extra = format!(".reg .b32 %r<100000000>; {nest} {}ret;", ".pragma \"a\";".repeat(100_000));
    let folder = folder_with("in.ptx", &INPUT.replace("ret;", &extra));
    assert!(shell(folder.path(), CAPPED) == (0, optimized().replace("ret;", &extra), String::new()));
}

/// One function that needs several times as much memory as [`SMALL_MEMORY`] leaves.
fn greedy() -> String {
    INPUT.replace("ret;", &"not.b32 lane,lane;".repeat(1_000_000))
}

const SMALL_MEMORY: &str = "ulimit -c 0 -v 150000";

#[test]
fn running_out_of_memory_costs_a_batch_one_file() {
    let folder = folder_with("greedy.ptx", &greedy());
    for name in ["a.ptx", "z.ptx"] {
        fs::write(folder.path().join(name), INPUT).unwrap();
    }
    let (status, _, errors) = shell(folder.path(), &format!("{SMALL_MEMORY}; \"$0\" *.ptx --out-dir out"));
    assert!(status == 1 && errors.contains("greedy.ptx: error: the optimizer died"), "{errors}");
    assert!(errors.ends_with("error: 1 of 3 files failed\n"), "{errors}");
    assert_eq!(shell(folder.path(), "ls -A out; cat out/*").1, format!("a.ptx\nz.ptx\n{0}{0}", optimized()));
}

#[test]
fn running_out_of_memory_breaks_no_build() {
    let folder = folder_with("in.ptx", &greedy());
    let script = format!(
        "{SMALL_MEMORY}; cat in.ptx | PTX_OPT_PTXAS='{}' \"$0\" ptxas - && cmp in.ptx assembled",
        crate::stand_in::MOCK
    );
    let (status, _, errors) = shell(folder.path(), &script);
    assert!(status == 0 && errors.contains("original is assembled: <stdin>: the optimizer died"), "{errors}");
}

#[test]
fn it_makes_do_with_the_threads_that_it_can_have() {
    let function = &INPUT[INPUT.find(".func").unwrap()..];
    let functions = (0..200).map(|number| function.replace("f()", &format!("f{number}()")));
    let folder = folder_with("in.ptx", &(INPUT.to_owned() + &String::from_iter(functions)));
    let expected = shell(folder.path(), "\"$0\" in.ptx");
    // The last of these asks for a stack that no thread can have.
    for limit in
        ["ulimit -v 150000", "ulimit -v 800000", "ulimit -d 300000", "export RUST_MIN_STACK=$((1 << 60))"]
    {
        for job in ["in.ptx", "in.ptx --out-dir out && cat out/in.ptx"] {
            assert!(
                shell(folder.path(), &format!("{limit}; \"$0\" -j64 {job}")) == expected,
                "{limit}; {job}"
            );
        }
    }
}

#[test]
fn a_full_disk_is_an_error_and_leaves_the_old_file_alone() {
    let input = INPUT.to_owned() + &"// padding\n".repeat(1000);
    let folder = folder_with("in.ptx", &input);
    for (script, start) in [
        ("\"$0\" in.ptx > /dev/full", "<stdout>: error: cannot write it"),
        ("\"$0\" in.ptx -o /dev/full", "/dev/full: error: cannot write it"),
        ("trap '' XFSZ; ulimit -f 1; \"$0\" in.ptx -o in.ptx", "in.ptx: error: cannot write it"),
        ("trap '' XFSZ; ulimit -f 1; \"$0\" in.ptx -o new.ptx", "new.ptx: error: cannot write it"),
    ] {
        let (status, _, errors) = shell(folder.path(), script);
        assert!(status == 1 && errors.starts_with(start), "{script}: {errors}");
        assert_eq!(fs::read_to_string(folder.path().join("in.ptx")).unwrap(), input);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = folder_with("in.ptx", &(INPUT.to_owned() + &"// padding\n".repeat(100_000)));
    let script = "set -o pipefail; \"$0\" in.ptx | head -c 8; \"$0\" in.ptx --stats 2>&1 | true";
    assert_eq!(shell(folder.path(), script), (0, ".version".into(), String::new()));
}

#[test]
fn an_open_file_is_written_to_and_not_replaced() {
    let script = "echo old > log; \"$0\" in.ptx -o /dev/stdout >> log; cat log";
    assert_eq!(shell(folder_with("in.ptx", INPUT).path(), script).1, format!("old\n{}", optimized()));
}
