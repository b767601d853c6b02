//! Generated programs, against the interpreter of PTX.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use ptx_opt_generator::{Step, program};
use ptx_opt_interpreter::{BUFFER, Program, execute};
use ptx_opt_sass::Launch;
use ptx_opt_syntax::Module;
use ptx_opt_tests::programs::steps;
use regex::Regex;

use super::{ARCHITECTURES, assert_none, listing, module, without_zero_divisors};

const PROGRAMS: usize = 80;
const BUFFER_BYTES: usize = 2048;

/// The three pointers of a generated kernel. What it only reads lies 64 bytes after the first.
const POINTERS: [u64; 3] = [BUFFER, BUFFER + 256, BUFFER + 132];

/// The program without the steps whose results the interpreter of PTX makes up: floats, other threads, time and layout.
/// Those that sm_80 lacks go too.
fn computable_program(steps: &[Step], made_up: &Regex) -> String {
    let mut kept = vec![steps[0]];
    for &step in &steps[1..] {
        kept.push(step);
        if made_up.is_match(program(&kept).split_once(".entry").unwrap().1) {
            kept.pop();
        }
    }
    program(&kept)
}

/// A kernel that runs as one thread, and that takes all that it reads from the buffer.
fn self_contained(kernel: &str, name: &str) -> String {
    let body = kernel.split_once("\n{\n").unwrap().1;
    let lines = body.lines().map(|line| {
        let is_read_only = ["scalars", "table"].iter().any(|variable| line.contains(variable));
        let line = if is_read_only { line.replace("ld.param", "ld.global") } else { line.to_owned() };
        line.replace("scalars", "%fixed").replace("table", "%fixed") + "\n"
    });
    let fill = (0..64).step_by(8).map(|offset| {
        format!("ld.global.b64 %fill, [%fixed+{offset}]; st.shared.b64 [tile+{offset}], %fill; st.shared.b64 [strip+{offset}], %fill;\n")
    });
    format!(
        ".visible .entry {name}(.param .u64 input, .param .u64 output, .param .u64 loose)\n{{\n\
         .reg .b64 %fixed, %fill; ld.param.u64 %fixed, [input]; add.u64 %fixed, %fixed, 64;\n{}",
        fill.chain(lines).collect::<String>()
    )
}

#[test]
#[ignore = "needs ptxas: run `python3 tests/run.py`"]
fn machine_code_stores_what_its_ptx_does() {
    let made_up = concat!(
        r"\w\.f(16|32|64)|vadd|shfl|redux|vote|atom|acquire|relaxed|volatile|\.cv\b",
        r"|%clock|constants|mov\.u32 \S+ tile|\.shared \.align|relu|16x2"
    );
    let (made_up, mut runner) = (Regex::new(made_up).unwrap(), TestRunner::deterministic());
    let mut code = String::new();
    for number in 0..PROGRAMS {
        let text = computable_program(&steps().new_tree(&mut runner).unwrap().current(), &made_up);
        let (preamble, kernel) = text.split_once(".visible .entry").unwrap();
        if number == 0 {
            code += preamble.split_once(".address_size 64").unwrap().1;
        }
        code += &self_contained(kernel, &format!("k{number}"));
    }
    assert!(code.matches(" bra").count() > PROGRAMS / 2, "too many steps were dropped");
    let code = without_zero_divisors(&code);
    let mut reference = Program::new(&Module::parse(module(90, &code).as_bytes()).unwrap()).unwrap();
    let listings = ARCHITECTURES.map(|architecture| (architecture, listing(architecture, &code)));

    let (mut mistakes, mut compared) = (Vec::new(), 0);
    for name in (0..4 * PROGRAMS).map(|number| format!("k{}", number / 4)) {
        let byte = proptest::prop_oneof![0..=0u8, 0xff..=0xffu8, 0..4u8, 0..=0xffu8];
        let buffer = proptest::collection::vec(byte, BUFFER_BYTES).new_tree(&mut runner).unwrap().current();
        // Some programs index far outside the buffer.
        let Ok(expected) = execute(&mut reference, &name, &POINTERS.map(|pointer| (64, pointer)), &buffer)
        else {
            continue;
        };
        compared += 1;
        let mut launch = Launch::new(POINTERS.map(u64::to_le_bytes).concat());
        launch.buffers = vec![(BUFFER, buffer.clone())];
        for (architecture, listing) in &listings {
            let mistake = match listing.kernel(&name).unwrap().run(&launch).map(|run| run.stored()) {
                Ok(stored) => {
                    (BUFFER..).zip(&buffer).zip(&expected).find_map(|((address, &old), expected)| {
                        let found = stored.get(&address).copied().unwrap_or(Some(old));
                        let is_wrong = expected.value.is_some() && found != expected.value;
                        is_wrong.then(|| {
                            format!("has {found:x?} for {:x?} at byte {}", expected.value, address - BUFFER)
                        })
                    })
                }
                Err(stop) => Some(stop.to_string()),
            };
            mistakes.extend(mistake.map(|mistake| format!("sm_{architecture}: {name} {mistake}")));
        }
    }
    assert_none(&mistakes);
    assert!(compared > 3 * PROGRAMS, "{compared}");
}
