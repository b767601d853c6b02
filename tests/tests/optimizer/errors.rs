//! Input that is refused, and what is said about it.

use ptx_opt::Options;
use ptx_opt_tests::module_with;

#[test]
fn errors_name_their_place_and_cause() {
    let deep = "{".repeat(300) + &"}".repeat(300);
    for (body, expected) in [
        ("add.s32 %r0, %r1, %r2\nret;", "8:1: expected `,` or `;`, found `ret`"),
        ("add.s32 %r0, , %r2;", "7:14: expected an operand, found `,`"),
        ("ld.u32 %r0, [m;", "7:15: expected `]`, found `;`"),
        ("add.s32 %r0, %r1;", "7:1: `add.s32` takes 3 operands, not 2"),
        ("add.s32 %r0, %r1, %h2;", "7:19: `%h2` holds 16 bits, but this operand needs 32 bits"),
        ("setp.eq.s32 %r0, 1, 2;", "7:13: `%r0` holds 32 bits, but this operand needs a predicate"),
        ("ld.v4.u8 {%h0, %h1}, [m];", "7:10: expected 4 values in braces"),
        ("mov.b32 {%c0, %c1, %c2}, %r0;", "7:9: 3 values cannot make up a .b32"),
        ("ld.u32 %r0, m;", "7:13: expected an address in brackets"),
        ("mov.b32 5, %r0;", "7:9: expected a register to write"),
        ("mov.b32 %r9, 0;", "7:9: `%r9` is written, but is not declared"),
        ("add.f32 %f0, %r0, %r0;", "7:9: `%f0` is written, but is not declared"),
        ("@%r0 ret;", "7:2: `%r0` is not a predicate register"),
        ("{ L: } bra L;", "7:12: `L` is not a label that this branch can see"),
        ("T: .branchtargets L<2>; brx.idx %r0, T; L0:", "7:19: `L1` is not a label that this list can see"),
        ("{", "5:1: this `{` is never closed; the file may be cut off"),
        ("}", "8:1: expected a directive, found `}`"),
        ("/* é", "7:1: this comment is never closed"),
        (".pragma \"open;", "7:9: this string is never closed"),
        ("/* é */ é", "7:9: expected an instruction, found the byte 0xc3"),
        ("#define X 1", "7:1: expected an instruction, found `#`"),
        (
            ".reg .b32 x<60000000>, y<60000000>;",
            "7:1: this goes past the limit of 100000000 declared registers",
        ),
        (&deep, "7:200: nested more than 200 deep"),
    ] {
        assert_eq!(
            ptx_opt::optimize(module_with(body), &Options::default()).unwrap_err().to_string(),
            expected
        );
    }
    for (item, cause) in
        [(".address_size 6", "expected 32 or 64"), (".reg .b32 g<4000000000>;", "past the limit")]
    {
        let error = ptx_opt::optimize(format!(".version 8.0 .target sm_90 {item}"), &Options::default());
        assert!(error.unwrap_err().message.contains(cause), "{item}");
    }
    let empty = ptx_opt::optimize("", &Options::default()).unwrap_err();
    assert_eq!(
        empty.to_string(),
        "1:1: expected `.version`, with which PTX starts, found the end of the file"
    );
}

#[test]
fn an_excerpt_is_short_and_has_no_control_characters() {
    let padding = "ret; ".repeat(10_000);
    let error = ptx_opt::optimize(
        module_with(&format!("{padding}/* \x1b[2J */ bra NOWHERE; {padding}")),
        &Options::default(),
    )
    .unwrap_err();
    let (line, carets) = error.excerpt.split_once('\n').unwrap();
    assert!(line.len() < 200 && !line.contains('\x1b'), "{line}");
    assert_eq!(
        line.chars().skip(carets.find('^').unwrap()).take(carets.trim().len()).collect::<String>(),
        "NOWHERE"
    );
}

#[test]
fn a_file_cut_off_inside_a_function_is_an_error() {
    let whole = include_str!("../../ptx/rewritten/syntax.ptx");
    let kernel = whole.find(".entry").unwrap() + ".entry".len()..whole.find("}\n\n.section").unwrap();
    for end in 0..whole.len() {
        let outcome = ptx_opt::optimize(&whole[..end], &Options::default());
        assert!(outcome.is_err() || !kernel.contains(&end), "cut at {end}");
    }
}

#[test]
fn a_file_cut_off_inside_a_directive_is_an_error() {
    for end in [".visible", ".vis", ".visible .ent", ".global .b8 t[2] = {1,", ".address_size"] {
        let error = ptx_opt::optimize(format!(".version 8.0\n.target sm_90\n{end}"), &Options::default());
        let message = error.unwrap_err().message;
        assert!(message.ends_with("the end of the file") || message.ends_with("cut off"), "{end}: {message}");
    }
}

#[test]
fn a_file_of_another_kind_is_named_with_what_to_do() {
    let elf = |machine: u8| [&b"\x7fELF\x02\x01\x01A\x08\0\0\0\0\0\0\0\x02\0"[..], &[machine, 0]].concat();
    let utf16 = Vec::from_iter("// A\n.version 8.0".encode_utf16().flat_map(u16::to_le_bytes));
    for (file, kind, advice) in [
        (&elf(190)[..], "is a cubin", "nvcc -ptx"),
        (&elf(62), "an ELF file", "cuobjdump"),
        (b"\x50\xed\x55\xba\x01\0\x10\0", "a fatbin", "cuobjdump"),
        (b"BC\xc0\xde\x35\x14", "LLVM IR", "ptx-opt compile"),
        (b"; ModuleID = 'k.cu'\n", "LLVM IR", "ptx-opt compile"),
        (b"@g = global i32 0\r\ndefine void @__global__() {", "LLVM IR", "ptx-opt compile"),
        (b"// A kernel.\nextern \"C\" __global__ void k() {}", "CUDA source", "nvcc -ptx"),
        (b"#include <cuda_fp16.h>\n", "CUDA source", "nvcc -ptx"),
        (&utf16, "UTF-16", "UTF-8"),
        (b"// A\r.version 8.0\r", "CR alone", "LF"),
        (b"__global__ void k() { f(R\"(\n.version 8.0\n", "CUDA source", "nvcc -ptx"),
        (b"!<arch>\n", "an archive", "cuobjdump"),
        (b"\nFatbin ptx code:\n====\n.version 8.0\n", "a listing", "-xptx"),
        (b"\x1f\x8b\x08\0\x01", "binary data", "uncompressed"),
        (b"// __global__\nstray\n.version 8.0\n", "expected `.version`", "found `stray`"),
    ] {
        let message = ptx_opt::optimize(file, &Options::default()).unwrap_err().message;
        assert!(message.contains(kind) && message.contains(advice), "{message}");
    }
}
