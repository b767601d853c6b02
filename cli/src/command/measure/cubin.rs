//! Instructions and registers from the ELF file that `ptxas` writes. Not everyone has `nvdisasm`.

use std::collections::{HashMap, HashSet};

use object::{File, Object, ObjectSection, ObjectSymbol, SymbolFlags, SymbolIndex};

use super::Architecture;
use super::cost::Cost;

/// `EIFMT_SVAL`: the record's header ends with the size of a payload, rather than with a value.
const SIZED_FORMAT: u8 = 0x04;
/// `EIATTR_REGCOUNT`: a symbol's index, then its registers.
const REGISTER_COUNT: u8 = 0x2f;
/// `STO_CUDA_ENTRY`: the bit of a symbol's `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;

/// The cost, but for spills, of each of the `functions` that has a section. `None` if this is no cubin.
pub fn costs(cubin: &[u8], functions: &[&str], architecture: Architecture) -> Option<HashMap<String, Cost>> {
    let file = File::parse(cubin).ok()?;
    let registers = registers(&file)?;
    // Routines that `ptxas` supplies itself, such as 64-bit division, can have sections too.
    let functions: HashSet<&str> = functions.iter().copied().collect();
    let mut costs = HashMap::new();
    for section in file.sections() {
        if let Some(name) = section.name().ok()?.strip_prefix(".text.")
            && functions.contains(name)
        {
            let instructions = instructions(section.data().ok()?, architecture);
            costs.insert(
                name.to_owned(),
                Cost { instructions, registers: *registers.get(name)?, ..Cost::default() },
            );
        }
    }
    Some(costs)
}

/// The registers of each device function that is compiled on its own. `None` if this is no cubin.
pub fn device_function_registers(cubin: &[u8]) -> Option<HashMap<&str, u32>> {
    let file = File::parse(cubin).ok()?;
    let mut registers = registers(&file)?;
    for symbol in file.symbols() {
        if matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & ENTRY != 0) {
            registers.remove(symbol.name().ok()?);
        }
    }
    Some(registers)
}

fn instructions(code: &[u8], architecture: Architecture) -> usize {
    let words = code.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    if architecture.number >= 70 {
        // Two words each, with the opcode in the lowest 12 bits.
        const NOP: u64 = 0x918;
        words.step_by(2).filter(|word| word & 0xfff != NOP).count()
    } else {
        // One word each, with the opcode in the highest 13 bits. Every three follow a word that schedules them.
        const NOP: u64 = 0x50b0 >> 3;
        words.enumerate().filter(|(index, word)| index % 4 != 0 && word >> 51 != NOP).count()
    }
}

/// `ptxas -v` prints these only for kernels.
fn registers<'a>(file: &File<'a>) -> Option<HashMap<&'a str, u32>> {
    let mut records = file.section_by_name(".nv.info").map_or(Ok(&[][..]), |section| section.data()).ok()?;
    let mut registers = HashMap::new();
    while let Some((&[format, attribute, low, high], rest)) = records.split_first_chunk() {
        let size = if format == SIZED_FORMAT { u16::from_le_bytes([low, high]) } else { 0 };
        let (payload, rest) = rest.split_at_checked(size.into())?;
        if let (REGISTER_COUNT, &[symbol, count]) = (attribute, payload.as_chunks().0) {
            let symbol = file.symbol_by_index(SymbolIndex(u32::from_le_bytes(symbol) as usize)).ok()?;
            registers.insert(symbol.name().ok()?, u32::from_le_bytes(count));
        }
        records = rest;
    }
    Some(registers)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The `ptxas` of the other tests no longer supports these GPUs.
    #[test]
    fn before_sm_70_neither_scheduling_words_nor_nops_count() {
        let (schedule, exit, branch, nop) =
            (0x001f_8000_ffe0_07ff, 0xe300_0000_0007_000f, 0xe240_0fff_ff87_000f, 0x50b0_0000_0007_0f00);
        let code = [schedule, nop, exit, branch, schedule, nop, nop, nop].map(u64::to_le_bytes);
        assert_eq!(instructions(code.as_flattened(), "sm_52".parse().unwrap()), 2);
    }
}
