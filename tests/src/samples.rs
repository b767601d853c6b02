//! The small PTX files that the tests optimize.

use std::fs;
use std::path::Path;

pub struct Sample {
    pub name: String,
    pub ptx: String,
}

/// The files in a folder, given from the root of this package.
fn folder(path: &str) -> Vec<Sample> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    paths.sort();
    assert!(!paths.is_empty(), "{path} has samples");
    let sample = |path: &Path| Sample {
        name: path.file_stem().unwrap().to_string_lossy().into(),
        ptx: fs::read_to_string(path).unwrap(),
    };
    paths.iter().map(|path| sample(path)).collect()
}

/// Samples whose output has a snapshot.
pub fn rewritten() -> Vec<Sample> {
    let loads = [1, 2, 4, 8]
        .into_iter()
        .flat_map(|lanes| [8, 16, 32, 64].map(|width| loads_and_conversions(lanes, width)));
    folder("../examples").into_iter().chain(folder("ptx/rewritten")).chain(loads.flatten()).collect()
}

/// Samples that must come out as they went in.
pub fn unchanged() -> Vec<Sample> {
    folder("ptx/unchanged")
}

/// Samples whose header says what the output must and must not contain.
pub fn cases() -> Vec<Sample> {
    folder("cases")
}

/// Samples that are judged by their machine code: it must store the same, and execute no more.
pub fn assembled() -> Vec<Sample> {
    folder("ptx/assembled")
}

pub fn all() -> Vec<Sample> {
    [rewritten(), unchanged(), cases(), assembled()].into_iter().flatten().collect()
}

/// For each extension kind, a load whose first lane is zero-extended and whose last is sign-extended again
/// before they are converted. `None` where PTX has no such load.
fn loads_and_conversions(lanes: u32, width: u32) -> Option<Sample> {
    // Only global memory has loads of 256 bits, and `.v8` is for those alone.
    let (space, address, header) = match lanes * width {
        ..=128 if lanes < 8 => ("param", "input", ".version 8.3\n.target sm_90"),
        256 => ("global", "pointer", ".version 8.8\n.target sm_100"),
        _ => return None,
    };
    let bytes = lanes * width / 8;
    let parameter = if space == "param" {
        format!(".param .align {bytes} .b8 input[{bytes}]")
    } else {
        ".reg .b64 pointer".into()
    };
    // `ptxas` can crash when `.v8` extends its lanes.
    let wide = if lanes == 8 { width } else { (2 * width).min(64) };
    let names: Vec<String> = (0..lanes).map(|lane| format!("%lane{lane}")).collect();
    let (vector, results) = if lanes == 1 {
        (String::new(), names.join(""))
    } else {
        (format!(".v{lanes}"), format!("{{{}}}", names.join(", ")))
    };
    let (mask, last) = (u64::MAX >> (64 - width), lanes - 1);

    let function = |(extension, letter)| {
        format!(
            "
.visible .func (.param .align 8 .b8 result[8]) {extension}_extending({parameter})
{{
    .reg .b{wide} %lane<{lanes}>, %unsigned, %signed;
    .reg .f32 %f<2>;
    ld.{space}{vector}.{letter}{width} {results}, [{address}];
    and.b{wide} %unsigned, %lane0, {mask:#x};
    cvt.s{wide}.s{width} %signed, %lane{last};
    cvt.rn.f32.u{wide} %f0, %unsigned;
    cvt.rn.f32.s{wide} %f1, %signed;
    st.param.v2.f32 [result], {{%f0, %f1}};
    ret;
}}
"
        )
    };
    let functions = [("any", 'b'), ("zero", 'u'), ("sign", 's')].map(function).concat();
    Some(Sample {
        name: format!("load-{lanes}x{width}"),
        ptx: format!("{header}\n.address_size 64\n{functions}"),
    })
}
