//! The text forms: what is printed, that it reads back, and what a bad text is told.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::{every_ranged_fact, fact_with_member, for_each_sample, is_normal};

fn assert_round_trip(facts: Facts) {
    for text in [format!("{facts:#}"), format!("{facts:?}"), format!("{facts:#?}")] {
        assert_eq!(text.parse(), Ok(facts), "{text}");
    }
    let bits_alone = Facts::from_masks(facts.width(), facts.zeros(), facts.ones());
    assert_eq!(facts.to_string().parse(), Ok(bits_alone));
}

#[test]
fn every_narrow_set_round_trips() {
    (1..=4).flat_map(every_ranged_fact).for_each(assert_round_trip);
}

#[test]
fn wide_sets_round_trip() {
    for width in [8, 33, 64, 65, 127, 128] {
        for_each_sample(500, fact_with_member(width), |(facts, _)| assert_round_trip(facts));
    }
    // Each of the four bounds has 39 digits.
    let unsigned = Facts::between(128, u128::MAX / 3, u128::MAX / 3 * 2);
    assert_round_trip(unsigned.meet(Facts::signed_between(128, i128::MIN + 1, i128::MAX - 1)).unwrap());
}

#[test]
fn only_needed_ranges_are_printed() {
    for text in [
        "0?1?",
        "???? (unsigned 1..=9)",
        "???? (signed -3..=5)",
        "1??? (signed -7..=-2)",
        "???? (unsigned 1..=14, signed -7..=6)",
    ] {
        assert_eq!(format!("{:#}", text.parse::<Facts>().unwrap()), text);
    }
    assert_eq!(format!("{:?}", Facts::unknown(2)), "?? (unsigned 0..=3, signed -2..=1)");
}

#[test]
fn both_forms_are_padded() {
    let facts = Facts::between(2, 0, 2);
    assert_eq!(format!("{facts:>4}"), "  ??");
    assert_eq!(format!("{facts:-<#21}"), "?? (unsigned 0..=2)--");
}

#[test]
fn loose_parts_sharpen_each_other() {
    assert_eq!("??00( unsigned 1 ..= 7 ,signed -8..=7 )".parse(), Ok(Facts::constant(4, 4)));
}

#[test]
fn a_bad_text_is_told_what_is_wrong() {
    for (text, message) in [
        ("", "found none"),
        ("_ (unsigned 0..=0)", "found none"),
        (&"?".repeat(129), "found more"),
        ("012", "found '2'"),
        ("0é1", "found 'é'"),
        ("01\n", "found '\\n'"),
        ("?? (", "to end in"),
        ("?? ()", "to end in"),
        ("?? (unsigned 0..2)", "to end in"),
        ("?? (unsigned 0..=2) x", "to end in"),
        ("?? (signed 0..=1, unsigned 0..=1)", "to end in"),
        ("?? (unsigned 0..=1, signed 0..=1, signed 0..=1)", "to end in"),
        ("?? (unsigned 0..=4)", "from 0 to 3"),
        ("?? (unsigned -1..=2)", "from 0 to 3"),
        ("?? (unsigned ..=２)", "from 0 to 3"),
        (&format!("?? (unsigned 0..={})", "9".repeat(50)), "from 0 to 3"),
        ("?? (signed -3..=0)", "from -2 to 1"),
        ("?? (signed 0..=2)", "from -2 to 1"),
        ("?? (signed 1..=0)", "lower bound is above"),
        ("?0 (unsigned 1..=1)", "no integer"),
        ("?? (unsigned 0..=1, signed -2..=-1)", "no integer"),
    ] {
        let error = text.parse::<Facts>().expect_err(text).to_string();
        assert!(error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn a_damaged_text_gives_an_error_or_a_normal_set() {
    let text = "??_?0 (unsigned 2..=12, signed -6..=4)";
    for start in 0..=text.len() {
        for end in start..=text.len() {
            for filler in ["", "é", "\u{2003}", "(", ")", ",", "-", "1", "9", "..="] {
                let damaged = format!("{}{filler}{}", &text[..start], &text[end..]);
                if let Ok(facts) = damaged.parse() {
                    assert!(is_normal(facts), "{damaged}");
                }
            }
        }
    }
}
