//! The intrinsics that are one instruction, from `intrinsics.txt`, whose head describes its form.

const TABLE: &str = include_str!("../intrinsics.txt");

#[derive(Clone, Debug)]
pub struct Intrinsic {
    /// What follows `llvm.`.
    pub name: String,
    /// Types as the name of an overloaded intrinsic has them. `p` is any pointer, and `#` marks a constant.
    pub results: Vec<String>,
    pub parameters: Vec<String>,
    pub template: String,
    /// What it asks of the target.
    pub needs: String,
}

fn rows() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
}

/// The names that a pattern stands for, each with what its choices mean. Those that `keep` refuses the start of are left out.
fn expansions(pattern: &'static str, keep: &impl Fn(&str) -> bool) -> Vec<(String, Vec<&'static str>)> {
    let mut found = vec![(String::new(), Vec::new())];
    for (position, part) in pattern.split(['{', '}']).enumerate() {
        let choices =
            Vec::from_iter(part.split(',').map(|choice| choice.split_once('=').unwrap_or((choice, choice))));
        let extended = found.iter().flat_map(|(name, meanings): &(String, Vec<&str>)| {
            choices.iter().map(move |&(word, meaning)| {
                (name.clone() + word, [&meanings[..], &[meaning][..position % 2]].concat())
            })
        });
        found = extended.filter(|(name, _)| keep(name)).collect();
    }
    found
}

/// Every one in the table.
pub fn intrinsics() -> impl Iterator<Item = Intrinsic> {
    rows().flat_map(|(pattern, rest)| {
        expansions(pattern, &|_| true).into_iter().map(move |(name, it)| Intrinsic::new(name, rest, &it))
    })
}

impl Intrinsic {
    fn new(name: String, row: &str, meanings: &[&str]) -> Self {
        let mut row = row.to_owned();
        for (number, meaning) in (1..).zip(meanings) {
            let parts = meaning.split('/').chain(std::iter::repeat(""));
            for (letter, part) in ["", "b", "c", "d"].into_iter().zip(parts) {
                row = row.replace(&format!("<{number}{letter}>"), part);
            }
        }
        let [results, parameters, template, needs] =
            std::array::from_fn(|column| row.split('|').nth(column).unwrap_or_default().trim());
        let types = |column: &str| {
            let groups = column.split_whitespace().map(|word| word.split_once('*').unwrap_or(("1", word)));
            Vec::from_iter(
                groups.map(|(count, ty)| vec![ty.to_owned(); count.parse().expect("the table is tested")]),
            )
        };
        let (results, parameters, mut next) = (types(results), types(parameters), 0);
        let mut template = template.replace('!', "|");
        for (letter, group) in ('A'..='Z').zip(results.iter().chain(&parameters)) {
            let operands = Vec::from_iter((next..next + group.len()).map(|number| format!("${number}")));
            (template, next) =
                (template.replace(&format!("@{letter}"), &operands.join(", ")), next + group.len());
        }
        Self {
            name,
            results: results.concat(),
            parameters: parameters.concat(),
            template,
            needs: needs.into(),
        }
    }

    /// The types of pointers at the end of a name do not count.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let is_pointer = |word: &str| {
            word.strip_prefix('p').is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
        };
        let name = name.rsplit_once('.').filter(|(_, last)| is_pointer(last)).map_or(name, |(rest, _)| rest);
        let mut near =
            rows().filter(|(pattern, _)| name.starts_with(pattern.split('{').next().unwrap_or_default()));
        near.find_map(|(pattern, rest)| {
            let (name, meanings) =
                expansions(pattern, &|start| name.starts_with(start)).into_iter().find(|it| it.0 == name)?;
            Some(Self::new(name, rest, &meanings))
        })
    }
}
