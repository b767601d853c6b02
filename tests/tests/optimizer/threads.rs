//! What the lanes of a warp can see of one another stays as it was.

use proptest::prelude::*;
use ptx_opt::Options;
use ptx_opt_generator::{KERNEL_NAME, warp};
use ptx_opt_interpreter::{Program, Settings, Verdict, compare};
use ptx_opt_syntax::Module;
use ptx_opt_tests::programs::{Ptx, config, steps};
use ptx_opt_tests::tools::machine_code;
use ptx_opt_tests::{assuming, optimize, optimize_with};

/// A kernel of one thread that runs each instruction for every lane in turn, as a warp in step does.
fn in_lock_step(ptx: &str) -> String {
    let for_lane = |line: &str, lane: u32| {
        let line = line.replace("%tid.x", &lane.to_string());
        line.replace('%', &format!("%lane{lane}_")) + "\n"
    };
    let for_all_lanes = |line: &str| match line.contains('%') {
        true => (0..warp::LANES).map(|lane| for_lane(line, lane)).collect(),
        false => format!("{line}\n"),
    };
    ptx.lines().map(for_all_lanes).collect()
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_warp_in_step_stores_the_same(Ptx(ptx) in steps().prop_map(|steps| Ptx(warp::program(&steps[..steps.len().min(6)])))) {
        let output = optimize(&ptx);
        let [original, new] = [&ptx, &output].map(|ptx| {
            Program::new(&Module::parse(in_lock_step(ptx).as_bytes()).unwrap()).unwrap()
        });
        match compare(&original, &new, KERNEL_NAME, &Settings { effort: 10, seed: 0 }) {
            Verdict::Same(coverage) => prop_assert!(coverage.conclusive_runs > 0),
            Verdict::Different(difference) => prop_assert!(false, "{}\n{}", difference, output),
        }
    }
}

/// A sum over one warp, whose loads have the index that `step` makes of `%i`.
fn reduction(space: &str, step: &str) -> String {
    let base = if space == "shared" { "mov.u64 %base, s;" } else { "" };
    let round = |distance| {
        format!(
            "add.s32 %i, %t, {distance}; {step} mad.wide.s32 %from, %i, 4, %base;
             ld.{space}.u32 %w, [%from]; add.u32 %v, %v, %w; st.{space}.u32 [%own], %v;\n"
        )
    };
    format!(
        ".version 8.0 .target sm_90 .address_size 64 .shared .align 4 .b8 s[256];
         .visible .entry k(.param .u64 p, .param .u32 first) .maxntid 32 {{
         .reg .pred %p; .reg .b32 %t, %i, %v, %w; .reg .b64 %base, %own, %from;
         ld.param.u64 %base, [p]; ld.param.u32 %v, [first]; {base}
         mov.u32 %t, %tid.x; mad.wide.s32 %own, %t, 4, %base;
         {} ret; }}",
        [16, 8, 4, 2, 1].map(round).concat()
    )
}

/// `L` for each load and `S` for each store.
fn order(ptx: &str) -> String {
    let is_access = |opcode: &String| ["LDS", "STS", "LDG", "STG"].iter().any(|it| opcode.starts_with(it));
    machine_code(ptx).into_iter().filter(is_access).map(|opcode| opcode[..1].to_owned()).collect()
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn no_branch_loop_or_equal_address_shows_ptxas_a_distance() {
    let step =
        "mad.lo.u32 %b, %i, 4, %s; ld.shared.u32 %w, [%b]; add.u32 %v, %v, %w; st.shared.u32 [%a], %v;";
    let steps = |index: &str| String::from_iter(["16", "32", "64"].map(|it| index.replace('?', it) + step));
    for (body, expected) in [
        (format!("setp.ge.u32 %p, %t, 16; @%p ret; {}", steps("xor.b32 %i, %t, ?;")), "LSLSLS"),
        (
            format!(
                "setp.le.u32 %p, %t, 40; mov.u32 %n, %t; @%p bra J; ld.param.u32 %n, [v]; J: {}",
                steps("add.u32 %i, %n, ?;")
            ),
            "LSLSLS",
        ),
        (
            format!(
                "mov.u32 %n, 1; L: add.u32 %i, %t, %n; and.b32 %i, %i, 63; {step}
                 add.u32 %n, %n, 1; setp.lt.u32 %p, %n, 5; @%p bra L;"
            ),
            "LSLSLSLS",
        ),
        // Two lanes store to one address, and read back which of them won.
        (
            format!(
                "shr.u32 %n, %t, 1; mad.lo.u32 %a, %n, 4, %s; st.shared.u32 [%a], %t; and.b32 %i, %n, 511; {step}"
            ),
            "SLS",
        ),
    ] {
        let input = format!(
            ".version 8.0 .target sm_90 .address_size 64 .shared .align 4 .b8 s[4096];
             .visible .entry k(.param .u32 v) .maxntid 32 {{ .reg .b32 %t, %i, %n, %a, %b, %s, %v, %w; .reg .pred %p;
             ld.param.u32 %v, [v]; mov.u32 %t, %tid.x; mov.u32 %s, s; mad.lo.u32 %a, %t, 4, %s; {body} ret; }}"
        );
        assert_eq!([order(&input), order(&optimize(&input))], [expected; 2], "{body}");
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn loads_and_stores_still_alternate_in_the_machine_code() {
    let steps = [
        "min.u32 %i, %i, 63;",
        "and.b32 %i, %i, 63;",
        "rem.u32 %i, %i, 48;",
        "bfe.u32 %i, %i, 0, 6;",
        "shl.b32 %i, %i, 26; shr.u32 %i, %i, 26;",
        "or.b32 %w, %v, 64; min.u32 %i, %i, %w;",
        "shr.u32 %w, %i, 6; add.u32 %i, %i, %w;",
        "setp.lt.u32 %p, %i, 64; selp.b32 %i, %i, 0, %p;",
    ];
    for (space, step) in steps.map(|step| ("shared", step)).into_iter().chain([("global", steps[0])]) {
        let input = reduction(space, step);
        assert_eq!([order(&input), order(&optimize(&input))], ["LSLSLSLSLS"; 2], "{space}: {step}");
    }
    // The hazard is real: this is the rewrite that was held back.
    let careless =
        reduction("shared", "").replace("mad.wide.s32 %from, %i, 4, %base;", "add.s64 %from, %own, 64;");
    assert_ne!(order(&careless), "LSLSLSLSLS");
}

fn keeps_mask_after(exchange: &str, bounds: &str, options: &Options) -> bool {
    let ptx = format!(
        ".version 8.0 .target sm_90 .address_size 64 .visible .entry k(.param .u64 p) {bounds} {{
         .reg .b32 %r<3>; .reg .b64 %a; ld.param.u64 %a, [p]; mov.u32 %r2, %tid.x; mad.wide.u32 %a, %r2, 4, %a;
         ld.global.u8 %r0, [%a]; {exchange}; and.b32 %r1, %r1, 255; st.global.u32 [%a], %r1; ret; }}"
    );
    let output = optimize_with(&ptx, options);
    assert_eq!(ptx_opt::verify(&ptx, &output, options).unwrap().difference, None);
    output.contains("and.b32")
}

#[test]
fn a_fact_crosses_a_shuffle_only_from_a_lane_that_exists() {
    let shuffle = |mode: &str, lane: &str| format!("shfl.sync.{mode}.b32 %r1, %r0, {lane}, 31, -1");
    let plain = Options::default();
    for (exchange, bounds, is_kept) in [
        (shuffle("down", "1"), "", true),
        (shuffle("down", "1"), ".reqntid 48", true),
        (shuffle("down", "1"), ".maxntid 64", true),
        (shuffle("down", "1"), ".reqntid 64", false),
        (shuffle("down", "1"), ".reqntid 8, 12", false),
        (shuffle("bfly", "16"), ".reqntid 48", true),
        (shuffle("bfly", "8"), ".reqntid 48", false),
        (shuffle("idx", "16"), ".reqntid 48", true),
        (shuffle("idx", "%r2"), ".reqntid 48", true),
        (shuffle("idx", "1"), "", true),
        (shuffle("idx", "0"), "", false),
        ("shfl.sync.up.b32 %r1, %r0, 3, 0, -1".to_owned(), "", false),
        ("redux.sync.max.u32 %r1, %r0, -1".to_owned(), ".reqntid 48", false),
    ] {
        assert_eq!(keeps_mask_after(&exchange, bounds, &plain), is_kept, "{exchange} under `{bounds}`");
    }
    assert!(!keeps_mask_after(&shuffle("down", "1"), "", &assuming(&["ntid.x % 32 == 0"])));
}
