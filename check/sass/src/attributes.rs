//! What the `.nv.info` sections of a listing say about a kernel.

use crate::data::directive;
use crate::decoder::Labels;
use crate::operand::integer;

/// An attribute's name and its items, without the bytes that give its kind.
pub struct Attribute<'a> {
    pub name: &'a str,
    pub items: Vec<&'a str>,
}

impl<'a> Attribute<'a> {
    pub fn parse_all(lines: impl Iterator<Item = &'a str>) -> Vec<Self> {
        let mut attributes: Vec<Self> = Vec::new();
        for line in lines {
            if let Some((_, name)) = line.split_once("nvinfo : EIATTR_") {
                attributes.push(Self { name: name.trim(), items: Vec::new() });
            } else if let Some((".short" | ".word", item)) = directive(line)
                // The length of an attribute is a difference of labels.
                && !item.starts_with('(')
                && let Some(attribute) = attributes.last_mut()
            {
                attribute.items.push(item);
            }
        }
        attributes
    }

    /// Kernels' parameters and blocks are small, so anything else is a damaged listing.
    fn number(&self, position: usize) -> Option<u16> {
        integer(self.items.get(position)?)?.try_into().ok()
    }

    fn extents(&self) -> Option<[u32; 3]> {
        Some(
            [self.number(0)?, self.number(1)?, self.number(2)?]
                .map(|extent| u32::from(extent).clamp(1, 1024)),
        )
    }

    /// The kernel and the size of its stack, if this attribute of the module gives that.
    pub fn stack_size(&self) -> Option<(&'a str, u64)> {
        let ("MIN_STACK_SIZE", [kernel, size]) = (self.name, &self.items[..]) else { return None };
        Some((kernel.strip_prefix("index@(")?.strip_suffix(')')?, integer(size)?))
    }
}

#[derive(Default)]
pub struct Attributes {
    /// Where the parameters start in constant bank 0.
    pub parameter_base: usize,
    pub parameter_bytes: usize,
    /// The number of each parameter, and its offset from the first.
    parameter_offsets: Vec<(usize, usize)>,
    pub required_block: Option<[u32; 3]>,
    pub most_threads: Option<u32>,
    /// Each indirect branch with one of its targets.
    pub indirect_edges: Vec<(usize, usize)>,
}

impl Attributes {
    pub fn new(attributes: &[Attribute], labels: &Labels) -> Self {
        let mut found = Self::default();
        for attribute in attributes {
            let pair =
                attribute.number(1).zip(attribute.number(2)).map(|(a, b)| (usize::from(a), usize::from(b)));
            match attribute.name {
                "PARAM_CBANK" => (found.parameter_base, found.parameter_bytes) = pair.unwrap_or_default(),
                "KPARAM_INFO" | "KPARAM_INFO_V2" => found.parameter_offsets.extend(pair),
                "REQNTID" => found.required_block = attribute.extents(),
                "MAX_THREADS" => {
                    found.most_threads = attribute.extents().map(|extents| extents.iter().product())
                }
                "INDIRECT_BRANCH_TARGETS" => found.add_indirect_edges(&attribute.items, labels),
                _ => {}
            }
        }
        found
    }

    /// Each branch is followed by three numbers and then its targets.
    fn add_indirect_edges(&mut self, items: &[&str], labels: &Labels) {
        let place = |item: &str| labels.get(item.strip_suffix("@srel")?).copied();
        let mut branch = None;
        for (position, &item) in items.iter().enumerate() {
            if items.get(position + 1).is_some_and(|next| integer(next).is_some()) {
                branch = place(item).or(branch);
            } else {
                self.indirect_edges.extend(branch.zip(place(item)));
            }
        }
    }

    pub fn parameter_offset(&self, parameter: usize) -> Option<usize> {
        self.parameter_offsets.iter().find(|entry| entry.0 == parameter).map(|entry| entry.1)
    }
}
