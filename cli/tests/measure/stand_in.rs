//! Finding `ptxas`, and the ways to fail, with a script in its place.

use std::fs;

use crate::{Folder, KERNELS, STAND_IN};

fn rejection(ptx: &str, arguments: &[&str]) -> String {
    let (status, stderr) =
        Folder::with(ptx).run(&[&["--measure", "--ptxas", STAND_IN], arguments].concat(), &[]);
    assert_eq!(status, 1, "{stderr}");
    stderr
}

#[test]
fn the_option_comes_first_then_path_then_cuda_home() {
    let folder = Folder::with(KERNELS);
    for place in ["given; $(here)", "path", "home/bin"] {
        fs::create_dir_all(folder.path(place)).unwrap();
        std::os::unix::fs::symlink(STAND_IN, folder.path(place).join("ptxas")).unwrap();
    }
    let (path, home) = (folder.path("path"), folder.path("home"));
    let both = [("PATH", path.to_str().unwrap()), ("CUDA_HOME", home.to_str().unwrap())];
    for (arguments, environment, expected) in [
        (&["--measure", "--ptxas", "given; $(here)/ptxas"][..], &both[..], "given; $(here)/ptxas with"),
        (&["--measure"], &both, "path/ptxas with"),
        (&["--measure"], &[("PATH", "/nowhere"), both[1]], "home/bin/ptxas with"),
    ] {
        let (_, stderr) = folder.run(arguments, environment);
        assert!(stderr.contains(expected), "{stderr}");
    }
    let (status, stderr) = folder.run(&["--measure", "--ptxas", "./missing"], &both);
    assert!(status == 1 && stderr.contains("--ptxas ./missing is not a program"), "{stderr}");
}

#[test]
fn without_ptxas_it_says_where_it_looked() {
    for (home, expected) in [("", "CUDA_HOME is not set"), ("/no/cuda", "/no/cuda/bin/ptxas")] {
        let (status, stderr) =
            Folder::with(KERNELS).run(&["--measure"], &[("PATH", "/nowhere"), ("CUDA_HOME", home)]);
        assert!(status == 1 && stderr.contains("PATH (/nowhere)") && stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn without_nvdisasm_it_says_how_to_get_it() {
    let (folder, measure) = (Folder::with(KERNELS), ["--measure", "--ptxas", STAND_IN]);
    let (status, stderr) = folder.run(&measure, &[("PTX_OPT_NVDISASM", ""), ("PATH", "/nowhere")]);
    assert_eq!(status, 1);
    for expected in ["CUDA toolkit", "pip install nvidia-cuda-nvdisasm", "not beside", "PATH (/nowhere)"] {
        assert!(stderr.contains(expected), "{stderr}");
    }
    let (status, stderr) = folder.run(&[&measure[..], &["--nvdisasm", "./missing"]].concat(), &[]);
    assert!(status == 1 && stderr.contains("--nvdisasm ./missing is not a program"), "{stderr}");
}

#[test]
fn a_rejected_original_shows_the_message_without_control_characters() {
    let stderr = rejection(KERNELS, &[]);
    assert!(stderr.starts_with("in.ptx: error: cannot measure it for sm_80: "), "{stderr}");
    assert!(stderr.contains(" in.ptx -o ") && stderr.contains("\u{fffd}[2J"), "{stderr}");
    assert!(!stderr.contains('\x1b') && !stderr.contains("statistics"), "{stderr}");
}

#[test]
fn success_without_a_cubin_is_an_error() {
    let (status, stderr) = Folder::with(KERNELS).run(&["--measure", "--ptxas", STAND_IN], &[("STATUS", "0")]);
    assert!(status == 1 && stderr.contains("wrote no cubin"), "{stderr}");
}

#[test]
fn the_architecture_reaches_ptxas() {
    assert!(rejection(KERNELS, &[]).contains("-arch sm_80 "));
    assert!(rejection(KERNELS, &["--arch", "sm_100"]).contains("-arch sm_100 "));
    assert!(rejection(&KERNELS.replace("sm_75", "sm_90a"), &[]).contains("-arch sm_90a "));
}

#[test]
fn an_architecture_that_ptxas_lacks_is_bad_usage() {
    let (status, stderr) =
        Folder::with(KERNELS).run(&["--measure", "--ptxas", STAND_IN, "--arch", "sm_75"], &[]);
    assert!(status == 2 && stderr.ends_with("it has sm_80, sm_90, sm_90a, sm_100\n"), "{stderr}");
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::with(KERNELS);
    for arguments in
        [&["--ptxas", STAND_IN][..], &["--nvdisasm", STAND_IN], &["--arch", "sm_90"], &["--measure", "-O0"]]
    {
        assert_eq!(folder.run(arguments, &[]).0, 2, "{arguments:?}");
    }
    for value in ["", "90", "sm_", "sm_+90", "sm_90é", "compute_90", "sm_90 -O0", "sm_90,-g", "--version"] {
        assert_eq!(folder.run(&["--measure", &format!("--arch={value}")], &[]).0, 2, "{value}");
    }
}

#[test]
fn bad_input_and_a_debug_target_never_reach_ptxas() {
    assert!(rejection("junk", &[]).starts_with("in.ptx:1:1: error:"));
    let debug = KERNELS.replace("sm_75", "sm_75, debug");
    let folder = Folder::with(&debug);
    assert_eq!(folder.run(&["--measure", "--ptxas", STAND_IN], &[]), folder.run(&[], &[]));
    assert_eq!(folder.read("out.ptx"), debug);
}
