//! Reads a declaration's linkage from the source, since the syntax tree leaves it out.

use ptx_opt_syntax::Module;

/// How far before its name a declaration is taken to start at most.
const LONGEST_PREFIX: usize = 1024;

/// The directive before the keyword that declares `name`, with a space after it, or nothing.
pub fn linkage(module: &Module, name: &str, is_keyword: impl Fn(&str) -> bool) -> &'static str {
    let end = module.span_of(name).start as usize;
    let text =
        without_comments(&String::from_utf8_lossy(&module.source[end.saturating_sub(LONGEST_PREFIX)..end]));
    let mut directives = text.rsplit('.').map(str::trim_end);
    let starts_declaration = |directive: &str| {
        directive.split(|letter: char| !letter.is_alphanumeric()).next().is_some_and(&is_keyword)
    };
    match directives.find(|directive| starts_declaration(directive)).and_then(|_| directives.next()) {
        Some("visible") => ".visible ",
        Some("extern") => ".extern ",
        Some("weak") => ".weak ",
        Some("common") => ".common ",
        _ => "",
    }
}

fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = text.split_once('/') {
        code.extend([before, " "]);
        let skip = |closer| after[1..].split_once(closer).map_or("", |parts| parts.1);
        text = match after.bytes().next() {
            Some(b'/') => skip("\n"),
            Some(b'*') => skip("*/"),
            _ => after,
        };
    }
    code + text
}
