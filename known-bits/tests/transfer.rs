//! Every transfer function, exhaustively at small widths and at random at full ones.

mod concrete;

use concrete::{rotated_left, rotated_right, signed_high_product, unsigned_high_product};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::testing::Precision::{self, Best, Sound};
use ptx_opt_known_bits::testing::{Check, every_ranged_fact, fact_with_member, for_each_sample, members};
use ptx_opt_known_bits::word::{mask, signed};

const SMALL: [u32; 4] = [1, 2, 3, 4];
const RANGED: u32 = 3;
const FULL: [u32; 8] = [8, 16, 24, 32, 48, 64, 127, 128];
const CASES: u32 = 1500;

/// `widths` gives the operands' widths for each width under test.
fn check(
    name: &str,
    precision: Precision,
    widths: impl Fn(u32) -> Vec<u32>,
    transfer: impl Fn(u32, &[Facts]) -> Facts,
    concrete: impl Fn(u32, &[u128]) -> Option<u128>,
) {
    for width in SMALL.into_iter().chain(FULL) {
        let check = Check {
            name,
            widths: &widths(width),
            transfer: &|operands| transfer(width, operands),
            concrete: &|values| concrete(width, values),
        };
        if SMALL.contains(&width) {
            check.exhaustively(precision)
        } else {
            check.randomly(CASES)
        }
        if check.widths.iter().all(|&width| width <= RANGED) {
            check.exhaustively_with_ranges();
        }
    }
}

macro_rules! unary {
    ($($name:ident, $precision:expr, $transfer:expr, $concrete:expr;)*) => {$(
        #[test]
        fn $name() {
            let (transfer, concrete): (fn(Facts) -> Facts, fn(u32, u128) -> u128) = ($transfer, $concrete);
            check(stringify!($name), $precision, |w| vec![w], |_, f| transfer(f[0]), |w, v| Some(concrete(w, v[0])));
        }
    )*};
}

macro_rules! binary {
    ($($name:ident, $precision:expr, $transfer:expr, $concrete:expr;)*) => {$(
        #[test]
        fn $name() {
            let transfer: fn(Facts, Facts) -> Facts = $transfer;
            let concrete: fn(u32, u128, u128) -> Option<u128> = $concrete;
            let name = stringify!($name);
            check(name, $precision, |w| vec![w, w], |_, f| transfer(f[0], f[1]), |w, v| concrete(w, v[0], v[1]));
        }
    )*};
}

fn signed_operands(width: u32, a: u128, b: u128) -> Option<(i128, i128)> {
    (b != 0 && (a != 1 << (width - 1) || b != mask(width))).then(|| (signed(width, a), signed(width, b)))
}

unary! {
    not, Best, |a| !a, |_, a| !a;
    neg, Best, |a| -a, |_, a| a.wrapping_neg();
    abs, Best, Facts::abs, |w, a| signed(w, a).unsigned_abs();
    sign, Best, Facts::sign, |w, a| a >> (w - 1);
    count_ones, Best, Facts::count_ones, |_, a| a.count_ones().into();
    count_leading_zeros, Sound, Facts::count_leading_zeros, |w, a| (a.leading_zeros() - (128 - w)).into();
    count_trailing_zeros, Best, Facts::count_trailing_zeros, |w, a| a.trailing_zeros().min(w).into();
    reverse_bits, Best, Facts::reverse_bits, |w, a| (0..w).map(|bit| (a >> bit & 1) << (w - 1 - bit)).sum();
}

binary! {
    and, Best, |a, b| a & b, |_, a, b| Some(a & b);
    or, Best, |a, b| a | b, |_, a, b| Some(a | b);
    xor, Best, |a, b| a ^ b, |_, a, b| Some(a ^ b);
    add, Best, |a, b| a + b, |_, a, b| Some(a.wrapping_add(b));
    sub, Best, |a, b| a - b, |_, a, b| Some(a.wrapping_sub(b));
    mul, Sound, |a, b| a * b, |_, a, b| Some(a.wrapping_mul(b));
    mulhu, Sound, Facts::mulhu, |w, a, b| Some(unsigned_high_product(w, a, b));
    mulhs, Sound, Facts::mulhs, |w, a, b| Some(signed_high_product(w, a, b));
    udiv, Sound, Facts::udiv, |_, a, b| a.checked_div(b);
    urem, Sound, Facts::urem, |_, a, b| a.checked_rem(b);
    sdiv, Sound, Facts::sdiv, |w, a, b| signed_operands(w, a, b).map(|(a, b)| (a / b) as u128);
    srem, Sound, Facts::srem, |w, a, b| signed_operands(w, a, b).map(|(a, b)| (a % b) as u128);
    shl, Best, Facts::shl, |_, a, n| Some(if n < 128 { a << n } else { 0 });
    lshr, Best, Facts::lshr, |_, a, n| Some(if n < 128 { a >> n } else { 0 });
    ashr, Best, Facts::ashr, |w, a, n| Some((signed(w, a) >> n.min(127)) as u128);
    rotate_left, Best, Facts::rotate_left, |w, a, n| Some(rotated_left(w, a, n));
    rotate_right, Best, Facts::rotate_right, |w, a, n| Some(rotated_right(w, a, n));
    equals, Best, Facts::equals, |_, a, b| Some((a == b).into());
    ult, Best, Facts::ult, |_, a, b| Some((a < b).into());
    slt, Best, Facts::slt, |w, a, b| Some((signed(w, a) < signed(w, b)).into());
    umin, Best, Facts::umin, |_, a, b| Some(a.min(b));
    umax, Best, Facts::umax, |_, a, b| Some(a.max(b));
    smin, Best, Facts::smin, |w, a, b| Some(signed(w, a).min(signed(w, b)) as u128);
    smax, Best, Facts::smax, |w, a, b| Some(signed(w, a).max(signed(w, b)) as u128);
}

#[test]
fn shifts_by_an_amount_of_another_width() {
    let widths = |w| vec![w, if w <= 4 { 5 - w } else { 32 }];
    check("shl", Best, widths, |_, f| f[0].shl(f[1]), |_, v| Some(v[0].unbounded_shl(v[1] as u32)));
    check("lshr", Best, widths, |_, f| f[0].lshr(f[1]), |_, v| Some(v[0].unbounded_shr(v[1] as u32)));
    check(
        "ashr",
        Best,
        widths,
        |_, f| f[0].ashr(f[1]),
        |w, v| Some((signed(w, v[0]) >> v[1].min(127)) as u128),
    );
}

#[test]
fn rotates_by_an_amount_of_another_width() {
    let widths = |w| vec![w, if w <= 4 { 5 - w } else { 136 - w }];
    check(
        "rotate_left",
        Best,
        widths,
        |_, f| f[0].rotate_left(f[1]),
        |w, v| Some(rotated_left(w, v[0], v[1])),
    );
    check(
        "rotate_right",
        Best,
        widths,
        |_, f| f[0].rotate_right(f[1]),
        |w, v| Some(rotated_right(w, v[0], v[1])),
    );
}

/// A single set bit lands in a different place for each remainder, so the result shows which ones were tried.
#[test]
fn rotates_try_exactly_the_amounts_that_can_occur() {
    let assert_exact = |amount: Facts| {
        let amounts = members(amount);
        for width in [1, 3, 5, 6, 7, 8, 24, 127, 128] {
            let reachable = amounts.iter().fold(0, |bits, &by| bits | rotated_left(width, 1, by));
            let rotated = Facts::constant(width, 1).rotate_left(amount);
            assert_eq!(rotated.may_set(), reachable, "{amount:?} at {width} bits");
        }
    };
    every_ranged_fact(4).into_iter().for_each(assert_exact);
    for_each_sample(500, fact_with_member(10), |(amount, _)| assert_exact(amount));
}

#[test]
fn high_products_have_exact_bounds() {
    for width in [1, 5, 32, 63, 64, 65, 96, 127, 128] {
        for_each_sample(300, (fact_with_member(width), fact_with_member(width)), |((a, x), (b, y))| {
            let product = a.mulhu(b);
            assert!(product.contains(unsigned_high_product(width, x, y)));
            assert_eq!(
                product.unsigned_min(),
                unsigned_high_product(width, a.unsigned_min(), b.unsigned_min())
            );
            assert_eq!(
                product.unsigned_max(),
                unsigned_high_product(width, a.unsigned_max(), b.unsigned_max())
            );

            let product = a.mulhs(b);
            assert!(product.contains(signed_high_product(width, x, y)));
            let ends =
                |facts: Facts| [facts.signed_min(), facts.signed_max()].map(|end| end as u128 & mask(width));
            let corners = ends(a).map(|x| ends(b).map(|y| signed(width, signed_high_product(width, x, y))));
            assert_eq!(Some(&product.signed_min()), corners.as_flattened().iter().min());
            assert_eq!(Some(&product.signed_max()), corners.as_flattened().iter().max());
        });
    }
}

#[test]
fn select() {
    let concrete = |_, v: &[u128]| Some(if v[0] == 1 { v[1] } else { v[2] });
    check("select", Best, |w| vec![1, w, w], |_, f| Facts::select(f[0], f[1], f[2]), concrete);
}

#[test]
fn extensions() {
    for added in [0, 1, 3, 64] {
        let to = |w: u32| (w + added).min(128);
        check("zext", Best, |w| vec![w], |w, f| f[0].zext(to(w)), |_, v| Some(v[0]));
        check("sext", Best, |w| vec![w], |w, f| f[0].sext(to(w)), |w, v| Some(signed(w, v[0]) as u128));
    }
}

#[test]
fn extract() {
    // In quarters of the width, which at four bits is every field.
    for (start, end) in (0..4).flat_map(|start| (start + 1..=4).map(move |end| (start, end))) {
        let offset = |w: u32| w * start / 4;
        let transfer = |w: u32, f: &[Facts]| f[0].extract(offset(w), (w * end / 4 - offset(w)).max(1));
        check("extract", Best, |w| vec![w], transfer, |w, v| Some(v[0] >> offset(w)));
    }
}

#[test]
fn concat() {
    let low = |w: u32| w.min(64);
    let widths = |w| vec![low(w), if w <= 4 { 5 - w } else { 128 - low(w) }];
    check("concat", Best, widths, |_, f| f[0].concat(f[1]), |w, v| Some(v[0] | v[1] << low(w)));
}

#[test]
#[should_panic(expected = "claims")]
fn the_harness_rejects_an_unsound_function() {
    check("or as add", Sound, |w| vec![w, w], |_, f| f[0] | f[1], |_, v| Some(v[0].wrapping_add(v[1])));
}

#[test]
#[should_panic(expected = "timid")]
fn the_harness_rejects_an_imprecise_function() {
    check("timid", Best, |w| vec![w], |w, _| Facts::unknown(w), |_, v| Some(v[0]));
}
