//! `ptx-opt compile`.

use super::arguments::{Compile, Contraction, EmitName};
use super::input::{Facts, Text};
use super::{Outcome, stats, tell, write};
use crate::{CompileOptions, Emit, Level, Options};

pub fn compile(arguments: &Compile, facts: &Facts, options: Options) -> Outcome<()> {
    let input = Text::read(&arguments.input)?;
    let options = CompileOptions {
        emit: match arguments.emit {
            EmitName::Ptx => Emit::Ptx,
            EmitName::Llvm => Emit::Llvm,
            EmitName::Mlir => Emit::Mlir,
            EmitName::Spirv => Emit::Spirv,
            EmitName::Hvx => Emit::Hvx,
        },
        architecture: arguments.arch.clone(),
        ptx_version: arguments.ptx_version.clone(),
        contract_all: arguments.fp_contract == Contraction::Fast,
        spirv_extensions: arguments.spirv_ext.clone(),
        vtcm: arguments.vtcm.clone(),
        optimize: Options {
            level: if arguments.level == 0 { Level::Off } else { Level::Standard },
            ..options
        },
    };
    let compiled = crate::compile(&input.bytes, &options).map_err(|error| facts.blame(&input, &error))?;
    write(&arguments.output, &compiled.output)?;
    for (kind, texts) in [("warning", &compiled.warnings), ("note", &compiled.notes)] {
        texts.iter().for_each(|text| tell(&format!("{}: {kind}: {text}", input.name)));
    }
    if arguments.stats {
        tell(&stats::table(&compiled.functions));
    }
    Ok(())
}
