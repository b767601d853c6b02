//! What assumptions do to a kernel, and that their checks trap exactly when they are false.

use proptest::prelude::*;
use ptx_opt::Options;
use ptx_opt_tests::programs::{Ptx, config, programs};
use ptx_opt_tests::tools::{assemble, machine_code};
use ptx_opt_tests::{assuming, optimize_with};

const COPY_FOUR: &str = include_str!("../../../examples/assume/copy-four.ptx");
const STRIDED: &str = include_str!("../../../examples/assume/strided-copy.ptx");
const ALIGNED: [&str; 2] = ["param0 % 16 == 0", "param1 % 16 == 0"];

fn shape() -> Vec<&'static str> {
    include_str!("../../../examples/assume/strided-copy.facts")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .collect()
}

fn difference(original: &str, new: &str, options: &Options) -> Option<String> {
    ptx_opt::verify(original, new, options).unwrap().difference
}

/// The output, which behaves like the input under the facts.
fn specialize(ptx: &str, facts: &[&str]) -> String {
    let output = optimize_with(ptx, &assuming(facts));
    assert_eq!(difference(ptx, &output, &assuming(facts)), None, "{output}");
    output
}

fn checked(ptx: &str, facts: &[&str]) -> String {
    let mut options = assuming(facts);
    options.check_assumptions = true;
    optimize_with(ptx, &options)
}

/// Facts about what a generated kernel is given: its pointers, its launch, and the fields of its struct.
fn facts() -> impl Strategy<Value = Vec<String>> {
    let number = (0..64u32, -1..2i64).prop_map(|(bit, step)| (1u64 << bit).wrapping_add_signed(step));
    let field = (0..64u32, 0..4u32)
        .prop_map(|(at, size)| (format!("scalars+{}.u{}", at >> size << size, 8 << size), 8 << size));
    let launch = prop::sample::select(&["ntid.x", "ntid.y", "ntid.z", "nctaid.x", "nctaid.y"][..]);
    let subject = prop_oneof![4 => field, 1 => launch.prop_map(|name| (name.to_owned(), 7))];
    let fact = (subject, 0..4, number, 0..3u32).prop_map(
        |((subject, width), relation, number, rotation): ((String, u32), _, _, _)| {
            let number = (number.rotate_left(8 * rotation) % (u64::MAX >> (64 - width))).max(1);
            match relation {
                0 => format!("{subject} == {number}"),
                1 => format!("{subject} < {number}"),
                2 => format!("{subject} >= {number}"),
                _ => format!("{subject} % {} == 0", number.min(48)),
            }
        },
    );
    let alignment = (2..6).prop_map(|bits| format!("loose % {} == 0", 1 << bits));
    let readable = (8..65).prop_map(|bytes| format!("dereferenceable(input, {bytes})"));
    prop::collection::vec(prop_oneof![8 => fact, 1 => alignment, 1 => readable], 1..16)
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn the_output_means_the_same_where_the_facts_hold(Ptx(ptx) in programs(), facts in facts(), is_checked: bool) {
        let mut options = assuming(&facts);
        options.check_assumptions = is_checked;
        let output = loop {
            match ptx_opt::optimize(&ptx, &options).map_err(|error| error.culprit) {
                Ok(output) => break String::from_utf8(output.ptx).unwrap(),
                Err(ptx_opt::Culprit::Assumption(contradictory)) => options.assume.remove(contradictory),
                Err(other) => panic!("{other:?}"),
            };
        };
        prop_assert_eq!(difference(&ptx, &output, &options), None, "{}", output);
    }
}

#[test]
fn a_check_traps_exactly_where_its_fact_is_false() {
    type IsMet = fn(u64) -> bool;
    let kernel = |body: &str| {
        format!(
            ".version 8.0\n.target sm_90\n.address_size 64\n\
             .entry k(.param .u8 a, .param .s16 b, .param .b32 c, .param .u64 d, .param .align 2 .b8 s[15])\n{{ {body} }}"
        )
    };
    let (returns, traps) = (kernel("ret;"), kernel("trap;"));
    for subject in ["a", "b", "c", "d", "s+1.u16", "s+2.u32", "s+7.u64", "ntid.y", "nctaid.x"] {
        let is_met: [(&str, IsMet); 7] = [
            ("== 12", |it| it == 12),
            ("< 13", |it| it < 13),
            ("<= 12", |it| it <= 12),
            (">= 12", |it| it >= 12),
            ("> 11", |it| it > 11),
            ("% 4 == 0", |it| it % 4 == 0),
            ("% 6 == 0", |it| it % 6 == 0),
        ];
        for (relation, is_met) in is_met {
            let output = checked(&returns, &[&format!("{subject} {relation}")]);
            let top = [
                (subject == "d" || subject == "s+7.u64").then_some(12 + (3 << 56)),
                (subject == "c").then_some(u32::MAX.into()),
            ];
            for value in [8, 11, 12, 13, 252, 255].into_iter().chain(top.into_iter().flatten()) {
                let (launch, expected) = (
                    assuming(&[format!("{subject} == {value}")]),
                    if is_met(value) { &returns } else { &traps },
                );
                assert_eq!(difference(expected, &output, &launch), None, "{subject} {relation} at {value}");
            }
        }
    }
}

#[test]
fn aligned_copies_are_vectors_wherever_aliasing_allows() {
    let vectors = |ptx: &str, facts: &[&str]| {
        let output = specialize(ptx, facts);
        ["ld.global.v4", "ld.global.nc.v4", "st.global.v4", "st.global.v2"]
            .map(|it| output.matches(it).count())
    };
    assert_eq!(vectors(COPY_FOUR, &ALIGNED), [1, 0, 1, 0]);
    assert_eq!(vectors(COPY_FOUR, &ALIGNED[..1]), [0; 4], "a store may hit a later load");
    let read_only = COPY_FOUR.replace("ld.global", "ld.global.nc");
    assert_eq!(vectors(&read_only, &ALIGNED), [0, 2, 1, 1]);
    assert_eq!(vectors(&read_only, &ALIGNED[..1]), [0, 2, 0, 0]);
}

#[test]
fn guarded_loads_become_one_only_inside_what_is_dereferenceable() {
    let lane = |lane| {
        format!(
            "add.u32 i, first, {lane};\nsetp.lt.u32 on, i, n;\nmov.b32 v{lane}, 0;\n@on ld.global.u32 v{lane}, [at+{}];\n",
            4 * lane
        )
    };
    let ptx = format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n\
         .entry k(.param .u64 from, .param .u64 to, .param .u32 count) .reqntid 256 {{\n\
         .reg .pred on;\n.reg .b32 first, i, n, v<4>;\n.reg .b64 at;\nld.param.u64 at, [from];\n\
         cvta.to.global.u64 at, at;\nld.param.u32 n, [count];\nmov.u32 first, %tid.x;\nshl.b32 first, first, 2;\n\
         mad.wide.u32 at, first, 4, at;\n{}ld.param.u64 at, [to];\nst.global.v4.u32 [at], {{v0, v1, v2, v3}};\n}}\n",
        String::from_iter((0..4).map(lane))
    );
    let is_one_load = |facts: &[&str]| specialize(&ptx, facts).contains("\nld.global.v4");
    let (aligned, readable) = ("param0 % 16 == 0", "dereferenceable(param0, 4096)");
    assert!(is_one_load(&[aligned, readable]));
    for facts in [
        [aligned, "dereferenceable(param0, 4095)"],
        [aligned, "dereferenceable(to, 4096)"],
        ["from % 8 == 0", readable],
    ] {
        assert!(!is_one_load(&facts), "{facts:?}");
    }
    let speculative = specialize(&ptx, &[aligned, readable]);
    assert!(difference(&ptx, &speculative, &assuming(&[aligned, "dereferenceable(param0, 4092)"])).is_some());
}

#[test]
fn constant_sizes_leave_no_division_and_no_second_path() {
    let output = specialize(STRIDED, &shape());
    assert!(!["div.", "rem.", "setp.eq"].iter().any(|it| output.contains(it)), "{output}");
}

#[test]
fn a_block_size_bounds_the_thread_index_on_every_axis() {
    let ptx = ".version 8.0\n.target sm_90\n.entry k() { .reg .b32 t; mov.u32 t, %tid.y; and.b32 t, t, 3; nanosleep.u32 t; }";
    for (fact, has_mask) in
        [("ntid.y <= 4", false), ("ntid.y <= 5", true), ("ntid.x >= 205", false), ("ntid.x >= 204", true)]
    {
        assert_eq!(specialize(ptx, &[fact]).contains("and.b32"), has_mask, "{fact}");
    }
}

#[test]
fn a_device_function_is_not_specialized() {
    let ptx = ".version 8.0\n.target sm_90\n.func f(.param .u32 n) { .reg .b32 t, u; ld.param.u32 t, [n]; mov.u32 u, %ntid.x; \
        add.u32 t, t, u; nanosleep.u32 t; }\n.entry k(.param .u32 n) { ret; }";
    assert!(specialize(ptx, &["param0 == 4", "ntid.x == 32"]).ends_with(ptx));
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_strided_copy_comes_within_15_percent_of_recompiling_it() {
    let recompiled = machine_code(include_str!("../../../examples/assume/strided-copy-recompiled.ptx")).len();
    let (original, specialized) =
        (machine_code(STRIDED).len(), machine_code(&specialize(STRIDED, &shape())).len());
    assert!(
        original > 300 && 100 * specialized <= 115 * recompiled,
        "{original}, {specialized}, {recompiled}"
    );
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn vectors_and_checks_reach_the_machine_code() {
    let code = machine_code(&checked(COPY_FOUR, &ALIGNED));
    for wanted in ["LDG.E.128", "STG.E.128", "BPT.TRAP"] {
        assert!(code.iter().any(|opcode| opcode == wanted), "{wanted} in {code:?}");
    }
    let kernel = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u8 a, .param .u64 d, .param .b8 s[15]) { ret; }";
    assemble(&checked(
        kernel,
        &["a < 9", "d > 0xfffffffffffffff0", "s+1.u16 % 3 == 0", "s+7.u64 == -2", "nctaid.z == 2"],
    ))
    .unwrap();
}

/// `n` is loaded, and used as `body` says.
fn with_floats(body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 out, .param .u32 count)\n{{\n\
         .reg .pred skip;\n.reg .b32 n;\n.reg .b64 p;\n.reg .f32 a, b, c, x;\nld.param.u64 p, [out];\n\
         ld.param.u32 n, [count];\nld.global.v4.f32 {{a, b, c, x}}, [p];\n{body}\nst.global.f32 [p], x;\nret;\n}}\n"
    )
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_constant_parameter_changes_no_float_instruction() {
    for body in [
        "mul.f32 x, a, b;\nsetp.eq.u32 skip, n, 7;\n@skip bra SUM;\nld.global.f32 x, [p+16];\nSUM: add.f32 x, x, c;",
        "cvt.rn.f32.u32 b, n;\nrsqrt.approx.ftz.f32 x, b;",
        "cvt.rn.f32.u32 b, n;\nmul.rn.f32 b, b, b;\ndiv.full.f32 x, a, b;",
    ] {
        let floats = |ptx: &str| {
            ["FFMA", "MUFU"]
                .map(|opcode| machine_code(ptx).iter().filter(|it| it.starts_with(opcode)).count())
        };
        let input = with_floats(body);
        assert_eq!(floats(&specialize(&input, &["count == 7"])), floats(&input), "{body}");
        // The hazard is real.
        assert_ne!(
            floats(&input.replace("ld.param.u32 n, [count]", "mov.u32 n, 7")),
            floats(&input),
            "{body}"
        );
    }
}

#[test]
fn a_check_traps_if_any_one_fact_is_false() {
    let (output, traps) = (checked(&storing("ret;"), &["s+0.u32 == 1", "s+4.u32 == 2"]), storing("trap;"));
    for launch in [["s+0.u32 == 0", "s+4.u32 == 2"], ["s+0.u32 == 1", "s+4.u32 == 0"]] {
        assert_eq!(difference(&traps, &output, &assuming(&launch)), None, "{launch:?}");
    }
}

/// It has the struct `s`, and stores `x`.
fn storing(body: &str) -> String {
    format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 out, .param .align 8 .b8 s[16])\n{{\n\
         .reg .pred short;\n.reg .b32 a, b;\n.reg .b64 p, x, y;\nld.param.u64 p, [out];\n{body}\nst.global.u64 [p], x;\n}}\n"
    )
}

#[test]
fn a_fact_reaches_only_its_own_lane_and_bits() {
    let ptx =
        storing("ld.param.v2.u32 {a, b}, [s];\nand.b32 a, a, -4;\nand.b32 b, b, 255;\nmov.b64 x, {a, b};");
    for (fact, masks_left) in [("s+0 == 8", 1), ("s+4 < 9", 1), ("s+0 % 12 == 0", 1), ("s+0 % 6 == 0", 2)] {
        assert_eq!(specialize(&ptx, &[fact]).matches("and.b32").count(), masks_left, "{fact}");
    }
}

#[test]
fn a_fast_path_stays_if_it_drops_bits_of_the_dividend() {
    for (limit, stays) in [(1u64 << 32, false), (1 << 33, true)] {
        let ptx = storing(&format!(
            "ld.param.v2.u64 {{x, y}}, [s];\nsetp.lt.u64 short, x, {limit};\n@short bra FAST;\ndiv.u64 x, x, y;\nbra DONE;\n\
             FAST: cvt.u32.u64 a, x;\ncvt.u32.u64 b, y;\ndiv.u32 a, a, b;\ncvt.u64.u32 x, a;\nDONE:"
        ));
        assert_eq!(specialize(&ptx, &["s+8 == 1000"]).contains("@short"), stays, "{limit}");
    }
}
