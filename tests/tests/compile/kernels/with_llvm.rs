//! Our PTX in the interpreter, against the same IR under `lli`.

use proptest::prelude::*;
use ptx_opt_generator::ir::{BUFFER_BYTES, program};
use ptx_opt_generator::{KERNEL_NAME, Step};
use ptx_opt_interpreter::{BUFFER, execute};
use ptx_opt_tests::ir::{compile, compile_naively};
use ptx_opt_tests::programs::config;
use ptx_opt_tests::tools::llvm;
use regex::Regex;

use super::{MASKED_KERNELS, load, run};

/// What each call of a function of the module leaves in its buffer.
fn under_lli(module: &str, calls: &[(&str, Vec<u8>)]) -> Result<Vec<Vec<u8>>, String> {
    let (mut buffers, mut body) = (String::new(), String::new());
    for (number, (function, bytes)) in calls.iter().enumerate() {
        let (size, escaped) = (bytes.len(), String::from_iter(bytes.iter().map(|it| format!("\\{it:02x}"))));
        buffers += &format!("@buffer{number} = global [{size} x i8] c\"{escaped}\", align 32\n");
        body += &format!("call void @{function}(ptr @buffer{number})\n");
        body += &format!("call void @print(ptr @buffer{number}, i64 {size})\n");
    }
    let print = include_str!("print.ll");
    let host = format!("{module}{buffers}{print}define i32 @main() {{\n{body}ret i32 0\n}}\n");
    let printed = llvm("lli-22", &["-O1", "-mcpu=generic"], &host)?;
    let bytes = |line: &str| line.split_whitespace().map(|it| it.parse().unwrap()).collect();
    Ok(printed.lines().map(bytes).collect())
}

/// Random bytes, and then ever more of those that make corner cases.
fn inputs(size: usize) -> [Vec<u8>; 4] {
    [0, 128, 230, 250].map(|corners: u64| {
        let mut state = corners;
        let bytes = (0..size).map(|_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let corner = [0, 0xff, 0, 0xff, 0x80, 0x7f, 1, 0][(state >> 40) as usize % 8];
            if state >> 56 < corners { corner } else { (state >> 48) as u8 }
        });
        bytes.collect()
    })
}

fn agrees_with_lli(steps: &[Step]) -> Result<(), TestCaseError> {
    let (generated, size) = (program(steps), BUFFER_BYTES as usize);
    let (ir, inputs) = (&generated.ir, inputs(size));
    let calls = inputs.clone().map(|input| (KERNEL_NAME, [input, vec![0; 2 * size]].concat()));
    // About one program in a thousand crashes `lli`. More than a few fail the test.
    let expected = match under_lli(&generated.traced(), &calls) {
        Ok(expected) => expected,
        Err(crash) if crash.starts_with("signal: ") => return Err(TestCaseError::reject(crash)),
        Err(failure) => return Err(TestCaseError::fail(format!("{failure}\n{ir}"))),
    };
    assert_eq!(expected.len(), inputs.len());
    for ptx in [compile_naively(ir), compile(ir)] {
        let (mut ours, blame) =
            (load(&ptx), |fault: String| TestCaseError::fail(format!("{fault}\n{ir}\n{ptx}")));
        for (input, expected) in inputs.iter().zip(&expected) {
            for (at, byte) in run(&mut ours, KERNEL_NAME, input).map_err(blame)?.into_iter().enumerate() {
                let [value, accessed, written] = [0, 1, 2].map(|part| expected[part * size + at]);
                let may_read = accessed != 0 || at < generated.dereferenceable as usize;
                if byte.value != Some(value)
                    || byte.is_accessed && !may_read
                    || byte.is_written && written == 0
                {
                    return Err(blame(format!(
                        "byte {at} is {byte:?}, against {:?}",
                        [value, accessed, written]
                    )));
                }
            }
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 200, max_global_rejects: 8, ..config(200) })]

    #[test]
    #[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
    fn generated_kernels_give_the_same_bytes_and_touch_no_others(steps in prop::collection::vec(any::<Step>(), 2..14)) {
        agrees_with_lli(&steps)?;
    }
}

/// The first thread of each reads from or writes to the start of a buffer, and has its other operand at byte 256.
#[test]
#[ignore = "needs LLVM: run `python3 tests/run.py --toolchains`"]
fn the_masked_kernels_give_the_same_bytes() {
    let head = Regex::new(r"define ptx_kernel void @(\w+)\(([^,]*),").unwrap();
    let (mut host, mut cases) = (MASKED_KERNELS.replace("ptx_kernel ", ""), Vec::new());
    for (text, on_host) in
        [("call i32 @llvm.nvvm.read.ptx.sreg.tid.x()", "add i32 0, 0"), ("target triple", ";")]
    {
        host = host.replace(text, on_host);
    }
    for (_, [name, first]) in head.captures_iter(MASKED_KERNELS).map(|it| it.extract()) {
        let argument = match first {
            "i64 %pi" => "i64 %number",
            _ if first.ends_with("%pp") => "ptr addrspace(1) %indirect",
            _ => "ptr addrspace(1) %start",
        };
        for count in [0, 1, 3, 5, 8, 64] {
            host += &format!(
                "define void @{name}.{count}(ptr %buffer) {{\n%start = addrspacecast ptr %buffer to ptr addrspace(1)\n\
                 %number = ptrtoint ptr %buffer to i64\n%slot = alloca i64\nstore i64 %number, ptr %slot\n\
                 %indirect = addrspacecast ptr %slot to ptr addrspace(1)\n\
                 %other = getelementptr i8, ptr addrspace(1) %start, i32 256\n\
                 call void @{name}({argument}, ptr addrspace(1) %other, i32 {count})\nret void\n}}\n"
            );
            cases.push((
                name,
                format!("{name}.{count}"),
                if first.ends_with("%pp") { 512 } else { 0 },
                count,
            ));
        }
    }
    let [input, ..] = inputs(512);
    let calls = Vec::from_iter(cases.iter().map(|case| (case.1.as_str(), input.clone())));
    let (expected, buffer) =
        (under_lli(&host, &calls).unwrap(), [&input[..], &BUFFER.to_le_bytes()].concat());
    assert_eq!(expected.len(), 6 * 102);
    let mut ours = load(&compile(MASKED_KERNELS));
    for ((name, case, first, count), expected) in cases.into_iter().zip(expected) {
        let arguments = [(64, BUFFER + first), (64, BUFFER + 256), (32, count)];
        let found =
            execute(&mut ours, name, &arguments, &buffer).unwrap_or_else(|error| panic!("{case}: {error}"));
        assert_eq!(Vec::from_iter(found[..512].iter().flat_map(|it| it.value)), expected, "{case}");
    }
}
