//! Finds functions by the names that people know them by.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};
use wildmatch::WildMatch;

use crate::error::excerpt_of;

/// Substitutions let a short name stand for an enormous one.
const LONGEST_DEMANGLED: usize = 1 << 16;
const MOST_SUGGESTIONS: usize = 5;
/// The Jaro similarity from which a name counts as near.
const NEAR: f64 = 0.75;

pub(crate) struct Name<'a> {
    pub mangled: &'a str,
    /// With its result and parameter types.
    pub demangled: Option<String>,
    /// Without them.
    pub short: Option<String>,
}

impl<'a> Name<'a> {
    pub fn new(mangled: &'a str) -> Self {
        if let Ok(rust) = rustc_demangle::try_demangle(mangled) {
            return Self { mangled, demangled: Some(format!("{rust:#}")), short: Some(format!("{rust:#}")) };
        }
        // Without the prefix, `f` would be the type `float`.
        let symbol = Symbol::new(mangled).ok().filter(|_| mangled.starts_with("_Z"));
        let print = |options: DemangleOptions| {
            let mut text = Limited(String::new());
            symbol.as_ref()?.structured_demangle(&mut text, &options).ok().map(|()| text.0)
        };
        let short = print(DemangleOptions::new().no_params().no_return_type());
        Self { mangled, demangled: print(DemangleOptions::new()), short }
    }

    /// Without template arguments either, so it is the same for every instance.
    fn family(&self) -> &str {
        let short = self.short.as_deref().unwrap_or(self.mangled);
        short.trim_start_matches("(anonymous namespace)::").split(['<', '[']).next().unwrap_or(short)
    }

    fn spellings(&self) -> impl Iterator<Item = &str> {
        [Some(self.mangled), self.demangled.as_deref(), self.short.as_deref(), Some(self.family())]
            .into_iter()
            .flatten()
    }
}

/// Demangled, and safe to print. It has no ABI tags, of which Numba writes very long ones.
#[cfg(feature = "cli")]
pub(crate) fn readable(name: &str) -> String {
    let short = Name::new(name).short;
    let mut pieces = short.as_deref().unwrap_or(name).split("[abi:");
    let untagged = pieces.next().into_iter().chain(pieces.map(|it| it.split_once(']').map_or(it, |it| it.1)));
    untagged.flat_map(str::chars).map(ptx_opt_syntax::text::printable).collect()
}

/// The positions of the names that a pattern with `*` and `?` means. A name in the PTX means only itself.
pub(crate) fn matching(names: &[Name], pattern: &str) -> Vec<usize> {
    if let Some(exact) = names.iter().position(|name| name.mangled == pattern) {
        return vec![exact];
    }
    // Demanglers differ in their spaces.
    let squeezed = |text: &str| text.replace(' ', "");
    let glob = WildMatch::new(&squeezed(pattern));
    (0..names.len()).filter(|&at| names[at].spellings().any(|name| glob.matches(&squeezed(name)))).collect()
}

/// Says that nothing matches, and what comes nearest. `kind` is what the names are of.
pub(crate) fn miss(names: &[Name], pattern: &str, kind: &str) -> String {
    let wanted: String = pattern.trim_matches('*').to_lowercase().chars().take(256).collect();
    let score = |name: &Name| {
        let similarity = |text: &str| {
            let text: String = text.to_lowercase().chars().take(256).collect();
            strsim::jaro(&text, &wanted) + f64::from(text.contains(&wanted))
        };
        name.spellings().chain(name.family().rsplit("::").next()).map(similarity).fold(0.0, f64::max)
    };
    let mut scored: Vec<(f64, &str)> = names.iter().map(|name| (score(name), name.family())).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let is_any_near = scored.first().is_some_and(|best| best.0 >= NEAR);
    let mut nearest = Vec::new();
    for (_, family) in scored.into_iter().filter(|it| !is_any_near || it.0 >= NEAR) {
        let shown = format!("\n  {}", excerpt_of(family));
        if nearest.len() < MOST_SUGGESTIONS && !nearest.contains(&shown) {
            nearest.push(shown);
        }
    }
    let tail = if names.is_empty() { format!("the file has no {kind}s") } else { "the nearest are:".into() };
    format!("no {kind} matches `{}`; {tail}{}", excerpt_of(pattern), nearest.concat())
}

struct Limited(String);

impl fmt::Write for Limited {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_DEMANGLED { Err(fmt::Error) } else { Ok(()) }
    }
}
