//! `--out-dir`

use std::fs;
use std::path::Path;

use crate::optimize::{INPUT, optimized};
use crate::{folder_with, run};

fn contents(folder: &Path) -> Vec<(String, String)> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let mut files = Vec::from_iter(
        entries.map(|it| (it.file_name().into_string().unwrap(), fs::read_to_string(it.path()).unwrap())),
    );
    files.sort();
    files
}

#[test]
fn a_bad_file_sets_the_status_and_stops_no_other() {
    for jobs in [&[][..], &["-j1"], &["-j3"]] {
        let folder = folder_with("a.ptx", INPUT);
        fs::create_dir(folder.path().join("sub")).unwrap();
        fs::write(folder.path().join("sub/z.ptx"), INPUT).unwrap();
        fs::write(folder.path().join("bad.ptx"), INPUT.replace("ret;", "bra X;")).unwrap();
        let arguments =
            ["a.ptx", "bad.ptx", "gone.ptx", "sub", "./a.ptx", "sub/z.ptx", "--out-dir", "out/deep"];
        let (status, output, errors) = run(folder.path(), &[&arguments, jobs].concat(), "");
        let starts = errors.lines().filter_map(|line| Some(line.split_once("error")?.0));
        assert_eq!(Vec::from_iter(starts), ["bad.ptx:7:6: ", "gone.ptx: ", "sub: ", ""], "{errors}");
        assert!(
            (status, &*output) == (1, "") && errors.ends_with("error: 3 of 5 files failed\n"),
            "{errors}"
        );
        assert_eq!(
            contents(&folder.path().join("out/deep")),
            ["a.ptx", "z.ptx"].map(|it| (it.into(), optimized()))
        );
    }
}

#[test]
fn files_can_be_replaced_in_place_and_each_report_names_its_file() {
    let folder = folder_with("a.ptx", INPUT);
    fs::write(folder.path().join("b.ptx"), INPUT).unwrap();
    assert_eq!(
        run(folder.path(), &["a.ptx", "--out-dir", ".", "-O0"], ""),
        (0, String::new(), String::new())
    );
    let (status, _, stats) = run(folder.path(), &["b.ptx", "a.ptx", "--out-dir", ".", "--stats"], "");
    assert!(
        status == 0 && stats.starts_with("b.ptx:\nf: 3 -> 2") && stats.contains("\na.ptx:\nf: 3 -> 2"),
        "{stats}"
    );
    assert_eq!(contents(folder.path()), ["a.ptx", "b.ptx"].map(|it| (it.into(), optimized())));
}

#[test]
fn nothing_is_written_if_the_outputs_are_unclear() {
    let folder = folder_with("a.ptx", INPUT);
    for (arguments, cause) in [
        (
            &["a.ptx", "sub/a.ptx", "--out-dir", "out"][..],
            "a.ptx and sub/a.ptx would both be written to out/a.ptx",
        ),
        (&["a.ptx", "b.ptx"], "need '--out-dir'"),
        (&["a.ptx", "b.ptx", "-o", "out"], "need '--out-dir'"),
        (&["a.ptx", "-o", "out", "--out-dir", "out"], "cannot be used with"),
        (&["--out-dir", "out"], "not standard input"),
    ] {
        let (status, _, errors) = run(folder.path(), arguments, "");
        assert!(status == 2 && errors.contains(cause) && contents(folder.path()).len() == 1, "{errors}");
    }
    let (status, _, errors) = run(folder.path(), &["a.ptx", "--out-dir", "a.ptx"], "");
    assert!(status == 1 && errors.starts_with("a.ptx: error: cannot make this folder"), "{errors}");
}
