//! Spills and stack frames from what `ptxas -v` prints.

use std::collections::{HashMap, HashSet};

use super::cost::{Cost, Spills};

/// Fills in the spills and the local memory of every function in `costs`. `None` if the log does not have them all.
pub fn fill_in(costs: &mut HashMap<String, Cost>, log: &str) -> Option<()> {
    let mut unreported: HashSet<String> = costs.keys().cloned().collect();
    let (mut lines, mut owner) = (log.lines(), None);
    while let Some(line) = lines.next() {
        let Some((_, name)) = line.trim_end().split_once("Function properties for ") else { continue };
        let (frame, spills) = parse(lines.next()?)?;
        if unreported.remove(name) {
            let cost = costs.get_mut(name)?;
            (cost.local_bytes, cost.spills) = (frame, spills);
            owner = Some(name);
        } else if let Some(owner) = owner {
            // A function without a section is compiled anew for each kernel, and listed after it.
            let Cost { callee_spills: sum, local_bytes, .. } = costs.get_mut(owner)?;
            *local_bytes += frame;
            *sum = Spills { stores: sum.stores + spills.stores, loads: sum.loads + spills.loads };
        }
    }
    unreported.is_empty().then_some(())
}

fn parse(line: &str) -> Option<(i64, Spills)> {
    let bytes = |unit| line.split(',').find_map(|part| part.trim().strip_suffix(unit)?.parse().ok());
    let spills = Spills { stores: bytes(" bytes spill stores")?, loads: bytes(" bytes spill loads")? };
    Some((bytes(" bytes stack frame")?, spills))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\
ptxas info    : Compiling entry function 'a' for 'sm_75'
ptxas info    : Function properties for a
    104 bytes stack frame, 8 bytes spill stores, 4 bytes spill loads
ptxas info    : Used 72 registers, used 0 barriers, 360 bytes cmem[0]
ptxas info    : Function properties for shared
    120 bytes stack frame, 120 bytes spill stores, 100 bytes spill loads
ptxas info    : Compiling entry function 'b' for 'sm_75'
ptxas info    : Function properties for b
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Function properties for shared
    336 bytes stack frame, 320 bytes spill stores, 300 bytes spill loads
";

    fn costs(names: &[&str]) -> HashMap<String, Cost> {
        names.iter().map(|&name| (name.to_owned(), Cost::default())).collect()
    }

    #[test]
    fn a_kernel_pays_for_its_own_copy_of_a_callee() {
        let mut costs = costs(&["a", "b"]);
        fill_in(&mut costs, LOG).unwrap();
        assert_eq!(costs["a"].spills, Spills { stores: 8, loads: 4 });
        assert_eq!((costs["a"].spilled_bytes(), costs["b"].spilled_bytes()), (232, 620));
        assert_eq!((costs["a"].local_bytes, costs["b"].local_bytes), (224, 336));
    }

    #[test]
    fn silence_is_not_taken_for_no_spills() {
        assert_eq!(fill_in(&mut costs(&["a", "c"]), LOG), None);
        assert_eq!(fill_in(&mut costs(&["a", "b"]), &LOG.replace("spill loads", "reloads")), None);
    }
}
