//! The version of PTX for each architecture, and the directives of kernels.

use ptx_opt_tests::ir::{compile, compile_naively};
use ptx_opt_tests::tools::assemble;

use super::{lower, matches, naive_options};

/// It asks for a version that is too old for any architecture.
const KERNEL: &str = r#"define ptx_kernel void @k() "target-features"="+ptx60" { ret void }"#;

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn each_architecture_gets_the_first_version_that_ptxas_takes() {
    let versions = "7.8 8.0 8.1 8.2 8.3 8.4 8.5 8.6 8.7 8.8 9.0 9.1 9.2 9.3 9.4";
    let versions = Vec::from_iter(versions.split(' '));
    let newer =
        [100, 103, 107, 110, 120, 121].map(|number| ["", "a", "f"].map(|it| format!("sm_{number}{it}")));
    for architecture in newer.as_flattened().iter().map(String::as_str).chain(["sm_90a"]) {
        let ptx = lower(KERNEL, architecture);
        assemble(&ptx).unwrap();
        let own = versions.iter().position(|it| ptx.starts_with(&format!(".version {it}"))).unwrap();
        assert!(assemble(&ptx.replacen(versions[own], versions[own - 1], 1)).is_err(), "{architecture}");
    }
}

#[test]
fn a_version_is_not_guessed_for_an_unknown_architecture() {
    let (source, mut options) = ("define void @f() { ret void }", naive_options("sm_130a"));
    assert!(ptx_opt::compile(source, &options).unwrap_err().message.contains("sm_130a is not known"));
    options.ptx_version = Some("10.0".into());
    assert!(
        ptx_opt::compile(source, &options).unwrap().output.starts_with(b".version 10.0\n.target sm_130a")
    );
}

#[test]
fn blocks_can_be_clusters_in_mlir() {
    let source = "llvm.func @k() attributes {nvvm.kernel, nvvm.blocksareclusters,
        nvvm.reqntid = array<i32: 128, 1, 1>, nvvm.cluster_dim = array<i32: 2, 1, 1>} { llvm.return }";
    assert_eq!(
        matches(r"\.version.*|\.\w*cluster\w*", &compile(source)),
        ".version 9.0 .reqnctapercluster .blocksareclusters"
    );
}

#[test]
fn a_gpu_module_names_its_target() {
    let source = r#"gpu.module @m [#nvvm.target<O = 3, chip = "sm_86", features = "+ptx78", flags = {fast}>] {
        llvm.func @k() attributes {nvvm.kernel, reqd_work_group_size = array<i32: 4, 2, 1>} { llvm.return }
    }"#;
    let directives = matches(r"\.(version|target|reqntid).*", &compile_naively(source));
    assert_eq!(directives, ".version 7.8 .target sm_86 .reqntid 4, 2, 1");
}
