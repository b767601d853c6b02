//! Small PTX files in and out.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use ptx_opt::{Level, Options};
use ptx_opt_tests::{optimize, samples};
use regex::Regex;
use similar::TextDiff;

/// A snapshot is the whole file, with `-` on the lines that only the input has and `+` on the output's.
#[test]
fn rewritten_samples_match_their_snapshots() {
    for sample in samples::rewritten() {
        let output = optimize(&sample.ptx);
        let diff = TextDiff::from_lines(&sample.ptx, &output);
        let listing: String = diff.iter_all_changes().map(|line| format!("{}{line}", line.tag())).collect();
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(sample.name, listing);
        });
    }
}

#[test]
fn unchanged_samples_stay_unchanged() {
    for sample in samples::unchanged() {
        assert_eq!(optimize(&sample.ptx), sample.ptx, "{}", sample.name);
    }
}

#[test]
fn every_sample_means_the_same_afterwards() {
    for sample in samples::all() {
        let found = ptx_opt::verify(&sample.ptx, optimize(&sample.ptx), &Options::default()).unwrap();
        assert_eq!(found.difference, None, "{}", sample.name);
    }
}

#[test]
fn cases_do_what_their_headers_say() {
    let (expectation, comment) =
        (Regex::new(r"// expect-(absent|present): (.*)").unwrap(), Regex::new("//.*").unwrap());
    for case in samples::cases() {
        let output = optimize(&case.ptx);
        let code = comment.replace_all(&output, "");
        assert!(expectation.is_match(&case.ptx), "{} expects something", case.name);
        for expected in expectation.captures_iter(&case.ptx) {
            let found = Regex::new(&expected[2]).unwrap().is_match(&code);
            assert_eq!(found, &expected[1] == "present", "{}: {}\n{code}", case.name, &expected[0]);
        }
    }
}

#[test]
fn every_rule_has_a_sample_that_it_improves() {
    let optimized =
        ptx_opt::optimize(include_str!("../../ptx/rewritten/rules.ptx"), &Options::default()).unwrap();
    let named_after_a_change = |function: ptx_opt::FunctionReport| {
        function.changes.into_keys().find(|rule| rule.replace('-', "_") == function.name)
    };
    let applied: BTreeSet<String> =
        optimized.functions.into_iter().filter_map(named_after_a_change).collect();
    let missing: Vec<&str> = ptx_opt_nvptx::RULES
        .iter()
        .map(|rule| rule.name.as_str())
        .filter(|&rule| !applied.contains(rule))
        .collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn level_off_gives_back_the_same_bytes() {
    let mut options = Options::default();
    options.level = Level::Off;
    for sample in samples::all() {
        assert_eq!(
            ptx_opt::optimize(&sample.ptx, &options).unwrap().ptx,
            sample.ptx.as_bytes(),
            "{}",
            sample.name
        );
    }
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    for sample in samples::all() {
        let [one, two, many] = [1, 2, 64].map(|threads| {
            let mut options = Options::default();
            options.threads = NonZeroUsize::new(threads);
            ptx_opt::optimize(&sample.ptx, &options).unwrap().ptx
        });
        assert!(one == two && one == many, "{}", sample.name);
    }
}

#[test]
fn reports_count_the_instructions_of_both_sides() {
    for sample in samples::all() {
        let first = ptx_opt::optimize(&sample.ptx, &Options::default()).unwrap();
        let second = ptx_opt::optimize(&first.ptx, &Options::default()).unwrap();
        for (first, second) in first.functions.iter().zip(&second.functions) {
            assert_eq!(
                first.instructions_after, second.instructions_before,
                "{} in {}",
                first.name, sample.name
            );
        }
    }
}
