//! Splits the output of `nvdisasm` into sections, and makes kernels of them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::attributes::{Attribute, Attributes};
use crate::data::{Bytes, ModuleData, directive};
use crate::decoder::{Instruction, Labels};
use crate::kernel::Kernel;

/// The fastest flags that give a listing all that it needs. `-c` would leave out constants and parameters.
pub const NVDISASM_FLAGS: &[&str] = &["-ndf"];

/// The kernels of a cubin, which `ptxas` must have made without `--compile-only` if they call functions.
pub struct Listing {
    /// Sorted by name.
    kernels: Vec<Kernel>,
}

impl Listing {
    /// This never fails: an instruction that cannot be read stops the runs that reach it.
    pub fn parse(text: &str) -> Self {
        let mut sections = Sections::default();
        let mut module = ModuleData::default();
        let mut current = None;
        for line in text.lines().map(str::trim) {
            match if line.starts_with('.') { directive(line) } else { None } {
                Some((".section", rest)) => {
                    current = Some(sections.0.entry(rest.split(',').next().unwrap_or(rest)).or_default());
                }
                Some((".target", target)) => {
                    module.architecture =
                        target.trim_matches(char::is_alphabetic).trim_matches('_').parse().unwrap_or(0);
                }
                _ => current.iter_mut().for_each(|lines| lines.push(line)),
            }
        }
        module.banks =
            [3, 4].map(|bank| (bank, Bytes::parse(sections.lines(&format!(".nv.constant{bank}"))))).into();
        module.add_variables(sections.lines(".nv.global.init"));
        module.add_variables(sections.lines(".nv.global"));

        let module = Arc::new(module);
        let attributes = Attribute::parse_all(sections.lines(".nv.info"));
        let stack_sizes: FxHashMap<_, _> = attributes.iter().filter_map(Attribute::stack_size).collect();
        let mut names: Vec<&str> = sections.0.keys().filter_map(|name| name.strip_prefix(".text.")).collect();
        names.sort_unstable();
        let kernel = |name| sections.kernel(name, &module, stack_sizes.get(name).copied().unwrap_or(0));
        Self { kernels: names.into_iter().filter_map(kernel).collect() }
    }

    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.binary_search_by_key(&name, Kernel::name).ok().map(|position| &self.kernels[position])
    }
}

#[derive(Default)]
struct Sections<'a>(FxHashMap<&'a str, Vec<&'a str>>);

impl<'a> Sections<'a> {
    fn lines(&self, name: &str) -> impl Iterator<Item = &'a str> + use<'a, '_> {
        self.0.get(name).into_iter().flatten().copied()
    }

    /// `None` for a device function.
    fn kernel(&self, name: &str, module: &Arc<ModuleData>, local_bytes: u64) -> Option<Kernel> {
        let section = |kind: &str| self.lines(&format!(".{kind}.{name}"));
        section("text").find(|line| line.contains("STO_CUDA_ENTRY"))?;
        let (mut texts, mut labels) = (Vec::new(), Labels::default());
        for line in section("text") {
            if let Some(label) = line.strip_suffix(':') {
                labels.insert(label, texts.len());
            } else if let Some((_, rest)) = line.split_once("*/")
                && let Some((text, _)) = rest.split_once(';')
            {
                texts.push(text.trim());
            }
        }
        let divides =
            |label: &str| ["div_s64", "div_u64", "rem_s64", "rem_u64"].iter().any(|end| label.ends_with(end));
        let zeros = section("nv.shared").filter_map(directive).filter(|(name, _)| *name == ".zero");
        Some(Kernel {
            name: name.into(),
            code: texts.into_iter().map(|text| Instruction::decode(text, &labels)).collect(),
            long_divisions: labels
                .iter()
                .filter(|(label, _)| divides(label))
                .map(|(_, &start)| start)
                .collect(),
            attributes: Attributes::new(&Attribute::parse_all(section("nv.info")), &labels),
            own_constants: Bytes::parse(section("nv.constant2")),
            shared_layout: zeros.filter_map(|(_, size)| size.parse().ok()).collect(),
            local_bytes,
            module: Arc::clone(module),
        })
    }
}
