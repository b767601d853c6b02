//! The meaning that lifting gives each instruction, against results from other sources.

use ptx_opt_tests::{module_with, register, with_analyses};

/// The facts of the first result of the last instruction of `body` that writes `width` bits.
fn result_of(body: &str, width: u32) -> ptx_opt_known_bits::Facts {
    let ptx = module_with(body);
    with_analyses(&ptx, |_, analyses| {
        let (ssa, facts) = (&analyses.ssa, &analyses.dataflow.facts);
        let defs = ssa.insts().iter().rev().flat_map(|&inst| ssa.defs_of(inst));
        defs.map(|def| facts.of(ssa.def(def).value)).find(|facts| facts.width() == width).unwrap()
    })
}

/// Checks each row of a table in the format of `vectors.tsv`, and returns their number.
fn check_rows(table: &str) -> usize {
    let hex = |digits: &str| u128::from_str_radix(digits, 16).unwrap();
    let rows = table.lines().filter(|line| !line.starts_with('#'));
    let check = |row: &str| {
        let [instruction, width, sources, expected] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let (mnemonic, variant) = instruction.split_once('/').unwrap_or((instruction, ""));
        let (width, expected) = (width.parse().unwrap(), hex(expected));

        let (mut setup, mut operands) = (Vec::new(), Vec::new());
        for (number, source) in sources.split(' ').enumerate() {
            // The truth table of `lop3` has to be an immediate.
            let Some((width, digits)) = source.split_once(':') else {
                operands.push(source.to_owned());
                continue;
            };
            let ty = if width == "1" { "pred".to_owned() } else { format!("b{width}") };
            operands.push(register(width.parse().unwrap(), number));
            setup.push(format!("mov.{ty} {}, {};", operands[number], hex(digits)));
        }
        let (result, operands) = (register(width, 8), operands.join(", "));
        let instruction = match variant {
            "" => format!("{mnemonic} {result}, {operands};"),
            "q" => format!("{mnemonic} _|{result}, {operands};"),
            "pack" => format!("{mnemonic} {result}, {{{operands}}};"),
            _ => {
                let mut lanes =
                    vec!["_"; mnemonic["mov.b".len()..].parse::<usize>().unwrap() / width as usize];
                lanes[variant["unpack".len()..].parse::<usize>().unwrap()] = &result;
                format!("{mnemonic} {{{}}}, {operands};", lanes.join(", "))
            }
        };
        assert_eq!(result_of(&(setup.concat() + &instruction), width).as_constant(), Some(expected), "{row}");
        // With one operand unknown, the transfer functions are at work instead of the evaluator.
        for hidden in 0..setup.len() {
            let others = [&setup[..hidden], &setup[hidden + 1..]].concat().concat();
            assert!(
                result_of(&(others + &instruction), width).contains(expected),
                "{row}, without operand {hidden}"
            );
        }
    };
    rows.map(check).count()
}

#[test]
fn golden_vectors() {
    assert_eq!(check_rows(include_str!("../../data/vectors.tsv")), 7654);
}

#[test]
fn vectors_worked_out_from_the_manual() {
    assert!(check_rows(include_str!("../../data/manual-vectors.tsv")) > 0);
}

#[test]
fn carry_chains() {
    for (chain, expected) in [
        ("add.cc.u32 %r0, -1, 1; addc.u32 %r1, 10, 20;", Some(31)),
        ("add.cc.u32 %r0, -2, 1; addc.u32 %r1, 10, 20;", Some(30)),
        ("add.cc.u32 %r0, -1, 1; addc.cc.u32 %r0, -1, 0; addc.u32 %r1, 0, 0;", Some(1)),
        ("add.cc.u64 %rd0, -1, 1; addc.u32 %r1, 0, 0;", Some(1)),
        ("sub.cc.u32 %r0, 0, 1; subc.u32 %r1, 20, 10;", Some(9)),
        ("sub.cc.u32 %r0, 1, 1; subc.u32 %r1, 20, 10;", Some(10)),
        ("sub.cc.u32 %r0, 0, 1; subc.cc.u32 %r0, 0, -1; subc.u32 %r1, 5, 0;", Some(4)),
        ("mad.lo.cc.u32 %r0, -1, 1, 1; madc.hi.u32 %r1, -1, 4, 10;", Some(14)),
        ("mad.hi.cc.s32 %r0, -1, 1, 1; addc.u32 %r1, 0, 0;", Some(1)),
        ("add.cc.u32 %r0, -1, 1; addc.u32 %r0, 0, 0; addc.u32 %r1, 0, 0;", Some(1)),
        ("sub.cc.u32 %r0, 0, 1; addc.u32 %r1, 0, 0;", None),
        ("add.cc.u32 %r0, -1, 1; subc.u32 %r1, 0, 0;", None),
        ("add.cc.u32 %r0, -1, 1; call f, (m); addc.u32 %r1, 0, 0;", None),
        ("add.cc.u32 %r0, -1, 1; @%p0 add.cc.u32 %r0, 0, 0; addc.u32 %r1, 0, 0;", None),
    ] {
        assert_eq!(result_of(chain, 32).as_constant(), expected, "{chain}");
    }
}

#[test]
fn lop3_can_test_its_result() {
    for (instruction, expected) in [
        ("lop3.and.b32 _|%p0, 6, 3, 0, 0xc0, 1;", 1),
        ("lop3.and.b32 _|%p0, 6, 3, 0, 0xc0, 0;", 0),
        ("lop3.or.b32 _|%p0, 4, 3, 0, 0xc0, 0;", 0),
        ("lop3.or.b32 _|%p0, 4, 3, 0, 0xc0, 1;", 1),
    ] {
        assert_eq!(result_of(instruction, 1).as_constant(), Some(expected), "{instruction}");
    }
}

#[test]
fn immediates_are_cut_to_their_operand() {
    for (instruction, expected) in [
        ("shl.b32 %r0, 3, 0x100000001;", 6),
        ("mov.b32 %r0, 010;", 8),
        ("mov.b32 %r0, 0f3F800000;", 0x3f80_0000),
        ("cvt.s32.u16 %r0, -1;", 0xffff),
        ("mul.wide.s16 %r0, 0x8000, 1;", 0xffff_8000),
        ("selp.b32 %r0, 5, 6, 2;", 5),
    ] {
        assert_eq!(result_of(instruction, 32).as_constant(), Some(expected), "{instruction}");
    }
}

#[test]
fn unspecified_results_are_not_folded() {
    for instruction in [
        "div.u32 %r0, 1, 0;",
        "rem.s32 %r0, 1, 0;",
        "div.s32 %r0, 0x80000000, -1;",
        "fns.b32 %r0, 1, 32, 1;",
        "cvt.rn.f32.u32 %r0, 1;",
    ] {
        assert_eq!(result_of(instruction, 32), ptx_opt_known_bits::Facts::unknown(32), "{instruction}");
    }
}
