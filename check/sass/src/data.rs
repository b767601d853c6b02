//! The data sections of a listing: constant banks and global variables.

use rustc_hash::FxHashMap;

use crate::contents::mix;
use crate::operand::integer;
use crate::value::Value;

/// Bytes, of which those that the listing does not give are `None`.
#[derive(Clone, Default)]
pub struct Bytes(Vec<Option<u8>>);

/// Beyond this a variable's zeros are left undefined, so that a huge one costs little.
const MOST_ZEROS: usize = 1 << 20;

impl Bytes {
    pub fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut bytes = Self::default();
        lines.for_each(|line| bytes.append(line));
        bytes
    }

    fn append(&mut self, line: &str) {
        let Some((directive, items)) = directive(line) else { return };
        let count = || items.parse::<usize>().unwrap_or(0);
        let size = match directive {
            ".byte" => 1,
            ".short" => 2,
            ".word" => 4,
            ".dword" => 8,
            ".zero" => return self.pad(self.0.len().saturating_add(count())),
            ".align" => return self.pad(self.0.len().checked_next_multiple_of(count()).unwrap_or(0)),
            _ => return,
        };
        for item in items.split(',').map(str::trim) {
            let value = integer(item).or_else(|| if size == 8 { address_in(item) } else { None });
            self.0.extend((0..size).map(|index| value.map(|value| (value >> (8 * index)) as u8)));
        }
    }

    fn pad(&mut self, length: usize) {
        self.0.resize(length.min(MOST_ZEROS).max(self.0.len()), Some(0));
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.0.resize(self.0.len().max(offset + bytes.len()), None);
        self.0.splice(offset..offset + bytes.len(), bytes.iter().copied().map(Some));
    }

    /// Up to eight bytes. Those past the end are undefined.
    pub fn read(&self, offset: u64, size: u64) -> Value {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.0.get(offset..)).unwrap_or_default();
        (0..size as usize).fold(Value::ZERO, |value, index| {
            let byte =
                rest.get(index).copied().flatten().map_or(Value::UNDEFINED, |byte| Value::new(byte.into()));
            value.with_field(8 * index as u32, 8, byte)
        })
    }
}

/// A line's directive and what follows it, without the offset in front.
pub fn directive(line: &str) -> Option<(&str, &str)> {
    let text = line.split_once("*/").map_or(line, |(_, text)| text).trim();
    let (name, rest) = text.split_once(char::is_whitespace)?;
    name.starts_with('.').then(|| (name, rest.trim()))
}

/// A variable's address follows from its name alone, so it is the same in every listing.
fn address_of(name: &str) -> u64 {
    (name.bytes().fold(0, |hash, byte| mix(hash, byte.into())) >> 36 | 1 << 28) << 32
}

/// The value of `table`, `(table + 0x8)` or `fun@R_CUDA_G64(table)`.
fn address_in(item: &str) -> Option<u64> {
    let sum = item.trim_start_matches("fun@R_CUDA_G64").trim_matches(['(', ')']);
    let (name, offset) = sum.split_once('+').unwrap_or((sum, "0x0"));
    let name = name.trim_matches([' ', ')']);
    let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_$%".contains(letter));
    if is_name { Some(address_of(name).wrapping_add(integer(offset.trim())?)) } else { None }
}

/// What the kernels of a module share.
#[derive(Default)]
pub struct ModuleData {
    pub architecture: u32,
    pub banks: Vec<(u8, Bytes)>,
    /// By the upper word of their address.
    pub variables: FxHashMap<u64, Bytes>,
}

impl ModuleData {
    pub fn add_variables<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        let mut current = None;
        for line in lines {
            if let Some(label) = line.strip_suffix(':') {
                current = (!label.starts_with('.')).then(|| address_of(label) >> 32);
            } else if let Some(variable) = current {
                self.variables.entry(variable).or_default().append(line);
            }
        }
    }
}
