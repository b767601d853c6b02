use std::hash::{DefaultHasher, Hash, Hasher};

use super::*;
use crate::command::measure::cost::{Cost, Execution, Spills};

/// Steps at 32, 40 and 48 registers.
const RULE: RegisterRule =
    RegisterRule::SameOccupancy { warps_per_block: 1..=32, max_warps: 64, max_blocks: 32 };

fn cost(instructions: usize, registers: u32, stores: i64, loads: i64) -> Cost {
    Cost { instructions, registers, spills: Spills { stores, loads }, ..Cost::default() }
}

fn plain(instructions: usize) -> Option<Cost> {
    Some(cost(instructions, 32, 0, 0))
}

/// Every version of every function differs from the original.
fn solve(
    calls: &[&[usize]],
    versions: usize,
    assemble: impl Fn(&Mixture) -> Result<Costs, String>,
) -> Choice {
    let differs = Vec::from_iter((0..versions).map(|version| version != ORIGINAL));
    let candidates = calls.iter().map(|_| Candidate { differs: differs.clone(), registers: RULE }).collect();
    let calls = &Graph(calls.iter().map(|callees| callees.to_vec()).collect());
    Problem { candidates, calls, versions }
        .solve(|mixtures| mixtures.iter().map(&assemble).collect())
        .unwrap()
}

/// The version chosen for a lone kernel.
fn best(costs: &[Cost]) -> usize {
    solve(&[&[]], costs.len(), |mixture| Ok(vec![Some(costs[mixture[0]].clone())])).mixture[0]
}

#[test]
fn no_gain_pays_for_instructions_spills_or_occupancy() {
    let original = || cost(100, 36, 8, 8);
    let in_callee = Cost { callee_spills: Spills { stores: 4, loads: 0 }, ..cost(50, 36, 0, 0) };
    for worse in [cost(101, 8, 0, 0), cost(50, 36, 12, 0), cost(50, 36, 0, 12), cost(50, 41, 0, 0), in_callee]
    {
        assert_eq!(best(&[original(), worse.clone()]), ORIGINAL, "{worse:?}");
        assert_eq!(best(&[original(), worse.clone(), cost(99, 40, 8, 8)]), 2, "{worse:?}");
    }
}

#[test]
fn ties_go_to_spills_then_registers_then_the_earlier_strategy() {
    let original = || cost(100, 36, 8, 8);
    assert_eq!(best(&[original(), cost(91, 30, 0, 0), cost(90, 40, 8, 8)]), 2);
    assert_eq!(best(&[original(), cost(90, 30, 8, 8), cost(90, 40, 4, 8)]), 2);
    assert_eq!(best(&[original(), cost(90, 31, 8, 8), cost(90, 30, 8, 8)]), 2);
    assert_eq!(best(&[original(), original(), original()]), 1);
    assert_eq!(best(&[original(), cost(100, 37, 8, 8)]), ORIGINAL);
}

/// A kernel whose original executes 500 and 40 instructions in its two launches.
fn executing([first, second]: [u64; 2], instructions: usize) -> Cost {
    Cost { execution: Execution::Counted(vec![[500, first], [40, second]]), ..cost(instructions, 32, 0, 0) }
}

#[test]
fn the_fewest_executed_instructions_win_and_then_the_shortest_code() {
    let original = || executing([500, 40], 100);
    assert_eq!(best(&[original(), executing([490, 40], 50), executing([480, 40], 200)]), 2);
    assert_eq!(best(&[original(), executing([490, 40], 90), executing([495, 35], 80)]), 2);
    assert_eq!(best(&[original(), executing([500, 40], 101)]), ORIGINAL);
}

#[test]
fn no_launch_may_execute_more_or_store_other_bytes() {
    let refused = Cost { execution: Execution::Refused("it differs".into()), ..cost(10, 32, 0, 0) };
    let crowded = Cost { registers: 33, ..executing([100, 10], 10) };
    for worse in [executing([775, 62], 10), executing([100, 41], 10), refused, crowded] {
        assert_eq!(best(&[executing([500, 40], 100), worse.clone()]), ORIGINAL, "{worse:?}");
    }
}

#[test]
fn what_cannot_be_run_keeps_its_loops_and_local_memory() {
    let shaped =
        |instructions, loops, local_bytes| Cost { loops, local_bytes, ..cost(instructions, 32, 0, 0) };
    for (loops, local_bytes, expected) in [(1, 8, 1), (2, 8, ORIGINAL), (0, 8, ORIGINAL), (1, 16, ORIGINAL)] {
        assert_eq!(best(&[shaped(100, 1, 8), shaped(50, loops, local_bytes)]), expected);
    }
}

#[test]
fn each_kernel_takes_its_own_version() {
    let costs = [[10, 9, 8], [10, 9, 11], [10, 12, 11]];
    let choice =
        solve(&[&[], &[], &[]], 3, |it| Ok((0..3).map(|kernel| plain(costs[kernel][it[kernel]])).collect()));
    assert_eq!((choice.mixture, choice.after), (vec![2, 1, 0], vec![plain(8), plain(9), plain(10)]));
}

#[test]
fn a_shared_function_changes_only_if_no_caller_suffers() {
    // Kernels 0 and 1 call function 2. Each gains 1 from its own new version.
    let with_callee_costs = |first: [usize; 2], second: [usize; 2]| {
        solve(&[&[2], &[2], &[]], 2, |it| {
            Ok(vec![plain(first[it[2]] - it[0]), plain(second[it[2]] - it[1]), None])
        })
    };
    assert_eq!(with_callee_costs([50, 10], [50, 45]).mixture, [1, 1, 1]);
    assert_eq!(with_callee_costs([50, 10], [50, 55]).mixture, [1, 1, ORIGINAL]);
}

#[test]
fn functions_with_different_callers_are_chosen_apart() {
    let choice =
        solve(&[&[2], &[3], &[], &[]], 2, |it| Ok(vec![plain(50 - it[2]), plain(50 + it[3]), None, None]));
    assert_eq!(choice.mixture, [1, 1, 1, ORIGINAL]);
}

#[test]
fn a_kernel_that_is_worse_only_in_the_mixture_falls_back_alone() {
    let choice = solve(&[&[], &[], &[]], 2, |it| {
        let first = if it[..2] == [1, ORIGINAL] { 60 } else { 50 - it[0] };
        Ok(vec![plain(first), plain(50 + it[1]), plain(50 - it[2])])
    });
    assert_eq!(choice.mixture, [ORIGINAL, ORIGINAL, 1]);
}

#[test]
fn a_version_that_does_not_assemble_is_dropped() {
    let choice =
        solve(&[&[]], 3, |it| if it[0] == 2 { Err("crash".into()) } else { Ok(vec![plain(50 - it[0])]) });
    assert_eq!((choice.mixture, choice.rejections), (vec![1], vec![(Some(2), "crash".into())]));
}

#[test]
fn the_promise_holds_for_an_assembler_that_is_all_noise() {
    let mut gains = 0;
    for seed in 0..2000 {
        let assemble = |mixture: &Mixture| {
            let noise = |salt: (usize, u8), bound: u64| {
                let mut hasher = DefaultHasher::new();
                (seed, mixture, salt).hash(&mut hasher);
                hasher.finish() % bound
            };
            if noise((0, 0), 8) == 0 && mixture.iter().any(|&version| version != ORIGINAL) {
                return Err("crash".to_owned());
            }
            let kernel = |it| {
                cost(
                    noise((it, 1), 3) as usize,
                    30 + noise((it, 2), 4) as u32,
                    noise((it, 3), 5) as i64 / 4,
                    0,
                )
            };
            Ok(vec![Some(kernel(0)), Some(kernel(1)), Some(kernel(2)), None])
        };
        let choice = solve(&[&[3], &[3], &[], &[]], 4, assemble);
        assert_eq!(assemble(&choice.mixture).as_ref(), Ok(&choice.after));
        for (new, old) in choice.after.iter().flatten().zip(choice.before.iter().flatten()) {
            assert!(new.is_no_worse_than(old, &RULE), "seed {seed}");
        }
        gains += usize::from(choice.after != choice.before);
    }
    assert!(gains > 0);
}
