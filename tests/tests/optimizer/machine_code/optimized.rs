//! What `ptxas` makes of the optimizer's output, against what it makes of the input.

use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{TestRunner, contextualize_config};
use ptx_opt_generator::{KERNEL_NAME, program_with_floats};
use ptx_opt_sass::{Kernel, Launch, Ptx, compare, find_launches};
use ptx_opt_tests::programs::{config, steps};
use ptx_opt_tests::{optimize, samples};
use regex::Regex;

use super::{assert_none, module, try_listing, without_zero_divisors};

/// `nvdisasm` is slow to start, so each module has this many programs.
const BATCH: usize = 125;
const LAUNCHES: usize = 6;
const BUFFERS: [u64; 3] = [0x10_0000_0000, 0x20_0000_0000, 0x30_0000_0004];

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn samples_store_the_same_and_execute_no_more() {
    let floats = |kernel: &Kernel| {
        ["FFMA", "FMUL", "FADD"].map(|opcode| kernel.code().filter(|text| text.contains(opcode)).count())
    };
    for sample in samples::assembled() {
        let [before, after] =
            [&sample.ptx, &optimize(&sample.ptx)].map(|ptx| try_listing("sm_90a", ptx).unwrap());
        for old in before.kernels() {
            let (new, name) = (after.kernel(old.name()).unwrap(), old.name());
            let launches = find_launches(old, &Ptx::new(&sample.ptx), &[]).unwrap();
            let comparison = compare(old, new, &launches).unwrap();
            assert_eq!(comparison.difference, None, "{name}");
            assert!(comparison.executed.iter().all(|[old, new]| new <= old), "{name}: {comparison:?}");
            assert_eq!(floats(new), floats(old), "{name}");
        }
    }
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn a_single_changed_fusion_is_a_difference() {
    let [plain, fused] = ["mul.rn", "mul"].map(|product| {
        let kernel = format!(
            ".entry k(.param .u64 data) {{ .reg .b64 p; .reg .b32 v<3>; ld.param.u64 p, [data];\n\
             ld.global.u32 v0, [p]; ld.global.u32 v1, [p+4]; ld.global.u32 v2, [p+8];\n\
             {product}.f32 v0, v0, v1; add.f32 v0, v0, v2; st.global.u32 [p], v0; }}"
        );
        module(90, &kernel)
    });
    let listings = [&plain, &fused].map(|ptx| try_listing("sm_90", ptx).unwrap());
    let [old, new] = listings.each_ref().map(|listing| listing.kernel("k").unwrap());
    let launches = find_launches(old, &Ptx::new(&plain), &[]).unwrap();
    assert!(compare(old, new, &launches).unwrap().difference.is_some());
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` try more of them.
#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn generated_programs_store_the_same_bits() {
    let mut runner = TestRunner::new(contextualize_config(config(2 * BATCH as u32)));
    let count = runner.config().cases as usize;
    let mut check = Check { compared: 0, mistakes: Vec::new() };
    for (batch, architecture) in (0..count.div_ceil(BATCH)).zip([90, 120].into_iter().cycle()) {
        let numbers = batch * BATCH..count.min((batch + 1) * BATCH);
        let programs = Vec::from_iter(numbers.map(|number| Program::draw(number, &mut runner)));
        check.run(&programs, architecture);
    }
    println!("{} of {count} programs were compared", check.compared);
    assert_none(&check.mistakes);
    assert!(10 * check.compared >= 9 * count);
}

struct Program {
    name: String,
    /// The variables and functions, which all programs share.
    preamble: String,
    kernel: String,
    launches: Vec<Launch>,
}

impl Program {
    fn draw(number: usize, runner: &mut TestRunner) -> Self {
        let text = program_with_floats(&steps().new_tree(runner).unwrap().current());
        let (_, code) = text.split_once(".address_size 64").unwrap();
        let (preamble, kernel) = code.split_once(&format!(".visible .entry {KERNEL_NAME}")).unwrap();
        let name = format!("k{number}");
        let launches = (0..LAUNCHES).map(|_| launch(kernel, runner)).collect();
        let kernel =
            format!(".visible .entry {name}{}", without_guarded_sets(&without_zero_divisors(kernel)));
        Self { name, preamble: preamble.to_owned(), kernel, launches }
    }
}

/// Where a `set` ends in a conversion, to a float or from 16 bits, `ptxas` makes that even if the guard is false.
fn without_guarded_sets(kernel: &str) -> String {
    static GUARDED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"@\S+ (set\.\S*(?:\.f32\.|16 ))").unwrap());
    GUARDED.replace_all(kernel, "$1").into()
}

fn launch(kernel: &str, runner: &mut TestRunner) -> Launch {
    static REQUIRED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.reqntid (\d+)(?:, (\d+))?").unwrap());
    // Small numbers steer branches, and those with all their bits show a changed rounding.
    let odds_of_small = (0..4u32).new_tree(runner).unwrap().current();
    let byte = prop_oneof![odds_of_small => prop::sample::select(&[0, 0, 1, 3, 0xff]), 1 => any::<u8>()];
    let bytes = vec(byte, 64 + 3 * 128).new_tree(runner).unwrap().current();
    let (scalars, contents) = bytes.split_at(64);

    let pointers = BUFFERS.into_iter().chain([0]).flat_map(u64::to_le_bytes);
    let mut launch = Launch::new(pointers.chain(scalars.iter().copied()).collect());
    launch.buffers = BUFFERS.into_iter().zip(contents.chunks(128).map(Vec::from)).collect();
    let size =
        |found: &regex::Captures, axis| found.get(axis).map_or(1, |size| size.as_str().parse().unwrap());
    launch.block =
        REQUIRED.captures(kernel).map_or([32, 2, 1], |found| [size(&found, 1), size(&found, 2), 1]);
    launch.thread_index = launch.block.map(|size| (0..size).new_tree(runner).unwrap().current());
    launch
}

struct Check {
    compared: usize,
    mistakes: Vec<String>,
}

impl Check {
    fn run(&mut self, programs: &[Program], architecture: u32) {
        let kernels = String::from_iter(programs.iter().map(|program| &*program.kernel));
        let input = module(architecture, &format!("{}{kernels}", programs[0].preamble));
        let target = format!("sm_{architecture}");
        let before = match try_listing(&target, &input) {
            Ok(listing) => listing,
            // A few valid programs meet a bug in `ptxas`, which names none.
            Err(error) if programs.len() == 1 => {
                return assert!(error.contains("Internal compiler error"), "{error}\n{input}");
            }
            Err(_) => {
                return programs
                    .chunks(programs.len().div_ceil(2))
                    .for_each(|half| self.run(half, architecture));
            }
        };
        let after = match try_listing(&target, &optimize(&input)) {
            Ok(listing) => listing,
            Err(error) if programs.len() == 1 => return self.mistakes.push(format!("{error}\n{input}")),
            Err(_) => {
                return programs
                    .chunks(programs.len().div_ceil(2))
                    .for_each(|half| self.run(half, architecture));
            }
        };
        for program in programs {
            let [old, new] = [&before, &after].map(|listing| listing.kernel(&program.name).unwrap());
            let outcomes = program.launches.chunks(1).filter_map(|launch| compare(old, new, launch).ok());
            let differences = Vec::from_iter(outcomes.map(|comparison| comparison.difference));
            self.compared += usize::from(!differences.is_empty());
            if let Some(difference) = differences.into_iter().flatten().next() {
                let alone = module(architecture, &format!("{}{}", program.preamble, program.kernel));
                self.mistakes.push(format!("{}: {difference}\n{alone}", program.name));
            }
        }
    }
}
