//! Whether the processor that a function names can gather and scatter. What it leaves open is up to `llc`'s flags.

use ptx_opt_ir::Attributes;

const FIRST_VERSION: u32 = 65;

/// An error is the reason why it cannot.
pub fn check(function: &Attributes) -> Result<(), String> {
    let features = function.text("target-features").unwrap_or_default();
    let (mut has_hvx, mut version, mut is_short) = (features.is_empty(), None, false);
    // A later feature overrides an earlier one, and a version includes those before it.
    for feature in features.split(',') {
        has_hvx |= feature.starts_with("+hvx");
        match feature {
            "-hvx" => (has_hvx, version, is_short) = (false, None, false),
            "+hvx-length64b" | "-hvx-length128b" => is_short = true,
            "+hvx-length128b" if !features.contains("+hvx-length64b") => is_short = false,
            "-hvx-length64b" => is_short = false,
            _ => {}
        }
        version = version.max(version_after("+hvxv", feature));
        if let Some(removed) = version_after("-hvxv", feature) {
            version = version.map(|it| it.min(removed.saturating_sub(1)));
        }
    }
    let processor = function.text("target-cpu").and_then(|name| version_after("hexagonv", name));
    match version.into_iter().chain(processor).min() {
        Some(old @ ..FIRST_VERSION) => {
            Err(format!("its function is for v{old}, and HVX has none before v{FIRST_VERSION}"))
        }
        _ if !has_hvx => Err("the target features of its function do not include HVX".into()),
        _ if is_short => Err("its function is for vectors of 64 bytes, not of 128".into()),
        _ => Ok(()),
    }
}

/// A tiny core has a `t` after its number.
fn version_after(prefix: &str, name: &str) -> Option<u32> {
    name.strip_prefix(prefix)?.trim_end_matches('t').parse().ok()
}
