//! Chooses the launches on which versions of a kernel are compared.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::draw::{Requirements, Style};
use crate::facts::Fact;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::ptx::Ptx;
use crate::run::{NotRun, Reason};
use crate::signature::signature;

const KEPT: usize = 3;

/// Seeds, a style and a budget. A round is only played if those before it found nothing.
const ROUNDS: [(Range<u64>, Style, u64); 5] = [
    (0..24, Style::Ordinary, 20_000),
    (24..120, Style::Ordinary, 20_000),
    (120..360, Style::Odd, 20_000),
    (0..24, Style::Ordinary, 500_000),
    (120..144, Style::Odd, 500_000),
];

struct Candidate {
    launch: Launch,
    divides_long_numbers: bool,
    reached: usize,
}

/// Up to three launches that keep to the facts, on which the kernel stores something and reaches the most code.
///
/// Real sizes seldom need the slow routines for 64-bit division, so launches that do are a last resort. The error is the
/// commonest reason for which launches failed.
pub fn find_launches(kernel: &Kernel, ptx: &Ptx, facts: &[Fact]) -> Result<Vec<Launch>, NotRun> {
    let signature = signature(&ptx.entry(kernel.name()).ok_or(Reason::NotInPtx)?, &kernel.attributes);
    let requirements = Requirements { attributes: &kernel.attributes, signature: &signature, facts };
    // A full warp takes the usual paths, but only a lone thread gives atomics one meaning in every version.
    let is_alone =
        kernel.code().any(|text| ["ATOM", "RED.E", "REDG"].iter().any(|opcode| text.contains(opcode)));
    let mut failures: BTreeMap<Reason, (usize, NotRun)> = BTreeMap::new();
    for (seeds, style, budget) in ROUNDS {
        let mut candidates = Vec::new();
        for seed in seeds {
            match try_launch(kernel, Launch { budget, is_alone, ..requirements.draw(seed, style) }) {
                Ok(candidate) => candidates.push(candidate),
                Err(failure) => failures.entry(failure.reason).or_insert((0, failure)).0 += 1,
            }
        }
        candidates.sort_by_key(|candidate| (candidate.divides_long_numbers, Reverse(candidate.reached)));
        if let Some(divides) = candidates.first().map(|best| best.divides_long_numbers) {
            let kept = candidates
                .into_iter()
                .take(KEPT)
                .filter(|candidate| candidate.divides_long_numbers == divides);
            return Ok(kept.map(|candidate| candidate.launch).collect());
        }
        if let Some((_, failure)) = failures.remove(&Reason::Unsupported) {
            return Err(failure);
        }
    }
    let commonest = failures
        .into_values()
        .max_by_key(|(count, failure)| (failure.reason != Reason::StoresNothing, *count));
    Err(commonest.map_or(Reason::StoresNothing.into(), |(_, failure)| failure))
}

fn try_launch(kernel: &Kernel, launch: Launch) -> Result<Candidate, NotRun> {
    let run = kernel.run(&launch)?;
    if run.global.is_empty() {
        return Err(Reason::StoresNothing.into());
    }
    // The quotient is unspecified, so two correct versions may go on differently.
    if run.divides_by_zero {
        return Err(Reason::DividesByZero.into());
    }
    let divides_long_numbers = kernel.long_divisions.iter().any(|&start| run.counts.get(start) > Some(&0));
    Ok(Candidate { launch, divides_long_numbers, reached: run.reached() })
}
