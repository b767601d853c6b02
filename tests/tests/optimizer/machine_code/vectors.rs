//! Integer instructions, against the golden vectors.

use std::collections::BTreeMap;

use ptx_opt_tests::register;

use super::{ARCHITECTURES, assert_none, evaluate, kernel_around, listing};

const TABLES: [&str; 2] =
    [include_str!("../../../data/vectors.tsv"), include_str!("../../../data/manual-vectors.tsv")];

/// An instruction, and the widths of its sources and of its result. Rows of one form share a kernel.
type Form = (String, Vec<u32>, u32);

struct Row {
    text: &'static str,
    operands: Vec<u64>,
    expected: u64,
}

fn parse(text: &'static str) -> (Form, Row) {
    let hex = |digits: &str| u64::from_str_radix(digits, 16).unwrap();
    let [instruction, width, sources, expected] = text.split('\t').collect::<Vec<_>>()[..] else {
        panic!("{text}")
    };
    let (mut names, mut widths, mut operands) = (Vec::new(), Vec::new(), Vec::new());
    for source in sources.split(' ') {
        let Some((width, digits)) = source.split_once(':') else {
            names.push(source.to_owned());
            continue;
        };
        names.push(register(width.parse().unwrap(), widths.len()));
        widths.push(width.parse().unwrap());
        operands.push(hex(digits));
    }
    let width = width.parse().unwrap();
    let (result, names) = (register(width, 8), names.join(", "));
    let code = match instruction.split_once('/').unwrap_or((instruction, "")) {
        (mnemonic, "") => format!("{mnemonic} {result}, {names};"),
        (mnemonic, "q") => format!("{mnemonic} %p7|{result}, {names};"),
        (mnemonic, "pack") => format!("{mnemonic} {result}, {{{names}}};"),
        (mnemonic, variant) => {
            let mut lanes = vec!["_"; (widths[0] / width) as usize];
            lanes[variant["unpack".len()..].parse::<usize>().unwrap()] = &result;
            format!("{mnemonic} {{{}}}, {names};", lanes.join(", "))
        }
    };
    ((code, widths, width), Row { text, operands, expected: hex(expected) })
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn machine_code_gives_the_golden_vectors() {
    let mut forms: BTreeMap<Form, Vec<Row>> = BTreeMap::new();
    for (form, row) in
        TABLES.into_iter().flat_map(str::lines).filter(|line| !line.starts_with('#')).map(parse)
    {
        forms.entry(form).or_default().push(row);
    }
    let mut mistakes = Vec::new();
    for architecture in ARCHITECTURES {
        let is_available =
            |code: &str| architecture >= 90 || !(code.contains("16x2") || code.contains("relu"));
        let forms: Vec<_> = forms.iter().filter(|(form, _)| is_available(&form.0)).enumerate().collect();
        assert!(forms.iter().map(|(_, (_, rows))| rows.len()).sum::<usize>() > 7500);
        let kernels = forms.iter().map(|(number, ((code, sources, result), _))| {
            kernel_around(&format!("k{number}"), code, sources, *result)
        });
        let listing = listing(architecture, &kernels.collect::<String>());
        for (number, (_, rows)) in forms {
            let kernel = listing.kernel(&format!("k{number}")).unwrap();
            mistakes.extend(rows.iter().find_map(|row| {
                let found = evaluate(kernel, &row.operands);
                (found != Ok(row.expected)).then(|| format!("sm_{architecture}: {}: {found:x?}", row.text))
            }));
        }
    }
    assert_none(&mistakes);
}
