//! The GPU and the version of PTX to write for.

use std::fmt;
use std::str::FromStr;

use ptx_opt_ir::{Module, Result, Span, quoted};

use crate::Settings;

/// The first with the memory model that atomics need.
const OLDEST: u32 = 70;
const DEFAULT: u32 = 90;
const DEFAULT_VERSION: Version = Version(8, 7);

/// Such as `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Architecture {
    number: u32,
    suffix: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

pub struct Target {
    pub architecture: Architecture,
    /// The number of the architecture.
    pub machine: u32,
    pub version: Version,
    /// That of a generic address.
    pub address_width: u32,
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let suffix = ["a", "f"].into_iter().find(|it| text.ends_with(it)).unwrap_or("");
        let digits = text[..text.len() - suffix.len()].strip_prefix("sm_");
        match digits.and_then(|digits| digits.parse().ok()) {
            Some(number @ OLDEST..1000) => Ok(Self { number, suffix }),
            _ => Err(format!(
                "expected an architecture from sm_{OLDEST} on, such as sm_90a, found {}",
                quoted(text)
            )),
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "sm_{}{}", self.number, self.suffix)
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match text.split_once('.').map(|(major, minor)| (major.parse(), minor.parse())) {
            Some((Ok(major @ 6..100), Ok(minor @ ..10))) => Ok(Self(major, minor)),
            _ => Err(format!("expected a version of PTX from 6.0 on, such as 8.7, found {}", quoted(text))),
        }
    }
}

impl Architecture {
    /// The first version that has it, and what we use on it.
    fn first_version(self) -> Version {
        match (self.number, self.suffix) {
            (..80, _) => Version(6, 3),
            (80..=86, _) => Version(7, 1),
            (87, _) => Version(7, 4),
            (88 | 110, _) => Version(9, 0),
            (..=90, "") => Version(7, 8),
            (..=90, _) => Version(8, 0),
            (100 | 101 | 120, "" | "a") => Version(8, 7),
            _ => Version(8, 8),
        }
    }
}

impl Target {
    pub fn new(module: &Module, settings: &Settings) -> Result<Self> {
        if let Some(triple) = module.triple.as_ref().filter(|it| !it.is_empty() && !it.starts_with("nvptx")) {
            return Err(Span::default()
                .error(format!("this module is for {}, not for an NVIDIA GPU", quoted(triple))));
        }
        let attribute = |name| module.attribute_sets.values().filter_map(move |set| set.text(name));
        let named = attribute("target-cpu")
            .filter_map(|it| it.parse::<Architecture>().ok())
            .max_by_key(|it| it.number);
        let architecture = settings.architecture.or(named).unwrap_or_else(|| {
            let needs_hopper =
                module.symbols().any(|(symbol, _)| module.name(symbol).starts_with("llvm.nvvm.wgmma."));
            Architecture { number: DEFAULT, suffix: if needs_hopper { "a" } else { "" } }
        });
        let features = attribute("target-features").flat_map(|list| list.split(','));
        let asked = features.filter_map(|it| it.strip_prefix("+ptx")?.parse::<u32>().ok()).max();
        let least = architecture.first_version();
        let version = match settings.version {
            Some(version) if version < least => {
                return Err(Span::default()
                    .error(format!("{architecture} needs PTX {}.{} or later", least.0, least.1)));
            }
            Some(version) => version,
            None => asked.map_or(DEFAULT_VERSION, |it| Version(it / 10, it % 10)).max(least),
        };
        Ok(Self {
            architecture,
            machine: architecture.number,
            version,
            address_width: module.types.pointer_width(0),
        })
    }
}
