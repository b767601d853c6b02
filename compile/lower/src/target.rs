//! The GPU and the version of PTX to write for.

use std::fmt;
use std::str::FromStr;

use ptx_opt_ir::{Instruction, Module, Op, Result, Span, quoted};

use crate::Settings;

/// The first with the memory model that atomics need.
const OLDEST: u32 = 70;
/// From here on there is no tensor memory, and there are other matrix products instead.
const CONSUMER_BLACKWELL: u32 = 120;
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
    /// Whether textures and samplers are separate operands.
    pub has_samplers: bool,
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let suffix = ["a", "f"].into_iter().find(|it| text.ends_with(it)).unwrap_or("");
        let digits = text[..text.len() - suffix.len()].strip_prefix("sm_");
        match (digits.and_then(|digits| digits.parse().ok()), suffix) {
            (Some(number @ (70 | 72 | 75 | 80 | 86..=89)), "")
            | (Some(number @ 90), "" | "a")
            | (Some(number @ 100..1000), _) => Ok(Self { number, suffix }),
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
            Some((Ok(7 | 8), Ok(9))) => Err(format!("there is no version {text} of PTX")),
            Some((Ok(major @ 6..100), Ok(minor @ ..10))) => Ok(Self(major, minor)),
            _ => Err(format!("expected a version of PTX from 6.0 on, such as 8.7, found {}", quoted(text))),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.0, self.1)
    }
}

impl Architecture {
    /// The one that a module names. Code for one that is too old runs on the oldest that we have.
    fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("sm_")?.parse() {
            Ok(..OLDEST) => Some(Self { number: OLDEST, suffix: "" }),
            _ => name.parse().ok(),
        }
    }

    /// The first version that has it, and what we use on it. `None` if `ptxas` 13.5 does not know it.
    fn first_version(self) -> Option<Version> {
        Some(match (self.number, self.suffix) {
            (..=86, _) => Version(7, 1),
            (87, _) => Version(7, 4),
            (89 | 90, "") => Version(7, 8),
            (90, _) => Version(8, 0),
            (100 | 101, "" | "a") => Version(8, 6),
            (120, "" | "a") => Version(8, 7),
            (100 | 101 | 103 | 120 | 121, _) => Version(8, 8),
            (88 | 110, _) => Version(9, 0),
            (107, _) => Version(9, 4),
            _ => return None,
        })
    }
}

/// Whether it has instructions that the default architecture has only with a suffix.
fn needs_suffix(module: &Module) -> bool {
    let is_specific = |text: &str| {
        text.contains("wgmma.") || text.contains("setmaxnreg.") || text.contains("tensormap.replace.")
    };
    instructions(module).any(|instruction| match &instruction.op {
        Op::Call(call) => match &call.assembly {
            Some(assembly) => is_specific(&String::from_utf8_lossy(&assembly.text)),
            None => module.intrinsic(instruction).is_some_and(is_specific),
        },
        _ => false,
    })
}

fn instructions(module: &Module) -> impl Iterator<Item = &Instruction> {
    let bodies = module.functions().filter_map(|(_, function)| function.body.as_ref());
    bodies.flat_map(|body| body.instructions.values())
}

fn takes_sampler(name: &str) -> bool {
    let form = name.strip_prefix("llvm.nvvm.tex.").or(name.strip_prefix("llvm.nvvm.tld4."));
    form.is_some_and(|form| !form.starts_with("unified."))
}

impl Target {
    pub fn new(module: &Module, settings: &Settings) -> Result<Self> {
        if let Some(triple) = module.triple.as_ref().filter(|it| !it.is_empty() && !it.starts_with("nvptx")) {
            return Err(Span::default()
                .error(format!("this module is for {}, not for an NVIDIA GPU", quoted(triple))));
        }
        let address_width = module.types.pointer_width(0);
        if address_width != 64 || module.triple.as_ref().is_some_and(|it| it.starts_with("nvptx-")) {
            return Err(Span::default().unsupported("a module with generic addresses of 32 bits"));
        }
        let attribute = |name| module.attribute_sets.values().filter_map(move |set| set.text(name));
        let named = attribute("target-cpu")
            .filter_map(Architecture::named)
            .max_by_key(|it| (it.number, !it.suffix.is_empty()));
        let architecture = settings.architecture.or(named).unwrap_or_else(|| Architecture {
            number: DEFAULT,
            suffix: if needs_suffix(module) { "a" } else { "" },
        });
        let features = attribute("target-features").flat_map(|list| list.split(','));
        let asked = features.filter_map(|it| it.strip_prefix("+ptx")?.parse::<u32>().ok()).max();
        let asked = asked.map(|it| Version(it / 10, it % 10));
        let least = architecture.first_version().or(settings.version).or(asked).ok_or_else(|| {
            Span::default().error(format!("{architecture} is not known, so its version of PTX must be given"))
        })?;
        let has_clusters_for_blocks =
            module.attribute_sets.values().any(|it| it.has("nvvm.blocksareclusters"));
        let default = if has_clusters_for_blocks { Version(9, 0) } else { DEFAULT_VERSION };
        let version = match settings.version {
            Some(version) if version < least => {
                return Err(Span::default().error(format!("{architecture} needs PTX {least} or later")));
            }
            Some(version) => version,
            None => asked.unwrap_or(default).max(least),
        };
        let has_samplers = module.functions().any(|(symbol, _)| takes_sampler(module.name(symbol)))
            && instructions(module)
                .filter_map(|it| module.symbol_of(it.callee()?))
                .any(|it| takes_sampler(module.name(it)));
        Ok(Self { architecture, machine: architecture.number, version, address_width, has_samplers })
    }

    /// `needs` are in the words of the table of intrinsics. The error says that `construct` needs what is missing.
    pub fn require(&self, needs: &str, construct: impl fmt::Display, place: Span) -> Result<()> {
        let own = self.architecture;
        let missing = needs.split_whitespace().find_map(|word| match (word.parse(), word.parse()) {
            (Ok(Architecture { number, suffix: "" }), _) => {
                (own.number < number).then(|| format!("{word} or later, not {own}"))
            }
            (Ok(Architecture { number, suffix: "f" }), _) => {
                let is_kin = own.number >= number
                    && (own.number >= CONSUMER_BLACKWELL) == (number >= CONSUMER_BLACKWELL);
                (!is_kin || own.suffix.is_empty())
                    .then(|| format!("sm_{number}a or one of its family, not {own}"))
            }
            (Ok(only), _) => (own != only).then(|| format!("{word}, not {own}")),
            (_, Ok(first)) => {
                (self.version < first).then(|| format!("PTX {word} or later, not {}", self.version))
            }
            _ => own.suffix.is_empty().then(|| format!("an architecture such as sm_90a, not {own}")),
        });
        missing.map_or(Ok(()), |missing| Err(place.error(format!("{construct} needs {missing}"))))
    }
}
