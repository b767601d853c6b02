//! The identities that passes other than the rules rely on. They are restated here, so they must follow any
//! change to `dag/src/sums.rs` or `dag/src/analysis/relations.rs`.

use ptx_opt_dag::rules::WIDTHS;
use ptx_opt_known_bits::testing::for_each_combination;

use crate::instance::instances;
use crate::solver::{Outcome, answers, prove};
use crate::{arithmetic, with_rule};

/// The first condition of `readings_without_overflow`.
const LEAVES_SIGN_ALONE: &str = "
    (&& (<= (+ (& (may-set x) (mask (top x))) (& (may-set y) (mask (top x)))) (mask (top x)))
        (<= (& (may-set x) (may-set y)) (mask (top x))))";

fn assert_proved(lemmas: &[&str]) {
    for lemma in lemmas {
        let outcome = with_rule(lemma, prove);
        assert!(matches!(outcome, Outcome::Proved(_)), "{lemma}: {outcome:?}");
    }
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn operations_are_the_sums_that_they_are_read_as() {
    assert_proved(&[
        "(or x y) (add x y) (== (& (may-set x) (may-set y)) 0)",
        "(xor x y) (add x y) (== (& (may-set x) (may-set y)) 0)",
        "(not x) (sub (neg x) 1)",
        "(neg x) (mul x (const (- 0 1)))",
        "(sub x y) (add x (mul y (const (- 0 1))))",
        "(shl x #n) (mul x (const (<< 1 #n))) (< #n (width x))",
        "(zext (as inner (sext x))) (sext x) (non-negative inner)",
    ]);
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn an_extension_distributes_over_a_sum_that_leaves_the_sign_alone() {
    assert_proved(&[
        &format!("(zext (add x y)) (add (zext x) (zext y)) {LEAVES_SIGN_ALONE}"),
        &format!("(sext (add x y)) (add (sext x) (sext y)) {LEAVES_SIGN_ALONE}"),
    ]);
}

/// Asks whether `f * a + g * b`, wrapped to `width` bits, can stand for another number than the same sum of
/// the readings of `a` and `b`, though its bounds fit the result's range plus `slack`.
/// Rules cannot ask for signed bounds, so this is written in SMT-LIB.
fn can_overflow(width: u32, [f, g]: [&str; 2], signed: &[bool], slack: u32) -> String {
    let modulus = 1u128 << width;
    let [result, a, b] = [0, 1, 2].map(|at| if signed[at] { modulus / 2 } else { 0 });
    format!(
        "(push)(set-option :rlimit 2000000)
         (define-fun in-range ((x Int) (bias Int)) Bool (and (<= 0 (+ x bias)) (< (+ x bias) {modulus})))
         (define-fun lesser ((x Int) (y Int)) Int (ite (< x y) x y))
         (define-fun greater ((x Int) (y Int)) Int (ite (< x y) y x))
         (declare-const any Int) (declare-const wraps Int) (declare-const result Int)
         (declare-const a Int) (declare-const a-from Int) (declare-const a-to Int)
         (declare-const b Int) (declare-const b-from Int) (declare-const b-to Int)
         (assert (and (<= a-from a a-to) (in-range a-from {a}) (in-range a-to {a})))
         (assert (and (<= b-from b b-to) (in-range b-from {b}) (in-range b-to {b})))
         (define-const low Int (+ (lesser (* {f} a-from) (* {f} a-to)) (lesser (* {g} b-from) (* {g} b-to))))
         (define-const high Int
           (+ (greater (* {f} a-from) (* {f} a-to)) (greater (* {g} b-from) (* {g} b-to))))
         (assert (and (<= 0 (+ low {result})) (< (+ high {result}) (+ {modulus} {slack}))))
         (assert (and (in-range result {result}) (= result (+ (* {f} a) (* {g} b) (* wraps {modulus})))))
         (assert (distinct wraps 0))
         (check-sat-using smt)(pop)\n"
    )
}

/// The second condition of `readings_without_overflow`, for a sum, a difference and any multiple.
#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn an_extension_distributes_over_a_sum_whose_bounds_fit() {
    let (mut fitting, mut one_over) = (Vec::new(), Vec::new());
    for factors in [["1", "1"], ["1", "(- 1)"], ["any", "0"]] {
        for width in [1, 8, 16, 32] {
            for_each_combination(&vec![vec![false, true]; 3], |signed| {
                fitting.push(can_overflow(width, factors, signed, 0));
            });
        }
        one_over.push(can_overflow(32, factors, &[true; 3], 1));
    }
    for (queries, expected) in [(fitting, "unsat"), (one_over, "sat")] {
        for (query, answer) in queries.iter().zip(answers(&queries)) {
            assert_eq!(answer, expected, "{query}");
        }
    }
}

/// A known order is written as a comparison that guards the claim.
#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn results_follow_from_the_order_of_their_operands() {
    for (less, min, max) in [("ult", "umin", "umax"), ("slt", "smin", "smax")] {
        assert_proved(&[
            &format!("(and ({less} x y) ({less} y x)) 0"),
            &format!("(and ({less} x y) (eq x y)) 0"),
            &format!("({min} x y) (select ({less} x y) x y)"),
            &format!("({min} x y) (select ({less} y x) y x)"),
            &format!("({max} x y) (select ({less} x y) y x)"),
            &format!("({max} x y) (select ({less} y x) x y)"),
        ]);
    }
    assert_proved(&[
        "(and (ult y x) (eq (sub x y) 0)) 0",
        // The divisor is 1 wherever the order does not hold, so that the division must be specified throughout.
        "(udiv x (select (ult x y) y 1)) (select (ult x y) 0 x)",
        "(urem x (select (ult x y) y 1)) (select (ult x y) x 0)",
        "(sdiv x (select (slt x y) y 1)) (select (slt x y) 0 x) (non-negative x)",
        "(srem x (select (slt x y) y 1)) (select (slt x y) x 0) (non-negative x)",
    ]);
}

/// This goes to the integer encoding, because bit-blasting takes half a minute over it.
#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn a_difference_that_cannot_wrap_is_bounded() {
    for (slack, holds) in [(0, true), (1, false)] {
        let lemma = format!(
            "(select (ult x y) 0 (ult #bound (sub x y))) 0
             (&& (<= (least y) (greatest x)) (== (+ #bound {slack}) (- (greatest x) (least y))))"
        );
        assert_eq!(with_rule(&lemma, |rule| instances(rule, &WIDTHS).iter().all(arithmetic::proves)), holds);
    }
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn one_order_follows_from_another() {
    assert_proved(&[
        "(slt x y) (ult x y) (&& (non-negative x) (non-negative y))",
        "(ult (zext x) (zext y)) (ult x y) (== (width x) (width y))",
        "(ult (sext x) (sext y)) (ult x y) (== (width x) (width y))",
        "(slt (zext x) (zext y)) (ult x y) (== (width x) (width y))",
        "(slt (sext x) (sext y)) (slt x y) (== (width x) (width y))",
        "(ult (urem x y) y) 1 (< 0 (least y))",
    ]);
}
