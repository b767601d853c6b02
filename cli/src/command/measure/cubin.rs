//! Reads the ELF file that `ptxas` writes. That is much faster than `nvdisasm`, which a plain build must do without.

use std::collections::HashMap;

use object::{File, Object, ObjectSection, ObjectSymbol, SymbolFlags, SymbolIndex};

use super::Architecture;
use super::cost::Cost;

/// `EIFMT_SVAL`: the record's header ends with the size of a payload, rather than with a value.
const SIZED_FORMAT: u8 = 0x04;
/// `EIATTR_REGCOUNT`: a symbol's index, then its registers.
const REGISTER_COUNT: u8 = 0x2f;
/// `EIATTR_MAX_THREADS` and `EIATTR_REQNTID`: the three extents of a block.
const BLOCK_BOUNDS: [u8; 2] = [0x05, 0x10];
/// `STO_CUDA_ENTRY`: the bit of a symbol's `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;

/// The registers of a function that is compiled on its own.
pub struct Allocation {
    pub registers: u32,
    pub is_kernel: bool,
    /// The size of the largest block that its directives allow, if it has any.
    pub most_threads: Option<u32>,
}

pub type Allocations<'a> = HashMap<&'a str, Allocation>;

/// A function's instructions, and the constants that `ptxas` made for it.
pub type MachineCode = [Vec<u8>; 2];

/// The instructions and registers of each of the `functions` that has a section. `None` if this is no cubin.
pub fn costs(cubin: &[u8], functions: &[&str], architecture: Architecture) -> Option<HashMap<String, Cost>> {
    let (sections, allocations) = (sections(&File::parse(cubin).ok()?)?, allocations(cubin)?);
    let mut costs = HashMap::new();
    for &name in functions {
        if let Some(code) = sections.get(&*format!(".text.{name}")) {
            let (instructions, registers) =
                (instructions(code, architecture), allocations.get(name)?.registers);
            costs.insert(name.to_owned(), Cost { instructions, registers, ..Cost::default() });
        }
    }
    Some(costs)
}

/// It is empty for a function that has no section. `None` if this is no cubin.
pub fn machine_code(cubin: &[u8], functions: &[&str]) -> Option<Vec<MachineCode>> {
    let sections = sections(&File::parse(cubin).ok()?)?;
    let bytes = |name: String| sections.get(&*name).copied().unwrap_or_default().to_vec();
    Some(
        functions
            .iter()
            .map(|name| [format!(".text.{name}"), format!(".nv.constant2.{name}")].map(bytes))
            .collect(),
    )
}

/// `ptxas -v` prints registers only for kernels. `None` if this is no cubin.
pub fn allocations(cubin: &[u8]) -> Option<Allocations<'_>> {
    let file = File::parse(cubin).ok()?;
    let sections = sections(&file)?;
    let attributes_in = |section: &str| attributes(sections.get(section).copied().unwrap_or_default());
    let mut allocations = HashMap::new();
    for (attribute, words) in attributes_in(".nv.info")? {
        if let (REGISTER_COUNT, &[symbol, registers]) = (attribute, &words[..]) {
            let symbol = file.symbol_by_index(SymbolIndex(symbol as usize)).ok()?;
            let name = symbol.name().ok()?;
            let is_kernel =
                matches!(symbol.flags(), SymbolFlags::Elf { st_other, .. } if st_other.0 & ENTRY != 0);
            let most_threads = (attributes_in(&format!(".nv.info.{name}"))?.into_iter())
                .filter(|(attribute, _)| BLOCK_BOUNDS.contains(attribute))
                .map(|(_, extents)| extents.into_iter().fold(1, u32::saturating_mul))
                .min();
            allocations.insert(name, Allocation { registers, is_kernel, most_threads });
        }
    }
    Some(allocations)
}

fn sections<'a>(file: &File<'a>) -> Option<HashMap<&'a str, &'a [u8]>> {
    // A section of shared or global memory has a size, but no bytes in the file.
    file.sections().map(|section| Some((section.name().ok()?, section.data().unwrap_or_default()))).collect()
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

/// The kind and the words of each record in an `.nv.info` section.
fn attributes(mut records: &[u8]) -> Option<Vec<(u8, Vec<u32>)>> {
    let mut attributes = Vec::new();
    while let Some((&[format, attribute, low, high], rest)) = records.split_first_chunk() {
        let size = if format == SIZED_FORMAT { u16::from_le_bytes([low, high]) } else { 0 };
        let (payload, rest) = rest.split_at_checked(size.into())?;
        attributes
            .push((attribute, payload.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()));
        records = rest;
    }
    Some(attributes)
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
