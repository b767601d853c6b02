//! Every rule that the optimizer runs is proved, from the same definition.

mod agreement;
mod arithmetic;
mod bit_blasting;
mod encoding;
mod exhaustive;
mod instance;
mod integers;
mod lemmas;
mod mistakes;
mod solver;

use ptx_opt_dag::RuleSet;
use ptx_opt_dag::rules::Rule;
use ptx_opt_nvptx::RULES;
use ptx_opt_nvptx::nodes::{NvOp, Op};

use crate::solver::{Outcome, prove};

/// Calls `inspect` with a rule or refinement, given as its text without the name and the outer brackets.
fn with_rule<T>(text: &str, inspect: impl FnOnce(&Rule<NvOp>) -> T) -> T {
    let (kind, sides) = text.strip_prefix("refinement").map_or(("rule", text), |sides| ("refinement", sides));
    let rules = RuleSet::with(&format!("({kind} tried {sides})")).unwrap();
    inspect(rules.iter().find(|rule| rule.name == "tried").unwrap())
}

#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn every_rule_is_proved_at_every_width() {
    let (mut proofs, mut failures) = (0, Vec::new());
    for rule in RULES.iter() {
        match prove(rule) {
            Outcome::Proved(count) => proofs += count,
            outcome => failures.push(format!("{}: {outcome:?}", rule.name)),
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    println!("{} rules, {proofs} proofs", RULES.iter().count());
}

/// The matcher and the e-graph swap operands without any rule saying so.
#[test]
#[ignore = "needs Z3: run `python3 tests/run.py`"]
fn exactly_the_operations_called_commutative_are() {
    let binary =
        "add sub mul udiv urem sdiv srem umin umax smin smax and or xor shl lshr ashr eq ult slt concat";
    for name in binary.split(' ') {
        let outcome = with_rule(&format!("({name} x y) ({name} y x)"), prove);
        match Op::named(name).unwrap().is_commutative() {
            true => assert!(matches!(outcome, Outcome::Proved(_)), "{name}: {outcome:?}"),
            false => assert!(matches!(outcome, Outcome::Refuted(_)), "{name}: {outcome:?}"),
        }
    }
}

#[test]
fn every_generic_rule_holds_for_all_narrow_values() {
    let rules = RuleSet::<NvOp>::with("").unwrap();
    let outcomes = rules.iter().map(|rule| (&rule.name, exhaustive::check(rule)));
    let failures: Vec<_> = outcomes.filter(|(_, outcome)| !matches!(outcome, Ok(1..))).collect();
    assert!(failures.is_empty(), "wrong at these widths, or never applied: {failures:?}");
}
