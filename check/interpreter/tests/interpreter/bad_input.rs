//! Whatever parses gives an error or a verdict.

use ptx_opt_interpreter::{Settings, Verdict, compare};

use crate::{coverage, kernel, try_module};

#[test]
fn faults_are_errors() {
    for (body, message) in [
        ("bra nowhere;", "not a label"),
        ("{ L: } bra L;", "not a label"),
        ("L: L:", "defined twice"),
        ("add.u32 %r0, %r1;", "not the operands"),
        ("ld.global.v4.u32 {%r0, %r1}, [%d1];", "not the operands"),
        ("mov.b32 %r9, 1;", "not a register"),
        ("mov.b32 %r0, nothing;", "not declared"),
        ("T: .branchtargets L<4000000000>; L0:", "not a label"),
        (".local .align 3 .b8 odd;", "power of two"),
    ] {
        let error = try_module(&kernel(body)).err().unwrap_or_else(|| panic!("{body} is accepted"));
        assert!(error.message.contains(message), "{body}: {}", error.message);
    }
}

#[test]
fn huge_declarations_cost_nothing() {
    let text = kernel(
        ".reg .b32 %x<90000000>; .shared .b64 s[0xffffffffffff][0xffffffffffff]; mov.b32 %x89999999, 1;",
    );
    assert!(coverage(&text, &text).conclusive_runs > 0);
}

#[test]
fn endless_recursion_is_inconclusive() {
    let text = ".func f() { call f; }";
    assert_eq!(coverage(text, text).conclusive_runs, 0);
}

#[test]
fn any_mix_of_mnemonics_and_operands_is_rejected_or_equals_itself() {
    let opcodes = "add addc.cc mad.hi mad24.hi.sat madc.hi mul.wide div rem bfe bfi bfind.shiftamt brev \
        clz fns shf.l.wrap shr szext.wrap bmsk.clamp prmt dp2a.hi dp4a lop3.or slct selp \
        set.lt setp.ge.and cvt cvt.sat cvt.pack.sat cvt.rn cvt.rzi fma.rn sqrt.rp rcp.approx abs min mov mov.v2 ld ld.v2 \
        ld.volatile.local st st.param st.relaxed.v4 cvta.shared atom.add shfl.up vote.ballot \
        match.all redux.min bar.red.and call brx.idx frobnicate";
    let types = ["", ".pred", ".s8", ".u16", ".s32", ".u64", ".b128", ".f32", ".f64", ".bf16x2"];
    let operands = "%p1 !%p1 %h1 %r1 %r2 %r8 %d1 %q1 _ 0 -1 1.5 [%d1] [tile+4] [8] {%r1,%r2} {%r1,_,%h1} \
        {} %r1|%p1 tile+1 %tid %tid.x %clock f outside (%r1) (m) (1/0) [%d1,{%r1}]";
    let [opcodes, operands] = [opcodes, operands].map(|list| list.split_whitespace().collect::<Vec<_>>());
    let (mut state, mut accepted) = (1_u64, 0);
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for _ in 0..30_000 {
        let mnemonic =
            [opcodes[below(opcodes.len())], types[below(types.len())], types[below(2) * below(types.len())]];
        let mut operand = |_| {
            // The first few are plain registers, without which little would be accepted.
            let choices = [8, operands.len()][below(2)];
            operands[below(choices)]
        };
        let chosen: Vec<_> = (0..6).map(&mut operand).collect();
        let body =
            format!("{} {}; st.global.u32 [%d2], %r1;", mnemonic.concat(), chosen[..below(7)].join(", "));
        if let Ok(program) = try_module(&kernel(&body)) {
            let verdict = compare(&program, &program, "f", &Settings { effort: 8, seed: accepted });
            assert!(matches!(verdict, Verdict::Same(_)), "{body}: {verdict:?}");
            accepted += 1;
        }
    }
    assert!(accepted > 3000, "only {accepted} were accepted");
}
