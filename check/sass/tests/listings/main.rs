//! The interpreter on listings written by hand, which need no tools.

mod comparing;
mod launches;
mod reading;
mod running;

use ptx_opt_sass::{Launch, Listing, NotRun};

const OUTPUT: u64 = 0x1000_0000;

/// A listing for sm_90 with a kernel `k`, whose parameters are a pointer and two 32-bit numbers. The code starts with the
/// pointer in R2. Statements are parted by semicolons, and labels are statements too.
fn listing(code: &str) -> String {
    let mut text = String::from("\t.target\tsm_90\n\t.section\t.nv.info.k,\"\",@\"SHT_CUDA_INFO\"\n");
    let parameters = [(0, 0), (1, 8), (2, 12)].map(|(number, offset)| ("KPARAM_INFO", number, offset));
    for (name, first, second) in parameters.into_iter().chain([("PARAM_CBANK", 0x210, 16)]) {
        text +=
            &format!("\t//----- nvinfo : EIATTR_{name}\n/*0002*/ .short (.L_2 - .L_1)\n/*0004*/ .word 0x0\n");
        text += &format!("/*0008*/ .short {first:#x}\n/*000a*/ .short {second:#x}\n");
    }
    text += "\t.section\t.text.k,\"ax\",@progbits\n.other k,@\"STO_CUDA_ENTRY STV_DEFAULT\"\nk:\n";
    for statement in format!("LDC.64 R2, c[0x0][0x210]; {code}; EXIT").split(';').map(str::trim) {
        text += &if statement.ends_with(':') {
            format!("{statement}\n")
        } else {
            format!("/*0000*/ {statement} ;\n")
        };
    }
    text
}

fn launch(number: u32) -> Launch {
    Launch::new([&OUTPUT.to_le_bytes()[..], &number.to_le_bytes(), &[0; 4]].concat())
}

/// The bytes that the listing's kernel stores.
fn stored(text: &str, launch: &Launch) -> Result<Vec<Option<u8>>, NotRun> {
    Ok(Listing::parse(text).kernels()[0].run(launch)?.stored().into_values().collect())
}

/// What the code leaves in R0, or `None` if any of it is undefined.
fn result(code: &str) -> Result<Option<u32>, NotRun> {
    let bytes = stored(&listing(&format!("{code}; STG.E desc[UR4][R2.64], R0")), &launch(0))?;
    Ok(bytes
        .into_iter()
        .collect::<Option<Vec<u8>>>()
        .map(|bytes| u32::from_le_bytes(bytes.try_into().unwrap())))
}
