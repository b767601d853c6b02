//! The interpreter of machine code, on what `ptxas` makes of PTX whose results are known.

mod floats;
mod optimized;
mod programs;
mod vectors;

use std::process::Command;
use std::sync::LazyLock;

use ptx_opt_sass::{Kernel, Launch, Listing, NVDISASM_FLAGS};
use ptx_opt_tests::register;
use ptx_opt_tests::tools::program;
use regex::Regex;

/// One of each family of instruction sets.
const ARCHITECTURES: [u32; 3] = [80, 90, 120];

fn module(architecture: u32, code: &str) -> String {
    format!(".version 8.8\n.target sm_{architecture}\n.address_size 64\n{code}")
}

fn listing(architecture: u32, code: &str) -> Listing {
    try_listing(&format!("sm_{architecture}"), &module(architecture, code)).unwrap()
}

fn try_listing(architecture: &str, ptx: &str) -> Result<Listing, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.ptx"), ptx).unwrap();
    let run = |tool: &str, arguments: &[&str]| {
        let mut command = Command::new(program(&format!("nvidia/cu13/bin/{tool}")));
        let output = command.args(arguments).current_dir(&folder).output().unwrap();
        match output.status.success() {
            true => Ok(String::from_utf8(output.stdout).unwrap()),
            false => Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr))),
        }
    };
    run("ptxas", &["-arch", architecture, "-o", "a.cubin", "a.ptx"])?;
    Ok(Listing::parse(&run("nvdisasm", &[NVDISASM_FLAGS, &["a.cubin"]].concat())?))
}

/// PTX leaves the result of a division by zero open, so these divide by one instead.
fn without_zero_divisors(code: &str) -> String {
    static DIVISION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"((?:@\S+ )?(?:div|rem)\.[su](\d+) [^,]+, [^,]+), (%\w+|0|0x0);").unwrap()
    });
    let guarded = "{ .reg .b$2 %divisor; .reg .pred %is_zero; setp.eq.b$2 %is_zero, $3, 0; \
                   selp.b$2 %divisor, 1, $3, %is_zero; $1, %divisor; }";
    DIVISION.replace_all(code, guarded).into()
}

/// A kernel that loads registers 0 and up of these widths, so that `ptxas` cannot fold `code`, and stores register 8.
fn kernel_around(name: &str, code: &str, sources: &[u32], result: u32) -> String {
    let loads = sources.iter().enumerate().map(|(number, &width)| {
        let (source, address) = (register(width, number), format!("[%data+{}]", 8 + 8 * number));
        match width {
            1 => format!("ld.global.b32 %truth, {address}; setp.ne.b32 {source}, %truth, 0;"),
            _ => format!("ld.global.b{width} {source}, {address};"),
        }
    });
    let store = match result {
        1 => "selp.b32 %truth, 1, 0, %p8; st.global.b32 [%data], %truth;".to_owned(),
        _ => format!("st.global.b{result} [%data], {};", register(result, 8)),
    };
    format!(
        ".entry {name}(.param .u64 data) {{\n\
         .reg .pred %p<9>; .reg .b8 %c<9>; .reg .b16 %h<9>; .reg .b32 %r<9>, %truth; .reg .b64 %rd<9>, %data;\n\
         ld.param.u64 %data, [data]; {}\n{code}\n{store} }}\n",
        loads.collect::<String>()
    )
}

/// What a kernel of [`kernel_around`] makes of these operands.
fn evaluate(kernel: &Kernel, operands: &[u64]) -> Result<u64, String> {
    const DATA: u64 = 0x1000_0000;
    let mut launch = Launch::new(DATA.to_le_bytes().into());
    launch.buffers = vec![(DATA + 8, operands.iter().flat_map(|operand| operand.to_le_bytes()).collect())];
    let stored = kernel.run(&launch).map_err(|stop| stop.to_string())?.stored();
    stored
        .into_values()
        .try_rfold(0, |value, byte| Ok(value << 8 | u64::from(byte.ok_or("it stores an undefined value")?)))
}

/// Fails with the first few of the mistakes.
fn assert_none(mistakes: &[String]) {
    assert!(
        mistakes.is_empty(),
        "{} mistakes:\n{}",
        mistakes.len(),
        mistakes[..mistakes.len().min(40)].join("\n")
    );
}
