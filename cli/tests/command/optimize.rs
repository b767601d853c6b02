//! Optimizing and verifying files.

use std::fs;

use crate::{folder_with, pipe, run};

pub const INPUT: &str = "\
.version 8.0
.target sm_90
.func (.reg .b32 lane) f()
{
\tmov.u32 lane, %laneid;
\tand.b32 lane, lane, 31;
\tret;
}
";

pub fn optimized() -> String {
    INPUT.replace("\tand.b32 lane, lane, 31;\n", "")
}

#[test]
fn reads_standard_input_and_writes_standard_output() {
    for arguments in [&[][..], &["-"], &["-", "-o", "-"], &["-j", "3"], &["-O3"]] {
        assert_eq!(pipe(arguments, INPUT), (0, optimized(), String::new()));
    }
}

#[test]
fn writes_a_new_file_or_over_its_input() {
    for output in ["out.ptx", "in.ptx"] {
        let folder = folder_with("in.ptx", INPUT);
        assert_eq!(run(folder.path(), &["in.ptx", "-o", output], ""), (0, String::new(), String::new()));
        assert_eq!(fs::read_to_string(folder.path().join(output)).unwrap(), optimized());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1 + usize::from(output != "in.ptx"));
    }
}

#[cfg(unix)]
#[test]
fn writes_through_links_and_devices_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = folder_with("real.ptx", "old");
    let real = folder.path().join("real.ptx");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.ptx", folder.path().join("link.ptx")).unwrap();
    assert_eq!(run(folder.path(), &["-o", "link.ptx"], INPUT).0, 0);
    assert_eq!(
        (fs::read_to_string(&real).unwrap(), fs::metadata(&real).unwrap().permissions().mode() & 0o777),
        (optimized(), 0o640)
    );
    for (link, target, status) in [("dangling.ptx", "new.ptx", 0), ("loop.ptx", "loop.ptx", 1)] {
        symlink(target, folder.path().join(link)).unwrap();
        assert_eq!(run(folder.path(), &["-o", link], INPUT).0, status);
        assert!(folder.path().join(link).is_symlink());
    }
    assert_eq!(fs::read_to_string(folder.path().join("new.ptx")).unwrap(), optimized());
    assert_eq!(pipe(&["-o", "/dev/null"], INPUT), (0, String::new(), String::new()));
}

#[test]
fn level_0_gives_back_the_input() {
    assert_eq!(pipe(&["-O0"], INPUT), (0, INPUT.to_owned(), String::new()));
}

#[test]
fn stats_go_to_standard_error() {
    let stats = "\
f: 3 -> 2 PTX instructions
       1  and-redundant
total: 3 -> 2 PTX instructions; functions: 1, changed: 1, not analysed: 0
       1  and-redundant
";
    assert_eq!(pipe(&["--stats"], INPUT), (0, optimized(), stats.to_owned()));
    let (_, _, stats) = pipe(&["--stats"], &INPUT.replace("\tret;", ".novel;"));
    assert!(stats.starts_with("f: not analysed, because it has the unknown directive `novel`\n"), "{stats}");
}

#[test]
fn stats_say_when_a_work_budget_ran_out() {
    let (heads, tails) = (
        (0..1000).map(|it| format!("L{it}: add.u32 lane, lane, 1;\n")),
        (0..1000).rev().map(|it| format!("@p bra L{it};\n")),
    );
    let nest = format!(".reg .pred p;\n{}ret;", String::from_iter(heads.chain(tails)));
    let (status, _, stats) = pipe(&["--stats"], &INPUT.replace("ret;", &nest));
    assert!(
        status == 0 && stats.contains("; less optimized: it exhausted the work budget for joins"),
        "{stats}"
    );
}

#[test]
fn a_debug_target_passes_through_with_a_note() {
    let debug = INPUT.replace("sm_90", "sm_90, debug");
    let (status, stdout, stderr) = pipe(&[], &debug);
    assert_eq!((status, stdout), (0, debug));
    assert!(stderr.starts_with("<stdin>: note: the target is `debug`"), "{stderr}");
}

#[test]
fn bad_input_shows_its_line_and_leaves_the_old_output() {
    let folder = folder_with("bad.ptx", &INPUT.replace("b32 lane, lane", "b32 lame, lane"));
    fs::write(folder.path().join("out.ptx"), "old").unwrap();
    let message = "\
bad.ptx:6:10: error: `lame` is written, but is not declared
 and.b32 lame, lane, 31;
         ^^^^
";
    assert_eq!(run(folder.path(), &["bad.ptx", "-o", "out.ptx"], ""), (1, String::new(), message.to_owned()));
    assert_eq!(fs::read_to_string(folder.path().join("out.ptx")).unwrap(), "old");
}

#[test]
fn a_file_that_cannot_be_read_or_written_is_named() {
    let folder = folder_with("in.ptx", INPUT);
    for (arguments, start) in [
        (&["missing.ptx"][..], "missing.ptx: error: cannot read it"),
        (&["in.ptx", "-o", "missing/out.ptx"], "missing/out.ptx: error: cannot write it"),
    ] {
        let (status, _, stderr) = run(folder.path(), arguments, "");
        assert!(status == 1 && stderr.starts_with(start), "{stderr}");
    }
}

#[test]
fn verify_says_how_much_it_reached() {
    let folder = folder_with("a.ptx", INPUT);
    let (status, stdout, stderr) = run(folder.path(), &["verify", "a.ptx", "-", "-j", "1"], &optimized());
    assert_eq!((status, stderr.as_str()), (0, ""));
    assert!(stdout.ends_with("reached 3 of 3 instructions (100%); this is testing, not proof\n"), "{stdout}");
    assert_eq!(pipe(&["--verify"], INPUT), (0, optimized(), stdout));
}

#[test]
fn verify_shows_a_difference_and_exits_with_3() {
    let folder = folder_with("a.ptx", INPUT);
    let (status, stdout, stderr) = run(folder.path(), &["verify", "a.ptx", "-"], &INPUT.replace("31", "15"));
    assert_eq!((status, stdout.as_str()), (3, ""));
    for part in ["a.ptx against <stdin>: `f` differs", "line 7: ret;", "inputs:", "%tid"] {
        assert!(stderr.contains(part), "{stderr}");
    }
    let (status, _, stderr) = run(folder.path(), &["verify", "a.ptx", "-"], &INPUT.replace("f()", "g()"));
    assert!(status == 3 && stderr.contains("`f` differs"), "{stderr}");
}

#[test]
fn without_a_conclusive_run_verify_exits_with_4_but_optimizing_goes_on() {
    let endless = INPUT.replace("ret;", "L: bra L;");
    let folder = folder_with("a.ptx", &endless);
    let (status, _, stderr) = run(folder.path(), &["verify", "a.ptx", "a.ptx"], "");
    assert!(status == 4 && stderr.starts_with("f: not verified"), "{stderr}");
    let (status, stdout, warning) = pipe(&["--verify"], &endless);
    assert_eq!((status, stdout.contains("bra L;"), warning), (0, true, stderr));
}

#[test]
fn verify_names_the_file_that_is_bad() {
    let folder = folder_with("a.ptx", INPUT);
    for arguments in [["verify", "a.ptx", "-"], ["verify", "-", "a.ptx"]] {
        let (status, _, stderr) = run(folder.path(), &arguments, &INPUT.replace("ret;", "bra NOWHERE;"));
        assert!(status == 1 && stderr.starts_with("<stdin>:7:2: error:"), "{stderr}");
    }
}

#[test]
fn bad_usage_exits_with_2() {
    for arguments in
        [&["--no-such-flag"][..], &["-j", "0"], &["-O9"], &["verify", "one.ptx"], &["verify", "-", "-"]]
    {
        assert_eq!(pipe(arguments, "").0, 2);
    }
}

#[test]
fn each_pass_that_changes_a_function_can_print_it() {
    let (status, output, dump) = pipe(&["--print-after-all"], INPUT);
    assert_eq!((status, &output), (0, &optimized()));
    let (heading, body) = dump.split_once('\n').unwrap();
    assert_eq!(heading, "// *** f after combine ***");
    assert!(body.contains("ret;") && output.replace('\r', "").contains(body.trim_end()), "{dump}");
}
