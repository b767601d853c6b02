//! Runs the machine code of each version beside that of the original.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use ptx_opt_nvptx::assume::Assumptions;
use ptx_opt_nvptx::nodes::{Bounds, Field, Given};
use ptx_opt_sass::{Comparison, Fact, Kernel, Launch, Listing, Ptx, Subject, compare, find_launches};
use ptx_opt_syntax::text::printable_lines;

use super::cost::Execution;
use super::{Architecture, Settings};
use crate::parallel::map_in_parallel;
use crate::versions::Versions;

/// The architectures whose machine code the interpreter knows.
const INTERPRETED: RangeInclusive<u32> = 80..=120;

/// The machine code of a module.
pub struct Disassembly<'a> {
    listing: Listing,
    /// The text of each function.
    sections: HashMap<&'a str, &'a str>,
}

impl<'a> Disassembly<'a> {
    pub fn parse(text: &'a str) -> Self {
        let sections =
            text.split("\t.section\t").filter_map(|section| section.strip_prefix(".text.")?.split_once(','));
        Self { listing: Listing::parse(text), sections: sections.collect() }
    }

    /// `None` if the function is not listed.
    pub fn loops(&self, name: &str) -> Option<usize> {
        match self.listing.kernel(name) {
            Some(kernel) => Some(kernel.loops()),
            None => self.sections.get(name).copied().map(backward_targets),
        }
    }

    pub fn into_listing(self) -> Listing {
        self.listing
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.listing.kernel(name)
    }
}

/// How many labels a branch leads back to. This stands for the loops of a device function, which a [`Listing`] omits.
fn backward_targets(section: &str) -> usize {
    let (mut passed, mut targets) = (HashSet::new(), HashSet::new());
    for line in section.lines() {
        passed.extend(line.trim_end().strip_suffix(':'));
        let target = line.split_once(" BRA").and_then(|(_, operands)| operands.split(['(', ')']).nth(1));
        targets.extend(target.filter(|label| passed.contains(label)));
    }
    targets.len()
}

/// The original's kernels, and the launches on which every version of them is judged.
pub struct Baseline {
    listing: Listing,
    /// For each function, its launches or else why it cannot be run.
    launches: Vec<Result<Vec<Launch>, String>>,
}

impl Baseline {
    pub fn new(
        listing: Listing,
        versions: &Versions,
        architecture: Architecture,
        settings: &Settings,
    ) -> Self {
        let source = String::from_utf8_lossy(versions.module.source);
        let ptx = Ptx::new(&source);
        let functions = Vec::from_iter(versions.functions().zip(settings.assumptions));
        let launches = map_in_parallel(&functions, settings.threads, |((function, _), assumptions)| {
            let kernel = listing.kernel(function.name).ok_or("is a device function")?;
            if !INTERPRETED.contains(&architecture.number) {
                return Err(format!("is not for sm_{} to sm_{}", INTERPRETED.start(), INTERPRETED.end()));
            }
            find_launches(kernel, &ptx, &facts(assumptions))
                .map_err(|stop| printable_lines(&stop.to_string()))
        });
        Self { listing, launches }
    }

    /// Runs a `version` of the function with this index and name; `None` is the original itself.
    pub fn run(&self, function: usize, name: &str, version: Option<&Disassembly>) -> Execution {
        let launches = match &self.launches[function] {
            Ok(launches) => launches,
            Err(reason) => return Execution::NotRun(reason.clone()),
        };
        let original = self.listing.kernel(name).expect("it has launches");
        let Some(kernel) = version.map_or(Some(original), |version| version.kernel(name)) else {
            return Execution::Refused("it is not listed as a kernel".to_owned());
        };
        match compare(original, kernel, launches) {
            Ok(Comparison { executed, difference: None, .. }) => Execution::Counted(executed),
            Ok(Comparison { difference: Some(difference), .. }) => {
                Execution::Refused(printable_lines(&difference))
            }
            Err(stop) => Execution::Refused(printable_lines(&format!("it cannot be run, since it {stop}"))),
        }
    }
}

fn facts(assumptions: &Assumptions) -> Vec<Fact> {
    let fact = |(given, Bounds { least, greatest, multiple })| {
        let subject = match given {
            Given::Field(Field { parameter, offset, width }) => {
                Subject::Field { parameter: parameter as usize, offset: offset.into(), width }
            }
            Given::BlockSize(axis) => Subject::BlockSize(axis.into()),
            Given::GridSize(axis) => Subject::GridSize(axis.into()),
        };
        Fact { subject, least, greatest, multiple }
    };
    assumptions.merged().into_iter().map(fact).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_function_has_a_loop_for_each_label_that_is_branched_back_to() {
        let text = "\t.section\t.text.f,\"ax\",@progbits\n.L_x_0:
            /*0000*/ @P0 BRA `(.L_x_1) ;
            /*0010*/ @P1 BRA `(.L_x_0) ;
            /*0020*/ BRA.U UP0, `(.L_x_0) ;\n.L_x_1:
            /*0030*/ RET.ABS.NODEC R20 0x0 ;";
        let disassembly = Disassembly::parse(text);
        assert_eq!((disassembly.loops("f"), disassembly.loops("g")), (Some(1), None));
    }
}
