//! Proves a rule with Z3, at every choice of widths at which it can run.

use ptx_opt_dag::rules::{Rule, WIDTHS};
use ptx_opt_nvptx::nodes::NvOp;
use ptx_opt_tests::tools::z3;

use crate::instance::{Instance, instances};
use crate::{arithmetic, bit_blasting};

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// At this many choices of widths.
    Proved(usize),
    /// At these widths of the rule's names, the result's first.
    Refuted(Vec<u32>),
    /// The solver gave up at these widths.
    Undecided(Vec<u32>),
    /// Nothing can match the left side and meet the condition.
    Vacuous,
}

pub fn prove(rule: &Rule<NvOp>) -> Outcome {
    let mut instances = instances(rule, &WIDTHS);
    instances.retain(|instance| instance.may_run());
    let is_covered = |it: &Instance| instances.iter().any(|other| other.covers(it) && !it.covers(other));
    let needed: Vec<&Instance> = instances.iter().filter(|it| !is_covered(it)).collect();
    // A wrong product or quotient must be caught at a narrow width, before the solver meets a wide one.
    let batch_size =
        if needed.iter().copied().any(arithmetic::multiplies_or_divides) { 1 } else { usize::MAX };
    for batch in needed.chunks(batch_size) {
        if batch.iter().all(|it| arithmetic::multiplies_or_divides(it) && arithmetic::proves(it)) {
            continue;
        }
        let queries: Vec<String> = batch.iter().copied().map(bit_blasting::can_be_wrong).collect();
        for (instance, answer) in batch.iter().zip(answers(&queries)) {
            match answer.as_str() {
                "unsat" => {}
                "sat" => return Outcome::Refuted(instance.widths()),
                _ => return Outcome::Undecided(instance.widths()),
            }
        }
    }
    let applies = needed.iter().any(|instance| answers(&[bit_blasting::can_apply(instance)]) == ["sat"]);
    if applies { Outcome::Proved(instances.len()) } else { Outcome::Vacuous }
}

/// The line that Z3 prints for each query.
pub fn answers(queries: &[String]) -> Vec<String> {
    let answers: Vec<String> = z3(&queries.concat()).lines().map(str::to_owned).collect();
    assert_eq!(answers.len(), queries.len(), "{answers:?}");
    answers
}
