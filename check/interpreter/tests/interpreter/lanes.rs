//! Other lanes pass values that a thread can have at that `shfl` or `redux`.

use ptx_opt_interpreter::{Program, Settings, Verdict, compare};
use ptx_opt_syntax::Module;

use crate::{HEADER, coverage, difference, stored, values};

/// Gives each thread its index in `%r5`, a byte in `%r3` and a word in `%r4`.
const LOADS: &str = "mov.u32 %r5, %tid.x; mad.wide.u32 %d3, %r5, 8, %d2;
                     ld.global.u8 %r3, [%d3]; ld.global.u32 %r4, [%d3+4];";
const BYTE_MASK: &str = "and.b32 %r0, %r0, 255;";
const ODD_LANES: &str = "and.b32 %r6, %r5, 1; setp.eq.u32 %p1, %r6, 1;";

fn kernel_of(threads: &str, body: &str) -> String {
    crate::kernel(body).replace(".param .u32 n)", &format!(".param .u32 n) {threads}"))
}

/// All its warps are whole.
fn kernel(body: &str) -> String {
    kernel_of(".reqntid 256", body)
}

#[track_caller]
fn assert_same(original: &str, new: &str) {
    assert!(coverage(&kernel(original), &kernel(new)).conclusive_runs > 0);
}

#[track_caller]
fn assert_differs(original: &str, new: &str, message: &str) {
    let difference = difference(&kernel(original), &kernel(new));
    assert!(difference.what.contains(message), "{difference}");
}

fn shuffle(operand: &str) -> String {
    format!("shfl.sync.bfly.b32 %r0, {operand}, 1, 31, -1;")
}

/// The body with `needless` in place of `?`, and with nothing there.
fn with_and_without(body: &str, needless: &str) -> [String; 2] {
    [needless, ""].map(|part| stored(&format!("{LOADS} {}", body.replace('?', part))))
}

#[track_caller]
fn assert_may_go(body: &str, part: &str) {
    let [original, new] = with_and_without(body, part);
    assert_same(&original, &new);
}

#[track_caller]
fn assert_must_stay(body: &str, part: &str) {
    let [original, new] = with_and_without(body, part);
    assert_differs(&original, &new, "in the original");
}

/// The mask follows a shuffle of bytes. The other side of a branch on `%p1` has `other`.
fn branches(condition: &str, other: &str) -> String {
    format!("{condition} @%p1 bra OTHER; {} ? bra END; OTHER: {other} END:", shuffle("%r3"))
}

#[test]
fn a_shuffle_of_bytes_gives_a_byte() {
    for (mode, lane, limits) in [("up", "1", 0), ("down", "4", 31), ("bfly", "16", 31), ("idx", "%r1", 31)] {
        let body = |operand: &str, members: &str| {
            format!("mov.b32 %r7, -1; shfl.sync.{mode}.b32 %r0, {operand}, {lane}, {limits}, {members}; ?")
        };
        assert_may_go(&body("%r3", "-1"), BYTE_MASK);
        assert_may_go(&body("%r3", "%r7"), BYTE_MASK);
        assert_must_stay(&body("%r3", "-1"), "and.b32 %r0, %r0, 127;");
        assert_must_stay(&body("%r4", "-1"), BYTE_MASK);
        assert_must_stay(&body("%r3", "0xffff"), BYTE_MASK);
    }
}

#[test]
fn a_lane_beyond_the_block_gives_anything() {
    let versions = |threads: &str, exchange: &str| {
        with_and_without(&format!("{exchange} ?"), BYTE_MASK).map(|body| kernel_of(threads, &body))
    };
    for threads in ["", ".maxntid 64", ".reqntid 48", ".reqntid 3, 11"] {
        let [original, new] = versions(threads, "shfl.sync.down.b32 %r0, %r3, 1, 31, -1;");
        assert!(difference(&original, &new).what.contains("the byte at"));
        let [original, new] = versions(threads, "shfl.sync.up.b32 %r0, %r3, 1, 0, -1;");
        assert!(coverage(&original, &new).conclusive_runs > 0);
    }
}

#[test]
fn a_lane_that_has_exited_gives_anything() {
    let shuffle = shuffle("%r3");
    assert_must_stay(&format!("{ODD_LANES} @%p1 exit; {shuffle} ?"), BYTE_MASK);
    assert_must_stay(&format!("{ODD_LANES} @%p1 bra END; {shuffle} ? END:"), BYTE_MASK);
    assert_may_go(&format!("setp.lt.u32 %p1, %r1, %r2; @%p1 exit; {shuffle} ?"), BYTE_MASK);
    assert_may_go(&format!("{ODD_LANES} {shuffle} ? @%p1 exit;"), BYTE_MASK);
}

#[test]
fn other_lanes_have_values_of_their_own() {
    for exchange in [shuffle("%r3"), "redux.sync.max.u32 %r0, %r3, -1;".to_owned()] {
        let body = |rest: &str| stored(&format!("{LOADS} {exchange} {rest}"));
        assert_differs(&body(""), &body("mov.b32 %r0, %r3;"), "the byte at");
    }
}

#[test]
fn a_test_of_this_threads_operand_counts_only_if_every_lane_has_passed_it() {
    let (test, shuffle) = ("setp.gt.u32 %p1, %r4, 255;", shuffle("%r4"));
    assert_may_go(&format!("{test} @%p1 trap; {shuffle} ?"), BYTE_MASK);
    assert_must_stay(&format!("{test} {shuffle} @%p1 bra END; ? END:"), BYTE_MASK);
    assert_must_stay(&format!("{test} {shuffle} ?"), &format!("@!%p1 {BYTE_MASK}"));
}

#[test]
fn bits_that_only_other_lanes_use_count() {
    assert_must_stay(&format!("? {} {BYTE_MASK}", shuffle("%r4")), "and.b32 %r4, %r4, 0xffff;");
}

#[test]
fn shuffles_of_one_kind_pair_up_across_a_divergent_branch() {
    assert_must_stay(&branches(ODD_LANES, &shuffle("%r4")), BYTE_MASK);
    assert_must_stay(
        &format!("{ODD_LANES} @%p1 {} @!%p1 {} ?", shuffle("%r4"), shuffle("%r3")),
        &format!("@!%p1 {BYTE_MASK}"),
    );
    assert_may_go(&branches(ODD_LANES, &shuffle("%r3")), BYTE_MASK);
    assert_may_go(&branches(ODD_LANES, "shfl.sync.down.b32 %r0, %r4, 1, 31, -1;"), BYTE_MASK);
}

#[test]
fn shuffles_that_lanes_cannot_reach_together_do_not_pair_up() {
    let (words, bytes) = (shuffle("%r4"), shuffle("%r3"));
    assert_may_go(&format!("{words} {bytes} ?"), BYTE_MASK);
    assert_may_go(&branches("setp.lt.u32 %p1, %r1, %r2;", &words), BYTE_MASK);
    assert_may_go(
        &format!("L: {words} sub.u32 %r1, %r1, 1; setp.gt.s32 %p1, %r1, 0; @%p1 bra L; {bytes} ?"),
        BYTE_MASK,
    );
    assert_may_go(&format!("setp.lt.u32 %p1, %r5, 32; @%p1 {words} bar.sync 0; {bytes} ?"), BYTE_MASK);
}

#[test]
fn shuffles_do_not_pair_up_before_sm_70() {
    let [original, new] = with_and_without(&branches(ODD_LANES, &shuffle("%r4")), BYTE_MASK).map(|body| {
        let text = format!("{} {}", HEADER.replace("sm_100", "sm_61"), kernel(&body));
        Program::new(&Module::parse(text.as_bytes()).unwrap()).unwrap()
    });
    assert!(matches!(compare(&original, &new, "f", &Settings::default()), Verdict::Same(_)));
}

#[test]
fn a_reduction_of_bytes_stays_within_what_32_of_them_give() {
    for operation in ["min.u32", "max.u32", "min.s32", "max.s32", "and.b32", "or.b32", "xor.b32"] {
        assert_may_go(&format!("redux.sync.{operation} %r0, %r3, -1; ?"), BYTE_MASK);
        assert_must_stay(&format!("redux.sync.{operation} %r0, %r3, -1; ?"), "and.b32 %r0, %r0, 127;");
        assert_must_stay(&format!("redux.sync.{operation} %r0, %r4, -1; ?"), BYTE_MASK);
    }
    let sum = "redux.sync.add.u32 %r0, %r3, -1; ?";
    assert_may_go(sum, "and.b32 %r0, %r0, 0x1fff;");
    assert_must_stay(sum, "and.b32 %r0, %r0, 0xfff;");
    assert_must_stay(sum, BYTE_MASK);
}

#[test]
fn a_reduction_may_lack_lanes() {
    assert_must_stay("redux.sync.add.u32 %r0, 1, -1; ?", "and.b32 %r0, %r0, 32;");
}

#[test]
fn observed_runs_get_possible_and_varied_values() {
    let observed = |rest: &str| values(&kernel(&format!("{LOADS} {rest}")), "%r0");
    assert!(observed(&shuffle("%r3")).into_iter().all(|value| value < 256));
    assert!(observed("redux.sync.add.u32 %r0, %r3, -1;").into_iter().all(|value| value <= 32 * 255));
    let differences = observed(&format!("{} xor.b32 %r0, %r0, %r3;", shuffle("%r3")));
    assert!(differences.iter().filter(|&&bits| bits != 0).count() > differences.len() / 2);
}
