//! The intrinsics that are one instruction, from `intrinsics.txt`, whose head describes its form.

use std::sync::LazyLock;

/// Each row's pattern, with its abbreviations written out, and the rest of it.
static ROWS: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
    let lines = include_str!("../intrinsics.txt").lines().filter(|line| !line.starts_with('#'));
    let (abbreviations, rows): (Vec<_>, Vec<_>) =
        lines.filter_map(|line| line.split_once(' ')).partition(|(pattern, _)| pattern.starts_with('$'));
    let written_out = |pattern: &str| {
        let used = abbreviations.iter().filter(|(name, _)| pattern.contains(name));
        used.fold(pattern.to_owned(), |pattern, (name, text)| pattern.replace(name, text))
    };
    rows.into_iter().map(|(pattern, rest)| (written_out(pattern), rest)).collect()
});

/// One form of an intrinsic. It has several if constant arguments, or the types of pointers, choose modifiers.
#[derive(Clone, Debug)]
pub struct Intrinsic {
    /// What follows `llvm.`.
    pub name: String,
    /// Types as the name of an overloaded intrinsic has them.
    pub results: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub template: String,
    /// What it asks of the target.
    pub needs: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// `p` is any pointer.
    pub ty: String,
    pub kind: ParameterKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParameterKind {
    Value,
    Constant,
    /// The constant that chooses this form.
    Flag(u128),
}

/// A word of a name, and what it means to the rest of the row.
type Choice = (&'static str, &'static str);

/// The names that a pattern stands for, each with its choices. Those that `keep` refuses the start of are left out.
fn expansions(pattern: &'static str, keep: &impl Fn(&str) -> bool) -> Vec<(String, Vec<Choice>)> {
    let mut found = vec![(String::new(), Vec::new())];
    for (position, part) in pattern.split(['{', '}']).enumerate() {
        let choices =
            Vec::from_iter(part.split(',').map(|choice| choice.split_once('=').unwrap_or((choice, choice))));
        let extended = found.iter().flat_map(|(name, chosen): &(String, Vec<Choice>)| {
            choices
                .iter()
                .map(move |&choice| (name.clone() + choice.0, [chosen, &[choice][..position % 2]].concat()))
        });
        found = extended.filter(|(name, _)| keep(name)).collect();
    }
    found
}

/// Every form of every one in the table.
pub fn intrinsics() -> impl Iterator<Item = Intrinsic> {
    ROWS.iter().flat_map(|(pattern, rest)| {
        expansions(pattern, &|_| true).into_iter().map(move |(name, it)| Intrinsic::new(&name, rest, &it))
    })
}

/// Replaces `<1>`, `<1b>` and `<1:TEXT>`.
fn with_choices(row: &str, choices: &[Choice]) -> String {
    let mut pieces = row.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (reference, after) = piece.split_once('>').expect("the table is tested");
        let Some(number) = reference.chars().next().and_then(|it| it.to_digit(10)) else {
            text += &format!("<{piece}");
            continue;
        };
        let (letter, condition) = reference[1..].split_once(':').unzip();
        let part = letter.unwrap_or(&reference[1..]).bytes().next().map_or(0, |letter| letter - b'a');
        let meaning = choices[number as usize - 1].1.split('/').nth(part.into()).unwrap_or_default();
        text += condition.map_or(meaning, |text| if matches!(meaning, "" | "0") { "" } else { text });
        text += after;
    }
    text
}

/// Turns `(a, b, c)` into the vector `{a, b, c, c}`, since PTX has none of three coordinates.
fn with_coordinates(template: &str) -> String {
    let pieces = template.split(['(', ')']).enumerate().map(|(position, piece)| {
        let mut operands = Vec::from_iter(piece.split(", ").filter(|it| !it.is_empty()));
        operands.extend((operands.len() == 3).then(|| operands[2]));
        if position % 2 == 0 { piece.to_owned() } else { format!("{{{}}}", operands.join(", ")) }
    });
    pieces.collect()
}

impl Intrinsic {
    fn new(name: &str, row: &str, choices: &[Choice]) -> Self {
        let row = with_choices(row, choices);
        let [results, parameters, template, needs] =
            std::array::from_fn(|column| row.split('|').nth(column).unwrap_or_default().trim());
        let types = |column: &str| {
            let groups = column.split_whitespace().map(|word| word.split_once('*').unwrap_or(("1", word)));
            let group = |(count, ty): (&str, &str)| {
                vec![ty.replace("v1i", "i"); count.parse().expect("the table is tested")]
            };
            Vec::from_iter(groups.map(group))
        };
        let (results, parameters, mut next) = (types(results), types(parameters), 0);
        let mut template = template.replace('!', "|");
        for (letter, group) in ('A'..='Z').zip(results.iter().chain(&parameters)) {
            let operands = Vec::from_iter((next..next + group.len()).map(|number| format!("${number}")));
            (template, next) =
                (template.replace(&format!("@{letter}"), &operands.join(", ")), next + group.len());
        }

        let mut tags = name.split(':');
        let name = tags.next().unwrap_or_default().to_owned();
        let mut flags = tags.filter_map(|tag| tag.parse().ok());
        let parameter = |word: String| {
            let kind = match word.as_bytes()[0] {
                b'#' => ParameterKind::Constant,
                b'?' => ParameterKind::Flag(flags.next().expect("the table is tested")),
                _ => ParameterKind::Value,
            };
            Parameter { ty: word.trim_start_matches(['#', '?']).into(), kind }
        };
        Self {
            name,
            results: results.concat(),
            parameters: parameters.concat().into_iter().map(parameter).collect(),
            template: with_coordinates(&template),
            needs: needs.into(),
        }
    }

    /// The types of pointers at the end of a name do not count.
    pub(crate) fn forms(mut name: &str) -> Vec<Self> {
        let is_pointer = |word: &str| {
            word.strip_prefix('p').is_some_and(|rest| rest.starts_with(|it: char| it.is_ascii_digit()))
        };
        while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_pointer(last)) {
            name = rest;
        }
        let is_named = |form: &str| form.split(':').next() == Some(name);
        let near =
            ROWS.iter().filter(|(it, _)| name.starts_with(it.split(['{', ':']).next().unwrap_or_default()));
        let forms = near.flat_map(|(pattern, rest)| {
            let forms = expansions(pattern, &|start| name.starts_with(start) || is_named(start)).into_iter();
            forms.filter(|(form, _)| is_named(form)).map(|(form, choices)| Self::new(&form, rest, &choices))
        });
        forms.collect()
    }
}
