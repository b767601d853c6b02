//! Rules that are each one mistake away from a right one. Every way of checking must turn them down.

use ptx_opt_dag::rules::WIDTHS;

use crate::instance::instances;
use crate::solver::{Outcome, prove};
use crate::{arithmetic, exhaustive, with_rule};

const WRONG_LOGIC: &[&str] = &[
    "(and x y) x",
    "(and x y) x (within (may-set x) (may-set y))",
    "(ashr (shl x #n) #n) x (<= #n (sign-bits x))",
    "(sext (as low (extract x 0))) (extract x 0)
     (&& (== (width result) (width x)) (<= (width x) (+ (width low) (sign-bits x))))",
    "(zext (sext x)) (sext x)",
    "(extract (lshr x #n) #offset) (extract x (const (+ #n #offset)))",
    "(extract (zext x) 0) (zext x)",
    "(concat low 0) low",
    // A bound that is off by one, or the wrong bound.
    "(umin x y) x (<= (greatest x) (+ (least y) 1))",
    "(umin x y) x (<= (least x) (least y))",
    "(umax x y) y (<= (greatest x) (greatest y))",
    "(sext x) (zext x) (<= (greatest x) (<< 1 (top x)))",
    "(add x y) (zext (add (low x) (low y))) (<= (greatest result) (<< 1 (half x)))",
    "(ashr x n) (sext (ashr (low x) n)) (<= (half x) (sign-bits x))",
    "(select (ult #limit n) 0 (as shifted (lshr x n))) shifted (<= (top x) (+ #limit 1))",
    // A missing condition on a sign.
    "(smin x y) (umin x y) (non-negative x)",
    "(slt x y) (slt (low x) (low y)) (|| (both-fit x y) (both-fit-signed x y))",
    "(eq x y) (eq (low x) (low y)) (&& (fits-half x) (fits-half-signed y))",
];

const WRONG_ARITHMETIC: &[&str] = &[
    // A bound that is off by one, or by one bit.
    "(urem x y) x (&& (< 0 (least y)) (<= (greatest x) (least y)))",
    "(shl x #n) (mul (widened zext x) (const (<< 1 #n))) (<= (greatest x) (<< 1 (half x)))",
    "(udiv x #d) (high-product zext x (reciprocal #d x 0))
     (&& (needs-reciprocal #d x)
         (<= (* (- (* (reciprocal #d x 0) #d) (scale x 0)) (greatest x)) (scale x 1)))",
    // A wrong magic constant or shift.
    "(udiv x #d) (lshr x (const (+ (log2 #d) 1))) (power-of-two #d)",
    "(udiv x #d) (high-product zext x (- (reciprocal #d x 0) 1))
     (&& (needs-reciprocal #d x) (is-exact #d x 0))",
    "(udiv x #d) (lshr (high-product zext x (reciprocal #d x (log2 #d))) (const (log2 #d)))
     (needs-reciprocal #d x)",
    "(udiv x #d) (lshr (lshr (add x (long-product #d x)) 1) (const (log2 #d))) (needs-reciprocal #d x)",
    "(sdiv x #d)
     (add (ashr (add (high-product sext x (- (reciprocal #d x (log2 #d)) (scale x 0) 1)) x) (const (log2 #d)))
          (lshr x (const (top x))))
     (&& (needs-reciprocal #d x) (non-negative #d))",
    // A missing condition on a sign.
    "(sdiv x #d) (ashr x (const (log2 #d))) (&& (power-of-two #d) (non-negative #d))",
    "(mul x y) (mul (widened zext x) (widened zext y)) (both-fit-signed x y)",
    "refinement (sdiv x y) (udiv x y) (non-negative x)",
    // A refinement stated as a rule.
    "(udiv x x) 1",
    "(udiv x y) (zext (udiv (low x) (low y))) (both-fit x y)",
    "(srem x y) (urem x y) (&& (non-negative x) (non-negative y))",
    "(mul (udiv x y) 0) 0",
    // A right side that is unspecified where the left is not, as the least number over -1 is.
    "refinement (mul x 0) (mul (udiv x x) 0)",
    "refinement (sdiv x y) (sext (sdiv (low x) (low y))) (both-fit-signed x y)",
    "refinement (srem x y) (sext (srem (low x) (low y))) (both-fit-signed x y)",
    "(srem x #d) (sub x (mul (sdiv x #d) #d)) (< 0 #d)",
    // `:pays` is no part of the condition.
    "(urem x y) x (< 0 (least y)) :pays (< (greatest x) (least y))",
];

/// These need the widths at which rules really run.
const WRONG_AT_SOME_WIDTHS: &[&str] = &[
    "(bfe.u x 0 #n) (and x (const (mask #n)))",
    "(shl x 64) 0",
    // Shift amounts of one width do not always stand for those of another.
    "(shl x #n) 0 (< (width #n) 128)",
    "(shl (shl x #n) #n) (shl x (add #n #n)) (< #n (width x))",
    "(shl x #n) x (== (& #n (mask 64)) 0)",
    "(mul x #m) (sized (width x) (extract (mul (sized (* 2 (width x)) (zext x)) (const #m)) 0))",
    "(add x y) (zext (add (low x) (low y))) (fits-half x) :pays (is-64 x)",
];

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn wrong_rules_are_refuted() {
    for text in [WRONG_LOGIC, WRONG_ARITHMETIC, WRONG_AT_SOME_WIDTHS].concat() {
        let outcome = with_rule(text, prove);
        assert!(matches!(outcome, Outcome::Refuted(_)), "{text}: {outcome:?}");
    }
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn rules_that_never_apply_are_vacuous() {
    for text in [
        "(not x) x (< (width x) (sign-bits x))",
        "(mul x y) x (< (greatest x) (least x))",
        "refinement (udiv x 0) x",
        "(add x 0) x :pays (== (width x) 48)",
    ] {
        assert_eq!(with_rule(text, prove), Outcome::Vacuous, "{text}");
    }
}

/// `prove` stops at the first width that is wrong, and never asks about the wide ones.
#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn wrong_arithmetic_is_not_proved_over_the_integers() {
    for text in WRONG_ARITHMETIC {
        with_rule(text, |rule| {
            let instances = instances(rule, &WIDTHS);
            let wide = instances.iter().find(|instance| instance.widths().iter().all(|&width| width == 32));
            assert!(!arithmetic::proves(wide.unwrap()), "{text}");
        });
    }
}

#[test]
fn wrong_rules_fail_for_some_narrow_value() {
    for text in [WRONG_LOGIC, WRONG_ARITHMETIC].concat() {
        assert!(with_rule(text, exhaustive::check).is_err(), "{text}");
    }
}
