//! Which GPU to assemble for.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Older machine code has encodings that `cubin.rs` cannot count.
const OLDEST_COUNTABLE: u32 = 50;

/// A real GPU, such as `sm_90a`. It keeps none of the text it was parsed from, so it cannot carry an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Architecture {
    pub number: u32,
    suffix: Option<char>,
}

impl FromStr for Architecture {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let suffix = text.chars().next_back().filter(char::is_ascii_lowercase);
        let digits = text[..text.len() - usize::from(suffix.is_some())].strip_prefix("sm_");
        let number = digits.filter(|digits| !digits.starts_with('+')).and_then(|digits| digits.parse().ok());
        Ok(Self { number: number.ok_or("expected an architecture such as sm_90 or sm_90a")?, suffix })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "sm_{}", self.number)?;
        self.suffix.map_or(Ok(()), |suffix| write!(out, "{suffix}"))
    }
}

/// The one requested; or else the module's target, or the oldest supported if that is newer.
/// If nothing is known to be `supported`, `ptxas` is left to judge.
pub fn select(
    requested: Option<Architecture>,
    targets: &[&str],
    supported: &BTreeSet<Architecture>,
) -> Result<Architecture, String> {
    if let Some(requested) = requested.filter(|it| !supported.is_empty() && !supported.contains(it)) {
        let names: Vec<String> = supported.iter().map(ToString::to_string).collect();
        return Err(format!("this ptxas does not support --arch {requested}; it has {}", names.join(", ")));
    }
    let target = targets.iter().filter_map(|target| target.replace("compute_", "sm_").parse().ok()).max();
    match requested.or(target.max(supported.first().copied())) {
        Some(selected) if selected.number >= OLDEST_COUNTABLE => Ok(selected),
        Some(old) => {
            Err(format!("cannot count instructions for {old}: give --arch sm_{OLDEST_COUNTABLE} or newer"))
        }
        None => Err("the file's target is not an architecture: give --arch".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(requested: Option<&str>, target: &str, supported: &[&str]) -> Result<String, String> {
        let supported = supported.iter().map(|name| name.parse().unwrap()).collect();
        select(requested.map(|name| name.parse().unwrap()), &[target], &supported).map(|it| it.to_string())
    }

    #[test]
    fn the_default_is_the_target_or_the_oldest_supported() {
        let supported = ["sm_100", "sm_75", "sm_90", "sm_90a"];
        for (target, expected) in [("sm_90a", "sm_90a"), ("compute_90", "sm_90"), ("sm_20", "sm_75")] {
            assert_eq!(selected(None, target, &supported).unwrap(), expected);
        }
        assert_eq!(selected(Some("sm_100"), "sm_90", &supported).unwrap(), "sm_100");
        assert_eq!(selected(Some("sm_100"), "sm_90", &[]).unwrap(), "sm_100");
    }

    #[test]
    fn what_cannot_be_counted_is_refused() {
        assert!(selected(None, "sm_20", &["sm_35", "sm_70"]).unwrap_err().contains("for sm_35"));
    }
}
