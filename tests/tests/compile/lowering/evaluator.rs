//! Runs the naive PTX of a function of scalars. Unlike the interpreter, it knows what floats mean.

use std::cmp::Ordering;
use std::collections::HashMap;

fn width(ty: &str) -> u32 {
    ty.trim_start_matches(char::is_alphabetic).parse().unwrap_or(1)
}

fn is_float(ty: &str) -> bool {
    ty.contains('f')
}

fn sign(ty: &str) -> u64 {
    1 << (width(ty) - 1)
}

fn integer(ty: &str, bits: u64) -> i128 {
    let unsigned = i128::from(bits & (sign(ty) | (sign(ty) - 1)));
    if ty.starts_with('s') { (unsigned ^ i128::from(sign(ty))) - i128::from(sign(ty)) } else { unsigned }
}

pub fn number(ty: &str, bits: u64) -> f64 {
    match ty {
        "f64" => f64::from_bits(bits),
        "f32" => f32::from_bits(bits as u32).into(),
        "bf16" => number("f32", bits << 16),
        _ if bits & 0x7c00 == 0x7c00 => number("f32", (bits & 0x8000) << 16 | 0x7f80_0000 | bits & 0x3ff),
        _ => number("f32", (bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 2f64.powi(112),
    }
}

/// The bits of a float that is next to a number, in a mode such as `rz`.
pub fn rounded(ty: &str, exact: f64, mode: &str) -> u64 {
    if ty == "f64" {
        return exact.to_bits();
    } else if exact.is_nan() {
        return sign(ty) - 1;
    }
    let try_bit = |found: u64, bit: u32| {
        Some(found | 1 << bit).filter(|&it| number(ty, it) <= exact.abs()).unwrap_or(found)
    };
    let below = (0..width(ty) - 1).rev().fold(0, try_bit);
    let excess = exact.abs() - number(ty, below);
    let step = match number(ty, below + 1) {
        f64::INFINITY => number(ty, below) - number(ty, below - 1),
        above => above - number(ty, below),
    };
    let goes_up = match mode {
        "rz" => false,
        "rm" | "rp" => excess > 0.0 && (mode == "rm") == (exact < 0.0),
        _ => 2.0 * excess > step || 2.0 * excess == step && below % 2 == 1,
    };
    (below + u64::from(goes_up)) | if exact.is_sign_negative() { sign(ty) } else { 0 }
}

/// The same for a number that is a double plus a little.
fn rounded_with(ty: &str, near: f64, error: f64, mode: &str) -> u64 {
    let odd = match error {
        _ if ty == "f64" || near.to_bits() % 2 == 1 || !near.is_finite() => near,
        _ if error > 0.0 => near.next_up(),
        _ if error < 0.0 => near.next_down(),
        _ => near,
    };
    rounded(ty, odd, mode)
}

fn convert(mode: &str, to: &str, from: &str, bits: u64) -> u64 {
    if !is_float(from) {
        let (whole, near) = (integer(from, bits), integer(from, bits) as f64);
        return if is_float(to) {
            rounded_with(to, near, (whole - near as i128) as f64, mode)
        } else {
            whole as u64
        };
    }
    let value = match (mode, number(from, bits)) {
        ("rzi", value) => value.trunc(),
        ("rmi", value) => value.floor(),
        ("rpi", value) => value.ceil(),
        ("rni", value) => value.round_ties_even(),
        (_, value) => value,
    };
    let least = if to.starts_with('s') { sign(to) } else { 0 };
    match to {
        _ if is_float(to) => rounded(to, value, mode),
        _ if value.is_nan() && (from == "f64" || width(to) == 64) => sign(to),
        _ => (value as i128).clamp(integer(to, least), integer(to, least.wrapping_sub(1))) as u64,
    }
}

fn compare(test: &str, order: Option<Ordering>) -> bool {
    let Some(order) = order else { return test.ends_with('u') || test == "nan" };
    match test.trim_end_matches('u') {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        test => test == "num",
    }
}

fn of_floats(name: &str, mode: &str, ty: &str, sources: [u64; 3]) -> u64 {
    let [a, b, c] = sources.map(|bits| number(ty, bits));
    let exact = match name {
        "setp" => return compare(mode, a.partial_cmp(&b)).into(),
        "fma" if ty != "f64" => {
            let (product, sum) = (a * b, a * b + c);
            let taken = sum - product;
            return rounded_with(ty, sum, (product - (sum - taken)) + (c - taken), mode);
        }
        "fma" => a.mul_add(b, c),
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "div" => a / b,
        "rcp" => 1.0 / a,
        "neg" => -a,
        "abs" => a.abs(),
        "copysign" => b.copysign(a),
        "min" | "max" if a.is_nan() != b.is_nan() && mode != "NaN" => a.max(b),
        "min" | "max" if a.is_nan() || b.is_nan() => f64::NAN,
        "min" => std::cmp::min_by(a, b, f64::total_cmp),
        "max" => std::cmp::max_by(a, b, f64::total_cmp),
        _ => panic!("there is no `{name}` of floats"),
    };
    rounded(ty, exact, mode)
}

fn of_integers(name: &str, mode: &str, ty: &str, sources: [u64; 3], carry: &mut i128) -> u64 {
    let ([a, b, _], amount) = (sources.map(|bits| integer(ty, bits)), (sources[1] as u32).min(64));
    let result = match name {
        "setp" => compare(mode, Some(a.cmp(&b))).into(),
        "add" => a + b,
        "sub" => a - b,
        "addc" => a + b + *carry,
        "subc" => a - b + *carry,
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "not" => !a,
        "shl" => a << amount,
        "shr" => a >> amount,
        "min" => a.min(b),
        "max" => a.max(b),
        "clz" => (a.leading_zeros() + width(ty) - 128).into(),
        _ => panic!("there is no `{name}` of integers"),
    };
    if mode == "cc" {
        *carry = result >> 64;
    }
    result as u64
}

/// Each statement as its words and operands.
pub struct Function<'a>(Vec<Vec<&'a str>>);

impl<'a> Function<'a> {
    pub fn new(statements: &'a [String]) -> Self {
        let words =
            |it: &'a String| it.split([' ', ',', '{', '}', '[', ']']).filter(|it| !it.is_empty()).collect();
        Self(statements.iter().map(words).collect())
    }

    pub fn run(&self, arguments: &[u128]) -> u128 {
        self.run_on(arguments, &mut 0)
    }

    /// Memory is one word, at address 0. A load gives a stale value, so that a swap must be tried again.
    pub fn run_on(&self, arguments: &[u128], word: &mut u64) -> u128 {
        let (mut registers, mut next, mut result, mut carry) = (HashMap::<&str, u64>::new(), 0, 0, 0);
        loop {
            let read = |operand: &str| match operand.split_at_checked(2) {
                Some(("0f" | "0d", digits)) => u64::from_str_radix(digits, 16).unwrap(),
                _ => operand.parse::<i64>().map_or_else(|_| registers[operand], |it| it as u64),
            };
            let (mnemonic, operands) = self.0[next].split_first().unwrap();
            let words = Vec::from_iter(mnemonic.split('.'));
            let (mode, ty) = (words.get(1).copied().unwrap_or_default(), words[words.len() - 1]);
            let find =
                |label: &str| self.0.iter().position(|it| it[0].strip_suffix(':') == Some(label)).unwrap();
            next += 1;
            match words[0] {
                "ret" => return result,
                "bra" => next = find(operands[0]),
                label if label.ends_with(':') => {}
                guard if guard.starts_with('@') => {
                    if (read(guard.trim_start_matches(['@', '!'])) & 1 == 0) == guard.contains('!') {
                        next = find(operands[1]);
                    }
                }
                "st" => {
                    result = operands[1..].iter().rev().fold(0, |all, it| all << 64 | u128::from(read(it)))
                }
                "ld" | "atom" if mode != "param" => {
                    assert_eq!(read(operands[1]), 0, "the address");
                    let old = if words[0] == "ld" { *word ^ 0x1234_5678 } else { *word };
                    if words.contains(&"cas") && integer(ty, read(operands[2])) == old.into() {
                        *word = integer(ty, read(operands[3])) as u64;
                    } else if mnemonic.ends_with(".add.f32") {
                        // As on global memory.
                        let flushed = |it: f32| if it.is_subnormal() { 0f32.copysign(it) } else { it };
                        let [a, b] =
                            [old, read(operands[2])].map(|bits| flushed(f32::from_bits(bits as u32)));
                        *word = flushed(a + b).to_bits().into();
                    }
                    registers.insert(operands[0], old);
                }
                "ld" => {
                    let (name, targets) = operands.split_last().unwrap();
                    let argument = arguments[name.rsplit('_').next().unwrap().parse::<usize>().unwrap()];
                    registers.extend(targets.iter().copied().zip([argument as u64, (argument >> 64) as u64]));
                }
                name => {
                    let sources @ [a, b, c] = [1, 2, 3].map(|at| operands.get(at).map_or(0, |it| read(it)));
                    let value = match name {
                        "mov" if operands.len() == 2 => a,
                        "selp" => [b, a][c as usize & 1],
                        "cvt" => convert(mode, words[words.len() - 2], ty, a),
                        _ if is_float(ty) => of_floats(name, mode, ty, sources),
                        _ => of_integers(name, mode, ty, sources, &mut carry),
                    };
                    registers.insert(operands[0], value);
                }
            }
        }
    }
}
