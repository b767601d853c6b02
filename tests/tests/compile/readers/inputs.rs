//! Files as editors and other programs leave them, and files that are damaged.

use proptest::prelude::*;
use proptest::sample::Index;
use ptx_opt::Emit;
use regex::Regex;

use super::{LLVM_SAMPLES, MLIR_SAMPLES, as_llvm, as_mlir, samples, translate};

#[test]
fn the_form_of_a_file_does_not_matter() {
    let commented =
        LLVM_SAMPLES.map(|sample| (sample, ";")).into_iter().chain(MLIR_SAMPLES.map(|sample| (sample, "//")));
    for (sample, comment) in commented {
        let line_end = [b" ", comment.as_bytes(), b" \xff\0 \" ) > } /* \x1b\n"].concat();
        for variant in [
            sample.replace('\n', "\r\n").into_bytes(),
            sample.replace('\n', "\r").into(),
            format!("\u{feff}{sample}").into(),
            format!("{sample}\0").into(),
            sample.trim_end().into(),
            sample.split_once('\n').unwrap().1.into(),
            sample.replace("\n  ", "\n\t").into(),
            Vec::from_iter(sample.lines().map(str::as_bytes)).join(&line_end[..]),
        ] {
            assert_eq!(translate(variant, Emit::Llvm).unwrap(), as_llvm(sample).as_bytes());
        }
    }
}

#[test]
fn a_comment_may_stand_within_what_is_skipped() {
    let llvm = "!0 = !DIBasicType(size: 8, ; :-) \"\n align: /* ) */ 8) @g = global i8 1";
    let mlir = "#a = #other.thing<1, // > \"\n 2> llvm.mlir.global @g(1 : i8) : i8";
    assert_eq!([llvm, mlir].map(as_llvm), ["@g = global i8 1\n"; 2]);
}

#[test]
fn a_file_that_is_cut_off_gives_a_result_or_a_placed_error() {
    for sample in samples() {
        for end in 0..sample.len() {
            let start = &sample[..end];
            match translate(start, Emit::Llvm) {
                Ok(_) => assert!(start.matches('{').count() == start.matches('}').count(), "{start}"),
                Err(error) => assert!((1..=start.split('\n').count()).contains(&error.line), "{error}"),
            }
        }
    }
}

/// Each sample, and the MLIR that it is printed as, in tokens.
static TOKENS: std::sync::LazyLock<Vec<Vec<String>>> = std::sync::LazyLock::new(|| {
    let token = Regex::new(r#"(?:"[^"]*"|[%@!#^]?[\w.$-]+|.)\s*"#).unwrap();
    let sources = samples().map(str::to_owned).chain(LLVM_SAMPLES.map(as_mlir));
    sources.map(|source| token.find_iter(&source).map(|found| found.as_str().to_owned()).collect()).collect()
});

proptest! {
    #[test]
    fn what_is_printed_for_a_damaged_file_can_be_read_again(sample: Index, place: Index, other: Index, is_everywhere: bool) {
        let tokens = sample.get(&TOKENS);
        let (place, old) = (place.index(tokens.len()), place.get(tokens));
        // One that starts alike is more often valid.
        let alike = Vec::from_iter(tokens.iter().filter(|token| token[..1] == old[..1]));
        let new = if alike.iter().all(|token| *token == old) { other.get(tokens) } else { *other.get(&alike) };
        let is_changed = |at: usize| at == place || is_everywhere && tokens[at] == *old;
        let source = String::from_iter((0..tokens.len()).map(|at| if is_changed(at) { &new[..] } else { &tokens[at] }));
        for emit in [Emit::Llvm, Emit::Mlir, Emit::Ptx] {
            match translate(&source, emit) {
                Ok(ptx) if emit == Emit::Ptx => prop_assert!(ptx_opt::optimize(ptx, &Default::default()).is_ok(), "{source}"),
                Ok(printed) => prop_assert_eq!(translate(printed, Emit::Llvm).err().map(|it| it.to_string()), None, "{}", source),
                Err(error) => prop_assert!(error.line <= source.split('\n').count(), "{source}"),
            }
        }
    }
}
