//! How often multiplication and division find the best possible known bits. `--nocapture` shows the figures.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::Check;

/// `least` is the percentage required at 4 bits, and then at 6.
fn assert_percent_best(
    name: &str,
    least: [f64; 2],
    transfer: fn(Facts, Facts) -> Facts,
    concrete: fn(u128, u128) -> Option<u128>,
    counted: fn(&[Facts]) -> bool,
) {
    for (width, least) in [4, 6].into_iter().zip(least) {
        let check = Check {
            name,
            widths: &[width, width],
            transfer: &|operands| transfer(operands[0], operands[1]),
            concrete: &|values| concrete(values[0], values[1]),
        };
        let percent = check.percent_best(counted);
        println!("{name} at {width} bits: {percent:.1}% best");
        assert!(percent >= least, "{name} at {width} bits is below {least}%");
    }
}

fn divisor_has_a_known_one(operands: &[Facts]) -> bool {
    operands[1].ones() != 0
}

#[test]
fn mul() {
    assert_percent_best("mul", [95.0, 90.0], |a, b| a * b, |a, b| Some(a * b), |_| true);
}

#[test]
fn udiv() {
    assert_percent_best("udiv", [90.0, 90.0], Facts::udiv, u128::checked_div, divisor_has_a_known_one);
}

#[test]
fn urem() {
    assert_percent_best("urem", [75.0, 75.0], Facts::urem, u128::checked_rem, divisor_has_a_known_one);
}
