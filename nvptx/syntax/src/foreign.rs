//! Recognizes the files that people give in place of PTX.

use memchr::memmem;

/// How much of a text is searched for signs of its language.
const SEARCHED_BYTES: usize = 1 << 16;
const CUDA_MACHINE: [u8; 2] = 190u16.to_le_bytes();

const EXTRACT: &str = "extract any PTX that it holds with `cuobjdump -xptx all`";
const COMPILE: &str = "compile it with `ptx-opt compile`";

/// What a file that does not start like PTX is, and what to do instead, if that is plain.
pub(super) fn diagnose(file: &[u8]) -> Option<String> {
    let start = &file[..file.len().min(SEARCHED_BYTES)];
    let lines = || start.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
    let has_line =
        |words: &[&str]| lines().any(|line| words.iter().any(|word| line.starts_with(word.as_bytes())));
    let has_code =
        |word: &[u8]| lines().any(|line| !line.starts_with(b"//") && memmem::find(line, word).is_some());
    let (what, advice) = match start {
        [0x7f, b'E', b'L', b'F', ..] if start.get(18..20) == Some(&CUDA_MACHINE) => {
            ("a cubin", "optimize the PTX that it was assembled from, which `nvcc -ptx` writes")
        }
        [0x7f, b'E', b'L', b'F', ..] => ("an ELF file, such as a cubin or a library", EXTRACT),
        _ if start.starts_with(b"!<arch>") => ("an archive", EXTRACT),
        [0x50, 0xed, 0x55, 0xba, ..] => ("a fatbin", EXTRACT),
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
            ("LLVM IR, as bitcode", "make it text with `llvm-dis`, and compile that with `ptx-opt compile`")
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=127, 0, 1..=127, 0, ..] => {
            ("UTF-16 text", "save it as UTF-8")
        }
        _ if memmem::find(start, b"\r.version").is_some() => {
            ("text whose lines end in CR alone", "save it with LF or CRLF")
        }
        _ if has_line(&[
            "; ModuleID",
            "source_filename",
            "target triple",
            "target datalayout",
            "define ",
        ]) =>
        {
            ("LLVM IR", COMPILE)
        }
        _ if has_line(&["llvm.func ", "module {", "module attributes"]) => ("MLIR", COMPILE),
        _ if has_line(&["Fatbin "]) => {
            ("a listing from `cuobjdump`", "write each module to a file with `-xptx all`")
        }
        _ if has_code(b"__global__") || has_code(b"__device__") || has_line(&["#include"]) => {
            ("CUDA source", "compile it with `nvcc -ptx`")
        }
        _ if start.strip_suffix(b"\0").unwrap_or(start).contains(&0) => {
            ("binary data", "give the uncompressed text")
        }
        _ => return None,
    };
    Some(format!("this is {what}, not PTX: {advice}"))
}
