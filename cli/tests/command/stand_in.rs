//! `ptx-opt ptxas` in front of a mock. `tests/toolchains/` tries the real programs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

const OURS: &str = env!("CARGO_BIN_EXE_ptx-opt");
pub const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/mock-ptxas");
pub const KERNEL: &str = ".version 8.0 .target sm_90 .address_size 64
.entry k(.param .u64 out) {
    .reg .b32 a, b; .reg .b64 p;
    ld.param.u64 p, [out];
    mov.u32 a, %tid.x;
    and.b32 a, a, 1023;
    rem.u32 b, a, 64;
    st.u32 [p], b;
}
";

/// A folder with `kernel.s` and `kernel.cu`, and the mocks as `real/ptxas` and in `toolkit/`.
pub struct Build(TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    pub assembled: String,
    pub calls: Vec<String>,
}

impl Run {
    pub fn is_optimized(&self) -> bool {
        self.assembled.contains("st.u32") && !self.assembled.contains("1023")
    }

    pub fn assert_warns(&self, reason: &str) {
        assert_eq!((self.status, &*self.assembled), (0, KERNEL), "{}", self.stderr);
        assert!(self.stderr.contains("ptx-opt: warning: the original is assembled"), "{}", self.stderr);
        assert!(self.stderr.contains(reason), "{}", self.stderr);
    }
}

impl Build {
    pub fn new() -> Self {
        let build = Self(super::folder_with("kernel.s", KERNEL));
        fs::create_dir(build.path("temporary")).unwrap();
        fs::write(build.path("kernel.cu"), KERNEL).unwrap();
        for (mock, place) in [("ptxas", "real"), ("nvcc", "toolkit"), ("cicc", "toolkit")] {
            build.link(Path::new(MOCK).with_file_name(format!("mock-{mock}")), &format!("{place}/{mock}"));
        }
        build
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn link(&self, target: impl AsRef<Path>, name: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        symlink(target, self.path(name)).unwrap();
    }

    pub fn command(&self, line: &str, environment: &[(&str, &str)]) -> Command {
        let mut command = Command::new("/bin/sh");
        command.current_dir(&self.0).args(["-c", line]).env_clear().env("OURS", OURS);
        command.env("PATH", self.path("real")).env("TMPDIR", self.path("temporary"));
        // `--measure` looks for it at once, but never gets as far as running it.
        command.env("PTX_OPT_NVDISASM", MOCK);
        command.envs(environment.iter().copied());
        command
    }

    /// The processes that the mock has started in order to hang.
    #[cfg(target_os = "linux")]
    pub fn hung(&self) -> Vec<i32> {
        let list = fs::read_to_string(self.path("hung")).unwrap_or_default();
        list.lines().map(|line| line.parse().unwrap()).collect()
    }

    #[cfg(target_os = "linux")]
    pub fn assert_nothing_is_left(&self) {
        assert_eq!(fs::read_dir(self.path("temporary")).unwrap().count(), 0);
        for process in self.hung() {
            // One that has ended has no command line, even before it is reaped.
            assert_eq!(fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default(), b"");
        }
    }

    pub fn shell(&self, line: &str, environment: &[(&str, &str)]) -> Run {
        let take = |name| {
            (fs::read_to_string(self.path(name)).unwrap_or_default(), fs::remove_file(self.path(name))).0
        };
        let output = self.command(line, environment).output().unwrap();
        assert_eq!(fs::read_dir(self.path("temporary")).unwrap().count(), 0);
        Run {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            assembled: take("assembled"),
            calls: take("calls").lines().map(str::to_owned).collect(),
        }
    }

    pub fn ptxas(&self, arguments: &str, environment: &[(&str, &str)]) -> Run {
        self.shell(&format!("\"$OURS\" ptxas {arguments}"), environment)
    }
}

#[test]
fn the_input_is_found_among_the_options_and_keeps_its_name() {
    let build = Build::new();
    fs::write(build.path("out"), KERNEL).unwrap();
    fs::write(build.path("no extension"), KERNEL).unwrap();
    for name in ["kernel.s", "no extension"] {
        let run = build.ptxas(&format!("-m64 -O3 -j --gpu-name sm_90 -o out --novel 2 '{name}' -v"), &[]);
        assert!(run.is_optimized());
        assert_eq!((run.status, run.stderr), (0, format!("ptxas info: read {name}\n")));
        let [call] = &run.calls[..] else { panic!("{:?}", run.calls) };
        assert!(call.starts_with("-m64 -O3 -j --gpu-name sm_90 -o out --novel 2 /") && call.ends_with(" -v"));
        assert_eq!(fs::read_to_string(build.path(name)).unwrap(), KERNEL);
    }
}

#[test]
fn pipes_options_files_and_several_inputs_are_optimized() {
    let build = Build::new();
    fs::write(build.path("options"), "-arch sm_90\r\n\"kernel.s\"\r\n").unwrap();
    for arguments in ["- <kernel.s", "-optf options", "--options-file=options", "kernel.s kernel.s"] {
        assert!(build.ptxas(arguments, &[]).is_optimized(), "{arguments}");
    }
    let piped = "/bin/cat kernel.s | \"$OURS\" ptxas /dev/stdin";
    assert!(build.shell(piped, &[]).is_optimized());
    build.shell(piped, &[("INSIST_ON", "1023")]).assert_warns("ptxas failed on the optimized PTX");
}

#[test]
fn debug_builds_and_questions_pass_through() {
    let build = Build::new();
    fs::write(build.path("options"), "-g").unwrap();
    for option in
        ["-g", "--device-debug", "-O0", "-O=0", "--opt-level 0", "--opt-level=0", "--sanitize memcheck"]
    {
        let run = build.ptxas(&format!("{option} kernel.s"), &[]);
        assert_eq!((run.calls, &*run.assembled), (vec![format!("{option} kernel.s")], KERNEL));
    }
    assert!(!build.ptxas("-optf options kernel.s", &[]).is_optimized());
    assert!(build.ptxas("-O0 -O2 kernel.s", &[]).is_optimized());
    assert_eq!(build.ptxas("kernel.s", &[("PTX_OPT_FLAGS", "-O0")]).calls, ["kernel.s"]);
    for arguments in ["--help", "-h", "", "missing.ptx"] {
        let run = build.ptxas(arguments, &[]);
        assert_eq!((run.calls, run.stdout, run.stderr), (vec![arguments.to_owned()], "".into(), "".into()));
    }
}

#[test]
fn nothing_of_ours_breaks_a_build() {
    let build = Build::new();
    for (flags, reason) in [
        ("--novel", "PTX_OPT_FLAGS: unexpected argument '--novel'"),
        ("--assume 'open", "a quote is not closed"),
        ("--assume nonsense", "cannot assume `nonsense`"),
        ("--assume-file missing", "missing: cannot read it"),
        ("--assume-file -", "standard input belongs to ptxas"),
        ("--check-assumptions", "needs '--assume'"),
        ("--measure", "cannot measure it"),
    ] {
        build.ptxas("kernel.s", &[("PTX_OPT_FLAGS", flags)]).assert_warns(reason);
    }
    let without_nvdisasm = [("PTX_OPT_FLAGS", "--measure"), ("PTX_OPT_NVDISASM", "/nowhere")];
    build.ptxas("kernel.s", &without_nvdisasm).assert_warns("pip install nvidia-cuda-nvdisasm");
    build.ptxas("kernel.s", &[("TMPDIR", "/nowhere")]).assert_warns("temporary folder");
    build.ptxas("kernel.s", &[("INSIST_ON", "1023")]).assert_warns("ptxas fatal: no 1023");
    build.ptxas("--maxntid 64 --override-directive-values kernel.s", &[]).assert_warns("`.maxntid`");
    build.ptxas("-ias text kernel.s", &[]).assert_warns("as a string");

    fs::write(build.path("odd.ptx"), "odd {").unwrap();
    let run = build.ptxas("- <odd.ptx", &[]);
    assert_eq!((run.status, &*run.assembled), (0, "odd {"));
    assert!(run.stderr.contains("warning: the original is assembled: <stdin>:1:1: "), "{}", run.stderr);
}

#[test]
fn a_pipe_reaches_ptxas_even_without_a_temporary_folder() {
    let build = Build::new();
    for input in ["-", "/dev/stdin"] {
        let line = format!("/bin/cat kernel.s | \"$OURS\" ptxas {input}");
        build.shell(&line, &[("TMPDIR", "/nowhere")]).assert_warns("temporary folder");
    }
}

#[test]
fn a_value_that_names_a_file_is_no_input() {
    let build = Build::new();
    fs::write(build.path("false"), "junk").unwrap();
    assert!(build.ptxas("--fmad false kernel.s", &[]).is_optimized());
}

#[test]
fn the_optimizer_can_die_in_any_way() {
    let build = Build::new();
    build.link(OURS, "link/ptxas");
    for (launcher, signal) in
        [("\"$OURS\" ptxas", "KILL"), ("link/ptxas", "TERM"), ("\"$OURS\" nvcc toolkit/nvcc", "ABRT")]
    {
        let environment = [("PTX_OPT_FLAGS", "--measure"), ("KILL_PARENT", signal)];
        let run = build.shell(&format!("ulimit -c 0; {launcher} kernel.s"), &environment);
        let warning = "the original is assembled: kernel.s: the optimizer died (signal: ";
        assert!(run.stderr.contains(warning) && run.stderr.contains(signal), "{}", run.stderr);
        assert!(run.status == 0 && run.assembled == KERNEL, "{}", run.stderr);
    }
}

#[test]
fn a_failure_is_that_of_the_original() {
    let build = Build::new();
    let run = build.ptxas("kernel.s", &[("INSIST_ON", "more")]);
    assert_eq!((run.status, &*run.stderr), (255, "ptxas info: read kernel.s\nptxas fatal: no more\n"));
    assert_eq!(build.ptxas("kernel.s", &[("SIGNAL", "KILL")]).status, 137);
}

#[test]
fn assumptions_about_other_files_are_skipped() {
    let flags = "--assume 'other:param0 == 0' --assume 'param7 == 0' --assume 'k:ntid.x == 64'";
    let run = Build::new().ptxas("kernel.s", &[("PTX_OPT_FLAGS", flags)]);
    assert!(run.is_optimized() && !run.assembled.contains("and.b32") && !run.assembled.contains("rem"));
    assert_eq!(run.stderr, "ptxas info: read kernel.s\n");
    let run = Build::new().ptxas("kernel.s", &[("PTX_OPT_FLAGS", &format!("{flags} --stats"))]);
    assert!(run.stderr.contains("note: cannot assume `other:") && run.stderr.contains("k: 5 -> 3"));
}

#[test]
fn it_never_takes_itself_for_the_real_one() {
    let build = Build::new();
    build.link(OURS, "link/ptxas");
    build.link(Path::new(MOCK).with_file_name("wrapper-ptxas"), "script/ptxas");
    let path = |folders: &[&str]| std::env::join_paths(folders.iter().map(|it| build.path(it))).unwrap();
    for folders in [["link", "script", "real"], ["script", "link", "real"]] {
        let path = path(&folders).into_string().unwrap();
        let run = build.shell("ptxas kernel.s", &[("PATH", &path), ("PTX_OPT_FLAGS", "--stats")]);
        assert!(run.is_optimized());
        assert_eq!((run.calls.len(), run.stderr.matches("k: ").count()), (1, 1));
    }
    for chosen in [MOCK, OURS] {
        assert!(build.shell("link/ptxas kernel.s", &[("PTX_OPT_PTXAS", chosen)]).is_optimized());
    }
    let run = build.shell("link/ptxas kernel.s", &[("PTX_OPT_PTXAS", "/nowhere")]);
    assert_eq!(run.status, 1);
    assert!(run.stderr.contains("/nowhere is not a program"), "{}", run.stderr);
}

#[test]
fn triton_sees_our_options_in_the_version() {
    let version = |environment: &[_]| Build::new().ptxas("--version", environment).stdout;
    let (real, triton) = (version(&[]), ("TRITON_PTXAS_PATH", "ptxas"));
    assert_eq!(real, "Cuda compilation tools, release 13.5, V13.5.37\n");
    let [plain, assuming] =
        ["", "--assume 'param0 == 0'"].map(|it| version(&[triton, ("PTX_OPT_FLAGS", it)]));
    assert!(plain.starts_with(&real) && assuming.starts_with(&real) && plain != assuming);
}
