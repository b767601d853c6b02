//! `docs/rule-list.md` is made from the rules. `INSTA_UPDATE=always` writes it again, as it does snapshots.

use std::fmt::Write;
use std::fs;

use ptx_opt_nvptx::RULES;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/rule-list.md");

const INTRODUCTION: &str = "# The rules

A test makes this page from the rules. [Rules](rules.md) explains their language, and each family's file gives the reasons
and the shorthands. A refinement is marked with †.
";

fn page() -> String {
    let code =
        |text: &str| if text.is_empty() { String::new() } else { format!("`{}`", text.replace('|', "\\|")) };
    let (mut page, mut family) = (INTRODUCTION.to_owned(), "");
    for rule in RULES.iter() {
        if std::mem::replace(&mut family, rule.family) != rule.family {
            let (title, folder) = if family == "target" { ("ptx", "nvptx") } else { (family, "dag") };
            writeln!(page, "\n## [{title}](../{folder}/rules/{title}.rules)\n").unwrap();
            writeln!(page, "| Rule | From | To | If |\n| --- | --- | --- | --- |").unwrap();
        }
        let written = rule.written();
        let [left, right, conditions @ ..] = written.as_slice() else { panic!("a rule has two sides") };
        let (mark, conditions) = (if rule.is_refinement { " †" } else { "" }, code(&conditions.join(" ")));
        writeln!(page, "| {}{mark} | {} | {} | {conditions} |", rule.name, code(left), code(right)).unwrap();
    }
    page
}

#[test]
fn the_list_in_the_docs_is_current() {
    if std::env::var("INSTA_UPDATE").is_ok_and(|setting| setting == "always") {
        fs::write(PATH, page()).unwrap();
    }
    assert!(fs::read_to_string(PATH).unwrap() == page(), "run the tests with INSTA_UPDATE=always");
}

#[test]
fn every_rule_says_what_it_means() {
    let silent = RULES.iter().filter(|rule| rule.meaning.split(' ').count() < 3);
    assert_eq!(Vec::from_iter(silent.map(|rule| rule.name.as_str())), [""; 0]);
}
